//! The operands of `asm` statements.

use minicc_ir::{AsmInput, AsmPiece, AsmRegister, Cast, Op, Type, Value};

use super::{Base, Selector};
use crate::machine::{
    AsmOperand, AsmStatement, Class, Instruction, Machine, Reg, RegSet, RegisterFile, Symbol, SymbolOffset,
    named_operands,
};

/// Where the operands of one statement go.
struct Seating<'a> {
    file: RegisterFile,
    named: &'a dyn Fn(&str) -> Option<RegSet>,
    clobbers: RegSet,
    /// Every register that the statement names.
    spoken_for: RegSet,
    /// By inputs, and by outputs.
    taken: [RegSet; 2],
    /// How many units of each bank are left to the allocator's choice, by inputs and by outputs.
    loose: [[u32; 2]; 2],
}

impl Seating<'_> {
    fn units(&self, name: &str) -> Result<RegSet, String> {
        (self.named)(name).ok_or_else(|| format!("`{name}` is not a register that `asm` can use here"))
    }

    /// The class and any fixed register of an operand that is live as an input, as an output, or as both.
    fn seat(&mut self, register: &AsmRegister, ty: Type, sides: [bool; 2]) -> Result<(Class, Option<Reg>), String> {
        let place = match register {
            AsmRegister::Named(name) => self.units(name)?.first(),
            AsmRegister::Low if !self.file.low.is_empty() => {
                let free = (self.file.low & self.file.allocatable) - self.spoken_for - self.taken[0] - self.taken[1];
                Some(free.first().ok_or("this `asm` statement needs more low registers than there are")?)
            }
            _ => None,
        };
        let class = match (place.map_or(*register == AsmRegister::Float, Reg::is_float), Class::of(ty)) {
            (true, Class::General) if ty.bits() > 32 && self.file.word_bytes == 8 => Class::Double,
            (true, Class::General) => Class::Single,
            (true, class) => class,
            (false, class) if self.file.spill_bytes(class) <= self.file.word_bytes => Class::General,
            (false, _) => return Err("this operand is too large for a general register".into()),
        };
        for side in (0..2).filter(|&side| sides[side]) {
            let units = place.map_or(RegSet::EMPTY, |place| self.file.units(class, place));
            if units.intersects(self.taken[side] | self.clobbers) {
                return Err("this `asm` statement uses one register for two things".into());
            }
            self.taken[side] |= units;
            self.loose[side][class.bank()] += if place.is_none() { self.file.width(class) } else { 0 };
        }
        Ok((class, place))
    }

    fn has_room(&self) -> bool {
        let free = self.file.allocatable - self.clobbers - self.taken[0] - self.taken[1];
        self.loose.iter().all(|side| (0..2).all(|bank| side[bank] <= (free & RegSet::BANKS[bank]).len()))
    }
}

