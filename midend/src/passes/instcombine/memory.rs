//! Rules for pointers, loads, stores and calls of the C library.

use minicc_ir::BinOp::*;
use minicc_ir::{Access, Attributes, Cast, Data, Flags, IntPred, Op, Type, Value};

use super::{Combiner, Rules, rules};
use crate::analysis::knowledge::read_bytes;
use crate::analysis::safety::{Read, can_load_before};
use crate::edit::convert::repeat_byte;
use crate::pattern::Pattern;

pub const POINTER: Rules = rules![join_offsets, offset_last, offset_out_of_index];
pub const LOAD: Rules = rules![load_constant, load_through_select];
pub const WRITE: Rules = rules![idle_write, store_uncast, move_as_scalar];
pub const CALL: Rules = rules![settled_question, string_length, compare_memory];

/// Two pointers as offsets from the same one.
pub(super) fn offsets_from_one_base(cx: &mut Combiner, a: Value, b: Value) -> Option<(Value, Value)> {
    let zero = cx.constant(cx.cx.word(), 0);
    let readings = |pointer| [Some((pointer, zero)), cx.as_ptr_add(pointer)].into_iter().flatten();
    readings(a).find_map(|(base, a)| Some((a, readings(b).find(|&(other, _)| other == base)?.1)))
}

/// `p + 0`  →  `p`;  `(p + a) + b`  →  `p + (a + b)`, for constants
fn join_offsets(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (inner, b) = cx.as_ptr_offset(inst)?;
    if b == 0 {
        return Some(inner);
    }
    let (base, a) = cx.as_ptr_offset(inner)?;
    let total = cx.constant(cx.cx.word(), a.wrapping_add(b) as u64);
    cx.rewrite(Op::PtrAdd, &[base, total], cx.flags(inst) & cx.flags(inner))
}

/// `(p + c) + x`  →  `(p + x) + c`, unless `p + c` is fixed at link time or shared
fn offset_last(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (inner, x) = cx.as_ptr_add(inst)?;
    let (base, offset) = cx.as_ptr_add(cx.sole(inner)?).filter(|&(_, offset)| cx.as_const(offset).is_some())?;
    if matches!(cx.op(base), Op::Global(_) | Op::Slot(_)) || cx.block(inner) != cx.block(inst) {
        return None;
    }
    let indexed = cx.build().ptr_add(base, x, Flags::empty());
    cx.rewrite(Op::PtrAdd, &[indexed, offset], Flags::empty())
}

/// `p + (x + c) * k`  →  `(p + x * k) + c * k`
fn offset_out_of_index(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (base, bytes) = cx.as_ptr_add(inst)?;
    let (sum, scale) = cx.as_scaled(cx.sole(bytes)?).unwrap_or((bytes, 1));
    let (x, c) = cx.as_bin_const(cx.sole(sum)?, Add)?;
    let (scaled, offset) = (cx.bin_const(Mul, x, scale), cx.constant(cx.ty(x), c.wrapping_mul(scale)));
    let indexed = cx.build().ptr_add(base, scaled, Flags::empty());
    cx.rewrite(Op::PtrAdd, &[indexed, offset], Flags::empty())
}

/// The constant data that a pointer points into, and how far.
fn constant_at<'a>(cx: &Combiner<'_, 'a>, pointer: Value) -> Option<(&'a Data, u64)> {
    let (base, offset) = cx.strip_offsets(pointer);
    let Op::Global(global) = cx.op(base) else { return None };
    cx.cx.world.constant_data(global).zip(u64::try_from(offset).ok())
}

/// A load from a fixed place in constant data  →  what is there
fn load_constant(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (ty, target) = (cx.ty(inst), cx.cx.target());
    let (data, offset) =
        constant_at(cx, cx.arg(inst, 0)).filter(|_| cx.op(inst).access().is_some_and(Access::is_plain))?;
    let size = Some(target.size_of(ty)).filter(|&size| size <= 8 && offset + size <= data.size)?;
    let next = data.relocations.partition_point(|relocation| relocation.offset + target.pointer_bytes() <= offset);
    match data.relocations.get(next).filter(|relocation| relocation.offset < offset + size) {
        None => Some(cx.constant(ty, read_bytes(data, offset, size))),
        Some(relocation) if relocation.offset == offset && ty == Type::Ptr && relocation.label.is_none() => {
            let base = cx.func.global_address(relocation.target);
            Some(cx.build().ptr_offset(base, target.word(), relocation.addend))
        }
        Some(_) => None,
    }
}

/// `*(c ? p : q)`  →  `c ? *p : *q`, when neither load can trap;  `*(c ? p : null)`  →  `*p`
///
/// An integer load between two floats that were just compared is made as floats, so that it finds those loads.
fn load_through_select(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (access, ty) = (cx.op(inst).access().filter(|access| access.is_plain())?, cx.ty(inst));
    let (chosen, offset) = cx.strip_offsets(cx.arg(inst, 0));
    let [condition, p, q] = cx.as_select(chosen)?;
    if offset == 0
        && let Some((kept, _)) = super::both_ways(p, q).find(|&(_, other)| cx.is_const(other, 0))
    {
        return cx.rewrite(cx.op(inst), &[kept], Flags::empty());
    }
    let end = u64::try_from(offset).ok()? + cx.cx.target().size_of(ty);
    if !is_safe_choice(cx, chosen, end, 3) {
        return None;
    }
    let compared = matches!(cx.op(condition), Op::FCmp(_)).then(|| cx.ty(cx.arg(condition, 0)));
    let loaded = compared.filter(|float| ty.is_int() && float.bits() == ty.bits()).unwrap_or(ty);
    // The arm that is not chosen need not have this type or alignment.
    let (access, word) = (Access { align_log2: 0, ..Access::default() }.merged(access), cx.cx.word());
    let [a, b] = [p, q].map(|pointer| {
        let access = Access { align_log2: known_alignment(cx, pointer, offset), ..access };
        let address = cx.build().ptr_offset(pointer, word, offset);
        cx.build().load(loaded, address, access)
    });
    let value = cx.select(condition, a, b);
    Some(cx.build().cast(Cast::Bitcast, value, ty))
}

