//! The built-in functions on floating-point numbers.

use minicc_ir::{BinOp, FloatOp, FloatPred, IntPred, Span};

use super::library::{is_enabled, with_real_type};
use crate::check::Checker;
use crate::check::call::Arguments;
use crate::check::fold::{Special, special_float};
use crate::tree::*;
use crate::types::Ty;

#[derive(Clone, Copy)]
pub enum FloatBuiltin {
    Operation(FloatOp),
    /// `floor` and its kin, whose results are exact in any format that holds the argument.
    Round,
    Infinity,
    Nan {
        is_quiet: bool,
    },
    Compare(FloatPred),
    IsNan,
    IsInfinite,
    SignOfInfinity,
    IsFinite,
    IsNormal,
    SignBit,
    Classify,
}

/// The builtins that the C library's own names stand for too.
pub fn standard(name: &str) -> Option<(FloatBuiltin, Ty)> {
    with_real_type(name, |stem| {
        Some(FloatBuiltin::Operation(match stem {
            "fabs" => FloatOp::Abs,
            "copysign" => FloatOp::CopySign,
            "sqrt" => FloatOp::Sqrt,
            "fmin" => FloatOp::Min,
            "fmax" => FloatOp::Max,
            "fma" => FloatOp::MulAdd,
            "floor" | "ceil" | "trunc" | "round" | "rint" | "nearbyint" => return Some(FloatBuiltin::Round),
            _ => return None,
        }))
    })
}

pub fn lookup(name: &str) -> Option<(FloatBuiltin, Ty)> {
    with_real_type(name, |stem| {
        Some(match stem {
            "inf" | "huge_val" => FloatBuiltin::Infinity,
            "nan" | "nans" => FloatBuiltin::Nan { is_quiet: stem == "nan" },
            "isgreater" => FloatBuiltin::Compare(FloatPred::Ogt),
            "isgreaterequal" => FloatBuiltin::Compare(FloatPred::Oge),
            "isless" => FloatBuiltin::Compare(FloatPred::Olt),
            "islessequal" => FloatBuiltin::Compare(FloatPred::Ole),
            "islessgreater" => FloatBuiltin::Compare(FloatPred::One),
            "isunordered" => FloatBuiltin::Compare(FloatPred::Uno),
            "isnan" => FloatBuiltin::IsNan,
            "isinf" => FloatBuiltin::IsInfinite,
            "isinf_sign" => FloatBuiltin::SignOfInfinity,
            "isfinite" | "finite" => FloatBuiltin::IsFinite,
            "isnormal" => FloatBuiltin::IsNormal,
            "signbit" => FloatBuiltin::SignBit,
            "fpclassify" => FloatBuiltin::Classify,
            _ => return None,
        })
    })
}

impl FloatBuiltin {
    pub fn arity(self) -> usize {
        match self {
            Self::Operation(op) => op.arity(),
            Self::Infinity => 0,
            Self::Compare(_) => 2,
            Self::Classify => 6,
            _ => 1,
        }
    }
}

