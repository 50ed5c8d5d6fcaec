//! Making, moving, changing and removing values.

use cranelift_entity::packed_option::PackedOption;

use super::{Function, Loc, NO_USE, Node, Origin, UseLink};
use crate::{Block, Flags, Global, Op, Signature, Slot, Type, Value, Variable};

/// A place for an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Position {
    Before(Value),
    End(Block),
}

impl Function {
    /// Gives the function new `params`. The caller replaces every use of the old ones.
    pub fn set_signature(&mut self, signature: Signature) {
        let params = signature.params.iter().zip(0..);
        self.params = params.map(|(param, index)| self.new_node(Op::Param(index), param.ty, Loc::default())).collect();
        self.signature = signature;
    }

    /// Makes room for about this many more values.
    pub fn reserve(&mut self, values: usize) {
        self.nodes.reserve(values);
        self.origins.reserve(values);
        self.operands.reserve(2 * values);
        self.links.reserve(2 * values);
    }

    /// Records whether a pass has found nothing to do to an instruction, so that it need not look until that changes.
    #[inline]
    pub fn settle(&mut self, inst: Value, is_settled: bool) {
        self.nodes[inst].is_settled = is_settled;
    }

    pub fn settle_all(&mut self) {
        self.nodes.values_mut().for_each(|node| node.is_settled = true);
    }

    /// The one value for a leaf other than a parameter.
    pub fn leaf(&mut self, op: Op, ty: Type) -> Value {
        let fresh = self.nodes.next_key();
        let value = *self.leaves.entry((op, ty)).or_insert(fresh);
        if value == fresh {
            self.new_node(op, ty, Loc::default());
            if matches!(op, Op::Global(_) | Op::Slot(_)) {
                self.addresses.push(value);
            }
        }
        value
    }

