//! The `-f` and `-m` flags. One that changes meaning, ABI or hardening is implemented or refused, never ignored.

use minicc_codegen::FramePointer;
use minicc_frontend::{DefaultVisibility, FpContract, StackProtector};
use minicc_ir::RelocationModel;

use super::Action;
use super::parse::Parser;
use crate::error::{Result, fail};

/// Flags, without `-f` or `-fno-`, that either way only tune, shape messages, or allow what minicc does not do.
/// A final `*` stands for any text.
#[rustfmt::skip]
const TUNING: &[&str] = &[
    "align-*", "asynchronous-unwind-tables", "associative-math", "builtin-*", "caller-saves", "caret-diagnostics",
    "cx-limited-range", "debug-types-section", "defer-pop", "diagnostics-*", "dwarf2-cfi-asm", "early-inlining",
    "eliminate-unused-debug-*", "error-limit=*", "expensive-optimizations", "fat-lto-objects", "finite-math-only",
    "gcse*", "guess-branch-probability", "ident", "if-conversion*", "inline*", "integrated-as", "ipa-*", "ivopts",
    "loop-*", "lto*", "macro-backtrace-limit=*", "max-errors=*", "merge-constants", "message-length=*",
    "move-loop-invariants", "optimize-sibling-calls", "optimize-strlen", "partial-inlining", "peel-loops", "peephole*",
    "plt", "predictive-commoning", "prefetch-loop-arrays", "random-seed=*", "reciprocal-math", "record-gcc-switches",
    "rename-registers", "reorder-*", "sched*", "show-column", "shrink-wrap*", "signed-zeros", "slp-vectorize",
    "split-loops", "split-wide-types", "strength-reduce", "thread-jumps", "tls-model=*", "tracer",
    "track-macro-expansion*", "tree-*", "unroll-*", "unsafe-math-optimizations", "unswitch-loops", "unwind-tables",
    "use-linker-plugin", "var-tracking*", "vect-cost-model*", "visibility-inlines-hidden", "web",
];

/// Whole flags that ask for what minicc does anyway.
#[rustfmt::skip]
const DEFAULTS: &[&str] = &[
    "-fasm", "-fcf-protection=none", "-fdelete-null-pointer-checks", "-fdollars-in-identifiers",
    "-fexcess-precision=*", "-fexec-charset=UTF-8", "-fextended-identifiers", "-finput-charset=UTF-8", "-fjump-tables",
    "-fno-exceptions", "-fno-ms-extensions", "-fno-openmp", "-fno-rounding-math", "-fno-sanitize*",
    "-fno-semantic-interposition", "-fno-short-wchar", "-fno-signaling-nans", "-fno-stack-check", "-fno-trapping-math",
    "-fno-trapv", "-fsigned-bitfields", "-fstrict-volatile-bitfields", "-ftrivial-auto-var-init=uninitialized",
    "-fzero-initialized-in-bss", "-mbranch-protection=none", "-mcmodel=small", "-mlittle-endian", "-mno-long-calls",
    "-mno-outline*", "-mno-strict-align", "-mno-thumb-interwork", "-moutline-atomics", "-mthumb-interwork", "-mtune=*",
    "-munaligned-access",
];

fn is_listed(list: &[&str], name: &str) -> bool {
    list.iter().any(|entry| entry.strip_suffix('*').map_or(*entry == name, |prefix| name.starts_with(prefix)))
}

pub fn is_pass(name: &str) -> bool {
    minicc_midend::passes().iter().any(|pass| pass.name == name)
}

