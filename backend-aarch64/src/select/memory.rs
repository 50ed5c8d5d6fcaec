//! Addressing modes, loads and stores, atomics, and jump tables.

use minicc_codegen::code::TableStorage;
use minicc_codegen::frame::Area;
use minicc_codegen::machine::{Class, Instruction, Reg, Symbol};
use minicc_codegen::select::Base;
use minicc_ir::vector::VectorOp;
use minicc_ir::{Access, BinOp, Cast, Global, Op, Ordering, RmwOp, SwitchId, Type, Value};

use super::operands::{self, Folded};
use super::{Cx, as_shift, into_result, into_temp, leaves, reg_or_zero, selects, vector};
use crate::finish::table_storage;
use crate::inst::*;

/// The address of the current load, store or prefetch.
fn address(cx: &mut Cx, pointer: Value, what: Transferred) -> Address {
    if let Some(writeback) = cx.writeback() {
        let (base, moved) = cx.writeback_regs(writeback);
        return Address::Writeback {
            base,
            moved,
            step: writeback.step as i16,
            is_pre_indexed: writeback.is_pre_indexed,
        };
    }
    let (base, offset) = cx.split_address(pointer);
    let at = |base: Reg, offset: i64| Address::Offset(base, offset as i32);
    let found = match base {
        Base::Stack(object) if object.area == Area::Near && what.reaches(object.plus(offset).offset) => {
            Some(Address::Stack(object.plus(offset)))
        }
        Base::Stack(object) => what.reaches(offset).then(|| at(leaves::stack_address(cx, object), offset)),
        Base::Global(global) => global_address(cx, pointer, global, offset, what),
        Base::Value(base) => indexed(cx, base, offset, what).or_else(|| match what.reaches(offset) {
            true => Some(at(cx.reg(base), offset)),
            // Unless the sum is there anyway, the offset goes in a register, where it can stay for a whole loop.
            false => is_only_an_address(cx, pointer).then(|| {
                let (base, index) = (cx.reg(base), leaves::constant(cx, offset as u64));
                Address::Indexed { base, index, extend: Extend::Uxtx, is_scaled: false }
            }),
        }),
    };
    found.unwrap_or_else(|| at(cx.reg(pointer), 0))
}

fn is_access_through(cx: &Cx, user: Value, pointer: Value) -> bool {
    matches!(cx.func.op(user), Op::Load(_) | Op::Prefetch { .. })
        || matches!(cx.func.op(user), Op::Store(_)) && cx.func.arg(user, 1) != pointer
}

fn is_only_an_address(cx: &Cx, pointer: Value) -> bool {
    cx.can_fold_everywhere(pointer, |user| is_access_through(cx, user, pointer))
}

fn global_address(cx: &mut Cx, pointer: Value, global: Global, offset: i64, what: Transferred) -> Option<Address> {
    let (func, align) = (cx.func, cx.cx.symbols[global].align as i64);
    if let Some((anchor, distance)) =
        cx.anchor(global).filter(|&(_, distance)| what.reaches(distance.wrapping_add(offset)))
    {
        let base = leaves::symbol_address(cx, Symbol::Global(anchor).into(), Via::Direct);
        return Some(Address::Offset(base, (distance + offset) as i32));
    }
    let is_sum = |value: &Value| func.op(*value) == Op::PtrAdd;
    let leaf = std::iter::successors(Some(pointer), |it| is_sum(it).then(|| func.arg(*it, 0))).last()?;
    // The page alone will do if this is the only place in the object that the function wants.
    let is_alone = (pointer == leaf || func.has_one_use(leaf) && func.arg(pointer, 0) == leaf)
        && func.users(pointer).take(16).all(|user| is_access_through(cx, user, pointer));
    match leaves::symbol_at(cx, global, offset).filter(|_| is_alone && (align | offset) % what.bytes() == 0) {
        Some(symbol) => {
            let page = cx.recipe(Class::General, 1, Inst::Page { to: Reg::PENDING, symbol, via: Via::Direct });
            Some(Address::InPage(page, symbol, Via::Direct))
        }
        None => what.reaches(offset).then(|| Address::Offset(cx.reg(leaf), offset as i32)),
    }
}

