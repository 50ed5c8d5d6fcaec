//! Reads a command line in the conventions of gcc and clang.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use minicc_codegen::FramePointer;
use minicc_frontend::{Edition, MacroOption, Standard};
use minicc_ir::{OptLevel, RelocationModel};

use super::flags::is_pass;
use super::target::TargetFlags;
use super::{Action, ExplainOptions, Input, Language, Options, Query, Source};
use crate::dependencies::escape;
use crate::error::{Error, Result, fail};
use crate::output::is_standard_stream;

/// Flags whose value is the rest of the word or else the next word. A flag comes before any prefix of it.
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-I", "-D", "-U", "-o", "-x", "-L", "-l", "-T", "-z", "-B", "-MF", "-MT", "-MQ", "-include", "-isystem",
    "-idirafter", "-iquote", "-isysroot",
];

/// Flags whose value follows `=` or is the next word.
#[rustfmt::skip]
const WITH_SEPARATE_VALUE: &[&str] = &[
    "--target", "-target", "--sysroot", "-std", "--std", "--jobs", "--passes", "--print-after", "--print-function",
    "--opt-bisect-limit", "-Rpass", "-Rpass-missed", "--param", "-specs", "--specs", "-Xlinker", "-Xassembler",
    "-Xpreprocessor", "-e", "-u", "--entry", "--html",
];

#[rustfmt::skip]
const FOR_LINKER: &[&str] = &[
    "-static", "-static-pie", "-shared", "-pie", "-no-pie", "-rdynamic", "-s", "-r", "-nostdlib", "-nostartfiles",
    "-nodefaultlibs", "-nolibc", "-static-libgcc", "-shared-libgcc",
];

const RESPONSE_FILE_LIMIT: usize = 1000;

#[derive(Default)]
pub(super) struct Parser {
    pub options: Options,
    pub target: TargetFlags,
    // The defaults of these depend on the target or the level, which may come later.
    pub fast_math: Option<bool>,
    pub math_errno: Option<bool>,
    pub short_enums: Option<bool>,
    pub leaf_frame_pointer: Option<bool>,
    /// Whether the last level is `-Ofast`.
    is_ofast: bool,
    words: VecDeque<OsString>,
    /// From `-x`.
    language: Option<Language>,
    response_files: usize,
}

impl Options {
    /// Reads a command line, whose first word is the program's name.
    pub fn parse(arguments: &[impl AsRef<OsStr>]) -> Result<Self> {
        let mut words: VecDeque<OsString> = arguments.iter().map(Into::into).collect();
        let program = PathBuf::from(words.pop_front().unwrap_or_default());
        let prefix = program.file_name().and_then(|name| name.to_str()?.strip_suffix("-minicc"));
        let command = [("run", Action::Run), ("explain", Action::Explain)]
            .into_iter()
            .find_map(|(name, action)| words.pop_front_if(|word| word == name).map(|_| action));
        if command == Some(Action::Explain) {
            words.push_front("-O2".into());
        }
        let mut parser = Parser { words, ..Parser::default() };
        // A prefix of one word, as in `old-minicc`, is not a triple.
        parser.target.triple = prefix.filter(|it| it.contains('-')).map(Into::into);
        while let Some(word) = parser.words.pop_front() {
            match word.as_bytes() {
                b"--" if command == Some(Action::Run) => {
                    parser.options.program_arguments = parser.words.drain(..).collect()
                }
                b"--" => std::mem::take(&mut parser.words).into_iter().try_for_each(|word| parser.file(word.into()))?,
                [b'@', path @ ..] if Path::new(OsStr::from_bytes(path)).exists() => parser.response_file(path)?,
                [b'-', _, ..] => parser.flag(word)?,
                _ => parser.file(word.into())?,
            }
        }
        parser.finish(command)
    }
}

