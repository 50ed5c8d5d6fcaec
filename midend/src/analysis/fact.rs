//! What is known about an integer: its bits, and its range read both as unsigned and as signed.
//!
//! A fact speaks of a value that is not poison. Each part is kept as tight as the others allow.

use minicc_ir::{IntPred, Type, low_bits};

use super::interval::Interval;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Fact {
    /// The bits known to be clear, those above the type's width included.
    pub zeros: u64,
    pub ones: u64,
    pub umin: u64,
    pub umax: u64,
    pub smin: i64,
    pub smax: i64,
}

impl Default for Fact {
    fn default() -> Self {
        Self::NONE
    }
}

impl Fact {
    /// No value at all: the identity of `union`.
    pub const NONE: Self = Self { zeros: !0, ones: !0, umin: u64::MAX, umax: 0, smin: i64::MAX, smax: i64::MIN };

    pub const NOT_NULL: Self = Self { zeros: 0, ones: 0, umin: 1, umax: u64::MAX, smin: i64::MIN, smax: i64::MAX };

    /// Whether facts describe values of the type. Of a pointer they tell only how it compares with constants.
    #[inline]
    pub fn covers(ty: Type) -> bool {
        ty.is_small_int() || ty == Type::Ptr
    }

    #[inline]
    pub fn any(ty: Type) -> Self {
        let (umax, smax) = (ty.mask(), (ty.mask() >> 1) as i64);
        Self { zeros: !umax, ones: 0, umin: 0, umax, smin: !smax, smax }
    }

    #[inline]
    pub fn exactly(ty: Type, bits: u64) -> Self {
        Self { zeros: !bits, ones: bits, umin: bits, umax: bits, smin: ty.signed(bits), smax: ty.signed(bits) }
    }

    pub fn with_bits(ty: Type, zeros: u64, ones: u64) -> Self {
        Self { zeros: zeros | !ty.mask(), ones: ones & ty.mask(), ..Self::any(ty) }.tightened(ty)
    }

    pub fn unsigned(ty: Type, umin: u64, umax: u64) -> Self {
        Self { umin, umax, ..Self::any(ty) }.tightened(ty)
    }

    pub fn within(run: Interval) -> Self {
        let mut fact = Self::any(run.ty);
        if run.first <= run.last {
            (fact.umin, fact.umax) = (run.first, run.last);
        }
        if run.ty.signed(run.first) <= run.ty.signed(run.last) {
            (fact.smin, fact.smax) = (run.ty.signed(run.first), run.ty.signed(run.last));
        }
        fact.tightened(run.ty)
    }

    #[inline]
    pub fn is_none(&self) -> bool {
        self.umin > self.umax
    }

    #[inline]
    pub fn constant(&self) -> Option<u64> {
        (self.umin == self.umax).then_some(self.umin)
    }

    #[inline]
    pub fn is_non_negative(&self) -> bool {
        self.smin >= 0
    }

    /// The bits that may be set.
    #[inline]
    pub fn possible(&self) -> u64 {
        !self.zeros
    }

    /// Whether truncating to `narrow` and extending again changes nothing.
    #[inline]
    pub fn fits(&self, narrow: Type, signed: bool) -> bool {
        if signed { self.signed_width() <= narrow.bits() } else { self.umax <= narrow.mask() }
    }

    /// The fewest bits that hold the value as a signed number.
    #[inline]
    pub fn signed_width(&self) -> u32 {
        65 - ((self.smin ^ self.smin >> 63) | (self.smax ^ self.smax >> 63)).leading_zeros()
    }

    pub fn trailing_zeros(&self) -> u32 {
        self.zeros.trailing_ones()
    }

    pub fn bounds(&self, signed: bool) -> (i128, i128) {
        if signed { (self.smin.into(), self.smax.into()) } else { (self.umin.into(), self.umax.into()) }
    }

    pub fn contains(&self, ty: Type, bits: u64) -> bool {
        (self.umin..=self.umax).contains(&bits)
            && (self.smin..=self.smax).contains(&ty.signed(bits))
            && bits & self.zeros == 0
            && !bits & self.ones == 0
    }

