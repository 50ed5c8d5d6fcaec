//! Hindsight on each spilled value, once the whole function has been simulated.
//!
//! 1. A block does not start with the value in a register if fetching it on the edges costs as much as it saves.
//! 2. The value is stored either where it is defined or wherever it leaves its register, whichever runs less often.
//! 3. A register is given up as soon as nothing will read it.

use super::NONE;
use super::groups::Groups;
use super::liveness::Liveness;
use super::problem::Problem;
use super::segments::{Segment, Source};
use super::spill::Segments;

/// Fetching on an edge may need a block and a jump of its own, so it must be clearly cheaper.
const EDGE_MARGIN: f32 = 0.85;
const MOST_ROUNDS: usize = 3;

#[derive(Default)]
pub(super) struct Stores {
    /// The step and the value of each store in a gap, in order.
    pub in_gaps: Vec<(u32, u32)>,
    /// The edge and the value of each store on an edge, in order.
    pub on_edges: Vec<(u32, u32)>,
    pub has_slot: Vec<bool>,
    /// Phis that start in their slots.
    pub is_memory_phi: Vec<bool>,
}

/// A segment that starts a block.
#[derive(Clone, Copy)]
struct Arrival {
    segment: u32,
    block: u32,
    is_used: bool,
    feeds_phis: f32,
}

struct Pruner<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    segments: &'a mut Segments,
    stores: Stores,
    /// For the value at hand, each block's first and last segment if they touch its ends, or else `NONE`.
    at_entry: Vec<u32>,
    at_exit: Vec<u32>,
    arrivals: Vec<Arrival>,
    /// What it would cost not to have the value in a register at the start of each block.
    worth: Vec<f32>,
    /// By segment: whether it may hold the value before any store has, and whether its block's end needs it.
    is_dirty: Vec<bool>,
    is_needed_at_exit: Vec<bool>,
    stack: Vec<u32>,
}

pub(super) fn prune(problem: &Problem, liveness: &Liveness, segments: &mut Segments) -> Stores {
    let (values, blocks, count) = (problem.values.len(), problem.blocks.len(), segments.list.len());
    let (mut spilled, mut kept) = (vec![(0, 0); count], 0);
    for (segment, index) in segments.list.iter().zip(0..) {
        spilled[kept] = (segment.value, index);
        kept += usize::from(segments.is_spilled[segment.value as usize] & (segment.source != Source::Argument));
    }
    let by_value = Groups::new(values, spilled[..kept].iter().copied());
    let stores = Stores { has_slot: vec![false; values], is_memory_phi: vec![false; values], ..Stores::default() };
    let mut pruner = Pruner {
        problem,
        liveness,
        segments,
        stores,
        at_entry: vec![NONE; blocks],
        at_exit: vec![NONE; blocks],
        arrivals: Vec::new(),
        worth: vec![0.0; blocks],
        is_dirty: vec![false; count],
        is_needed_at_exit: vec![false; count],
        stack: Vec::new(),
    };
    for value in 0..values as u32 {
        if pruner.segments.is_spilled[value as usize] && !problem.is_transient(value) {
            pruner.prune_value(value, &by_value[value]);
        }
    }
    pruner.stores.in_gaps.sort_unstable();
    pruner.stores.on_edges.sort_unstable();
    pruner.stores
}

