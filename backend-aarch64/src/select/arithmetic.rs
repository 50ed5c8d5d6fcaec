//! Integer arithmetic and logic.

use minicc_codegen::machine::{Class, Reg};
use minicc_ir::{BinOp, Cast, Extension, Flags, Op, OptLevel, Type, UnOp, Value, low_bits};

use super::fields::{self, Field, field_of};
use super::operands;
use super::{
    Cx, as_binary, as_binary_const, as_negation, as_not, as_shift, conditions, into_result, into_temp, leaves,
    reg_or_zero, selects, size_of,
};
use crate::inst::*;

pub fn binary(cx: &mut Cx, inst: Value, op: BinOp) {
    let ([mut a, mut b], size) = (cx.func.args_array(inst), size_of(cx, inst));
    if op.is_commutative() && cx.func.as_const(a).is_some() {
        (a, b) = (b, a);
    }
    let plain = match op {
        BinOp::Add => return add(cx, size, [a, b]),
        BinOp::Sub => return subtract(cx, size, [a, b]),
        BinOp::Mul => return multiply(cx, inst, [a, b]),
        BinOp::And | BinOp::Or | BinOp::Xor => return logic(cx, inst, op, [a, b]),
        BinOp::Shl | BinOp::LShr | BinOp::AShr | BinOp::RotR => return shift(cx, inst, op),
        BinOp::UMin | BinOp::UMax | BinOp::SMin | BinOp::SMax => return selects::min_max(cx, op, [a, b]),
        BinOp::UDiv => BinaryOp::Udiv,
        BinOp::SDiv => BinaryOp::Sdiv,
        BinOp::UMulHigh => BinaryOp::Umulh,
        BinOp::SMulHigh => BinaryOp::Smulh,
        BinOp::URem | BinOp::SRem => unreachable!("legalisation expands remainders"),
    };
    let [a, b] = [a, b].map(|value| cx.reg(value));
    into_result(cx, |to| Inst::Binary { op: plain, size, to, a, b });
}

fn add_constant(cx: &mut Cx, size: Size, a: Value, constant: i64) {
    let (a, to) = (cx.reg(a), cx.result());
    let bits = |value: i64| value as u64 & low_bits(size.bits());
    let cost = |value: i64| constant_steps(bits(value)).len();
    let low = constant % 4096;
    let in_two = Inst::add_immediate(size, to, a, constant - low).is_some()
        && cost(constant).min(cost(constant.wrapping_neg())) > 1;
    if let Some(whole) = Inst::add_immediate(size, to, a, constant) {
        cx.emit(whole);
    } else if in_two && !cx.is_in_loop() {
        let high = into_temp(cx, |to| Inst::add_immediate(size, to, a, constant - low).expect("just seen to fit"));
        cx.emit(Inst::add_immediate(size, to, high, low).expect("twelve bits"));
    } else {
        let negates = cost(constant.wrapping_neg()) < cost(constant);
        let (op, constant) = if negates { (AluOp::Sub, constant.wrapping_neg()) } else { (AluOp::Add, constant) };
        let b = leaves::constant(cx, bits(constant));
        cx.emit(Inst::alu(op, size, to, a, b));
    }
}

fn add(cx: &mut Cx, size: Size, [a, b]: [Value; 2]) {
    if let Some(constant) = cx.func.as_signed_const(b) {
        // `x * y + c` can take `c` from a register outside the loop.
        if !(cx.is_in_loop() && try_multiply_add(cx, size, b, a, false)) {
            add_constant(cx, size, a, constant);
        }
        return;
    }
    for [x, y] in [[a, b], [b, a]] {
        if try_multiply_add(cx, size, x, y, false) || try_count_if(cx, size, x, y, Cast::ZExt) {
            return;
        }
        if let Some(y) = as_negation(cx, y).filter(|_| cx.can_fold(y)) {
            return subtract(cx, size, [x, y]);
        }
    }
    let ([a, b], folded) = operands::commuted(cx, [a, b], |value| operands::arithmetic(cx, value));
    let (a, b) = (cx.reg(a), operands::or_plain(cx, folded, b));
    into_result(cx, |to| Inst::alu(AluOp::Add, size, to, a, b));
}

