//! Reads the instructions that touch memory.

use smallvec::smallvec;

use super::attributes::alignment;
use super::function::{BodyReader, Values};
use super::types::Layout;
use crate::text::ast::{Inst, Operand, Ty};
use crate::text::spelling::{ATOMIC_OPERATIONS, ORDERINGS};
use crate::text::{Result, error};
use crate::{Access, BinOp, Cast, Flags, Op, Ordering, Position, SlotInfo, Type, Value};

/// The ordering of an instruction. A compare-and-exchange has two, and gets one that covers both.
fn ordering(inst: &Inst) -> Ordering {
    let stronger = |a, b| match (a, b) {
        (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
        _ => std::cmp::max_by_key(a, b, |ordering| *ordering as u8),
    };
    inst.modifiers.words().filter_map(|word| ORDERINGS.parse(word)).fold(Ordering::NotAtomic, stronger)
}

impl<'t> BodyReader<'_, 't> {
    pub fn memory_operation(&mut self, inst: &'t Inst<'t>) -> Result<Values> {
        use Ordering::*;
        let mut results = Values::new();
        match (inst.opcode, &inst.operands[..], ordering(inst)) {
            ("alloca", [] | [_], _) => results.push(self.alloca(inst)?),
            ("load", [address], NotAtomic | Relaxed | Acquire | SeqCst) => {
                for (address, ty, access) in self.accesses(inst, address, &inst.ty)? {
                    let loaded = self.emit(Op::Load(access), ty.max(Type::I8), &[address]);
                    results.push(if ty == Type::I1 { self.resize(loaded, ty, false) } else { loaded });
                }
            }
            ("store", [value, address], NotAtomic | Relaxed | Release | SeqCst) => {
                let values = self.values(value)?;
                for ((address, ty, access), value) in self.accesses(inst, address, &value.ty)?.into_iter().zip(values) {
                    let value = if ty == Type::I1 { self.resize(value, Type::I8, false) } else { value };
                    self.emit(Op::Store(access), Type::Void, &[address, value]);
                }
            }
            (_, _, NotAtomic) => return self.malformed(inst.opcode),
            ("atomicrmw" | "cmpxchg", [address, values @ ..], _) if !values.is_empty() => {
                return self.atomic_update(inst, address, values);
            }
            ("fence", [], ordering) if ordering != Relaxed => _ = self.emit(Op::Fence(ordering), Type::Void, &[]),
            _ => return self.malformed(inst.opcode),
        }
        Ok(results)
    }

    fn alloca(&mut self, inst: &'t Inst<'t>) -> Result<Value> {
        let Layout { size, align, has_array, has_char_array, .. } = self.reader.types.layout(&inst.ty, inst.span)?;
        let align = alignment(&inst.modifiers, inst.span)?.unwrap_or(align);
        let count = match inst.operands.first() {
            Some(count) => self.scalar(count).map(|count| self.resize(count, self.word, false))?,
            None => self.func.constant(self.word, 1),
        };
        if let Some(count) = self.func.as_const(count).filter(|_| self.at == Position::End(self.func.entry())) {
            let Some(size) = size.checked_mul(count).filter(|&size| size < 1 << 31) else {
                return error(inst.span, "a stack object must be smaller than 2 GiB");
            };
            let has_array = has_array || count > 1;
            let slot = self.func.slots.push(SlotInfo { size, align, variable: None, has_array, has_char_array });
            return Ok(self.func.slot_address(slot));
        }
        let bytes = self.func.build(self.at, self.span.into()).bin_const(BinOp::Mul, count, size);
        Ok(self.emit(Op::Alloca { align_log2: align.ilog2() as u8 }, Type::Ptr, &[bytes]))
    }

    /// The address, type and access of each scalar of a value of type `ty` in memory.
    fn accesses(
        &mut self,
        inst: &'t Inst<'t>,
        address: &'t Operand<'t>,
        ty: &Ty<'t>,
    ) -> Result<Vec<(Value, Type, Access)>> {
        let (base, layout) = (self.scalar(address)?, self.reader.types.layout(ty, inst.span)?);
        let scalars = layout.flatten(inst.span)?;
        let (class, member) =
            if scalars.len() == 1 { self.reader.metadata.alias_tag(&inst.modifiers) } else { Default::default() };
        let whole = Access {
            volatile: inst.modifiers.has("volatile"),
            ordering: ordering(inst),
            class,
            member,
            ..Access::aligned(alignment(&inst.modifiers, inst.span)?.unwrap_or(layout.align))
        };
        if whole.ordering != Ordering::NotAtomic
            && (scalars.len() != 1 || layout.size > 8 || whole.align() < layout.size)
        {
            return error(inst.span, "an atomic access must be to an aligned scalar of at most 64 bits");
        }
        let part = |(offset, ty)| {
            let bytes = self.func.constant(self.word, offset);
            let address = if offset == 0 { base } else { self.emit(Op::PtrAdd, Type::Ptr, &[base, bytes]) };
            (address, ty, whole.at_offset(offset))
        };
        Ok(scalars.into_iter().map(part).collect())
    }

    /// Atomic updates work on integers, so pointers and floats are cast to them and back.
    fn atomic_update(
        &mut self,
        inst: &'t Inst<'t>,
        address: &'t Operand<'t>,
        values: &'t [Operand<'t>],
    ) -> Result<Values> {
        let [(address, ty, access)] = self.accesses(inst, address, &values[0].ty)?[..] else {
            return self.malformed(inst.opcode);
        };
        let (integer, there, back) = match ty {
            Type::I1 => return self.malformed(inst.opcode),
            Type::Ptr => (self.word, Cast::PtrToInt, Cast::IntToPtr),
            _ => (Type::int(ty.bits()).unwrap_or(ty), Cast::Bitcast, Cast::Bitcast),
        };
        let mut args = vec![address];
        for value in self.scalars(values)? {
            args.push(self.cast(there, value, integer, Flags::empty()));
        }
        let mut results = match inst.modifiers.words().find(|&word| word != "volatile") {
            _ if inst.opcode == "cmpxchg" => {
                let pair = self.emit(Op::CompareExchange(access), Type::Tuple, &args);
                self.results(pair, &[integer, Type::I1])
            }
            Some(word) if let Some(op) = ATOMIC_OPERATIONS.parse(word) => {
                smallvec![self.emit(Op::AtomicRmw(op, access), integer, &args)]
            }
            word => return error(inst.span, format!("`atomicrmw {}` is not supported", word.unwrap_or(""))),
        };
        results[0] = self.cast(back, results[0], ty, Flags::empty());
        Ok(results)
    }
}
