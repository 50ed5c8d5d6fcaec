//! Costs each way of counting a loop, in instructions per iteration.

use minicc_ir::costs::AddressMode;
use minicc_ir::{Function, Type, Value};
use smallvec::SmallVec;

use super::{Stream, StreamAccess, Subject};
use crate::analysis::folding::extension_kind;
use crate::analysis::induction::Counter;
use crate::context::Context;
use crate::pattern::Pattern;

const REGISTER_COST: f32 = 0.1;
/// Guesses at how many iterations share the work done before and after the loop.
const COUNTED_TRIPS: f32 = 12.0;
const SEARCH_TRIPS: f32 = 4.0;

/// The counter that streams may index off.
#[derive(Clone, Copy)]
pub enum Index {
    None,
    Existing(Counter),
    /// A new one that reaches zero at the counted exit, in steps of this size.
    ToZero(i64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Walk {
    /// It has a pointer already.
    AsItIs,
    OwnPointer,
    Indexed {
        shift: u32,
        signed: bool,
    },
}

pub struct Plan {
    pub index: Index,
    pub walks: SmallVec<[Walk; 4]>,
    /// The existing counters that stay.
    pub kept: SmallVec<[Counter; 4]>,
    /// Values of the other counters that are used after the loop.
    pub live_out: SmallVec<[Value; 4]>,
    cost: f32,
}

/// What keeps a counter alive besides the streams.
#[derive(Default)]
struct Needs {
    in_loop: bool,
    at_exit: bool,
    live_out: SmallVec<[Value; 2]>,
}

pub fn choose(func: &Function, cx: &Context<'_>, subject: &Subject<'_>) -> Option<Plan> {
    let counters = &subject.induction.counters;
    let needs: SmallVec<[Needs; 4]> = counters.iter().map(|counter| needs(func, subject, counter)).collect();
    let existing =
        counters.iter().filter(|counter| func.ty(counter.phi) != Type::Ptr).map(|&counter| Index::Existing(counter));
    // A larger step could wrap the count round to zero early, unless every trip up to the count touches memory.
    let stride = subject
        .streams
        .iter()
        .find(|stream| stream.accesses.iter().any(|access| access.runs_every_time))
        .map(|stream| stream.first.stride)
        .filter(|_| subject.induction.shape.exits(func).len() == 1);
    let to_zero = [-1, 1].into_iter().chain(stride).map(Index::ToZero).filter(|_| subject.exit.is_some());
    let plans = existing.chain([Index::None]).chain(to_zero).filter_map(|index| cost(func, cx, subject, &needs, index));
    plans.min_by(|a, b| a.cost.total_cmp(&b.cost))
}

fn needs(func: &Function, subject: &Subject<'_>, counter: &Counter) -> Needs {
    let (mut needs, shape) = (Needs::default(), subject.induction.shape);
    needs.in_loop = subject.streams.iter().any(|stream| stream.walker == Some(counter.phi));
    let mut derived = SmallVec::<[Value; 16]>::from_slice(&[counter.phi]);
    let mut next = 0;
    while let Some(&value) = derived.get(next).filter(|_| !needs.in_loop) {
        next += 1;
        for usage in func.uses(value) {
            let is_streamed = || {
                usage.index == 0
                    && subject
                        .streams
                        .iter()
                        .any(|stream| stream.accesses.iter().any(|access| access.inst == usage.user))
            };
            if !shape.contains(func.block(usage.user)) {
                needs.in_loop |= subject.induction.recurrence(func, value).is_none();
                needs.live_out.extend((!needs.live_out.contains(&value)).then_some(value));
            } else if subject.exit.as_ref().is_some_and(|exit| exit.compare == usage.user) {
                needs.at_exit = true;
            } else if func.op(usage.user).is_pure() && derived.len() < 32 {
                derived.extend((!derived.contains(&usage.user)).then_some(usage.user));
            } else {
                needs.in_loop |= usage.user != counter.phi && !is_streamed();
            }
        }
    }
    // The search stopped early, so the exit's counter has to be found another way.
    needs.at_exit |= subject.exit.as_ref().is_some_and(|exit| [counter.phi, counter.next].contains(&exit.tested));
    needs
}

fn cost(func: &Function, cx: &Context<'_>, subject: &Subject<'_>, needs: &[Needs], index: Index) -> Option<Plan> {
    let mut plan = Plan { index, walks: SmallVec::new(), kept: SmallVec::new(), live_out: SmallVec::new(), cost: 0.0 };
    let (mut each, mut once, mut registers) = (0.0, 0, 0);
    let replaces_exit = matches!(index, Index::ToZero(_));
    for (counter, needs) in subject.induction.counters.iter().zip(needs) {
        if needs.in_loop
            || needs.at_exit && !replaces_exit
            || matches!(index, Index::Existing(chosen) if chosen.phi == counter.phi)
        {
            let steps_for_free =
                |stream: &Stream| stream.walker == Some(counter.phi) && stream.stepping_access(cx).is_some();
            each += if subject.streams.iter().any(steps_for_free) { 0.0 } else { 1.0 };
            plan.kept.push(*counter);
        } else {
            plan.live_out.extend_from_slice(&needs.live_out);
        }
    }
    if let Some(exit) = &subject.exit {
        let tests_zero = func
            .as_icmp_const(exit.compare)
            .is_some_and(|(pred, tested, bound)| pred.is_equality() && bound == 0 && !func.is_phi(tested));
        each += f32::from(!replaces_exit && func.ty(exit.tested) < Type::I32) / 2.0;
        each += if tests_zero && !replaces_exit { 1.0 } else { 2.0 };
        once += if replaces_exit { exit.setup_cost(func) + 1 } else { 0 };
        registers += usize::from(replaces_exit || func.as_icmp_const(exit.compare).is_none());
    }
    let trips = if subject.exit.is_some() && subject.induction.shape.exits(func).len() == 1 {
        COUNTED_TRIPS
    } else {
        SEARCH_TRIPS
    };
    let is_short = subject.exit.as_ref().is_some_and(|exit| subject.induction.counts_bits(func, exit));
    let trips = if cx.for_size() || is_short { 1.0 } else { trips };
    for stream in &subject.streams {
        let own =
            (Walk::OwnPointer, f32::from(stream.stepping_access(cx).is_none()), 1 + stream.first.start.terms.len(), 1);
        let ways = [indexed(func, cx, stream, index), Some(own)].into_iter().flatten();
        let total = |way: &(Walk, f32, usize, usize)| way.1 + way.2 as f32 / trips + way.3 as f32 * REGISTER_COST;
        let way = if stream.walker.is_some() {
            (Walk::AsItIs, 0.0, 0, 0)
        } else {
            ways.min_by(|a, b| total(a).total_cmp(&total(b)))?
        };
        plan.walks.push(way.0);
        (each, once, registers) = (each + way.1, once + way.2, registers + way.3);
    }
    let is_countable = |step: i64| step.unsigned_abs().is_power_of_two();
    let has_master = matches!(index, Index::ToZero(step) if is_countable(step))
        || plan.kept.iter().any(|counter| {
            is_countable(counter.step) && cx.target().size_of(func.ty(counter.phi)) == cx.target().pointer_bytes()
        })
        || subject
            .streams
            .iter()
            .zip(&plan.walks)
            .any(|(stream, &walk)| walk == Walk::OwnPointer && is_countable(stream.first.stride));
    (once, registers) = (once + 2 * plan.live_out.len(), registers + plan.kept.len() + plan.live_out.len());
    plan.cost = each + once as f32 / trips + registers as f32 * REGISTER_COST;
    (has_master || plan.live_out.is_empty()).then_some(plan)
}

/// What indexing a stream costs: each iteration, once, and in registers.
fn indexed(func: &Function, cx: &Context<'_>, stream: &Stream, index: Index) -> Option<(Walk, f32, usize, usize)> {
    let (step, ty, signed, setup) = match index {
        Index::None => return None,
        Index::ToZero(step) => (step, cx.word(), false, 1 + stream.first.start.terms.len()),
        Index::Existing(counter) => {
            let ty = func.ty(counter.phi);
            let signed = [false, true]
                .into_iter()
                .find(|&signed| ty == cx.word() || ty == Type::I32 && counter.extends(func, signed))?;
            (
                counter.step,
                ty,
                signed,
                stream.first.start.terms.iter().filter(|term| term.value != counter.start).count(),
            )
        }
    };
    let scale = Some(stream.first.stride / step)
        .filter(|&scale| scale > 0 && scale * step == stream.first.stride && scale.count_ones() == 1)?;
    let shift = scale.trailing_zeros();
    let mode = AddressMode::Indexed { shift, extension: (ty != cx.word()).then_some(extension_kind(signed)) };
    let is_direct =
        stream.accesses.iter().all(|access| access.offset == 0 && cx.costs.is_legal_address(access.ty, mode));
    Some((Walk::Indexed { shift, signed }, f32::from(!is_direct), setup, 1))
}

impl Stream {
    /// The last access that can move the stream's pointer on. On AArch64 a load is better: it waits for no data.
    pub(super) fn stepping_access(&self, cx: &Context<'_>) -> Option<usize> {
        let mode = AddressMode::PostIncrement(self.first.stride);
        let can_step = |access: &StreamAccess| access.runs_every_time && cx.costs.is_legal_address(access.ty, mode);
        let load = self.accesses.iter().rposition(|it| it.is_load && cx.target().is_aarch64() && can_step(it));
        load.or_else(|| self.accesses.iter().rposition(can_step))
    }
}
