//! The bits of each instruction that refers to no label or symbol (Armv7-M Architecture Reference Manual, A5 to A7).

use minicc_codegen::machine::{Reg, RegSet};

use super::*;

fn at(reg: Reg, shift: u32) -> u32 {
    reg.number() << shift
}

fn bit(is_set: bool, position: u32) -> u32 {
    u32::from(is_set) << position
}

/// A twelve-bit immediate, in the fields `i:imm3:imm8`.
fn imm12(value: u32) -> u32 {
    (value >> 11 & 1) << 26 | (value >> 8 & 7) << 12 | value & 0xff
}

fn imm16(value: u16) -> u32 {
    u32::from(value >> 12) << 16 | imm12(value.into())
}

/// A bit position, in the fields `imm3:imm2`.
fn imm5(value: u32) -> u32 {
    (value >> 2) << 12 | (value & 3) << 6
}

// A D register is named by its first S register, so these serve for both.
fn float_d(reg: Reg) -> u32 {
    (reg.number() >> 1) << 12 | (reg.number() & 1) << 22
}

fn float_n(reg: Reg) -> u32 {
    (reg.number() >> 1) << 16 | (reg.number() & 1) << 7
}

fn float_m(reg: Reg) -> u32 {
    reg.number() >> 1 | (reg.number() & 1) << 5
}

/// The sign and the size of an offset in words.
fn word_offset(offset: i32) -> u32 {
    debug_assert!(is_word_offset(offset.into()));
    bit(offset >= 0, 23) | (offset.unsigned_abs() / 4)
}

fn all_low(regs: &[Reg]) -> bool {
    regs.iter().all(|&reg| is_low(reg))
}

impl Inst {
    /// The 16-bit encoding, if it has one.
    pub(super) fn narrow_bits(&self) -> Option<u32> {
        // Most 16-bit arithmetic sets the flags exactly when it is outside an IT block.
        let flags_suit = self.sets_flags != self.is_conditional();
        let two_address = |opcode: u32, rd, rn, rm| {
            (flags_suit && rd == rn && all_low(&[rd, rm])).then(|| 0x4000 | opcode << 6 | at(rm, 3) | at(rd, 0))
        };
        let any_two = |opcode: u32, rd: Reg, rm| opcode | (rd.number() & 8) << 4 | at(rm, 3) | rd.number() & 7;
        match self.op {
            Op::Alu { op: op @ (AluOp::Add | AluOp::Sub), rd, rn, operand: Operand::Imm(imm) } => {
                let (value, subtracts) = (imm.value(), op == AluOp::Sub);
                let from_stack = rn == SP && !self.sets_flags && value % 4 == 0;
                match value {
                    0..=508 if from_stack && rd == SP => Some(0xb000 | bit(subtracts, 7) | (value / 4)),
                    0..=1020 if from_stack && is_low(rd) && !subtracts => Some(0xa800 | at(rd, 8) | (value / 4)),
                    _ if !flags_suit || !all_low(&[rd, rn]) => None,
                    0..=255 if rd == rn => Some(0x3000 | bit(subtracts, 11) | at(rd, 8) | value),
                    0..=7 => Some(0x1c00 | bit(subtracts, 9) | value << 6 | at(rn, 3) | at(rd, 0)),
                    _ => None,
                }
            }
            Op::Alu { op: AluOp::Rsb, rd, rn, operand: Operand::ZERO } => two_address(9, rd, rd, rn),
            Op::Alu { op, rd, rn, operand: Operand::Reg(rm, Shift::NONE) } => match op {
                AluOp::Add | AluOp::Sub if flags_suit && all_low(&[rd, rn, rm]) => {
                    Some(0x1800 | bit(op == AluOp::Sub, 9) | at(rm, 6) | at(rn, 3) | at(rd, 0))
                }
                AluOp::Add => (rd == rn && !self.sets_flags).then(|| any_two(0x4400, rd, rm)),
                AluOp::And => two_address(0, rd, rn, rm),
                AluOp::Eor => two_address(1, rd, rn, rm),
                AluOp::Adc => two_address(5, rd, rn, rm),
                AluOp::Sbc => two_address(6, rd, rn, rm),
                AluOp::Orr => two_address(12, rd, rn, rm),
                AluOp::Bic => two_address(14, rd, rn, rm),
                AluOp::Sub | AluOp::Rsb | AluOp::Orn => None,
            },
            Op::Move { op: MoveOp::Mvn, rd, operand } => two_address(15, rd, rd, operand.plain()?),
            Op::Move { rd, operand: Operand::Imm(imm), .. } => {
                (flags_suit && is_low(rd) && imm.value() < 256).then(|| 0x2000 | at(rd, 8) | imm.value())
            }
            Op::Move { rd, operand: Operand::Reg(rm, Shift::NONE), .. } if !self.sets_flags => {
                Some(any_two(0x4600, rd, rm))
            }
            Op::Move { rd, operand: Operand::Reg(rm, shift), .. } => {
                (flags_suit && all_low(&[rd, rm]) && shift.kind() != ShiftKind::Ror)
                    .then(|| (shift.kind() as u32) << 11 | shift.amount() << 6 | at(rm, 3) | at(rd, 0))
            }
            Op::Shift { kind, rd, rn, rm } => two_address([2, 3, 4, 7][kind as usize], rd, rn, rm),
            Op::Product { op: ProductOp::Mul, rd, rn, rm } => two_address(13, rd, rm, rn),
            Op::Compare { op: CompareOp::Cmp, rn, operand: Operand::Imm(imm) } => {
                (is_low(rn) && imm.value() < 256).then(|| 0x2800 | at(rn, 8) | imm.value())
            }
            Op::Compare { op, rn, operand: Operand::Reg(rm, Shift::NONE) } => match (op, all_low(&[rn, rm])) {
                (CompareOp::Tst, true) => Some(any_two(0x4200, rn, rm)),
                (CompareOp::Cmp, true) => Some(any_two(0x4280, rn, rm)),
                (CompareOp::Cmn, true) => Some(any_two(0x42c0, rn, rm)),
                (CompareOp::Cmp, false) => Some(any_two(0x4500, rn, rm)),
                _ => None,
            },
            Op::Extend { op, rd, addend: None, rm, rotation: 0 } if all_low(&[rd, rm]) => {
                Some(any_two(0xb200 | (op as u32 & 1) << 7 | (op as u32 & 4) << 4, rd, rm))
            }
            Op::Unary { op: op @ (UnaryOp::Rev | UnaryOp::Rev16 | UnaryOp::Revsh), rd, rm } if all_low(&[rd, rm]) => {
                Some(any_two(0xba00 | (op as u32 & 0x30) << 2, rd, rm))
            }
            Op::Memory { is_load, width, rt, address, .. } if is_low(rt) => narrow_access(is_load, width, rt, address),
            Op::Multiple { is_load, base, rt } => Some(0xc000 | bit(is_load, 11) | at(base, 8) | 1 << rt.number()),
            Op::Push(regs) => narrow_list(regs, LR).map(|list| 0xb400 | list),
            Op::Pop(regs) => narrow_list(regs, PC).map(|list| 0xbc00 | list),
            Op::Fixed(op) => (op as u32 <= 0xffff).then_some(op as u32),
            Op::ComputedJump { rm, .. } => Some(any_two(0x4600, PC, rm)),
            Op::IfThen { first, mask } => Some(0xbf00 | (first as u32) << 4 | u32::from(mask)),
            _ => None,
        }
    }

