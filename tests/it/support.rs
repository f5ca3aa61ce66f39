//! A project in a throw-away home, and ways to run `scope` in it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use regex::Regex;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const SCOPE: &str = env!("CARGO_BIN_EXE_scope");

/// Asserts that a text has each of the parts, and none of those marked `not`.
macro_rules! has {
    ($text:expr $(, $part:expr)* $(; not $($absent:expr),+)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains(&$part.to_string()), "no {:?} in:\n{text}", $part);)*
        $($(assert!(!text.contains(&$absent.to_string()), "{:?} in:\n{text}", $absent);)+)?
    }};
}
pub(crate) use has;

/// Asserts a whole text, as an inline snapshot. `cargo insta review` accepts a change that is
/// meant.
macro_rules! shows {
    ($text:expr, @$expected:literal) => {
        insta::allow_duplicates! {
            insta::assert_snapshot!($crate::support::steady(&$text.to_string()), @$expected)
        }
    };
}
pub(crate) use shows;

/// The commands that a help text lists, but for `help` itself. The top one groups them by job.
pub fn commands_in(help: &str) -> Vec<&str> {
    let listing = help.split_once("\nUsage: ").unwrap().1.split("Options:").next().unwrap();
    let listing = listing.split("Arguments:").next().unwrap();
    let names = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).collect()
}

/// Without the advice that depends on the machine, or on where the checkout is.
pub fn on_any_machine(text: &str) -> String {
    let advice = r"(Install bubblewrap\. Without|Move scope out of /tmp)[^.]*\.";
    let step = Regex::new(&format!(r#"  - {advice}\n|"{advice}","#)).unwrap();
    step.replace_all(text, "").into()
}

/// The text with a placeholder for whatever differs from run to run.
pub fn steady(text: &str) -> String {
    const PATTERNS: [(&str, &str); 8] = [
        (r"[^\s'`(\x22]*[/\\]\.tmp\w{6}", "[tmp]"),
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]"),
        (r"just now|\d+ s ago", "[just now]"),
        (r"\d{3,} days ago", "[long ago]"),
        (r"in [\d.]+ m?s\b", "in [a while]"),
        (r#"duration_ms":\d+"#, r#"duration_ms":0"#),
        (r"clone [0-9a-f]{8}", "clone [id]"),
        (r"\b[0-9a-f]{12,}\b", "[hex]"),
    ];
    static FILTERS: LazyLock<[(Regex, &str); 8]> =
        LazyLock::new(|| PATTERNS.map(|(pattern, to)| (Regex::new(pattern).unwrap(), to)));
    FILTERS
        .iter()
        .fold(on_any_machine(text), |text, (from, to)| from.replace_all(&text, *to).into())
}

#[derive(Clone)]
pub struct Project {
    top: Arc<TempDir>,
    pub dir: PathBuf,
    pub home: PathBuf,
    session: Option<String>,
    env: Vec<(String, String)>,
    unprivileged: bool,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (0, ""), "{}", self.stdout);
        self.stdout
    }

    /// Stderr, then stdout.
    #[track_caller]
    pub fn fails(self, status: i32) -> String {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self.stderr + &self.stdout
    }
}

pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"))
}

impl Project {
    /// A plain folder.
    pub fn new() -> Project {
        let top = Arc::new(TempDir::new().unwrap());
        let home = dunce::canonicalize(top.path()).unwrap().join("home");
        let dir = home.join("my project");
        fs::create_dir_all(&dir).unwrap();
        // This is how the same tests run on the other store.
        let database = env::var("SCOPE_TEST_POSTGRES").map(|url| {
            [("SCOPE_DB".into(), url), ("SCOPE_PROJECT".into(), top.path().display().to_string())]
        });
        Project {
            top,
            dir,
            home,
            session: None,
            env: database.into_iter().flatten().collect(),
            unprivileged: false,
        }
    }

