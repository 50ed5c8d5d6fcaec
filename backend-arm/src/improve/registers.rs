//! Shorter instructions that overwrite a register whose value nothing needs.

use cranelift_entity::EntityRef;
use minicc_codegen::Context;
use minicc_codegen::machine::{Located, MachineBlock, Reg, RegSet};
use minicc_ir::{Block, OptLevel};

use super::Function;
use crate::frame::{ARGUMENTS, LOW};
use crate::inst::*;

/// The core registers that an instruction reads, and those whose old values it ends.
fn reads_and_kills(inst: &Inst, (reads, writes): (RegSet, RegSet)) -> (RegSet, RegSet) {
    (reads, if inst.is_conditional() { RegSet::EMPTY } else { writes })
}

/// The core registers that are live out of each block, those that are only saved for the caller aside.
fn live_out(func: &mut Function) -> Vec<RegSet> {
    let through = |block: &mut MachineBlock<Inst>| {
        block.insts.iter_mut().rev().fold([RegSet::EMPTY, RegSet::GENERAL], |ends, each| {
            let registers = each.inst.core_registers();
            let (reads, kills) = reads_and_kills(&each.inst, registers);
            ends.map(|live| (live - kills) | reads)
        })
    };
    // What each block reads, and what it reads or lets through.
    let summaries: Vec<_> = func.blocks.iter_mut().map(through).collect();
    super::live_out(func, |block, out| summaries[block.index()][0] | (summaries[block.index()][1] & out))
}

/// Whether `use_dead_registers` has a rule that might apply to it.
fn may_gain(inst: &Inst, level: OptLevel) -> bool {
    match inst.op {
        Op::Compare { op: CompareOp::Cmn, rn, operand: Operand::Imm(imm) } => is_low(rn) && imm.value() < 8,
        Op::Compare { op: CompareOp::Tst, rn, operand: Operand::Imm(_) } => is_low(rn),
        Op::Memory { address: Address::Update { .. }, .. } => level == OptLevel::Os,
        _ => matches!(inst.op, Op::Lanes { .. } | Op::ComputedJump { .. }),
    }
}

pub fn use_dead_registers(cx: &Context, func: &mut Function, live_flags: &[FlagSet]) {
    let may_gain = |&id: &Block| func[id].insts.iter().any(|each| may_gain(&each.inst, cx.options.level));
    let blocks: Vec<_> = func.block_ids().filter(may_gain).collect();
    if blocks.is_empty() {
        return;
    }
    let registers = live_out(func);
    let usable = LOW & crate::frame::registers(cx, &func.frame).allocatable;
    for at in blocks.into_iter().map(Block::index) {
        let (block, mut live, flags_out) = (&mut func.blocks[at], registers[at], live_flags[at]);
        // A saved register is ours only in a block that needs the frame anyway.
        let mut ours = usable & ARGUMENTS;
        let mut live_flags = flags_out;
        // Where the readers of the flags end, unless some are in other blocks or read them after a second compare.
        let mut readers_end = flags_out.is_empty().then_some(block.insts.len());
        for at in (0..block.insts.len()).rev() {
            if let [.., before, each] = &mut block.insts[..=at] {
                leave_lanes(&mut before.inst, &mut each.inst, live);
            }
            let (inst, after) = block.insts[at..].split_first_mut().expect("within the block");
            let inst = &mut inst.inst;
            let (reads, writes) = inst.core_registers();
            if ((reads | writes) & func.frame.saved) != RegSet::EMPTY {
                ours |= usable & func.frame.saved;
            }
            if let Some(rd) = (ours - live).first().filter(|_| !inst.is_conditional()) {
                shorten_compare(inst, rd, live_flags, readers_end.map(|end| &mut after[..end - at - 1]));
            }
            if let Op::ComputedJump { rm, is_last_use } = &mut inst.op {
                *is_last_use = !live.contains(*rm);
            }
            if cx.options.level == OptLevel::Os {
                step_by_multiple(inst);
            }
            let (reads, kills) = reads_and_kills(inst, (reads, writes));
            (live, live_flags) = ((live - kills) | reads, inst.flags_live_before(live_flags));
            if inst.writes_flags() {
                readers_end = live_flags.is_empty().then_some(at);
            }
        }
    }
}

/// `cmn` and `tst` have no short form with an immediate, but `adds` and the shifts do.
fn shorten_compare(inst: &mut Inst, rd: Reg, live: FlagSet, readers: Option<&mut [Located<Inst>]>) {
    let Op::Compare { op, rn, operand: Operand::Imm(imm) } = inst.op else { return };
    let (value, top) = (imm.value(), imm.value().leading_zeros());
    let shifted = |shift| Inst::mov(rd, Operand::Reg(rn, shift)).setting_flags();
    *inst = match (op, readers) {
        _ if !is_low(rn) || value == 0 => return,
        (CompareOp::Cmn, _) if value < 8 => Inst::alu(AluOp::Add, rd, rn, Operand::Imm(imm)).setting_flags(),
        _ if op != CompareOp::Tst || live != FlagSet::Z => return,
        _ if top + value.trailing_ones() == 32 => shifted(Shift::left(top)),
        _ if value.leading_ones() + value.trailing_zeros() == 32 => {
            shifted(Shift::new(ShiftKind::Lsr, value.trailing_zeros()))
        }
        (_, Some(readers)) if value.is_power_of_two() => {
            for Located { inst, .. } in readers {
                let cond = if let Op::Branch { cond, .. } = &mut inst.op { cond } else { &mut inst.cond };
                *cond = match *cond {
                    Cond::Eq => Cond::Pl,
                    Cond::Ne => Cond::Mi,
                    other => other,
                };
            }
            shifted(Shift::left(top))
        }
        _ => return,
    };
}

/// `uadd8` saves nothing where its constant is made just for it, and the plain way is shorter.
fn leave_lanes(before: &mut Inst, inst: &mut Inst, live: RegSet) {
    if let Op::Lanes { op: op @ (LaneOp::Uadd8 | LaneOp::Uadd16), rd, rn, rm } = inst.op
        && let Op::Move { op: MoveOp::Mov, rd: made, operand: operand @ Operand::Imm(_) } = before.op
        && made == rm
        && rn != rm
        && (rm == rd || !live.contains(rm))
        && before.can_be_conditional()
        && inst.can_be_conditional()
    {
        let op = ExtendOp::new(false, if op == LaneOp::Uadd8 { 8 } else { 16 });
        *before = Inst::alu(AluOp::Add, rd, rn, operand);
        *inst = Op::Extend { op, rd, addend: None, rm: rd, rotation: 0 }.into();
    }
}

/// `ldr r0, [r1], #4`  →  `ldm r1!, {r0}`
fn step_by_multiple(inst: &mut Inst) {
    if let Op::Memory { is_load, width: Width::Word, rt, address, may_merge: true } = inst.op
        && let Address::Update { base, step: 4, is_before: false, .. } = address
        && is_low(rt)
        && is_low(base)
    {
        inst.op = Op::Multiple { is_load, base, rt };
    }
}
