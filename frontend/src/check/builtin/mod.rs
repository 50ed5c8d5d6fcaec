//! Built-in functions. Most are composed of ordinary operations, so that they fold when their arguments are constant.

mod atomic;
mod float;
mod integer;
mod library;
mod memory;
mod names;
mod variadic;

use minicc_ir::{OptLevel, Span};

pub use self::names::has_builtin;
use self::names::{Builtin, lookup, standard};
use crate::check::Checker;
use crate::syntax::{self, Name};
use crate::tree::*;
use crate::types::{Qualifiers, Ty, TypeKind};

impl Checker<'_> {
    /// The call, if `name` is that of a builtin here.
    pub(in crate::check) fn builtin_call(
        &mut self,
        name: Name,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Option<ExprId> {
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

    fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[ExprId], ty: Ty, span: Span) -> ExprId {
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
}