    /// A repository with one commit, on `main`.
    pub fn repo() -> Project {
        let project = Project::new();
        // In Wine, which has no git, this is enough for the tests that never run it.
        if env::var_os("SCOPE_TEST_WITHOUT_GIT").is_some() {
            project.write(".git/HEAD", "ref: refs/heads/main\n");
            return project;
        }
        project.git(&["init", "-q", "-b", "main"]);
        project.commit();
        project
    }

    /// With an objective, a scope and the goals `g1` to `gN`.
    pub fn planned(self, goals: usize) -> Project {
        self.call("init_project", json!({"objective": "Build the thing"}));
        self.call("record_scope", json!({"text": "The whole scope text"}));
        let goals: Vec<_> = (1..=goals)
            .map(|n| json!({"id": format!("g{n}"), "title": format!("Goal {n}")}))
            .collect();
        self.call("set_goals", json!({"goals": goals}));
        self
    }

    fn changed(&self, change: impl FnOnce(&mut Project)) -> Project {
        let mut project = self.clone();
        change(&mut project);
        project
    }

    /// Another folder under the same home.
    pub fn at(&self, path: impl AsRef<Path>) -> Project {
        let dir = self.dir.join(path);
        fs::create_dir_all(&dir).unwrap();
        self.changed(|project| project.dir = dunce::canonicalize(dir).unwrap())
    }

    pub fn worktree(&self, branch: &str) -> Project {
        self.git(&["worktree", "add", "-q", "-b", branch, &format!("../{branch}")]);
        self.at(format!("../{branch}"))
    }

    /// The same project, called by a session.
    pub fn by(&self, session: &str) -> Project {
        self.changed(|project| project.session = Some(session.into()))
    }

    pub fn with(&self, name: &str, value: impl AsRef<Path>) -> Project {
        self.changed(|project| {
            project.env.push((name.into(), value.as_ref().to_str().unwrap().into()))
        })
    }

