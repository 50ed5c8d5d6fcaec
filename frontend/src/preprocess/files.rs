//! Finding, reading, entering and leaving files (C11 6.10.2).

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use minicc_ir::Span;
use minicc_ir::source::FileId;
use minicc_ir::target::Os;
use rustc_hash::FxHashMap;
use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;

use super::{OpenFile, Preprocessor};
use crate::lexer::{self, Lexer};
use crate::session::INCLUDE_DEPTH_LIMIT;
use crate::symbol::Symbol;
use crate::token::{Kind, Token, spell};
use crate::{Dependency, Edition, Options};

type Headers = &'static [(&'static str, &'static str)];

macro_rules! headers {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../include/", $name))),)*] };
}

const FREESTANDING: Headers = headers! {
    "float.h" "iso646.h" "limits.h" "stdalign.h" "stdarg.h" "stdatomic.h" "stdbool.h" "stdckdint.h" "stddef.h"
    "stdint.h" "stdnoreturn.h" "tgmath.h"
};
/// What stands in for a C library that is not installed.
const FALLBACK: Headers = headers!("string.h");
const BUILT_IN_FOLDER: &str = "<minicc>";

enum Folder {
    Disk { path: PathBuf, is_system: bool },
    BuiltIn(Headers),
}

/// A file's cleaned text, and what is known about reading it again.
struct Contents {
    text: Arc<Vec<u8>>,
    guard: Option<Symbol>,
    is_once: bool,
    /// Its device and inode, if it is on disk and not yet among the dependencies.
    unlisted: Option<(u64, u64)>,
}

#[derive(Clone)]
pub struct Found {
    path: PathBuf,
    contents: usize,
    /// Its folder's place in the search path.
    folder: Option<usize>,
    pub is_system: bool,
}

pub struct Files {
    folders: Vec<Folder>,
    first_angled: usize,
    contents: Vec<Contents>,
    by_path: FxHashMap<OsString, Option<usize>>,
    by_inode: FxHashMap<(u64, u64), usize>,
    /// Whether each folder that a header was sought in, below one of the search path, is there.
    subfolders: FxHashMap<OsString, bool>,
    trigraphs: bool,
    pub dependencies: Vec<Dependency>,
}

pub fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

fn may_exist(path: &Path) -> bool {
    !matches!(path.try_exists(), Ok(false))
}

/// The folders of the target's C library.
fn library_folders(options: &Options) -> Vec<PathBuf> {
    let prefix = options.target.gnu_prefix();
    let existing = |folders: &[PathBuf]| folders.iter().filter(|folder| folder.is_dir()).cloned().collect::<Vec<_>>();
    if let Some(root) = &options.sysroot {
        let names = ["usr/local/include", &format!("usr/include/{prefix}"), "include", "usr/include"];
        return existing(&names.map(|name| root.join(name)));
    }
    let cross = Path::new("/usr").join(prefix).join("include");
    let beside_gcc = || {
        let path = std::env::var_os("PATH")?;
        let gcc = std::env::split_paths(&path).find_map(|bin| bin.join(format!("{prefix}-gcc")).canonicalize().ok())?;
        let root = gcc.parent()?.parent()?.join(prefix);
        Some(existing(&[root.join("include"), root.join("libc/usr/include")])).filter(|found| !found.is_empty())
    };
    if options.target.os == Os::BareMetal {
        return beside_gcc().unwrap_or_else(|| existing(&[Path::new("/usr/lib").join(prefix).join("include")]));
    }
    let multiarch = Path::new("/usr/include").join(prefix);
    let is_native = cfg!(target_os = "linux") && prefix.starts_with(std::env::consts::ARCH);
    if !is_native && cross.join("stdio.h").exists() {
        vec![cross, "/usr/include".into()]
    } else if is_native || multiarch.join("bits").is_dir() {
        existing(&["/usr/local/include".into(), multiarch, "/usr/include".into()])
    } else {
        beside_gcc().unwrap_or_default()
    }
}

