//! Ordering blocks so that the fewest jumps run, by Pettis and Hansen's chains.
//!
//! Edges are made to fall through in order of what that saves. A jump is saved outright, while a branch needs only
//! one of its two edges to fall through. That also rotates loops: a loop's chain is closed last at a branch, so the
//! latch's jump falls into the header and the test ends up at the bottom.

use cranelift_entity::EntityRef;
use minicc_ir::Block;
use minicc_ir::graph::reverse_postorder;

use crate::machine::{Instruction, Kind, MachineFunction};
use crate::sorting::{heaviest_first, rising};

/// What a taken branch costs, beside 1 for a further instruction.
const TAKEN: f32 = 0.2;
/// Chains that run less often than this per call go last.
const COLD: f32 = 0.01;

/// Reverse postorder, and then the blocks that only a label keeps.
pub(super) fn plain<I>(func: &MachineFunction<I>) -> Vec<Block> {
    let mut order = reverse_postorder(func);
    let is_shell = |block: &Block| block.index() != 0 && !func[*block].is_removed() && func[*block].preds.is_empty();
    order.extend(func.block_ids().filter(is_shell));
    order
}

pub(super) fn by_frequency<I: Instruction>(func: &MachineFunction<I>) -> Vec<Block> {
    let order = plain(func);
    let mut ranks = vec![0; func.blocks.len()];
    order.iter().enumerate().for_each(|(rank, block)| ranks[block.index()] = rank);
    let mut edges = Vec::with_capacity(2 * order.len());
    for &id in &order {
        let block = &func[id];
        let goes_back = |index: usize| ranks[block.succs[index].index()] <= ranks[id.index()];
        match block.terminator().kind() {
            Kind::Jump => edges.push((block.frequency * (1.0 + TAKEN), id, block.succs[0])),
            Kind::Branch => edges.extend([0, 1].map(|index| {
                let (own, other) = (block.edge_frequency(index), block.edge_frequency(1 - index));
                let sibling = &func[block.succs[1 - index]];
                let is_contested = goes_back(1 - index) || sibling.preds.len() > 1;
                let is_latch = goes_back(index) && sibling.loop_depth < block.loop_depth;
                let saved = match is_latch {
                    true => TAKEN * other / 2.0,
                    false => TAKEN * own + if is_contested { own.min(other) } else { 0.0 },
                };
                (saved, id, block.succs[index])
            })),
            _ => {}
        }
    }

    // Each end of a chain knows the other.
    let mut other_end: Vec<Block> = func.block_ids().collect();
    let (mut next, mut follows) = (vec![None; func.blocks.len()], vec![false; func.blocks.len()]);
    for (_, from, to) in heaviest_first(edges.iter().map(|edge| edge.0)).map(|at| edges[at]) {
        if next[from.index()].is_none() && !follows[to.index()] && other_end[from.index()] != to {
            let (head, tail) = (other_end[from.index()], other_end[to.index()]);
            (other_end[head.index()], other_end[tail.index()]) = (tail, head);
            (next[from.index()], follows[to.index()]) = (Some(to), true);
        }
    }
    let chain = |head: Block| std::iter::successors(Some(head), |block| next[block.index()]);
    let heads: Vec<Block> = order.iter().copied().filter(|block| !follows[block.index()]).collect();
    let lateness = |block: Block| (func[block].frequency < COLD, ranks[block.index()] as u32);
    let key = |&head: &Block| {
        let (is_cold, rank) = chain(head).map(lateness).fold((true, u32::MAX), |a, b| (a.0 & b.0, a.1.min(b.1)));
        u32::from(is_cold) << 31 | rank
    };
    let mut laid_out = Vec::with_capacity(order.len());
    rising(heads.iter().map(key)).for_each(|at| laid_out.extend(chain(heads[at])));
    laid_out
}
