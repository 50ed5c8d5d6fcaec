//! Instructions in GNU syntax, under the aliases that disassemblers prefer.

use std::fmt::{self, Display};

use minicc_codegen::emit::{Names, Printer};
use minicc_codegen::machine::{AsmOperand, Callee, Reg, SymbolOffset};
use minicc_ir::low_bits;

use super::*;

/// A register under one of its names.
#[derive(Clone, Copy)]
struct Named(u8, Reg);

impl Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const W: &str = "w0 w1 w2 w3 w4 w5 w6 w7 w8 w9 w10w11w12w13w14w15w16w17w18w19w20w21w22w23w24w25w26w27w28w29w30";
        const X: &str = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10x11x12x13x14x15x16x17x18x19x20x21x22x23x24x25x26x27x28x29x30";
        let (Self(letter, reg), at) = (*self, 3 * self.1.number() as usize);
        let name = at..at + 2 + usize::from(reg.number() >= 10);
        match (letter, reg) {
            (b'x', SP) => f.write_str("sp"),
            (_, ZR) => write!(f, "{}zr", char::from(letter)),
            (b'w', _) if at < W.len() => f.write_str(&W[name]),
            (b'x', _) if at < X.len() => f.write_str(&X[name]),
            _ => write!(f, "{}{}", char::from(letter), reg.number()),
        }
    }
}

fn general(size: Size, reg: Reg) -> Named {
    Named(b"wx"[size as usize], reg)
}

fn x(reg: Reg) -> Named {
    Named(b'x', reg)
}

fn float(size: Size, reg: Reg) -> Named {
    Named(b"sd"[size as usize], reg)
}

fn transferred(what: Transferred, reg: Reg) -> Named {
    match what.is_float {
        true => Named(b"bhsdq"[what.bytes_log2 as usize], reg),
        false => general(what.signed.unwrap_or(if what.bytes_log2 == 3 { Size::X } else { Size::W }), reg),
    }
}

impl Display for Extend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw"][*self as usize])
    }
}

fn operand(size: Size, operand: Operand) -> impl Display {
    fmt::from_fn(move |f| match operand {
        Operand::Imm(imm) if imm.is_shifted() => write!(f, "#{}, lsl #12", imm.value() >> 12),
        Operand::Imm(imm) => write!(f, "#{}", imm.value()),
        Operand::Mask(mask) => write!(f, "#{:#x}", mask.value(size)),
        Operand::Shifted(reg, Shift::Lsl, 0) | Operand::Extended(reg, Extend::Uxtx, 0) => general(size, reg).fmt(f),
        Operand::Shifted(reg, shift, amount) => {
            write!(f, "{}, {} #{amount}", general(size, reg), ["lsl", "lsr", "asr", "ror"][shift as usize])
        }
        Operand::Extended(reg, extend, 0) => write!(f, "{}, {extend}", general(Size::W, reg)),
        Operand::Extended(reg, extend, amount) => write!(f, "{}, {extend} #{amount}", general(Size::W, reg)),
    })
}

fn in_page(names: Names, symbol: SymbolOffset, via: Via) -> impl Display {
    let part = ["lo12", "got_lo12", "gottprel_lo12", "tlsdesc_lo12", "tprel_hi12", "tprel_lo12_nc"][via as usize];
    fmt::from_fn(move |f| write!(f, ":{part}:{}", names.address(symbol)))
}

fn address(names: Names, address: Address, bytes_log2: u8) -> impl Display {
    fmt::from_fn(move |f| match address {
        Address::Offset(base, 0) => write!(f, "[{}]", x(base)),
        Address::Offset(base, offset) => write!(f, "[{}, #{offset}]", x(base)),
        Address::Indexed { base, index, extend, is_scaled } => match (extend, is_scaled) {
            (Extend::Uxtx, false) => write!(f, "[{}, {}]", x(base), x(index)),
            (Extend::Uxtx, true) => write!(f, "[{}, {}, lsl #{bytes_log2}]", x(base), x(index)),
            (_, false) => write!(f, "[{}, {}, {extend}]", x(base), general(Size::W, index)),
            (_, true) => write!(f, "[{}, {}, {extend} #{bytes_log2}]", x(base), general(Size::W, index)),
        },
        Address::InPage(page, symbol, via) => write!(f, "[{}, {}]", x(page), in_page(names, symbol, via)),
        Address::Writeback { base, step, is_pre_indexed: true, .. } => write!(f, "[{}, #{step}]!", x(base)),
        Address::Writeback { base, step, .. } => write!(f, "[{}], #{step}", x(base)),
        Address::Stack(_) => unreachable!("`finish` resolves stack addresses"),
    })
}

macro_rules! line {
    ($out:expr, $($text:tt)*) => { writeln!($out, "\t{}", format_args!($($text)*)) };
}

