//! Instructions in unified assembler syntax. `.w` marks the long form of an instruction that also has a short one.

use std::fmt::{self, Display};

use minicc_codegen::emit::Printer;
use minicc_codegen::machine::{AsmOperand, Callee, Reg, RegSet};

use super::instruction::is_narrow_literal;
use super::*;

pub fn core_name(reg: Reg) -> &'static str {
    const NAMES: [&str; 16] =
        ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "sp", "lr", "pc"];
    NAMES[reg.number() as usize]
}

/// A register of either bank, and whether a float one is taken as a D register.
#[derive(Clone, Copy)]
struct Named(Reg, bool);

impl Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self(reg, _) if !reg.is_float() => f.write_str(core_name(reg)),
            Self(reg, true) => write!(f, "d{}", reg.number() / 2),
            Self(reg, false) => write!(f, "s{}", reg.number()),
        }
    }
}

/// A float register in it stands for a D register.
pub fn register_list(regs: RegSet) -> impl Display {
    fmt::from_fn(move |f| {
        let mut separator = "{";
        for reg in regs.iter().filter(|reg| !reg.is_float() || reg.number() % 2 == 0) {
            write!(f, "{}{}", std::mem::replace(&mut separator, ", "), Named(reg, true))?;
        }
        f.write_str("}")
    })
}

struct Number(i64);

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0 < 4096 { write!(f, "#{}", self.0) } else { write!(f, "#{:#x}", self.0) }
    }
}

fn number(value: impl Into<i64>) -> Number {
    Number(value.into())
}

/// Nothing for no shift, and otherwise a comma first.
impl Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if *self == Self::NONE { Ok(()) } else { write!(f, ", {} #{}", self.kind().name(), self.amount()) }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Imm(imm) => number(imm.value()).fmt(f),
            Self::Reg(reg, shift) => write!(f, "{}{shift}", core_name(reg)),
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Offset(base, 0) => write!(f, "[{}]", core_name(base)),
            Self::Offset(base, offset) => write!(f, "[{}, #{offset}]", core_name(base)),
            Self::Indexed(base, index, shift) => {
                write!(f, "[{}, {}{}]", core_name(base), core_name(index), Shift::left(shift.into()))
            }
            Self::Update { base, step, is_before: true, .. } => write!(f, "[{}, #{step}]!", core_name(base)),
            Self::Update { base, step, .. } => write!(f, "[{}], #{step}", core_name(base)),
            Self::Stack(_) => unreachable!("the frame is finished"),
        }
    }
}

impl Inst {
    /// Writes a line: the pieces of the mnemonic, the flag and condition suffixes, `suffix`, and the operands.
    fn line(&self, out: &mut Printer, mnemonic: &[&str], suffix: &str, operands: &[&dyn Display]) {
        let piece = |index| mnemonic.get(index).copied().unwrap_or("");
        let flags = if self.sets_flags { "s" } else { "" };
        write!(out, "\t{}{}{flags}{}{suffix}", piece(0), piece(1), self.cond.name());
        for (index, operand) in operands.iter().enumerate() {
            write!(out, "{}{operand}", if index == 0 { "\t" } else { ", " });
        }
        writeln!(out);
    }

