//! What a shell command is certain to write. A false denial is worse than none, so whatever
//! depends on a variable, a glob or another program is passed over.

mod git;
pub mod lexer;
mod powershell;
mod programs;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use self::lexer::Token;
use super::file;
use super::file::Target;
use crate::domain::fleet::rules::Sweep;

/// `bash -c` within `bash -c`, and no deeper.
const MAX_SHELLS: usize = 3;
/// Each path costs as much as its folder is deep, so endless `cd x` would take quadratic time.
const MAX_FOLDER_DEPTH: usize = 64;
/// Words that may come before a command without changing what it does to files.
const PREFIXES: &[&str] = &[
    "if", "then", "elif", "else", "while", "until", "do", "{", "!", "time", "sudo", "env",
    "command", "exec", "nohup",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Posix,
    PowerShell,
}

impl Dialect {
    /// What a tool runs that is not named for a shell.
    pub const NATIVE: Dialect = if cfg!(windows) { Dialect::PowerShell } else { Dialect::Posix };
}

#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    pub writes: IndexSet<Target>,
    /// Where git commands act on all uncommitted changes.
    pub sweeps: IndexMap<Sweep, IndexSet<Target>>,
    /// Where ignored files are removed, and with them any log in a `.scope` folder.
    pub purges: IndexSet<PathBuf>,
    /// How many entries have been read from the folders that are copied.
    entries_read: usize,
}

/// An argument, if its value is certain.
type Word = Option<String>;

struct Interpreter<'a> {
    /// `None` once it is no longer certain.
    folder: Option<Rc<Path>>,
    home: Option<&'a str>,
    depth: usize,
    effects: &'a mut Effects,
}

pub fn effects(command: &str, dialect: Dialect, folder: &Path, home: Option<&Path>) -> Effects {
    let mut effects = Effects::default();
    Interpreter {
        folder: Some(folder.into()),
        home: home.and_then(Path::to_str),
        depth: 0,
        effects: &mut effects,
    }
    .script(command, dialect);
    effects
}

impl Interpreter<'_> {
    fn script(&mut self, script: &str, dialect: Dialect) {
        let tokens = match dialect {
            Dialect::Posix => lexer::lex(script, self.home),
            Dialect::PowerShell => powershell::translate(script, self.home),
        };
        let mut tokens = tokens.unwrap_or_default().into_iter().chain([Token::Then]);
        let (mut words, mut outer, mut is_apart) = (Vec::new(), Vec::new(), false);
        while let Some(token) = tokens.next() {
            match token {
                Token::Word(word) => words.push(Some(word)),
                Token::Uncertain(_) => words.push(None),
                Token::Redirect => _ = tokens.next(),
                Token::WriteTo => {
                    if let Some(Token::Word(word)) = tokens.next() {
                        self.write_through(&Some(word));
                    }
                }
                // A function's body does not run where it is defined, nor an array's.
                Token::Open if words.iter().any(|word: &Word| !is_prefix(word)) => return,
                Token::Open => outer.push(self.folder.clone()),
                Token::Then | Token::Apart | Token::Close => {
                    let before = self.folder.clone();
                    if !self.command(&std::mem::take(&mut words))
                        || self.effects.writes.len() > crate::base::limits::PATHS
                    {
                        return;
                    }
                    if std::mem::replace(&mut is_apart, token == Token::Apart) || is_apart {
                        self.folder = before;
                    }
                    if token == Token::Close {
                        self.folder = outer.pop().flatten();
                    }
                }
            }
        }
    }

    /// Returns whether what follows can still be understood.
    fn command(&mut self, words: &[Word]) -> bool {
        let start = words
            .iter()
            .position(|word| !is_prefix(word) && !is_assignment(word))
            .unwrap_or(words.len());
        let Some((Some(program), arguments)) = words[start..].split_first() else { return true };
        match program.rsplit('/').next().unwrap_or(program).trim_end_matches(".exe") {
            "case" | "function" => return false,
            // Within `if` or a loop, it may not have happened.
            "cd" | "pushd" if start == 0 => {
                self.folder = match arguments {
                    [to @ Some(name)] if !name.starts_with(['-', '+']) => {
                        let folder = self.path(to).map(|path| file::resolve(&path));
                        folder
                            .filter(|it| it.components().count() <= MAX_FOLDER_DEPTH)
                            .map(Into::into)
                    }
                    _ => None,
                };
            }
            "cd" | "pushd" | "popd" | "eval" => self.folder = None,
            "sh" | "bash" | "zsh" => {
                if let [Some(flags), Some(script), ..] = arguments
                    && ["-c", "-lc", "-ec"].contains(&flags.as_str())
                {
                    self.inner_script(script, Dialect::Posix);
                }
            }
            "powershell" | "pwsh" => {
                if let [.., Some(flag), Some(script)] = arguments
                    && ["-c", "-command"].contains(&flag.to_lowercase().as_str())
                {
                    self.inner_script(script, Dialect::PowerShell);
                }
            }
            "timeout"
                if arguments.get(1).is_some_and(|word| word.as_deref() != Some("timeout"))
                    && arguments.len() < 1_000 =>
            {
                return self.command(&arguments[1..]);
            }
            "git" => self.git(arguments),
            program => self.program(program, arguments),
        }
        true
    }

    fn inner_script(&mut self, script: &str, dialect: Dialect) {
        if self.depth < MAX_SHELLS {
            let (folder, home, depth) = (self.folder.clone(), self.home, self.depth + 1);
            Interpreter { folder, home, depth, effects: self.effects }.script(script, dialect);
        }
    }

    fn path(&self, word: &Word) -> Option<PathBuf> {
        let word = word.as_deref().filter(|word| word.len() <= crate::base::limits::PATH)?;
        let path = file::native(Path::new(word));
        // Windows has such a path only in Git Bash, which maps it to a folder of its own.
        if path.starts_with("/") && !path.is_absolute() {
            return None;
        }
        let path = if path.is_absolute() { path } else { self.folder.as_ref()?.join(path) };
        (path.as_os_str().len() <= crate::base::limits::PATH).then_some(path)
    }

    /// The file is opened, so a symlink is followed.
    fn write_through(&mut self, word: &Word) {
        let path = self
            .path(word)
            .filter(|path| !path.starts_with("/dev") || path.starts_with("/dev/shm"));
        self.effects
            .writes
            .extend(path.map(|path| Target { path: file::resolve(&path), is_folder: false }));
    }

    /// The name is removed or replaced, so a symlink is not followed.
    fn replace(&mut self, word: &Word, takes_folders: bool) {
        let Some(path) = self.path(word).map(|path| file::resolve_entry(&path)) else { return };
        let is_folder = path.is_dir() && !path.is_symlink();
        if takes_folders || !is_folder {
            self.effects.writes.insert(Target { path, is_folder });
        }
    }
}

