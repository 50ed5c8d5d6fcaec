//! Loop rotation: `while (c) body` becomes `if (c) do body while (c)`, by copying the header in front of the loop.
//! The body then runs whenever the loop is entered, which lets invariants leave it.

use minicc_ir::Function;

use crate::analysis::size::copyable_size;
use crate::context::Context;
use crate::edit::duplicate::Duplicator;
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::remove_trivial_phis;
use crate::pattern::Pattern;

const MOST_COPIED: u32 = 16;
const MOST_COPIED_FOR_SIZE: u32 = 3;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (start, cfg) = (func.cfg_version(), simplify_loops(func, cx));
    let limit = if cx.for_size() { MOST_COPIED_FOR_SIZE } else { MOST_COPIED };
    let (mut tools, mut rotated) = (Duplicator::default(), Vec::new());
    // Outer loops first: the blocks that this adds are then never inside a loop that is still to come.
    for id in cfg.loops.inner_first().rev() {
        let Some(shape) = SimpleLoop::new(func, &cfg.loops, id) else { continue };
        let exits_at = |block| func.succs(block).iter().any(|&succ| !shape.contains(succ));
        let is_top_tested =
            exits_at(shape.header) && func.branch_condition(shape.header).is_some() && !exits_at(shape.latch);
        let body_is_free = func.succs(shape.header).iter().all(|&succ| func.label(succ).is_none());
        if is_top_tested && body_is_free && copyable_size(func, &[shape.header], limit).is_some() {
            // A block of its own keeps the body from being an inner loop's header as well.
            let mut body = func.succs(shape.header)[usize::from(!shape.contains(func.succs(shape.header)[0]))];
            if func.preds(body).len() > 1 {
                body = func.split_edge(shape.header, body);
            }
            tools.copy_header(func, shape, body);
            rotated.push(shape.header);
        }
    }
    if !rotated.is_empty() {
        func.remove_unreachable_blocks();
    }
    for header in rotated {
        remove_trivial_phis(func, func.phis(header).collect(), &mut []);
        if let &[latch] = func.preds(header)
            && func.succs(latch).len() == 1
        {
            func.merge_into_pred(header);
        }
    }
    func.cfg_version() != start
}
