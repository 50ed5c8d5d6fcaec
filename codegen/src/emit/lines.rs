//! Which source position each stretch of a function's code has.

use std::ops::Range;

use minicc_ir::{Function, Global, Span};

use super::dwarf::{Position, SourceFiles};
use crate::Context;
use crate::code::Item;
use crate::machine::Instruction;

/// Where the code of a source position starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct LineRow {
    pub offset: u32,
    pub position: Position,
    pub ends_prologue: bool,
}

/// Tells when the source position changes from one instruction to the next.
pub(super) struct LineTracker<'a> {
    files: &'a SourceFiles<'a>,
    func: &'a Function,
    /// From the function's name to its opening brace. The code that stores parameters there counts as prologue.
    heading: Range<u32>,
    last: (Span, Option<Position>),
    is_in_prologue: bool,
}

impl<'a> LineTracker<'a> {
    /// With the row for the function's entry.
    pub fn new(cx: &'a Context, func: &'a Function, global: Global) -> Option<(Self, LineRow)> {
        let files = cx.files.as_ref()?;
        let (name, body) =
            files.function(global).map_or((cx.symbols[global].span, Span::NONE), |it| (it.span, it.body));
        let heading = files.sources.file_start(name.start)..files.sources.file_start(body.start) + 1;
        let row = LineRow { offset: 0, position: files.position(name)?, ends_prologue: false };
        Some((Self { files, func, heading, last: (Span::NONE, None), is_in_prologue: true }, row))
    }

    pub fn row<I: Instruction>(&mut self, item: &Item<I>, offset: u32) -> Option<LineRow> {
        let span = source_of(self.func, item, offset)?;
        let is_prologue = self.is_in_prologue && self.heading.contains(&self.files.sources.file_start(span.start));
        if is_prologue || std::mem::replace(&mut self.last.0, span) == span {
            return None;
        }
        let position = self.files.position(span).filter(|&position| self.last.1.replace(position) != Some(position))?;
        Some(LineRow { offset, position, ends_prologue: std::mem::take(&mut self.is_in_prologue) })
    }
}

pub(super) fn source_of<I: Instruction>(func: &Function, item: &Item<I>, offset: u32) -> Option<Span> {
    let Item::Inst(inst, origin) = item else { return None };
    Some(func.loc(origin.expand()?).span).filter(|span| !span.is_none() && inst.size(offset) > 0)
}
