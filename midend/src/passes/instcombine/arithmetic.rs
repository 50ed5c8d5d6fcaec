//! Rules for every binary operator, and for sums, products and quotients.

use minicc_ir::BinOp::{self, *};
use minicc_ir::{Cast, Flags, Op, Type, UnOp, Value, fold};

use super::{Combiner, Rules, both_ways, rules};
use crate::analysis::safety::is_never_poison;
use crate::analysis::transfer::{cannot_wrap, no_wrap_flag};
use crate::pattern::Pattern;

pub const COMMON: Rules = rules![constant_to_right, identity, join_constants, into_constant_select];
pub const ADD: Rules =
    rules![one_bit_arithmetic, add_negation, add_cancels, factor_out, add_to_difference, add_constant_last];
pub const SUB: Rules = rules![
    one_bit_arithmetic,
    sub_constant,
    sub_cancels,
    factor_out,
    sub_from_mask,
    sub_from_constant,
    pointer_difference
];
pub const MUL: Rules = rules![one_bit_arithmetic, mul_by_power_of_two, mul_by_bit, scale_of_scale];
pub const DIVIDE: Rules = rules![divide_by_power_of_two, divide_unsigned, divide_narrower];
pub const UNARY: Rules = rules![simplify_unary, unchecked_arithmetic, needless_freeze];

/// `c op x`  →  `x op c`
fn constant_to_right(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, a, b) = cx.as_any_bin(inst)?;
    (op.is_commutative() && cx.as_const(a).is_some()).then(|| cx.rewrite(Op::Bin(op), &[b, a], cx.flags(inst)))?
}

/// `x + 0`, `x * 1`, `x & x`  →  `x`;  `x - x`, `x ^ x`  →  `0`
fn identity(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, a, b) = cx.as_any_bin(inst)?;
    match (op, cx.as_const(b)) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr | RotR, Some(0)) | (Mul | UDiv, Some(1)) => Some(a),
        (SDiv, Some(1)) if cx.ty(inst) != Type::I1 => Some(a),
        (And | Or | UMin | UMax | SMin | SMax, _) if a == b => Some(a),
        (Sub | Xor, _) if a == b => Some(cx.constant(cx.ty(inst), 0)),
        _ => None,
    }
}

/// `(x op a) op b`  →  `x op (a op b)`, for an associative operator
fn join_constants(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, inner, b) = cx.as_any_bin(inst).filter(|(op, ..)| op.is_associative())?;
    let (b, (x, a), ty) = (cx.as_const(b)?, cx.as_bin_const(inner, op)?, cx.ty(inst));
    let mut flags = cx.flags(inst) & cx.flags(inner);
    for signed in [false, true].into_iter().filter(|&signed| fold::overflows(op, signed, ty, a, b)) {
        flags.remove(no_wrap_flag(signed));
    }
    let joined = cx.constant(ty, fold::binary(op, ty, a, b)?);
    Some(cx.build().bin_flagged(op, x, joined, flags))
}

/// `(c ? a : b) op k`  →  `c ? a op k : b op k`, for constants
pub(super) fn into_constant_select(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, ty) = (cx.op(inst), cx.ty(inst));
    let at = cx.args(inst).iter().position(|&arg| cx.as_const(arg).is_none())?;
    let [condition, a, b] = cx.as_select(cx.arg(inst, at)).filter(|&[_, a, _]| cx.ty(a) != Type::I1)?;
    if !cx.has_one_use(cx.arg(inst, at)) && ty != Type::I1 {
        return None;
    }
    let [a, b] = [a, b].map(|arm| {
        let mut args = smallvec::SmallVec::<[Value; 2]>::from_slice(cx.args(inst));
        args[at] = arm;
        cx.func.fold(op, ty, &args)
    });
    Some(cx.select(condition, a?, b?))
}

/// On `i1`:  `a + b`, `a - b`  →  `a ^ b`;  `a * b`  →  `a & b`
fn one_bit_arithmetic(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, a, b) = cx.as_any_bin(inst)?;
    (cx.ty(inst) == Type::I1).then(|| cx.bin(if op == Mul { And } else { Xor }, a, b))
}

