//! The questions that passes ask. One analysis answers each.

pub mod address;
pub mod alias;
pub mod bytes;
pub mod call_graph;
pub mod conditions;
pub mod demanded;
pub mod fact;
pub mod folding;
pub mod induction;
pub mod interval;
pub mod knowledge;
pub mod memory;
pub mod nearby;
pub mod order;
pub mod ranges;
pub mod safety;
pub mod size;
pub mod transfer;
