//! Sums, logic and shifts, with whatever their second operand can fold.

use minicc_codegen::machine::{Class, Reg};
use minicc_ir::{BinOp, Cast, Flags, Op as Ir, Type, UnOp, Value, low_bits};

use super::field::{Field, bits_of, extended};
use super::{
    Cx, choose, conditions, constant, constant_reg, either_order, emit, emit_with, foldable, foldable_binary, multiply,
    optimises_size, peeled, results,
};
use crate::inst::*;

fn shift_kind(op: BinOp) -> Option<ShiftKind> {
    match op {
        BinOp::Shl => Some(ShiftKind::Lsl),
        BinOp::LShr => Some(ShiftKind::Lsr),
        BinOp::AShr => Some(ShiftKind::Asr),
        BinOp::RotR => Some(ShiftKind::Ror),
        _ => None,
    }
}

/// A shift by a constant that its users can all do themselves.
pub fn shifted(cx: &Cx, value: Value) -> Option<(Value, Shift)> {
    let (func, inst) = (cx.func, peeled(cx, value));
    let Ir::Bin(op) = func.op(inst) else { return None };
    let (kind, source) = (shift_kind(op)?, func.arg(inst, 0));
    let amount = constant(cx, func.arg(inst, 1))?;
    let takes_shift = |user| {
        let has_operand = matches!(
            func.op(user),
            Ir::Bin(BinOp::Add | BinOp::Sub | BinOp::And | BinOp::Or | BinOp::Xor) | Ir::PtrAdd | Ir::ICmp(_)
        );
        has_operand && !optimises_size(cx) && func.args(user).iter().all(|&arg| func.as_const(arg).is_none())
    };
    if !cx.can_fold_everywhere(inst, takes_shift) {
        return None;
    }
    match Field::computed_by(cx, inst) {
        Some(field) if field.is_top => Some((field.source, field.as_shift()?)),
        // One `ubfx` does the work of the shift and of what it shifts.
        Some(field) if bits_of(cx, inst) < 32 || field.source != source && cx.can_fold(source) => None,
        None if kind != ShiftKind::Lsl && bits_of(cx, inst) < 32 => None,
        _ => Some((source, Shift::new(kind, amount))),
    }
}

/// The value as a second operand.
pub fn operand(cx: &mut Cx, value: Value) -> Operand {
    constant(cx, value).and_then(Operand::constant).unwrap_or_else(|| {
        let (source, shift) = shifted(cx, value).unwrap_or((value, Shift::NONE));
        Operand::Reg(cx.reg(source), shift)
    })
}

/// Whether the two operands of an instruction that commutes are better the other way round.
pub fn prefers_swap(cx: &Cx, a: Value, b: Value) -> bool {
    let is_constant = |value| constant(cx, value).is_some();
    let is_immediate = constant(cx, b).and_then(Imm::new).is_some();
    is_constant(a) && shifted(cx, b).is_none() || !is_immediate && shifted(cx, b).is_none() && shifted(cx, a).is_some()
}

/// The two operands of an instruction that commutes.
pub fn commuted(cx: &mut Cx, [a, b]: [Value; 2]) -> (Reg, Operand) {
    let (a, b) = if prefers_swap(cx, a, b) { (b, a) } else { (a, b) };
    (cx.reg(a), operand(cx, b))
}

pub fn binary(cx: &mut Cx, rd: Reg, inst: Value, op: BinOp) -> Inst {
    let [a, b] = cx.func.args_array(inst);
    if let Some(field) = Field::computed_by(cx, inst) {
        return field.extract(cx, rd);
    }
    if let Some(skipped) = unless_zero(cx, rd, op, [a, b]) {
        return skipped;
    }
    match op {
        BinOp::Add => add(cx, rd, inst),
        BinOp::Sub => subtract(cx, rd, a, b),
        BinOp::And => and(cx, rd, a, b),
        BinOp::Or => or(cx, rd, inst),
        BinOp::Xor => xor(cx, rd, a, b),
        BinOp::Shl | BinOp::LShr | BinOp::AShr | BinOp::RotR => match constant(cx, b) {
            Some(amount) => {
                let source = shift_source(cx, a, op);
                Inst::mov(rd, Operand::Reg(source, Shift::new(shift_kind(op).expect("a shift"), amount)))
            }
            None => shift_by_register(cx, rd, inst, op),
        },
        BinOp::Mul => multiply::multiply(cx, rd, a, b),
        BinOp::UMulHigh | BinOp::SMulHigh => multiply::high(cx, rd, a, b, op == BinOp::SMulHigh),
        BinOp::UDiv => Op::Product { op: ProductOp::Udiv, rd, rn: cx.reg(a), rm: cx.reg(b) }.into(),
        BinOp::SDiv => Op::Product { op: ProductOp::Sdiv, rd, rn: cx.reg(a), rm: cx.reg(b) }.into(),
        BinOp::UMin | BinOp::UMax | BinOp::SMin | BinOp::SMax => choose::extreme(cx, rd, inst, op),
        BinOp::URem | BinOp::SRem => unreachable!("remainders are not left after legalisation"),
    }
}

