//! What each instruction reads and writes.

use minicc_codegen::machine::{Callee, Hints, Kind, Reg, RegSet, Role};

use super::*;

/// Marks operands for a moment, in `visit_operands`.
const TIED: Reg = Reg::physical(65);

impl Inst {
    pub(super) fn visit_operands(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        let Some(tied) = self.otherwise else { return self.visit_each(visit) };
        // A source that is also the tied operand is read from the result's register, and needs none of its own.
        self.visit_each(&mut |reg, role| {
            if role == Role::Use && *reg == tied { *reg = TIED } else { visit(reg, role) }
        });
        let tied = self.otherwise.unwrap_or(tied);
        self.visit_each(&mut |reg, _| *reg = if *reg == TIED { tied } else { *reg });
    }

    fn visit_each(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        use Role::{Def, EarlyDef, TiedUse, Use};
        let otherwise = &mut self.otherwise;
        // Visits the sources, and then the one result.
        macro_rules! defines {
            ($result:expr $(, $source:expr)*) => {{
                $(visit($source, Use);)*
                otherwise.iter_mut().for_each(|reg| visit(reg, TiedUse));
                visit($result, Def)
            }};
        }
        match &mut self.op {
            Op::Alu { rd, rn, operand, .. } => {
                visit(rn, Use);
                operand.visit(visit);
                defines!(rd);
            }
            Op::Move { rd, operand, .. } => {
                operand.visit(visit);
                defines!(rd);
            }
            Op::Compare { rn, operand, .. } => {
                visit(rn, Use);
                operand.visit(visit);
            }
            Op::MoveWide { rd, .. } | Op::ThreadPointer(rd) | Op::FloatConstant { rd, .. } => defines!(rd),
            Op::LoadLiteral { rt: rd, .. } | Op::StackAddress { rd, .. } => defines!(rd),
            Op::AddWide { rd, rn, .. } | Op::ExtractField { rd, rn, .. } | Op::Saturate { rd, rn, .. } => {
                defines!(rd, rn)
            }
            Op::Unary { rd, rm, .. } | Op::FloatUnary { rd, rm, .. } | Op::Convert { rd, rm, .. } => defines!(rd, rm),
            Op::Shift { rd, rn, rm, .. } | Op::Product { rd, rn, rm, .. } | Op::Lanes { rd, rn, rm, .. } => {
                defines!(rd, rn, rm)
            }
            Op::Accumulate { rd, rn, rm, addend, .. } => defines!(rd, rn, rm, addend),
            Op::Extend { rd, addend, rm, .. } => {
                addend.iter_mut().for_each(|addend| visit(addend, Use));
                defines!(rd, rm);
            }
            Op::MoveTop { rd, low, .. } => {
                visit(low, TiedUse);
                visit(rd, Def);
            }
            Op::InsertField { rd, into, rn, .. } => {
                rn.iter_mut().for_each(|rn| visit(rn, Use));
                visit(into, TiedUse);
                visit(rd, Def);
            }
            Op::Long { results, rn, rm, addends, .. } => {
                visit(rn, Use);
                visit(rm, Use);
                for (half, result) in results.iter_mut().enumerate() {
                    addends.iter_mut().for_each(|addends| visit(&mut addends[half], TiedUse));
                    visit(result, Def);
                }
            }
            Op::FloatBinary { rd, rn, rm, addend, .. } => {
                visit(rn, Use);
                visit(rm, Use);
                addend.iter_mut().for_each(|addend| visit(addend, TiedUse));
                defines!(rd);
            }
            Op::FloatCompare { rn, rm, .. } => std::iter::once(rn).chain(rm).for_each(|reg| visit(reg, Use)),
            Op::MoveSingle { to_core: true, core, float } => defines!(core, float),
            Op::MoveSingle { core, float, .. } => defines!(float, core),
            Op::MoveDouble { to_core: true, core, float } => {
                visit(float, Use);
                core.iter_mut().for_each(|reg| visit(reg, Def));
            }
            Op::MoveDouble { core: [low, high], float, .. } => defines!(float, low, high),
            Op::Memory { is_load: true, rt, address, .. } => {
                address.visit(visit);
                defines!(rt);
            }
            Op::Memory { rt, address, .. } => {
                visit(rt, Use);
                address.visit(visit);
            }
            Op::Pair { is_load: true, rt, address } => {
                address.visit(visit);
                rt.iter_mut().for_each(|reg| visit(reg, Def));
            }
            Op::Pair { rt, address, .. } => {
                rt.iter_mut().for_each(|reg| visit(reg, Use));
                address.visit(visit);
            }
            Op::Multiple { is_load, base, rt } => {
                visit(base, Use);
                visit(rt, if *is_load { Def } else { Use });
                visit(base, Def);
            }
            Op::Push(regs) => regs.iter().for_each(|mut reg| visit(&mut reg, Use)),
            Op::Pop(regs) => regs.iter().for_each(|mut reg| visit(&mut reg, Def)),
            Op::LoadExclusive { width, rt, base } => {
                visit(base, Use);
                rt[..width.words()].iter_mut().for_each(|reg| visit(reg, Def));
            }
            Op::StoreExclusive { width, status, rt, base } => {
                rt[..width.words()].iter_mut().chain([base]).for_each(|reg| visit(reg, Use));
                visit(status, EarlyDef);
            }
            Op::Atomic(atomic) => {
                let Atomic { op, width, address, operand, expected, old, new, status } = &mut **atomic;
                let words = width.words();
                let expected = &mut expected[..if op.is_none() { words } else { 0 }];
                operand[..words].iter_mut().chain(expected).chain([address]).for_each(|reg| visit(reg, Use));
                let new = op.is_some_and(|op| op != RmwOp::Exchange).then_some(new);
                old[..words].iter_mut().chain(new).chain([status]).for_each(|reg| visit(reg, EarlyDef));
            }
            Op::Preload(address) => address.visit(visit),
            Op::Asm(statement) => statement.operands(visit),
            Op::Call(call) => {
                if let Callee::Indirect(target) = &mut call.callee {
                    visit(target, Use);
                }
                call.transfer.operands(visit);
            }
            Op::Exit(transfer, callee) => {
                // The only register that neither an argument nor the epilogue needs.
                if let Some(Callee::Indirect(target)) = callee {
                    visit(target, Role::UseIn(IP));
                }
                transfer.operands(visit);
            }
            Op::BranchOnZero { rn, .. } | Op::ComputedJump { rm: rn, .. } | Op::ProbeStack(rn) => visit(rn, Use),
            Op::Table(table) => visit(&mut table.index, Use),
            Op::TableLoad { base, index, .. } => [base, index].into_iter().for_each(|reg| visit(reg, Use)),
            Op::Fixed(_) | Op::Branch { .. } | Op::Unreachable => {}
            Op::IfThen { .. } | Op::Align | Op::Data(_) | Op::Unwind(_) => {}
        }
    }

