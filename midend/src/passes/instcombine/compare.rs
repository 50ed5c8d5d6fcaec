//! Rules for integer and pointer compares.

use minicc_ir::BinOp::*;
use minicc_ir::IntPred::*;
use minicc_ir::{Cast, Flags, Op, Type, Value, fold};

use super::arithmetic::into_constant_select;
use super::memory::offsets_from_one_base;
use super::{Combiner, Rules, both_ways, rules};
use crate::analysis::fact::Fact;
use crate::analysis::interval::Interval;
use crate::analysis::transfer::no_wrap_flag;
use crate::pattern::Pattern;

pub const COMPARE: Rules = rules![
    order_operands,
    canonical_bound,
    compare_bit,
    compare_extensions,
    compare_truncation,
    into_constant_select,
    compare_offset,
    compare_difference,
    compare_mask,
    compare_quotient,
    compare_select_arm,
    compare_shared_operand,
    compare_pointers,
];

impl Combiner<'_, '_> {
    /// Whether `x` is in `run`; `None` is the empty set.
    pub(super) fn is_within(&mut self, x: Value, run: Option<Interval>) -> Value {
        let Some(run) = run.filter(|run| !run.is_full()) else { return self.boolean(run.is_some()) };
        if let Some((pred, bound)) = run.as_compare() {
            return self.icmp_const(pred, x, bound);
        }
        let gap = run.complement().filter(|gap| gap.span() < run.span());
        let offset = self.bin_const(Add, x, gap.unwrap_or(run).first.wrapping_neg());
        match gap {
            Some(gap) => self.icmp_const(Ugt, offset, gap.span()),
            None => self.icmp_const(Ult, offset, run.span() + 1),
        }
    }
}

/// `c < x`  →  `x > c`;  `x <= x`  →  `true`
fn order_operands(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, a, b) = cx.as_icmp(inst)?;
    if a == b {
        return Some(cx.boolean(pred.holds_when_equal()));
    }
    cx.as_const(a).and_then(|_| cx.rewrite(Op::ICmp(pred.swapped()), &[b, a], Flags::empty()))
}

/// `x <= c`  →  `x < c + 1`;  `x <u 1`  →  `x == 0`;  `x >u max`  →  `x <s 0`
fn canonical_bound(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, x, bound) = cx.as_icmp_const(inst).filter(|&(_, x, _)| cx.ty(x) != Type::I1)?;
    let run = Interval::satisfying(pred, cx.ty(x), bound);
    let canonical = run.filter(|run| !run.is_full()).and_then(Interval::as_compare);
    (canonical != Some((pred, bound))).then(|| cx.is_within(x, run))
}

/// On `i1`:  `x != 0`  →  `x`;  `x == 0`  →  `!x`;  `a != b`  →  `a ^ b`
fn compare_bit(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, a, b) = cx.as_icmp(inst).filter(|&(pred, a, _)| cx.ty(a) == Type::I1 && pred.is_equality())?;
    let differ = cx.bin(Xor, a, b);
    Some(if pred == Ne { differ } else { cx.not(differ) })
}

/// `ext(a) < ext(b)`  →  `a < b`, where `b` may be a constant that fits
fn compare_extensions(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, left, right) = cx.as_icmp(inst)?;
    let ext = cx.as_extended(left)?;
    let narrow = cx.ty(ext.source);
    let (b, signed) = match cx.as_const(right) {
        Some(bound) => (cx.fact(right).fits(narrow, ext.signed).then(|| cx.constant(narrow, bound))?, ext.signed),
        None => {
            let other = cx.as_extended(right).filter(|other| cx.ty(other.source) == narrow)?;
            (other.source, [false, true].into_iter().find(|&signed| ext.acts_as(signed) && other.acts_as(signed))?)
        }
    };
    Some(cx.icmp(pred.with_signedness(signed && pred.is_signed()), ext.source, b))
}

