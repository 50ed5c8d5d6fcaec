//! Makes one branch of a chain of two that share a target.

use minicc_ir::{Block, Builder, Function, IntPred, Op, Type, Value};

use super::if_convert::{hoist_body, speculation_cost};
use crate::context::Context;
use crate::edit::remove_if_dead;
use crate::pattern::Pattern;

/// Joins chained tests of one value, for InstCombine to merge. Jump threading would tangle them.
pub fn of_one_value(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (cfg, start) = (cx.cfg(func), func.cfg_version());
    for &head in cfg.dominators.order().iter().rev() {
        while !func.is_removed(head) && chain(func, cx, head, tests_same_value) {}
    }
    func.cfg_version() != start
}

/// Joins chained tests of different values, where the second nearly always runs anyway.
pub fn of_any_values(func: &mut Function, cx: &mut Context<'_>) -> bool {
    if !cx.target().is_aarch64() {
        return false;
    }
    let (cfg, start) = (cx.cfg(func), func.cfg_version());
    let frequencies = cfg.frequencies(func, cx.symbols());
    // A test against zero is one instruction as a branch, and so gains nothing.
    let needs_compare = |func: &Function, test| match func.as_icmp(test) {
        Some((pred, a, b)) => {
            let tests_sign =
                pred == IntPred::Slt && func.is_const(b, 0) || pred == IntPred::Sgt && func.is_const(b, u64::MAX);
            !(pred.is_equality() && func.is_const(b, 0) || tests_sign)
                && (Type::I32..=Type::Ptr).contains(&func.ty(a))
                && func.ty(a) != Type::I128
        }
        None => false,
    };
    for &head in cfg.dominators.order() {
        let pays = |func: &Function, first, second: Value| {
            let block = func.block(second);
            let is_bare = func.first_inst(block) == Some(second) && func.next_inst(second) == func.last_inst(block);
            let is_small = func
                .args(second)
                .last()
                .and_then(|&bound| func.as_signed_const(bound))
                .is_none_or(|bound| bound.unsigned_abs() < 32);
            let is_likely = frequencies.block(block) >= 0.5 * frequencies.block(head);
            is_bare && is_likely && is_small && needs_compare(func, first) && needs_compare(func, second)
        };
        if !func.is_removed(head) {
            chain(func, cx, head, pays);
        }
    }
    func.cfg_version() != start
}

/// Whether InstCombine stands a chance of making the two tests one.
fn tests_same_value(func: &Function, first: Value, second: Value) -> bool {
    fn subject(func: &Function, test: Value, depth: u32) -> Option<Value> {
        let Some(logic) = func.as_logic(test) else { return func.tested_value(func.as_not(test).unwrap_or(test)) };
        subject(func, logic.first, depth.checked_sub(1)?).filter(|&x| subject(func, logic.second, depth - 1) == Some(x))
    }
    subject(func, first, 1).is_some_and(|x| subject(func, second, 1) == Some(x))
}

/// `if (a) goto shared; if (b) goto shared;`  →  `if (a || b) goto shared;`, where `pays(a, b)`
fn chain(func: &mut Function, cx: &Context<'_>, head: Block, pays: impl Fn(&Function, Value, Value) -> bool) -> bool {
    let Some(first) = func.branch_condition(head) else { return false };
    for side in 0..2 {
        let (next, shared) = (func.succs(head)[side], func.succs(head)[1 - side]);
        let Some(second) = func.branch_condition(next).filter(|&second| func.block_of(second) == Some(next)) else {
            continue;
        };
        let Some(shared_side) = func.succs(next).iter().position(|&succ| succ == shared) else { continue };
        let other = func.succs(next)[1 - shared_side];
        let has_odds = [head, next].iter().any(|&block| func.op(func.terminator(block)) != Op::CondBr(None));
        if other == next || next == head || has_odds || !pays(func, first, second) {
            continue;
        }
        if speculation_cost(func, cx, head, next, None, None).is_none_or(|cost| cost > 4)
            || func.edge_args(head, shared) != func.edge_args(next, shared)
        {
            continue;
        }
        hoist_body(func, next, head);
        let (branch, args) = (func.terminator(head), func.edge_args(next, other));
        let mut builder = func.build_before(branch);
        let second = if shared_side == 1 - side { second } else { invert(&mut builder, second) };
        let decided = builder.func.boolean(side == 1);
        let both =
            if side == 0 { builder.select(first, second, decided) } else { builder.select(first, decided, second) };
        func.set_arg(branch, 0, both);
        func.redirect_edge(head, next, other, &args);
        let old_test = func.arg(func.terminator(next), 0);
        func.remove_block(next);
        remove_if_dead(func, cx.symbols(), old_test);
        return true;
    }
    false
}

fn invert(builder: &mut Builder<'_>, test: Value) -> Value {
    match builder.func.as_icmp(test) {
        Some((pred, a, b)) => builder.icmp(pred.inverse(), a, b),
        None => builder.not(test),
    }
}
