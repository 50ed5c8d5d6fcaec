//! What the back ends of minicc share: everything from optimised IR to assembly or ELF but the instructions.
//!
//! A back end implements `machine::Machine` and `machine::Instruction`, and calls `compile`. `pipeline.rs` lists the
//! stages in order.

pub mod code;
pub mod emit;
pub mod frame;
pub mod layout;
pub mod legalise;
pub mod machine;
mod options;
pub mod pairs;
mod partition;
mod pipeline;
mod prepare;
mod regalloc;
pub mod select;
mod shrink_wrap;
mod sorting;

pub use options::*;
pub use pipeline::{Context, compile};
