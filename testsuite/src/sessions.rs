//! Tests of the command line: shell scripts in which each function named `test_…` is a test.

use regex_lite::Regex;

use crate::Suite;
use crate::tools::{ensure, files_in, minicc, read_text, repository};

pub fn add_all(suite: &mut Suite) {
    let (root, pattern) = (repository("testsuite/tests"), Regex::new(r"(?m)^test_(\w+)\(\)").expect("a valid pattern"));
    for path in files_in(&root).into_iter().filter(|path| path.extension() == Some("sh".as_ref())) {
        let script = path.strip_prefix(&root).unwrap_or(&path).display().to_string();
        for found in pattern.captures_iter(&read_text(&path).unwrap_or_default()) {
            let (path, function) = (path.clone(), format!("test_{}", &found[1]));
            suite.add(format!("{script}:{}", &found[1]), move |sandbox| {
                let shell = sandbox.run("bash").arg(repository("testsuite/tests/inputs/session.sh"));
                let finished = shell.arg(minicc()).arg(repository("")).arg(path).arg(function).finish()?;
                ensure!(finished.status == 0, "{}{}", finished.stdout, finished.stderr);
                Ok(())
            });
        }
    }
}