pub(super) fn print(inst: &Inst, out: &mut Printer) {
    let names = out.names;
    match *inst {
        Inst::Alu { op, size, to, a, b } => alu(out, op, size, [to, a], b),
        Inst::Binary { op, size, to, a, b } => {
            line!(out, "{}\t{}, {}, {}", op.name(), general(size, to), general(size, a), general(size, b));
        }
        Inst::Unary { op, size, to, from } => {
            line!(out, "{}\t{}, {}", op.name(), general(size, to), general(size, from))
        }
        Inst::Multiply { op, size, to, a, b, sum } => {
            let [a, b] = [a, b].map(|reg| general(if op.is_long() { Size::W } else { size }, reg));
            match sum {
                ZR => line!(out, "{}\t{}, {a}, {b}", without_sum(op), general(size, to)),
                _ => line!(out, "{}\t{}, {a}, {b}, {}", op.name(), general(size, to), general(size, sum)),
            }
        }
        Inst::Field { signed, size, to, from, field } => bit_field(out, signed, size, [to, from], field),
        Inst::Insert { size, to, from, field: BitField { lsb, width, shift }, .. } => {
            let name = if shift == 0 { "bfxil" } else { "bfi" };
            line!(out, "{name}\t{}, {}, #{}, #{width}", general(size, to), general(size, from), lsb + shift);
        }
        Inst::Funnel { size, to, high, low, lsb } => match [to, high, low].map(|reg| general(size, reg)) {
            [to, from, _] if high == low => line!(out, "ror\t{to}, {from}, #{lsb}"),
            [to, high, low] => line!(out, "extr\t{to}, {high}, {low}, #{lsb}"),
        },
        Inst::Select { op, size, to, a, b, cond } => select(out, op, [to, a, b].map(|reg| general(size, reg)), cond),
        Inst::CompareIf { size, a, b, cond, otherwise } => match (general(size, a), b) {
            (a, SmallOperand::Reg(b)) => line!(out, "ccmp\t{a}, {}, #{otherwise}, {cond}", general(size, b)),
            (a, SmallOperand::Imm(b @ 0..)) => line!(out, "ccmp\t{a}, #{b}, #{otherwise}, {cond}"),
            (a, SmallOperand::Imm(b)) => line!(out, "ccmn\t{a}, #{}, #{otherwise}, {cond}", -b),
        },
        Inst::MoveWide { op, size, to, bits, chunk } => {
            match (op, general(size, to), u64::from(bits) << (16 * chunk)) {
                (WideMove::Keep, to, _) => line!(out, "movk\t{to}, #{bits}, lsl #{}", 16 * chunk),
                (WideMove::Zero, to, value) => line!(out, "mov\t{to}, #{value}"),
                (WideMove::Not, to, value) => line!(out, "mov\t{to}, #{}", -1 - value as i64 as i128),
            }
        }
        Inst::Page { to, symbol, via } => {
            line!(
                out,
                "adrp\t{}, {}{}",
                x(to),
                ["", ":got:", ":gottprel:", ":tlsdesc:"][via as usize],
                names.address(symbol)
            );
        }
        Inst::AddInPage { to, page, symbol, via } => {
            let shift = if via == Via::LocalExecHigh { ", lsl #12" } else { "" };
            line!(out, "add\t{}, {}, {}{shift}", x(to), x(page), in_page(names, symbol, via));
        }
        Inst::ThreadPointer { to } => line!(out, "mrs\t{}, tpidr_el0", x(to)),
        Inst::Load { what, to, address } => access(out, "ld", what, to, address),
        Inst::Store { what, from, address } => access(out, "st", what, from, address),
        Inst::LoadPair { what, to, address } => {
            pair(out, if what.signed.is_some() { "ldpsw" } else { "ldp" }, what, to, address)
        }
        Inst::StorePair { what, from, address } => pair(out, "stp", what, from, address),
        Inst::Ordered { op, bytes_log2, reg, base } => {
            let status = if op.is_load() || op == OrderedOp::StoreRelease { "" } else { "w16, " };
            let (width, reg) = (["b", "h", "", ""][bytes_log2 as usize], Named(b"wwwx"[bytes_log2 as usize], reg));
            line!(out, "{}{width}\t{status}{reg}, [{}]", op.name(), x(base));
        }
        Inst::Prefetch { hint, address: at } => {
            let name = if matches!(at, Address::Offset(_, offset) if offset < 0 || offset % 8 != 0) {
                "prfum"
            } else {
                "prfm"
            };
            let (kind, policy) = (if hint < 16 { "ld" } else { "st" }, ["keep", "strm"][hint as usize & 1]);
            line!(out, "{name}\tp{kind}l{}{policy}, {}", 1 + (hint >> 1 & 3), address(names, at, 3));
        }
        Inst::System(op) => line!(out, "{}", op.name()),
        Inst::Call { callee: Callee::Direct(symbol), .. } => line!(out, "bl\t{}", names.symbol(symbol)),
        Inst::Call { callee: Callee::Indirect(reg), .. } => line!(out, "blr\t{}", x(reg)),
        Inst::TailCall { callee: Callee::Direct(symbol), .. } => line!(out, "b\t{}", names.symbol(symbol)),
        Inst::TailCall { callee: Callee::Indirect(reg), .. } | Inst::JumpTo { address: reg, .. } => {
            line!(out, "br\t{}", x(reg))
        }
        Inst::CallResolver(symbol) => line!(out, ".tlsdesccall {}\n\tblr\tx1", names.address(symbol)),
        Inst::Asm { ref statement, .. } => out.inline_asm(statement, asm_operand),
        Inst::Jump(target) => line!(out, "b\t{}", names.label(target)),
        Inst::Branch { test, target, is_far: false } => branch(out, test, names.label(target)),
        Inst::Branch { test, target, is_far: true } => {
            branch(out, test.inverse(), ".+8");
            line!(out, "b\t{}", names.label(target));
        }
        Inst::Return(_) => line!(out, "ret"),
        _ => print_float(inst, out),
    }
}

