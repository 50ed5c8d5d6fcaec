//! Shows the compiler's workings: dumps and diffs of the IR, remarks, the bisection log and timings.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Mutex;
use std::time::Duration;

use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::remark::Remark;
use minicc_ir::text::print_function;
use minicc_ir::{Function, Global, Module};
use minicc_midend::PassEvent;
use similar::TextDiff;

use crate::options::Inspection;
use crate::output::to_stderr;

/// Prints as the passes run, so that a dump survives one that never ends.
pub struct Dumper<'a> {
    inspection: &'a Inspection,
    /// Each function as it was last seen, for diffs.
    texts: Mutex<HashMap<Global, String>>,
}

fn text(module: &Module, global: Global, function: &Function) -> String {
    print_function(global, function, &module.symbols, &module.variables)
}

impl Inspection {
    pub fn dumps_ir(&self) -> bool {
        self.print_changed || !self.print_after.is_empty()
    }

    pub fn wants_remarks(&self) -> bool {
        !self.remarks.is_empty() || !self.missed_remarks.is_empty()
    }

    /// The remark as a diagnostic, if it was asked for.
    pub fn show(&self, remark: &Remark) -> Option<Diagnostic> {
        let (patterns, flag) = if remark.outcome.is_missed() {
            (&self.missed_remarks, "-Rpass-missed")
        } else {
            (&self.remarks, "-Rpass")
        };
        let message = || Diagnostic::remark(remark.loc.span, format!("{} [{flag}={}]", remark.message, remark.pass));
        patterns.iter().any(|pattern| pattern.is_match(remark.pass)).then(message)
    }
}

impl<'a> Dumper<'a> {
    pub fn new(inspection: &'a Inspection, module: &Module) -> Self {
        let functions = module.functions().filter(|_| inspection.print_changed);
        let texts = functions.map(|(global, function)| (global, text(module, global, function))).collect();
        Self { inspection, texts: Mutex::new(texts) }
    }

    pub fn observe(&self, PassEvent { pass, changed, module, global, function }: PassEvent) {
        let (inspection, name) = (self.inspection, &module.symbols[global].name);
        if !inspection.functions.is_empty() && !inspection.functions.contains(name) {
            return;
        }
        if inspection.print_after.iter().any(|wanted| wanted == pass || wanted == "all") {
            to_stderr(format!("; *** IR after {pass} on {name} ***\n{}", text(module, global, function)).as_bytes());
        }
        if let (true, Ok(mut texts)) = (inspection.print_changed && changed, self.texts.lock()) {
            let after = text(module, global, function);
            let before = texts.insert(global, after.clone()).unwrap_or_default();
            if before != after {
                let diff = TextDiff::from_lines(&before, &after);
                to_stderr(format!("; *** {pass} changed {name} ***\n{}", diff.unified_diff()).as_bytes());
            }
        }
    }
}

pub fn bisection_log(steps: &[(&str, String)], limit: usize) -> String {
    let mut log = String::new();
    for (index, (pass, function)) in steps.iter().enumerate() {
        let verb = if index < limit { "running" } else { "NOT running" };
        let subject = if function.is_empty() { "the module" } else { function };
        _ = writeln!(log, "BISECT: {verb} pass ({}) {pass} on {subject}", index + 1);
    }
    log
}

/// The wall time of one stage, and the times of its parts summed over threads.
#[derive(Debug)]
pub struct StageTime {
    pub name: &'static str,
    pub time: Duration,
    pub parts: Vec<(&'static str, Duration)>,
}

pub fn time_report(file: &str, stages: &[StageTime]) -> String {
    let total: Duration = stages.iter().map(|stage| stage.time).sum();
    let mut report = format!("Time report for {file}\n");
    let mut line = |indent: &str, name: &str, time: Duration| {
        let (milliseconds, share) = (1000.0 * time.as_secs_f64(), 100.0 * time.div_duration_f64(total));
        _ = writeln!(report, "{milliseconds:10.3} ms {share:5.1}%  {indent}{name}");
    };
    for stage in stages {
        line("", stage.name, stage.time);
        let mut parts = stage.parts.clone();
        parts.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
        parts.into_iter().for_each(|(name, time)| line("  ", name, time));
    }
    line("", "total", total);
    report
}
