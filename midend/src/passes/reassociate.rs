//! Regroups `(a + x) + b`, where a loop changes only `x`, as `(a + b) + x` with `a + b` in the preheader. Likewise
//! for addresses and the other associative operators. It drops flags, so it runs late.

use minicc_ir::{BinOp, Builder, Flags, Function, Op, Value};

use crate::analysis::transfer::no_wrap_flag;
use crate::context::Context;
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::remove_if_dead;
use crate::pattern::Pattern;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (start, cfg) = (func.cfg_version(), simplify_loops(func, cx));
    let mut changed = false;
    for id in cfg.loops.inner_first() {
        let Some(shape) = SimpleLoop::new(func, &cfg.loops, id) else { continue };
        let frequencies = cfg.frequencies(func, cx.symbols());
        // Each regrouping may take a register for the whole loop.
        let mut spare = cx.costs.general_registers() / if cfg.loops.is_innermost(id) { 3 } else { 6 };
        for block in
            shape.own_blocks().filter(|&block| frequencies.block(block) > 1.2 * frequencies.block(shape.preheader))
        {
            let mut cursor = func.first_inst(block);
            while let Some(inst) = cursor.filter(|_| spare > 0) {
                cursor = func.next_inst(inst);
                if let Some(old) = regroup(func, cx, shape, inst) {
                    old.into_iter().for_each(|arg| remove_if_dead(func, cx.symbols(), arg));
                    (changed, spare) = (true, spare - 1);
                }
            }
        }
    }
    changed || func.cfg_version() != start
}

/// Returns the old operands.
fn regroup(func: &mut Function, cx: &Context<'_>, shape: SimpleLoop<'_>, inst: Value) -> Option<[Value; 2]> {
    let op = func.op(inst);
    let &[left, right] = func.args(inst) else { return None };
    let split = |(a, b): (Value, Value)| match [a, b].map(|operand| shape.is_invariant(func, operand)) {
        [true, false] => Some((a, b)),
        [false, true] => Some((b, a)),
        _ => None,
    };
    let (fixed, varying) = split((left, right)).filter(|&(_, varying)| func.has_one_use(varying))?;
    let (preheader, ty, loc) = (func.before_terminator(shape.preheader), func.ty(inst), func.loc(inst));
    let args = match op {
        Op::Bin(bin) if bin.is_associative() && ty.is_small_int() => {
            let (other, x) = split(func.as_bin(varying, bin)?)?;
            // An extension of the result may need its flags.
            let is_extended = func.users(inst).any(|user| func.as_extended(user).is_some());
            (!is_extended || func.flags(inst).is_empty()).then_some(())?;
            [x, func.build(preheader, loc).bin(bin, other, fixed)]
        }
        Op::PtrAdd if varying == left => {
            let (base, x) = func.as_ptr_add(left).filter(|&(base, _)| shape.is_invariant(func, base))?;
            [func.build(preheader, loc).ptr_add(base, fixed, Flags::empty()), x]
        }
        Op::PtrAdd => {
            let (index, scale) =
                func.as_scaled(right).filter(|&(index, _)| func.has_one_use(index)).unwrap_or((right, 1));
            let ext = func.as_extended(index);
            let sum = Some(ext.map_or(index, |ext| ext.source)).filter(|&sum| func.has_one_use(sum))?;
            let signed = [false, true].into_iter().find(|&signed| {
                ext.is_none_or(|ext| ext.acts_as(signed) && func.flags(sum).contains(no_wrap_flag(signed)))
            })?;
            let (other, x) = split(func.as_bin(sum, BinOp::Add)?)?;
            let offset = |mut builder: Builder<'_>, part| {
                let wide = builder.resize(part, cx.word(), signed);
                if scale.is_power_of_two() {
                    builder.bin_const(BinOp::Shl, wide, scale.ilog2().into())
                } else {
                    builder.bin_const(BinOp::Mul, wide, scale)
                }
            };
            let fixed_offset = offset(func.build(preheader, loc), other);
            [
                func.build(preheader, loc).ptr_add(fixed, fixed_offset, Flags::empty()),
                offset(func.build_before(inst), x),
            ]
        }
        _ => return None,
    };
    func.rewrite(inst, op, &args);
    Some([left, right])
}
