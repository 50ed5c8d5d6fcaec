//! Moves an instruction down to the block that its users share, when that block runs less often: into one arm of
//! a branch, or out of a loop. A load moves only to the block after its own.

use minicc_ir::graph::Frequencies;
use minicc_ir::remark::Outcome;
use minicc_ir::{Block, Function, Op, Type, Use, Value};

use crate::analysis::size::inst_size;
use crate::context::{Cfg, Context};
use crate::pattern::Pattern;

const MOST_USES: u32 = 16;
const GAIN: f32 = 0.9;
const RARE: f32 = 0.25;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let cfg = cx.cfg(func);
    let frequencies = cfg.frequencies(func, cx.symbols());
    let mut changed = false;
    for &home in cfg.dominators.order().iter().rev() {
        let (mut cursor, mut memory_is_settled) = (func.last_inst(home), true);
        while let Some(inst) = cursor {
            cursor = func.prev_inst(inst);
            let is_load = matches!(func.op(inst), Op::Load(access) if access.is_plain());
            if !is_load && !func.op(inst).is_pure() {
                memory_is_settled &= func.op(inst).is_terminator();
                continue;
            }
            if matches!(func.op(inst), Op::Extract(_)) || func.ty(inst) == Type::Tuple || is_load && !memory_is_settled
            {
                continue;
            }
            let target =
                rare_edge(func, &cfg, frequencies, inst).or_else(|| destination(func, &cfg, frequencies, inst));
            let Some(target) = target.filter(|&target| !is_load || func.preds(target) == [home]) else { continue };
            if func.is_extension(inst) && cfg.loops.block_depth(target) < cfg.loops.block_depth(home) {
                cx.remark(Outcome::Moved, func.loc(inst), || "this extension is needed only after the loop".into());
            }
            func.move_to(inst, func.after_phis(target));
            changed = true;
        }
    }
    changed
}

/// A block on a rare edge out of the instruction's block, if it is used only there.
fn rare_edge(func: &mut Function, cfg: &Cfg, frequencies: &Frequencies, inst: Value) -> Option<Block> {
    let (home, user) = (func.block(inst), func.users(inst).next()?);
    let target = func.block(user);
    if !cfg.dominators.is_reachable(target) {
        return (func.preds(target) == [home] && func.users(inst).all(|user| func.block(user) == target))
            .then_some(target);
    }
    let is_on_edge =
        |usage: Use| func.is_phi(usage.user) && func.block(usage.user) == target && func.use_block(usage) == home;
    let index = func.uses(inst).all(is_on_edge).then(|| func.succs(home).iter().position(|&succ| succ == target))??;
    let is_worth_a_jump =
        frequencies.chance(home, index) < RARE && func.can_redirect(home) && inst_size(func, inst) > 0;
    is_worth_a_jump.then(|| func.split_edge(home, target))
}

fn destination(func: &Function, cfg: &Cfg, frequencies: &Frequencies, inst: Value) -> Option<Block> {
    let home = func.block(inst);
    let mut target = None;
    for usage in func.uses(inst) {
        let block = Some(func.use_block(usage)).filter(|&block| block != home && func.use_count(inst) <= MOST_USES)?;
        let block = if cfg.dominators.is_reachable(block) {
            block
        } else {
            Some(func.preds(block)[0]).filter(|&from| from != home)?
        };
        target = Some(target.map_or(block, |common| cfg.dominators.common(common, block)));
    }
    let chain = std::iter::successors(target, |&block| cfg.dominators.parent(block))
        .take_while(|&block| block != home)
        .take(32);
    let is_no_deeper = |&block: &Block| cfg.loops.loop_of(block).is_none_or(|id| cfg.loops.contains(id, home));
    { chain }.find(is_no_deeper).filter(|&block| frequencies.block(block) < GAIN * frequencies.block(home))
}
