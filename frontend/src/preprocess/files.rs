//! The search path, and the files that have been read from it.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use minicc_ir::target::Os;
use rustc_hash::FxHashMap;
use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::lexer;
use crate::symbol::Symbol;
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
pub struct Contents {
    pub text: Arc<Vec<u8>>,
    pub guard: Option<Symbol>,
    pub is_once: bool,
    /// Its device and inode, if it is on disk and not yet among the dependencies.
    pub unlisted: Option<(u64, u64)>,
}

#[derive(Clone)]
pub struct Found {
    pub path: PathBuf,
    pub contents: usize,
    /// Its folder's place in the search path.
    pub folder: Option<usize>,
    pub is_system: bool,
}

pub struct Files {
    folders: Vec<Folder>,
    pub first_angled: usize,
    pub contents: Vec<Contents>,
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
pub fn library_folders(options: &Options) -> Vec<PathBuf> {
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

    pub fn add(&mut self, text: Vec<u8>, unlisted: Option<(u64, u64)>) -> usize {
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

    pub fn find(&mut self, name: &Path, beside: Option<&Found>, first_folder: usize) -> Result<Option<Found>, String> {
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
