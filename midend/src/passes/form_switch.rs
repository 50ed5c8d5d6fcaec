//! Makes one switch of a chain of tests of the same value for equality, which the back end can then turn into a
//! bit test, a table or a tree.

use minicc_ir::{Block, Function, IntPred, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::Context;
use crate::edit::remove_if_dead;
use crate::pattern::Pattern;

const FEWEST_TESTS: usize = 3;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let mut changed = false;
    for head in func.blocks().collect::<Vec<_>>() {
        changed |= !func.is_removed(head) && form(func, cx, head).is_some();
    }
    changed
}

/// A block's test of a value against a constant: where it goes if they are equal, and where otherwise.
fn as_test(func: &Function, block: Block) -> Option<(Value, u64, Block, Block)> {
    let branch = Some(func.terminator(block)).filter(|&branch| matches!(func.op(branch), Op::CondBr(None)))?;
    let (pred, x, constant) = func.as_icmp_const(func.arg(branch, 0)).filter(|(pred, ..)| pred.is_equality())?;
    let side = usize::from(pred == IntPred::Ne);
    Some((x, constant, func.succs(block)[side], func.succs(block)[1 - side]))
}

fn form(func: &mut Function, cx: &Context<'_>, head: Block) -> Option<()> {
    let (x, constant, target, mut rest) = as_test(func, head)?;
    let is_bare = |block| {
        let test = func.branch_condition(block).filter(|&test| func.has_one_use(test));
        func.preds(block).len() == 1
            && func.label(block).is_none()
            && func.first_inst(block) == test
            && func.insts(block).nth(2).is_none()
    };
    as_test(func, rest).filter(|test| test.0 == x && is_bare(rest))?;
    let (mut chain, mut arms) = (vec![head], vec![(constant, target)]);
    let (mut seen, mut phi_args) =
        (FxHashSet::from_iter([constant]), FxHashMap::from_iter([(target, func.edge_args(head, target))]));
    while let Some((_, constant, target, next)) =
        as_test(func, rest).filter(|test| test.0 == x && is_bare(rest) && seen.insert(test.1))
    {
        // One edge must serve every arm that goes to a block.
        let clashes = |to| phi_args.get(&to).is_some_and(|args| *args != func.edge_args(rest, to));
        if clashes(target) || clashes(next) {
            break;
        }
        phi_args.insert(target, func.edge_args(rest, target));
        chain.push(std::mem::replace(&mut rest, next));
        arms.push((constant, target));
    }
    if arms.len() < FEWEST_TESTS {
        return None;
    }
    phi_args.insert(rest, func.edge_args(chain[chain.len() - 1], rest));
    let (test, loc) = (func.arg(func.terminator(head), 0), func.loc(func.terminator(head)));
    func.remove_terminator(head);
    chain[1..].iter().for_each(|&block| func.remove_block(block));
    func.terminate_with_switch(head, x, rest, &arms, loc);
    for succ in func.succs(head).to_vec() {
        func.push_phi_args(succ, &phi_args[&succ]);
    }
    remove_if_dead(func, cx.symbols(), test);
    Some(())
}
