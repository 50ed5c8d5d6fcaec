//! The builtins that count and move bits, and those that detect overflow.

use minicc_ir::{BinOp, Span, UnOp};

use super::names::Bits;
use crate::check::Checker;
use crate::check::call::Arguments;
use crate::tree::*;
use crate::types::{Qualifiers, Ty};

impl Checker<'_> {
    fn unary(&mut self, op: UnOp, value: ExprId, span: Span) -> ExprId {
        let ty = self.ty(value);
        let scalar = self.types().scalar(ty);
        match self.unit.constant(value) {
            Some(constant) => {
                self.integer(minicc_ir::fold::unary(op, scalar, constant as u64 & scalar.mask()).into(), ty, span)
            }
            None => self.intrinsic(Intrinsic::Unary(op), &[value], ty, span),
        }
    }

    fn with_constant(&mut self, op: BinOp, value: ExprId, constant: i128, span: Span) -> ExprId {
        let constant = self.integer(constant, self.ty(value), span);
        self.integer_operation(op, value, constant, span)
    }

    pub(super) fn bit_builtin(&mut self, operation: Bits, bytes: u64, arguments: &[ExprId], span: Span) -> ExprId {
        let is_long_long = bytes == 8 && matches!(operation, Bits::Abs);
        let ty =
            if is_long_long { Ty::ULLONG } else { self.types().integer_of_size(bytes, false).unwrap_or(Ty::ULONG) };
        let is_signed = matches!(operation, Bits::FirstSet | Bits::RedundantSigns | Bits::Abs);
        let value = self.argument(arguments[0], if is_signed { ty.to_signed() } else { ty });
        let count = match operation {
            Bits::Reorder(op) => return self.unary(op, value, span),
            Bits::Abs => return self.unary(UnOp::Abs, value, span),
            Bits::Rotate { is_left } => {
                let count = self.argument(arguments[1], ty);
                let count = if is_left { self.negate(count, span) } else { count };
                return self.integer_operation(BinOp::RotR, value, count, span);
            }
            Bits::Count(op) => self.unary(op, value, span),
            Bits::Parity => {
                let ones = self.unary(UnOp::PopCount, value, span);
                self.with_constant(BinOp::And, ones, 1, span)
            }
            // x ? ctz(x) + 1 : 0
            Bits::FirstSet => {
                let (value, first) = self.share(value);
                let zeros = self.unary(UnOp::TrailingZeros, value, span);
                let (position, zero) =
                    (self.with_constant(BinOp::Add, zeros, 1, span), self.integer(0, self.ty(value), span));
                let result = self.choose(value, position, zero, span);
                self.after(first, result)
            }
            // clz(x ^ x >> (width - 1)) - 1
            Bits::RedundantSigns => {
                let (value, first) = self.share(value);
                let sign = self.with_constant(BinOp::AShr, value, i128::from(self.types().bits(ty)) - 1, span);
                let magnitude = self.integer_operation(BinOp::Xor, value, sign, span);
                let zeros = self.unary(UnOp::LeadingZeros, magnitude, span);
                let result = self.with_constant(BinOp::Sub, zeros, 1, span);
                self.after(first, result)
            }
        };
        self.convert(count, Ty::INT)
    }

    pub(super) fn overflow(&mut self, op: BinOp, ty: Option<Ty>, arguments: &[ExprId], span: Span) -> ExprId {
        let mut arguments = Arguments::from_slice(arguments);
        if let Some(ty) = ty {
            let types = [ty, ty, self.unit.types.pointer_to(ty)];
            arguments = arguments.into_iter().zip(types).map(|(argument, ty)| self.argument(argument, ty)).collect();
        }
        let types = self.types();
        let result = types
            .pointee(self.ty(arguments[2]))
            .filter(|&ty| types.is_integer(ty) && !ty.is(Ty::BOOL) && !ty.has(Qualifiers::CONST));
        let Some(result) = result.filter(|_| arguments[..2].iter().all(|&operand| types.is_integer(self.ty(operand))))
        else {
            return self.error(span, "this builtin takes two integers, and a pointer to an integer that it can change");
        };
        for operand in &mut arguments[..2] {
            let (own, types) = (self.ty(*operand), self.types());
            let is_narrower =
                types.bits(own) + u32::from(types.is_signed(result) && !types.is_signed(own)) <= types.bits(result);
            let fits = is_narrower && (types.is_signed(result) || !types.is_signed(own));
            if fits
                || self
                    .unit
                    .constant(*operand)
                    .is_some_and(|value| types.holds(own, value) && types.holds(result, value))
            {
                *operand = self.convert(*operand, result);
            }
        }
        self.intrinsic(Intrinsic::Overflow(op), &arguments, Ty::BOOL, span)
    }
}
