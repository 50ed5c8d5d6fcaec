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
    /// That other value is fetched, for an instruction that then overwrites it with this one.
    Tied(u32),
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
        let (mut starts, mut kept) = (vec![[0; 2]; problem.blocks.len() + 1], 0);
        let (mut next, mut latest) = (0, 0);
        for (bounds, block) in starts.iter_mut().zip(0..) {
            *bounds = [kept as u32; 2];
            while let Some(&segment) = segments.get(next).filter(|segment| segment.block == block) {
                segments[kept] = segment;
                next += 1;
                if segment.start >= segment.end {
                    continue;
                }
                if segment.start < latest {
                    let later = segments[..kept].iter().rev().take_while(|it| it.start > segment.start).count();
                    segments.copy_within(kept - later..kept, kept - later + 1);
                    segments[kept - later] = segment;
                }
                bounds[1] += u32::from(segment.source == Source::Entry);
                (kept, latest) = (kept + 1, latest.max(segment.start));
            }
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