/// `trunc(x) < c`  →  `x < ext(c)`, when `x` fits the narrow type
fn compare_truncation(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, narrow, bound) = cx.as_icmp_const(inst)?;
    let (x, ty) = (cx.as_trunc(narrow)?, cx.ty(narrow));
    let fact = cx.fact(x);
    let signed = [pred.is_signed(), true].into_iter().find(|&signed| fact.fits(ty, signed))?;
    Some(cx.icmp_const(pred, x, if signed { ty.signed(bound) as u64 } else { bound }))
}

/// `x + a < b`  →  `x < b - a`, when that is one compare too
fn compare_offset(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, sum, bound) = cx.as_icmp_const(inst)?;
    let ((x, addend), ty) = (cx.as_bin_const(sum, Add)?, cx.ty(sum));
    // A shared sum is most often a loop's next count, and testing the old one would keep both alive.
    cx.sole(sum)?;
    let exact = Interval::satisfying(pred, ty, bound)?.minus(addend);
    if !exact.is_full() && exact.as_compare().is_some() {
        return Some(cx.is_within(x, Some(exact)));
    }
    let signed = pred.is_signed();
    (cx.cannot_wrap(sum, signed) && !fold::overflows(Sub, signed, ty, bound, addend))
        .then(|| cx.icmp_const(pred, x, bound.wrapping_sub(addend)))
}

/// `a - b == 0`, `a ^ b == 0`  →  `a == b`;  `a - x == b`  →  `x == a - b`;  `x ^ a == b`  →  `x == a ^ b`
fn compare_difference(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, difference, bound) = cx.as_icmp_const(inst)?;
    let (op, a, b) = cx.as_any_bin(cx.sole(difference)?).filter(|(op, ..)| matches!(op, Sub | Xor))?;
    match (op, cx.as_const(a), cx.as_const(b)) {
        _ if !pred.is_equality() => {
            let is_exact = op == Sub && pred.is_signed() && bound == 0 && cx.flags(difference).contains(Flags::NSW);
            is_exact.then(|| cx.icmp(pred, a, b))
        }
        (Sub, Some(a), _) => Some(cx.icmp_const(pred, b, a.wrapping_sub(bound))),
        (Xor, _, Some(b)) => Some(cx.icmp_const(pred, a, b ^ bound)),
        _ => (bound == 0).then(|| cx.icmp(pred, a, b)),
    }
}

/// `(x & 2ⁿ) == 2ⁿ`  →  `(x & 2ⁿ) != 0`;  `(x & sign) != 0`  →  `x < 0`;  `(x >> n & m) == 0`  →  `(x & m << n) == 0`;
/// `x % 2ⁿ == 0`  →  `(x & 2ⁿ - 1) == 0`
fn compare_mask(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, masked, bound) = cx.as_icmp_const(inst).filter(|(pred, ..)| pred.is_equality())?;
    let ty = cx.ty(masked);
    if bound != 0 {
        return (bound.is_power_of_two() && cx.fact(masked).possible() == bound)
            .then(|| cx.icmp_const(pred.inverse(), masked, 0));
    }
    let (x, mask) = match (cx.as_bin_const(masked, SRem), cx.as_bin_const(masked, And)) {
        (Some((x, divisor)), _) if divisor.is_power_of_two() => (x, divisor - 1),
        (_, Some((x, mask))) if mask == ty.sign_bit() => {
            return Some(cx.icmp_const(if pred == Ne { Slt } else { Sge }, x, 0));
        }
        (_, Some((shifted, mask))) => {
            cx.sole(masked)?;
            cx.as_bin_const(cx.sole(shifted)?, LShr).map(|(x, amount)| (x, mask << amount))?
        }
        _ => return None,
    };
    let bits = cx.bin_const(And, x, mask);
    Some(cx.icmp_const(pred, bits, 0))
}

