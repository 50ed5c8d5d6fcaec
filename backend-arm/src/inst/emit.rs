//! Writing instructions as bytes, with the distances and relocations that they need (AAELF32 5.6).

use minicc_codegen::emit::Encoder;
use minicc_codegen::machine::{Callee, Label, Reg, Symbol, SymbolOffset};
use object::elf::{self, RelocationType};

use super::encode::{long_branch, wide_conditional_branch};
use super::instruction::is_narrow_literal;
use super::*;

const NOP: u32 = 0xbf00;
const WIDE_NOP: u32 = 0xf3af_8000;
const READ_FLOAT_FLAGS: u32 = 0xeef1_fa10;

fn narrow(out: &mut Encoder, bits: u32) {
    out.code(&(bits as u16).to_le_bytes());
}

fn wide(out: &mut Encoder, bits: u32) {
    out.code(&bits.rotate_left(16).to_le_bytes());
}

/// From the program counter, which reads as the instruction's address plus four.
fn distance(out: &Encoder, target: Label) -> i32 {
    out.distance(target) as i32 - 4
}

fn call(out: &mut Encoder, callee: Callee, links: bool) {
    match callee {
        Callee::Direct(symbol) => {
            let kind = if links { elf::R_ARM_THM_PC22 } else { elf::R_ARM_THM_JUMP24 };
            out.relocate(kind, SymbolOffset { symbol, offset: -4 });
            wide(out, long_branch(links, 0));
        }
        Callee::Indirect(reg) => narrow(out, 0x4700 | u32::from(links) << 7 | reg.number() << 3),
    }
}

impl Inst {
    pub(super) fn write_bytes(&self, out: &mut Encoder) {
        match self.op {
            Op::Branch { cond, target, reach } => {
                let distance = distance(out, target);
                match (cond, reach) {
                    (Cond::Always, Reach::Narrow) => narrow(out, 0xe000 | (distance >> 1) as u32 & 0x7ff),
                    (Cond::Always, _) => wide(out, long_branch(false, distance)),
                    (_, Reach::Narrow) => narrow(out, 0xd000 | (cond as u32) << 8 | (distance >> 1) as u32 & 0xff),
                    _ => wide(out, wide_conditional_branch(cond, distance)),
                }
            }
            Op::BranchOnZero { cond, rn, target, .. } => {
                let halves = distance(out, target) as u32 / 2;
                narrow(out, 0xb100 | (cond as u32) << 11 | (halves & 32) << 4 | (halves & 31) << 3 | rn.number());
            }
            Op::LoadLiteral { width, rt, place, reach, .. } => load_literal(out, width, rt, place, reach),
            Op::Call(ref site) => call(out, site.callee, true),
            Op::Exit(_, callee) => call(out, callee.unwrap_or(Callee::Indirect(LR)), false),
            Op::Table(ref table) => jump_table(out, table),
            Op::FloatCompare { .. } => {
                [self.wide_bits(), READ_FLOAT_FLAGS].into_iter().for_each(|bits| wide(out, bits))
            }
            Op::Align if !out.at().is_multiple_of(4) => narrow(out, NOP),
            Op::Data(literal) => data(out, literal),
            Op::Unwind(step) => step.encode(out.notes()),
            Op::Align | Op::Asm(_) | Op::Unreachable => {}
            _ => match self.narrow_bits() {
                Some(bits) => narrow(out, bits),
                None => wide(out, self.wide_bits()),
            },
        }
    }
}

fn load_literal(out: &mut Encoder, width: Width, rt: Reg, place: Label, reach: Reach) {
    let offset = out.offsets.distance((out.at() + 4) & !3, place) as i32;
    if is_narrow_literal(width, rt, reach) {
        narrow(out, 0x4800 | rt.number() << 8 | (offset as u32 / 4));
    } else {
        wide(out, Inst::load(width, rt, Address::Offset(PC, offset)).wide_bits());
    }
}

fn jump_table(out: &mut Encoder, table: &Table) {
    let (offsets, base) = (out.offsets, out.at() + 4);
    let targets = &offsets.tables[table.number as usize].targets;
    let branches = if table.form == TableForm::Branches {
        narrow(out, 0x4487 | table.index.number() << 3);
        narrow(out, NOP);
        targets
    } else {
        let is_halves = table.form == TableForm::Halves;
        wide(out, 0xe8df_f000 | u32::from(is_halves) << 4 | table.index.number());
        for &target in targets {
            let halves = table.relay(target).unwrap_or_else(|| offsets.of(target) - base) / 2;
            out.data(&halves.to_le_bytes()[..1 + usize::from(is_halves)]);
        }
        if !out.at().is_multiple_of(2) {
            out.data(&[0]);
        }
        &table.relays
    };
    for &target in branches {
        wide(out, long_branch(false, distance(out, target)));
    }
}

fn data(out: &mut Encoder, literal: Literal) {
    match literal {
        Literal::Word(word) => out.data(&word.to_le_bytes()),
        Literal::DoubleWord(words) => words.iter().for_each(|word| out.data(&word.to_le_bytes())),
        Literal::Symbol(SymbolOffset { symbol: Symbol::Label(_, label), offset }, Reference::Relative, anchor) => {
            let distance = out.offsets.distance(out.offsets.of(anchor) + 4, label) as i32;
            out.data(&distance.wrapping_add(offset).to_le_bytes());
        }
        Literal::Symbol(mut target, reference, anchor) => {
            if reference.is_relative() {
                target.offset = target.offset.wrapping_sub(out.distance(anchor) as i32 + 4);
            }
            let kind = match reference {
                Reference::Absolute => elf::R_ARM_ABS32,
                Reference::ThreadOffset => elf::R_ARM_TLS_LE32,
                Reference::Relative => elf::R_ARM_REL32,
                Reference::Got => elf::R_ARM_GOT_PREL,
                Reference::GotThreadOffset => elf::R_ARM_TLS_IE32,
                Reference::GotThreadDescriptor => elf::R_ARM_TLS_GD32,
            };
            out.relocate(kind, target);
            out.data(&[0; 4]);
        }
    }
}

pub fn fill_with_nops(gap: &mut [u8]) {
    let (short, long) = gap.split_at_mut(gap.len() % 4);
    short.rchunks_exact_mut(2).for_each(|nop| nop.copy_from_slice(&(NOP as u16).to_le_bytes()));
    long.chunks_exact_mut(4).for_each(|nop| nop.copy_from_slice(&WIDE_NOP.rotate_left(16).to_le_bytes()));
}

fn is_call(kind: RelocationType) -> bool {
    kind == elf::R_ARM_THM_PC22 || kind == elf::R_ARM_THM_JUMP24
}

pub fn store_addend(kind: RelocationType, place: &mut [u8], addend: i64) {
    let word = match kind {
        elf::R_ARM_NONE => return,
        elf::R_ARM_PREL31 => addend as u32 & 0x7fff_ffff,
        _ if is_call(kind) => long_branch(kind == elf::R_ARM_THM_PC22, addend as i32).rotate_left(16),
        _ => addend as u32,
    };
    place[..4].copy_from_slice(&word.to_le_bytes());
}

pub fn resolve_relocation(kind: RelocationType, place: &mut [u8], distance: i64) -> bool {
    let resolves = is_call(kind) && (-i64::from(JUMP_REACH)..JUMP_REACH.into()).contains(&distance);
    if resolves {
        store_addend(kind, place, distance);
    }
    resolves
}
