//! The report as one page that needs nothing else. The template escapes all that comes from the source.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use maud::{DOCTYPE, Markup, PreEscaped, html};
use minicc_codegen::ListedLine;
use minicc_ir::Span;
use minicc_ir::source::{FileId, SourceMap};

use super::report::{headline, outcome_name, summary};
use super::{Compiled, EXTENSION_PASSES, Explained, diff, flow};

/// Lines with no code are shown between two that have some, if there are no more than this many.
const LONGEST_GAP: usize = 6;
/// With more functions than this, each starts folded.
const MOST_OPEN: usize = 6;

/// A line of a file, counted from zero.
type Line = (FileId, usize);

fn line_of(sources: &SourceMap, span: Span) -> Option<Line> {
    let (file, span) = sources.resolve(span)?;
    Some((file, sources.file(file).line_index(span.start)))
}

pub fn page(before: &Compiled, after: &Compiled) -> String {
    let title = format!("Extensions in {}", after.module.source_name);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                svg width="0" height="0" aria-hidden="true" {
                    marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto" { polygon points="0,0 8,4 0,8" {} }
                }
                header {
                    h1 { (title) }
                    p {
                        (after.module.target().triple()) ". “Before” is without " (EXTENSION_PASSES.join(", ")) ". "
                        mark.removed { "− removed or moved" } " " mark.kept { "● kept" }
                        " Click a line, or Tab to a pane and use the arrow keys, to see what belongs to it."
                    }
                }
                main {
                    @for (index, function) in after.functions.iter().enumerate() {
                        details.function open[after.functions.len() <= MOST_OPEN] {
                            summary { h2 { (function.name) } " " (headline(function)) }
                            (Section::new(before, after, function, index).render())
                        }
                    }
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

struct Section<'a> {
    sources: &'a SourceMap,
    function: &'a Explained,
    old: &'a [ListedLine],
    /// A number for each source line that is shown, by which the panes are linked.
    keys: BTreeMap<Line, usize>,
    anchor: String,
}

impl<'a> Section<'a> {
    fn new(before: &'a Compiled, after: &'a Compiled, function: &'a Explained, index: usize) -> Self {
        let (sources, old) = (&after.unit.sources, diff::lines_before(before, function));
        let code = old.iter().chain(&function.listing.lines).map(|line| line.loc.span);
        let spans = code
            .chain(function.kept.iter().map(|kept| kept.cause_span))
            .chain([after.module.symbols[function.listing.function].span]);
        let used: BTreeSet<Line> = spans.filter_map(|span| line_of(sources, span)).collect();
        let mut shown = used.clone();
        for (&(file, from), &(next_file, to)) in used.iter().zip(used.iter().skip(1)) {
            shown.extend((from..to).filter(|_| file == next_file && to - from <= LONGEST_GAP).map(|line| (file, line)));
        }
        Self { sources, function, old, keys: shown.into_iter().zip(0..).collect(), anchor: format!("f{index}-") }
    }

    fn key(&self, span: Span) -> Option<usize> {
        self.keys.get(&line_of(self.sources, span)?).copied()
    }

    fn render(&self) -> Markup {
        let function = self.function;
        html! {
            ol.reasons {
                @for kept in &function.kept {
                    li {
                        a href={ "#" (self.anchor) (kept.index) } { code { (kept.instruction) } }
                        " " (kept.place()) ": " (prose(&kept.reason)) "."
                        @for suggestion in &kept.suggestions { br; "To remove it: " (prose(&suggestion.sentence())) "." }
                    }
                }
            }
            p.summary { (summary(function).collect::<Vec<_>>().join("; ")) }
            div.panes { (pane("Source", self.source())) (pane("Before", self.before())) (pane("After", self.after())) }
            h3 { "Control flow" }
            div.flow tabindex="0" { (flow::picture(&function.listing.lines, &self.anchor)) }
            details {
                summary { "The IR after each pass that changed it" }
                @for (pass, text) in &function.history { details.pass { summary { (pass) } pre tabindex="0" { (text) } } }
            }
        }
    }

    fn source(&self) -> Markup {
        let mut previous = None::<Line>;
        html! {
            @for (&(id, index), key) in &self.keys {
                @let file = self.sources.file(id);
                @match previous.replace((id, index)) {
                    Some((last, line)) if last == id => { @if line + 1 != index { p { "⋮" } } }
                    _ => p { (file.path.display().to_string()) },
                }
                div data-line=(key) {
                    i { (index + 1) }
                    (String::from_utf8_lossy(file.line_range(index).map_or(&[][..], |range| file.text[range].trim_ascii_end())))
                }
            }
        }
    }

    fn before(&self) -> Markup {
        let (old, new) = (self.old, &self.function.listing.lines);
        let removed: BTreeSet<_> = diff::align(old, new)
            .into_iter()
            .filter(|&row| diff::is_removal(old, new, row))
            .filter_map(|row| row.0)
            .collect();
        let remarks = self.function.remarks.iter().filter(|remark| outcome_name(remark).is_some());
        let why: HashMap<_, _> = remarks.map(|remark| (self.key(remark.loc.span), remark)).collect();
        html! {
            @for (index, line) in old.iter().enumerate() {
                @let key = self.key(line.loc.span);
                div.removed[removed.contains(&index)] data-line=[key] {
                    (diff::display(line))
                    @if removed.contains(&index) {
                        small { @match why.get(&key) {
                            Some(remark) => { (remark.pass) ": " (remark.message) }
                            None => "gone once the code around it was simplified",
                        } }
                    }
                }
            }
        }
    }

    fn after(&self) -> Markup {
        let reasons: HashMap<_, _> = self.function.kept.iter().map(|kept| (kept.index, &kept.reason)).collect();
        html! {
            @for (index, line) in self.function.listing.lines.iter().enumerate() {
                div.kept[line.is_extension] id={ (self.anchor) (index) } data-line=[self.key(line.loc.span)] {
                    (diff::display(line))
                    @if let Some(reason) = reasons.get(&index) { small { (prose(reason)) } }
                }
            }
        }
    }
}

fn pane(title: &str, lines: Markup) -> Markup {
    html! { section { h3 { (title) } div.pane tabindex="0" role="group" aria-label=(title) { (lines) } } }
}

/// Sets the parts of a sentence that are between backquotes as code.
fn prose(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}
