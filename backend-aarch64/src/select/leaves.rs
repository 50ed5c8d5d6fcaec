//! Constants and addresses.

use minicc_codegen::frame::StackAddress;
use minicc_codegen::machine::{Class, Label, Reg, Symbol, SymbolOffset};
use minicc_codegen::select::Base;
use minicc_ir::{Global, Op, RelocationModel, Type, Value, fold};

use super::{Cx, into_temp};
use crate::inst::{AluOp, FloatImm, Inst, Pseudo, Size, Via, constant_steps};

const TO: Reg = Reg::PENDING;
/// An offset is folded into a relocation only within this much, and within the object: the code model promises no more.
const LARGEST_FOLDED_OFFSET: u64 = 1 << 20;

pub fn leaf(cx: &mut Cx, leaf: Value) -> Reg {
    match (cx.func.op(leaf), cx.func.ty(leaf)) {
        (Op::Const(bits), ty @ (Type::F32 | Type::F64)) => float_constant(cx, ty, bits),
        (Op::Const(bits), _) => constant(cx, bits),
        (Op::WideConst(id), _) => super::vector::constant(cx, cx.func.wide_bits(id)),
        (Op::Slot(slot), _) => stack_address(cx, cx.out.frame.slots[slot]),
        (Op::Global(global), _) => match symbol_at(cx, global, 0) {
            Some(symbol) => symbol_address(cx, symbol, Via::Direct),
            None => symbol_address(cx, Symbol::Global(global).into(), Via::Got),
        },
        (Op::BlockAddress(block), _) => {
            let label = Label(cx.func.label(block).expect("a block whose address is taken has a label"));
            symbol_address(cx, Symbol::Label(cx.out.global, label).into(), Via::Direct)
        }
        (op, _) => unreachable!("legalisation leaves no {op:?}"),
    }
}

pub fn constant(cx: &mut Cx, bits: u64) -> Reg {
    cx.recipe(Class::General, constant_steps(bits).len() as u8, Inst::Pseudo(Pseudo::Constant { to: TO, bits }))
}

fn float_constant(cx: &mut Cx, ty: Type, bits: u64) -> Reg {
    let (class, size) = (Class::of(ty), Size::of(ty));
    // The class is part of a recipe, so the two zeros must be different instructions.
    match FloatImm::new(fold::float_value(ty, bits)) {
        _ if bits == 0 => cx.recipe(class, 1, Inst::Copy { class, to: TO, from: crate::inst::ZR }),
        Some(value) => cx.recipe(class, 1, Inst::FloatMove { size, to: TO, value }),
        None => {
            let cost = constant_steps(bits).len() as u8 + 1;
            cx.recipe(class, cost, Inst::Pseudo(Pseudo::FloatConstant { size, to: TO, bits }))
        }
    }
}

pub fn stack_address(cx: &mut Cx, address: StackAddress) -> Reg {
    cx.recipe(
        Class::General,
        1 + u8::from(address.offset >= 4096),
        Inst::Pseudo(Pseudo::StackAddress { to: TO, address }),
    )
}

pub fn symbol_address(cx: &mut Cx, symbol: SymbolOffset, via: Via) -> Reg {
    cx.recipe(Class::General, 2, Inst::Pseudo(Pseudo::Symbol { to: TO, symbol, via }))
}

/// An address as a relocation can give it, unless it has to come from the GOT or is too far out.
pub fn symbol_at(cx: &Cx, global: Global, offset: i64) -> Option<SymbolOffset> {
    let size = cx.cx.symbols[global].data().map_or(0, |data| data.size);
    let fits = cx.cx.symbols.is_local(global) && offset as u64 <= size.min(LARGEST_FOLDED_OFFSET);
    fits.then_some(SymbolOffset { symbol: Symbol::Global(global), offset: offset as i32 })
}

/// A recipe for a base with an offset, if there is one.
pub fn displaced(cx: &mut Cx, base: Base, offset: i64) -> Option<Reg> {
    match base {
        Base::Stack(address) => i32::try_from(offset).is_ok().then(|| stack_address(cx, address.plus(offset))),
        Base::Global(global) => symbol_at(cx, global, offset).map(|symbol| symbol_address(cx, symbol, Via::Direct)),
        Base::Value(_) => None,
    }
}

/// A recipe for a pointer that is a constant distance from an object's address.
pub fn constant_address(cx: &mut Cx, pointer: Value) -> Option<Reg> {
    let (base, offset) = cx.split_address(pointer);
    displaced(cx, base, offset)
}

pub fn thread_local(cx: &mut Cx, result: Reg, global: Global) {
    let (symbols, symbol) = (cx.cx.symbols, Symbol::Global(global).into());
    let thread = into_temp(cx, |to| Inst::ThreadPointer { to });
    let offset = match symbols.relocation {
        RelocationModel::Pic => into_temp(cx, |to| Inst::Pseudo(Pseudo::ThreadOffset { to, symbol })),
        _ if !symbols[global].is_emitted() => symbol_address(cx, symbol, Via::InitialExec),
        _ => {
            let page = into_temp(cx, |to| Inst::AddInPage { to, page: thread, symbol, via: Via::LocalExecHigh });
            return cx.emit(Inst::AddInPage { to: result, page, symbol, via: Via::LocalExecLow });
        }
    };
    cx.emit(Inst::alu(AluOp::Add, Size::X, result, thread, offset));
}
