//! Loads, stores, their addresses, and atomic operations.

use minicc_codegen::frame::Area;
use minicc_codegen::machine::{Class, Reg};
use minicc_codegen::select::Base;
use minicc_ir::target::Arch;
use minicc_ir::{Access, Op as Ir, Ordering, RmwOp, Type, Value};

use super::arithmetic::{add_constant, shifted};
use super::choose::conditional;
use super::field::extended;
use super::{Cx, constant_reg, emit, results, symbols};
use crate::inst::*;

/// A frame whose objects end within this many bytes leaves room for its spill slots within a load's reach.
const SMALL_FRAME_BYTES: u64 = 3500;

fn width_of(ty: Type, signed: bool) -> Width {
    match ty {
        Type::I8 => [Width::Byte, Width::SignedByte][usize::from(signed)],
        Type::I16 => [Width::Half, Width::SignedHalf][usize::from(signed)],
        Type::F32 => Width::Single,
        Type::F64 => Width::Double,
        _ => Width::Word,
    }
}

/// The address that lies `beyond` bytes past a pointer.
pub fn address(cx: &mut Cx, pointer: Value, beyond: i32, width: Width) -> Address {
    let (base, offset) = cx.split_address(pointer);
    let offset = offset + i64::from(beyond);
    let near = |reg, offset: i64| Address::Offset(reg, offset as i32);
    match base {
        Base::Stack(address) => {
            let frame = &cx.out.frame;
            let end = if address.area == Area::Far { frame.near_end + frame.far_bytes } else { frame.near_end };
            if end <= if width.is_float() { 800 } else { SMALL_FRAME_BYTES } {
                return Address::Stack(address.plus(offset));
            }
        }
        Base::Global(global) => {
            if let Some((anchor, distance)) =
                cx.anchor(global).filter(|&(_, distance)| width.reaches(distance + offset))
            {
                return near(symbols::global_address(cx, anchor, 0), distance + offset);
            }
        }
        Base::Value(sum) => match indexed(cx, sum, offset, width) {
            Some(address) => return address,
            None if width.reaches(offset) => return near(cx.reg(sum), offset),
            None => {}
        },
    }
    let rest = if width.reaches(offset) { offset } else { 0 };
    match symbols::fixed_address(cx, base, offset - rest) {
        Some(reg) => near(reg, rest),
        None if !width.is_float()
            && Inst::add_constant(R0, R0, offset as i32).is_none()
            && let Base::Value(base) = base =>
        {
            Address::Indexed(cx.reg(base), constant_reg(cx, offset as u32), 0)
        }
        None if width.reaches(beyond.into()) => Address::Offset(cx.reg(pointer), beyond),
        None => {
            let (rn, rd) = (cx.reg(pointer), cx.temp(Class::General));
            let sum = add_constant(cx, rd, rn, beyond);
            cx.emit(sum);
            Address::Offset(rd, 0)
        }
    }
}

/// `base + (index << shift) + offset`, where only a symbol or a stack object can take in the offset.
fn indexed(cx: &mut Cx, sum: Value, offset: i64, width: Width) -> Option<Address> {
    let func = cx.func;
    let is_access = |user| {
        let is_plain =
            matches!(func.op(user), Ir::Load(access) | Ir::Store(access) if access.ordering == Ordering::NotAtomic);
        is_plain
            && func.args(user).get(1) != Some(&sum)
            && !func.ty(*func.args(user).get(1).unwrap_or(&user)).is_float()
    };
    if func.op(sum) != Ir::PtrAdd
        || width.is_float()
        || cx.replaces_base(sum)
        || !cx.can_fold_everywhere(sum, is_access)
    {
        return None;
    }
    let [base, bytes] = func.args_array(sum);
    let (index, shift) = match shifted(cx, bytes) {
        Some((index, shift)) if shift.kind() == ShiftKind::Lsl && shift.amount() <= 3 => (index, shift.amount()),
        // One addition with the shift folded in serves as well, and may serve several accesses.
        Some(_) if offset == 0 || !func.has_one_use(bytes) => return None,
        _ => (bytes, 0),
    };
    let base = match cx.split_address(base) {
        _ if offset == 0 => cx.reg(base),
        (fixed, start) => symbols::fixed_address(cx, fixed, start + offset)?,
    };
    Some(Address::Indexed(base, cx.reg(index), shift as u8))
}

/// The address of the current access, which also moves its base on if that has been asked for.
fn own_address(cx: &mut Cx, inst: Value, width: Width, is_whole: bool) -> Address {
    if let Some(writeback) = cx.writeback() {
        let ((base, updated), is_before) = (cx.writeback_regs(writeback), writeback.is_pre_indexed);
        if is_whole && width.can_update(writeback.step, is_before) {
            return Address::Update { base, updated, step: writeback.step as i16, is_before };
        }
        let sum = add_constant(cx, updated, base, writeback.step as i32);
        cx.emit(sum);
    }
    address(cx, cx.func.arg(inst, 0), 0, width)
}

