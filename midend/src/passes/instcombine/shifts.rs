//! Rules for shifts.

use minicc_ir::BinOp::*;
use minicc_ir::{Flags, Op, Type, Value, fold};

use super::arithmetic::scale_of_scale;
use super::casts::narrow_shift_amount;
use super::demanded::undemanded_operand;
use super::{Combiner, Rules, rules};
use crate::pattern::Pattern;

pub const SHIFT: Rules = rules![
    shift_unsigned,
    join_shifts,
    shift_there_and_back,
    mask_after_shift,
    scale_of_scale,
    undemanded_operand,
    narrow_shift_amount
];

/// `x >>s n`  →  `x >>u n`, when `x >= 0`
fn shift_unsigned(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (x, amount) = cx.as_bin(inst, AShr)?;
    cx.fact(x).is_non_negative().then(|| cx.rewrite(Op::Bin(LShr), &[x, amount], cx.flags(inst)))?
}

/// `(x >> a) >> b`  →  `x >> (a + b)`, and likewise left
fn join_shifts(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, ty) = (cx.as_any_bin(inst).filter(|(op, ..)| op.is_shift())?.0, cx.ty(inst));
    let (inner, b) = cx.as_bin_const(inst, op)?;
    let (x, a) = cx.as_bin_const(inner, op)?;
    let flags = if a + b < ty.bits().into() { cx.flags(inst) & cx.flags(inner) } else { Flags::empty() };
    if a + b >= ty.bits().into() && op != AShr {
        return Some(cx.constant(ty, 0));
    }
    let total = cx.constant(ty, (a + b).min(u64::from(ty.bits() - 1)));
    Some(cx.build().bin_flagged(op, x, total, flags))
}

/// `(x << a) >> b`, `(x >> a) << b`  →  one shift, and a mask unless the first lost no bits;
/// `(x << n) >>s n`  →  `sext(trunc x)`
fn shift_there_and_back(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ((second, inner, _), ty) = (cx.as_any_bin(inst)?, cx.ty(inst));
    let first = cx.as_any_bin(inner)?.0;
    if !first.is_shift() || !second.is_shift() || (first == Shl) == (second == Shl) {
        return None;
    }
    let ((x, a), (_, b)) = (cx.as_bin_const(inner, first)?, cx.as_bin_const(inst, second)?);
    let lossless = match first {
        Shl => cx.cannot_wrap(inner, second == AShr),
        _ => cx.flags(inner).contains(Flags::EXACT) || u64::from(cx.fact(x).trailing_zeros()) >= a,
    };
    if second == AShr && !lossless {
        let kept = Type::int(ty.bits() - a as u32).filter(|&kept| a == b && kept > Type::I1)?;
        let narrow = cx.resize(x, kept, true);
        return Some(cx.resize(narrow, ty, true));
    }
    // A mask would hide from addressing modes that an index is scaled.
    if !lossless && a != b && (second == Shl || !cx.has_one_use(inner)) {
        return None;
    }
    let shifted = if a > b { cx.bin_const(first, x, a - b) } else { cx.bin_const(second, x, b - a) };
    let kept = if lossless { u64::MAX } else { fold::binary(second, ty, ty.mask(), b)? };
    Some(cx.bin_const(And, shifted, kept))
}

/// `(x & m) >> n`  →  `(x >> n) & (m >> n)`
fn mask_after_shift(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (masked, amount) = cx.as_bin_const(inst, LShr)?;
    let (x, mask) = cx.as_bin_const(cx.sole(masked)?, And)?;
    let shifted = cx.bin_const(LShr, x, amount);
    Some(cx.bin_const(And, shifted, mask >> amount))
}
