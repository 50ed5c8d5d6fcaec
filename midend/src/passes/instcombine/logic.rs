//! Rules for conditions joined by `&&` and `||`, in either spelling, and for branches on them.

use minicc_ir::BinOp::*;
use minicc_ir::IntPred::*;
use minicc_ir::{Flags, IntPred, Op, Type, Value, low_bits};

use super::{Combiner, Rules, rules};
use crate::analysis::conditions::outcomes;
use crate::analysis::interval::Interval;
use crate::analysis::safety::is_never_poison;
use crate::pattern::{Logic, Pattern};

pub const BRANCH: Rules = rules![branch_on_not];

/// `!(a < b)`  →  `a >= b`;  `!(a && b)`  →  `!a || !b`, on compares
pub(super) fn invert_compare(cx: &mut Combiner, inst: Value) -> Option<Value> {
    fn inverse(cx: &Combiner, compare: Value) -> Option<Op> {
        match cx.op(cx.sole(compare)?) {
            Op::ICmp(pred) => Some(Op::ICmp(pred.inverse())),
            Op::FCmp(pred) => Some(Op::FCmp(pred.inverse())),
            _ => None,
        }
    }
    let build = |cx: &mut Combiner, op, compare| {
        let (args, flags) = (cx.args_array::<2>(compare), cx.flags(compare));
        cx.build().flagged(op, Type::I1, &args, flags)
    };
    let inner = cx.as_not(inst)?;
    if let Some(op) = inverse(cx, inner) {
        return Some(build(cx, op, inner));
    }
    let logic = cx.as_logic(cx.sole(inner)?)?;
    let (first, second) = (inverse(cx, logic.first)?, inverse(cx, logic.second)?);
    let (first, second) = (build(cx, first, logic.first), build(cx, second, logic.second));
    Some(cx.logic(Logic { is_and: !logic.is_and, first, second, ..logic }))
}

impl Combiner<'_, '_> {
    /// Whether `value` is the extension of some test, or is one bit of `subject` shifted down, which is the form that
    /// an extended test of that bit takes.
    pub(super) fn is_extended_test(&self, value: Value, signed: bool, subject: Option<Value>) -> bool {
        let ext = self.as_extended(value).filter(|ext| ext.acts_as(signed));
        let bit = ext.map_or(value, |ext| ext.source);
        let is_bit_of_subject = || self.bit_source(bit, signed).is_some_and(|source| subject == Some(source));
        self.has_one_use(value) && (self.ty(bit) == Type::I1 || is_bit_of_subject())
    }

    /// The `x` of `x >> n & 1` or of its inverse; if `signed`, of `x >>s (width - 1)`.
    fn bit_source(&self, bit: Value, signed: bool) -> Option<Value> {
        let strip =
            |value, op, operand| self.as_bin_const(value, op).filter(|found| found.1 == operand).map(|found| found.0);
        let bit = self.untruncated(strip(self.untruncated(bit), Xor, 1).filter(|_| !signed).unwrap_or(bit));
        strip(bit, if signed { AShr } else { LShr }, u64::from(self.ty(bit).bits() - 1)).or_else(|| {
            let shifted = self.untruncated(strip(bit, And, 1).filter(|_| !signed)?);
            Some(self.as_bin_const(shifted, LShr).map_or(shifted, |(x, _)| x))
        })
    }

    pub(super) fn logic(&mut self, Logic { is_and, first, second, short_circuits }: Logic) -> Value {
        let decided = self.boolean(!is_and);
        match (short_circuits, is_and) {
            (false, _) => self.bin(if is_and { And } else { Or }, first, second),
            (true, true) => self.select(first, second, decided),
            (true, false) => self.select(first, decided, second),
        }
    }
}

