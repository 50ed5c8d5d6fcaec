//! Removes compares whose flags another instruction can set.

use minicc_codegen::machine::{Class, Instruction, Kind, Located, Reg};
use minicc_codegen::pairs::remove_blanks;
use smallvec::SmallVec;

use super::{Function, Insts, WINDOW};
use crate::inst::*;

/// The flags that are live out of each block.
pub fn live_out(func: &Function) -> Vec<FlagSet> {
    if !func.flags_cross_edges {
        return vec![FlagSet::empty(); func.blocks.len()];
    }
    super::live_out(func, |block, out| {
        func[block].insts.iter().rev().fold(out, |live, each| each.inst.flags_live_before(live))
    })
}

pub fn merge_compares(func: &mut Function, live_out: &[FlagSet]) {
    for (block, &(mut live)) in func.blocks.iter_mut().zip(live_out) {
        let (insts, mut has_merged) = (&mut block.insts, false);
        let is_compare = |each: &Located<Inst>| matches!(each.inst.op, Op::Compare { .. });
        for at in (insts.iter().position(is_compare).unwrap_or(insts.len())..insts.len()).rev() {
            if is_compare(&insts[at]) && !insts[at].inst.is_conditional() {
                has_merged |= merge(insts, at, live);
            }
            live = insts[at].inst.flags_live_before(live);
        }
        if has_merged {
            remove_blanks(insts);
        }
    }
}

fn uses_flags(inst: &Inst) -> bool {
    inst.writes_flags() || !inst.flags_read().is_empty()
}

/// Whether the instruction, with an `s` suffix, would leave the `live` flags as the compare does.
fn does_compare(inst: &Inst, compare: (CompareOp, Reg, Operand), live: FlagSet, is_before: bool) -> bool {
    let (op, left, right) = compare;
    let is_of_result = is_before && op == CompareOp::Cmp && right == Operand::ZERO && FlagSet::NZ.contains(live);
    match inst.op {
        _ if inst.is_conditional() || inst.sole_result().is_none_or(|rd| rd == SP) => false,
        Op::Move { operand: Operand::Reg(SP, _), .. } => false,
        Op::Alu { rd, .. } | Op::Move { rd, .. } | Op::Shift { rd, .. } if is_of_result && rd == left => true,
        Op::Move { op: MoveOp::Mov, operand, .. } => is_of_result && operand == left.into(),
        Op::Alu { op: alu, rd, rn, operand } => {
            let keeps_operands = !is_before || rd != left && !matches!(right, Operand::Reg(reg, _) if reg == rd);
            let is_same = (rn, operand) == (left, right);
            let is_swapped = operand == left.into() && right == rn.into();
            let commutes = alu.is_commutative() || FlagSet::Z.contains(live);
            let computes =
                alu as u32 == op as u32 || (alu, op) == (AluOp::Eor, CompareOp::Cmp) && FlagSet::Z.contains(live);
            keeps_operands && computes && (is_same || is_swapped && commutes)
        }
        _ => false,
    }
}

/// For an instruction that leaves the flags alone, and so is no call.
fn writes_either(inst: &mut Inst, regs: [Reg; 2]) -> bool {
    let mut writes = regs.contains(&SP) && matches!(inst.op, Op::Push(_) | Op::Pop(_));
    inst.operands(&mut |reg, role| writes |= role.is_def() && regs.contains(reg));
    writes
}

/// Looks for an instruction near the one at `at` that can set the flags in its place. Says whether there is one.
fn merge(insts: &mut Insts, at: usize, live: FlagSet) -> bool {
    let Op::Compare { op, rn, operand } = insts[at].inst.op else { return false };
    let regs = [rn, if let Operand::Reg(rm, _) = operand { rm } else { rn }];
    let end = insts.len();
    let mut search = |places: &mut dyn Iterator<Item = usize>, is_before| {
        for other in places.take(WINDOW) {
            let inst = &mut insts[other].inst;
            if does_compare(inst, (op, rn, operand), live, is_before) && (is_before || !uses_flags(inst)) {
                return Some(other);
            }
            if uses_flags(inst) || writes_either(inst, regs) {
                break;
            }
        }
        None
    };
    let found = search(&mut (0..at).rev(), true).or_else(|| search(&mut (at + 1..end), false));
    if let Some(other) = found {
        insts[other].inst.sets_flags = true;
        insts[at].inst = Inst::unreachable();
    }
    found.is_some()
}

/// Removes a test of two instructions when the flags already hold its result, and gives `UNUSED` results a register.
pub fn settle_tests(func: &mut Function) {
    for block in func.block_ids() {
        let mut insts = std::mem::take(&mut func[block].insts);
        // Where the last two instructions that wrote the flags are.
        let (mut writers, mut has_removed, mut unused) = ([None; 2], false, SmallVec::<[usize; 4]>::new());
        for at in 0..insts.len() {
            let inst = &insts[at].inst;
            if !inst.writes_flags() {
                continue;
            }
            let starts_test = matches!(inst.op, Op::Compare { .. }) && !inst.is_conditional();
            let repeats =
                |half: usize| writers[half].is_some_and(|old: usize| insts[old].inst == insts[at + half].inst);
            if starts_test && repeats(0) && repeats(1) {
                insts[at..at + 2].iter_mut().for_each(|each| each.inst = Inst::unreachable());
                has_removed = true;
            } else {
                writers = [writers[1], Some(at)];
                unused.extend((insts[at].inst.sole_result() == Some(UNUSED)).then_some(at));
            }
        }
        for at in unused {
            if let Op::Alu { rd, .. } | Op::Move { rd, .. } = &mut insts[at].inst.op {
                *rd = func.new_virtual(Class::General);
            }
        }
        if has_removed {
            remove_blanks(&mut insts);
        }
        func[block].insts = insts;
    }
}

/// Moves what stands between a compare and its reader above the compare, where it may set the flags and so be short.
pub fn close_up(insts: &mut Insts) {
    // The compare, and after it what has had to stay there.
    let mut passed = None;
    for at in 0..insts.len() {
        let inst = &insts[at].inst;
        if uses_flags(inst) || inst.kind() != Kind::Plain {
            let is_compare = matches!(inst.op, Op::Compare { .. }) || inst.sets_flags && inst.flags_read().is_empty();
            passed = (is_compare && !inst.is_conditional()).then_some(at);
            continue;
        }
        let is_arithmetic = matches!(inst.op, Op::Alu { .. } | Op::Move { .. } | Op::Shift { .. } | Op::Product { .. });
        let Some(start) = passed.filter(|&start| at - start < WINDOW && is_arithmetic) else { continue };
        let (reads, results) = insts[at].inst.core_registers();
        let is_independent = insts[start..at].iter_mut().all(|other| {
            let (its_reads, its_results) = other.inst.core_registers();
            !results.intersects(its_reads | its_results) && !reads.intersects(its_results)
        });
        if is_independent && !(reads | results).contains(SP) {
            insts[start..=at].rotate_right(1);
            passed = Some(start + 1);
        }
    }
}
