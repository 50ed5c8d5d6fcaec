//! Calls, variadic functions, inline assembly, and the operations that move or read the stack pointer.

use minicc_codegen::frame::{Area, StackAddress};
use minicc_codegen::machine::{Class, Instruction, Reg, RegSet, named_operands};
use minicc_ir::{InlineAsm, Op, Role, Type, Value};

use super::{Cx, into_result, into_temp, leaves};
use crate::inst::*;

const ARGUMENT_REGISTERS: u8 = 8;
/// The save area of a variadic function: the vector argument registers, and then the general ones.
const VECTOR_SAVE_BYTES: i64 = 16 * ARGUMENT_REGISTERS as i64;
const SAVE_BYTES: i64 = VECTOR_SAVE_BYTES + 8 * ARGUMENT_REGISTERS as i64;

pub fn entry(cx: &mut Cx) {
    let func = cx.func;
    refuse_by_value(cx, &func.signature);
    cx.receive_params();
    if func.signature.variadic_from.is_none() || !func.all_insts().any(|inst| func.op(inst) == Op::VaStart) {
        return;
    }
    cx.out.frame.far_bytes += SAVE_BYTES as u64;
    let base = leaves::stack_address(cx, save_area(cx));
    let floats =
        (cx.assignment.next_float..ARGUMENT_REGISTERS).map(|n| (Class::Quad, Reg::float(n), 16 * i64::from(n)));
    let general = cx.assignment.next_general..ARGUMENT_REGISTERS;
    for (class, place, offset) in
        floats.chain(general.map(|n| (Class::General, Reg::physical(n), VECTOR_SAVE_BYTES + 8 * i64::from(n))))
    {
        let from = cx.receive(class, place);
        cx.emit(Inst::Store { what: Transferred::whole(class), from, address: Address::Offset(base, offset as i32) });
    }
}

fn refuse_by_value(cx: &mut Cx, signature: &minicc_ir::Signature) {
    if signature.params.iter().any(|param| matches!(param.role, Role::ByValue { .. })) {
        cx.error("AAPCS64 has no `byval` parameters");
    }
}

fn save_area(cx: &Cx) -> StackAddress {
    StackAddress { area: Area::Far, offset: cx.out.frame.far_bytes as i64 - SAVE_BYTES }
}

/// Fills in a `va_list`, as AAPCS64 appendix B.4 has it.
pub fn start_variadics(cx: &mut Cx, inst: Value) {
    let (list, area) = (cx.reg(cx.func.arg(inst, 0)), save_area(cx));
    let stack = StackAddress { area: Area::Incoming, offset: cx.assignment.stack_bytes.into() };
    let [general_top, vector_top] = [SAVE_BYTES, VECTOR_SAVE_BYTES].map(|end| area.plus(end));
    let [stack, general_top, vector_top] =
        [stack, general_top, vector_top].map(|address| leaves::stack_address(cx, address));
    let offset = |next: u8, bytes: i32| u64::from((-bytes * i32::from(ARGUMENT_REGISTERS - next)) as u32);
    let offsets =
        leaves::constant(cx, offset(cx.assignment.next_float, 16) << 32 | offset(cx.assignment.next_general, 8));
    for (from, at) in [stack, general_top, vector_top, offsets].into_iter().zip((0..).step_by(8)) {
        cx.emit(Inst::Store { what: Transferred::of(Type::I64), from, address: Address::Offset(list, at) });
    }
}

pub fn call(cx: &mut Cx) {
    if let Op::Call(id) = cx.func.op(cx.current) {
        refuse_by_value(cx, &cx.func.calls[id].signature);
    }
    let site = cx.call_site();
    let (callee, regs) = (site.callee, Box::new(site.transfer));
    cx.emit(if site.is_tail_call { Inst::TailCall { callee, regs } } else { Inst::Call { callee, regs } });
}

fn register_named(name: &str) -> Option<RegSet> {
    let numbered = || {
        let (bank, number) = name.split_at_checked(1)?;
        let number = number.parse().ok()?;
        match bank {
            "x" | "w" | "r" if number < 31 => Some(Reg::physical(number)),
            "v" | "q" | "d" | "s" | "h" | "b" if number < 32 => Some(Reg::float(number)),
            _ => None,
        }
    };
    let special = [("fp", FP), ("lr", LR), ("ip0", SCRATCH), ("ip1", TAIL_TARGET)].into_iter().find(|it| it.0 == name);
    special.map(|it| it.1).or_else(numbered).map(RegSet::of)
}

/// Any reload or constant near the statement may overwrite `SCRATCH`, so another register stands in for it.
pub fn inline_asm(cx: &mut Cx, source: &InlineAsm) {
    let add = |all, name| all | register_named(name).unwrap_or_default();
    let (operands, scratch) = (named_operands(source).fold(RegSet::EMPTY, add), RegSet::of(SCRATCH));
    let taken = source.clobbers.iter().map(String::as_str).fold(operands | RegSet::of(FRAME_BASE), add);
    let is_needed = operands.intersects(scratch);
    let stand_in = (RegSet::range(0, 28) - taken).first().filter(|_| is_needed);
    let named = |name: &str| match register_named(name)? {
        units if is_needed && units == scratch => stand_in.map(RegSet::of),
        units => Some(units),
    };
    cx.inline_asm(named, "wxbhsdqa", |statement| Inst::Asm { statement: Box::new(statement), stand_in });
}

/// `alloca`. The new object goes above the area for outgoing arguments, which moves down with the stack pointer.
pub fn allocate(cx: &mut Cx, inst: Value, align: u64) {
    let (bytes, align, outgoing) = (cx.reg(cx.func.arg(inst, 0)), align.max(16), cx.out.frame.outgoing_bytes);
    let with = |cx: &mut Cx, op, a, b: Operand| into_temp(cx, |to| Inst::alu(op, Size::X, to, a, b));
    let with_outgoing = |cx: &mut Cx, op, a| match outgoing {
        0 => a,
        _ => {
            let bytes = leaves::constant(cx, outgoing);
            with(cx, op, a, bytes.into())
        }
    };
    let old = into_temp(cx, |to| Inst::copy(Class::General, to, SP));
    let top = with_outgoing(cx, AluOp::Add, old);
    let unaligned = with(cx, AluOp::Sub, top, bytes.into());
    let mask = Operand::Mask(BitMask::new(align.wrapping_neg(), Size::X).expect("an alignment is a mask"));
    into_result(cx, |to| Inst::alu(AluOp::And, Size::X, to, unaligned, mask));
    let object = cx.result();
    let bottom = with_outgoing(cx, AluOp::Sub, object);
    let is_probed = cx.cx.options.stack_clash_protection;
    cx.emit(if is_probed {
        Inst::Pseudo(Pseudo::ProbeDownTo { bottom })
    } else {
        Inst::copy(Class::General, SP, bottom)
    });
}

pub fn stack_register(cx: &mut Cx, inst: Value) {
    match cx.func.op(inst) {
        Op::StackSave => into_result(cx, |to| Inst::copy(Class::General, to, SP)),
        Op::FrameAddress => into_result(cx, |to| Inst::copy(Class::General, to, FP)),
        Op::ReturnAddress => into_result(cx, |to| Inst::Pseudo(Pseudo::ReturnAddress { to })),
        _ => {
            let saved = cx.reg(cx.func.arg(inst, 0));
            cx.emit(Inst::copy(Class::General, SP, saved));
        }
    }
}
