//! Which way each branch of a function is likely to go.

use cranelift_entity::EntityRef;

use crate::graph::{Frequencies, Loops};
use crate::{Attributes, BinOp, Block, FloatPred, Function, IntPred, Op, Symbols, Type, Value};

/// The weights of edges, beside 1 for an ordinary one.
const LEAVES_LOOP: f32 = 1.0 / 12.0;
const CALLS_FROM_LOOP: f32 = 1.0 / 2.0;
const GOES_COLD: f32 = 1.0 / 2000.0;

/// Estimated frequencies, from `__builtin_expect`, loops, paths that end badly, and the look of each condition.
pub fn frequencies(func: &Function, symbols: &Symbols, loops: &Loops) -> Frequencies {
    let cold = cold_blocks(func, symbols, loops);
    Frequencies::new(func, loops, |block, weights| {
        let branch = func.terminator(block);
        if let Op::CondBr(Some(odds)) = func.op(branch) {
            return weights.copy_from_slice(&[odds.chance(), 1.0 - odds.chance()]);
        }
        for (weight, &succ) in weights.iter_mut().zip(func.succs(block)) {
            if cold[succ.index()] {
                *weight = GOES_COLD;
            } else if loops.loop_of(block).is_some_and(|id| !loops.contains(id, succ)) {
                *weight = LEAVES_LOOP;
            } else if loops.loop_of(block).is_some()
                && func.succs(block).len() == 2
                && func.preds(succ).len() == 1
                && makes_call(func, succ)
            {
                *weight = CALLS_FROM_LOOP;
            }
        }
        if matches!(func.op(branch), Op::CondBr(None)) && weights[0] == weights[1] {
            weights[0] *= condition_odds(func, func.arg(branch, 0));
        }
    })
}

fn makes_call(func: &Function, block: Block) -> bool {
    func.insts(block)
        .take(16)
        .any(|inst| matches!(func.op(inst), Op::Call(_) | Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_)))
}

/// The blocks from which every path calls a cold function or cannot return.
fn cold_blocks(func: &Function, symbols: &Symbols, loops: &Loops) -> Vec<bool> {
    let mut cold = vec![false; func.block_count()];
    for call in func.call_insts() {
        cold[func.block(call).index()] |= symbols.call_attributes(func, call).contains(Attributes::COLD);
    }
    for &block in loops.order().iter().rev() {
        let ends_cold = match func.succs(block) {
            [] => matches!(func.op(func.terminator(block)), Op::Unreachable),
            succs => succs.iter().all(|succ| cold[succ.index()]),
        };
        cold[block.index()] |= ends_cold;
    }
    cold
}

/// Equalities and negative numbers are the exception.
fn condition_odds(func: &Function, condition: Value) -> f32 {
    const USUAL: f32 = 5.0 / 3.0;
    match func.op(condition) {
        Op::ICmp(pred) => {
            let [a, b] = func.args_array(condition);
            let tests_one_bit =
                func.op(a) == Op::Bin(BinOp::And) && func.as_const(func.arg(a, 1)).is_some_and(u64::is_power_of_two);
            match (pred, func.as_signed_const(b)) {
                _ if tests_one_bit => 1.0,
                (IntPred::Eq, constant) if constant.is_some() || func.ty(a) == Type::Ptr => 1.0 / USUAL,
                (IntPred::Ne, constant) if constant.is_some() || func.ty(a) == Type::Ptr => USUAL,
                (IntPred::Slt, Some(0 | 1)) => 1.0 / USUAL,
                (IntPred::Sgt, Some(0 | -1)) => USUAL,
                _ => 1.0,
            }
        }
        Op::FCmp(FloatPred::Uno) => GOES_COLD,
        Op::FCmp(FloatPred::Ord) => 1.0 / GOES_COLD,
        Op::FCmp(FloatPred::Oeq) => 1.0 / USUAL,
        Op::FCmp(FloatPred::Une) => USUAL,
        _ => 1.0,
    }
}
