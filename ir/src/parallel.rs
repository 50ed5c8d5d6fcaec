//! Sharing the functions of a module among threads.

use std::cmp::Reverse;

use rayon::iter::{ParallelBridge, ParallelIterator};

/// Fewer values than this are done sooner than another thread would wake.
const WORTH_WAKING: usize = 2000;

/// Does `work` on each item, and gives the results in the items' order. `values` says how large an item is.
pub fn map<T: Send, R: Send>(
    items: &mut [T],
    may_use_threads: bool,
    values: impl Fn(&T) -> usize,
    work: impl Fn(&mut T) -> R + Sync,
) -> Vec<R> {
    let sizes = || items.iter().map(&values);
    // Other threads can take all but the largest.
    if !may_use_threads || sizes().sum::<usize>() - sizes().max().unwrap_or(0) < WORTH_WAKING {
        return items.iter_mut().map(work).collect();
    }
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let mut queue: Vec<_> = items.iter_mut().zip(&mut results).collect();
    // The largest go first, so that none is left running alone at the end.
    queue.sort_by_cached_key(|(item, _)| Reverse(values(item)));
    queue.into_iter().par_bridge().for_each(|(item, result)| *result = Some(work(item)));
    results.into_iter().flatten().collect()
}
