//! Carries out a command: compiles each source, then writes the results or links them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use minicc_ir::Target;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::options::{Action, Input, Language, Options, Query, Source};
use crate::output::{self, Scratch, is_standard_stream, to_stderr, to_stdout};
use crate::plan::{self, Job};
use crate::{Unit, dependencies, threads, tools};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What one source gives.
struct Product {
    target: Target,
    bytes: Vec<u8>,
    dependency_rule: Vec<u8>,
}

pub fn run(options: &Options) -> Result<()> {
    if let Some(query) = &options.query {
        return answer(options, query);
    }
    if options.verbose {
        to_stderr(describe(options).as_bytes());
    }
    if options.inputs.is_empty() && options.verbose {
        return Ok(());
    }
    if options.action == Action::Explain {
        return crate::explain::run(options);
    }
    let jobs = plan::jobs(options)?;
    let products = compile_all(options, &jobs)?;
    if options.action >= Action::Link { link(options, products) } else { Ok(()) }
}

fn answer(options: &Options, query: &Query) -> Result<()> {
    let text = match query {
        Query::ForGcc(question) => return tools::ask_gcc(options, question),
        Query::Version => version(options),
        Query::BareVersion => format!("{VERSION}\n"),
        Query::Machine => format!("{}\n", options.target().gnu_prefix()),
        Query::Help => {
            let passes = minicc_midend::passes().iter().map(|pass| format!("  {:25} {}\n", pass.name, pass.summary));
            std::iter::once(include_str!("help.txt").into()).chain(passes).collect::<String>()
        }
    };
    to_stdout(text.as_bytes())
}

fn version(options: &Options) -> String {
    format!("minicc {VERSION}\nTarget: {}\n", options.target().triple())
}

/// The words around the folders are those that CMake and other tools look for.
fn describe(options: &Options) -> String {
    if options.sources().next().is_none() {
        return version(options);
    }
    let list =
        |folders: &[PathBuf]| folders.iter().map(|folder| format!(" {}\n", folder.display())).collect::<String>();
    format!(
        "{}#include \"...\" search starts here:\n{}#include <...> search starts here:\n{}End of search list.\n",
        version(options),
        list(&options.frontend.quote_folders),
        list(&minicc_frontend::include_folders(&options.frontend)),
    )
}

impl Job<'_> {
    fn compile(&self, options: &Options, unit: &mut Unit) -> Result<Product> {
        let Source { path, language } = self.source;
        let bytes = if *language == Language::Assembly && options.action >= Action::Object && !is_standard_stream(path)
        {
            // The assembler's messages then name the file.
            tools::assemble_file(options, path)?
        } else {
            unit.compile(self.source.read()?, *language)?
        };
        for file in self.files().chain(plan::executable(options)) {
            plan::check_not_included(file, &unit.dependencies)?;
        }
        let mut dependency_rule = Vec::new();
        if self.dependency_file.is_some() {
            let output = options.output.clone().filter(|_| options.action > Action::Check);
            let target = output.unwrap_or_else(|| self.source.renamed("o"));
            dependency_rule = dependencies::rule(&options.dependencies, &target, path, &unit.dependencies)?;
        }
        Ok(Product { target: unit.target, bytes, dependency_rule })
    }

    fn save(&self, product: Product) -> Result<Product> {
        self.dependency_file.as_ref().map_or(Ok(()), |file| output::write(file, &product.dependency_rule))?;
        self.output.as_ref().map_or(Ok(()), |file| output::write(file, &product.bytes))?;
        Ok(product)
    }
}

/// Messages and outputs come in the order of the command line, however many threads compile.
fn compile_all(options: &Options, jobs: &[Job]) -> Result<Vec<Product>> {
    let compile = |job: &Job| {
        let mut unit = Unit::new(options);
        let product = job.compile(options, &mut unit);
        let messages = unit.take_messages();
        if jobs.len() == 1 {
            // The process is about to end.
            std::mem::forget(unit);
        }
        (messages, product)
    };
    let mut failure = None;
    let mut deliver = |(job, (messages, product)): (&Job, (Vec<u8>, Result<Product>))| {
        to_stderr(&messages);
        let keep_last =
            |error| to_stderr(failure.replace(error).as_ref().map(Error::report).unwrap_or_default().as_bytes());
        product.and_then(|product| job.save(product)).map_err(keep_last).ok()
    };
    let products = if jobs.len() > 1 && !options.inspection.dumps_ir() && threads::start_pool(options.jobs) {
        jobs.iter()
            .zip(jobs.par_iter().with_max_len(1).map(compile).collect::<Vec<_>>())
            .filter_map(&mut deliver)
            .collect()
    } else {
        jobs.iter().zip(jobs.iter().map(compile)).filter_map(&mut deliver).collect()
    };
    failure.map_or(Ok(products), Err)
}

/// `objects` has one for each source.
fn link(options: &Options, objects: Vec<Product>) -> Result<()> {
    let named_in_ir = objects.iter().map(|object| object.target).find(|&target| target != options.target());
    let options = &options.for_target(named_in_ir.unwrap_or(options.target()));
    threads::release();
    let link_to = |output: &Path| {
        let (scratch, mut objects) = (Scratch::new()?, objects.iter().enumerate());
        let mut words = Vec::<OsString>::new();
        for input in &options.inputs {
            match input {
                Input::Source(source) if let Some((index, object)) = objects.next() => {
                    let name = format!("{index}-{}", source.renamed("o").display());
                    words.push(tools::as_argument(&scratch.add(name, &object.bytes)?));
                }
                Input::Source(Source { path, .. }) | Input::LinkerFile(path) => words.push(tools::as_argument(path)),
                Input::LinkerFlag(flag) => words.push(flag.clone()),
            }
        }
        tools::link(options, &words, output)
    };
    if let Some(file) = plan::executable(options) {
        return output::write_with(file, link_to);
    }
    tools::execute(options, options.input_files().find_map(Path::file_stem).unwrap_or("a.out".as_ref()), link_to)
}
