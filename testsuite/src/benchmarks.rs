//! The benchmarks as tests: however one is built, its output must be that of clang's build.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::target::{self, Target};
use crate::tools::{Outcome, Run, Sandbox, cached, files_in, read_text, repository, same_text};
use crate::{Suite, objects};

/// Compilers may differ in which multiply-adds they fuse, and in whether they have NEON intrinsics.
const COMMON_FLAGS: &str = "-ffp-contract=off -U__ARM_NEON -U__ARM_NEON__ -DNDEBUG -w";

#[derive(Clone)]
struct Benchmark {
    path: Arc<PathBuf>,
    target: &'static Target,
}

pub fn add_all(suite: &mut Suite) {
    let named = |folder: &str| {
        let name = |path: &PathBuf| format!("{folder}/{}", path.file_stem().unwrap_or_default().display());
        files_in(&repository("testsuite").join(folder))
            .into_iter()
            .map(|path| (name(&path), Arc::new(path)))
            .collect::<Vec<_>>()
    };
    for (name, path) in named("kernels") {
        for target in target::ALL {
            let (name, benchmark) = (format!("{name}:{}", target.name), Benchmark { path: path.clone(), target });
            let mut add = |suffix: &str, test: fn(&Benchmark, &Sandbox, &str) -> Outcome, level: &'static str| {
                let benchmark = benchmark.clone();
                suite.add(format!("{name}{level}{suffix}"), move |sandbox| test(&benchmark, sandbox, level));
            };
            ["-O0", "-O2", "-Os"].into_iter().for_each(|level| add("", Benchmark::both_ways, level));
            if !target.is_bare_metal() {
                ["-O1", "-O3"].into_iter().for_each(|level| add("", Benchmark::directly, level));
                ["-O0", "-O2"].into_iter().for_each(|level| add(":clang-ir", Benchmark::of_clangs_ir, level));
                add(":llc", Benchmark::through_llc, "-O2");
            }
        }
    }
    for (name, path) in named("programs") {
        for (target, level) in target::LINUX.into_iter().flat_map(|target| ["-O0", "-O2"].map(|level| (target, level)))
        {
            let benchmark = Benchmark { path: path.clone(), target };
            suite.add(format!("{name}:{}{level}", target.name), move |sandbox| benchmark.directly(sandbox, level));
        }
    }
}

/// The C files of a benchmark, which may come from a crate, and their flags.
pub fn sources_and_flags(sandbox: &Sandbox, path: &Path) -> Outcome<Vec<String>> {
    if !read_text(path)?.contains("// crate:") {
        return Ok(vec![path.display().to_string()]);
    }
    Ok(sandbox.run(repository("testsuite/meter/list-inputs")).arg(path).output()?.lines().map(Into::into).collect())
}

impl Benchmark {
    fn compiling(&self, sandbox: &Sandbox, compiler: Run) -> Outcome<Run> {
        Ok(compiler.words(COMMON_FLAGS).args(sources_and_flags(sandbox, &self.path)?))
    }

    fn harness(&self, sandbox: &Sandbox) -> Outcome<PathBuf> {
        let source = repository("testsuite/meter/harness.c");
        // The harness marks the measured region with a system call, which newlib lacks.
        let flags = if self.target.is_bare_metal() { "-Dgetppid=getpid" } else { "" };
        cached((read_text(&source)?, self.target), || {
            self.target.gcc(sandbox).words(flags).words("-O2 -c -o harness.o").arg(&source).succeed()?;
            sandbox.read("harness.o")
        })
    }

    /// Links the objects that `linker` names with the harness, and runs the program.
    fn output(&self, sandbox: &Sandbox, linker: Run) -> Outcome<String> {
        self.target.linking(linker.arg(self.harness(sandbox)?)).succeed()?;
        self.target.emulator(sandbox).output()
    }

    fn check(&self, sandbox: &Sandbox, linker: Run, what: &str) -> Outcome {
        let found = self.output(sandbox, linker)?;
        let expected = cached((read_text(&*self.path)?, self.harness(sandbox)?), || {
            let peer = Sandbox::new()?;
            self.compiling(&peer, self.target.clang(&peer).words("-O0 -c"))?.succeed()?;
            Ok(self.output(&peer, self.target.gcc(&peer).args(files_in(&peer.path(""))))?.into())
        })?;
        same_text(&found, &read_text(expected)?, what)
    }

    fn directly(&self, sandbox: &Sandbox, level: &str) -> Outcome {
        self.check(sandbox, self.compiling(sandbox, self.target.minicc(sandbox).arg(level))?, "the output")
    }

    /// Through `-c` and GNU ld, through `-S` and the GNU assembler, and at `-O2` through lld.
    fn both_ways(&self, sandbox: &Sandbox, level: &str) -> Outcome {
        let gcc = self.target.gcc(sandbox);
        let encoding = objects::check_encoding(
            sandbox,
            self.target,
            &self.compiling(sandbox, self.target.minicc(sandbox).arg(level))?,
        );
        if sandbox.path("direct.o").exists() {
            self.check(sandbox, gcc.clone().words("-Wl,--fatal-warnings direct.o"), "the output through -c")?;
        }
        encoding?;
        self.check(sandbox, gcc.clone().arg("assembled.o"), "the output through -S")?;
        if level == "-O2" && !self.target.is_bare_metal() {
            let lld = gcc.words("-B/usr/lib/llvm-22/bin -fuse-ld=lld -Wl,--fatal-warnings direct.o");
            self.check(sandbox, lld, "the output through lld")?;
        }
        Ok(())
    }

    fn of_clangs_ir(&self, sandbox: &Sandbox, level: &str) -> Outcome {
        let ir = cached((read_text(&*self.path)?, self.target, level), || {
            let clang =
                self.target.clang(sandbox).arg(level).words("-fno-vectorize -fno-slp-vectorize -S -emit-llvm -o -");
            Ok(self.compiling(sandbox, clang)?.output()?.into())
        })?;
        self.check(sandbox, self.target.minicc(sandbox).words("-O2 -x ir").arg(ir).words("-x none"), "the output")
    }

    fn through_llc(&self, sandbox: &Sandbox, level: &str) -> Outcome {
        self.compiling(sandbox, self.target.minicc(sandbox).arg(level).words("-S -emit-llvm -o ours.ll"))?.succeed()?;
        sandbox.run("llc-22").words("-O1 -relocation-model=pic -filetype=obj ours.ll -o ours.o").succeed()?;
        self.check(sandbox, self.target.gcc(sandbox).arg("ours.o"), "the output")
    }
}
