//! What a block starts with: what its predecessors mostly have, or for a loop what it uses most, so that reloads and
//! constants stay outside it.

use super::{NEVER, NONE, RECIPE_COST, Source, Spiller};
use crate::sorting::heaviest_first;

/// A value is in a register at a join if it arrives in one this much of the time.
const ARRIVING_SHARE: f32 = 0.3;
/// Outside loops, how many steps before its next use a constant is still kept from block to block.
const FURTHEST_CARRIED: f32 = 150.0;
/// Once a function has this many segments, nothing that has been spilled is carried further than this, even in a loop.
const MANY_SEGMENTS: usize = 250_000;
const FURTHEST_PAST_BUDGET: f32 = 400.0;

impl Spiller<'_> {
    pub(super) fn enter_block(&mut self) {
        let (problem, info) = (self.problem, self.problem.block(self.block));
        let (live, phis) = (self.liveness.live_in(self.block), problem.phis_of(self.block));
        let needed = info.points().start..info.points().start + 2;
        let has_one_way_in = problem.edge_numbers_in(self.block).len() == 1 && phis.is_empty();
        // A value that has never been spilled arrives by every way.
        if live.iter().any(|&value| self.out.is_spilled[value as usize]) {
            self.weigh_arrivals(live);
        }
        self.weigh_phis(phis);
        if !info.is_header() && (has_one_way_in || live.len() + phis.len() <= self.always_fit) {
            for &value in live {
                match !self.out.is_spilled[value as usize] || self.arrives(value) && self.may_hold(value) {
                    true => self.hold(value, Source::Entry, needed.clone()),
                    false => self.out.is_spilled[value as usize] = true,
                }
            }
            for &phi in phis {
                match self.arrives(phi) && self.may_hold(phi) {
                    true => self.hold(phi, Source::Entry, needed.clone()),
                    false => self.out.is_spilled[phi as usize] |= self.is_live(phi),
                }
            }
        } else {
            self.choose_among(live, phis);
        }
    }

    /// Starts the block with the values that a register is worth most to.
    fn choose_among(&mut self, live: &[u32], phis: &[u32]) {
        let (problem, info) = (self.problem, self.problem.block(self.block));
        for &value in live.iter().filter(|&&value| !self.out.is_spilled[value as usize]) {
            self.states[value as usize].arrivals = 1.0;
        }
        let calls = if info.is_header() { self.weigh_loop(live, phis) } else { 0.0 };
        let (mut candidates, mut units) = (std::mem::take(&mut self.candidates), [0; 2]);
        for &value in live.iter().chain(phis) {
            let worth = self.worth(value);
            if worth > 0.0 {
                units[self.state(value).class.bank()] += u32::from(self.state(value).width);
                candidates.push((worth, value));
            } else {
                self.out.is_spilled[value as usize] |= self.is_live(value);
            }
        }
        if calls > 0.0 || (0..2).any(|bank| units[bank] > self.banks[bank].capacity) {
            candidates = heaviest_first(candidates.iter().map(|it| it.0)).map(|at| candidates[at]).collect();
        }
        let start = info.points().start;
        for (worth, value) in candidates.drain(..) {
            let (bank, width) = (self.state(value).class.bank(), u32::from(self.state(value).width));
            // Beyond the callee-saved registers, a value must be worth a reload after each of the loop's calls.
            // A phi is likely to be dead, or to have become another value, by the time of those.
            let is_phi = problem.value(value).def_block == self.block;
            let room = if worth > calls || is_phi { self.banks[bank].capacity } else { problem.kept_by_calls(bank) };
            if self.banks[bank].load + width <= room {
                self.hold(value, Source::Entry, start..start + 2);
            } else {
                self.out.is_spilled[value as usize] = true;
            }
        }
        self.candidates = candidates;
    }

    fn arrives(&self, value: u32) -> bool {
        self.state(value).arrivals >= ARRIVING_SHARE
    }

    fn may_hold(&self, value: u32) -> bool {
        let furthest = match self.problem.value(value).recipe {
            Some(_) if self.problem.block(self.block).header == NONE => FURTHEST_CARRIED,
            _ if self.out.list.len() > MANY_SEGMENTS && self.out.is_spilled[value as usize] => FURTHEST_PAST_BUDGET,
            _ => NEVER,
        };
        let is_near = if furthest == NEVER { self.is_live(value) } else { self.next_use(value) <= furthest };
        is_near && !self.liveness.is_untracked[value as usize]
    }

    /// What a register at the start of the block is worth to a value, and zero if it is not to have one.
    fn worth(&self, value: u32) -> f32 {
        let (info, about, state) = (self.problem.block(self.block), self.problem.value(value), self.state(value));
        let if_arriving = |worth: f32| if self.arrives(value) { worth } else { 0.0 };
        match about.recipe {
            _ if !self.may_hold(value) => 0.0,
            _ if !info.is_header() => if_arriving(state.arrivals + 1.0 / (self.next_use(value) + 2.0)),
            // Nor is a constant carried through a loop that does not use it.
            Some(_) if state.uses == 0.0 && info.outer_header == NONE => 0.0,
            _ if state.uses <= info.entries => if_arriving(state.uses.max(info.entries / 4.0).max(f32::MIN_POSITIVE)),
            Some(_) => state.uses * RECIPE_COST * f32::from(about.cost),
            None if about.def_block == self.block => 2.0 * state.uses,
            None => state.uses,
        }
    }

    /// The share of the block's entries that come by an edge of this frequency.
    fn share(&self, frequency: f32) -> f32 {
        let entries = self.problem.block(self.block).entries;
        if entries > 0.0 { frequency / entries } else { 1.0 }
    }

    fn weigh_arrivals(&mut self, live: &[u32]) {
        let (problem, block) = (self.problem, self.block);
        live.iter().for_each(|&value| self.states[value as usize].arrivals = 0.0);
        for edge in problem.edges_in(block).filter(|edge| edge.from < block) {
            let share = self.share(edge.frequency);
            self.out.exits(edge.from).iter().for_each(|&value| self.states[value as usize].arrivals += share);
        }
    }

    fn weigh_phis(&mut self, phis: &[u32]) {
        let (problem, block) = (self.problem, self.block);
        phis.iter().for_each(|&phi| self.states[phi as usize].arrivals = 0.0);
        for edge in problem.edges_in(block).filter(|edge| !phis.is_empty() && edge.from < block) {
            let share = self.share(edge.frequency);
            for (&phi, &arg) in phis.iter().zip(problem.args_of(edge)) {
                let is_held = || self.out.exits(edge.from).contains(&arg);
                if !self.out.is_spilled[arg as usize] || problem.value(arg).recipe.is_some() || is_held() {
                    self.states[phi as usize].arrivals += share;
                }
            }
        }
    }

    /// Sums how often the loop that this block heads uses each value. Gives how often it calls.
    fn weigh_loop(&mut self, live: &[u32], phis: &[u32]) -> f32 {
        let (problem, header) = (self.problem, self.problem.block(self.block));
        live.iter().chain(phis).for_each(|&value| self.states[value as usize].uses = 0.0);
        let steps = problem.block(header.loop_end - 1).steps.end - header.steps.start;
        let left = self.scan_budget.checked_sub(steps as usize);
        self.scan_budget = left.unwrap_or(self.scan_budget);
        let mut calls = 0.0;
        for block in self.block..if left.is_some() { header.loop_end } else { self.block + 1 } {
            let info = problem.block(block);
            for operand in &problem.operands[problem.operand_range(block)] {
                self.states[operand.value as usize].uses += info.frequency;
            }
            for edge in problem.edges_out(block) {
                problem.args_of(edge).iter().for_each(|&arg| self.states[arg as usize].uses += edge.frequency / 8.0);
            }
            calls += if info.has_call { info.frequency } else { 0.0 };
        }
        calls
    }
}
