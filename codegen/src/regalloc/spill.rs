//! Deciding which values are in registers at each point, so that no point needs more registers than there are.
//!
//! Blocks are simulated in order. When there is no room, the value to go is the one whose next use is furthest for
//! what it costs to bring back. A block starts with what its predecessors mostly have; a loop starts with what it uses
//! most, so that reloads and constants stay outside it. Whatever is missing on an edge is fetched there.

use std::ops::Range;

use super::NONE;
use super::liveness::{Liveness, distance};
use super::problem::Problem;
use super::segments::{Segment, Source};
use crate::machine::{Class, Kind, Reg, RegSet, Role};

const NEVER: f32 = f32::INFINITY;
/// A value is in a register at a join if it arrives in one this much of the time.
const ARRIVING_SHARE: f32 = 0.3;
/// What a recipe's instruction costs, beside 1 for a load or a store.
const RECIPE_COST: f32 = 0.6;
/// Outside loops, how many steps before its next use a constant is still kept from block to block.
const FURTHEST_CARRIED: f32 = 150.0;
/// Loops are scanned for their uses until this many times the function has been.
const LOOP_SCANS: usize = 8;

pub(super) struct Segments {
    /// Block by block.
    pub list: Vec<Segment>,
    /// Beside `list`.
    pub usage: Vec<Usage>,
    /// Whether each value is anywhere live and not in a register.
    pub is_spilled: Vec<bool>,
    /// The segments that reach the end of each block.
    exits: Vec<u32>,
    exit_ranges: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
pub(super) struct Usage {
    /// The step of the first use, or `NONE`.
    pub first: u32,
    /// Where the segment could end for all its uses and its definition.
    pub needed_until: u32,
    /// Whether it ends while the value is still live.
    pub is_evicted: bool,
    /// The frequency of the edges on which it goes to a phi.
    pub feeds_phis: f32,
}

impl Segments {
    pub fn exits(&self, block: u32) -> &[u32] {
        &self.exits[self.exit_ranges[block as usize].clone()]
    }
}

struct Spiller<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    out: Segments,
    block: u32,
    capacity: [u32; 2],
    /// For each bank, the values in registers and the units that they take.
    held: [Vec<u32>; 2],
    load: [u32; 2],
    /// For each value, its open segment or `NONE`.
    open: Vec<u32>,
    /// For each value its next use, in steps from the start of the block; and for each operand, the use after it.
    next_use: Vec<f32>,
    use_after: Vec<f32>,
    /// The header of the loop in which each value was last reloaded or evicted.
    churns_in: Vec<u32>,
    /// Zero between uses.
    weights: Vec<f32>,
    weighed: Vec<u32>,
    with_next_use: Vec<u32>,
    candidates: Vec<(f32, u32)>,
    scan_budget: usize,
}

pub(super) fn spill(problem: &Problem, liveness: &Liveness) -> Segments {
    let (values, expected) = (problem.values.len(), 2 * problem.steps.len() + 8 * problem.blocks.len());
    let is_spilled = problem.values.iter().zip(&liveness.is_untracked).map(|(info, &it)| it || info.recipe.is_some());
    let mut spiller = Spiller {
        problem,
        liveness,
        out: Segments {
            list: Vec::with_capacity(expected),
            usage: Vec::with_capacity(expected),
            is_spilled: is_spilled.collect(),
            exits: Vec::with_capacity(8 * problem.blocks.len()),
            exit_ranges: Vec::with_capacity(problem.blocks.len()),
        },
        block: 0,
        capacity: RegSet::BANKS.map(|bank| (problem.file.allocatable & bank).len()),
        held: [Vec::with_capacity(32), Vec::new()],
        load: [0; 2],
        open: vec![NONE; values],
        next_use: vec![NEVER; values],
        use_after: vec![NEVER; problem.operands.len()],
        churns_in: vec![NONE; values],
        weights: vec![0.0; values],
        weighed: Vec::new(),
        with_next_use: Vec::new(),
        candidates: Vec::new(),
        scan_budget: LOOP_SCANS * problem.steps.len(),
    };
    for (info, block) in problem.blocks.iter().zip(0..) {
        spiller.block = block;
        spiller.find_next_uses();
        spiller.enter_block();
        info.steps.clone().for_each(|step| spiller.simulate(step));
        spiller.leave_block();
    }
    spiller.out
}

