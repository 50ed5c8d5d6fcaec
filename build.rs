//! Links the command statically and at a fixed address where it can. Loading libraries and applying relocations would
//! add about a millisecond to every run.
//!
//! The usual way, `-C target-feature=+crt-static`, cannot be asked for by a package, so `cargo install` would miss it.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// The libraries that Rust's standard library names, and the archives that stand in for them.
const SHARED: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const ARCHIVES: [&str; 8] = ["c", "dl", "gcc", "gcc_eh", "m", "pthread", "rt", "util"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let (target, features) = (env::var("TARGET")?, env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default());
    if target != env::var("HOST")? || !target.ends_with("-linux-gnu") || features.contains("crt-static") {
        return Ok(());
    }
    println!("cargo::rustc-link-arg-bins=-no-pie");
    let Some(archives) = ARCHIVES.into_iter().map(find_archive).collect::<Option<String>>() else { return Ok(()) };
    // The linker finds these scripts before the real shared libraries.
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    for name in SHARED {
        fs::write(folder.join(format!("lib{name}.so")), format!("GROUP({archives})"))?;
    }
    println!("cargo::rustc-link-arg-bins=-static");
    println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
    Ok(())
}

/// The archive's path as a word of a linker script.
fn find_archive(name: &str) -> Option<String> {
    let answer = Command::new("cc").arg(format!("-print-file-name=lib{name}.a")).output().ok()?;
    let path = String::from_utf8(answer.stdout).ok()?;
    path.starts_with('/').then(|| format!("\"{}\" ", path.trim_end()))
}
