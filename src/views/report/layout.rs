//! Placing a small graph in rows, from the top down, so that no line crosses a box.

use std::collections::BTreeSet;

/// The most nodes. Each has one bit in a set of ancestors.
pub const MOST: usize = 64;
pub const HEIGHT: i32 = 64;
const ROW: i32 = HEIGHT + 48;
const GAP: i32 = 14;

#[derive(Default)]
pub struct Layout {
    /// The top left corner of each node. The graph is centred on x = 0.
    pub corners: Vec<(i32, i32)>,
    /// SVG paths, each with whether it ends at a node.
    pub lines: Vec<(String, bool)>,
    pub width: i32,
    pub height: i32,
}

/// `after` names, for each node, the earlier ones that it depends on.
pub fn place(after: &[BTreeSet<usize>], columns: usize, width: i32) -> Layout {
    let after = direct(after);
    let mut rows: Vec<usize> = Vec::new();
    for earlier in &after {
        let mut row = earlier.iter().map(|at| rows[*at] + 1).max().unwrap_or(0);
        while rows.iter().filter(|taken| **taken == row).count() >= columns {
            row += 1;
        }
        rows.push(row);
    }
    let nodes = 0..after.len();
    let mut layout = Layout { corners: vec![(0, 0); after.len()], ..Layout::default() };
    // Where the line from each node leaves the row above.
    let mut exits = vec![0; after.len()];
    for row in 0..rows.iter().max().map_or(0, |last| last + 1) {
        // A line that has further to go gets a lane of its own between the boxes.
        let passes = |at: usize| {
            rows[at] < row && nodes.clone().any(|to| rows[to] > row && after[to].contains(&at))
        };
        let sources = |at: usize| if rows[at] == row { after[at].clone() } else { vec![at] };
        let mut slots: Vec<_> =
            nodes.clone().filter(|at| rows[*at] == row || passes(*at)).collect();
        slots.sort_by_key(|at| {
            let from = sources(*at);
            from.iter()
                .map(|it| exits[*it])
                .sum::<i32>()
                .checked_div(from.len() as i32)
                .unwrap_or(i32::MAX)
        });
        let room = |at: usize| GAP + if rows[at] == row { width } else { 0 };
        let total: i32 = slots.iter().map(|at| room(*at)).sum();
        let (mut left, top, above) = (-total / 2, row as i32 * ROW, exits.clone());
        for at in slots {
            let (x, is_node) = (left + room(at) / 2, rows[at] == row);
            let start = top - ROW + HEIGHT;
            for from in sources(at).into_iter().map(|it| above[it]) {
                let (bend, end) = (start + 26, if is_node { top - 1 } else { top + HEIGHT });
                let path = format!(
                    "M{from} {start}C{from} {bend} {x} {} {x} {}V{end}",
                    bend - 12,
                    top - 7
                );
                layout.lines.push((path, is_node));
            }
            if is_node {
                layout.corners[at] = (x - width / 2, top);
            }
            exits[at] = x;
            left += room(at);
        }
        (layout.width, layout.height) = (layout.width.max(total), top + HEIGHT);
    }
    layout
}

/// Leaves out each dependency that the others imply.
fn direct(after: &[BTreeSet<usize>]) -> Vec<Vec<usize>> {
    let mut ancestors: Vec<u64> = Vec::new();
    let direct = after.iter().enumerate().map(|(at, all)| {
        let implied = all.range(..at).fold(0, |set, it| set | ancestors[*it]);
        ancestors.push(all.range(..at).fold(implied, |set, it| set | 1 << it));
        all.range(..at).copied().filter(|it| implied & 1 << it == 0).collect()
    });
    direct.collect()
}
