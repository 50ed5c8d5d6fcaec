//! The C library calls `main` directly. Rust's own start-up reads `/proc` and maps a signal stack, which would add a
//! fiftieth to a small compile.

#![cfg_attr(not(test), no_main)]
#![expect(unsafe_code, reason = "the entry point and the allocator are interfaces to C and to the system")]

mod allocator;

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    #[cfg(has_layout)]
    read_code_in_huge_pages();
    // SAFETY: the C library passes `count` strings that outlive `main`.
    let word = |index| OsStr::from_bytes(unsafe { CStr::from_ptr(*words.add(index)) }.to_bytes()).to_owned();
    minicc::main((0..count as usize).map(word).collect())
}

/// Mapping the code page by page would take a tenth of a small compile.
#[cfg(has_layout)]
fn read_code_in_huge_pages() {
    // Defined in `.cargo/layout.ld`.
    unsafe extern "C" {
        static mut warm_code: u8;
        static mut warm_code_end: u8;
    }
    allocator::with_huge_pages(&raw mut warm_code, (&raw mut warm_code_end).addr() - (&raw mut warm_code).addr());
}
