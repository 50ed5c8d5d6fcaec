//! Products, and the sums that they fold into.

use minicc_codegen::machine::{Class, Reg};
use minicc_ir::lowered::Lowered;
use minicc_ir::{BinOp, Op as Ir, Value};

use super::field::Field;
use super::{Cx, constant, either_order, foldable_binary, results};
use crate::inst::*;

/// How one shifted addition or subtraction multiplies by the constant.
fn by_shifting(factor: u32) -> Option<(AluOp, Shift)> {
    let ways = [
        (AluOp::Add, factor.wrapping_sub(1)),
        (AluOp::Rsb, factor.wrapping_add(1)),
        (AluOp::Sub, 1u32.wrapping_sub(factor)),
    ];
    ways.into_iter().find(|(_, power)| power.is_power_of_two()).map(|(op, power)| (op, Shift::left(power.ilog2())))
}

/// For two signed halfwords, of which one would need extending: their registers, and which halves, as a number.
fn halfwords(cx: &mut Cx, operands: [Value; 2]) -> Option<([Reg; 2], usize)> {
    let half = |value| match Field::folded(cx, value) {
        Some(Field { source, lsb: lsb @ (0 | 16), width: 16, signed: true, .. }) => Some((source, lsb == 16)),
        _ => (cx.forms.of(cx.func, value).signed_bits <= 16).then_some((value, false)),
    };
    let [first, second] = [half(operands[0])?, half(operands[1])?];
    (cx.machine.target.has_dsp() && [first.0, second.0] != operands)
        .then(|| ([cx.reg(first.0), cx.reg(second.0)], 2 * usize::from(first.1) + usize::from(second.1)))
}

pub fn multiply(cx: &mut Cx, rd: Reg, a: Value, b: Value) -> Inst {
    use ProductOp::*;
    if let Some(([rn, rm], halves)) = halfwords(cx, [a, b]) {
        return Op::Product { op: [Smulbb, Smulbt, Smultb, Smultt][halves], rd, rn, rm }.into();
    }
    let rn = cx.reg(a);
    match constant(cx, b).map(|factor| (factor, by_shifting(factor))) {
        Some((factor, _)) if factor.is_power_of_two() => Inst::mov(rd, Operand::Reg(rn, Shift::left(factor.ilog2()))),
        Some((_, Some((op, shift)))) => Inst::alu(op, rd, rn, Operand::Reg(rn, shift)),
        _ => Op::Product { op: Mul, rd, rn, rm: cx.reg(b) }.into(),
    }
}

/// The factors of a product that is best folded into a sum.
fn factors(cx: &Cx, product: Value) -> Option<[Value; 2]> {
    let is_cheap = |factor: u32| factor.is_power_of_two() || by_shifting(factor).is_some();
    foldable_binary(cx, product, BinOp::Mul).filter(|&[_, b]| !constant(cx, b).is_some_and(is_cheap))
}

/// `addend + a * b`
pub fn accumulate(cx: &mut Cx, rd: Reg, addend: Value, product: Value) -> Option<Inst> {
    use AccumulateOp::*;
    let high = foldable_binary(cx, product, BinOp::SMulHigh).filter(|_| cx.machine.target.has_dsp());
    let (op, [rn, rm]) = match high {
        Some(operands) => (Smmla, operands.map(|operand| cx.reg(operand))),
        None => {
            let operands = factors(cx, product)?;
            match halfwords(cx, operands) {
                Some((regs, halves)) => ([Smlabb, Smlabt, Smlatb, Smlatt][halves], regs),
                None => (Mla, operands.map(|operand| cx.reg(operand))),
            }
        }
    };
    Some(Op::Accumulate { op, rd, rn, rm, addend: cx.reg(addend) }.into())
}

/// `minuend - a * b`
pub fn subtract_product(cx: &mut Cx, rd: Reg, minuend: Value, product: Value) -> Option<Inst> {
    let [rn, rm] = factors(cx, product)?.map(|factor| cx.reg(factor));
    Some(Op::Accumulate { op: AccumulateOp::Mls, rd, rn, rm, addend: cx.reg(minuend) }.into())
}

fn long(cx: &mut Cx, results: [Reg; 2], [a, b]: [Value; 2], signed: bool) -> Inst {
    let op = if signed { LongOp::Smull } else { LongOp::Umull };
    Op::Long { op, results, rn: cx.reg(a), rm: cx.reg(b), addends: None }.into()
}

pub fn high(cx: &mut Cx, rd: Reg, a: Value, b: Value, signed: bool) -> Inst {
    if signed && cx.machine.target.has_dsp() {
        return Op::Product { op: ProductOp::Smmul, rd, rn: cx.reg(a), rm: cx.reg(b) }.into();
    }
    let unused = cx.temp(Class::General);
    long(cx, [unused, rd], [a, b], signed)
}

pub fn wide(cx: &mut Cx, inst: Value, signed: bool) {
    let (results, [a, b]) = (results(cx), cx.func.args_array(inst));
    let product = match cx.part(0) {
        Some(_) => long(cx, results, [a, b], signed),
        None => high(cx, results[1], a, b, signed),
    };
    cx.emit(product);
}

/// The instruction whose two words these are, if nothing else uses them.
fn foldable_pair(cx: &Cx, words: [Value; 2]) -> Option<(Value, Lowered)> {
    let func = cx.func;
    let source = |index: usize| {
        let is_word = func.op(words[index]) == Ir::Extract(index as u32) && func.has_one_use(words[index]);
        is_word.then(|| func.arg(words[index], 0))
    };
    let tuple = source(0).filter(|&tuple| source(1) == Some(tuple) && cx.is_near(tuple))?;
    if let Ir::Lowered(op) = func.op(tuple) { Some((tuple, op)) } else { None }
}

/// The factors and the addend of `a * b + zext(c)`.
fn unsigned_multiply_add(cx: &Cx, sum: Value) -> Option<(Value, Value)> {
    let [x_low, x_high, y_low, y_high] = cx.func.args_array(sum);
    [([x_low, x_high], y_low, y_high), ([y_low, y_high], x_low, x_high)].into_iter().find_map(|(product, low, high)| {
        let (product, op) = foldable_pair(cx, product)?;
        (op == Lowered::WideMul { signed: false } && constant(cx, high) == Some(0)).then_some((product, low))
    })
}

/// Emits `x + y` as `umlal`, `smlal` or `umaal`, if either is a product, and says whether it did.
pub fn wide_accumulate(cx: &mut Cx, results: [Reg; 2], x: [Value; 2], y: [Value; 2]) -> bool {
    let form = |(first, second): ([Value; 2], [Value; 2])| match foldable_pair(cx, first)? {
        (product, Lowered::WideMul { signed }) => {
            Some((if signed { LongOp::Smlal } else { LongOp::Umlal }, product, second))
        }
        (sum, Lowered::WideAdd) if cx.machine.target.has_dsp() && constant(cx, second[1]) == Some(0) => {
            unsigned_multiply_add(cx, sum).map(|(product, addend)| (LongOp::Umaal, product, [addend, second[0]]))
        }
        _ => None,
    };
    let Some((op, product, addends)) = either_order([x, y]).into_iter().find_map(form) else { return false };
    let ([rn, rm], addends) =
        (cx.func.args_array(product).map(|factor| cx.reg(factor)), addends.map(|word| cx.reg(word)));
    cx.emit(Op::Long { op, results, rn, rm, addends: Some(addends) }.into());
    true
}
