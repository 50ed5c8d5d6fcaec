//! Giving each segment a register.
//!
//! Interference is one set of units per point, so the registers free for a web are found by a pass over its points;
//! after spilling that is linear over the whole function. Webs choose in order of need, each taking the register that
//! saves the most copies. A web for which none is free first tries to move others out of its way, and then falls apart
//! along its coldest links. Last, each copy that is left tries to recolour one of its ends.

mod low;

use smallvec::SmallVec;

use super::liveness::{group, grouped};
use super::problem::{Problem, indices};
use super::ranges::Partition;
use super::segments::{Segment, Timeline};
use super::webs::{Link, LinkKind, Links};
use super::{NONE, repair};
use crate::machine::{Class, Kind, Reg, RegSet};

/// What it costs to save and restore one more register, beside 1 for a copy that runs once per call.
const SAVE_COST: f32 = 1.0;
/// How many webs one may push out of a register, and how deep that may go on.
const MOST_DISPLACED: usize = 3;
const RECOLOUR_DEPTH: u32 = 3;
/// How many segments and points recolouring may look at, per segment of the function.
const RECOLOUR_BUDGET: isize = 120;

pub(super) struct Colouring {
    pub timeline: Timeline,
    /// The units that hold a value, or are clobbered, at each point.
    pub used: Vec<RegSet>,
    /// Those that instructions dictate.
    pub reserved: Vec<RegSet>,
}

#[derive(Clone)]
struct Web {
    /// Its range of `Colourer::members`.
    members: std::ops::Range<u32>,
    class: Class,
    reg: Reg,
    /// Registers that it can never have.
    barred: RegSet,
    low_uses: u32,
    length: u32,
    /// Whether it reaches outside the blocks that are sure to have the frame.
    is_frameless: bool,
    is_locked: bool,
}

struct Colourer<'a> {
    problem: &'a Problem,
    out: Colouring,
    links: Links,
    /// Each segment's links that lead out of its web.
    outer_links: (Vec<u32>, Vec<u32>),
    webs: Vec<Web>,
    members: Vec<u32>,
    /// `NONE` for a fixed segment.
    web_of: Vec<u32>,
    /// The registers that some web would like at each point.
    wanted: Vec<RegSet>,
    /// The callee-saved registers in use, and by how many webs each.
    saved: RegSet,
    users: [u32; 64],
    /// The changes since the last commit, and what they have gained.
    journal: Vec<(u32, Reg)>,
    gain: f32,
    budget: isize,
}

pub(super) fn colour(problem: &Problem, segments: Vec<Segment>) -> Colouring {
    let timeline = Timeline::new(problem, segments);
    let mut reserved = Vec::with_capacity(2 * problem.steps.len());
    for step in &problem.steps {
        reserved.extend([if step.kind == Kind::Opaque { step.clobbers } else { RegSet::EMPTY }, step.clobbers]);
    }
    for segment in timeline.segments.iter().filter(|segment| segment.is_fixed) {
        reserved[segment.start as usize] |= problem.file.units(segment.class, segment.reg);
    }
    let links = Links::new(problem, &timeline);
    let webs = links.coalesced(&timeline);
    let mut colourer = Colourer::new(problem, Colouring { timeline, used: reserved.clone(), reserved }, links, webs);
    if !colourer.colour_all() {
        let out = repair::repair(problem, colourer.out);
        let links = Links::new(problem, &out.timeline);
        let webs = links.satisfied(&out.timeline);
        colourer = Colourer::new(problem, out, links, webs);
    }
    colourer.recolour();
    colourer.prefer_low();
    colourer.out
}

fn union(sets: &[RegSet]) -> RegSet {
    sets.iter().fold(RegSet::EMPTY, |all, &set| all | set)
}