impl Parser {
    pub(super) fn machine_flag(&mut self, flag: &str) -> Result<()> {
        let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value.into())));
        match name {
            "-mcpu" => self.target.cpu = value,
            "-march" => self.target.arch = value,
            "-mfpu" => self.target.fpu = value,
            "-mfloat-abi" => self.target.float_abi = value,
            "-mabi" => self.target.abi = value,
            "-msoft-float" => self.target.float_abi = Some("soft".into()),
            "-mhard-float" => self.target.float_abi = Some("hard".into()),
            "-mthumb" => self.target.thumb = true,
            "-marm" => fail!("'-marm' is not supported: minicc writes Thumb-2 code, not Arm code"),
            "-momit-leaf-frame-pointer" => self.leaf_frame_pointer = Some(false),
            "-mno-omit-leaf-frame-pointer" => self.leaf_frame_pointer = Some(true),
            _ if is_listed(DEFAULTS, flag) => {}
            _ => fail!("'{flag}' is not supported"),
        }
        Ok(())
    }

    pub(super) fn feature_flag(&mut self, flag: &str) -> Result<()> {
        let (name, on) = flag.strip_prefix("-fno-").map_or((&flag[2..], true), |name| (name, false));
        let options = &mut self.options;
        let c = &mut options.frontend;
        let protector = |kind| if on { kind } else { StackProtector::Off };
        match name {
            "pic" | "PIC" | "pie" | "PIE" if !on => options.relocation = Some(RelocationModel::Static),
            "pic" | "PIC" => options.relocation = Some(RelocationModel::Pic),
            "pie" | "PIE" => options.relocation = Some(RelocationModel::Pie),
            "short-enums" => self.short_enums = Some(on),
            "wrapv" => c.wrapv = on,
            "strict-overflow" => c.wrapv = !on,
            "strict-aliasing" => c.strict_aliasing = on,
            "fast-math" => (self.fast_math, self.math_errno) = (Some(on), Some(!on)),
            "math-errno" => self.math_errno = Some(on),
            "signed-char" => c.signed_char = on,
            "unsigned-char" => c.signed_char = !on,
            "freestanding" => c.freestanding = on,
            "hosted" => c.freestanding = !on,
            "builtin" => c.builtins = on,
            _ if let Some(function) = name.strip_prefix("builtin-").filter(|_| !on) => {
                c.disabled_builtins.push(function.into())
            }
            "common" => c.common = on,
            "gnu89-inline" => c.gnu89_inline = on,
            "stack-protector" => c.stack_protector = protector(StackProtector::Basic),
            "stack-protector-strong" => c.stack_protector = protector(StackProtector::Strong),
            "stack-protector-all" => c.stack_protector = protector(StackProtector::All),
            "fp-contract=off" if on => c.fp_contract = FpContract::Off,
            "fp-contract=on" if on => c.fp_contract = FpContract::On,
            "fp-contract=fast" if on => c.fp_contract = FpContract::Fast,
            "visibility=default" if on => c.visibility = DefaultVisibility::Default,
            "visibility=hidden" | "visibility=internal" if on => c.visibility = DefaultVisibility::Hidden,
            "visibility=protected" if on => c.visibility = DefaultVisibility::Protected,
            "stack-clash-protection" => options.stack_clash_protection = on,
            "function-sections" => options.function_sections = on,
            "data-sections" => options.data_sections = on,
            "omit-frame-pointer" => options.frame_pointer = if on { FramePointer::Omit } else { FramePointer::NonLeaf },
            "syntax-only" if on => options.action = options.action.min(Action::Check),
            "verbose-asm" => options.inspection.verbose_asm = on,
            "time-report" => options.inspection.time_report = on,
            "verify" => options.inspection.verify = on,
            "color-diagnostics" | "diagnostics-color" | "diagnostics-color=always" => options.colour = Some(on),
            "diagnostics-color=never" => options.colour = Some(false),
            "diagnostics-color=auto" => options.colour = None,
            "unroll-loops" => ["unroll", "partial-unroll"].into_iter().for_each(|pass| options.set_pass(pass, on)),
            "vectorize" | "tree-vectorize" | "tree-loop-vectorize" => options.set_pass("vectorise", on),
            _ if is_pass(name) => options.set_pass(name, on),
            _ if name.starts_with("use-ld=") => options.tool_flags.push(flag.into()),
            _ if let Some((kind @ ("file" | "macro" | "debug"), map)) = name.split_once("-prefix-map=") => {
                let Some((old, new)) = map.split_once('=') else { fail!("'{flag}' needs the form OLD=NEW") };
                c.macro_prefix_map.extend((kind != "debug").then(|| (old.into(), new.into())));
                options.debug_prefix_map.extend((kind != "macro").then(|| (old.into(), new.into())));
            }
            _ if is_listed(TUNING, name) || is_listed(DEFAULTS, flag) => {}
            _ => fail!("'{flag}' is not supported"),
        }
        Ok(())
    }
}
