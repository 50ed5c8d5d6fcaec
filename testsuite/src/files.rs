//! The tests that are files: C or IR with directives in comments.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex_lite::Regex;

use crate::target::{self, Target};
use crate::tools::{Outcome, Run, Sandbox, built, ensure, files_in, read_text, repository, same_text};
use crate::{Suite, bless, diagnostics, objects};

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let names = "RUN|FAIL|DIAGNOSE|EXECUTE|TARGETS|LEVELS|WITH-GCC|max-extensions";
    Regex::new(&format!(r"(?m)^(?://|;|/\*) *({names})(?:\(([\w,-]+)\))?:(.*?)(?:\*/)?\r?$")).expect("a valid pattern")
});

struct Directive {
    name: String,
    /// FileCheck's, with commas between them.
    prefixes: String,
    words: Vec<String>,
}

pub struct TestFile {
    pub path: PathBuf,
    pub text: String,
    directives: Vec<Directive>,
}

pub fn add_all(suite: &mut Suite) {
    for (root, prefix) in [(repository("testsuite/tests"), ""), (repository("examples"), "examples/")] {
        let is_test = |path: &PathBuf| ["c", "ll", "i", "S"].iter().any(|it| path.extension() == Some(it.as_ref()));
        for path in files_in(&root).into_iter().filter(is_test) {
            let name = format!("{prefix}{}", path.strip_prefix(&root).unwrap_or(&path).display());
            match TestFile::read(path) {
                // An example without directives is part of one that has a test of its own.
                Ok(file) if file.directives.is_empty() && !prefix.is_empty() => {}
                Ok(file) => Arc::new(file).add(suite, &name),
                Err(failure) => suite.add(name, |_| Err(failure)),
            }
        }
    }
}

impl TestFile {
    fn read(path: PathBuf) -> Outcome<Self> {
        let text = read_text(&path)?;
        let mut directives = Vec::new();
        for found in DIRECTIVE.captures_iter(&text) {
            let words = shlex::split(&found[3]).ok_or("a directive has a quote that is never closed")?;
            let prefixes = found.get(2).map_or("CHECK", |it| it.as_str()).into();
            directives.push(Directive { name: found[1].into(), prefixes, words });
        }
        Ok(Self { path, text, directives })
    }

    fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        self.directives.iter().filter(move |it| it.name == name).flat_map(|it| &it.words).map(String::as_str)
    }

    fn add(self: Arc<Self>, suite: &mut Suite, name: &str) {
        let is_setting = |directive: &Directive| ["TARGETS", "LEVELS", "WITH-GCC"].contains(&&*directive.name);
        let count = self.directives.iter().filter(|it| !is_setting(it)).count();
        if count == 0 {
            self.add_executions(suite, name, &[]);
        }
        for (index, directive) in self.directives.iter().enumerate().filter(|(_, it)| !is_setting(it)) {
            let name = if count == 1 { name.into() } else { format!("{name}:{}", index + 1) };
            let (file, bless) = (self.clone(), suite.bless);
            match &*directive.name {
                "EXECUTE" => self.add_executions(suite, &name, &directive.words),
                "DIAGNOSE" => suite.add(name, move |sandbox| {
                    let run = file.compiler(sandbox, &file.directives[index].words).words("-o /dev/null");
                    diagnostics::check(&file, &run)
                }),
                "max-extensions" => suite.add(name, move |sandbox| {
                    let checker = sandbox.run(repository("testsuite/meter/check-cases"));
                    checker.arg(&file.path).arg("--minicc").arg(crate::tools::minicc()).succeed()
                }),
                _ => suite.add(name, move |sandbox| file.check_output(sandbox, &file.directives[index], bless)),
            }
        }
        // Each transformation that a test of the mid end shows is also checked in the interpreter.
        if name.starts_with("midend/") && self.words("RUN").next().is_some() && !suite.bless {
            suite.add(format!("{name}:proof"), move |sandbox| {
                let proof = sandbox.run(built("proof")).within(self.folder()).arg("file").arg(&self.path);
                let mut runs = self.directives.iter().filter(|directive| directive.name == "RUN");
                runs.try_for_each(|run| proof.clone().args(expand(&run.words)).succeed())
            });
        }
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Runs in the file's folder, so that flags can name its neighbours.
    fn compiler(&self, sandbox: &Sandbox, flags: &[String]) -> Run {
        let run = sandbox.minicc().within(self.folder()).arg("-S").args(expand(flags));
        run.arg(self.path.file_name().unwrap_or_default())
    }

    fn check_output(&self, sandbox: &Sandbox, directive: &Directive, bless: bool) -> Outcome {
        let finished =
            self.compiler(sandbox, &directive.words).words("-o -").exits_with((directive.name == "FAIL").into())?;
        if bless && self.text.contains(bless::MARKER) {
            bless::rewrite_checks(&self.path, &directive.prefixes, &finished.stdout)?;
        }
        let checker = sandbox.run("FileCheck-22").arg(format!("--check-prefixes={}", directive.prefixes));
        checker
            .words("--comment-prefixes=COM --dump-input-context=12")
            .arg(&self.path)
            .input(finished.stderr + &finished.stdout)
            .succeed()
    }

    fn add_executions(self: &Arc<Self>, suite: &mut Suite, name: &str, flags: &[String]) {
        let or_default = |setting, default: &[&'static str]| {
            let given: Vec<_> = self.words(setting).collect();
            if given.is_empty() { default.to_vec() } else { given }
        };
        let levels = or_default("LEVELS", &["-O0", "-O2", "-Os"]);
        for (index, target) in or_default("TARGETS", &["aarch64", "thumb"]).into_iter().enumerate() {
            let Some(target) = Target::named(target) else {
                return suite.add(name, |_| Err("the targets are aarch64, thumb, m3 and m4f".into()));
            };
            if suite.bless && index == 0 {
                let (file, flags) = (self.clone(), flags.to_vec());
                suite.add(format!("{name}:expected"), move |sandbox| file.rewrite_expected(sandbox, target, &flags));
            }
            for level in &levels {
                let (file, flags) = (self.clone(), [&[level.to_string()], flags].concat());
                suite.add(format!("{name}:{}{level}", target.name), move |sandbox| {
                    file.execute(sandbox, target, &flags)
                });
            }
        }
    }

    /// Objects that gcc makes of the program's other files.
    fn companions(&self, sandbox: &Sandbox, target: &Target) -> Outcome<Vec<String>> {
        let compile = |(index, source)| {
            let object = format!("companion{index}.o");
            target
                .gcc(sandbox)
                .words("-O2 -w -c -o")
                .arg(&object)
                .arg(self.folder().join(source))
                .succeed()
                .map(|()| object)
        };
        self.words("WITH-GCC").enumerate().map(compile).collect()
    }

    fn execute(&self, sandbox: &Sandbox, target: &Target, flags: &[String]) -> Outcome {
        let compiler = target.minicc(sandbox).arg("-w").args(flags).arg(&self.path);
        target.linking(compiler.clone().args(self.companions(sandbox, target)?)).succeed()?;
        let expected = read_text(self.path.with_extension("expected")).unwrap_or_default();
        same_text(&target.emulator(sandbox).output()?, &expected, "the program's output")?;
        if flags[0] == "-O2" { objects::check_encoding(sandbox, target, &compiler) } else { Ok(()) }
    }

    /// The expected output is that of a peer's build, never minicc's own.
    fn rewrite_expected(&self, sandbox: &Sandbox, target: &Target, flags: &[String]) -> Outcome {
        let mut linker =
            target.gcc(sandbox).words("-O1 -w").args(flags.iter().filter(|flag| !flag.starts_with("--passes")));
        if self.path.extension() == Some("ll".as_ref()) {
            target.clang(sandbox).words("-w -c -o peer.o").arg(&self.path).succeed()?;
            linker = linker.arg("peer.o");
        } else {
            linker = linker.arg(&self.path);
        }
        target.linking(linker.args(self.companions(sandbox, target)?)).succeed()?;
        let (output, path) = (target.emulator(sandbox).output()?, self.path.with_extension("expected"));
        ensure!(!output.is_empty() || !path.exists(), "the peer's build prints nothing, but {} exists", path.display());
        Ok(if output.is_empty() { Ok(()) } else { fs::write(path, output) }?)
    }
}

/// Lets `--target=` take the short names of `TARGETS`.
fn expand(flags: &[String]) -> impl Iterator<Item = &str> {
    flags.iter().flat_map(|flag| match flag.strip_prefix("--target=").and_then(target::Target::named) {
        Some(target) => target.flags.split(' ').collect(),
        None => vec![flag.as_str()],
    })
}