/// `(x & 1) | (x >> 3 & 1)`  →  `zext((x & 1) != 0 | (x & 8) != 0)`, for `merge_compares` to finish
pub(super) fn join_extracted_bits(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, a, b) = cx.as_any_bin(inst).filter(|&(op, ..)| op != Xor && cx.ty(inst) != Type::I1)?;
    let subject = |bit| match cx.as_extended(bit) {
        Some(ext) if cx.ty(ext.source) == Type::I1 => cx.tested_value(ext.source),
        ext => cx.bit_source(ext.map_or(bit, |ext| ext.source), false),
    };
    let shared = subject(a).filter(|&x| subject(b) == Some(x));
    (shared.is_some() && cx.is_extended_test(a, false, shared) && cx.is_extended_test(b, false, shared)).then(|| {
        let ([a, b], ty) = ([a, b].map(|bit| cx.icmp_const(Ne, bit, 0)), cx.ty(inst));
        let joined = cx.bin(op, a, b);
        cx.resize(joined, ty, false)
    })
}

/// `a ? b : false`  →  `a & b`, when `b` is never poison; likewise `a ? true : b`
pub(super) fn eager_logic(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let logic = cx.as_logic(inst).filter(|logic| is_never_poison(cx, logic.second))?;
    Some(cx.logic(Logic { short_circuits: false, ..logic }))
}

/// Two compares joined by `&&` or `||`  →  one; also when the first is the last of an earlier chain
pub(super) fn merge_compares(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let logic = cx.as_logic(inst)?;
    if let Some(merged) = merge(cx, logic) {
        return Some(merged);
    }
    let chain = cx.as_logic(cx.sole(logic.first)?).filter(|chain| chain.is_and == logic.is_and)?;
    let short_circuits = logic.short_circuits || chain.short_circuits;
    if let Some(second) = merge(cx, Logic { first: chain.second, short_circuits, ..logic }) {
        return Some(cx.logic(Logic { second, short_circuits, ..chain }));
    }
    let first = merge(cx, Logic { first: chain.first, short_circuits, ..logic })?;
    Some(cx.logic(Logic { first, ..chain }))
}

/// Each case reads `a && b` as `!(!a || !b)`, or the other way round, and tests only values that `a` reads, so
/// poison in `b` that `a` would have masked does not leak.
fn merge(cx: &mut Combiner, logic: Logic) -> Option<Value> {
    let is_narrow = |&(_, a, _): &(IntPred, Value, Value)| cx.ty(a) != Type::I128;
    cx.as_icmp(logic.first).filter(is_narrow).and(cx.as_icmp(logic.second).filter(is_narrow))?;
    merge_orders(cx, logic)
        .or_else(|| merge_ranges(cx, logic))
        .or_else(|| merge_bit_tests(cx, logic))
        .or_else(|| merge_zero_tests(cx, logic))
}

/// `a < b || a == b`  →  `a <= b`
fn merge_orders(cx: &mut Combiner, logic: Logic) -> Option<Value> {
    let ((p, a, b), (q, c, d)) = (cx.as_icmp(logic.first)?, cx.as_icmp(logic.second)?);
    let q = if (a, b) == (c, d) { q } else { ((a, b) == (d, c)).then_some(q.swapped())? };
    if p.is_signed() && q.is_unsigned() || p.is_unsigned() && q.is_signed() {
        return None;
    }
    let accepted = if logic.is_and { outcomes(p) & outcomes(q) } else { outcomes(p) | outcomes(q) };
    Some(match [Eq, Ne, Ult, Ule, Ugt, Uge].into_iter().find(|&pred| outcomes(pred) == accepted) {
        Some(pred) => cx.icmp(pred.with_signedness(p.is_signed() || q.is_signed()), a, b),
        None => cx.boolean(accepted != 0),
    })
}

/// The value that a compare tests and the run in which the compare is `holds`.
fn as_range_test(cx: &Combiner, compare: Value, holds: bool) -> Option<(Value, Interval)> {
    let (pred, x, bound) = cx.as_icmp_const(compare)?;
    let run = Interval::satisfying(if holds { pred } else { pred.inverse() }, cx.ty(x), bound)?;
    Some(cx.as_bin_const(x, Add).map_or((x, run), |(x, addend)| (x, run.minus(addend))))
}

