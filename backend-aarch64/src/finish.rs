//! The last step: copies, pseudo-instructions and stack addresses become real instructions, and branches are relaxed.

use minicc_codegen::Context;
use minicc_codegen::code::{Code, Item, TableStorage};
use minicc_codegen::frame::Frame;
use minicc_codegen::machine::{Class, Instruction, Label, Reg, SymbolOffset};
use minicc_ir::{RelocationModel, RmwOp};

use crate::frame::{PROBE_INTERVAL, saved_link_offset};
use crate::inst::*;

/// Absolute entries save an addition at each jump, but would have to be relocated in position-independent code.
pub fn table_storage(cx: &Context) -> TableStorage {
    if cx.symbols.relocation == RelocationModel::Static { TableStorage::Absolute } else { TableStorage::Relative }
}

pub fn finish(cx: &Context, frame: &Frame, code: &mut Code<Inst>) {
    let is_unfinished = |inst: &Inst| {
        matches!(inst, Inst::Pseudo(_) | Inst::Copy { .. } | Inst::Asm { stand_in: Some(_), .. }) || inst.uses_frame()
    };
    code.expand(is_unfinished, |code, mut inst| match inst {
        Inst::Pseudo(pseudo) => expand(pseudo, frame, code),
        Inst::Copy { class, to, from } => code.emit(copy(class, to, from)),
        Inst::Asm { mut statement, stand_in: Some(stand_in) } => {
            statement.operands(&mut |reg, _| *reg = if *reg == stand_in { SCRATCH } else { *reg });
            code.emit(copy(Class::General, SCRATCH, stand_in));
            code.emit(Inst::Asm { statement, stand_in: None });
            code.emit(copy(Class::General, stand_in, SCRATCH));
        }
        _ => {
            resolve_stack_address(&mut inst, frame, code);
            code.emit(inst);
        }
    });
    code.tables.iter_mut().for_each(|table| table.storage = table_storage(cx));
    code.align_log2 = 2;
    code.relax();
}

fn copy(class: Class, to: Reg, from: Reg) -> Inst {
    let size = if class == Class::Single { Size::W } else { Size::X };
    match (to.is_float(), from.is_float()) {
        (false, false) if to == SP || from == SP => Inst::alu(AluOp::Add, size, to, from, Operand::Imm(Imm12::ZERO)),
        (false, false) => Inst::alu(AluOp::Orr, size, to, ZR, from),
        (true, true) if class == Class::Quad => Inst::Fixed { op: FixedOp::MoveVector, to, from },
        (true, true) => Inst::FloatUnary { op: FloatUnaryOp::Mov, size, to, from },
        (true, false) => Inst::Convert { op: ConvertOp::FromBits, int: size, float: size, to, from },
        (false, true) => Inst::Convert { op: ConvertOp::ToBits, int: size, float: size, to, from },
    }
}

fn constant(code: &mut Code<Inst>, to: Reg, bits: u64) {
    for step in constant_steps(bits) {
        code.emit(match step {
            ConstantStep::Wide { op, size, bits, chunk } => Inst::MoveWide { op, size, to, bits, chunk },
            ConstantStep::Mask(size, mask) => Inst::alu(AluOp::Orr, size, to, ZR, Operand::Mask(mask)),
        });
    }
}

/// `to = from + value`, where either may be the stack pointer.
pub fn add_constant(code: &mut Code<Inst>, to: Reg, from: Reg, value: i64) {
    let low = value % 4096;
    match (Inst::add_immediate(Size::X, to, from, value), Inst::add_immediate(Size::X, to, from, value - low)) {
        (Some(whole), _) => code.emit(whole),
        (None, Some(high)) => {
            code.emit(high);
            add_constant(code, to, to, low);
        }
        (None, None) => {
            constant(code, SCRATCH, value.unsigned_abs());
            let op = if value < 0 { AluOp::Sub } else { AluOp::Add };
            // Only the extended form takes the stack pointer.
            let distance =
                if to == SP || from == SP { Operand::Extended(SCRATCH, Extend::Uxtx, 0) } else { SCRATCH.into() };
            code.emit(Inst::alu(op, Size::X, to, from, distance));
        }
    }
}

fn resolve_stack_address(inst: &mut Inst, frame: &Frame, code: &mut Code<Inst>) {
    let (what, is_pair) = match *inst {
        Inst::Load { what, .. } | Inst::Store { what, .. } => (what, false),
        Inst::LoadPair { what, .. } | Inst::StorePair { what, .. } => (what, true),
        _ => (Transferred::whole(Class::General), false),
    };
    let Some(address) = inst.address_mut() else { return };
    let Address::Stack(place) = *address else { return };
    let (base, offset) = frame.resolve(place);
    let reaches = |offset| if is_pair { what.pair_reaches(offset) } else { what.reaches(offset) };
    *address = if reaches(offset) {
        Address::Offset(base, offset as i32)
    } else {
        let rest = Some(offset % 4096).filter(|&rest| reaches(rest)).unwrap_or(0);
        add_constant(code, SCRATCH, base, offset - rest);
        Address::Offset(SCRATCH, rest as i32)
    };
}