impl<'a> Colourer<'a> {
    fn new(problem: &'a Problem, out: Colouring, links: Links, mut partition: Partition) -> Self {
        let count = out.timeline.segments.len();
        let roots: Vec<_> = (0..count as u32).map(|index| partition.find(index)).collect();
        let is_outer = |(link, _): &(&Link, u32)| roots[link.ends[0] as usize] != roots[link.ends[1] as usize];
        let ends =
            links.links.iter().zip(0..).filter(is_outer).flat_map(|(link, index)| link.ends.map(|end| (end, index)));
        let outer_links = grouped(count, ends);
        let mut this = Self {
            problem,
            links,
            outer_links,
            webs: Vec::with_capacity(count / 2),
            members: Vec::with_capacity(count),
            web_of: vec![NONE; count],
            wanted: vec![RegSet::EMPTY; out.used.len()],
            saved: RegSet::EMPTY,
            users: [0; 64],
            journal: Vec::new(),
            gain: 0.0,
            budget: RECOLOUR_BUDGET * count as isize,
            out,
        };
        if problem.has_calls {
            this.count_user(RegSet::of(problem.file.link), 1);
        }
        let by_root = grouped(count, roots.iter().copied().zip(0..));
        for root in (0..count as u32).filter(|&index| roots[index as usize] == index) {
            if !this.segment(root).is_fixed {
                this.add_web(group(&by_root, root));
            }
        }
        this
    }

    fn segment(&self, index: u32) -> &Segment {
        &self.out.timeline.segments[index as usize]
    }

    fn members_of(&self, web: u32) -> &[u32] {
        &self.members[indices(&self.webs[web as usize].members)]
    }

    fn segments_of(&self, web: u32) -> impl Iterator<Item = &Segment> {
        self.members_of(web).iter().map(|&index| self.segment(index))
    }

    fn add_web(&mut self, members: &[u32]) -> u32 {
        let (number, first, start) = (self.webs.len() as u32, *self.segment(members[0]), self.members.len() as u32);
        let mut web = Web {
            members: start..start + members.len() as u32,
            class: first.class,
            reg: first.reg,
            barred: RegSet::EMPTY,
            low_uses: 0,
            length: 0,
            is_frameless: false,
            is_locked: false,
        };
        for &index in members {
            let segment = &self.out.timeline.segments[index as usize];
            web.barred |= union(&self.out.reserved[segment.points()]);
            web.low_uses += u32::from(self.links.low_uses[index as usize]);
            web.length += segment.end - segment.start;
            web.is_frameless |= !self.problem.block(segment.block).has_frame;
            self.web_of[index as usize] = number;
        }
        self.count_user(self.problem.file.units(web.class, web.reg), 1);
        self.members.extend_from_slice(members);
        self.webs.push(web);
        number
    }

    fn count_user(&mut self, units: RegSet, change: i32) {
        for unit in (units & self.problem.file.callee_saved).iter() {
            let users = &mut self.users[unit.unit() as usize];
            *users = users.wrapping_add_signed(change);
            self.saved = if *users > 0 { self.saved | RegSet::of(unit) } else { self.saved - RegSet::of(unit) };
        }
    }

    /// The registers at the far ends of a web's links, each with the link's weight.
    fn neighbours(&self, web: u32) -> impl Iterator<Item = (Reg, f32)> {
        self.members_of(web).iter().flat_map(move |&member| {
            group(&self.outer_links, member).iter().filter_map(move |&link| {
                let link = &self.links.links[link as usize];
                let other = link.ends[usize::from(link.ends[0] == member)];
                (self.web_of[other as usize] != web).then(|| (self.segment(other).reg, link.weight))
            })
        })
    }

    /// The callee-saved registers that it would cost something for a web to take.
    fn costly(&self, web: u32) -> RegSet {
        let file = &self.problem.file;
        match self.webs[web as usize].is_frameless {
            true => file.callee_saved,
            false if file.saves_together && self.saved.intersects(RegSet::GENERAL) => {
                (file.callee_saved - self.saved) & RegSet::FLOAT
            }
            false => file.callee_saved - self.saved,
        }
    }

    /// What it is worth for a web that has no register to take this one.
    fn worth(&self, web: u32, reg: Reg) -> f32 {
        if reg == Reg::PENDING {
            return 0.0;
        }
        let copies: f32 = self.neighbours(web).filter(|&(other, _)| other == reg).map(|(_, weight)| weight).sum();
        copies + self.encoding_worth(web, reg) - if self.costly(web).contains(reg) { SAVE_COST } else { 0.0 }
    }

    fn free_for(&self, web: u32) -> RegSet {
        let taken =
            self.segments_of(web).fold(RegSet::EMPTY, |all, segment| all | union(&self.out.used[segment.points()]));
        self.problem.file.free(self.webs[web as usize].class, taken)
    }

