//! What may run where the program would not have run it.

use minicc_ir::verify::allowed_flags;
use minicc_ir::{Access, BinOp, Cast, Flags, Function, Linkage, Op, Target, Value};

use super::address::Address;
use super::knowledge::World;
use super::transfer;
use crate::pattern::Pattern;

/// How far back an access to the same address is looked for.
const SCAN: usize = 24;
const DEPTH: u32 = 4;

/// Whether an instruction is pure and cannot trap.
#[inline]
pub fn can_speculate(func: &Function, inst: Value) -> bool {
    match func.op(inst) {
        Op::Bin(op) if op.is_division() => {
            let is_signed = matches!(op, BinOp::SDiv | BinOp::SRem);
            func.as_signed_const(func.arg(inst, 1)).is_some_and(|divisor| divisor != 0 && (divisor != -1 || !is_signed))
        }
        op => op.is_pure(),
    }
}

/// A read that is to be made early. It must be inside an object, and as aligned as it claims.
#[derive(Clone, Copy)]
pub struct Read {
    pub pointer: Value,
    pub size: u64,
    pub align: u64,
}

impl Read {
    /// What a load, or a load in the place of a store, reads.
    pub fn of(func: &Function, target: Target, access: Value) -> Self {
        let ty = func.args(access).get(1).map_or(func.ty(access), |&stored| func.ty(stored));
        Self {
            pointer: func.arg(access, 0),
            size: target.size_of(ty),
            align: func.op(access).access().map_or(1, Access::align),
        }
    }
}

/// Whether a read is safe whatever the program has tested.
pub fn is_dereferenceable(func: &Function, world: World<'_>, read @ Read { pointer, size, align }: Read) -> bool {
    let (symbols, word) = (world.symbols(), world.symbols().target.word());
    let mut steps = 0;
    // Flags may have been earned under a test, so only what holds without them counts.
    let address = Address::opened(func, word, pointer, &mut |value| {
        steps += 1;
        steps < 3 * DEPTH
            && (func.ty(value) == word || func.as_ptr_add(value).is_some())
            && !func.flags(value).intersects(Flags::NNEG | Flags::DISJOINT)
    });
    let (object_size, object_align) = match func.op(address.base) {
        Op::Slot(slot) => (func.slots[slot].size, func.slots[slot].align),
        Op::Global(global) if symbols[global].linkage != Linkage::Weak => {
            (symbols[global].data().map_or(0, |data| data.size), symbols[global].align)
        }
        Op::Param(index) => (func.signature.params[index as usize].dereferenceable.into(), 1),
        Op::Select if address.offset.terms.is_empty() && address.offset.constant == 0 => {
            let is_safe = |&pointer: &Value| {
                func.op(pointer) != Op::Select && is_dereferenceable(func, world, Read { pointer, ..read })
            };
            return func.args(address.base)[1..].iter().all(is_safe);
        }
        _ => return false,
    };
    let steps = address
        .offset
        .terms
        .iter()
        .fold(object_align | address.offset.constant as u64, |all, term| all | term.scale as u64);
    let (mut least, mut greatest) = (i128::from(address.offset.constant), i128::from(address.offset.constant));
    for term in &address.offset.terms {
        let source = func.as_extended(term.value).map_or(term.value, |ext| ext.source);
        let is_exact = source == term.value || transfer::shallow(func, world, source, DEPTH, false).is_non_negative();
        // A later pass could use the flags that make an index poison to drop the mask that bounds it.
        if !is_never_poison(func, if is_exact { source } else { term.value }) {
            return false;
        }
        let (min, max) = transfer::shallow(func, world, term.value, DEPTH, false).bounds(term.signed);
        let [a, b] = [min, max].map(|bound| bound.saturating_mul(term.scale.into()));
        (least, greatest) = (least.saturating_add(a.min(b)), greatest.saturating_add(a.max(b)));
    }
    steps % align == 0 && least >= 0 && greatest.saturating_add(size.into()) <= object_size.into()
}

/// Whether a read can be made just before `before` without trapping.
pub fn can_load_before(func: &Function, world: World<'_>, read: Read, before: Value) -> bool {
    is_dereferenceable(func, world, read) || was_accessed(func, world, read, before)
}

fn was_accessed(func: &Function, world: World<'_>, Read { pointer, size, align }: Read, before: Value) -> bool {
    let step_back = |&inst: &Value| {
        func.prev_inst(inst).or_else(|| match func.preds(func.block(inst)) {
            &[only] => func.last_inst(only),
            _ => None,
        })
    };
    let wanted = func.strip_offsets(pointer);
    let earlier = std::iter::successors(step_back(&before), step_back).take(SCAN);
    // A call may free the memory.
    earlier.take_while(|&inst| !matches!(func.op(inst), Op::Call(_) | Op::Asm(_) | Op::StackRestore)).any(|inst| {
        matches!(func.op(inst), Op::Load(access) | Op::Store(access) if access.is_plain() && access.align() >= align)
            && func.strip_offsets(func.arg(inst, 0)) == wanted
            && func.accessed_type(inst, func.arg(inst, 0)).is_some_and(|ty| world.symbols().target.size_of(ty) >= size)
    })
}

/// Whether the value is sure not to be poison. Storing, passing or returning poison is undefined behaviour, so
/// loads, parameters and results never are.
pub fn is_never_poison(func: &Function, value: Value) -> bool {
    fn check(func: &Function, value: Value, depth: u32) -> bool {
        match func.op(value) {
            Op::Load(_) | Op::Call(_) | Op::Freeze => true,
            op if op.is_leaf() => true,
            _ => {
                depth > 0
                    && !makes_poison(func, value)
                    && func.args(value).iter().all(|&arg| check(func, arg, depth - 1))
            }
        }
    }
    check(func, value, DEPTH)
}

/// Whether an instruction can give poison from operands that are not.
pub fn makes_poison(func: &Function, inst: Value) -> bool {
    match func.op(inst) {
        op if func.flags(inst).intersects(allowed_flags(op)) => true,
        Op::Bin(op) if op.is_shift() => func.as_bin_const(inst, op).is_none(),
        Op::Cast(Cast::FpToSi | Cast::FpToUi) => true,
        Op::Phi => func.args(inst).len() > 4,
        _ => false,
    }
}
