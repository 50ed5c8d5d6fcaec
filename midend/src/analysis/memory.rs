//! The memory effects of each block, in order, worked out when first asked for.

use std::hash::BuildHasher;
use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use minicc_ir::{Block, Function, Value};
use rustc_hash::FxBuildHasher;

use super::alias::{Aliasing, Effect, Location};
use super::knowledge::World;

pub struct MemoryMap<'a> {
    pub aliasing: Aliasing<'a>,
    /// Each block's are a range of these. An instruction that has been removed since stays in the list.
    pub effects: Vec<(Value, Effect)>,
    blocks: SecondaryMap<Block, Option<(u32, u32)>>,
}

impl<'a> MemoryMap<'a> {
    pub fn new(func: &Function, world: World<'a>) -> Self {
        let mut blocks = SecondaryMap::new();
        blocks.resize(func.block_count());
        Self { aliasing: Aliasing::new(world), effects: Vec::with_capacity(func.value_count() / 4), blocks }
    }

    /// A block's range of `effects`.
    pub fn range(&mut self, func: &Function, block: Block) -> Range<usize> {
        if self.blocks[block].is_none() {
            self.refresh(func, block);
        }
        self.blocks[block].map_or(0..0, |(start, end)| start as usize..end as usize)
    }

    /// The effects of a block, if they have been worked out.
    pub fn known(&self, block: Block) -> Option<&[(Value, Effect)]> {
        self.blocks[block].map(|(start, end)| &self.effects[start as usize..end as usize])
    }

    /// Works out the effects of a block as it is now.
    pub fn refresh(&mut self, func: &Function, block: Block) {
        let start = self.effects.len();
        for inst in func.insts(block) {
            if let Some(effect) = self.aliasing.effect(func, inst) {
                self.effects.push((inst, effect));
            }
        }
        self.close(block, start);
    }

    /// Gives a block the effects from `start` on.
    pub fn close(&mut self, block: Block, start: usize) {
        self.blocks[block] = Some((start as u32, self.effects.len() as u32));
    }
}

/// The places accessed so far, and a few others that hash alike. Most accesses are the first of their address, and
/// need no search.
pub struct Touched(Vec<u64>);

impl Touched {
    const ANYWHERE: i64 = i64::MAX;

    pub fn new(func: &Function) -> Self {
        Self(vec![0; (func.value_count() / 4).max(16).next_power_of_two()])
    }

    /// Returns whether something near the same place was accessed before.
    pub fn note(&mut self, effect: &Effect) -> bool {
        let location: &Location = match effect {
            Effect::Read(location) | Effect::Write(location) => location,
            Effect::Copy { to, .. } => to,
            _ => return false,
        };
        let was_touched = self.contains(location) || self.has((location.address.base, Self::ANYWHERE));
        let (word, bit) = self.place(Self::key(location));
        self.0[word] |= bit;
        was_touched
    }

    pub fn contains(&self, location: &Location) -> bool {
        self.has(Self::key(location))
    }

    fn has(&self, key: (Value, i64)) -> bool {
        let (word, bit) = self.place(key);
        self.0[word] & bit != 0
    }

    fn place(&self, (base, offset): (Value, i64)) -> (usize, u64) {
        let hash = FxBuildHasher.hash_one((base.index() as u64, offset));
        ((hash >> 6) as usize & (self.0.len() - 1), 1 << (hash & 63))
    }

    fn key(location: &Location) -> (Value, i64) {
        (location.address.base, if location.size > 8 { Self::ANYWHERE } else { location.address.offset.constant >> 3 })
    }
}
