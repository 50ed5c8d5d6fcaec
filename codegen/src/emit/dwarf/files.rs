//! The numbering of source files, which is settled before the functions go their separate ways.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use minicc_ir::debug::SourceFunction;
use minicc_ir::source::SourceMap;
use minicc_ir::{Function, Global, Module, Span};
use rustc_hash::FxHashMap;

use crate::Options;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Position {
    /// An index into `SourceFiles::paths`.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

impl Position {
    /// The assembler keeps number 0 for the unit itself.
    pub fn assembler_file(self) -> u32 {
        self.file + 1
    }
}

pub(crate) struct SourceFiles<'a> {
    pub sources: &'a SourceMap,
    /// The working directory, and then the files starting with the unit's own, as they are to be written.
    pub folder: Vec<u8>,
    pub paths: Vec<Vec<u8>>,
    numbers: FxHashMap<&'a OsStr, u32>,
    functions: FxHashMap<Global, &'a SourceFunction>,
}

fn remapped(path: &Path, map: &[(PathBuf, PathBuf)]) -> Vec<u8> {
    let replaced = map
        .iter()
        .rev()
        .find_map(|(old, new)| Some(new.components().chain(path.strip_prefix(old).ok()?.components()).collect()));
    let mut bytes = replaced.unwrap_or_else(|| path.to_path_buf()).into_os_string().into_encoded_bytes();
    bytes.retain(|&byte| byte != 0);
    bytes
}

impl<'a> SourceFiles<'a> {
    /// `None` unless debug information is wanted.
    pub fn new<'f>(
        module: &'a Module,
        options: &Options<'a>,
        bodies: impl Iterator<Item = &'f Function>,
    ) -> Option<Self> {
        let sources = options.sources.filter(|_| options.debug_info)?;
        let described = module.debug.iter().flat_map(|info| &info.functions);
        let (unit, map) = (Path::new(&module.source_name), options.debug_prefix_map);
        let mut this = Self {
            sources,
            folder: remapped(&std::env::current_dir().unwrap_or_else(|_| ".".into()), map),
            paths: vec![remapped(unit, map)],
            numbers: FxHashMap::from_iter([(unit.as_os_str(), 0)]),
            functions: described.clone().map(|function| (function.global, function)).collect(),
        };
        let declared =
            described.flat_map(|function| function.variables.iter().map(|it| it.span).chain([function.span]));
        let statics = module.debug.iter().flat_map(|info| &info.statics).map(|variable| variable.span);
        let defined = module.symbols.table.values().filter(|symbol| symbol.is_emitted()).map(|symbol| symbol.span);
        let code = bodies.flat_map(|func| func.all_insts().map(|inst| func.loc(inst).span));
        for place in declared.chain(statics).chain(defined).chain(code).filter_map(|span| sources.location(span.start))
        {
            this.numbers.entry(place.path.as_os_str()).or_insert_with(|| {
                this.paths.push(remapped(place.path, map));
                this.paths.len() as u32 - 1
            });
        }
        Some(this)
    }

    pub fn position(&self, span: Span) -> Option<Position> {
        let place = self.sources.location(span.start)?;
        Some(Position { file: *self.numbers.get(place.path.as_os_str())?, line: place.line, column: place.column })
    }

    pub fn function(&self, global: Global) -> Option<&'a SourceFunction> {
        self.functions.get(&global).copied()
    }
}
