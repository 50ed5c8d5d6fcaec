//! Which of two instructions comes first.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use minicc_ir::{Function, Value};

use crate::context::Cfg;

/// Numbers a block's instructions when first asked, and again on meeting a new one. Instructions must not move.
pub struct Order {
    cfg: Rc<Cfg>,
    places: SecondaryMap<Value, u32>,
}

/// Leaves room to number new instructions without renumbering their block.
const SPACING: usize = 256;

impl Order {
    pub fn new(cfg: Rc<Cfg>) -> Self {
        Self { cfg, places: SecondaryMap::new() }
    }

    /// A key that sorts an instruction before those it dominates. Keys that are compared must all be taken after
    /// each instruction has been asked about once.
    pub fn of(&mut self, func: &Function, inst: Value) -> (u32, u32) {
        let block = func.block(inst);
        if self.places[inst] == 0 && !self.fit_in(func, inst) {
            let spacing = SPACING.min(u32::MAX as usize / (func.value_count() + 1));
            func.insts(block).zip(1..).for_each(|(each, place)| self.places[each] = place * spacing as u32);
        }
        (self.cfg.dominators.preorder_range(block).0, self.places[inst])
    }

    /// Numbers the run of new instructions around `inst`, if there is room between its neighbours.
    fn fit_in(&mut self, func: &Function, inst: Value) -> bool {
        let earlier = std::iter::successors(Some(inst), |&each| func.prev_inst(each));
        let first = earlier.take_while(|&each| self.places[each] == 0).last().unwrap_or(inst);
        let low = func.prev_inst(first).map_or(0, |before| self.places[before]);
        let run = std::iter::successors(Some(first), |&each| func.next_inst(each));
        let Some((count, after)) = run.clone().enumerate().find(|&(_, each)| self.places[each] != 0) else {
            return false;
        };
        let fits = low as usize + count < self.places[after] as usize;
        run.take(if fits { count } else { 0 }).zip(low + 1..).for_each(|(each, place)| self.places[each] = place);
        fits
    }

    /// Whether `a` has run whenever `b` runs.
    pub fn dominates(&mut self, func: &Function, a: Value, b: Value) -> bool {
        if func.block(a) != func.block(b) {
            return self.cfg.dominators.dominates(func.block(a), func.block(b));
        }
        self.of(func, b);
        self.of(func, a) <= self.of(func, b)
    }
}
