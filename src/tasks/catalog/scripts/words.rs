//! What the words of a command or a task's name say about it.

use crate::tasks::catalog::Purpose;
use crate::workspace::shell::lexer::{Token, lex};

pub const NODE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

/// The simple commands in `text` as words, without leading assignments. Nothing is expanded. A
/// write to a file is the word `>`, and each bracket of a subshell is a command of its own.
pub fn commands(text: &str) -> Vec<Vec<String>> {
    let mut all = Vec::new();
    for line in text.replace("\\\n", " ").lines() {
        let line = line.trim().trim_start_matches(['@', '-', '+']);
        // A recipe is not yet shell, so a line that no shell would take may still run.
        let by_spaces = || line.split_whitespace().map(|word| Token::Word(word.into())).collect();
        let mut tokens = lex(line, None).unwrap_or_else(by_spaces).into_iter();
        let mut words = Vec::new();
        while let Some(token) = tokens.next() {
            match token {
                Token::Word(word) | Token::Uncertain(word) => words.push(word),
                Token::Redirect => _ = tokens.next(),
                Token::WriteTo => words.extend(tokens.next().map(|_| ">".to_owned())),
                Token::Then | Token::Apart => all.push(std::mem::take(&mut words)),
                Token::Open => all.extend([std::mem::take(&mut words), vec!["(".into()]]),
                Token::Close => all.extend([std::mem::take(&mut words), vec![")".into()]]),
            }
        }
        all.push(words);
    }
    let prefix = |word: &String| {
        let assigns = word.contains('=') && !word.contains("$(") && !word.contains('`');
        assigns
            || ["cross-env", "env", "then", "else", "do", "npx", "bunx"].contains(&word.as_str())
    };
    let tidy = |words: Vec<String>| {
        // With nothing after it, `env` is the program.
        let is_bare = words == ["env"];
        let words = words.into_iter().filter(|word| !word.is_empty());
        words.skip_while(|word| !is_bare && prefix(word)).collect::<Vec<_>>()
    };
    all.into_iter().map(tidy).filter(|words| !words.is_empty()).collect()
}

/// Whether a command checks nothing.
pub fn idle(words: &[String]) -> bool {
    words.first().is_none_or(|first| {
        is_among("echo printf true : exit cd set export ( )", first)
            || first.starts_with("$(info")
            || first.starts_with("$(warning")
    })
}

/// Whether a script that is judged alone checks something, and ends in no hazard.
pub fn can_be_chosen(script: &str) -> bool {
    let commands = commands(script);
    commands.iter().any(|words| !idle(words)) && !commands.iter().any(|words| hazardous(words))
}

/// Whether `word` is one of `list`, which has spaces between them.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|one| one == word)
}

