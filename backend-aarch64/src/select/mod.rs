//! Instruction selection: which instructions each IR operation becomes, with as much of its operands folded in as fits.
//!
//! Values of up to 32 bits are computed in W registers. `Forms` says what the bits above a narrow value are known to
//! be, and the head of its file lists what selection promises in return.

mod arithmetic;
mod bit_tests;
mod calls;
mod conditions;
mod fields;
mod float;
mod leaves;
mod memory;
mod operands;
mod selects;
mod vector;

use minicc_codegen::machine::{Class, Label, Reg};
use minicc_codegen::select::Selector;
use minicc_ir::lowered::Lowered;
use minicc_ir::{BinOp, Cast, Op, Ordering, Value};

pub use calls::entry;
pub use conditions::splits_condition;
pub use fields::extended;
pub use leaves::{leaf, thread_local};

use crate::Aarch64;
use crate::inst::{Inst, Size, SystemOp, ZR};

type Cx<'a> = Selector<'a, Aarch64>;

pub fn instruction(cx: &mut Cx, inst: Value) {
    match cx.func.op(inst) {
        Op::Bin(op) => arithmetic::binary(cx, inst, op),
        Op::Un(op) => arithmetic::unary(cx, inst, op),
        Op::PtrAdd => match leaves::constant_address(cx, inst) {
            Some(address) => {
                let result = cx.result();
                cx.alias(result, address);
            }
            None => arithmetic::binary(cx, inst, BinOp::Add),
        },
        Op::Overflow { op, signed } => arithmetic::overflow(cx, inst, op, signed),
        Op::Lowered(op @ (Lowered::WideAdd | Lowered::WideSub)) => arithmetic::wide(cx, inst, op == Lowered::WideAdd),
        Op::Cast(Cast::ZExt | Cast::SExt) => fields::extension(cx, inst),
        Op::Cast(cast) => float::cast(cx, inst, cast),
        Op::Float(op) => float::arithmetic(cx, inst, op),
        Op::Lowered(Lowered::SplitFloat) => float::split(cx, inst),
        Op::Lowered(Lowered::JoinFloat) => float::join(cx, inst),
        Op::Splat => vector::splat(cx, inst),
        Op::Vector(op) => vector::operation(cx, inst, op),
        Op::ICmp(_) | Op::FCmp(_) | Op::Lowered(Lowered::WideCompare(_)) => selects::set_if(cx, inst),
        Op::Select => selects::select(cx, inst),
        Op::Load(access) => memory::load(cx, inst, access),
        Op::Store(access) => memory::store(cx, inst, access),
        Op::AtomicRmw(op, access) => memory::modify(cx, inst, op, access),
        Op::CompareExchange(access) => memory::compare_exchange(cx, inst, access),
        Op::Prefetch { write, locality } => memory::prefetch(cx, inst, write, locality),
        Op::Fence(Ordering::Acquire) => cx.emit(Inst::System(SystemOp::LoadBarrier)),
        Op::Fence(_) => cx.emit(Inst::System(SystemOp::Barrier)),
        Op::Trap => cx.emit(Inst::System(SystemOp::Trap)),
        Op::Call(_) => calls::call(cx),
        Op::Asm(id) => calls::inline_asm(cx, &cx.func.asms[id]),
        Op::VaStart => calls::start_variadics(cx, inst),
        Op::Alloca { align_log2 } => calls::allocate(cx, inst, 1 << align_log2),
        Op::StackSave | Op::StackRestore | Op::FrameAddress | Op::ReturnAddress => calls::stack_register(cx, inst),
        Op::CondBr(_) => {
            let test = conditions::test(cx, cx.func.arg(inst, 0));
            cx.emit(Inst::branch(test, Label::PENDING));
        }
        Op::Switch(id) => memory::jump_table(cx, inst, id),
        Op::IndirectBr => {
            let address = cx.reg(cx.func.arg(inst, 0));
            cx.emit(Inst::JumpTo { address, table: None });
        }
        Op::Ret => {
            let regs = Box::new(cx.returned());
            cx.emit(Inst::Return(regs));
        }
        op => cx.error(format!("{op:?} must be replaced before code is generated")),
    }
}

fn size_of(cx: &Cx, value: Value) -> Size {
    Size::of(cx.func.ty(value))
}

/// For an operand position in which register 31 reads as zero.
fn reg_or_zero(cx: &mut Cx, value: Value) -> Reg {
    if matches!(cx.func.op(value), Op::Const(0) | Op::Undef) { ZR } else { cx.reg(value) }
}

/// Emits the instruction that `make` builds around a new general register, and gives that.
fn into_temp(cx: &mut Cx, make: impl FnOnce(Reg) -> Inst) -> Reg {
    let temp = cx.temp(Class::General);
    cx.emit(make(temp));
    temp
}

/// Emits the instruction that `make` builds around the current result.
fn into_result(cx: &mut Cx, make: impl FnOnce(Reg) -> Inst) {
    let result = cx.result();
    cx.emit(make(result));
}

/// The operands of `value`, if it is this operation.
fn as_binary(cx: &Cx, value: Value, op: BinOp) -> Option<[Value; 2]> {
    (cx.func.op(value) == Op::Bin(op)).then(|| cx.func.args_array(value))
}

/// `x` and `c`, if `value` is `x op c`.
fn as_binary_const(cx: &Cx, value: Value, op: BinOp) -> Option<(Value, u64)> {
    let [x, constant] = as_binary(cx, value, op)?;
    Some((x, cx.func.as_const(constant)?))
}

/// `x` and the amount, if `value` is a shift or rotation of `x` by a constant that is in range.
fn as_shift(cx: &Cx, value: Value, op: BinOp) -> Option<(Value, u8)> {
    let (x, amount) = as_binary_const(cx, value, op)?;
    (amount < cx.func.ty(value).bits().into()).then_some((x, amount as u8))
}

/// `x`, if `value` is `~x`.
fn as_not(cx: &Cx, value: Value) -> Option<Value> {
    as_binary_const(cx, value, BinOp::Xor).filter(|&(_, bits)| bits == cx.func.ty(value).mask()).map(|(x, _)| x)
}

/// `x`, if `value` is `-x`.
fn as_negation(cx: &Cx, value: Value) -> Option<Value> {
    as_binary(cx, value, BinOp::Sub).filter(|&[zero, _]| cx.func.as_const(zero) == Some(0)).map(|[_, x]| x)
}
