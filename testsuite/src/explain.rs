//! `minicc explain`: its list against the disassembly, its suggestions, and its page in a browser.

use std::path::Path;

use regex_lite::Regex;
use serde_json::Value;

use crate::Suite;
use crate::target::{self, Target};
use crate::tools::{Outcome, Sandbox, ensure, files_in, repository, same_text};

/// Prints the function and mnemonic of each extension in an object, by the meter's definition.
const LIST_EXTENSIONS: &str = "
import sys
sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
from measure import EXTENSION, disassemble
from toolchain import TARGETS
for insn in disassemble('code.o', TARGETS[sys.argv[2]]):
    if EXTENSION[sys.argv[2]].match(insn.text):
        print(insn.function, insn.text.split()[0])
";

/// A function with one extension on AArch64, its cause, and the kind of suggestion to apply.
const SUGGESTIONS: [(&str, &str, &str); 6] = [
    (
        "may-wrap",
        "widen",
        "int f(const uint8_t *p, const int *t, int n) {\n uint8_t sum = 0;\n int all = 0;\n while (n-- && all < 9) {\n sum += *p++;\n all ^= *t * sum;\n }\n return all;\n}",
    ),
    ("parameter", "widen", "int f(const int *table,\n uint8_t tag) {\n return table[tag] * tag;\n}"),
    (
        "may-be-negative",
        "widen",
        "void f(long *p, int n) {\n int32_t level = 1;\n while (*p) {\n level = level * level - 9;\n *p++ /= level;\n }\n}",
    ),
    ("narrowed", "assume", "int f(int code, int scale) {\n uint8_t low = code;\n return low * scale;\n}"),
    ("narrowed", "assume", "int f(int level, int scale) {\n int16_t sample = level;\n return sample * scale;\n}"),
    (
        "may-wrap",
        "assume",
        "int f(const uint8_t *p, int scale) {\n uint8_t at = *p;\n uint8_t next = at + 3;\n return next * scale;\n}",
    ),
];

/// Presses keys in the first pane of assembly, and puts what the page then shows into its title.
const PROBE: &str = "<script>
const [source, , after] = document.querySelectorAll('.pane');
after.focus();
for (let i = 0; i < 9 && !after.querySelector('.chosen'); i++) after.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowDown', bubbles: true}));
const counts = ['.removed[data-line]', '.kept[data-line]', '.flow rect', '.pass'].map((it) => document.querySelector(it) !== null);
document.title = [document.activeElement === after, source.querySelectorAll('.chosen').length, window.injected, ...counts];
</script>";

pub fn add_all(suite: &mut Suite) {
    for target in target::LINUX {
        suite.add(format!("explain/kernels:{}", target.name), move |sandbox| matches_disassembly(sandbox, target));
    }
    for (index, (cause, kind, source)) in SUGGESTIONS.into_iter().enumerate() {
        suite.add(format!("explain/suggestion-{index}-{kind}"), move |sandbox| {
            suggestion_works(sandbox, cause, kind, source)
        });
    }
    suite.add("explain/page", page_works);
    suite.add("explain/colour", colour_only_on_a_terminal);
    suite.add("explain/code-is-unchanged", code_is_unchanged);
}

