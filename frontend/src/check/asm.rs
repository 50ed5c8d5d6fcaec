//! GNU `asm` statements.

use minicc_ir::{AsmInput, AsmOutput, AsmPiece, AsmRegister, InlineAsm, Span};

use super::Checker;
use crate::symbol::Symbol;
use crate::syntax;
use crate::tree::*;
use crate::types::Ty;

/// Where an operand ends up among the operands of the IR instruction.
#[derive(Clone, Copy)]
enum Slot {
    Output(usize),
    Input(usize),
}

type Fault = (Span, String);

fn allows(constraint: &[u8], letters: &[u8]) -> bool {
    constraint.iter().any(|letter| letters.contains(letter))
}

const MEMORY: &[u8] = b"mQoVUgX";

impl Checker<'_> {
    pub(super) fn asm(&mut self, written: &syntax::Asm, span: Span) -> StmtKind {
        match self.checked_asm(written, span) {
            Ok(asm) => StmtKind::Asm(Box::new(asm)),
            Err((span, message)) => self.invalid(span, &message),
        }
    }

    fn checked_asm(&mut self, written: &syntax::Asm, span: Span) -> Result<Asm, Fault> {
        if written.is_goto || written.sections.len() > 3 {
            return Err((span, "'asm goto' is not supported".into()));
        }
        let section = |index: usize| written.sections.get(index).map_or(&[][..], Vec::as_slice);
        let volatile = written.is_volatile || section(0).is_empty();
        let mut checked =
            Asm { asm: InlineAsm { volatile, ..InlineAsm::default() }, outputs: Vec::new(), inputs: Vec::new() };
        let operands = || section(0).iter().chain(section(1));
        let names: Vec<_> = operands().map(|operand| operand.name.map(|name| name.symbol)).collect();
        let mut slots = Vec::new();
        for (index, operand) in operands().enumerate() {
            let value = operand
                .value
                .as_ref()
                .ok_or((span, "an asm operand is a constraint and an expression in parentheses".into()))?;
            let (constraint, value) = (self.narrow_string(&operand.constraint), self.expr(value));
            let slot = match index < section(0).len() {
                _ if self.ty(value).is_error() => Ok(Slot::Input(0)),
                true => self.asm_output(&constraint, value, &mut checked),
                false => self.asm_input(&constraint, value, &slots, &names, &mut checked),
            };
            slots.push(slot.map_err(|message| (self.span(value), message))?);
        }
        for clobber in section(2) {
            match String::from_utf8_lossy(&self.narrow_string(&clobber.constraint)).as_ref() {
                _ if clobber.value.is_some() || clobber.constraint.is_empty() => {
                    return Err((span, "a clobber is just a string".into()));
                }
                "memory" => checked.asm.clobbers_memory = true,
                "cc" => {}
                register => checked.asm.clobbers.push(register.into()),
            }
        }
        let template = self.narrow_string(&written.template);
        let number = |slot: &Slot| match *slot {
            Slot::Output(index) => index,
            Slot::Input(index) => checked.outputs.len() + index,
        };
        let numbers: Vec<_> = slots.iter().map(number).collect();
        checked.asm.template = match written.sections.is_empty() {
            true => vec![AsmPiece::Text(template)],
            false => self
                .asm_template(&template, &numbers, &names)
                .ok_or((span, "a '%' in the asm template names no operand".into()))?,
        };
        checked.asm.template.retain(|piece| !matches!(piece, AsmPiece::Text(text) if text.is_empty()));
        checked.asm.clobbers_memory |= written.sections.is_empty();
        Ok(checked)
    }

    /// The kind of register that a constraint allows for an operand, whose value has the type `ty`.
    fn asm_register(&self, constraint: &[u8], operand: ExprId, ty: Ty) -> Option<AsmRegister> {
        let is_thumb = !self.types().target.is_aarch64();
        let class = match () {
            () if !self.types().is_scalar(ty) => return None,
            () if allows(constraint, b"wt") && (self.types().is_float(ty) || !allows(constraint, b"r")) => {
                AsmRegister::Float
            }
            () if allows(constraint, b"rgXp") => AsmRegister::General,
            () if allows(constraint, b"l") && is_thumb => AsmRegister::Low,
            () => return None,
        };
        let named = if let Node::Local(id) = self.unit[operand].node { self.unit.locals[id].register } else { None };
        Some(named.map_or(class, |name| AsmRegister::Named(self.session.name(name))))
    }

    fn asm_memory(&mut self, constraint: &[u8], place: ExprId, checked: &mut Asm) -> Result<Slot, String> {
        if !allows(constraint, MEMORY) || !self.is_lvalue(place) {
            return Err(format!(
                "the asm constraint '{}' is not supported for this operand",
                String::from_utf8_lossy(constraint)
            ));
        }
        let address = self.address_of(place, self.span(place));
        Ok(add_input(checked, AsmInput::Memory, AsmOperand::Value(address)))
    }

    fn asm_output(&mut self, constraint: &[u8], place: ExprId, checked: &mut Asm) -> Result<Slot, String> {
        if !allows(constraint, b"=+") || allows(constraint, b"@") {
            return Err("the constraint of an asm output must start with '=' or '+', and name no flags".into());
        }
        let Some(register) = self.asm_register(constraint, place, self.ty(place)) else {
            return self.asm_memory(constraint, place, checked);
        };
        let (place, index) = (self.modifiable(place), checked.outputs.len());
        let ty = self.types().scalar(self.ty(place));
        checked.asm.outputs.push(AsmOutput { ty, register, early_clobber: allows(constraint, b"&") });
        checked.outputs.push(place);
        if allows(constraint, b"+") {
            add_input(checked, AsmInput::Tied(index), AsmOperand::Output(index));
        }
        Ok(Slot::Output(index))
    }

    fn asm_input(
        &mut self,
        constraint: &[u8],
        expr: ExprId,
        slots: &[Slot],
        names: &[Option<Symbol>],
        checked: &mut Asm,
    ) -> Result<Slot, String> {
        let is_only_memory = allows(constraint, MEMORY) && !allows(constraint, b"rwtlgXinp");
        if is_only_memory {
            return self.asm_memory(constraint, expr, checked);
        }
        let mut value = self.decay(expr);
        let is_constant = self.unit.constant(value).is_some() && self.types().is_integer(self.ty(value));
        let is_address = matches!(self.address(value), Some(Address { base: Base::Entity(_), addend: 0 }));
        // What is not constant yet may become so by inlining; if not, the back end reports it.
        let is_only_immediate =
            allows(constraint, b"inIJKLMN") && !allows(constraint, b"rlgXm") && self.types().is_integer(self.ty(value));
        let input = if let Some((tied, [])) = self.operand_reference(constraint, names) {
            let Some(&Slot::Output(index)) = slots.get(tied) else {
                return Err("an asm input can match only an output in a register".into());
            };
            let (ty, output) = (self.ty(value), self.ty(checked.outputs[index]));
            if !self.types().is_scalar(ty) || self.types().is_float(ty) != self.types().is_float(output) {
                return Err("the asm input and the output that it matches have types of different kinds".into());
            }
            value = self.convert(value, output);
            AsmInput::Tied(index)
        } else if is_only_immediate
            || (is_constant && allows(constraint, b"ingX"))
            || (is_address && allows(constraint, b"isS"))
        {
            AsmInput::Immediate
        } else if let Some(register) = self.asm_register(constraint, expr, self.ty(value)) {
            AsmInput::Register(register)
        } else {
            return self.asm_memory(constraint, expr, checked);
        };
        Ok(add_input(checked, input, AsmOperand::Value(value)))
    }

    /// The operand that the number or `[name]` at the start of `text` refers to, and the rest of `text`.
    fn operand_reference<'t>(&self, text: &'t [u8], names: &[Option<Symbol>]) -> Option<(usize, &'t [u8])> {
        if let Some(rest) = text.strip_prefix(b"[") {
            let close = rest.iter().position(|&byte| byte == b']')?;
            let index = names
                .iter()
                .position(|name| name.is_some_and(|name| self.session.symbols.bytes(name) == &rest[..close]))?;
            return Some((index, &rest[close + 1..]));
        }
        let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        Some((std::str::from_utf8(digits).ok()?.parse().ok()?, rest))
    }

    fn asm_template(&self, mut rest: &[u8], numbers: &[usize], names: &[Option<Symbol>]) -> Option<Vec<AsmPiece>> {
        let (mut pieces, mut text) = (Vec::new(), Vec::new());
        while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
            text.extend_from_slice(&rest[..percent]);
            let next = *rest.get(percent + 1)?;
            if b"%{|}".contains(&next) {
                text.push(next);
                rest = &rest[percent + 2..];
                continue;
            }
            pieces.push(AsmPiece::Text(std::mem::take(&mut text)));
            if next == b'=' {
                pieces.push(AsmPiece::UniqueNumber);
                rest = &rest[percent + 2..];
                continue;
            }
            let modifier = next.is_ascii_alphabetic().then_some(char::from(next));
            let (operand, after) =
                self.operand_reference(&rest[percent + 1 + usize::from(modifier.is_some())..], names)?;
            pieces.push(AsmPiece::Operand { index: *numbers.get(operand)?, modifier });
            rest = after;
        }
        text.extend_from_slice(rest);
        pieces.push(AsmPiece::Text(text));
        Some(pieces)
    }
}

fn add_input(checked: &mut Asm, input: AsmInput, operand: AsmOperand) -> Slot {
    checked.asm.inputs.push(input);
    checked.inputs.push(operand);
    Slot::Input(checked.inputs.len() - 1)
}
