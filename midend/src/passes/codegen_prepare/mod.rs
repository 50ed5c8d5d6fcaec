//! CodeGenPrepare: moves extensions and address arithmetic to where selection can fold them. Each move is costed
//! before anything changes, so one that does not pay leaves the function exactly as it was. Preserves the graph.

mod addresses;
mod extensions;

use minicc_ir::{Function, Op, Position};

use crate::context::Context;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let steps = [
        addresses::share_heads,
        extensions::narrow_loads,
        extensions::move_to_loads,
        extensions::merge_dominated,
        addresses::sink_to_uses,
        delay_increments,
    ];
    steps.map(|step| step(func, cx)).contains(&true)
}

/// Computes a loop variable's next value after the last use of its old one, so that the two can share a register.
fn delay_increments(func: &mut Function, cx: &mut Context<'_>) -> bool {
    const WINDOW: usize = 64;
    let (cfg, mut changed) = (cx.cfg(func), false);
    for id in cfg.loops.inner_first() {
        for phi in func.phis(cfg.loops.header(id)).collect::<Vec<_>>() {
            let is_increment = |&next: &_| func.op(next).is_pure() && func.args(next).contains(&phi);
            let Some(next) = func.args(phi).iter().copied().find(is_increment) else { continue };
            let following = std::iter::successors(func.next_inst(next), |&inst| func.next_inst(inst)).take(WINDOW);
            let independent =
                following.take_while(|&inst| !func.args(inst).contains(&next) && !func.op(inst).is_terminator());
            // A cast or an address made from the old value keeps it alive until it is used in turn.
            let is_view = |arg| matches!(func.op(arg), Op::Cast(_) | Op::PtrAdd) && func.args(arg).contains(&phi);
            let reads_old = |&inst: &_| func.args(inst).iter().any(|&arg| arg == phi || is_view(arg));
            if let Some(after) = independent.filter(reads_old).last().and_then(|last| func.next_inst(last)) {
                func.move_to(next, Position::Before(after));
                changed = true;
            }
        }
    }
    changed
}