    #[inline]
    pub fn union(&self, other: &Self) -> Self {
        Self {
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            umin: self.umin.min(other.umin),
            umax: self.umax.max(other.umax),
            smin: self.smin.min(other.smin),
            smax: self.smax.max(other.smax),
        }
    }

    pub fn intersection(&self, ty: Type, other: &Self) -> Self {
        Self {
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            umin: self.umin.max(other.umin),
            umax: self.umax.min(other.umax),
            smin: self.smin.max(other.smin),
            smax: self.smax.min(other.smax),
        }
        .tightened(ty)
    }

    /// What is left given that `self pred other` holds.
    pub fn given(mut self, ty: Type, pred: IntPred, other: &Self) -> Self {
        if self.is_none() || other.is_none() || self.decide(pred, other) == Some(false) {
            return Self::NONE;
        }
        let strict = u8::from(!pred.holds_when_equal());
        match pred {
            IntPred::Eq => return self.intersection(ty, other),
            IntPred::Ne if other.constant().is_some() => {
                self.umin += u64::from(self.umin == other.umin);
                self.umax -= u64::from(self.umax == other.umin);
                self.smin += i64::from(self.smin == other.smin);
                self.smax -= i64::from(self.smax == other.smin);
            }
            IntPred::Ne => return self,
            IntPred::Ult | IntPred::Ule => self.umax = self.umax.min(other.umax - u64::from(strict)),
            IntPred::Ugt | IntPred::Uge => self.umin = self.umin.max(other.umin + u64::from(strict)),
            IntPred::Slt | IntPred::Sle => self.smax = self.smax.min(other.smax - i64::from(strict)),
            IntPred::Sgt | IntPred::Sge => self.smin = self.smin.max(other.smin + i64::from(strict)),
        }
        self.tightened(ty)
    }

    /// The outcome of `self pred other`, if it is certain.
    pub fn decide(&self, pred: IntPred, other: &Self) -> Option<bool> {
        let less = |always: bool, never: bool| (always || never).then_some(always);
        match pred {
            IntPred::Eq => {
                let apart = self.umax < other.umin || other.umax < self.umin || self.smax < other.smin;
                let differ = apart || other.smax < self.smin || self.ones & other.zeros | self.zeros & other.ones != 0;
                less(!differ && self.constant().is_some() && other.constant().is_some(), differ)
            }
            IntPred::Ult => less(self.umax < other.umin, self.umin >= other.umax),
            IntPred::Slt => less(self.smax < other.smin, self.smin >= other.smax),
            IntPred::Ugt | IntPred::Sgt => other.decide(pred.swapped(), self),
            _ => self.decide(pred.inverse(), other).map(|holds| !holds),
        }
    }

    /// Lets each part sharpen the others.
    #[inline]
    pub fn tightened(mut self, ty: Type) -> Self {
        let (mask, sign) = (ty.mask(), ty.sign_bit());
        self.umin = self.umin.max(self.ones);
        self.umax = self.umax.min(!self.zeros);
        self.smin = self.smin.max(ty.signed(self.ones | sign & !self.zeros));
        self.smax = self.smax.min(ty.signed(!self.zeros & (!sign | self.ones)));
        let (signed_first, signed_last) = (self.smin as u64 & mask, self.smax as u64 & mask);
        let one_sign = (self.smin ^ self.smax) >= 0;
        // Otherwise the members are those up to `signed_last` and those from `signed_first` on.
        if one_sign || self.umin > signed_last {
            self.umin = self.umin.max(signed_first);
        }
        if one_sign || self.umax < signed_first {
            self.umax = self.umax.min(signed_last);
        }
        if (self.umin ^ self.umax) & sign == 0 {
            self.smin = self.smin.max(ty.signed(self.umin));
            self.smax = self.smax.min(ty.signed(self.umax));
        }
        let shared = !low_bits(64 - (self.umin ^ self.umax).leading_zeros());
        self.zeros |= shared & !self.umin;
        self.ones |= shared & self.umin;
        let contradictory = self.umin > self.umax || self.smin > self.smax || self.zeros & self.ones != 0;
        if contradictory { Self::NONE } else { self }
    }
}