    /// The 32-bit encoding, with the first halfword on top.
    pub(super) fn wide_bits(&self) -> u32 {
        let flags = bit(self.sets_flags, 20);
        match self.op {
            Op::Alu { op, rd, rn, operand } => data_processing(op as u32, rd, rn, operand) | flags,
            Op::Move { op, rd, operand } => data_processing(op as u32, rd, PC, operand) | flags,
            Op::Compare { op, rn, operand } => data_processing(op as u32, PC, rn, operand) | 1 << 20,
            Op::AddWide { rd, rn, imm } => {
                let opcode = if imm.value() < 0 { 0xf2a0_0000 } else { 0xf200_0000 };
                opcode | at(rn, 16) | at(rd, 8) | imm12(imm.value().unsigned_abs())
            }
            Op::MoveWide { rd, imm } => 0xf240_0000 | at(rd, 8) | imm16(imm),
            Op::MoveTop { rd, imm, .. } => 0xf2c0_0000 | at(rd, 8) | imm16(imm),
            Op::Shift { kind, rd, rn, rm } => 0xfa00_f000 | (kind as u32) << 21 | flags | three(rd, rn, rm),
            Op::Extend { op, rd, addend, rm, rotation } => {
                0xfa00_f080 | (op as u32) << 20 | u32::from(rotation) << 1 | three(rd, addend.unwrap_or(PC), rm)
            }
            Op::ExtractField { signed, rd, rn, lsb, width } => {
                0xf340_0000 | bit(!signed, 23) | field(rd, rn, lsb.into(), width - 1)
            }
            Op::InsertField { rd, rn, lsb, width, .. } => {
                0xf360_0000 | field(rd, rn.unwrap_or(PC), lsb.into(), lsb + width - 1)
            }
            Op::Saturate { signed, rd, bits, rn, shift } => {
                let opcode = 0xf300_0000 | bit(!signed, 23) | bit(shift.kind() == ShiftKind::Asr, 21);
                opcode | field(rd, rn, shift.amount(), bits - u8::from(signed))
            }
            Op::Unary { op, rd, rm } => op as u32 | three(rd, rm, rm),
            Op::Product { op, rd, rn, rm } => op as u32 | three(rd, rn, rm),
            Op::Lanes { op, rd, rn, rm } => op as u32 | three(rd, rn, rm),
            Op::Accumulate { op, rd, rn, rm, addend } => op as u32 | at(addend, 12) | three(rd, rn, rm),
            Op::Long { op, results: [low, high], rn, rm, .. } => op as u32 | at(low, 12) | three(high, rn, rm),

            Op::Memory { is_load, width, rt, address, .. } if width.is_float() => {
                float_access(is_load, width, rt, address)
            }
            Op::Memory { is_load, width, rt, address, .. } => wide_access(is_load, width, rt, address),
            Op::Preload(address) => wide_access(true, Width::Byte, PC, address),
            Op::Pair { is_load, rt, address } => {
                let mode = match address {
                    Address::Offset(base, offset) => 1 << 24 | at(base, 16) | word_offset(offset),
                    Address::Update { base, step, is_before, .. } => {
                        bit(is_before, 24) | 1 << 21 | at(base, 16) | word_offset(step.into())
                    }
                    _ => unreachable!("{self:?} has no such address"),
                };
                0xe840_0000 | bit(is_load, 20) | at(rt[0], 12) | at(rt[1], 8) | mode
            }
            Op::Push(regs) => wide_list(regs, 0xe92d_0000, 0xf84d_0d04, 0xed2d_0b00),
            Op::Pop(regs) => wide_list(regs, 0xe8bd_0000, 0xf85d_0b04, 0xecbd_0b00),
            Op::LoadExclusive { width, rt, base } => {
                let opcode = match width {
                    Width::Word => 0xe850_0f00,
                    Width::Double => 0xe8d0_007f | at(rt[1], 8),
                    _ => 0xe8d0_0f4f | bit(width == Width::Half, 4),
                };
                opcode | at(base, 16) | at(rt[0], 12)
            }
            Op::StoreExclusive { width, status, rt, base } => {
                let opcode = match width {
                    Width::Word => 0xe840_0000 | at(status, 8),
                    Width::Double => 0xe8c0_0070 | at(rt[1], 8) | at(status, 0),
                    _ => 0xe8c0_0f40 | bit(width == Width::Half, 4) | at(status, 0),
                };
                opcode | at(base, 16) | at(rt[0], 12)
            }
            Op::TableLoad { base, index, .. } => wide_access(true, Width::Word, PC, Address::Indexed(base, index, 2)),
            Op::ThreadPointer(rd) => 0xee1d_0f70 | at(rd, 12),
            Op::Fixed(op) => op as u32,

            Op::FloatUnary { op, double, rd, rm } => op as u32 | bit(double, 8) | float_d(rd) | float_m(rm),
            Op::FloatBinary { op, double, rd, rn, rm, .. } => {
                op as u32 | bit(double, 8) | float_d(rd) | float_n(rn) | float_m(rm)
            }
            Op::FloatConstant { double, rd, imm } => {
                0xeeb0_0a00 | bit(double, 8) | float_d(rd) | (imm.encoding() >> 4) << 16 | imm.encoding() & 15
            }
            Op::FloatCompare { double, rn, rm } => {
                0xeeb4_0a40 | bit(double, 8) | float_d(rn) | rm.map_or(1 << 16, float_m)
            }
            Op::Convert { op, rd, rm } => op as u32 | float_d(rd) | float_m(rm),
            Op::MoveSingle { to_core, core, float } => 0xee00_0a10 | bit(to_core, 20) | float_n(float) | at(core, 12),
            Op::MoveDouble { to_core, core, float } => {
                0xec40_0b10 | bit(to_core, 20) | at(core[1], 16) | at(core[0], 12) | float_m(float)
            }
            _ => unreachable!("{self:?} has no encoding of its own"),
        }
    }
}

