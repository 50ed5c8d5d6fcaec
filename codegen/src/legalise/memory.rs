//! Block moves, and atomic operations on double words.

use minicc_ir::lowered::{Lowered, Routine};
use minicc_ir::target::Arch;
use minicc_ir::{
    Access, BinOp, Builder, Cast, Function, IntPred, Op, Ordering, Position, RmwOp, SlotInfo, Type, Value,
};

use super::calls::{call_routine, reinterpret};
use super::integer::{from_words, words};
use super::{Machine, replace_tuple};

pub fn expand_block_move(func: &mut Function, machine: Machine, inst: Value) -> bool {
    let ([to, source, bytes], op) = (func.args_array(inst), func.op(inst));
    let b = &mut func.build_before(inst);
    let (routine, source) = match op {
        Op::MemCopy(_) => (Routine::MemCopy, source),
        Op::MemMove(_) => (Routine::MemMove, source),
        // `memset` converts its argument to a byte itself.
        _ if b.func.op(source) == Op::Cast(Cast::Trunc) && b.func.ty(b.func.arg(source, 0)) <= machine.word => {
            (Routine::MemSet, b.func.arg(source, 0))
        }
        _ => (Routine::MemSet, source),
    };
    call_routine(b, routine, &[to, source, bytes], &[]);
    func.remove(inst);
    true
}

pub fn expand_wide_atomic(func: &mut Function, machine: Machine, inst: Value) -> bool {
    let op = func.op(inst);
    let ordering = op.access().map_or(Ordering::NotAtomic, |access| access.ordering);
    let ty = func.ty(func.args(inst).get(1).copied().unwrap_or(inst));
    if ordering == Ordering::NotAtomic || machine.target.size_of(ty) <= machine.target.pointer_bytes() {
        return false;
    }
    let (address, wide) = (func.arg(inst, 0), machine.double_word());
    let mut operands = func.args(inst)[1..].to_vec();
    let b = &mut func.build_before(inst);
    operands.iter_mut().for_each(|operand| *operand = reinterpret(b, *operand, wide));
    let old = match machine.target.arch {
        Arch::ThumbV7a => in_line(b, machine, inst, ordering, address, &operands),
        _ => by_routine(b, wide, op, ordering, address, &operands),
    };
    match op {
        Op::Store(_) => func.remove(inst),
        Op::CompareExchange(_) => {
            let stored = b.icmp(IntPred::Eq, old, operands[0]);
            replace_tuple(func, inst, &[old, stored]);
        }
        _ => {
            let old = reinterpret(b, old, ty);
            func.replace(inst, old);
        }
    }
    true
}

/// Calls libatomic. Returns the value that the memory held.
fn by_routine(b: &mut Builder, ty: Type, op: Op, ordering: Ordering, address: Value, operands: &[Value]) -> Value {
    let mut memory_order = |ordering| {
        let number = match ordering {
            Ordering::NotAtomic | Ordering::Relaxed => 0,
            Ordering::Acquire => 2,
            Ordering::Release => 3,
            Ordering::AcquireRelease => 4,
            Ordering::SeqCst => 5,
        };
        b.constant(Type::I32, number)
    };
    let (order, strongest) = (memory_order(ordering), memory_order(Ordering::SeqCst));
    match op {
        Op::Load(_) => call_routine(b, Routine::AtomicLoad(ty), &[address, order], &[ty]),
        Op::Store(_) => call_routine(b, Routine::AtomicStore(ty), &[address, operands[0], order], &[]),
        Op::AtomicRmw(op, _) => call_routine(b, Routine::AtomicRmw(op, ty), &[address, operands[0], order], &[ty]),
        _ => {
            let size = u64::from(ty.bits() / 8);
            let slot = b.func.slots.push(SlotInfo { size, align: size, ..SlotInfo::default() });
            let expected = b.func.slot_address(slot);
            b.store(expected, operands[0], Access::aligned(size));
            call_routine(b, Routine::CompareExchange(ty), &[address, expected, operands[1], strongest, strongest], &[]);
            b.load(ty, expected, Access::aligned(size))
        }
    }
}

/// Uses `ldrexd` and `strexd` between barriers. Returns the value that the memory held.
fn in_line(
    b: &mut Builder,
    machine: Machine,
    inst: Value,
    ordering: Ordering,
    address: Value,
    operands: &[Value],
) -> Value {
    let barrier = |b: &mut Builder| {
        if ordering != Ordering::Relaxed {
            b.inst(Op::Fence(Ordering::SeqCst), Type::Void, &[]);
        }
    };
    let exclusive = |b: &mut Builder, op, values: &[Value]| {
        let mut args = vec![address];
        values.iter().for_each(|&value| args.extend(words(b, machine, value)));
        let pair = b.inst(Op::Lowered(op), Type::Tuple, &args);
        let halves = [0, 1].map(|index| b.extract(pair, index, machine.word));
        from_words(b, machine, halves)
    };
    barrier(b);
    let old = match b.func.op(inst) {
        Op::Load(_) => exclusive(b, Lowered::WideAtomicLoad, &[]),
        Op::CompareExchange(_) => exclusive(b, Lowered::WideCompareExchange, operands),
        op => {
            let before = b.func.block(inst);
            let (retry, after) = (b.func.add_block(), b.func.split_block_before(inst));
            b.at = Position::End(before);
            b.br(retry);
            b.at = Position::End(retry);
            let old = exclusive(b, Lowered::WideAtomicLoad, &[]);
            let new = if let Op::AtomicRmw(op, _) = op { modified(b, op, old, operands[0]) } else { operands[0] };
            let found = exclusive(b, Lowered::WideCompareExchange, &[old, new]);
            let stored = b.icmp(IntPred::Eq, found, old);
            b.cond_br(stored, after, retry, None);
            b.at = Position::Before(inst);
            old
        }
    };
    barrier(b);
    old
}

fn modified(b: &mut Builder, op: RmwOp, old: Value, operand: Value) -> Value {
    let operator = match op {
        RmwOp::Exchange => return operand,
        RmwOp::Add => BinOp::Add,
        RmwOp::Sub => BinOp::Sub,
        RmwOp::And | RmwOp::Nand => BinOp::And,
        RmwOp::Or => BinOp::Or,
        RmwOp::Xor => BinOp::Xor,
    };
    let result = b.bin(operator, old, operand);
    if op == RmwOp::Nand { b.not(result) } else { result }
}
