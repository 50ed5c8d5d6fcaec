//! Vector operations, with the widening, accumulating and narrowing forms that NEON has of them.

use minicc_codegen::machine::{Class, Instruction, Reg};
use minicc_ir::vector::{self, ExactOp, Shuffle, VectorOp};
use minicc_ir::{BinOp, Cast, FloatOp, FloatPred, IntPred, Op, Type, UnOp, Value};

use super::{Cx, float, into_result};
use crate::inst::*;

/// How far back `ld2` and its kin are counted, to give each other registers than its neighbours.
const NEIGHBOURHOOD: usize = 256;

/// An instruction whose operands are still values.
#[derive(Clone, Copy)]
struct Choice {
    neon: Neon,
    into: Option<Value>,
    a: Value,
    b: Option<Value>,
}

impl Choice {
    fn new(op: NeonOp, lanes: Lanes, a: Value) -> Self {
        Self { neon: Neon::new(op, lanes, Reg::PENDING, Reg::PENDING), into: None, a, b: None }
    }

    fn and(self, b: Value) -> Self {
        Self { b: Some(b), ..self }
    }

    fn onto(self, into: Value) -> Self {
        Self { into: Some(into), ..self }
    }

    fn signed(self, is_signed: bool) -> Self {
        Self { neon: Neon { is_signed, ..self.neon }, ..self }
    }

    fn high(self, is_high: bool) -> Self {
        Self { neon: Neon { is_high, ..self.neon }, ..self }
    }

    fn by(self, immediate: u8) -> Self {
        Self { neon: Neon { immediate, ..self.neon }, ..self }
    }

    fn with_op(self, op: NeonOp) -> Self {
        Self { neon: Neon { op, ..self.neon }, ..self }
    }

    fn resolve(self, cx: &mut Cx, to: Reg) -> Neon {
        let [into, b] = [self.into, self.b].map(|value| value.map(|value| cx.reg(value)));
        Neon { to, into, a: cx.reg(self.a), b, ..self.neon }
    }

    fn into_temp(self, cx: &mut Cx) -> Reg {
        let temp = cx.temp(Class::Quad);
        let neon = self.resolve(cx, temp);
        cx.emit(Inst::Neon(neon));
        temp
    }
}

pub fn constant(cx: &mut Cx, bits: u128) -> Reg {
    let (to, halves) = (Reg::PENDING, [bits as u64, (bits >> 64) as u64]);
    match VectorImm::new(halves[0]).filter(|_| halves[0] == halves[1]) {
        Some(value) => cx.recipe(Class::Quad, 1, Inst::FillVector { to, value }),
        None => cx.recipe(Class::Quad, vector_constant_cost(halves), Inst::Pseudo(Pseudo::Vector { to, halves })),
    }
}

pub fn splat(cx: &mut Cx, inst: Value) {
    let (lane, ty, to) = (cx.func.arg(inst, 0), cx.func.ty(inst), cx.result());
    if let Some(lane) = cx.func.as_const(lane) {
        let filled = constant(cx, vector::splat(ty, lane));
        return cx.alias(to, filled);
    }
    let from = cx.reg(lane);
    cx.emit(Inst::Neon(Neon::new(NeonOp::Dup, Lanes::of(ty), to, from)));
}

/// The instruction that makes a vector of a load, if the load can go straight there.
pub fn loaded_vector(cx: &Cx, load: Value) -> Option<Value> {
    let is_foldable = cx.func.has_one_use(load) && matches!(cx.func.op(load), Op::Load(access) if access.is_plain());
    cx.func.users(load).next().filter(|&user| is_foldable && cx.func.op(user) == Op::Vector(VectorOp::FromScalar))
}

