//! Advanced SIMD instructions on whole registers, with their text and their encoding.

use minicc_codegen::emit::Printer;
use minicc_codegen::machine::{Reg, Role};
use minicc_ir::Type;

/// The binary logarithm of the bytes in a lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Lanes(pub u8);

impl Lanes {
    pub fn of(ty: Type) -> Self {
        Self(ty.lane().bits().ilog2() as u8 - 3)
    }

    pub fn bits(self) -> u32 {
        8 << self.0
    }

    fn wider(self) -> Self {
        Self(self.0 + 1)
    }

    fn whole(self) -> &'static str {
        ["16b", "8h", "4s", "2d"][usize::from(self.0)]
    }

    /// How an instruction that works on half a register names it.
    fn half(self, is_high: bool) -> &'static str {
        if is_high { self.whole() } else { ["8b", "4h", "2s"][usize::from(self.0)] }
    }

    fn letter(self) -> char {
        ['b', 'h', 's', 'd'][usize::from(self.0)]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Neon {
    pub op: NeonOp,
    /// The narrower, where there are two sizes.
    pub lanes: Lanes,
    /// For an operation that has both kinds.
    pub is_signed: bool,
    /// Whether the narrow lanes are the upper half of their register.
    pub is_high: bool,
    /// A shift, or the number of a lane or a byte.
    pub immediate: u8,
    pub to: Reg,
    /// What the result's register holds before, if that matters.
    pub into: Option<Reg>,
    pub a: Reg,
    pub b: Option<Reg>,
}

/// The sizes of an operation's operands, and how its lanes are encoded.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Same,
    /// Against zero.
    Zero,
    Bytes,
    Float,
    /// Narrow sources and a wide result.
    Long,
    /// Only the second source is narrow.
    Wide,
    Narrow,
    Pairs,
    Across,
    Left,
    Right,
    LongLeft,
    /// Shifts by the whole width of the source.
    LongFull,
    NarrowRight,
    Slide,
    Table,
    FromGeneral,
    ToGeneral,
}

