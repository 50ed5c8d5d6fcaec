//! Merging the ends of blocks where code is large or cold, and duplicating them where a jump is hot.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use minicc_ir::{Block, Value};
use rustc_hash::FxHashMap;

use super::{jump_target, replace_jump};
use crate::machine::{Instruction, Kind, Located, MachineBlock, MachineFunction};
use crate::sorting::rising;

/// The most instructions that are copied to save a jump: of a return, an interpreter's dispatch, and a hot test.
const LONGEST_RETURN: usize = 8;
const LONGEST_DISPATCH: usize = 12;
const LONGEST_TEST: usize = 8;
const MOST_COPIED_EDGES: usize = 512;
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

/// Leaves one copy of each return that has an epilogue. Says whether there were more.
pub(super) fn merge_returns<I: Instruction>(func: &mut MachineFunction<I>, for_size: bool) -> bool {
    let is_shared = |&id: &Block| {
        let block = &func[id];
        block.succs.is_empty()
            && !block.is_removed()
            && block.terminator().kind() == Kind::Return
            && (for_size || block.has_frame && func.frame.is_needed() || block.insts.len() == 1)
    };
    let returns: Vec<_> = func.block_ids().filter(is_shared).collect();
    let (mut shared, count) = (FxHashMap::default(), func.blocks.len());
    for &id in returns.iter().filter(|_| returns.len() > 1) {
        let (first, tail) = shared.entry((func[id].has_frame, func[id].terminator().clone())).or_insert((id, None));
        if *first != id {
            let tail = *tail.get_or_insert_with(|| split_off_tail(func, *first, 1));
            share_tail(func, id, tail);
        }
    }
    func.blocks.len() > count
}

/// Where blocks that jump to one place end alike, leaves one copy of what they have in common. Says whether it did.
pub(super) fn merge_jumps<I: Instruction>(func: &mut MachineFunction<I>, for_size: bool) -> bool {
    let count = func.blocks.len();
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
    func.blocks.len() > count
}

/// The edges that `order` leaves to a jump, as blocks and indices into their successors, hottest last.
fn jumps<I: Instruction>(func: &MachineFunction<I>, order: &[Block]) -> Vec<(Block, usize)> {
    let jump = |(at, &id): (usize, &Block)| {
        let block = &func[id];
        match block.terminator().kind() {
            _ if order.get(at + 1).is_some_and(|next| block.succs.contains(next)) => None,
            Kind::Jump => Some((id, 0)),
            Kind::Branch => Some((id, usize::from(block.chances[1] <= block.chances[0]))),
            _ => None,
        }
    };
    let jumps: Vec<_> = order.iter().enumerate().filter_map(jump).collect();
    rising(jumps.iter().map(|&(id, index)| func[id].edge_frequency(index).to_bits())).map(|at| jumps[at]).collect()
}

/// What a copy of `tail` counts against the budget, if a jump that runs this often is worth one.
fn copy_cost<I: Instruction>(
    func: &MachineFunction<I>,
    tail: &MachineBlock<I>,
    frequency: f32,
    is_in_cycle: bool,
) -> Option<usize> {
    let length = tail.insts.len();
    let (cost, longest) = match tail.terminator().kind() {
        Kind::Return if frequency >= HOT_RETURN => {
            (length + func.frame.saved.len().div_ceil(4) as usize + 1, LONGEST_RETURN)
        }
        _ if tail.succs.len() > MOST_COPIED_EDGES => return None,
        // The jump at the end of the copy is replaced next.
        Kind::Jump if func[tail.succs[0]].terminator().kind() == Kind::ComputedJump => (length, LONGEST_TEST),
        // Each copy has its own history in the branch predictor.
        Kind::ComputedJump => (length.saturating_sub(LONGEST_DISPATCH), 0),
        // A larger instruction has its table with it.
        Kind::Table if is_in_cycle && tail.terminator().size(0) <= 4 => (length, LONGEST_DISPATCH),
        Kind::Branch if frequency >= HOT_TEST || is_in_cycle && frequency >= tail.frequency / 16.0 => {
            (length, LONGEST_TEST)
        }
        _ => return None,
    };
    (cost <= longest && tail.insts.iter().all(|each| each.inst.kind() != Kind::Opaque)).then_some(cost)
}

/// How many instructions duplication may add to a function.
pub(super) fn budget<I>(func: &MachineFunction<I>) -> usize {
    func.blocks.iter().map(|block| block.insts.len()).sum::<usize>() / 8 + 2 * LONGEST_DISPATCH
}

/// Replaces the jumps that `order` leaves by copies of their targets, where that pays. Says whether it did.
pub(super) fn duplicate<I: Instruction>(
    func: &mut MachineFunction<I>,
    order: &[Block],
    for_size: bool,
    budget: &mut usize,
) -> bool {
    let mut places = vec![0; func.blocks.len()];
    order.iter().enumerate().for_each(|(place, block)| places[block.index()] = place);
    let mut changed = false;
    let mut jumps = jumps(func, order);
    while let Some((mut id, index)) = jumps.pop() {
        let (target, frequency) = (func[id].succs[index], func[id].edge_frequency(index));
        let (block, tail) = (&func[id], &func[target]);
        let is_bare_return = tail.insts.len() == 1
            && tail.terminator().kind() == Kind::Return
            && !(tail.has_frame && func.frame.is_needed());
        // An irreducible cycle has no depth, but its latch jumps a short way back.
        let goes_back = places[id.index()].checked_sub(places[target.index()]).is_some_and(|distance| distance < 4);
        let is_in_cycle = block.loop_depth > 0 || goes_back;
        let cost =
            if is_bare_return { Some(0) } else { copy_cost(func, tail, frequency, is_in_cycle).filter(|_| !for_size) };
        let Some(cost) = cost.filter(|&cost| cost <= *budget && target != id && block.has_frame == tail.has_frame)
        else {
            continue;
        };
        if block.succs.len() > 1 {
            let mut middle =
                MachineBlock { has_frame: block.has_frame, ..MachineBlock::new(frequency, block.loop_depth) };
            end_with_jump(&mut middle, target, None.into());
            let middle = func.add_block(middle);
            func[std::mem::replace(&mut id, middle)].succs[index] = middle;
        }
        func[target].frequency = (func[target].frequency - frequency).max(func[target].frequency / 16.0);
        let copy = func[target].clone();
        replace_jump(&mut func[id], copy);
        jumps.extend(jump_target(func, id).map(|_| (id, 0)));
        (*budget, changed) = (*budget - cost, true);
    }
    changed
}
