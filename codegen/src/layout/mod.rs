//! The control flow of allocated code: tidying it, duplicating and merging tails, and putting the blocks in order.

mod copies;
mod linearise;
mod order;
mod tails;

use minicc_ir::{Block, OptLevel};

pub(crate) use copies::remove_idle_copies;
pub(crate) use linearise::linearise;

use crate::machine::{Instruction, Kind, MachineBlock, MachineFunction};

/// How many empty blocks one edge is threaded through.
const MOST_HOPS: usize = 8;
/// Past this many, finding all predecessors again is quicker than mending them.
const MOST_SEARCHED_PREDS: usize = 16;
const DUPLICATION_ROUNDS: usize = 2;

/// Sends edges past blocks that only jump, and joins blocks that always run together. Leaves `preds` up to date.
pub fn tidy<I: Instruction>(func: &mut MachineFunction<I>) {
    for block in func.block_ids() {
        if func[block].is_removed() || func[block].terminator().kind() == Kind::ComputedJump {
            continue;
        }
        for index in 0..func[block].succs.len() {
            for _ in 0..MOST_HOPS {
                let next = &func[func[block].succs[index]];
                let only_jumps = next.insts.len() == 1 && next.terminator().kind() == Kind::Jump;
                if !only_jumps || next.has_frame != func[block].has_frame {
                    break;
                }
                func[block].succs[index] = next.succs[0];
            }
        }
        let block = &mut func[block];
        if block.terminator().kind() == Kind::Branch && block.succs[0] == block.succs[1] {
            block.insts.last_mut().expect("a terminator").inst = I::jump();
            block.succs.truncate(1);
            block.chances = [1.0][..].into();
        }
    }
    func.find_preds();
    let mut has_stale_preds = false;
    for block in func.block_ids() {
        while let Some(next) = jump_target(func, block).filter(|&next| can_absorb(func, block, next)) {
            let absorbed = std::mem::replace(&mut func[next], MachineBlock::new(0.0, 0));
            for &succ in &absorbed.succs {
                let preds = &mut func[succ].preds;
                match preds.iter_mut().take(MOST_SEARCHED_PREDS).find(|pred| **pred == next) {
                    Some(pred) => *pred = block,
                    None => has_stale_preds = true,
                }
            }
            replace_jump(&mut func[block], absorbed);
        }
    }
    if has_stale_preds {
        func.find_preds();
    }
}

fn jump_target<I: Instruction>(func: &MachineFunction<I>, block: Block) -> Option<Block> {
    (!func[block].is_removed() && func[block].terminator().kind() == Kind::Jump).then(|| func[block].succs[0])
}

fn can_absorb<I>(func: &MachineFunction<I>, block: Block, next: Block) -> bool {
    let (first, second) = (&func[block], &func[next]);
    second.preds.len() == 1 && next != block && second.label.is_none() && first.has_frame == second.has_frame
}

/// Replaces the jump that ends `block` with its target.
fn replace_jump<I>(block: &mut MachineBlock<I>, mut target: MachineBlock<I>) {
    block.insts.pop();
    block.insts.append(&mut target.insts);
    (block.succs, block.chances) = (target.succs, target.chances);
}

/// The blocks in their final order, with `preds` up to date. Unless at `-O0`, the function must be tidy.
pub(crate) fn lay_out<I: Instruction>(func: &mut MachineFunction<I>, level: OptLevel) -> Vec<Block> {
    if level == OptLevel::O0 {
        func.find_preds();
        return order::plain(func);
    }
    if tails::merge_returns(func, level == OptLevel::Os) {
        tidy(func);
    }
    if tails::merge_jumps(func, level == OptLevel::Os) {
        tidy(func);
    }
    if func.blocks.len() == 1 {
        return func.block_ids().collect();
    }
    let mut budget = tails::budget(func);
    let mut order = order::by_frequency(func);
    // A new order leaves new jumps.
    for _ in 0..DUPLICATION_ROUNDS {
        if !tails::duplicate(func, &order, level == OptLevel::Os, &mut budget) {
            break;
        }
        tidy(func);
        order = order::by_frequency(func);
    }
    order
}
