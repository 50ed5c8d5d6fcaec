//! The command's allocator, which keeps a compile in as few huge pages as it can.
//!
//! The kernel clears every page that is touched, and a small compile needs only a megabyte or two. General allocators
//! spread that over many huge pages or hundreds of small ones, and take a tenth of the run to do so.
//!
//! Each thread cuts blocks from regions of its own, and keeps those that it frees in a list for each size. Before it
//! touches fresh memory it cuts up a large free block. Blocks are never joined, and only the largest, which are the
//! system's, are ever given back.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

const HUGE_PAGE: usize = 2 << 20;
const REGION_BYTES: usize = 8 * HUGE_PAGE;
const GRAIN: usize = 16;
/// Blocks up to this size come in every multiple of `GRAIN`, and larger ones in two sizes for each doubling.
const FINE_LIMIT: usize = 512;
const LARGEST_BLOCK: usize = HUGE_PAGE;
const CLASSES: usize = class_of(LARGEST_BLOCK) + 1;
/// The least that is set aside at a time for blocks to be cut from.
const SMALLEST_STOCK: usize = 8 << 10;

/// The smallest class whose blocks hold `size` bytes.
const fn class_of(size: usize) -> usize {
    if size <= FINE_LIMIT {
        return size.div_ceil(GRAIN);
    }
    let half_step = (size - 1).ilog2() - 1;
    FINE_LIMIT / GRAIN + 2 * (half_step + 1 - FINE_LIMIT.ilog2()) as usize + ((size - 1) >> half_step) - 1
}

const fn size_of_class(class: usize) -> usize {
    match class.checked_sub(FINE_LIMIT / GRAIN) {
        None => class * GRAIN,
        Some(steps) => (FINE_LIMIT / 2 * (2 + steps % 2)) << (steps / 2),
    }
}

/// Memory that is in no block yet.
struct Stock {
    start: Cell<*mut u8>,
    bytes: Cell<usize>,
}

impl Stock {
    const fn new() -> Self {
        Self { start: Cell::new(null_mut()), bytes: Cell::new(0) }
    }

    fn cut(&self, size: usize) -> Option<*mut u8> {
        self.bytes.set(self.bytes.get().checked_sub(size)?);
        Some(self.start.replace(self.start.get().wrapping_add(size)))
    }
}

struct Heap {
    /// The free blocks of each class. Each holds the address of the next.
    free: [Cell<*mut u8>; CLASSES],
    stock: Stock,
    /// The untouched rest of the latest region.
    fresh: Stock,
}

thread_local! {
    static HEAP: Heap = const {
        Heap { free: [const { Cell::new(null_mut()) }; CLASSES], stock: Stock::new(), fresh: Stock::new() }
    };
}

impl Heap {
    fn pop(&self, class: usize) -> Option<*mut u8> {
        let block = Some(self.free[class].get()).filter(|block| !block.is_null())?;
        // SAFETY: `push` wrote the next address there, and nothing else has the block.
        self.free[class].set(unsafe { block.cast::<*mut u8>().read() });
        Some(block)
    }

    /// # Safety
    /// The block must be unused, aligned to `GRAIN` and as large as its class.
    unsafe fn push(&self, class: usize, block: *mut u8) {
        unsafe { block.cast::<*mut u8>().write(self.free[class].replace(block)) }
    }

    fn take(&self, class: usize) -> *mut u8 {
        self.pop(class).or_else(|| self.stock.cut(size_of_class(class))).unwrap_or_else(|| self.restock(class))
    }

    /// Gives a block from a new stock, or null.
    #[cold]
    #[inline(never)]
    fn restock(&self, class: usize) -> *mut u8 {
        let least = class.max(class_of(SMALLEST_STOCK));
        let reused = (least..CLASSES).find_map(|larger| Some((self.pop(larger)?, larger)));
        let Some((start, whole)) = reused.or_else(|| Some((self.fresh_block(size_of_class(least))?, least))) else {
            return null_mut();
        };
        self.replace(&self.stock, start, size_of_class(whole));
        self.stock.cut(size_of_class(class)).unwrap_or_default()
    }

