//! Function definitions (C11 6.9.1), with their labels and the jumps between guards.

use minicc_ir::diagnostic::{Diagnostic, Warning};
use minicc_ir::{Attributes, Span};
use rustc_hash::FxHashMap;

use super::Checker;
use super::scope::Binding;
use super::statement::OpenSwitch;
use crate::symbol::Symbol;
use crate::syntax::{self, Declaration, Derivation, FunctionDefinition, Name, Parameters, Storage};
use crate::tree::*;
use crate::types::Ty;

pub struct FunctionState {
    pub entity: EntityId,
    pub result: Ty,
    pub is_variadic: bool,
    /// The innermost block.
    pub block: Span,
    pub guard: Option<GuardId>,
    pub break_label: Option<LabelId>,
    pub continue_label: Option<LabelId>,
    pub switch: Option<OpenSwitch>,
    /// The named labels so far, and the cases of the switches that are still open.
    pub label_count: u32,
    /// The pending array lengths that belong to an expression around the current statement.
    pub pending_floor: usize,
    pub labels: FxHashMap<Symbol, LabelId>,
    /// What the `__label__` declarations in scope have hidden.
    pub hidden_labels: Vec<(Symbol, Option<LabelId>)>,
    /// Each `goto`, with the guard that it stands in.
    pub gotos: Vec<(LabelId, Option<GuardId>, Span)>,
    pub computed_gotos: Vec<(Option<GuardId>, Span)>,
    /// `__func__`, once it is used.
    pub name: Option<EntityId>,
}

