//! Constants, and the addresses of symbols and stack objects.

use minicc_codegen::machine::{Callee, Class, Label, Reg, RegSet, Runtime, Symbol, SymbolOffset, Transfer};
use minicc_codegen::select::Base;
use minicc_ir::target::Arch;
use minicc_ir::{Global, Op as Ir, RelocationModel, Type, Value, fold};

use super::{Cx, constant_reg, emit};
use crate::frame::CALL_CLOBBERS;
use crate::inst::*;

pub fn leaf(cx: &mut Cx, leaf: Value) -> Reg {
    let (func, rd) = (cx.func, Reg::PENDING);
    match (func.op(leaf), func.ty(leaf)) {
        (Ir::Const(bits), ty @ (Type::F32 | Type::F64)) => {
            let double = ty == Type::F64;
            let inst = match FloatImm::new(fold::float_value(ty, bits)) {
                Some(imm) if cx.machine.target.has_float(ty) => Op::FloatConstant { double, rd, imm }.into(),
                _ if double => {
                    Inst::literal(Width::Double, rd, Literal::DoubleWord([bits as u32, (bits >> 32) as u32]))
                }
                _ => Inst::literal(Width::Single, rd, Literal::Word(bits as u32)),
            };
            cx.recipe(Class::of(ty), 1, inst)
        }
        (Ir::Const(bits), _) => constant_reg(cx, bits as u32),
        (Ir::Global(global), _) => global_address(cx, global, 0),
        (Ir::Slot(slot), _) => {
            cx.recipe(Class::General, 1, Op::StackAddress { rd, address: cx.out.frame.slots[slot] }.into())
        }
        (Ir::BlockAddress(block), _) => {
            // With the Thumb bit, so as to equal the same address in initialised data.
            let label = Label(func.label(block).expect("its address is taken"));
            symbol_address(cx, SymbolOffset { symbol: Symbol::Label(cx.out.global, label), offset: 1 }, true)
        }
        (op, _) => unreachable!("{op:?} is not left after legalisation"),
    }
}

fn literal(rd: Reg, target: SymbolOffset, reference: Reference) -> Inst {
    Inst::literal(Width::Word, rd, Literal::Symbol(target, reference, Label::PENDING))
}

pub fn symbol_address(cx: &mut Cx, target: SymbolOffset, is_local: bool) -> Reg {
    let (reference, cost) = match cx.cx.symbols.relocation {
        RelocationModel::Static => (Reference::Absolute, 1),
        _ if is_local => (Reference::Relative, 2),
        _ => (Reference::Got, 3),
    };
    cx.recipe(Class::General, cost, literal(Reg::PENDING, target, reference))
}

/// Only a symbol that `takes_offset` may have one.
pub fn global_address(cx: &mut Cx, global: Global, offset: i32) -> Reg {
    symbol_address(cx, SymbolOffset { symbol: Symbol::Global(global), offset }, cx.cx.symbols.is_local(global))
}

fn takes_offset(cx: &Cx, global: Global) -> bool {
    cx.cx.symbols.is_local(global) && cx.cx.symbols[global].data().is_some()
}

/// A register for a constant distance from a symbol or a stack object, made in one step.
pub fn fixed_address(cx: &mut Cx, base: Base, offset: i64) -> Option<Reg> {
    match base {
        Base::Stack(address) => Some(cx.recipe(
            Class::General,
            1,
            Op::StackAddress { rd: Reg::PENDING, address: address.plus(offset) }.into(),
        )),
        Base::Global(global) if offset == 0 || takes_offset(cx, global) => {
            Some(global_address(cx, global, offset as i32))
        }
        _ => None,
    }
}

pub fn constant_address(cx: &mut Cx, pointer: Value) -> Option<Reg> {
    let (base, offset) = cx.split_address(pointer);
    fixed_address(cx, base, offset)
}

/// Calls a function of the run-time library that returns a pointer.
fn call_runtime(cx: &mut Cx, routine: Runtime, argument: Option<Reg>, result: Reg, clobbers: RegSet) {
    let transfer =
        Transfer { uses: argument.map(|reg| (reg, R0)).into_iter().collect(), defs: [(result, R0)][..].into() };
    cx.emit(Op::Call(Box::new(Call { callee: Callee::Direct(Symbol::Runtime(routine)), transfer, clobbers })).into());
}

pub fn thread_local(cx: &mut Cx, result: Reg, global: Global) {
    let (symbols, target) = (cx.cx.symbols, Symbol::Global(global).into());
    if symbols.relocation == RelocationModel::Pic {
        let descriptor = emit(cx, |rd| literal(rd, target, Reference::GotThreadDescriptor));
        return call_runtime(cx, Runtime::ThreadLocalAddress, Some(descriptor), result, CALL_CLOBBERS);
    }
    let thread = cx.temp(Class::General);
    if symbols.target.arch == Arch::ThumbV7a {
        cx.emit(Op::ThreadPointer(thread).into());
    } else {
        call_runtime(cx, Runtime::ReadThreadPointer, None, thread, RegSet::of(R0) | RegSet::of(IP) | RegSet::of(LR));
    }
    // A Cortex-M program is one static image, whoever defines the symbol.
    let is_in_program = symbols[global].is_emitted() || symbols.target.arch != Arch::ThumbV7a;
    let reference = if is_in_program { Reference::ThreadOffset } else { Reference::GotThreadOffset };
    let offset = emit(cx, |rd| literal(rd, target, reference));
    cx.emit(Inst::alu(AluOp::Add, result, thread, offset));
}
