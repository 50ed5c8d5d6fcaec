//! Conditional execution: fewer IT blocks, and IT blocks in place of short branches.

use minicc_codegen::machine::{Instruction, Kind, Reg};
use minicc_codegen::{Context, layout};
use minicc_ir::{Block, OptLevel};

use super::{Function, Insts, WINDOW};
use crate::inst::*;

/// It does not see S and D registers overlap.
fn reads(inst: &mut Inst, reg: Reg) -> bool {
    let mut reads = false;
    inst.operands(&mut |operand, role| reads |= !role.is_def() && *operand == reg);
    reads
}

/// Moves each conditional instruction down to the next one on the same flags, so that they share an `it`. The code
/// is in SSA form.
pub fn gather(insts: &mut Insts) {
    for at in (0..insts.len()).rev() {
        let inst = &insts[at].inst;
        let Some(result) = inst.is_conditional().then(|| inst.sole_result()).flatten() else { continue };
        let cond = inst.cond;
        let stop = (at + 1..insts.len()).take(WINDOW).find(|&next| {
            let next = &mut insts[next].inst;
            next.is_conditional() || next.writes_flags() || next.kind() != Kind::Plain || reads(next, result)
        });
        if let Some(stop) = stop.filter(|&stop| [cond, cond.inverse()].contains(&insts[stop].inst.cond)) {
            insts[at..stop].rotate_left(1);
        }
    }
}

/// `mov r0, #0; moveq r0, #1`  →  `movne r0, #0; moveq r0, #1`, which is never longer and keeps an IT block whole.
pub fn take_in_moves(insts: &mut Insts) {
    for at in 1..insts.len() {
        let [before, each] = &mut insts[at - 1..=at] else { unreachable!("a slice of two") };
        let (first, second) = (&mut before.inst, &mut each.inst);
        if second.otherwise.take().is_some()
            && let Some(result) = second.sole_result()
            && first.sole_result() == Some(result)
            && matches!(
                first.op,
                Op::Move { .. } | Op::MoveWide { .. } | Op::FloatUnary { .. } | Op::FloatConstant { .. }
            )
            && first.can_be_conditional()
            && is_same_width(first, second)
            && !reads(second, result)
        {
            first.cond = second.cond.inverse();
        }
    }
}

/// Whether two instructions with the same result register write the same units.
fn is_same_width(first: &Inst, second: &Inst) -> bool {
    let is_double = |inst: &Inst| match inst.op {
        Op::FloatUnary { double, .. } | Op::FloatConstant { double, .. } | Op::FloatBinary { double, .. } => double,
        _ => false,
    };
    is_double(first) == is_double(second)
}

/// The instructions of a block that only one other enters and that could all be conditional, and where it goes.
fn short_arm(func: &Function, arm: Block) -> Option<(usize, Block)> {
    let block = &func[arm];
    let (last, body) = block.insts.split_last()?;
    let is_private = block.preds.len() == 1 && block.label.is_none();
    let is_simple = body.len() <= 4 && body.iter().all(|each| each.inst.can_be_conditional());
    (is_private && is_simple && last.inst.kind() == Kind::Jump).then(|| (body.len(), block.succs[0]))
}

/// Replaces a branch round one or two short arms with an IT block.
pub fn convert_branches(cx: &Context, func: &mut Function) {
    let mut has_converted = false;
    for id in func.block_ids().rev() {
        let Some(&Op::Branch { cond, .. }) = func[id].insts.last().map(|last| &last.inst.op) else { continue };
        let [taken, other] = func[id].succs[..] else { continue };
        let (lengths, join) = match [taken, other].map(|arm| short_arm(func, arm)) {
            [Some((first, join)), Some((second, same))] if join == same => ([first, second], join),
            [Some((length, join)), _] if join == other => ([length, 0], join),
            [_, Some((length, join))] if join == taken => ([0, length], join),
            _ => continue,
        };
        if !pays(cx, func, id, lengths) {
            continue;
        }
        let mut jump = func[id].insts.pop().expect("it ends with the branch");
        for (arm, cond) in [(taken, cond), (other, cond.inverse())].into_iter().filter(|&(arm, _)| arm != join) {
            let mut body = std::mem::take(&mut func[arm].insts);
            body.pop();
            body.iter_mut().for_each(|each| each.inst.cond = cond);
            func[id].insts.append(&mut body);
            func[arm].succs.clear();
        }
        jump.inst = Inst::jump();
        func[id].insts.push(jump);
        (func[id].succs, func[id].chances) = ([join][..].into(), [1.0][..].into());
        has_converted = true;
    }
    if has_converted {
        layout::tidy(func);
    }
}

/// `it` costs what the branch does, and then every instruction of both arms takes its turn.
fn pays(cx: &Context, func: &Function, block: Block, lengths: [usize; 2]) -> bool {
    let chances = &func[block].chances;
    let is_diamond = !lengths.contains(&0);
    if cx.options.level == OptLevel::Os {
        return is_diamond && lengths[0] + lengths[1] <= 4;
    }
    let skipped = chances[1] * lengths[0] as f32 + chances[0] * lengths[1] as f32;
    let jumps = if is_diamond { chances[0].min(chances[1]) } else { 0.0 };
    skipped - jumps <= 0.5
}