fn subtract(cx: &mut Cx, size: Size, [a, b]: [Value; 2]) {
    if let Some(constant) = cx.func.as_signed_const(b) {
        return add_constant(cx, size, a, constant.wrapping_neg());
    }
    if try_multiply_add(cx, size, a, b, true) || try_count_if(cx, size, a, b, Cast::SExt) {
        return;
    }
    let a = reg_or_zero(cx, a);
    if a == ZR && fields::try_negated_bit(cx, b) {
        return;
    }
    // Beside an extended operand, register 31 is the stack pointer.
    let folded = if a == ZR { operands::shifted(cx, b, false) } else { operands::arithmetic(cx, b) };
    let b = operands::or_plain(cx, folded, b);
    into_result(cx, |to| Inst::alu(AluOp::Sub, size, to, a, b));
}

/// `x + zext c` and `x - sext c`  →  `cinc x, c`
fn try_count_if(cx: &mut Cx, size: Size, x: Value, step: Value, cast: Cast) -> bool {
    let condition = (cx.func.op(step) == Op::Cast(cast) && cx.can_fold(step)).then(|| cx.func.arg(step, 0));
    let Some(condition) = condition.filter(|&it| cx.func.ty(it) == Type::I1 && conditions::is_in_flags(cx, it)) else {
        return false;
    };
    let (a, cond) = (reg_or_zero(cx, x), conditions::flags(cx, condition).inverse());
    into_result(cx, |to| Inst::Select { op: SelectOp::Csinc, size, to, a, b: a, cond });
    true
}

/// `sum ± x * y`
fn try_multiply_add(cx: &mut Cx, size: Size, sum: Value, product: Value, subtracts: bool) -> bool {
    let Some(factors) = as_binary(cx, product, BinOp::Mul).filter(|_| cx.can_fold(product)) else { return false };
    let is_shift_and_add = cx.func.as_const(factors[1]).is_some_and(|factor| factor.wrapping_sub(1).is_power_of_two());
    if is_shift_and_add && !cx.is_in_loop() {
        return false;
    }
    let sum = reg_or_zero(cx, sum);
    multiply_into(cx, size, factors, sum, subtracts);
    true
}

/// What a 64-bit factor is an extension of, if its low half will do.
fn low_half(cx: &Cx, value: Value, extension: Extension) -> Option<Value> {
    let signed = extension == Extension::Sign;
    if let Some(constant) = cx.func.as_const(value) {
        let fits = if signed { i32::try_from(constant as i64).is_ok() } else { u32::try_from(constant).is_ok() };
        return fits.then_some(value);
    }
    let is_low_half = |field: &Field| (field.lsb, field.width, field.shift, field.signed) == (0, 32, 0, signed);
    let source = cx.is_near(value).then(|| field_of(cx, value)).flatten().filter(is_low_half).map(|field| field.source);
    source.or(cx.forms.of(cx.func, value).extends(extension, 32, 64).then_some(value))
}

fn multiply_into(cx: &mut Cx, size: Size, factors: [Value; 2], sum: Reg, subtracts: bool) {
    let long = |extension| {
        (size == Size::X)
            .then(|| Some([low_half(cx, factors[0], extension)?, low_half(cx, factors[1], extension)?]))
            .flatten()
    };
    let (ops, factors) = match (long(Extension::Zero), long(Extension::Sign)) {
        (Some(halves), _) => ([MultiplyOp::Umaddl, MultiplyOp::Umsubl], halves),
        (_, Some(halves)) => ([MultiplyOp::Smaddl, MultiplyOp::Smsubl], halves),
        _ => ([MultiplyOp::Madd, MultiplyOp::Msub], factors),
    };
    let [a, b] = factors.map(|value| cx.reg(value));
    into_result(cx, |to| Inst::Multiply { op: ops[usize::from(subtracts)], size, to, a, b, sum });
}

