//! Instruction selection. Most rules return the instruction that defines their result without emitting it, so that
//! the caller can make it conditional.

mod arithmetic;
mod calls;
mod choose;
mod conditions;
mod field;
mod float;
mod memory;
mod multiply;
mod symbols;

use minicc_codegen::machine::{Class, Label, Reg, Symbol};
use minicc_codegen::select::Selector;
use minicc_ir::lowered::Lowered;
use minicc_ir::{BinOp, Cast, Op as Ir, OptLevel, SwitchId, Value};

pub use calls::entry;
pub use conditions::splits_condition;
pub use field::extended;
pub use symbols::{leaf, thread_local};

use crate::Thumb;
use crate::inst::*;

type Cx<'a> = Selector<'a, Thumb>;

/// `tbh` reaches 128 KiB, which must hold the table and a branch to each target.
const MOST_TABLE_ENTRIES: u32 = 20_000;
const LEAST_DISPATCH_TARGETS: usize = 10;

pub fn select(cx: &mut Cx, inst: Value) {
    let func = cx.func;
    match func.op(inst) {
        Ir::Load(access) => memory::load(cx, inst, access),
        Ir::Store(access) => memory::store(cx, inst, access),
        Ir::AtomicRmw(op, access) => memory::atomic(cx, inst, Some(op), access),
        Ir::CompareExchange(access) => memory::atomic(cx, inst, None, access),
        Ir::Lowered(Lowered::WideAtomicLoad) => memory::wide_atomic_load(cx, inst),
        Ir::Lowered(Lowered::WideCompareExchange) => memory::wide_compare_exchange(cx, inst),
        Ir::Fence(_) => memory::barrier(cx),
        Ir::Prefetch { .. } => memory::prefetch(cx, inst),
        Ir::Overflow { op, signed } => arithmetic::with_overflow(cx, inst, op, signed),
        Ir::Lowered(op @ (Lowered::WideAdd | Lowered::WideSub)) => arithmetic::wide(cx, inst, op == Lowered::WideAdd),
        Ir::Lowered(Lowered::WideMul { signed }) => multiply::wide(cx, inst, signed),
        Ir::Lowered(Lowered::SplitFloat) => {
            let (float, core) = (cx.reg(func.arg(inst, 0)), results(cx));
            cx.emit(Op::MoveDouble { to_core: true, core, float }.into());
        }
        Ir::Call(_) => calls::call(cx, inst),
        Ir::Ret => {
            let transfer = cx.returned();
            cx.emit(Op::Exit(Box::new(transfer), None).into());
        }
        Ir::Asm(_) => cx.inline_asm(calls::named_register, "aBLmP", |statement| Op::Asm(Box::new(statement)).into()),
        Ir::VaStart => calls::start_variadics(cx, inst),
        Ir::Alloca { align_log2 } => calls::allocate(cx, inst, align_log2),
        Ir::StackRestore => {
            let saved = cx.reg(func.arg(inst, 0));
            cx.emit(Inst::mov(SP, saved));
        }
        Ir::Trap => cx.emit(Op::Fixed(FixedOp::Trap).into()),
        Ir::CondBr(_) => {
            let cond = conditions::test(cx, func.arg(inst, 0)).emit(cx);
            cx.emit(Inst::branch(cond, Label::PENDING));
        }
        Ir::Switch(id) => jump_table(cx, inst, id),
        Ir::IndirectBr => {
            let rm = cx.reg(func.arg(inst, 0));
            cx.emit(Op::ComputedJump { rm, is_last_use: false }.into());
        }
        _ => {
            let rd = cx.result();
            match compute(cx, rd, inst) {
                Inst {
                    op: Op::Move { op: MoveOp::Mov, operand: Operand::Reg(same, Shift::NONE), .. }, cond, ..
                } if cond == Cond::Always && same.is_virtual() => {
                    cx.alias(rd, same);
                }
                last => cx.emit(last),
            }
        }
    }
}