/// `base + (extend(index) << scale)`, where a constant offset may go into a base that is itself constant.
fn indexed(cx: &mut Cx, sum: Value, offset: i64, what: Transferred) -> Option<Address> {
    let func = cx.func;
    let [base, index] = (func.op(sum) == Op::PtrAdd).then(|| func.args_array(sum))?;
    let folds = if offset == 0 { is_only_an_address(cx, sum) } else { cx.can_fold(sum) };
    if !folds || func.as_const(index).is_some() || cx.replaces_base(sum) {
        return None;
    }
    let suits = |amount: u8| amount == 0 || amount == what.bytes_log2;
    let (index, extend, amount) = match operands::arithmetic(cx, index) {
        Some(Folded::Extended(index, extend @ (Extend::Uxtw | Extend::Sxtw), amount)) if suits(amount) => {
            (index, extend, amount)
        }
        Some(Folded::Shifted(index, Shift::Lsl, amount)) if suits(amount) => (index, Extend::Uxtx, amount),
        // A narrower extension takes an instruction either way, and the access can still do the scaling.
        _ => match as_shift(cx, index, BinOp::Shl).filter(|&(_, amount)| suits(amount) && cx.can_fold(index)) {
            Some((index, amount)) => (index, Extend::Uxtx, amount),
            None => (index, Extend::Uxtx, 0),
        },
    };
    let base = match offset {
        0 => cx.reg(base),
        _ => {
            let (base, start) = cx.split_address(base);
            leaves::displaced(cx, base, start.wrapping_add(offset))?
        }
    };
    Some(Address::Indexed { base, index: cx.reg(index), extend, is_scaled: amount > 0 })
}

fn is_ordered(access: Access) -> bool {
    !matches!(access.ordering, Ordering::NotAtomic | Ordering::Relaxed)
}

pub fn load(cx: &mut Cx, inst: Value, access: Access) {
    let (ty, pointer) = (cx.func.ty(inst), cx.func.arg(inst, 0));
    let signed = cx.forms.load_extension(cx.func, inst).map(|bits| if bits == 64 { Size::X } else { Size::W });
    let what = Transferred { signed, is_volatile: !access.is_plain(), ..Transferred::of(ty) };
    if let Some(vector) = vector::loaded_vector(cx, inst) {
        let what = Transferred { is_float: true, ..Transferred::of(ty) };
        let (address, to) = (address(cx, pointer, what), cx.reg(vector));
        return cx.emit(Inst::Load { what, to, address });
    }
    if !is_ordered(access) {
        let address = address(cx, pointer, what);
        return into_result(cx, |to| Inst::Load { what, to, address });
    }
    let base = cx.reg(pointer);
    let acquire = |reg| Inst::Ordered { op: OrderedOp::LoadAcquire, bytes_log2: what.bytes_log2, reg, base };
    if what.is_float {
        let bits = into_temp(cx, acquire);
        into_result(cx, |to| Inst::copy(Class::of(ty), to, bits));
    } else {
        into_result(cx, acquire);
    }
}