fn multiply(cx: &mut Cx, inst: Value, [a, b]: [Value; 2]) {
    let size = size_of(cx, inst);
    let exponent =
        |value: i64| (value > 0 && value.count_ones() == 1 && value.ilog2() < size.bits()).then(|| value.ilog2() as u8);
    // An operand's extension folds only into a real multiplication.
    let is_long = size == Size::X && operands::extended(cx, a).is_some();
    let Some(factor) = cx.func.as_signed_const(b).filter(|&factor| !is_long && factor != 0) else {
        return multiply_into(cx, size, [a, b], ZR, false);
    };
    let (x, zeros) = (cx.reg(a), factor.trailing_zeros() as u8);
    let with_shifted = |op, to, a, amount| Inst::alu(op, size, to, a, Operand::Shifted(x, Shift::Lsl, amount));
    let shift_left = |to, from, shift| Inst::Field {
        signed: false,
        size,
        to,
        from,
        field: BitField { lsb: 0, width: size.bits() as u8 - shift, shift },
    };
    // In a loop the constant waits in a register, and the multiplication is then the one instruction.
    let affords_two = !cx.is_in_loop() && cx.level() != OptLevel::Os;
    if let Some(amount) = exponent(factor) {
        into_result(cx, |to| shift_left(to, x, amount));
    } else if let Some(amount) = exponent(factor.wrapping_neg()) {
        into_result(cx, |to| with_shifted(AluOp::Sub, to, ZR, amount));
    } else if let Some(amount) = exponent(factor.wrapping_sub(1)) {
        into_result(cx, |to| with_shifted(AluOp::Add, to, x, amount));
    } else if let Some(amount) = exponent(1i64.wrapping_sub(factor)) {
        into_result(cx, |to| with_shifted(AluOp::Sub, to, x, amount));
    } else if let Some(amount) = exponent((factor >> zeros) - 1).filter(|_| affords_two) {
        let odd = into_temp(cx, |to| with_shifted(AluOp::Add, to, x, amount));
        into_result(cx, |to| shift_left(to, odd, zeros));
    } else if let Some(amount) = exponent(factor.wrapping_add(1 << zeros)).filter(|_| affords_two) {
        let high = into_temp(cx, |to| shift_left(to, x, amount));
        into_result(cx, |to| with_shifted(AluOp::Sub, to, high, zeros));
    } else {
        multiply_into(cx, size, [a, b], ZR, false);
    }
}

fn logic(cx: &mut Cx, inst: Value, op: BinOp, [a, b]: [Value; 2]) {
    let (ty, size) = (cx.func.ty(inst), size_of(cx, inst));
    let (plain, inverted) = match op {
        BinOp::And => (AluOp::And, AluOp::Bic),
        BinOp::Or => (AluOp::Orr, AluOp::Orn),
        _ => (AluOp::Eor, AluOp::Eon),
    };
    if ty == Type::I1 && conditions::is_in_flags(cx, inst) {
        return selects::set_if(cx, inst);
    }
    // An immediate would leave the inversion to an instruction of its own, and a constant can leave a loop.
    let is_inverted = ty != Type::I1 && as_not(cx, a).is_some() && cx.can_fold(a);
    if op == BinOp::And && !is_inverted && fields::try_field(cx, inst) || op == BinOp::Or && try_merge(cx, inst, [a, b])
    {
        return;
    }
    if let Some(x) = as_not(cx, inst).filter(|_| ty != Type::I1) {
        let (op, a, b) = match as_binary(cx, x, BinOp::Xor).filter(|_| cx.can_fold(x)) {
            Some([a, b]) => (AluOp::Eon, cx.reg(a), b),
            None => (AluOp::Orn, ZR, x),
        };
        let b = operands::or_plain(cx, operands::shifted(cx, b, true), b);
        return into_result(cx, |to| Inst::alu(op, size, to, a, b));
    }

    if let Some(mask) = cx.func.as_const(b).filter(|_| !is_inverted).and_then(|bits| mask_for(cx, op, a, bits)) {
        let a = cx.reg(a);
        return into_result(cx, |to| Inst::alu(plain, size, to, a, Operand::Mask(mask)));
    }
    let inverse_of = |value| as_not(cx, value).filter(|_| ty != Type::I1 && cx.is_near(value));
    let (op, [a, b], folded) = match (inverse_of(a), inverse_of(b)) {
        (_, Some(x)) => (inverted, [a, x], operands::shifted(cx, x, true)),
        (Some(x), _) => (inverted, [b, x], operands::shifted(cx, x, true)),
        _ => {
            let (pair, folded) = operands::commuted(cx, [a, b], |value| operands::shifted(cx, value, true));
            (plain, pair, folded)
        }
    };
    let (a, b) = (reg_or_zero(cx, a), operands::or_plain(cx, folded, b));
    into_result(cx, |to| Inst::alu(op, size, to, a, b));
}

