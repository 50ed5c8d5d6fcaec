//! Rules for extensions, truncations and casts that keep the bits.

use minicc_ir::BinOp::*;
use minicc_ir::{Cast, Flags, IntPred, Op, Type, Value};

use super::arithmetic::into_constant_select;
use super::demanded::undemanded_operand;
use super::{Combiner, Rules, rules};
use crate::pattern::Pattern;

pub const EXTEND: Rules =
    rules![extend_twice, extend_truncation, extend_non_negative, into_constant_select, extend_bit_test];

pub const TRUNCATE: Rules = rules![truncate_cast, narrow_expression, undemanded_operand, truncate_to_bit];
pub const TRUNCATE_WIDE: Rules = rules![truncate_cast];
pub const OTHER: Rules = rules![cast_and_back];

const NARROWING_DEPTH: u32 = 6;

/// `ext(ext(x))`  →  `ext(x)`, unless it is a `zext` of a `sext`
fn extend_twice(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let outer = cx.as_extended(inst)?;
    let inner = cx.as_extended(outer.source).filter(|inner| outer.signed || !inner.signed)?;
    cx.rewrite(Op::Cast(Cast::extension(inner.signed)), &[inner.source], cx.flags(outer.source))
}

/// `ext(trunc x)`  →  `x`, when it fits;  `zext(trunc x)`  →  `x & mask`
fn extend_truncation(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (ext, ty) = (cx.as_extended(inst)?, cx.ty(inst));
    let (x, narrow) = (cx.as_trunc(ext.source)?, cx.ty(ext.source));
    if cx.fact(x).fits(narrow, ext.signed) {
        return Some(cx.resize(x, ty, ext.signed));
    }
    if ext.signed {
        return None;
    }
    let within = cx.resize(x, ty.min(cx.ty(x)), false);
    let masked = cx.bin_const(And, within, narrow.mask());
    Some(cx.resize(masked, ty, false))
}

/// `sext(x)`, `zext(x)`  →  `zext nneg(x)`, when `x >= 0`
fn extend_non_negative(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let x = cx.as_extended(inst).filter(|ext| !ext.either)?.source;
    cx.fact(x).is_non_negative().then(|| cx.rewrite(Op::Cast(Cast::ZExt), &[x], Flags::NNEG))?
}

/// `ext(x < 0)`  →  `x >> (width - 1)`;  `zext(x != 0)`  →  `x >> n`, when only bit `n` of `x` can be set
fn extend_bit_test(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ext = cx.as_extended(inst)?;
    let (pred, x, _) = cx.as_icmp_const(ext.source).filter(|&(_, _, bound)| bound == 0)?;
    let possible = cx.fact(x).possible();
    let bit = match pred {
        IntPred::Slt => cx.bin_const(if ext.signed { AShr } else { LShr }, x, u64::from(cx.ty(x).bits() - 1)),
        IntPred::Ne if !ext.signed && possible.is_power_of_two() => {
            cx.bin_const(LShr, x, possible.trailing_zeros().into())
        }
        IntPred::Eq if !ext.signed && possible == 1 => cx.bin_const(Xor, x, 1),
        _ => return None,
    };
    Some(cx.resize(bit, cx.ty(inst), ext.signed))
}

/// `trunc(ext(x))`, `trunc(trunc(x))`  →  `x`, resized once
fn truncate_cast(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let inner = cx.arg(inst, 0);
    let Op::Cast(cast @ (Cast::ZExt | Cast::SExt | Cast::Trunc)) = cx.op(inner) else { return None };
    Some(cx.resize(cx.arg(inner, 0), cx.ty(inst), cast == Cast::SExt))
}

/// `trunc(ext(a) + ext(b))`  →  `a + b`, and so for any tree of operations whose low bits follow from low bits
fn narrow_expression(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (root, ty) = (cx.arg(inst, 0), cx.ty(inst));
    let (saved, added) =
        (ty != Type::I1 && narrowable(cx, root, ty)).then(|| narrowing(cx, root, ty, NARROWING_DEPTH))?;
    // The truncation itself goes, which pays for one new one.
    (saved > 0 && added <= 1).then(|| narrowed(cx, root, ty, NARROWING_DEPTH))
}

