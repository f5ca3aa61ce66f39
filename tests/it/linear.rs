//! Comments on Linear, against a server of the test's own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use crate::support::{Project, has, parse, shows};

const KEY: &str = "lin_api_secret";

/// Gives the replies in turn, and passes on each request's headers and body. With `None` it keeps
/// the client waiting.
fn linear(replies: Vec<Option<Value>>) -> (Project, Receiver<(String, Value)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/graphql", listener.local_addr().unwrap());
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for reply in replies {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let headers: Vec<_> = (&mut stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let length =
                headers.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let body =
                serde_json::from_reader((&mut stream).take(length.parse().unwrap())).unwrap();
            sender.send((headers.join("\n"), body)).unwrap();
            match reply.map(|reply| reply.to_string()) {
                Some(reply) => write!(
                    stream.get_mut(),
                    "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{reply}",
                    reply.len()
                )
                .unwrap(),
                None => _ = stream.read(&mut [0]),
            }
        }
    });
    (Project::repo().by("a").with("LINEAR_API_KEY", KEY).with("LINEAR_API_URL", url), requests)
}

#[test]
fn explicit_claims_and_releases_post_literal_text() {
    let (project, requests) =
        linear(vec![Some(json!({"data": {"commentCreate": {"success": true}}})); 2]);
    project.with("SCOPED_ISSUE_ID", "ENG-1").edit("automatic");
    let reply = project.call("claim", json!({"issue_id": "ENG-1", "file_paths": ["```@all"]}));
    assert_eq!(parse(&reply)["linear"], "comment posted");
    project.call("release", json!({"issue_id": "ENG-1"}));
    for verb in ["claimed", "released"] {
        let (headers, request) = requests.try_recv().unwrap();
        has!(headers, format!("authorization: {KEY}"));
        let body = format!("scope: 1 path {verb}.\n\n````\nsession a\n```@all\n````");
        assert_eq!(request["variables"]["input"], json!({"issueId": "ENG-1", "body": body}));
    }
}

#[test]
fn a_failure_is_reported_and_the_claim_stands() {
    let (project, requests) =
        linear(vec![Some(json!({"errors": [{"message": format!("Rate limited: {KEY}")}]})), None]);
    let claim = |path| project.call("claim", json!({"issue_id": "ENG-1", "file_paths": [path]}));
    shows!(
        claim("x"),
        @r#"{"claimed":["x"],"conflicts":[],"linear":"the comment failed: Rate limited: [key]"}"#
    );
    std::thread::scope(|threads| {
        let waiting = threads.spawn(|| claim("y"));
        assert_eq!(requests.iter().take(2).count(), 2);
        assert_eq!(project.claims(), "x:a y:a", "committed and unlocked before the post");
        shows!(
            waiting.join().unwrap(),
            @r#"{"claimed":["y"],"conflicts":[],"linear":"the comment failed: timeout: global"}"#
        );
    });
    shows!(project.run(&["replay", "--json"]).ok(), @r#"
    {"seq":1,"hash":"[hex]","prev":"[hex]","at":"[time]","kind":"files_claimed","version":1,"track":0,"harness":"cli","session":"a","agent":null,"checkout":"[hex]","branch":"main","person":null,"pulled_from":null,"data":{"explicit":true,"files":[{"any_case":false,"path":"x"}],"issue":"ENG-1","ttl_seconds":14400}}
    {"seq":2,"hash":"[hex]","prev":"[hex]","at":"[time]","kind":"files_claimed","version":1,"track":0,"harness":"cli","session":"a","agent":null,"checkout":"[hex]","branch":"main","person":null,"pulled_from":null,"data":{"explicit":true,"files":[{"any_case":false,"path":"y"}],"issue":"ENG-1","ttl_seconds":14400}}
    "#);
}

#[test]
fn claim_and_release_say_that_they_reach_outside_only_with_a_key() {
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let input = format!(
        "{}\n{}\n",
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    );
    for (key, expected) in [(KEY, &["claim", "release", "task_run"][..]), (" ", &["task_run"])] {
        let replies = Project::new().with("LINEAR_API_KEY", key).feed(&["serve"], &input).ok();
        let listed = parse(replies.lines().last().unwrap());
        let tools = listed["result"]["tools"].as_array().unwrap().iter();
        let open = tools.filter(|tool| tool["annotations"]["openWorldHint"] == true);
        assert_eq!(open.map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>(), expected);
    }
}