/// `a + (c ? b : 0)`  →  `a + b` when `c`, and likewise for the other operators to which zero is nothing.
fn unless_zero(cx: &mut Cx, rd: Reg, op: BinOp, operands: [Value; 2]) -> Option<Inst> {
    let (func, orders) = (cx.func, either_order(operands));
    let op = match op {
        BinOp::Add => AluOp::Add,
        BinOp::Sub => AluOp::Sub,
        BinOp::Or => AluOp::Orr,
        BinOp::Xor => AluOp::Eor,
        _ => return None,
    };
    orders[..1 + usize::from(op.is_commutative())].iter().find_map(|&(a, chosen)| {
        let [condition, arms @ ..] =
            (func.op(chosen) == Ir::Select && cx.can_fold(chosen)).then(|| func.args_array::<3>(chosen))?;
        let zero = arms.iter().position(|&arm| constant(cx, arm) == Some(0)).filter(|_| constant(cx, a).is_none())?;
        let (rn, operand, test) = (cx.reg(a), operand(cx, arms[1 - zero]), conditions::test(cx, condition));
        let cond = test.emit(cx);
        Some(choose::conditional(Inst::alu(op, rd, rn, operand), if zero == 0 { cond.inverse() } else { cond }, rn))
    })
}

fn shift_source(cx: &mut Cx, value: Value, op: BinOp) -> Reg {
    if op == BinOp::Shl { cx.reg(value) } else { extended(cx, value, op == BinOp::AShr) }
}

pub fn shift_by_register(cx: &mut Cx, rd: Reg, inst: Value, op: BinOp) -> Inst {
    let [source, amount] = cx.func.args_array(inst);
    // The hardware looks only at the amount's low byte.
    let width = if op == BinOp::RotR { 5 } else { 8 };
    let low = Field::low(cx, amount, width, true);
    let amount = if low.lsb == 0 && low.width == width { low.source } else { amount };
    Op::Shift { kind: shift_kind(op).expect("a shift"), rd, rn: shift_source(cx, source, op), rm: cx.reg(amount) }
        .into()
}

pub fn add_constant(cx: &mut Cx, rd: Reg, rn: Reg, number: i32) -> Inst {
    Inst::add_constant(rd, rn, number).unwrap_or_else(|| match u16::try_from(number.wrapping_neg()) {
        Ok(opposite) => Inst::alu(AluOp::Sub, rd, rn, constant_reg(cx, opposite.into())),
        Err(_) => Inst::alu(AluOp::Add, rd, rn, constant_reg(cx, number as u32)),
    })
}

/// `Add`, `PtrAdd`, or a disjoint `Or`.
pub fn add(cx: &mut Cx, rd: Reg, inst: Value) -> Inst {
    let operands = cx.func.args_array(inst);
    for (a, b) in either_order(operands) {
        if let Some(number) = cx.func.as_signed_const(b) {
            let rn = cx.reg(a);
            return add_constant(cx, rd, rn, number as i32);
        }
    }
    for (a, b) in either_order(operands) {
        let folded = multiply::accumulate(cx, rd, a, b)
            .or_else(|| count_condition(cx, rd, a, b, 1))
            .or_else(|| add_extended(cx, rd, a, b))
            .or_else(|| add_constant_last(cx, rd, a, b));
        if let Some(folded) = folded {
            return folded;
        }
    }
    let (rn, operand) = commuted(cx, operands);
    Inst::alu(AluOp::Add, rd, rn, operand)
}

/// `a + zext(b)`  →  `uxtab`, and its kin.
fn add_extended(cx: &mut Cx, rd: Reg, a: Value, b: Value) -> Option<Inst> {
    let (func, inst) = (cx.func, peeled(cx, b));
    let is_sum =
        |user| matches!(func.op(user), Ir::Bin(BinOp::Add) | Ir::PtrAdd) && constant(cx, func.arg(user, 1)).is_none();
    let field = (cx.machine.target.has_dsp() && cx.can_fold_everywhere(inst, is_sum))
        .then(|| Field::computed_by(cx, inst))??;
    let (op, rotation) = field.as_extension().filter(|_| !field.is_top)?;
    Some(Op::Extend { op, rd, addend: Some(cx.reg(a)), rm: cx.reg(field.source), rotation }.into())
}

