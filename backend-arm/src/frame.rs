//! Prologues, epilogues, and the addresses of stack objects. From the caller's stack pointer down, a frame is:
//!
//! ```text
//! argument registers | saved core registers | saved D registers | padding | body
//! ```

use minicc_codegen::Context;
use minicc_codegen::code::{Cfi, Code};
use minicc_codegen::frame::Frame;
use minicc_codegen::machine::{FIRST_FLOAT_UNIT, Reg, RegSet, RegisterFile};
use minicc_ir::OptLevel;
use minicc_ir::target::Fpu;
use smallvec::{SmallVec, smallvec};

use crate::inst::*;
use crate::unwind::Unwind;

pub const ARGUMENTS: RegSet = RegSet::range(0, 3);
const FLOAT_ARGUMENTS: RegSet = RegSet::range(FIRST_FLOAT_UNIT, FIRST_FLOAT_UNIT + 15);
pub const CALL_CLOBBERS: RegSet = ARGUMENTS.union(RegSet::of(IP)).union(RegSet::of(LR)).union(FLOAT_ARGUMENTS);
pub const LOW: RegSet = RegSet::range(0, 7);
const HIGH_SAVED: RegSet = RegSet::range(8, 11);
const FRAME_POINTER: Reg = R7;
pub const PAGE_BYTES: u32 = 4096;

/// The register that keeps the stack pointer's first value in a dynamic frame.
fn base_register(frame: &Frame) -> Reg {
    Reg::physical(if frame.has_frame_pointer { 6 } else { 7 })
}

fn reserved(frame: &Frame) -> RegSet {
    let when = |is_used: bool, reg| if is_used { RegSet::of(reg) } else { RegSet::EMPTY };
    when(frame.has_frame_pointer, FRAME_POINTER) | when(frame.is_dynamic, base_register(frame))
}

pub fn registers(cx: &Context, frame: &Frame) -> RegisterFile {
    let floats = if cx.target().fpu == Fpu::None { RegSet::EMPTY } else { RegSet::FLOAT };
    RegisterFile {
        allocatable: (RegSet::range(0, 12) | RegSet::of(LR) | floats) - reserved(frame),
        callee_saved: RegSet::range(4, 11) | RegSet::of(LR) | (floats - FLOAT_ARGUMENTS),
        link: LR,
        arguments: ARGUMENTS | FLOAT_ARGUMENTS,
        low: LOW,
        pairs_doubles: true,
        saves_together: true,
        word_bytes: 4,
    }
}

pub fn finish(_: &Context, frame: &mut Frame) {
    let mut core = (frame.saved & RegSet::GENERAL) | reserved(frame);
    // Popping the program counter is the shortest return, and once saved, `lr` can hold a large frame's size.
    if !core.is_empty() || frame.has_calls || frame.body_size > 0 {
        core |= RegSet::of(LR);
    }
    // `vpush` takes a run of whole D registers.
    let floats = frame.saved & RegSet::FLOAT;
    let floats = floats.first().map_or(floats, |first| RegSet::range(first.unit() & !1, floats.0.ilog2() as u8 | 1));
    frame.saved = core | floats;
    let above = frame.pushed_argument_bytes + 4 * u64::from(frame.saved.len());
    if frame.has_calls || frame.body_size > 0 || frame.is_dynamic {
        frame.body_size = (above + frame.body_size).next_multiple_of(8) - above;
    }
    frame.size = above + frame.body_size;
    frame.stack_pointer = SP;
    frame.base = if frame.is_dynamic { base_register(frame) } else { SP };
}

/// The sets of saved registers, in the order in which they are pushed.
fn pushes(frame: &Frame) -> SmallVec<[RegSet; 3]> {
    let core = frame.saved & RegSet::GENERAL;
    // A frame record is r7 next to lr.
    let later = if frame.has_frame_pointer { core & HIGH_SAVED } else { RegSet::EMPTY };
    [core - later, later, frame.saved & RegSet::FLOAT].into_iter().filter(|regs| !regs.is_empty()).collect()
}

/// The last `bytes` of r0 to r3.
fn top_arguments(bytes: u64) -> RegSet {
    ARGUMENTS - RegSet((1 << (4 - bytes / 4)) - 1)
}

/// Argument registers to push and pop with the rest, so as to make room for a small body without an instruction.
fn fillers(cx: &Context, frame: &Frame) -> RegSet {
    let limit = if cx.options.level == OptLevel::Os { 16 } else { 8 };
    let is_adjacent = matches!(pushes(frame)[..], [only] if only.contains(LR));
    if is_adjacent && frame.body_size <= limit { top_arguments(frame.body_size) } else { RegSet::EMPTY }
}

fn dwarf_number(reg: Reg) -> u16 {
    if reg.is_float() { 256 + reg.number() as u16 / 2 } else { reg.number() as u16 }
}

