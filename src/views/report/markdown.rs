//! The report for a pull request. Stored text never starts a line and is never in a table, which
//! leaves only inline syntax to guard against.

use super::model::*;

/// The bytes that each list may take. With the headings, the objective and the verdict, which are
/// bounded too, they stay under GitHub's 65,536 characters.
const LONG: usize = 12_000;
const SHORT: usize = 4_000;

pub fn document(report: &Report) -> String {
    let mut out = format!("# Report: {}\n\n", inert(report.title()));
    if report.is_empty() {
        return out + "Once an agent calls `init_project`, its work appears here.\n";
    }
    let facts = joined([
        format!("Track {}", inert(&report.track)),
        report.branch.as_deref().map(|it| format!("branch {}", inert(it))).unwrap_or_default(),
        format!("{} UTC", minute(report.made)),
        report.completed.map(|at| format!("completed {}", minute(at))).unwrap_or_default(),
    ]);
    out += &format!("{facts}\n\n## Needs you\n\n{}", items(&report.concerns, LONG, "Nothing."));
    out += &progress(report);
    let sections = [
        ("Goals", goals(report)),
        ("Checks on the present content", items(&report.checks, SHORT, "None.")),
        ("Scope", items(&report.documents, SHORT, "None is recorded.")),
        ("Coverage", items(&report.coverage, SHORT, "None is recorded.")),
        (
            "Timeline",
            list(report.sessions.shown.iter().map(session), report.sessions.total, SHORT, "Empty."),
        ),
        (
            "Claims",
            items(
                &report.claims,
                SHORT,
                if report.damage.is_some() { "Not read." } else { "None." },
            ),
        ),
        ("Collisions prevented", items(&report.collisions, SHORT, "None.")),
        ("Decisions", items(&report.decisions, SHORT, "None.")),
    ];
    for (heading, content) in sections {
        out += &format!("\n## {heading}\n\n{content}");
    }
    let verdict =
        if report.damage.is_some() { "**The log fails verification** after" } else { "Verified" };
    let (events, hash) = (count(report.head.seq, "event"), hex::encode(report.head.hash));
    out + &format!("\n## Verified head\n\n{verdict} {events}, up to `{hash}`.\n")
}

pub fn digest(Digest { title, sections, anchor }: &Digest) -> String {
    let section = |(heading, part, if_empty): &(&str, Part<Item>, &str)| match part.total {
        0 => format!("\n**{heading}:** {if_empty}\n"),
        _ => format!("\n**{heading}**\n{}", items(part, SHORT, if_empty)),
    };
    let anchor = anchor.as_ref().map(|it| format!("\nAnchor: `{it}`\n")).unwrap_or_default();
    format!(
        "## Evidence: {}\n{}{anchor}",
        inert(title),
        String::from_iter(sections.iter().map(section))
    )
}

fn progress(report: &Report) -> String {
    let row =
        |cell: &dyn Fn(Stage) -> String| format!("| {} |\n", Stage::ALL.map(cell).join(" | "));
    format!(
        "\n## Progress\n\n{} of {} done, and {} of {} fulfilled.\n\n{}{}{}{}",
        number(report.done()),
        count(report.goals.len(), "goal"),
        number(report.fulfilled),
        count(report.coverage.total, "requirement"),
        row(&|stage| stage.label().into()),
        row(&|_| "--:".into()),
        row(&|stage| number(stage.count(&report.goals))),
        report
            .next_action
            .as_deref()
            .map(|it| format!("\n**Next:** {}\n", inert(it)))
            .unwrap_or_default(),
    )
}

fn goals(report: &Report) -> String {
    let mut goals: Vec<_> = report.goals.iter().collect();
    // A long list will be cut, so what is under way goes first.
    if goals.len() > 50 {
        goals.sort_by_key(|goal| match goal.stage {
            Stage::Blocked | Stage::Active | Stage::Overridden => 0,
            Stage::Pending => 1,
            Stage::Verified | Stage::Asserted => 2,
        });
    }
    let lines = goals.iter().map(|goal| {
        entry(goal.stage.label(), &format!("{}: {}", goal.id, goal.title), &report.about(goal))
    });
    list(lines, goals.len(), LONG, "None are set.")
}

