//! The operators, with their flags. Integers are worked out afresh here, so that `fold` is checked against them too.

use super::{Certainty, Scalar, Stop, mask};
use crate::{BinOp, Cast, Flags, FloatOp, IntPred, Op, Target, Type, UnOp, fold};

const QUAD: Stop = Stop::Unsupported("arithmetic on 128-bit floats");

fn signed(ty: Type, bits: u128) -> i128 {
    let unused = 128 - ty.bits();
    (bits << unused).cast_signed() >> unused
}

fn unless(is_poison: bool, ty: Type, bits: u128) -> Scalar {
    if is_poison { Scalar::POISON } else { Scalar::new(bits & mask(ty)) }
}

/// Whether the exact result of an `Add`, `Sub`, `Mul` or `Shl` is out of the type's range.
pub fn wraps(op: BinOp, is_signed: bool, ty: Type, a: u128, b: u128) -> bool {
    let (x, y) = (signed(ty, a), signed(ty, b));
    let misses = |exact: Option<i128>| exact.is_none_or(|exact| signed(ty, exact.cast_unsigned()) != exact);
    let exceeds = |exact: Option<u128>| exact.is_none_or(|exact| exact > mask(ty));
    match (op, is_signed) {
        (BinOp::Add, true) => misses(x.checked_add(y)),
        (BinOp::Sub, true) => misses(x.checked_sub(y)),
        (BinOp::Mul, true) => misses(x.checked_mul(y)),
        (BinOp::Add, false) => exceeds(a.checked_add(b)),
        (BinOp::Sub, false) => a < b,
        (BinOp::Mul, false) => exceeds(a.checked_mul(b)),
        (_, true) => signed(ty, a << b) >> b != x,
        (_, false) => (a << b & mask(ty)) >> b != a,
    }
}

/// The caller has ruled out the divisions that are undefined.
pub fn binary(op: BinOp, ty: Type, flags: Flags, a: u128, b: u128) -> Scalar {
    let (width, x, y) = (ty.bits(), signed(ty, a), signed(ty, b));
    if op.is_shift() && b >= width.into() {
        return Scalar::POISON;
    }
    let bits = match op {
        BinOp::Add => a.wrapping_add(b),
        BinOp::Sub => a.wrapping_sub(b),
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::UDiv => a / b,
        BinOp::URem => a % b,
        BinOp::SDiv => x.wrapping_div(y).cast_unsigned(),
        BinOp::SRem => x.wrapping_rem(y).cast_unsigned(),
        BinOp::And => a & b,
        BinOp::Or => a | b,
        BinOp::Xor => a ^ b,
        BinOp::Shl => a << b,
        BinOp::LShr => a >> b,
        BinOp::AShr => (x >> b).cast_unsigned(),
        BinOp::RotR => a >> (b as u32 % width) | a.wrapping_shl(width - b as u32 % width),
        BinOp::UMin => a.min(b),
        BinOp::UMax => a.max(b),
        BinOp::SMin => x.min(y).cast_unsigned(),
        BinOp::SMax => x.max(y).cast_unsigned(),
        BinOp::UMulHigh => upper_product(width, a, b),
        BinOp::SMulHigh => {
            upper_product(width, a, b).wrapping_sub(if x < 0 { b } else { 0 }).wrapping_sub(if y < 0 { a } else { 0 })
        }
    };
    let has_remainder = || match op {
        BinOp::UDiv => !a.is_multiple_of(b),
        BinOp::SDiv => x.wrapping_rem(y) != 0,
        _ => a >> b << b != a,
    };
    let is_poison = flags.contains(Flags::NSW) && wraps(op, true, ty, a, b)
        || flags.contains(Flags::NUW) && wraps(op, false, ty, a, b)
        || flags.contains(Flags::EXACT) && has_remainder()
        || flags.contains(Flags::DISJOINT) && a & b != 0;
    unless(is_poison, ty, bits)
}

fn upper_product(width: u32, a: u128, b: u128) -> u128 {
    let (low, high) = a.carrying_mul(b, 0);
    low.checked_shr(width).unwrap_or(high)
}

