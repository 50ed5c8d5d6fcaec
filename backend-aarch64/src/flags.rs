//! Letting arithmetic set the flags in place of a compare, while the code is in SSA form.
//!
//! ```text
//! sub t, a, b;  cmp a, b   →   subs t, a, b          add t, a, b;  tst t, t   →   adds t, a, b
//! ```
//!
//! Selection writes `tst t, t` when only N and Z will be read, so the other flags do not matter there.

use minicc_codegen::machine::{FlagUse, Instruction, Located};
use minicc_codegen::pairs::remove_blanks;

use crate::inst::{AluOp, Imm12, Inst, Operand, SP, ZR};

/// How far from a compare its partner is looked for.
const WINDOW: usize = 16;

pub fn merge_compares(insts: &mut Vec<Located<Inst>>) {
    let mut has_merged = false;
    for at in 0..insts.len() {
        let Inst::Alu { op, size, to: ZR, a, b } = insts[at].inst else { continue };
        let tests_result = op == AluOp::Ands && b == a.into();
        let is_partner = |inst: &Inst| match *inst {
            Inst::Alu { op: other, size: its_size, to, a: its_a, b: its_b }
                if its_size == size && to.is_virtual() && its_a != SP =>
            {
                let flagged = other.setting_flags();
                if tests_result { to == a && flagged.is_some() } else { (flagged, its_a, its_b) == (Some(op), a, b) }
            }
            _ => false,
        };
        // An earlier partner sets the flags early, so nothing between may touch them. A later one just moves up.
        let before = (0..at)
            .rev()
            .take(WINDOW)
            .find(|&it| is_partner(&insts[it].inst) || insts[it].inst.flag_use() != FlagUse::None);
        let after = || (at + 1..insts.len()).take(WINDOW).find(|&it| is_partner(&insts[it].inst));
        let Some(partner) = before.filter(|&it| is_partner(&insts[it].inst)).or_else(after) else {
            if tests_result {
                insts[at].inst = Inst::alu(AluOp::Subs, size, ZR, a, Operand::Imm(Imm12::ZERO));
            }
            continue;
        };
        if let Inst::Alu { op, .. } = &mut insts[partner].inst {
            if partner > at && op.sets_flags() {
                continue;
            }
            *op = op.setting_flags().expect("a partner can set the flags");
        }
        if partner > at {
            insts.swap(at, partner);
        }
        insts[at.max(partner)].inst = Inst::Unreachable;
        has_merged = true;
    }
    if has_merged {
        remove_blanks(insts);
    }
}
