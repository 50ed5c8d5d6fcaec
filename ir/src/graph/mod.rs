//! Orders, dominators, loops and frequencies of any control-flow graph, of IR or of machine code.

mod dominators;
mod frequency;
mod loops;

use cranelift_entity::EntityRef;

pub use dominators::Dominators;
pub use frequency::Frequencies;
pub use loops::Loops;

use crate::Block;

/// A graph whose entry is block 0.
pub trait Graph {
    fn block_count(&self) -> usize;
    fn succs(&self, block: Block) -> &[Block];
    fn preds(&self, block: Block) -> &[Block];
}

/// The reachable blocks, each before its successors but for back edges, and first successors first.
pub fn reverse_postorder(graph: &impl Graph) -> Vec<Block> {
    let mut order = Vec::with_capacity(graph.block_count());
    let mut seen = vec![false; graph.block_count()];
    let mut stack = Vec::with_capacity(graph.block_count());
    stack.push((Block::new(0), graph.succs(Block::new(0))));
    seen[0] = true;
    while let Some((block, succs)) = stack.last_mut() {
        if let Some(&succ) = succs.split_off_last() {
            if !std::mem::replace(&mut seen[succ.index()], true) {
                stack.push((succ, graph.succs(succ)));
            }
        } else {
            order.push(*block);
            stack.pop();
        }
    }
    order.reverse();
    order
}
