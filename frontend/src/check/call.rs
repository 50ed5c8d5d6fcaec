//! Function calls (C11 6.5.2.2).

use minicc_ir::Span;
use minicc_ir::diagnostic::{Diagnostic, Warning};
use smallvec::SmallVec;

use super::Checker;
use super::convert::Use;
use super::scope::Binding;
use crate::syntax::{self, ExprKind, Name};
use crate::tree::*;
use crate::types::{Prototype, Ty};

pub type Arguments = SmallVec<[ExprId; 6]>;

impl Checker<'_> {
    #[inline(never)]
    pub(super) fn call(&mut self, callee: &syntax::Expr, arguments: &[syntax::Expr], span: Span) -> ExprId {
        if let ExprKind::Name(symbol) = callee.kind {
            let name = Name { symbol, span: callee.span };
            if let Some(result) = self.builtin_call(name, arguments, span) {
                return result;
            }
            if matches!(self.scopes.lookup(symbol), Binding::None) && !self.declare_implicitly(name) {
                self.values(arguments);
                return self.wrong(span);
            }
        }
        let (callee, arguments) = (self.expr(callee), self.values(arguments));
        self.call_with(callee, &arguments, span)
    }

    pub(super) fn values(&mut self, arguments: &[syntax::Expr]) -> Arguments {
        arguments.iter().map(|argument| self.value(argument)).collect()
    }

    /// Declares a function that is called without a declaration, and gives whether the call can go ahead.
    fn declare_implicitly(&mut self, name: Name) -> bool {
        let text = self.session.name(name.symbol);
        if self.excused.contains(&name.symbol) {
            return false;
        }
        if text.starts_with("__builtin_") {
            self.name_error(name, "the builtin {} is not supported");
            return false;
        }
        self.name_warning(Warning::ImplicitFunctionDeclaration, name, "{} is called without a declaration");
        let known = self.linked[name.symbol].expand().or_else(|| self.library_function(&text, name.span));
        let id = known.unwrap_or_else(|| {
            let ty = self.unit.types.function(Prototype {
                result: Ty::INT,
                parameters: [].into(),
                is_variadic: false,
                has_prototype: false,
            });
            let id = self.new_linked(name, ty, Linkage::External);
            self.unit.entities[id].marks |= Marks::IMPLICIT;
            id
        });
        self.scopes.bind(name.symbol, Binding::Entity(id), name.span);
        true
    }

    /// The function that a callee names directly.
    pub(super) fn called_entity(&self, callee: ExprId) -> Option<&Entity> {
        self.unit.named_function(callee).map(|id| &self.unit.entities[id])
    }

    pub(super) fn call_with(&mut self, callee: ExprId, arguments: &[ExprId], span: Span) -> ExprId {
        let callee = self.decay(callee);
        let Some(prototype) = self.types().pointee(self.ty(callee)).and_then(|ty| self.types().prototype(ty)) else {
            return self.type_error(
                self.span(callee),
                "{} is not a function, and cannot be called",
                &[self.ty(callee)],
            );
        };
        let (result, parameters) = (prototype.result, prototype.parameters.clone());
        let is_open = prototype.is_variadic || !prototype.has_prototype;
        if arguments.len() < parameters.len() || (arguments.len() > parameters.len() && !is_open) {
            let (at_least, wanted, given) = (if is_open { "at least " } else { "" }, parameters.len(), arguments.len());
            let error = Diagnostic::error(
                span,
                format!("the function takes {at_least}{wanted} arguments, but is given {given}"),
            );
            self.session
                .report(error.with_label(self.called_entity(callee).map_or(Span::NONE, |it| it.span), "declared here"));
            return self.wrong(span);
        }
        if !result.is_void() && !self.types().is_complete(result) {
            return self.type_error(span, "the function returns the incomplete type {}", &[result]);
        }
        if self.refuse_complex(result, span) {
            return self.wrong(span);
        }
        let passed = |(index, &argument)| match parameters.get(index) {
            Some(&ty) => self.argument(argument, ty),
            None => self.promote_argument(argument),
        };
        let arguments: Arguments = arguments.iter().enumerate().map(passed).collect();
        if self.session.diagnostics.may_report(Warning::Format) {
            self.check_format(callee, &arguments);
        }
        let arguments = self.list(&arguments);
        self.node(Node::Call(callee, arguments), result, span)
    }

    pub(super) fn argument(&mut self, value: ExprId, ty: Ty) -> ExprId {
        if self.types().record(ty).is_some_and(|record| record.is_transparent) && !self.ty(value).is(ty) {
            let accepts =
                |this: &Self, member: Ty| match (this.types().pointee(this.ty(value)), this.types().pointee(member)) {
                    (Some(source), Some(target)) => this.pointer_fault(source, target).is_none(),
                    (None, Some(_)) => this.is_null(value),
                    _ => this.types().are_compatible_unqualified(this.ty(value), member),
                };
            if let Some(union) = self.union_of(value, ty, accepts) {
                return union;
            }
        }
        self.assigned(value, ty, Use::Argument)
    }

    fn promote_argument(&mut self, value: ExprId) -> ExprId {
        if self.ty(value).is_void() {
            return self.error(self.span(value), "an argument cannot have the type 'void'");
        }
        let value = self.promote(value);
        self.convert(value, self.types().promoted_argument(self.ty(value)))
    }
}
