//! Which loads and stores `ldrd` and `strd` can merge.

use minicc_codegen::frame::StackAddress;
use minicc_codegen::machine::Reg;
use minicc_codegen::pairs::{Access, Base, Pairing};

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
        let step = if let Address::Update { step, .. } = address { Some(step.into()) } else { None };
        Some(Access { is_load, reg, base, offset, bytes, step })
    }

    fn is_barrier(&self) -> bool {
        matches!(self.op, Op::Atomic(_) | Op::LoadExclusive { .. } | Op::Fixed(_) | Op::ProbeStack(_))
    }

    fn pair([lower, _]: [&Self; 2], rt: [Reg; 2], offset: i64) -> Option<Self> {
        let Op::Memory { is_load, address, .. } = lower.op else { return None };
        let stores_base = matches!(address, Address::Update { base, .. } if rt.contains(&base));
        (is_word_offset(offset) && !stores_base).then(|| Op::Pair { is_load, rt, address }.into())
    }
}
