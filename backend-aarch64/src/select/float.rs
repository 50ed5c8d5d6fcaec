//! Floating point.

use minicc_codegen::machine::{Class, Instruction, Reg};
use minicc_ir::{Cast, FloatOp, Op, Value};

use super::{Cx, into_result, into_temp, reg_or_zero, size_of};
use crate::inst::*;

/// A float without any negation that can be folded, and whether it had one.
fn without_sign(cx: &mut Cx, value: Value) -> (Reg, bool) {
    let is_negated = cx.func.op(value) == Op::Float(FloatOp::Neg) && cx.is_near(value);
    (cx.reg(if is_negated { cx.func.arg(value, 0) } else { value }), is_negated)
}

pub fn arithmetic(cx: &mut Cx, inst: Value, op: FloatOp) {
    let (func, size) = (cx.func, size_of(cx, inst));
    let first = func.arg(inst, 0);
    let binary = |cx: &mut Cx, op, inst| {
        let [a, b] = func.args_array(inst).map(|value| cx.reg(value));
        into_result(cx, |to| Inst::FloatBinary { op, size, to, a, b });
    };
    let unary = |cx: &mut Cx, op| {
        let from = cx.reg(first);
        into_result(cx, |to| Inst::FloatUnary { op, size, to, from });
    };
    match op {
        FloatOp::Add => binary(cx, FloatBinaryOp::Add, inst),
        FloatOp::Sub => binary(cx, FloatBinaryOp::Sub, inst),
        FloatOp::Mul => binary(cx, FloatBinaryOp::Mul, inst),
        FloatOp::Div => binary(cx, FloatBinaryOp::Div, inst),
        FloatOp::Min => binary(cx, FloatBinaryOp::Min, inst),
        FloatOp::Max => binary(cx, FloatBinaryOp::Max, inst),
        FloatOp::Neg if func.op(first) == Op::Float(FloatOp::Mul) && cx.can_fold(first) => {
            binary(cx, FloatBinaryOp::NegatedMul, first)
        }
        FloatOp::Neg => unary(cx, FloatUnaryOp::Neg),
        FloatOp::Abs => unary(cx, FloatUnaryOp::Abs),
        FloatOp::Sqrt => unary(cx, FloatUnaryOp::Sqrt),
        FloatOp::MulAdd => {
            let [(a, a_is_negated), (b, b_is_negated), (sum, subtracts)] =
                func.args_array(inst).map(|it| without_sign(cx, it));
            let ops = [[FusedOp::Madd, FusedOp::Msub], [FusedOp::Nmsub, FusedOp::Nmadd]];
            let op = ops[usize::from(subtracts)][usize::from(a_is_negated != b_is_negated)];
            into_result(cx, |to| Inst::Fused { op, size, to, a, b, sum });
        }
        FloatOp::CopySign => {
            let class = Class::of(func.ty(inst));
            let [from, into] = func.args_array(inst).map(|value| {
                let from = cx.reg(value);
                into_temp(cx, |to| Inst::copy(class, to, from))
            });
            let field = BitField { lsb: 0, width: size.bits() as u8 - 1, shift: 0 };
            let bits = into_temp(cx, |to| Inst::Insert { size, to, into, from, field });
            into_result(cx, |to| Inst::copy(class, to, bits));
        }
    }
}

pub fn cast(cx: &mut Cx, inst: Value, cast: Cast) {
    let source = cx.func.arg(inst, 0);
    let from = cx.reg(source);
    let op = match cast {
        Cast::FpExt => return into_result(cx, |to| Inst::Fixed { op: FixedOp::Widen, to, from }),
        Cast::FpTrunc => return into_result(cx, |to| Inst::Fixed { op: FixedOp::Narrow, to, from }),
        Cast::FpToSi => ConvertOp::ToSigned,
        Cast::FpToUi => ConvertOp::ToUnsigned,
        Cast::SiToFp => ConvertOp::FromSigned,
        Cast::UiToFp => ConvertOp::FromUnsigned,
        _ if cx.func.ty(inst).is_float() => ConvertOp::FromBits,
        _ => ConvertOp::ToBits,
    };
    let [int, float] = (if op.gives_float() { [source, inst] } else { [inst, source] }).map(|value| size_of(cx, value));
    into_result(cx, |to| Inst::Convert { op, int, float, to, from });
}

pub fn half(to: Reg, from: Reg, is_high: bool) -> Inst {
    if is_high { Inst::Fixed { op: FixedOp::FromHighHalf, to, from } } else { Inst::copy(Class::Double, to, from) }
}

pub fn split(cx: &mut Cx, inst: Value) {
    let from = cx.reg(cx.func.arg(inst, 0));
    for index in 0..2 {
        if let Some(to) = cx.part(index) {
            cx.emit(half(to, from, index == 1));
        }
    }
}

pub fn join(cx: &mut Cx, inst: Value) {
    let halves = cx.func.args_array(inst).map(|value| reg_or_zero(cx, value));
    join_halves(cx, halves);
}

pub fn join_halves(cx: &mut Cx, [low, from]: [Reg; 2]) {
    let into = cx.temp(Class::Quad);
    cx.emit(Inst::copy(Class::Double, into, low));
    into_result(cx, |to| Inst::SetHighHalf { to, into, from });
}