macro_rules! operations {
    ($($form:ident { $($variant:ident $name:literal $bits:literal)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum NeonOp { $($($variant,)*)* }

        impl NeonOp {
            /// A `?` in the name is `s` or `u`. The bits are those of the signed kind, on bytes, in a half register.
            fn row(self) -> (Form, &'static str, u32) {
                match self { $($(Self::$variant => (Form::$form, $name, $bits),)*)* }
            }
        }
    };
}

operations! {
    Same {
        Add "add" 0x0e20_8400           Sub "sub" 0x2e20_8400           Mul "mul" 0x0e20_9c00
        Mla "mla" 0x0e20_9400           Mls "mls" 0x2e20_9400           Shl "?shl" 0x0e20_4400
        Hadd "?hadd" 0x0e20_0400        Rhadd "?rhadd" 0x0e20_1400      Abd "?abd" 0x0e20_7400
        Qadd "?qadd" 0x0e20_0c00        Qsub "?qsub" 0x0e20_2c00        Aba "?aba" 0x0e20_7c00
        Max "?max" 0x0e20_6400          Min "?min" 0x0e20_6c00
        Cmeq "cmeq" 0x2e20_8c00         Cmgt "cmgt" 0x0e20_3400         Cmge "cmge" 0x0e20_3c00
        Cmtst "cmtst" 0x0e20_8c00       Cmhi "cmhi" 0x2e20_3400         Cmhs "cmhs" 0x2e20_3c00
        Uzp1 "uzp1" 0x0e00_1800         Uzp2 "uzp2" 0x0e00_5800
        Zip1 "zip1" 0x0e00_3800         Zip2 "zip2" 0x0e00_7800
        Abs "abs" 0x0e20_b800           Neg "neg" 0x2e20_b800           Clz "clz" 0x2e20_4800
        Rev16 "rev16" 0x0e20_1800       Rev32 "rev32" 0x2e20_0800       Rev64 "rev64" 0x0e20_0800
    }
    Zero {
        Zero "cmeq" 0x0e20_9800         Positive "cmgt" 0x0e20_8800     NotPositive "cmle" 0x2e20_9800
        Negative "cmlt" 0x0e20_a800     NotNegative "cmge" 0x2e20_8800
    }
    Bytes {
        And "and" 0x0e20_1c00           Orr "orr" 0x0ea0_1c00           Eor "eor" 0x2e20_1c00
        Bic "bic" 0x0e60_1c00           Orn "orn" 0x0ee0_1c00           Mvn "mvn" 0x2e20_5800
        Bsl "bsl" 0x2e60_1c00           Bit "bit" 0x2ea0_1c00           Bif "bif" 0x2ee0_1c00
        Cnt "cnt" 0x0e20_5800           Rbit "rbit" 0x2e60_5800
    }
    Float {
        Fadd "fadd" 0x0e20_d400         Fsub "fsub" 0x0ea0_d400         Fmul "fmul" 0x2e20_dc00
        Fdiv "fdiv" 0x2e20_fc00         Fmla "fmla" 0x0e20_cc00         Fsqrt "fsqrt" 0x2ea1_f800
        Fmaxnm "fmaxnm" 0x0e20_c400     Fminnm "fminnm" 0x0ea0_c400
        Fabs "fabs" 0x0ea0_f800         Fneg "fneg" 0x2ea0_f800
        Fcmeq "fcmeq" 0x0e20_e400       Fcmge "fcmge" 0x2e20_e400       Fcmgt "fcmgt" 0x2ea0_e400
        ToFloat "?cvtf" 0x0e21_d800     ToInteger "fcvtz?" 0x0ea1_b800
    }
    Long {
        Addl "?addl" 0x0e20_0000        Subl "?subl" 0x0e20_2000        Mull "?mull" 0x0e20_c000
        Mlal "?mlal" 0x0e20_8000        Mlsl "?mlsl" 0x0e20_a000        Abdl "?abdl" 0x0e20_7000
    }
    Wide { Addw "?addw" 0x0e20_1000     Subw "?subw" 0x0e20_3000 }
    Narrow {
        Xtn "xtn" 0x0e21_2800           Qxtn "?qxtn" 0x0e21_4800        Sqxtun "sqxtun" 0x2e21_2800
        Addhn "addhn" 0x0e20_4000
    }
    Pairs { Addlp "?addlp" 0x0e20_2800  Adalp "?adalp" 0x0e20_6800 }
    Across { Addv "addv" 0x0e31_b800    Maxv "?maxv" 0x0e30_a800        Minv "?minv" 0x0e31_a800 }
    Left { ShlBy "shl" 0x0f00_5400 }
    Right { Shr "?shr" 0x0f00_0400      Sra "?sra" 0x0f00_1400 }
    LongLeft { Shll "?shll" 0x0f00_a400 }
    LongFull { ShllFull "shll" 0x2e21_3800 }
    NarrowRight {
        Shrn "shrn" 0x0f00_8400         Rshrn "rshrn" 0x0f00_8c00
        Qshrn "?qshrn" 0x0f00_9400      Sqshrun "sqshrun" 0x2f00_8400
    }
    Slide { Ext "ext" 0x2e00_0000 }
    Table { Tbl "tbl" 0x0e00_0000 }
    FromGeneral { Dup "dup" 0x0e00_0c00 }
    ToGeneral { Umov "umov" 0x0e00_3c00 }
}

impl Form {
    fn has_halves(self) -> bool {
        matches!(self, Self::Long | Self::Wide | Self::Narrow | Self::LongLeft | Self::LongFull | Self::NarrowRight)
    }
}

impl Neon {
    pub fn new(op: NeonOp, lanes: Lanes, to: Reg, a: Reg) -> Self {
        Self { op, lanes, is_signed: false, is_high: false, immediate: 0, to, into: None, a, b: None }
    }

    pub(super) fn operands(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        std::iter::once(&mut self.a).chain(&mut self.b).for_each(|reg| visit(reg, Role::Use));
        self.into.iter_mut().for_each(|reg| visit(reg, Role::TiedUse));
        visit(&mut self.to, Role::Def);
    }

    pub(super) fn encode(self) -> u32 {
        let (form, name, bits) = self.op.row();
        let (size, width, immediate) = (u32::from(self.lanes.0), self.lanes.bits(), u32::from(self.immediate));
        let is_whole = if form == Form::ToGeneral { size == 3 } else { self.is_high || !form.has_halves() };
        let lanes = match form {
            Form::Bytes | Form::Table => 0,
            Form::Float => (size & 1) << 22,
            Form::Left | Form::LongLeft => (width + immediate) << 16,
            Form::Right | Form::NarrowRight => (2 * width - immediate) << 16,
            Form::Slide => immediate << 11,
            Form::FromGeneral | Form::ToGeneral => (2 * immediate + 1) << size << 16,
            _ => size << 22,
        };
        let regs = self.b.map_or(0, Reg::number) << 16 | self.a.number() << 5 | self.to.number();
        bits | u32::from(is_whole) << 30 | u32::from(name.contains('?') && !self.is_signed) << 29 | lanes | regs
    }

    pub(super) fn print(self, out: &mut Printer) {
        let Self { lanes, immediate, .. } = self;
        let (form, name, _) = self.op.row();
        let name = name.replace('?', if self.is_signed { "s" } else { "u" });
        write!(out, "\t{name}{}\t", if self.is_high && form.has_halves() { "2" } else { "" });
        let (to, a, general) = (self.to.number(), self.a.number(), if lanes.0 == 3 { 'x' } else { 'w' });
        let (whole, wide, half) = (lanes.whole(), || lanes.wider().whole(), || lanes.half(self.is_high));
        let [result, first, second] = match form {
            Form::Across => return writeln!(out, "{}{to}, v{a}.{whole}", lanes.letter()),
            Form::FromGeneral => return writeln!(out, "v{to}.{whole}, {general}{a}"),
            Form::ToGeneral => return writeln!(out, "{general}{to}, v{a}.{}[{immediate}]", lanes.letter()),
            Form::Table => return writeln!(out, "v{to}.16b, {{v{a}.16b}}, v{}.16b", self.b.map_or(0, Reg::number)),
            Form::Bytes | Form::Slide => ["16b"; 3],
            Form::Long | Form::LongLeft | Form::LongFull => [wide(), half(), half()],
            Form::Wide => [wide(), wide(), half()],
            Form::Narrow | Form::NarrowRight => [half(), wide(), wide()],
            Form::Pairs => [wide(), whole, whole],
            Form::Same | Form::Zero | Form::Float | Form::Left | Form::Right => [whole; 3],
        };
        write!(out, "v{to}.{result}, v{a}.{first}");
        if let Some(b) = self.b {
            write!(out, ", v{}.{second}", b.number());
        }
        match form {
            Form::Left | Form::Right | Form::LongLeft | Form::LongFull => writeln!(out, ", #{immediate}"),
            Form::NarrowRight | Form::Slide | Form::Zero => writeln!(out, ", #{immediate}"),
            _ => writeln!(out),
        }
    }
}

/// What `movi` or `mvni` can put in every lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct VectorImm {
    lanes: Lanes,
    byte: u8,
    shift: u8,
    /// Whether ones are shifted in.
    has_ones: bool,
    is_inverted: bool,
}

impl VectorImm {
    /// For a register with these bits in both halves.
    pub fn new(bits: u64) -> Option<Self> {
        let plain = |size, byte| Self { lanes: Lanes(size), byte, shift: 0, has_ones: false, is_inverted: false };
        let shifted = [(1, 0), (1, 8), (2, 0), (2, 8), (2, 16), (2, 24)].map(|(size, shift)| (size, shift, false));
        let shifted = shifted.into_iter().chain([(2, 8, true), (2, 16, true)]).flat_map(|(size, shift, has_ones)| {
            [(false, bits), (true, !bits)].map(|(is_inverted, bits)| Self {
                shift,
                has_ones,
                is_inverted,
                ..plain(size, (bits >> shift) as u8)
            })
        });
        let of_bytes = bits.to_le_bytes().iter().rev().fold(0, |all, byte| all << 1 | byte & 1);
        [plain(0, bits as u8)].into_iter().chain(shifted).chain([plain(3, of_bytes)]).find(|it| it.value() == bits)
    }

    fn value(self) -> u64 {
        if self.lanes.0 == 3 {
            return u64::from_le_bytes(std::array::from_fn(|at| (self.byte >> at & 1).wrapping_neg()));
        }
        let lane = u64::from(self.byte) << self.shift | if self.has_ones { (1 << self.shift) - 1 } else { 0 };
        let all = lane * (u64::MAX / minicc_ir::low_bits(self.lanes.bits()));
        if self.is_inverted { !all } else { all }
    }

    pub(super) fn encode(self, to: Reg) -> u32 {
        let (step, byte) = (u32::from(self.shift / 8), u32::from(self.byte));
        let mode = match self.lanes.0 {
            _ if self.has_ones => 11 + step,
            1 => 8 + 2 * step,
            2 => 2 * step,
            _ => 14,
        };
        let op = u32::from(self.is_inverted || self.lanes.0 == 3);
        0x4f00_0400 | op << 29 | byte >> 5 << 16 | mode << 12 | (byte & 31) << 5 | to.number()
    }

    pub(super) fn print(self, to: Reg, out: &mut Printer) {
        write!(out, "\t{}\tv{}.{}, ", if self.is_inverted { "mvni" } else { "movi" }, to.number(), self.lanes.whole());
        match self.shift {
            _ if self.lanes.0 == 3 => writeln!(out, "#{:#x}", self.value()),
            0 => writeln!(out, "#{}", self.byte),
            shift => writeln!(out, "#{}, {} #{shift}", self.byte, if self.has_ones { "msl" } else { "lsl" }),
        }
    }
}

/// The narrowest lanes of which all are equal in a register with these bits in both halves, and what each holds.
pub fn repeated_lane(bits: u64) -> (Lanes, u64) {
    let lanes = (0..3).map(Lanes).find(|lanes| bits.rotate_left(lanes.bits()) == bits).unwrap_or(Lanes(3));
    (lanes, bits & minicc_ir::low_bits(lanes.bits()))
}

/// How many instructions `Pseudo::Vector` takes.
pub fn vector_constant_cost([low, high]: [u64; 2]) -> u8 {
    let cost = |bits| super::constant_steps(bits).len() as u8 + 1;
    if low == high { cost(repeated_lane(low).1) } else { cost(low) + cost(high) }
}

/// `ld2` to `ld4`, or `st2` to `st4`. Their registers must be consecutive, so selection fixes them.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Fields {
    pub is_load: bool,
    pub lanes: Lanes,
    pub regs: Vec<Reg>,
    /// The number of the first register.
    pub first: u8,
    pub base: Reg,
    /// The base afterwards, if it moves past the records.
    pub moved: Option<Reg>,
}