fn expand(pseudo: Pseudo, frame: &Frame, code: &mut Code<Inst>) {
    let word = Transferred::whole(Class::General);
    match pseudo {
        Pseudo::Constant { to, bits } => constant(code, to, bits),
        Pseudo::FloatConstant { size, to, bits } => {
            constant(code, SCRATCH, bits);
            code.emit(Inst::Convert { op: ConvertOp::FromBits, int: size, float: size, to, from: SCRATCH });
        }
        Pseudo::Vector { to, halves: [low, high] } if low == high => {
            let (lanes, bits) = repeated_lane(low);
            constant(code, SCRATCH, bits);
            code.emit(Inst::Neon(Neon::new(NeonOp::Dup, lanes, to, SCRATCH)));
        }
        Pseudo::Vector { to, halves: [low, high] } => {
            constant(code, SCRATCH, low);
            code.emit(copy(Class::Double, to, SCRATCH));
            constant(code, SCRATCH, high);
            code.emit(Inst::SetHighHalf { to, into: to, from: SCRATCH });
        }
        Pseudo::Symbol { to, symbol, via } => {
            code.emit(Inst::Page { to, symbol, via });
            code.emit(match via {
                Via::Direct => Inst::AddInPage { to, page: to, symbol, via },
                _ => Inst::Load { what: word, to, address: Address::InPage(to, symbol, via) },
            });
        }
        Pseudo::StackAddress { to, address } => {
            let (base, offset) = frame.resolve(address);
            add_constant(code, to, base, offset);
        }
        Pseudo::ThreadOffset { to, symbol } => thread_offset(code, to, symbol),
        Pseudo::ProbeDownTo { bottom } => probe_down_to(code, bottom),
        Pseudo::ReturnAddress { to } => match saved_link_offset(frame) {
            Some(offset) => {
                add_constant(code, to, frame.base, offset);
                code.emit(Inst::Load { what: word, to, address: Address::Offset(to, 0) });
            }
            None => code.emit(copy(Class::General, to, LR)),
        },
        Pseudo::Modify { op, atomic, old, new, operand } => modify(code, op, atomic, [old, new, operand]),
        Pseudo::CompareExchange { atomic, old, expected, new } => {
            let (size, done) = (if atomic.bytes_log2 == 3 { Size::X } else { Size::W }, code.new_label());
            let again = load_exclusive(code, atomic, old);
            let narrow = [Extend::Uxtb, Extend::Uxth].get(atomic.bytes_log2 as usize);
            let expected = narrow.map_or(expected.into(), |&extend| Operand::Extended(expected, extend, 0));
            code.emit(Inst::alu(AluOp::Subs, size, ZR, old, expected));
            code.emit(Inst::branch(Test::Flags(Cond::Ne), done));
            store_exclusive(code, atomic, new, again);
            code.items.push(Item::Label(done));
        }
    }
}

/// The exact sequence that linkers know how to relax.
fn thread_offset(code: &mut Code<Inst>, to: Reg, symbol: SymbolOffset) {
    let (via, what) = (Via::Descriptor, Transferred::whole(Class::General));
    code.emit(Inst::Page { to, symbol, via });
    code.emit(Inst::Load { what, to: Reg::physical(1), address: Address::InPage(to, symbol, via) });
    code.emit(Inst::AddInPage { to, page: to, symbol, via });
    code.emit(Inst::CallResolver(symbol));
}

fn probe_down_to(code: &mut Code<Inst>, bottom: Reg) {
    let (again, done) = (code.new_label(), code.new_label());
    // A load, because the last probe may be of live data when nothing was claimed.
    let probe = Inst::Load { what: Transferred::whole(Class::General), to: ZR, address: Address::Offset(SP, 0) };
    code.items.push(Item::Label(again));
    add_constant(code, SP, SP, -PROBE_INTERVAL);
    code.emit(Inst::alu(AluOp::Subs, Size::X, ZR, SP, Operand::Extended(bottom, Extend::Uxtx, 0)));
    code.emit(Inst::branch(Test::Flags(Cond::Ls), done));
    code.emit(probe.clone());
    code.emit(Inst::Jump(again));
    code.items.push(Item::Label(done));
    add_constant(code, SP, bottom, 0);
    code.emit(probe);
}

fn modify(code: &mut Code<Inst>, op: RmwOp, atomic: Atomic, [old, new, operand]: [Reg; 3]) {
    let again = load_exclusive(code, atomic, old);
    let combine = match op {
        RmwOp::Exchange => return store_exclusive(code, atomic, operand, again),
        RmwOp::Add => AluOp::Add,
        RmwOp::Sub => AluOp::Sub,
        RmwOp::And | RmwOp::Nand => AluOp::And,
        RmwOp::Or => AluOp::Orr,
        RmwOp::Xor => AluOp::Eor,
    };
    code.emit(Inst::alu(combine, Size::X, new, old, operand));
    if op == RmwOp::Nand {
        code.emit(Inst::alu(AluOp::Orn, Size::X, new, ZR, new));
    }
    store_exclusive(code, atomic, new, again);
}

/// Gives the label to try again from.
fn load_exclusive(code: &mut Code<Inst>, Atomic { base, bytes_log2, ordering }: Atomic, reg: Reg) -> Label {
    let again = code.new_label();
    let op = if ordering.acquires() { OrderedOp::LoadAcquireExclusive } else { OrderedOp::LoadExclusive };
    code.items.push(Item::Label(again));
    code.emit(Inst::Ordered { op, bytes_log2, reg, base });
    again
}

fn store_exclusive(code: &mut Code<Inst>, Atomic { base, bytes_log2, ordering }: Atomic, reg: Reg, again: Label) {
    let op = if ordering.releases() { OrderedOp::StoreReleaseExclusive } else { OrderedOp::StoreExclusive };
    code.emit(Inst::Ordered { op, bytes_log2, reg, base });
    code.emit(Inst::branch(Test::Register { size: Size::W, reg: SCRATCH, is_nonzero: true }, again));
}