/// `a + -b`  →  `a - b`;  `~x + c`  →  `(c - 1) - x`;  `x + x`  →  `x << 1`
fn add_negation(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [a, b] = cx.args_array(inst);
    if a == b {
        let (one, flags) = (cx.constant(cx.ty(inst), 1), cx.flags(inst));
        return Some(cx.build().bin_flagged(Shl, a, one, flags));
    }
    if let Some((x, c)) = cx.as_not(a).zip(cx.as_const(b)) {
        let less = cx.constant(cx.ty(inst), c.wrapping_sub(1));
        return Some(cx.bin(Sub, less, x));
    }
    let (a, b) = both_ways(a, b).find_map(|(a, b)| Some((a, cx.as_neg(b)?)))?;
    Some(cx.bin(Sub, a, b))
}

/// `(a - b) + b`  →  `a`
fn add_cancels(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [a, b] = cx.args_array(inst);
    both_ways(a, b).find_map(|(difference, b)| cx.as_bin(difference, Sub).filter(|pair| pair.1 == b)).map(|pair| pair.0)
}

/// `x * a ± x * b`  →  `x * (a ± b)`
fn factor_out(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, a, b) = cx.as_any_bin(inst)?;
    let [(x, a), (y, b)] = [a, b].map(|term| cx.sole(term).and_then(|term| cx.as_scaled(term)).unwrap_or((term, 1)));
    let factor = fold::binary(op, cx.ty(inst), a, b).filter(|_| x == y)?;
    // The sum's flags would be lost, and an index needs them more than it needs one operation less.
    (cx.flags(inst).is_empty() || factor.is_power_of_two()).then(|| cx.bin_const(Mul, x, factor))
}

/// `(a - x) + b`  →  `(a + b) - x`, for constants
fn add_to_difference(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (difference, b) = cx.as_bin_const(inst, Add)?;
    let (a, x) = cx.as_bin(difference, Sub)?;
    let sum = cx.constant(cx.ty(inst), cx.as_const(a)?.wrapping_add(b));
    Some(cx.bin(Sub, sum, x))
}

/// `(x + a) + (y + b)`  →  `(x + y) + (a + b)`
fn add_constant_last(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [left, right] = cx.args_array(inst);
    let ((x, a), (y, b)) = (cx.as_bin_const(cx.sole(left)?, Add)?, cx.as_bin_const(cx.sole(right)?, Add)?);
    let sum = cx.bin(Add, x, y);
    Some(cx.bin_const(Add, sum, a.wrapping_add(b)))
}

/// `x - c`  →  `x + -c`;  `a - -b`  →  `a + b`
fn sub_constant(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ([a, b], ty) = (cx.args_array(inst), cx.ty(inst));
    let Some(c) = cx.as_const(b) else { return cx.as_neg(b).map(|b| cx.bin(Add, a, b)) };
    let flags = if c == ty.sign_bit() { Flags::empty() } else { cx.flags(inst) & Flags::NSW };
    let negated = cx.constant(ty, c.wrapping_neg());
    cx.rewrite(Op::Bin(Add), &[a, negated], flags)
}

/// `(a + b) - a`  →  `b`;  `a - (a - b)`  →  `b`;  `a - (a + b)`, `(a - b) - a`  →  `-b`;
/// `(a + b) - (a + c)`  →  `b - c`
fn sub_cancels(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [left, right] = cx.args_array(inst);
    let subtracted_from = |difference, a| cx.as_bin(difference, Sub).filter(|pair| pair.0 == a).map(|pair| pair.1);
    if let Some(b) = cx.other_operand(left, Add, right).or_else(|| subtracted_from(right, left)) {
        return Some(b);
    }
    if let Some(b) = cx.other_operand(right, Add, left).or_else(|| subtracted_from(left, right)) {
        return Some(cx.build().neg(b));
    }
    let (a, b) = cx.as_bin(left, Add)?;
    let (b, c) = both_ways(a, b).find_map(|(a, b)| Some((b, cx.other_operand(right, Add, a)?)))?;
    Some(cx.bin(Sub, b, c))
}

