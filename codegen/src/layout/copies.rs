//! Removing copies whose destination holds the value already, as happens when two phis on a path take the same operand.

use cranelift_entity::EntityRef;
use minicc_ir::graph::reverse_postorder;
use smallvec::SmallVec;

use crate::machine::{FlagUse, Instruction, Kind, Located, MachineFunction, Reg, RegSet};

/// Pairs of general registers that hold the same.
type Equalities = SmallVec<[RegSet; 4]>;

pub(crate) fn remove_idle_copies<I: Instruction>(func: &mut MachineFunction<I>) {
    let mut at_exit = vec![Equalities::new(); func.blocks.len()];
    for id in reverse_postorder(func) {
        let block = &mut func[id];
        let mut known = if let [only] = block.preds[..] { at_exit[only.index()].clone() } else { Equalities::new() };
        block.insts.retain_mut(|each| {
            let copied = each.inst.as_copy().map(|(to, from)| RegSet::of(to) | RegSet::of(from));
            if each.inst.as_copy().is_some_and(|(to, from)| to == from)
                || copied.is_some_and(|pair| known.contains(&pair))
            {
                return false;
            }
            if !known.is_empty() {
                let written = touched(&mut each.inst, true) | each.inst.clobbers();
                known.retain(|pair| !pair.intersects(written));
            }
            known.extend(copied.filter(|&pair| (pair & RegSet::GENERAL).len() == 2));
            true
        });
        at_exit[id.index()] = known;
        keep_compare_at_branch(&mut block.insts);
    }
}

fn touched<I: Instruction>(inst: &mut I, written: bool) -> RegSet {
    let mut regs = RegSet::EMPTY;
    inst.operands(&mut |reg: &mut Reg, role| {
        regs |= if role.is_def() == written { RegSet::of(*reg) } else { RegSet::EMPTY }
    });
    regs
}

/// Cores fuse a compare with the branch just after it, so what has come between them moves up if it can.
fn keep_compare_at_branch<I: Instruction>(insts: &mut [Located<I>]) {
    let Some((branch, body)) = insts.split_last_mut().filter(|(last, _)| last.inst.kind() == Kind::Branch) else {
        return;
    };
    let Some(at) = body.iter().rposition(|each| !each.inst.is_pure()) else { return };
    if branch.inst.flag_use() == FlagUse::Reads && body[at].inst.flag_use() == FlagUse::Compares {
        let read = touched(&mut body[at].inst, false);
        let is_general = !read.intersects(RegSet::FLOAT);
        if is_general && body[at + 1..].iter_mut().all(|each| !touched(&mut each.inst, true).intersects(read)) {
            body[at..].rotate_left(1);
        }
    }
}
