//! Calls, aggregates passed by value, variadic functions, and whatever else touches the frame.

use minicc_codegen::frame::{Area, StackAddress};
use minicc_codegen::machine::{Callee, Class, FIRST_FLOAT_UNIT, Reg, RegSet, Symbol, Transfer};
use minicc_ir::abi::Location;
use minicc_ir::lowered::Routine;
use minicc_ir::{Op as Ir, Role, Value};

use super::arithmetic::add_constant;
use super::memory::address;
use super::{Cx, constant_reg, emit, emit_with};
use crate::frame::CALL_CLOBBERS;
use crate::inst::*;

/// Up to this many bytes of an argument are copied to the stack in line.
const MOST_COPIED_BYTES: u32 = 64;

/// Where an argument is once the prologue has pushed the registers from `first` on, just below the rest.
fn incoming(first: u8, stack: u32) -> StackAddress {
    StackAddress { area: Area::Incoming, offset: if first < 4 { 4 * i64::from(first) - 16 } else { stack.into() } }
}

pub fn entry(cx: &mut Cx) {
    let func = cx.func;
    let mut first_pushed = if func.signature.variadic_from.is_some() { cx.assignment.next_general } else { 4 };
    cx.receive_params();
    for (index, &param) in func.params().iter().enumerate() {
        if let Location::Split { first, count, stack } = cx.assignment.params[index] {
            let first = if count > 0 { first } else { 4 };
            first_pushed = first_pushed.min(first);
            let place = Op::StackAddress { rd: Reg::PENDING, address: incoming(first, stack) };
            let (reg, place) = (cx.reg(param), cx.recipe(Class::General, 1, place.into()));
            cx.alias(reg, place);
        }
    }
    cx.out.frame.pushed_argument_bytes = 4 * u64::from(4 - first_pushed);
    cx.out.frame.is_pinned |= first_pushed < 4;
}

pub fn start_variadics(cx: &mut Cx, inst: Value) {
    let first = incoming(cx.assignment.next_general, cx.assignment.stack_bytes);
    let (first, list) =
        (emit(cx, |rd| Op::StackAddress { rd, address: first }), address(cx, cx.func.arg(inst, 0), 0, Width::Word));
    cx.emit(Inst::store(Width::Word, first, list));
}

pub fn call(cx: &mut Cx, inst: Value) {
    let func = cx.func;
    let Ir::Call(id) = func.op(inst) else { unreachable!("not a call") };
    let mut site = cx.call_site();
    for (index, param) in func.calls[id].signature.params.iter().enumerate() {
        if let (Role::ByValue { size, .. }, Location::Split { first, count, stack }) =
            (param.role, site.assignment.params[index])
        {
            let (aggregate, in_registers) = (func.arg(inst, 1 + index), 4 * u32::from(count));
            copy_to_stack(cx, aggregate, in_registers..size, stack);
            for word in 0..count {
                let reg = load_word(cx, aggregate, 4 * u32::from(word), size);
                site.transfer.uses.push((reg, Reg::physical(first + word)));
            }
        }
    }
    let (callee, transfer) = (site.callee, site.transfer);
    cx.emit(Inst::from(match site.is_tail_call {
        true => Op::Exit(Box::new(Transfer { defs: Default::default(), ..transfer }), Some(callee)),
        false => Op::Call(Box::new(Call { callee, transfer, clobbers: CALL_CLOBBERS })),
    }));
}

/// A word of an aggregate that may have any alignment, reading nothing past its `size`.
fn load_word(cx: &mut Cx, aggregate: Value, offset: u32, size: u32) -> Reg {
    let mut load = |width, offset: u32| {
        let address = address(cx, aggregate, offset as i32, width);
        emit(cx, |rt| Op::Memory { is_load: true, width, rt, address, may_merge: false })
    };
    match size - offset {
        1 => load(Width::Byte, offset),
        2 => load(Width::Half, offset),
        3 => {
            let (low, top) = (load(Width::Half, offset), load(Width::Byte, offset + 2));
            emit(cx, |rd| Inst::alu(AluOp::Orr, rd, low, Operand::Reg(top, Shift::left(16))))
        }
        _ => load(Width::Word, offset),
    }
}

