//! Lists of numbers by key, in two flat arrays.

use std::ops::{Index, Range};

pub(super) struct Groups {
    starts: Vec<u32>,
    pub items: Vec<u32>,
}

impl Groups {
    /// From `(key, item)` pairs with keys below `keys`. Each key's items keep their order.
    pub fn new(keys: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0u32; keys + 2];
        pairs.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
        (2..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut items = vec![0; starts[keys + 1] as usize];
        for (key, item) in pairs {
            items[starts[key as usize + 1] as usize] = item;
            starts[key as usize + 1] += 1;
        }
        Self { starts, items }
    }

    /// Where a key's items are in `items`.
    #[inline]
    pub fn range(&self, key: u32) -> Range<usize> {
        self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize
    }
}

impl Index<u32> for Groups {
    type Output = [u32];

    #[inline]
    fn index(&self, key: u32) -> &[u32] {
        &self.items[self.range(key)]
    }
}