/// Whether it is a compare's extension, which a sum can fold.
pub fn is_counted_condition(cx: &Cx, value: Value) -> bool {
    let func = cx.func;
    let is_condition = |narrow| func.ty(narrow) == Type::I1 && conditions::sets_flags_itself(cx, narrow);
    matches!(func.op(value), Ir::Cast(Cast::ZExt | Cast::SExt))
        && cx.can_fold(value)
        && is_condition(func.arg(value, 0))
}

/// `a + sign * zext(condition)`  →  a conditional step, or one that adds the carry.
fn count_condition(cx: &mut Cx, rd: Reg, a: Value, b: Value, sign: i32) -> Option<Inst> {
    is_counted_condition(cx, b).then(|| {
        let step = if cx.func.op(b) == Ir::Cast(Cast::ZExt) { sign } else { -sign };
        let (rn, test) = (cx.reg(a), conditions::test(cx, cx.func.arg(b, 0)));
        choose::step_when(cx, rd, rn, step, test)
    })
}

/// `a + ((x << n) + c)`  →  `(a + (x << n)) + c`, in which the shift is folded.
fn add_constant_last(cx: &mut Cx, rd: Reg, a: Value, b: Value) -> Option<Inst> {
    let [term, number] = foldable_binary(cx, b, BinOp::Add)?;
    let number = cx.func.as_signed_const(number)?;
    (cx.func.has_one_use(term) && shifted(cx, term).is_some() && shifted(cx, a).is_none()).then(|| {
        let sum = emit_with(cx, Class::General, |cx, rd| Inst::alu(AluOp::Add, rd, cx.reg(a), operand(cx, term)));
        add_constant(cx, rd, sum, number as i32)
    })
}

fn subtract(cx: &mut Cx, rd: Reg, a: Value, b: Value) -> Inst {
    if let Some(number) = cx.func.as_signed_const(b) {
        let rn = cx.reg(a);
        return add_constant(cx, rd, rn, (number as i32).wrapping_neg());
    }
    let reverses = prefers_swap(cx, a, b) && constant(cx, a).is_none_or(|number| Imm::new(number).is_some());
    count_condition(cx, rd, a, b, -1)
        .or_else(|| constant(cx, a).is_none().then(|| multiply::subtract_product(cx, rd, a, b))?)
        .unwrap_or_else(|| match reverses {
            true => Inst::alu(AluOp::Rsb, rd, cx.reg(b), operand(cx, a)),
            false => Inst::alu(AluOp::Sub, rd, cx.reg(a), operand(cx, b)),
        })
}

/// `x`, if the value is a `~x` that need not be emitted.
fn complemented(cx: &Cx, value: Value) -> Option<Value> {
    let (func, inst) = (cx.func, peeled(cx, value));
    let is_not = func.op(inst) == Ir::Bin(BinOp::Xor) && func.as_signed_const(func.arg(inst, 1)) == Some(-1);
    let takes_complement = |user| matches!(func.op(user), Ir::Bin(BinOp::And | BinOp::Or));
    (is_not && func.ty(inst) != Type::I1 && cx.can_fold_everywhere(inst, takes_complement)).then(|| func.arg(inst, 0))
}

/// `op`, or `inverting` where that spares a complement or a register for a constant.
fn logic(cx: &mut Cx, rd: Reg, [op, inverting]: [AluOp; 2], operands: [Value; 2]) -> Inst {
    for (a, b) in either_order(operands) {
        let inverse =
            constant(cx, b).filter(|&mask| Imm::new(mask).is_none()).and_then(|mask| Operand::constant(!mask));
        let inverse = inverse.or_else(|| complemented(cx, b).map(|inner| operand(cx, inner)));
        if let Some(inverse) = inverse {
            return Inst::alu(inverting, rd, cx.reg(a), inverse);
        }
    }
    let (rn, operand) = commuted(cx, operands);
    Inst::alu(op, rd, rn, operand)
}

/// The place and the length of a mask's only run of ones.
fn run_of(mask: u32) -> Option<(u8, u8)> {
    let (lsb, width) = (mask.trailing_zeros(), mask.count_ones());
    (mask != 0 && u64::from(mask >> lsb) == low_bits(width)).then_some((lsb as u8, width as u8))
}