    pub(super) fn write_text(&self, out: &mut Printer) {
        let (names, r) = (out.names, |reg| Named(reg, false));
        let is_narrow = self.is_narrow();
        let w = if is_narrow { "" } else { ".w" };
        let precision = |double| if double { ".f64" } else { ".f32" };
        let either = |condition, if_true, if_false| if condition { if_true } else { if_false };
        macro_rules! line {
            ($($mnemonic:expr),+; $suffix:expr $(; $($operand:expr),+)?) => {
                self.line(out, &[$($mnemonic),+], $suffix, &[$($(&$operand),+)?])
            };
        }
        match self.op {
            Op::Alu { op, rd, rn, operand } => {
                let is_sum = matches!(op, AluOp::Add | AluOp::Sub) && operand.plain().is_some();
                let has_three = op == AluOp::Rsb || is_sum && self.narrow_bits().is_some_and(|bits| bits < 0x2000);
                match is_narrow && rd == rn && !has_three {
                    true => line!(op.name(); ""; r(rd), operand),
                    false => line!(op.name(); either(op == AluOp::Orn, "", w); r(rd), r(rn), operand),
                }
            }
            Op::Move { op: MoveOp::Mov, rd, operand: Operand::Reg(rm, shift) } if shift != Shift::NONE => {
                line!(shift.kind().name(); w; r(rd), r(rm), number(shift.amount()))
            }
            Op::Move { op, rd, operand } => line!(op.name(); w; r(rd), operand),
            Op::Compare { op, rn, operand } => line!(op.name(); w; r(rn), operand),
            Op::AddWide { rd, rn, imm } => {
                line!(either(imm.value() < 0, "subw", "addw"); ""; r(rd), r(rn), number(imm.value().abs()))
            }
            Op::MoveWide { rd, imm } => line!("movw"; ""; r(rd), number(imm)),
            Op::MoveTop { rd, imm, .. } => line!("movt"; ""; r(rd), number(imm)),
            Op::Shift { kind, rd, rm, .. } if is_narrow => line!(kind.name(); ""; r(rd), r(rm)),
            Op::Shift { kind, rd, rn, rm } => line!(kind.name(); w; r(rd), r(rn), r(rm)),
            Op::Extend { op, rd, addend, rm, rotation } => {
                let source = Operand::Reg(rm, Shift::new(ShiftKind::Ror, rotation.into()));
                let (kind, size) = op.name().split_at(3);
                match addend {
                    Some(addend) => line!(kind, either(size == "b", "ab", "ah"); ""; r(rd), r(addend), source),
                    None => line!(op.name(); w; r(rd), source),
                }
            }
            Op::ExtractField { signed, rd, rn, lsb, width } => {
                line!(either(signed, "sbfx", "ubfx"); ""; r(rd), r(rn), number(lsb), number(width))
            }
            Op::InsertField { rd, rn: Some(rn), lsb, width, .. } => {
                line!("bfi"; ""; r(rd), r(rn), number(lsb), number(width))
            }
            Op::InsertField { rd, lsb, width, .. } => line!("bfc"; ""; r(rd), number(lsb), number(width)),
            Op::Saturate { signed, rd, bits, rn, shift } => {
                line!(either(signed, "ssat", "usat"); ""; r(rd), number(bits), Operand::Reg(rn, shift))
            }
            Op::Unary { op: op @ (UnaryOp::Clz | UnaryOp::Rbit), rd, rm } => line!(op.name(); ""; r(rd), r(rm)),
            Op::Unary { op, rd, rm } => line!(op.name(); w; r(rd), r(rm)),
            Op::Product { op, rd, rn, rm } => line!(op.name(); ""; r(rd), r(rn), r(rm)),
            Op::Lanes { op, rd, rn, rm } => line!(op.name(); ""; r(rd), r(rn), r(rm)),
            Op::Accumulate { op, rd, rn, rm, addend } => line!(op.name(); ""; r(rd), r(rn), r(rm), r(addend)),
            Op::Long { op, results: [low, high], rn, rm, .. } => line!(op.name(); ""; r(low), r(high), r(rn), r(rm)),

            Op::Memory { is_load, width, rt, address, .. } if width.is_float() => {
                let rt = Named(rt, width == Width::Double);
                match address {
                    Address::Update { base, .. } => {
                        line!(either(is_load, "vldmia", "vstmia"); ""; format_args!("{}!, {{{rt}}}", r(base)))
                    }
                    _ => line!(either(is_load, "vldr", "vstr"); ""; rt, address),
                }
            }
            Op::Memory { is_load, width, rt, address, .. } => {
                let has_short_form = matches!(address, Address::Offset(_, 0..) | Address::Indexed(..));
                let size = size_suffix(width, is_load);
                line!(either(is_load, "ldr", "str"), size; either(has_short_form, w, ""); r(rt), address)
            }
            Op::Pair { is_load, rt, address } => {
                line!(either(is_load, "ldrd", "strd"); ""; r(rt[0]), r(rt[1]), address)
            }
            Op::Multiple { is_load, base, rt } => {
                line!(either(is_load, "ldm", "stm"); ""; format_args!("{}!, {{{}}}", r(base), r(rt)))
            }
            Op::Push(regs) | Op::Pop(regs) => {
                let is_push = matches!(self.op, Op::Push(_));
                match regs.first().expect("an empty list") {
                    first if first.is_float() => line!(either(is_push, "vpush", "vpop"); ""; register_list(regs)),
                    only if regs.len() == 1 && !is_narrow => {
                        line!(either(is_push, "str", "ldr"); ""; r(only), either(is_push, "[sp, #-4]!", "[sp], #4"))
                    }
                    _ => line!(either(is_push, "push", "pop"); w; register_list(regs)),
                }
            }
            Op::LoadExclusive { width, rt, base } => {
                line!("ldrex", size_suffix(width, false); ""; exclusive_operands(width, rt, base))
            }
            Op::StoreExclusive { width, status, rt, base } => {
                line!("strex", size_suffix(width, false); ""; r(status), exclusive_operands(width, rt, base))
            }
            Op::Preload(address) => line!("pld"; ""; address),
            Op::ThreadPointer(rd) => line!("mrc"; ""; "p15, #0", r(rd), "c13, c0, #3"),
            Op::Fixed(op) => line!(op.name(); ""),

            Op::FloatUnary { op, double, rd, rm } => {
                line!(op.name(); precision(double); Named(rd, double), Named(rm, double))
            }
            Op::FloatBinary { op, double, rd, rn, rm, .. } => {
                line!(op.name(); precision(double); Named(rd, double), Named(rn, double), Named(rm, double))
            }
            Op::FloatConstant { double, rd, imm } => {
                line!("vmov"; precision(double); Named(rd, double), format_args!("#{:?}", imm.value()))
            }
            Op::FloatCompare { double, rn, rm } => {
                match rm {
                    Some(rm) => line!("vcmp"; precision(double); Named(rn, double), Named(rm, double)),
                    None => line!("vcmp"; precision(double); Named(rn, double), "#0"),
                }
                line!("vmrs"; ""; "APSR_nzcv, fpscr");
            }
            Op::Convert { op, rd, rm } => {
                let (to, from) = (op.name().starts_with(".f64"), op.name().ends_with(".f64"));
                line!("vcvt"; op.name(); Named(rd, to), Named(rm, from))
            }
            Op::MoveSingle { to_core: true, core, float } => line!("vmov"; ""; r(core), r(float)),
            Op::MoveSingle { core, float, .. } => line!("vmov"; ""; r(float), r(core)),
            Op::MoveDouble { to_core: true, core, float } => {
                line!("vmov"; ""; r(core[0]), r(core[1]), Named(float, true))
            }
            Op::MoveDouble { core, float, .. } => line!("vmov"; ""; Named(float, true), r(core[0]), r(core[1])),

            Op::LoadLiteral { width, rt, place, reach, .. } => {
                let suffix = either(width.is_float() || is_narrow_literal(width, rt, reach), "", ".w");
                line!(either(width.is_float(), "vldr", "ldr"); suffix; Named(rt, width == Width::Double), names.label(place))
            }
            Op::Call(ref call) => match call.callee {
                Callee::Direct(symbol) => line!("bl"; ""; names.symbol(symbol)),
                Callee::Indirect(reg) => line!("blx"; ""; r(reg)),
            },
            Op::Exit(_, callee) => match callee.unwrap_or(Callee::Indirect(LR)) {
                Callee::Direct(symbol) => line!("b"; ".w"; names.symbol(symbol)),
                Callee::Indirect(reg) => line!("bx"; ""; r(reg)),
            },
            Op::Branch { cond, target, reach } => {
                line!("b", cond.name(); either(reach == Reach::Narrow, "", ".w"); names.label(target))
            }
            Op::BranchOnZero { cond, rn, target, .. } => {
                line!(either(cond == Cond::Eq, "cbz", "cbnz"); ""; r(rn), names.label(target))
            }
            Op::Table(ref table) => jump_table(out, table),
            Op::TableLoad { base, index, .. } => line!("ldr"; ".w"; "pc", Address::Indexed(base, index, 2)),
            Op::ComputedJump { rm, .. } => line!("mov"; ""; "pc", r(rm)),
            Op::IfThen { first, mask } => {
                let letter = |bit: u32| either((mask >> bit ^ first as u8) & 1 == 0, "t", "e");
                let letters: String = (mask.trailing_zeros() + 1..4).rev().map(letter).collect();
                line!("it", &letters; ""; first.name())
            }
            Op::Asm(ref statement) => out.inline_asm(statement, asm_operand),
            Op::Align => writeln!(out, "\t.p2align\t2"),
            Op::Data(literal) => data(out, literal),
            Op::Unwind(step) => writeln!(out, "\t{step}"),
            Op::Unreachable => {}
            Op::StackAddress { .. } | Op::Atomic(_) | Op::ProbeStack(_) => unreachable!("{self:?} is expanded first"),
        }
    }
}