impl Spiller<'_> {
    fn class(&self, value: u32) -> Class {
        self.problem.value(value).class
    }

    fn width(&self, value: u32) -> u32 {
        self.problem.file.width(self.class(value))
    }

    fn find_next_uses(&mut self) {
        let (problem, steps) = (self.problem, &self.problem.block(self.block).steps);
        self.liveness.add_live_out(problem, self.block, &mut self.weights, &mut self.with_next_use);
        for &value in &self.with_next_use {
            self.next_use[value as usize] =
                steps.len() as f32 + distance(std::mem::take(&mut self.weights[value as usize]));
        }
        for step in steps.clone().rev() {
            let range = problem.steps[step as usize].operands();
            range.clone().for_each(|at| self.use_after[at] = self.next_use[problem.operands[at].value as usize]);
            for operand in problem.operands[range].iter().filter(|operand| !operand.role.is_def()) {
                self.with_next_use.push(operand.value);
                self.next_use[operand.value as usize] = (step - steps.start) as f32;
            }
        }
    }

    fn add_segment(&mut self, value: u32, source: Source, points: Range<u32>, fixed: Option<Reg>) {
        let (block, class, Range { start, end }) = (self.block, self.class(value), points);
        let (reg, is_fixed) = (fixed.unwrap_or(Reg::PENDING), fixed.is_some());
        self.out.list.push(Segment { value, block, start, end, source, class, reg, is_fixed, is_stored: false });
        self.out.usage.push(Usage { first: NONE, needed_until: end, is_evicted: false, feeds_phis: 0.0 });
    }

    /// Opens a segment that is needed over at least these points.
    fn hold(&mut self, value: u32, source: Source, points: Range<u32>) {
        self.open[value as usize] = self.out.list.len() as u32;
        self.add_segment(value, source, points, None);
        self.held[self.class(value).bank()].push(value);
        self.load[self.class(value).bank()] += self.width(value);
    }

    fn release(&mut self, value: u32, end: u32) {
        let (bank, segment) =
            (self.class(value).bank(), std::mem::replace(&mut self.open[value as usize], NONE) as usize);
        self.out.list[segment].end = end.max(self.out.usage[segment].needed_until);
        let at = self.held[bank].iter().rposition(|&held| held == value).expect("a value that is held");
        self.held[bank].swap_remove(at);
        self.load[bank] -= self.width(value);
    }

    fn evict(&mut self, value: u32, step: u32) {
        self.out.usage[self.open[value as usize] as usize].is_evicted = true;
        self.out.is_spilled[value as usize] = true;
        self.churns_in[value as usize] = self.problem.block(self.block).header;
        self.release(value, 2 * step);
    }

    fn note_use(&mut self, value: u32, step: u32, until: u32) {
        let usage = &mut self.out.usage[self.open[value as usize] as usize];
        (usage.first, usage.needed_until) = (usage.first.min(step), usage.needed_until.max(until));
    }

    /// What it costs to do without a value's register for a while, per run of this block.
    fn eviction_cost(&self, value: u32) -> f32 {
        let (info, block) = (self.problem.value(value), self.problem.block(self.block));
        let cost = match info.recipe {
            Some(_) => RECIPE_COST * f32::from(info.cost) + 0.01,
            None if self.out.is_spilled[value as usize] => 1.0,
            None => 1.0 + (self.problem.block(info.def_block).frequency / block.frequency).min(1.0),
        };
        // One that has been out already in this loop will be reloaded on the next trip anyway.
        if block.header != NONE && self.churns_in[value as usize] == block.header { cost / 2.0 } else { cost }
    }

    /// Evicts until at most `room` units of a bank are held. With `spares_uses`, what this step reads stays.
    fn make_room(&mut self, bank: usize, room: u32, step: u32, spares_uses: bool) {
        let now = (step - self.problem.block(self.block).steps.start) as f32;
        let is_read = |value| self.problem.operands_of(step).iter().any(|it| it.value == value && it.role == Role::Use);
        while self.load[bank] > room {
            let score = |value: u32| (self.next_use[value as usize] - now + 1.0) / self.eviction_cost(value);
            let candidates = self.held[bank].iter().filter(|&&value| !(spares_uses && is_read(value)));
            let victim = candidates.map(|&value| (score(value), value)).max_by(|a, b| a.0.total_cmp(&b.0));
            self.evict(victim.expect("an instruction needs more registers than there are").1, step);
        }
    }

    /// How many units of a bank are left beside `reserved`, counting a D register as lost if half of it is.
    fn room(&self, bank: usize, reserved: RegSet) -> u32 {
        let class = [Class::General, Class::Double][bank];
        let file = &self.problem.file;
        if reserved.is_empty() { self.capacity[bank] } else { file.free(class, reserved).len() * file.width(class) }
    }

    fn simulate(&mut self, step: u32) {
        let (problem, early) = (self.problem, 2 * step);
        let (info, operands) = (&problem.steps[step as usize], problem.operands_of(step));
        let range = info.operands();
        let mut reserved_early = if info.kind == Kind::Opaque { info.clobbers } else { RegSet::EMPTY };
        let mut reserved_late = info.clobbers;
        // Units for reloads and for results that are written early, and for all results that may go anywhere.
        let (mut missing, mut early_defs, mut defs) = ([0; 2], [0; 2], [0; 2]);
        for (at, &super::problem::Operand { value, role }) in operands.iter().enumerate() {
            let (class, width, is_held) = (self.class(value), self.width(value), self.open[value as usize] != NONE);
            match role {
                Role::Use if is_held => self.note_use(value, step, early + 1),
                Role::Use if operands[..at].iter().any(|other| other.value == value && other.role == role) => {}
                Role::Use => missing[class.bank()] += width,
                Role::UseIn(reg) => reserved_early |= problem.file.units(class, reg),
                Role::DefIn(reg) => reserved_late |= problem.file.units(class, reg),
                Role::TiedUse | Role::EarlyDef => early_defs[class.bank()] += width,
                Role::Def => {}
            }
            if matches!(role, Role::Def | Role::EarlyDef) {
                defs[class.bank()] += width;
            } else if is_held && matches!(role, Role::UseIn(_) | Role::TiedUse) {
                self.note_use(value, step, early);
            }
            self.next_use[value as usize] = self.use_after[range.start + at];
        }
        self.release_dead(step, early);
        for bank in 0..2 {
            let room = self.room(bank, reserved_early).saturating_sub(missing[bank] + early_defs[bank]);
            self.make_room(bank, room, step, true);
        }
        for operand in operands {
            match operand.role {
                Role::Use if self.open[operand.value as usize] == NONE => {
                    self.hold(operand.value, Source::Fetch, early..early + 1);
                    self.note_use(operand.value, step, early + 1);
                    self.churns_in[operand.value as usize] = problem.block(self.block).header;
                }
                Role::UseIn(reg) => self.add_segment(operand.value, Source::Argument, early..early + 1, Some(reg)),
                _ => {}
            }
        }
        self.release_dead(step, early + 1);
        if info.kind == Kind::Call {
            self.evict_for_call(step);
        }
        for bank in 0..2 {
            let through = self.room(bank, reserved_early | reserved_late).saturating_sub(early_defs[bank]);
            self.make_room(bank, through.min(self.room(bank, reserved_late).saturating_sub(defs[bank])), step, false);
        }
        self.define(step);
    }

    /// Closes the segments of the step's operands that have no later use and are not needed from `point` on.
    fn release_dead(&mut self, step: u32, point: u32) {
        for operand in self.problem.operands_of(step) {
            let (value, segment) = (operand.value, self.open[operand.value as usize]);
            if segment != NONE
                && self.next_use[value as usize] == NEVER
                && self.out.usage[segment as usize].needed_until <= point
            {
                self.release(value, point);
            }
        }
    }

    /// Drops what no callee-saved register can keep, and constants that are cheaper to make again than to save one for.
    fn evict_for_call(&mut self, step: u32) {
        let frequency = self.problem.block(self.block).frequency;
        for bank in 0..2 {
            for at in (0..self.held[bank].len()).rev() {
                let value = self.held[bank][at];
                let info = self.problem.value(value);
                if info.class == Class::Quad || info.recipe.is_some() && frequency * f32::from(info.cost) < 2.5 {
                    self.evict(value, step);
                }
            }
        }
    }

    fn define(&mut self, step: u32) {
        let (early, mut tied) = (2 * step, None);
        for operand in self.problem.operands_of(step) {
            let value = operand.value;
            match operand.role {
                Role::TiedUse => tied = Some(value),
                Role::Def => match tied.take() {
                    Some(other) => self.hold(value, Source::Tied(other), early..early + 2),
                    None => self.hold(value, Source::Def, early + 1..early + 2),
                },
                Role::EarlyDef => self.hold(value, Source::Def, early..early + 2),
                Role::DefIn(reg) => {
                    self.add_segment(value, Source::Def, early + 1..early + 2, Some(reg));
                    self.hold(value, Source::Fetch, early + 2..early + 2);
                }
                Role::Use | Role::UseIn(_) => {}
            }
        }
        self.release_dead(step, early + 2);
    }

    fn leave_block(&mut self) {
        let (problem, first) = (self.problem, self.out.exits.len());
        for edge in problem.edges_out(self.block) {
            for segment in problem.args_of(edge).iter().map(|&arg| self.open[arg as usize]).filter(|&it| it != NONE) {
                self.out.usage[segment as usize].feeds_phis += edge.frequency.max(f32::MIN_POSITIVE);
            }
        }
        for value in self.held.iter_mut().flat_map(|held| held.drain(..)) {
            let segment = std::mem::replace(&mut self.open[value as usize], NONE);
            self.out.list[segment as usize].end = problem.block(self.block).points().end;
            self.out.exits.push(segment);
        }
        self.load = [0; 2];
        self.out.exit_ranges.push(first..self.out.exits.len());
        self.with_next_use.drain(..).for_each(|value| self.next_use[value as usize] = NEVER);
    }

    fn weigh(&mut self, value: u32, weight: f32) {
        self.weighed.push(value);
        self.weights[value as usize] += weight;
    }

    fn clear_weights(&mut self) {
        self.weighed.drain(..).for_each(|value| self.weights[value as usize] = 0.0);
    }

    /// Lists each value that is live at the start of the block, with the share of entries that have it in a register.
    fn list_arrivals(&mut self) {
        let (problem, block) = (self.problem, self.block);
        let entries = problem.block(block).entries;
        for edge in problem.edges_in(block).filter(|edge| edge.from < block) {
            let share = if entries > 0.0 { edge.frequency / entries } else { 1.0 };
            for at in self.out.exit_ranges[edge.from as usize].clone() {
                let value = self.out.list[self.out.exits[at] as usize].value;
                // In an irreducible cycle a phi can be among its own block's arrivals.
                if problem.value(value).def_block != block {
                    self.weigh(value, share);
                }
            }
            for (&phi, &arg) in problem.phis_of(block).iter().zip(problem.args_of(edge)) {
                let is_held = || self.out.exits(edge.from).iter().any(|&it| self.out.list[it as usize].value == arg);
                if !self.out.is_spilled[arg as usize] || problem.value(arg).recipe.is_some() || is_held() {
                    self.weigh(phi, share);
                }
            }
        }
        let live = self.liveness.live_in(block).iter().chain(problem.phis_of(block));
        self.candidates.extend(live.map(|&value| (self.weights[value as usize], value)));
        self.clear_weights();
    }

    /// Sums how often the loop that this block heads uses each value. Gives how often it calls.
    fn weigh_loop(&mut self) -> f32 {
        let (problem, header) = (self.problem, self.problem.block(self.block));
        let steps = problem.block(header.loop_end - 1).steps.end - header.steps.start;
        let left = self.scan_budget.checked_sub(steps as usize);
        self.scan_budget = left.unwrap_or(self.scan_budget);
        let mut calls = 0.0;
        for block in self.block..if left.is_some() { header.loop_end } else { self.block + 1 } {
            let info = problem.block(block);
            problem.operands[problem.operand_range(block)].iter().for_each(|it| self.weigh(it.value, info.frequency));
            for edge in problem.edges_out(block) {
                problem.args_of(edge).iter().for_each(|&arg| self.weigh(arg, edge.frequency / 8.0));
            }
            let count = info.steps.clone().filter(|&step| problem.steps[step as usize].kind == Kind::Call).count();
            calls += info.frequency * count.min(1) as f32;
        }
        calls
    }

    fn enter_block(&mut self) {
        let (problem, info) = (self.problem, self.problem.block(self.block));
        self.list_arrivals();
        let calls = if info.is_header() { self.weigh_loop() } else { 0.0 };
        // From here on a candidate's number is what a register is worth to it, and zero if it is not to have one.
        let mut candidates = std::mem::take(&mut self.candidates);
        let mut units = [0; 2];
        for (worth, value) in &mut candidates {
            let (arrives, next_use) = (*worth >= ARRIVING_SHARE, self.next_use[*value as usize]);
            let (about, uses) = (problem.value(*value), self.weights[*value as usize]);
            *worth = match about.recipe {
                _ if next_use == NEVER || self.liveness.is_untracked[*value as usize] => 0.0,
                // A constant is made again rather than carried far, or through a loop that does not use it.
                Some(_) if info.header == NONE && next_use > FURTHEST_CARRIED => 0.0,
                Some(_) if info.is_header() && uses == 0.0 && info.outer_header == NONE => 0.0,
                _ if !info.is_header() => {
                    if arrives {
                        *worth + 1.0 / (next_use + 2.0)
                    } else {
                        0.0
                    }
                }
                _ if uses <= info.entries => {
                    if arrives {
                        uses.max(info.entries / 4.0).max(f32::MIN_POSITIVE)
                    } else {
                        0.0
                    }
                }
                Some(_) => uses * RECIPE_COST * f32::from(about.cost),
                None if about.def_block == self.block => 2.0 * uses,
                None => uses,
            };
            units[about.class.bank()] += if *worth > 0.0 { self.width(*value) } else { 0 };
        }
        self.clear_weights();
        if calls > 0.0 || (0..2).any(|bank| units[bank] > self.capacity[bank]) {
            candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        }
        let start = info.points().start;
        for (worth, value) in candidates.drain(..) {
            let (bank, width) = (self.class(value).bank(), self.width(value));
            // Beyond the callee-saved registers, a value must be worth a reload after each of the loop's calls.
            // A phi is likely to be dead, or to have become another value, by the time of those.
            let is_phi = problem.value(value).def_block == self.block;
            let room = if worth > calls || is_phi { self.capacity[bank] } else { problem.kept_by_calls(bank) };
            if worth > 0.0 && self.load[bank] + width <= room {
                self.hold(value, Source::Entry, start..start + 2);
            } else if self.next_use[value as usize] != NEVER {
                self.out.is_spilled[value as usize] = true;
            }
        }
        self.candidates = candidates;
    }
}