/// The folders on disk that `#include <...>` searches, in order.
pub fn include_folders(options: &Options) -> Vec<PathBuf> {
    let files = Files::new(options);
    let on_disk = |folder| if let Folder::Disk { path, .. } = folder { Some(path) } else { None };
    files.folders.into_iter().skip(files.first_angled).filter_map(on_disk).collect()
}

impl Files {
    pub fn new(options: &Options) -> Self {
        let library = if options.standard_includes { library_folders(options) } else { Vec::new() };
        let disk = |is_system| move |path: &PathBuf| Folder::Disk { path: path.clone(), is_system };
        let built_in = |headers| options.standard_includes.then_some(Folder::BuiltIn(headers));
        // As in gcc, `-I` does not move a system folder forward, and a folder named twice is searched once.
        let named = &options.include_folders;
        let is_new = |&(index, path): &(usize, &PathBuf)| {
            ![&named[..index], &library, &options.system_folders].iter().any(|folders| folders.contains(path))
        };
        let folders = (options.quote_folders.iter().map(disk(false)))
            .chain(named.iter().enumerate().filter(is_new).map(|entry| entry.1).map(disk(false)))
            .chain(options.system_folders.iter().map(disk(true)))
            .chain(built_in(FREESTANDING))
            .chain(library.iter().chain(&options.after_folders).map(disk(true)))
            .chain(built_in(FALLBACK))
            .collect();
        Self {
            folders,
            first_angled: options.quote_folders.len(),
            contents: Vec::new(),
            by_path: FxHashMap::default(),
            by_inode: FxHashMap::default(),
            subfolders: FxHashMap::default(),
            trigraphs: options.trigraphs || (!options.standard.gnu && options.standard.edition < Edition::C23),
            dependencies: Vec::new(),
        }
    }

    fn add(&mut self, text: Vec<u8>, unlisted: Option<(u64, u64)>) -> usize {
        let text = Arc::new(lexer::clean(text, self.trigraphs));
        self.contents.push(Contents { text, guard: None, is_once: false, unlisted });
        self.contents.len() - 1
    }

    /// The contents at `path`, which is `built_in` or else on disk.
    fn load(&mut self, path: &Path, built_in: Option<&str>) -> std::io::Result<Option<usize>> {
        if let Some(&known) = self.by_path.get(path.as_os_str()) {
            return Ok(known);
        }
        let contents = match built_in {
            Some(text) => Some(self.add(text.into(), None)),
            None => self.read(path)?,
        };
        self.by_path.insert(path.into(), contents);
        Ok(contents)
    }

