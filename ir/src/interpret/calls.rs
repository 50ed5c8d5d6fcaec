//! Calls. A function that the module does not define is a stand-in that looks at what it is given, changes what it
//! is pointed to, and returns something that depends on both.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Byte, Machine, Memory, Owner, Results, Scalar, Stop, defined, mask};
use crate::{Access, AsmInput, Attributes, CallInfo, InlineAsm, Op, Role, SymbolKind, Type};

/// A call out of the module, or a volatile or atomic access.
#[derive(Clone, Debug)]
pub struct Effect {
    pub name: String,
    pub arguments: Vec<Scalar>,
    /// As it was just before.
    pub memory: Memory,
}

impl Machine<'_> {
    pub(super) fn note_access(&mut self, name: &str, access: Access, operands: &[Scalar]) {
        if !access.is_plain() {
            self.note(name, operands);
        }
    }

    fn note(&mut self, name: &str, arguments: &[Scalar]) {
        self.effects.push(Effect { name: name.into(), arguments: arguments.into(), memory: self.memory.clone() });
    }

    pub(super) fn call(&mut self, info: &CallInfo, callee: Scalar, arguments: &[Scalar]) -> Result<Results, Stop> {
        let (module, callee) = (self.module, self.address(callee)?);
        let mut arguments = arguments.iter().map(|&it| defined(it, "passes poison")).collect::<Result<Results, _>>()?;
        let global = match self.memory.object_of(callee).map(|object| object.owner) {
            Some(Owner::Global(global)) => global,
            Some(Owner::Outside) => return self.call_outside("an unknown function", info.attributes, info, &arguments),
            _ => return Err(Stop::Undefined("calls what is not a function")),
        };
        let symbol = &module.symbols[global];
        let attributes = info.attributes | symbol.attributes();
        let func = match &module.bodies[global] {
            _ if !matches!(symbol.kind, SymbolKind::Function { .. }) => return Err(Stop::Undefined("calls data")),
            Some(func) if module.symbols.has_final_definition(global) => func,
            _ if attributes.contains(Attributes::BUILTIN) => return self.call_library(&symbol.name, &arguments),
            _ => return self.call_outside(&symbol.name, attributes, info, &arguments),
        };
        if !info.signature.can_call(&func.signature) {
            return Err(Stop::Undefined("calls a function with another signature"));
        }
        for (argument, param) in arguments.iter_mut().zip(&func.signature.params) {
            if let Role::ByValue { size, align } = param.role {
                let copy = self.memory.add_stack_object(size.into(), align.into())?;
                self.move_bytes(Op::MemCopy(Access::default()), 1, copy, *argument, Scalar::new(size.into()))?;
                *argument = copy;
            }
        }
        self.enter(func, &arguments)
    }

    fn call_outside(
        &mut self,
        name: &str,
        attributes: Attributes,
        info: &CallInfo,
        arguments: &[Scalar],
    ) -> Result<Results, Stop> {
        let writes = !attributes.contains(Attributes::READ_ONLY);
        if writes {
            self.note(name, arguments);
        }
        if attributes.contains(Attributes::NO_RETURN) {
            return Err(Stop::Exited);
        }
        let mut seed = FxBuildHasher.hash_one((name, if writes { self.effects.len() } else { 0 }));
        for &argument in arguments {
            if argument.object.is_none() {
                seed = FxBuildHasher.hash_one((seed, self.decisive(argument, "")?));
            } else if let (true, Ok([first])) = (writes, self.memory.bytes_mut(argument, 1, 1)) {
                *first = Byte::Exact(seed as u8);
            } else if let (false, Ok(&[first])) =
                (attributes.contains(Attributes::READ_NONE), self.memory.bytes(argument, 1, 1))
            {
                self.made_a_choice |= first != Byte::Exact(first.bits());
                seed = FxBuildHasher.hash_one((seed, first.bits()));
            }
        }
        let result = |ty| match ty {
            Type::Ptr if writes => self.memory.add_buffer(&seed.to_le_bytes().repeat(32)),
            Type::Ptr => Err(Stop::Unsupported("a pointer from a pure function outside the module")),
            _ => Ok(Scalar::new(u128::from(seed) & mask(ty))),
        };
        info.signature.results.iter().map(|result| result.ty).map(result).collect()
    }

    /// The functions of the C library that passes turn into instructions.
    fn call_library(&mut self, name: &str, arguments: &[Scalar]) -> Result<Results, Stop> {
        let access = Access::default();
        let op = match name {
            "memcpy" => Op::MemCopy(access),
            "memmove" => Op::MemMove(access),
            "memset" => Op::MemSet(access),
            _ => return Err(Stop::Unsupported("this function of the C library")),
        };
        let &[to, from, length] = arguments else {
            return Err(Stop::Undefined("calls a function with another signature"));
        };
        self.move_bytes(op, 1, to, from, length).map(|()| [to][..].into())
    }
}

/// An `asm` with no text, whose outputs are the inputs tied to them.
pub(super) fn empty_asm(asm: &InlineAsm, inputs: &[Scalar]) -> Result<Results, Stop> {
    let output = |index| asm.inputs.iter().position(|input| *input == AsmInput::Tied(index)).map(|at| inputs[at]);
    let outputs = (0..asm.outputs.len()).map(output).collect::<Option<_>>();
    outputs.filter(|_| asm.template.is_empty()).ok_or(Stop::Unsupported("inline assembly"))
}
