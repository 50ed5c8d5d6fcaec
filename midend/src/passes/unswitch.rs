//! Takes a test that a small innermost loop does not change out of it, by giving each outcome a copy of the loop.

use minicc_ir::remark::Outcome;
use minicc_ir::{Function, Op, OptLevel, Position, Type};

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
        let (loc, starts) = (func.loc(condition), func.edge_args(shape.preheader, shape.header));
        cx.remark(Outcome::Applied, loc, || "this test moved out of its loop".into());
        // The copy's header is a block of phis in front of the copy of the old one.
        let (top, phis) = (func.add_block(), func.phis(shape.header).collect::<Vec<_>>());
        cloner.reset();
        for (&phi, &start) in phis.iter().zip(&starts).rev() {
            let twin = func.add_phi(top, func.ty(phi), &[start], func.loc(phi));
            func.name(twin, func.variable(phi));
            cloner.substitute(phi, twin);
        }
        cloner.substitute(condition, func.boolean(true));
        let body = cloner.copy(func, None, shape.blocks(), !cfg.loops.is_irreducible());
        func.terminate(top, Op::Br, &[], &[body], loc);

        func.remove_terminator(shape.preheader);
        let mut builder = func.build(Position::End(shape.preheader), loc);
        // The loop might have been left before it branched on poison.
        let test = if is_never_poison(builder.func, condition) {
            condition
        } else {
            builder.inst(Op::Freeze, Type::I1, &[condition])
        };
        builder.cond_br(test, top, shape.header, None);
        func.push_phi_args(shape.header, &starts);
        if let Some(latch) = cloner.block(shape.latch).filter(|&latch| func.succs(latch).contains(&shape.header)) {
            func.redirect_edge(latch, shape.header, top, &func.edge_args(latch, shape.header));
        }
        let never = func.boolean(false);
        for usage in func.uses(condition).filter(|usage| shape.contains(func.use_block(*usage))).collect::<Vec<_>>() {
            func.set_arg(usage.user, usage.index, never);
        }
        changed = true;
    }
    changed
}
