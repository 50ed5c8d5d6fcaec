//! The register allocator, which works on SSA form and is shared by both targets.
//!
//! 1. `problem` copies the function's operands into flat arrays, and `constants` gives each recipe its scopes.
//! 2. `liveness` finds what is live into each block, and how soon it is likely to be used.
//! 3. `spill` decides which values are in registers where, as `Segment`s, by Braun and Hack's form of Belady's rule.
//!    `prune` then drops reloads that do not pay, and puts each value's stores where they run least.
//! 4. `flows` finds where each segment gets its value, and `webs` which segments should share a register.
//! 5. `colour` gives the segments registers, whole webs of them at a time and guided by their copies' frequencies,
//!    and recolours to remove copies. `repair` finishes the few blocks where a value has to change registers.
//! 6. `slots` shares the stack among spilled values, and `moves` works out the copies, stores and reloads.
//! 7. `check`, when asked, follows the result symbolically; and `rewrite` applies it.
//!
//! Nothing before `rewrite` changes the function or knows the target's instructions.

mod check;
mod colour;
mod constants;
mod flows;
mod groups;
mod liveness;
mod moves;
mod parallel;
mod problem;
mod prune;
mod ranges;
mod repair;
mod rewrite;
mod segments;
mod slots;
mod spill;
mod webs;

use crate::Context;
use crate::machine::{Machine, MachineFunction, RegSet};
use crate::pipeline::Timer;
use crate::prepare::Prepared;

const NONE: u32 = u32::MAX;

/// Gives the function physical registers and no phis, and its frame `saved`, `spill_bytes` and `body_size`.
pub(crate) fn allocate<M: Machine>(
    cx: &Context,
    func: &mut MachineFunction<M::Inst>,
    prepared: &Prepared,
    timer: &mut Timer,
) {
    let mut problem = problem::Problem::new(func, prepared, (M::STAGES.registers)(cx, &func.frame), cx.options.level);
    constants::give_scopes(&mut problem, prepared);
    let liveness = liveness::Liveness::new(&problem);
    timer.lap("liveness");
    let mut segments = spill::spill(&problem, &liveness);
    let stores = prune::prune(&problem, &liveness, &mut segments);
    timer.lap("spill");
    let (colouring, flows) = colour::colour(&problem, segments, &stores);
    timer.lap("colour");
    let slots = slots::assign(&problem, &liveness, &stores, !func.frame.calls_returns_twice);
    let solution = moves::resolve(&problem, colouring, flows, &stores, slots);
    if cx.options.verify
        && let Err(fault) = check::check(&problem, &liveness, &solution)
    {
        panic!("the register allocation of `{}` is wrong: {fault}", cx.symbols[func.global].name);
    }
    let frame = &mut func.frame;
    frame.spill_bytes = u64::from(solution.spill_bytes.next_multiple_of(M::STACK_ALIGN));
    frame.body_size = frame.near_end + frame.spill_bytes + frame.far_bytes;
    let link = if frame.has_calls { RegSet::of(problem.file.link) } else { RegSet::EMPTY };
    frame.saved = (solution.written | link) & problem.file.callee_saved;
    rewrite::rewrite(func, &problem, solution);
    timer.lap("moves");
}
