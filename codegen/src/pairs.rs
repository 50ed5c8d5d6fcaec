//! Merging loads, or stores, of neighbouring memory into one instruction that moves two registers.
//!
//! A target runs this before allocation, when no register is in the way, and again after it for spills and reloads.
//! A later load moves up to the earlier one, and an earlier store moves down to the later one.

use crate::frame::Area;
use crate::machine::{Instruction, Kind, Located, Reg, RegSet};

/// How far apart two accesses may be.
const WINDOW: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Base {
    Reg(Reg),
    Stack(Area),
    Unknown,
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Access {
    pub is_load: bool,
    /// The register that it moves, if it could be half of a pair.
    pub reg: Option<Reg>,
    /// Where it is, from the base as it is afterwards.
    pub base: Base,
    pub offset: i64,
    pub bytes: i64,
    pub has_writeback: bool,
}

pub trait Pairing: Instruction {
    const STACK_POINTER: Reg;

    fn access(&self) -> Option<Access>;

    /// Whether it is `Kind::Plain`, and yet no access may move past it.
    fn is_barrier(&self) -> bool;
}

impl Access {
    fn conflicts_with(&self, other: &Self) -> bool {
        let is_private = |base| matches!(base, Base::Stack(Area::Spill | Area::Outgoing));
        let overlaps = match self.base == other.base && self.base != Base::Unknown {
            true => self.offset < other.offset + other.bytes && other.offset < self.offset + self.bytes,
            false => !is_private(self.base) && !is_private(other.base),
        };
        overlaps && !(self.is_load && other.is_load)
    }

    /// For two that could be a pair, whether this one has the lower address.
    fn is_below(&self, later: &Self) -> Option<bool> {
        let is_alike = (self.is_load, self.bytes, self.base) == (later.is_load, later.bytes, later.base);
        if !is_alike || later.has_writeback || self.is_load && self.reg == later.reg {
            return None;
        }
        match later.offset - self.offset {
            distance if distance == self.bytes => Some(true),
            distance => (distance == -self.bytes && !self.has_writeback).then_some(false),
        }
    }

    fn can_pass<I: Pairing>(&self, inst: &mut I) -> bool {
        if inst.kind() != Kind::Plain {
            return inst.kind() == Kind::Unreachable;
        }
        let mut clashes = inst.is_barrier() || inst.access().is_some_and(|other| self.conflicts_with(&other));
        inst.operands(&mut |&mut reg, role| {
            let is_base = Base::Reg(reg) == self.base;
            clashes |= Some(reg) == self.reg && (self.is_load || role.is_def()) && !is_zero_register(reg);
            clashes |= role.is_def() && (is_base || reg == I::STACK_POINTER) || is_base && self.has_writeback;
        });
        !clashes
    }
}

/// `join` makes the pair of two accesses, the lower first, if the target has one. It keeps the lower one's address.
pub fn pair_accesses<I: Pairing>(insts: &mut Vec<Located<I>>, join: impl Fn([&I; 2], [Reg; 2]) -> Option<I>) {
    let half = |inst: &I| inst.access().filter(|it| it.base != Base::Unknown).and_then(|it| Some((it, it.reg?)));
    let mut has_paired = false;
    // The last instruction is the terminator.
    let end = insts.len().saturating_sub(1);
    for at in 0..end.saturating_sub(1) {
        let Some((first, first_reg)) = half(&insts[at].inst) else { continue };
        // A load that overwrites its own base changes what the later one would have read.
        if first.is_load && Base::Reg(first_reg) == first.base {
            continue;
        }
        for later in (at + 1..end).take(WINDOW) {
            let Some((second, second_reg)) = half(&insts[later].inst) else { continue };
            let pair = match first.is_below(&second) {
                Some(true) => join([&insts[at].inst, &insts[later].inst], [first_reg, second_reg]),
                Some(false) => join([&insts[later].inst, &insts[at].inst], [second_reg, first_reg]),
                None => None,
            };
            let (moved, kept, dropped) = if first.is_load { (second, at, later) } else { (first, later, at) };
            if let Some(pair) = pair
                && insts[at + 1..later].iter_mut().all(|each| moved.can_pass(&mut each.inst))
            {
                (insts[kept].inst, insts[dropped].inst, has_paired) = (pair, I::unreachable(), true);
                break;
            }
        }
    }
    if has_paired {
        remove_blanks(insts);
    }
}

/// Removes the instructions that have been overwritten with `Instruction::unreachable`.
pub fn remove_blanks<I: Instruction>(insts: &mut Vec<Located<I>>) {
    let last = insts.pop();
    insts.retain(|each| each.inst.kind() != Kind::Unreachable);
    insts.extend(last);
}

/// Writing it changes nothing.
fn is_zero_register(reg: Reg) -> bool {
    !reg.is_virtual() && RegSet::of(reg).is_empty()
}
