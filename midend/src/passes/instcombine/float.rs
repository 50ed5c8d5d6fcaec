//! Rules for floats. Each keeps the exact result, unless the instruction allows fast math.

use minicc_ir::fold::{float_bits, float_value};
use minicc_ir::{Cast, Flags, FloatOp, FloatPred, Op, Type, Value};

use super::{Combiner, Rules, rules};
use crate::pattern::Pattern;

pub const FLOAT: Rules = rules![float_identity, divide_by_reciprocal, compare_narrow_floats, settled_float_compare];
pub const CAST: Rules = rules![narrow_float_operation, convert_unextended, load_as_used];
pub const SELECT: Rules = rules![select_as_float_min_max];

fn as_number(cx: &Combiner, value: Value) -> Option<f64> {
    cx.as_const(value).map(|bits| float_value(cx.ty(value), bits))
}

/// `--x`, `x * 1`, `x / 1`, `x - 0`  →  `x`;  `a + -b`  →  `a - b`;  `a - -b`  →  `a + b`
fn float_identity(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let Op::Float(op) = cx.op(inst) else { return None };
    let (a, b) = (cx.arg(inst, 0), *cx.args(inst).last()?);
    let negated = (cx.op(b) == Op::Float(FloatOp::Neg)).then(|| cx.arg(b, 0));
    match op {
        FloatOp::Neg => negated,
        FloatOp::Mul | FloatOp::Div => (as_number(cx, b) == Some(1.0)).then_some(a),
        FloatOp::Sub if cx.as_const(b) == Some(0) => Some(a),
        FloatOp::Sub => cx.rewrite(Op::Float(FloatOp::Add), &[a, negated?], cx.flags(inst)),
        FloatOp::Add => cx.rewrite(Op::Float(FloatOp::Sub), &[a, negated?], cx.flags(inst)),
        _ => None,
    }
}

/// `x / 2ⁿ`  →  `x * 2⁻ⁿ`
fn divide_by_reciprocal(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let divisor = (cx.op(inst) == Op::Float(FloatOp::Div)).then(|| as_number(cx, cx.arg(inst, 1)))??;
    let is_exact = divisor.to_bits() << 12 == 0 && (divisor as f32).is_normal() && (divisor.recip() as f32).is_normal();
    let reciprocal = is_exact.then(|| cx.constant(cx.ty(inst), float_bits(cx.ty(inst), divisor.recip())))?;
    cx.rewrite(Op::Float(FloatOp::Mul), &[cx.arg(inst, 0), reciprocal], cx.flags(inst))
}

/// `x < NaN`, `x > ∞`, `|x| < 0`  →  `false`, and so for each compare that accepts all or none of what can happen
fn settled_float_compare(cx: &mut Combiner, inst: Value) -> Option<Value> {
    use std::cmp::Ordering::*;
    let (Op::FCmp(pred), &[x, bound]) = (cx.op(inst), cx.args(inst)) else { return None };
    let (pred, x, bound) = as_number(cx, bound)
        .map(|bound| (pred, x, bound))
        .or_else(|| Some((pred.swapped(), bound, as_number(cx, x)?)))?;
    let least = if cx.op(x) == Op::Float(FloatOp::Abs) { 0.0 } else { f64::NEG_INFINITY };
    let orders = [(Less, least < bound), (Equal, least <= bound), (Greater, bound < f64::INFINITY)];
    let mut possible = orders.into_iter().filter(|&(_, can_happen)| can_happen);
    let if_unordered = pred.holds_for(None);
    possible.all(|(order, _)| pred.holds_for(Some(order)) == if_unordered).then(|| cx.boolean(if_unordered))
}

/// The `float` operands of an operation on `double`s, if each is one.
fn as_floats(cx: &mut Combiner, inst: Value) -> Option<[Value; 2]> {
    let [a, b] = <[Value; 2]>::try_from(cx.args(inst)).ok()?.map(|operand| match as_number(cx, operand) {
        _ if cx.ty(operand) != Type::F64 => None,
        Some(number) => {
            (f64::from(number as f32) == number).then(|| cx.constant(Type::F32, float_bits(Type::F32, number)))
        }
        None => cx.as_cast(operand, Cast::FpExt),
    });
    Some([a?, b?])
}

/// `(double)a < (double)b`  →  `a < b`
fn compare_narrow_floats(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let operands = matches!(cx.op(inst), Op::FCmp(_)).then(|| as_floats(cx, inst))??;
    cx.rewrite(cx.op(inst), &operands, cx.flags(inst))
}

/// `(float)((double)a + (double)b)`  →  `a + b`: a `double` has enough digits that rounding twice is harmless
fn narrow_float_operation(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let wide = cx.sole(cx.as_cast(inst, Cast::FpTrunc)?)?;
    let is_basic = matches!(cx.op(wide), Op::Float(FloatOp::Add | FloatOp::Sub | FloatOp::Mul | FloatOp::Div));
    let operands = is_basic.then(|| as_floats(cx, wide))??;
    cx.rewrite(cx.op(wide), &operands, cx.flags(wide))
}

/// `(float)(int64_t)x`  →  `(float)x`, for a 32-bit `x`
fn convert_unextended(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let Op::Cast(cast @ (Cast::SiToFp | Cast::UiToFp)) = cx.op(inst) else { return None };
    let ext = cx
        .as_extended(cx.arg(inst, 0))
        .filter(|ext| cx.ty(ext.source) == Type::I32 && (cast == Cast::SiToFp || !ext.signed))?;
    cx.rewrite(Op::Cast(if ext.signed { Cast::SiToFp } else { Cast::UiToFp }), &[ext.source], Flags::empty())
}

/// A load that is only cast to another type of its size  →  a load of that type
fn load_as_used(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (load, ty) = (cx.sole(cx.arg(inst, 0))?, cx.ty(inst));
    let (Op::Cast(Cast::Bitcast | Cast::IntToPtr), Op::Load(access)) = (cx.op(inst), cx.op(load)) else { return None };
    let address = cx.arg(load, 0);
    access.is_plain().then(|| cx.func.build_before(load).load(ty, address, access))
}

/// `a < b ? a : b`  →  `fmin(a, b)`, only with fast math: the two differ on NaNs and signed zeros
fn select_as_float_min_max(cx: &mut Combiner, inst: Value) -> Option<Value> {
    use FloatPred::*;
    let [condition, a, b] = cx.as_select(inst)?;
    let Op::FCmp(pred) = cx.op(condition) else { return None };
    let pred = match cx.args_array(condition) {
        _ if !cx.flags(condition).contains(Flags::FAST) => return None,
        operands if operands == [a, b] => pred,
        operands => (operands == [b, a]).then_some(pred.swapped())?,
    };
    let op = match pred {
        Olt | Ole | Ult | Ule => FloatOp::Min,
        Ogt | Oge | Ugt | Uge => FloatOp::Max,
        _ => return None,
    };
    cx.rewrite(Op::Float(op), &[a, b], Flags::FAST)
}
