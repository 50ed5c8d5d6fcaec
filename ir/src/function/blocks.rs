//! Making, joining and removing blocks and edges.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{BlockData, Case, Function, Loc, Position};
use crate::{Block, Op, Type, Value};

impl Function {
    pub fn add_block(&mut self) -> Block {
        self.cfg_version += 1;
        self.blocks.push(BlockData::default())
    }

    /// Marks a block's address as taken. Such a block is never removed, merged away or duplicated.
    pub fn set_label(&mut self, block: Block, label: u32) {
        self.blocks[block].label = Some(label);
    }

    /// Ends a block. It becomes the last predecessor of each of the distinct `succs`, and the caller gives their
    /// phis an operand for it.
    pub fn terminate(&mut self, block: Block, op: Op, args: &[Value], succs: &[Block], loc: Loc) -> Value {
        debug_assert!(!self.is_terminated(block));
        self.cfg_version += 1;
        self.blocks[block].succs = succs.iter().copied().collect();
        succs.iter().for_each(|&succ| self.push_pred(succ, block));
        self.insert(Position::End(block), op, Type::Void, args, loc)
    }

    /// Ends a block with a switch, as `terminate` does. The values are distinct and zero-extended.
    pub fn terminate_with_switch(&mut self, block: Block, on: Value, default: Block, arms: &[(u64, Block)], loc: Loc) {
        let mut succs = vec![default];
        let mut indices = FxHashMap::from_iter([(default, 0)]);
        let mut cases = Vec::with_capacity(arms.len());
        for &(value, target) in arms.iter().filter(|&&(_, target)| target != default) {
            let successor = *indices.entry(target).or_insert_with(|| {
                succs.push(target);
                succs.len() as u32 - 1
            });
            cases.push(Case { value, successor });
        }
        cases.sort_unstable_by_key(|case| case.value);
        match succs.len() {
            1 => self.terminate(block, Op::Br, &[], &succs, loc),
            _ => {
                let op = self.switch_op(cases);
                self.terminate(block, op, &[on], &succs, loc)
            }
        };
    }

    /// The operation of a switch with these arms, which are in order of value.
    pub fn switch_op(&mut self, cases: Vec<Case>) -> Op {
        Op::Switch(self.switches.push(cases))
    }

    /// Removes a block's terminator, its edges, and the phi operands for them.
    pub fn remove_terminator(&mut self, block: Block) {
        self.cfg_version += 1;
        self.remove(self.terminator(block));
        for succ in std::mem::take(&mut self.blocks[block].succs) {
            self.remove_pred(succ, block);
        }
    }

    /// Makes the block go straight to one of its successors.
    pub fn keep_only_edge(&mut self, block: Block, kept: Block) {
        self.cfg_version += 1;
        self.rewrite(self.terminator(block), Op::Br, &[]);
        for succ in std::mem::replace(&mut self.blocks[block].succs, [kept][..].into()) {
            if succ != kept {
                self.remove_pred(succ, block);
            }
        }
    }

    /// Exchanges the targets of a conditional branch, for a caller that inverts its condition.
    pub fn swap_successors(&mut self, block: Block) {
        let branch = self.terminator(block);
        let Op::CondBr(odds) = self.op(branch) else { panic!("not a conditional branch") };
        self.set_op(branch, Op::CondBr(odds.map(|odds| odds.opposite())));
        self.blocks[block].succs.swap(0, 1);
        self.cfg_version += 1;
    }

    /// Sends the edge `from` → `old` to `new`, whose phis take `phi_args` on it.
    ///
    /// If `from` goes to `new` already the edges merge, and the caller has checked that the operands agree.
    pub fn redirect_edge(&mut self, from: Block, old: Block, new: Block, phi_args: &[Value]) {
        self.cfg_version += 1;
        let position = |block| self.succs(from).iter().position(|&succ| succ == block);
        let old_index = position(old).expect("no such edge");
        match position(new) {
            Some(_) if self.succs(from).len() == 2 => self.keep_only_edge(from, new),
            Some(new_index) => {
                self.merge_switch_edges(from, old_index, new_index);
                self.remove_pred(old, from);
            }
            None => {
                // In this order, since `from` has one hint for its place among predecessors.
                self.remove_pred(old, from);
                self.blocks[from].succs[old_index] = new;
                self.push_pred(new, from);
                self.push_phi_args(new, phi_args);
            }
        }
    }

    /// Gives each phi of a block its operand for a new predecessor.
    pub fn push_phi_args(&mut self, block: Block, args: &[Value]) {
        let mut cursor = self.first_inst(block);
        for &arg in args {
            let phi = cursor.expect("more operands than phis");
            self.push_phi_arg(phi, arg);
            cursor = self.next_inst(phi);
        }
    }

    /// What each phi of `block` takes from `pred`.
    pub fn edge_args(&self, pred: Block, block: Block) -> SmallVec<[Value; 8]> {
        let (mut args, mut index) = (SmallVec::new(), None);
        for phi in self.phis(block) {
            args.push(self.arg(phi, *index.get_or_insert_with(|| self.pred_index(block, pred))));
        }
        args
    }

    /// Whether an edge out of the block may be split or redirected.
    pub fn can_redirect(&self, from: Block) -> bool {
        self.op(self.terminator(from)) != Op::IndirectBr
    }