/// `x >= a && x <= b`  →  `x - a <=u b - a`;  `x` in either of two runs that differ in one bit  →  one masked test
fn merge_ranges(cx: &mut Combiner, logic: Logic) -> Option<Value> {
    let ((x, a), (y, b)) =
        (as_range_test(cx, logic.first, !logic.is_and)?, as_range_test(cx, logic.second, !logic.is_and)?);
    let bit = a.first ^ b.first;
    let (tested, either) = match a.union(b) {
        _ if x != y => return None,
        Some(either) => (x, either),
        None if bit.is_power_of_two() && a.last ^ b.last == bit && a.span() == b.span() && a.first ^ a.last < bit => {
            cx.sole(logic.first).and(cx.sole(logic.second))?;
            (cx.bin_const(And, x, !bit), Interval::new(a.ty, a.first & !bit, a.last & !bit))
        }
        None => return None,
    };
    Some(cx.is_within(tested, if logic.is_and { either.complement() } else { Some(either) }))
}

/// `(x & mask) == bits`, as `(x, mask, bits)`, when that is what it means for a compare to be `holds`.
fn as_bit_test(cx: &Combiner, compare: Value, holds: bool) -> Option<(Value, u64, u64)> {
    let (pred, x, bound) = cx.as_icmp_const(compare)?;
    let (ty, pred) = (cx.ty(x), if holds { pred } else { pred.inverse() });
    let (x, mask) = cx.as_bin_const(x, And).unwrap_or((x, ty.mask()));
    let run = Interval::satisfying(pred, ty, bound)?;
    let is_aligned_block = run.span() == low_bits(run.span().trailing_ones()) && run.first & run.span() == 0;
    match pred {
        Ne if mask.is_power_of_two() && bound & !mask == 0 => Some((x, mask, bound ^ mask)),
        _ => (is_aligned_block && run.first & !mask == 0).then_some((x, mask & !run.span(), run.first)),
    }
}

/// `(x & a) != 0 || (x & b) != 0`  →  `(x & (a | b)) != 0`, and every other pair of tests of fixed bits
fn merge_bit_tests(cx: &mut Combiner, logic: Logic) -> Option<Value> {
    let (x, a_mask, a_bits) = as_bit_test(cx, logic.first, logic.is_and)?;
    let (_, b_mask, b_bits) = as_bit_test(cx, logic.second, logic.is_and).filter(|&(y, ..)| y == x)?;
    if (a_bits ^ b_bits) & a_mask & b_mask != 0 {
        return Some(cx.boolean(!logic.is_and));
    }
    let masked = cx.bin_const(And, x, a_mask | b_mask);
    Some(cx.icmp_const(if logic.is_and { Eq } else { Ne }, masked, a_bits | b_bits))
}

/// `a == 0 && b == 0`  →  `(a | b) == 0`;  `a < 0 || b < 0`  →  `(a | b) < 0`
fn merge_zero_tests(cx: &mut Combiner, logic: Logic) -> Option<Value> {
    let (pred, a, bound) = cx.as_icmp_const(cx.sole(logic.first)?)?;
    let (_, b, _) =
        cx.as_icmp_const(cx.sole(logic.second)?).filter(|&(q, b, c)| (q, cx.ty(b), c) == (pred, cx.ty(a), bound))?;
    let joins =
        matches!((logic.is_and, pred, cx.ty(a).signed(bound)), (true, Eq, 0) | (false, Ne | Slt, 0) | (true, Sgt, -1));
    (joins && !logic.short_circuits).then(|| {
        let either = cx.bin(Or, a, b);
        cx.icmp_const(pred, either, bound)
    })
}

/// `br !c, a, b`  →  `br c, b, a`
fn branch_on_not(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let condition = cx.as_not(cx.branch_condition(cx.block(inst))?)?;
    cx.func.swap_successors(cx.func.block(inst));
    cx.rewrite(cx.op(inst), &[condition], Flags::empty())
}
