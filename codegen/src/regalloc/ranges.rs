//! Sets that are merged as long as their live ranges do not meet: webs of segments, and values that share a slot.

use std::ops::Range;

use smallvec::SmallVec;

use super::NONE;

/// Union-find over the numbers below a count.
pub(crate) struct Partition {
    parents: Vec<u32>,
}

impl Partition {
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect() }
    }

    /// From each item's parent, which is itself or a lesser one.
    pub fn from_parents(parents: Vec<u32>) -> Self {
        Self { parents }
    }

    /// Each item's set, numbered in order of their least members, and how many there are. Sets whose least member
    /// `is_left_out` get `NONE`.
    pub fn numbered(self, is_left_out: impl Fn(usize) -> bool) -> (Vec<u32>, usize) {
        let (mut numbers, mut count) = (self.parents, 0);
        for item in 0..numbers.len() {
            let (parent, is_counted) = (numbers[item] as usize, !is_left_out(item));
            numbers[item] = if is_counted { count } else { NONE };
            numbers[item] = numbers[parent];
            count += u32::from((parent == item) & is_counted);
        }
        (numbers, count as usize)
    }

    /// The item itself if it is the least of its set, and otherwise a lesser member.
    #[inline]
    pub fn parent(&self, item: u32) -> u32 {
        self.parents[item as usize]
    }

    #[inline]
    pub fn find(&mut self, mut item: u32) -> u32 {
        while self.parents[item as usize] != item {
            let grandparent = self.parents[self.parents[item as usize] as usize];
            self.parents[item as usize] = grandparent;
            item = grandparent;
        }
        item
    }

    /// Gives the root of the union, which is its least member.
    pub fn join(&mut self, a: u32, b: u32) -> u32 {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b) as usize] = a.min(b);
        a.min(b)
    }
}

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

    fn meets(&self, other: &Self) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (&self.0, &other.0) } else { (&other.0, &self.0) };
        few.iter().any(|range| {
            many.get(many.partition_point(|it| it.end <= range.start)).is_some_and(|it| it.start < range.end)
        })
    }
}

/// Joins the sets of each pair in turn, unless their ranges meet. `ranges` is indexed by root. Merging sorted lists
/// can take quadratic time, so only small sets are joined once `budget` ranges have been moved.
pub(super) fn coalesce(
    sets: &mut Partition,
    ranges: &mut [Ranges],
    pairs: impl Iterator<Item = (u32, u32)>,
    mut budget: usize,
) {
    const SMALL: usize = 64;
    for (a, b) in pairs {
        let (a, b) = (sets.find(a) as usize, sets.find(b) as usize);
        let size = ranges[a].0.len() + ranges[b].0.len();
        if a == b || size > budget.max(SMALL) || ranges[a].meets(&ranges[b]) {
            continue;
        }
        budget = budget.saturating_sub(size);
        let (root, other) = (sets.join(a as u32, b as u32) as usize, a.max(b));
        let [kept, moved] = [root, other].map(|set| std::mem::take(&mut ranges[set]).0);
        let (mut first, mut second) = (&kept[..], &moved[..]);
        ranges[root].0.reserve(size);
        loop {
            if second.first().is_some_and(|next| first.first().is_none_or(|other| next.start < other.start)) {
                std::mem::swap(&mut first, &mut second);
            }
            let Some(next) = first.split_off_first() else { break };
            ranges[root].push(next.clone());
        }
    }
}
