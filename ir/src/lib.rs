//! The SSA intermediate representation of minicc, and what every stage shares: targets, source text, diagnostics.

pub mod abi;
mod builder;
pub mod costs;
pub mod debug;
pub mod diagnostic;
mod entity;
pub mod fault;
pub mod fold;
mod function;
pub mod graph;
pub mod interpret;
pub mod lowered;
mod module;
mod op;
mod operator;
pub mod parallel;
pub mod predict;
pub mod remark;
mod signature;
pub mod source;
pub mod target;
pub mod text;
mod types;
pub mod vector;
pub mod verify;

pub use builder::Builder;
pub use entity::*;
pub use function::*;
pub use module::*;
pub use op::*;
pub use operator::*;
pub use signature::*;
pub use source::Span;
pub use target::{OptLevel, RelocationModel, Target};
pub use types::{Type, low_bits};
