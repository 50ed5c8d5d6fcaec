//! Machine functions, and the traits by which a back end describes its instructions and its target.
//!
//! Until register allocation a machine function is in SSA form. Every block ends with its one terminator, which names
//! no labels: they come from `MachineBlock::succs` when the blocks are laid out. Constants and addresses are in no
//! block. Each is a `Recipe`, which the allocator runs wherever the value is best made.

mod condition;
mod opcodes;
mod operands;
mod reg;
mod target;

use std::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use minicc_ir::graph::Graph;
use minicc_ir::{Block, Global, Value};
use smallvec::SmallVec;

pub use condition::Cond;
pub use operands::*;
pub use reg::*;
pub use target::*;

use crate::frame::Frame;

pub struct MachineFunction<I> {
    pub global: Global,
    /// Block 0 is the entry. A block without instructions has been removed.
    pub blocks: Vec<MachineBlock<I>>,
    pub virtuals: Vec<Virtual>,
    pub recipes: Vec<Recipe<I>>,
    /// Virtual registers, and the physical ones in which they arrive.
    pub params: Vec<(Reg, Reg)>,
    /// For each jump table, the index into its block's successors of each entry.
    pub tables: Vec<Vec<u32>>,
    pub frame: Frame,
    /// Whether any block reads flags that another has set.
    pub flags_cross_edges: bool,
}

#[derive(Clone)]
pub struct MachineBlock<I> {
    pub phis: Vec<Phi>,
    pub insts: Vec<Located<I>>,
    /// After allocation a block may be here more than once.
    pub succs: SmallVec<[Block; 2]>,
    /// The chance of going to each of `succs`.
    pub chances: SmallVec<[f32; 2]>,
    /// After allocation, only as good as the last `find_preds`.
    pub preds: SmallVec<[Block; 4]>,
    pub frequency: f32,
    pub loop_depth: u32,
    /// Set when its address is taken.
    pub label: Option<Label>,
    /// Whether the frame is there while the block runs. Known after allocation.
    pub has_frame: bool,
}

#[derive(Clone, Debug)]
pub struct Phi {
    pub result: Reg,
    /// One per predecessor.
    pub args: SmallVec<[Reg; 4]>,
}

/// An instruction, and the IR instruction that it serves.
#[derive(Clone, Debug)]
pub struct Located<I> {
    pub inst: I,
    pub origin: PackedOption<Value>,
}

#[derive(Clone, Copy, Debug)]
pub struct Virtual {
    pub class: Class,
    /// An index into `MachineFunction::recipes`, for a register that no instruction defines.
    pub recipe: Option<u32>,
}

/// How to make a value anywhere, from no other register and without touching the flags.
#[derive(Clone, Debug)]
pub struct Recipe<I> {
    /// Defines `Reg::PENDING`. `None` for an arbitrary value.
    pub inst: Option<I>,
    /// In instructions.
    pub cost: u8,
}

impl<I> MachineBlock<I> {
    pub fn new(frequency: f32, loop_depth: u32) -> Self {
        let (phis, insts, succs, chances, preds) = Default::default();
        Self { phis, insts, succs, chances, preds, frequency, loop_depth, label: None, has_frame: true }
    }

    pub fn is_removed(&self) -> bool {
        self.insts.is_empty()
    }

    pub fn terminator(&self) -> &I {
        &self.insts.last().expect("a removed block").inst
    }

    pub fn edge_frequency(&self, index: usize) -> f32 {
        self.frequency * self.chances[index]
    }
}

impl<I> MachineFunction<I> {
    pub fn new_virtual(&mut self, class: Class) -> Reg {
        self.virtuals.push(Virtual { class, recipe: None });
        Reg::virtual_number(self.virtuals.len() - 1)
    }

    pub fn add_block(&mut self, block: MachineBlock<I>) -> Block {
        self.blocks.push(block);
        Block::new(self.blocks.len() - 1)
    }

    /// The ids of all blocks, removed ones too.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<I> {
        (0..self.blocks.len()).map(Block::new)
    }

    /// Removes the blocks that neither control nor a label reaches, and brings the rest's `preds` up to date.
    pub fn find_preds(&mut self) {
        let mut stack = Vec::with_capacity(self.blocks.len());
        let mut reached = vec![false; self.blocks.len()];
        for (index, block) in self.blocks.iter_mut().enumerate() {
            block.preds.clear();
            if index == 0 || block.label.is_some() {
                reached[index] = true;
                stack.push(Block::new(index));
            }
        }
        let mut count = 0;
        while let Some(block) = stack.pop() {
            let succs = std::mem::take(&mut self[block].succs);
            for &succ in &succs {
                self[succ].preds.push(block);
                if !std::mem::replace(&mut reached[succ.index()], true) {
                    stack.push(succ);
                }
            }
            (self[block].succs, count) = (succs, count + 1);
        }
        if count < self.blocks.len() {
            for (block, _) in self.blocks.iter_mut().zip(reached).filter(|(_, reached)| !reached) {
                block.insts.clear();
                block.succs.clear();
            }
        }
    }
}

impl<I> Index<Block> for MachineFunction<I> {
    type Output = MachineBlock<I>;
    fn index(&self, block: Block) -> &MachineBlock<I> {
        &self.blocks[block.index()]
    }
}

impl<I> IndexMut<Block> for MachineFunction<I> {
    fn index_mut(&mut self, block: Block) -> &mut MachineBlock<I> {
        &mut self.blocks[block.index()]
    }
}

impl<I> Graph for MachineFunction<I> {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn succs(&self, block: Block) -> &[Block] {
        &self[block].succs
    }

    fn preds(&self, block: Block) -> &[Block] {
        &self[block].preds
    }
}
