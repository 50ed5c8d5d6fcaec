//! Removes a store when every path from it overwrites the bytes, or ends their life, before reading them.
//! Preserves the graph.

use std::ops::Range;

use minicc_ir::{Block, Function, Op, Use, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{Effect, Location, Object, escapes};
use crate::analysis::memory::{MemoryMap, Touched};
use crate::context::Context;
use crate::edit::remove_and_clean;
use crate::pattern::Pattern;

/// How many blocks and effects are looked at for one store.
const BUDGET: usize = 64;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let mut changed = remove_write_only_objects(func, cx);
    let (cfg, mut memory, mut later) = (cx.cfg(func), MemoryMap::new(func, cx.world), Touched::new(func));
    let writes = |op| matches!(op, Op::Store(_) | Op::MemSet(_) | Op::MemCopy(_) | Op::MemMove(_));
    for &block in cfg.dominators.order().iter().rev() {
        if !func.insts(block).any(|inst| writes(func.op(inst))) {
            continue;
        }
        let range = memory.range(func, block);
        for index in range.clone().rev() {
            let (inst, ref effect) = memory.effects[index];
            let location: &Location = match effect {
                Effect::Write(to) => to,
                Effect::Copy { to, .. } => to,
                _ => continue,
            };
            let dies_on_return =
                matches!(location.object, Object::Local { root, .. } if matches!(func.op(root), Op::Slot(_)));
            if (later.note(effect) || dies_on_return)
                && let search = (Search { func, location: location.clone(), dies_on_return, budget: BUDGET })
                && search.proves_dead(&mut memory, block, index + 1..range.end)
            {
                remove_and_clean(func, cx.symbols(), inst);
                changed = true;
            }
        }
    }
    changed
}

struct Search<'a> {
    func: &'a Function,
    location: Location,
    dies_on_return: bool,
    budget: usize,
}

impl Search<'_> {
    fn proves_dead(mut self, memory: &mut MemoryMap<'_>, home: Block, after: Range<usize>) -> bool {
        let (mut open, mut next) = (SmallVec::<[Block; 8]>::new(), 0);
        let (mut block, mut outcome) = (home, self.scan(&memory.effects[after]));
        loop {
            match outcome {
                Some(false) => return false,
                Some(true) => {}
                None if self.func.succs(block).is_empty() && !self.dies_on_return => return false,
                None if self.func.succs(block).len() > BUDGET => return false,
                None => {
                    self.func.succs(block).iter().for_each(|succ| open.extend((!open.contains(succ)).then_some(*succ)))
                }
            }
            let Some(&following) = open.get(next) else { return true };
            (block, next) = (following, next + 1);
            // Round a loop the same values would name another address.
            let redefines =
                block == home || self.location.address.parts().any(|part| self.func.block_of(part) == Some(block));
            outcome = if redefines || next > BUDGET / 4 {
                Some(false)
            } else {
                let range = memory.range(self.func, block);
                self.scan(&memory.effects[range])
            };
        }
    }

    /// Whether the bytes are overwritten before they may be read, unless neither happens.
    fn scan(&mut self, effects: &[(Value, Effect)]) -> Option<bool> {
        effects.iter().filter(|(inst, _)| self.func.block_of(*inst).is_some()).find_map(|(_, effect)| {
            self.budget = self.budget.saturating_sub(1);
            match effect {
                _ if self.budget == 0 || effect.may_read(&self.location) => Some(false),
                Effect::Write(to) => to.offset_of(&self.location).map(|_| true),
                Effect::Copy { to, .. } => to.offset_of(&self.location).map(|_| true),
                _ => None,
            }
        })
    }
}

fn remove_write_only_objects(func: &mut Function, cx: &Context<'_>) -> bool {
    let mut dead = Vec::new();
    for slot in func.addresses().filter(|&leaf| matches!(func.op(leaf), Op::Slot(_))) {
        let mut accesses = Vec::new();
        let is_own_write = |usage: &Use| {
            let is_write = usage.index == 0 && !matches!(func.op(usage.user), Op::Load(_));
            is_write
                && func.op(usage.user).access().is_some_and(|access| access.is_plain())
                && func.base_pointer(func.arg(usage.user, 0)) == slot
        };
        if !escapes(func, slot, &mut |usage| accesses.push(usage)) && accesses.iter().all(is_own_write) {
            dead.extend(accesses.iter().map(|usage| usage.user));
        }
    }
    dead.iter().for_each(|&store| remove_and_clean(func, cx.symbols(), store));
    !dead.is_empty()
}
