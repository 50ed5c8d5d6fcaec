//! Unary, binary, conditional and assignment operators (C11 6.5.3 to 6.5.17).

use minicc_ir::diagnostic::Warning;
use minicc_ir::{BinOp, FloatOp, FloatPred, IntPred, Span};

use super::Checker;
use super::convert::Use;
use crate::syntax;
use crate::token::Kind;
use crate::tree::*;
use crate::types::Ty;

/// The operator of a compound assignment.
fn compounded(operator: Kind) -> Option<Kind> {
    Some(match operator {
        Kind::StarAssign => Kind::Star,
        Kind::SlashAssign => Kind::Slash,
        Kind::PercentAssign => Kind::Percent,
        Kind::PlusAssign => Kind::Plus,
        Kind::MinusAssign => Kind::Minus,
        Kind::ShiftLeftAssign => Kind::ShiftLeft,
        Kind::ShiftRightAssign => Kind::ShiftRight,
        Kind::AmpAssign => Kind::Amp,
        Kind::CaretAssign => Kind::Caret,
        Kind::PipeAssign => Kind::Pipe,
        _ => return None,
    })
}

fn comparison(operator: Kind) -> Option<(IntPred, FloatPred)> {
    Some(match operator {
        Kind::Equal => (IntPred::Eq, FloatPred::Oeq),
        Kind::NotEqual => (IntPred::Ne, FloatPred::Une),
        Kind::Less => (IntPred::Ult, FloatPred::Olt),
        Kind::LessEqual => (IntPred::Ule, FloatPred::Ole),
        Kind::Greater => (IntPred::Ugt, FloatPred::Ogt),
        Kind::GreaterEqual => (IntPred::Uge, FloatPred::Oge),
        _ => return None,
    })
}

