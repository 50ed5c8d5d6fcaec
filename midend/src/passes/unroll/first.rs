//! Runs a loop's first few iterations in front of it, where that settles a test of its counter, as in
//! `i >= 3 ? row[i - 3] : 0`. The vectoriser could not make that load for the first lanes.

use minicc_ir::remark::Outcome;
use minicc_ir::{Function, Value, fold};
use smallvec::SmallVec;

use super::full::peel;
use crate::analysis::induction::{Counter, Induction};
use crate::analysis::size::copyable_size;
use crate::context::Context;
use crate::edit::clone::Cloner;
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::ssa::SsaBuilder;
use crate::edit::sweep_blocks_if;
use crate::passes::vectorise;
use crate::pattern::Pattern;

const MOST_TRIPS: u32 = 4;
/// The size of the copies together.
const MOST_SIZE: u32 = 160;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    if !vectorise::applies(cx) || cx.cfg(func).loops.is_empty() {
        return false;
    }
    let (cfg, mut changed) = (simplify_loops(func, cx), false);
    let (mut cloner, mut ssa) = (Cloner::default(), SsaBuilder::default());
    for id in cfg.loops.inner_first().filter(|&id| cfg.loops.is_innermost(id)) {
        let Some(shape) = SimpleLoop::new(func, &cfg.loops, id).filter(|&it| vectorise::is_simple(func, it)) else {
            continue;
        };
        let mut tests = SmallVec::<[_; 2]>::new();
        for counter in &Induction::new(func, shape, cx.word()).counters {
            let is_inner =
                |&user: &Value| shape.contains(func.block(user)) && func.branch_condition(shape.latch) != Some(user);
            tests.extend(
                func.users(counter.phi).filter(is_inner).filter_map(|it| Some((it, settles(func, counter, it)?))),
            );
        }
        let Some(trips) = tests.iter().map(|&(_, (trips, _))| trips).max() else { continue };
        if copyable_size(func, shape.blocks(), MOST_SIZE / trips).is_some() && shape.close(func, &mut ssa) {
            cx.remark(Outcome::Applied, func.loc(tests[0].0), || {
                format!("first {trips} iterations run before the loop")
            });
            peel(func, shape, trips, &mut cloner, !cfg.loops.is_irreducible());
            for (test, (_, outcome)) in tests {
                let outcome = func.boolean(outcome);
                func.replace(test, outcome);
            }
            changed = true;
        }
    }
    sweep_blocks_if(func, changed)
}

/// After how many iterations a compare of a rising counter with a constant no longer changes, and what it then gives.
fn settles(func: &Function, counter: &Counter, compare: Value) -> Option<(u32, bool)> {
    let ((pred, _, bound), ty) = (func.as_icmp_const(compare)?, func.ty(counter.phi));
    let start = func.as_signed_const(counter.start).filter(|&start| start >= 0 && ty.is_small_int())? as u64;
    (counter.step > 0 && counter.extends(func, pred.is_signed()) && bound < ty.sign_bit() - 1).then_some(())?;
    let at_last = fold::compare(pred, ty, bound + 1, bound);
    let is_settled = |value: u64| value > bound || value == bound && fold::compare(pred, ty, bound, bound) == at_last;
    let trips = (0..=MOST_TRIPS).find(|&trips| is_settled(start + u64::from(trips) * counter.step as u64))?;
    (trips > 0).then_some((trips, at_last))
}