    /// Puts a new block on an edge.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let middle = self.add_block();
        self.insert(Position::End(middle), Op::Br, Type::Void, &[], self.loc(self.terminator(from)));
        *self.blocks[from].succs.iter_mut().find(|succ| **succ == to).expect("no such edge") = middle;
        self.rename_pred(to, from, middle);
        self.blocks[middle].preds.push(from);
        self.blocks[middle].succs.push(to);
        middle
    }

    /// Moves `inst` and all after it, with the outgoing edges, to a new block. The old one is left unterminated.
    pub fn split_block_before(&mut self, inst: Value) -> Block {
        let (old, new) = (self.block(inst), self.add_block());
        self.move_tail(inst, old, new);
        new
    }

    /// Appends a block to its only predecessor, of which it is the only successor.
    pub fn merge_into_pred(&mut self, block: Block) {
        let pred = self.preds(block)[0];
        while let Some(phi) = self.first_inst(block).filter(|&inst| self.is_phi(inst)) {
            self.replace(phi, self.arg(phi, 0));
        }
        self.remove_terminator(pred);
        self.move_tail(self.first_inst(block).expect("an empty block"), block, pred);
        self.blocks[block].removed = true;
    }

    /// Removes a block and its outgoing edges. Its predecessors, and the users of its values, must go too.
    pub fn remove_block(&mut self, block: Block) {
        if self.is_terminated(block) {
            self.remove_terminator(block);
        }
        while let Some(inst) = self.first_inst(block) {
            self.remove(inst);
        }
        self.blocks[block].removed = true;
        self.cfg_version += 1;
    }

    /// Removes the blocks that control cannot reach, but for an empty shell of each that has a label.
    pub fn remove_unreachable_blocks(&mut self) -> bool {
        if self.swept_version == self.cfg_version {
            return false;
        }
        let mut reached = vec![false; self.block_count()];
        let mut stack = Vec::with_capacity(self.block_count());
        stack.push(self.entry());
        reached[0] = true;
        while let Some(block) = stack.pop() {
            for &succ in self.succs(block) {
                if !std::mem::replace(&mut reached[succ.as_u32() as usize], true) {
                    stack.push(succ);
                }
            }
        }
        let is_shell = |block| {
            self.label(block).is_some()
                && self.first_inst(block).is_some_and(|inst| matches!(self.op(inst), Op::Unreachable))
        };
        let dead: Vec<_> =
            self.blocks().filter(|&block| !reached[block.as_u32() as usize] && !is_shell(block)).collect();
        for &block in &dead {
            self.remove_block(block);
            if self.label(block).is_some() {
                self.blocks[block].removed = false;
                self.terminate(block, Op::Unreachable, &[], &[], Loc::default());
            }
        }
        self.swept_version = self.cfg_version;
        !dead.is_empty()
    }

    fn move_tail(&mut self, first: Value, from: Block, to: Block) {
        let (kept, joined, last) = (self.nodes[first].prev, self.blocks[to].last, self.blocks[from].last);
        *self.link_after(from, kept.expand()) = None.into();
        *self.link_after(to, joined.expand()) = first.into();
        (self.blocks[from].last, self.nodes[first].prev, self.blocks[to].last) = (kept, joined, last);
        let mut cursor = Some(first);
        while let Some(node) = cursor.map(|inst| &mut self.nodes[inst]) {
            (node.block, cursor) = (to.into(), node.next.expand());
        }
        let succs = std::mem::take(&mut self.blocks[from].succs);
        succs.iter().for_each(|&succ| self.rename_pred(succ, from, to));
        self.blocks[to].succs = succs;
        self.cfg_version += 1;
    }

    fn push_pred(&mut self, block: Block, pred: Block) {
        self.blocks[block].preds.push(pred);
        self.hint_at(block, self.preds(block).len() - 1);
    }

    fn rename_pred(&mut self, block: Block, old: Block, new: Block) {
        let index = self.pred_index(block, old);
        self.blocks[block].preds[index] = new;
        self.hint_at(block, index);
    }

    fn hint_at(&mut self, block: Block, index: usize) {
        const FEW: usize = 8;
        if let Some(&pred) = self.preds(block).get(index).filter(|_| index >= FEW) {
            self.blocks[pred].place_hint = index as u32;
        }
    }

    fn remove_pred(&mut self, block: Block, pred: Block) {
        let index = self.pred_index(block, pred);
        self.blocks[block].preds.swap_remove(index);
        self.hint_at(block, index);
        let mut cursor = self.first_inst(block);
        while let Some(phi) = cursor.filter(|&inst| self.is_phi(inst)) {
            self.swap_remove_arg(phi, index);
            cursor = self.next_inst(phi);
        }
    }

    /// Drops successor `old` of a switch, whose arms go to successor `new`.
    fn merge_switch_edges(&mut self, block: Block, old: usize, new: usize) {
        let Op::Switch(id) = self.op(self.terminator(block)) else { panic!("edges of a computed goto are fixed") };
        let succs = &mut self.blocks[block].succs;
        // The default has to stay first.
        let (kept, dropped) = (old.min(new), old.max(new));
        succs[kept] = succs[new];
        succs.swap_remove(dropped);
        let (kept, dropped, moved) = (kept as u32, dropped as u32, succs.len() as u32);
        self.switches[id].retain_mut(|case| {
            if case.successor == dropped {
                case.successor = kept;
            } else if case.successor == moved {
                case.successor = dropped;
            }
            case.successor != 0
        });
    }
}
