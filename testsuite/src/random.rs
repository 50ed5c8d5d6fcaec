//! Short seeded slices of the random testers.

use crate::Suite;
use crate::tools::{built, files_in, repository};

const PROOFS: [&str; 9] = [
    "expressions instcombine 0..60000",
    "expressions each 0..1000",
    "expressions O2 100000..110000",
    "programs instcombine 0..3000",
    "programs type-promotion 0..6000",
    "programs codegen-prepare 0..6000",
    "programs each 0..150",
    "programs O2 0..4000",
    "programs Os 4000..5000",
];

pub fn add_all(suite: &mut Suite) {
    for words in PROOFS {
        let name = words.split(' ').take(2).collect::<Vec<_>>().join("/");
        suite.add(format!("proof/{name}"), move |sandbox| sandbox.run(built("proof")).words(words).succeed());
    }
    suite.add("proof/every-rule-fires", |sandbox| {
        let mut files = files_in(&repository("testsuite/tests/midend"));
        files.retain(|path| path.extension() == Some("ll".as_ref()));
        sandbox.run(built("proof")).words("rules 0..20000").args(files).succeed()
    });
}
