//! Merging the ends of blocks where code is large or cold, and duplicating them where a jump is hot.

use cranelift_entity::packed_option::PackedOption;
use minicc_ir::{Block, Value};
use rustc_hash::FxHashMap;

use super::{append_copy, jump_target};
use crate::machine::{Instruction, Kind, Located, MachineBlock, MachineFunction};

/// The most instructions that are copied to save a jump: of a return, an interpreter's dispatch, and a hot test.
const LONGEST_RETURN: usize = 8;
const LONGEST_DISPATCH: usize = 12;
const LONGEST_TEST: usize = 8;
/// How often a jump must run per call for a return, or for a test, to be copied in its place.
const HOT_RETURN: f32 = 0.15;
const HOT_TEST: f32 = 1.5;
/// Tails are merged in blocks that run less often than this, when code is otherwise tuned for speed.
const COLD_TAIL: f32 = 0.02;
/// How many others with the same last instruction a block is compared with.
const MOST_COMPARISONS: usize = 8;

fn split_off_tail<I: Instruction>(func: &mut MachineFunction<I>, id: Block, length: usize) -> Block {
    let block = &mut func[id];
    let mut tail = MachineBlock::new(block.frequency, block.loop_depth);
    tail.insts = block.insts.split_off(block.insts.len() - length);
    (tail.succs, tail.chances, tail.has_frame) = (block.succs.clone(), block.chances.clone(), block.has_frame);
    let origin = tail.insts[0].origin;
    let tail = func.add_block(tail);
    end_with_jump(&mut func[id], tail, origin);
    tail
}

fn end_with_jump<I: Instruction>(block: &mut MachineBlock<I>, to: Block, origin: PackedOption<Value>) {
    block.insts.push(Located { inst: I::jump(), origin });
    (block.succs, block.chances) = ([to][..].into(), [1.0][..].into());
}

/// Makes `block` jump to `tail`, which is the same as its last instructions.
fn share_tail<I: Instruction>(func: &mut MachineFunction<I>, block: Block, tail: Block) {
    let kept = func[block].insts.len() - func[tail].insts.len();
    let origin = func[block].insts[kept].origin;
    func[block].insts.truncate(kept);
    end_with_jump(&mut func[block], tail, origin);
    func[tail].frequency += func[block].frequency;
}

pub(super) fn merge<I: Instruction>(func: &mut MachineFunction<I>, for_size: bool) {
    merge_returns(func, for_size);
    super::tidy(func);
    merge_jumps(func, for_size);
}

/// Leaves one copy of each return that has an epilogue.
fn merge_returns<I: Instruction>(func: &mut MachineFunction<I>, for_size: bool) {
    let mut shared = FxHashMap::default();
    for id in func.block_ids() {
        let block = &func[id];
        if block.is_removed() || block.terminator().kind() != Kind::Return {
            continue;
        }
        if for_size || block.has_frame && func.frame.is_needed() || block.insts.len() == 1 {
            let key = (block.has_frame, block.terminator().clone());
            match shared.get(&key) {
                Some(&tail) => share_tail(func, id, tail),
                None => _ = shared.insert(key, split_off_tail(func, id, 1)),
            }
        }
    }
}

/// Where blocks that jump to one place end alike, leaves one copy of what they have in common.
fn merge_jumps<I: Instruction>(func: &mut MachineFunction<I>, for_size: bool) {
    let mut alike = FxHashMap::<_, Vec<Block>>::default();
    for id in func.block_ids() {
        let Some(target) = jump_target(func, id).filter(|_| for_size || func[id].frequency < COLD_TAIL) else {
            continue;
        };
        let [.., last, _] = &func[id].insts[..] else { continue };
        let others = alike.entry((target, func[id].has_frame, last.inst.clone())).or_default();
        let common = |other: Block| {
            let pairs = func[id].insts.iter().rev().zip(func[other].insts.iter().rev());
            pairs.take_while(|(a, b)| a.inst == b.inst && a.inst.kind() != Kind::Opaque).count()
        };
        let best = others.iter().enumerate().rev().take(MOST_COMPARISONS).map(|(at, &other)| (common(other), at)).max();
        match best.filter(|&(length, _)| length > 1) {
            Some((length, at)) => {
                // What is left of the other may be a lone jump, which `tidy` then threads.
                others[at] = split_off_tail(func, others[at], length);
                share_tail(func, id, others[at]);
            }
            None => others.push(id),
        }
    }
}

/// Replaces the jumps that `order` leaves by copies of their targets, where that pays. Says whether it did.
pub(super) fn duplicate<I: Instruction>(func: &mut MachineFunction<I>, order: &[Block], for_size: bool) -> bool {
    let size: usize = func.blocks.iter().map(|block| block.insts.len()).sum();
    let is_jump =
        |(at, &id): (usize, &Block)| jump_target(func, id).filter(|to| order.get(at + 1) != Some(to)).map(|_| id);
    let mut jumps: Vec<Block> = order.iter().enumerate().filter_map(is_jump).collect();
    jumps.sort_by(|&a, &b| func[b].frequency.total_cmp(&func[a].frequency));
    let (mut budget, mut changed) = (size / 4 + 2 * LONGEST_DISPATCH, false);
    for id in jumps {
        let target = func[id].succs[0];
        let (block, tail) = (&func[id], &func[target]);
        let is_framed = tail.has_frame && func.frame.is_needed();
        let epilogue = if is_framed { func.frame.saved.len().div_ceil(4) as usize + 1 } else { 0 };
        let (length, longest) = match tail.terminator().kind() {
            Kind::Return if !is_framed && tail.insts.len() == 1 => (0, 0),
            _ if for_size => continue,
            Kind::Return if block.frequency >= HOT_RETURN => (tail.insts.len() + epilogue, LONGEST_RETURN),
            // Each copy has its own history in the branch predictor.
            Kind::ComputedJump if tail.succs.len() <= 512 => (tail.insts.len().saturating_sub(LONGEST_DISPATCH), 0),
            Kind::Table if block.loop_depth > 0 && tail.succs.len() <= 512 => (tail.insts.len(), LONGEST_DISPATCH),
            Kind::Branch
                if block.frequency >= HOT_TEST || block.frequency >= tail.frequency / 16.0 && block.loop_depth > 0 =>
            {
                (tail.insts.len(), LONGEST_TEST)
            }
            _ => continue,
        };
        let can_copy = target != id && block.has_frame == tail.has_frame;
        if can_copy && length <= longest.min(budget) && tail.insts.iter().all(|each| each.inst.kind() != Kind::Opaque) {
            budget -= length;
            func[target].frequency = (func[target].frequency - func[id].frequency).max(func[target].frequency / 16.0);
            append_copy(func, id, target);
            changed = true;
        }
    }
    changed
}
