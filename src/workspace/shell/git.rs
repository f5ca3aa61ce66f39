//! The git commands that discard or commit uncommitted changes, whoever made them.

use std::path::PathBuf;

use super::{Arguments, Interpreter, Word};
use crate::domain::fleet::rules::Sweep;
use crate::workspace::file::Target;
use crate::workspace::{Git, file};

impl Interpreter<'_> {
    pub(super) fn git(&mut self, mut words: &[Word]) {
        let outer = self.folder.clone();
        loop {
            words = match words {
                [Some(option), folder, rest @ ..] if option == "-C" => {
                    self.folder = self.path(folder).map(Into::into);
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
        let valued: &[&str] = match command {
            "commit" => {
                &["-m", "--message", "-F", "--file", "-c", "-C", "-t", "--author", "--date"]
            }
            "add" | "stage" => &[],
            _ => &["-m", "--message", "-e", "--exclude", "-s", "--source", "-b", "-B", "-c", "-C"],
        };
        let arguments = Arguments::parse(words, valued);
        let (has, operands) = (|names: &[&str]| arguments.has(names), &arguments.operands[..]);
        let after_dashes = arguments.before_dashes.map(|count| &operands[count..]);
        let asks = ["-h", "--help", "-p", "--patch", "--dry-run", "--interactive"];
        // To `commit`, these two mean something else.
        if has(&asks)
            || has(&["--pathspec-from-file"])
            || (command != "commit" && has(&["-n", "-i"]))
        {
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
            "clean" if has(&["-f", "--force"]) => self.clean(&arguments),
            "add" | "stage" if !operands.is_empty() || has(&["-A", "--all", "-u", "--update"]) => {
                self.sweep(operands, Sweep::Commit { untracked: !has(&["-u", "--update"]) });
            }
            "commit" if has(&["-a", "--all"]) => {
                self.sweep(&[], Sweep::Commit { untracked: false })
            }
            "commit" if !operands.is_empty() => {
                self.sweep(operands, Sweep::Commit { untracked: false });
            }
            "worktree" => {
                if let [Some(action), name] = operands
                    && action == "remove"
                {
                    self.remove_worktree(name, has(&["-f", "--force"]));
                }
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
                if has(&["-a", "--all"]) {
                    self.purge(paths);
                }
            }
            _ => {}
        }
    }

    fn clean(&mut self, arguments: &Arguments) {
        let here = [Some(".".to_owned())];
        let paths = if arguments.operands.is_empty() { &here } else { &arguments.operands[..] };
        let excluded =
            arguments.options.iter().filter(|(name, _)| name == "-e" || name == "--exclude");
        let is_log = |word: &Word| word.as_deref().is_some_and(|it| it.contains(".scope"));
        let (logs, others): (Vec<_>, Vec<_>) = excluded.partition(|(_, pattern)| is_log(pattern));
        if others.is_empty() && !arguments.has(&["-X"]) {
            self.discard(paths, false, true);
        }
        let enters_folders = arguments.has(&["-d"]) || !arguments.operands.is_empty();
        // With `-X`, a pattern adds to what is removed, and a folder of ignored files is entered.
        if arguments.has(&["-X"]) || (arguments.has(&["-x"]) && logs.is_empty() && enters_folders) {
            self.purge(paths);
        }
    }

    /// git also takes the last parts of a worktree's path. Unforced, it keeps changed files, but
    /// not ignored ones.
    fn remove_worktree(&mut self, name: &Word, is_forced: bool) -> Option<()> {
        let (ending, named) = (name.as_ref()?, file::resolve(&self.path(name)?));
        let worktrees: Vec<_> = self.checkout()?.worktrees().collect();
        let by_ending: Vec<_> = worktrees.iter().filter(|it| it.ends_with(ending)).collect();
        let path = match by_ending[..] {
            [only] => only,
            _ => worktrees.iter().find(|it| **it == named)?,
        };
        self.effects.purges.insert(path.clone());
        if is_forced {
            let whole = Target { path: path.clone(), is_folder: true };
            self.effects.sweeps.entry(Sweep::RemoveCheckout).or_default().insert(whole);
        }
        Some(())
    }

    fn discard(&mut self, paths: &[Word], tracked: bool, untracked: bool) {
        self.sweep(paths, Sweep::Discard { tracked, untracked });
    }

    fn sweep(&mut self, paths: &[Word], sweep: Sweep) {
        let within = self.within(paths).map(|path| Target { is_folder: path.is_dir(), path });
        self.effects.sweeps.entry(sweep).or_default().extend(within);
    }

    fn purge(&mut self, paths: &[Word]) {
        let within = self.within(paths);
        self.effects.purges.extend(within);
    }

    fn checkout(&self) -> Option<Git> {
        let folder = file::resolve(self.folder.as_deref()?);
        file::existing_part(&folder).ancestors().find_map(Git::at)
    }

    /// With no `paths`, the whole checkout.
    fn within(&self, paths: &[Word]) -> impl Iterator<Item = PathBuf> + use<> {
        let whole = [Some(":/".to_owned())];
        let resolved = self.checkout().map(|git| {
            let path = |word: &Word| match word.as_deref() {
                Some(":/") => Some(git.root.clone()),
                _ => self.path(word).map(|path| file::resolve_entry(&path)),
            };
            if paths.is_empty() { &whole } else { paths }
                .iter()
                .filter_map(path)
                .collect::<Vec<_>>()
        });
        resolved.into_iter().flatten()
    }
}
