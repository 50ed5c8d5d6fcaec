//! The constructors of operations on checked operands, which fold constants (C11 6.6).

use std::cmp::Ordering;

use minicc_ir::diagnostic::Warning;
use minicc_ir::{BinOp, FloatOp, FloatPred, IntPred, Span, Type};
use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::Checker;
use crate::tree::*;
use crate::types::{Qualifiers, Ty};

/// Evaluates `$body` with `$format` standing for the software float of the type `$ty`.
macro_rules! in_format {
    ($ty:expr, $format:ident => $body:expr) => {
        match $ty {
            Type::F32 => {
                type $format = Single;
                $body
            }
            Type::F64 => {
                type $format = Double;
                $body
            }
            _ => {
                type $format = Quad;
                $body
            }
        }
    };
}

pub fn parse_float(ty: Type, text: &str) -> Option<u128> {
    match ty {
        Type::F32 if let Ok(value) = text.parse::<f32>() => Some(value.to_bits().into()),
        Type::F64 if let Ok(value) = text.parse::<f64>() => Some(value.to_bits().into()),
        _ => in_format!(ty, F => Some(text.parse::<F>().ok()?.to_bits())),
    }
}

#[derive(Clone, Copy)]
pub enum Special {
    Infinity,
    SmallestNormal,
    Nan { payload: u128, is_quiet: bool },
}

pub fn special_float(ty: Type, special: Special) -> u128 {
    in_format!(ty, F => match special {
        Special::Infinity => F::INFINITY,
        Special::SmallestNormal => F::smallest_normalized(),
        Special::Nan { payload, is_quiet: true } => F::qnan(Some(payload)),
        Special::Nan { payload, is_quiet: false } => F::snan(Some(payload)),
    }
    .to_bits())
}

fn resize_float(from: Type, to: Type, bits: u128) -> u128 {
    in_format!(from, F => in_format!(to, T => {
        FloatConvert::<T>::convert(F::from_bits(bits), &mut false).value.to_bits()
    }))
}

fn order_floats(ty: Type, a: i128, b: i128) -> Option<Ordering> {
    in_format!(ty, F => F::from_bits(a as u128).partial_cmp(&F::from_bits(b as u128)))
}

/// The result, and whether it is the mathematical one. Nothing for a division by zero.
fn fold_integer(op: BinOp, a: i128, b: i128, bits: u32) -> Option<(i128, bool)> {
    let (unsigned_a, unsigned_b) = (a as u128, b as u128);
    // A count out of range is undefined; this is what the shifts of AArch64 would do.
    let count = (b & i128::from(bits - 1)) as u32;
    Some(match op {
        BinOp::Add => a.overflowing_add(b),
        BinOp::Sub => a.overflowing_sub(b),
        BinOp::Mul => a.overflowing_mul(b),
        _ if op.is_division() && b == 0 => return None,
        BinOp::SDiv => a.overflowing_div(b),
        BinOp::SRem => (a.wrapping_rem(b), false),
        BinOp::UDiv => ((unsigned_a / unsigned_b) as i128, false),
        BinOp::URem => ((unsigned_a % unsigned_b) as i128, false),
        BinOp::And => (a & b, false),
        BinOp::Or => (a | b, false),
        BinOp::Xor => (a ^ b, false),
        BinOp::Shl => (a << count, false),
        BinOp::AShr => (a >> count, false),
        BinOp::LShr => ((unsigned_a >> count) as i128, false),
        BinOp::RotR => ((unsigned_a >> count | unsigned_a.wrapping_shl(bits - count)) as i128, false),
        _ => return None,
    })
    .map(|(value, overflowed)| (value, !overflowed))
}