impl Checker<'_> {
    pub(super) fn function_definition(&mut self, definition: &FunctionDefinition) {
        let head = &definition.head;
        let declarator = &head.declarators[0].0;
        let Some((Derivation::Function(parameters), outer)) = declarator.derivations.split_first() else { return };
        let (base, shared) = self.specifiers(&head.specifiers, false);
        let span = declarator.name.map_or(head.specifiers.span, |name| name.span);
        let (result, properties) = self.partial_declarator(base, &shared, declarator, outer, span);

        self.scopes.open();
        let mut locals = smallvec::SmallVec::new();
        if let Parameters::Names(names) = parameters {
            locals = self.old_style_parameters(names, &definition.old_style_parameters).into();
        }
        let is_old_style = !locals.is_empty();
        let ty = self.function_type(result, parameters, span, &mut locals);
        let parameter_scope = self.scopes.declared().to_vec();
        self.scopes.close();

        let declared = self.declared(head, declarator, ty, properties);
        let (name, storage) = (declared.name, declared.storage);
        let was_replaceable = self.linked[name.symbol].expand().is_some_and(|id| self.is_replaceable(id));
        let id = self.declare_function(declared, is_old_style);
        self.start_definition(id, name, storage, was_replaceable);
        let parameters = self.passed_types(id, &locals, is_old_style, name);

        let (result, is_variadic) =
            self.types().prototype(ty).map_or((Ty::ERROR, false), |it| (it.result, it.is_variadic));
        if !result.is_void() && !self.types().is_complete(result) {
            self.type_error(name.span, "the function returns the incomplete type {}", &[result]);
        }
        self.refuse_complex(result, name.span);
        self.function = Some(Box::new(FunctionState::new(id, result, is_variadic, definition.body.span)));
        self.scopes.open();
        for entry in parameter_scope {
            self.scopes.bind(entry.name, entry.binding, entry.span);
        }
        let first_label = self.unit.labels.len();
        let mut items = Vec::new();
        self.flush_lengths(&mut items);
        let syntax::StmtKind::Block(written) = &definition.body.kind else { return };
        let block = self.finish_block(definition.body.span, |this| {
            written.iter().for_each(|item| this.block_item(item, &mut items));
            items
        });
        let addressed_labels = self.check_labels(first_label);
        let body = Body { parameters, block, contracts: definition.contracts, addressed_labels };
        self.unit.entities[id].definition = Definition::Function(Box::new(body));
    }

    fn start_definition(&mut self, id: EntityId, name: Name, storage: Storage, was_replaceable: bool) {
        let entity = &mut self.unit.entities[id];
        let previous = std::mem::replace(&mut entity.span, name.span);
        if !storage.contains(Storage::INLINE) {
            entity.marks |= Marks::EXTERNAL_IN_GNU89;
        }
        if was_replaceable {
            entity.attributes.remove(Attributes::ALWAYS_INLINE);
        } else if !matches!(entity.definition, Definition::None) {
            self.name_error_after(name, "{} is defined twice", previous);
        }
        if storage.contains(Storage::TYPEDEF) {
            self.name_error(name, "the definition of {} cannot be a typedef");
        }
    }

    fn old_style_parameters(&mut self, names: &[Name], declarations: &[Declaration]) -> Vec<LocalId> {
        for declaration in declarations {
            let specifiers = &declaration.specifiers;
            let (base, shared) = self.specifiers(specifiers, false);
            for (declarator, initializer) in &declaration.declarators {
                self.parameter(base, &shared, specifiers.storage, declarator, specifiers.span);
                let is_listed =
                    |own: &Name| initializer.is_none() && names.iter().any(|name| name.symbol == own.symbol);
                if let Some(name) = declarator.name.filter(|own| !is_listed(own)) {
                    self.name_error(name, "{} is not a parameter; is a ';' missing before it?");
                }
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        let local = |&name: &Name| match self.scopes.own(name.symbol).map(|entry| entry.binding) {
            Some(Binding::Local(local, _)) if seen.insert(name.symbol) => local,
            _ => {
                self.name_warning(
                    Warning::ImplicitInt,
                    name,
                    "the parameter {} has no type; only C89 takes it to be 'int'",
                );
                let local = self.new_local(Some(name.symbol), Ty::INT, name.span, LocalFlags::PARAMETER);
                seen.insert(name.symbol);
                self.bind_new(name, Binding::Local(local, 0));
                local
            }
        };
        names.iter().map(local).collect()
    }

    /// Each parameter with the type that callers pass it as.
    fn passed_types(&mut self, id: EntityId, locals: &[LocalId], is_old_style: bool, name: Name) -> Vec<(LocalId, Ty)> {
        let prototype = self.types().prototype(self.unit.entities[id].ty).filter(|prototype| prototype.has_prototype);
        let declared = prototype.map(|prototype| prototype.parameters.clone());
        if declared.as_ref().is_some_and(|declared| declared.len() != locals.len())
            && !self.session.diagnostics.has_errors()
        {
            self.name_error(name, "the number of parameters of {} differs from its prototype");
        }
        let mut passed = Vec::with_capacity(locals.len());
        for (index, &local) in locals.iter().enumerate() {
            let &Local { name, ty, span, .. } = &self.unit.locals[local];
            self.require_complete(Name { symbol: name.unwrap_or_default(), span }, ty);
            self.refuse_complex(ty, span);
            let types = self.types();
            let promoted = if is_old_style { types.promoted_argument(ty) } else { ty.unqualified() };
            let declared = declared.as_ref().and_then(|declared| declared.get(index).copied()).filter(|_| is_old_style);
            let agrees = |declared| [ty, promoted].iter().any(|&own| types.are_compatible_unqualified(own, declared));
            if let Some(declared) = declared.filter(|&declared| !agrees(declared)) {
                self.type_error(span, "the parameter has the type {}, but {} in the prototype", &[ty, declared]);
            }
            passed.push((local, declared.unwrap_or(promoted)));
        }
        passed
    }

    pub(super) fn new_label(&mut self, name: Option<Symbol>, span: Span) -> LabelId {
        let guard = self.function.as_ref().and_then(|function| function.guard);
        self.unit.labels.push(Label { name, span, guard, ..Label::default() })
    }

    /// The label that `name` means here, which may be defined later.
    pub(super) fn named_label(&mut self, name: Name) -> LabelId {
        let known = self.function.as_ref().and_then(|function| function.labels.get(&name.symbol).copied());
        let label = known.unwrap_or_else(|| self.new_label(Some(name.symbol), name.span));
        if let Some(function) = &mut self.function {
            function.labels.insert(name.symbol, label);
        }
        label
    }

    pub(super) fn enter_guard(&mut self, kind: GuardKind, span: Span) {
        let Some(function) = &mut self.function else { return };
        let depth = function.guard.map_or(0, |outer| self.unit.guards[outer].depth + 1);
        function.guard = Some(self.unit.guards.push(Guard { outer: function.guard, depth, kind, span }));
    }

    /// Reports a jump from inside `from` that would enter a guard.
    pub(super) fn check_jump(&mut self, from: Option<GuardId>, to: Option<GuardId>, span: Span) {
        let Some(entered) = to.filter(|_| self.unit.common_guard(from, to) != to) else { return };
        let entered = &self.unit.guards[entered];
        let what = match entered.kind {
            GuardKind::Cleanup(_) => "the scope of a variable with a cleanup",
            GuardKind::Array(_) | GuardKind::VariablyModified => "the scope of a variable-length array type",
            GuardKind::StatementExpression => "a statement expression",
        };
        self.session.report(
            Diagnostic::error(span, format!("the jump enters {what}")).with_label(entered.span, "it starts here"),
        );
    }

    /// Ends the function, and gives the labels whose addresses it takes.
    fn check_labels(&mut self, first: usize) -> Vec<LabelId> {
        let Some(function) = self.function.take() else { return Vec::new() };
        for &(label, guard, span) in &function.gotos {
            if self.unit.labels[label].is_defined {
                self.check_jump(guard, self.unit.labels[label].guard, span);
            }
        }
        let mut addressed = Vec::new();
        for id in (first..self.unit.labels.len()).map(cranelift_entity::EntityRef::new) {
            let label: &Label = &self.unit.labels[id];
            let Some(symbol) = label.name else { continue };
            let (name, is_used) = (Name { symbol, span: label.span }, label.gotos > 0 || label.addressed_in.is_some());
            addressed.extend(label.addressed_in.map(|_| id));
            if self.excused.contains(&symbol) {
                continue;
            } else if is_used && !label.is_defined {
                self.name_error(name, "the label {} is not defined");
            } else if !is_used && !label.may_be_unused {
                self.name_warning(Warning::UnusedLabel, name, "unused label {}");
            }
        }
        self.check_computed_gotos(&function.computed_gotos, &addressed);
        addressed
    }

    /// Any computed goto may go to any of the labels, so none may enter a guard or leave a cleanup that way.
    fn check_computed_gotos(&mut self, gotos: &[(Option<GuardId>, Span)], labels: &[LabelId]) {
        let unit = &self.unit;
        let targets: Vec<_> = labels.iter().map(|&label| unit.labels[label].guard).collect();
        let Some(around_targets) = targets.iter().copied().reduce(|a, b| unit.common_guard(a, b)) else { return };
        let widen = |all: (_, Span), own: (_, Span)| match unit.common_guard(all.0, own.0) {
            common if common == all.0 => all,
            common => (common, own.1),
        };
        let Some((around_gotos, outermost)) = gotos.iter().copied().reduce(widen) else { return };
        let leaves_cleanup = |&&(guard, _): &&(Option<GuardId>, Span)| {
            let mut open = std::iter::successors(guard, |&inner| unit.guards[inner].outer);
            let cleanup = open.find(|&each| matches!(unit.guards[each].kind, GuardKind::Cleanup(_)));
            unit.common_guard(cleanup, around_targets) != cleanup
        };
        if let Some(&(_, span)) = gotos.iter().find(leaves_cleanup) {
            self.session.error(span, "a computed goto cannot leave the scope of a variable with a cleanup");
        }
        targets.into_iter().for_each(|target| self.check_jump(around_gotos, target, outermost));
    }
}

impl FunctionState {
    fn new(entity: EntityId, result: Ty, is_variadic: bool, block: Span) -> Self {
        Self {
            entity,
            result,
            is_variadic,
            block,
            guard: None,
            break_label: None,
            continue_label: None,
            switch: None,
            label_count: 0,
            pending_floor: 0,
            labels: FxHashMap::default(),
            hidden_labels: Vec::new(),
            gotos: Vec::new(),
            computed_gotos: Vec::new(),
            name: None,
        }
    }
}
