//! Rules for make that list the headers which a source file includes.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use minicc_frontend::Dependency;

use crate::error::{Result, fail};
use crate::options::DependencyOptions;
use crate::output::is_standard_stream;

/// `default_target` stands when no `-MT` or `-MQ` was given.
pub fn rule(
    options: &DependencyOptions,
    default_target: &Path,
    source: &Path,
    included: &[Dependency],
) -> Result<Vec<u8>> {
    let headers = included.iter().filter(|header| options.system_headers || !header.is_system);
    let headers = headers.map(|header| escape(&header.path)).collect::<Result<Vec<_>>>()?;
    let mut text = if options.targets.is_empty() { escape(default_target)? } else { options.targets.join(&b' ') };
    text.push(b':');
    if !is_standard_stream(source) {
        text.extend([&b" "[..], &escape(source)?].concat());
    }
    text.extend(headers.iter().flat_map(|header| [&b" \\\n "[..], header].concat()));
    text.push(b'\n');
    if options.phony_targets {
        text.extend(headers.iter().flat_map(|header| [header, &b":\n"[..]].concat()));
    }
    Ok(text)
}

/// A file's name as make reads it.
pub fn escape(path: &Path) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'\n' => fail!("the name {path:?} has a newline, which a rule for make cannot hold"),
            b'$' => text.push(b'$'),
            b' ' | b'\t' | b'#' | b':' | b'|' | b';' => {
                let backslashes = text.iter().rev().take_while(|&&byte| byte == b'\\').count();
                // make looks for a semicolon twice, and halves the backslashes before it each time.
                text.extend(std::iter::repeat_n(b'\\', (backslashes + 1) * if byte == b';' { 3 } else { 1 }));
            }
            _ => {}
        }
        text.push(byte);
    }
    Ok(text)
}
