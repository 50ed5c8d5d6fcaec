//! Instructions as machine code, from section C4 of the Arm Architecture Reference Manual.

use minicc_codegen::emit::Encoder;
use minicc_codegen::machine::{Callee, Reg};
use minicc_ir::low_bits;
use object::elf::{self, RelocationType};

use super::*;

fn number(reg: Reg) -> u32 {
    if reg == ZR { 31 } else { reg.number() }
}

/// The `Rd`, `Rn` and `Rm` fields.
fn regs(d: Reg, n: Reg, m: Reg) -> u32 {
    number(m) << 16 | number(n) << 5 | number(d)
}

/// In a field that an instruction does not have.
const NO_REG: Reg = Reg::physical(0);

fn sf(size: Size) -> u32 {
    (size as u32) << 31
}

/// `sf` together with the `N` bit of the bit-field instructions.
fn sf_n(size: Size) -> u32 {
    sf(size) | ftype(size)
}

fn ftype(size: Size) -> u32 {
    (size as u32) << 22
}

fn signed_field(value: i64, bits: u32) -> u32 {
    debug_assert!((-1 << (bits - 1)..1 << (bits - 1)).contains(&value), "{value} does not fit {bits} bits");
    value as u32 & low_bits(bits) as u32
}

pub(super) fn encode(inst: &Inst, out: &mut Encoder) {
    let word = match *inst {
        Inst::Alu { op, size, to, a, b } => sf(size) | alu(op, b) | regs(to, a, NO_REG),
        Inst::Binary { op, size, to, a, b } => op as u32 | sf(size) | regs(to, a, b),
        Inst::Unary { op, size, to, from } => {
            let whole = u32::from(op == UnaryOp::Rev && size == Size::X) << 10;
            op as u32 | sf(size) | whole | regs(to, from, NO_REG)
        }
        Inst::Multiply { op, size, to, a, b, sum } => op as u32 | sf(size) | number(sum) << 10 | regs(to, a, b),
        Inst::Field { signed, size, to, from, field } => {
            (if signed { 0x1300_0000 } else { 0x5300_0000 }) | bit_field(size, field) | regs(to, from, NO_REG)
        }
        Inst::Insert { size, to, from, field, .. } => 0x3300_0000 | bit_field(size, field) | regs(to, from, NO_REG),
        Inst::Funnel { size, to, high, low, lsb } => {
            0x1380_0000 | sf_n(size) | u32::from(lsb) << 10 | regs(to, high, low)
        }
        Inst::Select { op, size, to, a, b, cond } => op as u32 | sf(size) | (cond as u32) << 12 | regs(to, a, b),
        Inst::CompareIf { size, a, b, cond, otherwise } => {
            let second = match b {
                SmallOperand::Reg(b) => 1 << 30 | number(b) << 16,
                SmallOperand::Imm(b) => u32::from(b >= 0) << 30 | u32::from(b.unsigned_abs()) << 16 | 1 << 11,
            };
            0x3a40_0000 | sf(size) | second | (cond as u32) << 12 | number(a) << 5 | u32::from(otherwise)
        }
        Inst::MoveWide { op, size, to, bits, chunk } => {
            0x1280_0000 | sf(size) | (op as u32) << 29 | u32::from(chunk) << 21 | u32::from(bits) << 5 | number(to)
        }
        Inst::Page { to, symbol, via } => {
            let kind = match via {
                Via::Got => elf::R_AARCH64_ADR_GOT_PAGE,
                Via::InitialExec => elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21,
                Via::Descriptor => elf::R_AARCH64_TLSDESC_ADR_PAGE21,
                _ => elf::R_AARCH64_ADR_PREL_PG_HI21,
            };
            out.relocate(kind, symbol);
            0x9000_0000 | number(to)
        }
        Inst::AddInPage { to, page, symbol, via } => {
            let kind = match via {
                Via::Descriptor => elf::R_AARCH64_TLSDESC_ADD_LO12,
                Via::LocalExecHigh => elf::R_AARCH64_TLSLE_ADD_TPREL_HI12,
                Via::LocalExecLow => elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC,
                _ => elf::R_AARCH64_ADD_ABS_LO12_NC,
            };
            out.relocate(kind, symbol);
            0x9100_0000 | u32::from(via == Via::LocalExecHigh) << 22 | regs(to, page, NO_REG)
        }
        Inst::ThreadPointer { to } => 0xd53b_d040 | number(to),
        Inst::Load { what, to, address } => access(what, true) | addressing(what, address, out) | number(to),
        Inst::Store { what, from, address } => access(what, false) | addressing(what, address, out) | number(from),
        Inst::Prefetch { hint, address } => {
            0xf880_0000 | addressing(Transferred::whole(Class::General), address, out) | u32::from(hint)
        }
        Inst::LoadPair { what, to, address } => pair(what, to, address) | 1 << 22,
        Inst::StorePair { what, from, address } => pair(what, from, address),
        Inst::Ordered { op, bytes_log2, reg, base } => {
            op as u32 | u32::from(bytes_log2) << 30 | regs(reg, base, NO_REG)
        }
        Inst::System(op) => op as u32,
        Inst::Call { callee: Callee::Direct(symbol), .. } => {
            out.relocate(elf::R_AARCH64_CALL26, symbol.into());
            0x9400_0000
        }
        Inst::TailCall { callee: Callee::Direct(symbol), .. } => {
            out.relocate(elf::R_AARCH64_JUMP26, symbol.into());
            0x1400_0000
        }
        Inst::Call { callee: Callee::Indirect(reg), .. } => 0xd63f_0000 | number(reg) << 5,
        Inst::TailCall { callee: Callee::Indirect(reg), .. } | Inst::JumpTo { address: reg, .. } => {
            0xd61f_0000 | number(reg) << 5
        }
        Inst::CallResolver(symbol) => {
            out.relocate(elf::R_AARCH64_TLSDESC_CALL, symbol);
            0xd63f_0020
        }
        // Only a blank one gets here.
        Inst::Asm { .. } => return,
        Inst::Jump(target) => jump(out.distance(target)),
        Inst::Branch { test, target, is_far: false } => branch(test, out.distance(target)),
        Inst::Branch { test, target, is_far: true } => {
            out.code(&branch(test.inverse(), 8).to_le_bytes());
            jump(out.distance(target))
        }
        Inst::Return(_) => 0xd65f_03c0,
        _ => float(inst),
    };
    out.code(&word.to_le_bytes());
}

