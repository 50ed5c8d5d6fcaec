//! Dominators of the blocks lowered so far, kept as a forest in which every block that may be entered later is a root.
//!
//! Every path from an ancestor of a block to that block runs through blocks that were begun between the two. A search
//! for a variable can therefore leap over any stretch that does not write it, in logarithmic time by Myers' jump
//! pointers.

use cranelift_entity::{EntityRef, SecondaryMap};
use minicc_ir::Block;

#[derive(Clone, Copy)]
struct Link {
    /// Its place in the order of lowering.
    order: u32,
    depth: u32,
    /// For a root, itself.
    parent: Block,
    jump: Block,
}

/// The entry block's link.
impl Default for Link {
    fn default() -> Self {
        Self { order: 0, depth: 0, parent: Block::new(0), jump: Block::new(0) }
    }
}

#[derive(Default)]
pub struct Ancestry {
    links: SecondaryMap<Block, Link>,
    count: u32,
}

impl Ancestry {
    pub fn clear(&mut self) {
        self.links.clear();
        self.count = 0;
    }

    pub fn order(&self, block: Block) -> u32 {
        self.links[block].order
    }

    /// Adds the next block, with all its predecessors, or with none to make it a root.
    pub fn add(&mut self, block: Block, preds: &[Block]) {
        self.count += 1;
        let parent =
            preds.split_first().and_then(|(&first, rest)| rest.iter().try_fold(first, |a, &b| self.common(a, b)));
        let root = Link { order: self.count, depth: 0, parent: block, jump: block };
        self.links[block] = parent.map_or(root, |parent| {
            let near = self.links[parent];
            let far = self.links[near.jump];
            let is_balanced = near.depth - far.depth == far.depth - self.links[far.jump].depth;
            Link { depth: near.depth + 1, parent, jump: if is_balanced { far.jump } else { parent }, ..root }
        });
    }

    /// The block itself, or its earliest ancestor whose order is at least `floor`.
    pub fn climb(&self, mut block: Block, floor: u32) -> Block {
        loop {
            let Link { parent, jump, .. } = self.links[block];
            if parent == block || self.order(parent) < floor {
                return block;
            }
            block = if self.order(jump) >= floor { jump } else { parent };
        }
    }

    fn common(&self, mut a: Block, mut b: Block) -> Option<Block> {
        while a != b {
            let (earlier, later) = if self.order(a) < self.order(b) { (a, b) } else { (b, a) };
            let reached = self.climb(later, self.order(earlier));
            let parent = self.links[reached].parent;
            (a, b) = (earlier, if reached == earlier { earlier } else { (parent != reached).then_some(parent)? });
        }
        Some(a)
    }
}