impl Parser {
    fn finish(self, command: Option<Action>) -> Result<Options> {
        let (mut options, target) = (self.options, self.target.resolve()?);
        let is_shared =
            options.inputs.iter().any(|input| matches!(input, Input::LinkerFlag(flag) if flag == "-shared"));
        options.names_target = self.target.triple.is_some();
        options.frontend.target = target;
        options.frontend.short_enums = self.short_enums.unwrap_or(minicc_frontend::Options::new(target).short_enums);
        options.relocation = options.relocation.or(is_shared.then_some(RelocationModel::Pic));
        options.frontend.relocation_model = options.relocation_for(target);
        options.frontend.fast_math = self.fast_math.unwrap_or(self.is_ofast);
        options.frontend.math_errno = self.math_errno.unwrap_or(!self.is_ofast);
        // gcc leaves out the frame pointer of a leaf by default on AArch64 alone.
        if options.frame_pointer == FramePointer::NonLeaf && self.leaf_frame_pointer.unwrap_or(!target.is_aarch64()) {
            options.frame_pointer = FramePointer::All;
        }
        // This pass makes calls of memset and memcpy, which may be the very functions being compiled.
        let c = &options.frontend;
        if c.freestanding || !c.builtins || c.disabled_builtins.iter().any(|name| name.starts_with("mem")) {
            options.set_pass("loop-idioms", false);
        }
        if command == Some(Action::Run) && (options.action != Action::Link || options.output.is_some()) {
            fail!("'minicc run' keeps no output, so it takes none of -o, -c, -S and -E");
        }
        if command != Some(Action::Explain) && options.explain != ExplainOptions::default() {
            fail!("--json, --diff and --html belong to 'minicc explain'");
        }
        options.action = command.unwrap_or(options.action);
        if options.emit_llvm && options.action > Action::Assembly {
            fail!("'-emit-llvm' needs '-S': minicc writes IR as text, not as bitcode");
        }
        Ok(options)
    }

    fn file(&mut self, path: PathBuf) -> Result<()> {
        let is_foreign =
            |extension: &OsStr| ["cc", "cpp", "cxx", "c++", "C", "m", "mm", "bc"].iter().any(|it| extension == *it);
        let input = match self.language.or(Language::of_file(&path)) {
            Some(language) => Input::Source(Source { path, language }),
            None if is_standard_stream(&path) => Input::Source(Source { path, language: Language::C }),
            None if path.extension().is_some_and(is_foreign) => {
                fail!("'{}' is not C, assembly or IR text", path.display())
            }
            None => Input::LinkerFile(path),
        };
        self.options.inputs.push(input);
        Ok(())
    }

    fn read_next(&mut self, words: impl DoubleEndedIterator<Item = OsString>) {
        words.rev().for_each(|word| self.words.push_front(word));
    }

    fn response_file(&mut self, path: &[u8]) -> Result<()> {
        let path = Path::new(OsStr::from_bytes(path));
        self.response_files += 1;
        if self.response_files > RESPONSE_FILE_LIMIT {
            fail!("'@{}' includes itself, or there are more than {RESPONSE_FILE_LIMIT} response files", path.display());
        }
        let text = std::fs::read(path).map_err(|error| Error::io("read", path, error))?;
        let Some(words) = response_words(&text) else { fail!("'{}' has a quote that is never closed", path.display()) };
        self.options.flag_files.push(path.into());
        self.read_next(words.into_iter());
        Ok(())
    }

    fn flag(&mut self, word: OsString) -> Result<()> {
        let (bytes, text) = (word.as_bytes(), word.to_string_lossy());
        let joined = WITH_VALUE.iter().find(|flag| text.starts_with(**flag)).map(|flag| (flag, &bytes[flag.len()..]));
        let name = text.split('=').next().unwrap_or_default();
        let separate =
            || WITH_SEPARATE_VALUE.iter().find(|flag| **flag == name).map(|flag| (flag, bytes.get(flag.len() + 1..)));
        match joined.map(|(flag, rest)| (flag, (!rest.is_empty()).then_some(rest))).or_else(separate) {
            Some((flag, Some(value))) => self.flag_with_value(flag, OsStr::from_bytes(value).into(), true),
            Some((flag, None)) => match self.words.pop_front() {
                Some(value) => self.flag_with_value(flag, value, false),
                None => fail!("'{flag}' needs a value"),
            },
            None => self.plain_flag(&text, &word),
        }
    }

    fn for_linker(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        self.options.inputs.extend(words.into_iter().map(|word| Input::LinkerFlag(word.into())));
    }

