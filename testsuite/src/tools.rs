//! Running programs in a test's own folder.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libtest_mimic::Failed;
use tempfile::TempDir;

pub type Outcome<T = ()> = Result<T, Failed>;

const TIME_LIMIT_SECONDS: &str = "300";

/// Fails the test unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*).into());
        }
    };
}
pub(crate) use ensure;

/// A path in the repository.
pub fn repository(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path.as_ref())
}

/// A program or folder beside the runner.
pub fn built(name: &str) -> PathBuf {
    std::env::current_exe().unwrap_or_default().with_file_name(name)
}

/// `$MINICC`, or the one that was built with the runner.
pub fn minicc() -> PathBuf {
    std::env::var_os("MINICC").and_then(|path| fs::canonicalize(path).ok()).unwrap_or_else(|| built("minicc"))
}

/// The files in and below a folder, in order, apart from those in folders named `inputs`.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.retain(|path| !path.ends_with("inputs"));
    entries.sort();
    entries.into_iter().flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

pub fn read_text(path: impl AsRef<Path>) -> Outcome<String> {
    let bytes = fs::read(&path).map_err(|error| format!("{}: {error}", path.as_ref().display()))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Keeps what a peer's tools give for the next run. `key` must cover everything that it depends on.
pub fn cached(key: impl Hash, make: impl FnOnce() -> Outcome<Vec<u8>>) -> Outcome<PathBuf> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let folder = built("suite-cache");
    let path = folder.join(format!("{:016x}", hasher.finish()));
    if !path.exists() {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&make()?)?;
        file.persist(&path)?;
    }
    Ok(path)
}

pub fn same_text(found: &str, expected: &str, what: &str) -> Outcome {
    let line = found.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
    let excerpt = |text: &str| text.lines().skip(line).take(5).map(|line| format!("    {line}\n")).collect::<String>();
    ensure!(
        found == expected,
        "{what} differs at line {}\n  expected:\n{}  found:\n{}",
        line + 1,
        excerpt(expected),
        excerpt(found)
    );
    Ok(())
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Outcome<Self> {
        Ok(Self(tempfile::Builder::new().prefix("minicc-test-").tempdir()?))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Outcome {
        let path = self.path(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(fs::write(path, bytes)?)
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Outcome<Vec<u8>> {
        fs::read(self.path(&name)).map_err(|error| format!("{}: {error}", name.as_ref().display()).into())
    }

    pub fn run(&self, program: impl AsRef<OsStr>) -> Run {
        Run { words: vec![program.as_ref().into()], folder: self.path(""), input: Vec::new() }
    }

    /// minicc, checking its own work.
    pub fn minicc(&self) -> Run {
        self.run(minicc()).arg("-fverify")
    }
}

#[derive(Clone)]
pub struct Run {
    words: Vec<OsString>,
    folder: PathBuf,
    input: Vec<u8>,
}

pub struct Finished {
    /// 128 and more for a signal, and 124 for the time limit.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn arg(mut self, word: impl AsRef<OsStr>) -> Self {
        self.words.push(word.as_ref().into());
        self
    }

    pub fn args(self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        words.into_iter().fold(self, Self::arg)
    }

    /// Words with spaces between them.
    pub fn words(self, words: &str) -> Self {
        self.args(words.split_whitespace())
    }

    pub fn into_words(self) -> Vec<OsString> {
        self.words
    }

    pub fn within(self, folder: &Path) -> Self {
        Self { folder: folder.into(), ..self }
    }

    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: bytes.into(), ..self }
    }

    pub fn finish(&self) -> Outcome<Finished> {
        let mut input = tempfile::tempfile()?;
        input.write_all(&self.input)?;
        input.rewind()?;
        let mut command = Command::new("timeout");
        command.arg(TIME_LIMIT_SECONDS).args(&self.words).current_dir(&self.folder).stdin(Stdio::from(input));
        let output = command
            .env_remove("RUST_BACKTRACE")
            .env_remove("MAKEFLAGS")
            .env_remove("CARGO_MAKEFLAGS")
            .env("LC_ALL", "C")
            .output()?;
        let signal = std::os::unix::process::ExitStatusExt::signal(&output.status);
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Ok(Finished { status: output.status.code().or(signal.map(|it| 128 + it)).unwrap_or(-1), stdout, stderr })
    }

    pub fn exits_with(&self, status: i32) -> Outcome<Finished> {
        let finished = self.finish()?;
        let head = |text: &str| text.lines().take(80).collect::<Vec<_>>().join("\n");
        ensure!(
            finished.status == status,
            "exit status {} instead of {status}: {}\n{}\n{}",
            finished.status,
            self.words.join(" ".as_ref()).display(),
            head(&finished.stdout),
            head(&finished.stderr),
        );
        Ok(finished)
    }

    /// The standard output of a run that must succeed.
    pub fn output(&self) -> Outcome<String> {
        Ok(self.exits_with(0)?.stdout)
    }

    pub fn succeed(&self) -> Outcome {
        self.output().map(drop)
    }
}
