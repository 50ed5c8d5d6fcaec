//! Reads calls of LLVM's intrinsics, and expands those that have no operation of their own.

use std::sync::Arc;

use smallvec::smallvec;

use super::attributes::alignment;
use super::function::{BodyReader, Values};
use super::instruction::flags;
use crate::text::ast::Inst;
use crate::text::spelling::{BINARY, BINARY_INTRINSICS, FLOAT_INTRINSICS, UNARY_INTRINSICS, VA_PACK_LENGTH};
use crate::text::{Result, error};
use crate::{
    Access, Attributes, BinOp, Builder, CallInfo, Cast, Flags, IntPred, Op, Signature, Symbol, SymbolKind, Type, UnOp,
    Value,
};

/// Intrinsics that only tell the optimiser or the debugger something.
const HINTS: [&str; 7] =
    ["lifetime.", "dbg.", "va_end", "donothing", "sideeffect", "experimental.noalias.scope.decl", "fake.use"];

/// Intrinsics that stand for the C library's function of the same name.
const MATH_FUNCTIONS: [&str; 31] = [
    "acos",
    "asin",
    "atan",
    "atan2",
    "ceil",
    "cos",
    "cosh",
    "exp",
    "exp10",
    "exp2",
    "floor",
    "fma",
    "ldexp",
    "llrint",
    "llround",
    "log",
    "log10",
    "log2",
    "lrint",
    "lround",
    "nearbyint",
    "pow",
    "rint",
    "round",
    "roundeven",
    "sin",
    "sinh",
    "tan",
    "tanh",
    "trunc",
    "fmod",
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

/// The operation and signedness of `sadd`, `umul` and so on.
fn signed_operation(name: &str) -> Option<(BinOp, bool)> {
    Some((BINARY.parse(name.strip_prefix(['s', 'u'])?)?, name.starts_with('s')))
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
                return match self.expand(stem, ty, &args) {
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

    fn expand(&mut self, stem: &str, ty: Type, args: &[Value]) -> Option<Value> {
        let types: Vec<_> = args.iter().map(|&arg| self.func.ty(arg)).collect();
        let is_uniform = ty.is_int() && ty != Type::I1 && types.iter().all(|&each| each == ty);
        let word = self.word;
        let b = &mut self.func.build(self.at, self.span.into());
        Some(match (stem, args) {
            ("fshl" | "fshr", &[high, low, amount]) if is_uniform => funnel_shift(b, stem == "fshl", high, low, amount),
            (_, &[x, y]) if is_uniform && let Some(name) = stem.strip_suffix(".sat") => {
                saturate(b, signed_operation(name)?, x, y)?
            }
            ("scmp" | "ucmp", &[x, y]) if ty.is_int() && types[0].is_int() && types[0] == types[1] => {
                let [above, below] = [IntPred::Ugt, IntPred::Ult].map(|pred| {
                    let holds = b.icmp(pred.with_signedness(stem == "scmp"), x, y);
                    b.resize(holds, ty, false)
                });
                b.bin(BinOp::Sub, above, below)
            }
            ("ptrmask", &[pointer, mask]) if types == [Type::Ptr, word] => {
                let address = b.cast(Cast::PtrToInt, pointer, word);
                let masked = b.bin(BinOp::And, address, mask);
                let change = b.bin(BinOp::Sub, masked, address);
                b.ptr_add(pointer, change, Flags::empty())
            }
            ("is.fpclass", &[x, classes]) if types[0].is_float() => float_class(b, x, b.func.as_const(classes)?)?,
            _ => return None,
        })
    }
}

fn funnel_shift(b: &mut Builder, left: bool, high: Value, low: Value, amount: Value) -> Value {
    if high == low {
        let amount = if left { b.neg(amount) } else { amount };
        return match b.func.as_const(amount) {
            Some(bits) => b.bin_const(BinOp::RotR, high, bits % u64::from(b.func.ty(high).bits())),
            None => b.bin(BinOp::RotR, high, amount),
        };
    }
    let last_bit = u64::from(b.func.ty(high).bits()) - 1;
    let (kept, towards, other, away) =
        if left { (high, BinOp::Shl, low, BinOp::LShr) } else { (low, BinOp::LShr, high, BinOp::Shl) };
    let amount = b.bin_const(BinOp::And, amount, last_bit);
    let kept = b.bin(towards, kept, amount);
    // In two steps, since an amount of zero would shift the other half by the whole width.
    let (other, rest) = (b.bin_const(away, other, 1), b.bin_const(BinOp::Xor, amount, last_bit));
    let other = b.bin(away, other, rest);
    b.bin(BinOp::Or, kept, other)
}

fn saturate(b: &mut Builder, (op, signed): (BinOp, bool), x: Value, y: Value) -> Option<Value> {
    let ty = b.func.ty(x);
    Some(match (op, signed) {
        (BinOp::Add, false) => {
            let room = b.not(y);
            let x = b.bin(BinOp::UMin, x, room);
            b.bin(op, x, y)
        }
        (BinOp::Sub, false) => {
            let x = b.bin(BinOp::UMax, x, y);
            b.bin(op, x, y)
        }
        (BinOp::Add | BinOp::Sub, true) => {
            let pair = b.inst(Op::Overflow { op, signed }, Type::Tuple, &[x, y]);
            let (wrapped, overflowed) = (b.extract(pair, 0, ty), b.extract(pair, 1, Type::I1));
            let sign = b.bin_const(BinOp::AShr, x, u64::from(ty.bits()) - 1);
            let greatest = b.func.wide_constant(ty, (1 << (ty.bits() - 1)) - 1);
            let limit = b.bin(BinOp::Xor, sign, greatest);
            b.select(overflowed, limit, wrapped)
        }
        _ => return None,
    })
}

/// Tests a float's bits against the range of each class in the set.
fn float_class(b: &mut Builder, x: Value, classes: u64) -> Option<Value> {
    let ty = Type::int(b.func.ty(x).bits())?;
    let normal: u128 = 1 << [23, 52, 112][ty.bits() as usize / 64];
    let sign = 1 << (ty.bits() - 1);
    let (infinity, bits) = (sign - normal, b.cast(Cast::Bitcast, x, ty));
    let quiet = infinity + normal / 2;
    // The magnitudes of each class, and its bit for negative and for positive numbers.
    let ranges = [
        (0..1, [5, 6]),
        (1..normal, [4, 7]),
        (normal..infinity, [3, 8]),
        (infinity..infinity + 1, [2, 9]),
        (infinity + 1..quiet, [0, 0]),
        (quiet..sign, [1, 1]),
    ];
    let mut result = b.func.boolean(false);
    for (range, class_bits) in ranges {
        for (_, sign) in class_bits.into_iter().zip([sign, 0]).filter(|(bit, _)| classes >> bit & 1 != 0) {
            let [start, length] = [sign + range.start, range.end - range.start].map(|it| b.func.wide_constant(ty, it));
            let offset = b.bin(BinOp::Sub, bits, start);
            let inside = b.icmp(IntPred::Ult, offset, length);
            result = b.bin(BinOp::Or, result, inside);
        }
    }
    Some(result)
}
