//! What tools leave behind as they run. Were it content, a project that does not ignore it could
//! never pass.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use super::{Profile, ecosystems};
use crate::workspace::Workspace;

/// The names of by-products, each with the ecosystems whose manifest has to be beside it. With none
/// it is one anywhere.
static NAMES: LazyLock<HashMap<&str, Vec<&Profile>>> = LazyLock::new(|| {
    let mut names = HashMap::from([(".scope", Vec::new()), (".git", Vec::new())]);
    for profile in ecosystems::profiles() {
        for name in profile.by_products.split_whitespace() {
            let beside = names.entry(name.trim_start_matches("**/")).or_default();
            beside.extend((!name.starts_with("**/")).then_some(profile));
        }
    }
    names
});

/// Whether an untracked file is only the product of a tool, or one of `scope`'s own.
pub fn is_by_product(workspace: &Workspace, name: &str) -> bool {
    let mut end = 0;
    let is_a_tools = name.split('/').any(|part| {
        let parent = &name[..end];
        end += part.len() + 1;
        let by_extension = || NAMES.get(format!("*{}", &part[part.rfind('.')?..]).as_str());
        NAMES.get(part).or_else(by_extension).is_some_and(|beside| {
            // A file called `build` or `target` is no folder of that name.
            let is_it = end <= name.len() || part.starts_with('.');
            let folder = workspace.root.join(parent);
            beside.is_empty() || (is_it && beside.iter().any(|it| has_manifest(&folder, it)))
        })
    });
    let log = workspace.log.starts_with(&workspace.root).then(|| workspace.name_of(&workspace.log));
    let after_log = log.and_then(|log| name.strip_prefix(&log));
    is_a_tools || after_log.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn has_manifest(folder: &Path, profile: &Profile) -> bool {
    profile.manifests.split_whitespace().any(|name| match name.strip_prefix('*') {
        None => folder.join(name).exists(),
        Some(end) => (folder.read_dir().into_iter().flatten().flatten())
            .any(|entry| entry.file_name().as_encoded_bytes().ends_with(end.as_bytes())),
    })
}
