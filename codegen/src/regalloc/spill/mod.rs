//! Deciding which values are in registers at each point, so that no point needs more registers than there are.
//!
//! Blocks are simulated in order. When there is no room, the value to go is the one whose next use is furthest for
//! what it costs to bring back. `entry` chooses what each block starts with. Whatever is missing on an edge is fetched
//! there.

mod entry;

use std::ops::Range;

use super::NONE;
use super::liveness::{Liveness, distance};
use super::problem::{Operand, Problem, ValueInfo};
use super::segments::{Segment, Source};
use crate::machine::{Class, Kind, Reg, RegSet, Role};

const NEVER: f32 = f32::INFINITY;
/// What a recipe's instruction costs, beside 1 for a load or a store.
const RECIPE_COST: f32 = 0.6;
/// Loops are scanned for their uses until this many times the function has been.
const LOOP_SCANS: usize = 8;

pub(super) struct Segments {
    /// Block by block.
    pub list: Vec<Segment>,
    /// Beside `list`.
    pub usage: Vec<Usage>,
    /// Whether each value is anywhere live and not in a register.
    pub is_spilled: Vec<bool>,
    /// The values in registers at the end of each block.
    exits: Vec<u32>,
    exit_starts: Vec<u32>,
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
        &self.exits[self.exit_starts[block as usize] as usize..self.exit_starts[block as usize + 1] as usize]
    }
}

/// What the simulation knows of a value.
#[derive(Clone, Copy)]
struct State {
    /// Its open segment, or `NONE`.
    open: u32,
    /// The next step that mentions it, in this block or a later one.
    next_step: u32,
    /// The last block that it was found to be live out of, and its urgency there.
    live_out_of: u32,
    urgency: f32,
    /// The header of the loop in which it was last reloaded or evicted.
    churns_in: u32,
    /// At the start of a block: the share of entries that have it in a register, and how often the loop uses it.
    arrivals: f32,
    uses: f32,
    class: Class,
    width: u8,
    /// Its place in `Bank::held`.
    place: u8,
}

#[derive(Default)]
struct Bank {
    /// The values in registers.
    held: Vec<u32>,
    /// The units that they take, and that there are.
    load: u32,
    capacity: u32,
}

struct Spiller<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    out: Segments,
    block: u32,
    steps: Range<u32>,
    banks: [Bank; 2],
    /// How many values fit in registers whatever their classes.
    always_fit: usize,
    states: Vec<State>,
    /// For each operand, the step of the next with the same value.
    step_after: Vec<u32>,
    candidates: Vec<(f32, u32)>,
    scan_budget: usize,
}

pub(super) fn spill(problem: &Problem, liveness: &Liveness) -> Segments {
    let mut spiller = Spiller::new(problem, liveness);
    for (info, block) in problem.blocks.iter().zip(0..) {
        (spiller.block, spiller.steps) = (block, info.steps.clone());
        liveness.live_out(problem, block, |value, urgency| {
            let state = &mut spiller.states[value as usize];
            state.urgency = urgency + f32::from(state.live_out_of == block) * state.urgency;
            state.live_out_of = block;
        });
        spiller.enter_block();
        for step in info.steps.start + u32::from(block != 0)..info.steps.end {
            match problem.steps[step as usize].is_ordinary {
                true => spiller.simulate_ordinary(step),
                false => spiller.simulate(step),
            }
        }
        spiller.leave_block();
    }
    spiller.out
}