fn session(session: &Session) -> String {
    let detail = format!(
        "{} · {} to {}",
        inert(&session.about()),
        minute(session.first),
        minute(session.last)
    );
    let last =
        session.events.shown.last().map(|event| format!("  - Last: {}\n", inert(&event.text)));
    format!("- **by** {} — {detail}\n{}", inert(&session.name), last.unwrap_or_default())
}

fn items(part: &Part<Item>, room: usize, if_empty: &str) -> String {
    let lines = part.shown.iter().map(|item| entry(item.label, &item.text, &item.detail));
    list(lines, part.total, room, if_empty)
}

fn entry(label: &str, text: &str, detail: &str) -> String {
    let dash = if detail.is_empty() { "" } else { " — " };
    format!("- **{label}** {}{dash}{}\n", inert(text), inert(detail))
}

fn list(lines: impl Iterator<Item = String>, total: usize, room: usize, if_empty: &str) -> String {
    let mut used = 0;
    let fitting = lines.take_while(|line| {
        used += line.len();
        used <= room
    });
    let lines: Vec<_> = fitting.collect();
    match lines.len() {
        _ if total == 0 => format!("{if_empty}\n"),
        shown if shown == total => lines.concat(),
        shown => format!("{}\nShowing {} of {}.\n", lines.concat(), number(shown), number(total)),
    }
}

/// Puts all but plain words in code spans. A backslash would not do: GitHub finds mentions,
/// references and addresses after it has taken the escapes away.
fn inert(text: &str) -> String {
    // A command between backticks stays in one piece.
    let mut is_quoting = false;
    let words = Vec::from_iter(text.split_whitespace().map(|word| {
        is_quoting ^= word.matches('`').count() % 2 == 1;
        (word, !is_quoting && is_plain(word))
    }));
    let runs = words.chunk_by(|a, b| a.1 == b.1).map(|run| {
        let text = Vec::from_iter(run.iter().map(|it| it.0)).join(" ");
        if run[0].1 {
            return text;
        }
        let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
        format!("{fence}{pad}{text}{pad}{fence}")
    });
    runs.collect::<Vec<_>>().join(" ")
}

/// Whether Markdown and GitHub make nothing of the word.
fn is_plain(word: &str) -> bool {
    let lower = word.to_lowercase();
    let mut runs = lower.split(|c: char| !c.is_alphanumeric());
    // Seven hexadecimal digits can name a commit.
    let is_commit = runs.any(|run| run.len() >= 7 && run.chars().all(|c| c.is_ascii_hexdigit()));
    let inner = |c: char| c.is_alphanumeric();
    let is_within_word =
        |(at, _): (usize, &str)| word[..at].ends_with(inner) && word[at + 1..].starts_with(inner);
    // Letters, a dash and digits can name an issue, and two colons an emoji.
    let is_issue = word.match_indices('-').any(|(at, _)| {
        word[..at].ends_with(char::is_alphabetic)
            && word[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    });
    word.chars().all(|c| inner(c) || ",.;:?!…'’\"“”()%/+=-–—·_".contains(c))
        && word.match_indices('_').all(is_within_word)
        && word.matches(':').count() < 2
        && !(is_commit
            || is_issue
            || lower.contains("www")
            || lower.contains(":/")
            || word.starts_with(':'))
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn only_plain_words_are_left_outside_code_spans() {
        assert_eq!(
            inert("Ask @a about #1, GH-2\nor www.x.org"),
            "Ask `@a` about `#1, GH-2` or `www.x.org`"
        );
        let plain = "Handle (most) of src/a_b.rs, e.g. \"x\" at 50%!";
        assert_eq!(inert(plain), plain);
        assert_eq!(inert("a `` <b> | c\\"), "a ``` `` <b> | c\\ ```");
    }
}
