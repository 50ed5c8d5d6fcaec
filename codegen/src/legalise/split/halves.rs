//! Arithmetic on double words that are held as two words. Whatever a constant half makes needless is left out.

use minicc_ir::lowered::Lowered;
use minicc_ir::{BinOp, Builder, Flags, Function, IntPred, Op, Type, Value};

use crate::legalise::{Machine, upper_bound};

/// The low word, then the high word.
pub type Pair = [Value; 2];

pub struct Halves<'f> {
    pub b: Builder<'f>,
    pub machine: Machine,
}

impl Halves<'_> {
    fn bits(&self) -> u64 {
        self.machine.word.bits().into()
    }

    pub fn word(&mut self, bits: u64) -> Value {
        self.b.constant(self.machine.word, bits)
    }

    pub fn constant(&mut self, bits: u128) -> Pair {
        [self.word(bits as u64), self.word((bits >> self.bits()) as u64)]
    }

    fn as_constant(&self, [low, high]: Pair) -> Option<u128> {
        Some(u128::from(self.b.func.as_const(low)?) | u128::from(self.b.func.as_const(high)?) << self.bits())
    }

    fn is_zero(&self, word: Value) -> bool {
        self.b.func.as_const(word) == Some(0)
    }

    fn is_all_ones(&self, word: Value) -> bool {
        self.b.func.as_const(word) == Some(self.b.func.ty(word).mask())
    }

    /// An operation on single words.
    fn bin(&mut self, op: BinOp, x: Value, y: Value, flags: Flags) -> Value {
        use BinOp::*;
        let (x, y) = if op.is_commutative() && self.b.func.as_const(x).is_some() { (y, x) } else { (x, y) };
        match (op, self.b.func.as_const(y)) {
            (And | Mul, Some(0)) => y,
            (Or, _) if self.is_all_ones(y) => y,
            (Mul, _) if self.is_all_ones(y) => self.b.neg(x),
            (Mul, Some(factor)) if factor.is_power_of_two() => self.b.bin_const(Shl, x, factor.ilog2().into()),
            (Shl | LShr | AShr, _) if self.is_zero(x) => x,
            (_, Some(constant)) => self.b.bin_const(op, x, constant),
            _ => self.b.bin_flagged(op, x, y, flags),
        }
    }

    fn plain(&mut self, op: BinOp, x: Value, y: Value) -> Value {
        self.bin(op, x, y, Flags::empty())
    }

    fn with_constant(&mut self, op: BinOp, x: Value, y: u64) -> Value {
        let y = self.word(y);
        self.plain(op, x, y)
    }

    pub fn sign_of(&mut self, word: Value) -> Value {
        let top = self.bits() - 1;
        let source = shifted_by_constant(self.b.func, word, BinOp::AShr).map_or(word, |(source, _)| source);
        self.with_constant(BinOp::AShr, source, top)
    }

    /// Whether the high word only repeats the sign of the low one.
    pub fn is_sign_extended(&self, [low, high]: Pair) -> bool {
        let func = &*self.b.func;
        if let Some(high) = func.as_signed_const(high) {
            let is_negative = func.as_signed_const(low).is_some_and(|low| low < 0);
            return high == -1 && is_negative || high == 0 && upper_bound(func, low) >> (self.bits() - 1) == 0;
        }
        let low_source = shifted_by_constant(func, low, BinOp::AShr).map_or(low, |(source, _)| source);
        shifted_by_constant(func, high, BinOp::AShr) == Some((low_source, self.bits() - 1))
    }

    pub fn lowered(&mut self, op: Lowered, args: &[Value]) -> Pair {
        let tuple = self.b.inst(Op::Lowered(op), Type::Tuple, args);
        [0, 1].map(|index| self.b.extract(tuple, index, self.machine.word))
    }

    pub fn bitwise(&mut self, op: BinOp, x: Pair, y: Pair, flags: Flags) -> Pair {
        [0, 1].map(|half| self.bin(op, x[half], y[half], flags))
    }

    pub fn select(&mut self, condition: Value, x: Pair, y: Pair) -> Pair {
        [0, 1].map(|half| if x[half] == y[half] { x[half] } else { self.b.select(condition, x[half], y[half]) })
    }

    pub fn add_or_subtract(&mut self, op: BinOp, x: Pair, y: Pair) -> Pair {
        let adds = op == BinOp::Add;
        let word_max = u128::from(self.machine.word.mask());
        let cannot_carry = adds && upper_bound(self.b.func, x[0]) + upper_bound(self.b.func, y[0]) <= word_max;
        if cannot_carry || self.is_zero(y[0]) {
            return self.bitwise(op, x, y, Flags::empty());
        }
        self.lowered(if adds { Lowered::WideAdd } else { Lowered::WideSub }, &[x[0], x[1], y[0], y[1]])
    }

    /// The whole product of two words.
    pub fn multiply_words(&mut self, x: Value, y: Value, signed: bool) -> Pair {
        let (x, y) = if self.b.func.as_const(x).is_some() { (y, x) } else { (x, y) };
        if !signed && upper_bound(self.b.func, x) * upper_bound(self.b.func, y) <= self.machine.word.mask().into() {
            [self.plain(BinOp::Mul, x, y), self.word(0)]
        } else if self.machine.is_thumb() {
            self.lowered(Lowered::WideMul { signed }, &[x, y])
        } else {
            [self.b.bin(BinOp::Mul, x, y), self.b.bin(if signed { BinOp::SMulHigh } else { BinOp::UMulHigh }, x, y)]
        }
    }

    pub fn multiply(&mut self, x: Pair, y: Pair) -> Pair {
        let [low, mut high] = self.multiply_words(x[0], y[0], false);
        for (first, second) in [(x[0], y[1]), (x[1], y[0])] {
            let cross = self.plain(BinOp::Mul, first, second);
            high = self.plain(BinOp::Add, high, cross);
        }
        [low, high]
    }

    pub fn shift(&mut self, op: BinOp, x: Pair, amount: Value) -> Pair {
        // Bits move from the `near` word to the `far` one.
        let (near, far) = if op == BinOp::Shl { (x[0], x[1]) } else { (x[1], x[0]) };
        let [near, far] = match self.b.func.as_const(amount) {
            Some(0) => return x,
            Some(1) if op == BinOp::Shl && self.machine.is_thumb() && !self.is_zero(near) && !self.is_zero(far) => {
                return self.add_or_subtract(BinOp::Add, x, x);
            }
            Some(amount) => self.shift_by_constant(op, near, far, amount % (2 * self.bits())),
            None if self.machine.is_thumb() => self.shift_saturating(op, near, far, amount),
            None => self.shift_modular(op, near, far, amount),
        };
        if op == BinOp::Shl { [near, far] } else { [far, near] }
    }

    /// What fills the near word once all of its bits have gone.
    fn filler(&mut self, op: BinOp, near: Value) -> Value {
        if op == BinOp::AShr { self.sign_of(near) } else { self.word(0) }
    }

    fn shift_by_constant(&mut self, op: BinOp, near: Value, far: Value, amount: u64) -> Pair {
        let (along, against) = directions(op);
        if let Some(excess) = amount.checked_sub(self.bits()) {
            return [self.filler(op, near), self.with_constant(op, near, excess)];
        }
        let kept = self.with_constant(along, far, amount);
        let carried = self.with_constant(against, near, self.bits() - amount);
        [self.with_constant(op, near, amount), self.bin(BinOp::Or, kept, carried, Flags::DISJOINT)]
    }

    /// On Thumb a shift by 32 to 255, and so by a small negative number, leaves nothing.
    fn shift_saturating(&mut self, op: BinOp, near: Value, far: Value, amount: Value) -> Pair {
        let (along, against) = directions(op);
        let shift = |this: &mut Self, op, word, amount| match this.is_zero(word) {
            true => word,
            false => this.b.inst(Op::Lowered(Lowered::SaturatingShift(op)), Type::I32, &[word, amount]),
        };
        let width = self.word(32);
        let shortfall = self.plain(BinOp::Sub, width, amount);
        let (kept, carried) = (shift(self, along, far, amount), shift(self, against, near, shortfall));
        let mut new_far = self.plain(BinOp::Or, kept, carried);
        if upper_bound(self.b.func, amount) > 32 {
            let excess = self.with_constant(BinOp::Add, amount, 32u64.wrapping_neg());
            let crossed = shift(self, op, near, excess);
            new_far = if op == BinOp::AShr {
                let crosses = self.b.icmp_const(IntPred::Sge, excess, 0);
                self.b.select(crosses, crossed, new_far)
            } else {
                self.plain(BinOp::Or, new_far, crossed)
            };
        }
        [shift(self, op, near, amount), new_far]
    }

    fn shift_modular(&mut self, op: BinOp, near: Value, far: Value, amount: Value) -> Pair {
        let (along, against) = directions(op);
        let within = self.with_constant(BinOp::And, amount, self.bits() - 1);
        // Two steps, since one of a whole word would be out of range.
        let (nudged, flipped) = (self.with_constant(against, near, 1), self.b.not(amount));
        let shortfall = self.with_constant(BinOp::And, flipped, self.bits() - 1);
        let (kept, carried) = (self.plain(along, far, within), self.plain(against, nudged, shortfall));
        let short = [self.plain(op, near, within), self.plain(BinOp::Or, kept, carried)];
        if upper_bound(self.b.func, amount) < self.bits().into() {
            return short;
        }
        let whole_word = self.with_constant(BinOp::And, amount, self.bits());
        let crosses = self.b.icmp_const(IntPred::Ne, whole_word, 0);
        let long = [self.filler(op, near), short[0]];
        self.select(crosses, long, short)
    }

    pub fn compare(&mut self, pred: IntPred, x: Pair, y: Pair) -> Value {
        if self.as_constant(x).is_some() && self.as_constant(y).is_none() {
            return self.compare(pred.swapped(), y, x);
        }
        if x[1] == y[1] {
            return self.b.icmp(pred.with_signedness(false), x[0], y[0]);
        }
        if self.is_sign_extended(x) && self.is_sign_extended(y) {
            return self.b.icmp(pred, x[0], y[0]);
        }
        // `<` and `>=` ask for a borrow as they stand; `>` and `<=` must change first.
        let is_direct = pred.is_less() != pred.holds_when_equal();
        let low_decides_nothing = if is_direct { self.is_zero(y[0]) } else { self.is_all_ones(y[0]) };
        if x[0] == y[0] || !pred.is_equality() && low_decides_nothing {
            return self.b.icmp(pred, x[1], y[1]);
        }
        if pred.is_equality() {
            return self.compare_equal(pred, x, y);
        }
        let (pred, x, y) = match self.as_constant(y) {
            _ if is_direct => (pred, x, y),
            // The low word is not all ones, so this cannot wrap.
            Some(bound) => (pred.swapped().inverse(), x, self.constant(bound + 1)),
            None => (pred.swapped(), y, x),
        };
        self.b.inst(Op::Lowered(Lowered::WideCompare(pred)), Type::I1, &[x[0], x[1], y[0], y[1]])
    }

    fn compare_equal(&mut self, pred: IntPred, x: Pair, y: Pair) -> Value {
        if self.is_zero(y[0]) || self.is_zero(y[1]) {
            let [low, high] = self.bitwise(BinOp::Xor, x, y, Flags::empty());
            let differences = self.plain(BinOp::Or, low, high);
            return self.b.icmp_const(pred, differences, 0);
        }
        let [low, high] = [0, 1].map(|half| self.b.icmp(pred, x[half], y[half]));
        self.plain(if pred == IntPred::Eq { BinOp::And } else { BinOp::Or }, low, high)
    }
}

/// The logical shift that goes the way of `op`, and the one that goes the other way.
fn directions(op: BinOp) -> (BinOp, BinOp) {
    if op == BinOp::Shl { (BinOp::Shl, BinOp::LShr) } else { (BinOp::LShr, BinOp::Shl) }
}

fn shifted_by_constant(func: &Function, value: Value, op: BinOp) -> Option<(Value, u64)> {
    (func.op(value) == Op::Bin(op)).then(|| Some((func.arg(value, 0), func.as_const(func.arg(value, 1))?)))?
}
