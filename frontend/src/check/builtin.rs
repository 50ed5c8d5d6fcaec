//! Built-in functions. Most are composed of ordinary operations, so that they fold when their arguments are constant.

use minicc_ir::{BinOp, IntPred, OptLevel, Span, UnOp};

use super::atomic::{self, AtomicBuiltin};
use super::call::Arguments;
use super::float_builtin::{self, FloatBuiltin};
use super::scope::Binding;
use super::{Checker, library};
use crate::syntax::{self, Name};
use crate::tree::*;
use crate::types::{Qualifiers, Ty, TypeKind};

#[derive(Clone, Copy)]
enum Bits {
    Count(UnOp),
    Reorder(UnOp),
    FirstSet,
    Parity,
    RedundantSigns,
    Abs,
    Rotate { is_left: bool },
}

#[derive(Clone, Copy)]
enum Builtin {
    /// On the unsigned type of that many bytes, where zero stands for `long`.
    Bits(Bits, u64),
    Float(FloatBuiltin, Ty),
    Atomic(AtomicBuiltin),
    /// With the type of the operands, unless it is generic.
    Overflow(BinOp, Option<Ty>),
    /// `__builtin_add_overflow_p` and its kin.
    WouldOverflow(BinOp),
    /// `memcpy`, `memmove` and `memset`.
    Memory(Intrinsic),
    MemoryChecked(Intrinsic),
    CopyToEnd,
    Length,
    CompareStrings,
    Alloca,
    AlignedAlloca,
    Expect,
    ExpectWithProbability,
    Assume,
    AssumeAligned,
    Identity,
    Stop(Intrinsic),
    Prefetch,
    ConstantP,
    ObjectSize,
    ChooseExpr,
    ClassifyType,
    Frame(Intrinsic),
    VaStart,
    VaEnd,
    VaCopy,
    VaPack(Intrinsic),
    Line,
    File,
    Function,
    /// Just a call of the library.
    Library,
}

/// The builtins that the C library's own names stand for too.
fn standard(name: &str) -> Option<Builtin> {
    Some(match name {
        "memcpy" => Builtin::Memory(Intrinsic::MemCopy),
        "memmove" => Builtin::Memory(Intrinsic::MemMove),
        "memset" => Builtin::Memory(Intrinsic::MemSet),
        "mempcpy" => Builtin::CopyToEnd,
        "strlen" => Builtin::Length,
        "strcmp" => Builtin::CompareStrings,
        "alloca" => Builtin::Alloca,
        "abs" => Builtin::Bits(Bits::Abs, 4),
        "labs" => Builtin::Bits(Bits::Abs, 0),
        "llabs" => Builtin::Bits(Bits::Abs, 8),
        _ => return float_builtin::standard(name).map(|(builtin, ty)| Builtin::Float(builtin, ty)),
    })
}

fn bits(name: &str) -> Option<Builtin> {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    if let Ok(width @ (8 | 16 | 32 | 64)) = name[stem.len()..].parse::<u64>() {
        let operation = match stem {
            "bswap" if width > 8 => Bits::Reorder(UnOp::ByteSwap),
            "bitreverse" => Bits::Reorder(UnOp::BitReverse),
            "rotateleft" | "rotateright" => Bits::Rotate { is_left: stem == "rotateleft" },
            _ => return None,
        };
        return Some(Builtin::Bits(operation, width / 8));
    }
    let stem = name.trim_end_matches('l');
    let operation = match stem {
        "clz" => Bits::Count(UnOp::LeadingZeros),
        "ctz" => Bits::Count(UnOp::TrailingZeros),
        "popcount" => Bits::Count(UnOp::PopCount),
        "ffs" => Bits::FirstSet,
        "parity" => Bits::Parity,
        "clrsb" => Bits::RedundantSigns,
        _ => return None,
    };
    Some(Builtin::Bits(operation, *[4, 0, 8].get(name.len() - stem.len())?))
}