/// Moves a value to or from memory. `vldr` and `vstr` need alignment, so without it a float goes by core registers.
fn transfer(cx: &mut Cx, inst: Value, is_load: bool, width: Width, rt: Reg, access: Access) {
    let is_aligned = access.align() >= 4;
    let may_merge = is_aligned && access.is_plain();
    if is_aligned || !width.is_float() {
        let address = own_address(cx, inst, width, true);
        return cx.emit(Op::Memory { is_load, width, rt, address, may_merge }.into());
    }
    let core = [(); 2].map(|()| cx.temp(Class::General));
    let between_banks = Inst::from(match width {
        Width::Double => Op::MoveDouble { to_core: !is_load, core, float: rt },
        _ => Op::MoveSingle { to_core: !is_load, core: core[0], float: rt },
    });
    let (before, after) = if is_load { (None, Some(between_banks)) } else { (Some(between_banks), None) };
    before.into_iter().for_each(|inst| cx.emit(inst));
    for (half, &rt) in core[..width.words()].iter().enumerate() {
        let address = match half {
            0 => own_address(cx, inst, Width::Word, false),
            _ => address(cx, cx.func.arg(inst, 0), 4, Width::Word),
        };
        cx.emit(Op::Memory { is_load, width: Width::Word, rt, address, may_merge }.into());
    }
    after.into_iter().for_each(|inst| cx.emit(inst));
}

pub fn barrier(cx: &mut Cx) {
    let is_application = cx.machine.target.arch == Arch::ThumbV7a;
    cx.emit(Op::Fixed(if is_application { FixedOp::InnerBarrier } else { FixedOp::SystemBarrier }).into());
}

fn release(cx: &mut Cx, access: Access) {
    if access.ordering.releases() {
        barrier(cx);
    }
}

fn acquire(cx: &mut Cx, access: Access) {
    if access.ordering.acquires() {
        barrier(cx);
    }
}

pub fn load(cx: &mut Cx, inst: Value, access: Access) {
    let (width, rt) = (width_of(cx.func.ty(inst), cx.forms.load_extension(cx.func, inst).is_some()), cx.result());
    transfer(cx, inst, true, width, rt, access);
    acquire(cx, access);
}

pub fn store(cx: &mut Cx, inst: Value, access: Access) {
    let (func, value) = (cx.func, cx.func.arg(inst, 1));
    let (width, rt) = match func.as_const(value) {
        Some(bits) if func.ty(value) == Type::F32 => (Width::Word, constant_reg(cx, bits as u32)),
        _ => (width_of(func.ty(value), false), cx.reg(value)),
    };
    release(cx, access);
    transfer(cx, inst, false, width, rt, access);
    acquire(cx, access);
}

pub fn prefetch(cx: &mut Cx, inst: Value) {
    let pointer = cx.func.arg(inst, 0);
    let address = match address(cx, pointer, 0, Width::Byte) {
        Address::Stack(_) => Address::Offset(cx.reg(pointer), 0),
        address => address,
    };
    cx.emit(Op::Preload(address).into());
}

fn exclusive(cx: &mut Cx, op: Option<RmwOp>, width: Width, [expected, operand, old]: [[Reg; 2]; 3]) {
    let (address, new, status) = (cx.reg(cx.func.arg(cx.current, 0)), cx.temp(Class::General), cx.temp(Class::General));
    cx.emit(Op::Atomic(Box::new(Atomic { op, width, address, operand, expected, old, new, status })).into());
}

/// A read-modify-write, or without `op`, a compare and exchange.
pub fn atomic(cx: &mut Cx, inst: Value, op: Option<RmwOp>, access: Access) {
    let (first, last) = (cx.func.arg(inst, 1), cx.func.arg(inst, 1 + usize::from(op.is_none())));
    let (operand, old) = (cx.reg(last), cx.output(0, Class::General));
    let expected = if op.is_none() { extended(cx, first, false) } else { operand };
    release(cx, access);
    exclusive(cx, op, width_of(cx.func.ty(first), false), [expected, operand, old].map(|reg| [reg; 2]));
    acquire(cx, access);
    if let Some(stored) = cx.part(1) {
        let zero = constant_reg(cx, 0);
        let flag = emit(cx, |rd| conditional(Inst::constant(rd, 1), Cond::Eq, zero));
        cx.alias(stored, flag);
    }
}

pub fn wide_atomic_load(cx: &mut Cx, inst: Value) {
    let (base, rt) = (cx.reg(cx.func.arg(inst, 0)), results(cx));
    cx.emit(Op::LoadExclusive { width: Width::Double, rt, base }.into());
    cx.emit(Op::Fixed(FixedOp::ClearExclusive).into());
}

pub fn wide_compare_exchange(cx: &mut Cx, inst: Value) {
    let [expected, new] = [1, 3].map(|first| [first, first + 1].map(|index| cx.reg(cx.func.arg(inst, index))));
    let old = results(cx);
    exclusive(cx, None, Width::Double, [expected, new, old]);
}