impl Pruner<'_> {
    fn prune_value(&mut self, value: u32, own: &[u32]) {
        let (problem, is_entry) =
            (self.problem, |&index: &u32| self.segments.list[index as usize].source == Source::Entry);
        if problem.value(value).recipe.is_some() && !own.iter().any(is_entry) {
            return own.iter().for_each(|&index| self.trim_segment(index));
        }
        let (mut arrivals, mut is_in_loop) = (std::mem::take(&mut self.arrivals), false);
        for &index in own {
            let (Segment { block, source, end, .. }, usage) =
                (self.segments.list[index as usize], self.segments.usage[index as usize]);
            if source == Source::Entry {
                self.at_entry[block as usize] = index;
                arrivals.push(Arrival {
                    segment: index,
                    block,
                    is_used: usage.first != NONE,
                    feeds_phis: usage.feeds_phis,
                });
            }
            if end == problem.block(block).points().end {
                self.at_exit[block as usize] = index;
            }
            is_in_loop |= problem.block(block).is_header();
        }
        let is_in_doubt = |&Arrival { block, .. }: &Arrival| {
            block == problem.value(value).def_block
                || problem.edges_in(block).any(|edge| self.at_exit[edge.from as usize] == NONE)
        };
        for _ in 0..if arrivals.iter().any(is_in_doubt) { MOST_ROUNDS } else { 0 } {
            // The second pass sees what the first found for the headers of loops.
            (0..=usize::from(is_in_loop)).for_each(|_| self.find_worth(&arrivals));
            let count = arrivals.len();
            arrivals.retain(|&arrival| self.keep_if_it_pays(value, arrival));
            arrivals.iter().for_each(|arrival| self.worth[arrival.block as usize] = 0.0);
            if arrivals.len() == count {
                break;
            }
        }
        arrivals.clear();
        self.arrivals = arrivals;
        if self.problem.value(value).recipe.is_none() {
            self.stores.has_slot[value as usize] = true;
            self.place_stores(value, own);
        }
        self.trim(own);
        for block in own.iter().map(|&index| self.segments.list[index as usize].block as usize) {
            (self.at_entry[block], self.at_exit[block]) = (NONE, NONE);
        }
    }

    /// The block that one of the value's segments starts, if it does.
    fn entry_block(&self, index: u32) -> Option<u32> {
        Some(self.segments.list[index as usize].block).filter(|&block| self.at_entry[block as usize] == index)
    }

    fn find_worth(&mut self, arrivals: &[Arrival]) {
        let problem = self.problem;
        for &Arrival { segment, block, is_used, feeds_phis } in arrivals.iter().rev() {
            let frequency = problem.block(block).frequency;
            let onward = problem.edges_out(block).iter().map(|edge| {
                let to = problem.block(edge.to);
                let inflow = if edge.to > block && to.is_header() { to.entries } else { to.frequency };
                edge.frequency * (self.worth[edge.to as usize] / inflow).min(1.0)
            });
            self.worth[block as usize] = match is_used {
                true => frequency,
                false if self.at_exit[block as usize] != segment => 0.0,
                false => (feeds_phis + onward.sum::<f32>()).min(frequency),
            };
        }
    }

    /// Otherwise the value is fetched in the block, at its first use.
    fn keep_if_it_pays(&mut self, value: u32, Arrival { segment: index, block, .. }: Arrival) -> bool {
        let (problem, worth) = (self.problem, self.worth[block as usize]);
        let pays = if problem.value(value).def_block == block {
            self.phi_pays(value, block, worth)
        } else {
            let missing = problem.edges_in(block).filter(|edge| self.at_exit[edge.from as usize] == NONE);
            missing.map(|edge| edge.frequency).reduce(|a, b| a + b).is_none_or(|cost| cost < EDGE_MARGIN * worth)
        };
        if !pays {
            (self.at_entry[block as usize], self.worth[block as usize]) = (NONE, 0.0);
            let (segment, usage) = (&mut self.segments.list[index as usize], self.segments.usage[index as usize]);
            segment.source = Source::Fetch;
            segment.start = if usage.first == NONE { segment.end } else { 2 * usage.first };
            if segment.start == segment.end && self.at_exit[block as usize] == index {
                self.at_exit[block as usize] = NONE;
            }
        }
        pays
    }

    /// Whether a phi is better in a register than in its slot.
    fn phi_pays(&self, phi: u32, block: u32, worth: f32) -> bool {
        let (problem, segments) = (self.problem, &*self.segments);
        let place = problem.value(phi).phi_place as usize;
        let (mut from_registers, mut from_memory) = (0.0, 0.0);
        for edge in problem.edges_in(block) {
            let arg = problem.args_of(edge)[place];
            let is_held = problem.value(arg).recipe.is_some() || segments.exits(edge.from).contains(&arg);
            *if is_held { &mut from_registers } else { &mut from_memory } += edge.frequency;
        }
        let store = if worth == 0.0 { problem.block(block).frequency } else { 0.0 };
        from_memory + store < worth + from_registers
    }

    fn place_stores(&mut self, value: u32, own: &[u32]) {
        let (problem, home) = (self.problem, self.problem.value(value).def_block);
        let is_def = |&&index: &&u32| {
            let segment = &self.segments.list[index as usize];
            segment.block == home && segment.source != Source::Fetch
        };
        let Some(&def) = own.first().filter(is_def) else {
            self.stores.is_memory_phi[value as usize] = true;
            return own.iter().for_each(|&index| self.segments.list[index as usize].is_stored = true);
        };
        let (first_gap, first_edge) = (self.stores.in_gaps.len(), self.stores.on_edges.len());
        let mut cost = 0.0;
        // A fixed result goes on in the segment after its own.
        self.stack.push(def + u32::from(self.segments.list[def as usize].is_fixed));
        self.is_dirty[def as usize] = self.segments.list[def as usize].is_fixed;
        while let Some(index) = self.stack.pop() {
            let segment = self.segments.list[index as usize];
            if std::mem::replace(&mut self.is_dirty[index as usize], true) {
                continue;
            }
            if self.segments.usage[index as usize].is_evicted {
                self.stores.in_gaps.push((segment.end / 2, value));
                cost += problem.block(segment.block).frequency;
            } else if self.at_exit[segment.block as usize] == index {
                for number in problem.block(segment.block).edges.clone() {
                    let edge = &problem.edges[number as usize];
                    match self.at_entry[edge.to as usize] {
                        NONE if self.liveness.is_live_in(edge.to, value) => {
                            self.stores.on_edges.push((number, value));
                            cost += edge.frequency;
                        }
                        next => self.stack.extend(Some(next).filter(|&next| next != NONE)),
                    }
                }
            }
        }
        let count = self.stores.in_gaps.len() - first_gap + self.stores.on_edges.len() - first_edge;
        let is_cheaper_at_def = count > 0 && (problem.for_size || EDGE_MARGIN * problem.block(home).frequency <= cost);
        let at_def = is_cheaper_at_def || self.liveness.is_untracked[value as usize];
        if at_def {
            self.stores.in_gaps.truncate(first_gap);
            self.stores.on_edges.truncate(first_edge);
            self.stores.in_gaps.push((self.segments.list[def as usize].start / 2 + 1, value));
            let usage = &mut self.segments.usage[def as usize];
            usage.first = usage.first.min(self.segments.list[def as usize].start / 2 + 1);
        }
        for &(edge, _) in &self.stores.on_edges[first_edge..] {
            self.is_needed_at_exit[self.at_exit[problem.edges[edge as usize].from as usize] as usize] = true;
        }
        for &index in own {
            let (segment, usage) = (&mut self.segments.list[index as usize], &mut self.segments.usage[index as usize]);
            segment.is_stored = at_def || !self.is_dirty[index as usize];
            if usage.is_evicted && !segment.is_stored {
                (usage.first, usage.needed_until) = (usage.first.min(segment.end / 2), segment.end);
            }
        }
    }

    fn trim(&mut self, own: &[u32]) {
        let problem = self.problem;
        for &index in own {
            let usage = self.segments.usage[index as usize];
            if usage.first != NONE || usage.feeds_phis > 0.0 || self.is_needed_at_exit[index as usize] {
                self.stack.push(index);
            }
        }
        while let Some(index) = self.stack.pop() {
            let value = self.segments.list[index as usize].value;
            let Some(block) = self.entry_block(index).filter(|&block| block != problem.value(value).def_block) else {
                continue;
            };
            for before in problem.edges_in(block).map(|edge| self.at_exit[edge.from as usize]).filter(|&it| it != NONE)
            {
                if !std::mem::replace(&mut self.is_needed_at_exit[before as usize], true) {
                    self.stack.push(before);
                }
            }
        }
        own.iter().for_each(|&index| self.trim_segment(index));
    }

    fn trim_segment(&mut self, index: u32) {
        let (segment, usage) = (&mut self.segments.list[index as usize], self.segments.usage[index as usize]);
        if !self.is_needed_at_exit[index as usize] && usage.feeds_phis == 0.0 {
            let is_idle = segment.source == Source::Entry && usage.first == NONE;
            segment.end = if is_idle { segment.start } else { usage.needed_until.min(segment.end) };
        }
    }
}
