//! Reads calls of LLVM's intrinsics.

use std::sync::Arc;

use smallvec::smallvec;

use super::attributes::alignment;
use super::expand::{expand, signed_operation};
use super::function::{BodyReader, Values};
use super::instruction::flags;
use crate::text::ast::Inst;
use crate::text::spelling::{BINARY_INTRINSICS, FLOAT_INTRINSICS, UNARY_INTRINSICS, VA_PACK_LENGTH};
use crate::text::{Result, error};
use crate::{Access, Attributes, CallInfo, Flags, Op, Signature, Symbol, SymbolKind, Type, UnOp, Value};

/// Intrinsics that only tell the optimiser or the debugger something.
const HINTS: [&str; 7] =
    ["lifetime.", "dbg.", "va_end", "donothing", "sideeffect", "experimental.noalias.scope.decl", "fake.use"];

/// Intrinsics that stand for the C library's function of the same name.
#[rustfmt::skip]
const MATH_FUNCTIONS: &[&str] = &[
    "acos", "asin", "atan", "atan2", "ceil", "cos", "cosh", "exp", "exp10", "exp2", "floor", "fma", "ldexp", "llrint",
    "llround", "log", "log10", "log2", "lrint", "lround", "nearbyint", "pow", "rint", "round", "roundeven", "sin",
    "sinh", "tan", "tanh", "trunc",
];

/// `memcpy` for `llvm.memcpy.p0.p0.i64`.
fn stem(name: &str) -> &str {
    let is_type = |part: &str| {
        part.strip_prefix(['i', 'f', 'p', 'v']).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut stem = name.strip_prefix("llvm.").unwrap_or(name);
    while let Some((shorter, _)) = stem.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        stem = shorter;
    }
    stem
}

impl<'t> BodyReader<'_, 't> {
    pub fn intrinsic(&mut self, name: &str, inst: &'t Inst<'t>, results: &[Type]) -> Result<Values> {
        let stem = stem(name);
        if HINTS.iter().any(|hint| stem.starts_with(hint)) {
            return Ok(Values::new());
        }
        let args = self.scalars(&inst.operands[1..])?;
        let ty = results.first().copied().unwrap_or_default();
        let constant = |value| self.func.as_const(value);
        let mut flags = flags(&inst.modifiers);
        let (op, count) = match (stem, &args[..]) {
            _ if ty.is_vector() || args.first().is_some_and(|&first| self.func.ty(first).is_vector()) => {
                return self.vector_intrinsic(name, stem, &args, results);
            }
            _ if let Some((op, signed)) = stem.strip_suffix(".with.overflow").and_then(signed_operation) => {
                let pair = self.emit(Op::Overflow { op, signed }, Type::Tuple, &args);
                return if results.len() == 2 { Ok(self.results(pair, results)) } else { self.malformed(name) };
            }
            _ if results.len() > 1 => return error(self.span, format!("the intrinsic `{name}` is not supported")),
            (_, [_, _]) if let Some(op) = BINARY_INTRINSICS.parse(stem) => (Op::Bin(op), 2),
            (_, [_, rest @ ..]) if let Some(op) = UNARY_INTRINSICS.parse(stem) => {
                flags.set(Flags::NSW, op == UnOp::Abs && rest.first().and_then(|&it| constant(it)) == Some(1));
                (Op::Un(op), 1)
            }
            _ if let Some(op) = FLOAT_INTRINSICS.parse(stem) => (Op::Float(op), args.len()),
            ("assume", [_]) => (Op::Assume, 1),
            ("trap" | "debugtrap" | "ubsantrap", _) => (Op::Trap, 0),
            ("is.constant", [_]) => (Op::IsConstant, 1),
            ("stacksave", []) => (Op::StackSave, 0),
            ("stackrestore", [_]) => (Op::StackRestore, 1),
            ("va_start", [_]) if self.func.signature.variadic_from.is_some() => (Op::VaStart, 1),
            (VA_PACK_LENGTH, []) => (Op::VaPackLength, 0),
            ("frameaddress", &[level]) if constant(level) == Some(0) => (Op::FrameAddress, 0),
            ("returnaddress", &[level]) if constant(level) == Some(0) => (Op::ReturnAddress, 0),
            ("objectsize", &[_, minimum, ..]) => (Op::ObjectSize { minimum: constant(minimum) == Some(1) }, 1),
            ("prefetch", &[_, write, locality, ..]) => (
                Op::Prefetch {
                    write: constant(write) == Some(1),
                    locality: constant(locality).unwrap_or(3).min(3) as u8,
                },
                1,
            ),
            ("memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline", &[to, from, bytes, .., volatile]) => {
                let mut align = u64::MAX;
                for modifiers in &inst.argument_modifiers[..if stem.starts_with("memset") { 1 } else { 2 }] {
                    align = align.min(alignment(modifiers, self.span)?.unwrap_or(1));
                }
                let access = Access { volatile: constant(volatile) != Some(0), ..Access::aligned(align) };
                let op = match stem {
                    "memmove" => Op::MemMove(access),
                    "memcpy" | "memcpy.inline" => Op::MemCopy(access),
                    _ => Op::MemSet(access),
                };
                let bytes = self.resize(bytes, self.word, false);
                return Ok(smallvec![self.emit(op, ty, &[to, from, bytes])]);
            }
            ("va_copy", &[to, from]) => {
                let target = self.reader.target;
                let bytes = self.func.constant(self.word, if target.is_aarch64() { 32 } else { 4 });
                return Ok(smallvec![self.emit(
                    Op::MemCopy(Access::aligned(target.pointer_bytes())),
                    ty,
                    &[to, from, bytes]
                )]);
            }
            ("expect" | "expect.with.probability" | "threadlocal.address", &[value, ..]) => {
                return Ok(smallvec![value]);
            }
            _ if MATH_FUNCTIONS.contains(&stem) => return Ok(smallvec![self.math_call(stem, ty, &args)?]),
            _ => {
                return match expand(&mut self.func.build(self.at, self.span.into()), self.word, stem, ty, &args) {
                    Some(value) => Ok(smallvec![value]),
                    None => error(self.span, format!("the intrinsic `{name}` is not supported with these operands")),
                };
            }
        };
        Ok(smallvec![self.emit_flagged(op, ty, &args[..count], flags)])
    }

    /// Calls the C library's function for floats of the first argument's type.
    pub fn math_call(&mut self, stem: &str, result: Type, args: &[Value]) -> Result<Value> {
        let types: Vec<_> = args.iter().map(|&arg| self.func.ty(arg)).collect();
        let name = match types.first() {
            _ if result == Type::Void => return self.malformed(stem),
            Some(Type::F32) => format!("{stem}f"),
            Some(Type::F64) => stem.into(),
            Some(Type::F128) => format!("{stem}l"),
            _ => return self.malformed(stem),
        };
        let signature = Signature::new(&types, &[result]);
        let table = &mut self.reader.module.symbols.table;
        let global = *self.reader.globals.entry(name).or_insert_with_key(|name| {
            let kind = SymbolKind::Function { signature: signature.clone(), attributes: Attributes::BUILTIN };
            table.push(Symbol::new(name.clone(), kind))
        });
        let info = CallInfo {
            signature,
            attributes: Attributes::READ_ONLY | Attributes::READ_NONE,
            forwards_variadics: false,
        };
        let callee = self.func.global_address(global);
        Ok(self.func.build(self.at, self.span.into()).call(Arc::new(info), callee, args))
    }
}