    fn read(&mut self, path: &Path) -> std::io::Result<Option<usize>> {
        let file = match rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()) {
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(None),
            opened => opened?,
        };
        let status = rustix::fs::fstat(&file)?;
        let inode = (status.st_dev as _, status.st_ino as _);
        if FileType::from_raw_mode(status.st_mode).is_dir() || self.by_inode.contains_key(&inode) {
            return Ok(self.by_inode.get(&inode).copied());
        }
        // Reading just the stated length takes one call, and a device that never ends counts as empty.
        let length = i32::try_from(status.st_size).map_err(|_| ErrorKind::FileTooLarge)? as usize;
        let mut text = Vec::with_capacity(length);
        while text.len() < length && rustix::io::read(&file, rustix::buffer::spare_capacity(&mut text))? > 0 {}
        let contents = self.add(text, Some(inode));
        self.by_inode.insert(inode, contents);
        Ok(Some(contents))
    }

    fn find(&mut self, name: &Path, beside: Option<&Found>, first_folder: usize) -> Result<Option<Found>, String> {
        let load = |this: &mut Self, path: PathBuf, built_in, folder, is_system| match this.load(&path, built_in) {
            Ok(contents) => Ok(contents.map(|contents| Found { path, contents, folder, is_system })),
            Err(error) => Err(format!("cannot read '{}': {error}", path.display())),
        };
        if name.is_absolute() {
            return load(self, name.into(), None, None, false);
        }
        if let Some(includer) = beside
            && let path = includer.path.parent().unwrap_or("".as_ref()).join(name)
            && let Some(found) = load(self, path, None, None, includer.is_system)?
        {
            return Ok(Some(found));
        }
        for index in first_folder..self.folders.len() {
            let (path, built_in, is_system) = match &self.folders[index] {
                // Most of a C library's headers are in `bits/`, which saves asking each `-I` folder for each of them.
                Folder::Disk { path, is_system: false }
                    if let Some(inner) = name.parent().filter(|inner| !inner.as_os_str().is_empty())
                        && !*self
                            .subfolders
                            .entry(path.join(inner).into())
                            .or_insert_with_key(|it| may_exist(it.as_ref())) =>
                {
                    continue;
                }
                Folder::Disk { path, is_system } => (path.join(name), None, *is_system),
                Folder::BuiltIn(headers) => match headers.iter().find(|header| name.as_os_str() == header.0) {
                    Some(header) => (Path::new(BUILT_IN_FOLDER).join(name), Some(header.1), true),
                    None => continue,
                },
            };
            if let Some(found) = load(self, path, built_in, Some(index), is_system)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// Whether the text starts with a UTF-16 or UTF-32 byte-order mark, or with ASCII in such an encoding.
fn is_wide_text(text: &[u8]) -> bool {
    matches!(
        text,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [0, 0, 0xfe, 0xff, ..]
            | [1..=127, 0, 1..=127, 0, ..]
            | [0, 1..=127, 0, 1..=127, ..]
    )
}

impl Preprocessor<'_, '_> {
    pub(super) fn is_in_system_header(&self) -> bool {
        self.open_files.last().is_some_and(|file| file.found.is_system)
    }

    pub(super) fn lexer_for(&self, id: FileId) -> Lexer {
        let file = self.session.sources.file(id);
        Lexer::new(file.text.clone(), file.start, self.session.options.standard.edition == Edition::C23)
    }

    pub(super) fn set_guard(&mut self, guard: Symbol) {
        if let Some(file) = self.open_files.last() {
            self.files.contents[file.found.contents].guard = Some(guard);
        }
    }

    pub(super) fn set_once(&mut self) {
        if let Some(file) = self.open_files.last() {
            self.files.contents[file.found.contents].is_once = true;
        }
    }

    pub(super) fn enter_text(&mut self, path: PathBuf, text: Vec<u8>, is_system: bool) {
        let contents = self.files.add(text, None);
        self.enter(Found { path, contents, folder: None, is_system }, Span::NONE);
    }

    fn enter(&mut self, found: Found, from: Span) {
        let text = self.files.contents[found.contents].text.clone();
        if is_wide_text(&text) {
            return self
                .stop(from, format!("'{}' is encoded as UTF-16 or UTF-32; save it as UTF-8", found.path.display()));
        }
        let Some(id) = self.session.sources.add_file(found.path.clone(), text, from, found.is_system) else {
            return self.stop(from, "the translation unit is larger than the limit of 2 GiB");
        };
        if self.is_stopped {
            return;
        }
        let mut lexer = self.lexer_for(id);
        self.session.diagnostics.continue_at(lexer.offset());
        let (outer_conditionals, first_token) = (self.conditionals.len(), lexer.next_offset());
        self.open_files.push(OpenFile { id, found, outer_conditionals, first_token });
        self.suspended.push(std::mem::replace(&mut self.lexer, lexer));
    }

    /// Goes back to the including file. Gives false at the end of the input.
    pub(super) fn leave_file(&mut self) -> bool {
        let Some(file) = self.open_files.last().filter(|_| !self.is_stopped) else { return false };
        for open in self.conditionals.split_off(file.outer_conditionals) {
            self.session.error(open.span, "the conditional has no #endif");
        }
        let Some(lexer) = self.suspended.pop().filter(|_| self.open_files.len() > 1) else { return false };
        self.open_files.pop();
        self.session.diagnostics.continue_at(lexer.offset());
        self.lexer = lexer;
        true
    }

    /// The header name that `tokens` spell, at once or when expanded, and whether it is in angle brackets.
    pub(super) fn header_from_tokens(&mut self, tokens: &[Token], span: Span) -> Option<(Vec<u8>, bool)> {
        let mut expanded = Vec::new();
        match tokens.first() {
            Some(first) if first.kind == Kind::Identifier => self.expand_alone(tokens, &mut expanded),
            _ => expanded.extend_from_slice(tokens),
        }
        match spell(&expanded, &self.session.symbols)[..] {
            [open @ b'"', ref name @ .., b'"'] | [open @ b'<', ref name @ .., b'>'] => {
                Some((name.to_vec(), open == b'<'))
            }
            _ => {
                self.session.error(span, "expected a header name, as \"FILE\" or <FILE>");
                None
            }
        }
    }

    pub(super) fn find_header(&mut self, name: &[u8], is_angled: bool, is_next: bool, span: Span) -> Option<Found> {
        let includer = &self.open_files.last()?.found;
        let (beside, first_folder) = match includer.folder {
            Some(folder) if is_next => (None, folder + 1),
            _ if is_angled => (None, self.files.first_angled),
            _ => (Some(includer).filter(|_| !is_next), 0),
        };
        self.files.find(&path_from_bytes(name.to_vec()), beside, first_folder).unwrap_or_else(|message| {
            self.stop(span, message);
            None
        })
    }

    pub(super) fn include(&mut self, directive: Span, is_next: bool) {
        let (name, is_angled, span) = if let Some(header) = self.lexer.header_name() {
            self.end_line();
            header
        } else {
            let mut line = Vec::new();
            self.read_line(&mut line);
            let span = line.last().map_or(directive, |last| line[0].span.to(last.span));
            let Some((name, is_angled)) = self.header_from_tokens(&line, span) else { return };
            (name, is_angled, span)
        };
        let Some(mut found) = self.find_header(&name, is_angled, is_next, span) else {
            return self.stop(span, self.missing_header(&String::from_utf8_lossy(&name)));
        };
        found.is_system |= self.is_in_system_header();
        let contents = &mut self.files.contents[found.contents];
        if let Some(identity) = contents.unlisted.take() {
            self.files.dependencies.push(Dependency { path: found.path.clone(), is_system: found.is_system, identity });
        }
        let (is_once, guard) = (contents.is_once, contents.guard);
        if is_once || guard.is_some_and(|guard| self.is_defined(guard)) {
            return;
        }
        if self.open_files.len() > INCLUDE_DEPTH_LIMIT {
            return self.stop(span, format!("#include is nested deeper than the limit of {INCLUDE_DEPTH_LIMIT}"));
        }
        self.enter(found, span);
    }

    fn missing_header(&self, name: &str) -> String {
        let options = self.session.options;
        if matches!(name, "arm_neon.h" | "arm_sve.h" | "arm_mve.h" | "arm_acle.h") {
            return format!("NEON and other Arm intrinsics (<{name}>) are not supported");
        }
        let is_standard =
            "assert ctype errno inttypes locale math setjmp signal stdio stdlib strings time unistd wchar"
                .split(' ')
                .any(|stem| name.strip_suffix(".h") == Some(stem));
        if !is_standard || !options.standard_includes || !library_folders(options).is_empty() {
            return format!("'{name}' file not found");
        }
        let package = match options.target.os {
            Os::BareMetal => "libnewlib-arm-none-eabi",
            Os::Linux if options.target.is_aarch64() => "libc6-dev-arm64-cross",
            Os::Linux => "libc6-dev-armhf-cross",
        };
        format!("'{name}' file not found: the target has no C library; install the Debian package {package}")
    }
}
