//! The AArch64 back end of minicc: ARMv8.0, AAPCS64, and the small code model.

mod finish;
mod flags;
mod frame;
mod inst;
mod pairs;
mod select;

use minicc_codegen::code::Code;
use minicc_codegen::emit::{ObjectFile, ObjectFormat};
use minicc_codegen::frame::Frame;
use minicc_codegen::machine::{Machine, MachineFunction, Reg, RegSet, RegisterFile};
use minicc_codegen::select::Selector;
use minicc_codegen::{Context, Options, Output};
use minicc_ir::costs::{AddressMode, Costs};
use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::{Extension, Function, Global, Module, OptLevel, Type, Value};
use object::elf::{self, RelocationType};

use inst::{FP, FRAME_BASE, Imm12, Inst, LR, SCRATCH, Transferred, fits_unscaled};

/// Compiles a module to assembly or to an object. Its bodies are left as instruction selection saw them.
pub fn compile(module: &mut Module, options: &Options) -> Result<Output, Vec<Diagnostic>> {
    minicc_codegen::compile(&Aarch64, module, options)
}

/// What the mid end may ask about this target.
pub fn costs() -> &'static dyn Costs {
    &Aarch64
}

const NOP: u32 = 0xd503_201f;

struct Aarch64;

impl Costs for Aarch64 {
    fn general_registers(&self) -> usize {
        30
    }

    fn is_legal_address(&self, ty: Type, mode: AddressMode) -> bool {
        let what = Transferred::of(ty);
        match mode {
            AddressMode::Offset(offset) => what.reaches(offset),
            AddressMode::Indexed { shift, .. } => shift == 0 || shift == what.bytes_log2.into(),
            AddressMode::PostIncrement(step) => fits_unscaled(step),
        }
    }

    fn is_legal_add_immediate(&self, value: i64) -> bool {
        Imm12::new(value.unsigned_abs()).is_some()
    }

    fn add_extends_operand(&self, from: Type, shift: u32) -> bool {
        self.compare_extends_operand(from) && shift <= 4
    }

    fn compare_extends_operand(&self, from: Type) -> bool {
        matches!(from, Type::I8 | Type::I16 | Type::I32)
    }

    fn widest_move(&self) -> Type {
        Type::V128
    }
}

impl Machine for Aarch64 {
    type Inst = Inst;
    const FORMAT: ObjectFormat = ObjectFormat {
        machine: elf::EM_AARCH64,
        is_64: true,
        comment: "//",
        code_symbol: "$x",
        code_bit: 0,
        absolute_word: elf::R_AARCH64_ABS64,
        absolute_32: elf::R_AARCH64_ABS32,
        relative_32: elf::R_AARCH64_PREL32,
        store_addend: None,
        keeps_symbol: |kind| matches!(kind, elf::R_AARCH64_ADR_GOT_PAGE | elf::R_AARCH64_LD64_GOT_LO12_NC),
        resolve: resolve_call,
        fill_code: |gap| gap.rchunks_exact_mut(4).for_each(|word| word.copy_from_slice(&NOP.to_le_bytes())),
        pads_code_sections: false,
        has_eh_frame: true,
        instruction_unit: 4,
        dwarf_stack_pointer: 31,
        dwarf_link_register: 30,
    };
    // Small, to leave the spill slots mostly within reach of `ldp`.
    const NEAR_BYTES: u32 = 1024;
    const STACK_ALIGN: u32 = 16;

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
        select::instruction(cx, inst);
    }

    fn extended(cx: &mut Selector<Self>, value: Value, extension: Extension) -> Reg {
        select::extended(cx, value, extension)
    }

    fn select_thread_local(cx: &mut Selector<Self>, result: Reg, global: Global) {
        select::thread_local(cx, result, global);
    }

    fn before_allocation(&self, cx: &Context, func: &mut MachineFunction<Inst>) {
        if cx.options.level != OptLevel::O0 {
            for block in &mut func.blocks {
                flags::merge_compares(&mut block.insts);
                pairs::pair_accesses(&mut block.insts, &func.frame);
            }
        }
    }

    fn registers(&self, _: &Context, frame: &Frame) -> RegisterFile {
        let set_aside = [(true, SCRATCH), (frame.is_dynamic, FRAME_BASE), (frame.has_frame_pointer, FP)];
        let all = RegSet::range(0, 30) | RegSet::FLOAT;
        RegisterFile {
            allocatable: set_aside.iter().filter(|it| it.0).fold(all, |left, it| left - RegSet::of(it.1)),
            callee_saved: RegSet::range(19, 30) | RegSet::range(40, 47),
            link: LR,
            saves_together: false,
            arguments: RegSet::range(0, 7),
            low: RegSet::EMPTY,
            pairs_doubles: false,
            word_bytes: 8,
            scratch_beyond: None,
        }
    }

    fn finish_frame(&self, cx: &Context, frame: &mut Frame) {
        frame::finish(cx, frame);
    }

    fn after_allocation(&self, cx: &Context, func: &mut MachineFunction<Inst>) {
        if cx.options.level != OptLevel::O0 && func.frame.spill_bytes + func.frame.incoming_bytes > 0 {
            func.blocks.iter_mut().for_each(|block| pairs::pair_accesses(&mut block.insts, &func.frame));
        }
    }

    fn prologue(&self, cx: &Context, frame: &Frame, code: &mut Code<Inst>) {
        frame::prologue(cx, frame, code);
    }

    fn epilogue(&self, _: &Context, frame: &Frame, exit: Inst, code: &mut Code<Inst>) {
        frame::epilogue(frame, code);
        code.emit(exit);
    }

    fn finish(&self, cx: &Context, frame: &Frame, code: &mut Code<Inst>) {
        finish::finish(cx, frame, code);
    }

    fn assembly_header(&self, _: &Context) -> String {
        String::new()
    }

    fn finish_object(&self, _: &Context, _: &mut ObjectFile) {}
}

fn resolve_call(kind: RelocationType, place: &mut [u8], distance: i64) -> bool {
    const REACH: i64 = 1 << 27;
    let resolves = matches!(kind, elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26) && (-REACH..REACH).contains(&distance);
    if let Some(word) = place.first_chunk_mut().filter(|_| resolves) {
        *word = (u32::from_le_bytes(*word) | (distance >> 2) as u32 & 0x3ff_ffff).to_le_bytes();
    }
    resolves
}
