//! Copying a region of blocks, within a function or into another. Constants are folded on the way, and blocks
//! that this cuts off are not copied.

use std::mem::discriminant;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use minicc_ir::{Block, Function, InlineSite, InlinedCall, Loc, Op, Position, Probability, Slot, Value};
use smallvec::SmallVec;

use super::loops::SimpleLoop;

use crate::pattern::Pattern;

/// Copies one region after another, reusing its tables.
#[derive(Default)]
pub struct Cloner {
    values: SecondaryMap<Value, PackedOption<Value>>,
    blocks: SecondaryMap<Block, BlockCopy>,
    mapped_values: Vec<Value>,
    mapped_blocks: Vec<Block>,
    /// The settled instructions of the region, and their copies.
    settled: Vec<(Value, Value)>,
    /// The copied returns of another function: each block, left unterminated, and its results.
    pub returns: Vec<(Block, SmallVec<[Value; 2]>)>,
}

#[derive(Clone, Default)]
struct BlockCopy {
    copy: PackedOption<Block>,
    in_region: bool,
    visited: bool,
    /// The original predecessor behind each of the copy's.
    preds: SmallVec<[Block; 4]>,
}

/// Another function to copy from, and where its slots and inlined calls went.
#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub body: &'a Function,
    pub first_slot: u32,
    pub site: InlineSite,
}

impl<'a> Callee<'a> {
    /// Gives `func` the callee's slots and record of inlined calls.
    pub fn adopt(func: &mut Function, body: &'a Function, call: InlinedCall) -> Self {
        let this = Self { body, first_slot: func.slots.len() as u32, site: func.inline_sites.push(call) };
        for &slot in body.slots.values() {
            func.slots.push(slot);
        }
        for inner in body.inline_sites.values() {
            func.inline_sites.push(InlinedCall { call: this.loc(inner.call), ..*inner });
        }
        this
    }

    fn loc(self, loc: Loc) -> Loc {
        let site = self.site.as_u32() + loc.inlined_at.expand().map_or(0, |inner| inner.as_u32() + 1);
        Loc { inlined_at: InlineSite::from_u32(site).into(), ..loc }
    }
}

impl Cloner {
    /// Forgets the last region.
    pub fn reset(&mut self) {
        self.mapped_values.drain(..).for_each(|value| self.values[value] = None.into());
        self.mapped_blocks.drain(..).for_each(|block| self.blocks[block] = BlockCopy::default());
        self.returns.clear();
    }

    /// Makes copies use `new` for `old`.
    pub fn substitute(&mut self, old: Value, new: Value) {
        self.values[old] = new.into();
        self.mapped_values.push(old);
    }

    /// What stands for a value of the same function in the copy.
    pub fn value(&self, old: Value) -> Value {
        self.values[old].expand().unwrap_or(old)
    }

    pub fn block(&self, old: Block) -> Option<Block> {
        self.blocks[old].copy.expand()
    }

    /// Copies a region, given in reverse postorder, and returns the copy of its first block.
    ///
    /// That block has no predecessors yet, and its phis are not copied: the caller has substituted them. Edges
    /// back to it, and edges out of the region, go to the original blocks, whose phis get their operands.
    pub fn copy(
        &mut self,
        func: &mut Function,
        callee: Option<Callee<'_>>,
        region: &[Block],
        is_reducible: bool,
    ) -> Block {
        let source = callee.map_or(&*func, |callee| callee.body);
        self.values.resize(self.values.keys().len().max(source.value_count()));
        self.mapped_blocks.extend(region);
        region[1..].iter().for_each(|&block| self.blocks[block].in_region = true);
        let entry = func.add_block();
        self.blocks[region[0]].copy = entry.into();
        let mut copier = Copier { cloner: self, func, callee, may_prune: is_reducible, open_phis: Vec::new() };
        for (index, &block) in region.iter().enumerate() {
            if index > 0 && !is_reducible {
                copier.target(block);
            }
            if let Some(copy) = copier.cloner.block(block) {
                copier.copy_block(block, copy, index == 0);
            }
            copier.cloner.blocks[block].visited = true;
        }
        for (phi, copy) in std::mem::take(&mut copier.open_phis) {
            for arg in copier.incoming(phi) {
                copier.func.push_phi_arg(copy, arg);
            }
        }
        while let Some((inst, copy)) = copier.cloner.settled.pop() {
            copier.func.settle(copy, copier.is_alike(inst, copy));
        }
        entry
    }

