//! A function in SSA form.
//!
//! Invariants, which `verify` checks:
//! - Block 0 is the entry and has no predecessors. A block is phis, other instructions, and one terminator.
//! - There is at most one edge from one block to another. A phi has one operand per predecessor, in their order.
//! - Every operand is on its value's use list.
//!
//! This file and `iterate` read a function; `values` and `blocks` change one, and keep the invariants as they do.

mod blocks;
mod compact;
mod iterate;
mod values;

use std::sync::Arc;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use values::Position;

use crate::graph::Graph;
use crate::{
    AsmId, Attributes, Block, CallId, CallInfo, Flags, Global, InlineAsm, InlineSite, Op, Signature, Slot, Span,
    SwitchId, Symbols, Type, Value, Variable, WideId,
};

#[derive(Clone, Debug)]
pub struct Function {
    pub signature: Signature,
    pub slots: PrimaryMap<Slot, SlotInfo>,
    pub calls: PrimaryMap<CallId, Arc<CallInfo>>,
    pub asms: PrimaryMap<AsmId, Arc<InlineAsm>>,
    pub inline_sites: PrimaryMap<InlineSite, InlinedCall>,
    switches: PrimaryMap<SwitchId, Vec<Case>>,
    wide_constants: PrimaryMap<WideId, u128>,
    params: Vec<Value>,
    nodes: PrimaryMap<Value, Node>,
    origins: PrimaryMap<Value, Origin>,
    blocks: PrimaryMap<Block, BlockData>,
    /// Each instruction's operands are a range of this; `links` runs beside it.
    operands: Vec<Value>,
    links: Vec<UseLink>,
    leaves: FxHashMap<(Op, Type), Value>,
    /// The leaves for symbols and slots.
    addresses: Vec<Value>,
    wide_ids: FxHashMap<u128, WideId>,
    cfg_version: u32,
    /// The last version that was known to have no unreachable blocks.
    swept_version: u32,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    op: Op,
    ty: Type,
    flags: Flags,
    /// A phi's operand range has room for two to this power.
    capacity_log2: u8,
    is_settled: bool,
    block: PackedOption<Block>,
    prev: PackedOption<Value>,
    next: PackedOption<Value>,
    first_operand: u32,
    operand_count: u32,
    first_use: u32,
    use_count: u32,
}

const NO_USE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct UseLink {
    user: Value,
    prev: u32,
    next: u32,
}

#[derive(Clone, Debug, Default)]
struct BlockData {
    first: PackedOption<Value>,
    last: PackedOption<Value>,
    preds: SmallVec<[Block; 4]>,
    succs: SmallVec<[Block; 4]>,
    label: Option<u32>,
    /// Probably its index among the predecessors of a successor that has many.
    place_hint: u32,
    removed: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Origin {
    loc: Loc,
    variable: PackedOption<Variable>,
}

/// Where an instruction comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Loc {
    pub span: Span,
    pub inlined_at: PackedOption<InlineSite>,
}

