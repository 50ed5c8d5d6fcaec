//! Changes to the shape of the control flow: tests of phis, compound conditions and shared returns.

use minicc_ir::{BinOp, Block, Cast, Function, IntPred, Op, Position, Probability, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A return or a test with more predecessors stays shared.
const MOST_COPIES: usize = 512;
const MOST_SUNK_INSTRUCTIONS: usize = 8;
/// How many users of a value are searched for a phi.
const MOST_USERS: usize = 8;

/// Removes phis of one operand, and lets a block that only tests a phi of truth values be decided on the way in.
pub(super) fn branch_early(func: &mut Function) {
    for block in func.blocks().collect::<Vec<_>>() {
        let Some(phi) = func.phis(block).next() else { continue };
        if func.preds(block).len() == 1 {
            while let Some(phi) = func.first_inst(block).filter(|&inst| func.op(inst) == Op::Phi) {
                func.replace(phi, func.arg(phi, 0));
            }
        } else if let Some(is_inverted) = only_tests(func, block, phi) {
            let (branch, succs) = (func.terminator(block), [func.succs(block)[0], func.succs(block)[1]]);
            let args = succs.map(|succ| func.edge_args(block, succ));
            for pred in func.preds(block).to_vec() {
                let value = func.incoming(phi, pred);
                let truth = if func.op(value) == Op::Cast(Cast::ZExt) { func.arg(value, 0) } else { value };
                let is_compare = matches!(func.op(truth), Op::ICmp(_) | Op::FCmp(_)) && func.block(truth) == pred;
                if is_compare && func.op(func.terminator(pred)) == Op::Br {
                    func.remove_terminator(pred);
                    func.terminate(pred, func.op(branch), &[truth], &succs, func.loc(branch));
                    succs.iter().zip(&args).for_each(|(&succ, args)| func.push_phi_args(succ, args));
                    if is_inverted {
                        func.swap_successors(pred);
                    }
                }
            }
        }
    }
}

/// Whether a block does nothing but branch on `phi`: `false` if on its being set, `true` if on its being zero.
fn only_tests(func: &Function, block: Block, phi: Value) -> Option<bool> {
    let (branch, next) = (func.terminator(block), func.next_inst(phi)?);
    let is_plain =
        matches!(func.op(branch), Op::CondBr(_)) && func.has_one_use(phi) && !func.succs(block).contains(&block);
    if !is_plain || func.args(next).first() != Some(&phi) || func.preds(block).len() > MOST_COPIES {
        return None;
    }
    let is_test = || {
        func.as_const(func.arg(next, 1)) == Some(0)
            && func.users(next).eq([branch])
            && func.next_inst(next) == Some(branch)
    };
    match func.op(next) {
        Op::CondBr(_) => Some(false),
        Op::ICmp(pred) if pred.is_equality() && is_test() => Some(pred == IntPred::Eq),
        _ => None,
    }
}

/// `br (a & b), T, F`  →  `br a, next, F;  next: br b, T, F`, and likewise for `|`, wherever `splits` says so.
pub(super) fn split_conditions(func: &mut Function, splits: impl Fn(&Function, Value, Value) -> bool) {
    let mut pending: Vec<_> = func.blocks().collect();
    while let Some(block) = pending.pop() {
        let branch = func.terminator(block);
        let Op::CondBr(odds) = func.op(branch) else { continue };
        let condition = func.arg(branch, 0);
        let Op::Bin(op @ (BinOp::And | BinOp::Or)) = func.op(condition) else { continue };
        let [a, b] = func.args_array(condition);
        if !func.has_one_use(condition) || func.block(condition) != block || !splits(func, a, b) {
            continue;
        }
        // The successor that the first test can decide for, and the one that needs both.
        let decided_index = usize::from(op == BinOp::And);
        let decided = func.succs(block)[decided_index];
        let (args, loc) = (func.edge_args(block, decided), func.loc(branch));
        let odds = odds.map(|odds| match op {
            BinOp::And => Probability::new(odds.chance().sqrt()),
            _ => Probability::new(odds.opposite().chance().sqrt()).opposite(),
        });
        let next = func.split_block_before(branch);
        func.rewrite(branch, Op::CondBr(odds), &[b]);
        func.remove(condition);
        let mut succs = [next; 2];
        succs[decided_index] = decided;
        func.terminate(block, Op::CondBr(odds), &[a], &succs, loc);
        func.push_phi_args(decided, &args);
        sink_operands(func, branch, block);
        pending.extend([block, next]);
    }
}

/// Moves what only `user` needs out of `from`, to just before it.
fn sink_operands(func: &mut Function, user: Value, from: Block) {
    let mut users = SmallVec::<[Value; 8]>::from_slice(&[user]);
    for _ in 0..MOST_SUNK_INSTRUCTIONS {
        let Some(user) = users.pop() else { return };
        for index in 0..func.args(user).len() {
            let arg = func.arg(user, index);
            let can_move = func.op(arg).is_pure() && !matches!(func.op(arg), Op::Extract(_));
            if can_move && func.has_one_use(arg) && func.block(arg) == from {
                func.move_to(arg, Position::Before(user));
                users.push(arg);
            }
        }
    }
}

/// Gives each way into a block that only returns a return of its own. That exposes tail calls, and lets paths that
/// need no frame leave without one. The copies that are not worth keeping are merged again after allocation.
pub(super) fn duplicate_returns(func: &mut Function) {
    let mut pending: Vec<_> = func.blocks().filter(|&block| func.op(func.terminator(block)) == Op::Ret).collect();
    let mut seen = FxHashSet::default();
    while let Some(block) = pending.pop() {
        let ret = func.terminator(block);
        let only_returns = func.after_phis(block) == Position::Before(ret) && func.label(block).is_none();
        if !only_returns || func.preds(block).len() > MOST_COPIES || !seen.insert(block) {
            continue;
        }
        let is_shared = func.preds(block).len() > 1;
        for pred in func.preds(block).to_vec() {
            let is_jump = func.op(func.terminator(pred)) == Op::Br;
            if !is_jump && !is_shared {
                continue;
            }
            let home = if is_jump { pred } else { func.split_edge(pred, block) };
            let result =
                |&value: &Value| if func.block_of(value) == Some(block) { func.incoming(value, home) } else { value };
            let results: SmallVec<[Value; 4]> = func.args(ret).iter().map(result).collect();
            func.remove_terminator(home);
            func.terminate(home, Op::Ret, &results, &[], func.loc(ret));
            pending.push(home);
        }
    }
}

/// Where a phi takes a constant on a path that has just found its variable equal to it, takes the variable instead,
/// which is likely to be in the right register already.
pub(super) fn reuse_tested_values(func: &mut Function) {
    let mut changes = Vec::new();
    for (block, phi) in func.blocks().flat_map(|block| func.phis(block).map(move |phi| (block, phi))) {
        for (index, &constant) in func.args(phi).iter().enumerate().filter(|(_, arg)| func.as_const(**arg).is_some()) {
            let pred = func.preds(block)[index];
            let (from, to) = match (func.succs(pred), func.preds(pred)) {
                ([_], &[before]) => (before, pred),
                _ => (pred, block),
            };
            let branch = func.terminator(from);
            let Op::CondBr(_) = func.op(branch) else { continue };
            let (test, holds) = (func.arg(branch, 0), func.succs(from)[0] == to);
            if func.op(test) == Op::ICmp(if holds { IntPred::Eq } else { IntPred::Ne }) && func.arg(test, 1) == constant
            {
                let tested = func.arg(test, 0);
                let feeds_phi = func.users(tested).take(MOST_USERS).any(|user| func.op(user) == Op::Phi);
                let calls = to == pred && func.insts(pred).any(|inst| matches!(func.op(inst), Op::Call(_)));
                changes.extend(((func.op(tested) == Op::Phi || feeds_phi) && !calls).then_some((phi, index, tested)));
            }
        }
    }
    changes.into_iter().for_each(|(phi, index, value)| func.set_arg(phi, index, value));
}