    pub(super) fn classify(&self) -> Kind {
        match self.op {
            Op::Asm(_) => Kind::Opaque,
            Op::Call(_) => Kind::Call,
            Op::Branch { cond: Cond::Always, .. } => Kind::Jump,
            Op::Branch { .. } | Op::BranchOnZero { .. } => Kind::Branch,
            Op::Table(_) | Op::TableLoad { .. } => Kind::Table,
            Op::ComputedJump { .. } => Kind::ComputedJump,
            Op::Exit(..) => Kind::Return,
            Op::Unreachable => Kind::Unreachable,
            _ => Kind::Plain,
        }
    }

    pub(super) fn clobbered(&self) -> RegSet {
        match &self.op {
            Op::Call(call) => call.clobbers,
            Op::Asm(statement) => statement.clobbers,
            _ => RegSet::EMPTY,
        }
    }

    /// The core registers that it reads and that it may write, once they are allocated.
    pub fn core_registers(&mut self) -> (RegSet, RegSet) {
        let (mut reads, mut writes) = (RegSet::EMPTY, self.clobbered());
        self.visit_operands(&mut |reg, role| {
            let place = if let Role::UseIn(place) | Role::DefIn(place) = role { place } else { *reg };
            *(if role.is_def() { &mut writes } else { &mut reads }) |= RegSet::of(place);
        });
        (reads & RegSet::GENERAL, writes & RegSet::GENERAL)
    }

    /// The result of an instruction that only computes or loads one register, and could be made conditional.
    pub fn sole_result(&self) -> Option<Reg> {
        match self.op {
            Op::Alu { rd, .. } | Op::Move { rd, .. } | Op::AddWide { rd, .. } | Op::MoveWide { rd, .. } => Some(rd),
            Op::Shift { rd, .. } | Op::Extend { rd, .. } | Op::ExtractField { rd, .. } => Some(rd),
            Op::Saturate { rd, .. } | Op::Unary { rd, .. } | Op::Product { rd, .. } => Some(rd),
            Op::Accumulate { rd, .. } | Op::FloatUnary { rd, .. } | Op::FloatConstant { rd, .. } => Some(rd),
            Op::Lanes { rd, .. } | Op::FloatBinary { rd, addend: None, .. } => Some(rd),
            Op::Memory { address: Address::Update { .. }, .. } => None,
            Op::Memory { is_load: true, rt, .. } => Some(rt),
            _ => None,
        }
    }

