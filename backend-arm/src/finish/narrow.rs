//! Makes instructions 16 bits long where nothing needs the flags that the short forms set, forms `cbz`, and puts an
//! `it` before each run of up to four instructions on one condition and its opposite.

use minicc_codegen::code::{Code, Item};
use minicc_codegen::machine::{Instruction, Kind, Label};

use crate::inst::*;

/// Rebuilds the code after `start`.
pub fn narrow(code: &mut Code<Inst>, start: Inst) {
    let live_after = live_flags(code);
    let mut is_passed = vec![false; code.labels.len()];
    let mut items = Vec::with_capacity(code.items.len() + code.items.len() / 8 + 16);
    let mut last_it = None;
    items.push(Item::Inst(start, None.into()));
    for (mut item, live) in code.items.drain(..).zip(live_after) {
        match &mut item {
            Item::Label(label) => is_passed[label.0 as usize] = true,
            Item::Inst(inst, origin) => {
                if let Some(Item::Inst(previous, _)) = items.last()
                    && let Some(both) = fused(previous, inst, |target| live.is_empty() && !is_passed[target.0 as usize])
                {
                    inst.op = both;
                    items.pop();
                }
                shorten(inst, live);
                if inst.is_conditional() && !last_it.is_some_and(|at| lengthen_it_block(&mut items[at..], inst.cond)) {
                    last_it = Some(items.len());
                    items.push(Item::Inst(Op::IfThen { first: inst.cond, mask: 8 }.into(), *origin));
                }
            }
            _ => {}
        }
        items.push(item);
    }
    code.items = items;
}

/// Given an `it` and all that follows it, makes room in its block for one more instruction if it can.
fn lengthen_it_block(items: &mut [Item<Inst>], cond: Cond) -> bool {
    let [Item::Inst(Inst { op: Op::IfThen { first, mask }, .. }, _), rest @ ..] = items else { return false };
    let count = 4 - mask.trailing_zeros() as usize;
    let fits = count < 4 && rest.len() == count && [*first, first.inverse()].contains(&cond);
    if fits {
        // The bit that ends the block makes way for the condition's lowest.
        *mask = *mask & !(16 >> count) | (cond as u8 & 1) << (4 - count) | 8 >> count;
    }
    fits
}

/// One instruction that does the work of a jump and of what comes before it.
fn fused(first: &Inst, jump: &Inst, suits_cbz: impl FnOnce(Label) -> bool) -> Option<Op> {
    match (&first.op, &jump.op) {
        (
            &Op::Compare { op: CompareOp::Cmp, rn, operand: Operand::ZERO },
            &Op::Branch { cond: cond @ (Cond::Eq | Cond::Ne), target, .. },
        ) => (is_low(rn) && !first.is_conditional() && suits_cbz(target)).then_some(Op::BranchOnZero {
            cond,
            rn,
            target,
            is_far: false,
        }),
        // Loading the program counter needs an aligned address, and the Thumb bit that every label's address has.
        (
            &Op::Memory { is_load: true, width: Width::Word, rt, address, may_merge: true },
            &Op::ComputedJump { rm, is_last_use: true },
        ) if rt == rm && !first.is_conditional() => Some(Inst::load(Width::Word, PC, address).op),
        _ => None,
    }
}

/// The flags that are live after each item, on any way out of it.
fn live_flags(code: &Code<Inst>) -> Vec<FlagSet> {
    let mut after = vec![FlagSet::empty(); code.items.len()];
    let mut at_label = vec![FlagSet::empty(); code.labels.len()];
    // Flags seldom cross a label, so one pass is usually all.
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        let mut live = FlagSet::empty();
        for (item, after) in code.items.iter().zip(&mut after).rev() {
            match item {
                Item::Label(label) => has_changed |= std::mem::replace(&mut at_label[label.0 as usize], live) != live,
                Item::Inst(inst, _) => {
                    *after = match inst.op {
                        Op::Branch { cond: Cond::Always, target, .. } => at_label[target.0 as usize],
                        Op::Branch { target, .. } => live | at_label[target.0 as usize],
                        _ if inst.kind() == Kind::Plain => live,
                        _ => FlagSet::empty(),
                    };
                    live = inst.flags_live_before(*after);
                }
                _ => {}
            }
        }
    }
    after
}

fn shorten(inst: &mut Inst, live: FlagSet) {
    match &mut inst.op {
        Op::Alu { op, rd, rn, operand: Operand::Reg(rm, Shift::NONE) } if op.is_commutative() && rd == rm => {
            // Only the first operand of the wide form may be the stack pointer.
            if *rn != SP || !inst.sets_flags {
                std::mem::swap(rn, rm);
            }
        }
        Op::Product { op: ProductOp::Mul, rd, rn, rm } if rd == rn => std::mem::swap(rn, rm),
        Op::Alu { .. } | Op::Move { .. } | Op::Shift { .. } | Op::Product { op: ProductOp::Mul, .. } => {}
        _ => return,
    }
    if !inst.sets_flags && !inst.is_conditional() && !inst.is_narrow() && !inst.flags_affected().intersects(live) {
        inst.sets_flags = true;
        inst.sets_flags = inst.is_narrow();
    }
}