pub fn store(cx: &mut Cx, inst: Value, access: Access) {
    let (func, [pointer, mut value]) = (cx.func, cx.func.args_array(inst));
    let mut what = Transferred { is_volatile: !access.is_plain(), ..Transferred::of(func.ty(value)) };
    let is_first_lane = func.op(value) == Op::Vector(VectorOp::Lane(0)) && !is_ordered(access);
    if (is_first_lane || func.op(value) == Op::Cast(Cast::Bitcast)) && cx.can_fold(value) {
        value = func.arg(value, 0);
    }
    // A float constant is cheaper to make in a general register.
    let constant = func.as_const(value);
    what.is_float = Class::of(func.ty(value)) != Class::General && constant.is_none();
    let is_zeros =
        func.op(value) == Op::Splat && func.as_const(func.arg(value, 0)) == Some(0) && func.has_one_use(value);
    let address = if is_ordered(access) { Address::Offset(cx.reg(pointer), 0) } else { address(cx, pointer, what) };
    let words = Transferred { is_volatile: what.is_volatile, ..Transferred::of(Type::I64) };
    let pair_reaches = match address {
        Address::Offset(_, offset) => words.pair_reaches(offset.into()),
        Address::Stack(place) => words.pair_reaches(place.offset),
        _ => false,
    };
    if is_zeros && pair_reaches {
        return cx.emit(Inst::StorePair { what: words, from: [ZR; 2], address });
    }
    let from = match constant {
        Some(0) => ZR,
        Some(bits) => leaves::constant(cx, bits),
        None => cx.reg(value),
    };
    match address {
        Address::Offset(base, _) if is_ordered(access) => {
            let reg =
                if what.is_float { into_temp(cx, |to| Inst::copy(Class::of(func.ty(value)), to, from)) } else { from };
            cx.emit(Inst::Ordered { op: OrderedOp::StoreRelease, bytes_log2: what.bytes_log2, reg, base });
        }
        _ => cx.emit(Inst::Store { what, from, address }),
    }
}

pub fn prefetch(cx: &mut Cx, inst: Value, write: bool, locality: u8) {
    let address = address(cx, cx.func.arg(inst, 0), Transferred::of(Type::I64));
    let cache = if locality == 0 { 1 } else { (3 - locality.min(3)) << 1 };
    cx.emit(Inst::Prefetch { hint: u8::from(write) << 4 | cache, address });
}

fn atomic(cx: &mut Cx, inst: Value, access: Access) -> Atomic {
    let [pointer, value] = cx.func.args_array(inst);
    Atomic {
        base: cx.reg(pointer),
        bytes_log2: Transferred::of(cx.func.ty(value)).bytes_log2,
        ordering: access.ordering,
    }
}

pub fn modify(cx: &mut Cx, inst: Value, op: RmwOp, access: Access) {
    let (atomic, operand) = (atomic(cx, inst, access), reg_or_zero(cx, cx.func.arg(inst, 1)));
    let new = cx.temp(Class::General);
    into_result(cx, |old| Inst::Pseudo(Pseudo::Modify { op, atomic, old, new, operand }));
}

pub fn compare_exchange(cx: &mut Cx, inst: Value, access: Access) {
    let (atomic, old) = (atomic(cx, inst, access), cx.output(0, Class::General));
    let [expected, new] = [1, 2].map(|index| reg_or_zero(cx, cx.func.arg(inst, index)));
    cx.emit(Inst::Pseudo(Pseudo::CompareExchange { atomic, old, expected, new }));
    if let Some(to) = cx.part(1) {
        cx.emit(selects::cset(to, Cond::Eq));
    }
}

pub fn jump_table(cx: &mut Cx, inst: Value, id: SwitchId) {
    let (table, index) = (cx.jump_table(id), cx.func.arg(inst, 0));
    let base = leaves::symbol_address(cx, Symbol::Table(cx.out.global, table).into(), Via::Direct);
    let (index, extend) = match operands::extended(cx, index) {
        Some(Folded::Extended(index, extend @ Extend::Uxtw, 0)) => (cx.reg(index), extend),
        _ => (cx.reg(index), Extend::Uxtx),
    };
    let entry = Address::Indexed { base, index, extend, is_scaled: true };
    let address = if table_storage(cx.cx) == TableStorage::Absolute {
        into_temp(cx, |to| Inst::Load { what: Transferred::of(Type::Ptr), to, address: entry })
    } else {
        let what = Transferred { signed: Some(Size::X), ..Transferred::of(Type::I32) };
        let distance = into_temp(cx, |to| Inst::Load { what, to, address: entry });
        into_temp(cx, |to| Inst::alu(AluOp::Add, Size::X, to, base, distance))
    };
    cx.emit(Inst::JumpTo { address, table: Some(table) });
}
