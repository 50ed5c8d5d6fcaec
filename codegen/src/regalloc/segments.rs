//! The stretches for which a value is in a register, and where each stretch gets the value from.

use std::ops::Range;

use super::problem::Problem;
use crate::machine::{Class, Reg};

/// A value in one register, over a range of points within one block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub value: u32,
    pub block: u32,
    pub start: u32,
    pub end: u32,
    pub source: Source,
    pub class: Class,
    /// `Reg::PENDING` until it is coloured.
    pub reg: Reg,
    /// Whether an instruction dictates `reg`.
    pub is_fixed: bool,
    /// Whether the value's slot is known to hold it too.
    pub is_stored: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Source {
    /// It is there when the block starts.
    Entry,
    /// An instruction writes it.
    Def,
    /// It is fetched in a gap: from the value's segment that ends there if one does, and otherwise from its slot or
    /// by its recipe.
    Fetch,
    /// Fetched in the same way, for one instruction that reads it from a fixed register.
    Argument,
    /// The tied operand is fetched, for an instruction that then overwrites it with this value.
    Tied,
}

impl Segment {
    pub fn points(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Segments in order of their starts.
pub(super) struct Timeline {
    pub segments: Vec<Segment>,
    /// Where each block's segments start, and where those that it starts with end. A last entry has the end.
    starts: Vec<[u32; 2]>,
}

impl Timeline {
    /// The segments come block by block. Few of a block's are out of order, and those that are empty are dropped.
    pub fn new(problem: &Problem, mut segments: Vec<Segment>) -> Self {
        let (mut starts, mut kept, mut latest) = (vec![[0; 2]; problem.blocks.len() + 1], 0, 0);
        for next in 0..segments.len() {
            let segment = segments[next];
            if segment.start >= segment.end {
                continue;
            }
            let mut place = kept;
            while segment.start < latest && place > 0 && segments[place - 1].start > segment.start {
                segments[place] = segments[place - 1];
                place -= 1;
            }
            segments[place] = segment;
            starts[segment.block as usize + 1][0] += 1;
            starts[segment.block as usize][1] += u32::from(segment.source == Source::Entry);
            (kept, latest) = (kept + 1, latest.max(segment.start));
        }
        let mut total = 0;
        for [start, entering] in &mut starts {
            total += *start;
            (*start, *entering) = (total, total + *entering);
        }
        segments.truncate(kept);
        Self { segments, starts }
    }

    #[inline]
    pub fn of_block(&self, block: u32) -> Range<u32> {
        self.starts[block as usize][0]..self.starts[block as usize + 1][0]
    }

    /// The segments that a block starts with.
    #[inline]
    pub fn entering(&self, block: u32) -> Range<u32> {
        let [start, end] = self.starts[block as usize];
        start..end
    }
}
