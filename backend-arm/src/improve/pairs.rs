//! Which loads and stores `ldrd` and `strd` can merge.

use minicc_codegen::frame::{Area, Frame, StackAddress};
use minicc_codegen::machine::Reg;
use minicc_codegen::pairs::{self, Access, Base, Pairing};

use super::Insts;
use crate::inst::*;

impl Pairing for Inst {
    const STACK_POINTER: Reg = SP;

    fn access(&self) -> Option<Access> {
        let (is_load, reg, bytes, address) = match self.op {
            Op::Memory { is_load, width, rt, address, may_merge } => {
                (is_load, (may_merge && width == Width::Word).then_some(rt), width.bytes().into(), address)
            }
            Op::Pair { is_load, address, .. } => (is_load, None, 8, address),
            _ => return None,
        };
        let (base, offset) = match address {
            Address::Offset(base, offset) => (Base::Reg(base), offset.into()),
            Address::Update { updated, step, is_before, .. } => {
                (Base::Reg(updated), if is_before { 0 } else { -i64::from(step) })
            }
            Address::Stack(StackAddress { area, offset }) => (Base::Stack(area), offset),
            Address::Indexed(..) => (Base::Unknown, 0),
        };
        Some(Access { is_load, reg, base, offset, bytes, has_writeback: matches!(address, Address::Update { .. }) })
    }

    fn is_barrier(&self) -> bool {
        matches!(self.op, Op::Atomic(_) | Op::LoadExclusive { .. } | Op::Fixed(_) | Op::ProbeStack(_))
    }
}

pub fn pair_accesses(insts: &mut Insts, frame: &Frame) {
    pairs::pair_accesses(insts, |[lower, _], rt| {
        let Op::Memory { is_load, address, .. } = lower.op else { return None };
        let offset = match address {
            Address::Update { base, updated, step, .. } if !rt.contains(&base) && !rt.contains(&updated) => step.into(),
            Address::Stack(address) if frame.is_needed() || matches!(address.area, Area::Near | Area::Outgoing) => {
                frame.resolve(address).1
            }
            Address::Offset(_, offset) => offset.into(),
            _ => return None,
        };
        is_word_offset(offset).then(|| Op::Pair { is_load, rt, address }.into())
    });
}