fn print_float(inst: &Inst, out: &mut Printer) {
    match *inst {
        Inst::FloatBinary { op, size, to, a, b } => {
            line!(out, "{}\t{}, {}, {}", op.name(), float(size, to), float(size, a), float(size, b));
        }
        Inst::FloatUnary { op, size, to, from } => {
            line!(out, "{}\t{}, {}", op.name(), float(size, to), float(size, from))
        }
        Inst::Fused { op, size, to, a, b, sum } => {
            let [to, a, b, sum] = [to, a, b, sum].map(|reg| float(size, reg));
            line!(out, "{}\t{to}, {a}, {b}, {sum}", op.name());
        }
        Inst::FloatCompare { size, a, b: ZR } => line!(out, "fcmp\t{}, #0.0", float(size, a)),
        Inst::FloatCompare { size, a, b } => line!(out, "fcmp\t{}, {}", float(size, a), float(size, b)),
        Inst::FloatCompareIf { size, a, b, cond, otherwise } => {
            line!(out, "fccmp\t{}, {}, #{otherwise}, {cond}", float(size, a), float(size, b));
        }
        Inst::FloatSelect { size, to, a, b, cond } => {
            line!(out, "fcsel\t{}, {}, {}, {cond}", float(size, to), float(size, a), float(size, b));
        }
        Inst::FloatMove { size, to, value } => line!(out, "fmov\t{}, #{:?}", float(size, to), value.value()),
        Inst::Convert { op, int, float: size, to, from } => match op.gives_float() {
            true => line!(out, "{}\t{}, {}", op.name(), float(size, to), general(int, from)),
            false => line!(out, "{}\t{}, {}", op.name(), general(int, to), float(size, from)),
        },
        Inst::Fixed { op, to, from } => {
            line!(out, "{}", op.name().replace('D', &to.number().to_string()).replace('N', &from.number().to_string()));
        }
        Inst::FillVector { to, value } => value.print(to, out),
        Inst::Neon(neon) => neon.print(out),
        Inst::Fields(ref fields) => fields.print(x(fields.base), out),
        Inst::SetHighHalf { to, from, .. } => line!(out, "fmov\t{}.d[1], {}", Named(b'v', to), x(from)),
        _ => unreachable!("`finish` leaves no {inst:?}"),
    }
}

fn without_sum(op: MultiplyOp) -> &'static str {
    match op {
        MultiplyOp::Madd => "mul",
        MultiplyOp::Msub => "mneg",
        MultiplyOp::Smaddl => "smull",
        MultiplyOp::Smsubl => "smnegl",
        MultiplyOp::Umaddl => "umull",
        MultiplyOp::Umsubl => "umnegl",
    }
}

fn alu(out: &mut Printer, op: AluOp, size: Size, regs: [Reg; 2], second: Operand) {
    let ([to, a], b) = (regs.map(|reg| general(size, reg)), operand(size, second));
    match (op, regs, second) {
        (AluOp::Subs, [ZR, _], _) => line!(out, "cmp\t{a}, {b}"),
        (AluOp::Adds, [ZR, _], _) => line!(out, "cmn\t{a}, {b}"),
        (AluOp::Ands, [ZR, _], _) => line!(out, "tst\t{a}, {b}"),
        (AluOp::Sub, [_, ZR], _) => line!(out, "neg\t{to}, {b}"),
        (AluOp::Orn, [_, ZR], _) => line!(out, "mvn\t{to}, {b}"),
        (AluOp::Orr, [_, ZR], Operand::Mask(_) | Operand::Shifted(_, Shift::Lsl, 0)) => line!(out, "mov\t{to}, {b}"),
        (AluOp::Add, [SP, _] | [_, SP], Operand::Imm(Imm12::ZERO)) => line!(out, "mov\t{to}, {a}"),
        _ => {
            let names = ["add", "adds", "sub", "subs", "and", "orr", "eor", "ands", "bic", "orn", "eon", "bics"];
            line!(out, "{}\t{to}, {a}, {b}", names[op as usize]);
        }
    }
}

