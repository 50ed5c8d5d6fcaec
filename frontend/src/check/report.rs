//! Errors and warnings that mention types and names.

use minicc_ir::Span;
use minicc_ir::diagnostic::{Diagnostic, Warning};

use super::Checker;
use crate::symbol::Symbol;
use crate::syntax::Name;
use crate::tree::*;
use crate::types::{Ty, TypeKind};

impl Checker<'_> {
    /// An expression that stands for one already reported as wrong.
    pub(super) fn wrong(&mut self, span: Span) -> ExprId {
        self.node(Node::Error, Ty::ERROR, span)
    }

    #[cold]
    pub(super) fn error(&mut self, span: Span, message: impl Into<String>) -> ExprId {
        self.session.error(span, message);
        self.wrong(span)
    }

    /// An error whose `{}`s stand for `types`. Nothing is said if one of those was reported already.
    #[cold]
    pub(super) fn type_error(&mut self, span: Span, message: &str, types: &[Ty]) -> ExprId {
        if !types.iter().any(|ty| ty.is_error()) {
            self.session.error(span, self.describe(message, types));
        }
        self.wrong(span)
    }

    #[cold]
    pub(super) fn type_warning(&mut self, warning: Warning, span: Span, message: &str, types: &[Ty]) {
        self.session.warn(warning, span, self.describe(message, types));
    }

    pub(super) fn describe(&self, message: &str, types: &[Ty]) -> String {
        let shown = types.iter().map(|&ty| format!("'{}'", self.types().display(ty, &self.session.symbols)));
        let parts = message.splitn(types.len() + 1, "{}").zip(shown.chain([String::new()]));
        parts.map(|(text, ty)| text.to_owned() + &ty).collect()
    }

    /// An error whose `{}` stands for `name`.
    #[cold]
    pub(super) fn name_error(&mut self, name: Name, message: &str) {
        self.name_error_after(name, message, Span::NONE);
    }

    #[cold]
    pub(super) fn name_error_after(&mut self, name: Name, message: &str, previous: Span) {
        let error = Diagnostic::error(name.span, self.with_name(message, name.symbol));
        self.session.report(error.with_label(previous, "the earlier one is here"));
    }

    #[cold]
    pub(super) fn name_warning(&mut self, warning: Warning, name: Name, message: &str) {
        if self.session.diagnostics.may_report(warning) {
            self.session.warn(warning, name.span, self.with_name(message, name.symbol));
        }
    }

    pub(super) fn with_name(&self, message: &str, name: Symbol) -> String {
        message.replacen("{}", &format!("'{}'", self.session.symbols.text(name)), 1)
    }

    /// A warning about a value, unless the expression is never evaluated.
    #[cold]
    pub(super) fn value_warning(&mut self, warning: Warning, span: Span, message: impl Into<String>) {
        if !self.context.is_dead {
            self.session.warn(warning, span, message);
        }
    }

    pub(super) fn error_type(&mut self, span: Span, message: &str) -> Ty {
        self.session.error(span, message);
        Ty::ERROR
    }

    pub(super) fn refuse_complex(&mut self, ty: Ty, span: Span) -> bool {
        let is_complex = matches!(self.types().kind(ty), TypeKind::Complex(_));
        if is_complex {
            self.session.error(span, "_Complex arithmetic is not supported");
        }
        is_complex
    }
}
