//! What a past commit held.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::process::Stdio;

use super::Git;

impl Git {
    /// Gives `each` those of the files, named from `folder`, that `commit` has and that are no
    /// longer than `largest`. One git reads them all.
    pub fn each_file(
        &self,
        folder: &Path,
        commit: &str,
        names: &[&String],
        largest: u64,
        mut each: impl FnMut(&str, &[u8]),
    ) -> io::Result<()> {
        let names = Vec::from_iter(names.iter().filter(|name| !name.contains(['\n', '\r'])));
        if names.is_empty() {
            return Ok(());
        }
        // From a file, so that neither side waits for the other's pipe.
        let mut requests = tempfile::tempfile()?;
        requests.write_all(
            String::from_iter(names.iter().map(|name| format!("{commit}:./{name}\n"))).as_bytes(),
        )?;
        requests.rewind()?;
        let mut command = self.command();
        command.current_dir(folder).args(["cat-file", "--batch"]).stdin(requests);
        let mut git = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut replies = BufReader::new(git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let read = names.into_iter().try_for_each(|name| {
            // "OBJECT KIND SIZE", and then the content and a line end, or else "NAME missing".
            let (mut heading, mut content) = (String::new(), Vec::new());
            if replies.read_line(&mut heading)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let size = heading.trim_end().rsplit(' ').next().and_then(|it| it.parse::<u64>().ok());
            let Some(size) = size else { return Ok(()) };
            if size <= largest && heading.contains(" blob ") {
                replies.by_ref().take(size).read_to_end(&mut content)?;
                each(name, &content);
            }
            let rest = size - content.len() as u64 + 1;
            io::copy(&mut replies.by_ref().take(rest), &mut io::sink()).map(drop)
        });
        drop(replies);
        git.wait().and(read)
    }

    pub fn changed_between(&self, folder: &Path, earlier: &str, later: &str) -> Vec<String> {
        let options = ["diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--relative"];
        self.names(folder, &[&options[..], &[earlier, later, "--"]].concat())
    }

    /// The files of `commit` that hold any of `words`.
    pub fn files_with(&self, folder: &Path, commit: &str, words: &BTreeSet<&str>) -> Vec<String> {
        let words = words.iter().flat_map(|word| ["-e", word]);
        let grep =
            ["grep", "-lzIF", "--no-full-name"].into_iter().chain(words).chain([commit, "--"]);
        let found = self.names(folder, &Vec::from_iter(grep));
        found.iter().filter_map(|it| Some(it.split_once(':')?.1.to_owned())).collect()
    }

    fn names(&self, folder: &Path, args: &[&str]) -> Vec<String> {
        let output = self.output(folder, args).unwrap_or_default();
        String::from_utf8_lossy(&output).split_terminator('\0').map(Into::into).collect()
    }
}
