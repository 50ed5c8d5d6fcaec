//! The SSA intermediate representation of minicc.

pub mod debug;
pub mod diagnostic;
pub mod source;
pub mod target;
mod types;

pub use source::Span;
pub use target::{OptLevel, RelocationModel, Target};
pub use types::{Type, low_bits};
