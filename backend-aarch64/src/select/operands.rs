//! Folding a shift or an extension into the second source of an addition, a compare or a logical instruction.

use minicc_ir::{BinOp, Cast, Extension, Flags, Op, Type, Value};

use super::fields::field_of;
use super::{Cx, as_shift, reg_or_zero, size_of};
use crate::inst::{Extend, Operand, Shift};

/// A second source, before its register has been asked for.
#[derive(Clone, Copy)]
pub enum Folded {
    Shifted(Value, Shift, u8),
    Extended(Value, Extend, u8),
}

impl Folded {
    pub fn operand(self, cx: &mut Cx) -> Operand {
        match self {
            Self::Shifted(value, shift, amount) => Operand::Shifted(cx.reg(value), shift, amount),
            Self::Extended(value, extend, amount) => Operand::Extended(cx.reg(value), extend, amount),
        }
    }
}

/// Whether `user` would fold a shift of its operand, or else an extension.
fn takes_operand(cx: &Cx, user: Value, is_shift: bool) -> bool {
    let has_constant = || cx.func.as_const(cx.func.arg(user, 1)).is_some();
    match cx.func.op(user) {
        Op::PtrAdd => true,
        Op::Bin(BinOp::Add | BinOp::Sub) | Op::ICmp(_) => !has_constant(),
        Op::Bin(BinOp::Or) if cx.func.flags(user).contains(Flags::DISJOINT) => !has_constant(),
        // With a constant, the two are one bit field.
        Op::Bin(BinOp::And) => is_shift || has_constant(),
        Op::Bin(BinOp::Or | BinOp::Xor) => is_shift && !has_constant(),
        Op::Bin(BinOp::Shl | BinOp::LShr | BinOp::AShr) => has_constant(),
        _ => false,
    }
}

/// The value that has the same register, and is computed at the same size.
fn without_free_casts(cx: &Cx, mut value: Value) -> Value {
    while cx.is_free_cast(value)
        && cx.func.has_one_use(value)
        && size_of(cx, cx.func.arg(value, 0)) == size_of(cx, value)
    {
        value = cx.func.arg(value, 0);
    }
    value
}

/// A shift by a constant, of a register as it is.
fn as_plain_shift(cx: &Cx, value: Value, allows_rotation: bool) -> Option<(Value, Shift, u8)> {
    let (func, size) = (cx.func, size_of(cx, value).bits());
    if let Some(field) = field_of(cx, value).and_then(|field| field.as_shift(cx, size)) {
        let shift = if field.shift > 0 { Shift::Lsl } else { [Shift::Lsr, Shift::Asr][usize::from(field.signed)] };
        return Some((field.source, shift, (field.lsb + field.shift) as u8));
    }
    let (op, shift, extension) = match func.op(value) {
        Op::Bin(op @ BinOp::Shl) => (op, Shift::Lsl, None),
        Op::Bin(op @ BinOp::LShr) => (op, Shift::Lsr, Some(Extension::Zero)),
        Op::Bin(op @ BinOp::AShr) => (op, Shift::Asr, Some(Extension::Sign)),
        Op::Bin(op @ BinOp::RotR) if allows_rotation => (op, Shift::Ror, None),
        _ => return None,
    };
    let (source, amount) = as_shift(cx, value, op)?;
    // One bit-field instruction for the shift and the mask below it is as short, and quicker.
    let ends_field = func.has_one_use(source)
        && !cx.is_free_cast(source)
        && field_of(cx, value).is_some_and(|it| it.source != source);
    let is_ready = extension.is_none_or(|extension| cx.forms.is_extended(func, source, extension, 32));
    (is_ready && !ends_field).then_some((source, shift, amount))
}

pub fn shifted(cx: &Cx, value: Value, allows_rotation: bool) -> Option<Folded> {
    let value = without_free_casts(cx, value);
    let (source, shift, amount) =
        matches!(cx.func.op(value), Op::Bin(_)).then(|| as_plain_shift(cx, value, allows_rotation))??;
    cx.can_fold_everywhere(value, |user| takes_operand(cx, user, true))
        .then_some(Folded::Shifted(source, shift, amount))
}

/// An extension that would take an instruction, shifted left by at most 4.
pub fn extended(cx: &Cx, value: Value) -> Option<Folded> {
    let (func, bits) = (cx.func, cx.func.ty(value).bits());
    let field =
        field_of(cx, value).filter(|field| field.lsb == 0 && field.shift <= 4 && field.shift + field.width < bits)?;
    let extend = Extend::from_bits(field.width, field.signed)?;
    let extension = if field.signed { Extension::Sign } else { Extension::Zero };
    let is_free = |value| func.op(value) != Op::Cast(Cast::Trunc) && cx.is_free_cast(value);
    if is_free(value) || cx.forms.of(func, field.source).extends(extension, field.width, bits.max(32)) {
        return None;
    }
    // If the extension itself stays, the shifted form of its result is the quicker one.
    let unshifted = as_shift(cx, value, BinOp::Shl).map(|(inner, _)| inner);
    let folds = |inst| cx.can_fold_everywhere(inst, |user| takes_operand(cx, user, false));
    (folds(value) && unshifted.is_none_or(|inner| folds(inner) && !is_free(inner))).then_some(Folded::Extended(
        field.source,
        extend,
        field.shift as u8,
    ))
}

/// For an addition, a subtraction or a compare.
pub fn arithmetic(cx: &Cx, value: Value) -> Option<Folded> {
    if cx.func.ty(value) == Type::I1 { None } else { extended(cx, value).or_else(|| shifted(cx, value, false)) }
}

pub fn or_plain(cx: &mut Cx, folded: Option<Folded>, value: Value) -> Operand {
    match folded {
        Some(folded) => folded.operand(cx),
        None => reg_or_zero(cx, value).into(),
    }
}

/// Orders the operands of a commutative operation so that the second is the one that folds best, and folds it.
pub fn commuted(cx: &Cx, [a, b]: [Value; 2], fold: impl Fn(Value) -> Option<Folded>) -> ([Value; 2], Option<Folded>) {
    let merit = |value: Value, folded: Option<Folded>| match folded {
        None => 0,
        Some(Folded::Shifted(..)) => 1 + u8::from(cx.func.has_one_use(value)),
        Some(Folded::Extended(..)) => 3,
    };
    let (first, second) = (fold(a), fold(b));
    if merit(a, first) > merit(b, second) { ([b, a], first) } else { ([a, b], second) }
}