    /// The same project with every write to it refused. Root ignores permissions, so under root
    /// `scope` runs as another user.
    #[cfg(unix)]
    pub fn read_only(&self) -> Project {
        let chmod = |mode, path: &Path| {
            assert!(Command::new("chmod").args(["-R", mode]).arg(path).status().unwrap().success())
        };
        let unprivileged = rustix::process::geteuid().is_root();
        if unprivileged {
            fs::copy(SCOPE, self.top.path().join("scope")).unwrap();
            chmod("a+rwX", self.top.path());
        }
        chmod("a-w", &self.dir);
        self.changed(|project| project.unprivileged = unprivileged)
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.dir).env_clear();
        command.envs(
            ["PATH", "SYSTEMROOT"].into_iter().filter_map(|name| Some((name, env::var_os(name)?))),
        );
        command
            .env("HOME", &self.home)
            .env("USERPROFILE", &self.home)
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.envs(self.env.iter().cloned());
        #[cfg(unix)]
        if self.unprivileged {
            use std::os::unix::process::CommandExt;
            command.uid(65534).gid(65534);
        }
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let copy = self.top.path().join("scope");
        let mut command = self.program(if self.unprivileged { &copy } else { Path::new(SCOPE) });
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn feed(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|threads| {
            // A command may refuse before it has read everything.
            threads.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.feed(arguments, "")
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        parse(&self.run(&[arguments, &["--json"]].concat()).ok())
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.json(&["status"])
    }

    /// "g1:completed g2:active".
    pub fn goals(&self) -> String {
        let status = self.status();
        let goals = status["goals"].as_array().unwrap().iter();
        let goals: Vec<_> = goals
            .map(|goal| format!("{}:{}", goal["id"], goal["status"]).replace('"', ""))
            .collect();
        goals.join(" ")
    }

    #[track_caller]
    pub fn events(&self, filter: &[&str]) -> Vec<Value> {
        self.run(&[&["replay", "--json"], filter].concat()).ok().lines().map(parse).collect()
    }

    pub fn try_call(&self, tool: &str, mut arguments: Value) -> Ran {
        if let Some(session) = &self.session {
            arguments["session_id"] = json!(session);
        }
        self.feed(&["call", tool, "-"], arguments.to_string())
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> String {
        self.try_call(tool, arguments).ok()
    }

    /// The refusal, having checked that it wrote nothing.
    #[track_caller]
    pub fn refused(&self, tool: &str, arguments: Value) -> String {
        let stored = || fs::read(self.log()).unwrap_or_else(|_| self.run(&["export"]).ok().into());
        let before = stored();
        let refusal = self.try_call(tool, arguments).fails(1);
        assert!(before == stored(), "a refusal wrote to the log");
        refusal
    }

    pub fn try_hook(&self, event: &str, mut payload: Value) -> Ran {
        let mut id = self.session.as_deref().unwrap_or("someone").split('#');
        (payload["session_id"], payload["agent_id"]) = (json!(id.next()), json!(id.next()));
        payload["cwd"] = json!(self.dir);
        payload["hook_event_name"] = json!(event);
        self.feed(&["hook"], payload.to_string())
    }

    /// The reply of a hook that had no fault, or null.
    #[track_caller]
    pub fn hook(&self, event: &str, payload: Value) -> Value {
        let reply = self.try_hook(event, payload).ok();
        if reply.is_empty() { Value::Null } else { parse(&reply) }
    }

    /// What a hook adds to the model's context.
    #[track_caller]
    pub fn context(&self, event: &str) -> String {
        let reply = self.hook(event, json!({}));
        reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn brief(&self) -> String {
        self.context("SessionStart")
    }

    /// Why a tool call is denied, or nothing if it may go ahead.
    #[track_caller]
    pub fn before_tool(&self, tool: &str, input: Value) -> String {
        let reply = self.hook("PreToolUse", json!({"tool_name": tool, "tool_input": input}));
        let reply = &reply["hookSpecificOutput"];
        assert_ne!(reply["permissionDecision"], "allow");
        reply["permissionDecisionReason"].as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn edit(&self, path: impl AsRef<Path>) -> String {
        self.before_tool("Edit", json!({"file_path": path.as_ref()}))
    }

    /// "a.txt:s1 src/:s2".
    pub fn claims(&self) -> String {
        let listing = self.json(&["claims"]);
        let claims = listing["claims"].as_array().unwrap().iter();
        let claims: Vec<_> = claims
            .map(|it| format!("{}:{}", it["file_path"], it["session_id"]).replace('"', ""))
            .collect();
        claims.join(" ")
    }

    pub fn log(&self) -> PathBuf {
        let report = parse(&self.run(&["doctor", "--json"]).stdout);
        report["log_path"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        let output = self.program("git").args(identity).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "work"]);
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Every file and folder under the home.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut found = vec![self.home.clone()];
        let mut next = 0;
        while let Some(path) = found.get(next).cloned() {
            found.extend(
                fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path()),
            );
            next += 1;
        }
        found.sort();
        found
    }
}

/// Lets the folder of a read-only project be removed.
#[cfg(unix)]
impl Drop for Project {
    fn drop(&mut self) {
        if Arc::strong_count(&self.top) == 1 {
            let _ = Command::new("chmod").args(["-R", "u+w"]).arg(self.top.path()).status();
        }
    }
}

/// Runs `work` for 0 to `count`, all at once.
pub fn together<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (work, start) = (&work, &std::sync::Barrier::new(count));
    std::thread::scope(|threads| {
        let spawn = |n| {
            threads.spawn(move || {
                start.wait();
                work(n)
            })
        };
        let running: Vec<_> = (0..count).map(spawn).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// A process that stands in for a harness, until it is dropped.
pub struct Harness(std::process::Child);

impl Harness {
    pub fn start(project: &Project) -> Harness {
        Harness(project.command(&["serve"]).spawn().unwrap())
    }

    /// The project as a Claude Code session in this process sees it.
    pub fn session(&self, project: &Project, session: &str) -> Project {
        project.by(session).with("CLAUDE_PID", self.0.id().to_string())
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
