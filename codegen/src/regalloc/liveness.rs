//! Which values are live into each block, and how soon each is next used.
//!
//! The next-use distance is kept as an *urgency*, which halves every `HALF_LIFE` steps. Urgencies can be averaged over
//! a block's successors by their chances, so a use on a rare path counts as far away, as does one after the loop.

use std::ops::Range;

use super::NONE;
use super::groups::Groups;
use super::problem::{Problem, indices};

const HALF_LIFE: f32 = 24.0;
const LEAVING_LOOP: f32 = 1.0 / 256.0;
const LEAST_URGENCY: f32 = 1e-24;
/// Values are followed this many at a time, as the bits of a word.
const BATCH: usize = 64;
/// The live sets may hold this many entries for each of the first steps, and for each further one. Past that, a value
/// that needs more than a few stays in memory.
const FIRST_STEPS: usize = 32_000;
const ENTRIES_PER_STEP: [usize; 2] = [64, 12];
const ENTRIES_PAST_BUDGET: usize = 96;

pub(super) struct Liveness {
    /// Block by block, in rising order, without the block's phis.
    values: Vec<u32>,
    starts: Vec<u32>,
    /// Beside `values`.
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
        let mut this = Self {
            values: Vec::new(),
            starts: vec![0; problem.blocks.len() + 2],
            urgencies: Vec::new(),
            phi_urgencies: vec![LEAST_URGENCY; problem.phis.len()],
            is_untracked: vec![false; problem.values.len()],
        };
        if problem.blocks.len() > 1 {
            this.find_live_sets(problem);
            this.urgencies = vec![LEAST_URGENCY; this.values.len()];
            if !problem.is_hasty {
                this.find_urgencies(problem);
            }
        }
        this
    }

    #[inline]
    fn range(&self, block: u32) -> Range<usize> {
        self.starts[block as usize] as usize..self.starts[block as usize + 1] as usize
    }

    #[inline]
    pub fn live_in(&self, block: u32) -> &[u32] {
        &self.values[self.range(block)]
    }

    pub fn is_live_in(&self, block: u32, value: u32) -> bool {
        self.live_in(block).binary_search(&value).is_ok()
    }

    /// Visits each value that is live out of a block once for each edge, with that edge's share of its urgency.
    #[inline]
    pub fn live_out(&self, problem: &Problem, block: u32, mut visit: impl FnMut(u32, f32)) {
        let header = problem.block(block).header;
        for edge in problem.edges_out(block) {
            let leaves = header != NONE && !(header..problem.block(header).loop_end).contains(&edge.to);
            let weight = if leaves { edge.chance * LEAVING_LOOP } else { edge.chance };
            let (live, phis) = (self.range(edge.to), indices(&problem.block(edge.to).phis));
            for (&value, &urgency) in self.values[live.clone()].iter().zip(&self.urgencies[live]) {
                visit(value, weight * urgency);
            }
            for (&arg, &urgency) in problem.args_of(edge).iter().zip(&self.phi_urgencies[phis]) {
                visit(arg, weight * urgency);
            }
        }
    }

    fn find_live_sets(&mut self, problem: &Problem) {
        let (mut ranks, mut uses) = (vec![0; problem.values.len()], Vec::with_capacity(problem.steps.len()));
        for block in 1..problem.blocks.len() as u32 {
            let mut note = |value: u32| {
                if ![block, NONE].contains(&problem.value(value).def_block) {
                    ranks[value as usize] = 1;
                    uses.push((value, block));
                }
            };
            problem.operands[problem.operand_range(block)].iter().for_each(|operand| note(operand.value));
            problem.edges_out(block).iter().for_each(|edge| problem.args_of(edge).iter().for_each(|&arg| note(arg)));
        }
        // A value's rank is its place among those that are used outside their blocks.
        let (mut ranked, mut count) = (vec![0; problem.values.len()], 0);
        for (rank, value) in ranks.iter_mut().zip(0..) {
            ranked[count as usize] = value;
            count += std::mem::replace(rank, count);
        }
        ranked.truncate(count as usize);
        uses.iter_mut().for_each(|(value, _)| *value = ranks[*value as usize]);
        if ranked.len() > BATCH {
            let batches = uses.iter().zip(0..).map(|(&(rank, _), at)| (rank / BATCH as u32, at));
            let by_batch = Groups::new(ranked.len().div_ceil(BATCH), batches);
            uses = by_batch.items.iter().map(|&at| uses[at as usize]).collect();
        }
        let mut search = Search {
            problem,
            blocks: vec![BlockBits::default(); problem.blocks.len()],
            reached: Vec::with_capacity(problem.blocks.len()),
            budget: ENTRIES_PER_STEP[0] * problem.steps.len().min(FIRST_STEPS)
                + ENTRIES_PER_STEP[1] * problem.steps.len().saturating_sub(FIRST_STEPS),
        };
        let (mut found, mut uses) = (Vec::with_capacity(problem.blocks.len()), &uses[..]);
        for (batch, first) in ranked.chunks(BATCH).zip((0..).step_by(BATCH)) {
            let count = uses.partition_point(|&(rank, _)| rank < first + BATCH as u32);
            let own = uses.split_off(..count).expect("within the slice");
            if search.run(batch, first, own, &mut found) {
                continue;
            }
            let blocks = Groups::new(batch.len(), own.iter().map(|&(rank, block)| (rank - first, block)));
            for (value, at) in batch.chunks(1).zip(0..) {
                let own: Vec<_> = blocks[at].iter().map(|&block| (0, block)).collect();
                self.is_untracked[value[0] as usize] = !search.run(value, 0, &own, &mut found);
            }
        }
        // Each block's start is one place on, and moves to its end as the block is filled.
        found.iter().for_each(|&(block, _, bits)| self.starts[block as usize + 2] += bits.count_ones());
        (2..self.starts.len()).for_each(|block| self.starts[block] += self.starts[block - 1]);
        self.values = vec![0; self.starts[problem.blocks.len() + 1] as usize];
        for (block, batch, mut bits) in found {
            let next = &mut self.starts[block as usize + 1];
            while bits != 0 {
                self.values[*next as usize] = batch[bits.trailing_zeros() as usize];
                (*next, bits) = (*next + 1, bits & (bits - 1));
            }
        }
    }

    /// Goes backwards, and twice through each cycle.
    fn find_urgencies(&mut self, problem: &Problem) {
        let mut scratch = vec![0.0; problem.values.len()];
        for _ in 0..1 + u32::from(problem.is_irreducible) {
            for block in (1..problem.blocks.len() as u32).rev() {
                self.update_urgencies(problem, block, &mut scratch);
                let info = problem.block(block);
                if info.outer_header == NONE && !problem.is_irreducible {
                    (block..info.loop_end).rev().for_each(|it| self.update_urgencies(problem, it, &mut scratch));
                }
            }
        }
    }

    fn update_urgencies(&mut self, problem: &Problem, block: u32, scratch: &mut [f32]) {
        let (info, live) = (problem.block(block), self.range(block));
        self.values[live.clone()].iter().for_each(|&value| scratch[value as usize] = 0.0);
        problem.phis_of(block).iter().for_each(|&value| scratch[value as usize] = 0.0);
        let decay = urgency(info.steps.len() as u32);
        self.live_out(problem, block, |value, urgency| scratch[value as usize] += decay * urgency);
        for operand in problem.operands[problem.operand_range(block)].iter().rev() {
            scratch[operand.value as usize] = urgency(operand.step - info.steps.start);
        }
        let keep = |(urgency, &value): (&mut f32, &u32)| *urgency = scratch[value as usize].max(LEAST_URGENCY);
        self.urgencies[live.clone()].iter_mut().zip(&self.values[live]).for_each(keep);
        self.phi_urgencies[indices(&info.phis)].iter_mut().zip(problem.phis_of(block)).for_each(keep);
    }
}