fn bit_field(out: &mut Printer, signed: bool, size: Size, regs: [Reg; 2], BitField { lsb, width, shift }: BitField) {
    let ([to, from], sign) = (regs.map(|reg| general(size, reg)), if signed { 's' } else { 'u' });
    let reaches_top = u32::from(lsb + width + shift) == size.bits();
    match (lsb, width, shift) {
        (_, _, 0) if reaches_top => line!(out, "{}\t{to}, {from}, #{lsb}", if signed { "asr" } else { "lsr" }),
        (0, ..) if reaches_top && !signed => line!(out, "lsl\t{to}, {from}, #{shift}"),
        (0, 8 | 16 | 32, 0) if signed => {
            line!(out, "sxt{}\t{to}, {}", ["b", "h", "w"][width as usize / 16], general(Size::W, regs[1]));
        }
        (_, _, 0) => line!(out, "{sign}bfx\t{to}, {from}, #{lsb}, #{width}"),
        _ => line!(out, "{sign}bfiz\t{to}, {from}, #{shift}, #{width}"),
    }
}

fn select(out: &mut Printer, op: SelectOp, [to, a, b]: [Named; 3], cond: Cond) {
    match op {
        SelectOp::Csinc if a.1 == ZR && b.1 == ZR => line!(out, "cset\t{to}, {}", cond.inverse()),
        SelectOp::Csinv if a.1 == ZR && b.1 == ZR => line!(out, "csetm\t{to}, {}", cond.inverse()),
        SelectOp::Csinc | SelectOp::Csinv | SelectOp::Csneg if a.1 == b.1 => {
            line!(out, "c{}\t{to}, {a}, {}", &op.name()[2..], cond.inverse());
        }
        _ => line!(out, "{}\t{to}, {a}, {b}, {cond}", op.name()),
    }
}

fn access(out: &mut Printer, direction: &str, what: Transferred, reg: Reg, at: Address) {
    let form = if matches!(at, Address::Offset(_, offset) if !what.scales(offset.into())) { "ur" } else { "r" };
    let width = match what.signed {
        _ if what.is_float => "",
        Some(_) => ["sb", "sh", "sw"][what.bytes_log2 as usize],
        None => ["b", "h", "", ""][what.bytes_log2 as usize],
    };
    let at = address(out.names, at, what.bytes_log2);
    line!(out, "{direction}{form}{width}\t{}, {at}", transferred(what, reg));
}

fn pair(out: &mut Printer, name: &str, what: Transferred, [first, second]: [Reg; 2], at: Address) {
    let at = address(out.names, at, what.bytes_log2);
    line!(out, "{name}\t{}, {}, {at}", transferred(what, first), transferred(what, second));
}

fn branch(out: &mut Printer, test: Test, target: impl Display) {
    let sense = |is_set: bool| if is_set { "nz" } else { "z" };
    match test {
        Test::Flags(cond) => line!(out, "b.{cond}\t{target}"),
        Test::Register { size, reg, is_nonzero } => {
            line!(out, "cb{}\t{}, {target}", sense(is_nonzero), general(size, reg))
        }
        Test::Bit { reg, bit, is_set } => {
            line!(out, "tb{}\t{}, #{bit}, {target}", sense(is_set), Named(b"wx"[bit as usize / 32], reg));
        }
    }
}

fn asm_operand(out: &mut Printer, operand: AsmOperand, modifier: Option<char>) {
    match operand {
        AsmOperand::Output { reg, .. } | AsmOperand::Input { reg, .. } if modifier == Some('a') => {
            write!(out, "[{}]", x(reg))
        }
        AsmOperand::Output { reg, .. } | AsmOperand::Input { reg, .. } => {
            let usual = if reg.is_float() { b'v' } else { b'x' };
            write!(out, "{}", Named(modifier.map_or(usual, |letter| letter as u8), reg));
        }
        AsmOperand::Memory(reg) => write!(out, "[{}]", x(reg)),
        AsmOperand::Number(0) if matches!(modifier, Some('w' | 'x')) => write!(out, "{}zr", modifier.unwrap_or('x')),
        AsmOperand::Number(number) if modifier == Some('w') => write!(out, "{}", number as u64 & low_bits(32)),
        AsmOperand::Number(number) => write!(out, "{number}"),
        AsmOperand::Tied(_) | AsmOperand::Address(_) => unreachable!("the printer spells these itself"),
    }
}