    fn choose(&self, web: u32, free: RegSet) -> Option<Reg> {
        let file = &self.problem.file;
        let wanted =
            self.segments_of(web).fold(RegSet::EMPTY, |all, segment| all | union(&self.wanted[segment.points()]));
        let usual = free
            .preferring(!self.costly(web))
            .preferring(!wanted)
            .preferring(if self.takes_low(web, free) { file.low } else { !file.low })
            .preferring(!file.callee_saved)
            .preferring(self.saved)
            .preferring(!file.arguments)
            .first()?;
        let liked = self.neighbours(web).fold(RegSet::EMPTY, |all, (reg, _)| all | RegSet::of(reg)) & free;
        if liked.is_empty() {
            return Some(usual);
        }
        let scored = liked.iter().chain([usual]).map(|reg| (self.worth(web, reg), reg));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, reg)| reg)
    }

    /// Changes a web's register, from or to `Reg::PENDING`.
    fn paint(&mut self, web: u32, reg: Reg) {
        let Web { class, reg: old, .. } = self.webs[web as usize];
        let (before, after) = (self.problem.file.units(class, old), self.problem.file.units(class, reg));
        self.count_user(before, -1);
        self.count_user(after, 1);
        self.webs[web as usize].reg = reg;
        for &member in &self.members[indices(&self.webs[web as usize].members)] {
            let segment = &mut self.out.timeline.segments[member as usize];
            segment.reg = reg;
            self.out.used[segment.points()].iter_mut().for_each(|used| *used = (*used - before) | after);
        }
    }

    /// Says whether every web got a register as a whole.
    fn colour_all(&mut self) -> bool {
        let problem = self.problem;
        let mut order = Vec::with_capacity(self.webs.len());
        for web in 0..self.webs.len() as u32 {
            let info = &self.webs[web as usize];
            let wishes =
                self.neighbours(web).fold(RegSet::EMPTY, |all, (reg, _)| all | problem.file.units(info.class, reg));
            let wishes = wishes - info.barred;
            for &member in self.members[indices(&info.members)].iter().filter(|_| !wishes.is_empty()) {
                self.wanted[self.out.timeline.segments[member as usize].points()]
                    .iter_mut()
                    .for_each(|it| *it |= wishes);
            }
            // Pairs before single units; what crosses calls, then what crosses blocks, hottest and longest first; and
            // the rest in their own order, which is the best for intervals.
            let is_local = info.members.len() == 1;
            let crosses_calls = (problem.file.allocatable - problem.file.callee_saved - info.barred).is_empty();
            let heat = self.segments_of(web).map(|it| problem.block(it.block).frequency.to_bits() >> 24).max();
            let urgency = if is_local { (0, 0) } else { (heat.unwrap_or(0), info.length) };
            order.push((std::cmp::Reverse((problem.file.width(info.class), crosses_calls, urgency)), web));
        }
        order.sort_unstable();
        let mut inner_links = None;
        for (_, web) in order {
            if !self.place(web) {
                let by_start = || self.links.links.iter().zip(0..).map(|(link, index)| (link.ends[0], index));
                let inner_links = inner_links.get_or_insert_with(|| grouped(self.web_of.len(), by_start()));
                self.split(web, inner_links);
            }
        }
        inner_links.is_none()
    }

    /// Gives a web a register if one is free or can be made so.
    fn place(&mut self, web: u32) -> bool {
        if let Some(reg) = self.choose(web, self.free_for(web)) {
            self.paint(web, reg);
            return true;
        }
        let Web { class, barred, .. } = self.webs[web as usize];
        self.problem.file.free(class, barred).iter().any(|reg| {
            let fits = self.force(web, reg, RECOLOUR_DEPTH);
            self.settle(fits)
        })
    }

    /// Breaks a web into the largest parts that some register is free for, keeping its hottest links whole.
    fn split(&mut self, web: u32, links_from: &(Vec<u32>, Vec<u32>)) {
        let (members, class) = (self.members_of(web).to_vec(), self.webs[web as usize].class);
        if members.len() == 1 {
            return;
        }
        let free = |&member: &u32| self.problem.file.free(class, union(&self.out.used[self.segment(member).points()]));
        let mut free: Vec<_> = members.iter().map(free).collect();
        let links =
            members.iter().flat_map(|&member| group(links_from, member)).map(|&it| self.links.links[it as usize]);
        let mut links: Vec<_> = links.filter(|link| self.web_of[link.ends[1] as usize] == web).collect();
        links.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let mut parts = Partition::new(members.len());
        for link in links {
            let [a, b] = link.ends.map(|end| parts.find(members.binary_search(&end).expect("a member") as u32));
            let common = free[a as usize] & free[b as usize];
            if !common.is_empty() {
                free[parts.join(a, b) as usize] = common;
            }
        }
        let roots: Vec<_> = (0..members.len() as u32).map(|at| parts.find(at)).collect();
        let by_root = grouped(members.len(), roots.iter().copied().zip(members.iter().copied()));
        self.webs[web as usize].members = 0..0;
        for root in (0..members.len() as u32).filter(|&at| roots[at as usize] == at) {
            let part = self.add_web(group(&by_root, root));
            self.place(part);
        }
    }

    fn recolour(&mut self) {
        let is_copy = |link: &&Link| self.segment(link.ends[0]).reg != self.segment(link.ends[1]).reg;
        let mut copies: Vec<Link> = self.links.links.iter().filter(is_copy).copied().collect();
        copies.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        for Link { ends: [a, b], kind, .. } in copies {
            for (end, other) in [(b, a), (a, b)] {
                let (web, reg) = (self.web_of[end as usize], self.segment(other).reg);
                let is_banked = self.problem.file.free(self.segment(end).class, RegSet::EMPTY).contains(reg);
                if web != NONE && is_banked && self.segment(end).reg != reg {
                    let depth = if kind == LinkKind::Prefers { 1 } else { RECOLOUR_DEPTH };
                    let fits = self.force(web, reg, depth);
                    self.settle(fits && self.gain > 0.0);
                }
            }
        }
    }

    /// Like `paint`, but keeps count of the gain and can be undone.
    fn try_paint(&mut self, web: u32, reg: Reg) {
        let old = self.webs[web as usize].reg;
        self.budget -= self.webs[web as usize].length as isize / 4;
        self.journal.push((web, old));
        self.paint(web, Reg::PENDING);
        self.gain += self.worth(web, reg) - self.worth(web, old);
        self.paint(web, reg);
    }

    /// Keeps or undoes what has been tried, and returns `keeps`.
    fn settle(&mut self, keeps: bool) -> bool {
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
    fn force(&mut self, web: u32, reg: Reg, depth: u32) -> bool {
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

    /// The register, other than those of `units`, that is free at the most of a web's points.
    fn least_used(&mut self, web: u32, units: RegSet) -> Option<Reg> {
        let Web { class, barred, length, .. } = self.webs[web as usize];
        self.budget -= length as isize;
        let mut free_points = [0u32; 64];
        for &used in self.segments_of(web).flat_map(|segment| &self.out.used[segment.points()]) {
            self.problem
                .file
                .free(class, used | barred | units)
                .iter()
                .for_each(|reg| free_points[reg.unit() as usize] += 1);
        }
        self.problem.file.free(class, barred | units).iter().max_by_key(|reg| free_points[reg.unit() as usize])
    }

    /// The webs that have any of these units where `web` is, unless they cannot be moved.
    fn occupants(&mut self, web: u32, units: RegSet) -> Option<SmallVec<[u32; MOST_DISPLACED]>> {
        let (timeline, mut found) = (&self.out.timeline, SmallVec::new());
        for &member in &self.members[indices(&self.webs[web as usize].members)] {
            let segment = &timeline.segments[member as usize];
            self.budget -= 1 + (segment.end - segment.start) as isize / 8;
            if self.budget < 0 {
                return None;
            }
            if !union(&self.out.used[segment.points()]).intersects(units) {
                continue;
            }
            let others = timeline.of_block(segment.block).map(|index| (index, &timeline.segments[index as usize]));
            for (index, other) in others.take_while(|(_, other)| other.start < segment.end) {
                self.budget -= 1;
                let owner = self.web_of[index as usize];
                let clashes =
                    other.overlaps(segment) && self.problem.file.units(other.class, other.reg).intersects(units);
                if clashes && owner != web && !found.contains(&owner) {
                    if found.len() == MOST_DISPLACED || self.webs[owner as usize].is_locked {
                        return None;
                    }
                    found.push(owner);
                }
            }
        }
        Some(found)
    }
}