fn float(inst: &Inst) -> u32 {
    match *inst {
        Inst::FloatBinary { op, size, to, a, b } => op as u32 | ftype(size) | regs(to, a, b),
        Inst::FloatUnary { op, size, to, from } => op as u32 | ftype(size) | regs(to, from, NO_REG),
        Inst::Fused { op, size, to, a, b, sum } => op as u32 | ftype(size) | number(sum) << 10 | regs(to, a, b),
        Inst::FloatCompare { size, a, b: ZR } => 0x1e20_2008 | ftype(size) | number(a) << 5,
        Inst::FloatCompare { size, a, b } => 0x1e20_2000 | ftype(size) | regs(NO_REG, a, b),
        Inst::FloatCompareIf { size, a, b, cond, otherwise } => {
            0x1e20_0400 | ftype(size) | (cond as u32) << 12 | regs(NO_REG, a, b) | u32::from(otherwise)
        }
        Inst::FloatSelect { size, to, a, b, cond } => 0x1e20_0c00 | ftype(size) | (cond as u32) << 12 | regs(to, a, b),
        Inst::FloatMove { size, to, value } => 0x1e20_1000 | ftype(size) | value.encoding() << 13 | number(to),
        Inst::Convert { op, int, float, to, from } => op as u32 | sf(int) | ftype(float) | regs(to, from, NO_REG),
        Inst::Fixed { op: op @ FixedOp::MoveVector, to, from } => op as u32 | regs(to, from, from),
        Inst::Fixed { op, to, from } => op as u32 | regs(to, from, NO_REG),
        Inst::FillVector { to, value } => value.encode(to),
        Inst::Neon(neon) => neon.encode(),
        Inst::Fields(ref fields) => fields.encode(),
        Inst::SetHighHalf { to, from, .. } => 0x9eaf_0000 | regs(to, from, NO_REG),
        _ => unreachable!("`finish` leaves no {inst:?}"),
    }
}

fn alu(op: AluOp, second: Operand) -> u32 {
    let (opc, inverts) = (op as u32 % 4, op as u32 / 8);
    let form = match second {
        Operand::Imm(imm) => 0x1100_0000 | imm.encoding() << 10,
        Operand::Mask(mask) => 0x1200_0000 | mask.encoding() << 10,
        Operand::Extended(reg, extend, amount) => {
            0x0b20_0000 | number(reg) << 16 | (extend as u32) << 13 | u32::from(amount) << 10
        }
        Operand::Shifted(reg, shift, amount) => {
            let class = if op.is_arithmetic() { 0x0b00_0000 } else { 0x0a00_0000 | inverts << 21 };
            class | (shift as u32) << 22 | number(reg) << 16 | u32::from(amount) << 10
        }
    };
    opc << 29 | form
}

