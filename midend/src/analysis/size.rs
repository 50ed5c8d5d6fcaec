//! Roughly how many machine instructions code takes.

use minicc_ir::{BinOp, Block, Cast, Function, Op, Type, Value};

pub fn inst_size(func: &Function, inst: Value) -> u32 {
    let args = func.args(inst);
    match func.op(inst) {
        Op::Phi | Op::Br | Op::Unreachable | Op::Assume | Op::Freeze | Op::Extract(_) | Op::IsConstant => 0,
        Op::Cast(Cast::Trunc | Cast::PtrToInt | Cast::IntToPtr) | Op::ObjectSize { .. } => 0,
        Op::Cast(Cast::ZExt | Cast::SExt)
            if matches!(func.op(args[0]), Op::Load(_)) || func.ty(args[0]) == Type::I32 =>
        {
            0
        }
        Op::PtrAdd if func.as_const(args[1]).is_some() || is_only_an_address(func, inst) => 0,
        Op::Call(_) | Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => 2 + args.len() as u32,
        Op::Switch(id) => 4 + func.cases(id).len() as u32 / 2,
        Op::Bin(op) if op.is_division() => 4,
        Op::Bin(op) if op.is_min_max() => 2,
        Op::Bin(BinOp::Shl | BinOp::LShr | BinOp::AShr)
            if func.has_one_use(inst) && func.as_const(args[1]).is_some() =>
        {
            0
        }
        _ => 1,
    }
}

fn is_only_an_address(func: &Function, pointer: Value) -> bool {
    func.has_one_use(pointer)
        && func.uses(pointer).all(|usage| usage.index == 0 && func.op(usage.user).access().is_some())
}

/// The size of some blocks, unless it is over `limit` or one of them must not be copied.
pub fn copyable_size(func: &Function, blocks: &[Block], limit: u32) -> Option<u32> {
    let mut total = 0;
    for &block in blocks {
        for inst in func.insts(block) {
            total += inst_size(func, inst);
            // An `asm` template may define labels.
            let is_unique = matches!(func.op(inst), Op::Asm(id) if !func.asms[id].template.is_empty());
            if total > limit || is_unique || matches!(func.op(inst), Op::IndirectBr) || func.label(block).is_some() {
                return None;
            }
            if func.ty(inst) == Type::Tuple && func.users(inst).any(|user| func.block(user) != block) {
                return None;
            }
        }
    }
    Some(total)
}
