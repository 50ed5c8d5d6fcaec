//! `minicc explain`: what happened to every extension, as a report, JSON, a diff of the assembly, or a page.

mod diff;
mod flow;
mod html;
mod kept;
mod report;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Mutex;

use minicc_codegen::{Format, Listing};
use minicc_frontend::Input;
use minicc_ir::diagnostic::{Diagnostic, Level, Severity, Warning};
use minicc_ir::remark::Remark;
use minicc_ir::text::print_function;
use minicc_ir::{Global, Module};
use minicc_midend::PassEvent;

use self::kept::Kept;
use crate::error::{Error, Result, fail};
use crate::options::{Language, Options};
use crate::output::{self, to_stderr};
use crate::{Unit, plan};

const EXTENSION_PASSES: [&str; 3] = ["instcombine", "type-promotion", "codegen-prepare"];

/// One compile of the file, with all that is known about it.
struct Compiled<'o> {
    unit: Unit<'o>,
    module: Module,
    functions: Vec<Explained>,
}

struct Explained {
    name: String,
    listing: Listing,
    /// Hottest first.
    kept: Vec<Kept>,
    /// Its own, and those of the functions that were inlined into it.
    remarks: Vec<Remark>,
    /// The IR after each pass that changed it.
    history: Vec<(&'static str, String)>,
}

pub fn run(options: &Options) -> Result<()> {
    let mut sources = options.sources();
    let (Some(source), None) = (sources.next(), sources.next()) else { fail!("'explain' takes one source file") };
    if !matches!(source.language, Language::C | Language::PreprocessedC | Language::Ir) {
        fail!("'explain' takes C or IR, which '{}' is not", source.path.display());
    }
    let wanted = &options.explain;
    let outputs: Vec<_> = wanted.html.iter().chain(&options.output).map(|file| (&**file, &*source.path)).collect();
    plan::check_outputs(options, &outputs)?;
    let input = source.read()?;
    let mut after = compile(options, &input, source.language, wanted.html.is_some())?;
    to_stderr(&after.unit.take_messages());
    outputs.iter().try_for_each(|(file, _)| plan::check_not_included(file, &after.unit.dependencies))?;
    let mut plain = options.clone();
    plain.disabled_passes.extend(EXTENSION_PASSES.map(String::from));
    let before =
        (wanted.diff || wanted.html.is_some()).then(|| compile(&plain, &input, source.language, false)).transpose()?;

    if let (Some(path), Some(before)) = (&wanted.html, &before) {
        output::write(path, html::page(before, &after).as_bytes())?;
    }
    let colour = if options.output.is_some() { Some(false) } else { options.colour };
    let mut out = output::text_buffer(colour, std::io::stdout());
    let written = match &before {
        _ if wanted.json => report::json(&mut out, &after),
        Some(before) if wanted.diff => diff::print(&mut out, before, &after),
        Some(_) => return Ok(()),
        None => report::print(&mut out, &after),
    };
    written.map_err(|error| Error::io("write", Path::new("the report"), error))?;
    output::write(options.output.as_deref().unwrap_or("-".as_ref()), out.as_slice())
}

/// Shows the messages only if it fails.
fn compile<'o>(options: &'o Options, input: &Input, language: Language, keeps_history: bool) -> Result<Compiled<'o>> {
    let (mut unit, input) = (Unit::new(options), Input { path: input.path.clone(), text: input.text.clone() });
    let (module, functions) =
        analyse(&mut unit, input, language, keeps_history).inspect_err(|_| to_stderr(&unit.take_messages()))?;
    Ok(Compiled { unit, module, functions })
}

fn analyse(unit: &mut Unit, input: Input, language: Language, keeps_history: bool) -> Result<(Module, Vec<Explained>)> {
    let mut module = unit.read(input, language)?;
    let histories = Mutex::new(HashMap::<Global, Vec<(&'static str, String)>>::new());
    let record = |PassEvent { pass, changed, module, global, function }: PassEvent| {
        if let (true, Ok(mut histories)) = (keeps_history && changed, histories.lock()) {
            let (history, text) = (
                histories.entry(global).or_default(),
                print_function(global, function, &module.symbols, &module.variables),
            );
            // A pass over the module reports every function, whichever it changed.
            if history.last().is_none_or(|(_, last)| *last != text) {
                history.push((pass, text));
            }
        }
    };
    let mut remarks = HashMap::<Global, Vec<Remark>>::new();
    unit.optimise(&mut module, Some(&record))?
        .remarks
        .into_iter()
        .for_each(|remark| remarks.entry(remark.function).or_default().push(remark));
    let mut histories = histories.into_inner().unwrap_or_default();
    let listings = unit.generate(&mut module, Format::Assembly, true)?.listings;
    let explain = |listing: Listing| {
        let inlined =
            module.bodies[listing.function].iter().flat_map(|body| body.inline_sites.values().map(|site| site.callee));
        let origins: BTreeSet<_> = inlined.chain([listing.function]).collect();
        // One extension in the source counts once, however often it was copied and in however many steps it went.
        let mut seen = HashSet::new();
        let is_new = |remark: &&Remark| seen.insert((remark.pass, remark.loc.span, remark.outcome as u8));
        Explained {
            name: module.symbols[listing.function].name.clone(),
            kept: kept::extensions(&unit.sources, &module, &listing),
            remarks: origins
                .iter()
                .filter_map(|origin| remarks.get(origin))
                .flatten()
                .filter(is_new)
                .cloned()
                .collect(),
            history: histories.remove(&listing.function).unwrap_or_default(),
            listing,
        }
    };
    let functions = listings.into_iter().map(explain).collect();
    Ok((module, functions))
}

/// Reports `-Wloop-extension` for each extension inside a loop.
pub fn warn_of_loop_extensions(unit: &mut Unit, module: &Module, listings: &[Listing]) {
    for listing in listings {
        let function = &module.symbols[listing.function];
        // The pragmas around the function decide, wherever its code was inlined from.
        let severity = match unit.diagnostics.level(&unit.sources, Warning::LoopExtension, function.span) {
            Level::Ignored => continue,
            Level::Warning => Severity::Warning,
            Level::Error => Severity::Error,
        };
        for kept in kept::extensions(&unit.sources, module, listing).into_iter().filter(|kept| kept.loop_depth > 0) {
            let flag = Warning::LoopExtension.name();
            let message = format!("`{}` is left in a loop of '{}' [-W{flag}]", kept.instruction, function.name);
            unit.diagnostics.report(&unit.sources, Diagnostic { severity, message, ..kept.diagnostic() });
        }
    }
}