pub fn operation(cx: &mut Cx, inst: Value, op: VectorOp) {
    let (func, a) = (cx.func, cx.func.arg(inst, 0));
    if op.touches_memory() {
        return fields(cx, inst, op);
    }
    let (lanes, to, b) = (Lanes::of(func.ty(a)), cx.result(), func.args(inst).get(1).copied());
    let plain = |op| Choice { b, ..Choice::new(op, lanes, a) };
    let finished = |op, from| Neon::new(op, lanes, to, from);
    let choice = match op {
        VectorOp::Bin(BinOp::Mul) if lanes.0 == 3 && long(cx, NeonOp::Mull, func.args_array(inst)).is_none() => {
            return multiply_words(cx, inst);
        }
        VectorOp::Bin(op) => binary(cx, op, func.args_array(inst)),
        VectorOp::Exact { op, signed } => {
            use NeonOp::*;
            plain([Qadd, Qsub, Abd, Hadd, Rhadd, Shl][op as usize]).signed(signed)
        }
        VectorOp::Shift(BinOp::Shl, amount) => match half(cx, a).filter(|it| u32::from(amount) <= it.lanes.bits()) {
            Some(it) if u32::from(amount) == it.lanes.bits() => it.choice(NeonOp::ShllFull).by(amount),
            Some(it) => it.choice(NeonOp::Shll).by(amount),
            None => plain(NeonOp::ShlBy).by(amount),
        },
        VectorOp::Shift(op, amount) => plain(NeonOp::Shr).signed(op == BinOp::AShr).by(amount),
        VectorOp::Un(UnOp::Abs) => plain(NeonOp::Abs),
        VectorOp::Un(UnOp::PopCount) => plain(NeonOp::Cnt),
        VectorOp::Un(UnOp::BitReverse) => plain(NeonOp::Rbit),
        VectorOp::Un(UnOp::ByteSwap) => {
            Choice::new([NeonOp::Rev16, NeonOp::Rev32, NeonOp::Rev64][usize::from(lanes.0) - 1], Lanes(0), a)
        }
        VectorOp::Un(_) => plain(NeonOp::Clz),
        VectorOp::Compare(pred) => compare(cx, pred, func.args_array(inst)),
        VectorOp::FloatCompare(FloatPred::Oeq) => plain(NeonOp::Fcmeq),
        VectorOp::FloatCompare(pred) => plain(if pred == FloatPred::Ogt { NeonOp::Fcmgt } else { NeonOp::Fcmge }),
        VectorOp::Float(FloatOp::MulAdd) => plain(NeonOp::Fmla).onto(func.arg(inst, 2)),
        VectorOp::Float(op) => plain(match op {
            FloatOp::Add => NeonOp::Fadd,
            FloatOp::Sub => NeonOp::Fsub,
            FloatOp::Mul => NeonOp::Fmul,
            FloatOp::Div => NeonOp::Fdiv,
            FloatOp::Min => NeonOp::Fminnm,
            FloatOp::Max => NeonOp::Fmaxnm,
            FloatOp::Neg => NeonOp::Fneg,
            FloatOp::Abs => NeonOp::Fabs,
            _ => NeonOp::Fsqrt,
        }),
        VectorOp::Convert(cast @ (Cast::SiToFp | Cast::UiToFp)) => plain(NeonOp::ToFloat).signed(cast == Cast::SiToFp),
        VectorOp::Convert(cast) => plain(NeonOp::ToInteger).signed(cast == Cast::FpToSi),
        VectorOp::Widen { signed, high } => match (as_vector(cx, a), func.args(a)) {
            (Some(VectorOp::Exact { op: ExactOp::Distance, signed: is_signed }), &[x, y])
                if !signed && cx.is_near(a) =>
            {
                Choice::new(NeonOp::Abdl, lanes, x).and(y).signed(is_signed).high(high)
            }
            _ => plain(NeonOp::Shll).signed(signed).high(high),
        },
        VectorOp::AddPairs { signed } => plain(NeonOp::Addlp).signed(signed),
        VectorOp::Shuffle(Shuffle::Zip { high }) => plain(if high { NeonOp::Zip2 } else { NeonOp::Zip1 }),
        VectorOp::Shuffle(Shuffle::Unzip { odd }) => match narrowings(cx, odd, func.args_array(inst)) {
            Some((low, None)) => low,
            Some((low, Some(high))) => {
                let into = Some(low.into_temp(cx));
                let neon = Neon { into, ..high.high(true).resolve(cx, to) };
                return cx.emit(Inst::Neon(neon));
            }
            None => plain(if odd { NeonOp::Uzp2 } else { NeonOp::Uzp1 }),
        },
        VectorOp::Shuffle(Shuffle::Slide(first)) => plain(NeonOp::Ext).by(first << lanes.0),
        VectorOp::Shuffle(Shuffle::Reverse) => {
            let halves = if lanes.0 == 3 { cx.reg(a) } else { Choice::new(NeonOp::Rev64, lanes, a).into_temp(cx) };
            return cx.emit(Inst::Neon(Neon { b: Some(halves), immediate: 8, ..finished(NeonOp::Ext, halves) }));
        }
        VectorOp::Lookup => plain(NeonOp::Tbl),
        VectorOp::Lane(lane) => plain(NeonOp::Umov).by(lane),
        VectorOp::Reduce(op) => {
            let across = match op.picks_first_when() {
                Some(pred) => plain(if pred.is_less() { NeonOp::Minv } else { NeonOp::Maxv }).signed(pred.is_signed()),
                None => plain(NeonOp::Addv),
            };
            let total = across.into_temp(cx);
            return cx.emit(Inst::Neon(finished(NeonOp::Umov, total)));
        }
        VectorOp::FromScalar => {
            let (from, class) = (cx.reg(a), if func.ty(a) == Type::I32 { Class::Single } else { Class::Double });
            if loaded_vector(cx, a).is_none() {
                into_result(cx, |to| Inst::copy(class, to, from));
            }
            return;
        }
        VectorOp::Reinterpret | VectorOp::LoadFields { .. } | VectorOp::StoreFields => {
            let same = cx.reg(a);
            return cx.alias(to, same);
        }
    };
    let neon = choice.resolve(cx, to);
    cx.emit(Inst::Neon(neon));
}

