//! Short seeded slices of the random testers.

use crate::Suite;
use crate::target::{self, Target};
use crate::tools::{Outcome, Sandbox, built, files_in, minicc, repository};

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

const DIFFERENTIAL: [(&str, &str); 4] =
    [("csmith", "0..30"), ("loops", "0..8"), ("signatures", "0..4"), ("vectors", "0..24")];

pub fn add_all(suite: &mut Suite) {
    for (generator, seeds) in DIFFERENTIAL {
        suite.add(format!("differential/{generator}"), move |sandbox| {
            let tester =
                sandbox.run(repository("testsuite/differential/difftest")).args([generator, seeds, "--jobs=1"]);
            tester.arg(format!("--minicc={} -fverify", shlex::try_quote(&minicc().to_string_lossy())?)).succeed()
        });
    }
    for target in target::ALL {
        suite.add(format!("proof/native:{}", target.name), |sandbox| native(sandbox, target));
    }
    suite.add("fuzz/mutate", |sandbox| {
        sandbox.run(repository("testsuite/fuzz/mutate")).words("0..1500 --jobs=1 --minicc").arg(minicc()).succeed()
    });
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

/// Random IR must do on the machine what it does in the interpreter. `$NATIVE_SEEDS` chooses other seeds.
fn native(sandbox: &Sandbox, target: &Target) -> Outcome {
    let triple = target.flags.trim_start_matches("--target=").split(' ').take(1);
    let seeds = std::env::var("NATIVE_SEEDS").unwrap_or("0..1500".into());
    sandbox.run(built("proof")).arg("native").args(triple).arg(seeds).succeed()?;
    target.gcc(sandbox).words("-w -c main.c").succeed()?;
    for flags in ["-O0", "-O2", "-Os", "-O2 --passes=type-promotion"] {
        target.linking(target.minicc(sandbox).words(flags).words("random.ll main.o")).succeed()?;
        target
            .emulator(sandbox)
            .succeed()
            .map_err(|failure| format!("{flags}: {}", failure.message().unwrap_or("")))?;
    }
    Ok(())
}
