//! The copies that link segments, and the webs of segments that should share a register.

use super::NONE;
use super::flows::{Destination, Flow, Flows};
use super::problem::Problem;
use super::ranges::{Ranges, coalesce};
use super::segments::{Segment, Timeline};
use crate::machine::Role;
use crate::partition::Partition;
use crate::sorting::heaviest_first;

/// What a shorter encoding is worth, beside 1 for a copy.
const SHORT_ENCODING: f32 = 0.02;

/// Two segments that cost `weight` unless they have the same register.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub ends: [u32; 2],
    pub weight: f32,
    /// Whether it must not constrain either end: it is for a fixed register, an encoding, or the edge of the frame's
    /// region. Any other is between a phi and its operand, or a tied pair, or two registers of one value.
    pub is_wish: bool,
}

pub(super) struct Links {
    pub links: Vec<Link>,
    /// For each segment, how many of its operands would like a low register.
    pub low_uses: Vec<u16>,
}

/// What a copy that runs this often costs.
pub(super) fn copy_weight(problem: &Problem, frequency: f32) -> f32 {
    if problem.for_size { 1.0 + frequency.min(64.0) / 64.0 } else { frequency }
}

impl Links {
    pub fn new(problem: &Problem, timeline: &Timeline, flows: &Flows) -> Self {
        let (segments, mut links) =
            (&timeline.segments, Vec::with_capacity(flows.in_gaps.len() + flows.on_edges.len()));
        let mut link = |flow: &Flow, frequency: Option<f32>| {
            let (Some(a), Destination::Segment(to)) = (segments.get(flow.from as usize), flow.to) else { return };
            let (b, block) = (&segments[to as usize], problem.block(a.block));
            let crosses = block.has_frame != problem.block(b.block).has_frame;
            let is_wish = a.is_fixed || b.is_fixed || crosses || a.class != b.class;
            let weight = copy_weight(problem, frequency.unwrap_or(block.frequency));
            links.push(Link { ends: [flow.from, to], weight, is_wish });
        };
        flows.in_gaps.iter().for_each(|flow| link(flow, None));
        flows.on_edges.iter().for_each(|flow| link(flow, Some(problem.edges[flow.at as usize].frequency)));
        let mut this = Self { links, low_uses: vec![0; segments.len()] };
        if !problem.file.low.is_empty() {
            this.add_hints(problem, segments, &flows.of_operands);
        }
        this
    }

    fn add_hints(&mut self, problem: &Problem, segments: &[Segment], of_operands: &[u32]) {
        for (info, step) in problem.steps.iter().zip(0..).filter(|(info, _)| info.hints.low || info.hints.reuses > 0) {
            let operands = problem.operands[info.operands()].iter().zip(&of_operands[info.operands()]);
            let mut def = NONE;
            for (operand, &segment) in operands.clone().filter(|(it, _)| it.role != Role::TiedUse) {
                let uses = &mut self.low_uses[segment as usize];
                *uses = uses.saturating_add(info.hints.low.into());
                def = if operand.role == Role::Def { segment } else { def };
            }
            if info.hints.reuses > 0 && def != NONE {
                let frequency = problem.block(segments[def as usize].block).frequency;
                let weight = if problem.for_size { 0.5 } else { SHORT_ENCODING * frequency.min(1.0) };
                let uses = operands.filter(|(it, _)| it.role == Role::Use).take(info.hints.reuses.into());
                for (_, &used) in uses.filter(|&(_, &used)| segments[used as usize].end == 2 * step + 1) {
                    self.links.push(Link { ends: [used, def], weight, is_wish: true });
                }
            }
        }
    }

    /// Joins the webs at the ends of copies, hottest first, unless they interfere.
    pub fn coalesced(&self, timeline: &Timeline, mut webs: Partition) -> Partition {
        let segments = &timeline.segments;
        let mut copies: Vec<_> = self.links.iter().filter(|link| !link.is_wish).copied().collect();
        if copies.is_empty() {
            return webs;
        }
        // Only the webs that copies touch need their ranges, so those are numbered afresh.
        let (mut numbers, mut roots) = (vec![NONE; segments.len()], Vec::with_capacity(2 * copies.len()));
        for end in copies.iter_mut().flat_map(|link| &mut link.ends) {
            let root = webs.find(*end);
            if numbers[root as usize] == NONE {
                numbers[root as usize] = roots.len() as u32;
                roots.push(root);
            }
            *end = numbers[root as usize];
        }
        let mut ranges = vec![Ranges::default(); roots.len()];
        for (index, segment) in segments.iter().enumerate() {
            numbers[index] = numbers[webs.parent(index as u32) as usize];
            if let Some(ranges) = ranges.get_mut(numbers[index] as usize) {
                ranges.push(segment.start..segment.end);
            }
        }
        let mut merged = Partition::new(roots.len());
        let pairs = heaviest_first(copies.iter().map(|link| link.weight)).map(|at| copies[at].ends.into());
        coalesce(&mut merged, &mut ranges, pairs, 4 * segments.len());
        roots.iter().zip(0..).for_each(|(&root, number)| _ = webs.join(root, roots[merged.find(number) as usize]));
        webs
    }

    /// Joins the segments that a link connects and that have one register already.
    pub fn satisfied(&self, timeline: &Timeline, mut webs: Partition) -> Partition {
        for link in self.links.iter().filter(|link| !link.is_wish) {
            let [a, b] = link.ends;
            if timeline.segments[a as usize].reg == timeline.segments[b as usize].reg {
                webs.join(a, b);
            }
        }
        webs
    }
}