impl<'a> Spiller<'a> {
    fn new(problem: &'a Problem, liveness: &'a Liveness) -> Self {
        let state = |info: &ValueInfo| State {
            open: NONE,
            next_step: NONE,
            live_out_of: NONE,
            urgency: 0.0,
            churns_in: NONE,
            arrivals: 0.0,
            uses: 0.0,
            class: info.class,
            width: problem.file.width(info.class) as u8,
            place: 0,
        };
        let mut states: Vec<_> = problem.values.iter().map(state).collect();
        let mut step_after = vec![NONE; problem.operands.len()];
        for (operand, after) in problem.operands.iter().zip(&mut step_after).rev() {
            *after = std::mem::replace(&mut states[operand.value as usize].next_step, operand.step);
        }
        let bank = |units: RegSet| Bank {
            held: Vec::with_capacity(32),
            load: 0,
            capacity: (problem.file.allocatable & units).len(),
        };
        let banks = RegSet::BANKS.map(bank);
        let has_floats = problem.values.iter().any(|info| info.class != Class::General);
        let floats = if has_floats { banks[1].capacity / problem.file.width(Class::Double) } else { u32::MAX };
        let held = |block| liveness.live_in(block).len().min(banks[0].capacity as usize);
        let carried = (0..problem.blocks.len() as u32).map(held).sum::<usize>() + problem.phis.len();
        let expected = carried + problem.operands.len() * 3 / 4;
        let is_spilled =
            problem.values.iter().zip(&liveness.is_untracked).map(|(info, &it)| it | info.recipe.is_some());
        let mut exit_starts = Vec::with_capacity(problem.blocks.len() + 1);
        exit_starts.push(0);
        Self {
            problem,
            liveness,
            out: Segments {
                list: Vec::with_capacity(expected),
                usage: Vec::with_capacity(expected),
                is_spilled: is_spilled.collect(),
                exits: Vec::with_capacity(carried + carried / 4),
                exit_starts,
            },
            block: 0,
            steps: 0..0,
            always_fit: banks[0].capacity.min(floats) as usize,
            banks,
            states,
            step_after,
            candidates: Vec::new(),
            scan_budget: LOOP_SCANS * problem.steps.len(),
        }
    }

    #[inline]
    fn state(&self, value: u32) -> &State {
        &self.states[value as usize]
    }

    #[inline]
    fn is_live(&self, value: u32) -> bool {
        let state = self.state(value);
        (state.next_step < self.steps.end) | (state.live_out_of == self.block)
    }

    /// In steps from the start of the block.
    #[inline]
    fn next_use(&self, value: u32) -> f32 {
        match self.state(value) {
            state if state.next_step < self.steps.end => (state.next_step - self.steps.start) as f32,
            state if state.live_out_of == self.block => self.steps.len() as f32 + distance(state.urgency),
            _ => NEVER,
        }
    }

    /// It lasts to the end of the block unless it is fixed or released.
    #[inline(always)]
    fn add_segment(&mut self, value: u32, source: Source, needed: Range<u32>, fixed: Option<Reg>) {
        let (block, class, start) = (self.block, self.state(value).class, needed.start);
        let (reg, is_fixed) = (fixed.unwrap_or(Reg::PENDING), fixed.is_some());
        let end = if is_fixed { needed.end } else { 2 * self.steps.end };
        self.out.list.push(Segment { value, block, start, end, source, class, reg, is_fixed, is_stored: false });
        self.out.usage.push(Usage { first: NONE, needed_until: needed.end, is_evicted: false, feeds_phis: 0.0 });
    }

    /// Opens a segment that is needed over at least these points.
    #[inline(always)]
    fn hold(&mut self, value: u32, source: Source, needed: Range<u32>) {
        let state = &mut self.states[value as usize];
        let bank = &mut self.banks[state.class.bank()];
        (state.open, state.place) = (self.out.list.len() as u32, bank.held.len() as u8);
        bank.load += u32::from(state.width);
        bank.held.push(value);
        self.add_segment(value, source, needed, None);
    }

    #[inline]
    fn release(&mut self, value: u32, end: u32) {
        let state = &mut self.states[value as usize];
        let (segment, place) = (std::mem::replace(&mut state.open, NONE) as usize, state.place);
        let bank = &mut self.banks[state.class.bank()];
        bank.load -= u32::from(state.width);
        self.states[bank.held[bank.held.len() - 1] as usize].place = place;
        bank.held.swap_remove(place.into());
        self.out.list[segment].end = end.max(self.out.usage[segment].needed_until);
    }

    fn evict(&mut self, value: u32, step: u32) {
        let state = &mut self.states[value as usize];
        state.churns_in = self.problem.block(self.block).header;
        self.out.usage[state.open as usize].is_evicted = true;
        self.out.is_spilled[value as usize] = true;
        self.release(value, 2 * step);
    }