fn is_safe_choice(cx: &Combiner, pointer: Value, size: u64, depth: u32) -> bool {
    match cx.as_select(pointer) {
        Some([_, p, q]) if depth > 0 => [p, q].into_iter().all(|arm| is_safe_choice(cx, arm, size, depth - 1)),
        _ => can_load_before(cx, cx.cx.world, Read { pointer, size, align: 1 }, cx.current),
    }
}

/// The alignment of `pointer + offset`, from its object or from another access in this block.
fn known_alignment(cx: &Combiner, pointer: Value, offset: i64) -> u8 {
    let (base, more) = cx.strip_offsets(pointer);
    let object = match cx.op(base) {
        Op::Slot(slot) => cx.slots[slot].align,
        Op::Global(global) => cx.cx.symbols()[global].align,
        _ => 1,
    };
    let earlier = std::iter::successors(cx.prev_inst(cx.current), |&inst| cx.prev_inst(inst)).take(24);
    let accessed =
        earlier.filter(|&inst| cx.args(inst).first() == Some(&pointer)).filter_map(|inst| cx.op(inst).access());
    let candidates = accessed.chain([Access::aligned(object).at_offset(more as u64)]);
    candidates.map(|access| access.at_offset(offset as u64).align_log2).max().unwrap_or(0)
}

/// A store of `undef`, or of what was just loaded from there; a block operation of no bytes  →  nothing
fn idle_write(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let is_idle = match *cx.args(inst) {
        _ if !cx.op(inst).access()?.is_plain() => false,
        [to, value] if matches!(cx.op(value), Op::Load(_)) => {
            cx.arg(value, 0) == to && cx.next_inst(value) == Some(inst)
        }
        [_, value] => matches!(cx.op(value), Op::Undef),
        [to, from, length] => to == from || cx.is_const(length, 0),
        _ => false,
    };
    is_idle.then(|| cx.discard())?
}

/// `*p = bitcast(x)`  →  `*p = x`
fn store_uncast(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let &[address, value] = cx.args(inst) else { return None };
    let x = cx.as_cast(value, Cast::Bitcast).filter(|_| cx.op(inst).access().is_some_and(Access::is_plain))?;
    cx.rewrite(cx.op(inst), &[address, x], Flags::empty())
}

/// `memcpy(p, q, 4)`  →  one load and one store; likewise `memmove` and `memset`, up to a word
fn move_as_scalar(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (&[to, from, length], access, target) = (cx.args(inst), cx.op(inst).access()?, cx.cx.target()) else {
        return None;
    };
    let ty = Type::int(8 * cx.as_const(length).filter(|&length| length <= target.pointer_bytes())? as u32)?;
    let value = match cx.op(inst) {
        Op::MemSet(_) => repeat_byte(&mut cx.build(), target, from, ty),
        _ => cx.build().load(ty, from, access),
    };
    cx.rewrite(Op::Store(access), &[to, value], Flags::empty())
}

/// `__builtin_constant_p(c)`  →  `true`;  `assume(true)`  →  nothing
fn settled_question(cx: &mut Combiner, inst: Value) -> Option<Value> {
    match (cx.op(inst), cx.op(cx.arg(inst, 0))) {
        (Op::IsConstant, Op::Const(_) | Op::WideConst(_)) => Some(cx.boolean(true)),
        (Op::Assume, Op::Const(1)) => cx.discard(),
        _ => None,
    }
}

/// The name of the C library function that an instruction calls.
fn library_call<'a>(cx: &Combiner<'_, 'a>, inst: Value) -> Option<&'a str> {
    let symbols = cx.cx.symbols();
    let callee = symbols.call_attributes(cx, inst).contains(Attributes::BUILTIN).then(|| cx.callee(inst))??;
    (!symbols[callee].defined).then_some(&symbols[callee].name)
}

/// `strlen("text")`  →  `4`
fn string_length(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (Some("strlen"), &[_, text]) = (library_call(cx, inst), cx.args(inst)) else { return None };
    let (data, start) =
        constant_at(cx, text).filter(|(data, _)| data.relocations.is_empty() && cx.ty(inst).is_small_int())?;
    let length = (start..data.size).position(|at| read_bytes(data, at, 1) == 0)?;
    Some(cx.constant(cx.ty(inst), length as u64))
}

/// `memcmp(p, q, 4) == 0`  →  a compare of two loads, up to a word
fn compare_memory(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (Some("memcmp"), &[_, p, q, length]) = (library_call(cx, inst), cx.args(inst)) else { return None };
    let ty = Type::int(8 * cx.as_const(length).filter(|&length| length <= cx.cx.target().pointer_bytes())? as u32)?;
    let tests_zero = |user| matches!(cx.as_icmp_const(user), Some((IntPred::Eq | IntPred::Ne, _, 0)));
    (cx.users(inst).all(tests_zero)
        && [p, q].map(|pointer| cx.ty(pointer)) == [Type::Ptr; 2]
        && cx.ty(inst) == Type::I32)
        .then(|| {
            let [a, b] = [p, q].map(|pointer| cx.build().load(ty, pointer, Access::aligned(1)));
            let differ = cx.icmp(IntPred::Ne, a, b);
            cx.resize(differ, Type::I32, false)
        })
}