    /// Whether it is one real instruction that an IT block may hold anywhere.
    pub fn can_be_conditional(&self) -> bool {
        let is_simple = matches!(
            self.op,
            Op::Memory { .. } | Op::Pair { .. } | Op::InsertField { .. } | Op::Long { .. } | Op::FloatBinary { .. }
        );
        (is_simple || self.sole_result().is_some()) && !self.is_conditional() && !self.sets_flags
    }

    #[inline]
    pub fn flags_read(&self) -> FlagSet {
        FlagSet::read_by(self.cond)
            | match self.op {
                Op::Alu { op: AluOp::Adc | AluOp::Sbc, .. } => FlagSet::C,
                Op::Branch { cond, .. } => FlagSet::read_by(cond),
                _ => FlagSet::empty(),
            }
    }

    /// The flags that it may change, or would with an `s` suffix.
    pub fn flags_affected(&self) -> FlagSet {
        let logical = |operand| match operand {
            Operand::Imm(imm) if imm.field() < 0x400 => FlagSet::NZ,
            Operand::Reg(_, Shift::NONE) => FlagSet::NZ,
            _ => FlagSet::NZ | FlagSet::C,
        };
        match self.op {
            Op::Alu { op, operand, .. } if op.is_logical() => logical(operand),
            Op::Move { operand, .. } | Op::Compare { op: CompareOp::Tst, operand, .. } => logical(operand),
            Op::Shift { .. } => FlagSet::NZ | FlagSet::C,
            Op::Product { .. } => FlagSet::NZ,
            _ => FlagSet::all(),
        }
    }

    #[inline]
    pub fn writes_flags(&self) -> bool {
        self.sets_flags
            | matches!(self.op, Op::Compare { .. } | Op::FloatCompare { .. } | Op::BranchOnZero { .. })
            | matches!(self.op, Op::Call(_) | Op::Asm(_) | Op::Atomic(_) | Op::ProbeStack(_))
    }

    /// The flags that are live before it, given those that are live after it.
    #[inline]
    pub fn flags_live_before(&self, after: FlagSet) -> FlagSet {
        let killed = match self.op {
            _ if after.is_empty() || !self.writes_flags() || self.is_conditional() => FlagSet::empty(),
            // A shift by zero keeps the carry.
            Op::Shift { .. } => FlagSet::NZ,
            _ => self.flags_affected(),
        };
        (after - killed) | self.flags_read()
    }

    pub(super) fn narrowing_hints(&self) -> Hints {
        let (low, reuses) = match self.op {
            Op::Alu { op: AluOp::Orn, .. } => (false, 0),
            Op::Alu { op: AluOp::Add | AluOp::Sub, operand: Operand::Imm(imm), .. } => {
                (imm.value() < 256, u8::from((8..256).contains(&imm.value())))
            }
            Op::Alu { op: AluOp::Add, operand: Operand::Reg(_, Shift::NONE), .. } => (true, 2),
            Op::Alu { op: AluOp::Sub, operand: Operand::Reg(_, Shift::NONE), .. } => (true, 0),
            Op::Alu { op: AluOp::Rsb, operand, .. } => (operand == Operand::ZERO, 0),
            Op::Alu { op, operand: Operand::Reg(_, Shift::NONE), .. } => (true, 1 + u8::from(op.is_commutative())),
            Op::Move { op: MoveOp::Mvn, operand, .. } => (operand.plain().is_some(), 0),
            Op::Move { operand: Operand::Reg(_, shift), .. } => (shift != Shift::NONE, 0),
            Op::Move { operand: Operand::Imm(imm), .. } => (imm.value() < 256, 0),
            Op::Compare { op, operand: Operand::Imm(imm), .. } => (op == CompareOp::Cmp && imm.value() < 256, 0),
            Op::Compare { op, operand, .. } => (op == CompareOp::Tst && operand.plain().is_some(), 0),
            Op::Shift { .. } => (true, 1),
            Op::Product { op: ProductOp::Mul, .. } => (true, 2),
            Op::Extend { addend: None, rotation: 0, .. } | Op::StackAddress { .. } => (true, 0),
            Op::Unary { op: UnaryOp::Rev | UnaryOp::Rev16 | UnaryOp::Revsh, .. } => (true, 0),
            Op::LoadLiteral { width: Width::Word, .. } => (true, 0),
            Op::Memory { width, address, .. } if !width.is_float() => match address {
                Address::Offset(_, offset) => {
                    (!width.is_signed() && (0..32 * width.bytes() as i32).contains(&offset), 0)
                }
                Address::Indexed(_, _, shift) => (shift == 0, 0),
                Address::Stack(_) => (width == Width::Word, 0),
                Address::Update { .. } => (false, 0),
            },
            _ => (false, 0),
        };
        Hints { low, reuses }
    }
}
