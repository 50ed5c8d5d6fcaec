//! Giving each segment a register.
//!
//! Interference is one set of units per point, so the registers free for a web are found by a pass over its points;
//! after spilling that is linear over the whole function. Webs choose in order of need, each taking the register that
//! saves the most copies. A web for which none is free first tries to move others out of its way, and then falls apart
//! along its coldest links. Last, each copy that is left tries to recolour one of its ends.

mod low;
mod recolour;

use std::ops::Range;

use super::flows::Flows;
use super::groups::Groups;
use super::problem::{Problem, Step, indices};
use super::prune::Stores;
use super::repair;
use super::segments::{Segment, Source, Timeline};
use super::spill::Segments;
use super::webs::{Link, Links, copy_weight};
use crate::machine::{Class, Kind, Reg, RegSet};
use crate::partition::Partition;
use crate::sorting::{heaviest_first, rising};

/// What it costs to save and restore one more register, beside 1 for a copy that runs once per call.
const SAVE_COST: f32 = 1.0;
/// How many segments and points recolouring may look at, per segment of the function.
const RECOLOUR_BUDGET: isize = 12;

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
    outward: Range<u32>,
    class: Class,
    reg: Reg,
    /// Registers that it can never have.
    barred: RegSet,
    low_uses: u32,
    length: u32,
    /// The top bits of the frequency of its hottest block.
    heat: u8,
    /// Whether it reaches outside the blocks that are sure to have the frame.
    is_frameless: bool,
    is_locked: bool,
}

struct Colourer<'a> {
    problem: &'a Problem,
    out: Colouring,
    links: Links,
    webs: Vec<Web>,
    members: Vec<u32>,
    /// The points of each web, with neighbouring segments joined.
    spans: Vec<Range<u32>>,
    /// The links out of each web, each with the web's own end first.
    outward: Vec<Link>,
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

pub(super) fn colour(problem: &Problem, segments: Segments, stores: &Stores) -> (Colouring, Flows) {
    let Segments { list, is_spilled: mut is_parted, .. } = segments;
    let timeline = Timeline::new(problem, list);
    let barred = |step: &Step| [if step.kind == Kind::Opaque { step.clobbers } else { RegSet::EMPTY }, step.clobbers];
    let mut reserved = problem.steps.iter().map(barred).collect::<Vec<_>>().into_flattened();
    for segment in timeline.segments.iter().filter(|segment| segment.is_fixed) {
        reserved[segment.start as usize] |= problem.file.units(segment.class, segment.reg);
    }
    let (mut flows, mut tied) = Flows::new(problem, &timeline, stores, &is_parted);
    let links = Links::new(problem, &timeline, &flows);
    let webs = links.coalesced(&timeline, tied);
    let mut colourer = Colourer::new(problem, Colouring { timeline, used: reserved.clone(), reserved }, links, webs);
    if !colourer.colour_all() {
        let out = repair::repair(problem, colourer.finish());
        let mut regs = vec![Reg::PENDING; problem.values.len()];
        for segment in out.timeline.segments.iter().filter(|segment| !segment.is_fixed) {
            let before = std::mem::replace(&mut regs[segment.value as usize], segment.reg);
            is_parted[segment.value as usize] |= before != Reg::PENDING && before != segment.reg;
        }
        (flows, tied) = Flows::new(problem, &out.timeline, stores, &is_parted);
        let links = Links::new(problem, &out.timeline, &flows);
        let webs = links.satisfied(&out.timeline, tied);
        colourer = Colourer::new(problem, out, links, webs);
    }
    if !problem.is_hasty {
        colourer.remove_copies();
        colourer.prefer_low();
    }
    (colourer.finish(), flows)
}

#[inline]
fn union(sets: &[RegSet]) -> RegSet {
    sets.iter().fold(RegSet::EMPTY, |all, &set| all | set)
}

