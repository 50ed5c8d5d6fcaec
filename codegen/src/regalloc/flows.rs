//! Where each segment, slot and operand gets its value from.
//!
//! A value that stays in a register from block to block has its segments tied together here, so that no later stage has
//! to look at each of its edges. For one that is never spilled, this stage does not look at them either.

use super::NONE;
use super::problem::{Problem, indices};
use super::prune::Stores;
use super::segments::{Segment, Source, Timeline};
use crate::partition::Partition;

/// A value on its way to a segment or a slot.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    /// The step that it goes before, or the edge that it is on.
    pub at: u32,
    pub value: u32,
    /// The segment that holds the value, or `NONE`.
    pub from: u32,
    pub to: Destination,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    Segment(u32),
    /// The slot of that value: this one's own, or a phi's.
    Slot(u32),
}

pub(super) struct Flows {
    /// In order. A gap's stores come before its fetches.
    pub in_gaps: Vec<Flow>,
    /// In order, and without those between segments that are tied together.
    pub on_edges: Vec<Flow>,
    /// The segment of each operand, other than a fixed or a tied use.
    pub of_operands: Vec<u32>,
}

struct Tracer<'a> {
    problem: &'a Problem,
    timeline: &'a Timeline,
    stores: &'a Stores,
    /// What is left of those.
    gap_stores: &'a [(u32, u32)],
    edge_stores: &'a [(u32, u32)],
    /// Each value's latest segment.
    latest: Vec<u32>,
    /// For each segment, the first of those that are tied to it from the start.
    heads: Vec<u32>,
    tied: Partition,
    out: Flows,
}

impl Flows {
    /// Also gives the segments that must keep one register. `is_parted` says which values may be out of their register
    /// somewhere, or have more than one.
    pub fn new(problem: &Problem, timeline: &Timeline, stores: &Stores, is_parted: &[bool]) -> (Self, Partition) {
        let heads = heads(problem, timeline, is_parted);
        let mut tracer = Tracer {
            problem,
            timeline,
            stores,
            gap_stores: &stores.in_gaps,
            edge_stores: &stores.on_edges,
            latest: vec![NONE; problem.values.len()],
            tied: Partition::from_parents(heads.clone()),
            heads,
            out: Self {
                in_gaps: Vec::with_capacity(problem.steps.len()),
                on_edges: Vec::with_capacity(2 * problem.edges.len()),
                of_operands: vec![NONE; problem.operands.len()],
            },
        };
        for (info, block) in problem.blocks.iter().zip(0..) {
            tracer.trace_block(block);
            info.edges.clone().for_each(|edge| tracer.trace_edge(edge));
        }
        (tracer.out, tracer.tied)
    }
}

/// A value may change registers where the frame is set up.
fn heads(problem: &Problem, timeline: &Timeline, is_parted: &[bool]) -> Vec<u32> {
    let mut firsts = vec![[NONE; 2]; problem.values.len()];
    let head = |(segment, index): (&Segment, u32)| {
        let first = &mut firsts[segment.value as usize][usize::from(problem.block(segment.block).has_frame)];
        let is_alone = segment.is_fixed | is_parted[segment.value as usize];
        *first = (*first).min(if is_alone { NONE } else { index });
        if is_alone { index } else { *first }
    };
    timeline.segments.iter().zip(0..).map(head).collect()
}

impl Tracer<'_> {
    /// The segment that holds a value just before a step.
    #[inline]
    fn holder(&self, value: u32, step: u32) -> u32 {
        let latest = self.latest[value as usize];
        match self.timeline.segments.get(latest as usize) {
            Some(segment) if segment.start >= 2 * step => {
                let fetch = self.out.in_gaps.iter().rfind(|flow| flow.to == Destination::Segment(latest));
                fetch.expect("a value that this gap fetches").from
            }
            Some(segment) if segment.end >= 2 * step => latest,
            _ => NONE,
        }
    }

    /// Deals with the operands from `first` that come before a step, and gives the next.
    #[inline]
    fn advance(&mut self, first: usize, step: u32) -> usize {
        let mut at = first;
        while let Some(operand) = self.problem.operands.get(at).filter(|operand| operand.step < step) {
            self.out.of_operands[at] = self.latest[operand.value as usize];
            at += 1;
        }
        at
    }

    #[inline]
    fn store_until(&mut self, last: u32) {
        while let Some((&(step, value), rest)) = self.gap_stores.split_first().filter(|(store, _)| store.0 <= last) {
            let from = self.holder(value, step);
            self.out.in_gaps.push(Flow { at: step, value, from, to: Destination::Slot(value) });
            self.gap_stores = rest;
        }
    }

    fn trace_block(&mut self, block: u32) {
        let (timeline, end) = (self.timeline, self.problem.block(block).steps.end);
        let (entering, rest) = (timeline.entering(block), timeline.entering(block).end..timeline.of_block(block).end);
        for (segment, index) in timeline.segments[indices(&entering)].iter().zip(entering) {
            self.latest[segment.value as usize] = index;
        }
        let mut operand = self.problem.operand_range(block).start;
        for (segment, index) in timeline.segments[indices(&rest)].iter().zip(rest) {
            let step = segment.start / 2;
            operand = self.advance(operand, step);
            self.store_until(step);
            if segment.source != Source::Def {
                let value = match segment.source {
                    Source::Tied => self.problem.tied_to(step, segment.value),
                    _ => segment.value,
                };
                let from = self.holder(value, step);
                self.out.in_gaps.push(Flow { at: step, value, from, to: Destination::Segment(index) });
            }
            if segment.source != Source::Argument {
                self.latest[segment.value as usize] = index;
            }
        }
        self.advance(operand, end);
        self.store_until(end - 1);
    }

    fn trace_edge(&mut self, number: u32) {
        let (problem, edge) = (self.problem, &self.problem.edges[number as usize]);
        let (args, end) = (problem.args_of(edge), problem.block(edge.from).steps.end);
        let add = |this: &mut Self, value, to| {
            let from = this.holder(value, end);
            this.out.on_edges.push(Flow { at: number, value, from, to });
        };
        while let Some((&(_, value), rest)) = self.edge_stores.split_first().filter(|(store, _)| store.0 == number) {
            add(self, value, Destination::Slot(value));
            self.edge_stores = rest;
        }
        for (&phi, &arg) in problem.phis_of(edge.to).iter().zip(args) {
            if self.stores.is_memory_phi[phi as usize] {
                add(self, arg, Destination::Slot(phi));
            }
        }
        let (segments, keeps_frame) =
            (&self.timeline.segments, problem.block(edge.from).has_frame == problem.block(edge.to).has_frame);
        for index in self.timeline.entering(edge.to) {
            if self.heads[index as usize] != index {
                continue;
            }
            let (segment, info) = (&segments[index as usize], problem.value(segments[index as usize].value));
            let value = if info.def_block == edge.to { args[info.phi_place as usize] } else { segment.value };
            let from = self.holder(value, end);
            match segments.get(from as usize) {
                Some(last) if keeps_frame && (last.value, last.reg) == (segment.value, segment.reg) => {
                    self.tied.join(from, index);
                }
                _ => self.out.on_edges.push(Flow { at: number, value, from, to: Destination::Segment(index) }),
            }
        }
    }
}