fn is_prefix(word: &Word) -> bool {
    word.as_deref().is_some_and(|word| PREFIXES.contains(&word))
}

fn is_assignment(word: &Word) -> bool {
    let name = word.as_deref().and_then(|word| word.split_once('=')).map(|(name, _)| name);
    // These would send git to another repository.
    name.is_some_and(|name| {
        !name.starts_with("GIT_") && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}

/// A command's arguments, sorted in the usual way.
#[derive(Default)]
struct Arguments {
    /// Each as `-x` or `--name`, with its value if it takes one.
    options: Vec<(String, Word)>,
    operands: Vec<Word>,
    /// How many operands came before `--`, if it was given.
    before_dashes: Option<usize>,
}

impl Arguments {
    /// `valued` lists the options that take a value.
    fn parse(words: &[Word], valued: &[&str]) -> Arguments {
        let mut parsed = Arguments::default();
        let mut words = words.iter().cloned();
        while let Some(word) = words.next() {
            match word.as_deref().filter(|word| {
                parsed.before_dashes.is_none() && word.starts_with('-') && word.len() > 1
            }) {
                None => parsed.operands.push(word),
                Some("--") => parsed.before_dashes = Some(parsed.operands.len()),
                Some(long) if long.starts_with("--") => {
                    parsed.options.push(match long.split_once('=') {
                        Some((name, value)) => (name.into(), Some(value.into())),
                        None => (
                            long.into(),
                            valued.contains(&long).then(|| words.next()).flatten().flatten(),
                        ),
                    })
                }
                Some(cluster) => {
                    for (at, letter) in cluster.char_indices().skip(1) {
                        let (name, rest) =
                            (format!("-{letter}"), &cluster[at + letter.len_utf8()..]);
                        if valued.contains(&name.as_str()) {
                            parsed.options.push((
                                name,
                                if rest.is_empty() {
                                    words.next().flatten()
                                } else {
                                    Some(rest.into())
                                },
                            ));
                            break;
                        }
                        parsed.options.push((name, None));
                    }
                }
            }
        }
        parsed
    }

    fn find(&self, names: &[&str]) -> Option<&Word> {
        self.options.iter().find(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| value)
    }

    fn has(&self, names: &[&str]) -> bool {
        self.find(names).is_some()
    }
}

#[cfg(test)]
mod tests;
