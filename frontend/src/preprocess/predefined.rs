//! The macros that are defined before the first line, as text for the preprocessor to read.

use std::fmt::{Display, Write};

use minicc_ir::target::{Arch, Fpu, Os};
use minicc_ir::{OptLevel, RelocationModel, Target, Type};

use crate::{Edition, InputKind, MacroOption, Options, StackProtector};

/// The `-D`, `-U` and `-include` options.
pub fn command_line(options: &Options) -> Vec<u8> {
    let mut text = Vec::new();
    let first_line = |argument: &std::ffi::OsStr| {
        argument
            .as_encoded_bytes()
            .iter()
            .copied()
            .take_while(|byte| !matches!(byte, b'\n' | b'\r'))
            .collect::<Vec<_>>()
    };
    for option in &options.macros {
        let line = match option {
            MacroOption::Undefine(name) => [b"#undef ", &first_line(name)[..]].concat(),
            MacroOption::Define(argument) => {
                let argument = first_line(argument);
                let mut parts = argument.splitn(2, |&byte| byte == b'=');
                [b"#define ", parts.next().unwrap_or_default(), b" ", parts.next().unwrap_or(b"1")].concat()
            }
        };
        // The empty line keeps a final backslash from joining the next option.
        text.extend(line.into_iter().chain(*b"\n\n"));
    }
    for path in &options.forced_includes {
        let path = first_line(path.as_os_str());
        let (open, close) = if path.contains(&b'"') { (b"<", b">\n") } else { (b"\"", b"\"\n") };
        text.extend([&b"#include "[..], open, &path, close].concat());
    }
    text
}

struct Definitions(String);