/// `7 - (x & 7)`  →  `~x & 7`
fn sub_from_mask(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [left, right] = cx.args_array(inst);
    let (x, mask) = cx.as_bin_const(cx.sole(right)?, And).filter(|&(_, mask)| mask > 1 && cx.is_const(left, mask))?;
    let inverse = cx.not(x);
    Some(cx.bin_const(And, inverse, mask))
}

/// `a - (x + b)`  →  `(a - b) - x`;  `a - (b - x)`  →  `x + (a - b)`;  `-1 - x`  →  `~x`;  `-(x - y)`  →  `y - x`;
/// `-zext(bit)`  →  `sext(bit)`
fn sub_from_constant(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ([left, right], ty) = (cx.args_array(inst), cx.ty(inst));
    let a = cx.as_const(left)?;
    if a == ty.mask() {
        return Some(cx.not(right));
    }
    if let Some((x, b)) = cx.as_bin_const(right, Add) {
        let difference = cx.constant(ty, a.wrapping_sub(b));
        return Some(cx.bin(Sub, difference, x));
    }
    if let Some(ext) = cx.as_extended(right).filter(|ext| a == 0 && cx.ty(ext.source) == Type::I1) {
        return Some(cx.resize(ext.source, ty, !ext.signed));
    }
    let (b, x) = cx.as_bin(right, Sub)?;
    match cx.as_const(b) {
        Some(b) => Some(cx.bin_const(Add, x, a.wrapping_sub(b))),
        None => (a == 0 && cx.has_one_use(right)).then(|| cx.bin(Sub, x, b)),
    }
}

/// `(p + a) - (p + b)`  →  `a - b`, on pointers read as integers
fn pointer_difference(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [left, right] = cx.args_array(inst);
    let (left, right) = (cx.as_cast(left, Cast::PtrToInt)?, cx.as_cast(right, Cast::PtrToInt)?);
    let (a, b) = super::memory::offsets_from_one_base(cx, left, right)?;
    Some(cx.bin(Sub, a, b))
}

/// `x * 2ⁿ`  →  `x << n`;  `x * -1`  →  `-x`
fn mul_by_power_of_two(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ((x, factor), ty) = (cx.as_bin_const(inst, Mul)?, cx.ty(inst));
    if factor == ty.mask() {
        return Some(cx.build().neg(x));
    }
    let amount = factor.is_power_of_two().then(|| cx.constant(ty, factor.trailing_zeros().into()))?;
    let flags = if factor == ty.sign_bit() { cx.flags(inst) - Flags::NSW } else { cx.flags(inst) };
    cx.rewrite(Op::Bin(Shl), &[x, amount], flags)
}

/// `x * zext(bit)`  →  `bit ? x : 0`
fn mul_by_bit(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let [a, b] = cx.args_array(inst);
    let is_bit = |&bit: &Value| cx.ty(bit) == Type::I1;
    let (x, bit) = both_ways(a, b).find_map(|(x, b)| Some((x, cx.as_cast(b, Cast::ZExt).filter(is_bit)?)))?;
    let zero = cx.constant(cx.ty(inst), 0);
    Some(cx.select(bit, x, zero))
}

/// `(x * a) * b`  →  `x * (a * b)`, where one may be a shift
pub(super) fn scale_of_scale(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (inner, b) = cx.as_scaled(inst)?;
    let ((x, a), ty) = (cx.as_scaled(cx.sole(inner)?)?, cx.ty(inst));
    let is_small = a.checked_mul(b).is_some_and(|product| product < ty.sign_bit());
    let flags = if is_small { cx.flags(inst) & cx.flags(inner) } else { Flags::empty() };
    let product = cx.constant(ty, a.wrapping_mul(b));
    Some(cx.build().bin_flagged(Mul, x, product, flags))
}