fn bit_field(size: Size, BitField { lsb, width, shift }: BitField) -> u32 {
    let immr = (size.bits() + u32::from(lsb) - u32::from(shift)) % size.bits();
    sf_n(size) | immr << 16 | u32::from(lsb + width - 1) << 10
}

fn access(what: Transferred, is_load: bool) -> u32 {
    let opc = match what.signed {
        Some(size) => 3 - size as u32,
        None => u32::from(what.bytes_log2 == 4) << 1 | u32::from(is_load),
    };
    0x3800_0000 | u32::from(what.bytes_log2 % 4) << 30 | u32::from(what.is_float) << 26 | opc << 22
}

fn addressing(what: Transferred, address: Address, out: &mut Encoder) -> u32 {
    const SCALED: u32 = 1 << 24;
    let (base, mode) = match address {
        Address::Offset(base, offset) if what.scales(offset.into()) => {
            (base, SCALED | (offset as u32 >> what.bytes_log2) << 10)
        }
        Address::Offset(base, offset) => (base, signed_field(offset.into(), 9) << 12),
        Address::Indexed { base, index, extend, is_scaled } => {
            (base, 0x20_0800 | number(index) << 16 | (extend as u32) << 13 | u32::from(is_scaled) << 12)
        }
        Address::InPage(page, symbol, via) => {
            out.relocate(in_page_relocation(via, what.bytes_log2), symbol);
            (page, SCALED)
        }
        Address::Writeback { base, step, is_pre_indexed, .. } => {
            (base, signed_field(step.into(), 9) << 12 | u32::from(is_pre_indexed) << 11 | 1 << 10)
        }
        Address::Stack(_) => unreachable!("`finish` resolves stack addresses"),
    };
    mode | number(base) << 5
}

fn in_page_relocation(via: Via, bytes_log2: u8) -> RelocationType {
    match (via, bytes_log2) {
        (Via::Got, _) => elf::R_AARCH64_LD64_GOT_LO12_NC,
        (Via::InitialExec, _) => elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,
        (Via::Descriptor, _) => elf::R_AARCH64_TLSDESC_LD64_LO12,
        (_, 0) => elf::R_AARCH64_LDST8_ABS_LO12_NC,
        (_, 1) => elf::R_AARCH64_LDST16_ABS_LO12_NC,
        (_, 2) => elf::R_AARCH64_LDST32_ABS_LO12_NC,
        (_, 3) => elf::R_AARCH64_LDST64_ABS_LO12_NC,
        _ => elf::R_AARCH64_LDST128_ABS_LO12_NC,
    }
}

fn pair(what: Transferred, [first, second]: [Reg; 2], address: Address) -> u32 {
    let (base, offset, mode) = match address {
        Address::Offset(base, offset) => (base, offset, 2),
        Address::Writeback { base, step, is_pre_indexed, .. } => {
            (base, step.into(), if is_pre_indexed { 3 } else { 1 })
        }
        _ => unreachable!("a pair has no {address:?}"),
    };
    let size = u32::from(what.bytes_log2 - 2);
    let opc = if what.is_float { size } else { size << 1 | u32::from(what.signed.is_some()) };
    let offset = signed_field(i64::from(offset) / what.bytes(), 7);
    0x2800_0000
        | opc << 30
        | u32::from(what.is_float) << 26
        | mode << 23
        | offset << 15
        | number(second) << 10
        | regs(first, base, NO_REG)
}

fn jump(distance: i64) -> u32 {
    0x1400_0000 | signed_field(distance / 4, 26)
}

fn branch(test: Test, distance: i64) -> u32 {
    let fixed = match test {
        Test::Flags(cond) => 0x5400_0000 | cond as u32,
        Test::Register { size, reg, is_nonzero } => 0x3400_0000 | sf(size) | u32::from(is_nonzero) << 24 | number(reg),
        Test::Bit { reg, bit, is_set } => {
            0x3600_0000 | u32::from(bit / 32) << 31 | u32::from(is_set) << 24 | u32::from(bit % 32) << 19 | number(reg)
        }
    };
    fixed | signed_field(distance / 4, test.distance_bits()) << 5
}
