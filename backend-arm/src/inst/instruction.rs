//! What the shared stages ask of an instruction: its role, its size, and its reach.

use minicc_codegen::code::Offsets;
use minicc_codegen::emit::{Encoder, Printer};
use minicc_codegen::frame::StackAddress;
use minicc_codegen::machine::{Callee, Class, FlagUse, Hints, Instruction, Kind, Label, Reg, RegSet, Role};

use super::*;

fn width_of(class: Class) -> Width {
    match class {
        Class::General => Width::Word,
        Class::Single => Width::Single,
        Class::Double | Class::Quad => Width::Double,
    }
}

impl Instruction for Inst {
    fn kind(&self) -> Kind {
        self.classify()
    }

    #[inline]
    fn operands(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        self.visit_operands(visit);
    }

    fn clobbers(&self) -> RegSet {
        self.clobbered()
    }

    fn flag_use(&self) -> FlagUse {
        match self.op {
            Op::Compare { .. } | Op::FloatCompare { .. } if !self.is_conditional() => FlagUse::Compares,
            Op::Move { rd: UNUSED, .. } => FlagUse::Compares,
            // Narrowing does not follow the flags along these edges.
            Op::Table(_) | Op::TableLoad { .. } | Op::ComputedJump { .. } => FlagUse::Writes,
            _ => match (self.flags_read().is_empty(), self.writes_flags()) {
                (true, false) => FlagUse::None,
                (true, true) => FlagUse::Writes,
                (false, false) => FlagUse::Reads,
                (false, true) => FlagUse::ReadsAndWrites,
            },
        }
    }

    fn is_pure(&self) -> bool {
        let computes = match self.op {
            Op::Memory { .. } => false,
            Op::InsertField { .. } | Op::FloatBinary { .. } => true,
            _ => self.sole_result().is_some(),
        };
        computes && !self.uses_frame() && self.flag_use() == FlagUse::None
    }

    fn as_copy(&self) -> Option<(Reg, Reg)> {
        match self.op {
            Op::Move { op: MoveOp::Mov, rd, operand } if self.is_pure() => Some((rd, operand.plain()?)),
            _ => None,
        }
    }

    fn hints(&self) -> Hints {
        self.narrowing_hints()
    }

    fn uses_frame(&self) -> bool {
        match self.op {
            Op::Memory { address, .. } | Op::Pair { address, .. } => {
                matches!(address, Address::Stack(_) | Address::Offset(SP, _))
            }
            Op::Alu { rn: base, .. } | Op::AddWide { rn: base, .. } => base == SP,
            Op::Move { rd, operand, .. } => rd == SP || operand == SP.into(),
            _ => matches!(self.op, Op::StackAddress { .. }),
        }
    }

    fn table(&self) -> Option<u32> {
        match &self.op {
            Op::Table(table) => Some(table.number),
            Op::TableLoad { table, .. } => Some(*table),
            _ => None,
        }
    }

    fn copy(class: Class, to: Reg, from: Reg) -> Self {
        match class {
            Class::General => Self::mov(to, from),
            _ => Op::FloatUnary { op: FloatUnaryOp::Move, double: class == Class::Double, rd: to, rm: from }.into(),
        }
    }

    fn spill(class: Class, to: StackAddress, from: Reg) -> Self {
        Self::store(width_of(class), from, Address::Stack(to))
    }

    fn reload(class: Class, to: Reg, from: StackAddress) -> Self {
        Self::load(width_of(class), to, Address::Stack(from))
    }

    fn jump() -> Self {
        Self::branch(Cond::Always, Label::PENDING)
    }

    fn unreachable() -> Self {
        Op::Unreachable.into()
    }

    fn invert(&mut self) {
        if let Op::Branch { cond, .. } = &mut self.op {
            *cond = cond.inverse();
        }
    }

    fn set_target(&mut self, label: Label) {
        if let Op::Branch { target, .. } = &mut self.op {
            *target = label;
        }
    }

    fn size(&self, at: u32) -> u32 {
        let unless_narrow = |is_narrow| if is_narrow { 2 } else { 4 };
        match &self.op {
            Op::Branch { reach, .. } => unless_narrow(*reach == Reach::Narrow),
            Op::BranchOnZero { is_far, .. } => unless_narrow(!is_far),
            Op::LoadLiteral { width, rt, reach, .. } => unless_narrow(is_narrow_literal(*width, *rt, *reach)),
            Op::Call(call) => unless_narrow(matches!(call.callee, Callee::Indirect(_))),
            Op::Exit(_, callee) => unless_narrow(!matches!(callee, Some(Callee::Direct(_)))),
            Op::Table(table) => 4 + table.entry_bytes() + 4 * table.relays.len() as u32,
            Op::FloatCompare { .. } => 8,
            Op::Atomic(_) | Op::ProbeStack(_) => 20,
            Op::Asm(statement) => statement.size(),
            Op::Align => at % 4,
            Op::Data(literal) => literal.bytes(),
            Op::Unwind(_) | Op::Unreachable => 0,
            _ => unless_narrow(self.is_narrow()),
        }
    }

