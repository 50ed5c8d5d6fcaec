//! Checks the invariants of a function: its graph, use lists, types and dominance.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::graph::Dominators;
use crate::vector::VectorOp;
use crate::{BinOp, Block, Cast, Flags, Function, Op, Target, Type, UnOp, Use, Value};

/// The first broken invariant.
#[derive(Clone, Debug)]
pub struct Invalid {
    /// The instruction at fault, if one is.
    pub inst: Option<Value>,
    pub message: String,
}

impl std::fmt::Display for Invalid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inst.map_or(Ok(()), |inst| write!(f, "{inst}: "))?;
        f.write_str(&self.message)
    }
}

impl std::error::Error for Invalid {}

pub fn verify(func: &Function, target: Target) -> Result<(), Invalid> {
    for block in func.blocks() {
        check_block(func, block).map_err(|fault| Invalid { inst: None, message: format!("{block} {fault}") })?;
    }
    check_edges(func).map_err(|fault| Invalid { inst: None, message: fault })?;
    let dominators = Dominators::new(func);
    let mut place = vec![0_u32; func.value_count()];
    let mut uses = vec![0; func.value_count()];
    for (inst, at) in func.all_insts().zip(0..) {
        place[inst.index()] = at;
        func.args(inst).iter().for_each(|arg| uses[arg.index()] += 1);
    }
    for inst in func.all_insts() {
        let fault = |fault: &str| Err(Invalid { inst: Some(inst), message: format!("{:?} {fault}", func.op(inst)) });
        if !is_well_typed(func, inst, target.word()) {
            let types: Vec<_> = func.args(inst).iter().map(|&arg| func.ty(arg)).collect();
            return fault(&format!("cannot take {types:?} and give {:?}", func.ty(inst)));
        }
        if !allowed_flags(func.op(inst)).contains(func.flags(inst)) {
            return fault(&format!("cannot have {:?}", func.flags(inst)));
        }
        if func.use_count(inst) != uses[inst.index()] {
            return fault("has a wrong use list");
        }
        for (index, &arg) in func.args(inst).iter().enumerate() {
            let used_in = func.use_block(Use { user: inst, index });
            let available = match (func.op(arg), func.block_of(arg)) {
                (Op::Param(number), _) => func.params().get(number as usize) == Some(&arg),
                (Op::BlockAddress(block), _) => func.label(block).is_some(),
                (op, None) => op.is_leaf(),
                _ if !dominators.is_reachable(used_in) => true,
                (_, Some(home)) if home == used_in => {
                    func.op(inst) == Op::Phi || place[arg.index()] < place[inst.index()]
                }
                (_, Some(home)) => dominators.dominates(home, used_in),
            };
            if !available {
                return fault(&format!("uses {arg}, whose definition does not dominate it"));
            }
        }
    }
    Ok(())
}

/// Each edge must be listed once by the block at each of its ends.
fn check_edges(func: &Function) -> Result<(), String> {
    let (mut leaving, mut arriving) = (Vec::new(), Vec::new());
    for block in func.blocks() {
        leaving.extend(func.succs(block).iter().map(|&to| (block, to)));
        arriving.extend(func.preds(block).iter().map(|&from| (from, block)));
    }
    // Both are in long runs of order already, which a stable sort makes use of.
    leaving.sort();
    arriving.sort();
    if let Some(&[(from, to), _]) = leaving.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(format!("{from} has the successor {to} twice"));
    }
    let matched = leaving.iter().zip(&arriving).take_while(|(a, b)| a == b).count();
    match (leaving.get(matched), arriving.get(matched)) {
        (Some(edge @ (from, to)), other) if other.is_none_or(|other| edge < other) => {
            Err(format!("{from} has the stale successor {to}"))
        }
        (_, Some((from, to))) => Err(format!("{to} has the stale predecessor {from}")),
        _ => Ok(()),
    }
}

fn check_block(func: &Function, block: Block) -> Result<(), &'static str> {
    let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
    require(func.is_terminated(block), "has no terminator")?;
    let (preds, succs, last) = (func.preds(block), func.succs(block), func.terminator(block));
    require(block != func.entry() || preds.is_empty(), "is the entry and has a predecessor")?;
    require(func.phis(block).all(|phi| func.args(phi).len() == preds.len()), "has a phi that misses a predecessor")?;
    let mut body = func.insts(block).skip_while(|&inst| func.op(inst) == Op::Phi).filter(|&inst| inst != last);
    let ordinary = |op: Op| op != Op::Phi && !op.is_terminator() && !op.is_leaf();
    require(body.all(|inst| ordinary(func.op(inst))), "has a phi or a terminator out of place")?;
    let fits = match func.op(last) {
        Op::Br => succs.len() == 1,
        Op::CondBr(_) => succs.len() == 2,
        Op::Switch(id) => {
            let cases = func.cases(id);
            succs.len() > 1
                && cases.is_sorted_by(|a, b| a.value < b.value)
                && cases.iter().all(|case| (1..succs.len()).contains(&(case.successor as usize)))
        }
        Op::IndirectBr => succs.iter().all(|&succ| func.label(succ).is_some()),
        _ => succs.is_empty(),
    };
    require(fits, "has successors that do not fit its terminator")
}

/// The flags that mean something on an operation.
pub fn allowed_flags(op: Op) -> Flags {
    match op {
        Op::Bin(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl) => Flags::NSW | Flags::NUW,
        Op::Bin(BinOp::UDiv | BinOp::SDiv | BinOp::LShr | BinOp::AShr) => Flags::EXACT,
        Op::Bin(BinOp::Or) => Flags::DISJOINT,
        Op::Un(UnOp::Abs) => Flags::NSW,
        Op::Cast(Cast::ZExt) => Flags::NNEG,
        Op::Cast(Cast::Trunc) => Flags::NSW | Flags::NUW,
        Op::PtrAdd => Flags::INBOUNDS,
        Op::Float(_) | Op::FCmp(_) | Op::Select => Flags::FAST,
        _ => Flags::empty(),
    }
}

