//! The report, for people and for tools.

use std::collections::BTreeMap;
use std::io::{Result, Write};

use minicc_ir::diagnostic::Renderer;
use minicc_ir::diagnostic::termcolor::{Buffer, ColorSpec, WriteColor};
use minicc_ir::remark::{Outcome, Remark};
use minicc_midend::Cause;
use serde_json::json;

use super::kept::{Kept, Suggestion};
use super::{Compiled, Explained};

const OUTCOMES: [(Outcome, &str); 3] =
    [(Outcome::Removed, "removed"), (Outcome::Folded, "folded"), (Outcome::Moved, "moved")];

/// What became of an extension, if the remark is about one that did not stay as it was.
pub fn outcome_name(remark: &Remark) -> Option<&'static str> {
    OUTCOMES.iter().find(|(outcome, _)| *outcome == remark.outcome).map(|&(_, name)| name)
}

/// For each pass, how many extensions met each of `OUTCOMES`.
fn tally(function: &Explained) -> BTreeMap<&'static str, [usize; 3]> {
    let mut passes = BTreeMap::<_, [usize; 3]>::new();
    for remark in &function.remarks {
        if let Some(column) = OUTCOMES.iter().position(|(outcome, _)| *outcome == remark.outcome) {
            passes.entry(remark.pass).or_default()[column] += 1;
        }
    }
    passes
}

/// A line for each pass that did anything to an extension.
pub fn summary(function: &Explained) -> impl Iterator<Item = String> {
    tally(function).into_iter().map(|(pass, counts)| {
        let parts = OUTCOMES
            .iter()
            .zip(counts)
            .filter(|&(_, count)| count > 0)
            .map(|((_, verb), count)| format!("{verb} {count}"));
        format!("{pass} {}", parts.collect::<Vec<_>>().join(", "))
    })
}

pub fn headline(function: &Explained) -> String {
    let in_loops = function.kept.iter().filter(|kept| kept.loop_depth > 0).count();
    match function.kept.len() {
        0 => "no extensions left".into(),
        1 => format!("1 extension left, {in_loops} in a loop"),
        count => format!("{count} extensions left, {in_loops} in loops"),
    }
}

pub fn heading(out: &mut Buffer, text: &str) -> Result<()> {
    out.set_color(ColorSpec::new().set_bold(true))?;
    write!(out, "{text}")?;
    out.reset()?;
    writeln!(out)
}

pub fn print(out: &mut Buffer, compiled: &Compiled) -> Result<()> {
    let renderer = Renderer::new(&compiled.unit.sources);
    for (index, function) in compiled.functions.iter().enumerate() {
        let gap = if index > 0 { "\n" } else { "" };
        heading(out, &format!("{gap}{}: {}", function.name, headline(function)))?;
        function.kept.iter().try_for_each(|kept| renderer.render(out, &kept.diagnostic()))?;
        summary(function).try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    Ok(())
}

pub fn json(out: &mut Buffer, compiled: &Compiled) -> Result<()> {
    let sources = &compiled.unit.sources;
    let suggestion = |it: &Suggestion| json!({ "kind": it.kind, "variable": it.variable, "code": it.code, "changes_wrapping": it.changes_wrapping, "text": it.sentence() });
    let kept = |it: &Kept| {
        let place = sources.location(it.span.start);
        json!({
            "instruction": it.instruction,
            "file": place.map(|place| place.path.to_string_lossy()),
            "line": place.map(|place| place.line),
            "column": place.map(|place| place.column),
            "loop_depth": it.loop_depth,
            "loop_carried": it.is_loop_carried,
            "frequency": it.frequency,
            "cause": cause_name(it.cause),
            "cause_line": sources.location(it.cause_span.start).map(|place| place.line),
            "reason": it.reason,
            "suggestions": it.suggestions.iter().map(suggestion).collect::<Vec<_>>(),
        })
    };
    let function = |it: &Explained| {
        let pass = |(pass, [removed, folded, moved]): (&str, [usize; 3])| json!({ "pass": pass, "removed": removed, "folded": folded, "moved": moved });
        json!({ "name": it.name, "kept": it.kept.iter().map(kept).collect::<Vec<_>>(), "passes": tally(it).into_iter().map(pass).collect::<Vec<_>>() })
    };
    let functions: Vec<_> = compiled.functions.iter().map(function).collect();
    serde_json::to_writer_pretty(
        &mut *out,
        &json!({ "target": compiled.module.target().triple(), "functions": functions }),
    )?;
    writeln!(out)
}

fn cause_name(cause: Cause) -> &'static str {
    match cause {
        Cause::MayWrap => "may-wrap",
        Cause::Narrowed => "narrowed",
        Cause::Parameter(_) => "parameter",
        Cause::CallResult(_) => "call-result",
        Cause::OtherKind => "other-kind",
        Cause::MayBeNegative => "may-be-negative",
        Cause::NotPromoted => "not-promoted",
        Cause::Selection => "selection",
    }
}
