//! Giving a web a register that others have, by finding them new ones. Each attempt is kept or undone as a whole.

use smallvec::SmallVec;

use super::{Colourer, NONE, Web, union};
use crate::machine::{Reg, RegSet};
use crate::regalloc::webs::{Link, LinkKind};

/// How many webs one may push out of a register, and how deep that may go on.
const MOST_DISPLACED: usize = 3;
const DEPTH: u32 = 3;
/// The longest web, in points, that is moved for the sake of any copy, and of one that runs once per call.
const LENGTH_FOR_ANY_COPY: f32 = 150.0;
const LENGTH_PER_RUN: f32 = 1500.0;

impl Colourer<'_> {
    /// Finds a register for a web that has none free.
    pub(super) fn make_room(&mut self, web: u32) -> bool {
        let Web { class, barred, .. } = self.webs[web as usize];
        let candidates =
            self.least_used(web, RegSet::EMPTY).into_iter().chain(self.problem.file.free(class, barred).iter());
        for reg in candidates {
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
        let mut copies: Vec<Link> = self.links.links.iter().filter(is_copy).copied().collect();
        copies.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let mut tried = vec![RegSet::EMPTY; if copies.is_empty() { 0 } else { self.webs.len() }];
        for Link { ends: [a, b], kind, weight } in copies {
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
                if kind != LinkKind::Prefers || self.gain_of(web, reg) > 0.0 {
                    let fits = self.force(web, reg, if kind == LinkKind::Prefers { 1 } else { DEPTH });
                    self.settle(fits && self.gain > 0.0);
                }
            }
        }
        self.longest_moved = u32::MAX;
    }

    /// What it is worth for a web to have this register in place of its own.
    fn gain_of(&mut self, web: u32, reg: Reg) -> f32 {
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
        let (timeline, mut found) = (&self.out.timeline, SmallVec::<[u32; MOST_DISPLACED]>::new());
        let mut budget = self.budget;
        let mut search = || {
            for segment in self.segments_of(web) {
                budget = Some(budget - 1 - (segment.end - segment.start) as isize / 8).filter(|&left| left > 0)?;
                if !union(&self.out.used[segment.points()]).intersects(units) {
                    continue;
                }
                let others = timeline.of_block(segment.block).map(|index| (index, &timeline.segments[index as usize]));
                for (index, other) in others.take_while(|(_, other)| other.start < segment.end) {
                    budget -= 1;
                    let owner = self.web_of[index as usize];
                    if !other.overlaps(segment) || owner == NONE || owner == web || found.contains(&owner) {
                        continue;
                    }
                    let info = &self.webs[owner as usize];
                    if self.problem.file.units(info.class, info.reg).intersects(units) {
                        let can_move =
                            found.len() < MOST_DISPLACED && !info.is_locked && info.length <= self.longest_moved;
                        can_move.then(|| found.push(owner))?;
                    }
                }
            }
            Some(())
        };
        let outcome = search();
        self.budget = budget;
        outcome.map(|()| found)
    }
}
