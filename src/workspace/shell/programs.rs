//! The common programs that write the files they are given.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Arguments, Interpreter, Word};
use crate::base::limits;

/// With one of these a program may change nothing.
const CAUTIOUS: &[&str] =
    &["-n", "--no-clobber", "-i", "--interactive", "-u", "--update", "--help", "--dry-run"];

impl Interpreter<'_> {
    pub(super) fn program(&mut self, program: &str, words: &[Word]) {
        match program {
            "tee" => Arguments::parse(words, &[])
                .operands
                .iter()
                .for_each(|file| self.write_through(file)),
            "truncate" => {
                let arguments = Arguments::parse(words, &["-s", "--size", "-r", "--reference"]);
                arguments.operands.iter().for_each(|file| self.write_through(file));
            }
            "dd" => {
                let output = words.iter().flatten().find_map(|word| word.strip_prefix("of="));
                self.write_through(&output.map(Into::into));
            }
            "rm" | "unlink" => self.remove(&Arguments::parse(words, &[])),
            "sed" | "gsed" => self.sed(words),
            "mv" | "cp" => self.transfer(program == "mv", words),
            _ => {}
        }
    }

    pub(super) fn remove(&mut self, arguments: &Arguments) {
        if !arguments.has(CAUTIOUS) {
            let is_recursive = arguments.has(&["-r", "-R", "--recursive"]);
            arguments.operands.iter().for_each(|file| self.replace(file, is_recursive));
        }
    }

    fn sed(&mut self, words: &[Word]) {
        // What follows `-i` in its word is a suffix for backups, not more options.
        let bare = |word: &Word| {
            word.clone().map(|word| if word.starts_with("-i") { "-i".into() } else { word })
        };
        let scripts = ["-e", "--expression", "-f", "--file"];
        let arguments = Arguments::parse(&words.iter().map(bare).collect::<Vec<_>>(), &scripts);
        if arguments.has(&["-i", "--in-place"]) {
            let files = arguments.operands.iter().skip(usize::from(!arguments.has(&scripts)));
            // BSD's separate suffix shifts the script among the files, where it names none.
            let files: Vec<_> =
                files.filter(|file| self.path(file).is_some_and(|path| !path.is_dir())).collect();
            files.into_iter().for_each(|file| self.replace(file, false));
        }
    }

    pub(super) fn transfer(&mut self, is_move: bool, words: &[Word]) {
        let folder_options = ["-t", "--target-directory"];
        let arguments = Arguments::parse(words, &["-t", "--target-directory", "-S", "--suffix"]);
        let (destination, sources) =
            match (arguments.find(&folder_options), arguments.operands.split_last()) {
                _ if arguments.has(CAUTIOUS) || arguments.has(&["--parents"]) => return,
                (Some(folder), _) => (folder, &arguments.operands[..]),
                (None, Some((last, sources))) if !sources.is_empty() => (last, sources),
                _ => return,
            };
        let is_into = self.path(destination).is_some_and(|path| path.is_dir())
            && !arguments.has(&["-T", "--no-target-directory"]);
        for source in sources {
            let inside = || {
                // `Path` would drop this ending, which means the folder's contents.
                if source
                    .as_ref()
                    .is_some_and(|it| it.trim_end_matches('/').rsplit('/').next() == Some("."))
                {
                    return destination.clone();
                }
                Some(format!(
                    "{}/{}",
                    destination.as_ref()?,
                    Path::new(source.as_ref()?).file_name()?.to_str()?
                ))
            };
            let target = if is_into { inside() } else { destination.clone() };
            if is_move {
                self.replace(source, true);
                self.replace(&target, false);
            } else if let Some(folder) = self.path(source).filter(|path| path.is_dir()) {
                let is_recursive = arguments.has(&["-r", "-R", "-a", "--recursive", "--archive"]);
                if let Some(to) = self.path(&target).filter(|_| is_recursive) {
                    self.overwrite(&folder, &to);
                }
            } else {
                self.write_through(&target);
            }
        }
    }

    /// The files of `to` that a copy of `from` would replace. Only folders that both have are read.
    fn overwrite(&mut self, from: &Path, to: &Path) {
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            let budget = limits::PATHS.saturating_sub(self.effects.entries_read);
            let entries = to.join(&folder).is_dir().then(|| fs::read_dir(from.join(&folder)));
            for entry in entries.into_iter().flatten().flatten().flatten().take(budget) {
                self.effects.entries_read += 1;
                let name = folder.join(entry.file_name());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(name);
                } else if to.join(&name).is_file() {
                    self.write_through(&to.join(name).to_str().map(Into::into));
                }
            }
        }
    }
}
