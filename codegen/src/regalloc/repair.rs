//! Finishing the blocks in which some segment found no one register free throughout.
//!
//! Such a block is gone through step by step. Spilling has left room at every step, so this cannot fail. A segment
//! keeps the register that it has or was given as long as it can, and is cut in two where it has to move.

use super::colour::Colouring;
use super::problem::{Problem, indices};
use super::segments::{Segment, Source, Timeline};
use crate::machine::{Reg, RegSet};
use crate::sorting::rising;

/// How many points ahead a choice of register looks.
const LOOKAHEAD: usize = 64;

pub(super) fn repair(problem: &Problem, colouring: Colouring) -> Colouring {
    let Colouring { timeline, mut used, reserved } = colouring;
    let mut segments = Vec::with_capacity(timeline.segments.len() + 16);
    for (info, block) in problem.blocks.iter().zip(0..) {
        let own = &timeline.segments[indices(&timeline.of_block(block))];
        if own.iter().all(|segment| segment.reg != Reg::PENDING) {
            segments.extend_from_slice(own);
            continue;
        }
        let (mut waiting, mut active, mut done) = (own, Vec::new(), Vec::with_capacity(own.len() + 8));
        for step in info.steps.clone() {
            let count = waiting.iter().take_while(|segment| segment.start / 2 == step).count();
            for &segment in waiting.split_off(..count).expect("within the slice") {
                if segment.is_fixed { done.push(segment) } else { active.push(segment) }
            }
            let seating = Seating { problem, used: &used, reserved: &reserved, early: 2 * step };
            let (regs, taken) = seating.seat(&active, true).or_else(|| seating.seat(&active, false)).expect("no room");
            for (segment, reg) in active.iter_mut().zip(regs) {
                if segment.reg != reg && segment.start < 2 * step {
                    done.push(Segment { end: 2 * step, ..*segment });
                    (segment.start, segment.source) = (2 * step, Source::Fetch);
                }
                segment.reg = reg;
            }
            used[2 * step as usize..][..2].copy_from_slice(&taken);
            done.extend(active.extract_if(.., |segment| segment.end <= 2 * step + 2));
        }
        segments.extend(rising(done.iter().map(|segment| segment.start)).map(|at| done[at]));
    }
    Colouring { timeline: Timeline::new(problem, segments), used, reserved }
}

/// The registers for one step.
struct Seating<'a> {
    problem: &'a Problem,
    /// From this step on, as planned.
    used: &'a [RegSet],
    reserved: &'a [RegSet],
    early: u32,
}

impl Seating<'_> {
    /// Which of the step's two points a segment covers.
    fn points(&self, segment: &Segment) -> std::ops::Range<usize> {
        usize::from(segment.start > self.early)..1 + usize::from(segment.end > self.early + 1)
    }

    /// A register for each segment, and the units taken at both points. Without `keeps` they are packed from the
    /// bottom, which leaves whole pairs for those that need them.
    fn seat(&self, active: &[Segment], keeps: bool) -> Option<(Vec<Reg>, [RegSet; 2])> {
        let file = &self.problem.file;
        let mut taken = [0, 1].map(|point| self.reserved[self.early as usize + point]);
        let mut regs = vec![Reg::PENDING; active.len()];
        let claimed = active.iter().fold(RegSet::EMPTY, |all, segment| all | file.units(segment.class, segment.reg));
        // What needs a register at both points goes first, since what needs it at one can use what is left at that one.
        for (span, width) in [(2, 2), (2, 1), (1, 2), (1, 1)] {
            for round in 0..3 {
                for (segment, seat) in active.iter().zip(&mut regs) {
                    let points = self.points(segment);
                    if *seat != Reg::PENDING || (points.len(), file.width(segment.class)) != (span, width) {
                        continue;
                    }
                    let free = file.free(segment.class, taken[points.start] | taken[points.end - 1]);
                    *seat = match round {
                        _ if !keeps => free.first()?,
                        0 if segment.start < self.early && free.contains(segment.reg) => segment.reg,
                        1 if free.contains(segment.reg) => segment.reg,
                        2 => self.longest_free(segment, free, claimed)?,
                        _ => continue,
                    };
                    taken[points].iter_mut().for_each(|taken| *taken |= file.units(segment.class, *seat));
                }
            }
        }
        Some((regs, taken))
    }

    fn longest_free(&self, segment: &Segment, free: RegSet, claimed: RegSet) -> Option<Reg> {
        let file = &self.problem.file;
        let is_def = segment.start > self.early;
        let mut best = if is_def { free } else { free.preferring(file.free(segment.class, claimed)) };
        for &used in self.used[self.early as usize + 1..segment.end as usize].iter().take(LOOKAHEAD) {
            let lasting = best & file.free(segment.class, used);
            if lasting.is_empty() {
                break;
            }
            best = lasting;
        }
        best.preferring(!file.callee_saved).first()
    }
}
