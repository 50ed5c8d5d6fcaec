//! SSA construction, after Braun et al., "Simple and Efficient Construction of Static Single Assignment Form".
//!
//! A block is sealed, meaning that all its predecessors are known, unless it has been opened. At a sealed join a phi
//! is made only if the predecessors disagree or the search comes round a loop. No phi is removed before `finish`, so
//! the values that the lowering holds stay valid.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use minicc_ir::{Block, Function, Op, Value, Variable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ancestry::Ancestry;
use crate::tree::{Extent, LocalId, Unit};

#[derive(Clone, Default)]
struct BlockState {
    is_open: bool,
    /// It has been open, and so may lie on a cycle that has no other join.
    may_loop: bool,
    incomplete: Vec<(LocalId, Value)>,
    /// For the header of a loop with one way in, the block before the loop, and the loop.
    entry: Option<(Block, Extent)>,
}

#[derive(Clone, Default)]
struct Writes {
    name: PackedOption<Variable>,
    /// The blocks that write the local, by their order in `Ancestry`.
    orders: SmallVec<[u32; 4]>,
}

#[derive(Default)]
pub struct Ssa {
    /// What each local holds at the end of a block. Nothing marks a join whose predecessors are being searched.
    values: FxHashMap<(LocalId, Block), PackedOption<Value>>,
    blocks: SecondaryMap<Block, BlockState>,
    ancestry: Ancestry,
    locals: SecondaryMap<LocalId, Writes>,
    phis: Vec<Value>,
}

impl Ssa {
    pub fn clear(&mut self) {
        // Clearing costs as much as the largest function so far has left behind.
        if self.values.capacity() > 1024 {
            self.values = FxHashMap::default()
        } else {
            self.values.clear()
        }
        self.blocks.clear();
        self.ancestry.clear();
    }

    /// Says that lowering goes on in `block`. Each block is begun once.
    pub fn begin(&mut self, func: &Function, block: Block) {
        let is_open = self.blocks.get(block).is_some_and(|state| state.is_open);
        self.ancestry.add(block, if is_open { &[] } else { func.preds(block) });
    }

    /// As `begin`, for the block after a loop that can only be entered from `before`. A search for a local that the
    /// loop does not write then leaps over it, where it would otherwise leave a phi in every loop on its way.
    pub fn begin_after_loop(&mut self, block: Block, before: Block) {
        self.ancestry.add(block, &[before]);
    }

    /// The earliest block whose value for the local is sure to reach the start of `block`, or else `block`.
    fn leap(&self, local: LocalId, block: Block) -> Block {
        let (orders, own) = (&self.locals[local].orders, self.ancestry.order(block));
        let last_write = orders[..orders.partition_point(|&order| order < own)].last();
        self.ancestry.climb(block, last_write.copied().unwrap_or(0))
    }

    pub fn open(&mut self, block: Block) {
        self.blocks[block] = BlockState { is_open: true, may_loop: true, ..BlockState::default() };
    }

    /// Says that `header` starts a loop that can only be entered from `before`. A local that the loop does not write
    /// then needs no phi there.
    pub fn enter_loop(&mut self, header: Block, before: Block, extent: Extent) {
        self.blocks[header].entry = Some((before, extent));
    }

    pub fn seal(&mut self, func: &mut Function, unit: &Unit, block: Block) {
        self.blocks[block].is_open = false;
        for (local, phi) in std::mem::take(&mut self.blocks[block].incomplete) {
            for index in 0..func.preds(block).len() {
                let value = self.read(func, unit, local, func.preds(block)[index]);
                func.push_phi_arg(phi, value);
            }
        }
    }

    pub fn write(&mut self, local: LocalId, name: Option<Variable>, block: Block, value: Value) {
        let (writes, order) = (&mut self.locals[local], self.ancestry.order(block));
        writes.name = name.into();
        if writes.orders.last() != Some(&order) {
            writes.orders.push(order);
        }
        self.values.insert((local, block), value.into());
    }

    pub fn read(&mut self, func: &mut Function, unit: &Unit, local: LocalId, from: Block) -> Value {
        let mut block = from;
        let value = loop {
            match (self.values.get(&(local, block)).map(|value| value.expand()), func.preds(block)) {
                (Some(Some(value)), _) => break value,
                (Some(None), _) => break self.new_phi(func, unit, local, block),
                (None, _)
                    if let Some((before, extent)) = self.blocks.get(block).and_then(|state| state.entry)
                        && !unit.may_write(local, extent) =>
                {
                    block = before
                }
                (None, _) if self.blocks.get(block).is_some_and(|state| state.is_open) => {
                    let phi = self.new_phi(func, unit, local, block);
                    self.blocks[block].incomplete.push((local, phi));
                    break phi;
                }
                (None, _) if let Some(earlier) = Some(self.leap(local, block)).filter(|&earlier| earlier != block) => {
                    block = earlier
                }
                (None, []) => break func.undef(unit.types.scalar(unit.locals[local].ty)),
                (None, &[only]) if !self.blocks.get(block).is_some_and(|state| state.may_loop) => block = only,
                (None, _) => break self.read_join(func, unit, local, block),
            }
        };
        if block != from {
            self.values.insert((local, from), value.into());
        }
        value
    }

    fn read_join(&mut self, func: &mut Function, unit: &Unit, local: LocalId, block: Block) -> Value {
        self.values.insert((local, block), None.into());
        let count = func.preds(block).len();
        let incoming: SmallVec<[Value; 4]> =
            (0..count).map(|index| self.read(func, unit, local, func.preds(block)[index])).collect();
        let phi = match self.values[&(local, block)].expand() {
            Some(phi) => phi,
            None if incoming.iter().all(|&value| value == incoming[0]) => {
                self.values.insert((local, block), incoming[0].into());
                return incoming[0];
            }
            None => self.new_phi(func, unit, local, block),
        };
        incoming.into_iter().for_each(|value| func.push_phi_arg(phi, value));
        phi
    }

    fn new_phi(&mut self, func: &mut Function, unit: &Unit, id: LocalId, block: Block) -> Value {
        let local = &unit.locals[id];
        let phi = func.add_phi(block, unit.types.scalar(local.ty), &[], local.span.into());
        func.name(phi, self.locals[id].name.expand());
        self.values.insert((id, block), phi.into());
        self.phis.push(phi);
        phi
    }

    /// Seals what is still open, and removes unreachable blocks and the phis that merge only one value.
    pub fn finish(&mut self, func: &mut Function, unit: &Unit) {
        let open: Vec<_> = self.blocks.iter().filter(|(_, state)| state.is_open).map(|(block, _)| block).collect();
        open.into_iter().for_each(|block| self.seal(func, unit, block));
        func.remove_unreachable_blocks();
        while let Some(phi) = self.phis.pop() {
            let mut others = func.args(phi).iter().copied().filter(|&value| value != phi);
            let Some(only) = others.next().filter(|&first| others.all(|value| value == first)) else { continue };
            self.phis.extend(func.users(phi).filter(|&user| user != phi && func.op(user) == Op::Phi));
            func.replace_uses(phi, only);
            func.remove(phi);
        }
    }
}
