//! What the shared stages ask of an instruction: its role, what it reads and writes, and its reach.

use minicc_codegen::code::Offsets;
use minicc_codegen::emit::{Encoder, Printer};
use minicc_codegen::machine::{FlagUse, Instruction, Kind, RegSet, Role};
use minicc_ir::low_bits;

use super::*;

/// x0 to x18, the link register, v0 to v7 and v16 to v31.
const CLOBBERED_BY_CALLS: RegSet =
    RegSet::range(0, 18).union(RegSet::of(LR)).union(RegSet::range(32, 39)).union(RegSet::range(48, 63));

impl Pseudo {
    fn operands(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        match self {
            Self::Constant { to, .. } | Self::FloatConstant { to, .. } | Self::Symbol { to, .. } => {
                visit(to, Role::Def)
            }
            Self::StackAddress { to, .. } | Self::ReturnAddress { to } | Self::Vector { to, .. } => {
                visit(to, Role::Def)
            }
            Self::ThreadOffset { to, .. } => visit(to, Role::DefIn(Reg::physical(0))),
            Self::ProbeDownTo { bottom } => {
                visit(bottom, Role::Use);
                visit(&mut { SP }, Role::Def);
            }
            Self::Modify { atomic, old, new, operand, .. } => {
                [&mut atomic.base, operand].into_iter().for_each(|reg| visit(reg, Role::Use));
                [old, new].into_iter().for_each(|reg| visit(reg, Role::EarlyDef));
            }
            Self::CompareExchange { atomic, old, expected, new } => {
                [&mut atomic.base, expected, new].into_iter().for_each(|reg| visit(reg, Role::Use));
                visit(old, Role::EarlyDef);
            }
        }
    }
}

impl Instruction for Inst {
    #[inline]
    fn kind(&self) -> Kind {
        match self {
            Self::Call { .. } | Self::Pseudo(Pseudo::ThreadOffset { .. }) => Kind::Call,
            Self::Asm { .. } => Kind::Opaque,
            Self::Jump(_) => Kind::Jump,
            Self::Branch { .. } => Kind::Branch,
            Self::JumpTo { table: Some(_), .. } => Kind::Table,
            Self::JumpTo { table: None, .. } => Kind::ComputedJump,
            Self::Return(_) | Self::TailCall { .. } => Kind::Return,
            Self::Unreachable => Kind::Unreachable,
            _ => Kind::Plain,
        }
    }

    #[inline]
    fn operands(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        macro_rules! regs {
            ($($used:expr),* $(=> $($defined:expr),*)?) => {{
                $(visit($used, Role::Use);)*
                $($(visit($defined, Role::Def);)*)?
            }};
        }
        match self {
            Self::Alu { to, a, b: Operand::Shifted(b, ..) | Operand::Extended(b, ..), .. } => regs!(a, b => to),
            Self::Alu { to, a, .. } | Self::AddInPage { to, page: a, .. } => regs!(a => to),
            Self::Binary { to, a, b, .. } | Self::FloatBinary { to, a, b, .. } => regs!(a, b => to),
            Self::Select { to, a, b, .. } | Self::FloatSelect { to, a, b, .. } => regs!(a, b => to),
            Self::Funnel { to, high, low, .. } => regs!(high, low => to),
            Self::Multiply { to, a, b, sum, .. } | Self::Fused { to, a, b, sum, .. } => regs!(a, b, sum => to),
            Self::Unary { to, from, .. } | Self::Field { to, from, .. } | Self::Copy { to, from, .. } => {
                regs!(from => to)
            }
            Self::FloatUnary { to, from, .. } | Self::Convert { to, from, .. } => regs!(from => to),
            Self::Fixed { to, from, .. } => regs!(from => to),
            Self::Insert { to, into, from, .. } | Self::SetHighHalf { to, into, from } => {
                visit(from, Role::Use);
                visit(into, Role::TiedUse);
                visit(to, Role::Def);
            }
            Self::CompareIf { a, b: SmallOperand::Reg(b), .. } => regs!(a, b),
            Self::FloatCompare { a, b, .. } | Self::FloatCompareIf { a, b, .. } => regs!(a, b),
            Self::CompareIf { a, .. } | Self::JumpTo { address: a, .. } => regs!(a),
            Self::Branch { test: Test::Register { reg, .. } | Test::Bit { reg, .. }, .. } => regs!(reg),
            Self::MoveWide { to, .. } | Self::Page { to, .. } | Self::ThreadPointer { to } => regs!(=> to),
            Self::FloatMove { to, .. } | Self::FillVector { to, .. } => regs!(=> to),
            Self::Load { to, address, .. } => {
                address.operands(visit);
                regs!(=> to);
            }
            Self::LoadPair { to: [first, second], address, .. } => {
                address.operands(visit);
                regs!(=> first, second);
            }
            Self::Store { from, address, .. } => {
                regs!(from);
                address.operands(visit);
            }
            Self::StorePair { from: [first, second], address, .. } => {
                regs!(first, second);
                address.operands(visit);
            }
            Self::Prefetch { address, .. } => address.operands(visit),
            Self::Ordered { op, reg, base, .. } if op.is_load() => regs!(base => reg),
            Self::Ordered { reg, base, .. } => regs!(base, reg),
            Self::Call { callee, regs } => {
                if let Callee::Indirect(address) = callee {
                    regs!(address);
                }
                regs.operands(visit);
            }
            Self::TailCall { callee, regs } => {
                if let Callee::Indirect(address) = callee {
                    visit(address, Role::UseIn(TAIL_TARGET));
                }
                regs.operands(visit);
            }
            Self::Return(regs) => regs.operands(visit),
            Self::Neon(neon) => neon.operands(visit),
            Self::Fields(fields) => fields.operands(visit),
            Self::Asm { statement, .. } => statement.operands(visit),
            Self::Pseudo(pseudo) => pseudo.operands(visit),
            Self::Branch { .. } | Self::Jump(_) | Self::Unreachable | Self::System(_) | Self::CallResolver(_) => {}
        }
    }

