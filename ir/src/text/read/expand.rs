//! The intrinsics that have no operation of their own, written as a few plain ones.

use crate::text::spelling::BINARY;
use crate::{BinOp, Builder, Cast, Flags, IntPred, Op, Type, Value};

/// The operation and signedness of `sadd`, `umul` and so on.
pub fn signed_operation(name: &str) -> Option<(BinOp, bool)> {
    Some((BINARY.parse(name.strip_prefix(['s', 'u'])?)?, name.starts_with('s')))
}

/// The result, of type `ty`, if the intrinsic is known and takes these operands.
pub fn expand(b: &mut Builder, word: Type, stem: &str, ty: Type, args: &[Value]) -> Option<Value> {
    let types: Vec<_> = args.iter().map(|&arg| b.func.ty(arg)).collect();
    let is_uniform = ty.is_int() && ty != Type::I1 && types.iter().all(|&each| each == ty);
    Some(match (stem, args) {
        ("fshl" | "fshr", &[high, low, amount]) if is_uniform => funnel_shift(b, stem == "fshl", high, low, amount),
        (_, &[x, y]) if is_uniform && let Some(name) = stem.strip_suffix(".sat") => {
            saturate(b, signed_operation(name)?, x, y)?
        }
        ("scmp" | "ucmp", &[x, y]) if ty.is_int() && types[0].is_int() && types[0] == types[1] => {
            let [above, below] = [IntPred::Ugt, IntPred::Ult].map(|pred| {
                let holds = b.icmp(pred.with_signedness(stem == "scmp"), x, y);
                b.resize(holds, ty, false)
            });
            b.bin(BinOp::Sub, above, below)
        }
        ("ptrmask", &[pointer, mask]) if types == [Type::Ptr, word] => {
            let address = b.cast(Cast::PtrToInt, pointer, word);
            let masked = b.bin(BinOp::And, address, mask);
            let change = b.bin(BinOp::Sub, masked, address);
            b.ptr_add(pointer, change, Flags::empty())
        }
        ("is.fpclass", &[x, classes]) if types[0].is_float() => float_class(b, x, b.func.as_const(classes)?)?,
        _ => return None,
    })
}

fn funnel_shift(b: &mut Builder, left: bool, high: Value, low: Value, amount: Value) -> Value {
    if high == low {
        let amount = if left { b.neg(amount) } else { amount };
        return match b.func.as_const(amount) {
            Some(bits) => b.bin_const(BinOp::RotR, high, bits % u64::from(b.func.ty(high).bits())),
            None => b.bin(BinOp::RotR, high, amount),
        };
    }
    let last_bit = u64::from(b.func.ty(high).bits()) - 1;
    let (kept, towards, other, away) =
        if left { (high, BinOp::Shl, low, BinOp::LShr) } else { (low, BinOp::LShr, high, BinOp::Shl) };
    let amount = b.bin_const(BinOp::And, amount, last_bit);
    let kept = b.bin(towards, kept, amount);
    // In two steps, since an amount of zero would shift the other half by the whole width.
    let (other, rest) = (b.bin_const(away, other, 1), b.bin_const(BinOp::Xor, amount, last_bit));
    let other = b.bin(away, other, rest);
    b.bin(BinOp::Or, kept, other)
}

fn saturate(b: &mut Builder, (op, signed): (BinOp, bool), x: Value, y: Value) -> Option<Value> {
    let ty = b.func.ty(x);
    Some(match (op, signed) {
        (BinOp::Add, false) => {
            let room = b.not(y);
            let x = b.bin(BinOp::UMin, x, room);
            b.bin(op, x, y)
        }
        (BinOp::Sub, false) => {
            let x = b.bin(BinOp::UMax, x, y);
            b.bin(op, x, y)
        }
        (BinOp::Add | BinOp::Sub, true) => {
            let pair = b.inst(Op::Overflow { op, signed }, Type::Tuple, &[x, y]);
            let (wrapped, overflowed) = (b.extract(pair, 0, ty), b.extract(pair, 1, Type::I1));
            let sign = b.bin_const(BinOp::AShr, x, u64::from(ty.bits()) - 1);
            let greatest = b.func.wide_constant(ty, (1 << (ty.bits() - 1)) - 1);
            let limit = b.bin(BinOp::Xor, sign, greatest);
            b.select(overflowed, limit, wrapped)
        }
        _ => return None,
    })
}

/// Tests a float's bits against the range of each class in the set.
fn float_class(b: &mut Builder, x: Value, classes: u64) -> Option<Value> {
    let ty = Type::int(b.func.ty(x).bits())?;
    let normal: u128 = 1 << [23, 52, 112][ty.bits() as usize / 64];
    let sign = 1 << (ty.bits() - 1);
    let (infinity, bits) = (sign - normal, b.cast(Cast::Bitcast, x, ty));
    let quiet = infinity + normal / 2;
    // The magnitudes of each class, and its bit for negative and for positive numbers.
    let ranges = [
        (0..1, [5, 6]),
        (1..normal, [4, 7]),
        (normal..infinity, [3, 8]),
        (infinity..infinity + 1, [2, 9]),
        (infinity + 1..quiet, [0, 0]),
        (quiet..sign, [1, 1]),
    ];
    let mut result = b.func.boolean(false);
    for (range, class_bits) in ranges {
        for (_, sign) in class_bits.into_iter().zip([sign, 0]).filter(|(bit, _)| classes >> bit & 1 != 0) {
            let [start, length] = [sign + range.start, range.end - range.start].map(|it| b.func.wide_constant(ty, it));
            let offset = b.bin(BinOp::Sub, bits, start);
            let inside = b.icmp(IntPred::Ult, offset, length);
            result = b.bin(BinOp::Or, result, inside);
        }
    }
    Some(result)
}