fn three(rd: Reg, rn: Reg, rm: Reg) -> u32 {
    at(rn, 16) | at(rd, 8) | at(rm, 0)
}

fn field(rd: Reg, rn: Reg, position: u32, last: u8) -> u32 {
    at(rn, 16) | at(rd, 8) | imm5(position) | u32::from(last)
}

fn data_processing(opcode: u32, rd: Reg, rn: Reg, operand: Operand) -> u32 {
    let operand = match operand {
        Operand::Imm(imm) => 0xf000_0000 | imm12(imm.field()),
        Operand::Reg(rm, shift) => 0xea00_0000 | imm5(shift.amount()) | (shift.kind() as u32) << 4 | at(rm, 0),
    };
    operand | opcode << 21 | at(rn, 16) | at(rd, 8)
}

fn narrow_access(is_load: bool, width: Width, rt: Reg, address: Address) -> Option<u32> {
    let is_signed = is_load && width.is_signed();
    match address {
        Address::Offset(base, offset @ 0..) if !is_signed && (offset as u32).is_multiple_of(width.bytes()) => {
            let (steps, load) = (offset as u32 / width.bytes(), bit(is_load, 11));
            if base == SP && width == Width::Word {
                return (steps < 256).then(|| 0x9000 | load | at(rt, 8) | steps);
            }
            let opcode = [0x7000, 0x8000, 0x6000][width.bytes().ilog2() as usize];
            (is_low(base) && steps < 32).then(|| opcode | load | steps << 6 | at(base, 3) | at(rt, 0))
        }
        Address::Indexed(base, index, 0) if all_low(&[base, index]) => {
            let opcode = match is_signed {
                true => 3 + 4 * width.bytes().ilog2(),
                false => 2 - width.bytes().ilog2() + bit(is_load, 2),
            };
            Some(0x5000 | opcode << 9 | at(index, 6) | at(base, 3) | at(rt, 0))
        }
        _ => None,
    }
}

