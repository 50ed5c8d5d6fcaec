//! Renumbering a function so that its ids are dense again.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::{BlockData, Function, Position};
use crate::graph::reverse_postorder;
use crate::{Block, Op, Value};

impl Function {
    /// Drops what has been removed or cannot be reached, and numbers the rest in reverse postorder. Every `Value`
    /// and `Block` held from before is stale; slots keep their ids.
    pub fn compact(&mut self) {
        self.remove_unreachable_blocks();
        let mut order = reverse_postorder(self);
        order.extend(self.blocks().filter(|&block| block != self.entry() && self.preds(block).is_empty()));
        let old_nodes = std::mem::take(&mut self.nodes);
        let old_origins = std::mem::take(&mut self.origins);
        let mut old_blocks = std::mem::replace(&mut self.blocks, PrimaryMap::with_capacity(order.len()));
        let old_operands = std::mem::take(&mut self.operands);
        let live = old_nodes.values().filter(|node| node.block.is_some() || node.use_count > 0).count();
        self.nodes.reserve(live + live / 4);
        self.origins.reserve(live + live / 4);
        self.operands.reserve(2 * live);
        self.links = Vec::with_capacity(2 * live);
        self.leaves.clear();
        self.cfg_version += 1;
        self.swept_version = self.cfg_version;

        let mut blocks = SecondaryMap::<Block, PackedOption<Block>>::with_capacity(old_blocks.len());
        for &old in &order {
            let data = &mut old_blocks[old];
            let (preds, succs) = (std::mem::take(&mut data.preds), std::mem::take(&mut data.succs));
            blocks[old] = self
                .blocks
                .push(BlockData {
                    preds,
                    succs,
                    label: data.label,
                    place_hint: data.place_hint,
                    ..BlockData::default()
                })
                .into();
        }
        for data in self.blocks.values_mut() {
            data.preds.iter_mut().chain(&mut data.succs).for_each(|block| *block = blocks[*block].unwrap());
        }

        let mut values = SecondaryMap::<Value, PackedOption<Value>>::with_capacity(old_nodes.len());
        let mut carry_over = |func: &mut Self, old: Value| {
            let new = func.new_node(old_nodes[old].op, old_nodes[old].ty, old_origins[old].loc);
            (func.nodes[new].flags, func.origins[new]) = (old_nodes[old].flags, old_origins[old]);
            values[old] = new.into();
            new
        };
        for index in 0..self.params.len() {
            self.params[index] = carry_over(self, self.params[index]);
        }
        let mut insts = Vec::with_capacity(live);
        for &block in &order {
            for old in std::iter::successors(old_blocks[block].first.expand(), |&inst| old_nodes[inst].next.expand()) {
                let new = carry_over(self, old);
                self.attach(new, Position::End(blocks[block].unwrap()));
                insts.push((old_nodes[old].first_operand as usize, old_nodes[old].operand_count as usize, new));
            }
        }
        let mut args = Vec::new();
        for (first, count, inst) in insts {
            args.clear();
            for &old in &old_operands[first..first + count] {
                if values[old].is_none() {
                    let op = match old_nodes[old].op {
                        Op::BlockAddress(block) => Op::BlockAddress(blocks[block].unwrap()),
                        op => op,
                    };
                    debug_assert!(op.is_leaf(), "{old} is used after its removal");
                    values[old] = self.leaf(op, old_nodes[old].ty).into();
                }
                args.push(values[old].unwrap());
            }
            match self.op(inst) {
                Op::Phi => self.allocate_phi_operands(inst, &args, count.max(2)),
                _ => self.allocate_operands(inst, &args, count),
            }
        }
    }
}
