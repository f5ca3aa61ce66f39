//! The board's server. `tests/browser` has what needs a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::json;

use crate::landing::with_settings;
use crate::support::{Project, has};

struct Board {
    server: Child,
    host: String,
    /// With the token.
    top: String,
}

impl Board {
    fn of(project: &Project) -> Board {
        let mut server = project.command(&["board", "--no-open", "--port", "0"]).spawn().unwrap();
        let address =
            BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let rest = address.strip_prefix("http://").unwrap();
        let (host, top) = rest.split_at(rest.find('/').unwrap());
        Board { server, host: host.into(), top: top.into() }
    }

    /// The status, and the whole reply.
    fn send(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut reply) = (TcpStream::connect(&self.host).unwrap(), String::new());
        let form = "Content-Type: application/x-www-form-urlencoded\r\nConnection: close";
        // A request that is too long is answered before it has been read.
        let _ = write!(
            stream,
            "{line} HTTP/1.1\r\n{headers}\r\n{form}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let _ = stream.read_to_string(&mut reply);
        (reply[9..12].parse().unwrap(), reply)
    }

    fn get(&self, path: &str) -> String {
        self.send(&format!("GET {}{path}", self.top), &format!("Host: {}", self.host), "").1
    }

    fn act(&self, form: &str) -> (u16, String) {
        self.send(&format!("POST {}act", self.top), &format!("Host: {}", self.host), form)
    }

    /// The page once it has `part`. It may lag behind the log for a moment.
    fn showing(&self, path: &str, part: &str) -> String {
        let pause = |_: &String| std::thread::sleep(std::time::Duration::from_millis(50));
        let found = (0..1_200).map(|_| self.get(path)).inspect(pause).find(|it| it.contains(part));
        found.unwrap_or_else(|| panic!("no {part:?} in {}", self.get(path)))
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.server.kill().and(self.server.wait()).unwrap();
    }
}

#[test]
fn nobody_else_gets_in_and_no_get_changes_anything() {
    let project = Project::repo().planned(1);
    let (board, before) = (Board::of(&project), project.events(&[]));
    let (top, host) = (&board.top, format!("Host: {}", board.host));
    let add = "action=add&text=Theirs";
    assert!(
        board.host.starts_with("127.0.0.1:") && top.len() > 32 && *top != Board::of(&project).top
    );
    for (line, headers, status) in [
        ("GET /".to_owned(), host.clone(), 403),
        ("GET /board.js".into(), host.clone(), 403),
        ("GET /0123456789abcdef0123456789abcdef/events".into(), host.clone(), 403),
        (format!("GET {top}"), "Host: rebound.example".into(), 403),
        (format!("GET {top}"), "Host: 127.0.0.1:1".into(), 403),
        (format!("GET {top}"), format!("{host}\r\nOrigin: http://localhost:1"), 403),
        (format!("POST {top}act"), format!("{host}\r\nOrigin: null"), 403),
        (format!("GET {top}act?{add}"), host.clone(), 405),
        (format!("GET {top}history?at=minus"), host.clone(), 400),
        (format!("GET {top}goal?id=nothing"), host.clone(), 422),
    ] {
        let (found, reply) =
            board.send(&line, &headers, if line.starts_with("POST") { add } else { "" });
        assert_eq!(found, status, "{line} {headers}");
        has!(reply, "default-src 'none'"; not "Build the thing");
    }
    assert_eq!(board.act(&format!("{add}{}", "a".repeat(512 << 10))).0, 413);
    assert_eq!(project.events(&[]), before);
    has!(
        project.run(&["board", "--no-open", "--port", &board.host[10..]]).fails(1),
        "`--port 0` picks a free one"
    );

    let agents = Board::of(&project.with("CODEX_SESSION_ID", "x"));
    has!(agents.act(add).1, "Only a person can steer from the board");
}

