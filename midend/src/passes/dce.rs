//! Removes instructions that nothing needs, cycles of them included, and masks and extensions whose bits no user
//! demands, even round loops. Preserves the graph.

use minicc_ir::remark::Outcome;
use minicc_ir::{BinOp, Cast, Flags, Function, Op, Symbols, Use, Value};

use crate::analysis::demanded::{Demanded, operand_bits};
use crate::context::Context;
use crate::edit::replace_and_clean;
use crate::pattern::Pattern;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let demanded = Demanded::new(func, cx.symbols());
    let mut changed = remove_dead(func, &demanded);
    let mut unflagged = vec![false; func.value_count()];
    let may_be_idle =
        |op| matches!(op, Op::Bin(BinOp::And | BinOp::Or | BinOp::Xor) | Op::Cast(Cast::ZExt | Cast::SExt));
    for inst in func.insts_with(may_be_idle).filter(|&inst| func.ty(inst).is_small_int()).collect::<Vec<_>>() {
        changed |= bypass_within_loop(func, cx, &demanded, inst, &mut unflagged).is_some();
        let wanted = demanded.bits(inst);
        if wanted == func.ty(inst).mask() || func.block_of(inst).is_none() {
            continue;
        }
        let simpler = match (func.as_any_bin(inst), func.as_extended(inst)) {
            (Some((BinOp::And, x, mask)), _) if func.as_const(mask).is_some_and(|mask| wanted & !mask == 0) => x,
            (Some((BinOp::Or | BinOp::Xor, x, bits)), _)
                if func.as_const(bits).is_some_and(|bits| wanted & bits == 0) =>
            {
                x
            }
            (_, Some(ext)) if wanted <= func.ty(ext.source).mask() => match func.as_trunc(ext.source) {
                Some(x) if func.ty(x) == func.ty(inst) => x,
                _ if ext.signed => {
                    let ty = func.ty(inst);
                    func.build_before(inst).cast(Cast::ZExt, ext.source, ty)
                }
                _ => continue,
            },
            _ => continue,
        };
        if func.is_extension(inst) && !func.is_extension(simpler) {
            cx.remark(Outcome::Removed, func.loc(inst), || {
                "no later instruction reads the bits that this extension sets".into()
            });
        }
        drop_flags(func, &demanded, func.users(inst).collect(), &mut unflagged);
        replace_and_clean(func, cx.symbols(), inst, simpler);
        changed = true;
    }
    changed
}

/// Removes every instruction that no side effect depends on.
pub fn sweep(func: &mut Function, symbols: &Symbols) -> bool {
    remove_dead(func, &Demanded::new(func, symbols))
}

fn remove_dead(func: &mut Function, demanded: &Demanded) -> bool {
    let dead: Vec<_> = func.insts_with(|_| true).filter(|&inst| !demanded.is_live(inst)).collect();
    dead.iter().for_each(|&inst| func.remove(inst));
    !dead.is_empty()
}

/// If only code after its loop needs a mask, the loop itself uses the unmasked value, and the mask is free to sink.
fn bypass_within_loop(
    func: &mut Function,
    cx: &mut Context<'_>,
    demanded: &Demanded,
    mask: Value,
    unflagged: &mut [bool],
) -> Option<()> {
    let (block, (x, kept)) = (func.block_of(mask)?, func.as_low_mask(mask)?);
    let cfg = cx.cfg(func);
    let id = cfg.loops.loop_of(block)?;
    let inside: Vec<_> = func.uses(mask).filter(|usage| cfg.loops.contains(id, func.block(usage.user))).collect();
    let ignores_top =
        |usage: &Use| operand_bits(func, usage.user, usage.index, demanded.bits(usage.user)) <= kept.mask();
    (!inside.is_empty() && inside.iter().all(ignores_top)).then_some(())?;
    drop_flags(func, demanded, inside.iter().map(|usage| usage.user).collect(), unflagged);
    inside.into_iter().for_each(|usage| func.set_arg(usage.user, usage.index, x));
    Some(())
}

/// Undemanded bits of an operand of each of `pending` are about to change, and with them those of what follows.
fn drop_flags(func: &mut Function, demanded: &Demanded, mut pending: Vec<Value>, unflagged: &mut [bool]) {
    while let Some(user) = pending.pop() {
        let is_new = unflagged.get_mut(user.as_u32() as usize).is_none_or(|seen| !std::mem::replace(seen, true));
        if is_new && (func.op(user).is_pure() || func.is_phi(user)) {
            func.set_flags(user, Flags::empty());
            let mask = func.ty(user).mask();
            pending.extend(func.users(user).filter(|_| demanded.bits(user) & mask != mask));
        }
    }
}