fn size_suffix(width: Width, extends: bool) -> &'static str {
    let suffix = ["b", "sb", "h", "sh", "", "", "d"][width as usize];
    if extends { suffix } else { suffix.trim_start_matches('s') }
}

fn exclusive_operands(width: Width, rt: [Reg; 2], base: Reg) -> impl Display {
    fmt::from_fn(move |f| {
        rt[..width.words()].iter().try_for_each(|&reg| write!(f, "{}, ", core_name(reg)))?;
        Address::Offset(base, 0).fmt(f)
    })
}

fn asm_operand(out: &mut Printer, operand: AsmOperand, modifier: Option<char>) {
    match operand {
        AsmOperand::Output { reg, ty, .. } | AsmOperand::Input { reg, ty, .. } if modifier != Some('a') => {
            write!(out, "{}", Named(reg, ty.bits() == 64 || modifier == Some('P')));
        }
        AsmOperand::Memory(reg) if modifier == Some('m') => write!(out, "{}", core_name(reg)),
        AsmOperand::Output { reg, .. } | AsmOperand::Input { reg, .. } | AsmOperand::Memory(reg) => {
            write!(out, "{}", Address::Offset(reg, 0));
        }
        AsmOperand::Number(value) if modifier == Some('B') => write!(out, "{}", !value),
        AsmOperand::Number(value) if modifier == Some('L') => write!(out, "{}", value as u16),
        AsmOperand::Number(value) => write!(out, "#{value}"),
        AsmOperand::Tied(_) | AsmOperand::Address(_) => unreachable!("the printer spells these"),
    }
}