    /// Gives a closed loop a copy, which runs instead of it when `test` holds.
    pub fn version(&mut self, func: &mut Function, shape: SimpleLoop<'_>, test: Value, odds: Option<Probability>) {
        let (loc, starts) = (func.loc(test), func.edge_args(shape.preheader, shape.header));
        // The copy's header is a block of phis in front of the copy of the old one.
        let (top, phis) = (func.add_block(), func.phis(shape.header).collect::<Vec<_>>());
        for (&phi, &start) in phis.iter().zip(&starts).rev() {
            let twin = func.add_phi(top, func.ty(phi), &[start], func.loc(phi));
            func.name(twin, func.variable(phi));
            self.substitute(phi, twin);
        }
        let body = self.copy(func, None, shape.blocks(), !shape.loops.is_irreducible());
        func.terminate(top, Op::Br, &[], &[body], loc);

        func.remove_terminator(shape.preheader);
        func.build(Position::End(shape.preheader), loc).cond_br(test, top, shape.header, odds);
        func.push_phi_args(shape.header, &starts);
        if let Some(latch) = self.block(shape.latch).filter(|&latch| func.succs(latch).contains(&shape.header)) {
            func.redirect_edge(latch, shape.header, top, &func.edge_args(latch, shape.header));
        }
    }
}

struct Copier<'a> {
    cloner: &'a mut Cloner,
    func: &'a mut Function,
    callee: Option<Callee<'a>>,
    /// In a reducible region a block that no earlier block has reached is never reached.
    may_prune: bool,
    /// Copied phis that get their operands when every predecessor is known.
    open_phis: Vec<(Value, Value)>,
}

