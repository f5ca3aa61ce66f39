//! Walks over graphs. None recurses, since a chain can be 50,000 nodes long.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::hash::Hash;

use indexmap::IndexMap;

/// The nodes that `starts` lead to, nearest first, each with the node before it. A start has
/// itself.
pub fn reach<N: Copy + Eq + Hash, I: IntoIterator<Item = N>>(
    starts: impl IntoIterator<Item = N>,
    mut next: impl FnMut(N) -> I,
) -> impl Iterator<Item = (N, N)> {
    let mut seen = HashSet::new();
    let mut open: VecDeque<_> =
        starts.into_iter().filter(|node| seen.insert(*node)).map(|node| (node, node)).collect();
    std::iter::from_fn(move || {
        let (node, before) = open.pop_front()?;
        open.extend(next(node).into_iter().filter(|to| seen.insert(*to)).map(|to| (to, node)));
        Some((node, before))
    })
}

pub struct DepthFirst<N> {
    /// Each node after all that it leads to, the closing edges aside.
    pub order: Vec<N>,
    /// The edges that close a cycle. Without them there is none.
    pub closing: Vec<(N, N)>,
    /// The nodes of the first cycle, if there is one.
    pub cycle: Option<Vec<N>>,
}

pub fn depth_first<N: Copy + Eq + Hash, I: IntoIterator<Item = N>>(
    starts: impl IntoIterator<Item = N>,
    mut next: impl FnMut(N) -> I,
) -> DepthFirst<N> {
    let mut found = DepthFirst { order: Vec::new(), closing: Vec::new(), cycle: None };
    let (mut done, mut path) = (HashSet::new(), IndexMap::new());
    for start in starts {
        if !done.contains(&start) {
            path.insert(start, next(start).into_iter());
        }
        while let Some((&node, rest)) = path.last_mut() {
            let Some(to) = rest.find(|to| !done.contains(to)) else {
                done.insert(node);
                found.order.push(node);
                path.pop();
                continue;
            };
            if let Some(at) = path.get_index_of(&to) {
                found.closing.push((node, to));
                found.cycle.get_or_insert_with(|| path.keys().skip(at).copied().collect());
            } else {
                path.insert(to, next(to).into_iter());
            }
        }
    }
    found
}

/// For each node, those that have an edge to it.
pub fn reversed<'a>(edges: impl ExactSizeIterator<Item = &'a Vec<usize>>) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.enumerate() {
        targets.iter().for_each(|to| reversed[*to].push(from));
    }
    reversed
}

/// For each node, a number that it shares with just those that are on a cycle with it.
pub fn components(edges: &[Vec<usize>]) -> Vec<usize> {
    let (backwards, mut found) = (reversed(edges.iter()), vec![None; edges.len()]);
    let order = depth_first(0..edges.len(), |at| edges[at].iter().copied()).order;
    for start in order.into_iter().rev() {
        let is_new = |at: &usize| found[*at].is_none();
        let next = |at: usize| backwards[at].iter().copied().filter(is_new);
        let component = Vec::from_iter(reach(Some(start).filter(is_new), next));
        component.into_iter().for_each(|(at, _)| found[at] = Some(start));
    }
    found.into_iter().flatten().collect()
}

/// The nodes in their own order, except that each waits for those it `needs`. Any that a cycle
/// holds up come last.
pub fn in_turn(needs: &[Vec<usize>]) -> Vec<usize> {
    let dependents = reversed(needs.iter());
    let mut awaited: Vec<_> = needs.iter().map(Vec::len).collect();
    let mut ready: BTreeSet<_> = (0..needs.len()).filter(|at| awaited[*at] == 0).collect();
    let mut order = Vec::new();
    while let Some(at) = ready.pop_first() {
        order.push(at);
        for &later in &dependents[at] {
            awaited[later] -= 1;
            ready.extend((awaited[later] == 0).then_some(later));
        }
    }
    order.extend((0..needs.len()).filter(|at| awaited[*at] > 0));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_stops_no_walk() {
        let edges = [vec![1, 3], vec![2], vec![1], vec![], vec![3]];
        let next = |at: usize| edges[at].clone();
        assert_eq!(Vec::from_iter(reach([0], next)), [(0, 0), (1, 0), (3, 0), (2, 1)]);
        let DepthFirst { order, closing, cycle } = depth_first(0..5, next);
        assert_eq!((order, closing, cycle), (vec![2, 1, 3, 0, 4], vec![(2, 1)], Some(vec![1, 2])));
        assert_eq!(components(&edges), [0, 1, 1, 3, 4]);
        assert_eq!(in_turn(&edges), [3, 4, 0, 1, 2]);
    }
}
