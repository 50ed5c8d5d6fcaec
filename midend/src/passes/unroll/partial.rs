//! Runs several iterations of a small counted loop for each test of its count.
//!
//! ```text
//! for (rounds = trips / factor; rounds != 0; rounds--) { body; body; … }
//! for (left = trips % factor; left != 0; left--) body;
//! ```

use minicc_ir::remark::Outcome;
use minicc_ir::{BinOp, Block, Flags, Function, IntPred, Loc, Op, OptLevel, Position, Probability, Value};
use smallvec::SmallVec;

use crate::analysis::induction::Induction;
use crate::analysis::size::copyable_size;
use crate::analysis::transfer;
use crate::context::Context;
use crate::edit::clone::Cloner;
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::ssa::SsaBuilder;
use crate::edit::sweep_blocks_if;
use crate::passes::vectorise;

/// The largest body, in instructions, for each factor.
const FACTORS: [(u32, u64); 2] = [(12, 4), (28, 2)];
/// With few registers, and code that is chosen for its density, only the smallest loops pay.
const FACTORS_ON_THUMB: [(u32, u64); 2] = [(5, 4), (12, 2)];
/// A loop that is entered less often than this, per call, is not worth its size.
const COLD: f32 = 0.05;
const SELDOM_REPEATS: f32 = 0.8;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    if !matches!(cx.level, OptLevel::O2 | OptLevel::O3) || cx.cfg(func).loops.is_empty() {
        return false;
    }
    let (cfg, factors) = (simplify_loops(func, cx), if cx.target().is_aarch64() { FACTORS } else { FACTORS_ON_THUMB });
    let frequencies = cfg.frequencies(func, cx.symbols());
    let (mut cloner, mut ssa, mut changed) = (Cloner::default(), SsaBuilder::default(), false);
    for id in cfg.loops.inner_first().filter(|&id| cfg.loops.is_innermost(id)) {
        let Some(shape) = SimpleLoop::new(func, &cfg.loops, id) else { continue };
        let Some(size) = copyable_size(func, shape.blocks(), factors[1].0) else { continue };
        let is_call = |inst| matches!(func.op(inst), Op::Call(_) | Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_));
        if shape.blocks().iter().any(|&block| func.insts(block).any(is_call))
            // The vectoriser has chosen its own factor, and leaves little for the scalar loop.
            || vectorise::has_vectors(func, shape)
            || is_known_to_be_short(func, shape)
            || frequencies.block(shape.preheader) < COLD
            || shape.exits(func).len() != 1
        {
            continue;
        }
        let induction = Induction::new(func, shape, cx.word());
        let Some(exit) = induction.counted_exit(func, cx.world, &cfg.dominators, shape.latch) else { continue };
        if exit.may_wrap_count || induction.counts_bits(func, &exit) {
            continue;
        }
        let most_trips = exit.most_trips;
        let Some((_, factor)) = factors.into_iter().find(|&(most, factor)| size <= most && most_trips > 4 * factor)
        else {
            continue;
        };
        if shape.close(func, &mut ssa) {
            let mut builder = func.build_before(func.terminator(shape.preheader));
            let trips = induction.build_trips(&exit, &mut builder).build(&mut builder, cx.word());
            cx.remark(Outcome::Applied, func.loc(exit.compare), || format!("loop unrolled {factor} times"));
            unroll(func, cx, shape, trips, factor, &mut cloner);
            changed = true;
        }
    }
    sweep_blocks_if(func, changed)
}

fn is_known_to_be_short(func: &Function, shape: SimpleLoop<'_>) -> bool {
    let Op::CondBr(Some(odds)) = func.op(func.terminator(shape.latch)) else { return false };
    (if func.succs(shape.latch)[0] == shape.header { odds } else { odds.opposite() }).chance() < SELDOM_REPEATS
}

