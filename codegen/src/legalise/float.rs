//! Floating-point operations that the hardware lacks: by library calls, or on the bits.

use std::sync::Arc;

use minicc_ir::lowered::Routine;
use minicc_ir::{BinOp, Builder, Cast, FloatOp, FloatPred, Function, IntPred, Op, Type, Value};

use super::Machine;
use super::calls::{Values, call_routine, integer_of_size, reinterpret};
use super::integer::widen;

pub fn expand_arithmetic(func: &mut Function, machine: Machine, inst: Value, op: FloatOp) -> Option<Value> {
    let ty = func.ty(inst);
    let thumb_lacks = matches!(op, FloatOp::Min | FloatOp::Max | FloatOp::CopySign);
    if machine.target.has_float(ty) && !(machine.is_thumb() && thumb_lacks) {
        return None;
    }
    let args = Values::from(func.args(inst));
    let b = &mut func.build_before(inst);
    Some(match op {
        FloatOp::Neg | FloatOp::Abs | FloatOp::CopySign => change_sign(b, op, &args),
        FloatOp::MulAdd => {
            let product = b.float(FloatOp::Mul, &args[..2]);
            b.float(FloatOp::Add, &[product, args[2]])
        }
        _ => call_routine(b, Routine::Float(op, ty), &args, &[ty]),
    })
}

fn change_sign(b: &mut Builder, op: FloatOp, args: &[Value]) -> Value {
    let ty = b.func.ty(args[0]);
    let integer = integer_of_size(ty);
    let sign = 1 << (ty.bits() - 1);
    let mut on_bits = |op, float, mask| {
        let (bits, mask) = (reinterpret(b, float, integer), b.func.wide_constant(integer, mask));
        b.bin(op, bits, mask)
    };
    let bits = match op {
        FloatOp::Neg => on_bits(BinOp::Xor, args[0], sign),
        FloatOp::Abs => on_bits(BinOp::And, args[0], sign - 1),
        _ => {
            let (size, sign) = (on_bits(BinOp::And, args[0], sign - 1), on_bits(BinOp::And, args[1], sign));
            b.bin(BinOp::Or, size, sign)
        }
    };
    reinterpret(b, bits, ty)
}

pub fn expand_compare(func: &mut Function, machine: Machine, inst: Value, pred: FloatPred) -> Option<Value> {
    use FloatPred::*;
    let [x, y] = func.args_array(inst);
    let ty = func.ty(x);
    let b = &mut func.build_before(inst);
    if let One | Ueq = pred {
        let [first, second] = if pred == One { [Olt, Ogt] } else { [Oeq, Uno] }.map(|part| b.fcmp(part, x, y));
        return Some(b.bin(BinOp::Or, first, second));
    }
    if machine.target.has_float(ty) {
        return None;
    }
    let is_inverted = !matches!(pred, Oeq | Ogt | Oge | Olt | Ole | Uno);
    let asked = if is_inverted { pred.inverse() } else { pred };
    let answer = call_routine(b, Routine::Compare(asked, ty), &[x, y], &[Type::I32]);
    let test = match (ty, asked) {
        (Type::F128, Oeq) => IntPred::Eq,
        (Type::F128, Ogt) => IntPred::Sgt,
        (Type::F128, Oge) => IntPred::Sge,
        (Type::F128, Olt) => IntPred::Slt,
        (Type::F128, Ole) => IntPred::Sle,
        _ => IntPred::Ne,
    };
    Some(b.icmp_const(if is_inverted { test.inverse() } else { test }, answer, 0))
}

pub fn expand_cast(func: &mut Function, machine: Machine, inst: Value, cast: Cast) -> Option<Value> {
    let x = func.arg(inst, 0);
    let (from, to) = (func.ty(x), func.ty(inst));
    if cast == Cast::Bitcast || !from.is_float() && !to.is_float() {
        return None;
    }
    let b = &mut func.build_before(inst);
    if from < Type::I32 {
        let wide = widen(b, x, cast == Cast::SiToFp);
        return Some(b.cast(cast, wide, to));
    }
    if to < Type::I32 {
        let wide = b.cast(cast, x, Type::I32);
        return Some(b.cast(Cast::Trunc, wide, to));
    }
    let in_hardware = |ty: Type| if ty.is_float() { machine.target.has_float(ty) } else { ty <= machine.word };
    (!in_hardware(from) || !in_hardware(to)).then(|| call_routine(b, Routine::Convert { cast, from, to }, &[x], &[to]))
}

/// No instruction chooses between two `fp128` registers.
pub fn expand_select(func: &mut Function, inst: Value) -> Option<Value> {
    (func.ty(inst) == Type::F128).then(|| {
        let [condition, arms @ ..] = func.args_array::<3>(inst);
        let b = &mut func.build_before(inst);
        let [if_true, if_false] = arms.map(|arm| reinterpret(b, arm, Type::I128));
        let chosen = b.select(condition, if_true, if_false);
        reinterpret(b, chosen, Type::F128)
    })
}

/// Makes each `float` an `i32`. By now they are only moved about.
pub fn retype_singles(func: &mut Function) {
    for leaf in func.leaves().filter(|&leaf| func.ty(leaf) == Type::F32).collect::<Vec<_>>() {
        let integer = func.leaf(func.op(leaf), Type::I32);
        func.replace_uses(leaf, integer);
    }
    for inst in func.all_insts().collect::<Vec<_>>() {
        if func.op(inst) == Op::Cast(Cast::Bitcast) {
            func.replace(inst, func.arg(inst, 0));
        } else if func.ty(inst) == Type::F32 {
            func.set_type(inst, Type::I32);
        }
    }
    for output in func.asms.values_mut().flat_map(|asm| &mut Arc::make_mut(asm).outputs) {
        output.ty = if output.ty == Type::F32 { Type::I32 } else { output.ty };
    }
}
