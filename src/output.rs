//! Writes results whole or not at all: a file is made under another name, and renamed when it is complete.

use std::fs;
use std::io::{IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use minicc_ir::diagnostic::termcolor::Buffer;
use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::interrupt::Hold;

const TEMPORARY_PREFIX: &str = ".minicc-";

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether it is standard output, a device or a pipe.
pub fn is_stream(path: &Path) -> bool {
    is_standard_stream(path) || replaced_file(path).is_none() && path.exists()
}

/// A buffer for text that is coloured if `choice` says so, or else if it is for a terminal that takes colour.
pub fn text_buffer(choice: Option<bool>, destination: impl IsTerminal) -> Buffer {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    let suits = || variable("NO_COLOR").is_empty() && variable("TERM") != "dumb" && destination.is_terminal();
    if choice.unwrap_or_else(suits) { Buffer::ansi() } else { Buffer::no_color() }
}

pub fn to_stdout(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    stdout
        .write_all(bytes)
        .and_then(|()| stdout.flush())
        .map_err(|error| Error::io("write", "standard output".as_ref(), error))
}

/// There is nowhere to report a failure to.
pub fn to_stderr(bytes: &[u8]) {
    _ = std::io::stderr().write_all(bytes);
}

/// The file that writing to `path` replaces, with links followed. A device or a pipe is written in place.
fn replaced_file(path: &Path) -> Option<PathBuf> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if !metadata.is_file() => {
            let is_descriptor = folder_of(path) == "/dev" || path.starts_with("/dev/fd") || path.starts_with("/proc");
            fs::canonicalize(path).ok().filter(|real| real.is_file() && !is_descriptor)
        }
        _ => Some(path.into()),
    }
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_standard_stream(path) {
        return to_stdout(bytes);
    }
    let failed = |error| Error::io("write", path, error);
    let Some(file) = replaced_file(path) else { return fs::write(path, bytes).map_err(failed) };
    let _hold = Hold::new();
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX).permissions(fs::Permissions::from_mode(0o666));
    let mut temporary = builder.tempfile_in(folder_of(&file)).map_err(failed)?;
    temporary.write_all(bytes).map_err(failed)?;
    // Renaming over a file makes ext4 flush the new one, which takes longer than a small compile.
    _ = fs::remove_file(&file);
    temporary.persist(file).map(drop).map_err(|error| failed(error.error))
}

/// Has another program make the file `path`, by telling it where to write.
pub fn write_with(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let Some(file) = replaced_file(path) else { return make(path) };
    let scratch = Scratch::within(folder_of(&file)).map_err(|error| Error::io("write", path, error))?;
    let temporary = scratch.path(file.file_name().unwrap_or("output".as_ref()));
    make(&temporary)?;
    // A linker that is only asked for its version writes nothing.
    if scratch.hold.is_interrupted() || !temporary.exists() {
        return Ok(());
    }
    fs::rename(temporary, file).map_err(|error| Error::io("write", path, error))
}

/// A temporary folder that goes away with its files, even if the process is interrupted.
pub struct Scratch {
    // Dropped before the hold.
    folder: TempDir,
    hold: Hold,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let parent = std::env::temp_dir();
        Self::within(&parent).map_err(|error| Error::io("make a temporary folder in", &parent, error))
    }

    fn within(parent: &Path) -> std::io::Result<Self> {
        let hold = Hold::new();
        Ok(Self { folder: tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempdir_in(parent)?, hold })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn add(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.path(name);
        fs::write(&path, bytes).map_err(|error| Error::io("write", &path, error))?;
        Ok(path)
    }
}