/// Whether a command watches, rewrites sources, publishes or waits for a person.
pub fn hazardous(words: &[String]) -> bool {
    // A quoted argument can be a command of its own, as with `sh -c` and `concurrently`.
    let all: Vec<_> = words.iter().flat_map(|word| word.split_whitespace()).collect();
    let is_switched_off =
        |at: &usize| all[*at].starts_with("--") && all.get(at + 1) == Some(&"false");
    let all: Vec<_> = (0..all.len())
        .filter(|at| !is_switched_off(at))
        .map(|at| {
            let word = all[at].trim_matches(['(', ')']);
            word.rsplit_once("bin/").map_or(word, |(_, name)| name).trim_end_matches("=true")
        })
        .collect();
    let any = |wanted: &str| all.iter().any(|word| is_among(wanted, word));
    let pair = |first: &str, second: &str| {
        all.windows(2).any(|two| is_among(first, two[0]) && is_among(second, two[1]))
    };
    let runs = |programs: &str, wanted: &str| {
        let starts = (0..all.len()).filter(|at| is_among(programs, all[*at]));
        starts.filter_map(|at| subcommand(&all[at + 1..])).any(|name| is_among(wanted, name))
    };
    let formats = pair("cargo go deno ruff mix dart dotnet zig", "fmt format")
        || pair("php-cs-fixer", "fix")
        || any("rustfmt black isort oxfmt")
        || pair("dprint terraform", "fmt")
        || (any("cargo") && any("fmt"));
    let only_checks = "--check --check-only --diff -check --list-different install add --dry-run \
                       --check-formatted --verify-no-changes --set-exit-if-changed";
    !idle(words)
        && (any("--watch --watchAll --watch-all --looponfail")
            || any("nodemon watchexec entr cargo-watch ptw bacon semantic-release release-it")
            || any("--fix --fix-only --write --apply --apply-unsafe --in-place --updateSnapshot")
            || any("--bless --ui --open --headed --interactive --inspect-brk --pdb")
            || any("--fix-unsafely --autocorrect --autocorrect-all phpcbf spotlessApply")
            || (any("-a -A") && any("rubocop"))
            || (any("-w") && any("tsc rollup webpack vitest mocha tsup ava babel"))
            || (any("-w") && any("gofmt goimports gofumpt prettier shfmt"))
            || (any("-u --update") && any("jest vitest"))
            || (formats && !any(only_checks))
            || all.first() == Some(&"watch")
            || pair("cargo vitest tsx turbo", "watch fix")
            || pair("vite vitest next nuxt astro webpack", "dev serve preview start")
            || runs("npm pnpm yarn bun cargo uv poetry changeset lerna", "publish")
            || runs("git docker", "push commit")
            || runs("git", "tag") && !any("-l --list --points-at")
            || runs("gh goreleaser", "release")
            || runs("gradle ./gradlew mvn ./mvnw mix", "publish deploy hex.publish")
            || runs("gem nuget", "push")
            || pair("twine", "upload")
            || pair("cypress", "open"))
}

/// The first of a program's arguments that is neither an option nor the value of one.
fn subcommand<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    let valued = "-C -c --git-dir --work-tree --prefix --dir --directory --cwd \
                  --filter -F --workspace --context -H -R";
    // The limit keeps a very long command linear.
    let mut words = arguments.iter().copied().take(32);
    loop {
        let word = words.next()?;
        if is_among(valued, word) {
            words.next();
        } else if !word.starts_with(['-', '+']) {
            return Some(word);
        }
    }
}

fn name_words(name: &str) -> Vec<&str> {
    name.split([':', '-', '_', '.', '/', ' ']).collect()
}

pub fn hazardous_name(name: &str) -> bool {
    let hazards = ["watch", "fix", "publish", "deploy", "interactive"];
    name_words(name).iter().any(|word| hazards.contains(word))
}

/// Whether to avoid a script, target or recipe of which only the name is known.
pub fn hazardous_unread(name: &str) -> bool {
    let name = name.rsplit("::").next().unwrap_or(name);
    let formats = purpose(name).0 == Purpose::Format && !name_words(name).contains(&"check");
    let is_file = name.contains(['.', '/']);
    !is_file
        && (hazardous_name(name)
            || formats
            || ["release", "push", "upload", "serve", "dev"].contains(&name))
}

/// Words that rule a task out, but not those that call it: `dev:prepare` is a harmless step.
pub fn manual_name(name: &str) -> bool {
    let words =
        ["dev", "serve", "ui", "open", "debug", "release", "update", "write", "clean", "headed"];
    name_words(name).iter().any(|word| words.contains(word))
}

/// What a name says a task is for, and whether it is the usual name for that.
pub fn purpose(name: &str) -> (Purpose, bool) {
    match name_words(name).as_slice() {
        ["typecheck" | "typechecks" | "tsc" | "mypy", rest @ ..]
        | ["type", "check", rest @ ..]
        | ["check" | "test", "types", rest @ ..] => (Purpose::Typecheck, rest.is_empty()),
        ["test" | "tests", rest @ ..] => (Purpose::Test, rest.is_empty()),
        ["lint" | "clippy" | "vet" | "check", rest @ ..] => (Purpose::Lint, rest.is_empty()),
        ["build" | "compile", rest @ ..] => (Purpose::Build, rest.is_empty()),
        ["format" | "fmt", "check"] => (Purpose::Lint, true),
        ["format" | "fmt", ..] => (Purpose::Format, false),
        _ => (Purpose::Other, false),
    }
}
