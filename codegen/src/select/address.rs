//! Taking pointers apart, for a target's addressing modes.

use minicc_ir::{Function, Global, Op, Value};
use rustc_hash::FxHashSet;

use super::Selector;
use crate::Context;
use crate::frame::StackAddress;
use crate::machine::{Machine, Reg};

/// How many constant additions one address is looked through.
const MOST_STEPS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Base {
    Value(Value),
    Stack(StackAddress),
    Global(Global),
}

/// A load or a store that also moves its base register on.
#[derive(Clone, Copy, Debug)]
pub struct Writeback {
    pub base: Value,
    pub step: i64,
    /// The value of the base afterwards, which the access defines.
    pub moved: Value,
    /// Whether the access is at the new address and not the old.
    pub is_pre_indexed: bool,
}

impl<M: Machine> Selector<'_, M> {
    /// A pointer as a base and a constant number of bytes from it.
    pub fn split_address(&self, mut pointer: Value) -> (Base, i64) {
        let (func, mut offset) = (self.func, 0i64);
        for _ in 0..MOST_STEPS {
            let Op::PtrAdd = func.op(pointer) else { break };
            let [base, bytes] = func.args_array(pointer);
            match func.as_signed_const(bytes) {
                Some(bytes) if !self.replaces_base(pointer) => (pointer, offset) = (base, offset.wrapping_add(bytes)),
                _ => break,
            }
        }
        let base = match func.op(pointer) {
            Op::Slot(slot) => Base::Stack(self.out.frame.slots[slot]),
            Op::Global(global) => Base::Global(global),
            _ => Base::Value(pointer),
        };
        (base, offset)
    }

    /// Whether a sum is a pointer's next value. To look through it would keep the old value alive beside it.
    pub fn replaces_base(&self, sum: Value) -> bool {
        let func = self.func;
        let feeds_phi = || func.users(sum).take(MOST_STEPS).any(|user| func.op(user) == Op::Phi);
        let is_variable = !matches!(func.op(func.arg(sum, 0)), Op::Slot(_) | Op::Global(_));
        self.is_written_back(sum) || is_variable && feeds_phi()
    }

    pub(super) fn is_written_back(&self, sum: Value) -> bool {
        self.func.op(sum) == Op::PtrAdd && self.prepared.writebacks.contains(&sum)
    }

    /// The addition that the current load or store has to do as well.
    pub fn writeback(&self) -> Option<Writeback> {
        let moved = self.func.prev_inst(self.current).filter(|&before| self.is_written_back(before))?;
        let [base, step] = self.func.args_array(moved);
        let is_pre_indexed = self.func.arg(self.current, 0) == moved;
        Some(Writeback { base, step: self.func.as_signed_const(step)?, moved, is_pre_indexed })
    }

    /// The registers that a writeback ties: the base before, and the base after.
    pub fn writeback_regs(&mut self, writeback: Writeback) -> (Reg, Reg) {
        (self.reg(writeback.base), self.reg(writeback.moved))
    }

    /// A symbol from which this function reaches several others too, and the distance from it to `global`.
    pub fn anchor(&self, global: Global) -> Option<(Global, i64)> {
        let (anchor, offset) = self.cx.placement.anchor(global)?;
        self.anchors.contains(&anchor).then_some((anchor, offset.into()))
    }
}

pub(super) fn shared_anchors(cx: &Context, func: &Function) -> FxHashSet<Global> {
    let (mut seen, mut shared) = (FxHashSet::default(), FxHashSet::default());
    for leaf in func.addresses() {
        if let Op::Global(global) = func.op(leaf)
            && let Some((anchor, _)) = cx.placement.anchor(global)
            && !seen.insert(anchor)
        {
            shared.insert(anchor);
        }
    }
    shared
}
