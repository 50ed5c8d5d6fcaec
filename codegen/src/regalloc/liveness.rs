//! Which values are live into each block, and how soon each is next used.
//!
//! The next-use distance is kept as an *urgency*, which halves every `HALF_LIFE` steps. Urgencies can be averaged over
//! a block's successors by their chances, so a use on a rare path counts as far away, as does one after the loop.

use super::NONE;
use super::groups::Groups;
use super::problem::{Problem, indices};

const HALF_LIFE: f32 = 24.0;
const LEAVING_LOOP: f32 = 1.0 / 256.0;
const LEAST_URGENCY: f32 = 1e-30;
/// The live sets may hold this many entries per step. Past that, values that span many blocks stay in memory.
const ENTRIES_PER_STEP: usize = 64;
const BLOCKS_PAST_BUDGET: usize = 32;

pub(super) struct Liveness {
    /// By block, in rising order, without its phis.
    values: Groups,
    /// Beside `values.items`.
    urgencies: Vec<f32>,
    /// Beside `Problem::phis`.
    phi_urgencies: Vec<f32>,
    /// Values that are in no live set, though live in many blocks. They are stored where they are defined, are never in
    /// a register between blocks, and share their slot with nothing.
    pub is_untracked: Vec<bool>,
}

/// The distance in steps that an urgency stands for. A float's bits are nearly its logarithm.
#[inline]
pub(super) fn distance(urgency: f32) -> f32 {
    1f32.to_bits().saturating_sub(urgency.to_bits()) as f32 * (HALF_LIFE / (1 << 23) as f32)
}

#[inline]
fn urgency(steps: u32) -> f32 {
    f32::from_bits(1f32.to_bits() - steps.min(2000) * ((1 << 23) / HALF_LIFE as u32))
}

impl Liveness {
    pub fn new(problem: &Problem) -> Self {
        let mut is_untracked = vec![false; problem.values.len()];
        let pairs = live_pairs(problem, &mut is_untracked);
        let values = Groups::new(problem.blocks.len(), pairs.iter().copied());
        let (urgencies, phi_urgencies) =
            (vec![LEAST_URGENCY; values.items.len()], vec![LEAST_URGENCY; problem.phis.len()]);
        let mut this = Self { values, urgencies, phi_urgencies, is_untracked };
        let has_cycles = problem.edges.iter().any(|edge| edge.to <= edge.from);
        let mut scratch = vec![0.0; problem.values.len()];
        let mut touched = Vec::new();
        for _ in 0..if has_cycles { 2 } else { 1 } {
            for block in (1..problem.blocks.len() as u32).rev() {
                this.update_urgencies(problem, block, &mut scratch, &mut touched);
            }
        }
        this
    }

    #[inline]
    pub fn live_in(&self, block: u32) -> &[u32] {
        &self.values[block]
    }

    pub fn is_live_in(&self, block: u32, value: u32) -> bool {
        self.live_in(block).binary_search(&value).is_ok()
    }

    /// Adds to `urgencies` those of the values live out of a block. Each that was zero is put on `touched`.
    pub fn add_live_out(&self, problem: &Problem, block: u32, urgencies: &mut [f32], touched: &mut Vec<u32>) {
        let header = problem.block(block).header;
        for edge in problem.edges_out(block) {
            let leaves = header != NONE && !(header..problem.block(header).loop_end).contains(&edge.to);
            let weight = if leaves { edge.chance * LEAVING_LOOP } else { edge.chance };
            let mut add = |value: u32, urgency: f32| {
                let total = &mut urgencies[value as usize];
                if *total == 0.0 {
                    touched.push(value);
                }
                *total += (weight * urgency).max(LEAST_URGENCY);
            };
            let live = self.values[edge.to].iter().zip(&self.urgencies[self.values.range(edge.to)]);
            live.for_each(|(&value, &it)| add(value, it));
            let phis = &self.phi_urgencies[indices(&problem.block(edge.to).phis)];
            for (&arg, &urgency) in
                problem.args_of(edge).iter().zip(phis).filter(|(arg, _)| !problem.is_transient(**arg))
            {
                add(arg, urgency);
            }
        }
    }

    fn update_urgencies(&mut self, problem: &Problem, block: u32, scratch: &mut [f32], touched: &mut Vec<u32>) {
        let info = problem.block(block);
        self.add_live_out(problem, block, scratch, touched);
        let decay = urgency(info.steps.len() as u32);
        touched
            .iter()
            .for_each(|&value| scratch[value as usize] = (scratch[value as usize] * decay).max(LEAST_URGENCY));
        for step in info.steps.clone().rev() {
            for operand in problem.operands_of(step).iter().filter(|operand| !operand.role.is_def()) {
                touched.push(operand.value);
                scratch[operand.value as usize] = urgency(step - info.steps.start);
            }
        }
        for at in self.values.range(block) {
            self.urgencies[at] = scratch[self.values.items[at] as usize];
        }
        for at in indices(&info.phis) {
            self.phi_urgencies[at] = scratch[problem.phis[at] as usize];
        }
        touched.drain(..).for_each(|value| scratch[value as usize] = 0.0);
    }
}

/// `(block, value)` for each value that is live into a block, found by walking up from its uses.
fn live_pairs(problem: &Problem, is_untracked: &mut [bool]) -> Vec<(u32, u32)> {
    let mut uses = Vec::new();
    for block in 1..problem.blocks.len() as u32 {
        let operands = problem.operands[problem.operand_range(block)].iter().map(|operand| &operand.value);
        let args = problem.edges_out(block).iter().flat_map(|edge| problem.args_of(edge));
        let is_from_above = |&&value: &&u32| ![block, NONE].contains(&problem.value(value).def_block);
        uses.extend(operands.chain(args).filter(is_from_above).map(|&value| (value, block)));
    }
    let uses = Groups::new(problem.values.len(), uses.iter().copied());
    let budget = ENTRIES_PER_STEP * problem.steps.len();
    let (mut pairs, mut stack) = (Vec::with_capacity(8 * problem.blocks.len()), Vec::new());
    let mut visitor = vec![NONE; problem.blocks.len()];
    for value in (0..problem.values.len() as u32).filter(|&value| !uses[value].is_empty()) {
        let first = pairs.len();
        let limit = if first > budget { first + BLOCKS_PAST_BUDGET } else { usize::MAX };
        visitor[problem.value(value).def_block as usize] = value;
        stack.extend_from_slice(&uses[value]);
        while let Some(block) = stack.pop() {
            if std::mem::replace(&mut visitor[block as usize], value) == value {
                continue;
            }
            pairs.push((block, value));
            if pairs.len() + problem.edge_numbers_in(block).len() > limit {
                pairs.truncate(first);
                stack.clear();
                is_untracked[value as usize] = true;
                break;
            }
            stack.extend(problem.edges_in(block).map(|edge| edge.from));
        }
    }
    pairs
}
