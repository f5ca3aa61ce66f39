//! `scope push` and `scope pull`, through a bare repository on the same disk.

use std::path::Path;

use crate::generate::{Shape, generate};
use crate::measure::*;

pub fn run(home: &Path) {
    let [first, second] = ["first", "second"].map(|name| Place::repository(home, name));
    first.run(&["git", "clone", "-q", "--bare", ".", "../remote.git"], "");
    [&first, &second]
        .iter()
        .for_each(|it| _ = it.run(&["git", "remote", "add", "origin", "../remote.git"], ""));
    // Half of its events are claims, which are verified and not adopted.
    generate(&first.dir, None, Shape { events: 200_000, goals: 100, claims: 500 });
    let pushed = first.run(&[SCOPE, "push"], "").0;
    let (pulled, megabytes) = second.weigh("pull >.git/pulled", "");
    let adopted = std::fs::read_to_string(second.dir.join(".git/pulled")).unwrap();
    println!(
        "\n### Sharing\n\nA first push of 200,000 events took {:.1} s. The first pull took {} s and {megabytes:.0} MB: {adopted}",
        pushed / 1e3,
        at_most(pulled / 1e3, 15.0)
    );

    let push = |_| {
        (0..10).for_each(|_| _ = first.run(&[SCOPE, "decide", "Keep the API synchronous"], ""));
        first.run(&[SCOPE, "push"], "").0
    };
    let pull = |_| {
        let (took, reply) = second.run(&[SCOPE, "pull"], "");
        assert!(reply.contains("Adopted 10 events"), "{reply}");
        took
    };
    let fetch = |_| second.run(&["git", "fetch", "-q"], "").0;
    let times = medians(30, &[Box::new(push), Box::new(pull), Box::new(fetch)]);
    table(
        "Ten new events (median ms)",
        &["Work", "scope", "`git fetch` with nothing to fetch", "Ratio"],
    );
    for (name, took) in [("`scope push`", times[0]), ("`scope pull`", times[1])] {
        println!("| {name} | {took:.1} | {:.1} | {} |", times[2], at_most(took / times[2], 3.0));
    }
}