#[test]
fn each_action_is_an_event_by_the_person() {
    let project = Project::repo();
    project.git(&["config", "user.name", "Pat"]);
    let board = Board::of(&project);
    has!(board.get(""), "Nothing is recorded here yet", "scope install");
    for form in [
        "start&text=Count",
        "add&text=One",
        "add&text=Two&after=g1&description=a%0D%0Ab",
        "move&goal=g2",
        "amend&text=More",
    ] {
        assert_eq!(board.act(&format!("action={form}")).0, 303, "{form}");
    }
    let a = project.by("a");
    a.call("next_goal", json!({}));
    a.call("record_blocker", json!({"text": "Which?"}));
    for form in [
        "answer&number=1&text=This",
        "tell&session=a&text=Hurry",
        "stop&goal=g1&text=Wait",
        "resume&goal=g1",
        "release&goal=g1",
    ] {
        assert_eq!(board.act(&format!("action={form}")).0, 303, "{form}");
    }
    let mine = project.events(&[]).into_iter().filter(|it| it["person"] == "Pat");
    assert_eq!(
        Vec::from_iter(mine.map(|it| it["kind"].as_str().unwrap().to_owned())).join(" "),
        "objective_set goals_set goals_set goals_set scope_recorded blocker_resolved message_sent work_stopped work_resumed goal_parked"
    );
    assert_eq!(
        (project.goals(), project.goal("g2")["description"].clone()),
        ("g2:pending g1:pending".into(), json!("a\nb"))
    );
    has!(
        board.act("action=answer&number=1&text=Too+late+%3Cb%3E").1,
        "422",
        ">Too late &lt;b&gt;</textarea>"
    );
}

#[test]
fn what_was_seen_before_a_change_is_not_acted_on() {
    let project = with_settings("");
    let force = || {
        project
            .by("a")
            .call("complete_goal", json!({"goal_id": "g1", "validation": "v", "force": true}))
    };
    force();
    let board = Board::of(&project);
    let accept = |page: String| {
        format!(
            "action=accept&goal=g1&seen={}",
            &page.split("name=\"seen\" value=\"").nth(1).unwrap()[..16]
        )
    };
    let old = accept(board.get("goal?id=g1"));
    project.run(&["goal", "reopen", "g1", "--reason", "Again"]).ok();
    force();
    has!(board.act(&old).1, "409", "g1 has changed since you saw it");
    assert_eq!(board.act(&accept(board.showing("goal?id=g1", "Again"))).0, 303);
}

#[test]
fn a_goals_page_has_its_checks_and_diff_as_text() {
    const SCRIPT: &str = "<script>alert(1)</script>";
    let project = with_settings("");
    let a = project.working_on("a", "g1");
    a.call("record_decision", json!({"text": SCRIPT}));
    a.write("<img src=x>", format!("{SCRIPT}\u{202e}\n"));
    a.write("tests/second", format!("echo '{SCRIPT}'; false\n"));
    a.call("task_run", json!({"task_id": "scope:test"}));
    let board = Board::of(&project);
    let page = board.get("goal?id=g1");
    has!(page, "not passed", "⚑ tests</span><code>tests/second", "&lt;img src=x&gt;", "\\u202e"; not SCRIPT, "<img");
    assert_eq!(page.matches("&lt;script&gt;alert").count(), 4);
    has!(board.get("diff?id=g1"), "content-type: text/plain", "nosniff", SCRIPT);
    has!(board.get("?q=%22%3E%3Cimg") + &board.get("graph"); not SCRIPT, "<img");
}

#[test]
fn the_past_is_shown_as_it_stood_and_cannot_be_changed() {
    let project = Project::repo().planned(2);
    project.by("a").call("record_blocker", json!({"text": "Which key?", "goal_id": "g1"}));
    project.run(&["answer", "1", "This"]).ok();
    project.run(&["goal", "add", "Later"]).ok();
    let board = Board::of(&project);
    has!(board.get("history?at=4"), "As it stood at event 4", "stopped by blocker #1"; not "Later", "method=\"post\"");
    has!(board.get("goal?id=g1&at=4"), "Which key?"; not "answered", "method=\"post\"");
    has!(board.get("history?at=0"), "Nothing has happened");
    has!(board.showing("", "chain holds to 6"), "Later"; not "stopped by blocker");
}

#[test]
fn a_log_that_is_damaged_or_busy_is_not_passed_off_as_live() {
    let project = Project::repo().planned(1);
    project.call("record_decision", json!({"text": "A decision to be damaged"}));
    (0..12).for_each(|n| _ = project.call("record_decision", json!({"text": n.to_string()})));
    let (board, log) = (Board::of(&project), project.log());
    board.showing("", "chain holds");

    let lock = std::fs::File::open(log.with_extension("redb.lock")).unwrap();
    lock.lock().unwrap();
    has!(board.showing("", "503 Service"), "stayed locked"; not "Build the thing");
    let mut bytes = std::fs::read(&log).unwrap();
    let places =
        Vec::from_iter((0..bytes.len()).filter(|at| bytes[*at..].starts_with(b"to be damaged")));
    places.into_iter().for_each(|at| bytes[at] ^= 1);
    std::fs::write(&log, bytes).unwrap();
    drop(lock);
    has!(board.showing("", "The log fails verification"), "event 4"; not "chain holds");
}
