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
    /// The edges that go no later in `order`, in order of their targets.
    retreating: Vec<(Block, Block)>,
}

impl Dominators {
    pub fn new(graph: &impl Graph) -> Self {
        let order = reverse_postorder(graph);
        let mut rank = vec![UNREACHED; graph.block_count()];
        order.iter().zip(0..).for_each(|(block, place)| rank[block.index()] = place);
        let mut this = Self { parent: vec![UNREACHED; order.len()], order, rank, ..Self::default() };
        this.parent[0] = 0;
        this.refine_parents(graph);
        this.lay_out();
        // The first sweep saw only the forward edges, which is enough if every other goes to a dominator.
        if !this.retreating.iter().all(|&(from, to)| this.dominates(to, from)) {
            while this.refine_parents(graph) {}
            this.lay_out();
        }
        this
    }

    /// Moves each block's parent up to what its predecessors have in common. Returns whether any moved.
    fn refine_parents(&mut self, graph: &impl Graph) -> bool {
        let (rank, parent, mut changed) = (&self.rank[..], &mut self.parent[..], false);
        // A block on a path that this block's search has walked already is known to lie under its answer so far.
        let mut walked = vec![0; parent.len()];
        self.retreating.clear();
        let entry = self.order[0];
        self.retreating.extend(
            graph.preds(entry).iter().filter(|pred| rank[pred.index()] != UNREACHED).map(|&pred| (pred, entry)),
        );
        for (&block, at) in self.order.iter().zip(0..).skip(1) {
            let mut best = UNREACHED;
            for &pred in graph.preds(block) {
                let mut finger = rank[pred.index()];
                if finger >= at {
                    self.retreating.extend((finger != UNREACHED).then_some((pred, block)));
                    if finger == UNREACHED || parent[finger as usize] == UNREACHED {
                        continue;
                    }
                }
                if best == UNREACHED {
                    best = finger;
                }
                while finger != best && walked[finger as usize] != at {
                    let deeper = finger.max(best) as usize;
                    walked[deeper] = at;
                    (finger, best) = if finger > best { (parent[deeper], best) } else { (finger, parent[deeper]) };
                }
            }
            changed |= std::mem::replace(&mut parent[at as usize], best) != best;
        }
        changed
    }

    /// Parents come before their children in `order`, so two sweeps lay the tree out.
    fn lay_out(&mut self) {
        // Until a block has its place, its range holds the size of its subtree.
        let mut subtree = vec![(0, 1); self.order.len()];
        for (at, &parent) in self.parent.iter().enumerate().skip(1).rev() {
            subtree[parent as usize].1 += subtree[at].1;
        }
        subtree[0] = (0, 1);
        self.preorder.clone_from(&self.order);
        for (at, (&parent, &block)) in self.parent.iter().zip(&self.order).enumerate().skip(1) {
            let start = subtree[parent as usize].1;
            subtree[parent as usize].1 += subtree[at].1;
            subtree[at] = (start, start + 1);
            self.preorder[start as usize] = block;
        }
        self.subtree = subtree;
    }

    /// The edges that close cycles, in order of their targets.
    pub(super) fn retreating_edges(&self) -> &[(Block, Block)] {
        &self.retreating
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
