//! Merging loads, or stores, of neighbouring memory into one instruction that moves two registers.
//!
//! A target runs this before allocation, when no register is in the way, and again after it for spills and reloads.
//! A later load moves up to the earlier one, and an earlier store moves down to the later one.

use smallvec::SmallVec;

use crate::frame::{Area, Frame, StackAddress};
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
    /// How far it moves its base.
    pub step: Option<i64>,
}

pub trait Pairing: Instruction {
    const STACK_POINTER: Reg;

    fn access(&self) -> Option<Access>;

    /// Whether it is `Kind::Plain`, and yet no access may move past it.
    fn is_barrier(&self) -> bool;

    /// The pair of two accesses, the lower first, if the target has one that can hold `offset`. It keeps the lower
    /// one's address.
    fn pair(halves: [&Self; 2], regs: [Reg; 2], offset: i64) -> Option<Self>;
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
        if !is_alike || later.step.is_some() || self.is_load && self.reg == later.reg {
            return None;
        }
        match later.offset - self.offset {
            distance if distance == self.bytes => Some(true),
            distance => (distance == -self.bytes && self.step.is_none()).then_some(false),
        }
    }

    /// The offset or the step that a pair at this address must hold, if there can be one.
    fn offset_of_pair(&self, regs: [Reg; 2], frame: &Frame) -> Option<i64> {
        match (self.base, self.step) {
            (Base::Reg(moved), Some(step)) => (!regs.contains(&moved)).then_some(step),
            (Base::Stack(area), _) => {
                let is_final = frame.is_needed() || matches!(area, Area::Near | Area::Outgoing);
                is_final.then(|| frame.resolve(StackAddress { area, offset: self.offset }).1)
            }
            _ => Some(self.offset),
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
            clashes |= role.is_def() && (is_base || reg == I::STACK_POINTER) || is_base && self.step.is_some();
        });
        !clashes
    }
}

/// The access and its register, if the instruction could be half of a pair.
fn half<I: Pairing>(each: &Located<I>) -> Option<(Access, Reg)> {
    each.inst.access().filter(|access| access.base != Base::Unknown).and_then(|access| Some((access, access.reg?)))
}

pub fn pair_accesses<I: Pairing>(insts: &mut Vec<Located<I>>, frame: &Frame) {
    let mut halves = SmallVec::<[_; 16]>::new();
    for (at, each) in insts.iter().enumerate() {
        if let Some(half) = half(each) {
            halves.push((at, half));
        }
    }
    let (mut rest, mut has_paired) = (&halves[..], false);
    while let Some(&(at, (first, first_reg))) = rest.split_off_first() {
        // A load that overwrites its own base changes what the later one would have read.
        if first.is_load && Base::Reg(first_reg) == first.base {
            continue;
        }
        for &(later, (second, second_reg)) in rest.iter().take_while(|half| half.0 <= at + WINDOW) {
            let (lower, places, regs) = match first.is_below(&second) {
                Some(true) => (first, [at, later], [first_reg, second_reg]),
                Some(false) => (second, [later, at], [second_reg, first_reg]),
                None => continue,
            };
            let (moved, kept, dropped) = if first.is_load { (second, at, later) } else { (first, later, at) };
            // Either may be in a pair by now.
            if places.iter().all(|&place| half(&insts[place]).is_some())
                && let Some(offset) = lower.offset_of_pair(regs, frame)
                && let Some(pair) = I::pair(places.map(|place| &insts[place].inst), regs, offset)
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
