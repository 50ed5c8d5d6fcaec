//! Reshaping a function's IR for selection, in ways that no target needs to repeat.

mod branches;
mod gotos;
mod increments;
mod leaves;
mod protector;
mod slots;
mod switch;

use cranelift_entity::EntityRef;
use minicc_ir::abi::Assignment;
use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::graph::{Dominators, Frequencies, Loops};
use minicc_ir::{CallId, Function, Global, OptLevel, Value, predict};
use rustc_hash::FxHashSet;

pub(crate) use protector::Guard;

use crate::Context;
use crate::frame::Frame;
use crate::machine::Machine;

/// What selection and allocation know of the finished IR, whose graph the machine function starts with.
pub(crate) struct Prepared {
    pub dominators: Dominators,
    pub loops: Loops,
    pub frequencies: Frequencies,
    /// The `PtrAdd`s that the load or store just after them performs.
    pub writebacks: FxHashSet<Value>,
    /// Whether a callee could know the address of anything in the frame.
    pub slots_escape: bool,
    calls: Vec<Option<Assignment>>,
}

impl Prepared {
    /// Where the arguments and results of one of the function's calls go.
    pub fn assignment(&self, call: CallId) -> &Assignment {
        self.calls[call.index()].as_ref().expect("a call that the function makes")
    }
}

pub(crate) fn prepare<M: Machine>(
    machine: &M,
    cx: &Context,
    global: Global,
    func: &mut Function,
) -> Result<(Prepared, Frame), Diagnostic> {
    let optimises = cx.options.level != OptLevel::O0;
    let guard_slot = cx.guard.and_then(|guard| protector::protect(cx, guard, global, func));
    gotos::merge_computed_gotos(func)?;
    switch::lower_switches(cx, func);
    if optimises {
        // A switch may have lost targets, and a phi in an unreachable cycle can be its own operand.
        func.remove_unreachable_blocks();
        branches::branch_early(func);
        branches::split_conditions(func, M::STAGES.splits_condition);
        branches::duplicate_returns(func);
        branches::reuse_tested_values(func);
    }
    func.remove_unreachable_blocks();

    let dominators = Dominators::new(func);
    let loops = Loops::new(func, &dominators);
    let frequencies = predict::frequencies(func, cx.symbols, &loops);
    let slots_escape = slots::any_escapes(func);
    let (frame, calls) = slots::lay_out::<M>(cx, func, &frequencies, guard_slot)
        .ok_or_else(|| Diagnostic::error(cx.symbols[global].span, "this function's stack frame is 2 GiB or larger"))?;
    if optimises {
        increments::sink_cold_sums(func, &frequencies);
    }
    leaves::compute_special_addresses(cx, func, &dominators, &loops, M::STACK_ALIGN.into());
    let writebacks =
        if optimises { increments::place(machine, func, &dominators, &loops) } else { FxHashSet::default() };
    Ok((Prepared { dominators, loops, frequencies, writebacks, slots_escape, calls }, frame))
}
