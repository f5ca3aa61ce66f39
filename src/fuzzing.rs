//! The entry points of the targets in `fuzz/`. They are unstable, and may change in any release.
//!
//! Each takes any bytes, and panics only on a fault in `scope`. fuzz/README.md has their formats.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::base::text;
use crate::base::time::Time;
use crate::domain::checks::review::edits::TestEdits;
use crate::domain::checks::test_list::TestList;
use crate::domain::{Actor, Event, Log, PROJECTION};
use crate::doors::tools::find as find_tool;
use crate::error::Error;
use crate::harness::hook::{self, Payload, ToolCall};
use crate::integrations::beads;
use crate::log::{Head, Header, MemoryStore, Record, codec, export};
use crate::ops::operation::Effect;
use crate::ops::{Context, Invocation, import};
use crate::tasks::catalog::{Catalog, PlanGoal};
use crate::tasks::{results, test_files};
use crate::workspace::{Finder, Workspace, shell};

const LOG_ID: [u8; 16] = [0; 16];
const NOW: Time = Time(1_772_366_400_000);
/// Keeps each run short.
const STEPS: usize = 24;

/// A log in memory, for an empty project in a temporary home directory.
struct World {
    home: TempDir,
    store: MemoryStore,
}

impl World {
    fn new() -> World {
        let world = World { home: tempfile::tempdir().unwrap(), store: MemoryStore::stopped() };
        fs::create_dir(world.home.path().join("project")).unwrap();

        world
    }

    fn context(&self, session: &str) -> Context {
        // The search for a project stops at the home directory, so none above it is found.
        let home = dunce::canonicalize(self.home.path()).unwrap();
        let mut finder = Finder::default();
        finder.home = Some(home.clone());
        let mut invocation = Invocation::new(finder);
        invocation.folder = home.join("project");
        invocation.by.set_id(session);
        let workspace = Workspace::imaginary(invocation.folder.to_str().unwrap());
        let by = Actor { checkout: Some(workspace.checkout()), ..invocation.by.clone() };
        Context {
            invocation,
            workspace,
            log: Log::new(self.store.clone(), &PROJECTION).into(),
            remote: None,
            landing: Default::default(),
            by,
        }
    }

    /// What was folded must be fit to show and to build on.
    fn carry_on(&self) {
        let context = self.context("a");
        for tool in ["status", "history", "next_goal", "complete_project"] {
            let _ = find_tool(tool).unwrap().run_in(&context, json!({}));
        }
        for tool in ["record_decision", "record_blocker", "init_project"] {
            let given = json!({"text": "t", "objective": "o", "track": "new"});
            let _ = find_tool(tool).unwrap().run_in(&context, given);
        }
    }

    fn assert_sound(&self) {
        assert!(self.context("a").log.verify().unwrap().damage.is_none());
    }
}

/// A line's first word, and the rest of it.
fn split(line: &[u8]) -> (&[u8], &[u8]) {
    line.iter()
        .position(|byte| *byte == b' ')
        .map_or((line, &[]), |at| (&line[..at], &line[at + 1..]))
}

fn lines(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    data.split(|byte| *byte == b'\n').take(STEPS)
}

/// Whether `text` may hold a path that leads out of the folder that it is relative to.
fn may_leave(text: &str) -> bool {
    let is_rooted = |(at, _)| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    text.contains("..") || text.match_indices('/').any(is_rooted)
}

fn any_text(value: &Value, is_so: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => is_so(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, is_so)),
        Value::Object(map) => map.iter().any(|(key, item)| is_so(key) || any_text(item, is_so)),
        _ => false,
    }
}

pub fn record(data: &[u8]) {
    if let Ok(tree) = codec::decode_tree(data) {
        assert_eq!(codec::encode_tree(&tree).as_deref(), Ok(data));
    }
    if let Ok(record) = Record::open(&LOG_ID, 1, data) {
        assert_eq!(record.encode(), data);
    }
    let _ = Record::at_start_of(&LOG_ID, data);

    // No mutation would get past the hashes, so the bodies are sealed here.
    let (mut head, mut records) = (Head::default(), Vec::new());
    for line in lines(data) {
        let (kind, rest) = split(line);
        let (track, body) = split(rest);
        let tree = serde_json::from_slice(body).ok();
        let body = tree.and_then(|tree| codec::encode_tree(&tree).ok()).unwrap_or(body.to_vec());
        let header = Header {
            seq: head.seq + 1,
            prev: head.hash,
            at: NOW,
            operation: [head.seq as u8; 16],
            ends_operation: true,
            required: false,
            track: String::from_utf8_lossy(track).parse().unwrap_or(1),
            kind: String::from_utf8_lossy(kind).into(),
            version: 1,
            digest: [0; 32],
        };
        let record = Record::seal(&LOG_ID, header, [0; 16], body);
        let stored = record.encode();
        assert_eq!(Record::open(&LOG_ID, head.seq + 1, &stored).unwrap(), record);
        if Event::decode(&record).is_ok() {
            let followed = [&stored, data].concat();
            assert_eq!(
                Record::at_start_of(&LOG_ID, &followed),
                Some((record.clone(), stored.len()))
            );
            head = record.head();
            records.push(record);
        }
    }
    if !records.is_empty() {
        let mut records = records.into_iter();
        restore(LOG_ID, &mut || Ok(records.next()));
    }
}