impl Definitions {
    fn define(&mut self, name: impl Display, value: impl Display) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.0, "#define {name} {value}");
    }

    /// Defines each of the space-separated `names` as 1 if `condition` holds.
    fn flags(&mut self, condition: bool, names: &str) {
        for name in names.split(' ').filter(|_| condition) {
            self.0.extend(["#define ", name, " 1\n"]);
        }
    }

    /// `__NAME_TYPE__`, `__NAME_MAX__` and `__NAME_WIDTH__`.
    fn integer(&mut self, name: [&str; 2], ty: Integer) {
        for (property, value) in
            [("_TYPE__ ", [ty.name, ""]), ("_MAX__ ", [ty.max, ty.suffix]), ("_WIDTH__ ", [ty.width, ""])]
        {
            self.0.extend(["#define __", name[0], name[1], property, value[0], value[1], "\n"]);
        }
    }

    /// `integer` for `INTNAME` and `UINTNAME`, and with `constants` their `_C` macros.
    fn pair(&mut self, name: &str, pair: [Integer; 2], constants: bool) {
        for (prefix, ty) in ["INT", "UINT"].into_iter().zip(pair) {
            self.integer([prefix, name], ty);
            if constants {
                let paste = if ty.suffix.is_empty() { "" } else { " ## " };
                self.0.extend(["#define __", prefix, name, "_C(c) c", paste, ty.suffix, "\n"]);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Integer {
    name: &'static str,
    max: &'static str,
    suffix: &'static str,
    width: &'static str,
}

/// A signed type and its unsigned partner.
const fn integers(names: [&'static str; 2], suffixes: [&'static str; 2], bits: u32) -> [Integer; 2] {
    let (width, signed, unsigned) = match bits {
        8 => ("8", "0x7f", "0xff"),
        16 => ("16", "0x7fff", "0xffff"),
        32 => ("32", "0x7fffffff", "0xffffffff"),
        _ => ("64", "0x7fffffffffffffff", "0xffffffffffffffff"),
    };
    [
        Integer { name: names[0], max: signed, suffix: suffixes[0], width },
        Integer { name: names[1], max: unsigned, suffix: suffixes[1], width },
    ]
}

pub fn definitions(options: &Options) -> String {
    let mut out = Definitions(String::with_capacity(1 << 14));
    out.flags(true, "__STDC__");
    out.define("__STDC_HOSTED__", u8::from(!options.freestanding));
    out.flags(options.input_kind == InputKind::AssemblerWithCpp, "__ASSEMBLER__");
    let version = match options.standard.edition {
        Edition::C89 => "",
        Edition::C99 => "199901L",
        Edition::C11 => "201112L",
        Edition::C17 => "201710L",
        Edition::C23 => "202311L",
    };
    if !version.is_empty() && options.input_kind != InputKind::AssemblerWithCpp {
        out.define("__STDC_VERSION__", version);
        out.flags(true, "__STDC_UTF_16__ __STDC_UTF_32__ __STDC_NO_COMPLEX__");
    }
    if options.predefine_macros {
        out.0.push_str(include_str!("predefined.h"));
        out.define("__VERSION__", concat!("\"minicc ", env!("CARGO_PKG_VERSION"), "\""));
        modes(&mut out, options);
        types(&mut out, options.target);
        machine(&mut out, options.target);
    }
    out.0
}

fn modes(out: &mut Definitions, options: &Options) {
    let is_linux = options.target.os == Os::Linux;
    out.flags(is_linux, "__linux__ __linux __gnu_linux__ __unix__ __unix");
    out.flags(is_linux && options.standard.gnu, "linux unix");
    out.flags(!is_linux, "__USES_INITFINI__");
    out.flags(!options.standard.gnu, "__STRICT_ANSI__");
    out.flags(true, if options.has_gnu89_inline() { "__GNUC_GNU_INLINE__" } else { "__GNUC_STDC_INLINE__" });
    out.flags(true, if options.opt_level == OptLevel::O0 { "__NO_INLINE__" } else { "__OPTIMIZE__" });
    out.flags(options.opt_level == OptLevel::Os, "__OPTIMIZE_SIZE__");
    out.flags(!options.signed_char, "__CHAR_UNSIGNED__");
    out.flags(options.pthread, "_REENTRANT");
    out.flags(options.fast_math, "__FAST_MATH__");
    out.flags(options.fast_math || !options.math_errno, "__NO_MATH_ERRNO__");
    out.define("__FINITE_MATH_ONLY__", u8::from(options.fast_math));
    out.define("__ARM_SIZEOF_MINIMAL_ENUM", if options.short_enums { 1 } else { 4 });
    if options.relocation_model != RelocationModel::Static {
        out.0.push_str("#define __PIC__ 2\n#define __pic__ 2\n");
    }
    if options.relocation_model == RelocationModel::Pie {
        out.0.push_str("#define __PIE__ 2\n#define __pie__ 2\n");
    }
    match options.stack_protector {
        StackProtector::Off => {}
        StackProtector::Basic => out.define("__SSP__", 1),
        StackProtector::All => out.define("__SSP_ALL__", 2),
        StackProtector::Strong => out.define("__SSP_STRONG__", 3),
    }
}

fn types(out: &mut Definitions, target: Target) {
    let (word, is_64) = (target.pointer_bytes(), target.is_aarch64());
    let char = integers(["signed char", "unsigned char"], ["", ""], 8);
    let short = integers(["short int", "short unsigned int"], ["", ""], 16);
    let int = integers(["int", "unsigned int"], ["", "U"], 32);
    let long = integers(["long int", "long unsigned int"], ["L", "UL"], 8 * word as u32);
    let long_long = integers(["long long int", "long long unsigned int"], ["LL", "ULL"], 64);
    let (pointer, int64) = if is_64 { (long, long) } else { (int, long_long) };
    // newlib's `int32_t` is `long`.
    let (int32, fast8) = if target.os == Os::BareMetal { (long, int) } else { (int, char) };
    for (exact, least, fast, ty, fast_ty) in [
        ("8", "_LEAST8", "_FAST8", char, fast8),
        ("16", "_LEAST16", "_FAST16", short, pointer),
        ("32", "_LEAST32", "_FAST32", int32, pointer),
        ("64", "_LEAST64", "_FAST64", int64, int64),
    ] {
        out.pair(exact, ty, true);
        out.pair(least, ty, false);
        out.pair(fast, fast_ty, false);
    }
    out.pair("MAX", int64, true);
    out.pair("PTR", pointer, false);
    for (name, ty) in
        [("SIZE", pointer[1]), ("PTRDIFF", pointer[0]), ("WCHAR", int[1]), ("WINT", int[1]), ("SIG_ATOMIC", int[0])]
    {
        out.integer([name, ""], ty);
    }
    out.define("__CHAR32_TYPE__", int32[1].name);
    out.define("__LONG_MAX__", format_args!("{}L", long[0].max));
    out.define("__LONG_WIDTH__", long[0].width);
    for name in ["__SIZEOF_LONG__", "__SIZEOF_POINTER__", "__SIZEOF_SIZE_T__", "__SIZEOF_PTRDIFF_T__"] {
        out.define(name, word);
    }
    out.define("__SIZEOF_LONG_DOUBLE__", 2 * word);
    out.define("__BIGGEST_ALIGNMENT__", 2 * word);
}

fn machine(out: &mut Definitions, target: Target) {
    out.0.push_str(if target.is_aarch64() {
        include_str!("predefined_aarch64.h")
    } else {
        include_str!("predefined_thumb.h")
    });
    let is_m = matches!(target.arch, Arch::ThumbV7m | Arch::ThumbV7em);
    out.define("__ARM_ARCH_PROFILE", if is_m { 77 } else { 65 });
    out.define("__GCC_ATOMIC_LLONG_LOCK_FREE", if is_m { 1 } else { 2 });
    out.flags(!is_m, "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_8");
    out.flags(target.has_divide(), "__ARM_FEATURE_IDIV");
    out.flags(target.has_fused_multiply_add(Type::F32), "__ARM_FEATURE_FMA __FP_FAST_FMAF");
    out.flags(target.has_fused_multiply_add(Type::F64), "__FP_FAST_FMA");
    let architecture = match target.arch {
        Arch::Aarch64 => return,
        Arch::ThumbV7a => "__ARM_ARCH_7A__ __ARM_ARCH_ISA_ARM",
        Arch::ThumbV7m => "__ARM_ARCH_7M__ __ARM_ARCH_EXT_IDIV__",
        Arch::ThumbV7em => "__ARM_ARCH_7EM__ __ARM_ARCH_EXT_IDIV__",
    };
    out.flags(true, architecture);
    out.define("__ARM_FEATURE_LDREX", if is_m { 7 } else { 15 });
    out.flags(target.has_dsp(), "__ARM_FEATURE_DSP");
    out.flags(true, if target.hard_float_abi { "__ARM_PCS_VFP" } else { "__ARM_PCS" });
    match target.fpu {
        Fpu::None => out.flags(true, "__SOFTFP__"),
        _ => out.define("__ARM_FP", if target.has_float(Type::F64) { 12 } else { 4 }),
    }
}
