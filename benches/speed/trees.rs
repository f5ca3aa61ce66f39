//! Work that reads a whole tree of files.

use std::fs;
use std::path::Path;

use crate::measure::*;

pub fn run(home: &Path) {
    table("Trees (median ms)", &["Work", "scope", "Baseline", "Ratio"]);
    let tree = Place::repository(home, "tree");
    for n in 0..50_000 {
        let folder = tree.dir.join(format!("package_{}/module_{}", n % 50, n % 1_000));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("file_{n}.txt")), format!("{n}\n").repeat(100)).unwrap();
    }
    fs::write(
        tree.dir.join("scope.toml"),
        "[[tasks.declare]]\nname = \"t\"\npurpose = \"test\"\ncommand = \"sh tests/run.sh\"\n",
    )
    .unwrap();
    fs::create_dir(tree.dir.join("tests")).unwrap();
    fs::write(
        tree.dir.join("tests/run.sh"),
        "echo 1..1000; seq 1000 | sed 's/.*/ok & - test &/'\n",
    )
    .unwrap();
    tree.commit();
    tree.run(&[SCOPE, "task", "run", "scope:t"], "");
    // Hashes are remembered only for files that have been still for two seconds.
    std::thread::sleep(std::time::Duration::from_secs(2));
    let snapshot = |_| timed(|| assert_eq!(scope::unstable::snapshot(&tree.dir), Ok(50_002)));
    let times =
        medians(11, &[Box::new(snapshot), Box::new(|_| tree.run(&["git", "status"], "").0)]);
    println!(
        "| Snapshot of 50,000 unchanged files, against `git status` | {:.0} | {:.0} | {} times as long |",
        times[0],
        times[1],
        at_most(times[0] / times[1], 2.0)
    );

    completion(&tree);
    discovery(home);

    let Some(corpus) = std::env::var_os("SCOPE_CORPUS").filter(|_| has("pnpm")) else { return };
    let vite = Place::repository(home, "vite");
    vite.run(
        &[
            "cp",
            "-R",
            "--no-preserve=mode",
            Path::new(&corpus).join("vite/tree/.").to_str().unwrap(),
            ".",
        ],
        "",
    );
    vite.commit();
    let plan = |_| {
        vite.run(&[SCOPE, "task", "plan", "--changed", "packages/vite/src/node/index.ts"], "").0
    };
    let list = |_| {
        vite.run(
            &[
                "pnpm",
                "--config.manage-package-manager-versions=false",
                "ls",
                "-r",
                "--depth",
                "-1",
            ],
            "",
        )
        .0
    };
    let times = medians(9, &[Box::new(plan), Box::new(list)]);
    println!(
        "| `task plan` on vite, against `pnpm ls -r --depth -1` | {:.0} | {:.0} | {} times faster |",
        times[0],
        times[1],
        at_least(times[1] / times[0], 10.0)
    );
}

/// A goal with 1,000 tests and one changed file, committed or not.
fn completion(tree: &Place) {
    for (state, is_committed) in [("committed", true), ("uncommitted", false)] {
        let complete = |round| {
            let goal = tree.run(&[SCOPE, "goal", "add", "Work"], "").1;
            tree.run(&[SCOPE, "call", "next_goal"], "");
            fs::write(tree.dir.join("package_0/module_0/file_0.txt"), format!("{state} {round}"))
                .unwrap();
            is_committed.then(|| tree.commit());
            tree.run(&[SCOPE, "task", "run", "scope:t"], "");
            let arguments = serde_json::json!({"goal_id": goal.trim(), "validation": "it passes"});
            let (took, reply) =
                tree.run(&[SCOPE, "call", "complete_goal", &arguments.to_string()], "");
            assert!(reply.contains("verified by"), "{reply}");
            took
        };
        let times =
            medians(7, &[Box::new(complete), Box::new(|_| tree.run(&["git", "status"], "").0)]);
        println!(
            "| `complete_goal` on those files, its work {state}, against `git status` | {:.0} | {:.0} | {} times as long |",
            times[0],
            times[1],
            at_most(times[0] / times[1], 3.0)
        );
    }
}

/// 200 members of a Node workspace, and 100 nested projects of four other kinds.
fn discovery(home: &Path) {
    let tree = Place::repository(home, "projects");
    let write = |name: String, text: &str| {
        let path = tree.dir.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write("package.json".into(), r#"{"workspaces": ["node/*"]}"#);
    let node = r#"{"main": "dist/i.js", "scripts": {"build": "tsc", "test": "jest"}}"#;
    for (kind, projects, files, manifest, text) in [
        ("node", 200, 300, "package.json", node),
        ("go", 25, 400, "go.mod", "module m"),
        ("py", 25, 400, "pyproject.toml", "[tool.pytest]"),
        ("rs", 25, 400, "Cargo.toml", "[package]\nname = 'a'"),
        ("java", 25, 400, "pom.xml", "<project/>"),
    ] {
        for project in 0..projects {
            write(format!("{kind}/p{project}/{manifest}"), text);
            for n in 1..files {
                write(format!("{kind}/p{project}/src/module_{}/file_{n}.{kind}", n / 10), "");
            }
        }
    }
    tree.commit();
    let list = |_| tree.run(&[SCOPE, "task", "list"], "").0;
    let times = medians(11, &[Box::new(list), Box::new(|_| tree.run(&["git", "status"], "").0)]);
    println!(
        "| `task list` on 100,000 files, against `git status` | {:.0} | {:.0} | \
         {} times as long |",
        times[0],
        times[1],
        at_most(times[0] / times[1], 2.0)
    );
}
