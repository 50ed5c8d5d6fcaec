//! Small changes to a test's function. A rule fires on the test itself, so its near misses try the rule's conditions.

use fastrand::Rng;
use minicc_ir::verify::allowed_flags;
use minicc_ir::{Cast, Flags, FloatPred, Function, Op, Value};

use crate::generate::{BINARY_OPERATORS, PREDICATES};
use crate::inputs::{edge_value, float_value};

/// The result may be invalid.
pub fn mutate(func: &mut Function, rng: &mut Rng) {
    let insts: Vec<_> = func.all_insts().collect();
    let inst = insts[rng.usize(..insts.len())];
    let (op, args) = (func.op(inst), func.args(inst).to_vec());
    let constant = args.iter().position(|&arg| func.as_const(arg).is_some());
    match (rng.u8(..10), constant) {
        (0..4, Some(index)) => {
            let new = nearby_constant(func, args[index], rng);
            // Often a rule needs two constants to be the same.
            if rng.u8(..3) == 0 && new != args[index] {
                func.replace_uses(args[index], new)
            } else {
                func.set_arg(inst, index, new)
            }
        }
        (4 | 5, _) => func.set_flags(inst, Flags::from_bits_truncate(rng.u8(..)) & allowed_flags(op) & !Flags::FAST),
        (6, _) if let [.., a, b] = args[..] => {
            func.set_arg(inst, args.len() - 2, b);
            func.set_arg(inst, args.len() - 1, a);
        }
        (7, _) if !args.is_empty() => {
            let index = rng.usize(..args.len());
            let like = |&value: &Value| func.ty(value) == func.ty(args[index]);
            let others: Vec<_> = func.params().iter().chain(&insts).copied().filter(like).collect();
            rng.choice(others).into_iter().for_each(|other| func.set_arg(inst, index, other));
        }
        _ => {
            let op = match op {
                Op::Bin(_) => Op::Bin(BINARY_OPERATORS[rng.usize(..BINARY_OPERATORS.len())]),
                Op::ICmp(_) => Op::ICmp(PREDICATES[rng.usize(..PREDICATES.len())]),
                Op::FCmp(_) => Op::FCmp(FloatPred::ALL[rng.usize(..FloatPred::ALL.len())]),
                Op::Cast(Cast::ZExt) => Op::Cast(Cast::SExt),
                Op::Cast(Cast::SExt) => Op::Cast(Cast::ZExt),
                op => op,
            };
            func.set_op(inst, op);
            func.set_flags(inst, func.flags(inst) & allowed_flags(op));
        }
    }
}

fn nearby_constant(func: &mut Function, constant: Value, rng: &mut Rng) -> Value {
    let (ty, bits) = (func.ty(constant), func.as_const(constant).unwrap_or(0));
    let bits = match rng.u8(..8) {
        _ if ty.is_float() => float_value(rng, ty) as u64,
        _ if !ty.is_int() => bits,
        0 => bits.wrapping_add(1),
        1 => bits.wrapping_sub(1),
        2 => bits.wrapping_neg(),
        3 => bits ^ 1 << rng.u32(..ty.bits()),
        4 => rng.u32(..ty.bits()).into(),
        _ => edge_value(rng, ty) as u64,
    };
    func.constant(ty, bits)
}
