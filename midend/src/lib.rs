//! The optimiser of minicc.
//!
//! `pipeline` is the one table of passes, and `optimise` runs it. Passes live in `passes`, ask their questions of
//! `analysis`, and share the larger changes to a function in `edit`.

mod context;
mod manager;
mod pipeline;

pub use manager::{Failure, Options, PassEvent, Report, optimise};
pub use pipeline::{Pass, passes};

/// The names of InstCombine's rules, as `Report::rules_fired` gives them.
pub fn rule_names() -> Vec<&'static str> {
    Vec::new()
}
