//! Build attributes, by which a linker checks that objects agree (Addenda to the ABI for the Arm Architecture, 3).

use std::fmt::Write;

use minicc_codegen::Context;
use minicc_codegen::emit::{ObjectFile, SectionKind};
use minicc_ir::Target;
use minicc_ir::target::{Arch, Fpu, Os};
use object::elf::{self, SectionFlags};

/// Tags and their values, in order. Zero is every tag's default.
type Attributes = Vec<(u8, u8, &'static str)>;

/// The assembler's name for the architecture, `Tag_CPU_arch` and `Tag_CPU_arch_profile`.
fn architecture(target: Target) -> (&'static str, u8, u8) {
    match target.arch {
        Arch::ThumbV7m => ("armv7-m", 10, b'M'),
        Arch::ThumbV7em => ("armv7e-m", 13, b'M'),
        Arch::ThumbV7a | Arch::Aarch64 => ("armv7-a", 10, b'A'),
    }
}

/// The assembler's name for the floating-point unit, and `Tag_FP_arch`.
fn float_unit(target: Target) -> (&'static str, u8) {
    match target.fpu {
        Fpu::None => ("softvfp", 0),
        Fpu::Vfpv3D16 => ("vfpv3-d16", 4),
        Fpu::Fpv4SpD16 => ("fpv4-sp-d16", 6),
        Fpu::Fpv5SpD16 => ("fpv5-sp-d16", 8),
        Fpu::Fpv5D16 | Fpu::Armv8 => ("fpv5-d16", 8),
    }
}

/// Those that `.arch` and `.fpu` imply.
fn hardware(target: Target) -> Attributes {
    let (_, version, profile) = architecture(target);
    vec![
        (6, version, "CPU_arch"),
        (7, profile, "CPU_arch_profile"),
        (8, (profile == b'A').into(), "ARM_ISA_use"),
        (9, 2, "THUMB_ISA_use"),
        (10, float_unit(target).1, "FP_arch"),
    ]
}

fn conventions(target: Target) -> Attributes {
    let is_single_only = matches!(target.fpu, Fpu::Fpv4SpD16 | Fpu::Fpv5SpD16);
    let all = [
        (18, 4, "ABI_PCS_wchar_t"),
        (20, 1, "ABI_FP_denormal"),
        (21, 1, "ABI_FP_exceptions"),
        (23, 3, "ABI_FP_number_model"),
        (24, 1, "ABI_align_needed"),
        (25, 1, "ABI_align_preserved"),
        (26, if target.os == Os::BareMetal { 1 } else { 2 }, "ABI_enum_size"),
        (27, is_single_only.into(), "ABI_HardFP_use"),
        (28, target.hard_float_abi.into(), "ABI_VFP_args"),
        (34, 1, "CPU_unaligned_access"),
    ];
    all.into_iter().filter(|&(_, value, _)| value != 0).collect()
}

pub fn assembly_header(cx: &Context) -> String {
    let target = cx.target();
    let mut text =
        format!("\t.syntax\tunified\n\t.arch\t{}\n\t.fpu\t{}\n", architecture(target).0, float_unit(target).0);
    for (tag, value, name) in conventions(target) {
        writeln!(text, "\t.eabi_attribute\t{tag}, {value}\t@ Tag_{name}").expect("a string takes any text");
    }
    if cx.options.debug_info {
        text += "\t.cfi_sections\t.debug_frame\n";
    }
    text + "\t.thumb\n"
}

pub fn add_section(target: Target, object: &mut ObjectFile) {
    const WHOLE_FILE: u8 = 1;
    // Each part's length counts from its own start.
    let part = |before: &[u8], after: &[u8]| {
        [before, &((before.len() + 4 + after.len()) as u32).to_le_bytes(), after].concat()
    };
    let set = hardware(target).into_iter().chain(conventions(target)).filter(|&(_, value, _)| value != 0);
    let pairs: Vec<u8> = set.flat_map(|(tag, value, _)| [tag, value]).collect();
    let vendor = part(&[], &[b"aeabi\0", &part(&[WHOLE_FILE], &pairs)[..]].concat());
    let section = object.section(&SectionKind::new(".ARM.attributes", elf::SHT_ARM_ATTRIBUTES, SectionFlags(0)));
    object.sections[section].bytes = [b"A", &vendor[..]].concat();
}
