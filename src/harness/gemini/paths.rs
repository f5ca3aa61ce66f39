//! Gemini CLI corrects the path of an edit after the hook has seen it. This makes the same
//! corrections, so that the file guarded is the file changed.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde_json::Value;

/// Gemini reads 50. It may skip folders that are read here, so this leaves it room.
const FOLDERS_SEARCHED: usize = 200;

/// The path that the tool will write, for one that the model gave relative to `folder`.
pub fn corrected(given: &str, input: &Value, folder: &Path) -> PathBuf {
    let first = given.split(['/', '\\']).next().unwrap_or_default();
    let is_literal = folder.join(given).exists() || (first != "@" && folder.join(first).exists());
    let path = match given.strip_prefix('@').map(|rest| rest.trim_start_matches(['/', '\\'])) {
        Some(rest) if !rest.is_empty() && !is_literal => rest,
        _ => given,
    };
    // Only a replacement of existing text looks for its file.
    let searches = input["old_string"].as_str().is_some_and(|text| !text.is_empty())
        && Path::new(path).is_relative()
        && !folder.join(path).exists();
    searches.then(|| shallowest_ending_in(path, folder)).flatten().unwrap_or_else(|| path.into())
}

/// Where Gemini finds several it changes none, so the first is the only one that it can change.
fn shallowest_ending_in(path: &str, top: &Path) -> Option<PathBuf> {
    let ending = path.replace('\\', "/");
    let mut folders = VecDeque::from([top.to_owned()]);
    for _ in 0..FOLDERS_SEARCHED {
        let mut walk = WalkBuilder::new(folders.pop_front()?);
        walk.max_depth(Some(1)).hidden(false).ignore(false).sort_by_file_name(Ord::cmp);
        walk.add_custom_ignore_filename(".geminiignore");
        for entry in walk.build().flatten().skip(1).filter(|it| it.file_name() != ".git") {
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                folders.push_back(entry.into_path());
            } else if Some(entry.file_name()) == Path::new(path).file_name()
                && entry.path().to_string_lossy().replace('\\', "/").ends_with(&ending)
            {
                return Some(entry.into_path());
            }
        }
    }
    None
}
