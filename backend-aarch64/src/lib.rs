//! The AArch64 back end of minicc: ARMv8.0, AAPCS64, and the small code model.

mod finish;
mod flags;
mod frame;
mod inst;
mod pairs;
mod select;

use minicc_codegen::emit::ObjectFormat;
use minicc_codegen::machine::{Machine, MachineFunction, Stages};
use minicc_codegen::pairs::pair_accesses;
use minicc_codegen::{Context, Options, Output};
use minicc_ir::costs::{AddressMode, Costs};
use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::{Module, OptLevel, Type};
use object::elf::{self, RelocationType};

use inst::{Imm12, Inst, Transferred, fits_unscaled};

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
        Type::V16I8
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
    const JUMP_REACH: u32 = 1 << 27;
    const STAGES: Stages<Self> = Stages {
        splits_condition: select::splits_condition,
        select_entry: select::entry,
        select: select::instruction,
        select_leaf: select::leaf,
        select_thread_local: select::thread_local,
        extended: select::extended,
        before_allocation,
        registers: frame::registers,
        finish_frame: frame::finish,
        after_allocation,
        prologue: frame::prologue,
        epilogue: frame::epilogue,
        finish: finish::finish,
        assembly_header: |_| String::new(),
        finish_object: |_, _| {},
    };
}

fn before_allocation(cx: &Context, func: &mut MachineFunction<Inst>) {
    if cx.options.level != OptLevel::O0 {
        for block in func.blocks.iter_mut().filter(|block| block.insts.len() > 1) {
            flags::merge_compares(&mut block.insts);
            pair_accesses(&mut block.insts, &func.frame);
        }
    }
}

fn after_allocation(cx: &Context, func: &mut MachineFunction<Inst>) {
    if cx.options.level != OptLevel::O0 && func.frame.spill_bytes + func.frame.incoming_bytes > 0 {
        func.blocks.iter_mut().for_each(|block| pair_accesses(&mut block.insts, &func.frame));
    }
}

fn resolve_call(kind: RelocationType, place: &mut [u8], distance: i64) -> bool {
    const REACH: i64 = Aarch64::JUMP_REACH as i64;
    let resolves = matches!(kind, elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26) && (-REACH..REACH).contains(&distance);
    if let Some(word) = place.first_chunk_mut().filter(|_| resolves) {
        *word = (u32::from_le_bytes(*word) | (distance >> 2) as u32 & 0x3ff_ffff).to_le_bytes();
    }
    resolves
}