pub fn unary(op: UnOp, ty: Type, flags: Flags, a: u128) -> Scalar {
    let unused = 128 - ty.bits();
    let bits = match op {
        UnOp::Abs => signed(ty, a).unsigned_abs(),
        UnOp::LeadingZeros => (a.leading_zeros() - unused).into(),
        UnOp::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        UnOp::PopCount => a.count_ones().into(),
        UnOp::ByteSwap => a.swap_bytes() >> unused,
        UnOp::BitReverse => a.reverse_bits() >> unused,
    };
    unless(flags.contains(Flags::NSW) && signed(ty, bits) < 0, ty, bits)
}

pub fn compare(pred: IntPred, ty: Type, a: u128, b: u128) -> bool {
    let (x, y) = (signed(ty, a), signed(ty, b));
    match pred {
        IntPred::Eq => a == b,
        IntPred::Ne => a != b,
        IntPred::Ult => a < b,
        IntPred::Ule => a <= b,
        IntPred::Ugt => a > b,
        IntPred::Uge => a >= b,
        IntPred::Slt => x < y,
        IntPred::Sle => x <= y,
        IntPred::Sgt => x > y,
        IntPred::Sge => x >= y,
    }
}

pub fn cast(cast: Cast, from: Type, to: Type, flags: Flags, a: u128) -> Result<Scalar, Stop> {
    Ok(match cast {
        Cast::ZExt | Cast::Bitcast => unless(flags.contains(Flags::NNEG) && signed(from, a) < 0, to, a),
        Cast::SExt => unless(false, to, signed(from, a).cast_unsigned()),
        Cast::Trunc => {
            let loses_bits = flags.contains(Flags::NUW) && a > mask(to);
            unless(loses_bits || flags.contains(Flags::NSW) && signed(to, a) != signed(from, a), to, a)
        }
        _ if from.bits().max(to.bits()) > 64 => return Err(QUAD),
        _ => match fold::cast(cast, from, to, a as u64) {
            Some(bits) => Scalar::new(bits.into()),
            None if to.is_float() => not_a_number(to),
            None => Scalar::POISON,
        },
    })
}

fn not_a_number(ty: Type) -> Scalar {
    Scalar::new(fold::float_bits(ty, f64::NAN).into())
}

/// A float operation or compare. Under `-ffast-math` a result is only roughly right, so it is arbitrary.
pub fn float(op: Op, ty: Type, flags: Flags, args: &[Scalar], target: Target) -> Result<Scalar, Stop> {
    if ty == Type::F128 {
        return Err(QUAD);
    }
    let bits: [u64; 3] = std::array::from_fn(|index| args.get(index).map_or(0, |arg| arg.bits as u64));
    let [a, b, c] = bits.map(|bits| fold::float_value(ty, bits));
    let result = match op {
        Op::FCmp(pred) => Some(pred.holds_for(a.partial_cmp(&b)).into()),
        Op::Float(FloatOp::MulAdd) if target.has_fused_multiply_add(ty) => {
            let fused = if ty == Type::F32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) };
            (!fused.is_nan()).then(|| fold::float_bits(ty, fused))
        }
        Op::Float(FloatOp::MulAdd) => {
            fold::float(FloatOp::Mul, ty, &bits).and_then(|product| fold::float(FloatOp::Add, ty, &[product, bits[2]]))
        }
        _ => fold::operation(op, ty, ty, &bits),
    };
    let result = result.map_or(not_a_number(ty), |bits| Scalar::new(bits.into()));
    // Zeros of either sign may stand for each other, and so may be told apart wrongly.
    let is_exact = matches!(op, Op::FCmp(_)) && (a != b || bits[0] == bits[1]);
    Ok(match flags.contains(Flags::FAST) {
        true if ![a, b, c].iter().all(|operand| operand.is_finite()) => Scalar::POISON,
        true if !is_exact => {
            if let Op::FCmp(_) = op { result } else { fast_choice(ty, result) }.at_best(Certainty::Arbitrary)
        }
        _ => result,
    })
}

/// The result of a `fast` select: it must be finite, and a zero may have either sign.
pub fn fast_choice(ty: Type, chosen: Scalar) -> Scalar {
    match fold::float_value(ty, chosen.bits as u64) {
        _ if !matches!(ty, Type::F32 | Type::F64) => chosen,
        value if !value.is_finite() => Scalar::POISON,
        0.0 => chosen.at_best(Certainty::Arbitrary),
        _ => chosen,
    }
}
