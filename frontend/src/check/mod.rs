//! Syntax trees to the typed tree: names, types, constraints and constants.

mod asm;
mod attributes;
mod builtin;
mod call;
mod convert;
mod declaration;
mod declarator;
mod enumeration;
mod expression;
mod fold;
mod format;
mod function;
mod image;
mod initializer;
mod linkage;
mod literal;
mod operator;
mod query;
mod record;
mod report;
mod scope;
mod specifier;
mod statement;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use minicc_ir::Span;
use rustc_hash::FxHashSet;

pub use self::builtin::has_builtin;
use self::function::FunctionState;
use self::scope::{Binding, Scopes};
use crate::session::{HEIGHT_LIMIT, Session};
use crate::symbol::{Symbol, sym};
use crate::syntax::External;
use crate::tree::*;
use crate::types::{FieldSpec, RecordSpec, Ty, TypeKind, Types};

pub struct Checker<'a> {
    pub session: Session<'a>,
    unit: Unit,
    scopes: Scopes,
    /// The entity that each name with linkage denotes, whether or not it is in scope.
    linked: SecondaryMap<Symbol, PackedOption<EntityId>>,
    function: Option<Box<FunctionState>>,
    /// Assignments of the lengths of variable-length arrays, which the enclosing construct must run.
    pending_lengths: Vec<ExprId>,
    /// Names that a syntax error may have kept from being declared, or that were reported once.
    excused: FxHashSet<Symbol>,
    /// From `#pragma weak`, which must be known before the value of a constant is used.
    pub weak_names: FxHashSet<Symbol>,
    va_list: Ty,
    context: Context,
    height: usize,
    is_too_deep: bool,
}

/// Where an expression stands.
#[derive(Clone, Copy, Default)]
struct Context {
    /// It is never evaluated, so its value deserves no warning.
    is_dead: bool,
    /// It must be constant, so everything that can be folded is.
    wants_constant: bool,
    /// It initialises a static object, so its compound literals are static too.
    is_static: bool,
    /// It is among the parameters of a function that is not being defined.
    is_prototype: bool,
}

impl<'a> Checker<'a> {
    pub fn new(session: Session<'a>, tokens: usize) -> Self {
        // Growing these would copy them, and touch twice the memory. The first tokens are mostly those of headers.
        let own = tokens.saturating_sub(2000);
        let (exprs, stmts, locals) = (
            PrimaryMap::with_capacity(own),
            PrimaryMap::with_capacity(own / 6),
            PrimaryMap::with_capacity(tokens / 16),
        );
        let (expr_lists, entities, labels, guards, initializers, assembly) = Default::default();
        let types = Types::new(session.options);
        let unit = Unit { types, exprs, expr_lists, stmts, locals, entities, labels, guards, initializers, assembly };
        let scopes = Scopes::new(session.symbols.count());
        let (linked, function, pending_lengths, excused, weak_names, context) = Default::default();
        let va_list = Ty::ERROR;
        let mut this = Self {
            session,
            unit,
            scopes,
            linked,
            function,
            pending_lengths,
            excused,
            weak_names,
            va_list,
            context,
            height: 0,
            is_too_deep: false,
        };
        this.linked.resize(this.session.symbols.count());
        this.predeclare();
        this
    }

    fn predeclare(&mut self) {
        let is_64 = self.unit.types.target.is_aarch64();
        let (pointer, int) = (Ty::VOID_POINTER, Ty::INT);
        let members: &[(&str, Ty)] = match is_64 {
            true => &[
                ("__stack", pointer),
                ("__gr_top", pointer),
                ("__vr_top", pointer),
                ("__gr_offs", int),
                ("__vr_offs", int),
            ],
            false => &[("__ap", pointer)],
        };
        let fields = members.iter().map(|&(name, ty)| {
            let name = Some(self.session.symbols.intern(name.as_bytes()));
            FieldSpec { name, ty, span: Span::NONE, width: None, align: None, is_packed: false }
        });
        let spec = RecordSpec { fields: fields.collect(), ..RecordSpec::default() };
        self.va_list = self.unit.types.new_record(Some(self.session.symbols.intern(b"__va_list")), false, Span::NONE);
        if let TypeKind::Record(id) = self.unit.types.kind(self.va_list) {
            self.unit.types.lay_out(self.va_list, id, &spec);
        }
        self.scopes.bind(sym::VA_LIST, Binding::Typedef(self.va_list), Span::NONE);
        if is_64 {
            self.scopes.bind(sym::INT128_T, Binding::Typedef(Ty::INT128), Span::NONE);
            self.scopes.bind(sym::UINT128_T, Binding::Typedef(Ty::UINT128), Span::NONE);
        }
    }

    pub fn external(&mut self, external: &External) {
        if self.session.diagnostics.is_full() || self.is_too_deep {
            return;
        }
        match external {
            External::Declaration(declaration) => self.declaration(declaration, &mut Vec::new()),
            External::StaticAssert(assertion) => self.static_assert(assertion),
            External::Function(definition) => self.function_definition(definition),
            External::Asm(text) => {
                let text = self.narrow_string(text);
                self.unit.assembly.push(text);
            }
        }
        self.pending_lengths.clear();
    }

    /// Stops `name` from being reported as undeclared.
    pub fn excuse(&mut self, name: Symbol) {
        self.excused.insert(name);
    }

    pub fn finish(mut self) -> (Session<'a>, Unit) {
        let aliases = self.unit.entities.values().filter_map(|entity| entity.rare.as_ref()?.alias);
        for target in aliases.filter_map(|(target, _)| self.linked[target].expand()).collect::<Vec<_>>() {
            self.unit.entities[target].marks |= Marks::REFERENCED;
        }
        for id in self.unit.entities.keys() {
            self.finish_entity(id);
        }
        (self.session, self.unit)
    }

    pub fn too_deep(&mut self, span: Span) {
        if !std::mem::replace(&mut self.is_too_deep, true) {
            self.session.error(
                span,
                format!("the expression or statement is nested deeper than the limit of {HEIGHT_LIMIT} levels"),
            );
        }
    }

    /// Runs `check` one level further down the syntax tree, unless that is too far.
    #[inline]
    fn descend<T>(&mut self, span: Span, check: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.height > HEIGHT_LIMIT {
            self.too_deep(span);
            return None;
        }
        self.height += 1;
        let result = check(self);
        self.height -= 1;
        Some(result)
    }

    fn within<T>(&mut self, context: Context, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = check(self);
        self.context = outer;
        result
    }

    fn dead_if<T>(&mut self, is_dead: bool, check: impl FnOnce(&mut Self) -> T) -> T {
        self.within(Context { is_dead: self.context.is_dead || is_dead, ..self.context }, check)
    }

    #[inline]
    fn types(&self) -> &Types {
        &self.unit.types
    }

    #[inline]
    fn ty(&self, expr: ExprId) -> Ty {
        self.unit[expr].ty
    }

    #[inline]
    fn span(&self, expr: ExprId) -> Span {
        self.unit[expr].span
    }

    #[inline]
    fn node(&mut self, node: Node, ty: Ty, span: Span) -> ExprId {
        self.unit.exprs.push(Expr { node, ty, span })
    }

    fn list(&mut self, exprs: &[ExprId]) -> ExprList {
        let start = self.unit.expr_lists.len() as u32;
        self.unit.expr_lists.extend_from_slice(exprs);
        ExprList { start, end: start + exprs.len() as u32 }
    }
}