impl Checker<'_> {
    #[inline(never)]
    pub(super) fn prefix(&mut self, operator: Kind, operand: &syntax::Expr, span: Span) -> ExprId {
        let value = match operator {
            Kind::PlusPlus | Kind::MinusMinus => return self.increment(operator, operand, false, span),
            Kind::PartOfComplex => {
                return self.error(span, "_Complex arithmetic ('__real__' and '__imag__') is not supported");
            }
            Kind::Amp => {
                let place = self.expr(operand);
                return self.address_of(place, span);
            }
            _ => self.value(operand),
        };
        let (ty, types) = (self.ty(value), self.types());
        match operator {
            _ if ty.is_error() => value,
            Kind::Star => self.dereference(value, span),
            Kind::Bang if types.is_scalar(ty) => self.not(value, span),
            Kind::Plus if types.is_arithmetic(ty) => self.promote(value),
            Kind::Minus if types.is_arithmetic(ty) => {
                let value = self.promote(value);
                self.negate(value, span)
            }
            Kind::Tilde if types.is_integer(ty) => {
                let value = self.promote(value);
                let ones = self.integer(-1, self.ty(value), span);
                self.integer_operation(BinOp::Xor, value, ones, span)
            }
            _ => self.type_error(span, &format!("unary '{}' cannot take {{}}", operator.punctuator()), &[ty]),
        }
    }

    pub(super) fn increment(&mut self, operator: Kind, operand: &syntax::Expr, gives_old: bool, span: Span) -> ExprId {
        let (target, one) = (self.expr(operand), self.integer(1, Ty::INT, span));
        self.update(if operator == Kind::PlusPlus { Kind::Plus } else { Kind::Minus }, target, one, gives_old, span)
    }

    fn update(&mut self, operator: Kind, target: ExprId, operand: ExprId, gives_old: bool, span: Span) -> ExprId {
        let target = self.modifiable(target);
        let ty = self.ty(target).unqualified();
        let current = self.node(Node::Current, ty, self.span(target));
        let current = self.convert(current, self.promoted_type(ty, self.bit_width(target)));
        let operand = self.promote(operand);
        let right = match self.unit.constant(operand) {
            Some(_) => operand,
            None => self.node(Node::Operand, self.ty(operand), self.span(operand)),
        };
        let result = self.operation(operator, current, right, span);
        let value = self.assigned(result, ty, Use::Assignment);
        self.node(Node::Update { target, operand, value, gives_old }, ty, span)
    }

    #[inline(never)]
    pub(super) fn binary(&mut self, operator: Kind, left: &syntax::Expr, right: &syntax::Expr, span: Span) -> ExprId {
        let left = self.expr(left);
        if operator == Kind::Assign || compounded(operator).is_some() {
            let right = self.value(right);
            return match compounded(operator) {
                Some(operator) => self.update(operator, left, right, false, span),
                None => self.assign(left, right, span),
            };
        }
        let left = self.decay(left);
        let is_logical = matches!(operator, Kind::AmpAmp | Kind::PipePipe);
        let is_decided = is_logical && self.truth(left) == Some(operator == Kind::PipePipe);
        let right = self.dead_if(is_decided, |this| this.value(right));
        match operator {
            Kind::Comma if self.context.wants_constant && self.unit.constant(left).is_some() => right,
            Kind::Comma => self.node(Node::Comma(left, right), self.ty(right), span),
            _ if is_logical => {
                let (left, right) = (self.require_scalar(left), self.require_scalar(right));
                self.logical(operator == Kind::AmpAmp, left, right, span)
            }
            _ => self.operation(operator, left, right, span),
        }
    }

    pub(super) fn assign(&mut self, target: ExprId, value: ExprId, span: Span) -> ExprId {
        let target = self.modifiable(target);
        let ty = self.ty(target).unqualified();
        let value = self.assigned(value, ty, Use::Assignment);
        if let Some(width) = self.bit_width(target) {
            self.check_fit(value, ty, width.into());
        }
        self.node(Node::Assign(target, value), ty, span)
    }

    /// Applies the usual arithmetic conversions.
    pub(super) fn balance(&mut self, left: ExprId, right: ExprId) -> (ExprId, ExprId) {
        let promoted = |value| self.promoted_type(self.ty(value), self.bit_width(value));
        let ty = self.types().common(promoted(left), promoted(right));
        (self.convert(left, ty), self.convert(right, ty))
    }

    /// Any binary operator that evaluates both operands and assigns nothing.
    #[inline(never)]
    pub(super) fn operation(&mut self, operator: Kind, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let (a, b, types) = (self.ty(left), self.ty(right), self.types());
        let are_integers = types.is_integer(a) && types.is_integer(b);
        let are_numbers = types.is_arithmetic(a) && types.is_arithmetic(b);
        match (operator, comparison(operator)) {
            _ if a.is_error() || b.is_error() => self.wrong(span),
            (_, Some(predicates)) if are_numbers => self.compare_numbers(predicates, left, right, span),
            (_, Some((predicate, _)))
                if types.is_scalar(a) && types.is_scalar(b) && !types.is_float(a) && !types.is_float(b) =>
            {
                self.compare_pointers(predicate, left, right, span)
            }
            (Kind::ShiftLeft | Kind::ShiftRight, _) if are_integers => self.shift(operator, left, right, span),
            (Kind::Percent | Kind::Amp | Kind::Caret | Kind::Pipe, _) if are_integers => {
                self.arithmetic(operator, left, right, span)
            }
            (Kind::Plus | Kind::Minus | Kind::Star | Kind::Slash, _) if are_numbers => {
                self.arithmetic(operator, left, right, span)
            }
            (Kind::Plus | Kind::Minus, _) if types.is_pointer(a) && types.is_integer(b) => {
                self.pointer_add(left, right, operator == Kind::Minus, span)
            }
            (Kind::Plus, _) if types.is_integer(a) && types.is_pointer(b) => self.pointer_add(right, left, false, span),
            (Kind::Minus, _) if types.pointee(a).zip(types.pointee(b)).is_some_and(|(a, b)| types.are_alike(a, b)) => {
                self.pointer_difference(left, right, span)
            }
            _ => self.type_error(span, &format!("'{}' cannot take {{}} and {{}}", operator.punctuator()), &[a, b]),
        }
    }

    fn arithmetic(&mut self, operator: Kind, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let (left, right) = self.balance(left, right);
        let is_signed = self.types().is_signed(self.ty(left));
        if self.types().is_float(self.ty(left)) {
            let float = match operator {
                Kind::Plus => FloatOp::Add,
                Kind::Minus => FloatOp::Sub,
                Kind::Star => FloatOp::Mul,
                _ => FloatOp::Div,
            };
            return self.float_operation(float, left, right, span);
        }
        let integer = match operator {
            Kind::Plus => BinOp::Add,
            Kind::Minus => BinOp::Sub,
            Kind::Star => BinOp::Mul,
            Kind::Slash if is_signed => BinOp::SDiv,
            Kind::Slash => BinOp::UDiv,
            Kind::Percent if is_signed => BinOp::SRem,
            Kind::Percent => BinOp::URem,
            Kind::Amp => BinOp::And,
            Kind::Caret => BinOp::Xor,
            _ => BinOp::Or,
        };
        if integer.is_division() && self.unit.constant(right) == Some(0) {
            self.value_warning(Warning::DivByZero, span, "division by zero");
        }
        self.integer_operation(integer, left, right, span)
    }

    fn shift(&mut self, operator: Kind, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let (left, right) = (self.promote(left), self.promote(right));
        let (bits, is_signed) = (self.types().bits(self.ty(left)), self.types().is_signed(self.ty(left)));
        match self.unit.constant(right) {
            Some(..0) => self.value_warning(Warning::ShiftCountNegative, span, "the shift count is negative"),
            Some(count) if count >= bits.into() => {
                self.value_warning(
                    Warning::ShiftCountOverflow,
                    span,
                    format!("the shift count {count} is not less than the width, {bits}"),
                );
            }
            _ => {}
        }
        let op = match operator {
            Kind::ShiftLeft => BinOp::Shl,
            _ if is_signed => BinOp::AShr,
            _ => BinOp::LShr,
        };
        self.integer_operation(op, left, right, span)
    }

    fn compare_numbers(
        &mut self,
        (integer, float): (IntPred, FloatPred),
        left: ExprId,
        right: ExprId,
        span: Span,
    ) -> ExprId {
        let (a, b) = self.balance(left, right);
        let ty = self.ty(a);
        if self.types().is_float(ty) {
            return self.float_compare(float, a, b, span);
        }
        if !self.types().is_signed(ty)
            && (self.may_be_negative(left) || self.may_be_negative(right))
            && self.session.diagnostics.may_report(Warning::SignCompare)
        {
            let is_constant_equality =
                integer.is_equality() && self.unit.constant(left).or(self.unit.constant(right)) >= Some(0);
            if !is_constant_equality {
                let message =
                    self.describe("{} is compared with {}, and may turn unsigned", &[self.ty(left), self.ty(right)]);
                self.value_warning(Warning::SignCompare, span, message);
            }
        }
        self.compare(integer.with_signedness(self.types().is_signed(ty)), a, b, span)
    }

    /// Whether a value has a signed type, and nothing plain shows that it is at least zero.
    fn may_be_negative(&self, value: ExprId) -> bool {
        self.types().is_signed(self.ty(value))
            && match self.unit[value].node {
                Node::Constant(Constant(value)) => value < 0,
                Node::Convert(inner) if self.types().size(self.ty(inner)) < self.types().size(self.ty(value)) => {
                    self.may_be_negative(inner)
                }
                Node::Integer(BinOp::And, a, b) => self.may_be_negative(b) && self.may_be_negative(a),
                Node::Integer(BinOp::AShr | BinOp::SRem | BinOp::Shl, a, _) => self.may_be_negative(a),
                Node::Integer(BinOp::Sub, ..) => true,
                Node::Integer(_, a, b) | Node::Conditional(_, a, b) => {
                    self.may_be_negative(b) || self.may_be_negative(a)
                }
                Node::Compare(..) | Node::FloatCompare(..) | Node::Not(_) | Node::And(..) | Node::Or(..) => false,
                _ => true,
            }
    }

    fn compare_pointers(&mut self, predicate: IntPred, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let (a, b) = (self.ty(left), self.ty(right));
        match (self.types().pointee(a), self.types().pointee(b)) {
            (Some(x), Some(y)) if x.is_void() || y.is_void() || self.types().are_alike(x, y) => {}
            (Some(_), Some(_)) => {
                self.type_warning(
                    Warning::CompareDistinctPointerTypes,
                    span,
                    "{} is compared with {} without a cast",
                    &[a, b],
                );
            }
            (None, _) if self.is_null(left) => {}
            (_, None) if self.is_null(right) => {}
            _ => self.type_warning(
                Warning::PointerIntegerCompare,
                span,
                "{} is compared with {} without a cast",
                &[a, b],
            ),
        }
        let mut pointer =
            |value, own: Ty, other| if self.types().is_pointer(own) { value } else { self.convert(value, other) };
        let (left, right) = (pointer(left, a, b), pointer(right, b, a));
        self.compare(predicate, left, right, span)
    }

    /// The size that arithmetic on `pointer` steps by.
    fn stride(&mut self, pointer: ExprId, span: Span) -> Result<Option<u64>, ExprId> {
        let types = self.types();
        let pointee = types.pointee(self.ty(pointer)).unwrap_or(Ty::ERROR);
        match types.size(pointee) {
            None if pointee.is_void() || types.is_function(pointee) => Ok(Some(1)),
            None if !types.is_complete(pointee) => {
                Err(self.type_error(span, "arithmetic on a pointer to the incomplete type {}", &[pointee]))
            }
            size => Ok(size),
        }
    }

    pub(super) fn pointer_add(&mut self, pointer: ExprId, index: ExprId, subtracts: bool, span: Span) -> ExprId {
        let stride = match self.stride(pointer, span) {
            Ok(stride) => stride,
            Err(error) => return error,
        };
        let mut index = self.convert(index, self.types().ptrdiff());
        if subtracts {
            index = self.dead_if(true, |this| this.negate(index, span));
        }
        match (self.unit.constant(pointer), self.unit.constant(index), stride) {
            (Some(base), Some(index), Some(stride)) => {
                self.integer(base + index * i128::from(stride), self.ty(pointer), span)
            }
            _ => self.node(Node::PointerAdd(pointer, index), self.ty(pointer), span),
        }
    }

    fn pointer_difference(&mut self, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let ty = self.types().ptrdiff();
        match (self.stride(left, span), self.address_difference(left, right)) {
            (Err(error), _) => error,
            (Ok(Some(stride @ 1..)), Some(bytes)) => self.integer(i128::from(bytes) / i128::from(stride), ty, span),
            _ => self.node(Node::PointerDifference(left, right), ty, span),
        }
    }

    #[inline(never)]
    pub(super) fn conditional(
        &mut self,
        condition: &syntax::Expr,
        then: Option<&syntax::Expr>,
        otherwise: &syntax::Expr,
        span: Span,
    ) -> ExprId {
        let mut condition = self.condition(condition);
        if then.is_none() && self.bit_width(condition).is_some() {
            // Its copy would not be a bit-field.
            condition = self.promote(condition);
        }
        let truth = self.truth(condition);
        let (condition, first) = if then.is_some() { (condition, None) } else { self.share(condition) };
        let then = then.map_or(condition, |then| self.dead_if(truth == Some(false), |this| this.value(then)));
        let otherwise = self.dead_if(truth == Some(true), |this| this.value(otherwise));
        let (then, otherwise) =
            if self.types().is_arithmetic(self.ty(then)) && self.types().is_arithmetic(self.ty(otherwise)) {
                if self.ty(then).is_error() || self.ty(otherwise).is_error() {
                    return self.wrong(span);
                }
                self.balance(then, otherwise)
            } else {
                let ty = self.branch_type(then, otherwise, span);
                (self.convert(then, ty), self.convert(otherwise, ty))
            };
        let value = self.choose(condition, then, otherwise, span);
        self.after(first, value)
    }

    /// The type of a conditional expression whose branches are not both numbers (C11 6.5.15p6).
    fn branch_type(&mut self, then: ExprId, otherwise: ExprId, span: Span) -> Ty {
        let (a, b, types) = (self.ty(then), self.ty(otherwise), self.types());
        match (types.pointee(a), types.pointee(b)) {
            _ if a.is_error() || b.is_error() => Ty::ERROR,
            _ if a.is(b) => a,
            _ if a.is_void() || b.is_void() => Ty::VOID,
            (Some(_), _) if self.is_null(otherwise) => a,
            (_, Some(_)) if self.is_null(then) => b,
            (Some(x), Some(y)) => {
                let qualifiers = types.base_element(x).qualifiers | types.base_element(y).qualifiers;
                let mut pointee = Ty::VOID;
                if types.are_alike(x, y) {
                    pointee = self.unit.types.composite(x, y);
                } else if !x.is_void() && !y.is_void() {
                    self.type_warning(
                        Warning::IncompatiblePointerTypes,
                        span,
                        "the branches have the types {} and {}",
                        &[a, b],
                    );
                }
                let pointee = self.unit.types.qualified(pointee, qualifiers);
                self.unit.types.pointer_to(pointee)
            }
            (Some(_), None) | (None, Some(_)) if types.is_integer(a) || types.is_integer(b) => {
                let pointer = if types.is_pointer(a) { a } else { b };
                self.type_warning(
                    Warning::PointerIntegerCompare,
                    span,
                    "the branches have the types {} and {}",
                    &[a, b],
                );
                pointer
            }
            _ => {
                self.type_error(span, "the branches have the incompatible types {} and {}", &[a, b]);
                Ty::ERROR
            }
        }
    }
}