impl From<Span> for Loc {
    fn from(span: Span) -> Self {
        Self { span, inlined_at: None.into() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct InlinedCall {
    pub callee: Global,
    pub call: Loc,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SlotInfo {
    pub size: u64,
    pub align: u64,
    pub variable: Option<Variable>,
    /// Whether it is or holds an array, and one of characters: what the stack protector looks for.
    pub has_array: bool,
    pub has_char_array: bool,
}

/// One arm of a switch. Arms are in order of value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Case {
    /// Zero-extended.
    pub value: u64,
    /// An index into the block's successors.
    pub successor: u32,
}

/// Operand number `index` of `user`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Use {
    pub user: Value,
    pub index: usize,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(signature: Signature) -> Self {
        let mut func = Self {
            signature: Signature::default(),
            slots: PrimaryMap::new(),
            calls: PrimaryMap::new(),
            asms: PrimaryMap::new(),
            inline_sites: PrimaryMap::new(),
            switches: PrimaryMap::new(),
            wide_constants: PrimaryMap::new(),
            params: Vec::new(),
            nodes: PrimaryMap::with_capacity(32),
            origins: PrimaryMap::with_capacity(32),
            blocks: PrimaryMap::with_capacity(4),
            operands: Vec::with_capacity(32),
            links: Vec::with_capacity(32),
            leaves: FxHashMap::default(),
            addresses: Vec::new(),
            wide_ids: FxHashMap::default(),
            cfg_version: 0,
            swept_version: 0,
        };
        func.add_block();
        func.set_signature(signature);
        func
    }

    pub fn params(&self) -> &[Value] {
        &self.params
    }

    /// One more than the highest value id, for sizing side tables.
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// The leaves that have uses.
    pub fn leaves(&self) -> impl Iterator<Item = Value> {
        self.nodes.iter().filter(|(_, node)| node.use_count > 0 && node.op.is_leaf()).map(|(value, _)| value)
    }

    /// The leaves for symbols and slots that have uses.
    pub fn addresses(&self) -> impl Iterator<Item = Value> {
        self.addresses.iter().copied().filter(|&leaf| self.use_count(leaf) > 0)
    }

    /// Whether an instruction is as it was at its last `settle`, and has not since been left with just one use.
    #[inline]
    pub fn is_settled(&self, inst: Value) -> bool {
        self.nodes[inst].is_settled
    }

    #[inline]
    pub fn is_phi(&self, value: Value) -> bool {
        matches!(self.nodes[value].op, Op::Phi)
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.nodes[value].op
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    #[inline]
    pub fn flags(&self, value: Value) -> Flags {
        self.nodes[value].flags
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        let node = &self.nodes[value];
        &self.operands[node.first_operand as usize..][..node.operand_count as usize]
    }

    #[inline]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        debug_assert!(index < self.args(value).len());
        self.operands[self.nodes[value].first_operand as usize + index]
    }

    /// The first `N` operands.
    #[inline]
    pub fn args_array<const N: usize>(&self, value: Value) -> [Value; N] {
        std::array::from_fn(|index| self.arg(value, index))
    }

    #[inline]
    pub fn loc(&self, value: Value) -> Loc {
        self.origins[value].loc
    }

    /// The source variable that holds the value.
    pub fn variable(&self, value: Value) -> Option<Variable> {
        self.origins[value].variable.expand()
    }

    /// The zero-extended bits of a constant of at most 64 bits.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self.op(value) { Some(bits) } else { None }
    }

    #[inline]
    pub fn as_signed_const(&self, value: Value) -> Option<i64> {
        self.as_const(value).map(|bits| self.ty(value).signed(bits))
    }

    pub fn wide_bits(&self, id: WideId) -> u128 {
        self.wide_constants[id]
    }

    /// The bits of a 128-bit constant.
    pub fn as_wide_const(&self, value: Value) -> Option<u128> {
        if let Op::WideConst(id) = self.op(value) { Some(self.wide_bits(id)) } else { None }
    }

    /// The function that a call names directly.
    pub fn callee(&self, call: Value) -> Option<Global> {
        if let Op::Global(global) = self.op(self.arg(call, 0)) { Some(global) } else { None }
    }

    pub fn cases(&self, id: SwitchId) -> &[Case] {
        &self.switches[id]
    }

    /// Whether the instruction must stay even if nothing uses its result.
    #[inline]
    pub fn has_side_effects(&self, inst: Value, symbols: &Symbols) -> bool {
        match self.op(inst) {
            Op::Phi | Op::Alloca { .. } | Op::StackSave | Op::FrameAddress | Op::ReturnAddress => false,
            Op::VaPackLength => false,
            Op::Load(access) => !access.is_plain(),
            Op::Call(_) => !symbols.call_attributes(self, inst).contains(Attributes::READ_ONLY),
            Op::Asm(id) => self.asms[id].volatile || self.asms[id].touches_memory(),
            op => !op.is_pure(),
        }
    }

    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self.nodes[value].use_count
    }

    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        self.use_count(value) == 1
    }

    #[inline]
    fn use_slots(&self, value: Value) -> impl Iterator<Item = u32> + Clone {
        let present = |slot: u32| (slot != NO_USE).then_some(slot);
        std::iter::successors(present(self.nodes[value].first_use), move |&slot| {
            present(self.links[slot as usize].next)
        })
    }

    #[inline]
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> + Clone {
        self.use_slots(value).map(|slot| {
            let user = self.links[slot as usize].user;
            Use { user, index: (slot - self.nodes[user].first_operand) as usize }
        })
    }

    /// Each user, once per use.
    #[inline]
    pub fn users(&self, value: Value) -> impl Iterator<Item = Value> + Clone {
        self.use_slots(value).map(|slot| self.links[slot as usize].user)
    }

    /// The block in which an operand is read: for a phi's, the predecessor.
    #[inline]
    pub fn use_block(&self, Use { user, index }: Use) -> Block {
        let block = self.block(user);
        if self.is_phi(user) { self.preds(block)[index] } else { block }
    }

    pub fn entry(&self) -> Block {
        Block::new(0)
    }

    /// One more than the highest block id, for sizing side tables.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The blocks, in order of creation.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.blocks.iter().filter(|(_, data)| !data.removed).map(|(block, _)| block)
    }

    pub fn is_removed(&self, block: Block) -> bool {
        self.blocks[block].removed
    }

    /// Changes whenever a block or an edge does, so that analyses of the graph can tell that they are stale.
    pub fn cfg_version(&self) -> u32 {
        self.cfg_version
    }

    /// The number by which initialised data refers to a block whose address is taken.
    pub fn label(&self, block: Block) -> Option<u32> {
        self.blocks[block].label
    }

    #[inline]
    pub fn preds(&self, block: Block) -> &[Block] {
        &self.blocks[block].preds
    }

    #[inline]
    pub fn succs(&self, block: Block) -> &[Block] {
        &self.blocks[block].succs
    }

    #[inline]
    pub fn pred_index(&self, block: Block, pred: Block) -> usize {
        let (preds, hint) = (self.preds(block), self.blocks[pred].place_hint as usize);
        if preds.get(hint) == Some(&pred) {
            hint
        } else {
            preds.iter().position(|&each| each == pred).expect("no such edge")
        }
    }

    /// The operand that a phi takes from `pred`.
    pub fn incoming(&self, phi: Value, pred: Block) -> Value {
        self.arg(phi, self.pred_index(self.block(phi), pred))
    }

    /// `None` for a leaf and for an instruction that has been removed.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.nodes[value].block.expand()
    }

    /// The block of an instruction.
    #[inline]
    pub fn block(&self, inst: Value) -> Block {
        self.block_of(inst).expect("not an instruction")
    }

    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Value> {
        self.blocks[block].first.expand()
    }

    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Value> {
        self.blocks[block].last.expand()
    }

    #[inline]
    pub fn next_inst(&self, inst: Value) -> Option<Value> {
        self.nodes[inst].next.expand()
    }

    #[inline]
    pub fn prev_inst(&self, inst: Value) -> Option<Value> {
        self.nodes[inst].prev.expand()
    }

    pub fn is_terminated(&self, block: Block) -> bool {
        self.last_inst(block).is_some_and(|last| self.op(last).is_terminator())
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.last_inst(block).expect("an empty block")
    }

    /// The place just after the phis of a block.
    pub fn after_phis(&self, block: Block) -> Position {
        self.insts(block).find(|&inst| !self.is_phi(inst)).map_or(Position::End(block), Position::Before)
    }

    /// The earliest place where an ordinary instruction can use `value`.
    pub fn after(&self, value: Value) -> Position {
        match self.block_of(value) {
            None => self.after_phis(self.entry()),
            Some(block) if self.is_phi(value) => self.after_phis(block),
            Some(block) => self.next_inst(value).map_or(Position::End(block), Position::Before),
        }
    }

    pub fn before_terminator(&self, block: Block) -> Position {
        Position::Before(self.terminator(block))
    }
}

impl Graph for Function {
    fn block_count(&self) -> usize {
        self.block_count()
    }

    fn succs(&self, block: Block) -> &[Block] {
        self.succs(block)
    }

    fn preds(&self, block: Block) -> &[Block] {
        self.preds(block)
    }
}
