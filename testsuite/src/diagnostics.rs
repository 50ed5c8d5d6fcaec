//! Matches the errors and warnings of a compile, one to one, with the comments that expect them.

use regex_lite::Regex;

use crate::files::TestFile;
use crate::tools::{Outcome, Run, ensure};

#[derive(Debug)]
struct Message<'t> {
    severity: &'t str,
    /// None when it is about another file, or about no place.
    line: Option<usize>,
    text: &'t str,
}

pub fn check(file: &TestFile, compiler: &Run) -> Outcome {
    let comment = Regex::new(r"(?://|;|/\*) *(error|warning)(@[-+]\d+|@\*)?: ")?;
    let mut expected = Vec::new();
    for (index, line) in file.text.lines().enumerate() {
        for (found, text) in comment.captures_iter(line).zip(comment.split(line).skip(1)) {
            let offset = found.get(2).map_or(Some(0), |it| it.as_str()[1..].parse().ok());
            expected.push(Message {
                severity: if &found[1] == "error" { "error" } else { "warning" },
                line: offset.and_then(|offset| (index + 1).checked_add_signed(offset)),
                text: text.split("*/").next().unwrap_or(text).trim(),
            });
        }
    }

    let stderr = compiler.exits_with(expected.iter().any(|it| it.severity == "error").into())?.stderr;
    let mut faults = String::new();
    for found in Regex::new(r"(?m)^(error|warning): (.*)(?:\n *┌─ (.*):(\d+):\d+$)?")?.captures_iter(&stderr) {
        let is_here = found.get(3).is_some_and(|path| file.path.ends_with(path.as_str()));
        let (severity, text, line) = (&found[1], &found[2], is_here.then(|| found[4].parse().unwrap_or(0)));
        let fits =
            |it: &Message| it.severity == severity && text.contains(it.text) && (it.line.is_none() || it.line == line);
        match expected.iter().position(fits) {
            Some(index) => _ = expected.remove(index),
            None => faults += &format!("not expected, line {}: {severity}: {text}\n", line.unwrap_or(0)),
        }
    }
    for Message { severity, line, text } in expected {
        faults += &format!("not reported, line {}: {severity}: {text}\n", line.unwrap_or(0));
    }
    ensure!(faults.is_empty(), "{faults}");
    Ok(())
}