/// Each kept extension, with its function's name.
fn kept(sandbox: &Sandbox, target: &Target, file: &Path) -> Outcome<Vec<(String, Value)>> {
    let text = sandbox.run(crate::tools::minicc()).words("explain --json").words(target.flags).arg(file).output()?;
    let report: Value = serde_json::from_str(&text)?;
    let functions = report["functions"].as_array().ok_or("no functions")?;
    let of = |function: &Value| function["kept"].as_array().cloned().unwrap_or_default();
    Ok(functions.iter().flat_map(|it| of(it).into_iter().map(|kept| (text_of(&it["name"]).into(), kept))).collect())
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn matches_disassembly(sandbox: &Sandbox, target: &Target) -> Outcome {
    let (mut total, mut vague) = (0, 0);
    // Assemblers spell widths and conditions differently.
    let stem =
        |line: String| line.split_once(' ').map(|(function, mnemonic)| format!("{function} {}\n", &mnemonic[..3]));
    for kernel in files_in(&repository("testsuite/kernels")) {
        target.minicc(sandbox).words("-O2 -c -o code.o").arg(&kernel).succeed()?;
        let shown = sandbox
            .run("python3")
            .args(["-c", LIST_EXTENSIONS])
            .arg(repository("testsuite/meter"))
            .arg(target.name)
            .output()?;
        let kept = kept(sandbox, target, &kernel)?;
        let listed = kept.iter().map(|(function, kept)| format!("{function} {}", text_of(&kept["instruction"])));
        let [mut shown, mut listed]: [Vec<_>; 2] =
            [shown.lines().map(String::from).filter_map(stem).collect(), listed.filter_map(stem).collect()];
        shown.sort();
        listed.sort();
        same_text(&listed.concat(), &shown.concat(), &kernel.display().to_string())?;
        for (_, kept) in &kept {
            let is_complete =
                kept["line"].is_u64() && kept["loop_depth"].is_u64() && !text_of(&kept["reason"]).is_empty();
            ensure!(is_complete, "{}: {kept}", kernel.display());
            (total, vague) = (total + 1, vague + usize::from(kept["cause"] == "selection"));
        }
    }
    ensure!(10 * vague < total, "{vague} of {total} extensions have only the catch-all reason");
    Ok(())
}

fn suggestion_works(sandbox: &Sandbox, cause: &str, kind: &str, function: &str) -> Outcome {
    let source = format!("#include <stdint.h>\n{function}\n");
    sandbox.write("f.c", &source)?;
    let found = kept(sandbox, &target::AARCH64, "f.c".as_ref())?;
    let [(_, extension)] = &found[..] else { return Err(format!("not one extension: {found:?}").into()) };
    ensure!(extension["cause"] == cause, "another cause: {extension}");
    let suggestion = extension["suggestions"].as_array().and_then(|all| all.iter().find(|it| it["kind"] == kind));
    let suggestion = suggestion.ok_or(format!("no such suggestion: {extension}"))?;
    let (variable, code) = (text_of(&suggestion["variable"]), text_of(&suggestion["code"]));
    let changed = if kind == "widen" {
        ensure!(suggestion["changes_wrapping"] == (cause == "may-wrap"), "wrong about wrapping: {extension}");
        Regex::new(&format!(r"\w+_t {variable}\b"))?.replace(&source, format!("{code} {variable}")).into_owned()
    } else {
        let mut lines: Vec<_> = source.lines().collect();
        lines.insert(extension["cause_line"].as_u64().ok_or("no line")? as usize - 1, code);
        lines.join("\n")
    };
    sandbox.write("f.c", &changed)?;
    let left = kept(sandbox, &target::AARCH64, "f.c".as_ref())?;
    ensure!(left.is_empty(), "{changed}\nstill has {left:?}");
    Ok(())
}

fn page_works(sandbox: &Sandbox) -> Outcome {
    let source = "int walk(unsigned char *p, unsigned char step) {\n unsigned char i = *p, sum = 0; /* </div><script>injected = 1</script> */\n do { i = p[i]; sum += step; } while (i < 100 && sum * i < 999);\n return i;\n}\n";
    sandbox.write("a <b>.c", source)?;
    sandbox.run(crate::tools::minicc()).args(["explain", "a <b>.c", "--html", "page.html"]).succeed()?;
    let page = String::from_utf8(sandbox.read("page.html")?)?;
    ensure!(
        !Regex::new(r#"https?:|src=|@import|href="[^#]|<b>"#)?.is_match(&page),
        "the page is not self-contained text"
    );
    sandbox.write("probed.html", page + PROBE)?;
    let is_root = sandbox.run("id").arg("-u").output()?.trim() == "0";
    let browser =
        sandbox.run("chromium").words("--headless --disable-gpu --disable-quic --no-first-run --user-data-dir=profile");
    let browser = browser.words("--disable-background-networking --disable-component-update --disable-sync --dump-dom");
    let shown = browser
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("file://{}", sandbox.path("probed.html").display()))
        .output()?;
    let title = shown.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).unwrap_or_default().0;
    same_text(title, "true,1,,true,true,true,true", "what the page shows")?;
    ensure!(shown.contains("&lt;script&gt;injected = 1&lt;/script&gt;"), "the comment is not shown as text");
    Ok(())
}

fn colour_only_on_a_terminal(sandbox: &Sandbox) -> Outcome {
    let program = crate::tools::minicc();
    let example = repository("examples/chase.c");
    let words = [program.to_str().unwrap_or_default(), "explain", "--diff", example.to_str().unwrap_or_default()];
    let command = shlex::try_join(words)?;
    let in_terminal = |variable: &str| {
        sandbox.run("env").args(["TERM=xterm", variable, "script", "-qec", &command, "/dev/null"]).output()
    };
    let outputs =
        [in_terminal("NO_COLOR=")?, in_terminal("NO_COLOR=1")?, sandbox.run("sh").args(["-c", &command]).output()?];
    let coloured = outputs.map(|output| output.contains('\x1b'));
    ensure!(coloured == [true, false, false], "colour on a terminal, with NO_COLOR, and in a pipe: {coloured:?}");
    Ok(())
}

fn code_is_unchanged(sandbox: &Sandbox) -> Outcome {
    let compile = |flags: &str| {
        sandbox
            .minicc()
            .words("-O2 -c -o code.o")
            .words(flags)
            .arg(repository("testsuite/kernels/vm_accumulator.c"))
            .succeed()?;
        sandbox.read("code.o")
    };
    for flags in ["-Rpass=.* -Rpass-missed=.*", "--print-changed", "-fverbose-asm", "-Wloop-extension"] {
        ensure!(compile(flags)? == compile("")?, "{flags} changes the code");
    }
    Ok(())
}
