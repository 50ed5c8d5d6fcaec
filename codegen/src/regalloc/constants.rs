//! Dividing the uses of each recipe among values with small scopes.
//!
//! A recipe's value is like one that was spilled from the start and is cheap to reload. The spiller makes it at its
//! first use, keeps it while there is room, and makes it before a loop that uses it. So all that is decided here is how
//! far up it is live: nearby uses share a value, and a use that is hot in a loop has one that is live around the loop.

use super::NONE;
use super::problem::{Edge, Operand, Problem, ValueInfo, indices};
use crate::machine::Role;
use crate::prepare::Prepared;

/// Uses that are this many blocks apart, or fewer, share a value.
const NEARBY_BLOCKS: u32 = 12;
/// A use is hoisted from a loop if it runs this often per entry, and at least this often per trip.
const RUNS_PER_ENTRY: f32 = 1.2;
const RUNS_PER_TRIP: f32 = 0.02;
/// For each step of the function, how many blocks the values that are hoisted from loops may be live in.
const HOISTED_BLOCKS_PER_STEP: usize = 16;

struct Scopes<'a> {
    prepared: &'a Prepared,
    /// For each recipe, its latest value and the block at which that stops being shared.
    latest: Vec<(u32, u32)>,
    budget: usize,
}

pub(super) fn give_scopes(problem: &mut Problem, prepared: &Prepared) {
    let budget = HOISTED_BLOCKS_PER_STEP * problem.steps.len();
    let mut scopes = Scopes { prepared, latest: vec![(NONE, 0); problem.values.len()], budget };
    for block in 0..problem.blocks.len() as u32 {
        for at in problem.operand_range(block) {
            let Operand { value, role, .. } = problem.operands[at];
            if has_scope(problem.value(value), role == Role::Use) {
                problem.operands[at].value = scopes.value_for(problem, value, block);
            }
        }
        for edge in indices(&problem.block(block).edges) {
            let Edge { args, to, .. } = problem.edges[edge];
            for at in args as usize..args as usize + problem.block(to).phis.len() {
                if has_scope(problem.value(problem.phi_args[at]), false) {
                    problem.phi_args[at] = scopes.value_for(problem, problem.phi_args[at], block);
                }
            }
        }
    }
}

/// To copy a cheap constant into place would cost as much as to make it there.
fn has_scope(info: &ValueInfo, needs_register: bool) -> bool {
    info.recipe.is_some() && (needs_register || info.cost > 1)
}

/// The top of the scope for a use in `block`, and the block after the scope's end.
fn hoisted(problem: &Problem, prepared: &Prepared, block: u32) -> (u32, u32) {
    let (frequency, mut header) = (problem.block(block).frequency, problem.block(block).header);
    let mut reach = (block, block + NEARBY_BLOCKS);
    // A few levels are enough: each further one saves a tenth of what the last did.
    for _ in 0..4 {
        let Some(info) = (header != NONE).then(|| problem.block(header)) else { break };
        if frequency < RUNS_PER_ENTRY * info.entries || frequency < RUNS_PER_TRIP * info.frequency {
            break;
        }
        let above = prepared.dominators.parent(info.id).expect("the entry is in no loop");
        reach = (prepared.loops.place(above), info.loop_end.max(reach.1));
        header = info.outer_header;
    }
    reach
}

impl Scopes<'_> {
    fn value_for(&mut self, problem: &mut Problem, value: u32, block: u32) -> u32 {
        let (info, (latest, latest_end)) = (*problem.value(value), &mut self.latest[value as usize]);
        let (mut top, mut end) =
            if info.cost == 0 || problem.is_hasty { (block, block) } else { hoisted(problem, self.prepared, block) };
        if top != block {
            match self.budget.checked_sub(end.saturating_sub(top.max(*latest_end)) as usize) {
                Some(left) => self.budget = left,
                None => (top, end) = (block, block + NEARBY_BLOCKS),
            }
        }
        if block < *latest_end {
            let tops = [problem.value(*latest).def_block, top].map(|block| problem.block(block).id);
            let common = self.prepared.dominators.common(tops[0], tops[1]);
            problem.values[*latest as usize].def_block = self.prepared.loops.place(common);
        } else {
            *latest = problem.values.len() as u32;
            problem.values.push(ValueInfo { def_block: top, ..info });
        }
        *latest_end = end.max(*latest_end);
        *latest
    }
}
