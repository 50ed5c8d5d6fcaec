//! Rules for selects, and for the minima and maxima that they become.

use minicc_ir::BinOp::{self, *};
use minicc_ir::IntPred::{self, *};
use minicc_ir::{Cast, Flags, Op, Type, UnOp, Value, fold};

use super::logic::{eager_logic, merge_compares};
use super::{Combiner, Rules, both_ways, rules};
use crate::analysis::fact::Fact;
use crate::analysis::safety::is_never_poison;
use crate::pattern::{Logic, Pattern};

pub const SELECT: Rules = rules![
    trivial_select,
    select_on_not,
    select_of_bits,
    merge_compares,
    eager_logic,
    select_of_equal,
    select_as_extension,
    select_as_min_max,
    select_as_clamp,
    select_as_abs,
    select_of_selects,
    select_of_like_operations,
];
pub const MIN_MAX: Rules = rules![idle_min_max];

/// `c ? x : x`, `true ? x : y`, `c ? x : undef`  →  `x`
fn trivial_select(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [condition, a, b] = cx.as_select(inst)?;
    match cx.as_const(condition) {
        Some(holds) => Some(if holds != 0 { a } else { b }),
        None if a == b => Some(a),
        None => both_ways(a, b)
            .find(|&(kept, other)| cx.op(other) == Op::Undef && is_never_poison(cx, kept))
            .map(|(kept, _)| kept),
    }
}

/// `!c ? a : b`  →  `c ? b : a`, unless it is an `&&` or an `||`
fn select_on_not(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [condition, a, b] = cx.as_select(inst).filter(|_| cx.as_logic(inst).is_none())?;
    cx.rewrite(Op::Select, &[cx.as_not(condition)?, b, a], cx.flags(inst))
}

/// On `i1`:  `c ? false : x`  →  `!c && x`;  `c ? x : true`  →  `!c || x`;  `c ? c : x`  →  `c || x`
fn select_of_bits(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [condition, a, b] = cx.as_select(inst).filter(|_| cx.ty(inst) == Type::I1 && cx.as_logic(inst).is_none())?;
    let (is_and, first, second) = match () {
        () if cx.is_const(a, 0) => (true, cx.not(condition), b),
        () if cx.is_const(b, 1) => (false, cx.not(condition), a),
        () if a == condition => (false, condition, b),
        () if b == condition => (true, condition, a),
        () => return None,
    };
    Some(cx.logic(Logic { is_and, first, second, short_circuits: true }))
}

/// `x == y ? x : y`  →  `y`
fn select_of_equal(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [condition, a, b] = cx.as_select(inst)?;
    // Equal pointers may point into different objects.
    let (pred, x, y) = cx.as_icmp(condition).filter(|&(pred, x, _)| pred.is_equality() && cx.ty(x).is_int())?;
    ((x, y) == (a, b) || (x, y) == (b, a)).then_some(if pred == Eq { b } else { a })
}

/// `c ? 1 : 0`  →  `zext c`;  `c ? -1 : 0`  →  `sext c`;  `c ? 1 : zext d`  →  `zext (c || d)`
fn select_as_extension(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ([condition, a, b], ty) = (cx.as_select(inst)?, cx.ty(inst));
    if ty == Type::I1 || !ty.is_int() {
        return None;
    }
    [false, true].into_iter().find_map(|signed| {
        let subject = cx.tested_value(condition);
        let is_bit = |arm| {
            cx.is_const(arm, 0)
                || cx.is_const(arm, if signed { u64::MAX } else { 1 })
                || cx.is_extended_test(arm, signed, subject)
        };
        (is_bit(a) && is_bit(b)).then(|| {
            let [a, b] = [a, b].map(|arm| cx.icmp_const(Ne, arm, 0));
            let bit = cx.select(condition, a, b);
            cx.resize(bit, ty, signed)
        })
    })
}

