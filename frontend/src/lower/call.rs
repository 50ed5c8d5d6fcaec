//! Calls, parameters and returns.

use std::sync::Arc;

use minicc_ir::{Attributes, CallInfo, Span, Type, Value};
use smallvec::SmallVec;

use super::abi::{self, Passing};
use super::access::{Memory, Place};
use super::function::{FunctionLowering, Home};
use crate::tree::*;
use crate::types::Ty;

type Values = SmallVec<[Value; 8]>;

impl FunctionLowering<'_, '_, '_> {
    /// The offset and size of each of an aggregate's pieces of type `piece`.
    fn pieces(&self, ty: Ty, piece: Type) -> impl Iterator<Item = (u64, u64)> + use<> {
        let (size, step) = (self.types.size(ty).unwrap_or(0), self.types.target.size_of(piece));
        (0..size).step_by(step as usize).map(move |offset| (offset, step.min(size - offset)))
    }

    fn store_pieces(&mut self, memory: Memory, ty: Ty, piece: Type, values: impl Iterator<Item = Value>) {
        self.pieces(ty, piece)
            .zip(values)
            .for_each(|((offset, bytes), value)| self.store_bytes(memory, offset, bytes, value));
    }

    /// Adds the IR values that stand for an argument or a result.
    fn pass(&mut self, expr: ExprId, passing: Passing, out: &mut Values) {
        let ty = self.unit[expr].ty;
        match passing {
            Passing::Nothing => self.effect(expr),
            Passing::Scalar => out.push(self.value(expr)),
            Passing::Pieces { ty: piece, .. } => {
                let memory = self.aggregate(expr, None);
                out.extend(self.pieces(ty, piece).map(|(offset, bytes)| self.load_bytes(memory, offset, bytes, piece)));
            }
            Passing::Indirect => {
                let copy = self.temporary(ty);
                out.push(self.aggregate(expr, Some(copy)).address);
            }
            Passing::ByValue { align } => {
                let (mut memory, size) = (self.aggregate(expr, None), self.types.size(ty).unwrap_or(0));
                if memory.align < align.into() {
                    let aligned = self.temporary(ty.aligned(align.into()));
                    self.copy(aligned, memory, size);
                    memory = aligned;
                }
                out.push(memory.address);
            }
        }
    }

    /// Gives the result if it is a scalar. An aggregate goes to `target`.
    pub fn call(&mut self, callee: ExprId, arguments: ExprList, span: Span, target: Option<Memory>) -> Value {
        let (unit, types) = (self.unit, self.types);
        let prototype =
            types.pointee(unit[callee].ty).and_then(|ty| types.prototype(ty)).expect("only functions are called");
        let (address, attributes) = match unit.named_function(callee) {
            Some(id) => {
                let global = self.module.callee(id);
                (
                    self.func.global_address(global),
                    self.module.module.symbols[global].attributes() | unit.entities[id].attributes,
                )
            }
            None => (self.value(callee), Attributes::empty()),
        };
        let is_pack = |&last: &ExprId| matches!(unit[last].node, Node::Intrinsic(Intrinsic::VaPack, _));
        let forwards_variadics = prototype.is_variadic && unit[arguments].last().is_some_and(is_pack);
        let arguments = &unit[arguments][..unit[arguments].len() - usize::from(forwards_variadics)];
        let result = abi::result(types, prototype.result, prototype.is_variadic);
        let mut values: Values =
            target.filter(|_| result == Passing::Indirect).map(|target| target.address).into_iter().collect();
        for &argument in arguments {
            self.pass(argument, abi::argument(types, unit[argument].ty, prototype.is_variadic), &mut values);
        }
        let signature =
            abi::signature(types, prototype, arguments.iter().map(|&argument| unit[argument].ty.unqualified()));
        let info = self.module.shared_call(CallInfo { signature, attributes: Attributes::empty(), forwards_variadics });
        self.span = span;
        let call = self.build().call(info, address, &values);
        if let (Passing::Pieces { ty, count, .. }, Some(target)) = (result, target) {
            let pieces: Values = (0..count)
                .map(|index| if count == 1 { call } else { self.build().extract(call, index.into(), ty) })
                .collect();
            self.store_pieces(target, prototype.result, ty, pieces.into_iter());
        }
        if attributes.contains(Attributes::NO_RETURN) {
            self.stop();
        }
        call
    }

    /// Calls a routine of a support library.
    pub fn call_routine(&mut self, name: &str, arguments: &[Value], results: &[Type]) -> Value {
        let parameters: Vec<_> = arguments.iter().map(|&argument| self.func.ty(argument)).collect();
        let signature = minicc_ir::Signature::new(&parameters, results);
        let global = self.module.routine(name, &signature);
        let callee = self.func.global_address(global);
        self.build().call(Arc::new(CallInfo { signature, ..CallInfo::default() }), callee, arguments)
    }

    pub fn receive_parameters(&mut self, parameters: &[(LocalId, Ty)], is_variadic: bool) {
        let values = Values::from_slice(self.func.params());
        let mut values = values.into_iter().skip(usize::from(self.result.1 == Passing::Indirect));
        for &(id, passed) in parameters {
            let local = &self.unit.locals[id];
            let (passing, align) = (abi::argument(self.types, passed, is_variadic), self.types.align(local.ty));
            let address_align = match passing {
                Passing::Indirect => align,
                Passing::ByValue { align } => align.into(),
                _ => 0,
            };
            let address = (address_align > 0).then(|| values.next()).flatten();
            if let Some(address) = address.filter(|_| address_align >= align && self.described.is_none()) {
                let variable = self.variable(id);
                self.func.name(address, variable);
                self.scratch.locals[id].home = Home::Memory(address);
                continue;
            }
            match (self.local_place(id), passing, address) {
                (Place::Memory(memory), _, Some(address)) => {
                    self.copy(
                        memory,
                        Memory::new(address, passed, address_align),
                        self.types.size(passed).unwrap_or(0),
                    );
                }
                (Place::Memory(memory), Passing::Pieces { ty, count, .. }, _) => {
                    self.store_pieces(memory, passed, ty, values.by_ref().take(count.into()));
                }
                (place, Passing::Scalar, _) if let Some(value) = values.next() => {
                    let value = self.convert(value, passed, local.ty);
                    self.store(place, value);
                }
                _ => {}
            }
        }
    }

    pub fn return_statement(&mut self, value: Option<ExprId>, from: Option<GuardId>, span: Span) {
        let mut values = Values::new();
        match (value, self.result) {
            (None, _) => {}
            (Some(value), (ty, Passing::Indirect)) => {
                let target = Memory::new(self.func.params()[0], ty, self.types.align(ty));
                self.aggregate(value, Some(target));
            }
            (Some(value), (_, passing)) => self.pass(value, passing, &mut values),
        }
        self.leave(from, None, false);
        self.span = span;
        if value.is_some() {
            self.build().ret(&values)
        } else {
            self.return_nothing()
        }
        self.start_dead();
    }

    /// Ends the block with a return whose value the caller must not use (C11 6.9.1p12).
    pub fn return_nothing(&mut self) {
        let types: SmallVec<[Type; 4]> = self.func.signature.results.iter().map(|result| result.ty).collect();
        let values: Values = types.into_iter().map(|ty| self.func.undef(ty)).collect();
        self.build().ret(&values);
    }
}