fn jump_table(out: &mut Printer, table: &Table) {
    let (names, index) = (out.names, core_name(table.index));
    let targets = &out.offsets.tables[table.number as usize].targets;
    let (jump, after, directive) = match table.form {
        TableForm::Bytes => ("tbb\t[pc", "]", Some(".byte")),
        TableForm::Halves => ("tbh\t[pc", ", lsl #1]", Some(".short")),
        TableForm::Branches => ("add\tpc", "\n\tnop", None),
    };
    writeln!(out, "\t{jump}, {index}{after}");
    if let Some(directive) = directive {
        for &target in targets {
            match table.relay(target) {
                Some(distance) => writeln!(out, "\t{directive}\t{}", distance / 2),
                None => writeln!(out, "\t{directive}\t({}-{}-4)/2", names.label(target), names.label(table.start)),
            }
        }
        if table.form == TableForm::Bytes && targets.len() % 2 == 1 {
            writeln!(out, "\t.byte\t0");
        }
    }
    for &target in directive.map_or(targets, |_| &table.relays) {
        writeln!(out, "\tb.w\t{}", names.label(target));
    }
}

fn data(out: &mut Printer, literal: Literal) {
    let names = out.names;
    match literal {
        Literal::Word(word) => writeln!(out, "\t.word\t{word:#x}"),
        Literal::DoubleWord([low, high]) => writeln!(out, "\t.word\t{low:#x}, {high:#x}"),
        Literal::Symbol(target, reference, anchor) => {
            let (target, anchor) = (names.address(target), names.label(anchor));
            let entry = match reference {
                Reference::Absolute => return writeln!(out, "\t.word\t{target}"),
                Reference::ThreadOffset => return writeln!(out, "\t.word\t{target}(TPOFF)"),
                Reference::Relative => return writeln!(out, "\t.word\t{target}-({anchor}+4)"),
                Reference::Got => "GOT_PREL",
                Reference::GotThreadOffset => "GOTTPOFF",
                Reference::GotThreadDescriptor => "TLSGD",
            };
            writeln!(out, "\t.word\t{target}({entry})+(.-({anchor}+4))");
        }
    }
}
