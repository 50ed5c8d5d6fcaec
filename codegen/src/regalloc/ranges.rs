//! Sets that are merged as long as their live ranges do not meet: webs of segments, and values that share a slot.

use std::ops::Range;

use smallvec::SmallVec;

use crate::partition::Partition;

/// Sorted, disjoint ranges of points.
#[derive(Clone, Default)]
pub(super) struct Ranges(SmallVec<[Range<u32>; 2]>);

impl Ranges {
    /// Adds a range that starts after all the others.
    pub fn push(&mut self, range: Range<u32>) {
        match self.0.last_mut() {
            Some(last) if last.end >= range.start => last.end = last.end.max(range.end),
            _ => self.0.push(range),
        }
    }

    pub fn hull(&self) -> Option<Range<u32>> {
        Some(self.0.first()?.start..self.0.last()?.end)
    }

    /// Where a range would go among these, unless it meets one.
    fn place_for(&self, range: &Range<u32>) -> Option<usize> {
        let at = self.0.partition_point(|it| it.end <= range.start);
        self.0.get(at).is_none_or(|next| range.end <= next.start).then_some(at)
    }

    /// Adds a range that meets none, and gives how many had to make way.
    fn insert(&mut self, range: Range<u32>) -> usize {
        let at = self.place_for(&range).expect("ranges that do not meet");
        let joins_next = self.0.get(at).is_some_and(|next| next.start == range.end);
        match at.checked_sub(1).filter(|&last| self.0[last].end == range.start) {
            Some(last) if !joins_next => self.0[last].end = range.end,
            None if joins_next => self.0[at].start = range.start,
            Some(last) => {
                self.0[last].end = self.0.remove(at).end;
                return self.0.len() - at;
            }
            None => {
                self.0.insert(at, range);
                return self.0.len() - at;
            }
        }
        0
    }
}

/// Joins the sets of each pair in turn, unless their ranges meet. `ranges` is indexed by root. This can take quadratic
/// time, so only small sets are joined once `budget` ranges have been looked up.
pub(super) fn coalesce(
    sets: &mut Partition,
    ranges: &mut [Ranges],
    pairs: impl Iterator<Item = (u32, u32)>,
    mut budget: usize,
) {
    const SMALL: usize = 32;
    /// So many ranges are moved along in the time that it takes to look one up.
    const MOVES_PER_LOOKUP: usize = 128;
    for (a, b) in pairs {
        let (mut few, mut many) = (sets.find(a) as usize, sets.find(b) as usize);
        if ranges[few].0.len() > ranges[many].0.len() {
            (few, many) = (many, few);
        }
        let (count, total) = (ranges[few].0.len(), ranges[many].0.len());
        if few == many || total > SMALL && count * (1 + total / MOVES_PER_LOOKUP) > budget {
            continue;
        }
        budget = budget.saturating_sub(count);
        if ranges[few].0.iter().all(|range| ranges[many].place_for(range).is_some()) {
            let (added, mut merged) = (std::mem::take(&mut ranges[few]), std::mem::take(&mut ranges[many]));
            let moves: usize = added.0.into_iter().map(|range| merged.insert(range)).sum();
            budget = budget.saturating_sub(moves / MOVES_PER_LOOKUP);
            ranges[sets.join(a, b) as usize] = merged;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_join_unless_they_meet_and_their_ranges_close_up() {
        let mut ranges = [0..2, 4..6, 2..4, 5..7, 9..10, 8..9, 10..12].map(|it| Ranges(std::iter::once(it).collect()));
        let mut sets = Partition::new(ranges.len());
        coalesce(&mut sets, &mut ranges, (1..7).map(|other| (0, other)), 0);
        assert_eq!(ranges[0].0[..], [0..6, 8..12]);
        assert_eq!(sets.numbered(|_| false), (vec![0, 0, 0, 1, 0, 0, 0], 2));
    }
}
