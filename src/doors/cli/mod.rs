//! The command line: parse, call an operation, print.

mod args;
mod board;
mod claims;
mod demo;
mod help;
mod install;
mod land;
mod log;
mod output;
mod progress;
mod project;
mod remote;
mod replay;
mod report;
mod sharing;
mod steering;
mod task;

use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use self::args::{Cli, Command, Everyday};
use self::output::Output;
use super::hook::HookArguments;
use super::tools::TOOLS;
use super::{hook, mcp, tools};
use crate::base::text;
use crate::error::{Error, Result, Unwritten};
use crate::harness;
use crate::harness::install::Direction;
use crate::ops::Invocation;
use crate::ops::operation::{Effect, Tool};
use crate::views::styled::Show;
use crate::workspace::Finder;

/// What every command works with.
struct Shell {
    invocation: Invocation,
    json: bool,
    out: Output,
}

/// Whether a command that ran to its end found everything in order.
type Passed = bool;

pub fn main() -> ExitCode {
    crate::base::fixed::take_from_environment();
    let arguments: Vec<OsString> = std::env::args_os().collect();
    if let Some(hook) = plain_hook(&arguments) {
        hook::run(invocation(None, None), hook);
        return ExitCode::SUCCESS;
    }
    let everyday = Everyday::try_parse_from(&arguments)
        .map(|it| Cli { command: Some(Command::Everyday(it)), ..Cli::default() });
    let whole = |_| Cli::from_arg_matches(&help::command().try_get_matches_from(&arguments)?);
    let cli = match everyday.or_else(whole) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && is_hook(&arguments) => {
            let message = remote::without_passwords(&error.to_string(), &arguments);
            let misuse =
                message.lines().next().map(|line| line.trim_start_matches("error: ").to_owned());
            hook::run(
                Invocation::new(Finder::new(None)),
                HookArguments { misuse, ..HookArguments::default() },
            );
            return ExitCode::SUCCESS;
        }
        Err(error) if error.use_stderr() && error.to_string().contains("://") => {
            let _ = write!(
                io::stderr(),
                "{}",
                remote::without_passwords(&error.to_string(), &arguments)
            );
            return ExitCode::from(2);
        }
        Err(error) => {
            let asked = arguments.windows(2).find(|it| it[0] == "call" && !error.use_stderr());
            let Some(tool) = asked.and_then(|it| tools::find(it[1].to_str()?)) else {
                error.exit()
            };
            let _ = write!(io::stdout(), "{}", help::of_tool(tool));
            return ExitCode::SUCCESS;
        }
    };
    let is_tool_call = matches!(cli.command, Some(Command::Everyday(_)));
    match run(cli) {
        Ok(passed) => u8::from(!passed).into(),
        Err(Error::Output(Unwritten(error))) if error.kind() == ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let message = match &error {
                Error::Refused(refusal) if !is_tool_call => refusal.for_person(),
                error => error.to_string(),
            };
            let message = remote::without_passwords(&message, &arguments);
            let _ = writeln!(io::stderr(), "scope: {}", text::printable(&message));
            error.exit_status().into()
        }
    }
}

/// A hook's command line as an install writes it. It runs at every step of an agent, and clap would
/// add a sixth to its time. Any other spelling is left to clap.
fn plain_hook(arguments: &[OsString]) -> Option<HookArguments> {
    let (mut words, mut hook) =
        (arguments.iter().skip(1).map(|it| it.to_str()), HookArguments::default());
    words.next()?.filter(|it| *it == "hook")?;
    let is_value = |word: &&str| !word.is_empty() && !word.starts_with('-');
    while let Some(word) = words.next() {
        let is_repeated = match word? {
            "--harness" => {
                let name = words.next()??;
                hook.harness.replace(*harness::ALL.iter().find(|it| it.name() == name)?).is_some()
            }
            "--origin" => hook.origin.replace(words.next()?.filter(is_value)?.into()).is_some(),
            event => hook.event.replace(Some(event).filter(is_value)?.into()).is_some(),
        };
        (!is_repeated).then_some(())?;
    }
    Some(hook)
}

fn invocation(db: Option<PathBuf>, track: Option<String>) -> Invocation {
    let tools = TOOLS.iter().map(Tool::summary).collect();
    Invocation { track, tools, ..Invocation::new(Finder::new(db)) }
}

/// Whether a command line that does not parse was meant for a hook, which must not fail.
fn is_hook(arguments: &[OsString]) -> bool {
    let commands = Cli::command();
    let command = arguments.iter().skip(1).find(|word| commands.find_subcommand(word).is_some());
    command.is_some_and(|command| command == "hook")
}

