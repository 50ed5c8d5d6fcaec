//! Generated programs that pass the range of every branch, offset and literal, and input that is long or deep.

use std::fmt::Write;

use crate::Suite;
use crate::objects::check_encoding;
use crate::target::{self, Target};
use crate::tools::{Outcome, Sandbox, ensure};

type Generator = fn() -> String;

/// Each returns 0 from `main` if it was compiled rightly.
const PROGRAMS: [(&str, Generator); 9] = [
    ("far-branches", far_branches),
    ("large-frame", large_frame),
    ("dense-switch", || switch(1)),
    ("sparse-switch", || switch(7919)),
    ("long-sum", long_sum),
    ("long-else-if", long_else_if),
    ("deep-nesting", deep_nesting),
    ("large-array", large_array),
    ("word-table", word_table),
];

/// Input past a limit.
const EXCESSES: [(&str, Generator); 9] = [
    ("brackets", || format!("int x = {};", nested("(", "1", ")", 1_000_000))),
    ("blocks", || format!("void f(void) {}", nested("{", "", "}", 1_000_000))),
    ("operators", || format!("int f(int x) {{ return {}x; }}", "-~".repeat(1_000_000))),
    ("statements", || format!("void f(int x) {{ {}; }}", "while (x) ".repeat(1_000_000))),
    ("declarators", || format!("int {}x;", "*".repeat(1_000_000))),
    ("macro-calls", || format!("#define F(x) x\nint x = {};", nested("F(", "1", ")", 100_000))),
    ("includes", || "#include __FILE__\n".into()),
    ("expansion", || format!("#define TWICE(x) x x\n{}", nested("TWICE(", ";", ")", 64))),
    ("object", || "char a[1ull << 62][8];".into()),
];

pub fn add_all(suite: &mut Suite) {
    for (name, program) in PROGRAMS {
        for (target, level) in target::LINUX.into_iter().flat_map(|target| ["-O0", "-O2"].map(|level| (target, level)))
        {
            suite.add(format!("sizes/{name}:{}{level}", target.name), move |sandbox| {
                run(sandbox, target, level, name, program())
            });
        }
    }
    for (name, text) in EXCESSES {
        suite.add(format!("sizes/too-many-{name}"), move |sandbox| {
            sandbox.write("input.c", text())?;
            let errors = sandbox.minicc().words("-O2 -S input.c").exits_with(1)?.stderr;
            let start = errors.lines().take(2).collect::<Vec<_>>().join("\n");
            ensure!((start.contains("limit") || start.contains("large")) && start.contains("input.c:"), "{start}");
            Ok(())
        });
    }
}

fn run(sandbox: &Sandbox, target: &Target, level: &str, name: &str, program: String) -> Outcome {
    sandbox.write("input.c", program)?;
    // The checkers are not linear, and the smaller tests have them.
    let compiler = sandbox.run(crate::tools::minicc()).words(target.flags).arg(level).arg("input.c");
    check_encoding(sandbox, target, &compiler)?;
    if name == "far-branches" {
        let sizes = sandbox.run("llvm-nm-22").words("--print-size --radix=d --format=posix direct.o").output()?;
        let size = sizes.lines().find_map(|line| line.strip_prefix("far T ")?.split(' ').nth(1)?.parse::<u64>().ok());
        ensure!(size > Some(1 << 20), "the function has only {size:?} bytes");
    }
    target.linking(target.gcc(sandbox).arg("direct.o")).succeed()?;
    sandbox.run("env").arg("QEMU_STACK_SIZE=128M").args(target.emulator(sandbox).into_words()).succeed()
}

fn lines(count: u32, mut line: impl FnMut(u32) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        _ = writeln!(text, "{}", line(index));
        text
    })
}

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), middle, &close.repeat(depth)].concat()
}

fn scramble(index: u32) -> u32 {
    index.wrapping_add(1).wrapping_mul(2_654_435_761)
}

