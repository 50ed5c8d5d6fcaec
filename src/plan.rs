//! Names every output of a command, and refuses one that would lose a file.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use minicc_frontend::Dependency;

use crate::error::{Error, Result, fail};
use crate::options::{Action, Input, Language, Options, Source};
use crate::output::{folder_of, is_standard_stream, is_stream, to_stderr};

/// A source, and the files that are written for it.
pub struct Job<'o> {
    pub source: &'o Source,
    /// Nowhere when it is linked or only checked.
    pub output: Option<PathBuf>,
    pub dependency_file: Option<PathBuf>,
}

impl<'o> Job<'o> {
    fn new(options: &Options, source: &'o Source, is_alone: bool) -> Self {
        let named = |default: PathBuf| Some(options.output.clone().unwrap_or(default));
        let output = match options.action {
            Action::Preprocess => named("-".into()),
            Action::Assembly => named(source.renamed(if options.emit_llvm { "ll" } else { "s" })),
            Action::Object => named(source.renamed("o")),
            _ => None,
        };
        let dependency_file = match &options.output {
            _ if options.action == Action::Dependencies => named("-".into()),
            _ if !options.dependencies.as_side_effect || source.language == Language::Assembly => None,
            Some(output) if is_alone && !is_stream(output) => Some(output.with_extension("d")),
            _ => Some(source.renamed("d")),
        };
        Self {
            source,
            output,
            dependency_file: dependency_file.map(|it| options.dependencies.file.clone().unwrap_or(it)),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.output.iter().chain(&self.dependency_file).map(PathBuf::as_path)
    }
}

/// Where the linker's output is kept, if it is.
pub fn executable(options: &Options) -> Option<&Path> {
    (options.action == Action::Link).then(|| options.output.as_deref().unwrap_or("a.out".as_ref()))
}

pub fn jobs(options: &Options) -> Result<Vec<Job<'_>>> {
    check_inputs(options)?;
    let count = options.sources().count();
    let has_one_each = options.action < Action::Link && options.action != Action::Check;
    if count > 1 && has_one_each && options.output.as_deref().is_some_and(|it| !is_standard_stream(it)) {
        fail!("'-o' names one file, but there is an output for each of {count} sources");
    }
    let jobs: Vec<_> = options.sources().map(|source| Job::new(options, source, count == 1)).collect();
    let outputs = jobs.iter().flat_map(|job| job.files().map(|file| (file, job.source.path.as_path())));
    let linked = executable(options).map(|file| (file, options.input_files().next().unwrap_or(file)));
    check_outputs(options, &outputs.chain(linked).collect::<Vec<_>>())?;
    Ok(jobs)
}

fn check_inputs(options: &Options) -> Result<()> {
    let (is_linked, mut has_input) = (options.action >= Action::Link, false);
    for input in &options.inputs {
        if let Input::LinkerFile(path) = input {
            fs::metadata(path).map_err(|error| Error::io("read", path, error))?;
            if !is_linked {
                let warning = format!("minicc: warning: '{}' is unused, since nothing is linked\n", path.display());
                to_stderr(warning.as_bytes());
            }
        }
        has_input |= match input {
            // `-l` and `-Wl,` may name all that is linked.
            Input::LinkerFlag(flag) => is_linked && matches!(flag.as_encoded_bytes(), [b'-', b'l' | b'W', ..]),
            _ => true,
        };
    }
    if has_input { Ok(()) } else { fail!("no input files") }
}

/// Refuses an output that is an input or another output, under any name. Each comes with what it is made from.
pub fn check_outputs(options: &Options, outputs: &[(&Path, &Path)]) -> Result<()> {
    let mut origins = HashMap::new();
    for &(output, origin) in outputs {
        let inputs = options.input_files().chain(options.flag_files.iter().map(PathBuf::as_path));
        check_not_among(output, inputs.map(|input| (input, identity(input))))?;
        if outputs.len() > 1
            && !is_stream(output)
            && let Some(other) = origins.insert((identity(folder_of(output)), output.file_name()), origin)
        {
            let [output, other, origin] = [output, other, origin].map(Path::display);
            fail!("'{output}' would be written twice, for '{other}' and '{origin}'");
        }
    }
    Ok(())
}

/// Refuses an output that is one of the headers that were read.
pub fn check_not_included(output: &Path, headers: &[Dependency]) -> Result<()> {
    check_not_among(output, headers.iter().map(|header| (header.path.as_path(), Some(header.identity))))
}

fn check_not_among<'a>(output: &Path, mut inputs: impl Iterator<Item = (&'a Path, Option<Identity>)>) -> Result<()> {
    if let Some(written) = identity(output)
        && let Some((input, _)) = inputs.find(|&(_, read)| read == Some(written))
    {
        fail!("the output '{}' would overwrite the input '{}'", output.display(), input.display());
    }
    Ok(())
}

/// What tells a file or a folder from every other: its device and inode.
type Identity = (u64, u64);

fn identity(path: &Path) -> Option<Identity> {
    let metadata = fs::metadata(path).ok().filter(|it| (it.is_file() || it.is_dir()) && !is_standard_stream(path))?;
    Some((metadata.dev(), metadata.ino()))
}