impl<'a> Colourer<'a> {
    fn new(problem: &'a Problem, out: Colouring, links: Links, partition: Partition) -> Self {
        let segments = &out.timeline.segments;
        let (web_of, count) = partition.numbered(|index| segments[index].is_fixed);
        let mut this = Self {
            problem,
            links,
            webs: Vec::with_capacity(count),
            members: Vec::new(),
            spans: Vec::with_capacity(segments.len() / 2),
            outward: Vec::new(),
            longest_moved: u32::MAX,
            web_of,
            wanted: vec![RegSet::EMPTY; out.used.len()],
            saved: RegSet::EMPTY,
            users: [0; 64],
            journal: Vec::new(),
            gain: 0.0,
            budget: if problem.is_hasty { 0 } else { RECOLOUR_BUDGET * segments.len() as isize },
            out,
        };
        if problem.has_calls {
            this.count_user(RegSet::of(problem.file.link), 1);
        }
        // Fixed segments make one more group.
        let group = |segment: u32| this.web_of[segment as usize].min(count as u32);
        let members = Groups::new(count + 1, (0..this.web_of.len() as u32).map(|index| (group(index), index)));
        let mut outward = Vec::with_capacity(2 * this.links.links.len());
        for &link in this.links.links.iter().filter(|link| group(link.ends[0]) != group(link.ends[1])) {
            outward.extend([link, Link { ends: [link.ends[1], link.ends[0]], ..link }]);
        }
        let by_web = Groups::new(count + 1, outward.iter().zip(0..).map(|(link, at)| (group(link.ends[0]), at)));
        this.add_webs(count, members, &outward, by_web);
        this
    }

    fn segment(&self, index: u32) -> &Segment {
        &self.out.timeline.segments[index as usize]
    }

    fn members_of(&self, web: u32) -> &[u32] {
        &self.members[indices(&self.webs[web as usize].members)]
    }

    /// Adds `count` webs, given the segments of each and its share of `outward`.
    fn add_webs(&mut self, count: usize, members: Groups, outward: &[Link], by_web: Groups) {
        let after = |start: usize, range: Range<usize>| (start + range.start) as u32..(start + range.end) as u32;
        let (first_member, first_link) = (self.members.len(), self.outward.len());
        self.members.extend_from_slice(&members.items);
        self.outward.extend(by_web.items.iter().map(|&at| outward[at as usize]));
        for web in 0..count as u32 {
            self.add_web(after(first_member, members.range(web)), after(first_link, by_web.range(web)));
        }
    }

    #[inline]
    fn add_web(&mut self, members: Range<u32>, outward: Range<u32>) {
        let (segments, own) = (&self.out.timeline.segments, &self.members[indices(&members)]);
        let Segment { class, reg, start, .. } = segments[own[0] as usize];
        let (first_span, mut span) = (self.spans.len() as u32, start..start);
        let (mut low_uses, mut length, mut heat, mut is_frameless) = (0, 0, 0, false);
        for &index in own {
            let (segment, block) = (&segments[index as usize], self.problem.block(segments[index as usize].block));
            if span.end != segment.start {
                self.spans.push(std::mem::replace(&mut span, segment.start..segment.end));
            }
            span.end = segment.end;
            low_uses += u32::from(self.links.low_uses[index as usize]);
            length += segment.end - segment.start;
            heat = heat.max((block.frequency.to_bits() >> 24) as u8);
            is_frameless |= !block.has_frame;
        }
        self.spans.push(span);
        let spans = first_span..self.spans.len() as u32;
        let reserved = |all, span: &Range<u32>| all | union(&self.out.reserved[indices(span)]);
        let barred = self.spans[indices(&spans)].iter().fold(RegSet::EMPTY, reserved);
        self.count_user(self.problem.file.units(class, reg), 1);
        let is_locked = false;
        self.webs.push(Web {
            members,
            spans,
            outward,
            class,
            reg,
            barred,
            low_uses,
            length,
            heat,
            is_frameless,
            is_locked,
        });
    }