pub fn prologue(cx: &Context, frame: &Frame, code: &mut Code<Inst>) {
    let mut depth = 0;
    let mut push = |code: &mut Code<Inst>, saved: RegSet, unsaved: RegSet| {
        if !saved.is_empty() {
            code.emit(Op::Unwind(Unwind::Save(saved)).into());
        }
        if !unsaved.is_empty() {
            code.emit(Op::Unwind(Unwind::Pad(4 * unsaved.len())).into());
        }
        code.emit(Op::Push(saved | unsaved).into());
        let top = depth + 4 * saved.len() as i32;
        depth = top + 4 * unsaved.len() as i32;
        code.cfi(Cfi::CfaOffset(depth as u64));
        for (reg, offset) in saved.iter().zip((-top..).step_by(4)) {
            if !reg.is_float() || reg.number() % 2 == 0 {
                code.cfi(Cfi::Saved { register: dwarf_number(reg), offset });
            }
        }
    };
    if frame.pushed_argument_bytes > 0 {
        push(code, RegSet::EMPTY, top_arguments(frame.pushed_argument_bytes));
    }
    let fillers = fillers(cx, frame);
    for regs in pushes(frame) {
        push(code, regs, fillers);
        if frame.has_frame_pointer && regs.contains(FRAME_POINTER) {
            let below = 4 * ((regs | fillers).len() - 2);
            code.emit(Inst::alu(AluOp::Add, FRAME_POINTER, SP, Operand::byte(below as u8)));
        }
    }
    if fillers.is_empty() && frame.body_size > 0 {
        code.emit(Op::Unwind(Unwind::Pad(frame.body_size as u32)).into());
        let distance = -(frame.body_size as i64);
        if cx.options.stack_clash_protection && frame.body_size >= PAGE_BYTES.into() {
            offset_address(LR, SP, distance, LR).into_iter().for_each(|inst| code.emit(inst));
            code.emit(Op::ProbeStack(LR).into());
        } else {
            offset_address(SP, SP, distance, LR).into_iter().for_each(|inst| code.emit(inst));
        }
        code.cfi(Cfi::CfaOffset(frame.size));
    }
    if frame.is_dynamic {
        code.emit(Op::Unwind(Unwind::Base(frame.base)).into());
        code.emit(Inst::mov(frame.base, SP));
        code.cfi(Cfi::Cfa { register: dwarf_number(frame.base), offset: frame.size });
    }
}

pub fn epilogue(cx: &Context, frame: &Frame, mut exit: Inst, code: &mut Code<Inst>) {
    let mut depth = frame.size;
    if frame.is_dynamic {
        code.emit(Inst::mov(SP, frame.base));
        code.cfi(Cfi::Cfa { register: dwarf_number(SP), offset: depth });
    }
    let mut release = |code: &mut Code<Inst>, insts: &[Inst], bytes: u64| {
        insts.iter().for_each(|inst| code.emit(inst.clone()));
        depth -= bytes;
        code.cfi(Cfi::CfaOffset(depth));
    };
    let fillers = Some(fillers(cx, frame)).filter(|regs| !regs.intersects(exit.core_registers().0)).unwrap_or_default();
    if fillers.is_empty() && frame.body_size > 0 {
        release(code, &offset_address(SP, SP, frame.body_size as i64, LR), frame.body_size);
    }
    let is_return = matches!(exit.op, Op::Exit(_, None));
    for regs in pushes(frame).into_iter().rev().map(|regs| regs | fillers) {
        if regs.contains(LR) && is_return && frame.pushed_argument_bytes == 0 {
            return code.emit(Op::Pop((regs - RegSet::of(LR)) | RegSet::of(PC)).into());
        }
        release(code, &[Op::Pop(regs).into()], 4 * u64::from(regs.len()));
        for reg in (regs - fillers).iter().filter(|reg| !reg.is_float() || reg.number() % 2 == 0) {
            code.cfi(Cfi::Restored { register: dwarf_number(reg) });
        }
    }
    if frame.pushed_argument_bytes > 0 {
        let bytes = frame.pushed_argument_bytes;
        release(code, &[Inst::alu(AluOp::Add, SP, SP, Operand::byte(bytes as u8))], bytes);
    }
    code.emit(exit);
}

pub type Sequence = SmallVec<[Inst; 2]>;

/// Sets `rd` to `base + offset` without touching the flags. `scratch` may be `rd`, but not `base`.
fn offset_address(rd: Reg, base: Reg, offset: i64, scratch: Reg) -> Sequence {
    match Inst::add_constant(rd, base, offset as i32) {
        _ if offset == 0 => smallvec![Inst::mov(rd, base)],
        Some(inst) => smallvec![inst],
        None => smallvec![Inst::constant(scratch, offset as u32), Inst::alu(AluOp::Add, rd, base, scratch)],
    }
}

/// What an instruction with a stack address becomes once the frame is finished.
pub fn resolve(frame: &Frame, inst: &Inst) -> Option<Sequence> {
    match inst.op {
        Op::StackAddress { rd, address } => {
            let (base, offset) = frame.resolve(address);
            Some(offset_address(rd, base, offset, rd))
        }
        Op::Pair { is_load, rt, address: Address::Stack(address) } => {
            let (base, offset) = frame.resolve(address);
            Some(smallvec![Op::Pair { is_load, rt, address: Address::Offset(base, offset as i32) }.into()])
        }
        Op::Memory { is_load, width, rt, address: Address::Stack(address), may_merge } => {
            let (base, offset) = frame.resolve(address);
            let access = |base, offset: i64| {
                Inst::from(Op::Memory { is_load, width, rt, address: Address::Offset(base, offset as i32), may_merge })
            };
            if width.reaches(offset) {
                return Some(smallvec![access(base, offset)]);
            }
            // This is too rare to keep a register for: one is borrowed, unless the load is about to overwrite one.
            let borrows = !is_load || width.is_float();
            let scratch = if borrows { Reg::physical(u8::from(rt == R0)) } else { rt };
            let offset = offset + if borrows && base == SP { 4 } else { 0 };
            let near = offset & if width.is_float() { 0x3fc } else { 0xfff };
            let mut insts = offset_address(scratch, base, offset - near, scratch);
            insts.push(access(scratch, near));
            if borrows {
                insts.insert(0, Op::Push(RegSet::of(scratch)).into());
                insts.push(Op::Pop(RegSet::of(scratch)).into());
            }
            Some(insts)
        }
        _ => None,
    }
}