impl Checker<'_> {
    /// A constant of an integer or pointer type.
    pub(super) fn integer(&mut self, value: i128, ty: Ty, span: Span) -> ExprId {
        if ty.is_error() {
            return self.wrong(span);
        }
        self.node(Node::Constant(Constant(self.types().wrap(ty, value))), ty, span)
    }

    pub(super) fn float(&mut self, bits: u128, ty: Ty, span: Span) -> ExprId {
        self.node(Node::Constant(Constant(bits as i128)), ty, span)
    }

    /// Whether a scalar is known to differ from zero, or known not to.
    pub(super) fn truth(&self, value: ExprId) -> Option<bool> {
        let scalar = self.types().scalar(self.ty(value));
        match self.unit.constant(value) {
            Some(bits) if scalar.is_float() => Some(order_floats(scalar, bits, 0) != Some(Ordering::Equal)),
            Some(value) => Some(value != 0),
            None if self.context.wants_constant && scalar == Type::Ptr => match self.address(value)?.base {
                Base::Entity(id) if self.unit.entities[id].marks.intersects(Marks::WEAK | Marks::WEAK_REF) => None,
                _ => Some(true),
            },
            None => None,
        }
    }

    /// The value of a `const` scalar with a constant initializer.
    #[inline]
    pub(super) fn known_value(&self, place: ExprId) -> Option<i128> {
        let Expr { node, ty, .. } = self.unit[place];
        match node {
            Node::Local(id) => self.unit.constant(self.unit.locals[id].constant?),
            Node::Entity(_) if ty.qualifiers == Qualifiers::CONST && self.types().is_arithmetic(ty) => {
                self.read_scalar(place)
            }
            _ if self.context.wants_constant && self.types().is_scalar(ty) => self.read_scalar(place),
            _ => None,
        }
    }

    pub(super) fn fold_conversion(&self, value: ExprId, to: Ty) -> Option<i128> {
        if to.is(Ty::BOOL) {
            return self.truth(value).map(i128::from);
        }
        let (constant, from, types) = (self.unit.constant(value)?, self.ty(value), self.types());
        let (source, target) = (types.scalar(from), types.scalar(to));
        Some(match (source.is_float(), target.is_float()) {
            _ if target == Type::Void => return None,
            (false, false) => types.wrap(to, constant),
            (true, true) if source == target => constant,
            (true, true) => resize_float(source, target, constant as u128) as i128,
            (false, true) if types.is_signed(from) => {
                in_format!(target, F => F::from_i128(constant).value.to_bits() as i128)
            }
            (false, true) => in_format!(target, F => F::from_u128(constant as u128).value.to_bits() as i128),
            // A value out of range saturates, as in the hardware.
            (true, false) => in_format!(source, F => {
                let (float, bits) = (F::from_bits(constant as u128), types.bits(to) as usize);
                if types.is_signed(to) { float.to_i128(bits).value } else { float.to_u128(bits).value as i128 }
            }),
        })
    }

    pub(super) fn integer_operation(&mut self, op: BinOp, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let ty = self.ty(left);
        if ty.is_error() || self.ty(right).is_error() {
            return self.wrong(span);
        }
        let operands = self.unit.constant(left).zip(self.unit.constant(right));
        if let Some((value, is_exact)) = operands.and_then(|(a, b)| fold_integer(op, a, b, self.types().bits(ty))) {
            let is_checked = matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::SDiv) && !self.session.wrapv;
            if is_checked && self.types().is_signed(ty) && !(is_exact && self.types().holds(ty, value)) {
                self.value_warning(
                    Warning::Overflow,
                    span,
                    self.describe("the constant expression overflows {}", &[ty]),
                );
            }
            return self.integer(value, ty, span);
        }
        match (op == BinOp::Sub).then(|| self.address_difference(left, right)).flatten() {
            Some(bytes) => self.integer(bytes.into(), ty, span),
            None => self.node(Node::Integer(op, left, right), ty, span),
        }
    }

    /// How far apart two constant addresses in one object are.
    pub(super) fn address_difference(&mut self, left: ExprId, right: ExprId) -> Option<i64> {
        if !self.context.wants_constant && self.unit.constant(left).and(self.unit.constant(right)).is_none() {
            return None;
        }
        let (right, left) = (self.address(right)?, self.address(left)?);
        if let (Base::Label(a), Base::Label(b), Some(function)) = (left.base, right.base, &self.function) {
            self.unit.entities[function.entity].marks |= Marks::NUMBERS_LABELS;
            return Some((a.number() as i64 - b.number() as i64).wrapping_add(left.addend).wrapping_sub(right.addend));
        }
        (left.base == right.base).then(|| {
            self.types().wrap(self.types().ptrdiff(), i128::from(left.addend) - i128::from(right.addend)) as i64
        })
    }

    pub(super) fn float_operation(&mut self, op: FloatOp, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let ty = self.ty(left);
        let Some((a, b)) = self.unit.constant(left).zip(self.unit.constant(right)) else {
            return self.node(Node::Float(op, left, right), ty, span);
        };
        let bits = in_format!(self.types().scalar(ty), F => {
            let (a, b) = (F::from_bits(a as u128), F::from_bits(b as u128));
            let result = match op {
                FloatOp::Add => (a + b).value,
                FloatOp::Sub => (a - b).value,
                FloatOp::Mul => (a * b).value,
                FloatOp::Div => (a / b).value,
                FloatOp::Min => a.min(b),
                FloatOp::Max => a.max(b),
                _ => a.copy_sign(b),
            };
            result.to_bits()
        });
        self.float(bits, ty, span)
    }

    pub(super) fn negate(&mut self, value: ExprId, span: Span) -> ExprId {
        let ty = self.ty(value);
        match self.unit.constant(value) {
            Some(bits) if self.types().is_float(ty) => {
                self.float(bits as u128 ^ 1 << (self.types().bits(ty) - 1), ty, span)
            }
            Some(_) => {
                let zero = self.integer(0, ty, span);
                self.integer_operation(BinOp::Sub, zero, value, span)
            }
            None => self.node(Node::Negate(value), ty, span),
        }
    }

    fn boolean(&mut self, known: Option<bool>, otherwise: Node, span: Span) -> ExprId {
        self.node(known.map_or(otherwise, |truth| Node::Constant(Constant(truth.into()))), Ty::INT, span)
    }

    pub(super) fn not(&mut self, value: ExprId, span: Span) -> ExprId {
        self.boolean(self.truth(value).map(|truth| !truth), Node::Not(value), span)
    }

    pub(super) fn compare(&mut self, predicate: IntPred, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let order = match (self.unit.constant(left), self.unit.constant(right)) {
            (Some(a), Some(b)) if predicate.is_signed() => Some(a.cmp(&b)),
            (Some(a), Some(b)) => Some((a as u128).cmp(&(b as u128))),
            _ if !self.context.wants_constant || !self.types().is_pointer(self.ty(left)) => None,
            (None, Some(0)) => self.truth(left).map(|_| Ordering::Greater),
            (Some(0), None) => self.truth(right).map(|_| Ordering::Less),
            _ => self.address_difference(left, right).map(|bytes| bytes.cmp(&0)),
        };
        let holds = |order: Ordering| match order {
            Ordering::Equal => predicate.holds_when_equal(),
            _ if predicate.is_equality() => predicate == IntPred::Ne,
            _ => order.is_lt() == predicate.is_less(),
        };
        self.boolean(order.map(holds), Node::Compare(predicate, left, right), span)
    }

    pub(super) fn float_compare(&mut self, predicate: FloatPred, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let operands = self.unit.constant(left).zip(self.unit.constant(right));
        let known = operands.map(|(a, b)| predicate.holds_for(order_floats(self.types().scalar(self.ty(left)), a, b)));
        self.boolean(known, Node::FloatCompare(predicate, left, right), span)
    }

    pub(super) fn logical(&mut self, is_and: bool, left: ExprId, right: ExprId, span: Span) -> ExprId {
        if self.ty(left).is_error() || self.ty(right).is_error() {
            return self.wrong(span);
        }
        let known = self.truth(left).and_then(|truth| if truth == is_and { self.truth(right) } else { Some(truth) });
        self.boolean(known, if is_and { Node::And(left, right) } else { Node::Or(left, right) }, span)
    }

    /// `condition ? then : otherwise`, for branches of one type.
    pub(super) fn choose(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId, span: Span) -> ExprId {
        match self.truth(condition) {
            _ if self.ty(condition).is_error() => self.wrong(span),
            Some(true) => then,
            Some(false) => otherwise,
            None => self.node(Node::Conditional(condition, then, otherwise), self.ty(then), span),
        }
    }
}
