//! Instructions that stand for several, with labels of their own.

use minicc_codegen::code::{Code, Item, TableStorage};
use minicc_codegen::machine::{Label, Reg};
use minicc_ir::RmwOp;

use crate::frame::PAGE_BYTES;
use crate::inst::*;

fn label_here(code: &mut Code<Inst>) -> Label {
    let label = code.new_label();
    code.items.push(Item::Label(label));
    label
}

pub fn expand_sequences(code: &mut Code<Inst>) {
    let is_sequence = |inst: &Inst| match inst.op {
        Op::LoadLiteral { literal: Literal::Symbol(_, reference, _), .. } => reference.is_relative(),
        Op::Atomic(_) | Op::ProbeStack(_) | Op::Table(_) | Op::TableLoad { .. } => true,
        _ => false,
    };
    code.expand(is_sequence, |code, mut inst| match inst.op {
        Op::LoadLiteral { rt, literal: Literal::Symbol(target, reference, _), .. } => {
            let anchor = code.new_label();
            code.emit(Inst::literal(Width::Word, rt, Literal::Symbol(target, reference, anchor)));
            code.items.push(Item::Label(anchor));
            code.emit(Inst::alu(AluOp::Add, rt, rt, PC));
            if matches!(reference, Reference::Got | Reference::GotThreadOffset) {
                code.emit(Inst::load(Width::Word, rt, Address::Offset(rt, 0)));
            }
        }
        Op::Atomic(atomic) => exclusive_loop(code, &atomic),
        Op::ProbeStack(to) => probe_loop(code, to),
        Op::Table(ref mut table) => {
            table.start = label_here(code);
            code.emit(inst);
        }
        Op::TableLoad { table, .. } => {
            code.tables[table as usize].storage = TableStorage::Absolute;
            code.emit(inst);
        }
        _ => unreachable!("{inst:?} is a single instruction"),
    });
}

/// A spill inside the loop could clear the exclusive monitor for ever, so the allocator never sees it.
fn exclusive_loop(code: &mut Code<Inst>, atomic: &Atomic) {
    let Atomic { op, width, address: base, operand, expected, old, new, status } = *atomic;
    let (retry, done) = (label_here(code), code.new_label());
    code.emit(Op::LoadExclusive { width, rt: old, base }.into());
    let alu_op = match op {
        None => {
            for (half, cond) in [Cond::Always, Cond::Eq].into_iter().enumerate().take(width.words()) {
                code.emit(Inst::compare(CompareOp::Cmp, old[half], expected[half]).when(cond));
            }
            code.emit(Inst::branch(Cond::Ne, done));
            None
        }
        Some(RmwOp::Exchange) => None,
        Some(RmwOp::Add) => Some(AluOp::Add),
        Some(RmwOp::Sub) => Some(AluOp::Sub),
        Some(RmwOp::And | RmwOp::Nand) => Some(AluOp::And),
        Some(RmwOp::Or) => Some(AluOp::Orr),
        Some(RmwOp::Xor) => Some(AluOp::Eor),
    };
    if let Some(op) = alu_op {
        code.emit(Inst::alu(op, new, old[0], operand[0]));
    }
    if op == Some(RmwOp::Nand) {
        code.emit(Op::Move { op: MoveOp::Mvn, rd: new, operand: new.into() }.into());
    }
    code.emit(Op::StoreExclusive { width, status, rt: if alu_op.is_some() { [new; 2] } else { operand }, base }.into());
    code.emit(Inst::compare(CompareOp::Cmp, status, Operand::ZERO));
    code.emit(Inst::branch(Cond::Ne, retry));
    if op.is_none() {
        code.items.push(Item::Label(done));
        code.emit(Op::Fixed(FixedOp::ClearExclusive).into());
    }
}

fn probe_loop(code: &mut Code<Inst>, to: Reg) {
    let again = label_here(code);
    code.emit(Inst::alu(AluOp::Sub, SP, SP, Operand::constant(PAGE_BYTES).expect("a power of two")));
    code.emit(Inst::compare(CompareOp::Cmp, SP, to));
    code.emit(Inst::mov(SP, to).when(Cond::Lo));
    code.emit(Inst::store(Width::Word, to, Address::Offset(SP, 0)));
    code.emit(Inst::branch(Cond::Hi, again));
}

/// Replaces what relaxation has found to be `Reach::Far`. Returns whether there was any.
pub fn expand_far_references(code: &mut Code<Inst>) -> bool {
    let is_far = |inst: &Inst| match inst.op {
        Op::Branch { reach, .. } | Op::LoadLiteral { reach, .. } => reach == Reach::Far,
        Op::BranchOnZero { is_far, .. } => is_far,
        _ => false,
    };
    code.expand(is_far, |code, inst| match inst.op {
        Op::BranchOnZero { cond, rn, target, .. } => {
            code.emit(Inst::compare(CompareOp::Cmp, rn, Operand::ZERO));
            code.emit(Inst::branch(cond, target));
        }
        Op::Branch { cond, target, .. } => {
            let past = code.new_label();
            code.emit(Inst::branch(cond.inverse(), past));
            code.emit(Inst::branch(Cond::Always, target));
            code.items.push(Item::Label(past));
        }
        Op::LoadLiteral { width: Width::Word, rt, literal: Literal::Word(value), .. } => {
            code.emit(Op::MoveWide { rd: rt, imm: value as u16 }.into());
            code.emit(Op::MoveTop { rd: rt, low: rt, imm: (value >> 16) as u16 }.into());
        }
        Op::LoadLiteral { width, rt, literal, .. } => {
            let (place, past) = (code.new_label(), code.new_label());
            code.emit(Op::LoadLiteral { width, rt, literal, place, reach: Reach::Narrow }.into());
            code.emit(Inst::branch(Cond::Always, past));
            code.emit(Op::Align.into());
            code.items.push(Item::Label(place));
            code.emit(Op::Data(literal).into());
            code.items.push(Item::Label(past));
        }
        _ => unreachable!("{inst:?} refers to nothing"),
    })
}
