//! Union-find over the numbers below a count.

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
    /// `is_left_out` get `u32::MAX`.
    pub fn numbered(self, is_left_out: impl Fn(usize) -> bool) -> (Vec<u32>, usize) {
        let (mut numbers, mut count) = (self.parents, 0);
        for item in 0..numbers.len() {
            let (parent, is_counted) = (numbers[item] as usize, !is_left_out(item));
            numbers[item] = if is_counted { count } else { u32::MAX };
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