/// The last instruction of those that put a value without side effects in `rd`. Any others are emitted.
fn compute(cx: &mut Cx, rd: Reg, value: Value) -> Inst {
    let func = cx.func;
    match func.op(value) {
        Ir::Bin(op) => arithmetic::binary(cx, rd, value, op),
        Ir::Un(op) => arithmetic::unary(cx, rd, value, op),
        Ir::PtrAdd => symbols::constant_address(cx, value)
            .map_or_else(|| arithmetic::add(cx, rd, value), |reg| Inst::mov(rd, reg)),
        Ir::Lowered(Lowered::SaturatingShift(op)) => arithmetic::shift_by_register(cx, rd, value, op),
        Ir::Cast(cast @ (Cast::ZExt | Cast::SExt)) => field::extension(cx, rd, value, cast == Cast::SExt),
        Ir::Cast(cast) => float::cast(cx, rd, value, cast),
        Ir::Float(op) => float::arithmetic(cx, rd, value, op),
        Ir::Lowered(Lowered::JoinFloat) => {
            Op::MoveDouble { to_core: false, core: func.args_array(value).map(|half| cx.reg(half)), float: rd }.into()
        }
        Ir::ICmp(_) | Ir::FCmp(_) | Ir::Lowered(Lowered::WideCompare(_)) => {
            let test = conditions::compare(cx, value);
            choose::boolean(cx, rd, test)
        }
        Ir::Select => choose::select(cx, rd, value),
        Ir::StackSave => Inst::mov(rd, SP),
        Ir::FrameAddress => calls::frame_address(cx, rd),
        Ir::ReturnAddress => calls::return_address(cx, rd),
        op => unreachable!("{op:?} is not left after legalisation"),
    }
}

fn jump_table(cx: &mut Cx, switch: Value, id: SwitchId) {
    let (number, mut index) = (cx.jump_table(id), cx.reg(cx.func.arg(switch, 0)));
    let entries = cx.out.tables[number as usize].len() as u32;
    // An interpreter's dispatch is copied to the end of each case, so its table must be apart and reach backwards.
    let block = cx.func.block(switch);
    if cx.func.succs(block).len() >= LEAST_DISPATCH_TARGETS && cx.is_in_loop() && !optimises_size(cx) {
        let base = symbols::symbol_address(cx, Symbol::Table(cx.out.global, number).into(), true);
        return cx.emit(Op::TableLoad { base, index, table: number }.into());
    }
    let form = if entries > MOST_TABLE_ENTRIES { TableForm::Branches } else { TableForm::Bytes };
    if form == TableForm::Branches {
        index = emit(cx, |rd| Inst::mov(rd, Operand::Reg(index, Shift::left(2))));
    }
    cx.emit(Op::Table(Box::new(Table { index, number, start: Label::PENDING, entries, form, relays: vec![] })).into());
}

/// Emits an instruction that defines a new core register.
fn emit<I: Into<Inst>>(cx: &mut Cx, make: impl FnOnce(Reg) -> I) -> Reg {
    emit_with(cx, Class::General, |_, rd| make(rd).into())
}

/// Emits the instruction that a rule gives for a new register.
fn emit_with(cx: &mut Cx, class: Class, rule: impl FnOnce(&mut Cx, Reg) -> Inst) -> Reg {
    let rd = cx.temp(class);
    let inst = rule(cx, rd);
    cx.emit(inst);
    rd
}

/// The registers of the current instruction's two words.
fn results(cx: &mut Cx) -> [Reg; 2] {
    [0, 1].map(|index| cx.output(index, Class::General))
}

fn constant_reg(cx: &mut Cx, value: u32) -> Reg {
    cx.recipe(Class::General, 1, Inst::constant(Reg::PENDING, value))
}

/// The register contents of a constant.
fn constant(cx: &Cx, value: Value) -> Option<u32> {
    cx.func.as_const(value).map(|bits| bits as u32)
}

fn optimises_size(cx: &Cx) -> bool {
    cx.level() == OptLevel::Os
}

/// Looks through casts that emit nothing and have no other user.
fn peeled(cx: &Cx, mut value: Value) -> Value {
    while cx.func.has_one_use(value) && cx.is_free_cast(value) {
        value = cx.func.arg(value, 0);
    }
    value
}

/// The instruction that fills a value's register, if folding it does away with it.
fn foldable(cx: &Cx, value: Value) -> Option<Value> {
    Some(peeled(cx, value)).filter(|&inst| cx.can_fold(inst))
}

/// The operands of a foldable `op`.
fn foldable_binary(cx: &Cx, value: Value, op: BinOp) -> Option<[Value; 2]> {
    foldable(cx, value).filter(|&inst| cx.func.op(inst) == Ir::Bin(op)).map(|inst| cx.func.args_array(inst))
}

/// Both orders of two operands, for a rule that commutes.
fn either_order<T: Copy>([a, b]: [T; 2]) -> [(T, T); 2] {
    [(a, b), (b, a)]
}