    fn fresh_block(&self, size: usize) -> Option<*mut u8> {
        self.fresh.cut(size).or_else(|| {
            // SAFETY: the size is not zero.
            let region = unsafe { System.alloc(Layout::from_size_align(REGION_BYTES, HUGE_PAGE).ok()?) };
            let region = Some(with_huge_pages(region, REGION_BYTES)).filter(|region| !region.is_null())?;
            self.replace(&self.fresh, region, REGION_BYTES);
            self.fresh.cut(size)
        })
    }

    /// Makes free blocks of what is left of a stock, and gives it new memory.
    fn replace(&self, stock: &Stock, start: *mut u8, bytes: usize) {
        while stock.bytes.get() > 0 {
            let class = class_of(stock.bytes.get() + 1) - 1;
            // SAFETY: a stock is unused, and is only ever cut at multiples of `GRAIN`.
            stock.cut(size_of_class(class)).into_iter().for_each(|block| unsafe { self.push(class, block) });
        }
        stock.start.set(start);
        stock.bytes.set(bytes);
    }
}

pub fn with_huge_pages(block: *mut u8, size: usize) -> *mut u8 {
    #[cfg(target_os = "linux")]
    if size >= HUGE_PAGE && !block.is_null() {
        // Advising only some of a block's pages would split its mapping, which could then not grow without a copy.
        let offset = block.addr() % 4096;
        // SAFETY: this advice changes no contents.
        unsafe { libc::madvise(block.wrapping_sub(offset).cast(), size + offset, libc::MADV_HUGEPAGE) };
    }
    block
}

fn is_own(size: usize, layout: Layout) -> bool {
    size <= LARGEST_BLOCK && layout.align() <= GRAIN
}

/// Apart, so that the usual way saves no registers.
///
/// # Safety
/// The size must not be zero.
#[inline(never)]
unsafe fn from_system(layout: Layout) -> *mut u8 {
    with_huge_pages(unsafe { System.alloc(layout) }, layout.size())
}

pub struct Allocator;

// SAFETY: a stock gives each range out once, aligned to `GRAIN` and as large as its class. A block is then either with
// one owner or on one thread's list for that class. The layout alone tells these blocks from the system's.
// Copies of these methods at every call would make the program a fifth larger, and so slower to start.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match is_own(layout.size(), layout) {
            true => HEAP.with(|heap| heap.take(class_of(layout.size()))),
            false => unsafe { from_system(layout) },
        }
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if !is_own(layout.size(), layout) {
            return with_huge_pages(unsafe { System.alloc_zeroed(layout) }, layout.size());
        }
        let block = unsafe { self.alloc(layout) };
        if !block.is_null() {
            unsafe { block.write_bytes(0, layout.size()) }
        }
        block
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match is_own(layout.size(), layout) {
            true => HEAP.with(|heap| unsafe { heap.push(class_of(layout.size()), block) }),
            false => unsafe { System.dealloc(block, layout) },
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (is_own(layout.size(), layout), is_own(size, layout)) {
            (false, false) => return with_huge_pages(unsafe { System.realloc(block, layout, size) }, size),
            (true, true) if class_of(size) == class_of(layout.size()) => return block,
            _ => {}
        }
        let moved = unsafe { self.alloc(Layout::from_size_align_unchecked(size, layout.align())) };
        if !moved.is_null() {
            unsafe {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
        }
        moved
    }
}

#[test]
fn every_size_has_the_smallest_class_that_holds_it() {
    for size in 1..=LARGEST_BLOCK {
        let class = class_of(size);
        assert!((size_of_class(class - 1) + 1..=size_of_class(class)).contains(&size), "{size}");
        assert!(class < CLASSES && size_of_class(class).is_multiple_of(GRAIN));
    }
}

#[test]
fn blocks_keep_their_contents_through_growth_and_reuse() {
    let mut blocks = vec![Vec::new(); 251];
    for turn in 1..10_000_usize {
        let (index, random) = (turn % blocks.len(), turn.wrapping_mul(0x9e37_79b9) >> 7);
        let block = &mut blocks[index];
        assert!(block.iter().all(|&byte| byte == index as u8));
        block.resize((random % (2 * LARGEST_BLOCK)) >> (turn % 23), index as u8);
        block.shrink_to_fit();
    }
}