impl Fields {
    pub(super) fn operands(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        visit(&mut self.base, if self.moved.is_some() { Role::TiedUse } else { Role::Use });
        self.moved.iter_mut().for_each(|reg| visit(reg, Role::Def));
        for (reg, place) in self.regs.iter_mut().zip((self.first..).map(Reg::float)) {
            visit(reg, if self.is_load { Role::DefIn(place) } else { Role::UseIn(place) });
        }
    }

    pub(super) fn encode(&self) -> u32 {
        let kind = u32::from(self.is_load) << 22 | if self.moved.is_some() { 0x9f << 16 } else { 0 };
        let shape = (16 - 4 * self.regs.len() as u32) << 12 | u32::from(self.lanes.0) << 10;
        0x4c00_0000 | kind | shape | self.base.number() << 5 | u32::from(self.first)
    }

    pub(super) fn print(&self, base: impl std::fmt::Display, out: &mut Printer) {
        let (count, lanes) = (self.regs.len(), self.lanes.whole());
        let regs: Vec<_> = (self.first..).take(count).map(|number| format!("v{number}.{lanes}")).collect();
        write!(out, "\t{}{count}\t{{{}}}, [{base}]", if self.is_load { "ld" } else { "st" }, regs.join(", "));
        if self.moved.is_some() { writeln!(out, ", #{}", 16 * count) } else { writeln!(out) }
    }
}
