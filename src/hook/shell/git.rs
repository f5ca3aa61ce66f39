//! The git commands that discard uncommitted changes.

use super::{Arguments, Discard, Shell, Word};
use crate::ops::fleet::route::Target;
use crate::place::{Git, file};

impl Shell<'_> {
    pub(super) fn git(&mut self, mut words: &[Word]) {
        let outer = self.folder.clone();
        loop {
            words = match words {
                [Some(option), folder, rest @ ..] if option == "-C" => {
                    self.folder = self.path(folder);
                    rest
                }
                [Some(option), _, rest @ ..] if option == "-c" => rest,
                [Some(option), rest @ ..] if option == "--no-pager" => rest,
                [Some(command), rest @ ..] => break self.git_command(command, rest),
                _ => break,
            };
        }
        self.folder = outer;
    }

    fn git_command(&mut self, command: &str, words: &[Word]) {
        let arguments = Arguments::parse(
            words,
            &["-m", "--message", "-e", "--exclude", "-s", "--source", "-b", "-B", "-c", "-C"],
        );
        let (has, operands) = (|names: &[&str]| arguments.has(names), &arguments.operands[..]);
        let after_dashes = arguments.before_dashes.map(|count| &operands[count..]);
        if has(&[
            "-h",
            "--help",
            "-p",
            "--patch",
            "-n",
            "--dry-run",
            "-i",
            "--interactive",
            "--pathspec-from-file",
        ]) {
            return;
        }
        match command {
            "rm" if !has(&["--cached"]) => self.remove(&arguments),
            "mv" => self.transfer(true, words),
            "reset" if has(&["--hard"]) => self.discard(&[], true, false),
            "restore"
                if !operands.is_empty()
                    && (!has(&["-S", "--staged"]) || has(&["-W", "--worktree"])) =>
            {
                self.discard(operands, true, false);
            }
            "checkout" | "switch" => match after_dashes {
                Some(paths) if !paths.is_empty() => self.discard(paths, true, false),
                _ if has(&["-f", "--force", "--discard-changes"]) => self.discard(&[], true, false),
                // The name of a branch matches no changed file.
                _ if command == "checkout" && !operands.is_empty() => {
                    self.discard(operands, true, false)
                }
                _ => {}
            },
            "clean" if has(&["-f", "--force"]) && !has(&["-X", "-e", "--exclude"]) => {
                let here = [Some(".".to_owned())];
                self.discard(if operands.is_empty() { &here } else { operands }, false, true);
            }
            "stash" if !has(&["-S", "--staged"]) => {
                let paths = match operands {
                    _ if arguments.before_dashes == Some(0) => operands,
                    [] => &[],
                    [Some(action), paths @ ..] if action == "push" => paths,
                    [Some(action), ..] if action == "save" => &[],
                    _ => return,
                };
                self.discard(paths, true, has(&["-u", "--include-untracked", "-a", "--all"]));
            }
            _ => {}
        }
    }

    /// With no `paths`, in the whole checkout.
    fn discard(&mut self, paths: &[Word], tracked: bool, untracked: bool) {
        let Some(folder) = self.folder.as_deref().map(file::resolve) else { return };
        let Some(top) = folder.ancestors().find_map(Git::at).map(|git| git.root) else { return };
        let path = |word: &Word| {
            if word.as_deref() == Some(":/") { Some(top.clone()) } else { self.path(word) }
        };
        let paths: Vec<_> = if paths.is_empty() {
            vec![top.clone()]
        } else {
            paths.iter().filter_map(path).collect()
        };
        let within = paths
            .iter()
            .map(|path| file::resolve_entry(path))
            .map(|path| Target { is_folder: path.is_dir(), path });
        self.effects.discards.push(Discard { within: within.collect(), tracked, untracked });
    }
}