fn and(cx: &mut Cx, rd: Reg, a: Value, b: Value) -> Inst {
    // Bits that are known to be clear may be taken either way.
    let may_be_set = low_bits(cx.forms.of(cx.func, a).unsigned_bits.into()) as u32;
    if let Some(mask) = constant(cx, b).filter(|&mask| Imm::new(mask).is_none()) {
        if let Some(cleared) = Operand::constant(!mask & may_be_set) {
            return Inst::alu(AluOp::Bic, rd, cx.reg(a), cleared);
        }
        if let Some((lsb, width)) = run_of(!mask).filter(|_| cx.func.has_one_use(a) && shifted(cx, a).is_none()) {
            return Op::InsertField { rd, into: cx.reg(a), rn: None, lsb, width }.into();
        }
    }
    logic(cx, rd, [AluOp::And, AluOp::Bic], [a, b])
}

fn or(cx: &mut Cx, rd: Reg, inst: Value) -> Inst {
    let operands = cx.func.args_array(inst);
    let is_sum = cx.func.flags(inst).contains(Flags::DISJOINT) && bits_of(cx, inst) == 32;
    for (a, b) in either_order(operands) {
        let folded = insert_field(cx, rd, a, b).or_else(|| is_sum.then(|| add_extended(cx, rd, a, b))?);
        if let Some(folded) = folded {
            return folded;
        }
    }
    logic(cx, rd, [AluOp::Orr, AluOp::Orn], operands)
}

/// `a & ~mask | b << lsb & mask`  →  `bfi`, in each way that the two sides are written.
fn insert_field(cx: &mut Cx, rd: Reg, a: Value, b: Value) -> Option<Inst> {
    let func = cx.func;
    let with_constant = |value, op| {
        let [source, number] = foldable_binary(cx, value, op).filter(|_| func.ty(peeled(cx, value)) == Type::I32)?;
        Some((source, constant(cx, number)?))
    };
    let unshifted = |value| with_constant(value, BinOp::Shl).filter(|&(_, amount)| amount < 32).unwrap_or((value, 0));
    let (inner, lsb) = unshifted(b);
    let (source, width, is_masked) = match (Field::folded(cx, inner), with_constant(b, BinOp::And)) {
        (Some(field), _) if field.lsb == 0 && !field.signed => (field.source, field.width, !field.is_top),
        (_, Some((masked, mask))) => {
            let ((lsb, width), (source, amount)) = (run_of(mask)?, unshifted(masked));
            return (amount == lsb.into()).then(|| insert(cx, rd, a, source, (lsb, width), true))?;
        }
        _ => (inner, cx.forms.of(func, inner).unsigned_bits.into(), false),
    };
    insert(cx, rd, a, source, (lsb as u8, width.min(32 - lsb) as u8), is_masked)
}

/// `bfi`, if `base` has zeros in the field and that saves masking either side.
fn insert(cx: &mut Cx, rd: Reg, base: Value, source: Value, (lsb, width): (u8, u8), is_masked: bool) -> Option<Inst> {
    let (func, mask) = (cx.func, (low_bits(width.into()) << lsb) as u32);
    let by_constant = |op| (func.op(base) == Ir::Bin(op)).then(|| constant(cx, func.arg(base, 1)))?;
    let low_part = Field::folded(cx, base).filter(|field| field.lsb == 0 && !field.signed && !field.is_top);
    let into = match (by_constant(BinOp::And), by_constant(BinOp::Shl)) {
        _ if width == 0 || !func.has_one_use(base) || constant(cx, source).is_some() => return None,
        (Some(kept), _) if kept == !mask && cx.can_fold(base) => func.arg(base, 0),
        _ if low_part.is_some_and(|field| field.mask() == !mask) => low_part?.source,
        _ if !is_masked || func.block_of(base).is_none() || shifted(cx, base).is_some() => return None,
        (Some(kept), _) if kept & mask == 0 => base,
        _ if cx.forms.of(func, base).unsigned_bits <= lsb => base,
        _ => return None,
    };
    Some(Op::InsertField { rd, into: cx.reg(into), rn: Some(cx.reg(source)), lsb, width }.into())
}

fn xor(cx: &mut Cx, rd: Reg, a: Value, b: Value) -> Inst {
    match cx.func.as_signed_const(b) {
        Some(-1) if cx.func.ty(a) != Type::I1 => Op::Move { op: MoveOp::Mvn, rd, operand: operand(cx, a) }.into(),
        Some(-1) if foldable(cx, a) == Some(a) && conditions::sets_flags_itself(cx, a) => {
            let test = conditions::test(cx, a).inverse();
            choose::boolean(cx, rd, test)
        }
        _ => {
            let (rn, operand) = commuted(cx, [a, b]);
            Inst::alu(AluOp::Eor, rd, rn, operand)
        }
    }
}

