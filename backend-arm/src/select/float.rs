//! Floating-point arithmetic and conversions.

use minicc_codegen::machine::{Class, Reg};
use minicc_ir::target::Arch;
use minicc_ir::{Cast, FloatOp, Op as Ir, Type, Value};

use super::{Cx, emit_with, optimises_size};
use crate::inst::*;

fn folded(cx: &Cx, value: Value, op: FloatOp) -> Option<Value> {
    (cx.func.op(value) == Ir::Float(op) && cx.can_fold(value)).then_some(value)
}

/// The value without its sign change, and whether it had one.
fn unsigned(cx: &Cx, value: Value) -> (Value, bool) {
    folded(cx, value, FloatOp::Neg).map_or((value, false), |negation| (cx.func.arg(negation, 0), true))
}

pub fn arithmetic(cx: &mut Cx, rd: Reg, inst: Value, op: FloatOp) -> Inst {
    use FloatBinaryOp::*;
    let (func, target) = (cx.func, cx.machine.target);
    let (args, double) = (func.args(inst), func.ty(inst) == Type::F64);
    // `vmla` rounds as the two instructions do, but on Cortex-M it is slower than they are.
    let accumulates = target.arch == Arch::ThumbV7a || optimises_size(cx);
    let product = |index: usize| folded(cx, args[index], FloatOp::Mul).filter(|_| accumulates);
    let unary = |cx: &mut Cx, op| Op::FloatUnary { op, double, rd, rm: cx.reg(args[0]) }.into();
    let (op, [a, b], addend) = match op {
        FloatOp::Abs => return unary(cx, FloatUnaryOp::Abs),
        FloatOp::Sqrt => return unary(cx, FloatUnaryOp::Sqrt),
        FloatOp::Neg => match folded(cx, args[0], FloatOp::Mul) {
            Some(product) => (Nmul, func.args_array(product), None),
            None => return unary(cx, FloatUnaryOp::Neg),
        },
        FloatOp::Add | FloatOp::Sub => match (op == FloatOp::Add, product(0), product(1)) {
            (adds, _, Some(product)) => (if adds { Mla } else { Mls }, func.args_array(product), Some(args[0])),
            (adds, Some(product), _) => (if adds { Mla } else { Nmls }, func.args_array(product), Some(args[1])),
            (adds, ..) => (if adds { Add } else { Sub }, [args[0], args[1]], None),
        },
        FloatOp::Mul => (Mul, [args[0], args[1]], None),
        FloatOp::Div => (Div, [args[0], args[1]], None),
        FloatOp::MulAdd => {
            let ((a, negates_a), (b, negates_b)) = (unsigned(cx, args[0]), unsigned(cx, args[1]));
            let (form, addend) = match unsigned(cx, args[2]) {
                _ if negates_a != negates_b => (1, args[2]),
                (subtrahend, true) => (2, subtrahend),
                _ => (0, args[2]),
            };
            let forms = if target.has_fused_multiply_add(func.ty(inst)) { [Fma, Fms, Fnms] } else { [Mla, Mls, Nmls] };
            (forms[form], [a, b], Some(addend))
        }
        FloatOp::Min | FloatOp::Max | FloatOp::CopySign => unreachable!("{op:?} is not left after legalisation"),
    };
    Op::FloatBinary { op, double, rd, rn: cx.reg(a), rm: cx.reg(b), addend: addend.map(|addend| cx.reg(addend)) }.into()
}

pub fn cast(cx: &mut Cx, rd: Reg, inst: Value, cast: Cast) -> Inst {
    use ConvertOp::*;
    let source = cx.func.arg(inst, 0);
    let (rm, to) = (cx.reg(source), cx.func.ty(inst));
    let has_double = usize::from(to == Type::F64 || cx.func.ty(source) == Type::F64);
    let op = match cast {
        Cast::Bitcast if to == Type::F32 => return Op::MoveSingle { to_core: false, core: rm, float: rd }.into(),
        Cast::Bitcast => return Op::MoveSingle { to_core: true, core: rd, float: rm }.into(),
        Cast::FpExt => SingleToDouble,
        Cast::FpTrunc => DoubleToSingle,
        Cast::SiToFp => [SignedToSingle, SignedToDouble][has_double],
        Cast::UiToFp => [UnsignedToSingle, UnsignedToDouble][has_double],
        Cast::FpToSi => [SingleToSigned, DoubleToSigned][has_double],
        Cast::FpToUi => [SingleToUnsigned, DoubleToUnsigned][has_double],
        _ => unreachable!("{cast:?} involves no float"),
    };
    if to.is_int() {
        let float = emit_with(cx, Class::Single, |_, rd| Op::Convert { op, rd, rm }.into());
        return Op::MoveSingle { to_core: true, core: rd, float }.into();
    }
    let rm = match cx.func.ty(source).is_int() {
        true => emit_with(cx, Class::Single, |_, float| Op::MoveSingle { to_core: false, core: rm, float }.into()),
        false => rm,
    };
    Op::Convert { op, rd, rm }.into()
}
