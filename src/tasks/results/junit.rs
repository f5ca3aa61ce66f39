//! JUnit XML. Its dialects agree on little but `<testcase>`, so only that is looked for.

use std::io::BufRead;

use quick_xml::events::{BytesStart, Event};

use super::{TestResults, extend_message};
use crate::domain::checks::test_list::TestStatus;

struct Case {
    class: String,
    name: String,
    status: TestStatus,
    message: String,
    is_test: bool,
}

fn attribute(element: &BytesStart, name: &str) -> String {
    let value = element.try_get_attribute(name).ok().flatten();
    value
        .and_then(|it| {
            Some(it.normalized_value(quick_xml::XmlVersion::Implicit1_0).ok()?.into_owned())
        })
        .unwrap_or_default()
}

/// Returns whether it was a whole report. The tests before a flaw still count.
pub fn read(from: impl BufRead, results: &mut TestResults) -> bool {
    let mut reader = quick_xml::Reader::from_reader(from);
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut case, mut is_whole) = (Vec::new(), None::<Case>, false);
    // The text of a failure, which stands in for a message that says too little.
    let mut detail = None::<String>;
    loop {
        buffer.clear();
        match (reader.read_event_into(&mut buffer), &mut case) {
            (Ok(Event::Start(it)), None) if it.name().0 == "testcase" => {
                let (class, name) = (attribute(&it, "classname"), attribute(&it, "name"));
                // Runners give a file that cannot be loaded as if it were a test.
                let is_test = name != "initializationError" && (name != class || !is_file(&name));
                let is_off = ["disabled", "notrun"].contains(&&*attribute(&it, "status"));
                let status = if is_off { TestStatus::Skipped } else { TestStatus::Passed };
                case = Some(Case { class, name, status, message: String::new(), is_test });
            }
            (Ok(Event::Start(it)), Some(case)) => {
                let message = attribute(&it, "message");
                case.is_test &= !message.starts_with("collection ");
                match it.name().0 {
                    "skipped" => case.status = case.status.max(TestStatus::Skipped),
                    "failure" | "error" => {
                        (case.status, detail) = (TestStatus::Failed, Some(String::new()));
                        extend_message(&mut case.message, &message);
                    }
                    _ => {}
                }
            }
            (Ok(Event::Text(text)), _) => extend(&mut detail, &text),
            (Ok(Event::CData(text)), _) => extend(&mut detail, &text),
            (Ok(Event::GeneralRef(name)), _) => {
                let entity = format!("&{};", &*name);
                extend(&mut detail, &quick_xml::escape::unescape(&entity).unwrap_or_default());
            }
            (Ok(Event::End(it)), Some(open)) if it.name().0 != "testcase" => {
                if let Some(detail) = detail.take().filter(|_| open.message.trim().is_empty()) {
                    open.message = detail;
                }
            }
            (Ok(Event::End(it)), _) => match case.take() {
                Some(it) if it.is_test && !it.name.is_empty() => {
                    results.add(&[&it.class, &it.name], it.status, &it.message)
                }
                Some(_) => {}
                None if it.name().0.starts_with("testsuite") => {
                    is_whole = true;
                    results.list();
                }
                None => {}
            },
            (Ok(Event::Eof), _) => return is_whole,
            (Err(_), _) => return false,
            _ => {}
        }
    }
}

fn extend(detail: &mut Option<String>, text: &str) {
    if let Some(detail) = detail.as_mut().filter(|it| it.len() < super::MESSAGE) {
        *detail += text;
    }
}

pub fn is_file(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"].contains(&extension)
        && (!name.contains(' ') || name.starts_with('/'))
}
