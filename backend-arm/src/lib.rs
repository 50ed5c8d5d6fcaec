//! The Thumb-2 back end of minicc, for ARMv7-A Linux and for Cortex-M3, M4 and M7.

mod attributes;
mod costs;
mod finish;
mod frame;
mod improve;
mod inst;
mod select;
mod unwind;

use minicc_codegen::emit::{ObjectFile, ObjectFormat};
use minicc_codegen::machine::{Machine, Stages};
use minicc_codegen::{Context, Options, Output};
use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::{Extension, Module, OptLevel, Target};
use object::elf;

pub use crate::costs::costs;
use crate::inst::Inst;

pub fn compile(module: &mut Module, options: &Options) -> Result<Output, Vec<Diagnostic>> {
    minicc_codegen::compile(
        &Thumb { target: module.target(), for_size: options.level == OptLevel::Os },
        module,
        options,
    )
}

struct Thumb {
    target: Target,
    for_size: bool,
}

impl Machine for Thumb {
    type Inst = Inst;

    const FORMAT: ObjectFormat = ObjectFormat {
        machine: elf::EM_ARM,
        is_64: false,
        comment: "@",
        code_symbol: "$t",
        code_bit: 1,
        absolute_word: elf::R_ARM_ABS32,
        absolute_32: elf::R_ARM_ABS32,
        relative_32: elf::R_ARM_REL32,
        store_addend: Some(inst::store_addend),
        keeps_symbol: |kind| kind == elf::R_ARM_GOT_PREL,
        resolve: inst::resolve_relocation,
        fill_code: inst::fill_with_nops,
        pads_code_sections: true,
        has_eh_frame: false,
        instruction_unit: 2,
        dwarf_stack_pointer: 13,
        dwarf_link_register: 14,
    };
    /// Half of what a 16-bit load reaches, so that spill slots get the rest.
    const NEAR_BYTES: u32 = 512;
    const STACK_ALIGN: u32 = 8;
    const JUMP_REACH: u32 = inst::JUMP_REACH;
    const STAGES: Stages<Self> = Stages {
        splits_condition: select::splits_condition,
        select_entry: select::entry,
        select: select::select,
        select_leaf: select::leaf,
        select_thread_local: select::thread_local,
        extended: |cx, value, extension| select::extended(cx, value, extension == Extension::Sign),
        before_allocation: improve::before_allocation,
        registers: frame::registers,
        finish_frame: frame::finish,
        after_allocation: improve::after_allocation,
        prologue: frame::prologue,
        epilogue: frame::epilogue,
        finish: |cx, _, code| finish::finish(cx.target().os, code),
        assembly_header: attributes::assembly_header,
        finish_object,
    };
}

fn finish_object(cx: &Context, object: &mut ObjectFile) {
    object.flags = elf::EF_ARM_EABI_VER5;
    unwind::add_tables(object);
    attributes::add_section(cx.target(), object);
}
