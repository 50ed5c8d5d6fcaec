//! The stretches for which a value is in a register, and where each stretch gets the value from.

use std::ops::Range;

use super::NONE;
use super::problem::{Problem, indices};
use crate::machine::{Class, Reg, Role};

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

    pub fn overlaps(&self, other: &Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// Segments in order of their starts.
pub(super) struct Timeline {
    pub segments: Vec<Segment>,
    /// Where each block's segments start, and the end.
    starts: Vec<u32>,
}

/// What a walk over the timeline meets. A segment is an index into `Timeline::segments`, or `NONE` for memory.
pub(super) trait Visitor {
    /// Called for each gap that the walk is told to stop at, before that gap's fetches.
    fn store(&mut self, _step: u32, _value: u32, _from: u32) {}
    fn fetch(&mut self, step: u32, value: u32, from: u32, to: u32);
    /// An operand, other than a fixed or a tied use.
    fn operand(&mut self, step: u32, operand: usize, segment: u32);
    /// Called at the end of the block for each edge out of it. `holder` tells where each value is.
    fn edge(&mut self, edge: u32, holder: &impl Fn(u32) -> u32);
}

impl Timeline {
    pub fn new(problem: &Problem, mut segments: Vec<Segment>) -> Self {
        segments.retain(|segment| segment.start < segment.end);
        segments.sort_by_key(|segment| segment.start);
        let mut starts = vec![0; problem.blocks.len() + 1];
        segments.iter().for_each(|segment| starts[segment.block as usize + 1] += 1);
        (1..starts.len()).for_each(|block| starts[block] += starts[block - 1]);
        Self { segments, starts }
    }

    #[inline]
    pub fn of_block(&self, block: u32) -> Range<u32> {
        self.starts[block as usize]..self.starts[block as usize + 1]
    }

    /// The segments that a block starts with.
    #[inline]
    pub fn entering(&self, block: u32) -> impl Iterator<Item = (u32, &Segment)> {
        let range = self.of_block(block);
        range.clone().zip(&self.segments[indices(&range)]).take_while(|(_, segment)| segment.source == Source::Entry)
    }

    /// `stores` holds the step and value of each store in a gap, in order.
    pub fn walk(&self, problem: &Problem, mut stores: &[(u32, u32)], visitor: &mut impl Visitor) {
        let mut latest = vec![NONE; problem.values.len()];
        let covering = |latest: &[u32], value: u32, point: u32| {
            let segment = latest[value as usize];
            if segment != NONE && self.segments[segment as usize].end > point { segment } else { NONE }
        };
        let mut next = 0;
        for block in &problem.blocks {
            for step in block.steps.clone() {
                while let Some((&(_, value), rest)) = stores.split_first().filter(|(store, _)| store.0 == step) {
                    visitor.store(step, value, covering(&latest, value, 2 * step - 1));
                    stores = rest;
                }
                let count = self.segments[next..].iter().take_while(|segment| segment.start / 2 == step).count();
                let starting = (next as u32..).zip(&self.segments[next..next + count]);
                next += count;
                for (index, segment) in starting.clone() {
                    let value = match segment.source {
                        Source::Entry | Source::Def => continue,
                        Source::Fetch | Source::Argument => segment.value,
                        Source::Tied(other) => other,
                    };
                    visitor.fetch(step, value, covering(&latest, value, 2 * step - 1), index);
                }
                for (index, segment) in starting.filter(|(_, segment)| segment.source != Source::Argument) {
                    latest[segment.value as usize] = index;
                }
                for at in problem.steps[step as usize].operands() {
                    let operand = problem.operands[at];
                    if !matches!(operand.role, Role::UseIn(_) | Role::TiedUse) {
                        visitor.operand(step, at, latest[operand.value as usize]);
                    }
                }
            }
            let holder = |value| covering(&latest, value, 2 * block.steps.end - 1);
            block.edges.clone().for_each(|edge| visitor.edge(edge, &holder));
        }
    }

    /// For each segment that an edge's target starts with, the value that the edge brings to it.
    pub fn arrivals<'a>(
        &'a self,
        problem: &'a Problem,
        edge: u32,
        phi_places: &'a [u32],
    ) -> impl Iterator<Item = (u32, u32)> {
        let edge = &problem.edges[edge as usize];
        self.entering(edge.to).map(move |(index, segment)| match problem.value(segment.value).def_block == edge.to {
            true => (problem.args_of(edge)[phi_places[segment.value as usize] as usize], index),
            false => (segment.value, index),
        })
    }
}

/// Each phi's place among those of its block.
pub(super) fn phi_places(problem: &Problem) -> Vec<u32> {
    let mut places = vec![NONE; problem.values.len()];
    for block in 0..problem.blocks.len() as u32 {
        problem.phis_of(block).iter().zip(0..).for_each(|(&phi, place)| places[phi as usize] = place);
    }
    places
}
