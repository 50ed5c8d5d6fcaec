//! The builtins on blocks of memory, string literals and the sizes of objects.

use minicc_ir::{IntPred, Span};

use crate::check::Checker;
use crate::check::call::Arguments;
use crate::tree::*;
use crate::types::{Qualifiers, Ty};

impl Checker<'_> {
    fn memory_arguments(&mut self, intrinsic: Intrinsic, arguments: &[ExprId]) -> Arguments {
        let source = if intrinsic == Intrinsic::MemSet {
            Ty::INT
        } else {
            self.unit.types.pointer_to(Ty::VOID.with(Qualifiers::CONST))
        };
        let types = [Ty::VOID_POINTER, source, self.types().size_type(), self.types().size_type()];
        arguments.iter().zip(types).map(|(&argument, ty)| self.argument(argument, ty)).collect()
    }

    pub(super) fn memory(&mut self, intrinsic: Intrinsic, arguments: &[ExprId], span: Span) -> ExprId {
        let arguments = self.memory_arguments(intrinsic, arguments);
        self.intrinsic(intrinsic, &arguments, Ty::VOID_POINTER, span)
    }

    /// `room == -1 || constant_p(size) && size <= room ? memcpy(...) : __memcpy_chk(...)`
    pub(super) fn checked_memory(
        &mut self,
        intrinsic: Intrinsic,
        name: &str,
        arguments: &[ExprId],
        span: Span,
    ) -> ExprId {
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
    pub(in crate::check) fn constant_string(&self, pointer: ExprId) -> Option<&[u8]> {
        let Address { base: Base::Entity(id), addend } = self.address(pointer)? else { return None };
        let entity = &self.unit.entities[id];
        let (Linkage::String, Definition::Data(image)) = (entity.linkage, &entity.definition) else { return None };
        let rest = image.bytes.get(usize::try_from(addend).ok()?..)?;
        Some(&rest[..rest.iter().position(|&byte| byte == 0)?])
    }

    /// Bit 0 of `kind` asks about the innermost member, and bit 1 for the least size, not the greatest.
    pub(super) fn object_size(&mut self, pointer: ExprId, kind: u8, span: Span) -> ExprId {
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
}
