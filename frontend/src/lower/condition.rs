//! Scalars used as conditions: as `i1` values, or straight as branches.

use minicc_ir::{Block, FloatPred, IntPred, Op, Probability, Span, Type, Value};

use super::function::FunctionLowering;
use crate::tree::*;
use crate::types::Ty;

impl FunctionLowering<'_, '_, '_> {
    /// The operand, if an expression is zero exactly when its operand is.
    fn same_truth(&self, expr: ExprId) -> Option<ExprId> {
        let (Expr { node, ty, .. }, types) = (self.unit[expr], self.types);
        match node {
            Node::Convert(inner) if ty.is(Ty::BOOL) => Some(inner),
            Node::Convert(inner) => {
                let from = self.unit[inner].ty;
                (!types.is_float(from) && !types.is_float(ty) && types.size(from) <= types.size(ty)).then_some(inner)
            }
            Node::Compare(IntPred::Ne, inner, zero)
                if self.unit.constant(zero) == Some(0) && self.is_logical(inner) =>
            {
                Some(inner)
            }
            _ => None,
        }
    }

    fn is_logical(&self, expr: ExprId) -> bool {
        matches!(
            self.unit[expr].node,
            Node::Intrinsic(Intrinsic::Expect(_), _) | Node::And(..) | Node::Or(..) | Node::Not(_)
        )
    }

    /// Whether a scalar differs from zero.
    pub fn truth(&mut self, expr: ExprId) -> Value {
        self.truth_or_falsity(expr, false)
    }

    fn truth_or_falsity(&mut self, expr: ExprId, is_negated: bool) -> Value {
        let Expr { node, span, .. } = self.unit[expr];
        let (op, operands) = match node {
            _ if let Some(inner) = self.same_truth(expr) => return self.truth_or_falsity(inner, is_negated),
            Node::Not(inner) => return self.truth_or_falsity(inner, !is_negated),
            Node::And(left, right) => return self.logical(true, left, right, is_negated),
            Node::Or(left, right) => return self.logical(false, left, right, is_negated),
            Node::Compare(predicate, left, right) => (Op::ICmp(predicate), [self.value(left), self.value(right)]),
            Node::FloatCompare(predicate, left, right) => (Op::FCmp(predicate), [self.value(left), self.value(right)]),
            _ => {
                let value = self.value(expr);
                let ty = self.func.ty(value);
                (
                    if ty.is_float() { Op::FCmp(FloatPred::Une) } else { Op::ICmp(IntPred::Ne) },
                    [value, self.func.constant(ty, 0)],
                )
            }
        };
        let (op, flags) = match op {
            Op::FCmp(predicate) => {
                (Op::FCmp(if is_negated { predicate.inverse() } else { predicate }), self.float_flags())
            }
            Op::ICmp(predicate) if is_negated => (Op::ICmp(predicate.inverse()), Default::default()),
            _ => (op, Default::default()),
        };
        self.span = span;
        self.build().flagged(op, Type::I1, &operands, flags)
    }

    fn logical(&mut self, is_and: bool, left: ExprId, right: ExprId, is_negated: bool) -> Value {
        let (rest, join) = (self.func.add_block(), self.func.add_block());
        if is_and {
            self.branch(left, rest, join, None)
        } else {
            self.branch(left, join, rest, None)
        }
        let mut values = vec![self.func.boolean(is_and == is_negated); self.func.preds(join).len()];
        self.start(rest);
        let value = self.truth_or_falsity(right, is_negated);
        self.bring(value, join, &mut values);
        self.merge(join, Type::I1, &values)
    }

    /// Ends the current block. `expected` is the truth that `__builtin_expect` predicts.
    pub fn branch(&mut self, expr: ExprId, if_true: Block, if_false: Block, expected: Option<bool>) {
        match self.unit[expr].node {
            _ if let Some(inner) = self.same_truth(expr) => self.branch(inner, if_true, if_false, expected),
            Node::Not(inner) => self.branch(inner, if_false, if_true, expected.map(|truth| !truth)),
            Node::Compare(IntPred::Eq, inner, zero)
                if self.unit.constant(zero) == Some(0) && self.is_logical(inner) =>
            {
                self.branch(inner, if_false, if_true, expected.map(|truth| !truth));
            }
            Node::Intrinsic(Intrinsic::Expect(truth), arguments) => {
                self.branch(self.unit[arguments][0], if_true, if_false, Some(truth))
            }
            Node::Comma(first, second) => {
                self.effect(first);
                self.branch(second, if_true, if_false, expected);
            }
            node @ (Node::And(left, right) | Node::Or(left, right)) => {
                let (rest, is_and) = (self.func.add_block(), matches!(node, Node::And(..)));
                let (left_true, left_false) = if is_and { (rest, if_false) } else { (if_true, rest) };
                self.branch(left, left_true, left_false, expected.filter(|&truth| truth == is_and));
                self.start(rest);
                self.branch(right, if_true, if_false, expected);
            }
            _ => {
                let truth = self.truth(expr);
                self.branch_on(truth, if_true, if_false, expected);
            }
        }
    }

    pub fn branch_on(&mut self, truth: Value, if_true: Block, if_false: Block, expected: Option<bool>) {
        match self.func.as_const(truth) {
            Some(known) => self.jump(if known != 0 { if_true } else { if_false }),
            None if self.is_live => {
                let odds = expected.map(|truth| if truth { Probability::LIKELY } else { Probability::UNLIKELY });
                self.build().cond_br(truth, if_true, if_false, odds);
            }
            None => {}
        }
    }

    /// Runs one of two lowerings, as the condition decides.
    pub fn either(&mut self, condition: ExprId, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let [then_block, else_block, join] = [(); 3].map(|()| self.func.add_block());
        self.branch(condition, then_block, else_block, None);
        self.start(then_block);
        then(self);
        self.jump(join);
        self.start(else_block);
        otherwise(self);
        self.jump(join);
        self.start(join);
    }

    pub fn conditional(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId, span: Span) -> Value {
        if self.unit.constant(then).and(self.unit.constant(otherwise)).is_some() {
            let (truth, then, otherwise) = (self.truth(condition), self.value(then), self.value(otherwise));
            self.span = span;
            return self.build().select(truth, then, otherwise);
        }
        let [then_block, else_block, join] = [(); 3].map(|()| self.func.add_block());
        self.branch(condition, then_block, else_block, None);
        let mut values = Vec::with_capacity(2);
        for (block, branch) in [(then_block, then), (else_block, otherwise)] {
            self.start(block);
            let value = self.value(branch);
            self.bring(value, join, &mut values);
        }
        self.span = span;
        self.merge(join, self.types.scalar(self.unit[then].ty), &values)
    }
}