fn overflow(name: &str) -> Option<Builtin> {
    let operator = |text: &str| {
        [("add", BinOp::Add), ("sub", BinOp::Sub), ("mul", BinOp::Mul)]
            .into_iter()
            .find(|it| it.0 == text)
            .map(|it| it.1)
    };
    if let Some(stem) = name.strip_suffix("_overflow_p") {
        return operator(stem).map(Builtin::WouldOverflow);
    }
    let stem = name.strip_suffix("_overflow")?;
    if let Some(op) = operator(stem) {
        return Some(Builtin::Overflow(op, None));
    }
    let (sign, rest) = stem.split_at_checked(1)?;
    let (op, size) = rest.split_at_checked(3)?;
    let ty = [("", Ty::INT), ("l", Ty::LONG), ("ll", Ty::LLONG)].into_iter().find(|it| it.0 == size)?.1;
    let ty = [("s", ty), ("u", ty.to_unsigned())].into_iter().find(|it| it.0 == sign)?.1;
    Some(Builtin::Overflow(operator(op)?, Some(ty)))
}

fn lookup(name: &str) -> Option<Builtin> {
    let Some(name) = name.strip_prefix("__builtin_") else { return atomic::lookup(name).map(Builtin::Atomic) };
    Some(match name {
        "__memcpy_chk" => Builtin::MemoryChecked(Intrinsic::MemCopy),
        "__memmove_chk" => Builtin::MemoryChecked(Intrinsic::MemMove),
        "__memset_chk" => Builtin::MemoryChecked(Intrinsic::MemSet),
        "alloca_with_align" => Builtin::AlignedAlloca,
        "expect" => Builtin::Expect,
        "expect_with_probability" => Builtin::ExpectWithProbability,
        "assume" => Builtin::Assume,
        "assume_aligned" => Builtin::AssumeAligned,
        "unpredictable" | "extract_return_addr" => Builtin::Identity,
        "unreachable" => Builtin::Stop(Intrinsic::Unreachable),
        "trap" => Builtin::Stop(Intrinsic::Trap),
        "prefetch" => Builtin::Prefetch,
        "constant_p" => Builtin::ConstantP,
        "object_size" | "dynamic_object_size" => Builtin::ObjectSize,
        "choose_expr" => Builtin::ChooseExpr,
        "classify_type" => Builtin::ClassifyType,
        "frame_address" => Builtin::Frame(Intrinsic::FrameAddress),
        "return_address" => Builtin::Frame(Intrinsic::ReturnAddress),
        "va_start" | "c23_va_start" => Builtin::VaStart,
        "va_end" => Builtin::VaEnd,
        "va_copy" => Builtin::VaCopy,
        "va_arg_pack" => Builtin::VaPack(Intrinsic::VaPack),
        "va_arg_pack_len" => Builtin::VaPack(Intrinsic::VaPackLength),
        "LINE" => Builtin::Line,
        "FILE" => Builtin::File,
        "FUNCTION" => Builtin::Function,
        _ => standard(name)
            .or_else(|| bits(name))
            .or_else(|| overflow(name))
            .or_else(|| float_builtin::lookup(name).map(|(builtin, ty)| Builtin::Float(builtin, ty)))
            .or_else(|| library::is_known(name).then_some(Builtin::Library))?,
    })
}

/// The answer of `__has_builtin`.
pub fn has_builtin(name: &str) -> bool {
    let is_keyword = matches!(name, "__builtin_offsetof" | "__builtin_va_arg" | "__builtin_types_compatible_p");
    is_keyword || lookup(name).is_some() || library::is_known(name)
}

impl Builtin {
    fn arity(self) -> std::ops::RangeInclusive<usize> {
        use Builtin::*;
        let exactly = match self {
            Library => return 0..=usize::MAX,
            Prefetch => return 1..=3,
            AssumeAligned => return 2..=3,
            VaStart => return 1..=2,
            Atomic(builtin) => return builtin.arity(),
            Float(builtin, _) => builtin.arity(),
            Stop(_) | VaPack(_) | Line | File | Function => 0,
            Bits(self::Bits::Rotate { .. }, _) | CompareStrings | AlignedAlloca | Expect | ObjectSize | VaCopy => 2,
            Bits(..) | Length | Alloca | Assume | Identity | ConstantP | ClassifyType | Frame(_) | VaEnd => 1,
            Overflow(..) | WouldOverflow(_) | Memory(_) | CopyToEnd | ExpectWithProbability | ChooseExpr => 3,
            MemoryChecked(_) => 4,
        };
        exactly..=exactly
    }
}

