//! Unrolling innermost loops: completely when they are short, and by a small factor when their count is known on
//! entry.

pub mod first;
pub mod full;
pub mod partial;