fn run(cli: Cli) -> Result<Passed> {
    let mut invocation = invocation(cli.db, cli.track);
    let command = match cli.command {
        Some(_) if cli.status || cli.doctor => {
            return Err(Error::Usage(
                "--status and --doctor stand for commands, so they cannot go with one".into(),
            ));
        }
        Some(command) => command,
        None if cli.status => Command::Status { at: None, all: false },
        None if cli.doctor => Command::Doctor,
        None if io::stdin().is_terminal() => {
            return Ok(help::command().print_help().map(|()| true).map_err(Unwritten)?);
        }
        None => Command::Serve(Default::default()),
    };
    // A server's environment names the session that started it, which need not be the caller.
    if !matches!(command, Command::Serve(_)) {
        invocation.by = harness::shell_caller();
    }
    let mut shell = Shell { invocation, json: cli.json, out: Output::new() };
    if !matches!(
        command,
        Command::Serve(_) | Command::Board(_) | Command::Everyday(Everyday::Hook { .. })
    ) {
        progress::begin();
    }
    let outcome = shell.run(command);
    progress::end();
    let flushed = shell.out.flush();
    match outcome {
        // A failed check stays failed, even if nobody read about it.
        Ok(true) => Ok(flushed.map(|()| true)?),
        outcome => outcome,
    }
}

impl Shell {
    fn run(&mut self, command: Command) -> Result<Passed> {
        match command {
            Command::Serve(options) => {
                let is_wanted = |tool: &&Tool| {
                    (options.tools.is_empty() || options.tools.contains(&tool.group))
                        && !(options.no_run && tool.effect == Effect::Runs)
                };
                mcp::serve(self.invocation.clone(), TOOLS.iter().filter(is_wanted).collect())
                    .map_err(Error::io("serve MCP on stdin and stdout"))?;
            }
            Command::Everyday(Everyday::Hook { event, harness, origin }) => hook::run(
                self.invocation.clone(),
                HookArguments { event, harness, origin, misuse: None },
            ),
            Command::Install { print: true, .. } => self.print_entry()?,
            Command::Install { targets, .. } => return self.install(targets, Direction::Install),
            Command::Uninstall(targets) => return self.install(targets, Direction::Uninstall),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "scope", &mut script);
                self.out.line(String::from_utf8_lossy(&script))?;
            }
            Command::Everyday(Everyday::Call { tool, arguments }) => self.call(&tool, arguments)?,
            Command::Steering(command) => self.steer(command)?,
            Command::Sharing(command) => return self.share(command),
            Command::Init { here } => self.init(here)?,
            Command::Status { at, all } => self.status(at, all)?,
            Command::Claims { all } => self.claims(all)?,
            Command::Release(options) => self.release(options)?,
            Command::Task(command) => return self.task(command),
            Command::Land { goal } => return self.land(goal.as_deref()),
            Command::Tracks => self.tracks()?,
            Command::Replay(options) => self.replay(options)?,
            Command::Search(options) => self.search(options)?,
            Command::Verify(options) => return self.verify(options),
            Command::Anchor => self.anchor()?,
            Command::Export => self.export()?,
            Command::Redact { withdrawn } => self.redact(withdrawn)?,
            Command::Recover => self.recover()?,
            Command::Import { path } => self.import(&path)?,
            Command::Report(options) => return self.write_report(options),
            Command::Remote(command) => self.remote(command)?,
            Command::Rebuild => self.rebuild()?,
            Command::Doctor => return self.doctor(),
            Command::Off => self.switch_hooks(false)?,
            Command::On => self.switch_hooks(true)?,
            Command::Board(options) => self.board(options)?,
            Command::Demo { board: false, .. } => demo::run(&mut self.out)?,
            Command::Demo { options, .. } => {
                let (_folder, invocation) = demo::busy::project(&mut self.out)?;
                self.invocation = invocation;
                self.board(options)?
            }
        }
        Ok(true)
    }

    fn show(&mut self, reply: &impl Show) -> Result<()> {
        Ok(if self.json { self.out.json(reply) } else { self.out.show(&reply.show()) }?)
    }

    /// Prints `data` with `--json`, and otherwise `words`.
    fn report(
        &mut self,
        data: &impl serde::Serialize,
        words: impl std::fmt::Display,
    ) -> Result<()> {
        Ok(if self.json { self.out.json(data) } else { self.out.line(words) }?)
    }
}
