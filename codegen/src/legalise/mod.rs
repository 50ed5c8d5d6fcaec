//! Rewrites a function so that it uses only the types and operations that its target selects.
//!
//! Afterwards there is:
//! - no double-word integer (`i64` on Thumb, `i128` on AArch64), nor a `double` that the hardware cannot compute
//!   with, except between `JoinFloat` or `SplitFloat` and a call, a parameter, a result or an `asm`;
//! - no float parameter or result that travels in core registers, and without a floating-point unit no float at all;
//! - no `Freeze`, `Assume`, block move, remainder, `TrailingZeros`, multiplication with overflow, or `One` or `Ueq`
//!   compare;
//! - below 32 bits, no operation that reads the whole register but compares, right shifts and byte swaps.

mod calls;
mod divide;
mod float;
mod integer;
mod memory;
mod prune;
mod split;
mod switch;

use cranelift_entity::EntityRef;
use minicc_ir::{BinOp, Block, Cast, Function, Op, OptLevel, Target, Type, Value};

pub fn legalise(func: &mut Function, target: Target, level: OptLevel) {
    let machine = Machine { target, level, word: target.word() };
    calls::pass_own_floats_in_core(func, machine);
    let mut divisions = Vec::new();
    let mut assumptions = Vec::new();
    for inst in func.all_insts() {
        match func.op(inst) {
            Op::Bin(op) if op.is_division() => divisions.push(inst),
            Op::Assume => assumptions.push(inst),
            _ => {}
        }
    }
    divide::share_quotients(func, machine, &divisions);
    prune::remove_with_operands(func, assumptions);
    expand_all(func, machine);
    if has_double_words(func, machine) || func.signature.params.iter().any(|param| machine.is_split(param.ty)) {
        split::split_double_words(func, machine);
        prune::remove_unused_halves(func);
    }
    if !target.has_float(Type::F32) {
        float::retype_singles(func);
    }
}

#[derive(Clone, Copy)]
struct Machine {
    target: Target,
    level: OptLevel,
    word: Type,
}

impl Machine {
    fn double_word(self) -> Type {
        if self.word == Type::I32 { Type::I64 } else { Type::I128 }
    }

    fn is_thumb(self) -> bool {
        self.word == Type::I32
    }

    /// Whether a value of this type lives in two general registers.
    fn is_split(self, ty: Type) -> bool {
        ty == self.double_word() || ty == Type::F64 && !self.target.has_float(ty)
    }
}

/// Expands each operation that the target lacks into others, which may still work on double words.
fn expand_all(func: &mut Function, machine: Machine) {
    let mut index = 0;
    // An expansion may add blocks.
    while index < func.block_count() {
        let block = Block::new(index);
        let mut done = None;
        while let Some(inst) = done.map_or(func.first_inst(block), |done| func.next_inst(done)) {
            // What an expansion puts in the instruction's place is looked at next.
            if !expand(func, machine, inst) {
                done = Some(inst);
            }
        }
        index += 1;
    }
}

fn has_double_words(func: &Function, machine: Machine) -> bool {
    let is_suspect = |&value: &Value| {
        let ty = func.ty(value);
        machine.is_split(ty) | (ty == Type::Tuple) | matches!(func.op(value), Op::WideConst(_) | Op::Asm(_))
    };
    let touches = |inst| split::touches_double_word(func, machine, inst);
    let mut suspects = (0..func.value_count()).map(Value::new).filter(is_suspect);
    suspects.any(|value| if func.block_of(value).is_some() { touches(value) } else { func.users(value).any(touches) })
}

/// Returns whether it changed anything. It leaves alone all that comes before the instruction.
fn expand(func: &mut Function, machine: Machine, inst: Value) -> bool {
    let replacement = match func.op(inst) {
        Op::Bin(op) => return integer::expand_binary(func, machine, inst, op),
        Op::Un(op) => return integer::expand_unary(func, machine, inst, op),
        Op::Overflow { op, signed } => return integer::expand_overflow(func, machine, inst, op, signed),
        Op::ICmp(pred) => integer::expand_compare(func, inst, pred),
        Op::Float(op) => float::expand_arithmetic(func, machine, inst, op),
        Op::FCmp(pred) => float::expand_compare(func, machine, inst, pred),
        Op::Cast(cast) => float::expand_cast(func, machine, inst, cast),
        Op::Select if func.ty(inst) == Type::I1 => integer::expand_logical_select(func, inst),
        Op::Select => float::expand_select(func, inst),
        Op::Freeze => Some(match func.arg(inst, 0) {
            frozen if func.op(frozen) == Op::Undef => func.constant(func.ty(inst), 0),
            frozen => frozen,
        }),
        Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => return memory::expand_block_move(func, machine, inst),
        Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CompareExchange(_) => {
            return memory::expand_wide_atomic(func, machine, inst);
        }
        Op::Call(id) => return calls::pass_floats_in_core(func, machine, inst, id),
        Op::Switch(id) => return switch::expand_wide(func, machine, inst, id),
        _ => None,
    };
    replacement.inspect(|&new| func.replace(inst, new)).is_some()
}

/// Replaces each `Extract` of a tuple with the matching element, and removes the tuple.
fn replace_tuple(func: &mut Function, tuple: Value, elements: &[Value]) {
    for (extract, index) in extracts(func, tuple) {
        func.replace(extract, elements[index]);
    }
    func.remove(tuple);
}

/// The users of a tuple, each with the element that it takes.
fn extracts(func: &Function, tuple: Value) -> smallvec::SmallVec<[(Value, usize); 4]> {
    let with_index = |user| match func.op(user) {
        Op::Extract(index) => (user, index as usize),
        op => unreachable!("{op:?} uses a tuple"),
    };
    func.users(tuple).map(with_index).collect()
}

fn all_ones(ty: Type) -> u128 {
    u128::MAX >> (128 - ty.bits())
}

/// The bits of a constant of any width.
fn constant_bits(func: &Function, value: Value) -> Option<u128> {
    match func.op(value) {
        Op::Const(bits) => Some(bits.into()),
        Op::WideConst(id) => Some(func.wide_bits(id)),
        _ => None,
    }
}

/// A number that the integer, read as unsigned, never exceeds, going by the few instructions that make it.
fn upper_bound(func: &Function, value: Value) -> u128 {
    fn within(func: &Function, value: Value, depth: u32) -> u128 {
        let limit = all_ones(func.ty(value));
        let operand = |index| within(func, func.arg(value, index), depth - 1);
        let right = || constant_bits(func, func.arg(value, 1));
        match func.op(value) {
            _ if depth == 0 => constant_bits(func, value),
            Op::Cast(Cast::ZExt | Cast::Trunc) => Some(operand(0)),
            Op::Bin(BinOp::And | BinOp::UMin) => Some(operand(0).min(operand(1))),
            Op::Bin(BinOp::LShr) => operand(0).checked_shr(right().map_or(0, |amount| amount as u32)),
            Op::Bin(BinOp::Add) => operand(0).checked_add(operand(1)),
            Op::Bin(BinOp::UDiv) => operand(0).checked_div(right().unwrap_or(1)),
            _ => constant_bits(func, value),
        }
        .map_or(limit, |bound| bound.min(limit))
    }
    within(func, value, 4)
}
