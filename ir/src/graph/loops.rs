//! The forest of natural loops. A cycle with several entries is not a loop here.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};

use super::{Dominators, Graph};
use crate::{Block, Loop};

#[derive(Clone, Debug, Default)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<PackedOption<Loop>>,
    order: Vec<Block>,
    place: Vec<u32>,
    irreducible: bool,
}

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    /// Its range of `order`.
    start: u32,
    len: u32,
    has_children: bool,
}

impl Loops {
    pub fn new(graph: &impl Graph, dominators: &Dominators) -> Self {
        let mut this = Self { innermost: vec![None.into(); graph.block_count()], ..Self::default() };
        this.discover(graph, dominators);
        this.lay_out(dominators);
        this
    }

    /// Walks back from each header's latches, inner headers first, adopting the loops met on the way.
    fn discover(&mut self, graph: &impl Graph, dominators: &Dominators) {
        let mut outermost = PrimaryMap::<Loop, Loop>::new();
        let mut stack = Vec::new();
        for edges in dominators.retreating_edges().chunk_by(|a, b| a.1 == b.1).rev() {
            let header = edges[0].1;
            for &(latch, _) in edges {
                if dominators.dominates(header, latch) { stack.push(latch) } else { self.irreducible = true }
            }
            if stack.is_empty() {
                continue;
            }
            let id =
                self.loops.push(LoopData { header, parent: None, depth: 1, start: 0, len: 1, has_children: false });
            outermost.push(id);
            self.innermost[header.index()] = id.into();
            while let Some(block) = stack.pop() {
                let Some(mut inner) = self.loop_of(block) else {
                    self.innermost[block.index()] = id.into();
                    self.loops[id].len += 1;
                    stack.extend(graph.preds(block).iter().filter(|&&pred| dominators.is_reachable(pred)));
                    continue;
                };
                while outermost[inner] != inner {
                    inner = std::mem::replace(&mut outermost[inner], id);
                }
                if inner != id {
                    outermost[inner] = id;
                    self.loops[inner].parent = Some(id);
                    self.loops[id].len += self.loops[inner].len;
                    self.loops[id].has_children = true;
                    let entries = graph.preds(self.header(inner));
                    stack.extend(entries.iter().filter(|&&pred| dominators.is_reachable(pred)));
                }
            }
        }
    }

    fn lay_out(&mut self, dominators: &Dominators) {
        self.order = dominators.order().to_vec();
        self.place = vec![u32::MAX; self.innermost.len()];
        if self.loops.is_empty() {
            return self.order.iter().zip(0..).for_each(|(block, place)| self.place[block.index()] = place);
        }
        let (mut next_outside, mut next_inside) = (0, vec![0; self.loops.len()]);
        for &block in dominators.order() {
            let mut take = |within: Option<Loop>, len: u32| {
                let next = within.map_or(&mut next_outside, |id| &mut next_inside[id.index()]);
                std::mem::replace(next, *next + len)
            };
            let place = match self.loop_of(block) {
                Some(id) if self.header(id) == block => {
                    let LoopData { parent, len, .. } = self.loops[id];
                    self.loops[id].start = take(parent, len);
                    self.loops[id].depth = parent.map_or(1, |parent| self.depth(parent) + 1);
                    next_inside[id.index()] = self.loops[id].start + 1;
                    self.loops[id].start
                }
                within => take(within, 1),
            };
            self.place[block.index()] = place;
            self.order[place as usize] = block;
        }
    }

    /// The loops, each before the one that contains it.
    pub fn inner_first(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// Whether some cycle can be entered at more than one block.
    pub fn is_irreducible(&self) -> bool {
        self.irreducible
    }

    /// The reachable blocks in a reverse postorder that keeps each loop together.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A reachable block's place in `order`.
    #[inline]
    pub fn place(&self, block: Block) -> u32 {
        self.place[block.index()]
    }

    /// The innermost loop around a block. `None` also for blocks that were added since.
    #[inline]
    pub fn loop_of(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block.index())?.expand()
    }

    /// The loop that a block is the header of.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.loop_of(block).filter(|&id| self.header(id) == block)
    }

    /// How many loops are around a block.
    pub fn block_depth(&self, block: Block) -> u32 {
        self.loop_of(block).map_or(0, |id| self.depth(id))
    }

    #[inline]
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    /// One for an outermost loop.
    pub fn depth(&self, id: Loop) -> u32 {
        self.loops[id].depth
    }

    pub fn is_innermost(&self, id: Loop) -> bool {
        !self.loops[id].has_children
    }

    /// A loop's blocks, those of inner loops included, in reverse postorder.
    pub fn blocks(&self, id: Loop) -> &[Block] {
        &self.order[self.loops[id].start as usize..][..self.loops[id].len as usize]
    }

    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.place.get(block.index()).is_some_and(|place| place.wrapping_sub(self.loops[id].start) < self.loops[id].len)
    }

    /// The edges that leave a loop.
    pub fn exits<'a>(&'a self, graph: &'a impl Graph, id: Loop) -> impl Iterator<Item = (Block, Block)> + 'a {
        let edges = self.blocks(id).iter().flat_map(|&from| graph.succs(from).iter().map(move |&to| (from, to)));
        edges.filter(move |&(_, to)| !self.contains(id, to))
    }
}