    #[inline]
    fn clobbers(&self) -> RegSet {
        match self {
            Self::Call { .. } => CLOBBERED_BY_CALLS,
            Self::Pseudo(Pseudo::ThreadOffset { .. }) => RegSet::range(0, 1) | RegSet::of(LR),
            Self::Asm { statement, .. } => statement.clobbers,
            _ => RegSet::EMPTY,
        }
    }

    #[inline]
    fn flag_use(&self) -> FlagUse {
        match self {
            Self::Alu { op, to: ZR, .. } if op.sets_flags() => FlagUse::Compares,
            Self::FloatCompare { .. } => FlagUse::Compares,
            Self::Alu { op, .. } if op.sets_flags() => FlagUse::Writes,
            Self::Call { .. } | Self::Asm { .. } => FlagUse::Writes,
            Self::Pseudo(Pseudo::ThreadOffset { .. } | Pseudo::ProbeDownTo { .. }) => FlagUse::Writes,
            Self::Pseudo(Pseudo::CompareExchange { .. }) => FlagUse::Writes,
            Self::CompareIf { .. } | Self::FloatCompareIf { .. } => FlagUse::ReadsAndWrites,
            Self::Binary { op: BinaryOp::Sbcs, .. } => FlagUse::ReadsAndWrites,
            Self::Binary { op: BinaryOp::Adc | BinaryOp::Sbc, .. } => FlagUse::Reads,
            Self::Select { .. } | Self::FloatSelect { .. } | Self::Branch { test: Test::Flags(_), .. } => {
                FlagUse::Reads
            }
            _ => FlagUse::None,
        }
    }

    fn is_pure(&self) -> bool {
        match self {
            Self::Alu { op, .. } => !op.sets_flags(),
            Self::Binary { .. } => self.flag_use() == FlagUse::None,
            Self::Copy { to, from, .. } => *to != SP && *from != SP,
            Self::Unary { .. }
            | Self::Multiply { .. }
            | Self::Field { .. }
            | Self::Insert { .. }
            | Self::Funnel { .. } => true,
            Self::FloatBinary { .. } | Self::FloatUnary { .. } | Self::Fused { .. } | Self::Convert { .. } => true,
            other => matches!(other, Self::Neon(_) | Self::Pseudo(Pseudo::Constant { .. })),
        }
    }

    fn as_copy(&self) -> Option<(Reg, Reg)> {
        if let Self::Copy { to, from, .. } = *self { Some((to, from)) } else { None }
    }

    fn uses_frame(&self) -> bool {
        match self {
            Self::Load { address, .. } | Self::Store { address, .. } | Self::Prefetch { address, .. } => {
                matches!(address, Address::Stack(_))
            }
            Self::LoadPair { address, .. } | Self::StorePair { address, .. } => matches!(address, Address::Stack(_)),
            other => matches!(other, Self::Pseudo(Pseudo::StackAddress { .. })),
        }
    }

    fn table(&self) -> Option<u32> {
        if let Self::JumpTo { table, .. } = self { *table } else { None }
    }

    fn copy(class: Class, to: Reg, from: Reg) -> Self {
        Self::Copy { class, to, from }
    }

    fn spill(class: Class, to: StackAddress, from: Reg) -> Self {
        Self::Store { what: Transferred::whole(class), from, address: Address::Stack(to) }
    }

    fn reload(class: Class, to: Reg, from: StackAddress) -> Self {
        Self::Load { what: Transferred::whole(class), to, address: Address::Stack(from) }
    }

    fn jump() -> Self {
        Self::Jump(Label::PENDING)
    }

    fn unreachable() -> Self {
        Self::Unreachable
    }

    fn invert(&mut self) {
        if let Self::Branch { test, .. } = self {
            *test = test.inverse();
        }
    }

    fn set_target(&mut self, label: Label) {
        if let Self::Jump(target) | Self::Branch { target, .. } = self {
            *target = label;
        }
    }

    #[inline]
    fn size(&self, _at: u32) -> u32 {
        match self {
            Self::Branch { is_far: true, .. } => 8,
            Self::Asm { statement, .. } => statement.size(),
            _ => 4,
        }
    }

    #[inline]
    fn relax(&mut self, at: u32, offsets: &Offsets) -> bool {
        let Self::Branch { test, target, is_far: is_far @ false } = self else { return false };
        let reach = 2 << test.distance_bits();
        *is_far = !(-reach..reach).contains(&offsets.distance(at, *target));
        *is_far
    }

    fn is_extension(&self) -> bool {
        match *self {
            Self::Field { field: BitField { lsb: 0, width, shift: 0 }, .. } => matches!(width, 8 | 16 | 32),
            Self::Alu { op: AluOp::And, size, b: Operand::Mask(mask), .. } => {
                [8, 16, 32].map(low_bits).contains(&mask.value(size))
            }
            _ => false,
        }
    }

    fn print(&self, out: &mut Printer) {
        print::print(self, out);
    }

    fn encode(&self, out: &mut Encoder) {
        encode::encode(self, out);
    }
}
