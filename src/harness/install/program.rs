//! How a harness is told to start `scope`.

use std::path::Path;
use std::{env, io};

use crate::harness::Spec;

/// This binary's path, or in a project's files just its name.
#[derive(Clone, Debug, PartialEq)]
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

    pub(super) fn is_path(&self) -> bool {
        self.0.contains(['/', '\\'])
    }

    pub fn exists(&self) -> bool {
        if self.is_path() { Path::new(&self.0).is_file() } else { which::which(&self.0).is_ok() }
    }

    /// Whether it is the path of the binary that is running.
    pub(super) fn is_this(&self) -> bool {
        let is_same = |this| same_file::is_same_file(&self.0, this);
        self.is_path() && env::current_exe().and_then(is_same).unwrap_or(false)
    }

    /// A hook's command with `new` for this program's path, and whatever else the user has put in.
    pub(super) fn replace_in(&self, command: &str, new: &Program) -> String {
        let quote = |program: &Program| match command.contains("{ & '") {
            true => format!("'{}'", program.0.replace('\'', "''")),
            false => shlex::try_quote(&program.0).unwrap_or_default().into_owned(),
        };
        if self.is_path() && new.is_path() {
            command.replace(&quote(self), &quote(new))
        } else {
            command.to_owned()
        }
    }

    /// A hook that does nothing where the program is missing: Gemini CLI would take the shell's
    /// exit status 127 for a denial.
    ///
    /// `event` is `scope`'s name for the event, where the payload's is not to be used.
    pub fn hook(&self, harness: &Spec, event: Option<&str>) -> String {
        self.hook_on(cfg!(windows), harness, event)
    }

    pub(super) fn hook_on(&self, on_windows: bool, harness: &Spec, event: Option<&str>) -> String {
        let arguments = format!(
            "hook --harness {} --origin {}{}",
            harness.name,
            if self.is_path() { "user" } else { "project" },
            event.map(|event| format!(" {event}")).unwrap_or_default()
        );
        // Where the shell is not known, this does for both, if the program needs no quotes.
        let plain = self.0.replace('\\', "/");
        let is_plain = plain.chars().all(|c| c.is_alphanumeric() || "/:._-".contains(c));
        if harness.may_use_git_bash && is_plain && (on_windows || !self.is_path()) {
            return format!("{plain} {arguments}; exit 0");
        } else if on_windows {
            let program = format!("'{}'", self.0.replace('\'', "''"));
            let otherwise = if harness.needs_json_reply { " else { '{}' }" } else { "" };
            return format!(
                "if (Get-Command {program} -ErrorAction Ignore) {{ & {program} {arguments} }}{otherwise}"
            );
        }
        let program = shlex::try_quote(&self.0).unwrap_or_default();
        let otherwise = if harness.needs_json_reply { "echo {}" } else { "exit 0" };
        format!("command -v {program} >/dev/null && exec {program} {arguments}; {otherwise}")
    }

    /// The program of a hook that [`Program::hook`] wrote.
    pub fn of_hook(command: &str) -> Option<Program> {
        let (start, _) = command
            .rsplit_once(" hook --harness ")
            .filter(|(_, rest)| rest.contains(" --origin "))?;
        match start.split_once("{ & '") {
            Some((_, quoted)) if is_powershell(start) => {
                Some(Program(quoted.strip_suffix('\'')?.replace("''", "'")))
            }
            _ => shlex::split(start)?.pop().map(Program),
        }
    }
}

pub(super) fn is_powershell(hook: &str) -> bool {
    hook.starts_with("if (")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_gets_powershell_and_every_form_reads_back() {
        let program = Program(r"C:\O'Neil's tools\scope.exe".into());
        let dsh = Spec { name: "dsh", ..Spec::USUAL };
        let hook = program.hook_on(true, &dsh, None);
        assert!(
            hook.ends_with(
                r"{ & 'C:\O''Neil''s tools\scope.exe' hook --harness dsh --origin user }"
            ),
            "{hook}"
        );
        for hook in [hook, program.hook_on(false, &dsh, None)] {
            assert_eq!(Program::of_hook(&hook).unwrap().0, program.0);
        }
        assert!(Program::of_hook("scope hook stop").is_none());
    }

    #[test]
    fn a_harness_with_either_shell_gets_a_hook_that_both_read() {
        let claude = Spec { name: "claude", may_use_git_bash: true, ..Spec::USUAL };
        let hook = |path: &str, on_windows| Program(path.into()).hook_on(on_windows, &claude, None);
        assert_eq!(hook("scope", false), "scope hook --harness claude --origin project; exit 0");
        let plain = hook(r"C:\bin\scope.exe", true);
        assert_eq!(plain, "C:/bin/scope.exe hook --harness claude --origin user; exit 0");
        assert_eq!(Program::of_hook(&plain).unwrap().0, "C:/bin/scope.exe");
        assert!(is_powershell(&hook(r"C:\Program Files\scope.exe", true)));
    }
}
