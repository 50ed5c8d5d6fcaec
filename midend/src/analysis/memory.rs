//! The memory effects of each block, in order, worked out when first asked for.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use minicc_ir::{Block, Function, Value};

use super::alias::{Aliasing, Effect};
use super::knowledge::World;

/// An instruction that has been removed since stays in the list.
pub type Effects = Rc<Vec<(Value, Effect)>>;

pub struct MemoryMap<'a> {
    pub aliasing: Aliasing<'a>,
    blocks: SecondaryMap<Block, Option<Effects>>,
}

impl<'a> MemoryMap<'a> {
    pub fn new(world: World<'a>) -> Self {
        Self { aliasing: Aliasing::new(world), blocks: SecondaryMap::new() }
    }

    pub fn effects(&mut self, func: &Function, block: Block) -> Effects {
        let list = || func.insts(block).filter_map(|inst| Some((inst, self.aliasing.effect(func, inst)?))).collect();
        Rc::clone(self.blocks[block].get_or_insert_with(|| Rc::new({ list }())))
    }

    /// The effects of a block, if they have been worked out.
    pub fn known(&self, block: Block) -> Option<&[(Value, Effect)]> {
        self.blocks[block].as_deref().map(Vec::as_slice)
    }

    pub fn set(&mut self, block: Block, effects: Vec<(Value, Effect)>) {
        self.blocks[block] = Some(Rc::new(effects));
    }

    pub fn forget(&mut self, block: Block) {
        self.blocks[block] = None;
    }
}
