//! Operations that NEON does in one instruction though scalar code takes several, and those that it lacks.

use minicc_ir::vector::ExactOp;
use minicc_ir::{BinOp, Flags, IntPred, Type, UnOp, low_bits};

use super::graph::{Graph, Id, Kind, MASK};
use crate::analysis::fact::Fact;
use crate::analysis::transfer::{self, cannot_wrap};

/// The most compares that a test of a bit in a constant is made into.
const MOST_RUNS: u32 = 6;

impl Graph {
    /// `fact` is what is known of the result.
    pub(super) fn binary_idiom(&mut self, op: BinOp, flags: Flags, [a, b]: [Id; 2], fact: Fact) -> Option<Id> {
        let (ty, constant) = (self[a].ty, self.as_constant(b));
        match op {
            // An addition can widen, multiply or shift as well.
            BinOp::Or if flags.contains(Flags::DISJOINT) && constant.is_none() => {
                Some(self.add(Kind::Bin(BinOp::Add), ty, &[a, b], fact))
            }
            BinOp::Add if let Some(b) = self.as_neg(b) => Some(self.add(Kind::Bin(BinOp::Sub), ty, &[a, b], fact)),
            BinOp::Add if let Some(a) = self.as_neg(a) => Some(self.add(Kind::Bin(BinOp::Sub), ty, &[b, a], fact)),
            BinOp::And if constant == Some(1) => {
                let set = self.bit_test(a, b)?;
                let set = self.resize(set, ty, true);
                Some(self.neg(set))
            }
            BinOp::AShr if constant == Some(1) => self.average(a, true, fact),
            BinOp::LShr if constant == Some(1) => self.average(a, false, fact).or_else(|| {
                let fact = transfer::binary(BinOp::AShr, Flags::empty(), ty, &self[a].fact, &self[b].fact);
                let signed = self.average(a, true, fact)?;
                Some(self.bin_const(BinOp::And, signed, ty.mask() >> 1))
            }),
            BinOp::RotR => Some(self.rotation(a, b)),
            _ if op.is_min_max() => self.saturation(op, a, constant?, fact),
            _ if op.is_division() => self.division(op, a, constant?),
            _ => None,
        }
    }

    /// The operands of an addition or a subtraction that cannot wrap.
    fn as_exact(&self, id: Id, op: BinOp, signed: bool) -> Option<[Id; 2]> {
        self.as_bin(id, op).filter(|&[a, b]| cannot_wrap(op, signed, self[id].ty, &self[a].fact, &self[b].fact))
    }

    /// `(a + b) >> 1` and `(a + b + 1) >> 1`
    fn average(&mut self, sum: Id, signed: bool, fact: Fact) -> Option<Id> {
        let [a, b] = self.as_exact(sum, BinOp::Add, signed).filter(|_| self[sum].ty != Type::I64)?;
        let rounded = [[a, b], [b, a]].into_iter().find_map(|[inner, z]| {
            let [x, y] = self.as_exact(inner, BinOp::Add, signed)?;
            let is_one = |id| self.as_constant(id) == Some(1);
            if is_one(z) { Some([x, y]) } else { is_one(y).then_some([x, z]) }
        });
        let op = if rounded.is_some() { ExactOp::RoundedAverage } else { ExactOp::Average };
        Some(self.add(Kind::Exact { op, signed }, self[sum].ty, &rounded.unwrap_or([a, b]), fact))
    }

    /// `|a - b|`, for a difference that cannot wrap.
    pub(super) fn as_distance(&mut self, difference: Id) -> Option<Id> {
        let [a, b] = self.as_exact(difference, BinOp::Sub, true)?;
        self.distance(a, b, true)
    }

    fn distance(&mut self, a: Id, b: Id, signed: bool) -> Option<Id> {
        let (ty, (x, y)) = (self[a].ty, (self[a].fact.bounds(signed), self[b].fact.bounds(signed)));
        let fact = Fact::unsigned(ty, 0, (x.1 - y.0).max(y.1 - x.0) as u64);
        (ty != Type::I64).then(|| self.add(Kind::Exact { op: ExactOp::Distance, signed }, ty, &[a, b], fact))
    }

