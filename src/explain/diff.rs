//! The assembly with the extension passes off and on, side by side.

use std::io::{Result, Write};

use minicc_codegen::ListedLine;
use minicc_ir::diagnostic::termcolor::{Buffer, Color, ColorSpec, WriteColor};
use similar::Algorithm;

use super::report::heading;
use super::{Compiled, EXTENSION_PASSES, Explained};

/// Longer stretches are aligned piece by piece, which keeps the work linear.
const PIECE: usize = 1500;

/// The places of two lines that correspond, or of one that has no counterpart.
pub type Row = (Option<usize>, Option<usize>);

/// A function's lines with the passes off: none if it was inlined everywhere then.
pub fn lines_before<'a>(before: &'a Compiled, function: &Explained) -> &'a [ListedLine] {
    before.functions.iter().find(|other| other.name == function.name).map_or(&[], |other| &other.listing.lines)
}

/// Pairs lines by their mnemonics, since registers and labels differ for no reason that matters here.
pub fn align(before: &[ListedLine], after: &[ListedLine]) -> Vec<Row> {
    fn key(line: &ListedLine) -> (&str, bool) {
        (line.text.split_whitespace().next().filter(|word| !word.ends_with(':')).unwrap_or_default(), line.is_extension)
    }
    let (mut rows, pieces) = (Vec::new(), before.len().max(after.len()).div_ceil(PIECE));
    for piece in 0..pieces {
        let range = |lines: &[ListedLine]| lines.len() * piece / pieces..lines.len() * (piece + 1) / pieces;
        let (old, new) = (range(before), range(after));
        let keys = [&before[old.clone()], &after[new.clone()]].map(|lines| lines.iter().map(key).collect::<Vec<_>>());
        for change in similar::capture_diff_slices(Algorithm::Myers, &keys[0], &keys[1]) {
            let (mut left, mut right) =
                (change.old_range().map(|at| old.start + at).peekable(), change.new_range().map(|at| new.start + at));
            let is_same = change.tag() == similar::DiffTag::Equal;
            loop {
                let row = match left.next_if(|&at| !is_same && before[at].is_extension) {
                    Some(removed) => (Some(removed), None),
                    None => (left.next(), right.next()),
                };
                if row == (None, None) {
                    break;
                }
                rows.push(row);
            }
        }
    }
    rows
}

/// Whether the row has an extension on the left only.
pub fn is_removal(before: &[ListedLine], after: &[ListedLine], (left, right): Row) -> bool {
    left.is_some_and(|at| before[at].is_extension) && right.is_none_or(|at| !after[at].is_extension)
}

pub fn display(line: &ListedLine) -> String {
    let (mnemonic, operands) = line.text.split_once(char::is_whitespace).unwrap_or((&line.text, ""));
    if mnemonic.ends_with(':') {
        mnemonic.into()
    } else {
        format!("  {mnemonic:7} {}", operands.trim()).trim_end().into()
    }
}

pub fn print(out: &mut Buffer, before: &Compiled, after: &Compiled) -> Result<()> {
    writeln!(
        out,
        "Left: without {}. Right: with them. `-` marks an extension removed or moved, `*` a kept one.",
        EXTENSION_PASSES.join(", ")
    )?;
    for function in &after.functions {
        let (old, new) = (lines_before(before, function), &function.listing.lines);
        let width = old.iter().map(|line| display(line).len()).max().unwrap_or(0);
        heading(out, &format!("\n{}:", function.name))?;
        for row in align(old, new) {
            let [left, right] =
                [row.0.map(|at| &old[at]), row.1.map(|at| &new[at])].map(|line| line.map(display).unwrap_or_default());
            let (mark, colour) = match () {
                () if is_removal(old, new, row) => ('-', Some(Color::Green)),
                () if row.1.is_some_and(|at| new[at].is_extension) => ('*', Some(Color::Yellow)),
                () => (' ', None),
            };
            out.set_color(ColorSpec::new().set_fg(colour))?;
            write!(out, "{}", format!("{mark} {left:width$} | {right}").trim_end())?;
            out.reset()?;
            writeln!(out)?;
        }
    }
    Ok(())
}
