//! The outcome of allocation: each operand's register, and the moves in each gap and on each edge.

use std::ops::Range;

use super::NONE;
use super::colour::Colouring;
use super::parallel::{Location, Move, Sequencer};
use super::problem::{Problem, indices};
use super::prune::Stores;
use super::segments::{Timeline, Visitor, phi_places};
use super::slots::Slots;
use crate::machine::{Kind, Reg, RegSet, Role};

pub(super) struct Solution {
    /// Beside `Problem::operands`.
    pub regs: Vec<Reg>,
    /// With the step that each goes before, in order.
    pub gap_moves: Vec<(u32, Move)>,
    edge_moves: Vec<Move>,
    edge_ranges: Vec<Range<usize>>,
    /// Each spilled value's offset.
    pub slots: Vec<u32>,
    pub written: RegSet,
    pub spill_bytes: u32,
}

impl Solution {
    pub fn on_edge(&self, edge: u32) -> &[Move] {
        &self.edge_moves[self.edge_ranges[edge as usize].clone()]
    }
}

struct Resolver<'a> {
    problem: &'a Problem,
    timeline: &'a Timeline,
    used: Vec<RegSet>,
    reserved: &'a [RegSet],
    stores: &'a Stores,
    edge_stores: &'a [(u32, u32)],
    slots: &'a Slots,
    phi_places: &'a [u32],
    sequencer: Sequencer,
    /// The moves of the gap before `step`.
    pending: Vec<Move>,
    step: u32,
    out: Solution,
}

pub(super) fn resolve(problem: &Problem, colouring: Colouring, stores: &Stores, slots: Slots) -> Solution {
    let Colouring { timeline, used, reserved } = colouring;
    let file = problem.file;
    let held =
        timeline.segments.iter().fold(RegSet::EMPTY, |all, segment| all | file.units(segment.class, segment.reg));
    let is_call = |kind| matches!(kind, Kind::Call | Kind::Return);
    let written = problem.steps.iter().filter(|step| !is_call(step.kind)).fold(held, |all, step| all | step.clobbers);
    let fixed =
        |operand: &super::problem::Operand| if let Role::UseIn(reg) = operand.role { reg } else { Reg::PENDING };
    let mut resolver = Resolver {
        problem,
        timeline: &timeline,
        used,
        reserved: &reserved,
        stores,
        edge_stores: &stores.on_edges,
        slots: &slots,
        phi_places: &phi_places(problem),
        sequencer: Sequencer::new(file, written | !file.callee_saved, slots.bytes),
        pending: Vec::new(),
        step: 0,
        out: Solution {
            regs: problem.operands.iter().map(fixed).collect(),
            gap_moves: Vec::with_capacity(problem.steps.len() / 2),
            edge_moves: Vec::new(),
            edge_ranges: Vec::with_capacity(problem.edges.len()),
            slots: Vec::new(),
            written,
            spill_bytes: 0,
        },
    };
    timeline.walk(problem, &stores.in_gaps, &mut resolver);
    resolver.flush_gap();
    let Resolver { sequencer, out, .. } = resolver;
    Solution { spill_bytes: sequencer.spill_bytes, slots: slots.offsets, ..out }
}

