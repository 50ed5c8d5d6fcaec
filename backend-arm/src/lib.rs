//! The Thumb-2 back end of minicc, for ARMv7-A Linux and for Cortex-M3, M4 and M7.

mod attributes;
mod costs;
mod finish;
mod frame;
mod improve;
mod inst;
mod select;
mod unwind;

use minicc_codegen::code::Code;
use minicc_codegen::emit::{ObjectFile, ObjectFormat};
use minicc_codegen::frame::Frame;
use minicc_codegen::machine::{Machine, MachineFunction, Reg, RegisterFile};
use minicc_codegen::select::Selector;
use minicc_codegen::{Context, Options, Output};
use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::{Extension, Function, Global, Module, OptLevel, Target, Value};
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

    fn splits_condition(&self, func: &Function, a: Value, b: Value) -> bool {
        select::splits_condition(func, a, b)
    }

    fn select_leaf(cx: &mut Selector<Self>, leaf: Value) -> Reg {
        select::leaf(cx, leaf)
    }

    fn select_entry(cx: &mut Selector<Self>) {
        select::entry(cx);
    }

    fn select(cx: &mut Selector<Self>, inst: Value) {
        select::select(cx, inst);
    }

    fn extended(cx: &mut Selector<Self>, value: Value, extension: Extension) -> Reg {
        select::extended(cx, value, extension == Extension::Sign)
    }

    fn select_thread_local(cx: &mut Selector<Self>, result: Reg, global: Global) {
        select::thread_local(cx, result, global);
    }

    fn before_allocation(&self, cx: &Context, func: &mut MachineFunction<Inst>) {
        improve::before_allocation(cx, func);
    }

    fn registers(&self, cx: &Context, frame: &Frame) -> RegisterFile {
        frame::registers(cx, frame)
    }

    fn finish_frame(&self, _: &Context, frame: &mut Frame) {
        frame::finish(frame);
    }

    fn after_allocation(&self, cx: &Context, func: &mut MachineFunction<Inst>) {
        improve::after_allocation(cx, func);
    }

    fn prologue(&self, cx: &Context, frame: &Frame, code: &mut Code<Inst>) {
        frame::prologue(cx, frame, code);
    }

    fn epilogue(&self, cx: &Context, frame: &Frame, exit: Inst, code: &mut Code<Inst>) {
        frame::epilogue(cx, frame, exit, code);
    }

    fn finish(&self, _: &Context, _: &Frame, code: &mut Code<Inst>) {
        finish::finish(self.target.os, code);
    }

    fn assembly_header(&self, cx: &Context) -> String {
        attributes::assembly_header(cx)
    }

    fn finish_object(&self, _: &Context, object: &mut ObjectFile) {
        object.flags = elf::EF_ARM_EABI_VER5;
        unwind::add_tables(object);
        attributes::add_section(self.target, object);
    }
}
