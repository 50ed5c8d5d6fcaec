//! Runs minicc's tests through its command line. docs/testing.md says how to write one.

mod benchmarks;
mod bless;
mod cortex_m;
mod diagnostics;
mod explain;
mod files;
mod manual;
mod objects;
mod projects;
mod random;
mod sessions;
mod sizes;
mod target;
mod tools;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use tools::{Outcome, Sandbox};

/// The tests found so far. Each gets a temporary folder of its own.
pub struct Suite {
    trials: Vec<Trial>,
    /// Expectations are rewritten instead of checked.
    pub bless: bool,
}

impl Suite {
    pub fn add(&mut self, name: impl Into<String>, test: impl FnOnce(&Sandbox) -> Outcome + Send + 'static) {
        self.trials.push(Trial::test(name, move || test(&Sandbox::new()?)));
    }
}

fn main() -> ExitCode {
    let mut words: Vec<_> = std::env::args().collect();
    let bless = words.extract_if(.., |word| word == "--bless").count() > 0;
    let mut suite = Suite { bless, trials: Vec::new() };
    let mut arguments = Arguments::from_iter(words);
    files::add_all(&mut suite);
    manual::add_all(&mut suite);
    if suite.bless {
        // Tests of one file would otherwise rewrite it at once.
        arguments.test_threads = Some(1);
    } else {
        benchmarks::add_all(&mut suite);
        cortex_m::add_all(&mut suite);
        explain::add_all(&mut suite);
        projects::add_all(&mut suite);
        random::add_all(&mut suite);
        sessions::add_all(&mut suite);
        sizes::add_all(&mut suite);
    }
    let conclusion = libtest_mimic::run(&arguments, suite.trials);
    if conclusion.num_passed == 0 && !arguments.list { ExitCode::FAILURE } else { conclusion.exit_code() }
}
