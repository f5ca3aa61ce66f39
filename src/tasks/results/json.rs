//! The JSON reports of jest, which vitest and `reporter.cjs` also write, and of rspec.

use std::io::BufRead;
use std::path::Path;

use serde::Deserialize;

use super::TestResults;
use crate::domain::checks::test_list::TestStatus;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonReport {
    test_results: Option<Vec<JestFile>>,
    examples: Option<Vec<Example>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Example {
    description: String,
    full_description: String,
    file_path: String,
    status: String,
    exception: Option<Exception>,
}

#[derive(Deserialize)]
struct Exception {
    message: String,
}

fn status(word: &str) -> TestStatus {
    match word {
        "passed" => TestStatus::Passed,
        "failed" => TestStatus::Failed,
        _ => TestStatus::Skipped,
    }
}

/// Returns whether it was a report. Files are named from `root`, so that checkouts agree.
pub fn read(from: impl BufRead, root: &Path, results: &mut TestResults) -> bool {
    let Ok(JsonReport { test_results, examples }) = serde_json::from_reader(from) else {
        return false;
    };
    if test_results.is_none() && examples.is_none() {
        return false;
    }
    results.list();
    for JestFile { name, assertion_results } in test_results.into_iter().flatten() {
        let file = Path::new(&name).strip_prefix(root).unwrap_or(name.as_ref());
        let file = file.to_string_lossy().replace('\\', "/");
        for test in assertion_results {
            let titles = test.ancestor_titles.iter().chain([&test.title]).map(String::as_str);
            let messages = test.failure_messages.iter().flatten().flat_map(|it| it.lines());
            let is_frame =
                |line: &&str| line.trim_start().starts_with("at ") && !line.contains(name.as_str());
            let message = Vec::from_iter(messages.filter(|it| !is_frame(it))).join("\n");
            let message = anstream::adapter::strip_str(&message).to_string();
            let path = Vec::from_iter([file.as_str()].into_iter().chain(titles));
            results.add(&path, status(&test.status), &message);
        }
    }
    for it in examples.into_iter().flatten() {
        let group = it.full_description.strip_suffix(&it.description).unwrap_or_default();
        let message = it.exception.map(|it| it.message).unwrap_or_default();
        let path = [it.file_path.trim_start_matches("./"), group, &it.description];
        results.add(&path, status(&it.status), &message);
    }
    true
}