pub fn unary(cx: &mut Cx, rd: Reg, inst: Value, op: UnOp) -> Inst {
    let rm = cx.reg(cx.func.arg(inst, 0));
    let op = match op {
        UnOp::LeadingZeros => UnaryOp::Clz,
        UnOp::BitReverse => UnaryOp::Rbit,
        UnOp::ByteSwap if cx.func.ty(inst) == Type::I16 => UnaryOp::Rev16,
        UnOp::ByteSwap => UnaryOp::Rev,
        UnOp::Abs if optimises_size(cx) => {
            cx.emit(Inst::compare(CompareOp::Cmp, rm, Operand::ZERO));
            return choose::conditional(Inst::alu(AluOp::Rsb, rd, rm, Operand::ZERO), Cond::Mi, rm);
        }
        UnOp::Abs => {
            let sign = Operand::Reg(rm, Shift::new(ShiftKind::Asr, 31));
            let flipped = emit(cx, |rd| Inst::alu(AluOp::Eor, rd, rm, sign));
            return Inst::alu(AluOp::Sub, rd, flipped, sign);
        }
        UnOp::TrailingZeros | UnOp::PopCount => unreachable!("{op:?} is not left after legalisation"),
    };
    Op::Unary { op, rd, rm }.into()
}

/// The flags come from a compare of their own, which is later merged with the arithmetic.
pub fn with_overflow(cx: &mut Cx, inst: Value, op: BinOp, signed: bool) {
    if let Some(rd) = cx.part(0) {
        let [a, b] = cx.func.args_array(inst);
        let wrapped = Inst::alu(if op == BinOp::Add { AluOp::Add } else { AluOp::Sub }, rd, cx.reg(a), operand(cx, b));
        cx.emit(wrapped);
    }
    if let Some(flag) = cx.part(1) {
        let test = conditions::overflow(cx, inst, op, signed);
        let overflowed = emit_with(cx, Class::General, |cx, rd| choose::boolean(cx, rd, test));
        cx.alias(flag, overflowed);
    }
}

/// `a + b` or `a - b` with the carry going in or coming out. A constant may turn each into the other.
pub fn with_carry(cx: &mut Cx, rd: Reg, mut ops: [AluOp; 2], a: Value, b: Value) -> Inst {
    let opposite =
        |number: u32| if matches!(ops[0], AluOp::Adc | AluOp::Sbc) { !number } else { number.wrapping_neg() };
    let flipped =
        constant(cx, b).and_then(|number| Operand::constant(opposite(number)).filter(|_| opposite(number) < number));
    let (rn, operand) = match flipped {
        Some(operand) => (cx.reg(a), operand),
        None if ops[0].is_commutative() => commuted(cx, [a, b]),
        None => (cx.reg(a), operand(cx, b)),
    };
    ops.rotate_left(flipped.is_some().into());
    Inst::alu(ops[0], rd, rn, operand)
}

pub fn wide(cx: &mut Cx, inst: Value, adds: bool) {
    let [a_low, a_high, b_low, b_high] = cx.func.args_array(inst);
    let [low, high] = results(cx);
    if adds && multiply::wide_accumulate(cx, [low, high], [a_low, a_high], [b_low, b_high]) {
        return;
    }
    let first = match constant(cx, a_low).and_then(Operand::constant) {
        _ if adds => with_carry(cx, low, [AluOp::Add, AluOp::Sub], a_low, b_low),
        Some(minuend) => Inst::alu(AluOp::Rsb, low, cx.reg(b_low), minuend),
        None => with_carry(cx, low, [AluOp::Sub, AluOp::Add], a_low, b_low),
    };
    let second = match (constant(cx, a_high), constant(cx, b_high)) {
        _ if adds => with_carry(cx, high, [AluOp::Adc, AluOp::Sbc], a_high, b_high),
        // `b - 2b` is `-b`, without a register for the zero.
        (Some(0), None) => Inst::alu(AluOp::Sbc, high, cx.reg(b_high), Operand::Reg(cx.reg(b_high), Shift::left(1))),
        _ => with_carry(cx, high, [AluOp::Sbc, AluOp::Adc], a_high, b_high),
    };
    cx.emit(first.setting_flags());
    cx.emit(second);
}
