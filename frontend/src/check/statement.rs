//! Statements (C11 6.8).

use minicc_ir::Span;
use minicc_ir::diagnostic::{Diagnostic, Warning};

use super::convert::Use;
use super::function::FunctionState;
use super::{Checker, Context};
use crate::syntax::{self, ExprKind, Name, StmtKind as Written};
use crate::token::Kind;
use crate::tree::*;
use crate::types::Ty;

pub struct OpenSwitch {
    ty: Ty,
    guard: Option<GuardId>,
    cases: Vec<(i128, i128, LabelId)>,
    default: Option<LabelId>,
    label_count: u32,
}

impl Checker<'_> {
    fn state(&mut self) -> &mut FunctionState {
        self.function.as_deref_mut().expect("statements are checked only inside functions")
    }

    pub(super) fn stmt(&mut self, kind: StmtKind, span: Span) -> StmtId {
        let has_label = matches!(kind, StmtKind::Label(_));
        self.unit.stmts.push(Stmt { kind, span, has_label })
    }

    /// Makes a block of the statements that `check` gives, and closes the scope that the caller has opened for it.
    pub(super) fn finish_block(&mut self, span: Span, check: impl FnOnce(&mut Self) -> Vec<StmtId>) -> StmtId {
        let state = self.state();
        let outer_block = std::mem::replace(&mut state.block, span);
        let (to, label_count, hidden_labels) = (state.guard, state.label_count, state.hidden_labels.len());
        let items = check(self);
        self.close_block_scope();
        let state = self.state();
        for (name, outer) in state.hidden_labels.drain(hidden_labels..).rev() {
            match outer {
                Some(outer) => state.labels.insert(name, outer),
                None => state.labels.remove(&name),
            };
        }
        state.block = outer_block;
        let exit = Exit { from: std::mem::replace(&mut state.guard, to), to };
        let has_label = state.label_count != label_count;
        self.unit.stmts.push(Stmt { kind: StmtKind::Block { items: items.into(), exit }, span, has_label })
    }

    fn block(&mut self, span: Span, check: impl FnOnce(&mut Self, &mut Vec<StmtId>)) -> StmtId {
        self.scopes.open();
        self.finish_block(span, |this| {
            let mut items = Vec::new();
            check(this, &mut items);
            items
        })
    }

    pub(super) fn block_item(&mut self, item: &syntax::Stmt, out: &mut Vec<StmtId>) {
        match &item.kind {
            Written::Empty => {}
            Written::Declaration(declaration) => self.declaration(declaration, out),
            Written::StaticAssert(assertion) => self.static_assert(assertion),
            Written::LocalLabels(names) => {
                for name in names {
                    let label = self.new_label(Some(name.symbol), name.span);
                    let state = self.state();
                    state.hidden_labels.push((name.symbol, state.labels.insert(name.symbol, label)));
                }
            }
            _ => out.push(self.statement(item)),
        }
    }

    fn statement(&mut self, stmt: &syntax::Stmt) -> StmtId {
        let label_count = self.state().label_count;
        let checked = self.descend(stmt.span, |this| this.statement_at_depth(stmt));
        let id = checked.unwrap_or_else(|| self.stmt(StmtKind::Empty, stmt.span));
        self.unit.stmts[id].has_label = self.state().label_count != label_count;
        id
    }

    /// The body of a selection or a loop, which is a block even without braces (C11 6.8.4p3 and 6.8.5p5).
    fn substatement(&mut self, stmt: &syntax::Stmt) -> StmtId {
        self.scoped(|this| this.statement(stmt))
    }

    fn statement_at_depth(&mut self, stmt: &syntax::Stmt) -> StmtId {
        let span = stmt.span;
        let kind = match &stmt.kind {
            Written::Empty | Written::Declaration(_) | Written::StaticAssert(_) | Written::LocalLabels(_) => {
                StmtKind::Empty
            }
            Written::NestedFunction(name) => {
                self.excuse(name.symbol);
                self.invalid(name.span, "nested functions are not supported; is a '}' missing before this one?")
            }
            Written::Expr(expr) => StmtKind::Expr(self.discarded(expr)),
            Written::Block(items) => {
                return self.block(span, |this, out| items.iter().for_each(|item| this.block_item(item, out)));
            }
            Written::Labelled(label, body) => {
                return self.block(span, |this, out| out.extend([this.statement(label), this.statement(body)]));
            }
            Written::Label { name, may_be_unused } => self.define_label(*name, *may_be_unused),
            Written::Case(low, high) => self.case(Some((low, high.as_ref())), span),
            Written::Default => self.case(None, span),
            Written::If(condition, then, otherwise) => {
                self.scoped(|this| this.if_statement(condition, then, otherwise.as_ref()))
            }
            Written::Switch(value, body) => self.scoped(|this| this.switch(value, body, span)),
            Written::DoWhile(body, condition) => self.scoped(|this| this.repeat(Some(condition), None, body, false)),
            Written::For { init, condition, step, body } => {
                return self.block(span, |this, out| {
                    init.iter().for_each(|init| this.block_item(init, out));
                    let label_count = this.state().label_count;
                    let kind = this.repeat(condition.as_ref(), step.as_ref(), body, true);
                    let has_label = this.state().label_count != label_count;
                    out.push(this.unit.stmts.push(Stmt { kind, span, has_label }));
                });
            }
            Written::Goto(name) => {
                let label = self.named_label(*name);
                self.unit.labels[label].gotos += 1;
                let state = self.state();
                state.gotos.push((label, state.guard, span));
                StmtKind::Goto(label, state.guard)
            }
            Written::ComputedGoto(target) => {
                let target = self.value(target);
                let pointer = self.unit.types.pointer_to(Ty::VOID.with(crate::types::Qualifiers::CONST));
                let state = self.state();
                state.computed_gotos.push((state.guard, span));
                StmtKind::ComputedGoto(self.assigned(target, pointer, Use::Assignment))
            }
            Written::Continue => match self.state().continue_label {
                Some(label) => StmtKind::Goto(label, self.state().guard),
                None => self.invalid(span, "'continue' is not in a loop"),
            },
            Written::Break => match self.state().break_label {
                Some(label) => StmtKind::Goto(label, self.state().guard),
                None => self.invalid(span, "'break' is not in a loop or a switch"),
            },
            Written::Return(value) => StmtKind::Return(self.returned(value.as_ref(), span), self.state().guard),
            Written::Asm(asm) => self.asm(asm, span),
        };
        self.stmt(kind, span)
    }

    pub(super) fn invalid(&mut self, span: Span, message: &str) -> StmtKind {
        self.session.error(span, message);
        StmtKind::Empty
    }

    /// An expression that is evaluated for its effects.
    pub(super) fn discarded(&mut self, expr: &syntax::Expr) -> ExprId {
        let value = self.value(expr);
        if let Node::Call(callee, _) = self.unit[value].node
            && let Some(entity) =
                self.called_entity(callee).filter(|entity| entity.marks.contains(Marks::WARN_UNUSED_RESULT))
            && !self.ty(value).is_void()
        {
            self.name_warning(
                Warning::UnusedResult,
                Name { symbol: entity.name, span: expr.span },
                "the result of {} is ignored",
            );
        } else if self.session.diagnostics.may_report(Warning::UnusedValue)
            && !(expr.span.starts_in_macro() || self.ty(value).is_void() || matches!(expr.kind, ExprKind::Call(..)))
            && !self.has_effects(value)
        {
            self.session.warn(Warning::UnusedValue, expr.span, "the expression has no effect");
        }
        value
    }

    fn controlling(&mut self, expr: &syntax::Expr) -> ExprId {
        if matches!(expr.kind, ExprKind::Binary(Kind::Assign, ..)) && !expr.is_parenthesised {
            let message = "an assignment is used as a condition; add parentheses if '==' was not meant";
            self.session.warn(Warning::Parentheses, expr.span, message);
        }
        self.condition(expr)
    }

    fn if_statement(
        &mut self,
        condition: &syntax::Expr,
        then: &syntax::Stmt,
        otherwise: Option<&syntax::Stmt>,
    ) -> StmtKind {
        let condition = self.controlling(condition);
        let truth = self.truth(condition);
        let then = self.dead_if(truth == Some(false), |this| this.substatement(then));
        let otherwise =
            otherwise.map(|otherwise| self.dead_if(truth == Some(true), |this| this.substatement(otherwise)));

        StmtKind::If(condition, then, otherwise)
    }

    fn repeat(
        &mut self,
        condition: Option<&syntax::Expr>,
        step: Option<&syntax::Expr>,
        body: &syntax::Stmt,
        tests_first: bool,
    ) -> StmtKind {
        let (first_local, start) = (self.unit.locals.next_key(), self.unit.exprs.next_key());
        let early = condition.filter(|_| tests_first).map(|condition| self.controlling(condition));
        let step = step.map(|step| self.discarded(step));
        let (next, end) = (self.new_label(None, body.span), self.new_label(None, body.span));
        let state = self.state();
        let outer = (state.continue_label.replace(next), state.break_label.replace(end));
        let body = self.substatement(body);
        let state = self.state();
        (state.continue_label, state.break_label) = outer;
        let condition = early.or_else(|| condition.map(|condition| self.controlling(condition)));
        let extent = Extent { first_local, start, end: self.unit.exprs.next_key() };
        StmtKind::Loop(Box::new(Loop { condition, step, body, tests_first, next, end, extent }))
    }

    fn define_label(&mut self, name: Name, may_be_unused: bool) -> StmtKind {
        let id = self.named_label(name);
        let state = self.state();
        state.label_count += 1;
        let guard = state.guard;
        let label = &mut self.unit.labels[id];
        let (previous, was_defined) = (label.span, label.is_defined);
        (label.span, label.guard, label.is_defined, label.may_be_unused) = (name.span, guard, true, may_be_unused);
        if was_defined {
            self.name_error_after(name, "the label {} is defined twice", previous);
        }
        StmtKind::Label(id)
    }

    fn switch(&mut self, value: &syntax::Expr, body: &syntax::Stmt, span: Span) -> StmtKind {
        let mut value = self.value(value);
        if !self.types().is_integer(self.ty(value)) {
            value = self.type_error(self.span(value), "a switch needs an integer, not {}", &[self.ty(value)]);
        }
        let value = self.promote(value);
        let (ty, end) = (self.ty(value), self.new_label(None, span));
        let state = self.state();
        let open = OpenSwitch { ty, guard: state.guard, cases: Vec::new(), default: None, label_count: 0 };
        let outer = (state.switch.replace(open), state.break_label.replace(end));
        let body = self.substatement(body);
        let state = self.state();
        state.break_label = outer.1;
        let Some(OpenSwitch { mut cases, default, label_count, .. }) = std::mem::replace(&mut state.switch, outer.0)
        else {
            return StmtKind::Empty;
        };
        state.label_count -= label_count;
        cases.sort_unstable();
        for pair in cases.windows(2).filter(|pair| pair[1].0 <= pair[0].1) {
            let (first, second) = (pair[0].2.min(pair[1].2), pair[0].2.max(pair[1].2));
            let error =
                Diagnostic::error(self.unit.labels[second].span, format!("the case {} appears twice", pair[1].0));
            self.session.report(error.with_label(self.unit.labels[first].span, "the earlier one is here"));
        }
        StmtKind::Switch(Box::new(Switch { value, cases, default, body, end }))
    }

    /// `case`, with the ends of its range, or `default`.
    fn case(&mut self, values: Option<(&syntax::Expr, Option<&syntax::Expr>)>, span: Span) -> StmtKind {
        let Some(mut switch) = self.state().switch.take() else {
            return self.invalid(span, "'case' or 'default' is not in a switch");
        };
        let label = self.new_label(None, span);
        self.check_jump(switch.guard, self.unit.labels[label].guard, span);
        if let Some((low, high)) = values {
            let mut evaluate = |expr| self.integer_constant(expr).map(|value| self.types().wrap(switch.ty, value));
            let low = evaluate(low);
            let range = low.zip(high.map_or(low, evaluate));
            switch.cases.extend(range.filter(|(low, high)| low <= high).map(|(low, high)| (low, high, label)));
        } else if let Some(previous) = switch.default.replace(label) {
            let error = Diagnostic::error(span, "the switch has two default labels");
            self.session.report(error.with_label(self.unit.labels[previous].span, "the earlier one is here"));
        }
        switch.label_count += 1;
        let state = self.state();
        state.label_count += 1;
        state.switch = Some(switch);
        StmtKind::Label(label)
    }

    fn returned(&mut self, value: Option<&syntax::Expr>, span: Span) -> Option<ExprId> {
        let result = self.state().result;
        let Some(value) = value.map(|value| self.value(value)) else {
            if !result.is_void() && !result.is_error() {
                self.type_warning(
                    Warning::ReturnMismatch,
                    span,
                    "'return' has no value, in a function that returns {}",
                    &[result],
                );
            }
            return None;
        };
        if result.is_void() {
            if !self.ty(value).is_void() && !self.ty(value).is_error() {
                self.session.warn(
                    Warning::ReturnMismatch,
                    span,
                    "'return' has a value, in a function that returns 'void'",
                );
            }
            return Some(self.convert(value, Ty::VOID));
        }
        if let Node::AddressOf(place) = self.unit[value].node
            && let Some(local) = self.root_local(place).filter(|_| self.types().is_pointer(result))
        {
            let name = Name { symbol: self.unit.locals[local].name.unwrap_or_default(), span: self.span(value) };
            self.name_warning(Warning::ReturnLocalAddr, name, "the address of the local variable {} is returned");
        }
        Some(self.assigned(value, result, Use::Return))
    }

    /// `({ ... })`, whose value is that of its last statement.
    pub(super) fn statement_expression(&mut self, block: &syntax::Stmt, span: Span) -> ExprId {
        let (Some(function), Written::Block(items)) = (&mut self.function, &block.kind) else {
            return self.error(span, "a statement expression is allowed only inside a function");
        };
        let outer_floor = std::mem::replace(&mut function.pending_floor, self.pending_lengths.len());
        let mut result = None;
        let block = self.within(Context { is_dead: self.context.is_dead, ..Context::default() }, |this| {
            this.block(span, |this, out| {
                this.enter_guard(GuardKind::StatementExpression, span);
                let last = items.iter().rposition(|item| !matches!(item.kind, Written::Empty));
                for (index, item) in items.iter().enumerate() {
                    match &item.kind {
                        Written::Expr(value) if Some(index) == last => result = this.keep_result(value, out),
                        _ => this.block_item(item, out),
                    }
                }
            })
        });
        self.state().pending_floor = outer_floor;
        let ty = result.map_or(Ty::VOID, |local| self.unit.locals[local].ty);
        self.node(Node::Statements(block, result), ty, span)
    }

    fn keep_result(&mut self, expr: &syntax::Expr, out: &mut Vec<StmtId>) -> Option<LocalId> {
        let mut value = self.value(expr);
        let ty = self.ty(value);
        let local = (!ty.is_void()).then(|| self.temporary(ty, expr.span));
        if let Some(local) = local {
            let place = self.node(Node::Local(local), ty, expr.span);
            value = self.node(Node::Assign(place, value), ty, expr.span);
        }
        out.push(self.stmt(StmtKind::Expr(value), expr.span));
        local
    }
}