/// Every kind of branch, forwards and backwards, over more than 1 MiB that needs literals all along.
fn far_branches() -> String {
    const STEPS: u32 = 60_000;
    let body = lines(STEPS, |index| match index % 1000 {
        0 => format!("if (bits & {}) goto out; if (!turns) goto out; real += {index}.1;", 1 << (index / 1000 % 31)),
        _ => format!("cell = cell * 3 + {}u;", scramble(index)),
    });
    let once = |cell| {
        (0..STEPS)
            .filter(|it| it % 1000 != 0)
            .fold(cell, |cell: u32, it| cell.wrapping_mul(3).wrapping_add(scramble(it)))
    };
    format!(
        "volatile unsigned cell; volatile double real;
         __attribute__((noinline)) int far(int turns, unsigned bits, int way) {{
           switch (way) {{ case 1: goto out; case 2: cell++; case 3: cell++; case 4: goto end; case 5: return 9; }}
           do {{ {body} end:; }} while (--turns > 0);
           return 1;
         out:
           return 2;
         }}
         int main(void) {{
           if (far(0, 0, 0) != 2 || far(1, 1, 0) != 2 || far(1, 0, 1) != 2 || far(1, 0, 4) != 1 || cell) return 1;
           return far(2, 0, 0) != 1 || cell != {}u || real < 3540000 || real > 3540013;
         }}",
        once(once(0))
    )
}

fn large_frame() -> String {
    "__attribute__((noinline)) void fill(volatile char *at, int size, int with) { at[0] = at[size - 1] = with; }
     __attribute__((noinline)) long long wide(int a, int b, int c, int d, int e, int f, int g, int h, int i, long long j) {
       volatile short before = a; char first[17 << 20]; _Alignas(64) volatile double middle = b; char second[17 << 20];
       fill(first, sizeof first, c); fill(second, sizeof second, d);
       return before + middle + first[0] + first[sizeof first - 1] + second[sizeof second - 1] + e + f + g + h + i + j
         + (__UINTPTR_TYPE__)&middle % 64;
     }
     __attribute__((noinline)) int growing(int size, ...) {
       char fixed[17 << 20], variable[size]; __builtin_va_list rest; __builtin_va_start(rest, size);
       fill(fixed, sizeof fixed, 1); fill(variable, size, __builtin_va_arg(rest, int));
       return fixed[sizeof fixed - 1] + variable[size - 1];
     }
     int main(void) { return wide(1, 2, 3, 4, 5, 6, 7, 8, 9, 10) != 58 || growing(17 << 20, 6) != 7; }"
        .into()
}

fn switch(stride: u32) -> String {
    let cases =
        lines(10_000, |index| format!("case {}: cell = {index}; return x ^ {}u;", index * stride, scramble(index)));
    format!(
        "volatile int cell;
         __attribute__((noinline)) unsigned pick(int on, unsigned x) {{ switch (on) {{ {cases} }} return 0; }}
         int main(void) {{
           for (int i = 0; i < 10000; i++) if (pick(i * {stride}, i) != (i ^ (i + 1) * 2654435761u) || cell != i) return 1;
           return pick(-1, 1) || pick(10000 * {stride}, 1);
         }}"
    )
}

fn long_sum() -> String {
    let terms = lines(100_000, |index| format!("+ a[{}]", index % 3));
    format!("volatile int a[3] = {{1, 2, 3}}; int main(void) {{ return 0 {terms} != 199999; }}")
}

fn long_else_if() -> String {
    let arms = lines(10_000, |index| format!("if (x < {}) cell = {index}; else", 2 * index));
    format!(
        "volatile int cell;
         __attribute__((noinline)) int find(int x) {{ {arms} cell = -1; return cell; }}
         int main(void) {{ return find(-5) != 0 || find(12345) != 6173 || find(20000) != -1; }}"
    )
}

fn deep_nesting() -> String {
    format!(
        "#define F(x) x\nvolatile int one = 1; int {} = {};
         int main(void) {{ {} return {} != 1002 || named != 6; }}",
        nested("(", "named", ")", 1000),
        nested("F(", "5", ")", 1000),
        nested("if (one) {", "named++;", "}", 1000),
        nested("(one + ", "2", ")", 1000),
    )
}

fn large_array() -> String {
    "char zeros[1 << 30] = {0}; volatile int last = sizeof zeros - 1;
     int main(void) { zeros[last] = 3; return zeros[sizeof zeros - 1] != 3 || zeros[last / 2]; }"
        .into()
}

/// So many numbers that equal ones no longer share a symbol, which must not make two definitions of a macro differ.
fn word_table() -> String {
    let words = lines(50_000, |index| format!("{:#x},", index.wrapping_mul(2_654_435_761)));
    format!(
        "#pragma GCC diagnostic error \"-Wmacro-redefined\"
         unsigned words[] = {{{words}}};
         #define STEP 2654435761u
         #define STEP 2654435761u
         int main(void) {{
             for (unsigned i = 0; i < 50000; i++) if (words[i] != i * STEP) return 1;
         }}"
    )
}