/// NEON cannot multiply 64-bit lanes.
fn multiply_words(cx: &mut Cx, inst: Value) {
    let operands = cx.func.args_array(inst).map(|value| cx.reg(value));
    let products = [false, true].map(|is_high| {
        let [a, b] = operands.map(|from| super::into_temp(cx, |to| float::half(to, from, is_high)));
        super::into_temp(cx, |to| Inst::Multiply { op: MultiplyOp::Madd, size: Size::X, to, a, b, sum: ZR })
    });
    float::join_halves(cx, products);
}

fn fields(cx: &mut Cx, inst: Value, op: VectorOp) {
    let func = cx.func;
    let (base, moved) = match cx.writeback().map(|writeback| cx.writeback_regs(writeback)) {
        Some((base, moved)) => (base, Some(moved)),
        None => (cx.reg(func.arg(inst, 0)), None),
    };
    let (ty, regs) = match op {
        VectorOp::LoadFields { count, ty } => (ty, (0..count).map(|at| cx.output(at.into(), Class::Quad)).collect()),
        _ => (func.ty(func.arg(inst, 1)), func.args(inst)[1..].iter().map(|&field| cx.reg(field)).collect()),
    };
    // A field that is stored as it was loaded can stay where it is.
    let is_kept = |&(field, place): &(&Value, u32)| func.op(*field) == Op::Extract(place);
    let model = func.args(inst)[1..].iter().zip(0..).find(is_kept).map_or(inst, |(&field, _)| func.arg(field, 0));
    let earlier = std::iter::successors(func.prev_inst(model), |&inst| func.prev_inst(inst)).take(NEIGHBOURHOOD);
    let turn = earlier.filter(|&inst| as_vector(cx, inst).is_some_and(VectorOp::touches_memory)).count();
    let (is_load, first) = (op != VectorOp::StoreFields, 28 - 4 * (turn % 4) as u8);
    cx.emit(Inst::Fields(Box::new(Fields { is_load, lanes: Lanes::of(ty), regs, first, base, moved })));
}

fn as_vector(cx: &Cx, value: Value) -> Option<VectorOp> {
    if let Op::Vector(op) = cx.func.op(value) { Some(op) } else { None }
}