fn restore(id: [u8; 16], source: crate::log::Source) {
    let world = World::new();
    world.store.memory_mut().id = id;
    let log = world.context("a").log;
    if log.extend(Head::default(), Vec::new(), (source, 0), None).is_ok() {
        world.carry_on();
    }
    let _ = log.verify();
}

pub fn import(data: &[u8]) {
    if export::is_export(data) {
        if let Ok(mut reader) = export::ExportReader::new(data) {
            restore(reader.preamble.log_id, &mut || reader.next());
        }
    } else if let Ok(work) = beads::read(&String::from_utf8_lossy(data)) {
        let world = World::new();
        let context = world.context("a");
        // The second time, the goals are already there.
        for _ in 0..2 {
            assert_no_fault(context.write(|tx| import::record::record(tx, None, &work)));
        }
        world.carry_on();
        world.assert_sound();
    }
}

/// Input may be refused, but must never make the log fail.
fn assert_no_fault<T>(outcome: Result<T, Error>) {
    if let Err(Error::Store(error)) = outcome {
        panic!("{error}");
    }
}

pub fn hook(data: &[u8]) {
    let input = String::from_utf8_lossy(data);
    let mended = text::mend_surrogates(&input);
    assert_eq!(mended.len(), input.len());
    assert_eq!(text::mend_surrogates(&mended), mended);
    if let Ok(value) = serde_json::from_str::<Value>(&input) {
        assert_eq!(serde_json::from_str::<Value>(&mended).unwrap(), value);
    }
    let effects = |command: &str| {
        // This only looks paths up, and runs nothing.
        if !may_leave(command) {
            let folder = tempfile::tempdir().unwrap();
            for dialect in [shell::Dialect::Posix, shell::Dialect::PowerShell] {
                shell::effects(command, dialect, folder.path(), Some(folder.path()));
            }
        }
    };
    let Ok(payload) = Payload::parse(&input) else {
        ToolCall::patch(&input[..].into());
        return effects(&input);
    };
    let harness = hook::sender(&payload, None);
    payload.actor(harness);
    payload.hook_event_name.as_deref().map(hook::event_named);
    let name = payload.tool_name.as_deref().unwrap_or_default();
    if let ToolCall::Shell { command, .. } = hook::tool_call(harness, name, &payload.tool_input) {
        effects(command);
    }
}

pub fn arguments(data: &[u8]) {
    assert!(
        std::env::var_os("LINEAR_API_KEY").is_none(),
        "unset LINEAR_API_KEY, or claims would be posted to Linear"
    );
    let world = World::new();
    for line in lines(data) {
        let (session, rest) = split(line);
        let (name, given) = split(rest);
        let tool = find_tool(&String::from_utf8_lossy(name));
        let Some(tool) = tool.filter(|tool| tool.effect != Effect::Runs) else { continue };
        let Ok(given) = serde_json::from_slice(given) else { continue };
        // A claim goes to the log of its file's own project. A backslash can hide a slash in
        // JSON that is given as a string.
        if !any_text(&given, &|text| may_leave(text) || text.contains('\\')) {
            let context = world.context(if session == b"a" { "a" } else { "b#1" });
            assert_no_fault(tool.run_in(&context, given));
        }
    }
    world.assert_sound();
}

const MANIFESTS: &str = "package.json pnpm-workspace.yaml turbo.json nx.json tsconfig.json \
    Cargo.toml pyproject.toml tox.ini hatch.toml go.mod go.work a.go a.sln a.csproj pom.xml \
    build.gradle composer.json pubspec.yaml deno.json CMakeLists.txt Makefile justfile \
    Taskfile.yml mise.toml scope.toml a.mk a.just";

pub fn discovery(data: &[u8]) {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir_all(root.path().join("p/a")).unwrap();
    for file in data.split(|byte| *byte == 0).take(STEPS) {
        let (name, content) = split(file);
        let name = String::from_utf8_lossy(name);
        if MANIFESTS.split(' ').any(|it| it == name.strip_prefix("p/a/").unwrap_or(&name)) {
            fs::write(root.path().join(&*name), content).unwrap();
        }
    }
    let catalog = Catalog::discover(&Workspace::imaginary(root.path().to_str().unwrap()));
    let changes = ["p/a/x", "x", "Cargo.lock"].map(|file| [file.to_owned()]);
    for changed in changes.iter().map(|files| Some(&files[..])).chain([None]) {
        let mut earlier = Vec::new();
        for (task, _) in catalog.plan(changed, PlanGoal::All).tasks {
            assert!(task.depends_on.iter().all(|id| earlier.contains(&id)), "{}", task.id);
            assert!(!earlier.contains(&&task.id), "{}", task.id);
            assert!(task.unrunnable.is_some() || !task.command.is_empty(), "{}", task.id);
            earlier.push(&task.id);
            catalog.inputs(task);
            catalog.unchecked(changed, &[task]);
        }
    }
}

/// A task's output, a report of tests, and a source file whose name is the first line.
pub fn results(data: &[u8]) {
    let mut console = results::Console::default();
    console.feed(data);
    let found = console.finish(|found| results::read_report(data, "/project".as_ref(), found));
    if let Some(list) = found.list {
        assert_eq!(TestList::from(&list.summary()).counts(), list.counts());
    }
    let text = String::from_utf8_lossy(data);
    let (name, content) = text.split_once('\n').unwrap_or_default();
    let facts = test_files::facts(name, "hash".into(), content);
    let edits = TestEdits::of(&[(name.into(), facts.clone(), facts)]);
    assert!(edits.notable().chain(&edits.added).next().is_none(), "an unchanged file shows edits");
}