    /// A constant from its low bits. For a 128-bit type the rest are zero.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        if ty.bits() > 64 { self.wide_constant(ty, bits.into()) } else { self.leaf(Op::Const(bits & ty.mask()), ty) }
    }

    /// A constant of any type, from its low bits.
    pub fn wide_constant(&mut self, ty: Type, bits: u128) -> Value {
        if ty.bits() <= 64 {
            return self.constant(ty, bits as u64);
        }
        let id = *self.wide_ids.entry(bits).or_insert_with(|| self.wide_constants.push(bits));
        self.leaf(Op::WideConst(id), ty)
    }

    pub fn boolean(&mut self, truth: bool) -> Value {
        self.constant(Type::I1, truth.into())
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.leaf(Op::Undef, ty)
    }

    pub fn global_address(&mut self, global: Global) -> Value {
        self.leaf(Op::Global(global), Type::Ptr)
    }

    pub fn slot_address(&mut self, slot: Slot) -> Value {
        self.leaf(Op::Slot(slot), Type::Ptr)
    }

    /// Adds an instruction other than a phi or a terminator. `Builder` is the usual way.
    pub fn insert(&mut self, at: Position, op: Op, ty: Type, args: &[Value], loc: Loc) -> Value {
        let inst = self.new_node(op, ty, loc);
        self.allocate_operands(inst, args);
        self.attach(inst, at);
        inst
    }

    /// Adds a phi with the operands so far: `push_phi_arg` gives it any more that its block's predecessors need.
    pub fn add_phi(&mut self, block: Block, ty: Type, args: &[Value], loc: Loc) -> Value {
        let phi = self.new_node(Op::Phi, ty, loc);
        self.allocate_operands(phi, args);
        self.pad_operands(phi, args.len().max(self.preds(block).len()));
        self.attach(phi, self.first_inst(block).map_or(Position::End(block), Position::Before));
        phi
    }

    pub fn push_phi_arg(&mut self, phi: Value, value: Value) {
        let Node { operand_count, capacity_log2, .. } = self.nodes[phi];
        if operand_count == 1 << capacity_log2 {
            let args = self.args(phi).to_vec();
            self.clear_args(phi);
            self.allocate_operands(phi, &args);
            self.pad_operands(phi, 2 * args.len());
        }
        self.nodes[phi].operand_count += 1;
        self.settle(phi, false);
        self.link_use(self.nodes[phi].first_operand + operand_count, phi, value);
    }

    /// Removes an operand and puts the last in its place.
    pub(super) fn swap_remove_arg(&mut self, inst: Value, index: usize) {
        let last = self.nodes[inst].operand_count - 1;
        self.set_arg(inst, index, self.arg(inst, last as usize));
        self.unlink_use(self.nodes[inst].first_operand + last);
        self.nodes[inst].operand_count = last;
    }

    pub fn set_arg(&mut self, inst: Value, index: usize, value: Value) {
        debug_assert!(index < self.args(inst).len());
        let slot = self.nodes[inst].first_operand + index as u32;
        self.settle(inst, false);
        self.unlink_use(slot);
        self.link_use(slot, inst, value);
    }

    /// Makes an instruction other than a phi into another of the same type, in place and without flags.
    pub fn rewrite(&mut self, inst: Value, op: Op, args: &[Value]) {
        if args.len() == self.args(inst).len() {
            args.iter().enumerate().for_each(|(index, &arg)| self.set_arg(inst, index, arg));
        } else {
            self.clear_args(inst);
            self.allocate_operands(inst, args);
        }
        self.set_op(inst, op);
        self.set_flags(inst, Flags::empty());
    }

    pub fn set_op(&mut self, inst: Value, op: Op) {
        self.nodes[inst].op = op;
        self.settle(inst, false);
    }

    /// Changes an instruction's type. The caller mends its operands and users.
    pub fn set_type(&mut self, inst: Value, ty: Type) {
        self.nodes[inst].ty = ty;
        self.settle(inst, false);
    }

    pub fn set_flags(&mut self, inst: Value, flags: Flags) {
        let node = &mut self.nodes[inst];
        node.is_settled &= std::mem::replace(&mut node.flags, flags) == flags;
    }

    /// Records the variable that holds an instruction or a parameter, unless one is known already.
    pub fn name(&mut self, value: Value, variable: Option<Variable>) {
        let nameable = matches!(self.op(value), Op::Param(_)) || !self.op(value).is_leaf();
        if nameable && self.origins[value].variable.is_none() {
            self.origins[value].variable = variable.into();
        }
    }

    pub fn replace_uses(&mut self, old: Value, new: Value) {
        debug_assert!(old != new);
        while self.use_count(old) > 0 {
            let slot = self.nodes[old].first_use;
            let user = self.links[slot as usize].user;
            self.settle(user, false);
            self.unlink_use(slot);
            self.link_use(slot, user, new);
        }
    }

    /// Replaces every use of an instruction, and removes it.
    pub fn replace(&mut self, inst: Value, new: Value) {
        self.name(new, self.variable(inst));
        self.replace_uses(inst, new);
        self.remove(inst);
    }

    /// Removes an instruction other than a terminator. Any users that it still has must go too.
    pub fn remove(&mut self, inst: Value) {
        self.clear_args(inst);
        self.detach(inst);
    }

    pub fn move_to(&mut self, inst: Value, to: Position) {
        if to != Position::Before(inst) {
            self.detach(inst);
            self.attach(inst, to);
        }
    }

    #[inline]
    fn new_node(&mut self, op: Op, ty: Type, loc: Loc) -> Value {
        self.origins.push(Origin { loc, variable: None.into() });
        self.nodes.push(Node {
            op,
            ty,
            flags: Flags::empty(),
            capacity_log2: 0,
            is_settled: false,
            block: None.into(),
            prev: None.into(),
            next: None.into(),
            first_operand: 0,
            operand_count: 0,
            first_use: NO_USE,
            use_count: 0,
        })
    }

    #[inline]
    fn allocate_operands(&mut self, inst: Value, args: &[Value]) {
        let node = &mut self.nodes[inst];
        (node.first_operand, node.operand_count) = (self.operands.len() as u32, args.len() as u32);
        args.iter().for_each(|&arg| self.push_operand(inst, arg));
    }

    /// Adds an operand at the end of the table.
    #[inline]
    pub(super) fn push_operand(&mut self, user: Value, value: Value) {
        let (node, slot) = (&mut self.nodes[value], self.operands.len() as u32);
        let next = std::mem::replace(&mut node.first_use, slot);
        node.use_count += 1;
        if let Some(link) = self.links.get_mut(next as usize) {
            link.prev = slot;
        }
        self.operands.push(value);
        self.links.push(UseLink { user, prev: NO_USE, next });
    }

    /// Leaves room after a phi's operands, which are the last in the table, for `capacity` in all.
    pub(super) fn pad_operands(&mut self, phi: Value, capacity: usize) {
        let (node, capacity) = (&mut self.nodes[phi], capacity.max(2).next_power_of_two());
        node.capacity_log2 = capacity.trailing_zeros() as u8;
        let end = node.first_operand as usize + capacity;
        self.operands.resize(end, phi);
        self.links.resize(end, UseLink { user: phi, prev: NO_USE, next: NO_USE });
    }

    fn clear_args(&mut self, inst: Value) {
        let Node { first_operand, operand_count, .. } = self.nodes[inst];
        (first_operand..first_operand + operand_count).for_each(|slot| self.unlink_use(slot));
        self.nodes[inst].operand_count = 0;
    }

    #[inline]
    fn link_use(&mut self, slot: u32, user: Value, value: Value) {
        let node = &mut self.nodes[value];
        let next = std::mem::replace(&mut node.first_use, slot);
        node.use_count += 1;
        self.operands[slot as usize] = value;
        self.links[slot as usize] = UseLink { user, prev: NO_USE, next };
        if next != NO_USE {
            self.links[next as usize].prev = slot;
        }
    }

    #[inline]
    fn unlink_use(&mut self, slot: u32) {
        let UseLink { prev, next, .. } = self.links[slot as usize];
        let node = &mut self.nodes[self.operands[slot as usize]];
        node.use_count -= 1;
        node.is_settled &= node.use_count > 1;
        match prev {
            NO_USE => node.first_use = next,
            _ => self.links[prev as usize].next = next,
        }
        if next != NO_USE {
            self.links[next as usize].prev = prev;
        }
    }

    #[inline]
    fn attach(&mut self, inst: Value, at: Position) {
        let (block, prev, next) = match at {
            Position::Before(next) => (self.block(next), self.prev_inst(next), Some(next)),
            Position::End(block) => (block, self.last_inst(block), None),
        };
        let node = &mut self.nodes[inst];
        (node.block, node.prev, node.next) = (block.into(), prev.into(), next.into());
        *self.link_after(block, prev) = inst.into();
        *self.link_before(block, next) = inst.into();
    }

    fn detach(&mut self, inst: Value) {
        let (block, Node { prev, next, .. }) = (self.block(inst), self.nodes[inst]);
        *self.link_after(block, prev.expand()) = next;
        *self.link_before(block, next.expand()) = prev;
        self.nodes[inst].block = None.into();
    }

    /// The link to what follows an instruction, or the start of the block.
    #[inline]
    pub(super) fn link_after(&mut self, block: Block, prev: Option<Value>) -> &mut PackedOption<Value> {
        if let Some(prev) = prev { &mut self.nodes[prev].next } else { &mut self.blocks[block].first }
    }

    /// The link to what precedes an instruction, or the end of the block.
    #[inline]
    fn link_before(&mut self, block: Block, next: Option<Value>) -> &mut PackedOption<Value> {
        if let Some(next) = next { &mut self.nodes[next].prev } else { &mut self.blocks[block].last }
    }
}