fn wide_access(is_load: bool, width: Width, rt: Reg, address: Address) -> u32 {
    let short = |offset: i32, is_before, updates| {
        debug_assert!(offset.unsigned_abs() < 256);
        0x800 | bit(is_before, 10) | bit(offset >= 0, 9) | bit(updates, 8) | offset.unsigned_abs()
    };
    let (base, mode) = match address {
        Address::Offset(PC, offset) => (PC, bit(offset >= 0, 23) | offset.unsigned_abs()),
        Address::Offset(base, offset @ 0..=4095) => (base, 1 << 23 | offset as u32),
        Address::Offset(base, offset) => (base, short(offset, true, false)),
        Address::Indexed(base, index, shift) => (base, u32::from(shift) << 4 | at(index, 0)),
        Address::Update { base, step, is_before, .. } => (base, short(step.into(), is_before, true)),
        Address::Stack(_) => unreachable!("the frame is finished"),
    };
    let kind = bit(is_load && width.is_signed(), 24) | width.bytes().ilog2() << 21 | bit(is_load, 20);
    0xf800_0000 | kind | at(base, 16) | at(rt, 12) | mode
}

fn float_access(is_load: bool, width: Width, rt: Reg, address: Address) -> u32 {
    let mode = match address {
        Address::Offset(base, offset) => 0xed00_0a00 | at(base, 16) | word_offset(offset),
        Address::Update { base, .. } => 0xeca0_0a00 | at(base, 16) | (width.bytes() / 4),
        _ => unreachable!("a float access has no such address"),
    };
    mode | bit(is_load, 20) | bit(width == Width::Double, 8) | float_d(rt)
}

/// Low registers, and `extra`.
fn narrow_list(regs: RegSet, extra: Reg) -> Option<u32> {
    let low = (regs - RegSet::of(extra)).0;
    (low < 256).then(|| bit(regs.contains(extra), 8) | low as u32)
}

fn wide_list(regs: RegSet, several: u32, single: u32, floats: u32) -> u32 {
    let first = regs.first().expect("an empty list");
    match regs.len() {
        units if first.is_float() => floats | float_d(first) | units,
        1 => single | at(first, 12),
        _ => several | regs.0 as u32,
    }
}

/// `b.w` or `bl`, to a distance from the program counter.
pub fn long_branch(links: bool, distance: i32) -> u32 {
    let (bits, sign) = (distance as u32, u32::from(distance < 0));
    let [j1, j2] = [23, 22].map(|position| !(bits >> position ^ sign) & 1);
    0xf000_9000 | bit(links, 14) | sign << 26 | (bits >> 12 & 0x3ff) << 16 | j1 << 13 | j2 << 11 | bits >> 1 & 0x7ff
}

pub fn wide_conditional_branch(cond: Cond, distance: i32) -> u32 {
    let bits = distance as u32;
    let high = bit(distance < 0, 26) | (cond as u32) << 22 | (bits >> 12 & 0x3f) << 16;
    0xf000_8000 | high | (bits >> 18 & 1) << 13 | (bits >> 19 & 1) << 11 | bits >> 1 & 0x7ff
}