    /// A sum or a difference that is clamped to the range of its operands.
    fn saturation(&mut self, op: BinOp, mut x: Id, mut limit: u64, fact: Fact) -> Option<Id> {
        let (ty, mut least, mut most, mut op) = (self[x].ty, None, None, op);
        loop {
            let is_as_signed = self[x].fact.is_non_negative() && ty.signed(limit) >= 0;
            let side = match op {
                BinOp::SMax => &mut least,
                BinOp::SMin => &mut most,
                BinOp::UMin if is_as_signed => &mut most,
                _ => return None,
            };
            side.replace(ty.signed(limit)).is_none().then_some(())?;
            let Kind::Bin(inner) = self[x].kind else { return None };
            let Some(parts) = self.as_bin_const(x, inner).filter(|_| inner.is_min_max()) else { break };
            (op, (x, limit)) = (inner, parts);
        }
        let (mut op, [a, mut b]) = match self.as_exact(x, BinOp::Add, true) {
            Some(operands) => (ExactOp::SaturatingAdd, operands),
            None => (ExactOp::SaturatingSub, self.as_exact(x, BinOp::Sub, true)?),
        };
        if let Some(bits) = self.as_constant(b).filter(|&bits| op == ExactOp::SaturatingAdd && ty.signed(bits) < 0) {
            (op, b) = (ExactOp::SaturatingSub, self.constant(ty, bits.wrapping_neg()));
        }
        let mut ranges =
            [8, 16, 32].into_iter().filter(|&bits| bits < ty.bits()).flat_map(|it| [(it, false), (it, true)]);
        let (bits, signed) = ranges.find(|&(bits, signed)| {
            let low = if signed { -1 << (bits - 1) } else { 0 };
            let high = low + low_bits(bits) as i64;
            least.map_or(self[x].fact.smin >= low, |it| it == low)
                && most.map_or(self[x].fact.smax <= high, |it| it == high)
                && self.fits(a, bits, signed)
                && self.fits(b, bits, signed)
        })?;
        Some(self.add(Kind::Saturating { op, signed, bits }, ty, &[a, b], fact))
    }

    fn rotation(&mut self, a: Id, amount: Id) -> Id {
        let (last, opposite) = (u64::from(self[a].ty.bits() - 1), self.neg(amount));
        let [right, left] = [(BinOp::LShr, amount), (BinOp::Shl, opposite)].map(|(op, amount)| {
            let amount = self.bin_const(BinOp::And, amount, last);
            self.bin(op, a, amount)
        });
        let are_disjoint = self.as_constant(amount).is_some_and(|amount| amount & last != 0);
        self.bin(if are_disjoint { BinOp::Add } else { BinOp::Or }, left, right)
    }

    /// By a multiplication that is only as wide as the dividend's range makes it.
    fn division(&mut self, op: BinOp, a: Id, divisor: u64) -> Option<Id> {
        let ty = self[a].ty;
        let may_be_negative = matches!(op, BinOp::SDiv | BinOp::SRem) && !self[a].fact.is_non_negative();
        (ty.signed(divisor) > 1).then_some(())?;
        let quotient = if !may_be_negative {
            self.quotient(a, divisor)?
        } else if divisor.is_power_of_two() {
            let zero = self.constant(ty, 0);
            let sign = self.compare(IntPred::Slt, a, zero);
            let sign = self.resize(sign, ty, true);
            let bias = self.bin_const(BinOp::And, sign, divisor - 1);
            let biased = self.bin(BinOp::Add, a, bias);
            self.bin_const(BinOp::AShr, biased, divisor.ilog2().into())
        } else {
            let (size, zero) = (self.unary(UnOp::Abs, a), self.constant(ty, 0));
            let (positive, sign) = (self.quotient(size, divisor)?, self.compare(IntPred::Slt, a, zero));
            let negative = self.neg(positive);
            self.select(sign, negative, positive)
        };
        if matches!(op, BinOp::UDiv | BinOp::SDiv) {
            return Some(quotient);
        }
        let (product, most) = (self.bin_const(BinOp::Mul, quotient, divisor), divisor as i64 - 1);
        let fact = Fact { smin: if may_be_negative { -most } else { 0 }, smax: most, ..Fact::any(ty) }.tightened(ty);
        Some(self.add(Kind::Bin(BinOp::Sub), ty, &[a, product], fact))
    }

    fn quotient(&mut self, a: Id, divisor: u64) -> Option<Id> {
        let (most, divisor) = (u128::from(self[a].fact.umax), u128::from(divisor));
        let factor = |shift: u32| (1u128 << shift).div_ceil(divisor);
        // The error of the rounded factor must never add up to a whole unit.
        let shift = (0..64).find(|&shift| (factor(shift) * divisor - (1 << shift)) * most < 1 << shift)?;
        u64::try_from(factor(shift) * most).ok()?;
        let wide = self.resize(a, Type::I64, false);
        let product = self.bin_const(BinOp::Mul, wide, factor(shift) as u64);
        let quotient = self.bin_const(BinOp::LShr, product, shift.into());
        Some(self.resize(quotient, self[a].ty, false))
    }

    pub(super) fn compare_idiom(&mut self, pred: IntPred, a: Id, b: Id) -> Option<Id> {
        let [x, y] = self.as_bin(a, BinOp::And).filter(|_| pred == IntPred::Eq && self.as_constant(b) == Some(0))?;
        let set = self.bit_test(x, y)?;
        Some(self.not(set))
    }