    #[inline]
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
        self.outward[indices(&self.webs[web as usize].outward)]
            .iter()
            .map(|link| (self.reg_of(link.ends[1]), link.weight))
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
        // Pairs before single units; what crosses calls, then what crosses blocks, hottest and longest first; and the
        // rest in their own order, which is the best for intervals.
        let (mut urgent, mut rest) = (Vec::new(), Vec::with_capacity(self.webs.len()));
        for web in 0..self.webs.len() as u32 {
            let info = &self.webs[web as usize];
            let wishes =
                self.neighbours(web).fold(RegSet::EMPTY, |all, (reg, _)| all | problem.file.units(info.class, reg));
            let wishes = wishes - info.barred;
            for span in self.spans[indices(&info.spans)].iter().filter(|_| !wishes.is_empty()) {
                self.wanted[indices(span)].iter_mut().for_each(|it| *it |= wishes);
            }
            let crosses_calls = (problem.file.allocatable - problem.file.callee_saved - info.barred).is_empty();
            let reach = u32::from(info.heat) << 23 | info.length.min((1 << 23) - 1);
            let reach = if info.members.len() == 1 { 0 } else { reach };
            match (problem.file.width(info.class) - 1) << 31 | u32::from(crosses_calls) << 30 | reach {
                0 => rest.push(web),
                urgency => urgent.push((urgency, web)),
            }
        }
        let mut is_whole = true;
        for web in rising(urgent.iter().map(|it| !it.0)).map(|at| urgent[at].1).chain(rest) {
            if !self.place(web) {
                self.split(web);
                is_whole = false;
            }
        }
        is_whole
    }

    /// Gives a web a register if one is free or can be made so.
    fn place(&mut self, web: u32) -> bool {
        if let Some(reg) = self.choose(web, self.free_for(web)) {
            self.paint(web, reg);
            return true;
        }
        self.make_room(web)
    }

    /// The links within a web, between places in the list of its members.
    fn inner_links(&self, members: &[u32]) -> Vec<([u32; 2], f32)> {
        let (problem, mut links) = (self.problem, Vec::new());
        let ending_at = |end| members.binary_search_by_key(&end, |&member| self.segment(member).end);
        for (segment, at) in members.iter().map(|&member| self.segment(member)).zip(0..) {
            let mut link = |end, frequency| {
                links.extend(ending_at(end).map(|from| ([from as u32, at], copy_weight(problem, frequency))));
            };
            match segment.source {
                Source::Entry => problem
                    .edges_in(segment.block)
                    .for_each(|edge| link(problem.block(edge.from).points().end, edge.frequency)),
                _ => link(segment.start, problem.block(segment.block).frequency),
            }
        }
        links
    }

    /// Breaks a web into the largest parts that some register is free for, keeping its hottest links whole.
    fn split(&mut self, web: u32) {
        let (members, class) = (self.members_of(web).to_vec(), self.webs[web as usize].class);
        if members.len() == 1 {
            return;
        }
        let free = |&member: &u32| self.problem.file.free(class, union(&self.out.used[self.segment(member).points()]));
        let mut free: Vec<_> = members.iter().map(free).collect();
        let (links, mut parts) = (self.inner_links(&members), Partition::new(members.len()));
        for at in heaviest_first(links.iter().map(|link| link.1)) {
            let [a, b] = links[at].0.map(|end| parts.find(end));
            let common = free[a as usize] & free[b as usize];
            if !common.is_empty() {
                free[parts.join(a, b) as usize] = common;
            }
        }
        let ((part_of, count), first) = (parts.numbered(|_| false), self.webs.len() as u32);
        members.iter().zip(&part_of).for_each(|(&member, part)| self.web_of[member as usize] = first + part);
        let outward = self.outward[indices(&self.webs[web as usize].outward)].to_vec();
        let part = |link: &Link| self.web_of[link.ends[0] as usize] - first;
        let by_part = Groups::new(count, outward.iter().map(part).zip(0..));
        self.webs[web as usize].members = 0..0;
        self.add_webs(count, Groups::new(count, part_of.into_iter().zip(members)), &outward, by_part);
        (first..first + count as u32).for_each(|part| _ = self.place(part));
    }
}