/// Walks up from the uses of a batch of values to their definitions.
struct Search<'a> {
    problem: &'a Problem,
    blocks: Vec<BlockBits>,
    /// The blocks that some value of the batch is live into.
    reached: Vec<u32>,
    budget: usize,
}

#[derive(Clone, Copy, Default)]
struct BlockBits {
    defined: u64,
    /// Used in the block or live out of it.
    needed: u64,
    live_in: u64,
}

impl BlockBits {
    fn unseen(&self) -> u64 {
        self.needed & !(self.defined | self.live_in)
    }
}

impl Search<'_> {
    /// `uses` are ranks, from `first` up, and blocks, the last block last. Adds to `found` which of the batch are live
    /// into each block, and says whether the budget allowed that.
    fn run<'b>(
        &mut self,
        batch: &'b [u32],
        first: u32,
        uses: &[(u32, u32)],
        found: &mut Vec<(u32, &'b [u32], u64)>,
    ) -> bool {
        let problem = self.problem;
        let homes = batch.iter().map(|&value| problem.value(value).def_block);
        homes.clone().enumerate().for_each(|(bit, home)| self.blocks[home as usize].defined |= 1 << bit);
        uses.iter().for_each(|&(rank, block)| self.blocks[block as usize].needed |= 1 << (rank - first));
        let (top, mut block) = (homes.clone().min().unwrap_or(0), uses.last().map_or(0, |&(_, block)| block));
        let (limit, mut work) = (self.budget.max(ENTRIES_PAST_BUDGET * batch.len()), 0);
        while block > top && work < limit {
            let (bits, mut next) = (&mut self.blocks[block as usize], block - 1);
            let unseen = bits.unseen();
            work += 1;
            if unseen != 0 {
                self.reached.extend((bits.live_in == 0).then_some(block));
                bits.live_in |= unseen;
                work += unseen.count_ones() as usize + problem.edge_numbers_in(block).len();
                for edge in problem.edges_in(block).take(limit) {
                    let before = &mut self.blocks[edge.from as usize];
                    before.needed |= unseen;
                    next = if before.unseen() != 0 { next.max(edge.from) } else { next };
                }
            }
            block = next;
        }
        let is_whole = work < limit;
        self.budget = self.budget.saturating_sub(work);
        for block in self.reached.drain(..) {
            let bits = std::mem::take(&mut self.blocks[block as usize].live_in);
            if is_whole {
                found.push((block, batch, bits));
            }
            problem.edges_in(block).take(limit).for_each(|edge| self.blocks[edge.from as usize].needed = 0);
        }
        uses.iter().for_each(|&(_, block)| self.blocks[block as usize].needed = 0);
        homes.for_each(|home| self.blocks[home as usize].defined = 0);
        is_whole
    }
}
