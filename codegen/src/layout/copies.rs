//! Removing copies whose destination holds the value already, as happens when two phis on a path take the same operand.

use cranelift_entity::EntityRef;
use minicc_ir::Block;

use crate::machine::{FlagUse, Instruction, Kind, Located, MachineFunction, Reg, RegSet};

/// The most pairs of registers that are remembered to be equal.
const MOST_PAIRS: usize = 16;

/// `order` is the reverse postorder from before allocation, which has added only blocks that lead to joins.
pub(crate) fn remove_idle_copies<I: Instruction>(func: &mut MachineFunction<I>, order: &[Block]) {
    // Pairs of general registers that hold the same: now, and at the end of each block.
    let (mut known, mut at_exits) = (Vec::with_capacity(MOST_PAIRS), Vec::with_capacity(func.blocks.len()));
    let mut ranges = vec![0..0; func.blocks.len()];
    let added = func.block_ids().skip(order.iter().max().map_or(0, |last| last.index() + 1));
    for id in order.iter().copied().chain(added) {
        let block = &mut func[id];
        if let [only] = block.preds[..] {
            known.extend_from_slice(&at_exits[ranges[only.index()].clone()]);
        }
        block.insts.retain_mut(|each| {
            let copy = each.inst.as_copy();
            let pair = copy.map_or(RegSet::EMPTY, |(to, from)| RegSet::of(to) | RegSet::of(from));
            if copy.is_some_and(|(to, from)| to == from || known.contains(&pair)) {
                return false;
            }
            if !known.is_empty() {
                let written = touched(&mut each.inst, true) | each.inst.clobbers();
                known.retain(|pair| !pair.intersects(written));
            }
            if copy.is_some() && known.len() < MOST_PAIRS && (pair & RegSet::GENERAL).len() == 2 {
                known.push(pair);
            }
            true
        });
        ranges[id.index()] = at_exits.len()..at_exits.len() + known.len();
        at_exits.append(&mut known);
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
