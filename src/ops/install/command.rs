//! How a harness is told to start `scope`.

use std::path::Path;
use std::{env, io};

use crate::harness::Harness;

/// This binary's path, or in a project's files just its name.
#[derive(Clone, Debug)]
pub struct Program(pub String);

impl Program {
    /// A link on PATH is preferred to what it leads to, since a package manager moves that.
    pub fn this() -> io::Result<Program> {
        let this = env::current_exe()?;
        let linked = which::which("scope").ok().filter(|link| {
            link.is_absolute() && same_file::is_same_file(link, &this).unwrap_or(false)
        });
        let path = dunce::simplified(&linked.unwrap_or(this)).to_str().map(str::to_owned);
        path.map(Program).ok_or_else(|| io::Error::other("the path of this program is not UTF-8"))
    }

    pub fn by_name() -> Program {
        Program("scope".to_owned())
    }

    fn is_path(&self) -> bool {
        self.0.contains(['/', '\\'])
    }

    pub fn exists(&self) -> bool {
        if self.is_path() { Path::new(&self.0).is_file() } else { which::which(&self.0).is_ok() }
    }

    /// Whether it could be some copy of `scope`.
    pub fn is_scope(&self) -> bool {
        self.0.rsplit(['/', '\\']).next().is_some_and(|name| ["scope", "scope.exe"].contains(&name))
    }

    /// A hook that does nothing where the program is missing: Gemini CLI would take the shell's
    /// exit status 127 for a denial.
    pub fn hook(&self, harness: Harness, on_windows: bool) -> String {
        let arguments = format!(
            "hook --harness {} --origin {}",
            harness.name(),
            if self.is_path() { "user" } else { "project" }
        );
        // On Windows, only Claude Code runs hooks in a POSIX shell.
        if on_windows && harness != Harness::Claude {
            let program = format!("'{}'", self.0.replace('\'', "''"));
            return format!(
                "if (Get-Command {program} -ErrorAction Ignore) {{ & {program} {arguments} }}"
            );
        }
        let program = if on_windows { self.0.replace('\\', "/") } else { self.0.clone() };
        let program = shlex::try_quote(&program).unwrap_or_default();
        format!("command -v {program} >/dev/null && exec {program} {arguments}; exit 0")
    }

    /// The program of a hook that [`Program::hook`] wrote.
    pub fn of_hook(command: &str) -> Option<Program> {
        let (start, _) = command
            .rsplit_once(" hook --harness ")
            .filter(|(_, rest)| rest.contains(" --origin "))?;
        match start.split_once("{ & '") {
            Some((_, quoted)) if start.starts_with("if (") => {
                Some(Program(quoted.strip_suffix('\'')?.replace("''", "'")))
            }
            _ => shlex::split(start)?.pop().map(Program),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_gets_powershell_and_every_form_reads_back() {
        let program = Program(r"C:\O'Neil's tools\scope.exe".into());
        let hook = program.hook(Harness::Dsh, true);
        assert!(
            hook.ends_with(
                r"{ & 'C:\O''Neil''s tools\scope.exe' hook --harness dsh --origin user }"
            ),
            "{hook}"
        );
        for hook in [hook, program.hook(Harness::Dsh, false)] {
            assert_eq!(Program::of_hook(&hook).unwrap().0, program.0);
        }
        assert!(Program::of_hook("scope hook stop").is_none());
    }
}