    /// `(1 << x) & set` and `(set >> x) & 1`, as a compare of `x` for each run of ones in the constant.
    fn bit_test(&mut self, shifted: Id, other: Id) -> Option<Id> {
        let (mut set, x) = match (self[shifted].kind, &self[shifted].args[..], self.as_constant(other)?) {
            (Kind::Bin(BinOp::Shl), &[one, x], set) if self.as_constant(one) == Some(1) => (set, x),
            (Kind::Bin(BinOp::LShr), &[set, negated], 1) => (self.as_constant(set)?, self.as_neg(negated)?),
            _ => return None,
        };
        ((set & !(set << 1)).count_ones() <= MOST_RUNS).then_some(())?;
        // A larger amount gives poison.
        let (x, mut any) = (self.resize(x, Type::I8, false), self.constant(MASK, 0));
        while set != 0 {
            let first = set.trailing_zeros();
            let count = (set >> first).trailing_ones();
            set &= !low_bits(first + count);
            let inside = self.is_within(x, first.into(), count.into());
            any = self.bin(BinOp::Or, any, inside);
        }
        Some(any)
    }

    /// Whether `x` is one of `count` numbers from `first` on.
    pub(super) fn is_within(&mut self, x: Id, first: u64, count: u64) -> Id {
        let (pred, x, bound) = if count == 1 {
            (IntPred::Eq, x, first)
        } else {
            (IntPred::Ult, self.bin_const(BinOp::Sub, x, first), count)
        };
        let bound = self.constant(self[x].ty, bound);
        self.compare(pred, x, bound)
    }

    /// Whether two nodes are one number, when read in that way.
    fn is_same_number(&self, a: Id, b: Id, signed: bool) -> bool {
        let source = |mut id: Id| {
            while let Kind::Resize { signed: by_sign } = self[id].kind
                && let from = self[id].args[0]
                && match self[from].ty < self[id].ty {
                    true => by_sign == signed || self[from].fact.is_non_negative(),
                    false => self.fits(from, self[id].ty.bits(), signed),
                }
            {
                id = from;
            }
            id
        };
        source(a) == source(b)
    }

    /// Where `x > y`, or `x >= y`, picks `x - y`: a distance if the other choice is `y - x`, and a saturating
    /// subtraction if it is zero.
    fn ordered_difference(&mut self, pred: IntPred, [x, y]: [Id; 2], yes: Id, no: Id) -> Option<Id> {
        let (x, y) = if pred.is_less() { (y, x) } else { (x, y) };
        let signed = pred.is_signed() && !(self[x].fact.is_non_negative() && self[y].fact.is_non_negative());
        let are = |[a, b]: [Id; 2], x, y| self.is_same_number(a, x, signed) && self.is_same_number(b, y, signed);
        let [a, b] = self.as_bin(yes, BinOp::Sub).filter(|&it| !pred.is_equality() && are(it, x, y))?;
        if self.as_bin(no, BinOp::Sub).is_some_and(|it| are(it, y, x)) || self.as_neg(no) == Some(yes) {
            return self.distance(a, b, signed);
        }
        (self.as_constant(no) == Some(0) && !signed).then_some(())?;
        let (ty, bits) =
            (self[a].ty, super::graph::lane_bits(64 - (self[a].fact.umax | self[b].fact.umax).leading_zeros()));
        let kind = Kind::Saturating { op: ExactOp::SaturatingSub, signed, bits };
        Some(self.add(kind, ty, &[a, b], Fact::unsigned(ty, 0, self[a].fact.umax)))
    }

    pub(super) fn select_idiom(&mut self, mask: Id, yes: Id, no: Id) -> Option<Id> {
        if let (Kind::Compare(pred), &[x, y]) = (self[mask].kind, &self[mask].args[..]) {
            let either = self.ordered_difference(pred, [x, y], yes, no);
            if let Some(difference) = either.or_else(|| self.ordered_difference(pred.inverse(), [x, y], no, yes)) {
                return Some(difference);
            }
        }
        let ty = self[yes].ty;
        let (inverts, op, other) = match (self.as_constant(yes), self.as_constant(no)) {
            (_, Some(0)) => (false, BinOp::And, yes),
            (Some(0), _) => (true, BinOp::And, no),
            (Some(ones), _) if ones == ty.mask() => (false, BinOp::Or, no),
            (_, Some(ones)) if ones == ty.mask() => (true, BinOp::Or, yes),
            _ => return None,
        };
        let mask = if inverts { self.not(mask) } else { mask };
        let mask = self.resize(mask, ty, true);
        Some(match self.as_constant(other) {
            Some(1) if op == BinOp::And => self.neg(mask),
            Some(ones) if op == BinOp::And && ones == ty.mask() => mask,
            _ => self.bin(op, other, mask),
        })
    }
}
