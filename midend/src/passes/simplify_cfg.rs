//! Folds branches whose outcome is known, merges blocks, and lets edges skip empty ones.

use minicc_ir::{BinOp, Block, Function, IntPred, Op, Type};
use smallvec::SmallVec;

use crate::context::Context;
use crate::edit::{remove_if_dead, remove_trivial_phis};
use crate::pattern::Pattern;

/// Each round can expose more to the next; what is left after these waits for `propagate`.
const MOST_ROUNDS: usize = 6;
/// Skipping a block costs the product of its edges and its successor's.
const MOST_EDGE_WORK: usize = 1 << 16;
/// Redirecting an edge costs a search of its siblings.
const MOST_SIBLINGS: usize = 2048;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (start, mut blocks) = (func.cfg_version(), Vec::with_capacity(func.block_count()));
    blocks.extend(func.blocks());
    for _ in 0..MOST_ROUNDS {
        let before = func.cfg_version();
        blocks.retain(|&block| !func.is_removed(block));
        blocks.iter().for_each(|&block| fold_terminator(func, cx, block));
        if func.cfg_version() != before {
            func.remove_unreachable_blocks();
            let phis = func.blocks().flat_map(|block| func.phis(block)).collect();
            remove_trivial_phis(func, phis, &mut []);
        }
        for &block in &blocks {
            while !func.is_removed(block)
                && let Some(next) = only_follower(func, block)
            {
                func.merge_into_pred(next);
            }
            if !func.is_removed(block) {
                skip_if_empty(func, block);
            }
        }
        if func.cfg_version() == before {
            break;
        }
    }
    func.cfg_version() != start
}

fn only_follower(func: &Function, block: Block) -> Option<Block> {
    let &[next] = func.succs(block) else { return None };
    (func.preds(next).len() == 1 && func.label(next).is_none() && next != block).then_some(next)
}

#[inline]
fn fold_terminator(func: &mut Function, cx: &Context<'_>, block: Block) {
    let branch = func.terminator(block);
    let Some(&on) = func.args(branch).first().filter(|_| !func.succs(block).is_empty()) else { return };
    let is_dead_end = |succ| func.first_inst(succ).is_some_and(|first| matches!(func.op(first), Op::Unreachable));
    match (func.op(branch), func.op(on)) {
        (Op::IndirectBr, Op::BlockAddress(target)) if func.succs(block).contains(&target) => {
            func.keep_only_edge(block, target)
        }
        (Op::IndirectBr, _) => return,
        (_, Op::Const(bits)) => func.keep_only_edge(block, func.successor_for(block, bits)),
        (_, Op::Undef) => func.keep_only_edge(block, func.succs(block)[0]),
        (Op::CondBr(_), _) if let Some(dead) = func.succs(block).iter().position(|&succ| is_dead_end(succ)) => {
            let mut builder = func.build_before(branch);
            let holds = if dead == 0 { builder.not(on) } else { on };
            builder.inst(Op::Assume, Type::Void, &[holds]);
            func.keep_only_edge(block, func.succs(block)[1 - dead]);
        }
        (Op::Switch(id), _) if func.succs(block).len() == 2 => {
            let [first, last] =
                [func.cases(id).first(), func.cases(id).last()].map(|case| case.map_or(0, |case| case.value));
            if last - first >= func.cases(id).len() as u64 {
                return;
            }
            let mut builder = func.build_before(branch);
            let offset = builder.bin_const(BinOp::Add, on, first.wrapping_neg());
            let misses = builder.icmp_const(IntPred::Ugt, offset, last - first);
            func.rewrite(branch, Op::CondBr(None), &[misses]);
        }
        _ => return,
    }
    remove_if_dead(func, cx.symbols(), on);
}

/// Sends the predecessors of a block of phis and a jump straight on, where the phis there can tell them apart.
fn skip_if_empty(func: &mut Function, block: Block) {
    let &[next] = func.succs(block) else { return };
    let jump = func.terminator(block);
    let is_empty = matches!(func.op(jump), Op::Br) && func.prev_inst(jump).is_none_or(|last| func.is_phi(last));
    let is_costly = func.preds(block).len() * func.preds(next).len() > MOST_EDGE_WORK;
    if !is_empty || is_costly || next == block || block == func.entry() || func.label(block).is_some() {
        return;
    }
    let feeds_only_next = |phi| func.uses(phi).all(|usage| func.is_phi(usage.user) && func.use_block(usage) == block);
    if !func.phis(block).all(feeds_only_next) {
        return;
    }
    let onward = func.edge_args(block, next);
    for pred in SmallVec::<[Block; 8]>::from_slice(func.preds(block)) {
        if func.succs(pred).len() > MOST_SIBLINGS {
            continue;
        }
        let through = |&arg| if func.block_of(arg) == Some(block) { func.incoming(arg, pred) } else { arg };
        let args: SmallVec<[_; 8]> = onward.iter().map(through).collect();
        let clashes = func.succs(pred).contains(&next) && func.edge_args(pred, next) != args;
        if !clashes && func.can_redirect(pred) {
            func.redirect_edge(pred, block, next, &args);
        }
    }
    if func.preds(block).is_empty() {
        func.remove_block(block);
    }
}