/// `x / 2ⁿ`  →  `x >> n`;  `x % 2ⁿ`  →  `x & (2ⁿ - 1)`, when unsigned or exact
fn divide_by_power_of_two(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ((op, x, divisor), ty, flags) = (cx.as_any_bin(inst)?, cx.ty(inst), cx.flags(inst));
    let amount = match cx.as_const(divisor) {
        Some(c) if c.is_power_of_two() && (c != ty.sign_bit() || op != SDiv) => {
            cx.constant(ty, c.trailing_zeros().into())
        }
        _ => cx.as_bin(divisor, Shl).filter(|&(one, _)| cx.is_const(one, 1) && op != SDiv)?.1,
    };
    match op {
        UDiv => cx.rewrite(Op::Bin(LShr), &[x, amount], flags),
        SDiv if flags.contains(Flags::EXACT) => cx.rewrite(Op::Bin(AShr), &[x, amount], flags),
        URem => {
            let mask = cx.bin_const(Add, divisor, u64::MAX);
            Some(cx.bin(And, x, mask))
        }
        _ => None,
    }
}

/// The unsigned operator that agrees with a signed one on non-negative operands.
pub fn unsigned_twin(op: BinOp) -> Option<BinOp> {
    [(SDiv, UDiv), (SRem, URem), (AShr, LShr)].into_iter().find(|pair| pair.0 == op).map(|pair| pair.1)
}

/// A signed division of non-negative numbers  →  an unsigned one;  `x % y`  →  `x` when `x < y`
fn divide_unsigned(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, a, b) = cx.as_any_bin(inst)?;
    let (dividend, divisor) = (cx.fact(a), cx.fact(b));
    if op == URem && dividend.umax < divisor.umin {
        return Some(a);
    }
    let twin = unsigned_twin(op).filter(|_| dividend.is_non_negative() && divisor.is_non_negative())?;
    cx.rewrite(Op::Bin(twin), &[a, b], cx.flags(inst))
}

/// A 64-bit unsigned division of 32-bit numbers  →  a 32-bit one
fn divide_narrower(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, a, b) = cx.as_any_bin(inst).filter(|(op, ..)| matches!(op, UDiv | URem) && cx.ty(inst) == Type::I64)?;
    if !cx.fact(a).fits(Type::I32, false) || !cx.fact(b).fits(Type::I32, false) {
        return None;
    }
    let [a, b] = [a, b].map(|operand| cx.resize(operand, Type::I32, false));
    let narrow = cx.bin(op, a, b);
    Some(cx.resize(narrow, Type::I64, false))
}

/// `swap(swap(x))`  →  `x`;  `abs(x)`  →  `x` when `x >= 0`
fn simplify_unary(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, x) = (cx.op(inst), cx.arg(inst, 0));
    match op {
        Op::Un(UnOp::ByteSwap | UnOp::BitReverse) => (cx.op(x) == op).then(|| cx.arg(x, 0)),
        Op::Un(UnOp::Abs) => cx.fact(x).is_non_negative().then_some(x),
        _ => None,
    }
}

/// An overflow check that is unused, or whose outcome is certain  →  plain arithmetic
fn unchecked_arithmetic(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let checked = cx.arg(inst, 0);
    let (Op::Extract(index), Op::Overflow { op, signed }) = (cx.op(inst), cx.op(checked)) else { return None };
    let [a, b] = cx.args_array(checked);
    let ty = Some(cx.ty(a)).filter(|ty| ty.is_small_int())?;
    let overflows = match (cx.as_const(a), cx.as_const(b)) {
        (Some(a), Some(b)) => Some(fold::overflows(op, signed, ty, a, b)),
        _ => cannot_wrap(op, signed, ty, &cx.fact(a), &cx.fact(b)).then_some(false),
    };
    match index {
        0 => (overflows.is_some() || cx.has_one_use(checked)).then(|| cx.bin(op, a, b)),
        _ => overflows.map(|overflows| cx.boolean(overflows)),
    }
}

/// `freeze(x)`  →  `x`, when `x` is never poison
fn needless_freeze(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let x = cx.arg(inst, 0);
    match cx.op(x) {
        _ if cx.op(inst) != Op::Freeze => None,
        Op::Undef => Some(cx.constant(cx.ty(inst), 0)),
        _ => is_never_poison(cx, x).then_some(x),
    }
}
