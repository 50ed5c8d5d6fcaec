//! Walking over instructions.

use std::iter::from_fn;

use super::Function;
use crate::{Block, Op, Value};

impl Function {
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> + Clone {
        let mut cursor = self.blocks[block].first;
        from_fn(move || cursor.expand().inspect(|&inst| cursor = self.nodes[inst].next))
    }

    #[inline]
    pub fn insts_reversed(&self, block: Block) -> impl Iterator<Item = Value> + Clone {
        let mut cursor = self.blocks[block].last;
        from_fn(move || cursor.expand().inspect(|&inst| cursor = self.nodes[inst].prev))
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + Clone {
        let mut cursor = self.blocks[block].first;
        from_fn(move || cursor.expand().filter(|&inst| self.is_phi(inst)).inspect(|&phi| cursor = self.nodes[phi].next))
    }

    /// Every instruction, block by block.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Value> {
        let (mut blocks, mut cursor) = (self.blocks.values(), None);
        from_fn(move || {
            let inst = cursor.or_else(|| blocks.find_map(|block| block.first.expand()))?;
            cursor = self.next_inst(inst);
            Some(inst)
        })
    }

    /// The instructions with some operations, in order of creation. Quicker than filtering `all_insts`.
    #[inline]
    pub fn insts_with(&self, is_wanted: impl Fn(Op) -> bool) -> impl Iterator<Item = Value> {
        self.nodes.iter().filter(move |(_, node)| is_wanted(node.op) && node.block.is_some()).map(|(inst, _)| inst)
    }

    /// Every call, in order of creation.
    pub fn call_insts(&self) -> impl Iterator<Item = Value> {
        self.insts_with(|op| matches!(op, Op::Call(_))).take(if self.calls.is_empty() { 0 } else { usize::MAX })
    }
}
