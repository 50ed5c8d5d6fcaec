//! Replaces a counted loop's fill or copy of consecutive elements by `memset` or `memcpy`, and removes a counted
//! loop that is left with nothing to do but count.

use minicc_ir::remark::Outcome;
use minicc_ir::{Access, Function, Op, Type, Value, low_bits};
use smallvec::SmallVec;

use crate::analysis::address::Sum;
use crate::analysis::alias::{Aliasing, Effect, Location, may_ever_alias};
use crate::analysis::induction::{CountedExit, Induction, Recurrence};

use crate::context::Context;
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::remove_and_clean;

const MOST_EFFECTS: usize = 12;
/// A call costs about as much as this many trips.
const FEWEST_TRIPS: u64 = 8;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    if cx.cfg(func).loops.is_empty() {
        return false;
    }
    let (cfg, mut aliasing) = (simplify_loops(func, cx), Aliasing::new(cx.world));
    // These would call themselves.
    let may_call = !cx.symbols()[cx.world.current].name.contains("mem");
    let mut changed = false;
    for id in cfg.loops.inner_first() {
        let Some(shape) = SimpleLoop::new(func, &cfg.loops, id).filter(|shape| shape.header == shape.latch) else {
            continue;
        };
        let effects: SmallVec<[_; 4]> = func
            .insts(shape.header)
            .filter_map(|inst| Some((inst, aliasing.effect(func, inst)?)))
            .take(MOST_EFFECTS)
            .collect();
        let induction = Induction::new(func, shape, cx.word());
        let blocks: SmallVec<[_; 2]> =
            effects.iter().filter_map(|(inst, _)| BlockOperation::of(func, &induction, &effects, *inst)).collect();

        if effects.len() == MOST_EFFECTS || (blocks.is_empty() || !may_call) && !is_idle(func, cx, shape) {
            continue;
        }

        let Some(exit) = induction.counted_exit(func, cx.world, &cfg.dominators, shape.latch) else { continue };
        for block in blocks.iter().filter(|_| may_call && exit.most_trips >= FEWEST_TRIPS) {
            let loc = func.loc(block.store);
            block.replace(func, cx, &induction, &exit);
            cx.remark(Outcome::Applied, loc, || "this store is now one block operation".into());
            changed = true;
        }
        changed |= is_idle(func, cx, shape) && remove_loop(func, cx, &induction, &exit);
    }
    changed
}

/// A store to consecutive elements, of one repeated byte or of consecutive elements from elsewhere.
struct BlockOperation {
    store: Value,
    to: Recurrence,
    source: Source,
}

enum Source {
    Byte(Value),
    Repeated(u8),
    Elements(Recurrence),
}

impl BlockOperation {
    fn of(func: &Function, induction: &Induction<'_>, effects: &[(Value, Effect)], store: Value) -> Option<Self> {
        let location_of =
            |wanted| effects.iter().find_map(|(inst, effect)| effect.scalar_location().filter(|_| *inst == wanted));
        let (Op::Store(_), &[address, value]) = (func.op(store), func.args(store)) else { return None };
        let written = location_of(store)?;
        let to = induction.recurrence(func, address).filter(|to| to.stride.unsigned_abs() == written.size)?;
        let meets = |other: &Effect, location: &Location| {
            other.scalar_location().is_none_or(|other| may_ever_alias(other, location))
        };
        if effects.iter().any(|(inst, effect)| *inst != store && meets(effect, written)) {
            return None;
        }
        let source = match func.op(value) {
            Op::Const(bits) => (bits == (bits & 0xff) * (low_bits(8 * written.size as u32) / 0xff))
                .then_some(Source::Repeated(bits as u8))?,
            _ if induction.shape.is_invariant(func, value) => {
                (func.ty(value) == Type::I8).then_some(Source::Byte(value))?
            }
            Op::Load(_) if func.has_one_use(value) => {
                let read = location_of(value)?;
                effects
                    .iter()
                    .all(|(_, effect)| matches!(effect, Effect::Read(_)) || !meets(effect, read))
                    .then_some(())?;
                Source::Elements(
                    induction.recurrence(func, func.arg(value, 0)).filter(|from| from.stride == to.stride)?,
                )
            }
            _ => return None,
        };
        Some(Self { store, to, source })
    }

    fn replace(&self, func: &mut Function, cx: &Context<'_>, induction: &Induction<'_>, exit: &CountedExit) {
        let (word, loc) = (cx.word(), func.loc(self.store));
        let mut builder = func.build(func.before_terminator(induction.shape.preheader), loc);
        let trips = induction.build_trips(exit, &mut builder);
        let mut length = Sum::default();
        length.add_scaled(&trips, self.to.stride.abs());
        let mut lowest = |stream: &Recurrence| {
            if stream.stride > 0 { stream.clone() } else { stream.at_last(&trips) }.build_start(&mut builder, word)
        };
        let (to, access) = (lowest(&self.to), Access::aligned(1));
        let (op, source) = match &self.source {
            Source::Elements(from) => (Op::MemCopy(access), lowest(from)),
            Source::Byte(byte) => (Op::MemSet(access), *byte),
            Source::Repeated(byte) => (Op::MemSet(access), builder.constant(Type::I8, (*byte).into())),
        };
        let length = length.build(&mut builder, word);
        builder.inst(op, Type::Void, &[to, source, length]);
        remove_and_clean(func, cx.symbols(), self.store);
    }
}

/// Makes a loop with no effects run just once, if all that it leaves behind follows from its count.
fn remove_loop(func: &mut Function, cx: &Context<'_>, induction: &Induction<'_>, exit: &CountedExit) -> bool {
    let shape = induction.shape;
    let is_outside = |func: &Function, user| func.block(user) != shape.header;
    let results = func.insts(shape.header).filter(|&inst| func.users(inst).any(|user| is_outside(func, user)));
    let closed_form = |inst| Some((inst, induction.recurrence(func, inst)?));
    let Some(results) = results.map(closed_form).collect::<Option<Vec<_>>>() else { return false };
    for (inst, recurrence) in results {
        let ty = if recurrence.base.is_some() { cx.word() } else { func.ty(inst) };
        let mut builder = func.build(func.before_terminator(shape.preheader), func.loc(inst));
        let last = recurrence.at_last(&induction.build_trips(exit, &mut builder)).build_start(&mut builder, ty);
        for usage in func.uses(inst).filter(|usage| is_outside(func, usage.user)).collect::<Vec<_>>() {
            func.set_arg(usage.user, usage.index, last);
        }
    }
    func.keep_only_edge(shape.latch, shape.exits(func)[0].1);
    true
}

fn is_idle(func: &Function, cx: &Context<'_>, shape: SimpleLoop<'_>) -> bool {
    func.insts(shape.header).all(|inst| func.op(inst).is_terminator() || !func.has_side_effects(inst, cx.symbols()))
}
