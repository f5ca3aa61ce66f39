//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::harness::Harness;
use crate::log::Anchor;
use crate::ops::history::SeqOrTime;
use crate::ops::operation::Group;
use crate::tasks::catalog::{PlanGoal, Purpose};

/// Durable project state for coding agents, in one hash-chained log.
#[derive(Default, Parser)]
#[command(
    name = "scope",
    version,
    after_help = "Example:\n  scope demo\n\nExit status: 0 done, 1 refused or a check failed, 2 \
        usage, 3 the store failed."
)]
pub struct Cli {
    /// Use this log file or postgres:// address, and not the project's own [env: SCOPE_DB]
    #[arg(long, global = true, value_name = "PATH")]
    pub db: Option<PathBuf>,

    /// Use this track, by name or number, and not the branch's own
    #[arg(long, global = true, value_name = "NAME")]
    pub track: Option<String>,

    /// Print JSON, in the commands that report
    #[arg(long, global = true)]
    pub json: bool,

    /// The same as `scope status`
    #[arg(long, conflicts_with = "doctor")]
    pub status: bool,

    /// The same as `scope doctor`
    #[arg(long)]
    pub doctor: bool,

    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Attach scope to your agents: the MCP server, the hooks and the skills
    #[command(after_help = "Example:\n  scope install claude codex --dry-run")]
    Install {
        #[command(flatten)]
        targets: Targets,

        /// Only print the MCP entry, for any other client
        #[arg(long, conflicts_with_all = ["harnesses", "project", "profile", "dry_run"])]
        print: bool,
    },

    /// Remove what install added, and never a log
    #[command(after_help = "Example:\n  scope uninstall codex")]
    Uninstall(Targets),

    /// Serve the tools over MCP on stdio
    #[command(
        visible_alias = "mcp",
        after_help = "Example:\n  claude mcp add scope -- scope serve"
    )]
    Serve(Serve),

    #[command(flatten)]
    Everyday(Everyday),

    #[command(flatten)]
    Steering(super::steering::Steering),

    #[command(flatten)]
    Sharing(super::sharing::Sharing),

    /// Create the project's log now, instead of at the first write
    #[command(after_help = "Example:\n  scope init --here")]
    Init {
        /// Keep the log in this folder's .scope, or adopt the one that is there
        #[arg(long)]
        here: bool,
    },

    /// Show where the project stands
    #[command(after_help = "Example:\n  scope status --at \"2026-03-01 14:30\"")]
    Status {
        /// Show it as it stood after this event, or at this time
        #[arg(long, value_name = "SEQ|TIME")]
        at: Option<SeqOrTime>,

        /// Show the claims of every project on this machine
        #[arg(long, conflicts_with = "at")]
        all: bool,
    },

    /// List who holds which files
    #[command(after_help = "Example:\n  scope claims --all")]
    Claims {
        /// In every project on this machine
        #[arg(long)]
        all: bool,
    },

    /// Free claims by file, session or issue
    #[command(
        after_help = "Example:\n  scope release src/main.rs\n  scope release --issue ENG-123"
    )]
    Release(Release),

    /// List, plan and run the project's checks, and ask whether they have passed
    #[command(subcommand, after_help = "Example:\n  scope task run && scope task gate")]
    Task(TaskCommand),

    /// List the project's lines of work
    #[command(after_help = "Example:\n  scope tracks --json")]
    Tracks,

    /// Find past decisions, evidence, dead ends, blockers and scope text, newest first
    #[command(after_help = "Example:\n  scope search retry timeout --kind decision")]
    Search(Search),

    /// Show the history
    #[command(after_help = "Example:\n  scope replay --since 2h --kind decision_recorded")]
    Replay(Replay),

    /// Restore an export, or bring in work from scope-mcp or beads
    #[command(after_help = "Example:\n  scope import .scope-mcp/state.db")]
    Import {
        /// A file from `scope export` or `bd export`, or a scope-mcp state.db, its folder or its
        /// project
        path: PathBuf,
    },

    /// Merge completed goals into the target branch, if their checks pass there
    #[command(after_help = "It never pushes.\n\nExample:\n  scope land g2")]
    Land {
        /// [default: this worktree's goals, or in the main checkout all that are waiting]
        goal: Option<crate::ops::arguments::Id>,
    },

    /// Write a report for a person: one HTML page, or Markdown
    #[command(after_help = "Example:\n  scope report -o ../report.html")]
    Report(super::report::Options),

    /// Check every hash and link, and every cache against a full fold
    #[command(after_help = "Example:\n  scope verify --git")]
    Verify(Verify),

    /// Print a token for the present head, to keep somewhere else
    #[command(after_help = "Example:\n  git commit --trailer \"Scope-Anchor: $(scope anchor)\"")]
    Anchor,

    /// Write the whole log to stdout as JSON Lines
    #[command(after_help = "Example:\n  scope export > backup.jsonl")]
    Export,

    /// Remove a secret, read from stdin, from the whole log
    #[command(after_help = "Example:\n  printf %s \"$LEAKED_KEY\" | scope redact")]
    Redact {
        /// Read nothing, and remove the secrets that `scope pull` found other clones to have withdrawn
        #[arg(long)]
        withdrawn: bool,
    },

    /// Copy what can be verified from a damaged log into a new one, keeping the original
    #[command(after_help = "Example:\n  scope recover")]
    Recover,

    /// Keep the log in PostgreSQL, for agents that share no disk
    #[command(subcommand, after_help = "Example:\n  scope remote status")]
    Remote(Remote),

    /// Remake the caches from the events
    #[command(after_help = "Example:\n  scope rebuild")]
    Rebuild,

    /// Examine the set-up, changing nothing
    #[command(after_help = "Example:\n  scope doctor --json")]
    Doctor,

    /// Switch the hooks off for this project
    #[command(after_help = "For a single run, set SCOPE_OFF=1.\n\nExample:\n  scope off")]
    Off,

    /// Switch the hooks on again for this project
    #[command(after_help = "Example:\n  scope on")]
    On,

    /// Print a shell's completion script
    #[command(after_help = "Example:\n  scope completions bash > \
            ~/.local/share/bash-completion/completions/scope")]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },

    /// Run a small project from start to finish in a temporary folder
    #[command(after_help = "Example:\n  scope demo --board")]
    Demo {
        /// Show a busy project on the board instead
        #[arg(long)]
        board: bool,
        #[command(flatten)]
        options: super::board::BoardOptions,
    },

    /// Follow and steer the work in a browser, live
    #[command(
        after_help = "It runs until you end it. The address that it prints is its key: keep \
        that to yourself.\n\nExample:\n  scope board --port 7000 --no-open"
    )]
    Board(super::board::BoardOptions),
}

