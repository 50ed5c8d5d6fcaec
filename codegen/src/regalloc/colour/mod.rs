//! Giving each segment a register.
//!
//! Interference is one set of units per point, so the registers free for a web are found by a pass over its points;
//! after spilling that is linear over the whole function. Webs choose in order of need, each taking the register that
//! saves the most copies. A web for which none is free first tries to move others out of its way, and then falls apart
//! along its coldest links. Last, each copy that is left tries to recolour one of its ends.

mod low;
mod recolour;

use std::ops::Range;

use super::groups::Groups;
use super::problem::{Problem, indices};
use super::ranges::Partition;
use super::segments::{Segment, Timeline};
use super::webs::{Link, Links};
use super::{NONE, repair};
use crate::machine::{Class, Kind, Reg, RegSet};

/// What it costs to save and restore one more register, beside 1 for a copy that runs once per call.
const SAVE_COST: f32 = 1.0;
/// How many segments and points recolouring may look at, per segment of the function.
const RECOLOUR_BUDGET: isize = 40;

pub(super) struct Colouring {
    pub timeline: Timeline,
    /// The units that hold a value, or are clobbered, at each point.
    pub used: Vec<RegSet>,
    /// Those that instructions dictate.
    pub reserved: Vec<RegSet>,
}

#[derive(Clone)]
struct Web {
    /// Its ranges of the `Colourer`'s lists.
    members: Range<u32>,
    spans: Range<u32>,
    far_ends: Range<u32>,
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
    outer_links: Groups,
    webs: Vec<Web>,
    members: Vec<u32>,
    /// The points of each web, with neighbouring segments joined.
    spans: Vec<Range<u32>>,
    /// The segment at the other end of each link out of a web, and the link's weight.
    far_ends: Vec<(u32, f32)>,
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
    /// The length of the longest web that may be displaced.
    longest_moved: u32,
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
        let out = repair::repair(problem, colourer.finish());
        let links = Links::new(problem, &out.timeline);
        let webs = links.satisfied(&out.timeline);
        colourer = Colourer::new(problem, out, links, webs);
    }
    colourer.remove_copies();
    colourer.prefer_low();
    colourer.finish()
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
        let outer_links = Groups::new(count, ends);
        let mut this = Self {
            problem,
            links,
            outer_links,
            webs: Vec::with_capacity(count / 2),
            members: Vec::with_capacity(count),
            spans: Vec::with_capacity(count / 2),
            far_ends: Vec::new(),
            longest_moved: u32::MAX,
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
        let by_root = Groups::new(count, roots.iter().copied().zip(0..));
        for root in (0..count as u32).filter(|&index| roots[index as usize] == index) {
            if !this.segment(root).is_fixed {
                this.add_web(&by_root[root]);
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
            spans: self.spans.len() as u32..0,
            far_ends: self.far_ends.len() as u32..0,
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
            match self.spans[web.spans.start as usize..].last_mut().filter(|last| last.end == segment.start) {
                Some(last) => last.end = segment.end,
                None => self.spans.push(segment.start..segment.end),
            }
            for link in self.outer_links[index].iter().map(|&link| &self.links.links[link as usize]) {
                self.far_ends.push((link.ends[usize::from(link.ends[0] == index)], link.weight));
            }
            web.low_uses += u32::from(self.links.low_uses[index as usize]);
            web.length += segment.end - segment.start;
            web.is_frameless |= !self.problem.block(segment.block).has_frame;
            self.web_of[index as usize] = number;
        }
        (web.spans.end, web.far_ends.end) = (self.spans.len() as u32, self.far_ends.len() as u32);
        web.barred = self.spans[indices(&web.spans)]
            .iter()
            .fold(RegSet::EMPTY, |all, span| all | union(&self.out.reserved[indices(span)]));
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

    /// A segment's register. The timeline has it only at the start and after `finish`.
    #[inline]
    fn reg_of(&self, segment: u32) -> Reg {
        self.webs.get(self.web_of[segment as usize] as usize).map_or_else(|| self.segment(segment).reg, |web| web.reg)
    }

    fn finish(mut self) -> Colouring {
        (0..self.web_of.len()).for_each(|index| self.out.timeline.segments[index].reg = self.reg_of(index as u32));
        self.out
    }

    /// The parts of a table by points that a web covers.
    fn over<'t>(&self, web: u32, table: &'t [RegSet]) -> impl Iterator<Item = &'t [RegSet]> {
        self.spans[indices(&self.webs[web as usize].spans)].iter().map(move |span| &table[indices(span)])
    }

    /// The registers at the far ends of a web's links, each with the link's weight.
    fn neighbours(&self, web: u32) -> impl Iterator<Item = (Reg, f32)> {
        self.far_ends[indices(&self.webs[web as usize].far_ends)]
            .iter()
            .map(|&(other, weight)| (self.reg_of(other), weight))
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
        let taken = self.over(web, &self.out.used).fold(RegSet::EMPTY, |all, part| all | union(part));
        self.problem.file.free(self.webs[web as usize].class, taken)
    }

    fn choose(&self, web: u32, free: RegSet) -> Option<Reg> {
        if free.len() <= 1 {
            return free.first();
        }
        let file = &self.problem.file;
        let wanted = self.over(web, &self.wanted).fold(RegSet::EMPTY, |all, part| all | union(part));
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

    /// Changes a web's register. Either may be `Reg::PENDING`.
    fn paint(&mut self, web: u32, reg: Reg) {
        let Web { class, reg: old, .. } = self.webs[web as usize];
        let (before, after) = (self.problem.file.units(class, old), self.problem.file.units(class, reg));
        self.count_user(before, -1);
        self.count_user(after, 1);
        self.webs[web as usize].reg = reg;
        for span in &self.spans[indices(&self.webs[web as usize].spans)] {
            self.out.used[indices(span)].iter_mut().for_each(|used| *used = (*used - before) | after);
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
            for span in self.spans[indices(&info.spans)].iter().filter(|_| !wishes.is_empty()) {
                self.wanted[indices(span)].iter_mut().for_each(|it| *it |= wishes);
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
                let inner_links = inner_links.get_or_insert_with(|| Groups::new(self.web_of.len(), by_start()));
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
        self.make_room(web)
    }

    /// Breaks a web into the largest parts that some register is free for, keeping its hottest links whole.
    fn split(&mut self, web: u32, links_from: &Groups) {
        let (members, class) = (self.members_of(web).to_vec(), self.webs[web as usize].class);
        if members.len() == 1 {
            return;
        }
        let free = |&member: &u32| self.problem.file.free(class, union(&self.out.used[self.segment(member).points()]));
        let mut free: Vec<_> = members.iter().map(free).collect();
        let links = members.iter().flat_map(|&member| &links_from[member]).map(|&it| self.links.links[it as usize]);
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
        let by_root = Groups::new(members.len(), roots.iter().copied().zip(members.iter().copied()));
        self.webs[web as usize].members = 0..0;
        for root in (0..members.len() as u32).filter(|&at| roots[at as usize] == at) {
            let part = self.add_web(&by_root[root]);
            self.place(part);
        }
    }
}