impl<M: Machine> Selector<'_, M> {
    /// Emits the current `Asm` as the instruction that `wrap` makes. `named` gives the units of a register's name,
    /// and `modifiers` lists the letters that the target can print an operand with.
    pub fn inline_asm(
        &mut self,
        named: impl Fn(&str) -> Option<RegSet>,
        modifiers: &str,
        wrap: impl FnOnce(AsmStatement) -> M::Inst,
    ) {
        let mut afterwards = Vec::new();
        match self.asm_statement(&named, modifiers, &mut afterwards) {
            Ok(statement) => self.emit(wrap(statement)),
            Err(message) => self.error(message),
        }
        afterwards.into_iter().for_each(|copy| self.emit(copy));
    }

    fn asm_statement(
        &mut self,
        named: &dyn Fn(&str) -> Option<RegSet>,
        modifiers: &str,
        afterwards: &mut Vec<M::Inst>,
    ) -> Result<AsmStatement, String> {
        let (func, inst) = (self.func, self.current);
        let Op::Asm(id) = func.op(inst) else { unreachable!("not an asm statement") };
        let source = func.asms[id].clone();
        for piece in &source.template {
            if let AsmPiece::Operand { modifier: Some(letter), .. } = *piece
                && !modifiers.contains(letter)
                && !"cn".contains(letter)
            {
                return Err(format!("the operand modifier `%{letter}` is not supported"));
            }
        }
        let file = (M::STAGES.registers)(self.cx, &self.out.frame);
        let (clobbers, spoken_for, taken, loose) = Default::default();
        let mut seating = Seating { file, named, clobbers, spoken_for, taken, loose };
        for name in source.clobbers.iter().filter(|name| !matches!(name.as_str(), "cc" | "memory" | "sp")) {
            seating.clobbers |= seating.units(name)?;
        }
        for name in named_operands(&source) {
            seating.spoken_for |= seating.units(name)?;
        }
        seating.spoken_for |= seating.clobbers;
        if seating.spoken_for.intersects(file.callee_saved - file.allocatable) {
            return Err("this `asm` statement names a register that the function's frame needs".into());
        }

        let (mut operands, mut early_places) = (Vec::new(), RegSet::EMPTY);
        for (output, index) in source.outputs.iter().zip(0..) {
            let tie = source.inputs.iter().position(|input| *input == AsmInput::Tied(index as usize));
            let (ty, early) = (output.ty, output.early_clobber);
            let (class, place) = seating.seat(&output.register, ty, [early || tie.is_some(), true])?;
            let result = self.output(index, Class::of(ty));
            let reg = if class == Class::of(ty) { result } else { self.temp(class) };
            if reg != result {
                afterwards.push(M::Inst::copy(
                    if class == Class::General { Class::of(ty) } else { class },
                    result,
                    reg,
                ));
            }
            early_places |= place.filter(|_| early).map_or(RegSet::EMPTY, |place| file.units(class, place));
            let tied = tie.map(|input| self.in_class(func.arg(inst, input), class));
            operands.push(AsmOperand::Output { reg, ty, place, early, tied });
        }
        for (input, &value) in source.inputs.iter().zip(func.args(inst)) {
            let ty = func.ty(value);
            operands.push(match input {
                AsmInput::Register(register) => {
                    let (class, place) = seating.seat(register, ty, [true, false])?;
                    AsmOperand::Input { reg: self.in_class(value, class), ty, place }
                }
                AsmInput::Tied(output) => AsmOperand::Tied(*output),
                AsmInput::Memory => {
                    seating.seat(&AsmRegister::General, ty, [true, false])?;
                    AsmOperand::Memory(self.reg(value))
                }
                AsmInput::Immediate => {
                    self.immediate(value).ok_or("an `asm` operand that must be a constant is not")?
                }
            });
        }
        if !seating.has_room() {
            return Err("this `asm` statement needs more registers than there are".into());
        }
        Ok(AsmStatement { source, operands, clobbers: seating.clobbers | early_places })
    }

    fn in_class(&mut self, value: Value, class: Class) -> Reg {
        let (reg, own) = (self.reg(value), Class::of(self.func.ty(value)));
        if own.bank() == class.bank() {
            return reg;
        }
        let copy = self.temp(class);
        self.emit(M::Inst::copy(if class == Class::General { own } else { class }, copy, reg));
        copy
    }

    fn immediate(&self, value: Value) -> Option<AsmOperand> {
        match (self.func.op(value), self.split_address(value)) {
            (Op::Const(bits), _) if self.func.ty(value) == Type::I1 => Some(AsmOperand::Number(bits as i64)),
            (Op::Const(_), _) => self.func.as_signed_const(value).map(AsmOperand::Number),
            (Op::Cast(Cast::PtrToInt), _) => self.immediate(self.func.arg(value, 0)),
            (_, (Base::Global(global), offset)) => Some(AsmOperand::Address(SymbolOffset {
                symbol: Symbol::Global(global),
                offset: offset.try_into().ok()?,
            })),
            _ => None,
        }
    }
}