/// `x << (c - zext(n))`  →  `x << zext(c - n)`: an amount that is in range fits a byte
pub(super) fn narrow_shift_amount(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, x, amount) = cx.as_any_bin(inst).filter(|_| cx.ty(inst) > Type::I8)?;
    let (saved, added) = narrowable(cx, amount, Type::I8).then(|| narrowing(cx, amount, Type::I8, NARROWING_DEPTH))?;
    (saved > 0 && added == 0).then_some(())?;
    let narrow = narrowed(cx, amount, Type::I8, NARROWING_DEPTH);
    let wide = cx.resize(narrow, cx.ty(inst), false);
    cx.rewrite(Op::Bin(op), &[x, wide], cx.flags(inst))
}

/// Whether an operation that nothing else uses can be done in the narrow type.
fn narrowable(cx: &mut Combiner, value: Value, ty: Type) -> bool {
    let in_range = |cx: &Combiner| cx.as_const(cx.arg(value, 1)).is_some_and(|amount| amount < ty.bits().into());
    cx.has_one_use(value)
        && match cx.op(value) {
            Op::Bin(Add | Sub | Mul | And | Or | Xor) | Op::Select => true,
            Op::Bin(Shl) => in_range(cx),
            Op::Bin(op @ (LShr | AShr)) => in_range(cx) && cx.fact(cx.arg(value, 0)).fits(ty, op == AShr),
            _ => false,
        }
}

/// How many extensions narrowing a tree would pass by, and how many truncations it would add.
fn narrowing(cx: &mut Combiner, value: Value, ty: Type, depth: u32) -> (u32, u32) {
    match cx.as_extended(value) {
        _ if cx.as_const(value).is_some() => (0, 0),
        Some(ext) if cx.ty(ext.source) == ty => (1, 0),
        // A shared extension to the wide type would be joined by a second, to the narrow one.
        Some(ext) if cx.ty(ext.source) < ty => (0, 2 * u32::from(!cx.has_one_use(value))),
        _ if depth > 0 && narrowable(cx, value, ty) => {
            let [a, b] = narrowed_operands(cx, value).map(|operand| narrowing(cx, operand, ty, depth - 1));
            (a.0 + b.0, a.1 + b.1)
        }
        _ => (0, 1),
    }
}

fn narrowed_operands(cx: &Combiner, value: Value) -> [Value; 2] {
    *cx.args(value).last_chunk().expect("a binary operation or a select")
}

fn narrowed(cx: &mut Combiner, value: Value, ty: Type, depth: u32) -> Value {
    if let Some(ext) = cx.as_extended(value) {
        return cx.resize(ext.source, ty, ext.signed);
    }
    if depth == 0 || !narrowable(cx, value, ty) {
        return cx.resize(value, ty, false);
    }
    let [a, b] = narrowed_operands(cx, value).map(|operand| narrowed(cx, operand, ty, depth - 1));
    let (op, loc) = (cx.op(value), cx.loc(value));
    let args: &[Value] = if op == Op::Select { &[cx.arg(value, 0), a, b] } else { &[a, b] };
    let mut builder = cx.build();
    builder.loc = loc;
    builder.inst(op, ty, args)
}

/// `trunc x to i1`  →  `(x & 1) != 0`
fn truncate_to_bit(cx: &mut Combiner, inst: Value) -> Option<Value> {
    (cx.ty(inst) == Type::I1).then(|| {
        let bit = cx.bin_const(And, cx.arg(inst, 0), 1);
        cx.icmp_const(IntPred::Ne, bit, 0)
    })
}

/// `bitcast(bitcast x)`, `inttoptr(ptrtoint x)`, `ptrtoint(inttoptr x)`, `fptrunc(fpext x)`  →  `x`
fn cast_and_back(cx: &mut Combiner, inst: Value) -> Option<Value> {
    use Cast::*;
    let (Op::Cast(outer), Op::Cast(inner)) = (cx.op(inst), cx.op(cx.arg(inst, 0))) else { return None };
    let undoes =
        matches!((outer, inner), (Bitcast, Bitcast) | (IntToPtr, PtrToInt) | (PtrToInt, IntToPtr) | (FpTrunc, FpExt));
    Some(cx.arg(cx.arg(inst, 0), 0)).filter(|&x| undoes && cx.ty(x) == cx.ty(inst))
}