impl Checker<'_> {
    /// The call, if `name` is that of a builtin here.
    pub(super) fn builtin_call(&mut self, name: Name, arguments: &[syntax::Expr], span: Span) -> Option<ExprId> {
        let text = std::str::from_utf8(self.session.symbols.bytes(name.symbol)).ok()?;
        let is_reserved = text.starts_with("__");
        let builtin = if is_reserved { lookup(text) } else { standard(text) }?;
        let text = text.trim_start_matches("__builtin_").to_owned();
        let has_arity = builtin.arity().contains(&arguments.len());
        if !(is_reserved || (has_arity && self.means_library(name, &text))) {
            return None;
        }
        if !has_arity {
            self.name_error(name, "the number of arguments is wrong for {}");
            return Some(self.wrong(span));
        }
        Some(match builtin {
            Builtin::ChooseExpr => self.choose_expr(arguments, span),
            Builtin::VaStart | Builtin::VaEnd | Builtin::VaCopy => self.va_builtin(builtin, arguments, span),
            _ => {
                let is_unevaluated = matches!(builtin, Builtin::ConstantP | Builtin::ClassifyType);
                let arguments = self.dead_if(is_unevaluated, |this| this.values(arguments));
                if arguments.iter().any(|&argument| self.ty(argument).is_error()) {
                    return Some(self.wrong(span));
                }
                self.builtin(builtin, &text, &arguments, span)
            }
        })
    }

    /// Whether a name of the C library is declared as the library has it, and not defined here.
    fn means_library(&mut self, name: Name, text: &str) -> bool {
        let id = match self.scopes.lookup(name.symbol) {
            Binding::None => return text == "alloca",
            Binding::Entity(id) => id,
            _ => return false,
        };
        let entity = &self.unit.entities[id];
        let is_own = self.function.as_ref().is_some_and(|function| function.entity == id);
        entity.linkage == Linkage::External
            && matches!(entity.definition, Definition::None)
            && !is_own
            && self.has_library_type(id, text)
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[ExprId], ty: Ty, span: Span) -> ExprId {
        if arguments.iter().any(|&argument| self.ty(argument).is_error()) {
            return self.wrong(span);
        }
        let arguments = self.list(arguments);
        self.node(Node::Intrinsic(intrinsic, arguments), ty, span)
    }

    /// A constant argument, which must be from 0 to `most`.
    fn small_constant(&mut self, argument: ExprId, most: u8) -> u8 {
        let value = self.require_constant(argument).unwrap_or(0);
        u8::try_from(value).ok().filter(|&value| value <= most).unwrap_or_else(|| {
            self.error(self.span(argument), format!("this argument must be from 0 to {most}"));
            0
        })
    }

    fn builtin(&mut self, builtin: Builtin, name: &str, arguments: &[ExprId], span: Span) -> ExprId {
        let size_type = self.types().size_type();
        let constant_pointer = self.unit.types.pointer_to(Ty::VOID.with(Qualifiers::CONST | Qualifiers::VOLATILE));
        match builtin {
            Builtin::Bits(operation, bytes) => self.bit_builtin(operation, bytes, arguments, span),
            Builtin::Float(builtin, ty) => self.float_builtin(builtin, ty, name, arguments, span),
            Builtin::Atomic(builtin) => self.atomic_builtin(builtin, arguments, span),
            Builtin::Overflow(op, ty) => self.overflow(op, ty, arguments, span),
            Builtin::WouldOverflow(op) => {
                let local = self.temporary(self.ty(arguments[2]), span);
                let place = self.node(Node::Local(local), self.ty(arguments[2]), span);
                let result = self.address_of(place, span);
                let overflows = self.overflow(op, None, &[arguments[0], arguments[1], result], span);
                self.after(Some(arguments[2]), overflows)
            }
            Builtin::Memory(intrinsic) => self.memory(intrinsic, arguments, span),
            Builtin::MemoryChecked(intrinsic) => self.checked_memory(intrinsic, name, arguments, span),
            Builtin::CopyToEnd => {
                let size = self.argument(arguments[2], size_type);
                let (size, first) = self.share(size);
                let start = self.memory(Intrinsic::MemCopy, &[arguments[0], arguments[1], size], span);
                let end = self.pointer_add(start, size, false, span);
                self.after(first, end)
            }
            Builtin::Length if let Some(text) = self.constant_string(arguments[0]) => {
                self.integer(text.len() as i128, size_type, span)
            }
            Builtin::CompareStrings
                if let Some((a, b)) = self.constant_string(arguments[0]).zip(self.constant_string(arguments[1])) =>
            {
                self.integer(a.cmp(b) as i128, Ty::INT, span)
            }
            Builtin::Alloca | Builtin::AlignedAlloca => {
                let bits =
                    arguments.get(1).and_then(|&bits| self.require_constant(bits)).unwrap_or(0).clamp(0, 1 << 31);
                let align_log2 = (bits as u64 / 8).max(self.types().largest_align()).ilog2() as u8;
                let size = self.argument(arguments[0], size_type);
                self.intrinsic(Intrinsic::Alloca { align_log2 }, &[size], Ty::VOID_POINTER, span)
            }
            Builtin::Expect | Builtin::ExpectWithProbability => self.expect(arguments, span),
            Builtin::Assume => {
                let condition = self.require_scalar(arguments[0]);
                let condition = if self.has_effects(condition) { self.integer(1, Ty::INT, span) } else { condition };
                self.intrinsic(Intrinsic::Assume, &[condition], Ty::VOID, span)
            }
            Builtin::AssumeAligned => {
                let pointer = self.argument(arguments[0], constant_pointer);
                let pointer = self.convert(pointer, Ty::VOID_POINTER);
                self.after(arguments.get(2).copied(), pointer)
            }
            Builtin::Identity => arguments[0],
            Builtin::Stop(intrinsic) => self.intrinsic(intrinsic, &[], Ty::VOID, span),
            Builtin::Prefetch => {
                let write = arguments.get(1).is_some_and(|&write| self.small_constant(write, 1) == 1);
                let locality = arguments.get(2).map_or(3, |&locality| self.small_constant(locality, 3));
                let address = self.argument(arguments[0], constant_pointer);
                self.intrinsic(Intrinsic::Prefetch { write, locality }, &[address], Ty::VOID, span)
            }
            Builtin::ConstantP => self.constant_p(arguments[0], span),
            Builtin::ObjectSize => {
                let (pointer, kind) =
                    (self.argument(arguments[0], constant_pointer), self.small_constant(arguments[1], 3));
                self.object_size(pointer, kind, span)
            }
            Builtin::ClassifyType => {
                let class = match self.types().kind(self.ty(arguments[0])) {
                    TypeKind::Void => 0,
                    TypeKind::Pointer(_) => 5,
                    TypeKind::Float => 8,
                    TypeKind::Record(id) => 12 + i128::from(self.types().records[id].is_union),
                    _ => 1,
                };
                self.integer(class, Ty::INT, span)
            }
            Builtin::Frame(intrinsic) => match self.require_constant(arguments[0]) {
                Some(0) => self.intrinsic(intrinsic, &[], Ty::VOID_POINTER, span),
                // Callers keep no chain of frames to follow, and gcc's manual allows null for what cannot be found.
                _ => self.integer(0, Ty::VOID_POINTER, span),
            },
            Builtin::VaPack(intrinsic) => self.intrinsic(intrinsic, &[], Ty::INT, span),
            Builtin::Line => {
                self.integer(self.session.sources.location(span.start).map_or(0, |it| it.line.into()), Ty::INT, span)
            }
            Builtin::File => {
                let path =
                    self.session.sources.location(span.start).map(|it| it.path.as_os_str().as_encoded_bytes().to_vec());
                let id = self.string_entity(path.unwrap_or_default(), Ty::CHAR.with(Qualifiers::CONST), span);
                let string = self.entity(id, span);
                self.decay(string)
            }
            Builtin::Function => {
                let string = self.function_name(span);
                self.decay(string)
            }
            _ => self.library_call(name, arguments, span),
        }
    }

    fn choose_expr(&mut self, arguments: &[syntax::Expr], span: Span) -> ExprId {
        let Some(condition) = self.integer_constant(&arguments[0]) else { return self.wrong(span) };
        let then = self.dead_if(condition == 0, |this| this.expr(&arguments[1]));
        let otherwise = self.dead_if(condition != 0, |this| this.expr(&arguments[2]));
        if condition != 0 { then } else { otherwise }
    }

    fn unary(&mut self, op: UnOp, value: ExprId, span: Span) -> ExprId {
        let ty = self.ty(value);
        let scalar = self.types().scalar(ty);
        match self.unit.constant(value) {
            Some(constant) => {
                self.integer(minicc_ir::fold::unary(op, scalar, constant as u64 & scalar.mask()).into(), ty, span)
            }
            None => self.intrinsic(Intrinsic::Unary(op), &[value], ty, span),
        }
    }

    fn with_constant(&mut self, op: BinOp, value: ExprId, constant: i128, span: Span) -> ExprId {
        let constant = self.integer(constant, self.ty(value), span);
        self.integer_operation(op, value, constant, span)
    }

    fn bit_builtin(&mut self, operation: Bits, bytes: u64, arguments: &[ExprId], span: Span) -> ExprId {
        let is_long_long = bytes == 8 && matches!(operation, Bits::Abs);
        let ty =
            if is_long_long { Ty::ULLONG } else { self.types().integer_of_size(bytes, false).unwrap_or(Ty::ULONG) };
        let is_signed = matches!(operation, Bits::FirstSet | Bits::RedundantSigns | Bits::Abs);
        let value = self.argument(arguments[0], if is_signed { ty.to_signed() } else { ty });
        let count = match operation {
            Bits::Reorder(op) => return self.unary(op, value, span),
            Bits::Abs => return self.unary(UnOp::Abs, value, span),
            Bits::Rotate { is_left } => {
                let count = self.argument(arguments[1], ty);
                let count = if is_left { self.negate(count, span) } else { count };
                return self.integer_operation(BinOp::RotR, value, count, span);
            }
            Bits::Count(op) => self.unary(op, value, span),
            Bits::Parity => {
                let ones = self.unary(UnOp::PopCount, value, span);
                self.with_constant(BinOp::And, ones, 1, span)
            }
            // x ? ctz(x) + 1 : 0
            Bits::FirstSet => {
                let (value, first) = self.share(value);
                let zeros = self.unary(UnOp::TrailingZeros, value, span);
                let (position, zero) =
                    (self.with_constant(BinOp::Add, zeros, 1, span), self.integer(0, self.ty(value), span));
                let result = self.choose(value, position, zero, span);
                self.after(first, result)
            }
            // clz(x ^ x >> (width - 1)) - 1
            Bits::RedundantSigns => {
                let (value, first) = self.share(value);
                let sign = self.with_constant(BinOp::AShr, value, i128::from(self.types().bits(ty)) - 1, span);
                let magnitude = self.integer_operation(BinOp::Xor, value, sign, span);
                let zeros = self.unary(UnOp::LeadingZeros, magnitude, span);
                let result = self.with_constant(BinOp::Sub, zeros, 1, span);
                self.after(first, result)
            }
        };
        self.convert(count, Ty::INT)
    }

    fn overflow(&mut self, op: BinOp, ty: Option<Ty>, arguments: &[ExprId], span: Span) -> ExprId {
        let mut arguments = Arguments::from_slice(arguments);
        if let Some(ty) = ty {
            let types = [ty, ty, self.unit.types.pointer_to(ty)];
            arguments = arguments.into_iter().zip(types).map(|(argument, ty)| self.argument(argument, ty)).collect();
        }
        let types = self.types();
        let result = types
            .pointee(self.ty(arguments[2]))
            .filter(|&ty| types.is_integer(ty) && !ty.is(Ty::BOOL) && !ty.has(Qualifiers::CONST));
        let Some(result) = result.filter(|_| arguments[..2].iter().all(|&operand| types.is_integer(self.ty(operand))))
        else {
            return self.error(span, "this builtin takes two integers, and a pointer to an integer that it can change");
        };
        for operand in &mut arguments[..2] {
            let (own, types) = (self.ty(*operand), self.types());
            let is_narrower =
                types.bits(own) + u32::from(types.is_signed(result) && !types.is_signed(own)) <= types.bits(result);
            let fits = is_narrower && (types.is_signed(result) || !types.is_signed(own));
            if fits
                || self
                    .unit
                    .constant(*operand)
                    .is_some_and(|value| types.holds(own, value) && types.holds(result, value))
            {
                *operand = self.convert(*operand, result);
            }
        }
        self.intrinsic(Intrinsic::Overflow(op), &arguments, Ty::BOOL, span)
    }

    fn memory_arguments(&mut self, intrinsic: Intrinsic, arguments: &[ExprId]) -> Arguments {
        let source = if intrinsic == Intrinsic::MemSet {
            Ty::INT
        } else {
            self.unit.types.pointer_to(Ty::VOID.with(Qualifiers::CONST))
        };
        let types = [Ty::VOID_POINTER, source, self.types().size_type(), self.types().size_type()];
        arguments.iter().zip(types).map(|(&argument, ty)| self.argument(argument, ty)).collect()
    }

    fn memory(&mut self, intrinsic: Intrinsic, arguments: &[ExprId], span: Span) -> ExprId {
        let arguments = self.memory_arguments(intrinsic, arguments);
        self.intrinsic(intrinsic, &arguments, Ty::VOID_POINTER, span)
    }

    /// `room == -1 || constant_p(size) && size <= room ? memcpy(...) : __memcpy_chk(...)`
    fn checked_memory(&mut self, intrinsic: Intrinsic, name: &str, arguments: &[ExprId], span: Span) -> ExprId {
        let arguments = self.memory_arguments(intrinsic, arguments);
        let (arguments, setups): (Arguments, Vec<_>) =
            arguments.into_iter().map(|argument| self.share(argument)).unzip();
        let (size, room) = (arguments[2], arguments[3]);
        let unknown = self.integer(-1, self.ty(room), span);
        let is_unknown = self.compare(IntPred::Eq, room, unknown, span);
        let (is_constant, fits) = (self.constant_p(size, span), self.compare(IntPred::Ule, size, room, span));
        let is_proven = self.logical(true, is_constant, fits, span);
        let is_plain = self.logical(false, is_unknown, is_proven, span);
        let (plain, checked) =
            (self.memory(intrinsic, &arguments[..3], span), self.library_call(name, &arguments, span));
        let result = self.choose(is_plain, plain, checked, span);
        setups.into_iter().rfold(result, |rest, setup| self.after(setup, rest))
    }

    /// The bytes, up to the terminator, of the string literal that a pointer points into.
    pub(super) fn constant_string(&self, pointer: ExprId) -> Option<&[u8]> {
        let Address { base: Base::Entity(id), addend } = self.address(pointer)? else { return None };
        let entity = &self.unit.entities[id];
        let (Linkage::String, Definition::Data(image)) = (entity.linkage, &entity.definition) else { return None };
        let rest = image.bytes.get(usize::try_from(addend).ok()?..)?;
        Some(&rest[..rest.iter().position(|&byte| byte == 0)?])
    }

    fn expect(&mut self, arguments: &[ExprId], span: Span) -> ExprId {
        let (value, expected) = (self.argument(arguments[0], Ty::LONG), self.argument(arguments[1], Ty::LONG));
        let chance = arguments.get(2).map_or(Some(1.0), |&chance| {
            let chance = self.argument(chance, Ty::DOUBLE);
            self.unit.constant(chance).map(|bits| f64::from_bits(bits as u64))
        });
        match (self.unit.constant(value), self.truth(expected), chance) {
            (_, None, _) => self.after(Some(expected), value),
            (None, Some(truth), Some(chance)) if !(0.1..0.9).contains(&chance) => {
                self.intrinsic(Intrinsic::Expect(truth == (chance > 0.5)), &[value], Ty::LONG, span)
            }
            _ => value,
        }
    }

    fn constant_p(&mut self, value: ExprId, span: Span) -> ExprId {
        let is_constant = self.unit.constant(value).is_some() || self.constant_string(value).is_some();
        let is_settled = self.context.wants_constant || self.session.options.opt_level == OptLevel::O0;
        if is_constant || is_settled || !self.types().is_arithmetic(self.ty(value)) || self.has_effects(value) {
            return self.integer(is_constant.into(), Ty::INT, span);
        }
        self.intrinsic(Intrinsic::IsConstant, &[value], Ty::INT, span)
    }

    /// Bit 0 of `kind` asks about the innermost member, and bit 1 for the least size, not the greatest.
    fn object_size(&mut self, pointer: ExprId, kind: u8, span: Span) -> ExprId {
        let (ty, minimum) = (self.types().size_type(), kind & 2 != 0);
        match self.bytes_left(pointer, kind & 1 != 0).filter(|_| !self.has_effects(pointer)) {
            Some(bytes) => self.integer(bytes.max(0), ty, span),
            None if kind == 3 || self.context.wants_constant || self.has_effects(pointer) => {
                self.integer(if minimum { 0 } else { -1 }, ty, span)
            }
            None => self.intrinsic(Intrinsic::ObjectSize { minimum }, &[pointer], ty, span),
        }
    }

    /// The bytes from a pointer to the end of the variable, or of the innermost member, that it plainly points into.
    fn bytes_left(&self, expr: ExprId, of_member: bool) -> Option<i128> {
        let (types, ty) = (self.types(), self.ty(expr));
        match self.unit[expr].node {
            Node::Convert(inner) | Node::AddressOf(inner) | Node::Deref(inner) => self.bytes_left(inner, of_member),
            Node::PointerAdd(pointer, index) => {
                let bytes = self.unit.constant(index)? * i128::from(types.size(types.pointee(ty)?)?);
                Some(self.bytes_left(pointer, of_member)? - bytes)
            }
            Node::Member(record, field) => {
                let left = self.bytes_left(record, false)? - i128::from(types.fields[field].offset);
                Some(types.size(ty).filter(|_| of_member).map_or(left, |size| left.min(size.into())))
            }
            Node::Entity(id) if let Definition::Data(image) = &self.unit.entities[id].definition => {
                Some(image.size.into())
            }
            Node::Local(_) | Node::Entity(_) => types.size(ty).map(i128::from),
            _ => None,
        }
    }

    fn va_list_place(&mut self, list: &syntax::Expr) -> ExprId {
        let place = self.expr(list);
        if self.ty(place).is(self.va_list) {
            place
        } else {
            self.type_error(list.span, "a 'va_list' is needed here, not {}", &[self.ty(place)])
        }
    }

    fn va_builtin(&mut self, builtin: Builtin, arguments: &[syntax::Expr], span: Span) -> ExprId {
        let list = self.va_list_place(&arguments[0]);
        let effect = match builtin {
            Builtin::VaCopy => {
                let source = self.value(&arguments[1]);
                self.assign(list, source, span)
            }
            Builtin::VaEnd => self.effects_of(list),
            _ if !self.function.as_ref().is_some_and(|function| function.is_variadic) => {
                self.error(span, "'va_start' is used in a function with fixed parameters")
            }
            _ => {
                arguments[1..].iter().for_each(|last| _ = self.expr(last));
                let address = self.address_of(list, span);
                self.intrinsic(Intrinsic::VaStart, &[address], Ty::VOID, span)
            }
        };
        self.convert(effect, Ty::VOID)
    }

    pub(super) fn va_arg(&mut self, list: &syntax::Expr, ty: Ty, span: Span) -> ExprId {
        let list = self.va_list_place(list);
        let address = self.address_of(list, span);
        if self.types().size(ty).is_none() || self.types().is_array(ty) {
            return self.type_error(span, "'va_arg' cannot give {}", &[ty]);
        }
        if self.refuse_complex(ty, span) {
            return self.wrong(span);
        }
        let value = self.intrinsic(Intrinsic::VaArg, &[address], self.types().promoted_argument(ty), span);
        self.convert(value, ty)
    }
}
