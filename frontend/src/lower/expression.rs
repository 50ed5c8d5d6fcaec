//! Expressions: for their scalar values, their aggregate values, or their effects.

use minicc_ir::{BinOp, Cast, Flags, FloatOp, Op, Ordering, Span, Type, Value};

use super::access::{Memory, Place};
use super::function::FunctionLowering;
use crate::tree::*;
use crate::types::{Length, Qualifiers, Ty, TypeKind};

/// An operand of a floating-point sum. A product is held back, since it may be fused with the sum.
#[derive(Clone, Copy)]
pub enum Term {
    Value(Value),
    Product { factors: [Value; 2], is_negated: bool },
}

impl FunctionLowering<'_, '_, '_> {
    /// The value of an expression of scalar type.
    pub fn value(&mut self, expr: ExprId) -> Value {
        let Expr { node, ty, span } = self.unit[expr];
        let scalar = self.types.scalar(ty);
        match node {
            Node::Constant(Constant(bits)) => self.func.wide_constant(scalar, bits as u128),
            Node::Load(place) => {
                let place = self.place(place);
                self.span = span;
                self.load(place)
            }
            Node::AddressOf(place) => self.memory(place).address,
            Node::Convert(inner) if !ty.is(Ty::BOOL) => {
                let value = self.value(inner);
                self.span = span;
                self.convert(value, self.unit[inner].ty, ty)
            }
            Node::Integer(op, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                self.span = span;
                self.integer(op, left, right, ty)
            }
            Node::PointerAdd(pointer, index) => {
                let pointer = self.value(pointer);
                self.advance(pointer, index, self.types.pointee(ty).unwrap_or(Ty::VOID), span)
            }
            Node::Convert(inner) => self.zero_or_one(inner, scalar, span),
            Node::Compare(..) | Node::FloatCompare(..) | Node::Not(_) | Node::And(..) | Node::Or(..) => {
                self.zero_or_one(expr, scalar, span)
            }
            _ => self.rarer_value(expr),
        }
    }

    fn zero_or_one(&mut self, condition: ExprId, ty: Type, span: Span) -> Value {
        let truth = self.truth(condition);
        self.span = span;
        self.build().cast(Cast::ZExt, truth, ty)
    }

    #[inline(never)]
    fn rarer_value(&mut self, expr: ExprId) -> Value {
        let Expr { node, ty, span } = self.unit[expr];
        let scalar = self.types.scalar(ty);
        match node {
            Node::Negate(inner) => {
                let value = self.value(inner);
                self.span = span;
                if scalar.is_float() {
                    return self.float(FloatOp::Neg, &[value]);
                }
                let zero = self.func.constant(scalar, 0);
                self.integer(BinOp::Sub, zero, value, ty)
            }
            Node::Float(op @ (FloatOp::Add | FloatOp::Sub), left, right) => self.sum(op, left, right, span),
            Node::Float(op, left, right) => {
                let operands = [self.value(left), self.value(right)];
                self.span = span;
                self.float(op, &operands)
            }
            Node::PointerDifference(left, right) => self.difference(left, right, span),
            Node::Conditional(condition, then, otherwise) => self.conditional(condition, then, otherwise, span),
            Node::Comma(first, second) => {
                self.effect(first);
                self.value(second)
            }
            Node::Assign(target, value) => {
                let (place, value) = self.assign(target, value, span);
                self.as_stored(place, value)
            }
            Node::Update { target, operand, value, gives_old } => {
                let (place, old, new) = self.update(target, operand, value, span);
                if gives_old { old } else { self.as_stored(place, new) }
            }
            Node::Current if let Some((current, _)) = self.update => current,
            Node::Operand if let Some((_, operand)) = self.update => self.settle(operand),
            Node::SizeOf(ty) => self.size_of(ty),
            Node::Call(callee, arguments) => self.call(callee, arguments, span, None),
            Node::Intrinsic(intrinsic, arguments) => self.intrinsic(intrinsic, &self.unit[arguments], ty, span),
            Node::Statements(block, Some(result)) => {
                self.statement(block);
                let place = self.local_place(result);
                self.load(place)
            }
            Node::LabelAddress(label) if self.numbers_labels => self.func.constant(Type::Ptr, label.number()),
            Node::LabelAddress(label) => {
                let block = self.landing(label);
                self.func.leaf(Op::BlockAddress(block), Type::Ptr)
            }
            _ => unreachable!("the checker leaves no place or error where a scalar is needed"),
        }
    }

    /// Evaluates an expression of any type for its effects.
    pub fn effect(&mut self, expr: ExprId) {
        let Expr { node, ty, span } = self.unit[expr];
        match node {
            Node::Constant(_) => {}
            Node::Convert(inner) => self.effect(inner),
            Node::Load(place) if !self.unit[place].ty.has(Qualifiers::VOLATILE | Qualifiers::ATOMIC) => {
                _ = self.place(place)
            }
            Node::Comma(first, second) => {
                self.effect(first);
                self.effect(second);
            }
            Node::Conditional(condition, then, otherwise) => {
                self.either(condition, |this| this.effect(then), |this| this.effect(otherwise))
            }
            Node::And(left, right) => self.either(left, |this| this.effect(right), |_| {}),
            Node::Or(left, right) => self.either(left, |_| {}, |this| this.effect(right)),
            Node::Statements(block, _) => self.statement(block),
            Node::Assign(target, value) if self.types.is_scalar(ty) => _ = self.assign(target, value, span),
            Node::Update { target, operand, value, .. } => _ = self.update(target, operand, value, span),
            _ if self.types.is_scalar(ty) || ty.is_void() => _ = self.value(expr),
            _ => _ = self.aggregate(expr, None),
        }
    }

    /// Where the value of a struct or union is. If `target` is given, that is where; nothing else may refer to it.
    pub fn aggregate(&mut self, expr: ExprId, target: Option<Memory>) -> Memory {
        let Expr { node, ty, span } = self.unit[expr];
        let size = self.types.size(ty).unwrap_or(0);
        let source = match node {
            Node::Load(place) => match (self.unit[place].node, target) {
                (Node::Literal(_, initializer), Some(target)) => {
                    self.initialize(Memory { ty, ..target }, initializer);
                    target
                }
                _ if self.unit[place].ty.has(Qualifiers::ATOMIC) => {
                    let memory = self.memory(place);
                    self.atomic_load_into_temporary(memory, Ordering::SeqCst)
                }
                _ => self.memory(place),
            },
            Node::Assign(place, value) => {
                let (source, place) = (self.aggregate(value, None), self.memory(place));
                self.span = span;
                if place.ty.has(Qualifiers::ATOMIC) {
                    self.atomic_store_from(place, source, Ordering::SeqCst);
                    source
                } else {
                    self.copy(place, source, size);
                    place
                }
            }
            Node::Comma(first, second) => {
                self.effect(first);
                return self.aggregate(second, target);
            }
            Node::Conditional(condition, then, otherwise) => {
                let target = target.unwrap_or_else(|| self.temporary(ty));
                self.either(
                    condition,
                    |this| _ = this.aggregate(then, Some(target)),
                    |this| _ = this.aggregate(otherwise, Some(target)),
                );
                target
            }
            Node::Call(callee, arguments) => {
                let result =
                    target.filter(|target| target.align >= self.types.align(ty)).unwrap_or_else(|| self.temporary(ty));
                self.call(callee, arguments, span, Some(result));
                result
            }
            Node::Intrinsic(intrinsic, arguments) => {
                self.aggregate_intrinsic(intrinsic, &self.unit[arguments], ty, span)
            }
            Node::Statements(block, Some(result)) => {
                self.statement(block);
                let Place::Memory(memory) = self.local_place(result) else { unreachable!("aggregates live in memory") };
                memory
            }
            _ => unreachable!("the checker leaves no place or error where an aggregate is needed"),
        };
        let Some(target) = target else { return source };
        self.span = span;
        self.copy(target, source, size);
        target
    }

    pub fn convert(&mut self, value: Value, from: Ty, to: Ty) -> Value {
        let (source, target, word) = (self.types.scalar(from), self.types.scalar(to), self.word);
        let (is_from_signed, is_to_signed) = (self.types.is_signed(from), self.types.is_signed(to));
        let mut build = self.build();
        match (source, target) {
            _ if source == target => value,
            (Type::Ptr, _) => {
                let address = build.cast(Cast::PtrToInt, value, word);
                build.resize(address, target, false)
            }
            (_, Type::Ptr) => {
                let address = build.resize(value, word, is_from_signed);
                build.cast(Cast::IntToPtr, address, target)
            }
            _ if source.is_int() && target.is_int() => build.resize(value, target, is_from_signed),
            _ if source.is_int() => build.cast(if is_from_signed { Cast::SiToFp } else { Cast::UiToFp }, value, target),
            _ if target.is_int() => build.cast(if is_to_signed { Cast::FpToSi } else { Cast::FpToUi }, value, target),
            _ => build.cast(if source < target { Cast::FpExt } else { Cast::FpTrunc }, value, target),
        }
    }

    fn wrap_flag(&self, flag: Flags) -> Flags {
        if self.module.session.wrapv { Flags::empty() } else { flag }
    }

    fn integer(&mut self, op: BinOp, left: Value, right: Value, ty: Ty) -> Value {
        let may_overflow = matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul) && self.types.is_signed(ty);
        let (flags, scalar) =
            (if may_overflow { self.wrap_flag(Flags::NSW) } else { Flags::empty() }, self.func.ty(left));
        let mut build = self.build();
        let right = build.resize(right, scalar, false);
        build.bin_flagged(op, left, right, flags)
    }

    pub fn float_flags(&self) -> Flags {
        if self.module.session.options.fast_math { Flags::FAST } else { Flags::empty() }
    }

    pub fn float(&mut self, op: FloatOp, operands: &[Value]) -> Value {
        let (ty, flags) = (self.func.ty(operands[0]), self.float_flags());
        self.build().flagged(Op::Float(op), ty, operands, flags)
    }

    fn term(&mut self, expr: ExprId) -> Term {
        let scalar = self.types.scalar(self.unit[expr].ty);
        let strip = |mut expr: ExprId| loop {
            match self.unit[expr].node {
                Node::Convert(inner) if self.types.scalar(self.unit[inner].ty) == scalar => expr = inner,
                node => return node,
            }
        };
        let (node, is_negated) = match strip(expr) {
            Node::Negate(inner) => (strip(inner), true),
            node => (node, false),
        };
        match node {
            Node::Operand if !is_negated && let Some((_, operand)) = self.update => operand,
            Node::Float(FloatOp::Mul, left, right)
                if self.contracts && self.types.target.has_fused_multiply_add(scalar) =>
            {
                Term::Product { factors: [self.value(left), self.value(right)], is_negated }
            }
            _ => Term::Value(self.value(expr)),
        }
    }

    fn negated_if(&mut self, is_negated: bool, value: Value) -> Value {
        if is_negated { self.float(FloatOp::Neg, &[value]) } else { value }
    }

    fn settle(&mut self, term: Term) -> Value {
        match term {
            Term::Value(value) => value,
            Term::Product { factors, is_negated } => {
                let product = self.float(FloatOp::Mul, &factors);
                self.negated_if(is_negated, product)
            }
        }
    }

    /// Fuses as clang does: with the left operand if that is a product, or else with the right (C11 6.5p8).
    fn sum(&mut self, op: FloatOp, left: ExprId, right: ExprId, span: Span) -> Value {
        let (terms, subtracts) = ((self.term(left), self.term(right)), op == FloatOp::Sub);
        self.span = span;
        let ([a, b], negates_product, addend, negates_addend) = match terms {
            (Term::Product { factors, is_negated }, addend) => (factors, is_negated, addend, subtracts),
            (addend, Term::Product { factors, is_negated }) => (factors, is_negated != subtracts, addend, false),
            (Term::Value(left), Term::Value(right)) => return self.float(op, &[left, right]),
        };
        let addend = self.settle(addend);
        let operands = [self.negated_if(negates_product, a), b, self.negated_if(negates_addend, addend)];
        self.float(FloatOp::MulAdd, &operands)
    }

    pub fn size_of(&mut self, ty: Ty) -> Value {
        let TypeKind::Array(element, length) = self.types.kind(ty) else {
            return self.word_constant(self.types.size(ty).unwrap_or(1));
        };
        let length = match length {
            Length::Variable(local) => self.read_variable(local),
            Length::Fixed(length) => self.word_constant(length),
            Length::Unknown => self.word_constant(0),
        };
        let size = self.size_of(element);
        self.build().bin_flagged(BinOp::Mul, length, size, Flags::NUW)
    }

    /// `pointer + index`, for a pointer to `pointee`.
    pub fn advance(&mut self, pointer: Value, index: ExprId, pointee: Ty, span: Span) -> Value {
        let index = self.value(index);
        self.span = span;
        let (op, operand) = match self.types.size(pointee) {
            Some(size) if size.is_power_of_two() => {
                (BinOp::Shl, (size > 1).then(|| self.word_constant(size.ilog2().into())))
            }
            _ => (BinOp::Mul, (!pointee.is_void()).then(|| self.size_of(pointee))),
        };
        let is_from_integer = self.func.as_const(pointer).is_some();
        let (scaling, flags) = (
            self.wrap_flag(Flags::NSW),
            if is_from_integer { Flags::empty() } else { self.wrap_flag(Flags::INBOUNDS) },
        );
        let mut build = self.build();
        let bytes = operand.map_or(index, |operand| build.bin_flagged(op, index, operand, scaling));
        build.ptr_add(pointer, bytes, flags)
    }

    fn difference(&mut self, left: ExprId, right: ExprId, span: Span) -> Value {
        let pointee = self.types.pointee(self.unit[left].ty).unwrap_or(Ty::VOID);
        let (pointers, size, word) = ([self.value(left), self.value(right)], self.size_of(pointee), self.word);
        self.span = span;
        let mut build = self.build();
        let [left, right] = pointers.map(|pointer| build.cast(Cast::PtrToInt, pointer, word));
        let bytes = build.bin(BinOp::Sub, left, right);
        match build.func.as_const(size) {
            Some(0 | 1) => bytes,
            Some(size) if size.is_power_of_two() => {
                let shift = build.constant(word, size.ilog2().into());
                build.bin_flagged(BinOp::AShr, bytes, shift, Flags::EXACT)
            }
            _ => build.bin_flagged(BinOp::SDiv, bytes, size, Flags::EXACT),
        }
    }

    fn assign(&mut self, target: ExprId, value: ExprId, span: Span) -> (Place, Value) {
        let (value, place) = (self.value(value), self.place(target));
        self.span = span;
        self.store(place, value);
        (place, value)
    }

    /// The place, with its old and new values.
    fn update(&mut self, target: ExprId, operand: ExprId, value: ExprId, span: Span) -> (Place, Value, Value) {
        let (operand, place) = (self.term(operand), self.place(target));
        self.span = span;
        if let Place::Memory(memory) = place
            && memory.ty.has(Qualifiers::ATOMIC)
        {
            let (old, new) = self.atomic_update(memory, operand, value);
            return (place, old, new);
        }
        let old = self.load(place);
        let new = self.updated(value, old, operand);
        self.store(place, new);
        (place, old, new)
    }

    /// The value of a part of an update.
    pub fn updated(&mut self, value: ExprId, current: Value, operand: Term) -> Value {
        self.update = Some((current, operand));
        self.value(value)
    }
}