impl Resolver<'_> {
    fn slot(&self, value: u32) -> Location {
        debug_assert!(self.stores.has_slot[value as usize], "value {value} is neither in a register nor spilled");
        Location::Slot(self.slots.offsets[value as usize])
    }

    /// Where a value is, given the segment that holds it if one does. `None` if it is arbitrary.
    fn location(&self, value: u32, segment: u32) -> Option<Location> {
        let info = self.problem.value(value);
        match info.recipe {
            Some(_) if info.cost == 0 => None,
            _ if segment != NONE => Some(Location::Reg(self.timeline.segments[segment as usize].reg)),
            Some(recipe) => Some(Location::Recipe(recipe)),
            None => Some(self.slot(value)),
        }
    }

    fn add(&mut self, to: Location, value: u32, holder: u32) {
        let class = self.problem.value(value).class;
        if let Some(from) = self.location(value, holder).filter(|&from| from != to) {
            self.pending.push(Move { to, from, class });
        }
    }

    fn flush_gap(&mut self) {
        if !self.pending.is_empty() {
            let (step, early) = (self.step, 2 * self.step as usize);
            let busy = (self.used[early - 1] - self.reserved[early - 1]) | self.used[early];
            self.sequencer.sequence(&mut self.pending, busy, &mut |each| self.out.gap_moves.push((step, each)));
        }
    }

    /// Moves an edge's copies up before the branch, if that is harmless and no worse than a block of their own.
    fn try_hoist(&mut self, edge: u32, first: usize) {
        let edge = &self.problem.edges[edge as usize];
        let (from, moves) = (self.problem.block(edge.from), &self.out.edge_moves[first..]);
        let is_critical = from.edges.len() == 2 && self.problem.edge_numbers_in(edge.to).len() > 1;
        let count = moves.len() as f32;
        let pays = self.problem.for_size || edge.chance * (count + 1.0) >= 0.95 * count;
        let last = from.points().end as usize - 2;
        let is_harmless = |each: &Move| {
            let units = self.sequencer.units(each.to, each.class);
            let needs_frame = units.intersects(self.problem.file.callee_saved) && !from.has_frame;
            !units.is_empty() && !units.intersects(self.used[last]) && !needs_frame
        };
        if is_critical && pays && moves.iter().all(is_harmless) {
            for each in self.out.edge_moves.drain(first..) {
                let units = self.sequencer.units(each.to, each.class);
                self.used[last..last + 2].iter_mut().for_each(|used| *used |= units);
                self.out.gap_moves.push((from.steps.end - 1, each));
            }
        }
    }
}

impl Visitor for Resolver<'_> {
    fn store(&mut self, step: u32, value: u32, from: u32) {
        self.flush_gap();
        let segment = &self.timeline.segments[from as usize];
        self.out
            .gap_moves
            .push((step, Move { to: self.slot(value), from: Location::Reg(segment.reg), class: segment.class }));
    }

    fn fetch(&mut self, step: u32, value: u32, from: u32, to: u32) {
        if step != self.step {
            self.flush_gap();
            self.step = step;
        }
        self.add(Location::Reg(self.timeline.segments[to as usize].reg), value, from);
    }

    fn operand(&mut self, _step: u32, operand: usize, segment: u32) {
        let reg = self.timeline.segments[segment as usize].reg;
        self.out.regs[operand] = reg;
        if operand > 0 && self.problem.operands[operand - 1].role == Role::TiedUse {
            self.out.regs[operand - 1] = reg;
        }
    }

    fn edge(&mut self, number: u32, holder: &impl Fn(u32) -> u32) {
        self.flush_gap();
        let (problem, timeline, edge) = (self.problem, self.timeline, &self.problem.edges[number as usize]);
        while let Some((&(_, value), rest)) = self.edge_stores.split_first().filter(|(store, _)| store.0 == number) {
            self.add(self.slot(value), value, holder(value));
            self.edge_stores = rest;
        }
        for (&phi, &arg) in problem.phis[indices(&problem.block(edge.to).phis)].iter().zip(problem.args_of(edge)) {
            if self.stores.is_memory_phi[phi as usize] {
                let is_stored = timeline.segments.get(holder(arg) as usize).is_some_and(|segment| segment.is_stored);
                let is_in_place = is_stored && self.stores.has_slot[arg as usize] && self.slot(arg) == self.slot(phi);
                if !is_in_place {
                    self.add(self.slot(phi), arg, holder(arg));
                }
            }
        }
        for (value, to) in timeline.arrivals(problem, number, self.phi_places) {
            self.add(Location::Reg(timeline.segments[to as usize].reg), value, holder(value));
        }
        let first = self.out.edge_moves.len();
        if !self.pending.is_empty() {
            let (end, start) = (problem.block(edge.from).points().end, problem.block(edge.to).points().start);
            let busy = self.used[end as usize - 1] | self.used[start as usize];
            self.sequencer.sequence(&mut self.pending, busy, &mut |each| self.out.edge_moves.push(each));
            self.try_hoist(number, first);
        }
        self.out.edge_ranges.push(first..self.out.edge_moves.len());
    }
}
