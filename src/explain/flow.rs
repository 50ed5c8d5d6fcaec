//! A picture of a function's control flow: its blocks left to right in the order of the code, with forward branches
//! arching above them and backward ones below.

use std::collections::HashMap;

use maud::{Markup, html};
use minicc_codegen::ListedLine;

const PITCH: usize = 64;
const WIDTH: usize = 48;
const HEIGHT: usize = 30;
const MOST_RISE: usize = 56;
const MIDDLE: usize = MOST_RISE + HEIGHT / 2;

struct Block<'a> {
    first: usize,
    lines: &'a [ListedLine],
}

fn label(line: &ListedLine) -> Option<&str> {
    line.text.strip_suffix(':')
}

/// Whether control never goes on to the next line.
fn ends_path(line: &ListedLine) -> bool {
    let mnemonic = line.text.split_whitespace().next().unwrap_or_default();
    ["b", "b.w", "b.n", "br", "bx", "ret", "tbb", "tbh"].contains(&mnemonic)
        || mnemonic.starts_with("pop") && line.text.contains("pc")
}

/// `anchor` starts the id of each line of the listing.
pub fn picture(lines: &[ListedLine], anchor: &str) -> Markup {
    let labels: HashMap<_, _> = lines.iter().enumerate().filter_map(|(at, line)| Some((label(line)?, at))).collect();
    let targets = |line: &ListedLine| -> Vec<usize> {
        let words = line.text.split(|c: char| !(c.is_alphanumeric() || "._$".contains(c)));
        words.filter(|_| label(line).is_none()).filter_map(|word| labels.get(word).copied()).collect()
    };
    let mut blocks = Vec::<Block>::new();
    for run in lines.chunk_by(|line, next| label(next).is_none() && !ends_path(line) && targets(line).is_empty()) {
        blocks.push(Block { first: blocks.last().map_or(0, |last| last.first + last.lines.len()), lines: run });
    }
    let block_at = |line: usize| blocks.partition_point(|block| block.first <= line) - 1;
    let centre = |index: usize| index * PITCH + PITCH / 2;
    let arc = |from: usize, to: usize| {
        let rise = (10 + 5 * from.abs_diff(to)).min(MOST_RISE - 4) * 4 / 3;
        let (edge, bend) =
            if to > from { (MIDDLE - HEIGHT / 2, -(rise as isize)) } else { (MIDDLE + HEIGHT / 2, rise as isize) };
        let (start, end, peak) = (centre(from) + 10, centre(to) - 10, edge as isize + bend);
        format!("M{start} {edge}C{start} {peak} {end} {peak} {end} {edge}")
    };
    html! {
        svg width=(blocks.len() * PITCH) height=(2 * MIDDLE) role="img" aria-label={ "Control flow of " (blocks.len()) " blocks" } {
            @for (index, block) in blocks.iter().enumerate() {
                @let count = block.lines.iter().filter(|line| label(line).is_none()).count();
                @let depth = block.lines.last().map_or(0, |line| line.loop_depth);
                @if index + 1 < blocks.len() && !block.lines.last().is_some_and(ends_path) {
                    path d={ "M" (centre(index) + WIDTH / 2) " " (MIDDLE) "h" (PITCH - WIDTH) } {}
                }
                @for target in block.lines.iter().flat_map(targets) {
                    path.back[block_at(target) <= index] d=(arc(index, block_at(target))) {}
                }
                a href={ "#" (anchor) (block.first) } tabindex="-1" {
                    title { (count) " instructions at loop depth " (depth) }
                    rect.kept[block.lines.iter().any(|line| line.is_extension)].looped[depth > 0]
                        x=(centre(index) - WIDTH / 2) y=(MIDDLE - HEIGHT / 2) width=(WIDTH) height=(HEIGHT) rx="4" {}
                    text x=(centre(index)) y=(MIDDLE + 4) { (count) }
                }
            }
        }
    }
}
