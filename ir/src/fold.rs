//! The value of each operator on constants of at most 64 bits.
//!
//! Operands and results are zero-extended bit patterns. `None` means poison, undefined behaviour, or a result that
//! is the hardware's to choose, such as a NaN's payload.

use crate::{BinOp, Cast, FloatOp, FloatPred, IntPred, Op, Type, UnOp};

pub fn binary(op: BinOp, ty: Type, a: u64, b: u64) -> Option<u64> {
    let (bits, signed_a, signed_b) = (ty.bits(), ty.signed(a), ty.signed(b));
    let shift_too_far = op.is_shift() && b >= u64::from(bits);
    let quotient_too_big = matches!(op, BinOp::SDiv | BinOp::SRem) && a == ty.sign_bit() && signed_b == -1;
    if shift_too_far || quotient_too_big || op.is_division() && b == 0 {
        return None;
    }
    let result = match op {
        BinOp::Add => a.wrapping_add(b),
        BinOp::Sub => a.wrapping_sub(b),
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::UDiv => a / b,
        BinOp::URem => a % b,
        BinOp::SDiv => (signed_a / signed_b) as u64,
        BinOp::SRem => (signed_a % signed_b) as u64,
        BinOp::And => a & b,
        BinOp::Or => a | b,
        BinOp::Xor => a ^ b,
        BinOp::Shl => a << b,
        BinOp::LShr => a >> b,
        BinOp::AShr => (signed_a >> b) as u64,
        BinOp::RotR => ((u128::from(a) << bits | u128::from(a)) >> (b % u64::from(bits))) as u64,
        BinOp::UMin => a.min(b),
        BinOp::UMax => a.max(b),
        BinOp::SMin => signed_a.min(signed_b) as u64,
        BinOp::SMax => signed_a.max(signed_b) as u64,
        BinOp::UMulHigh => ((u128::from(a) * u128::from(b)) >> bits) as u64,
        BinOp::SMulHigh => ((i128::from(signed_a) * i128::from(signed_b)) >> bits) as u64,
    };
    Some(result & ty.mask())
}

/// Whether an `Add`, `Sub`, `Mul` or in-range `Shl` wraps.
pub fn overflows(op: BinOp, signed: bool, ty: Type, a: u64, b: u64) -> bool {
    let widen = |bits: u64| if signed { i128::from(ty.signed(bits)) } else { i128::from(bits) };
    let exact = match op {
        BinOp::Add => widen(a).checked_add(widen(b)),
        BinOp::Sub => widen(a).checked_sub(widen(b)),
        BinOp::Mul => widen(a).checked_mul(widen(b)),
        BinOp::Shl => widen(a).checked_mul(1 << b.min(64)),
        _ => return false,
    };
    exact.is_none_or(|exact| widen(exact as u64 & ty.mask()) != exact)
}

pub fn unary(op: UnOp, ty: Type, a: u64) -> u64 {
    let unused = 64 - ty.bits();
    match op {
        UnOp::Abs => ty.signed(a).unsigned_abs(),
        UnOp::LeadingZeros => u64::from(a.leading_zeros() - unused),
        UnOp::TrailingZeros => u64::from(a.trailing_zeros().min(ty.bits())),
        UnOp::PopCount => u64::from(a.count_ones()),
        UnOp::ByteSwap => a.swap_bytes() >> unused,
        UnOp::BitReverse => a.reverse_bits() >> unused,
    }
}

pub fn compare(pred: IntPred, ty: Type, a: u64, b: u64) -> bool {
    match if pred.is_signed() { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) } {
        std::cmp::Ordering::Equal => pred.holds_when_equal(),
        _ if pred.is_equality() => pred == IntPred::Ne,
        order => order.is_lt() == pred.is_less(),
    }
}

/// The number that a `float` or `double` constant stands for.
pub fn float_value(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f64::from(f32::from_bits(bits as u32)) } else { f64::from_bits(bits) }
}

/// The nearest `float` or `double` constant.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    if ty == Type::F32 { u64::from((value as f32).to_bits()) } else { value.to_bits() }
}

pub fn cast(cast: Cast, from: Type, to: Type, a: u64) -> Option<u64> {
    match cast {
        Cast::ZExt | Cast::Trunc | Cast::PtrToInt | Cast::IntToPtr | Cast::Bitcast => Some(a & to.mask()),
        Cast::SExt => Some(from.signed(a) as u64 & to.mask()),
        Cast::FpExt | Cast::FpTrunc => Some(float_value(from, a)).filter(|x| !x.is_nan()).map(|x| float_bits(to, x)),
        Cast::FpToSi | Cast::FpToUi => {
            let value = float_value(from, a);
            let bits = value as i128 as u64 & to.mask();
            let read_back = if cast == Cast::FpToSi { i128::from(to.signed(bits)) } else { i128::from(bits) };
            (!value.is_nan() && read_back == value as i128).then_some(bits)
        }
        Cast::SiToFp | Cast::UiToFp => {
            let value = if cast == Cast::SiToFp { i128::from(from.signed(a)) } else { i128::from(a) };
            // Going through `double` would round twice.
            Some(if to == Type::F32 { u64::from((value as f32).to_bits()) } else { (value as f64).to_bits() })
        }
    }
}

/// `MulAdd` is left alone, since its rounding is the target's.
pub fn float(op: FloatOp, ty: Type, operands: &[u64]) -> Option<u64> {
    let (sign, value) = (ty.sign_bit(), |index: usize| float_value(ty, operands[index]));
    // A `double` has over twice the digits of a `float`, so rounding twice is harmless for these operations.
    let result = match op {
        FloatOp::Neg => return Some(operands[0] ^ sign),
        FloatOp::Abs => return Some(operands[0] & !sign),
        FloatOp::CopySign => return Some(operands[0] & !sign | operands[1] & sign),
        FloatOp::Add => value(0) + value(1),
        FloatOp::Sub => value(0) - value(1),
        FloatOp::Mul => value(0) * value(1),
        FloatOp::Div => value(0) / value(1),
        FloatOp::Sqrt => value(0).sqrt(),
        FloatOp::Min | FloatOp::Max if value(0) == value(1) => {
            return Some(if op == FloatOp::Min { operands[0] | operands[1] } else { operands[0] & operands[1] });
        }
        FloatOp::Min => value(0).min(value(1)),
        FloatOp::Max => value(0).max(value(1)),
        FloatOp::MulAdd => return None,
    };
    (!result.is_nan()).then(|| float_bits(ty, result))
}

pub fn float_compare(pred: FloatPred, ty: Type, a: u64, b: u64) -> bool {
    pred.holds_for(float_value(ty, a).partial_cmp(&float_value(ty, b)))
}

/// The result of `op`, of type `ty`, on constants of which the first has type `operand_ty`.
pub fn operation(op: Op, ty: Type, operand_ty: Type, operands: &[u64]) -> Option<u64> {
    if ty.bits() > 64 {
        return None;
    }
    match op {
        Op::Bin(op) => binary(op, ty, operands[0], operands[1]),
        Op::Un(op) => Some(unary(op, ty, operands[0])),
        Op::Cast(kind) => cast(kind, operand_ty, ty, operands[0]),
        Op::ICmp(pred) => Some(compare(pred, operand_ty, operands[0], operands[1]).into()),
        Op::FCmp(pred) => Some(float_compare(pred, operand_ty, operands[0], operands[1]).into()),
        Op::Float(op) => float(op, ty, operands),
        Op::Select => Some(if operands[0] != 0 { operands[1] } else { operands[2] }),
        Op::Freeze => Some(operands[0]),
        _ => None,
    }
}
