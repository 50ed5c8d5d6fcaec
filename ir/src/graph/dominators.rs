//! The dominator tree, by the iterative method of Cooper, Harvey and Kennedy.

use cranelift_entity::EntityRef;

use super::{Graph, reverse_postorder};
use crate::Block;

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub struct Dominators {
    order: Vec<Block>,
    /// Each block's place in `order`, which indexes the other tables.
    rank: Vec<u32>,
    parent: Vec<u32>,
    /// The range of `preorder` that a block dominates.
    subtree: Vec<(u32, u32)>,
    preorder: Vec<Block>,
}

impl Dominators {
    pub fn new(graph: &impl Graph) -> Self {
        let order = reverse_postorder(graph);
        let mut rank = vec![UNREACHED; graph.block_count()];
        order.iter().zip(0..).for_each(|(block, place)| rank[block.index()] = place);
        let parent = immediate_dominators(graph, &order, &rank);

        // Parents come before their children in `order`, so two sweeps lay the tree out.
        let mut sizes = vec![1; order.len()];
        (1..order.len()).rev().for_each(|at| sizes[parent[at] as usize] += sizes[at]);
        let mut subtree = vec![(0, 1); order.len()];
        let mut preorder = order.clone();
        for at in 1..order.len() {
            let start = subtree[parent[at] as usize].1;
            subtree[parent[at] as usize].1 += sizes[at];
            subtree[at] = (start, start + 1);
            preorder[start as usize] = order[at];
        }
        Self { order, rank, parent, subtree, preorder }
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A reachable block's place in `order`.
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.rank[block.index()]
    }

    /// The reachable blocks, each followed at once by those it dominates. Siblings are in reverse postorder.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// A reachable block's place in `preorder`, and the place after the last block that it dominates.
    #[inline]
    pub fn preorder_range(&self, block: Block) -> (u32, u32) {
        self.subtree[self.rank(block) as usize]
    }

    /// False for blocks that were added since.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank.get(block.index()).is_some_and(|&rank| rank != UNREACHED)
    }

    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        (self.is_reachable(block) && block.index() != 0)
            .then(|| self.order[self.parent[self.rank(block) as usize] as usize])
    }

    /// A reachable block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.is_reachable(a) && self.is_reachable(b) && {
            let (start, end) = self.preorder_range(a);
            (start..end).contains(&self.preorder_range(b).0)
        }
    }

    /// The deepest block that dominates two reachable blocks.
    pub fn common(&self, a: Block, b: Block) -> Block {
        let (mut upper, lower) = if self.rank(a) < self.rank(b) { (a, b) } else { (b, a) };
        while !self.dominates(upper, lower) {
            upper = self.parent(upper).expect("the entry dominates every block");
        }
        upper
    }
}

fn immediate_dominators(graph: &impl Graph, order: &[Block], rank: &[u32]) -> Vec<u32> {
    let mut parent = vec![UNREACHED; order.len()];
    parent[0] = 0;
    // A block on a path that this block's search has walked already is known to lie under its answer so far.
    let mut walked = vec![0u64; order.len()];
    let mut search = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (at, &block) in order.iter().enumerate().skip(1) {
            search += 1;
            let mut best = UNREACHED;
            for pred in graph.preds(block) {
                let mut finger = rank[pred.index()];
                if finger == UNREACHED || parent[finger as usize] == UNREACHED {
                    continue;
                }
                if best == UNREACHED {
                    best = finger;
                }
                while finger != best && walked[finger as usize] != search {
                    let deeper = if finger > best { &mut finger } else { &mut best };
                    walked[*deeper as usize] = search;
                    *deeper = parent[*deeper as usize];
                }
            }
            changed |= std::mem::replace(&mut parent[at], best) != best;
        }
    }
    parent
}
