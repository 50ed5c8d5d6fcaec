//! Whole programs, built as their users would: with make, with CMake, and with `minicc run`.

use std::fs;
use std::os::unix::fs::symlink;

use crate::Suite;
use crate::benchmarks::sources_and_flags;
use crate::target::{self, Target};
use crate::tools::{Outcome, Sandbox, cached, ensure, files_in, minicc, read_text, repository, same_text};

pub fn add_all(suite: &mut Suite) {
    for target in target::LINUX {
        let name = target.name;
        suite.add(format!("projects/make:{name}"), |sandbox| make(sandbox, target));
        suite.add(format!("projects/cmake:{name}"), |sandbox| cmake(sandbox, target));
        suite.add(format!("examples/snappy:{name}"), |sandbox| snappy(sandbox, target));
        for level in ["-O0", "-O2"] {
            suite.add(format!("projects/sqlite:{name}{level}"), |sandbox| sqlite(sandbox, target, level));
        }
    }
}

/// Copies the project, and returns a compiler whose name chooses the target.
fn set_up(sandbox: &Sandbox, target: &Target) -> Outcome<String> {
    sandbox.run("cp").arg("-r").arg(repository("testsuite/tests/inputs/project/.")).arg(".").succeed()?;
    let compiler = sandbox.path(format!("{}-minicc", target.gnu_prefix));
    symlink(minicc(), &compiler)?;
    Ok(compiler.display().to_string())
}

fn check_programs(sandbox: &Sandbox, target: &Target, folder: &str, library: &str) -> Outcome {
    for program in ["with_static", "with_shared"] {
        let output = target.emulating(sandbox, &format!("{folder}/{program}")).output()?;
        same_text(&output, "6 2 0.60 3 42 10 1\n", program)?;
    }
    let exported =
        sandbox.run("llvm-nm-22").words("--dynamic --defined-only -j").arg(format!("{folder}/{library}")).output()?;
    same_text(&exported, "tally\ntally_address\ntally_calls\ntally_last_length\n", "what the library exports")
}

fn make(sandbox: &Sandbox, target: &Target) -> Outcome {
    let make =
        sandbox.run("make").arg(format!("CC={}", set_up(sandbox, target)?)).arg(format!("AR={}-ar", target.gnu_prefix));
    same_text(&make.clone().arg("-j2").exits_with(0)?.stderr, "", "what the build complains of")?;
    check_programs(sandbox, target, ".", "libtally.so")?;
    make.clone().arg("--question").succeed()?;
    let redone = make.words("--dry-run --what-if=include/tally.h").output()?;
    ensure!(
        redone.contains("src/tally.c") && !redone.contains("src/classify.c"),
        "a changed header leads to:\n{redone}"
    );
    Ok(())
}

fn cmake(sandbox: &Sandbox, target: &Target) -> Outcome {
    let compiler = format!("-DCMAKE_C_COMPILER={}", set_up(sandbox, target)?);
    sandbox
        .run("cmake")
        .words("-B build -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_BUILD_TYPE=RelWithDebInfo")
        .arg(compiler)
        .succeed()?;
    sandbox.run("cmake").words("--build build").succeed()?;
    check_programs(sandbox, target, "build", "libtally_shared.so")
}

fn snappy(sandbox: &Sandbox, target: &Target) -> Outcome {
    let sources =
        files_in(&repository("examples/snappy")).into_iter().filter(|path| path.extension() == Some("c".as_ref()));
    let run = sandbox.run(minicc()).words("run -fverify -O2 -Wall -Werror").words(target.flags).args(sources).arg("--");
    let text = repository("docs/testing.md");
    let (report, size) = (run.clone().arg(&text).output()?, fs::metadata(&text)?.len());
    let packed =
        report.strip_prefix(&format!("{size} bytes -> ")).and_then(|rest| rest.split(' ').next()?.parse::<u64>().ok());
    ensure!(packed.is_some_and(|packed| packed < size * 9 / 10), "{report}");

    // Written from the format's description: a literal, each kind of copy, and a literal with a length byte.
    let stream = b"\x0e\x08abc\x09\x03\x0a\x09\x00\x03\x0c\x00\x00\x00\xf0\x00!";
    sandbox.write("whole", stream)?;
    same_text(&run.clone().words("-d whole").output()?, "abcabcabcabca!", "the text")?;
    sandbox.write("cut", &stream[..12])?;
    same_text(&run.words("-d cut").exits_with(1)?.stderr, "snappy: corrupt input\n", "the message")
}

fn sqlite(sandbox: &Sandbox, target: &Target, level: &str) -> Outcome {
    let workload = repository("testsuite/tests/inputs/sqlite_workload.c");
    let words = sources_and_flags(sandbox, &workload)?;
    let output = |compiler: crate::tools::Run| {
        target.linking(compiler.words("-w -ffp-contract=off").args(&words)).succeed()?;
        target.emulator(sandbox).output()
    };
    let found = output(target.minicc(sandbox).arg(level))?;
    let expected = cached((read_text(&workload)?, target), || Ok(output(target.gcc(sandbox))?.into()))?;
    ensure!(found.ends_with("\nok\n"), "the integrity check does not pass:\n{found}");
    same_text(&found, &read_text(expected)?, "against gcc's build, the output")
}