// The commands that agents run all day. On their own they parse several times faster than the
// whole command line does.
#[derive(Parser)]
pub enum Everyday {
    /// Handle a harness's hook event, with its payload on stdin
    #[command(
        after_help = "It always exits 0.\n\nExample:\n  echo '{\"session_id\":\"s1\"}' | scope \
            hook session-start"
    )]
    Hook {
        /// session-start, prompt-submit, pre-tool-use, post-tool-use, stop, pre-compact,
        /// subagent-start, subagent-stop or session-end [default: the payload's hook_event_name]
        event: Option<String>,

        /// The harness that is calling [default: told from the payload]
        #[arg(long, ignore_case = true)]
        harness: Option<&'static dyn Harness>,

        /// Which install this hook belongs to, so that two of them give one brief
        #[arg(long, hide = true)]
        origin: Option<String>,
    },

    /// Call any tool from a shell
    #[command(after_help = "Example:\n  scope call record_decision '{\"text\":\"Keep the API \
            synchronous\"}'")]
    Call {
        /// Its name, such as status. `scope call TOOL --help` shows its arguments
        tool: String,
        /// The arguments as a JSON object, or - to read them from stdin
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Remote {
    /// Move the log to a database, or join the one that is there
    #[command(after_help = "Example:\n  scope remote connect \
            'postgres://agent@db.example/scope?sslmode=require'")]
    Connect {
        /// As psql takes it
        url: String,

        /// The log's name in the database [default: SCOPE_PROJECT, or the repository's name]
        #[arg(long, value_name = "NAME")]
        project: Option<String>,

        /// Set a local log that has diverged aside, whole
        #[arg(long)]
        archive_local: bool,
    },

    /// Bring a whole copy home, and use that from now on
    #[command(after_help = "Example:\n  scope remote disconnect")]
    Disconnect,

    /// Show where the log is, and whether it can be reached
    #[command(after_help = "Example:\n  scope remote status --json")]
    Status,
}

#[derive(Args)]
pub struct Targets {
    /// [default: every one that is found]
    #[arg(ignore_case = true, value_name = "HARNESS")]
    pub harnesses: Vec<&'static dyn Harness>,

    /// In this project's files, and not the user's
    #[arg(long)]
    pub project: bool,

    /// In this dsh profile, and not in all of them
    #[arg(long, value_name = "NAME", conflicts_with = "project")]
    pub profile: Vec<String>,

    /// Show the changes as a diff, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Verify {
    /// Check this export, and not the log
    pub file: Option<PathBuf>,

    /// Also check that the history includes what `scope anchor` printed
    #[arg(long, value_name = "TOKEN")]
    pub anchor: Vec<Anchor>,

    /// Also check every Scope-Anchor trailer in the branch's history
    #[arg(long)]
    pub git: bool,

    /// Pass even if events were redacted after an anchor was taken
    #[arg(long)]
    pub allow_redacted: bool,
}

#[derive(Args)]
pub struct Search {
    /// All of these must appear, in any letter case
    pub words: Vec<String>,

    /// decision, evidence, dead_end, checkpoint, blocker, message, scope, coverage, goal, claim or
    /// check
    #[arg(long)]
    pub kind: Option<String>,

    /// Only what concerns this goal
    #[arg(long, value_name = "ID")]
    pub goal: Option<String>,

    /// Only what names this file
    #[arg(long)]
    pub file: Option<String>,

    /// Only events before this one
    #[arg(long, value_name = "SEQ")]
    pub before: Option<u64>,

    /// How many to show [default: 20]
    #[arg(long, value_name = "COUNT")]
    pub limit: Option<usize>,
}

#[derive(Args)]
pub struct Replay {
    /// From this event or time on; a time is a date, an RFC 3339 time or an age such as 2h
    #[arg(long, value_name = "SEQ|TIME")]
    pub since: Option<SeqOrTime>,

    /// Up to and including this event or time
    #[arg(long, value_name = "SEQ|TIME")]
    pub until: Option<SeqOrTime>,

    /// Only events of these kinds
    #[arg(long, value_delimiter = ',')]
    pub kind: Vec<String>,

    /// Only events about this goal
    #[arg(long, value_name = "ID")]
    pub goal: Option<String>,

    /// Only events by this session: its id, or eight or more characters of it
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,

    /// Wait for new events and show them too
    #[arg(long, short)]
    pub follow: bool,

    /// Do not shorten long text and long lists
    #[arg(long)]
    pub full: bool,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct Release {
    /// Free the claims on these files or folders
    #[arg(value_name = "FILE")]
    pub files: Vec<String>,

    /// The same as FILE
    #[arg(long, value_name = "FILE")]
    pub file: Vec<String>,

    /// Only this session's claims: its id, or eight or more characters of it
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,

    /// Only the claims for this issue
    #[arg(long, value_name = "ID")]
    pub issue: Option<String>,
}

#[derive(Args, Default)]
pub struct Serve {
    /// Serve only these groups of tools, for a smaller prompt
    #[arg(long, value_delimiter = ',', ignore_case = true, value_name = "GROUP")]
    pub tools: Vec<Group>,

    /// Leave out task_run, which runs outside the harness's sandbox
    #[arg(long)]
    pub no_run: bool,
}

#[derive(Subcommand)]
pub enum TaskCommand {
    /// List the declared tasks
    #[command(after_help = "Example:\n  scope task list --json")]
    List,

    /// Declare a task in scope.toml
    #[command(after_help = "Example:\n  scope task add test -- ./run-tests.sh --quick")]
    Add {
        /// The task's id will be scope:NAME
        name: String,

        /// [default: what the name says, or else test]
        #[arg(long, value_enum, ignore_case = true)]
        purpose: Option<Purpose>,

        /// Run it in this folder, named from the top of the project [default: the top]
        #[arg(long, value_name = "DIR")]
        workspace: Option<String>,

        /// A program and its arguments, or one quoted line for the shell
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },

    /// Show which tasks the changes call for, and why
    #[command(after_help = "Example:\n  scope task plan --changed src/lib.rs")]
    Plan(ChangeOptions),

    /// Run tasks and record their receipts
    #[command(after_help = "Example:\n  scope task run --base main")]
    Run {
        /// [default: what the plan still needs]
        #[arg(value_name = "TASK_ID")]
        ids: Vec<String>,

        #[command(flatten)]
        changes: ChangeOptions,
    },

    /// Exit 0 only if every planned task has passed on the present content
    #[command(after_help = "Example:\n  scope task gate --base main")]
    Gate {
        #[command(flatten)]
        changes: ChangeOptions,

        /// Also exit 1 on any doubt, such as a test that was removed or skipped
        #[arg(long)]
        strict: bool,

        /// Also exit 1 if files that the checks read have unstaged changes, as before a commit
        #[arg(long)]
        staged: bool,
    },

    /// Show a job's output
    #[command(after_help = "Example:\n  scope task output 42")]
    Output {
        /// The number in its receipt
        job: String,
    },

    #[command(hide = true)]
    Runner,
}

#[derive(Args)]
pub struct ChangeOptions {
    /// Plan for these files [default: all changes since the current goal started]
    #[arg(long, num_args = 1.., value_name = "FILE")]
    pub changed: Vec<String>,

    /// Plan for the changes since the branch left this revision
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,

    /// Plan as if everything had changed
    #[arg(long, conflicts_with_all = ["changed", "base"])]
    pub all: bool,

    /// Tests, lints and type checks; builds; or both
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub goal: PlanGoal,
}
