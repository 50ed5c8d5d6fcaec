//! The copies that link segments, and the webs of segments that should share a register.

use super::NONE;
use super::problem::Problem;
use super::ranges::{Partition, Ranges, coalesce};
use super::segments::{Timeline, Visitor, phi_places};
use crate::machine::Role;

/// What a shorter encoding is worth, beside 1 for a copy.
const SHORT_ENCODING: f32 = 0.02;

/// Two segments that cost `weight` unless they have the same register.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub ends: [u32; 2],
    pub weight: f32,
    pub kind: LinkKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LinkKind {
    /// One value, from block to block.
    Continues,
    /// A phi and its operand, or a tied pair.
    Copies,
    /// A wish that must not constrain either end: a fixed register, an encoding, or the edge of the frame's region.
    Prefers,
}

pub(super) struct Links {
    pub links: Vec<Link>,
    /// For each segment, how many of its operands would like a low register.
    pub low_uses: Vec<u16>,
}

struct Finder<'a> {
    problem: &'a Problem,
    timeline: &'a Timeline,
    phi_places: Vec<u32>,
    out: Links,
    /// The segments of the current step's first uses.
    reusable: smallvec::SmallVec<[u32; 4]>,
    def: u32,
}

impl Finder<'_> {
    fn link(&mut self, from: u32, to: u32, frequency: f32) {
        let Some(a) = self.timeline.segments.get(from as usize) else { return };
        let b = &self.timeline.segments[to as usize];
        let crosses = self.problem.block(a.block).has_frame != self.problem.block(b.block).has_frame;
        let kind = match a.value == b.value {
            _ if a.is_fixed || b.is_fixed || crosses || a.class != b.class => LinkKind::Prefers,
            true => LinkKind::Continues,
            false => LinkKind::Copies,
        };
        let weight = if self.problem.for_size { 1.0 + frequency.min(64.0) / 64.0 } else { frequency };
        self.out.links.push(Link { ends: [from, to], weight, kind });
    }
}

impl Visitor for Finder<'_> {
    fn fetch(&mut self, _step: u32, _value: u32, from: u32, to: u32) {
        self.link(from, to, self.problem.block(self.timeline.segments[to as usize].block).frequency);
    }

    fn operand(&mut self, step: u32, operand: usize, segment: u32) {
        let info = &self.problem.steps[step as usize];
        self.out.low_uses[segment as usize] = self.out.low_uses[segment as usize].saturating_add(info.hints.low.into());
        if info.hints.reuses == 0 {
            return;
        }
        match self.problem.operands[operand].role {
            Role::Use if self.reusable.len() < info.hints.reuses.into() => self.reusable.push(segment),
            Role::Def => self.def = segment,
            _ => {}
        }
        if operand + 1 == info.operands().end {
            let (def, segments) = (std::mem::replace(&mut self.def, NONE), &self.timeline.segments);
            let frequency = self.problem.block(segments[segment as usize].block).frequency;
            let weight = if self.problem.for_size { 0.5 } else { SHORT_ENCODING * frequency.min(1.0) };
            let dying =
                self.reusable.drain(..).filter(|&used| def != NONE && segments[used as usize].end == 2 * step + 1);
            self.out.links.extend(dying.map(|used| Link { ends: [used, def], weight, kind: LinkKind::Prefers }));
        }
    }

    fn edge(&mut self, edge: u32, holder: &impl Fn(u32) -> u32) {
        let (places, frequency) = (std::mem::take(&mut self.phi_places), self.problem.edges[edge as usize].frequency);
        let (timeline, problem) = (self.timeline, self.problem);
        timeline.arrivals(problem, edge, &places).for_each(|(value, to)| self.link(holder(value), to, frequency));
        self.phi_places = places;
    }
}

impl Links {
    pub fn new(problem: &Problem, timeline: &Timeline) -> Self {
        let count = timeline.segments.len();
        let out = Self { links: Vec::with_capacity(count), low_uses: vec![0; count] };
        let mut finder =
            Finder { problem, timeline, phi_places: phi_places(problem), out, reusable: Default::default(), def: NONE };
        timeline.walk(problem, &[], &mut finder);
        finder.out
    }

    /// Joins each value's connected segments, and then the ends of copies, hottest first, unless they interfere.
    pub fn coalesced(&self, timeline: &Timeline) -> Partition {
        let segments = &timeline.segments;
        let mut webs = Partition::new(segments.len());
        let mut copies = Vec::new();
        for link in &self.links {
            match link.kind {
                LinkKind::Continues => _ = webs.join(link.ends[0], link.ends[1]),
                LinkKind::Copies => copies.push(*link),
                LinkKind::Prefers => {}
            }
        }
        if copies.is_empty() {
            return webs;
        }
        copies.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        // Only the webs that copies touch need their ranges, so those are numbered afresh.
        let (mut numbers, mut roots) = (vec![NONE; segments.len()], Vec::new());
        for end in copies.iter_mut().flat_map(|link| &mut link.ends) {
            let root = webs.find(*end);
            if numbers[root as usize] == NONE {
                numbers[root as usize] = roots.len() as u32;
                roots.push(root);
            }
            *end = numbers[root as usize];
        }
        let mut ranges = vec![Ranges::default(); roots.len()];
        for (segment, index) in segments.iter().zip(0..) {
            if let Some(ranges) = ranges.get_mut(numbers[webs.find(index) as usize] as usize) {
                ranges.push(segment.start..segment.end);
            }
        }
        let mut merged = Partition::new(roots.len());
        coalesce(&mut merged, &mut ranges, copies.iter().map(|link| link.ends.into()), 64 * segments.len());
        roots.iter().zip(0..).for_each(|(&root, number)| _ = webs.join(root, roots[merged.find(number) as usize]));
        webs
    }

    /// Joins the segments that a link connects and that have one register already.
    pub fn satisfied(&self, timeline: &Timeline) -> Partition {
        let mut webs = Partition::new(timeline.segments.len());
        for link in self.links.iter().filter(|link| link.kind != LinkKind::Prefers) {
            let [a, b] = link.ends;
            if timeline.segments[a as usize].reg == timeline.segments[b as usize].reg {
                webs.join(a, b);
            }
        }
        webs
    }
}
