//! How often each block and edge runs per entry to the graph, by Wu and Larus's propagation.

use cranelift_entity::EntityRef;

use super::{Graph, Loops};
use crate::Block;

/// No loop is taken to run more often than this per entry.
const MOST_TRIPS: f32 = 256.0;
/// Loops with more blocks are not worth a sweep at every depth of a deep nest.
const SWEEP_BUDGET_PER_BLOCK: usize = 16;
const GUESSED_TRIPS: f32 = 8.0;

#[derive(Clone, Debug, Default)]
pub struct Frequencies {
    blocks: Vec<f32>,
    /// Each block's first entry in `chances`.
    first_edge: Vec<u32>,
    chances: Vec<f32>,
}

impl Frequencies {
    /// `weigh` fills in a positive weight for each successor of a block that has several.
    pub fn new(graph: &impl Graph, loops: &Loops, mut weigh: impl FnMut(Block, &mut [f32])) -> Self {
        let count = graph.block_count();
        let mut this =
            Self { blocks: vec![0.0; count], first_edge: vec![0; count], chances: Vec::with_capacity(2 * count) };
        for &block in loops.order() {
            let first = this.chances.len();
            this.first_edge[block.index()] = first as u32;
            this.chances.resize(first + graph.succs(block).len(), 1.0);
            if let weights @ [_, _, ..] = &mut this.chances[first..] {
                weigh(block, weights);
                let total: f32 = weights.iter().sum();
                weights.iter_mut().for_each(|weight| *weight /= total);
            }
        }
        let mut trips = vec![GUESSED_TRIPS; loops.inner_first().len()];
        let mut budget = SWEEP_BUDGET_PER_BLOCK * count;
        for id in loops.inner_first() {
            let Some(left) = budget.checked_sub(loops.blocks(id).len()) else { break };
            budget = left;
            trips[id.index()] = 1.0;
            let again = this.sweep(graph, loops, loops.blocks(id), &trips);
            trips[id.index()] = 1.0 / (1.0 - again).max(1.0 / MOST_TRIPS);
        }
        this.sweep(graph, loops, loops.order(), &trips);
        this
    }

    /// Pushes one entry through a region, and returns how much of it comes back to the start.
    fn sweep(&mut self, graph: &impl Graph, loops: &Loops, region: &[Block], trips: &[f32]) -> f32 {
        region.iter().for_each(|block| self.blocks[block.index()] = 0.0);
        self.blocks[region[0].index()] = 1.0;
        let end = loops.place(region[0]) + region.len() as u32;
        let mut again = 0.0;
        for &block in region {
            let scale = loops.headed_by(block).map_or(1.0, |id| trips[id.index()]);
            let runs = (self.blocks[block.index()] * scale).clamp(1e-12, 1e24);
            self.blocks[block.index()] = runs;
            let later = loops.place(block) + 1..end;
            for (&succ, chance) in
                graph.succs(block).iter().zip(&self.chances[self.first_edge[block.index()] as usize..])
            {
                if succ == region[0] {
                    again += runs * chance;
                } else if later.contains(&loops.place(succ)) {
                    self.blocks[succ.index()] += runs * chance;
                }
            }
        }
        again
    }

    /// Zero for a block that is unreachable or was added since.
    #[inline]
    pub fn block(&self, block: Block) -> f32 {
        self.blocks.get(block.index()).copied().unwrap_or(0.0)
    }

    /// The chance that a reachable block goes on to its successor number `index`.
    #[inline]
    pub fn chance(&self, block: Block, index: usize) -> f32 {
        self.chances[self.first_edge[block.index()] as usize + index]
    }

    #[inline]
    pub fn edge(&self, block: Block, index: usize) -> f32 {
        self.block(block) * self.chance(block, index)
    }
}
