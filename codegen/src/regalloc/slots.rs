//! Stack slots for spilled values. A phi in memory shares its operands' slot where it can, and values that are never
//! live together take turns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::NONE;
use super::groups::Groups;
use super::liveness::Liveness;
use super::problem::Problem;
use super::prune::Stores;
use super::ranges::{Ranges, coalesce};
use crate::partition::Partition;
use crate::sorting::heaviest_first;

#[derive(Default)]
pub(super) struct Slots {
    /// By value, for those that have a slot.
    pub offsets: Vec<u32>,
    pub bytes: u32,
}

pub(super) fn assign(problem: &Problem, liveness: &Liveness, stores: &Stores, may_share: bool) -> Slots {
    let spilled: Vec<u32> = (0..problem.values.len() as u32).filter(|&value| stores.has_slot[value as usize]).collect();
    if spilled.is_empty() {
        return Slots::default();
    }
    let mut numbers = vec![NONE; problem.values.len()];
    spilled.iter().zip(0..).for_each(|(&value, number)| numbers[value as usize] = number);
    let mut ranges = live_ranges(problem, liveness, &numbers, spilled.len());
    for (&value, ranges) in spilled.iter().zip(&mut ranges) {
        if !may_share || liveness.is_untracked[value as usize] {
            *ranges = Ranges::default();
            ranges.push(0..NONE);
        }
    }
    let mut copies = Vec::new();
    for edge in &problem.edges {
        for (&phi, &arg) in problem.phis_of(edge.to).iter().zip(problem.args_of(edge)) {
            let is_alike = problem.value(phi).class == problem.value(arg).class;
            if stores.is_memory_phi[phi as usize] && stores.has_slot[arg as usize] && is_alike {
                copies.push((edge.frequency, (numbers[phi as usize], numbers[arg as usize])));
            }
        }
    }
    let pairs = heaviest_first(copies.iter().map(|copy| copy.0)).map(|at| copies[at].1);
    let mut sets = Partition::new(spilled.len());
    coalesce(&mut sets, &mut ranges, pairs, 8 * problem.steps.len());

    let size = |number: usize| problem.file.spill_bytes(problem.value(spilled[number]).class);
    let mut order: Vec<_> = ranges.iter().enumerate().filter_map(|(number, it)| Some((number, it.hull()?))).collect();
    order.sort_by_key(|(number, hull)| (Reverse(size(*number)), hull.start));
    let (mut offsets, mut bytes) = (vec![0; spilled.len()], 0);
    for same_size in order.chunk_by(|a, b| size(a.0) == size(b.0)) {
        // Each slot so far, by when it is free again.
        let mut slots = BinaryHeap::<Reverse<(u32, u32)>>::new();
        for (number, hull) in same_size {
            offsets[*number] = bytes;
            match slots.peek().filter(|slot| slot.0.0 <= hull.start) {
                Some(_) => offsets[*number] = slots.pop().expect("just seen").0.1,
                None => bytes += size(*number),
            }
            slots.push(Reverse((hull.end, offsets[*number])));
        }
    }
    let offset = |number: u32| if number == NONE { NONE } else { offsets[sets.find(number) as usize] };
    Slots { offsets: numbers.into_iter().map(offset).collect(), bytes }
}

fn live_ranges(problem: &Problem, liveness: &Liveness, numbers: &[u32], count: usize) -> Vec<Ranges> {
    let mut ranges = vec![Ranges::default(); count];
    let mut pairs = Vec::new();
    for block in 0..problem.blocks.len() as u32 {
        let spilled = liveness.live_in(block).iter().filter(|&&value| numbers[value as usize] != NONE);
        spilled.for_each(|&value| pairs.push((block, value)));
    }
    let spilled_in = Groups::new(problem.blocks.len(), pairs.iter().copied());
    // Within the block at hand.
    let (mut local, mut touched) = (vec![(NONE, 0); count], Vec::new());
    for (info, block) in problem.blocks.iter().zip(0..) {
        let mut cover = |value: u32, point: u32| {
            if let Some((start, end)) = local.get_mut(numbers[value as usize] as usize) {
                touched.extend((*start == NONE).then_some(numbers[value as usize] as usize));
                (*start, *end) = (point.min(*start), (point + 1).max(*end));
            }
        };
        let points = info.points();
        spilled_in[block].iter().chain(problem.phis_of(block)).for_each(|&value| cover(value, points.start));
        for operand in &problem.operands[problem.operand_range(block)] {
            cover(operand.value, 2 * operand.step + u32::from(operand.role.is_def()));
        }
        for edge in problem.edges_out(block) {
            spilled_in[edge.to].iter().chain(problem.args_of(edge)).for_each(|&value| cover(value, points.end - 1));
        }
        for number in touched.drain(..) {
            let (start, end) = std::mem::replace(&mut local[number], (NONE, 0));
            ranges[number].push(start..end);
        }
    }
    ranges
}