/// The operands of `value`, if it is this operation and nothing else needs it.
fn folded(cx: &Cx, value: Value, op: BinOp) -> Option<[Value; 2]> {
    (as_vector(cx, value) == Some(VectorOp::Bin(op)) && cx.can_fold(value)).then(|| cx.func.args_array(value))
}

/// What every lane of a constant holds.
fn as_splat(cx: &Cx, value: Value) -> Option<u64> {
    vector::as_splat(cx.func.ty(value), cx.func.as_wide_const(value)?)
}

fn is_ones(cx: &Cx, value: Value) -> bool {
    cx.func.as_wide_const(value) == Some(u128::MAX)
}

fn as_not(cx: &Cx, value: Value) -> Option<Value> {
    let is_not = as_vector(cx, value) == Some(VectorOp::Bin(BinOp::Xor)) && is_ones(cx, cx.func.arg(value, 1));
    is_not.then(|| cx.func.arg(value, 0))
}

/// Half of a vector, which an instruction can widen as it reads it.
#[derive(Clone, Copy)]
struct Half {
    whole: Value,
    lanes: Lanes,
    signed: bool,
    /// `None` if the two halves are the same.
    high: Option<bool>,
}

impl Half {
    fn choice(self, op: NeonOp) -> Choice {
        Choice::new(op, self.lanes, self.whole).signed(self.signed).high(self.high == Some(true))
    }
}

fn half(cx: &Cx, value: Value) -> Option<Half> {
    let Some(VectorOp::Widen { signed, high }) = as_vector(cx, value) else { return None };
    let whole = cx.func.arg(value, 0);
    let is_uniform = cx.func.op(whole) == Op::Splat || as_splat(cx, whole).is_some();
    Some(Half { whole, lanes: Lanes::of(cx.func.ty(whole)), signed, high: (!is_uniform).then_some(high) })
}

/// An operation on two widened halves.
fn long(cx: &Cx, op: NeonOp, [a, b]: [Value; 2]) -> Option<Choice> {
    let (a, b) = (half(cx, a)?, half(cx, b)?);
    let agree = a.signed == b.signed && a.high.zip(b.high).is_none_or(|(a, b)| a == b);
    agree.then(|| Half { high: a.high.or(b.high), ..a }.choice(op).and(b.whole))
}

fn binary(cx: &Cx, op: BinOp, [a, b]: [Value; 2]) -> Choice {
    let lanes = Lanes::of(cx.func.ty(a));
    let plain = |op| Choice::new(op, lanes, a).and(b);
    let either = |form: &dyn Fn(Value, Value) -> Option<Choice>| form(a, b).or_else(|| form(b, a));
    let wide = |op, a, b| half(cx, b).map(|it| Choice { a, ..it.choice(op).and(it.whole) });
    let inverted = |op, a, b| as_not(cx, b).map(|b| Choice::new(op, lanes, a).and(b));
    match op {
        BinOp::Add => either(&|sum, term| accumulation(cx, sum, term, false))
            .or_else(|| long(cx, NeonOp::Addl, [a, b]))
            .or_else(|| either(&|a, b| wide(NeonOp::Addw, a, b)))
            .unwrap_or(plain(NeonOp::Add)),
        BinOp::Sub if as_splat(cx, a) == Some(0) => Choice::new(NeonOp::Neg, lanes, b),
        BinOp::Sub => accumulation(cx, a, b, true)
            .or_else(|| long(cx, NeonOp::Subl, [a, b]))
            .or_else(|| wide(NeonOp::Subw, a, b))
            .unwrap_or(plain(NeonOp::Sub)),
        BinOp::Mul => long(cx, NeonOp::Mull, [a, b]).unwrap_or(plain(NeonOp::Mul)),
        BinOp::And => either(&|a, b| inverted(NeonOp::Bic, a, b)).unwrap_or(plain(NeonOp::And)),
        BinOp::Or => either(&|a, b| inverted(NeonOp::Orn, a, b)).unwrap_or(plain(NeonOp::Orr)),
        BinOp::Xor if is_ones(cx, b) => any_bits(cx, a).unwrap_or(Choice::new(NeonOp::Mvn, lanes, a)),
        BinOp::Xor => blend(cx, a, b).unwrap_or(plain(NeonOp::Eor)),
        BinOp::UMin | BinOp::SMin => plain(NeonOp::Min).signed(op == BinOp::SMin),
        _ => plain(NeonOp::Max).signed(op == BinOp::SMax),
    }
}

