//! The expressions that ask about a type: `sizeof`, `_Alignof`, `_Generic` and `offsetof`.

use minicc_ir::{BinOp, Span};

use super::Checker;
use super::convert::Use;
use crate::syntax::{self, Designator, TypeName, TypeOrExpr};
use crate::tree::*;
use crate::types::{Ty, TypeKind};

impl Checker<'_> {
    pub(super) fn unevaluated_type(&mut self, name: &TypeName) -> Ty {
        let floor = self.pending_lengths.len();
        let ty = self.type_name(name);
        self.pending_lengths.truncate(floor);
        ty
    }

    pub(super) fn size_of(&mut self, ty: Ty, span: Span) -> ExprId {
        let types = self.types();
        let size_type = types.size_type();
        match types.size(ty) {
            _ if ty.is_error() => self.wrong(span),
            Some(size) => self.integer(size.into(), size_type, span),
            None if types.is_variable_array(ty) => self.node(Node::SizeOf(ty), size_type, span),
            None if ty.is_void() || types.is_function(ty) => self.integer(1, size_type, span),
            None => self.type_error(span, "the size of the incomplete type {} is not known", &[ty]),
        }
    }

    pub(super) fn size_of_expr(&mut self, operand: &syntax::Expr, span: Span) -> ExprId {
        let operand = self.dead_if(true, |this| this.expr(operand));
        if self.is_bit_field(operand) {
            return self.error(span, "'sizeof' cannot be applied to a bit-field");
        }
        let size = self.size_of(self.ty(operand), span);
        if !self.types().is_variable_array(self.ty(operand)) {
            return size;
        }
        let effects = self.effects_of(operand);
        self.node(Node::Comma(effects, size), self.ty(size), span)
    }

    /// Evaluates an expression without reading the place that it may be.
    pub(super) fn effects_of(&mut self, expr: ExprId) -> ExprId {
        match self.unit[expr].node {
            Node::Local(_) => self.integer(0, Ty::INT, self.span(expr)),
            _ if self.is_lvalue(expr) => self.node(Node::AddressOf(expr), Ty::VOID_POINTER, self.span(expr)),
            _ => expr,
        }
    }

    pub(super) fn align_of(&mut self, operand: &TypeOrExpr, span: Span) -> ExprId {
        let (ty, declared) = match operand {
            TypeOrExpr::Type(name) => (self.unevaluated_type(name), None),
            TypeOrExpr::Expr(expr) => {
                let operand = self.dead_if(true, |this| this.expr(expr));
                let declared = match self.unit[operand].node {
                    Node::Local(id) => self.unit.locals[id].align.map(u64::from),
                    Node::Entity(id) => self.unit.entities[id].align.map(u64::from),
                    Node::Member(_, id) => Some(self.types().fields[id].align),
                    _ => None,
                };
                (self.ty(operand), declared)
            }
        };
        let types = self.types();
        if !(types.is_complete(ty) || ty.is_void() || types.is_function(ty) || types.is_array(ty)) {
            return self.type_error(span, "the alignment of the incomplete type {} is not known", &[ty]);
        }
        self.integer(declared.unwrap_or(types.align(ty)).into(), types.size_type(), span)
    }

    pub(super) fn generic(
        &mut self,
        control: &syntax::Expr,
        associations: &[(Option<TypeName>, syntax::Expr)],
    ) -> ExprId {
        let controlling = self.dead_if(true, |this| this.value(control));
        let wanted = self.ty(controlling);
        let (mut matching, mut default) = (None, None);
        for (index, (name, value)) in associations.iter().enumerate() {
            let slot = match name.as_ref().map(|name| self.unevaluated_type(name)) {
                None => &mut default,
                Some(ty) if self.types().are_compatible(ty, wanted) && !ty.is_error() && !wanted.is_error() => {
                    &mut matching
                }
                Some(_) => continue,
            };
            if slot.replace(index).is_some() {
                self.error(value.span, "an earlier association of '_Generic' is for the same type");
            }
        }
        let mut result = None;
        for (index, (_, value)) in associations.iter().enumerate() {
            let is_chosen = Some(index) == matching.or(default);
            let value = self.dead_if(!is_chosen, |this| this.expr(value));
            result = result.or(is_chosen.then_some(value));
        }
        result.unwrap_or_else(|| self.type_error(control.span, "'_Generic' has no association for {}", &[wanted]))
    }

    pub(super) fn offset_of(&mut self, name: &TypeName, path: &[Designator], span: Span) -> ExprId {
        let ty = self.unevaluated_type(name);
        let size_type = self.types().size_type();
        let pointer = self.unit.types.pointer_to(ty);
        let null = self.integer(0, pointer, span);
        let mut place = self.dereference(null, span);
        let mut indexed = self.integer(0, size_type, span);
        for step in path {
            match (step, self.types().kind(self.ty(place))) {
                (Designator::Member(name), _) => place = self.member(place, *name, span),
                (Designator::Index(index, None), TypeKind::Array(element, _)) => {
                    let index = self.value(index);
                    let index = self.assigned(index, size_type, Use::Assignment);
                    let (size, first) = (self.size_of(element, span), self.decay(place));
                    let bytes = self.integer_operation(BinOp::Mul, index, size, span);
                    indexed = self.integer_operation(BinOp::Add, indexed, bytes, span);
                    place = self.dereference(first, span);
                }
                _ => return self.type_error(span, "{} cannot be indexed in 'offsetof'", &[self.ty(place)]),
            }
        }
        let address = self.address_of(place, span);
        let offset = self.convert(address, size_type);
        self.integer_operation(BinOp::Add, offset, indexed, span)
    }
}
