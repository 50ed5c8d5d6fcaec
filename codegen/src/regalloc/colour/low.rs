//! Giving the low registers, which shorter encodings can name, to the webs that gain most by them.

use super::Colourer;
use crate::machine::{Class, Reg, RegSet};

/// A long web with little use for a low register leaves this many to short ones.
const SPARE_LOW_REGISTERS: u32 = 3;
/// What two bytes are worth, beside 1 for a copy, in code that is tuned for size and for speed.
const SHORT_FORM: [f32; 2] = [0.002, 0.6];
/// Saving any high register makes the prologue and the epilogue longer.
const LONG_SAVES: f32 = 2.0;

impl Colourer<'_> {
    /// Whether a web that could have any of `free` should take a low one.
    pub(super) fn takes_low(&self, web: u32, free: RegSet) -> bool {
        let (file, info) = (&self.problem.file, &self.webs[web as usize]);
        // A web that crosses calls is not in the way of those that can have the argument registers.
        let spare = (free & file.low).len() + (info.barred & file.low).len();
        let is_dense = info.low_uses * 8 >= info.length;
        is_dense || spare > SPARE_LOW_REGISTERS && (info.low_uses > 0 || !self.saved.intersects(self.high_saved()))
    }

    fn high_saved(&self) -> RegSet {
        let file = &self.problem.file;
        (file.callee_saved & RegSet::GENERAL) - file.low - RegSet::of(file.link)
    }

    /// What the encodings gain if a web that has no register takes this one.
    pub(super) fn encoding_worth(&self, web: u32, reg: Reg) -> f32 {
        let (low, high) = (self.problem.file.low, self.high_saved());
        let short_forms = match reg {
            _ if low.contains(reg) => self.webs[web as usize].low_uses as f32,
            _ if !low.is_empty() && high.contains(reg) && !self.saved.intersects(high) => -LONG_SAVES,
            _ => 0.0,
        };
        short_forms * SHORT_FORM[usize::from(self.problem.for_size)]
    }

    /// Lets each web that has a high register try for a low one, at the expense of those with less use for it.
    pub(super) fn prefer_low(&mut self) {
        let low = self.problem.file.low & self.problem.file.allocatable;
        let is_high = |&web: &u32| {
            let info = &self.webs[web as usize];
            !low.is_empty() && info.class == Class::General && info.low_uses > 0 && !low.contains(info.reg)
        };
        let mut webs: Vec<_> = (0..self.webs.len() as u32).filter(is_high).collect();
        webs.retain(|&web| !self.members_of(web).is_empty());
        webs.sort_by_key(|&web| std::cmp::Reverse(self.webs[web as usize].low_uses));
        for web in webs {
            let info = &self.webs[web as usize];
            let free = self.free_for(web) & low;
            let may_displace = info.low_uses >= if self.problem.for_size { 2 } else { 4 };
            let taken = if may_displace { low - free - info.barred } else { RegSet::EMPTY };
            if !low.contains(info.reg) {
                free.iter().chain(taken.iter()).any(|reg| {
                    let fits = self.gain_of(web, reg) > 0.0 && self.force(web, reg, 1);
                    self.settle(fits && self.gain > 0.0)
                });
            }
        }
    }
}