    fn has_fixed_size(&self) -> bool {
        !matches!(
            self.op,
            Op::Branch { .. } | Op::BranchOnZero { .. } | Op::LoadLiteral { .. } | Op::Table(_) | Op::Align
        )
    }

    fn relax(&mut self, at: u32, offsets: &Offsets) -> bool {
        let (reach, needed) = match &mut self.op {
            Op::Branch { cond, target, reach } => {
                let limits = if *cond == Cond::Always { [1 << 11, i64::MAX] } else { [1 << 8, 1 << 20] };
                let distance = offsets.distance(at + 4, *target);
                (reach, limits.map(|limit| (-limit..limit).contains(&distance)))
            }
            Op::LoadLiteral { width, place, reach, .. } => {
                let distance = offsets.distance((at + 4) & !3, *place);
                let limit = if width.is_float() { 1020 } else { 4092 };
                // An assembler may place the load two bytes earlier, if `asm` text is shorter than was allowed for.
                (reach, [(0..=1016).contains(&distance), distance.abs() < limit])
            }
            Op::BranchOnZero { target, is_far, .. } => {
                return !(0..=126).contains(&offsets.distance(at + 4, *target)) && !std::mem::replace(is_far, true);
            }
            Op::Table(table) => return table.relax(at + 4, offsets),
            _ => return false,
        };
        let needed = match needed {
            [true, _] => Reach::Narrow,
            [_, true] => Reach::Wide,
            _ => Reach::Far,
        };
        needed > std::mem::replace(reach, needed.max(*reach))
    }

    fn is_extension(&self) -> bool {
        match self.op {
            Op::Extend { addend: None, rotation: 0, .. } | Op::ExtractField { lsb: 0, width: 8 | 16, .. } => true,
            Op::Alu { op: AluOp::And, operand, .. } => operand == Operand::byte(255) && !self.sets_flags,
            _ => false,
        }
    }

    fn print(&self, out: &mut Printer) {
        self.write_text(out);
    }

    fn encode(&self, out: &mut Encoder) {
        self.write_bytes(out);
    }
}

pub(super) fn is_narrow_literal(width: Width, rt: Reg, reach: Reach) -> bool {
    width == Width::Word && is_low(rt) && reach == Reach::Narrow
}

impl Inst {
    pub fn is_narrow(&self) -> bool {
        self.narrow_bits().is_some()
    }

    /// Whether control never goes on to what follows.
    pub fn ends_flow(&self) -> bool {
        match self.op {
            Op::Pop(regs) => regs.contains(PC),
            Op::Memory { rt, .. } => rt == PC,
            _ => matches!(self.kind(), Kind::Jump | Kind::Table | Kind::ComputedJump | Kind::Return),
        }
    }
}

impl Table {
    pub(super) fn entry_bytes(&self) -> u32 {
        match self.form {
            TableForm::Bytes => self.entries.next_multiple_of(2),
            TableForm::Halves => 2 * self.entries,
            TableForm::Branches => 4 * self.entries,
        }
    }

    /// The distance from the first entry to the branch that relays to a target, if there is one.
    pub(super) fn relay(&self, target: Label) -> Option<u32> {
        self.relays.binary_search(&target).ok().map(|index| self.entry_bytes() + 4 * index as u32)
    }

    fn relax(&mut self, base: u32, offsets: &Offsets) -> bool {
        if self.form == TableForm::Branches {
            return false;
        }
        let before = (self.form, self.relays.len());
        let mut furthest = 0;
        let mut relays = self.relays.clone();
        for &target in &offsets.tables[self.number as usize].targets {
            match self.relay(target).map_or(offsets.distance(base, target), i64::from) {
                distance @ 0..=0x1_fffe => furthest = furthest.max(distance),
                _ => relays.push(target),
            }
        }
        relays.sort_unstable();
        relays.dedup();
        self.relays = relays;
        if furthest > 510 {
            self.form = TableForm::Halves;
        }
        before != (self.form, self.relays.len())
    }
}
