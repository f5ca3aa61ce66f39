//! Making dependencies into an order in which work can be done.

use std::collections::HashSet;

use indexmap::IndexMap;

/// The edges that close a cycle. Without them there is none. The search has its own stack, since
/// a chain can be 50,000 goals long.
pub fn closing_edges(graph: &IndexMap<&str, &[String]>) -> Vec<(String, String)> {
    let needs = |id: &str| graph.get(id).copied().unwrap_or_default().iter();
    let (mut cleared, mut closing) = (HashSet::new(), Vec::new());
    for &start in graph.keys() {
        if cleared.contains(start) {
            continue;
        }
        let mut path = IndexMap::from([(start, needs(start))]);
        while let Some((&id, rest)) = path.last_mut() {
            match rest.map(String::as_str).find(|next| !cleared.contains(next)) {
                Some(next) if path.contains_key(next) => closing.push((id.into(), next.into())),
                Some(next) => _ = path.insert(next, needs(next)),
                None => {
                    cleared.insert(id);
                    path.pop();
                }
            }
        }
    }
    closing
}
