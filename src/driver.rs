//! Carries out a command: compiles each source, then writes the results or links them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use minicc_ir::Target;
use minicc_ir::diagnostic::termcolor::Buffer;
use rayon::prelude::*;

use crate::error::{Error, Result, fail};
use crate::options::{Action, Input, Language, Options, Query, Source};
use crate::output::{self, Scratch, check_distinct, is_standard_stream, to_stderr, to_stdout};
use crate::{Unit, dependencies, threads, tools};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What one source gives, and the files that go with it.
struct Job<'o> {
    source: &'o Source,
    /// Nowhere when it is linked or only checked.
    output: Option<PathBuf>,
    dependency_file: Option<PathBuf>,
}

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
    let jobs = plan(options)?;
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

/// The source's name in the current folder, with another extension.
fn renamed(source: &Source, extension: &str) -> PathBuf {
    Path::new(source.path.file_name().unwrap_or_default()).with_extension(extension)
}

fn executable(options: &Options) -> &Path {
    options.output.as_deref().unwrap_or("a.out".as_ref())
}

/// Names every output, and refuses a command that would lose a file.
fn plan(options: &Options) -> Result<Vec<Job<'_>>> {
    let (count, is_linked) = (options.sources().count(), options.action >= Action::Link);
    let unused =
        options.inputs.iter().filter_map(|it| if let Input::LinkerFile(path) = it { Some(path) } else { None });
    for path in unused {
        std::fs::metadata(path).map_err(|error| Error::io("read", path, error))?;
        if !is_linked {
            to_stderr(format!("minicc: warning: '{}' is unused, since nothing is linked\n", path.display()).as_bytes());
        }
    }
    let links_library = |input: &Input| matches!(input, Input::LinkerFlag(flag) if matches!(flag.as_encoded_bytes(), [b'-', b'l' | b'W', ..]));
    if options.input_files().next().is_none() && !(is_linked && options.inputs.iter().any(links_library)) {
        fail!("no input files");
    }
    if count > 1
        && !is_linked
        && options.action != Action::Check
        && options.output.as_deref().is_some_and(|it| !is_standard_stream(it))
    {
        fail!("'-o' names one file, but there is an output for each of {count} sources");
    }

    let job = |source| {
        let named = |default: PathBuf| Some(options.output.clone().unwrap_or(default));
        let output = match options.action {
            Action::Preprocess => named("-".into()),
            Action::Assembly => named(renamed(source, if options.emit_llvm { "ll" } else { "s" })),
            Action::Object => named(renamed(source, "o")),
            _ => None,
        };
        let beside_output =
            options.output.as_ref().filter(|it| count == 1 && !is_standard_stream(it) && !it.starts_with("/dev"));
        let dependency_file = match options.action {
            Action::Dependencies => named("-".into()),
            _ if !options.dependencies.as_side_effect || source.language == Language::Assembly => None,
            _ => Some(beside_output.map_or_else(|| renamed(source, "d"), |output| output.with_extension("d"))),
        };
        Job {
            source,
            output,
            dependency_file: dependency_file.map(|it| options.dependencies.file.clone().unwrap_or(it)),
        }
    };
    let jobs: Vec<_> = options.sources().map(job).collect();

    let mut writers = HashMap::new();
    for (output, job) in jobs.iter().flat_map(|job| job.files().map(move |file| (file, job))) {
        check_distinct(output, options.input_files())?;
        if let Some(other) = writers
            .insert(output, &job.source.path)
            .filter(|_| !is_standard_stream(output) && !output.starts_with("/dev"))
        {
            fail!(
                "'{}' would be written twice, for '{}' and '{}'",
                output.display(),
                other.display(),
                job.source.path.display()
            );
        }
    }
    if options.action == Action::Link {
        check_distinct(executable(options), options.input_files())?;
    }
    Ok(jobs)
}

pub fn read_source(Source { path, .. }: &Source) -> Result<Vec<u8>> {
    if !is_standard_stream(path) {
        return std::fs::read(path).map_err(|error| Error::io("read", path, error));
    }
    let mut text = Vec::new();
    std::io::stdin().read_to_end(&mut text).map_err(|error| Error::io("read", "standard input".as_ref(), error))?;
    Ok(text)
}

impl Job<'_> {
    fn files(&self) -> impl Iterator<Item = &Path> {
        self.output.iter().chain(&self.dependency_file).map(PathBuf::as_path)
    }

    fn compile(&self, options: &Options, unit: &mut Unit) -> Result<Product> {
        let Source { path, language } = self.source;
        let bytes = match language {
            _ if is_standard_stream(path) => unit.compile("<stdin>".into(), read_source(self.source)?, *language)?,
            Language::Assembly if options.action >= Action::Object => tools::assemble_file(options, path)?,
            _ => unit.compile(path.clone(), read_source(self.source)?, *language)?,
        };
        for file in self.files().chain((options.action == Action::Link).then(|| executable(options))) {
            let written = output::identity(file);
            if let Some(header) = unit.dependencies.iter().find(|header| Some(header.identity) == written) {
                check_distinct(file, [header.path.as_path()])?;
            }
        }
        let mut dependency_rule = Vec::new();
        if self.dependency_file.is_some() {
            let output = options.output.clone().filter(|_| options.action > Action::Check);
            let target = output.unwrap_or_else(|| renamed(self.source, "o"));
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
        let mut messages =
            if uses_colour(options, std::io::stderr().is_terminal()) { Buffer::ansi() } else { Buffer::no_color() };
        _ = unit.write_messages(&mut messages);
        if jobs.len() == 1 {
            // The process is about to end.
            std::mem::forget(unit);
        }
        (messages, product)
    };
    let mut failure = None;
    let mut deliver = |(job, (messages, product)): (&Job, (Buffer, Result<Product>))| {
        to_stderr(messages.as_slice());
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

pub fn uses_colour(options: &Options, is_terminal: bool) -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    options.colour.unwrap_or_else(|| variable("NO_COLOR").is_empty() && variable("TERM") != "dumb" && is_terminal)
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
                    let name = format!("{index}-{}", renamed(source, "o").display());
                    words.push(tools::as_argument(&scratch.add(name, &object.bytes)?));
                }
                Input::Source(Source { path, .. }) | Input::LinkerFile(path) => words.push(tools::as_argument(path)),
                Input::LinkerFlag(flag) => words.push(flag.clone()),
            }
        }
        tools::link(options, &words, output)
    };
    match options.action {
        Action::Run => tools::execute(
            options,
            options.input_files().find_map(Path::file_stem).unwrap_or("a.out".as_ref()),
            link_to,
        ),
        _ => output::write_with(executable(options), link_to),
    }
}
