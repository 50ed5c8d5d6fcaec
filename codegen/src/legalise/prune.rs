//! Removes what legalisation leaves unused, so that selection can trust use counts.

use cranelift_entity::SecondaryMap;
use minicc_ir::lowered::Lowered;
use minicc_ir::{BinOp, Function, Op, Value};

use super::calls::Values;

fn is_removable(op: Op) -> bool {
    op.is_pure() || op == Op::Phi || matches!(op, Op::Load(access) if access.is_plain())
}

/// Removes the instructions, and whatever only they used.
pub fn remove_with_operands(func: &mut Function, mut dead: Vec<Value>) {
    while let Some(inst) = dead.pop() {
        if func.block_of(inst).is_some() {
            let args = Values::from(func.args(inst));
            func.remove(inst);
            dead.extend(args.into_iter().filter(|&arg| func.use_count(arg) == 0 && is_removable(func.op(arg))));
        }
    }
}

/// If `inst` takes the low word of a double-word operation, the same word from the low operands alone.
fn low_word_alone(func: &Function, inst: Value) -> Option<(BinOp, [Value; 2])> {
    let tuple = (func.op(inst) == Op::Extract(0)).then(|| func.arg(inst, 0))?;
    let (op, second) = match func.op(tuple) {
        Op::Lowered(Lowered::WideAdd) => (BinOp::Add, 2),
        Op::Lowered(Lowered::WideSub) => (BinOp::Sub, 2),
        Op::Lowered(Lowered::WideMul { .. }) => (BinOp::Mul, 1),
        _ => return None,
    };
    Some((op, [func.arg(tuple, 0), func.arg(tuple, second)]))
}

/// Marks and sweeps, since an unused high word may go round a loop.
pub fn remove_unused_halves(func: &mut Function) {
    let insts: Vec<_> = func.all_insts().collect();
    let mut live = SecondaryMap::<Value, bool>::with_capacity(func.value_count());
    let mut pending: Vec<_> = insts.iter().copied().filter(|&inst| !is_removable(func.op(inst))).collect();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value], true) {
            match low_word_alone(func, value) {
                Some((_, operands)) => pending.extend(operands),
                None => pending.extend(func.args(value)),
            }
        }
    }
    for &inst in insts.iter().rev() {
        if !live[inst] {
            continue;
        }
        if let Some((op, operands)) = low_word_alone(func, inst).filter(|_| !live[func.arg(inst, 0)]) {
            func.rewrite(inst, Op::Bin(op), &operands);
        }
    }
    for inst in insts.into_iter().filter(|&inst| !live[inst]) {
        func.remove(inst);
    }
}
