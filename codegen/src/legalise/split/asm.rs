//! Double words as operands of `asm` statements.

use std::sync::Arc;

use minicc_ir::{AsmId, AsmInput, AsmOutput, AsmPiece, AsmRegister, InlineAsm, Op, Signature, Type, Value};

use super::{Splitter, in_float_register, takes_two_words};
use crate::legalise::Machine;
use crate::legalise::calls::{Values, results_of};

impl Splitter<'_> {
    /// An operand in two general registers becomes two operands: `%R` and `%H` name the high one.
    pub(super) fn split_asm(&mut self, inst: Value, id: AsmId, args: &[Value]) {
        let (old, machine) = (self.func().asms[id].clone(), self.machine);
        let mut asm = InlineAsm { outputs: Vec::new(), inputs: Vec::new(), ..InlineAsm::clone(&old) };
        // For each old operand, its new number and whether it is halved.
        let mut places = Vec::new();
        for output in &old.outputs {
            let halves = register_pair(machine, output.ty, &output.register);
            places.push((asm.outputs.len(), halves.is_some()));
            match halves {
                Some(halves) => {
                    asm.outputs.extend(halves.map(|register| AsmOutput { ty: machine.word, register, ..*output }));
                }
                None => asm.outputs.push(AsmOutput { ty: in_float_register(machine, output.ty), ..output.clone() }),
            }
        }
        let mut operands = Values::new();
        for (input, &arg) in old.inputs.iter().zip(args) {
            let ty = self.func().ty(arg);
            let (single, halves) = match *input {
                AsmInput::Register(ref register) => {
                    (input.clone(), register_pair(machine, ty, register).map(|halves| halves.map(AsmInput::Register)))
                }
                AsmInput::Tied(output) => {
                    let (first, is_halved) = places[output];
                    (AsmInput::Tied(first), is_halved.then(|| [first, first + 1].map(AsmInput::Tied)))
                }
                _ => (input.clone(), None),
            };
            places.push((asm.outputs.len() + asm.inputs.len(), halves.is_some()));
            match halves {
                Some(halves) if takes_two_words(machine, ty) => {
                    (asm.inputs.extend(halves), operands.extend(self.pair(arg)))
                }
                _ if single == AsmInput::Immediate => (asm.inputs.push(single), operands.push(arg)),
                _ => (asm.inputs.push(single), operands.push(self.whole(arg))),
            };
        }
        for piece in &mut asm.template {
            if let AsmPiece::Operand { index, modifier } = piece {
                let (first, is_halved) = places[*index];
                let half = modifier.take_if(|letter| is_halved && matches!(letter, 'Q' | 'R' | 'H'));
                *index = first + usize::from(matches!(half, Some('R' | 'H')));
            }
        }
        let types: Vec<_> = asm.outputs.iter().map(|output| output.ty).collect();
        let id = self.func().asms.push(Arc::new(asm));
        let new = self.halves.b.inst(Op::Asm(id), Signature::new(&[], &types).result_type(), &operands);
        let results = results_of(&mut self.halves.b, new, types.into_iter());
        let is_halved: Vec<_> = places[..old.outputs.len()].iter().map(|&(_, is_halved)| is_halved).collect();
        self.receive_results(inst, &is_halved, &results);
    }
}

/// The constraints on the two words of an `asm` operand that needs two general registers.
fn register_pair(machine: Machine, ty: Type, register: &AsmRegister) -> Option<[AsmRegister; 2]> {
    let high = match register {
        _ if !takes_two_words(machine, ty) => return None,
        AsmRegister::Float => return None,
        AsmRegister::Named(name) => {
            let number: u8 = name.strip_prefix(['r', 'x'])?.parse().ok()?;
            AsmRegister::Named(format!("{}{}", &name[..1], u32::from(number) + 1))
        }
        _ => register.clone(),
    };
    Some([register.clone(), high])
}
