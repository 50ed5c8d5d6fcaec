//! Giving a web a register that others have, by finding them new ones. Each attempt is kept or undone as a whole.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Colourer, Web, union};
use crate::machine::{Reg, RegSet};
use crate::regalloc::problem::indices;
use crate::regalloc::webs::Link;
use crate::sorting::heaviest_first;

/// How many webs one may push out of a register, and how deep that may go on.
const MOST_DISPLACED: usize = 3;
const DEPTH: u32 = 2;
/// How many registers a web that has none tries to clear.
const MOST_TRIED: usize = 4;
/// The longest web, in points, that is moved for the sake of any copy, and of one that runs once per call.
const LENGTH_FOR_ANY_COPY: f32 = 150.0;
const LENGTH_PER_RUN: f32 = 1500.0;

impl Colourer<'_> {
    /// Finds a register for a web that has none free.
    pub(super) fn make_room(&mut self, web: u32) -> bool {
        if self.budget <= 0 {
            return false;
        }
        let Web { class, barred, .. } = self.webs[web as usize];
        let candidates =
            self.least_used(web, RegSet::EMPTY).into_iter().chain(self.problem.file.free(class, barred).iter());
        for reg in candidates.take(MOST_TRIED) {
            let fits = self.force(web, reg, DEPTH);
            if self.settle(fits) {
                return true;
            }
        }
        false
    }

    /// Tries to give the two ends of each copy one register, hottest first.
    pub(super) fn remove_copies(&mut self) {
        let is_copy = |link: &&Link| self.reg_of(link.ends[0]) != self.reg_of(link.ends[1]);
        let copies: Vec<Link> = self.links.links.iter().filter(is_copy).copied().collect();
        let mut tried = vec![RegSet::EMPTY; if copies.is_empty() { 0 } else { self.webs.len() }];
        for Link { ends: [a, b], is_wish, weight } in
            heaviest_first(copies.iter().map(|it| it.weight)).map(|at| copies[at])
        {
            self.longest_moved = (LENGTH_FOR_ANY_COPY + LENGTH_PER_RUN * weight) as u32;
            for (end, other) in [(b, a), (a, b)] {
                let (web, reg) = (self.web_of[end as usize], self.reg_of(other));
                let Some(info) = self.webs.get(web as usize).filter(|info| info.reg != reg) else { continue };
                let is_new = self.problem.file.free(info.class, info.barred | tried[web as usize]).contains(reg);
                if !is_new || info.length > self.longest_moved {
                    continue;
                }
                tried[web as usize] |= RegSet::of(reg);
                // A web that loses by the move may still gain by what the displaced ones do, but only between phis.
                if !is_wish || self.gain_of(web, reg) > 0.0 {
                    let fits = self.force(web, reg, 1);
                    self.settle(fits && self.gain > 0.0);
                }
            }
        }
        self.longest_moved = u32::MAX;
    }

    /// What it is worth for a web to have this register in place of its own.
    pub(super) fn gain_of(&mut self, web: u32, reg: Reg) -> f32 {
        let Web { class, reg: old, .. } = self.webs[web as usize];
        let units = self.problem.file.units(class, old);
        self.count_user(units, -1);
        let gain = self.worth(web, reg) - self.worth(web, old);
        self.count_user(units, 1);
        gain
    }

    /// Like `paint`, but keeps count of the gain and can be undone.
    fn try_paint(&mut self, web: u32, reg: Reg) {
        self.budget -= self.webs[web as usize].length as isize / 8;
        self.journal.push((web, self.webs[web as usize].reg));
        self.gain += self.gain_of(web, reg);
        self.paint(web, reg);
    }

    /// Keeps or undoes what has been tried, and returns `keeps`.
    pub(super) fn settle(&mut self, keeps: bool) -> bool {
        while let Some((web, old)) = self.journal.pop() {
            self.webs[web as usize].is_locked = false;
            if !keeps {
                self.paint(web, old);
            }
        }
        self.gain = 0.0;
        keeps
    }

    /// Gives a web this register, and other registers to the webs that had it. Must be followed by `settle`.
    pub(super) fn force(&mut self, web: u32, reg: Reg, depth: u32) -> bool {
        let Web { class, reg: old, barred, .. } = self.webs[web as usize];
        let units = self.problem.file.units(class, reg);
        let Some(displaced) = (!barred.intersects(units)).then(|| self.occupants(web, units)).flatten() else {
            return false;
        };
        displaced.iter().for_each(|&other| self.try_paint(other, Reg::PENDING));
        self.try_paint(web, reg);
        self.webs[web as usize].is_locked = true;
        displaced.into_iter().all(|other| match self.choose(other, self.free_for(other)) {
            Some(free) => {
                self.try_paint(other, free);
                true
            }
            None if depth == 0 => false,
            // An exchange is the likeliest to work: with the register just left, or the one that is least in the way.
            None => {
                let is_same_class = self.webs[other as usize].class == class;
                let next = if old != Reg::PENDING && is_same_class { Some(old) } else { self.least_used(other, units) };
                next.is_some_and(|next| self.force(other, next, depth - 1))
            }
        })
    }

    /// The register, other than those of `units`, that is free at the most of a sample of a web's points.
    fn least_used(&mut self, web: u32, units: RegSet) -> Option<Reg> {
        const SAMPLES: u32 = 64;
        let (file, Web { class, barred, length, .. }) = (&self.problem.file, self.webs[web as usize].clone());
        let mut free_points = [0u8; 64];
        for &used in self.over(web, &self.out.used).flatten().step_by(length.div_ceil(SAMPLES) as usize) {
            file.free(class, used | barred | units).iter().for_each(|reg| free_points[reg.unit() as usize] += 1);
        }
        self.budget -= length.min(SAMPLES) as isize;
        file.free(class, barred | units).iter().max_by_key(|reg| free_points[reg.unit() as usize])
    }

    /// The webs that have any of these units where `web` is, unless they cannot be moved.
    fn occupants(&mut self, web: u32, units: RegSet) -> Option<SmallVec<[u32; MOST_DISPLACED]>> {
        let mut found = SmallVec::<[u32; MOST_DISPLACED]>::new();
        for unit in units.iter().map(RegSet::of) {
            for at in indices(&self.webs[web as usize].spans) {
                let Range { start: mut point, end } = self.spans[at];
                while let Some(taken) = self.next_use_of(unit, point..end) {
                    let has_unit = |&&other: &&u32| self.has_unit(other, unit);
                    point = match found.iter().filter(has_unit).find_map(|&other| self.end_of_span(other, taken)) {
                        Some(free_again) => free_again.min(end),
                        None if found.len() == MOST_DISPLACED => return None,
                        None => {
                            let owner = self.owner(unit, taken)?;
                            let info = &self.webs[owner as usize];
                            (!info.is_locked && info.length <= self.longest_moved).then(|| found.push(owner))?;
                            taken
                        }
                    };
                }
                (self.budget > 0).then_some(())?;
            }
        }
        Some(found)
    }

    fn has_unit(&self, web: u32, unit: RegSet) -> bool {
        self.webs.get(web as usize).is_some_and(|info| self.problem.file.units(info.class, info.reg).intersects(unit))
    }

    /// The first of the points at which a unit is in use.
    fn next_use_of(&mut self, unit: RegSet, points: Range<u32>) -> Option<u32> {
        const STRIDE: usize = 8;
        let used = &self.out.used[indices(&points)];
        let strides = used.as_chunks::<STRIDE>().0.iter().take_while(|it| !union(*it).intersects(unit)).count();
        self.budget -= 1 + strides as isize;
        let more = used[strides * STRIDE..].iter().position(|it| it.intersects(unit))?;
        Some(points.start + (strides * STRIDE + more) as u32)
    }

    /// The end of a web's span that has this point, if one does.
    fn end_of_span(&self, web: u32, point: u32) -> Option<u32> {
        let spans = &self.spans[indices(&self.webs[web as usize].spans)];
        spans.get(spans.partition_point(|span| span.end <= point)).filter(|span| span.start <= point).map(|it| it.end)
    }

    /// The web that has a unit at a point.
    fn owner(&mut self, unit: RegSet, point: u32) -> Option<u32> {
        let segments = &self.out.timeline.segments;
        let count = segments.partition_point(|segment| segment.start <= point);
        let mut before = segments[..count].iter().zip(&self.web_of[..count]);
        let at = before.rposition(|(segment, &web)| segment.end > point && self.has_unit(web, unit));
        self.budget -= 8 + (count - at.unwrap_or(0)) as isize / 2;
        at.map(|at| self.web_of[at])
    }
}