    fn flag_with_value(&mut self, flag: &str, value: OsString, is_joined: bool) -> Result<()> {
        let options = &mut self.options;
        options.flag_files.extend(matches!(flag, "-T" | "-specs" | "--specs").then(|| value.clone().into()));
        let (c, text) = (&mut options.frontend, value.to_string_lossy().into_owned());
        let joined = |prefix: &str| OsString::from_iter([prefix.as_ref(), value.as_os_str()]);
        let number = || text.parse::<usize>().or_else(|_| fail!("'{flag}' needs a number, not '{text}'"));
        let pattern = || regex_lite::Regex::new(&text).or_else(|error| fail!("'{flag}={text}': {error}"));
        match flag {
            "-o" => options.output = Some(value.into()),
            "-x" => self.language = language(&text)?,
            "-D" => c.macros.push(MacroOption::Define(value)),
            "-U" => c.macros.push(MacroOption::Undefine(value)),
            "-I" => c.include_folders.push(value.into()),
            "-iquote" => c.quote_folders.push(value.into()),
            "-isystem" => c.system_folders.push(value.into()),
            "-idirafter" => c.after_folders.push(value.into()),
            "-include" => c.forced_includes.push(value.into()),
            "-isysroot" => c.sysroot = Some(value.into()),
            "--sysroot" => {
                options.tool_flags.push(joined("--sysroot="));
                c.sysroot = Some(value.into());
            }
            "-std" | "--std" => match Standard::from_name(&text) {
                Some(standard) => c.standard = standard,
                None => fail!("'-std={text}' is not a C standard that minicc knows"),
            },
            "-MF" => options.dependencies.file = Some(value.into()),
            "-MT" => options.dependencies.targets.push(value.into_vec()),
            "-MQ" => options.dependencies.targets.push(escape(value.as_ref())?),
            "--target" | "-target" => self.target.triple = Some(text),
            "--jobs" => options.jobs = Some(number()?).filter(|&jobs| jobs > 0),
            "--opt-bisect-limit" => options.bisect_limit = Some(if text == "-1" { usize::MAX } else { number()? }),
            "--passes" => options.only_passes = Some(pass_list(&text, "")?),
            "--print-after" => options.inspection.print_after.extend(pass_list(&text, "all")?),
            "--print-function" => options.inspection.functions.extend(text.split(',').map(Into::into)),
            "-Rpass" => options.inspection.remarks.push(pattern()?),
            "-Rpass-missed" => options.inspection.missed_remarks.push(pattern()?),
            "--html" => options.explain.html = Some(value.into()),
            "--param" => {}
            "-B" => options.tool_flags.push(joined("-B")),
            "-Xassembler" => options.assembler_flags.extend([flag.into(), value]),
            "-Xpreprocessor" => self.words.push_front(value),
            "-specs" | "--specs" => {
                // The one thing that newlib's specs ask of the compiler: its smaller build has other structs.
                c.system_folders.extend(text.ends_with("nano.specs").then(|| "/usr/include/newlib/nano".into()));
                self.for_linker([joined("--specs=")]);
            }
            _ if is_joined && WITH_VALUE.contains(&flag) => self.for_linker([joined(flag)]),
            _ => self.for_linker([flag.into(), value]),
        }
        Ok(())
    }

