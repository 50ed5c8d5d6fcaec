//! Writes a test's `CHECK` lines from the compiler's output, above each function's definition.

use std::path::Path;

use regex_lite::{Regex, escape};

use crate::tools::{Outcome, read_text};

/// Only a file that says this is rewritten.
pub const MARKER: &str = "Checks written by --bless";

/// The name and the lines of each function in IR text or assembly, without directives.
fn functions(output: &str) -> Outcome<Vec<(&str, Vec<&str>)>> {
    let start = Regex::new(r"^define .*?@([\w.$-]+)\(|^([A-Za-z_][\w.$]*):")?;
    let (mut functions, mut is_open) = (Vec::<(&str, Vec<&str>)>::new(), false);
    for line in output.lines() {
        if let Some(name) = start.captures(line).filter(|_| !is_open).and_then(|it| it.get(1).or(it.get(2))) {
            functions.push((name.as_str(), Vec::new()));
            is_open = true;
        }
        let line = line.trim();
        if let Some((_, lines)) = functions.last_mut().filter(|_| is_open && !line.is_empty()) {
            lines.push(line);
        }
        is_open &= line != "}" && !line.starts_with(".size");
    }
    Ok(functions)
}

pub fn rewrite_checks(path: &Path, prefixes: &str, output: &str) -> Outcome {
    let prefix = prefixes.rsplit(',').next().unwrap_or(prefixes);
    let comment = if path.extension() == Some("ll".as_ref()) { ";" } else { "//" };
    let old = Regex::new(&format!(r"(?m)^{comment} {}(-LABEL|-NEXT)?(\{{LITERAL\}})?:.*\n", escape(prefix)))?;
    let mut text = old.replace_all(&read_text(path)?, "").into_owned();
    for (name, lines) in functions(output)? {
        let definition = Regex::new(&format!(r"(?m)^(define .*@|[A-Za-z_].*[ *]){}\(.*[^;]$", escape(name)))?;
        let Some(at) = definition.find(&text).map(|found| found.start()) else { continue };
        let (mut checks, mut kind) = (String::new(), "-LABEL");
        for line in lines {
            if line.starts_with('.') && !line.ends_with(':') {
                kind = "";
                continue;
            }
            let literal = if line.contains("[[") || line.contains("{{") { "{LITERAL}" } else { "" };
            checks += &format!("{comment} {prefix}{kind}{literal}: {}\n", line.replace('\t', " "));
            kind = "-NEXT";
        }
        text.insert_str(at, &checks);
    }
    Ok(std::fs::write(path, text)?)
}
