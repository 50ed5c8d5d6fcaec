use minicc_frontend::{Input, Options, Output};
use minicc_ir::Target;
use minicc_ir::diagnostic::{Diagnostics, Renderer, Severity, WarningOptions};
use minicc_ir::source::SourceMap;

type Stage<T> = fn(Input, &Options, &mut SourceMap, &mut Diagnostics) -> Option<Output<T>>;

/// The stage must give its product or a located error, and every message must print.
pub fn run<T>(stage: Stage<T>, text: &[u8]) -> Option<T> {
    // An `#include` of a device may wait for ever.
    if text.windows(4).any(|word| word == b"dev/" || word == b"roc/") {
        return None;
    }
    let mut options = Options::new([Target::AARCH64_LINUX, Target::THUMB_LINUX][text.len() % 2]);
    options.debug_info = text.len() % 3 == 0;
    let mut warnings = WarningOptions::default();
    warnings.apply("-Wall");
    let (mut sources, mut diagnostics) = (SourceMap::default(), Diagnostics::new(warnings));
    let output = stage(Input { path: "input.c".into(), text: text.into() }, &options, &mut sources, &mut diagnostics);
    let (messages, renderer) = (diagnostics.take(), Renderer::new(&sources));
    messages.iter().take(20).for_each(|message| _ = renderer.render_to_string(message));
    // An error about the whole file, such as its encoding, names it.
    let mut errors = messages.iter().filter(|message| message.severity == Severity::Error);
    let is_located = errors.any(|error| !error.span.is_none() || error.message.starts_with("'input.c'"));
    assert!(output.is_some() || is_located, "no result, and no located error: {messages:?}");
    output.map(|output| output.product)
}
