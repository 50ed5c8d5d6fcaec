//! Stable orders by small keys. They all come down to one sort of plain words, which is quick and keeps the code small.

pub(crate) type Order = std::iter::Map<std::vec::IntoIter<u64>, fn(u64) -> usize>;

/// The indices of the keys, least key first.
pub(crate) fn rising(keys: impl Iterator<Item = u32>) -> Order {
    let mut words: Vec<u64> = keys.zip(0..).map(|(key, index)| u64::from(key) << 32 | index).collect();
    words.sort_unstable();
    words.into_iter().map(|word| word as u32 as usize)
}

/// The indices of weights that are not negative, heaviest first. The bits of such floats are in their order.
pub(crate) fn heaviest_first(weights: impl Iterator<Item = f32>) -> Order {
    rising(weights.map(|weight| !weight.to_bits()))
}
