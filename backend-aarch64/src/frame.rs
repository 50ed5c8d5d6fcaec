//! Prologues and epilogues.
//!
//! The first store of the saved registers also claims their room, and a second adjustment claims the rest of the frame.
//! The frame record, when there is one, is the lowest of the saved pairs.

use minicc_codegen::Context;
use minicc_codegen::code::{Cfi, Code};
use minicc_codegen::frame::Frame;
use minicc_codegen::machine::{Class, Reg, RegSet, RegisterFile};

use crate::finish::add_constant;
use crate::inst::{Address, FP, FRAME_BASE, Inst, LR, Pseudo, SCRATCH, SP, Transferred, ZR};

/// Under stack clash protection the stack pointer never passes more than this untouched.
pub const PROBE_INTERVAL: i64 = 4096;
/// What the ABI lets a caller leave untouched at the bottom of its frame.
const UNPROBED_BYTES: u64 = 1024;
/// Free at a function's entry.
const PROBE_LIMIT: Reg = Reg::physical(9);

pub fn registers(_: &Context, frame: &Frame) -> RegisterFile {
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
    }
}

pub fn finish(cx: &Context, frame: &mut Frame) {
    if frame.has_frame_pointer {
        frame.saved |= RegSet::of(FP) | RegSet::of(LR);
    }
    (frame.stack_pointer, frame.base) = (SP, if frame.is_dynamic { FRAME_BASE } else { SP });
    frame.saved |= RegSet::of(frame.base) - RegSet::of(SP);
    frame.is_pinned |= is_probed(cx, frame);
    frame.size = frame.body_size + save_bytes(frame);
}

fn is_probed(cx: &Context, frame: &Frame) -> bool {
    cx.options.stack_clash_protection && frame.body_size > UNPROBED_BYTES
}

fn save_bytes(frame: &Frame) -> u64 {
    u64::from(8 * frame.saved.len()).next_multiple_of(16)
}

/// The saved registers in ones and twos, each group with its offset in their area.
fn save_groups(frame: &Frame) -> Vec<(Reg, Option<Reg>, i32)> {
    let record = if frame.has_frame_pointer { RegSet::of(FP) | RegSet::of(LR) } else { RegSet::EMPTY };
    let mut regs = record.iter().chain((frame.saved - record).iter()).zip((0..).step_by(8)).peekable();
    let group = || {
        let (first, offset) = regs.next()?;
        Some((first, regs.next_if(|next| next.0.is_float() == first.is_float()).map(|next| next.0), offset))
    };
    std::iter::from_fn(group).collect()
}

fn saved_as(reg: Reg) -> Transferred {
    Transferred::whole(if reg.is_float() { Class::Double } else { Class::General })
}

fn dwarf_number(reg: Reg) -> u16 {
    reg.number() as u16 + if reg.is_float() { 64 } else { 0 }
}

pub fn prologue(cx: &Context, frame: &Frame, code: &mut Code<Inst>) {
    let (groups, saves) = (save_groups(frame), save_bytes(frame));
    for &(first, second, offset) in &groups {
        let claim = Address::Writeback { base: SP, moved: SP, step: -(saves as i16), is_pre_indexed: true };
        let (what, address) = (saved_as(first), if offset == 0 { claim } else { Address::Offset(SP, offset) });
        code.emit(match second {
            Some(second) => Inst::StorePair { what, from: [first, second], address },
            None => Inst::Store { what, from: first, address },
        });
        if offset == 0 {
            code.cfi(Cfi::CfaOffset(saves));
        }
    }
    for (first, second, offset) in groups {
        for (reg, offset) in [first].into_iter().chain(second).zip([offset, offset + 8]) {
            code.cfi(Cfi::Saved { register: dwarf_number(reg), offset: offset - saves as i32 });
        }
    }
    if frame.has_frame_pointer {
        add_constant(code, FP, SP, 0);
    }
    if is_probed(cx, frame) {
        claim_with_probes(frame, code);
    } else {
        move_stack_pointer(code, saves, frame.size);
    }
    if frame.is_dynamic {
        add_constant(code, FRAME_BASE, SP, 0);
        code.cfi(Cfi::Cfa { register: dwarf_number(FRAME_BASE), offset: frame.size });
    }
}

/// From one depth below the stack pointer at entry to another, with a rule for unwinding after each step.
fn move_stack_pointer(code: &mut Code<Inst>, mut depth: u64, to: u64) {
    while depth != to {
        let distance = depth as i64 - to as i64;
        let step = if (4096..1 << 24).contains(&distance.abs()) { distance - distance % 4096 } else { distance };
        add_constant(code, SP, SP, step);
        depth = depth.wrapping_add_signed(-step);
        code.cfi(Cfi::CfaOffset(depth));
    }
}

fn claim_with_probes(frame: &Frame, code: &mut Code<Inst>) {
    if frame.body_size <= PROBE_INTERVAL as u64 {
        move_stack_pointer(code, save_bytes(frame), frame.size);
        return code.emit(Inst::Store { what: saved_as(ZR), from: ZR, address: Address::Offset(SP, 0) });
    }
    add_constant(code, PROBE_LIMIT, SP, -(frame.body_size as i64));
    code.cfi(Cfi::Cfa { register: dwarf_number(PROBE_LIMIT), offset: frame.size });
    code.emit(Inst::Pseudo(Pseudo::ProbeDownTo { bottom: PROBE_LIMIT }));
    code.cfi(Cfi::Cfa { register: dwarf_number(SP), offset: frame.size });
}

pub fn epilogue(_: &Context, frame: &Frame, exit: Inst, code: &mut Code<Inst>) {
    let (groups, saves) = (save_groups(frame), save_bytes(frame));
    if frame.is_dynamic {
        add_constant(code, SP, frame.base, frame.body_size as i64);
        code.cfi(Cfi::Cfa { register: dwarf_number(SP), offset: saves });
    } else {
        move_stack_pointer(code, frame.size, saves);
    }
    for &(first, second, offset) in groups.iter().rev() {
        let release = Address::Writeback { base: SP, moved: SP, step: saves as i16, is_pre_indexed: false };
        let (what, address) = (saved_as(first), if offset == 0 { release } else { Address::Offset(SP, offset) });
        code.emit(match second {
            Some(second) => Inst::LoadPair { what, to: [first, second], address },
            None => Inst::Load { what, to: first, address },
        });
    }
    if saves > 0 {
        code.cfi(Cfi::CfaOffset(0));
        frame.saved.iter().for_each(|reg| code.cfi(Cfi::Restored { register: dwarf_number(reg) }));
    }
    code.emit(exit);
}

/// How far above the frame's base the link register is saved, if it is.
pub fn saved_link_offset(frame: &Frame) -> Option<i64> {
    let find = |(first, second, offset)| {
        [Some(first), second].iter().position(|&it| it == Some(LR)).map(|at| offset + 8 * at as i32)
    };
    save_groups(frame).into_iter().find_map(find).map(|offset| frame.body_size as i64 + i64::from(offset))
}
