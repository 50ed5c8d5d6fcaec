//! Bare-metal Thumb: the example firmware, and the build attributes that its linker checks.

use crate::Suite;
use crate::target::{self, Target};
use crate::tools::{Outcome, Sandbox, ensure, minicc, repository, same_text};

pub fn add_all(suite: &mut Suite) {
    suite.add("examples/cortex-m", firmware);
    for target in [&target::THUMB, &target::CORTEX_M3, &target::CORTEX_M4F] {
        suite.add(format!("thumb/attributes:{}", target.name), |sandbox| attributes(sandbox, target));
    }
}

fn firmware(sandbox: &Sandbox) -> Outcome {
    sandbox.run("cp").arg("-r").arg(repository("examples/cortex-m/.")).arg(".").succeed()?;
    let make = sandbox.run("make").arg(format!("CC={}", minicc().display())).words("--silent --always-make run");
    same_text(&make.exits_with(0)?.stderr, "clipped samples: 208\nlevel: 29100\ntimer: running\n", "the console")
}

/// An object says what the assembler makes of the text, and agrees with gcc on all that a linker compares.
fn attributes(sandbox: &Sandbox, target: &Target) -> Outcome {
    sandbox.write("empty.c", "int nothing;")?;
    target.minicc(sandbox).words("-c empty.c -o direct.o").succeed()?;
    target.minicc(sandbox).words("-S empty.c -o text.s").succeed()?;
    target.gcc(sandbox).words("-c text.s -o assembled.o").succeed()?;
    target.gcc(sandbox).words("-c empty.c -o peer.o").succeed()?;
    let tags = |object| -> Outcome<String> {
        let listing = sandbox.run(format!("{}-readelf", target.gnu_prefix)).arg("-A").arg(object).output()?;
        Ok(listing.split_inclusive('\n').filter(|line| !line.contains("Tag_CPU_name")).collect())
    };
    let (direct, peer) = (tags("direct.o")?, tags("peer.o")?);
    same_text(&direct, &tags("assembled.o")?, "against the assembler's, the attributes of -c")?;
    ensure!(direct.lines().all(|line| peer.contains(line)), "minicc has:\n{direct}\nbut gcc:\n{peer}");
    Ok(())
}
