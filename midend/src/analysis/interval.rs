//! Runs of consecutive integers that may wrap around: exactly the sets that one compare with a constant accepts.

use minicc_ir::{IntPred, Type};

/// `first, first + 1, …, last`, modulo the type's size. Never empty.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Interval {
    pub ty: Type,
    pub first: u64,
    pub last: u64,
}

impl Interval {
    pub fn new(ty: Type, first: u64, last: u64) -> Self {
        Self { ty, first: first & ty.mask(), last: last & ty.mask() }
    }

    /// The `x` for which `x pred bound` holds, unless there are none.
    pub fn satisfying(pred: IntPred, ty: Type, bound: u64) -> Option<Self> {
        let least = if pred.is_signed() { ty.sign_bit() } else { 0 };
        match pred {
            IntPred::Eq => Some(Self::new(ty, bound, bound)),
            IntPred::Ule | IntPred::Sle => Some(Self::new(ty, least, bound)),
            IntPred::Uge | IntPred::Sge => Some(Self::new(ty, bound, least.wrapping_sub(1))),
            _ => Self::satisfying(pred.inverse(), ty, bound)?.complement(),
        }
    }

    /// One less than the number of members.
    pub fn span(self) -> u64 {
        self.last.wrapping_sub(self.first) & self.ty.mask()
    }

    pub fn is_full(self) -> bool {
        self.span() == self.ty.mask()
    }

    pub fn complement(self) -> Option<Self> {
        (!self.is_full()).then(|| Self::new(self.ty, self.last.wrapping_add(1), self.first.wrapping_sub(1)))
    }

    /// The `x` for which `x + addend` is a member.
    pub fn minus(self, addend: u64) -> Self {
        Self::new(self.ty, self.first.wrapping_sub(addend), self.last.wrapping_sub(addend))
    }

    /// The union, if it is one run.
    pub fn union(self, other: Self) -> Option<Self> {
        let extend = |a: Self, b: Self| {
            let gap = u128::from(b.first.wrapping_sub(a.first) & a.ty.mask());
            let span = (gap + u128::from(b.span())).max(a.span().into()).min(a.ty.mask().into());
            (gap <= u128::from(a.span()) + 1).then(|| Self::new(a.ty, a.first, a.first.wrapping_add(span as u64)))
        };
        extend(self, other).or_else(|| extend(other, self))
    }

    /// The compare that accepts just the members, if none needs an offset first. The interval is not full.
    pub fn as_compare(self) -> Option<(IntPred, u64)> {
        let (mask, sign) = (self.ty.mask(), self.ty.sign_bit());
        let (before, after) = (self.first.wrapping_sub(1) & mask, self.last.wrapping_add(1) & mask);
        match () {
            () if self.first == self.last => Some((IntPred::Eq, self.first)),
            () if before == after => Some((IntPred::Ne, before)),
            () if self.first == sign => Some((IntPred::Slt, after)),
            () if after == sign => Some((IntPred::Sgt, before)),
            () if self.first == 0 => Some((IntPred::Ult, after)),
            () if after == 0 => Some((IntPred::Ugt, before)),
            () => None,
        }
    }
}
