//! The optimiser of minicc.
//!
//! `pipeline` is the one table of passes, and `optimise` runs it. Passes live in `passes`, ask their questions of
//! `analysis`, and share the larger changes to a function in `edit`.

mod analysis;
mod context;
mod edit;
mod manager;
mod passes;
mod pattern;
mod pipeline;

pub use manager::{Options, PassEvent, Report, optimise};
pub use passes::instcombine::rule_names;
pub use passes::type_promotion::reasons::{Cause, Reason, explain_extensions};
pub use pipeline::{Pass, passes};