impl Checker<'_> {
    pub(super) fn float_builtin(
        &mut self,
        builtin: FloatBuiltin,
        ty: Ty,
        name: &str,
        arguments: &[ExprId],
        span: Span,
    ) -> ExprId {
        match builtin {
            FloatBuiltin::Operation(op) => {
                let arguments: Arguments = arguments.iter().map(|&argument| self.argument(argument, ty)).collect();
                self.float_function(op, name, &arguments, span)
            }
            FloatBuiltin::Round
                if ty.is(Ty::DOUBLE) && self.ty(arguments[0]).is(Ty::FLOAT) && self.may_narrow(name) =>
            {
                let rounded = self.library_call(&format!("{name}f"), arguments, span);
                self.convert(rounded, ty)
            }
            FloatBuiltin::Round => self.library_call(name, arguments, span),
            FloatBuiltin::Infinity => self.special(Special::Infinity, ty, span),
            FloatBuiltin::Nan { is_quiet } => {
                let payload = self.constant_string(arguments[0]).and_then(|text| match crate::literal::number(text) {
                    Ok(crate::literal::Number::Integer(integer)) => Some(integer.value.into()),
                    _ => text.is_empty().then_some(0),
                });
                match payload {
                    Some(payload) => self.special(Special::Nan { payload, is_quiet }, ty, span),
                    None => {
                        self.error(span, "the payload of a NaN must be a string literal with a number or nothing in it")
                    }
                }
            }
            FloatBuiltin::Compare(predicate) => {
                let (a, b) = (self.real(arguments[0]), self.real(arguments[1]));
                let (a, b) = self.balance(a, b);
                self.float_compare(predicate, a, b, span)
            }
            _ => {
                let value = self.real(arguments[arguments.len() - 1]);
                if self.ty(value).is_error() {
                    return value;
                }
                let (value, first) = self.share(value);
                let answer = self.classify(builtin, value, arguments, span);
                self.after(first, answer)
            }
        }
    }

    /// Whether the `float` version of a function may stand in for it: not in the definition of that very version.
    fn may_narrow(&self, name: &str) -> bool {
        let (narrow, caller) =
            (format!("{name}f"), self.function.as_ref().map(|function| self.unit.entities[function.entity].name));
        is_enabled(&narrow, self.session.options)
            && caller.is_some_and(|caller| self.session.symbols.text(caller) != narrow)
    }

    fn real(&mut self, value: ExprId) -> ExprId {
        if self.types().is_float(self.ty(value)) { value } else { self.argument(value, Ty::DOUBLE) }
    }

    fn special(&mut self, special: Special, ty: Ty, span: Span) -> ExprId {
        self.float(special_float(self.types().scalar(ty), special), ty, span)
    }

    fn magnitude(&mut self, value: ExprId, span: Span) -> ExprId {
        let ty = self.ty(value);
        match self.unit.constant(value) {
            Some(bits) => self.float(bits as u128 & !(1 << (self.types().bits(ty) - 1)), ty, span),
            None => self.intrinsic(Intrinsic::Float(FloatOp::Abs), &[value], ty, span),
        }
    }

    /// An instruction where the target has one that does all that the library's function does.
    fn float_function(&mut self, op: FloatOp, name: &str, arguments: &[ExprId], span: Span) -> ExprId {
        let ty = self.ty(arguments[0]);
        let (options, scalar) = (self.session.options, self.types().scalar(ty));
        let is_native = match op {
            FloatOp::Abs => return self.magnitude(arguments[0], span),
            FloatOp::CopySign | FloatOp::Min | FloatOp::Max
                if arguments.iter().all(|&it| self.unit.constant(it).is_some()) =>
            {
                return self.float_operation(op, arguments[0], arguments[1], span);
            }
            FloatOp::CopySign => true,
            FloatOp::MulAdd => options.target.has_fused_multiply_add(scalar),
            FloatOp::Sqrt => options.target.has_float(scalar),
            _ => options.target.is_aarch64() && options.target.has_float(scalar),
        };
        if !is_native {
            return self.library_call(name, arguments, span);
        }
        if op != FloatOp::Sqrt || options.fast_math || !options.math_errno {
            return self.intrinsic(Intrinsic::Float(op), arguments, ty, span);
        }
        // Only the library sets `errno`.
        let ((value, first), zero) = (self.share(arguments[0]), self.float(0, ty, span));
        let mut is_negative = self.float_compare(FloatPred::Olt, value, zero, span);
        if self.truth(is_negative).is_none() {
            is_negative = self.intrinsic(Intrinsic::Expect(false), &[is_negative], Ty::INT, span);
        }
        let (slow, fast) =
            (self.library_call(name, &[value], span), self.intrinsic(Intrinsic::Float(op), &[value], ty, span));
        let root = self.choose(is_negative, slow, fast, span);
        self.after(first, root)
    }

    fn compare_magnitude(&mut self, predicate: FloatPred, value: ExprId, bound: Special, span: Span) -> ExprId {
        let (magnitude, bound) = (self.magnitude(value, span), self.special(bound, self.ty(value), span));
        self.float_compare(predicate, magnitude, bound, span)
    }

    /// `value` may be used many times.
    fn classify(&mut self, builtin: FloatBuiltin, value: ExprId, arguments: &[ExprId], span: Span) -> ExprId {
        let ty = self.ty(value);
        match builtin {
            FloatBuiltin::IsNan => self.float_compare(FloatPred::Uno, value, value, span),
            FloatBuiltin::IsInfinite => self.compare_magnitude(FloatPred::Oeq, value, Special::Infinity, span),
            FloatBuiltin::IsFinite => self.compare_magnitude(FloatPred::Olt, value, Special::Infinity, span),
            FloatBuiltin::IsNormal => {
                let is_finite = self.classify(FloatBuiltin::IsFinite, value, &[], span);
                let is_large = self.compare_magnitude(FloatPred::Oge, value, Special::SmallestNormal, span);
                self.integer_operation(BinOp::And, is_finite, is_large, span)
            }
            FloatBuiltin::SignOfInfinity => {
                let positive = self.special(Special::Infinity, ty, span);
                let negative = self.negate(positive, span);
                let [above, below] =
                    [positive, negative].map(|end| self.float_compare(FloatPred::Oeq, value, end, span));
                self.integer_operation(BinOp::Sub, above, below, span)
            }
            FloatBuiltin::SignBit => {
                let integer =
                    self.types().integer_of_size(self.types().size(ty).unwrap_or(0), true).unwrap_or(Ty::ERROR);
                let bits = match self.unit.constant(value) {
                    Some(bits) => self.integer(bits, integer, span),
                    None => self.intrinsic(Intrinsic::Bitcast, &[value], integer, span),
                };
                let zero = self.integer(0, integer, span);
                self.compare(IntPred::Slt, bits, zero, span)
            }
            // The arguments are the answers for a NaN, an infinity, a normal number, a subnormal one and zero.
            _ => {
                let [nan, infinite, normal] = [FloatBuiltin::IsNan, FloatBuiltin::IsInfinite, FloatBuiltin::IsNormal]
                    .map(|test| self.classify(test, value, &[], span));
                let zero = self.argument(arguments[4], Ty::INT);
                [nan, infinite, normal, value].into_iter().zip(arguments).rfold(zero, |rest, (test, &answer)| {
                    let answer = self.argument(answer, Ty::INT);
                    self.choose(test, answer, rest, span)
                })
            }
        }
    }
}
