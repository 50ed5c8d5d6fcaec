//! The extensions in a function's final code, with their reasons put into words.

use minicc_codegen::{ListedLine, Listing};
use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::source::SourceMap;
use minicc_ir::{Module, Span, Variable};
use minicc_midend::{Cause, Reason, explain_extensions};

/// Longer pieces of source are not quoted.
const LONGEST_QUOTE: usize = 48;

pub struct Kept {
    /// Its place in the listing.
    pub index: usize,
    pub instruction: String,
    pub span: Span,
    pub loop_depth: u32,
    pub is_loop_carried: bool,
    pub frequency: f32,
    pub cause: Cause,
    pub cause_span: Span,
    pub reason: String,
    pub suggestions: Vec<Suggestion>,
}

pub struct Suggestion {
    pub kind: &'static str,
    pub variable: String,
    /// The new type, or the statement to add.
    pub code: String,
    pub changes_wrapping: bool,
}

/// Hottest first.
pub fn extensions(sources: &SourceMap, module: &Module, listing: &Listing) -> Vec<Kept> {
    let lines: Vec<_> = listing.lines.iter().enumerate().filter(|(_, line)| line.is_extension).collect();
    let origins: Vec<_> = lines.iter().map(|(_, line)| line.origin).collect();
    let reasons = explain_extensions(module, crate::costs(module.target()), listing.function, &origins);
    let wording = Wording { sources, module, fallback: module.symbols[listing.function].span };
    let mut kept: Vec<_> =
        lines.into_iter().zip(reasons).map(|((index, line), reason)| wording.kept(index, line, &reason)).collect();
    kept.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
    kept
}

struct Wording<'a> {
    sources: &'a SourceMap,
    module: &'a Module,
    fallback: Span,
}

impl Wording<'_> {
    fn kept(&self, index: usize, line: &ListedLine, reason: &Reason) -> Kept {
        let cause_span = match reason.cause {
            Cause::Parameter(Some(variable)) => self.module.variables[variable].span,
            _ => reason.at.span,
        };
        let span =
            [line.loc.span, cause_span, self.fallback].into_iter().find(|span| !span.is_none()).unwrap_or_default();
        Kept {
            index,
            instruction: line.text.split_whitespace().collect::<Vec<_>>().join(" "),
            span,
            loop_depth: line.loop_depth,
            is_loop_carried: reason.is_loop_carried && line.loop_depth > 0,
            frequency: line.frequency,
            cause: reason.cause,
            cause_span: if cause_span.is_none() { span } else { cause_span },
            reason: self.reason(reason),
            suggestions: self.widening(reason).into_iter().chain(self.assumption(reason)).collect(),
        }
    }

    fn name(&self, variable: Variable) -> &str {
        &self.module.variables[variable].name
    }

    fn reason(&self, reason: &Reason) -> String {
        let text =
            String::from_utf8_lossy(self.sources.text(reason.at.span)).split_whitespace().collect::<Vec<_>>().join(" ");
        let quoted =
            if text.is_empty() || text.len() > LONGEST_QUOTE { "this value".into() } else { format!("`{text}`") };
        let abi = if self.module.target().is_aarch64() { "AAPCS64" } else { "AAPCS" };
        let (bits, (kind, other)) = (reason.bits, if reason.signed { ("sign", "zero") } else { ("zero", "sign") });
        match reason.cause {
            Cause::MayWrap => format!("{quoted} may wrap at {bits} bits"),
            Cause::Narrowed => format!("{quoted} keeps {bits} bits of a value that may have more"),
            Cause::Parameter(Some(variable)) => {
                format!("{abi} leaves the top bits of `{}` undefined", self.name(variable))
            }
            Cause::Parameter(None) => format!("{abi} leaves the top bits of a {bits}-bit parameter undefined"),
            Cause::CallResult(Some(callee)) => {
                format!("{abi} leaves the top bits of the result of `{}` undefined", self.module.symbols[callee].name)
            }
            Cause::CallResult(None) => format!("{abi} leaves the top bits of the result of {quoted} undefined"),
            Cause::OtherKind => format!("{quoted} is {other}-extended for another use, and its top bit may be set"),
            Cause::MayBeNegative => {
                format!("{quoted} may be negative, and a 32-bit instruction clears the bits above it")
            }
            Cause::NotPromoted => {
                format!("{quoted} merges values that were not widened, so it has to be {kind}-extended here")
            }
            Cause::Selection => "the instruction that follows needs its operand extended".into(),
        }
    }

    fn widening(&self, reason: &Reason) -> Option<Suggestion> {
        let variable = reason.variable?;
        let (bits, signed) = self.module.variables[variable].integer?;
        let code = format!("{}int{}_t", if signed { "" } else { "u" }, if bits < 32 { 32 } else { 64 });
        let changes_wrapping = matches!(reason.cause, Cause::MayWrap | Cause::Narrowed);
        Some(Suggestion { kind: "widen", variable: self.name(variable).into(), code, changes_wrapping })
    }

    fn assumption(&self, reason: &Reason) -> Option<Suggestion> {
        let (variable, least, greatest) = reason.assumption?;
        let (name, (bits, signed)) = (self.name(variable), self.module.variables[variable].integer?);
        let (type_least, type_greatest) =
            if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1i128 << bits) - 1) };
        let above = (i128::from(least) > type_least).then(|| format!("{name} >= {least}"));
        let below = (i128::from(greatest) < type_greatest).then(|| format!("{name} <= {greatest}"));
        let tests: Vec<_> = above.into_iter().chain(below).collect();
        let code = (!tests.is_empty()).then(|| format!("__builtin_assume({});", tests.join(" && ")))?;
        Some(Suggestion { kind: "assume", variable: name.into(), code, changes_wrapping: false })
    }
}

impl Suggestion {
    pub fn sentence(&self) -> String {
        let Self { variable, code, .. } = self;
        match (self.kind, self.changes_wrapping) {
            ("assume", _) => format!("if it always holds, write `{code}` before this"),
            (_, true) => format!(
                "declare `{variable}` as `{code}`, and drop any cast to its old type; it will no longer wrap there"
            ),
            (_, false) => format!("declare `{variable}` as `{code}`"),
        }
    }
}

impl Kept {
    pub fn place(&self) -> String {
        match (self.loop_depth, self.is_loop_carried) {
            (0, _) => "outside any loop".into(),
            (depth, false) => format!("at loop depth {depth}"),
            (depth, true) => format!("at loop depth {depth}, on a loop-carried dependency"),
        }
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let remark = Diagnostic::remark(self.span, format!("`{}` {}", self.instruction, self.place()));
        let notes = self.suggestions.iter().map(|suggestion| format!("to remove it: {}", suggestion.sentence()));
        notes.fold(remark.with_label(self.cause_span, &self.reason), Diagnostic::with_note)
    }
}
