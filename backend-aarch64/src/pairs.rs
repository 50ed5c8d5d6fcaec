//! Merging loads, or stores, of neighbouring memory into `ldp` and `stp`.
//!
//! This runs before allocation, when no register is in the way, and again after it for spills and reloads. A later
//! load moves up to the earlier one, and an earlier store moves down to the later one.

use minicc_codegen::frame::{Area, Frame, StackAddress};
use minicc_codegen::machine::{Instruction, Kind, Located, Reg};

use crate::flags::remove_blanks;
use crate::inst::{Address, Inst, Pseudo, Transferred};

/// How far apart two accesses may be.
const WINDOW: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Base {
    Reg(Reg),
    Stack(Area),
    Unknown,
}

/// A load or a store, of one register or two.
#[derive(Clone, Copy)]
struct Access {
    is_load: bool,
    what: Transferred,
    /// `None` for a pair.
    reg: Option<Reg>,
    address: Address,
    /// Where it is, from the base as it is afterwards.
    base: Base,
    offset: i64,
}

impl Access {
    fn of(inst: &Inst) -> Option<Self> {
        let (is_load, what, reg, address) = match *inst {
            Inst::Load { what, to, address } => (true, what, Some(to), address),
            Inst::Store { what, from, address } => (false, what, Some(from), address),
            Inst::LoadPair { what, address, .. } => (true, what, None, address),
            Inst::StorePair { what, address, .. } => (false, what, None, address),
            _ => return None,
        };
        let (base, offset) = match address {
            Address::Offset(base, offset) => (Base::Reg(base), offset.into()),
            Address::Writeback { moved, step, is_pre_indexed, .. } => {
                (Base::Reg(moved), if is_pre_indexed { 0 } else { -i64::from(step) })
            }
            Address::Stack(StackAddress { area, offset }) => (Base::Stack(area), offset),
            Address::Indexed { .. } | Address::InPage(..) => (Base::Unknown, 0),
        };
        Some(Self { is_load, what, reg, address, base, offset })
    }

    fn end(&self) -> i64 {
        self.offset + self.what.bytes() * if self.reg.is_some() { 1 } else { 2 }
    }

    fn has_writeback(&self) -> bool {
        matches!(self.address, Address::Writeback { .. })
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let is_private = |base| matches!(base, Base::Stack(Area::Spill));
        let overlaps = match self.base == other.base && self.base != Base::Unknown {
            true => self.offset < other.end() && other.offset < self.end() || other.has_writeback(),
            false => !is_private(self.base) && !is_private(other.base),
        };
        other.what.is_volatile || overlaps && !(self.is_load && other.is_load)
    }
}

pub fn pair_accesses(insts: &mut Vec<Located<Inst>>, frame: &Frame) {
    let mut has_paired = false;
    for at in 0..insts.len() {
        let can_start = |it: &Access| {
            it.reg.is_some() && it.what.bytes_log2 >= 2 && !it.what.is_volatile && it.base != Base::Unknown
        };
        let Some(first) = Access::of(&insts[at].inst).filter(can_start) else { continue };
        for later in (at + 1..insts.len()).take(WINDOW) {
            let Some(second) = Access::of(&insts[later].inst) else { continue };
            let Some(pair) = paired(&first, &second, frame) else { continue };
            let moved = if first.is_load { second } else { first };
            // A load that overwrites its own base changes what the later one would have read.
            let keeps_base = !first.is_load || first.reg.map(Base::Reg) != Some(first.base);
            if keeps_base && insts[at + 1..later].iter_mut().all(|each| can_pass(&moved, &mut each.inst)) {
                let (kept, dropped) = if first.is_load { (at, later) } else { (later, at) };
                (insts[kept].inst, insts[dropped].inst, has_paired) = (pair, Inst::Unreachable, true);
                break;
            }
        }
    }
    if has_paired {
        remove_blanks(insts);
    }
}

fn paired(first: &Access, second: &Access, frame: &Frame) -> Option<Inst> {
    let (what, regs) = (first.what, [first.reg?, second.reg?]);
    let is_alike = (first.is_load, first.what, first.base) == (second.is_load, second.what, second.base);
    if !is_alike || second.has_writeback() || first.is_load && regs[0] == regs[1] {
        return None;
    }
    let (lower, regs) = match second.offset - first.offset {
        distance if distance == what.bytes() => (first, regs),
        distance if distance == -what.bytes() && !first.has_writeback() => (second, [regs[1], regs[0]]),
        _ => return None,
    };
    let offset = match lower.address {
        Address::Writeback { moved, step, .. } if first.is_load || regs[1] != moved => step.into(),
        Address::Stack(address) if frame.is_needed() || matches!(address.area, Area::Near | Area::Outgoing) => {
            frame.resolve(address).1
        }
        Address::Offset(_, offset) => offset.into(),
        _ => return None,
    };
    what.pair_reaches(offset).then_some(match first.is_load {
        true => Inst::LoadPair { what, to: regs, address: lower.address },
        false => Inst::StorePair { what, from: regs, address: lower.address },
    })
}

fn can_pass(access: &Access, inst: &mut Inst) -> bool {
    let is_barrier = match inst {
        Inst::Unreachable => return true,
        Inst::Ordered { .. } | Inst::System(_) => true,
        Inst::Pseudo(Pseudo::Modify { .. } | Pseudo::CompareExchange { .. } | Pseudo::ProbeDownTo { .. }) => true,
        _ => inst.kind() != Kind::Plain || Access::of(inst).is_some_and(|other| access.conflicts_with(&other)),
    };
    let mut clashes = false;
    inst.operands(&mut |&mut reg, role| {
        let is_base = Base::Reg(reg) == access.base;
        let moves_stack = reg == crate::inst::SP && role.is_def();
        clashes |= Some(reg) == access.reg && (access.is_load || role.is_def()) && reg != crate::inst::ZR;
        clashes |= moves_stack || is_base && (role.is_def() || access.has_writeback() && !access.is_load);
    });
    !is_barrier && !clashes
}