/// A constant as an immediate, if need be with other values for the bits that an `and` finds clear already.
fn mask_for(cx: &Cx, op: BinOp, other: Value, bits: u64) -> Option<BitMask> {
    let size = size_of(cx, other);
    let live = low_bits(if op == BinOp::And { cx.forms.of(cx.func, other).set_bits(size.bits()) } else { 64 });
    [bits, bits & live, bits | !live].into_iter().find_map(|bits| BitMask::new(bits, size))
}

/// An `or` of parts that do not overlap, as `extr`, `bfi`, `bfxil`, or an addition that extends.
fn try_merge(cx: &mut Cx, inst: Value, [a, b]: [Value; 2]) -> bool {
    let (size, bits) = (size_of(cx, inst), cx.func.ty(inst).bits());
    for [x, y] in [[a, b], [b, a]].into_iter().filter(|_| bits >= 32) {
        if let (Some((high, left)), Some((low, lsb))) = (as_shift(cx, x, BinOp::Shl), as_shift(cx, y, BinOp::LShr))
            && u32::from(left + lsb) == bits
        {
            let (high, low) = (cx.reg(high), cx.reg(low));
            into_result(cx, |to| Inst::Funnel { size, to, high, low, lsb });
            return true;
        }
        if let Some((into, field)) = insertion(cx, x, y) {
            let (into, from) = (cx.reg(into), cx.reg(field.source));
            into_result(cx, |to| Inst::Insert { size, to, into, from, field: field.bits() });
            return true;
        }
    }
    let is_sum = bits >= 32 && cx.func.flags(inst).contains(Flags::DISJOINT) && cx.func.as_const(b).is_none();
    let adds = is_sum && [a, b].iter().any(|&it| operands::extended(cx, it).is_some());
    if adds {
        add(cx, size, [a, b]);
    }
    adds
}

/// For `rest | part`: what to insert a field into, and the field, if that saves an instruction.
fn insertion(cx: &Cx, rest: Value, part: Value) -> Option<(Value, Field)> {
    let (func, bits) = (cx.func, cx.func.ty(rest).bits());
    let mut field = cx.can_fold(part).then(|| field_of(cx, part)).flatten()?;
    let form = cx.forms.of(func, field.source);
    if field.signed || field.lsb > 0 && field.shift > 0 || field.lsb + field.width > bits {
        return None;
    }
    let is_plain_shift =
        form.extends(Extension::Zero, field.lsb + field.width, bits) || field.lsb + field.width + field.shift == bits;
    if let Some((whole, kept)) = as_binary_const(cx, rest, BinOp::And).filter(|_| cx.can_fold(rest)) {
        // The hole may be narrower than the field, if the source has no more bits than it.
        let hole = !kept & low_bits(bits);
        if field.lsb == 0 && form.extends(Extension::Zero, hole.count_ones(), bits) {
            field.width = field.width.min(hole.count_ones());
        }
        if field.width > 0 && hole == low_bits(field.width) << field.shift {
            return Some((whole, field));
        }
    }
    let is_below = cx.forms.of(func, rest).extends(Extension::Zero, field.shift, bits);
    (is_below && !is_plain_shift).then_some((rest, field))
}

fn shift(cx: &mut Cx, inst: Value, op: BinOp) {
    let ([value, amount], size, bits) = (cx.func.args_array(inst), size_of(cx, inst), cx.func.ty(inst).bits());
    if let Some(amount) = cx.func.as_const(amount).filter(|_| op == BinOp::RotR) {
        let (from, lsb) = (cx.reg(value), (amount % u64::from(bits)) as u8);
        return into_result(cx, |to| Inst::Funnel { size, to, high: from, low: from, lsb });
    }
    if fields::try_field(cx, inst) {
        return;
    }
    let (op, a) = match op {
        BinOp::Shl => (BinaryOp::Lsl, cx.reg(value)),
        BinOp::LShr => (BinaryOp::Lsr, fields::extended(cx, value, Extension::Zero)),
        BinOp::AShr => (BinaryOp::Asr, fields::extended(cx, value, Extension::Sign)),
        _ => (BinaryOp::Ror, cx.reg(value)),
    };
    let b = shift_amount(cx, amount, size);
    into_result(cx, |to| Inst::Binary { op, size, to, a, b });
}