    fn reload(&mut self, value: u32, step: u32) {
        self.hold(value, Source::Fetch, 2 * step..2 * step + 1);
        self.states[value as usize].churns_in = self.problem.block(self.block).header;
    }

    #[inline]
    fn note_use(&mut self, value: u32, step: u32, until: u32) {
        let usage = &mut self.out.usage[self.states[value as usize].open as usize];
        (usage.first, usage.needed_until) = (usage.first.min(step), usage.needed_until.max(until));
    }

    /// What it costs to do without a value's register for a while, per run of this block.
    #[inline]
    fn eviction_cost(&self, value: u32) -> f32 {
        let (info, block) = (self.problem.value(value), self.problem.block(self.block));
        let cost = match info.recipe {
            Some(_) => RECIPE_COST * f32::from(info.cost) + 0.01,
            None if self.out.is_spilled[value as usize] => 1.0,
            None => 1.0 + (self.problem.block(info.def_block).frequency / block.frequency).min(1.0),
        };
        // One that has been out already in this loop will be reloaded on the next trip anyway.
        if block.header != NONE && self.state(value).churns_in == block.header { cost / 2.0 } else { cost }
    }

    /// Evicts until at most `room` units of a bank are held. With `spares_uses`, what this step reads stays.
    #[inline(never)]
    fn make_room(&mut self, bank: usize, room: u32, step: u32, spares_uses: bool) {
        let now = (step - self.steps.start) as f32;
        let operands = if spares_uses { self.problem.operands_of(step) } else { &[] };
        while self.banks[bank].load > room {
            let (mut victim, mut best) = (None, f32::NEG_INFINITY);
            for &value in &self.banks[bank].held {
                let score = (self.next_use(value) - now + 1.0) / self.eviction_cost(value);
                if score >= best && !operands.iter().any(|it| it.value == value && it.role == Role::Use) {
                    (victim, best) = (Some(value), score);
                }
            }
            self.evict(victim.expect("an instruction needs more registers than there are"), step);
        }
    }

    #[inline]
    fn make_room_for(&mut self, value: u32, step: u32, spares_uses: bool) {
        let (bank, width) = (self.state(value).class.bank(), u32::from(self.state(value).width));
        if self.banks[bank].load + width > self.banks[bank].capacity {
            self.make_room(bank, self.banks[bank].capacity - width, step, spares_uses);
        }
    }

    /// How many units of a bank are left beside `reserved`, counting a D register as lost if half of it is.
    fn room(&self, bank: usize, reserved: RegSet) -> u32 {
        let (class, file) = ([Class::General, Class::Double][bank], &self.problem.file);
        if reserved.is_empty() {
            self.banks[bank].capacity
        } else {
            file.free(class, reserved).len() * file.width(class)
        }
    }

    /// What `simulate` comes to for most steps.
    #[inline]
    fn simulate_ordinary(&mut self, step: u32) {
        let (range, early) = (self.problem.steps[step as usize].operands(), 2 * step);
        let (operands, mut dying) = (&self.problem.operands[range.clone()], 0u32);
        let mut result = None;
        for (at, &Operand { value, role, .. }) in operands.iter().enumerate() {
            self.states[value as usize].next_step = self.step_after[range.start + at];
            if role != Role::Use {
                result = Some(value);
                break;
            }
            if self.state(value).open == NONE {
                self.make_room_for(value, step, true);
                self.reload(value, step);
            }
            self.note_use(value, step, early + 1);
            dying |= u32::from(!self.is_live(value)) << at;
        }
        while dying != 0 {
            self.release(operands[dying.trailing_zeros() as usize].value, early + 1);
            dying &= dying - 1;
        }
        if let Some(value) = result {
            self.make_room_for(value, step, false);
            self.hold(value, Source::Def, early + 1..early + 2);
            if !self.is_live(value) {
                self.release(value, early + 2);
            }
        }
    }

