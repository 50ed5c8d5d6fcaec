//! Which loads and stores `ldp` and `stp` can merge.

use minicc_codegen::frame::StackAddress;
use minicc_codegen::machine::Reg;
use minicc_codegen::pairs::{Access, Base, Pairing};

use crate::inst::{Address, Inst, Pseudo, SP, Transferred};

/// Whether it loads, what it moves, its register unless it is a pair, and its address.
fn parts(inst: &Inst) -> Option<(bool, Transferred, Option<Reg>, Address)> {
    match *inst {
        Inst::Load { what, to, address } => Some((true, what, Some(to), address)),
        Inst::Store { what, from, address } => Some((false, what, Some(from), address)),
        Inst::LoadPair { what, address, .. } => Some((true, what, None, address)),
        Inst::StorePair { what, address, .. } => Some((false, what, None, address)),
        _ => None,
    }
}

impl Pairing for Inst {
    const STACK_POINTER: Reg = SP;

    fn access(&self) -> Option<Access> {
        let (is_load, what, reg, address) = parts(self)?;
        let (base, offset) = match address {
            Address::Offset(base, offset) => (Base::Reg(base), offset.into()),
            Address::Writeback { moved, step, is_pre_indexed, .. } => {
                (Base::Reg(moved), if is_pre_indexed { 0 } else { -i64::from(step) })
            }
            Address::Stack(StackAddress { area, offset }) => (Base::Stack(area), offset),
            Address::Indexed { .. } | Address::InPage(..) => (Base::Unknown, 0),
        };
        let bytes = what.bytes() * if reg.is_some() { 1 } else { 2 };
        let reg = reg.filter(|_| what.bytes_log2 >= 2 && !what.is_volatile);
        let step = if let Address::Writeback { step, .. } = address { Some(step.into()) } else { None };
        Some(Access { is_load, reg, base, offset, bytes, step })
    }

    fn is_barrier(&self) -> bool {
        match self {
            Inst::Ordered { .. } | Inst::System(_) | Inst::Fields(_) => true,
            Inst::Pseudo(Pseudo::Modify { .. } | Pseudo::CompareExchange { .. } | Pseudo::ProbeDownTo { .. }) => true,
            _ => parts(self).is_some_and(|(_, what, ..)| what.is_volatile),
        }
    }

    fn pair([lower, upper]: [&Self; 2], regs: [Reg; 2], offset: i64) -> Option<Self> {
        let (is_load, what, _, address) = parts(lower)?;
        (what == parts(upper)?.1 && what.pair_reaches(offset)).then_some(match is_load {
            true => Inst::LoadPair { what, to: regs, address },
            false => Inst::StorePair { what, from: regs, address },
        })
    }
}
