//! Takes a test that a small innermost loop does not change out of it, by giving each outcome a copy of the loop.

use minicc_ir::remark::Outcome;
use minicc_ir::{Function, Op, OptLevel, Type};

use crate::analysis::safety::is_never_poison;
use crate::analysis::size::copyable_size;
use crate::context::Context;
use crate::edit::clone::Cloner;
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::ssa::SsaBuilder;
use crate::pattern::Pattern;

const MOST_SIZE: u32 = 30;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    if !matches!(cx.level, OptLevel::O2 | OptLevel::O3) || cx.cfg(func).loops.is_empty() {
        return false;
    }
    let cfg = simplify_loops(func, cx);
    let (mut cloner, mut ssa, mut changed) = (Cloner::default(), SsaBuilder::default(), false);
    for id in cfg.loops.inner_first().filter(|&id| cfg.loops.is_innermost(id)) {
        let Some(shape) = SimpleLoop::new(func, &cfg.loops, id)
            .filter(|shape| copyable_size(func, shape.blocks(), MOST_SIZE).is_some())
        else {
            continue;
        };
        let every_time = shape.blocks().iter().filter(|&&block| cfg.dominators.dominates(block, shape.latch));
        let is_fixed = |&condition: &_| shape.is_invariant(func, condition) && func.as_const(condition).is_none();
        let Some(condition) = every_time.filter_map(|&block| func.branch_condition(block)).find(is_fixed) else {
            continue;
        };
        if !shape.close(func, &mut ssa) {
            continue;
        }
        let loc = func.loc(condition);
        cx.remark(Outcome::Applied, loc, || "this test moved out of its loop".into());
        // The loop might have been left before it branched on poison.
        let test = if is_never_poison(func, condition) {
            condition
        } else {
            func.build(func.before_terminator(shape.preheader), loc).inst(Op::Freeze, Type::I1, &[condition])
        };
        cloner.reset();
        cloner.substitute(condition, func.boolean(true));
        cloner.version(func, shape, test, None);
        let never = func.boolean(false);
        for usage in func.uses(condition).filter(|usage| shape.contains(func.use_block(*usage))).collect::<Vec<_>>() {
            func.set_arg(usage.user, usage.index, never);
        }
        changed = true;
    }
    changed
}
