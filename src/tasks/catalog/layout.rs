//! What the names of folders and files say about them, in any ecosystem.

use super::scripts::words::is_among;

/// Source files in languages that no ecosystem here is for.
pub const OTHER_SOURCES: &str = "sh bash zsh ps1 lua pl pm r jl hs ml clj cljs nim cr sol elm \
                                 m mm pyx f90 cu rkt gleam";

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(super::ROOT, |(dir, _)| dir)
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Whether a folder holds fixtures, examples, templates or other people's code.
pub fn is_set_aside(dir: &str) -> bool {
    let whole = "testdata test-data test_data template templates demo demos fuzz resources \
                 vendor vendored third_party third-party thirdparty 3rdparty external extern \
                 deps _deps node_modules bower_components pods site-packages venv stubs";
    let word = "fixture fixtures example examples sample samples";
    dir.to_lowercase().split('/').any(|name| {
        let mut words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
        is_among(whole, name)
            || (name.starts_with('.') && name != ".")
            || name.starts_with("template-")
            || name.contains("{{")
            || words.next().into_iter().chain(words.next_back()).any(|it| is_among(word, it))
    })
}

pub fn is_in_tests(dir: &str) -> bool {
    dir.to_lowercase().split('/').any(|name| is_among("test tests __tests__ spec specs it", name))
}

/// Whether a folder holds only what tests read.
pub fn is_test_data(dir: &str) -> bool {
    let names =
        "testdata test-data test_data fixture fixtures __fixtures__ snapshots __snapshots__";
    dir.to_lowercase().split('/').any(|name| is_among(names, name))
}

/// Among tests, a project is a suite if its name says so, and otherwise something that they use.
pub fn is_test_input(dir: &str) -> bool {
    let name = file_name(dir).to_lowercase();
    let mut words = name.split(['-', '_', '.']);
    let is_suite = words.next_back().is_some_and(|it| {
        it.ends_with("tests") || is_among("test spec specs e2e integration acceptance", it)
    });
    is_in_tests(dir) && !is_suite
}

/// Whether a file is only for people to read, or for the code's host.
pub fn is_prose(file: &str) -> bool {
    let is_document = is_among("md mdx rst adoc", extension(file))
        || ["LICENSE", "LICENCE", "COPYING", "NOTICE"]
            .iter()
            .any(|it| file_name(file).starts_with(it));
    let is_input = is_in_tests(parent(file))
        || parent(file).split('/').any(|name| is_among("src lib app fixtures testdata", name));
    (is_document && !is_input) || file.starts_with(".github/")
}
