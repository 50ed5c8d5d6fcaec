//! Primary, postfix and cast expressions (C11 6.5.1 to 6.5.4).

use minicc_ir::Span;
use minicc_ir::diagnostic::Warning;

use super::declaration::Source;
use super::scope::Binding;
use super::{Checker, Context};
use crate::Edition;
use crate::symbol::sym;
use crate::syntax::{self, ExprKind, Initializer, Name, TypeName, TypeOrExpr};
use crate::tree::*;
use crate::types::{Length, Qualifiers, Ty, TypeKind};

impl Checker<'_> {
    /// An expression, which may be a place.
    #[inline]
    pub(super) fn expr(&mut self, expr: &syntax::Expr) -> ExprId {
        self.descend(expr.span, |this| this.expr_at_depth(expr)).unwrap_or_else(|| self.wrong(expr.span))
    }

    #[inline]
    pub(super) fn value(&mut self, expr: &syntax::Expr) -> ExprId {
        let checked = self.expr(expr);
        self.decay(checked)
    }

    pub(super) fn condition(&mut self, expr: &syntax::Expr) -> ExprId {
        let value = self.value(expr);
        self.require_scalar(value)
    }

    pub(super) fn require_scalar(&mut self, value: ExprId) -> ExprId {
        let ty = self.ty(value);
        if self.types().is_scalar(ty) {
            value
        } else {
            self.type_error(self.span(value), "a scalar is needed here, not {}", &[ty])
        }
    }

    pub(super) fn integer_constant(&mut self, expr: &syntax::Expr) -> Option<i128> {
        let value = self.within(Context { wants_constant: true, ..self.context }, |this| this.value(expr));
        self.require_constant(value)
    }

    pub(super) fn require_constant(&mut self, value: ExprId) -> Option<i128> {
        let constant = self.unit.constant(value).filter(|_| self.types().is_integer(self.ty(value)));
        if constant.is_none() && !self.ty(value).is_error() {
            self.error(self.span(value), "an integer constant expression is needed here");
        }
        constant
    }

    fn expr_at_depth(&mut self, expr: &syntax::Expr) -> ExprId {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Name(symbol) => self.identifier(Name { symbol: *symbol, span }),
            ExprKind::Number(text) => self.number(*text, span),
            ExprKind::Character(token) => self.character(*token, span),
            ExprKind::Strings(tokens) => self.string(tokens, span),
            ExprKind::Prefix(operator, operand) => self.prefix(*operator, operand, span),
            ExprKind::Postfix(operator, operand) => self.increment(*operator, operand, true, span),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right, span),
            ExprKind::Conditional(condition, then, otherwise) => {
                self.conditional(condition, then.as_ref(), otherwise, span)
            }
            ExprKind::Index(base, index) => self.index(base, index, span),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, span),
            ExprKind::Member { base, name, is_arrow } => {
                let mut record = self.expr(base);
                if *is_arrow {
                    let pointer = self.decay(record);
                    record = self.dereference(pointer, base.span);
                }
                self.member(record, *name, span)
            }
            ExprKind::Cast(ty, operand) => self.with_lengths(ty, |this, ty| this.cast(ty, operand, span)),
            ExprKind::CompoundLiteral(ty, list) => {
                self.with_lengths(ty, |this, ty| this.compound_literal(ty, list, span))
            }
            ExprKind::Sizeof(TypeOrExpr::Type(ty)) => self.with_lengths(ty, |this, ty| this.size_of(ty, span)),
            ExprKind::Sizeof(TypeOrExpr::Expr(operand)) => self.size_of_expr(operand, span),
            ExprKind::Alignof(operand) => self.align_of(operand, span),
            ExprKind::Generic(control, associations) => self.generic(control, associations),
            ExprKind::Statements(block) => self.statement_expression(block, span),
            ExprKind::LabelAddress(name) => self.label_address(*name, span),
            ExprKind::VaArg(list, ty) => self.with_lengths(ty, |this, ty| this.va_arg(list, ty, span)),
            ExprKind::Offsetof(ty, path) => self.offset_of(ty, path, span),
            ExprKind::TypesCompatible(a, b) => {
                let (a, b) = (self.unevaluated_type(a), self.unevaluated_type(b));
                self.integer(self.types().are_alike(a, b).into(), Ty::INT, span)
            }
        }
    }

    /// What `check` makes of a type name, after the lengths of its variable-length arrays are evaluated.
    fn with_lengths(&mut self, name: &TypeName, check: impl FnOnce(&mut Self, Ty) -> ExprId) -> ExprId {
        let floor = self.pending_lengths.len();
        let ty = self.type_name(name);
        let lengths = self.pending_lengths.split_off(floor);
        let mut result = check(self, ty);
        if lengths.is_empty() {
            return result;
        }
        let (is_place, span) = (self.is_lvalue(result), self.span(result));
        if is_place {
            result = self.address_of(result, span);
        }
        result =
            lengths.into_iter().rfold(result, |rest, length| self.node(Node::Comma(length, rest), self.ty(rest), span));
        if is_place { self.dereference(result, span) } else { result }
    }

    pub(super) fn identifier(&mut self, name: Name) -> ExprId {
        match self.scopes.lookup(name.symbol) {
            Binding::Local(id, _) => {
                self.unit.locals[id].flags |= LocalFlags::USED;
                self.node(Node::Local(id), self.unit.locals[id].ty, name.span)
            }
            Binding::Entity(id) => {
                let entity = &mut self.unit.entities[id];
                entity.marks |= Marks::REFERENCED;
                if entity.marks.contains(Marks::DEPRECATED) {
                    let user = self.function.as_ref().map(|function| self.unit.entities[function.entity].marks);
                    if !user.is_some_and(|marks| marks.contains(Marks::DEPRECATED)) {
                        self.name_warning(Warning::DeprecatedDeclarations, name, "{} is deprecated");
                    }
                }
                self.entity(id, name.span)
            }
            Binding::Enumerator(constant) => self.unit.exprs.push(Expr { span: name.span, ..self.unit[constant] }),
            _ => self.undeclared(name),
        }
    }

    pub(super) fn entity(&mut self, id: EntityId, span: Span) -> ExprId {
        self.node(Node::Entity(id), self.unit.entities[id].ty, span)
    }

    fn undeclared(&mut self, name: Name) -> ExprId {
        let is_c23 = self.session.options.standard.edition == Edition::C23;
        match name.symbol {
            sym::NULLPTR => self.integer(0, Ty::VOID_POINTER, name.span),
            sym::TRUE | sym::FALSE if is_c23 => self.integer((name.symbol == sym::TRUE).into(), Ty::BOOL, name.span),
            sym::FUNC | sym::FUNCTION | sym::PRETTY_FUNCTION => self.function_name(name.span),
            _ => {
                let text = self.session.name(name.symbol);
                if let Some(id) =
                    text.strip_prefix("__builtin_").and_then(|bare| self.library_function(bare, name.span))
                {
                    return self.entity(id, name.span);
                }
                if self.excused.insert(name.symbol) {
                    self.name_error(name, "{} is not declared");
                }
                self.wrong(name.span)
            }
        }
    }

    fn index(&mut self, base: &syntax::Expr, index: &syntax::Expr, span: Span) -> ExprId {
        let array = self.expr(base);
        let (mut pointer, mut index) = (self.decay(array), self.value(index));
        if self.types().is_pointer(self.ty(index)) {
            std::mem::swap(&mut pointer, &mut index);
        }
        if !self.types().is_pointer(self.ty(pointer)) || !self.types().is_integer(self.ty(index)) {
            return self.type_error(span, "{} cannot be indexed by {}", &[self.ty(pointer), self.ty(index)]);
        }
        // One past the end is allowed, since only its address may be wanted.
        if let (TypeKind::Array(_, Length::Fixed(length)), Some(at)) =
            (self.types().kind(self.ty(array)), self.unit.constant(index))
            && matches!(self.unit[array].node, Node::Local(_) | Node::Entity(_))
            && !(0..=length.into()).contains(&at)
            && !span.starts_in_macro()
        {
            self.value_warning(
                Warning::ArrayBounds,
                span,
                format!("the index {at} is outside the array of {length} elements"),
            );
        }
        let element = self.pointer_add(pointer, index, false, span);
        self.dereference(element, span)
    }

    pub(super) fn dereference(&mut self, pointer: ExprId, span: Span) -> ExprId {
        match self.types().pointee(self.ty(pointer)) {
            Some(pointee) => self.node(Node::Deref(pointer), pointee, span),
            None => self.type_error(span, "a pointer is needed here, not {}", &[self.ty(pointer)]),
        }
    }

    pub(super) fn member(&mut self, mut record: ExprId, name: Name, span: Span) -> ExprId {
        loop {
            let ty = self.ty(record);
            let Some(id) = self.types().field_towards(ty, name.symbol) else { return self.missing_member(ty, name) };
            let field = self.types().fields[id];
            let member =
                self.unit.types.qualified(field.ty, ty.qualifiers & (Qualifiers::CONST | Qualifiers::VOLATILE));
            record = self.node(Node::Member(record, id), member, span);
            if field.name.is_some() {
                return record;
            }
        }
    }

    pub(super) fn missing_member(&mut self, ty: Ty, name: Name) -> ExprId {
        let message = match self.types().kind(ty) {
            _ if self.excused.contains(&name.symbol) => return self.wrong(name.span),
            TypeKind::Record(_) if self.types().is_complete(ty) => "there is no member {} in {}",
            TypeKind::Record(_) => "the member {} is asked of the incomplete type {}",
            TypeKind::Pointer(_) => "the member {} is asked of the pointer type {}; was '->' meant?",
            _ => "the member {} is asked of {}, which is no struct or union",
        };
        self.type_error(name.span, &self.with_name(message, name.symbol), &[ty])
    }

    fn cast(&mut self, ty: Ty, operand: &syntax::Expr, span: Span) -> ExprId {
        let value = self.value(operand);
        let (from, ty) = (self.ty(value), ty.unqualified());
        if self.refuse_complex(ty, span) || from.is_error() || ty.is_error() {
            return self.wrong(span);
        }
        let types = self.types();
        let mixes = |a, b| types.is_pointer(a) && types.is_float(b);
        if ty.is_void() || (types.is_scalar(ty) && types.is_scalar(from) && !mixes(ty, from) && !mixes(from, ty)) {
            if !ty.is_void() && !types.is_complete(ty) {
                return self.type_error(span, "a cast cannot give the incomplete type {}", &[ty]);
            }
            // A cast that changes nothing still hides a bit-field's width.
            return self.conversion(value, ty, span);
        }
        if types.record(ty).is_some() && ty.is(from) {
            return value;
        }
        self.union_of(value, ty, |this, member| this.types().are_compatible_unqualified(member, from))
            .unwrap_or_else(|| self.type_error(span, "{} cannot be cast to {}", &[from, ty]))
    }

    /// A value of the union `ty`, whose first member that `accepts` has `value`.
    pub(super) fn union_of(&mut self, value: ExprId, ty: Ty, accepts: impl Fn(&Self, Ty) -> bool) -> Option<ExprId> {
        self.types().record(ty).filter(|record| record.is_union)?;
        let field =
            self.types().fields_of(ty).map(|id| self.types().fields[id]).find(|field| accepts(self, field.ty))?;
        let value = Some(self.convert(value, field.ty.unqualified()));
        let span = value.map_or(Span::NONE, |value| self.span(value));
        let place =
            self.literal_of(ty, vec![Piece { offset: field.offset, ty: field.ty, bits: field.bits, value }], span);
        Some(self.decay(place))
    }

    fn compound_literal(&mut self, ty: Ty, list: &Initializer, span: Span) -> ExprId {
        if self.types().is_variable_array(ty) {
            return self.error(span, "a compound literal cannot be a variable-length array");
        }
        let is_static = self.scopes.is_file_scope() || self.context.is_static;
        let context = Context { wants_constant: self.context.wants_constant || is_static, is_static, ..self.context };
        self.within(context, |this| {
            let (ty, pieces) = this.initialize(ty, Source::Written(list), span);
            this.literal_of(ty, pieces, span)
        })
    }

    fn literal_of(&mut self, ty: Ty, pieces: Vec<Piece>, span: Span) -> ExprId {
        if self.context.is_static && !self.context.is_dead {
            let image = self.image(ty, &pieces);
            let id = self.new_entity(Name { symbol: sym::EMPTY, span }, ty, Linkage::Anonymous);
            self.unit.entities[id].definition = Definition::Data(Box::new(image));
            return self.entity(id, span);
        }
        let (local, pieces) = (self.temporary(ty, span), self.unit.initializers.push(pieces));
        self.node(Node::Literal(local, pieces), ty, span)
    }

    fn label_address(&mut self, name: Name, span: Span) -> ExprId {
        let Some(function) = self.function.as_ref().map(|function| function.entity) else {
            return self.error(span, "the address of a label can be taken only inside a function");
        };
        let label = self.named_label(name);
        self.unit.labels[label].addressed_in = Some(function);
        self.node(Node::LabelAddress(label), Ty::VOID_POINTER, span)
    }
}