    fn plain_flag(&mut self, flag: &str, word: &OsStr) -> Result<()> {
        let options = &mut self.options;
        let c = &mut options.frontend;
        match flag {
            "-E" => options.action = options.action.min(Action::Preprocess),
            "-S" => options.action = options.action.min(Action::Assembly),
            "-c" => options.action = options.action.min(Action::Object),
            "-M" | "-MM" => {
                (options.action, options.dependencies.system_headers) = (Action::Dependencies, flag == "-M")
            }
            "-MD" | "-MMD" => {
                (options.dependencies.as_side_effect, options.dependencies.system_headers) = (true, flag == "-MD")
            }
            "-MP" => options.dependencies.phony_targets = true,
            "-emit-llvm" => options.emit_llvm = true,
            _ if let Some(level) = flag.strip_prefix("-O").and_then(level) => {
                (c.opt_level, self.is_ofast) = (level, flag == "-Ofast")
            }
            "-g0" | "-ggdb0" => c.debug_info = false,
            "-g" | "-g1" | "-g2" | "-g3" | "-gline-tables-only" => c.debug_info = true,
            _ if flag.starts_with("-ggdb") || flag.starts_with("-gdwarf") => c.debug_info = true,
            "-gcolumn-info" | "-gstrict-dwarf" | "-grecord-gcc-switches" | "-pipe" | "-Qunused-arguments" => {}
            _ if flag.starts_with("-gno-") || flag.starts_with("-gz") => {}
            "-ansi" => c.standard = Standard { edition: Edition::C89, gnu: false },
            "-trigraphs" => c.trigraphs = true,
            "-undef" => c.predefine_macros = false,
            "-nostdinc" => c.standard_includes = false,
            "-P" => c.line_markers = false,
            "-dM" => c.dump_macros = true,
            "-pthread" => {
                c.pthread = true;
                self.for_linker([word]);
            }
            "-pedantic" => options.warnings.apply("-Wpedantic"),
            "-pedantic-errors" => options.warnings.apply("-Werror=pedantic"),
            _ if flag.starts_with("-Wl,") || FOR_LINKER.contains(&flag) => self.for_linker([word]),
            _ if flag.starts_with("-Wa,") => options.assembler_flags.push(word.into()),
            _ if flag.starts_with("-Wp,") => self.preprocessor_flags(&word.as_bytes()[4..]),
            _ if flag == "-w" || flag.starts_with("-W") => options.warnings.apply(flag),
            "-v" | "--verbose" => options.verbose = true,
            "--json" => options.explain.json = true,
            "--diff" => options.explain.diff = true,
            "--print-changed" => options.inspection.print_changed = true,
            "--help" | "-help" | "-h" => options.query = Some(Query::Help),
            "--version" => options.query = Some(Query::Version),
            "-dumpversion" | "-dumpfullversion" => options.query = Some(Query::BareVersion),
            "-dumpmachine" => options.query = Some(Query::Machine),
            _ if flag.starts_with("-print-")
                || flag.starts_with("--print-") && flag.contains("-name")
                || flag == "--print-search-dirs" =>
            {
                options.query = Some(Query::ForGcc(word.into()));
            }
            _ if flag.starts_with("-f") => self.feature_flag(flag)?,
            _ if flag.starts_with("-m") => self.machine_flag(flag)?,
            _ => fail!("'{flag}' is not an option that minicc has; see minicc --help"),
        }
        Ok(())
    }

    /// The flags of `-Wp,`, among which `-MD` is followed by its file.
    fn preprocessor_flags(&mut self, list: &[u8]) {
        let words = list
            .split(|&byte| byte == b',')
            .flat_map(|word| std::iter::once(word).chain(matches!(word, b"-MD" | b"-MMD").then_some(&b"-MF"[..])));
        self.read_next(words.map(|word| OsStr::from_bytes(word).into()));
    }
}

/// The level that follows `-O`.
fn level(name: &str) -> Option<OptLevel> {
    Some(match (name, name.parse::<u8>()) {
        (_, Ok(0)) => OptLevel::O0,
        ("" | "g", _) | (_, Ok(1)) => OptLevel::O1,
        (_, Ok(2)) => OptLevel::O2,
        ("fast", _) | (_, Ok(_)) => OptLevel::O3,
        ("s" | "z", _) => OptLevel::Os,
        _ => return None,
    })
}

fn language(name: &str) -> Result<Option<Language>> {
    Ok(Some(match name {
        "none" => return Ok(None),
        "c" | "c-header" => Language::C,
        "cpp-output" => Language::PreprocessedC,
        "assembler" => Language::Assembly,
        "assembler-with-cpp" => Language::AssemblyWithCpp,
        "ir" => Language::Ir,
        _ => fail!("the language '{name}' is not one of c, cpp-output, assembler, assembler-with-cpp and ir"),
    }))
}

/// Names of passes with commas between them, among which `also` may be.
fn pass_list(list: &str, also: &str) -> Result<Vec<String>> {
    let names: Vec<_> = list.split(',').filter(|name| !name.is_empty()).map(String::from).collect();
    match names.iter().find(|&name| !is_pass(name) && name != also) {
        Some(name) => fail!("there is no pass '{name}'; minicc --help lists them"),
        None => Ok(names),
    }
}

/// Splits as gcc does: at white space, with both kinds of quote and backslashes, and no comments.
fn response_words(text: &[u8]) -> Option<Vec<OsString>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(bytes.next()),
            (b'"' | b'\'', None) => (quote, _) = (Some(byte), word.get_or_insert_default()),
            _ if quote == Some(byte) => quote = None,
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    quote.is_none().then(|| words.into_iter().chain(word).map(OsString::from_vec).collect())
}