/// `sum ± term` as one instruction that computes the term too.
fn accumulation(cx: &Cx, sum: Value, term: Value, subtracts: bool) -> Option<Choice> {
    let op = as_vector(cx, term).filter(|_| cx.can_fold(term))?;
    let a = cx.func.arg(term, 0);
    let plain = |op| Choice { b: cx.func.args(term).get(1).copied(), ..Choice::new(op, Lanes::of(cx.func.ty(a)), a) };
    let choice = match op {
        VectorOp::Bin(BinOp::Mul) => {
            let [same, widening] = if subtracts { [NeonOp::Mls, NeonOp::Mlsl] } else { [NeonOp::Mla, NeonOp::Mlal] };
            long(cx, widening, cx.func.args_array(term)).or((cx.func.ty(a) != Type::V2I64).then(|| plain(same)))?
        }
        _ if subtracts => return None,
        VectorOp::AddPairs { signed } => plain(NeonOp::Adalp).signed(signed),
        VectorOp::Exact { op: ExactOp::Distance, signed } => plain(NeonOp::Aba).signed(signed),
        VectorOp::Shift(op, amount) if op != BinOp::Shl => plain(NeonOp::Sra).signed(op == BinOp::AShr).by(amount),
        _ => return None,
    };
    Some(choice.onto(sum))
}

/// `no ^ (mask & (yes ^ no))`, in the form that overwrites an operand that is not needed again.
fn blend(cx: &Cx, no: Value, masked: Value) -> Option<Choice> {
    let [mask, difference] = folded(cx, masked, BinOp::And)?;
    let is_difference = as_vector(cx, difference) == Some(VectorOp::Bin(BinOp::Xor));
    let [yes, _] = is_difference.then(|| cx.func.args_array(difference)).filter(|&[_, other]| other == no)?;
    let ends_here = |value, uses| cx.func.use_count(value) == uses && cx.is_near(value);
    let choice = |op, a, b, into| Choice::new(op, Lanes(0), a).and(b).onto(into);
    Some(match () {
        () if ends_here(no, 2) => choice(NeonOp::Bit, yes, mask, no),
        () if ends_here(mask, 1) => choice(NeonOp::Bsl, yes, no, mask),
        () if ends_here(yes, 1) || !cx.is_near(no) => choice(NeonOp::Bif, no, mask, yes),
        () => choice(NeonOp::Bit, yes, mask, no),
    })
}

/// The opposite of `x == 0`, as a test of bits.
fn any_bits(cx: &Cx, equal: Value) -> Option<Choice> {
    let is_test = as_vector(cx, equal) == Some(VectorOp::Compare(IntPred::Eq)) && cx.can_fold(equal);
    let x = (is_test && as_splat(cx, cx.func.arg(equal, 1)) == Some(0)).then(|| cx.func.arg(equal, 0))?;
    let [a, b] = folded(cx, x, BinOp::And).unwrap_or([x, x]);
    Some(Choice::new(NeonOp::Cmtst, Lanes::of(cx.func.ty(x)), a).and(b))
}

fn compare(cx: &Cx, pred: IntPred, [a, b]: [Value; 2]) -> Choice {
    let on = |op, a| Choice::new(op, Lanes::of(cx.func.ty(a)), a);
    let is_zero = as_splat(cx, b) == Some(0);
    match pred {
        IntPred::Eq if is_zero => on(NeonOp::Zero, a),
        IntPred::Sgt if is_zero => on(NeonOp::Positive, a),
        IntPred::Sle if is_zero => on(NeonOp::NotPositive, a),
        IntPred::Slt if is_zero => on(NeonOp::Negative, a),
        IntPred::Sge if is_zero => on(NeonOp::NotNegative, a),
        IntPred::Sgt if is_ones(cx, b) => on(NeonOp::NotNegative, a),
        _ if pred.is_less() => compare(cx, pred.swapped(), [b, a]),
        IntPred::Sgt => on(NeonOp::Cmgt, a).and(b),
        IntPred::Sge => on(NeonOp::Cmge, a).and(b),
        IntPred::Ugt => on(NeonOp::Cmhi, a).and(b),
        IntPred::Uge => on(NeonOp::Cmhs, a).and(b),
        _ => on(NeonOp::Cmeq, a).and(b),
    }
}