impl Copier<'_> {
    fn source(&self) -> &Function {
        self.callee.map_or(self.func, |callee| callee.body)
    }

    fn loc(&self, inst: Value) -> Loc {
        self.callee.map_or_else(|| self.func.loc(inst), |callee| callee.loc(callee.body.loc(inst)))
    }

    #[inline]
    fn value(&mut self, old: Value) -> Value {
        match (self.cloner.values[old].expand(), self.callee) {
            (None, Some(callee)) => self.copy_leaf(callee, old),
            (copy, _) => copy.unwrap_or(old),
        }
    }

    fn copy_leaf(&mut self, callee: Callee<'_>, old: Value) -> Value {
        let ty = callee.body.ty(old);
        let new = match callee.body.op(old) {
            Op::WideConst(id) => self.func.wide_constant(ty, callee.body.wide_bits(id)),
            Op::Slot(slot) => self.func.slot_address(Slot::from_u32(callee.first_slot + slot.as_u32())),
            leaf => self.func.leaf(leaf, ty),
        };
        self.cloner.substitute(old, new);
        new
    }

    #[inline]
    fn args(&mut self, inst: Value) -> SmallVec<[Value; 4]> {
        let mut args = SmallVec::new();
        for index in 0..self.source().args(inst).len() {
            args.push(self.value(self.source().arg(inst, index)));
        }
        args
    }

    /// The operands of a phi's copy.
    fn incoming(&mut self, phi: Value) -> SmallVec<[Value; 4]> {
        let preds = self.cloner.blocks[self.source().block(phi)].preds.clone();
        preds.into_iter().map(|pred| self.value(self.source().incoming(phi, pred))).collect()
    }

    fn target(&mut self, old: Block) -> Block {
        let state = &mut self.cloner.blocks[old];
        if !state.in_region {
            return old;
        }
        state.copy.expand().unwrap_or_else(|| {
            state.copy = self.func.add_block().into();
            state.copy.unwrap()
        })
    }

    fn copy_block(&mut self, block: Block, copy: Block, is_entry: bool) {
        let preds_known = self.source().preds(block).iter().all(|&pred| self.cloner.blocks[pred].visited);
        let mut cursor = self.source().first_inst(block);
        while let Some(inst) = cursor {
            cursor = self.source().next_inst(inst);
            let first_new = self.func.value_count();
            let new = match self.source().op(inst) {
                Op::Phi if is_entry => continue,
                Op::Phi => self.copy_phi(inst, copy, preds_known),
                op if op.is_terminator() => return self.copy_terminator(block, copy),
                _ => self.copy_inst(inst, copy),
            };
            self.func.name(new, self.source().variable(inst));
            self.cloner.substitute(inst, new);
            if self.source().is_settled(inst) && new.as_u32() as usize >= first_new {
                self.cloner.settled.push((inst, new));
            }
        }
    }

    /// Whether a copy offers InstCombine nothing that the original did not.
    fn is_alike(&self, inst: Value, copy: Value) -> bool {
        let (source, func) = (self.source(), &*self.func);
        let same_kind = |(&old, &new)| {
            discriminant(&source.op(old)) == discriminant(&func.op(new)) && !matches!(source.op(old), Op::Param(_))
        };
        source.has_one_use(inst) == func.has_one_use(copy)
            && source.args(inst).len() == func.args(copy).len()
            && source.args(inst).iter().zip(func.args(copy)).all(same_kind)
    }

    fn copy_phi(&mut self, phi: Value, block: Block, preds_known: bool) -> Value {
        let args = if preds_known { self.incoming(phi) } else { SmallVec::new() };
        if preds_known && args.iter().all(|&arg| arg == args[0]) {
            return args[0];
        }
        let copy = self.func.add_phi(block, self.source().ty(phi), &args, self.loc(phi));
        self.open_phis.extend((!preds_known).then_some((phi, copy)));
        copy
    }

    fn copy_inst(&mut self, inst: Value, block: Block) -> Value {
        let (args, ty, flags) = (self.args(inst), self.source().ty(inst), self.source().flags(inst));
        let op = match (self.source().op(inst), self.callee) {
            (Op::Call(id), Some(callee)) => Op::Call(self.func.calls.push(callee.body.calls[id].clone())),
            (Op::Asm(id), Some(callee)) => Op::Asm(self.func.asms.push(callee.body.asms[id].clone())),
            (Op::IsConstant, _) if self.func.as_const(args[0]).is_some() => return self.func.boolean(true),
            (Op::Select, _) if let Some(holds) = self.func.as_const(args[0]) => return args[2 - holds as usize],
            (op, _) => op,
        };
        let loc = self.loc(inst);
        self.func.build(Position::End(block), loc).flagged(op, ty, &args, flags)
    }

    fn copy_terminator(&mut self, block: Block, copy: Block) {
        let branch = self.source().terminator(block);
        let (mut op, mut args) = (self.source().op(branch), self.args(branch));
        let mut succs = SmallVec::<[Block; 4]>::from_slice(self.source().succs(block));
        match op {
            Op::Ret if self.callee.is_some() => return self.cloner.returns.push((copy, args.into_iter().collect())),
            Op::CondBr(_) | Op::Switch(_)
                if self.may_prune
                    && let Some(bits) = self.func.as_const(args[0]) =>
            {
                (op, args, succs) = (Op::Br, SmallVec::new(), [self.source().successor_for(block, bits)][..].into());
            }
            Op::Switch(id) => op = self.func.switch_op(self.source().cases(id).to_vec()),
            _ => {}
        }
        let targets: SmallVec<[Block; 4]> = succs.iter().map(|&succ| self.target(succ)).collect();
        self.func.terminate(copy, op, &args, &targets, self.loc(branch));
        for succ in succs {
            if self.cloner.blocks[succ].in_region {
                self.cloner.blocks[succ].preds.push(block);
            } else {
                let args: SmallVec<[Value; 8]> =
                    self.func.edge_args(block, succ).iter().map(|&arg| self.value(arg)).collect();
                self.func.push_phi_args(succ, &args);
            }
        }
    }
}