/// The operator that gives `x` when `x pred y`, and otherwise `y`.
fn min_max_for(pred: IntPred) -> Option<BinOp> {
    let strict = |op: BinOp| {
        op.picks_first_when().is_some_and(|own| (own.is_less(), own.is_signed()) == (pred.is_less(), pred.is_signed()))
    };
    [UMin, UMax, SMin, SMax].into_iter().find(|&op| strict(op) && !pred.is_equality())
}

/// Whether `x pred bound` splits the numbers at `limit`, which may fall on either side.
fn splits_at(pred: IntPred, ty: Type, bound: u64, limit: u64) -> bool {
    let [bound, limit] = [bound, limit].map(|bits| Fact::exactly(ty, bits).bounds(pred.is_signed()).0);
    limit == bound || limit == bound + if pred.is_less() == pred.holds_when_equal() { 1 } else { -1 }
}

/// `x pred y ? a : b`, as `(pred, x, y, a, b)`.
type Reading = (IntPred, Value, Value, Value, Value);

/// A select both as written and with its condition inverted.
fn readings(cx: &Combiner, inst: Value) -> Option<[Reading; 2]> {
    let [condition, a, b] = cx.as_select(inst).filter(|_| cx.ty(inst).is_int())?;
    let (pred, x, y) = cx.as_icmp(condition).filter(|&(pred, x, _)| !pred.is_equality() && cx.ty(x).is_small_int())?;
    Some([(pred, x, y, a, b), (pred.inverse(), x, y, b, a)])
}

/// `x < y ? x : y`  →  `min(x, y)`; also when the arms are extensions or truncations of `x` and `y`
fn select_as_min_max(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ty = cx.ty(inst);
    readings(cx, inst)?.into_iter().find_map(|(pred, x, y, a, b)| {
        let signed = resized_from(cx, a, x)?;
        let limit = match (cx.as_const(y), cx.as_const(b)) {
            (Some(bound), Some(arm)) => {
                let limits = [bound, bound.wrapping_add(1), bound.wrapping_sub(1)].map(|limit| limit & cx.ty(x).mask());
                let resized =
                    |limit| if signed { cx.ty(x).signed(limit) as u64 & ty.mask() } else { limit & ty.mask() };
                let limit = limits
                    .into_iter()
                    .find(|&limit| resized(limit) == arm && splits_at(pred, cx.ty(x), bound, limit))?;
                cx.constant(cx.ty(x), limit)
            }
            _ => (resized_from(cx, b, y)? == signed).then_some(y)?,
        };
        let extreme = cx.bin(min_max_for(pred)?, x, limit);
        Some(cx.resize(extreme, ty, signed))
    })
}

/// If `value` is `source`, perhaps resized, whether that was by a sign extension.
fn resized_from(cx: &Combiner, value: Value, source: Value) -> Option<bool> {
    match cx.op(value) {
        _ if value == source => Some(false),
        Op::Cast(cast @ (Cast::ZExt | Cast::SExt | Cast::Trunc)) if cx.arg(value, 0) == source => {
            Some(cast == Cast::SExt)
        }
        _ => None,
    }
}

/// `x < lo ? lo : min(x, hi)`  →  `max(min(x, hi), lo)`; also when the arms are truncated
fn select_as_clamp(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ty = cx.ty(inst);
    readings(cx, inst)?.into_iter().find_map(|(pred, x, bound, inner, arm)| {
        let (inner, wide, bound, arm) =
            (cx.as_trunc(inner).unwrap_or(inner), cx.ty(x), cx.as_const(bound)?, cx.as_const(arm)?);
        let (first, _, other) = cx.as_any_bin(inner).filter(|&(op, subject, _)| op.is_min_max() && subject == x)?;
        let (order, other) = (first.picks_first_when()?, cx.as_const(other)?);
        let limits = [bound, bound.wrapping_add(1), bound.wrapping_sub(1)].map(|limit| limit & wide.mask());
        let limit =
            limits.into_iter().find(|&limit| limit & ty.mask() == arm && splits_at(pred, wide, bound, limit))?;
        // The two limits face each other, so the inner one leaves `x` on its side of the outer.
        let faces = order.is_signed() == pred.is_signed() && order.is_less() != pred.is_less();
        (faces && fold::compare(order, wide, limit, other)).then_some(())?;
        let limit = cx.constant(wide, limit);
        let clamped = cx.bin(min_max_for(pred)?, inner, limit);
        Some(cx.resize(clamped, ty, false))
    })
}