fn is_well_typed(func: &Function, inst: Value, word: Type) -> bool {
    use Type::{I1, I8, I32, Ptr, Tuple, Void};
    let ty = func.ty(inst);
    let args: SmallVec<[Type; 16]> = func.args(inst).iter().map(|&arg| func.ty(arg)).collect();
    let is_scalar = |ty: Type| !matches!(ty, Void | Tuple);
    match (func.op(inst), &args[..]) {
        (Op::Phi, _) => is_scalar(ty) && args.iter().all(|&arg| arg == ty),
        (Op::Bin(_), &[a, b]) => ty.is_int() && a == ty && b == ty,
        (Op::Un(op), &[a]) => ty.is_int() && a == ty && (op != UnOp::ByteSwap || ty.bits() >= 16),
        (Op::Cast(cast), &[a]) => is_valid_cast(cast, a, ty, word),
        (Op::ICmp(pred), &[a, b]) => ty == I1 && a == b && (a.is_int() || a == Ptr && !pred.is_signed()),
        (Op::FCmp(_), &[a, b]) => ty == I1 && a == b && a.is_float(),
        (Op::Float(op), _) => ty.is_float() && args.len() == op.arity() && args.iter().all(|&arg| arg == ty),
        (Op::Select, &[I1, a, b]) => is_scalar(ty) && a == ty && b == ty,
        (Op::Freeze, &[a]) => is_scalar(ty) && a == ty,
        (Op::PtrAdd, &[Ptr, bytes]) => ty == Ptr && bytes == word,
        (Op::Overflow { op, .. }, &[a, b]) => {
            ty == Tuple && a.is_int() && a == b && matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul)
        }
        (Op::Extract(index), &[Tuple]) => tuple_element(func, func.arg(inst, 0), index as usize, ty) == Some(ty),
        (Op::Splat, &[lane]) => ty.is_int_vector() && lane == ty.lane(),
        (Op::Vector(op), _) => op.accepts(&args, ty),
        (Op::Load(_), &[Ptr]) => is_scalar(ty) && ty != I1,
        (Op::Store(_), &[Ptr, value]) => ty == Void && is_scalar(value) && value != I1,
        (Op::MemCopy(_) | Op::MemMove(_), &[Ptr, Ptr, bytes]) | (Op::MemSet(_), &[Ptr, I8, bytes]) => {
            ty == Void && bytes == word
        }
        (Op::AtomicRmw(..), &[Ptr, value]) => ty.is_int() && value == ty,
        (Op::CompareExchange(_), &[Ptr, a, b]) => ty == Tuple && a == b && a.is_int(),
        (Op::Call(id), &[Ptr, ref rest @ ..]) => {
            let signature = &func.calls[id].signature;
            ty == signature.result_type() && signature.params.iter().map(|param| &param.ty).eq(rest)
        }
        (Op::Asm(id), _) => args.len() == func.asms[id].inputs.len(),
        (Op::Alloca { .. }, &[bytes]) => ty == Ptr && bytes == word,
        (Op::StackSave | Op::FrameAddress | Op::ReturnAddress, []) => ty == Ptr,
        (Op::Prefetch { .. } | Op::StackRestore | Op::VaStart | Op::IndirectBr, &[Ptr]) => ty == Void,
        (Op::Assume | Op::CondBr(_), &[I1]) => ty == Void,
        (Op::IsConstant, &[_]) => ty == I1,
        (Op::ObjectSize { .. }, &[Ptr]) => ty == word,
        (Op::VaPackLength, []) => ty == I32,
        (Op::Fence(_) | Op::Trap | Op::Br | Op::Unreachable, []) => ty == Void,
        (Op::Switch(id), &[on]) => on.is_small_int() && func.cases(id).iter().all(|case| case.value <= on.mask()),
        (Op::Ret, _) => func.signature.results.iter().map(|result| &result.ty).eq(&args),
        (Op::Lowered(_), _) => true,
        _ => false,
    }
}

fn is_valid_cast(cast: Cast, from: Type, to: Type, word: Type) -> bool {
    match cast {
        Cast::ZExt | Cast::SExt => from.is_int() && to.is_int() && from < to,
        Cast::Trunc => from.is_int() && to.is_int() && from > to,
        Cast::PtrToInt => from == Type::Ptr && to == word,
        Cast::IntToPtr => from == word && to == Type::Ptr,
        Cast::Bitcast => from.bits() == to.bits() && (from.is_int() && to.is_float() || from.is_float() && to.is_int()),
        Cast::FpExt => from.is_float() && to.is_float() && from < to,
        Cast::FpTrunc => from.is_float() && to.is_float() && from > to,
        Cast::FpToSi | Cast::FpToUi => from.is_float() && to.is_int(),
        Cast::SiToFp | Cast::UiToFp => from.is_int() && to.is_float(),
    }
}

fn tuple_element(func: &Function, tuple: Value, index: usize, claimed: Type) -> Option<Type> {
    match func.op(tuple) {
        Op::Overflow { .. } | Op::CompareExchange(_) => [func.ty(func.arg(tuple, 1)), Type::I1].get(index).copied(),
        Op::Call(id) => func.calls[id].signature.results.get(index).map(|result| result.ty),
        Op::Asm(id) => func.asms[id].outputs.get(index).map(|output| output.ty),
        Op::Vector(VectorOp::LoadFields { count, ty }) => (index < count.into()).then_some(ty),
        Op::Lowered(_) => Some(claimed),
        _ => None,
    }
}