fn unroll(
    func: &mut Function,
    cx: &Context<'_>,
    shape: SimpleLoop<'_>,
    trips: Value,
    factor: u64,
    cloner: &mut Cloner,
) {
    let SimpleLoop { preheader, header, latch, .. } = shape;
    let (exit, loc) = (shape.exits(func)[0].1, func.loc(func.terminator(latch)));
    let (phis, starts): (SmallVec<[Value; 8]>, _) = (func.phis(header).collect(), func.edge_args(preheader, header));
    let divides = transfer::shallow(func, cx.world, trips, 4, true).trailing_zeros() >= factor.ilog2();
    let [top, rest, remainder] = [(); 3].map(|()| func.add_block());

    func.remove_terminator(preheader);
    let mut builder = func.build(Position::End(preheader), loc);
    let (rounds, left) = (
        builder.bin_const(BinOp::LShr, trips, factor.ilog2().into()),
        builder.bin_const(BinOp::And, trips, factor - 1),
    );
    let has_rounds = if divides { builder.func.boolean(true) } else { builder.icmp_const(IntPred::Ne, rounds, 0) };
    builder.cond_br(has_rounds, top, remainder, Some(Probability::new(0.75)));
    let twin = |func: &mut Function, block, phi, start| {
        let twin = func.add_phi(block, func.ty(phi), &[start], func.loc(phi));
        func.name(twin, func.variable(phi));
        twin
    };
    let [unrolled_phis, resumed] = [top, remainder].map(|block| {
        phis.iter().zip(&starts).map(|(&phi, &start)| twin(func, block, phi, start)).collect::<SmallVec<[Value; 8]>>()
    });

    let (mut from, mut values, mut results) = (top, unrolled_phis.clone(), SmallVec::new());
    for _ in 0..factor {
        cloner.reset();
        phis.iter().zip(&values).for_each(|(&phi, &value)| cloner.substitute(phi, value));
        let copy = cloner.copy(func, None, shape.blocks(), false);
        func.terminate(from, Op::Br, &[], &[copy], loc);
        from = cloner.block(latch).expect("nothing is pruned");
        (values, results) = (func.edge_args(from, header), func.edge_args(from, exit));
        func.remove_terminator(from);
    }
    count_down(func, top, rounds, from, rest, loc);
    unrolled_phis.iter().zip(&values).for_each(|(&phi, &value)| func.push_phi_arg(phi, value));

    let mut builder = func.build(Position::End(rest), loc);
    let has_more = if divides { builder.func.boolean(false) } else { builder.icmp_const(IntPred::Ne, left, 0) };
    builder.cond_br(has_more, remainder, exit, None);
    func.push_phi_args(exit, &results);
    resumed.iter().zip(&values).for_each(|(&phi, &value)| func.push_phi_arg(phi, value));

    // The old loop does what is left, on a count of its own.
    let (again, results) = (func.edge_args(latch, header), func.edge_args(latch, exit));
    func.remove_terminator(latch);
    func.terminate(remainder, Op::Br, &[], &[header], loc);
    func.push_phi_args(header, &resumed);
    if factor == 2 {
        func.terminate(latch, Op::Br, &[], &[exit], loc);
    } else {
        count_down(func, header, left, latch, exit, loc);
        func.set_op(func.terminator(latch), Op::CondBr(Some(Probability::new(0.5))));
        phis.iter().zip(again).for_each(|(&phi, value)| func.push_phi_arg(phi, value));
    }
    func.push_phi_args(exit, &results);
}

/// Ends `latch` with a branch back to `header`, which has one predecessor so far, for `count` trips in all.
fn count_down(func: &mut Function, header: Block, count: Value, latch: Block, exit: Block, loc: Loc) {
    let ty = func.ty(count);
    let (counter, minus_one) = (func.add_phi(header, ty, &[count], loc), func.constant(ty, u64::MAX));
    let mut builder = func.build(Position::End(latch), loc);
    let next = builder.bin_flagged(BinOp::Add, counter, minus_one, Flags::empty());
    let repeats = builder.icmp_const(IntPred::Ne, next, 0);
    builder.cond_br(repeats, header, exit, None);
    func.push_phi_arg(counter, next);
}
