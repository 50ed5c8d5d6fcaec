//! The outcome of allocation: each operand's register, and the moves in each gap and on each edge.

use super::NONE;
use super::colour::Colouring;
use super::flows::{Destination, Flow, Flows};
use super::parallel::{Location, Move, Sequencer};
use super::problem::{Operand, Problem};
use super::prune::Stores;
use super::segments::Segment;
use super::slots::Slots;
use crate::machine::{Kind, Reg, RegSet, Role};

pub(super) struct Solution {
    /// Beside `Problem::operands`.
    pub regs: Vec<Reg>,
    /// With the step that each goes before, in order.
    pub gap_moves: Vec<(u32, Move)>,
    /// With the edge that each is on, in order.
    pub edge_moves: Vec<(u32, Move)>,
    /// Each spilled value's offset.
    pub slots: Vec<u32>,
    pub written: RegSet,
    pub spill_bytes: u32,
}

struct Resolver<'a> {
    problem: &'a Problem,
    segments: &'a [Segment],
    used: Vec<RegSet>,
    reserved: &'a [RegSet],
    stores: &'a Stores,
    slots: &'a Slots,
    sequencer: Sequencer,
    /// The moves of the gap or the edge at hand.
    pending: Vec<Move>,
    gap_moves: Vec<(u32, Move)>,
    edge_moves: Vec<(u32, Move)>,
}

pub(super) fn resolve(
    problem: &Problem,
    colouring: Colouring,
    flows: Flows,
    stores: &Stores,
    slots: Slots,
) -> Solution {
    let Colouring { timeline, used, reserved } = colouring;
    let (file, segments) = (problem.file, &timeline.segments[..]);
    let held = segments.iter().fold(RegSet::EMPTY, |all, segment| all | file.units(segment.class, segment.reg));
    let is_call = |kind| matches!(kind, Kind::Call | Kind::Return);
    let written = problem.steps.iter().filter(|step| !is_call(step.kind)).fold(held, |all, step| all | step.clobbers);
    let reg = |(at, operand): (usize, &Operand)| match operand.role {
        Role::UseIn(reg) => reg,
        role => segments[flows.of_operands[at + usize::from(role == Role::TiedUse)] as usize].reg,
    };
    let regs = problem.operands.iter().enumerate().map(reg).collect();
    let mut resolver = Resolver {
        problem,
        segments,
        used,
        reserved: &reserved,
        stores,
        slots: &slots,
        sequencer: Sequencer::new(file, written | !file.callee_saved, slots.bytes),
        pending: Vec::new(),
        gap_moves: Vec::with_capacity(flows.in_gaps.len() + 8),
        edge_moves: Vec::new(),
    };
    let (mut gaps, mut edges) = (&flows.in_gaps[..], flows.on_edges.chunk_by(|a, b| a.at == b.at));
    loop {
        // An edge's moves may be hoisted to the end of its block, so the block's own come first.
        let edge = edges.next();
        let end = edge.map_or(NONE, |flows| problem.block(problem.edges[flows[0].at as usize].from).steps.end);
        let count = gaps.iter().take_while(|flow| flow.at < end).count();
        let own = gaps.split_off(..count).expect("within the slice");
        own.chunk_by(|a, b| a.at == b.at).for_each(|flows| resolver.resolve_gap(flows));
        let Some(flows) = edge else { break };
        resolver.resolve_edge(flows);
    }
    let Resolver { sequencer, gap_moves, edge_moves, .. } = resolver;
    Solution { regs, gap_moves, edge_moves, slots: slots.offsets, written, spill_bytes: sequencer.spill_bytes }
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
            _ if segment != NONE => Some(Location::Reg(self.segments[segment as usize].reg)),
            Some(recipe) => Some(Location::Recipe(recipe)),
            None => Some(self.slot(value)),
        }
    }

    /// The move that a flow needs, if its value is not there already.
    #[inline]
    fn move_for(&self, flow: &Flow) -> Option<Move> {
        let to = match flow.to {
            Destination::Segment(segment) => Location::Reg(self.segments[segment as usize].reg),
            Destination::Slot(owner) => {
                let is_stored = self.segments.get(flow.from as usize).is_some_and(|segment| segment.is_stored);
                let has_slot = owner != flow.value && self.stores.has_slot[flow.value as usize];
                Some(self.slot(owner)).filter(|&slot| !(is_stored && has_slot && self.slot(flow.value) == slot))?
            }
        };
        let from = self.location(flow.value, flow.from).filter(|&from| from != to)?;
        Some(Move { to, from, class: self.problem.value(flow.value).class })
    }

    fn resolve_gap(&mut self, flows: &[Flow]) {
        let (step, early) = (flows[0].at, 2 * flows[0].at as usize);
        for flow in flows {
            match self.move_for(flow) {
                Some(store @ Move { to: Location::Slot(_), .. }) => self.gap_moves.push((step, store)),
                Some(fetch) => self.pending.push(fetch),
                None => {}
            }
        }
        if !self.pending.is_empty() {
            let busy = (self.used[early - 1] - self.reserved[early - 1]) | self.used[early];
            self.sequencer.sequence(&mut self.pending, busy, &mut |each| self.gap_moves.push((step, each)));
        }
    }

    fn resolve_edge(&mut self, flows: &[Flow]) {
        for flow in flows {
            if let Some(each) = self.move_for(flow) {
                self.pending.push(each);
            }
        }
        if !self.pending.is_empty() {
            let (problem, number, first) = (self.problem, flows[0].at, self.edge_moves.len());
            let edge = &problem.edges[number as usize];
            let (end, start) = (problem.block(edge.from).points().end, problem.block(edge.to).points().start);
            let busy = self.used[end as usize - 1] | self.used[start as usize];
            self.sequencer.sequence(&mut self.pending, busy, &mut |each| self.edge_moves.push((number, each)));
            self.try_hoist(number, first);
        }
    }

    /// Moves an edge's copies up before the branch, if that is harmless and no worse than a block of their own.
    fn try_hoist(&mut self, edge: u32, first: usize) {
        let edge = &self.problem.edges[edge as usize];
        let (from, moves) = (self.problem.block(edge.from), &self.edge_moves[first..]);
        let is_critical = from.edges.len() == 2 && self.problem.edge_numbers_in(edge.to).len() > 1;
        let count = moves.len() as f32;
        let pays = self.problem.for_size || edge.chance * (count + 1.0) >= 0.95 * count;
        let last = from.points().end as usize - 2;
        let is_harmless = |(_, each): &(u32, Move)| {
            let units = self.sequencer.units(each.to, each.class);
            let needs_frame = units.intersects(self.problem.file.callee_saved) && !from.has_frame;
            !units.is_empty() && !units.intersects(self.used[last]) && !needs_frame
        };
        if is_critical && pays && moves.iter().all(is_harmless) {
            for (_, each) in self.edge_moves.drain(first..) {
                let units = self.sequencer.units(each.to, each.class);
                self.used[last..last + 2].iter_mut().for_each(|used| *used |= units);
                self.gap_moves.push((from.steps.end - 1, each));
            }
        }
    }
}
