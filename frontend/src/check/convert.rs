//! Places, values and the conversions between types (C11 6.3 and 6.5.16.1).

use minicc_ir::Span;
use minicc_ir::diagnostic::Warning;

use super::Checker;
use crate::syntax::Name;
use crate::tree::*;
use crate::types::{Qualifiers, Ty, TypeKind};

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy)]
pub enum Use {
    Assignment,
    Initialization,
    Return,
    Argument,
}

impl Use {
    /// A message about `{}` becoming `{}`.
    fn describe(self, fault: &str) -> String {
        match self {
            Self::Assignment => format!("assigning {{}} to {{}} {fault}"),
            Self::Initialization => format!("using {{}} to initialise {{}} {fault}"),
            Self::Return => format!("returning {{}} as {{}} {fault}"),
            Self::Argument => format!("passing {{}} as {{}} {fault}"),
        }
    }
}

impl Checker<'_> {
    pub(super) fn is_lvalue(&self, expr: ExprId) -> bool {
        matches!(self.unit.whole(expr), Node::Local(_) | Node::Entity(_) | Node::Deref(_) | Node::Literal(..))
    }

    /// The local that a place is, or is a member of.
    pub(super) fn root_local(&self, place: ExprId) -> Option<LocalId> {
        if let Node::Local(local) | Node::Literal(local, _) = self.unit.whole(place) { Some(local) } else { None }
    }

    pub(super) fn is_bit_field(&self, place: ExprId) -> bool {
        matches!(self.unit[place].node, Node::Member(_, field) if self.types().fields[field].bits.is_some())
    }

    /// The value of an expression that may be a place (C11 6.3.2.1).
    #[inline]
    pub(super) fn decay(&mut self, expr: ExprId) -> ExprId {
        match self.unit[expr].node {
            Node::Local(_) | Node::Entity(_) | Node::Deref(_) | Node::Member(..) | Node::Literal(..) => self.read(expr),
            _ => expr,
        }
    }

    fn read(&mut self, place: ExprId) -> ExprId {
        let Expr { ty, span, .. } = self.unit[place];
        match self.types().kind(ty) {
            TypeKind::Array(element, _) => self.pointer_to(place, element, span),
            TypeKind::Function(_) => self.pointer_to(place, ty, span),
            TypeKind::Error => self.wrong(span),
            TypeKind::Void => {
                let address = self.pointer_to(place, ty, span);
                self.conversion(address, Ty::VOID, span)
            }
            _ if self.refuse_complex(ty, span) => self.wrong(span),
            _ if self.types().size(ty).is_none() => {
                self.type_error(span, "the value has the incomplete type {}", &[ty])
            }
            _ => {
                let node = self.known_value(place).map_or(Node::Load(place), |value| Node::Constant(Constant(value)));
                self.node(node, ty.unqualified(), span)
            }
        }
    }

    fn pointer_to(&mut self, place: ExprId, pointee: Ty, span: Span) -> ExprId {
        if let Some(local) = self.root_local(place) {
            self.unit.locals[local].flags |= LocalFlags::ADDRESSED;
        }
        let ty = self.unit.types.pointer_to(pointee);
        match self.fixed_address(place) {
            Some(address) => self.integer(address, ty, span),
            None => self.node(Node::AddressOf(place), ty, span),
        }
    }

    /// The address of a place that is reached through a constant pointer, as in the traditional `offsetof`.
    fn fixed_address(&self, place: ExprId) -> Option<i128> {
        match self.unit[place].node {
            Node::Deref(pointer) => self.unit.constant(pointer),
            Node::Member(record, field) => {
                Some(self.fixed_address(record)? + i128::from(self.types().fields[field].offset))
            }
            _ => None,
        }
    }

    pub(super) fn address_of(&mut self, place: ExprId, span: Span) -> ExprId {
        if self.ty(place).is_error() {
            return self.wrong(span);
        }
        if !self.is_lvalue(place) {
            return self.error(span, "the operand of '&' is not an lvalue");
        }
        if self.is_bit_field(place) {
            return self.error(span, "a bit-field has no address");
        }
        if let Some(local) =
            self.root_local(place).map(|id| &self.unit.locals[id]).filter(|it| it.flags.contains(LocalFlags::REGISTER))
        {
            self.name_error(
                Name { symbol: local.name.unwrap_or_default(), span },
                "the register variable {} has no address",
            );
        }
        self.pointer_to(place, self.ty(place), span)
    }

    /// Checks that a place can be assigned to, and notes that it is.
    pub(super) fn modifiable(&mut self, place: ExprId) -> ExprId {
        let Expr { ty, span, node } = self.unit[place];
        let types = self.types();
        if ty.is_error() {
            place
        } else if !self.is_lvalue(place) {
            self.error(span, "this is not an lvalue, and cannot be assigned to")
        } else if types.size(ty).is_none() || types.is_array(ty) {
            self.type_error(span, "something of the type {} cannot be assigned to", &[ty])
        } else if ty.has(Qualifiers::CONST) || types.record(ty).is_some_and(|record| record.has_const_member) {
            self.type_error(span, "something of the read-only type {} cannot be assigned to", &[ty])
        } else if self.refuse_complex(ty, span) {
            self.wrong(span)
        } else {
            if let Node::Local(local) = node {
                let local = &mut self.unit.locals[local];
                local.flags |= LocalFlags::ASSIGNED;
                local.assignments.extend(self.unit.exprs.keys().next_back());
            }
            place
        }
    }

    /// The width of the bit-field whose value this is.
    pub(super) fn bit_width(&self, mut expr: ExprId) -> Option<u8> {
        loop {
            expr = match self.unit[expr].node {
                Node::Member(_, field) => return self.types().fields[field].bits.map(|bits| bits.width),
                Node::Load(inner)
                | Node::Assign(inner, _)
                | Node::Update { target: inner, .. }
                | Node::Comma(_, inner) => inner,
                _ => return None,
            };
        }
    }

    /// The type that a value of type `ty` is promoted to, if it comes from a bit-field of that width.
    pub(super) fn promoted_type(&self, ty: Ty, width: Option<u8>) -> Ty {
        match width {
            Some(32) if !self.types().is_signed(ty) => Ty::UINT,
            Some(..=32) => Ty::INT,
            _ => self.types().promoted(ty),
        }
    }

    pub(super) fn promote(&mut self, value: ExprId) -> ExprId {
        let ty = self.promoted_type(self.ty(value), self.bit_width(value));
        self.convert(value, ty)
    }

    /// Converts between scalars, or to `void`, unless the type is the same.
    #[inline]
    pub(super) fn convert(&mut self, value: ExprId, to: Ty) -> ExprId {
        if self.ty(value).is(to) { value } else { self.conversion(value, to, self.span(value)) }
    }

    pub(super) fn conversion(&mut self, value: ExprId, to: Ty, span: Span) -> ExprId {
        if self.ty(value).is_error() || to.is_error() {
            return self.wrong(span);
        }
        let node =
            self.fold_conversion(value, to).map_or(Node::Convert(value), |value| Node::Constant(Constant(value)));
        self.node(node, to.unqualified(), span)
    }

    pub(super) fn is_null(&self, value: ExprId) -> bool {
        let ty = self.ty(value);
        let is_plain_void = |pointee: Ty| pointee.is_void() && pointee.qualifiers.is_empty();
        self.unit.constant(value) == Some(0)
            && (self.types().is_integer(ty) || self.types().pointee(ty).is_some_and(is_plain_void))
    }

    /// Converts as if by assignment.
    pub(super) fn assigned(&mut self, value: ExprId, to: Ty, usage: Use) -> ExprId {
        let Expr { ty: from, span, .. } = self.unit[value];
        if from.is(to) && !to.is_void() {
            return value;
        }
        if from.is_error() || to.is_error() || self.refuse_complex(to, span) {
            return self.wrong(span);
        }
        let (types, to) = (self.types(), to.unqualified());
        match (types.pointee(from), types.pointee(to)) {
            (Some(source), Some(target)) => {
                if let Some((warning, fault)) = self.pointer_fault(source, target) {
                    self.type_warning(warning, span, &usage.describe(fault), &[from, to]);
                }
            }
            _ if types.is_arithmetic(from) && types.is_arithmetic(to) => self.check_fit(value, to, types.bits(to)),
            (Some(_), None) if to.is(Ty::BOOL) => {}
            (None, Some(_)) if self.is_null(value) => {}
            (Some(_), None) if types.is_integer(to) => {
                self.type_warning(
                    Warning::IntConversion,
                    span,
                    &usage.describe("makes an integer of a pointer without a cast"),
                    &[from, to],
                );
            }
            (None, Some(_)) if types.is_integer(from) => {
                self.type_warning(
                    Warning::IntConversion,
                    span,
                    &usage.describe("makes a pointer of an integer without a cast"),
                    &[from, to],
                );
            }
            _ => return self.type_error(span, &usage.describe("mixes incompatible types"), &[from, to]),
        }
        self.convert(value, to)
    }

    /// What is wrong with making a pointer to `target` of one to `source`.
    pub(super) fn pointer_fault(&self, source: Ty, target: Ty) -> Option<(Warning, &'static str)> {
        let types = self.types();
        if !(source.is_void() || target.is_void() || types.are_alike(source, target)) {
            let signless = |ty: Ty| if ty.is(Ty::CHAR) { Ty::SCHAR } else { types.underlying(ty).to_signed() };
            let differ_in_sign =
                types.is_integer(source) && types.is_integer(target) && signless(source) == signless(target);
            return Some(match differ_in_sign {
                true => (Warning::PointerSign, "changes the signedness of what is pointed to"),
                false => (Warning::IncompatiblePointerTypes, "mixes incompatible pointer types"),
            });
        }
        let kept = |ty| types.base_element(ty).qualifiers & (Qualifiers::CONST | Qualifiers::VOLATILE);
        (!kept(target).contains(kept(source)) && !types.is_function(source))
            .then_some((Warning::DiscardedQualifiers, "discards qualifiers"))
    }

    /// Warns of an integer constant that is neither a signed nor an unsigned number of that many bits.
    pub(super) fn check_fit(&mut self, value: ExprId, to: Ty, bits: u32) {
        let types = self.types();
        let Some(constant) =
            self.unit.constant(value).filter(|_| types.is_integer(self.ty(value)) && types.is_integer(to))
        else {
            return;
        };
        // The complement of a mask, such as `~0x80u`, is meant to lose its upper bits.
        let unused = 128 - types.bits(self.ty(value));
        let is_complement = || constant << unused >> unused >> bits == -1 && !types.is_signed(to);
        if bits < 127 && !to.is(Ty::BOOL) && !(-(1 << (bits - 1))..1 << bits).contains(&constant) && !is_complement() {
            let message = self.describe(&format!("the constant {constant} does not fit in {bits} bits of {{}}"), &[to]);
            self.value_warning(Warning::Overflow, self.span(value), message);
        }
    }

    /// `value` as an expression that can be used many times, and what must be evaluated before those.
    pub(super) fn share(&mut self, value: ExprId) -> (ExprId, Option<ExprId>) {
        let Expr { node, ty, span } = self.unit[value];
        if matches!(node, Node::Constant(_) | Node::Error)
            || (self.context.wants_constant && self.address(value).is_some())
        {
            return (value, None);
        }
        let local = self.temporary(ty, span);
        let place = self.node(Node::Local(local), ty, span);
        (self.node(Node::Load(place), ty, span), Some(self.node(Node::Assign(place, value), ty, span)))
    }

    /// `value`, evaluated after `first`.
    pub(super) fn after(&mut self, first: Option<ExprId>, value: ExprId) -> ExprId {
        first.map_or(value, |first| self.node(Node::Comma(first, value), self.ty(value), self.span(value)))
    }

    /// Whether evaluating the expression may do more than give a value.
    pub(super) fn has_effects(&self, expr: ExprId) -> bool {
        let any = |exprs: &[ExprId]| exprs.iter().rev().any(|&each| self.has_effects(each));
        match self.unit[expr].node {
            Node::Constant(_) | Node::Local(_) | Node::Entity(_) | Node::SizeOf(_) | Node::LabelAddress(_) => false,
            Node::Load(place) => self.ty(place).has(Qualifiers::VOLATILE | Qualifiers::ATOMIC) || any(&[place]),
            Node::Deref(a)
            | Node::Member(a, _)
            | Node::AddressOf(a)
            | Node::Convert(a)
            | Node::Negate(a)
            | Node::Not(a) => any(&[a]),
            Node::Integer(_, a, b) | Node::Float(_, a, b) | Node::Compare(_, a, b) | Node::FloatCompare(_, a, b) => {
                any(&[a, b])
            }
            Node::PointerAdd(a, b)
            | Node::PointerDifference(a, b)
            | Node::And(a, b)
            | Node::Or(a, b)
            | Node::Comma(a, b) => any(&[a, b]),
            Node::Conditional(a, b, c) => any(&[a, b, c]),
            Node::Assign(place, value) => {
                !matches!(self.unit[place].node, Node::Local(id) if self.unit.locals[id].name.is_none())
                    || any(&[value])
            }
            Node::Intrinsic(
                Intrinsic::Unary(_) | Intrinsic::Float(_) | Intrinsic::Bitcast | Intrinsic::Expect(_),
                list,
            )
            | Node::Intrinsic(Intrinsic::IsConstant | Intrinsic::ObjectSize { .. } | Intrinsic::VaPackLength, list) => {
                any(&self.unit[list])
            }
            _ => true,
        }
    }
}