fn copy_to_stack(cx: &mut Cx, aggregate: Value, bytes: std::ops::Range<u32>, stack: u32) {
    let to = StackAddress { area: Area::Outgoing, offset: stack.into() };
    if bytes.len() as u32 <= MOST_COPIED_BYTES {
        for offset in bytes.clone().step_by(4) {
            let word = load_word(cx, aggregate, offset, bytes.end);
            cx.emit(Inst::store(Width::Word, word, Address::Stack(to.plus((offset - bytes.start).into()))));
        }
        return;
    }
    let start = cx.reg(aggregate);
    let from = emit_with(cx, Class::General, |cx, rd| add_constant(cx, rd, start, bytes.start as i32));
    let args = [emit(cx, |rd| Op::StackAddress { rd, address: to }), from, constant_reg(cx, bytes.len() as u32)];
    let transfer = Transfer { uses: args.into_iter().zip((0..).map(Reg::physical)).collect(), ..Transfer::default() };
    let callee = Callee::Direct(Symbol::Routine(Routine::MemCopy));
    cx.emit(Op::Call(Box::new(Call { callee, transfer, clobbers: CALL_CLOBBERS })).into());
}

/// The new object takes the place of the area for outgoing arguments, which moves down below it.
pub fn allocate(cx: &mut Cx, inst: Value, align_log2: u8) {
    let (bytes, result) = (cx.reg(cx.func.arg(inst, 0)), cx.result());
    let (outgoing, probes) = (cx.out.frame.outgoing_bytes as i32, cx.cx.options.stack_clash_protection);
    let plus = |cx: &mut Cx, rn, number| match number {
        0 => rn,
        _ => emit_with(cx, Class::General, |cx, rd| add_constant(cx, rd, rn, number)),
    };
    // Probing writes a word at the new stack pointer, so that has to move.
    let top = plus(cx, SP, outgoing - if probes { 8 } else { 0 });
    let start = emit(cx, |rd| Inst::alu(AluOp::Sub, rd, top, bytes));
    let slack = (1u32 << align_log2.clamp(3, 31)) - 1;
    let slack = Operand::constant(slack).unwrap_or_else(|| constant_reg(cx, slack).into());
    cx.emit(Inst::alu(AluOp::Bic, result, start, slack));
    let bottom = plus(cx, result, -outgoing);
    cx.emit(if probes { Op::ProbeStack(bottom).into() } else { Inst::mov(SP, bottom) });
}

pub fn frame_address(cx: &mut Cx, rd: Reg) -> Inst {
    (cx.out.frame.has_frame_pointer, cx.out.frame.is_pinned) = (true, true);
    Inst::mov(rd, R7)
}

/// `lr` is the first register that a function with calls saves.
pub fn return_address(cx: &mut Cx, rd: Reg) -> Inst {
    cx.out.frame.has_calls = true;
    let offset = -4 - cx.out.frame.pushed_argument_bytes as i64;
    Inst::load(Width::Word, rd, Address::Stack(StackAddress { area: Area::Incoming, offset }))
}

/// The units of a register that an `asm` statement names.
pub fn named_register(name: &str) -> Option<RegSet> {
    let alias = ["a1", "a2", "a3", "a4", "v1", "v2", "v3", "v4", "v5", "sb", "sl", "fp", "ip", "", "lr"];
    if let Some(number) = alias.iter().position(|&alias| alias == name).filter(|&number| number != 13) {
        return Some(RegSet::of(Reg::physical(number as u8)));
    }
    let (bank, number) = name.split_at_checked(1)?;
    let number: u8 = number.parse().ok()?;
    let units = match (bank, number) {
        ("r", ..=12 | 14) => return Some(RegSet::of(Reg::physical(number))),
        ("s", ..32) => 1,
        ("d", ..16) => 2,
        ("q", ..8) => 4,
        // No code of ours uses the upper half of a larger register file.
        ("d", ..32) | ("q", ..16) => return Some(RegSet::EMPTY),
        _ => return None,
    };
    Some(RegSet::range(FIRST_FLOAT_UNIT + number * units, FIRST_FLOAT_UNIT + (number + 1) * units - 1))
}
