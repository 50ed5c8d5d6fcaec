//! Renumbering a function so that its ids are dense again.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};

use super::{BlockData, Function, NO_USE, Node};
use crate::graph::reverse_postorder;
use crate::{Block, Op, Value};

impl Function {
    /// Drops what has been removed or cannot be reached, and numbers the rest in reverse postorder. Every `Value`
    /// and `Block` held from before is stale; slots keep their ids.
    pub fn compact(&mut self) {
        self.remove_unreachable_blocks();
        let blocks = self.renumber_blocks();
        let old_nodes = std::mem::take(&mut self.nodes);
        let old_origins = std::mem::take(&mut self.origins);
        let old_operands = std::mem::take(&mut self.operands);
        let live = old_nodes.values().filter(|node| node.block.is_some() || node.use_count > 0).count();
        self.links = Vec::new();
        self.reserve(live + live / 4);
        self.leaves.clear();
        self.addresses.clear();

        let mut values = vec![PackedOption::<Value>::default(); old_nodes.len()];
        let mut carry_over = |func: &mut Self, old: Value, node: Node| {
            func.origins.push(old_origins[old]);
            let new = func.nodes.push(Node { first_use: NO_USE, use_count: 0, ..node });
            values[old.index()] = new.into();
            new
        };
        for index in 0..self.params.len() {
            self.params[index] = carry_over(self, self.params[index], old_nodes[self.params[index]]);
        }
        for block in self.blocks.keys() {
            let (mut cursor, mut prev) = (self.blocks[block].first, PackedOption::default());
            self.blocks[block].first = self.nodes.next_key().into();
            while let Some(old) = cursor.expand() {
                cursor = old_nodes[old].next;
                let next = cursor.map(|_| Value::new(self.nodes.len() + 1)).into();
                prev = carry_over(self, old, Node { block: block.into(), prev, next, ..old_nodes[old] }).into();
            }
            self.blocks[block].last = prev;
        }

        for inst in (self.params.len()..self.nodes.len()).map(Value::new) {
            let node = &mut self.nodes[inst];
            let first = std::mem::replace(&mut node.first_operand, self.operands.len() as u32);
            let args = &old_operands[first as usize..][..node.operand_count as usize];
            for &old in args {
                let new = values[old.index()].expand().unwrap_or_else(|| {
                    let op = match old_nodes[old].op {
                        Op::BlockAddress(block) => Op::BlockAddress(blocks[block.index()].unwrap()),
                        op => op,
                    };
                    debug_assert!(op.is_leaf(), "{old} is used after its removal");
                    values[old.index()] = self.leaf(op, old_nodes[old].ty).into();
                    values[old.index()].unwrap()
                });
                self.push_operand(inst, new);
            }
            if self.is_phi(inst) {
                self.pad_operands(inst, args.len());
            }
        }
    }

    /// Returns the new id of each block. Their instructions are left as they were.
    fn renumber_blocks(&mut self) -> Vec<PackedOption<Block>> {
        let mut order = reverse_postorder(self);
        order.extend(self.blocks().filter(|&block| block != self.entry() && self.preds(block).is_empty()));
        let mut new_ids = vec![PackedOption::default(); self.blocks.len()];
        order.iter().enumerate().for_each(|(place, old)| new_ids[old.index()] = Block::new(place).into());
        let renumbered = |&old: &Block| {
            let mut data: BlockData = std::mem::take(&mut self.blocks[old]);
            for edges in [&mut data.preds, &mut data.succs] {
                edges.iter_mut().for_each(|block| *block = new_ids[block.index()].unwrap());
            }
            data
        };
        self.blocks = PrimaryMap::from_iter(order.iter().map(renumbered));
        self.cfg_version += 1;
        self.swept_version = self.cfg_version;
        new_ids
    }
}
