//! Gives their final answers to the builtins that ask what the optimiser has found out.

use minicc_ir::{Function, Op, Value};

use crate::context::Context;
use crate::edit::replace_and_clean;
use crate::pattern::Pattern;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let is_question = |op| matches!(op, Op::IsConstant | Op::ObjectSize { .. } | Op::VaPackLength);
    let questions: Vec<_> = func.insts_with(is_question).collect();
    for &inst in &questions {
        let answer = match func.op(inst) {
            _ if func.block_of(inst).is_none() => continue,
            Op::IsConstant => matches!(func.op(func.arg(inst, 0)), Op::Const(_) | Op::WideConst(_)).into(),
            Op::ObjectSize { minimum } => {
                bytes_left(func, cx, func.arg(inst, 0)).unwrap_or(if minimum { 0 } else { u64::MAX })
            }
            _ => 0,
        };
        let answer = func.constant(func.ty(inst), answer);
        replace_and_clean(func, cx.symbols(), inst, answer);
    }
    !questions.is_empty()
}

fn bytes_left(func: &Function, cx: &Context<'_>, pointer: Value) -> Option<u64> {
    let (base, offset) = func.strip_offsets(pointer);
    let size = match func.op(base) {
        Op::Slot(slot) => func.slots[slot].size,
        Op::Global(global) if cx.symbols().has_final_definition(global) => cx.symbols()[global].data()?.size,
        Op::Alloca { .. } => func.as_const(func.arg(base, 0))?,
        Op::Call(_) => match (cx.symbols()[func.callee(base)?].name.as_str(), &func.args(base)[1..]) {
            ("malloc", &[size]) | ("realloc", &[_, size]) => func.as_const(size)?,
            ("calloc", &[count, size]) => func.as_const(count)?.checked_mul(func.as_const(size)?)?,
            _ => return None,
        },
        _ => return None,
    };
    Some(size.saturating_sub(offset as u64))
}