/// `x / c < k`  →  `x` within a range; also for a right shift, and for a product that does not wrap
fn compare_quotient(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, quotient, bound) = cx.as_icmp_const(inst)?;
    let (op, ty) = (cx.as_any_bin(quotient)?.0, cx.ty(quotient));
    let (x, operand) = cx.as_bin_const(quotient, op)?;
    let signed = matches!(op, SDiv | AShr);
    let number = |bits: u64| if signed { i128::from(ty.signed(bits)) } else { i128::from(bits) };
    let divisor = match op {
        Shl | Mul if operand != 0 && bound == 0 && pred.is_equality() && !cx.flags(quotient).is_empty() => {
            return Some(cx.icmp_const(pred, x, 0));
        }
        UDiv | SDiv if operand != 0 => number(operand),
        LShr | AShr if cx.has_one_use(quotient) && (!pred.is_equality() || bound == 0) => 1 << operand,
        _ => return None,
    };
    if !pred.is_equality() && pred.is_signed() != signed || pred.holds_when_equal() && pred != Eq {
        return None;
    }
    // `x / -c` is `-(x / c)`.
    let (pred, k) = if divisor < 0 { (pred.swapped(), -number(bound)) } else { (pred, number(bound)) };
    let (start, slack) = (k.checked_mul(divisor.abs())?, divisor.abs() - 1);
    let rounds_to_zero = op == SDiv;
    let first = if rounds_to_zero && k <= 0 { start - slack } else { start };
    let last = if rounds_to_zero && k < 0 { start } else { start.checked_add(slack)? };
    let (least, greatest) = Fact::any(ty).bounds(signed);
    let (first, last) = match pred {
        Eq | Ne => (first.max(least), last.min(greatest)),
        _ if pred.is_less() => (least, (first - 1).min(greatest)),
        _ => ((last + 1).max(least), greatest),
    };
    let run = (first <= last).then(|| Interval::new(ty, first as u64, last as u64));
    let full = Interval::new(ty, 0, u64::MAX);
    Some(cx.is_within(x, if pred == Ne { run.map_or(Some(full), Interval::complement) } else { run }))
}

/// `(c ? k : x) < b`  →  `c ? k < b : x < b`, where `k < b` is known
fn compare_select_arm(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, chosen, bound) = cx.as_icmp(inst).filter(|&(_, _, bound)| cx.as_const(bound).is_some())?;
    let [condition, a, b] = cx.as_select(cx.sole(chosen)?)?;
    let limit = cx.fact(bound);
    [a, b].into_iter().any(|arm| cx.fact(arm).decide(pred, &limit).is_some()).then(|| {
        let [a, b] = [a, b].map(|arm| cx.icmp(pred, arm, bound));
        cx.select(condition, a, b)
    })
}

/// `x + a < x + b`  →  `a < b`;  `x + a < x`  →  `a < 0`, when the sums do not wrap
fn compare_shared_operand(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, left, right) = cx.as_icmp(inst)?;
    let is_exact = |sum| pred.is_equality() || cx.flags(sum).contains(no_wrap_flag(pred.is_signed()));
    for ((sum, pred), (x, _)) in both_ways((left, pred), (right, pred.swapped())) {
        if let Some(a) = cx.other_operand(sum, Add, x).filter(|_| is_exact(sum)) {
            return Some(cx.icmp_const(pred, a, 0));
        }
    }
    let (x, a) = cx.as_bin(cx.sole(left)?, Add).filter(|_| is_exact(left) && is_exact(right))?;
    let (a, b) = both_ways(x, a).find_map(|(x, a)| Some((a, cx.other_operand(right, Add, x)?)))?;
    Some(cx.icmp(pred, a, b))
}

/// `p + a < p + b`  →  `a <s b`;  pointers read as integers  →  the pointers
fn compare_pointers(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (pred, left, right) = cx.as_icmp(inst).filter(|(pred, ..)| !pred.is_signed())?;
    if let Some((a, b)) = cx.as_cast(left, Cast::PtrToInt).zip(cx.as_cast(right, Cast::PtrToInt)) {
        return Some(cx.icmp(pred, a, b));
    }
    let stays_inside = |pointer| cx.as_ptr_add(pointer).is_none() || cx.flags(pointer).contains(Flags::INBOUNDS);
    if cx.ty(left) != Type::Ptr || !(pred.is_equality() || stays_inside(left) && stays_inside(right)) {
        return None;
    }
    let (a, b) = offsets_from_one_base(cx, left, right)?;
    Some(cx.icmp(pred.with_signedness(true), a, b))
}