/// `x < 0 ? -x : x`  →  `abs(x)`
fn select_as_abs(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (_, x, ..) = readings(cx, inst)?.into_iter().find(|&(pred, x, zero, a, b)| {
        let is_negative =
            matches!(pred, Slt | Sle) && cx.as_const(zero).is_some_and(|bound| splits_at(pred, cx.ty(x), bound, 0));
        is_negative && b == x && cx.as_neg(a) == Some(x)
    })?;
    Some(cx.build().un(UnOp::Abs, x))
}

/// `c ? (c ? a : b) : d`  →  `c ? a : d`;  `c ? (d ? a : b) : b`  →  `c && d ? a : b`
fn select_of_selects(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [condition, a, b] = cx.as_select(inst)?;
    for (is_and, inner, other) in [(true, a, b), (false, b, a)] {
        let Some([second, if_true, if_false]) = cx.as_select(inner) else { continue };
        let (near, far) = if is_and { (if_true, if_false) } else { (if_false, if_true) };
        if second == condition {
            return cx.rewrite(
                Op::Select,
                &if is_and { [condition, near, b] } else { [condition, a, near] },
                cx.flags(inst),
            );
        }
        if far == other && cx.has_one_use(inner) && cx.ty(inst) != Type::I1 {
            let both = cx.logic(Logic { is_and, first: condition, second, short_circuits: true });
            return Some(cx.select(both, if_true, if_false));
        }
    }
    None
}

/// `c ? x op a : x op b`  →  `x op (c ? a : b)`;  `c ? cast a : cast b`  →  `cast (c ? a : b)`
fn select_of_like_operations(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [condition, a, b] = cx.as_select(inst)?;
    let op = cx.op(cx.sole(a)?);
    let is_simple =
        matches!(op, Op::Bin(Add | Sub | Mul | And | Or | Xor) | Op::PtrAdd | Op::Cast(Cast::ZExt | Cast::SExt));
    if !is_simple || cx.op(cx.sole(b)?) != op {
        return None;
    }
    let mut differing = (0..cx.args(a).len()).filter(|&at| cx.arg(a, at) != cx.arg(b, at));
    let at = differing.next().filter(|_| differing.next().is_none())?;
    let (x, y) = (cx.arg(a, at), cx.arg(b, at));
    // Immediates cost nothing where they are, and a choice of bases hides two objects from alias analysis.
    if cx.ty(x) != cx.ty(y) || cx.ty(x) == Type::Ptr || cx.as_const(x).is_some() && cx.as_const(y).is_some() {
        return None;
    }
    let (mut args, flags, ty) =
        (smallvec::SmallVec::<[Value; 2]>::from_slice(cx.args(a)), cx.flags(a) & cx.flags(b), cx.ty(inst));
    args[at] = cx.select(condition, x, y);
    Some(cx.build().flagged(op, ty, &args, flags))
}

/// `min(a, b)`  →  `a`, when `a <= b` always;  `min(ext a, ext b)`  →  `ext(min(a, b))`
fn idle_min_max(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, a, b) = cx.as_any_bin(inst)?;
    let (order, of_a, of_b) = (op.picks_first_when()?, cx.fact(a), cx.fact(b));
    if let Some((kept, _)) = both_ways((a, of_a), (b, of_b)).find(|(x, y)| y.1.decide(order, &x.1) == Some(false)) {
        return Some(kept.0);
    }
    let (x, y) = (cx.as_cast(cx.sole(a)?, Cast::ZExt)?, cx.as_cast(cx.sole(b)?, Cast::ZExt)?);
    let narrow_op = min_max_for(order.with_signedness(false)).filter(|_| cx.ty(x) == cx.ty(y))?;
    let narrow = cx.bin(narrow_op, x, y);
    cx.rewrite(Op::Cast(Cast::ZExt), &[narrow], Flags::empty())
}
