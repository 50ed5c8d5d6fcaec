//! The command's allocator: one compact arena for the first few megabytes, and mimalloc for the rest.
//!
//! A small compile uses about a megabyte, which mimalloc spreads over eight huge pages that the kernel must clear.
//! With this arena it touches one, which takes a tenth off the whole run.

#![expect(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mimalloc::MiMalloc;

const HUGE_PAGE: usize = 2 << 20;
const ARENA_BYTES: usize = 2 * HUGE_PAGE;
const GRAIN: usize = 16;
/// Blocks up to this size come in every multiple of `GRAIN`, and larger ones in powers of two.
const FINE_LIMIT: usize = 512;
const LARGEST_BLOCK: usize = 256 << 10;
const CLASSES: usize = class_of(LARGEST_BLOCK).0 + 1;

/// The arena starts at the first huge page in this.
static mut SPACE: [u8; ARENA_BYTES + HUGE_PAGE] = [0; _];
static USED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// For each class, the blocks that this thread has freed. Each holds the address of the next.
    static FREE: [Cell<*mut u8>; CLASSES] = const { [const { Cell::new(null_mut()) }; CLASSES] };
}

/// The class of the blocks that serve a size, and their own size.
const fn class_of(size: usize) -> (usize, usize) {
    if size <= FINE_LIMIT {
        (size.div_ceil(GRAIN), size.next_multiple_of(GRAIN))
    } else {
        let rounded = size.next_power_of_two();
        (FINE_LIMIT / GRAIN + (rounded / FINE_LIMIT).ilog2() as usize, rounded)
    }
}

fn arena() -> *mut u8 {
    (&raw mut SPACE).cast::<u8>().map_addr(|address| address.next_multiple_of(HUGE_PAGE))
}

fn is_in_arena(block: *mut u8) -> bool {
    block.addr().wrapping_sub(arena().addr()) < ARENA_BYTES
}

#[inline]
fn take(layout: Layout) -> Option<*mut u8> {
    if layout.size() > LARGEST_BLOCK || layout.align() > GRAIN {
        return None;
    }
    let (class, size) = class_of(layout.size());
    FREE.with(|lists| match lists[class].get() {
        block if block.is_null() => carve(size),
        block => {
            // SAFETY: `dealloc` wrote the next address there, and nothing else has the block.
            lists[class].set(unsafe { block.cast::<*mut u8>().read() });
            Some(block)
        }
    })
}

#[inline]
fn carve(size: usize) -> Option<*mut u8> {
    let start = USED.fetch_update(Relaxed, Relaxed, |used| Some(used + size).filter(|&end| end <= ARENA_BYTES)).ok()?;
    #[cfg(target_os = "linux")]
    if start == 0 {
        // SAFETY: the range lies in `SPACE`, and this advice changes none of its contents.
        _ = unsafe { rustix::mm::madvise(arena().cast(), ARENA_BYTES, rustix::mm::Advice::LinuxHugepage) };
    }
    Some(arena().wrapping_add(start))
}

pub struct Allocator;

// SAFETY: `carve` gives each range of the arena out once, aligned to `GRAIN` and as large as its class. A block is
// then either with one owner or on one thread's list for that class. Every other block is mimalloc's.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let cleared = take(layout).inspect(|block| unsafe { block.write_bytes(0, layout.size()) });
        cleared.unwrap_or_else(|| unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_in_arena(block) {
            let next = FREE.with(|lists| lists[class_of(layout.size()).0].replace(block));
            unsafe { block.cast::<*mut u8>().write(next) }
        } else {
            unsafe { MiMalloc.dealloc(block, layout) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !is_in_arena(block) {
            return unsafe { MiMalloc.realloc(block, layout, size) };
        }
        if class_of(size) == class_of(layout.size()) {
            return block;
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