/// An `Unzip` of wider lanes as an instruction for each half, if they absorb other work. An upper half of zeros needs
/// none.
fn narrowings(cx: &Cx, odd: bool, [a, b]: [Value; 2]) -> Option<(Choice, Option<Choice>)> {
    let lanes = Lanes::of(cx.func.ty(a));
    let narrowing = |value| {
        let wide = (as_vector(cx, value) == Some(VectorOp::Reinterpret)).then(|| cx.func.arg(value, 0))?;
        let is_double = cx.func.ty(wide).lane().bits() == 2 * lanes.bits() && cx.func.has_one_use(value);
        match is_double.then_some(odd)? {
            true => folded(cx, wide, BinOp::Add).map(|[x, y]| Choice::new(NeonOp::Addhn, lanes, x).and(y)),
            false => Some(narrowing(cx, lanes, wide)),
        }
    };
    let low = narrowing(a)?;
    if as_splat(cx, b) == Some(0) {
        return Some((low, None));
    }
    let high = narrowing(b)?;
    (low.neon.op != NeonOp::Xtn && high.neon.op != NeonOp::Xtn).then_some((low, Some(high)))
}

/// The instruction that truncates `wide` to these lanes, with any clamp and right shift that it can do as well.
fn narrowing(cx: &Cx, lanes: Lanes, wide: Value) -> Choice {
    let (wide_ty, top) = (cx.func.ty(wide).lane(), minicc_ir::low_bits(lanes.bits()));
    let limited = |value, op, limit: u64| {
        folded(cx, value, op).filter(|&[_, b]| as_splat(cx, b) == Some(limit & wide_ty.mask())).map(|[x, _]| x)
    };
    let clamped = |min, least: u64, most: u64| {
        let raised_first = limited(wide, min, most).and_then(|x| limited(x, BinOp::SMax, least));
        raised_first.or_else(|| limited(limited(wide, BinOp::SMax, least)?, BinOp::SMin, most))
    };
    let (x, op, shifting, shift) = if let Some(x) = clamped(BinOp::SMin, !(top >> 1), top >> 1) {
        (x, NeonOp::Qxtn, NeonOp::Qshrn, Some(BinOp::AShr))
    } else if let Some(x) = clamped(BinOp::SMin, 0, top).or_else(|| clamped(BinOp::UMin, 0, top)) {
        (x, NeonOp::Sqxtun, NeonOp::Sqshrun, Some(BinOp::AShr))
    } else if let Some(x) = limited(wide, BinOp::UMin, top) {
        (x, NeonOp::Qxtn, NeonOp::Qshrn, Some(BinOp::LShr))
    } else {
        (wide, NeonOp::Xtn, NeonOp::Shrn, None)
    };
    let unshifted = Choice::new(op, lanes, x).signed(shift == Some(BinOp::AShr));
    let Some(VectorOp::Shift(kind, amount)) = as_vector(cx, x) else { return unshifted };
    if kind == BinOp::Shl || shift.is_some_and(|it| it != kind) || u32::from(amount) > lanes.bits() || !cx.can_fold(x) {
        return unshifted;
    }
    let shifted = Choice { a: cx.func.arg(x, 0), ..unshifted.with_op(shifting).by(amount) };
    // The carry that `rshrn` keeps is above the bits that it gives.
    match folded(cx, shifted.a, BinOp::Add) {
        Some([a, half]) if shift.is_none() && as_splat(cx, half) == Some(1 << (amount - 1)) => {
            Choice { a, ..shifted.with_op(NeonOp::Rshrn) }
        }
        _ => shifted,
    }
}