    #[inline(never)]
    fn simulate(&mut self, step: u32) {
        let (problem, early) = (self.problem, 2 * step);
        let (info, operands) = (&problem.steps[step as usize], problem.operands_of(step));
        let range = info.operands();
        let mut reserved_early = if info.kind == Kind::Opaque { info.clobbers } else { RegSet::EMPTY };
        let mut reserved_late = info.clobbers;
        // Units for reloads and for results that are written early, and for all results that may go anywhere.
        let (mut missing, mut early_defs, mut defs) = ([0; 2], [0; 2], [0; 2]);
        for (at, &Operand { value, role, .. }) in operands.iter().enumerate() {
            let State { class, width, open, .. } = *self.state(value);
            let (width, is_held) = (u32::from(width), open != NONE);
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
            self.states[value as usize].next_step = self.step_after[range.start + at];
        }
        self.release_dead(operands, early);
        for bank in 0..2 {
            if self.banks[bank].load > 0 {
                let room = self.room(bank, reserved_early).saturating_sub(missing[bank] + early_defs[bank]);
                self.make_room(bank, room, step, true);
            }
        }
        let mut reads_anywhere = false;
        for &Operand { value, role, .. } in operands {
            match role {
                Role::Use if self.state(value).open == NONE => {
                    self.reload(value, step);
                    self.note_use(value, step, early + 1);
                }
                Role::UseIn(reg) => self.add_segment(value, Source::Argument, early..early + 1, Some(reg)),
                _ => {}
            }
            reads_anywhere |= role == Role::Use;
        }
        if reads_anywhere {
            self.release_dead(operands, early + 1);
        }
        for bank in 0..2 {
            if self.banks[bank].load > 0 {
                if info.kind == Kind::Call {
                    self.evict_for_call(bank, step);
                }
                let through = self.room(bank, reserved_early | reserved_late).saturating_sub(early_defs[bank]);
                let after = if defs[bank] == 0 { through } else { self.room(bank, reserved_late) };
                self.make_room(bank, through.min(after.saturating_sub(defs[bank])), step, false);
            }
        }
        self.define(operands, early);
    }

    /// Closes the segments of the operands that have no later use and are not needed from `point` on.
    fn release_dead(&mut self, operands: &[Operand], point: u32) {
        for &Operand { value, .. } in operands {
            let segment = self.state(value).open;
            if segment != NONE && !self.is_live(value) && self.out.usage[segment as usize].needed_until <= point {
                self.release(value, point);
            }
        }
    }

    /// Drops what no callee-saved register can keep, and constants that are cheaper to make again than to save one for.
    fn evict_for_call(&mut self, bank: usize, step: u32) {
        let frequency = self.problem.block(self.block).frequency;
        for at in (0..self.banks[bank].held.len()).rev() {
            let value = self.banks[bank].held[at];
            let info = self.problem.value(value);
            if info.class == Class::Quad || info.recipe.is_some() && frequency * f32::from(info.cost) < 2.5 {
                self.evict(value, step);
            }
        }
    }

    fn define(&mut self, operands: &[Operand], early: u32) {
        let mut is_tied = false;
        for &Operand { value, role, .. } in operands {
            let (source, needed) = match role {
                Role::Def if std::mem::take(&mut is_tied) => (Source::Tied, early..early + 2),
                Role::Def => (Source::Def, early + 1..early + 2),
                Role::EarlyDef => (Source::Def, early..early + 2),
                Role::DefIn(reg) => {
                    self.add_segment(value, Source::Def, early + 1..early + 2, Some(reg));
                    (Source::Fetch, early + 2..early + 2)
                }
                Role::TiedUse => {
                    is_tied = true;
                    continue;
                }
                Role::Use | Role::UseIn(_) => continue,
            };
            self.hold(value, source, needed);
            if !self.is_live(value) {
                self.release(value, early + 2);
            }
        }
    }

    fn leave_block(&mut self) {
        for edge in self.problem.edges_out(self.block) {
            for &arg in self.problem.args_of(edge) {
                if let Some(usage) = self.out.usage.get_mut(self.states[arg as usize].open as usize) {
                    usage.feeds_phis += edge.frequency.max(f32::MIN_POSITIVE);
                }
            }
        }
        for bank in self.banks.iter_mut().filter(|bank| bank.load > 0) {
            bank.held.iter().for_each(|&value| self.states[value as usize].open = NONE);
            self.out.exits.append(&mut bank.held);
            bank.load = 0;
        }
        self.out.exit_starts.push(self.out.exits.len() as u32);
    }
}