/// A register whose low five or six bits are those of `amount`, which is all that a shift reads.
fn shift_amount(cx: &mut Cx, mut amount: Value, size: Size) -> Reg {
    let (func, read) = (cx.func, u64::from(size.bits() - 1));
    let low = |value: Value| func.as_const(value).map(|bits| bits & read);
    while func.block_of(amount).is_some() {
        let is_same = match func.op(amount) {
            Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc) => func.ty(func.arg(amount, 0)) != Type::I1,
            Op::Bin(BinOp::And) => low(func.arg(amount, 1)) == Some(read),
            Op::Bin(BinOp::Add) => low(func.arg(amount, 1)) == Some(0),
            _ => false,
        };
        if !is_same || !(func.has_one_use(amount) || cx.is_near(amount)) {
            break;
        }
        amount = func.arg(amount, 0);
    }
    // `64 - n` and `63 - n` need no constant.
    match as_binary(cx, amount, BinOp::Sub).filter(|_| cx.can_fold(amount)).map(|[whole, n]| (low(whole), n)) {
        Some((Some(whole), n)) if whole == 0 || whole == read => {
            let n = shift_amount(cx, n, size);
            into_temp(cx, |to| Inst::alu(if whole == 0 { AluOp::Sub } else { AluOp::Orn }, Size::W, to, ZR, n))
        }
        _ => cx.reg(amount),
    }
}

pub fn unary(cx: &mut Cx, inst: Value, op: UnOp) {
    let (from, size) = (cx.reg(cx.func.arg(inst, 0)), size_of(cx, inst));
    let op = match op {
        UnOp::LeadingZeros => UnaryOp::Clz,
        UnOp::BitReverse => UnaryOp::Rbit,
        UnOp::ByteSwap if cx.func.ty(inst) == Type::I16 => UnaryOp::Rev16,
        UnOp::ByteSwap => UnaryOp::Rev,
        UnOp::Abs => {
            cx.emit(Inst::alu(AluOp::Ands, size, ZR, from, from));
            return into_result(cx, |to| Inst::Select {
                op: SelectOp::Csneg,
                size,
                to,
                a: from,
                b: from,
                cond: Cond::Pl,
            });
        }
        UnOp::PopCount => {
            let [bits, counts, total] = [(); 3].map(|()| cx.temp(Class::Double));
            cx.emit(Inst::Convert { op: ConvertOp::FromBits, int: size, float: size, to: bits, from });
            cx.emit(Inst::Fixed { op: FixedOp::CountBits, to: counts, from: bits });
            cx.emit(Inst::Fixed { op: FixedOp::SumBytes, to: total, from: counts });
            return into_result(cx, |to| Inst::Convert {
                op: ConvertOp::ToBits,
                int: Size::W,
                float: Size::W,
                to,
                from: total,
            });
        }
        UnOp::TrailingZeros => unreachable!("legalisation reverses the bits"),
    };
    into_result(cx, |to| Inst::Unary { op, size, to, from });
}

/// `a ± b` into `to`, with the flags set, which may be all that is wanted.
pub fn with_flags(cx: &mut Cx, adds: bool, to: Reg, [a, b]: [Value; 2]) {
    let immediate = cx.func.as_const(b).and_then(Imm12::new).map(Operand::Imm);
    let (size, first, second) = (size_of(cx, a), cx.reg(a), immediate.unwrap_or_else(|| cx.reg(b).into()));
    cx.emit(Inst::alu(if adds { AluOp::Adds } else { AluOp::Subs }, size, to, first, second));
}

pub fn overflow_condition(op: BinOp, signed: bool) -> Cond {
    if signed { Cond::Vs } else { Cond::Hs.inverse_if(op == BinOp::Sub) }
}

pub fn overflow(cx: &mut Cx, inst: Value, op: BinOp, signed: bool) {
    let to = cx.part(0).unwrap_or(ZR);
    with_flags(cx, op == BinOp::Add, to, cx.func.args_array(inst));
    if let Some(to) = cx.part(1) {
        cx.emit(selects::cset(to, overflow_condition(op, signed)));
    }
}

pub fn wide(cx: &mut Cx, inst: Value, adds: bool) {
    let [a_low, a_high, b_low, b_high] = cx.func.args_array(inst);
    with_flags(cx, adds, cx.part(0).unwrap_or(ZR), [a_low, b_low]);
    if let Some(to) = cx.part(1) {
        let [a, b] = [a_high, b_high].map(|value| reg_or_zero(cx, value));
        cx.emit(Inst::Binary { op: if adds { BinaryOp::Adc } else { BinaryOp::Sbc }, size: Size::X, to, a, b });
    }
}
