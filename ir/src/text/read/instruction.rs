//! Reads the instructions that compute values, and calls.

use std::ops::Range;
use std::sync::Arc;

use smallvec::smallvec;

use super::data::Step;
use super::function::{BodyReader, Values};
use super::types::Shape;
use super::vector::is_vector_operation;
use super::{is_reserved, text_of};
use crate::text::ast::{self, Expr, Inst, Modifiers, Operand, Ty};
use crate::text::spelling::{BINARY, CASTS, FLAGS, FLOAT, FLOAT_PREDICATES, FORWARDS_VARIADICS, INT_PREDICATES};
use crate::text::{Result, asm, error};
use crate::{AsmInput, BinOp, CallInfo, Cast, Flags, Op, Signature, SymbolKind, Type, Value};

pub fn flags(modifiers: &Modifiers) -> Flags {
    let written = modifiers.words().filter_map(|word| FLAGS.parse(word)).collect();
    let is_fast = ["reassoc", "nnan", "ninf", "nsz", "arcp"].iter().all(|word| modifiers.has(word));
    if is_fast { written | Flags::FAST } else { written }
}

impl<'t> BodyReader<'_, 't> {
    pub fn instruction(&mut self, inst: &'t Inst<'t>) -> Result<Values> {
        let flags = flags(&inst.modifiers);
        let value = match (inst.opcode, &inst.operands[..]) {
            _ if is_vector_operation(inst) => return self.vector_operation(inst),
            ("call", [callee, arguments @ ..]) => return self.call(inst, callee, arguments),
            ("load" | "store" | "alloca" | "atomicrmw" | "cmpxchg" | "fence", _) => return self.memory_operation(inst),
            ("getelementptr", [base, ..]) => self.element_address(inst, base, flags)?,
            ("select", [condition, yes, no]) => {
                let (condition, yes, no) = (self.scalar(condition)?, self.values(yes)?, self.values(no)?);
                if yes.len() != no.len() {
                    return self.malformed("select");
                }
                let select = |(yes, no)| self.emit_flagged(Op::Select, self.func.ty(yes), &[condition, yes, no], flags);
                return Ok(yes.into_iter().zip(no).map(select).collect());
            }
            ("freeze", [operand]) => {
                let values = self.values(operand)?;
                return Ok(values
                    .into_iter()
                    .map(|value| self.emit(Op::Freeze, self.func.ty(value), &[value]))
                    .collect());
            }
            ("extractvalue", [whole, path @ ..]) => return Ok(self.values(whole)?[self.part(whole, path)?].into()),
            ("insertvalue", [whole, part, path @ ..]) => {
                let (mut values, part, range) = (self.values(whole)?, self.values(part)?, self.part(whole, path)?);
                if range.len() != part.len() {
                    return self.malformed("insertvalue");
                }
                values[range].copy_from_slice(&part);
                return Ok(values);
            }
            (opcode, [from]) if let Some(cast) = CASTS.parse(opcode) => {
                let (value, to) = (self.scalar(from)?, self.reader.types.scalar(&inst.ty, inst.span)?);
                self.cast(cast, value, to, flags)
            }
            _ => self.arithmetic(inst, flags)?,
        };
        Ok(smallvec![value])
    }

    pub fn scalars(&mut self, operands: &'t [Operand<'t>]) -> Result<Values> {
        operands.iter().map(|operand| self.scalar(operand)).collect()
    }

    fn arithmetic(&mut self, inst: &'t Inst<'t>, flags: Flags) -> Result<Value> {
        let mut args = self.scalars(&inst.operands)?;
        let Some(ty) = args.first().map(|&first| self.func.ty(first)) else { return self.malformed(inst.opcode) };
        let mut words = inst.modifiers.words();
        let (op, ty) = match inst.opcode {
            "icmp" if let Some(pred) = words.find_map(|word| INT_PREDICATES.parse(word)) => {
                if ty == Type::Ptr && pred.is_signed() {
                    args.iter_mut().for_each(|arg| *arg = self.cast(Cast::PtrToInt, *arg, self.word, Flags::empty()));
                }
                (Op::ICmp(pred), Type::I1)
            }
            "fcmp" if let Some(pred) = words.find_map(|word| FLOAT_PREDICATES.parse(word)) => {
                (Op::FCmp(pred), Type::I1)
            }
            "fcmp" if inst.modifiers.has("true") || inst.modifiers.has("false") => {
                return Ok(self.func.boolean(inst.modifiers.has("true")));
            }
            "icmp" | "fcmp" => return error(self.span, "this compare has no predicate that is known"),
            "frem" => return self.math_call("fmod", ty, &args),
            opcode if let Some(op) = BINARY.parse(opcode) => (Op::Bin(op), ty),
            opcode if let Some(op) = FLOAT.parse(opcode) => (Op::Float(op), ty),
            opcode => return self.malformed(opcode),
        };
        Ok(self.emit_flagged(op, ty, &args, flags))
    }

    pub fn cast(&mut self, cast: Cast, value: Value, to: Type, flags: Flags) -> Value {
        match cast {
            Cast::Bitcast if self.func.ty(value) == to => value,
            Cast::PtrToInt => {
                let address = self.emit(Op::Cast(cast), self.word, &[value]);
                self.resize(address, to, false)
            }
            Cast::IntToPtr => {
                let address = self.resize(value, self.word, false);
                match self.func.as_const(address) {
                    Some(bits) if to == Type::Ptr => self.func.constant(to, bits),
                    _ => self.emit(Op::Cast(cast), to, &[address]),
                }
            }
            _ => self.emit_flagged(Op::Cast(cast), to, &[value], flags),
        }
    }

    fn element_address(&mut self, inst: &'t Inst<'t>, base: &'t Operand<'t>, flags: Flags) -> Result<Value> {
        let mut address = self.scalar(base)?;
        for step in self.reader.steps(inst)? {
            let bytes = match step {
                Step::Bytes(bytes) => self.func.constant(self.word, bytes),
                Step::Scaled(index, size) => {
                    let index = self.scalar(index)?;
                    let index = self.resize(index, self.word, true);
                    let (op, by) =
                        if size.is_power_of_two() { (BinOp::Shl, size.ilog2().into()) } else { (BinOp::Mul, size) };
                    let no_wrap = if flags.contains(Flags::INBOUNDS) { Flags::NSW } else { Flags::empty() };
                    let by = self.func.constant(self.word, by);
                    if size == 1 { index } else { self.emit_flagged(Op::Bin(op), self.word, &[index, by], no_wrap) }
                }
            };
            address = self.emit_flagged(Op::PtrAdd, Type::Ptr, &[address, bytes], flags);
        }
        Ok(address)
    }

    /// Which of an aggregate's scalars the indices of `path` lead to.
    fn part(&mut self, whole: &'t Operand<'t>, path: &[Operand]) -> Result<Range<usize>> {
        let outer = self.reader.types.layout(&whole.ty, whole.span)?;
        let (mut layout, mut start) = (&outer, 0);
        for step in path {
            let index = if let Expr::Integer(index) = step.expr { index as u64 } else { u64::MAX };
            let Some((_, part)) = layout.part(index) else { return error(step.span, "this index selects no field") };
            start += match &layout.shape {
                Shape::Struct(fields) => fields[..index as usize].iter().map(|(_, field)| field.scalars).sum(),
                _ => index * part.scalars,
            };
            layout = part;
        }
        Ok(start as usize..(start + layout.scalars) as usize)
    }

    fn call(&mut self, inst: &'t Inst<'t>, callee: &'t Operand<'t>, arguments: &'t [Operand<'t>]) -> Result<Values> {
        let results = self.reader.types.scalars(inst.ty.result(), inst.span)?;
        match &callee.expr {
            Expr::Global(name) if is_reserved(*name) => return self.intrinsic(&name.to_string(), inst, &results),
            Expr::Asm(statement) => return self.inline_asm(statement, arguments, &results),
            _ => {}
        }
        let named = if let Ty::Function(_, named) = inst.ty { named } else { None };
        let params = arguments.iter().zip(&inst.argument_modifiers).map(|(it, modifiers)| (&it.ty, modifiers, it.span));
        let mut signature = self.reader.signature(inst.ty.result(), &inst.modifiers, params, named, inst.span)?;
        let callee = self.scalar(callee)?;
        self.inherit_extensions(&mut signature, callee);
        let mut args = Vec::new();
        for argument in arguments {
            args.extend(self.values(argument)?);
        }
        let attributes = self.reader.attributes(&inst.modifiers);
        let info =
            Arc::new(CallInfo { signature, attributes, forwards_variadics: inst.modifiers.has(FORWARDS_VARIADICS) });
        let call = self.func.build(self.at, self.span.into()).call(info, callee, &args);
        Ok(self.results(call, &results))
    }

    /// As in LLVM, a direct call extends what the callee's declaration says.
    fn inherit_extensions(&self, signature: &mut Signature, callee: Value) {
        if let Op::Global(global) = self.func.op(callee)
            && let SymbolKind::Function { signature: declared, .. } = &self.reader.module.symbols[global].kind
            && signature.can_call(declared)
        {
            let params = signature.params.iter_mut().zip(&declared.params);
            for (own, declared) in params.chain(signature.results.iter_mut().zip(&declared.results)) {
                own.extension = own.extension.or(declared.extension);
            }
        }
    }

    fn inline_asm(&mut self, statement: &ast::Asm, arguments: &'t [Operand<'t>], results: &[Type]) -> Result<Values> {
        let read = asm::read(&ast::string(statement.template), &text_of(statement.constraints), results);
        let mut asm = read.or_else(|message| error(self.span, message))?;
        asm.volatile = statement.modifiers.has("sideeffect");
        let args = self.scalars(arguments)?;
        let fits = |(input, &arg): (&AsmInput, _)| *input != AsmInput::Memory || self.func.ty(arg) == Type::Ptr;
        if !asm.inputs.iter().zip(&args).all(fits) {
            return self.malformed("asm");
        }
        let op = Op::Asm(self.func.asms.push(Arc::new(asm)));
        let inst = self.emit(op, Signature::new(&[], results).result_type(), &args);
        Ok(self.results(inst, results))
    }
}
