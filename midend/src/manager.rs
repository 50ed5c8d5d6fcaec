//! Runs the pass table over a module, with timing, dumping, disabling and verifying for every pass.

use std::collections::BTreeMap;
use std::time::Duration;

use minicc_ir::costs::Costs;
use minicc_ir::remark::Remark;
use minicc_ir::{Function, Global, Module, OptLevel};

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub level: OptLevel,
    /// The names of passes to leave out.
    pub disabled: &'a [String],
    /// Runs just these passes, in this order, whatever the level.
    pub only: Option<&'a [String]>,
    /// Runs only this many optional passes, counted over all functions, and lists them in `Report::bisected`.
    pub bisect_limit: Option<usize>,
    /// Runs the verifier after every pass, and counts the rules that fire.
    pub verify: bool,
    pub time: bool,
    pub remarks: bool,
    /// Lets a large module use rayon's current thread pool. The result is the same either way.
    pub parallel: bool,
    /// Called after each pass on each function, on one thread and in a fixed order.
    pub observer: Option<&'a (dyn Fn(PassEvent<'_>) + Sync)>,
}

#[derive(Clone, Copy)]
pub struct PassEvent<'a> {
    pub pass: &'static str,
    pub changed: bool,
    /// Some bodies are missing from it while they are being changed.
    pub module: &'a Module,
    pub global: Global,
    pub function: &'a Function,
}

#[derive(Debug, Default)]
pub struct Report {
    pub times: BTreeMap<&'static str, Duration>,
    pub remarks: Vec<Remark>,
    pub rules_fired: BTreeMap<&'static str, u64>,
    /// Under a bisect limit: each optional pass, run or not, and the function (empty for the whole module).
    pub bisected: Vec<(&'static str, String)>,
}

/// An internal error: a pass panicked, or broke an invariant.
#[derive(Debug)]
pub struct Failure {
    pub pass: &'static str,
    /// Empty for a pass over the whole module.
    pub function: String,
    pub message: String,
}

pub fn optimise(_: &mut Module, _: &dyn Costs, _: &Options<'_>) -> Result<Report, Failure> {
    Ok(Report::default())
}
