//! Switches as trees of compares whose leaves are jump tables, bit tests and short chains.
//!
//! A `Switch` that is left is a jump table: its operand is a word, from zero to the value of its last case.

use minicc_ir::{
    BinOp, Block, Builder, Cast, Function, IntPred, Loc, Op, OptLevel, Position, Probability, Type, Value, low_bits,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Context;

const FEWEST_TABLE_RANGES: usize = 5;
const LONGEST_CHAIN: usize = 3;
/// A table starts at zero, or covers every possible value, if that adds no more entries than this.
const SPARE_ENTRIES: i128 = 16;
/// A large switch on a byte gets a full table.
const BYTE_TABLE_RANGES: usize = 12;

/// Consecutive values with one target.
#[derive(Clone, Copy)]
struct Range {
    low: i128,
    high: i128,
    target: Block,
}

/// The values that the operand can have on the way to some test.
#[derive(Clone, Copy)]
struct Bounds {
    low: i128,
    high: i128,
}

struct Lowering<'a> {
    func: &'a mut Function,
    value: Value,
    is_signed: bool,
    default: Block,
    default_is_unreachable: bool,
    phi_args: FxHashMap<Block, SmallVec<[Value; 8]>>,
    word: Type,
    for_size: bool,
    loc: Loc,
}

pub(super) fn lower_switches(cx: &Context, func: &mut Function) {
    let switches: Vec<_> =
        func.blocks().filter(|&block| matches!(func.op(func.terminator(block)), Op::Switch(_))).collect();
    switches.into_iter().for_each(|block| lower_switch(cx, func, block));
}

fn lower_switch(cx: &Context, func: &mut Function, block: Block) {
    let switch = func.terminator(block);
    let Op::Switch(id) = func.op(switch) else { unreachable!("not a switch") };
    let (value, loc, succs) = (func.arg(switch, 0), func.loc(switch), func.succs(block).to_vec());
    let (ty, cases) = (func.ty(value), func.cases(id));
    // Cases such as -1, 0 and 1 lie close together only as signed numbers.
    let signed = || cases.iter().map(|case| i128::from(ty.signed(case.value)));
    let unsigned_span = cases.last().map_or(0, |last| last.value - cases[0].value);
    let is_signed = signed().max().unwrap_or(0) - signed().min().unwrap_or(0) < unsigned_span.into() && ty != Type::I1;
    let single = |case: &minicc_ir::Case| {
        let low = if is_signed { ty.signed(case.value).into() } else { case.value.into() };
        Range { low, high: low, target: succs[case.successor as usize] }
    };
    let mut ranges: Vec<_> = cases.iter().map(single).collect();
    ranges.sort_by_key(|range| range.low);
    ranges.dedup_by(|next, last| {
        let joins = next.low == last.high + 1 && next.target == last.target;
        last.high = if joins { next.high } else { last.high };
        joins
    });
    let bounds = match is_signed {
        true => Bounds { low: -i128::from(ty.sign_bit()), high: i128::from(ty.sign_bit()) - 1 },
        false => Bounds { low: 0, high: largest_value(func, value).into() },
    };
    ranges.retain_mut(|range| {
        range.high = range.high.min(bounds.high);
        range.low <= range.high
    });

    let phi_args = succs.iter().map(|&succ| (succ, func.edge_args(block, succ))).collect();
    let default_is_unreachable = func.first_inst(succs[0]).is_some_and(|first| func.op(first) == Op::Unreachable);
    func.remove_terminator(block);
    let value = match ranges[..] {
        [only] if only.low == only.high => value,
        _ => func.build(Position::End(block), loc).resize(value, ty.max(Type::I32), is_signed),
    };
    let (word, for_size) = (cx.target().word(), cx.options.level == OptLevel::Os);
    Lowering { func, value, is_signed, default: succs[0], default_is_unreachable, phi_args, word, for_size, loc }
        .lower(block, &ranges, bounds);
}

fn largest_value(func: &Function, value: Value) -> u64 {
    let (mask, constant) = (func.ty(value).mask(), || func.as_const(func.arg(value, 1)));
    match func.op(value) {
        Op::Cast(Cast::ZExt | Cast::Trunc) => largest_value(func, func.arg(value, 0)).min(mask),
        Op::Bin(BinOp::And | BinOp::UMin) => constant().unwrap_or(mask),
        Op::Bin(BinOp::LShr) => match (constant(), func.op(func.arg(value, 0))) {
            (Some(amount), Op::Cast(Cast::ZExt)) => largest_value(func, func.arg(value, 0)) >> (amount % 64),
            (amount, _) => mask >> (amount.unwrap_or(0) % 64),
        },
        _ => mask,
    }
}

impl Lowering<'_> {
    fn build(&mut self, block: Block) -> Builder<'_> {
        self.func.build(Position::End(block), self.loc)
    }

    fn give_phi_args(&mut self, block: Block) {
        for index in 0..self.func.succs(block).len() {
            let succ = self.func.succs(block)[index];
            if let Some(args) = self.phi_args.get(&succ) {
                self.func.push_phi_args(succ, args);
            }
        }
    }

    fn jump(&mut self, block: Block, to: Block) {
        self.build(block).br(to);
        self.give_phi_args(block);
    }

    fn branch(&mut self, block: Block, condition: Value, [yes, no]: [Block; 2], chance: Option<f32>) {
        self.build(block).cond_br(condition, yes, no, chance.map(Probability::new));
        self.give_phi_args(block);
    }

    fn compare(&mut self, block: Block, pred: IntPred, constant: i128) -> Value {
        let (pred, value) = (pred.with_signedness(self.is_signed), self.value);
        self.build(block).icmp_const(pred, value, constant as u64)
    }

    fn offset_from(&mut self, block: Block, low: i128) -> Value {
        let value = self.value;
        self.build(block).bin_const(BinOp::Add, value, low.wrapping_neg() as u64)
    }

    fn lower(&mut self, block: Block, ranges: &[Range], mut bounds: Bounds) {
        let (Some(first), Some(last)) = (ranges.first(), ranges.last()) else { return self.jump(block, self.default) };
        if self.default_is_unreachable {
            bounds = Bounds { low: first.low, high: last.high };
        }
        let span = last.high - first.low + 1;
        let covered: i128 = ranges.iter().map(|range| range.high - range.low + 1).sum();
        let (density, per_range) = if self.for_size { (3, 8) } else { (10, 64) };
        if let Some(targets) = self.bit_test_targets(ranges, span) {
            self.bit_tests(block, ranges, bounds, &targets);
        } else if ranges.len() >= FEWEST_TABLE_RANGES
            && span <= (covered * density).min(ranges.len() as i128 * per_range)
        {
            self.table(block, ranges, bounds);
        } else if ranges.len() <= LONGEST_CHAIN {
            self.chain(block, ranges, bounds);
        } else {
            self.halve(block, ranges, bounds, span);
        }
    }

    /// Splits at a wide gap, which is likely to leave dense parts whole, and otherwise near the middle.
    fn halve(&mut self, block: Block, ranges: &[Range], bounds: Bounds, span: i128) {
        let (count, gap) = (ranges.len(), |at: usize| ranges[at].low - ranges[at - 1].high);
        let widest = |from: usize, to: usize| {
            (from..to).max_by_key(|&at| (gap(at), count - at.abs_diff(count / 2))).expect("several ranges")
        };
        let at = Some(widest(1, count)).filter(|&at| 4 * gap(at) > 3 * span && count > FEWEST_TABLE_RANGES);
        let at = at.unwrap_or_else(|| widest(count.div_ceil(3), count - count.div_ceil(3) + 1));
        let (halves, pivot) = ([self.func.add_block(), self.func.add_block()], ranges[at].low);
        let is_below = self.compare(block, IntPred::Ult, pivot);
        self.branch(block, is_below, halves, Some(at as f32 / count as f32));
        self.lower(halves[0], &ranges[..at], Bounds { high: pivot - 1, ..bounds });
        self.lower(halves[1], &ranges[at..], Bounds { low: pivot, ..bounds });
    }

    fn chain(&mut self, mut block: Block, ranges: &[Range], mut bounds: Bounds) {
        for (index, &Range { low, high, target }) in ranges.iter().enumerate() {
            let is_last = index + 1 == ranges.len();
            let condition = match (low <= bounds.low, high >= bounds.high) {
                (true, true) => return self.jump(block, target),
                _ if is_last && self.default_is_unreachable => return self.jump(block, target),
                _ if low == high => self.compare(block, IntPred::Eq, low),
                (true, _) => self.compare(block, IntPred::Ult, high + 1),
                (_, true) => self.compare(block, IntPred::Ugt, low - 1),
                _ => {
                    let offset = self.offset_from(block, low);
                    self.build(block).icmp_const(IntPred::Ult, offset, (high - low + 1) as u64)
                }
            };
            bounds.low = if low <= bounds.low { high + 1 } else { bounds.low };
            let next = if is_last { self.default } else { self.func.add_block() };
            self.branch(block, condition, [target, next], None);
            block = next;
        }
    }

    /// Goes to the default unless the operand is within `covered`. Gives the block where it is, and its offset there.
    fn index_within(&mut self, block: Block, covered: Bounds, bounds: Bounds, ranges: usize) -> (Block, Value) {
        let offset = self.offset_from(block, covered.low);
        let mut inside = block;
        if bounds.low < covered.low || bounds.high > covered.high {
            inside = self.func.add_block();
            let fits = self.build(block).icmp_const(IntPred::Ult, offset, (covered.high - covered.low + 1) as u64);
            self.branch(block, fits, [inside, self.default], Some(ranges as f32 / (ranges + 1) as f32));
        }
        let word = self.word;
        (inside, self.build(inside).resize(offset, word, false))
    }

    fn table(&mut self, block: Block, ranges: &[Range], bounds: Bounds) {
        let mut covered = Bounds { low: ranges[0].low, high: ranges[ranges.len() - 1].high };
        let spare = match ranges.len() {
            _ if self.for_size => 2,
            BYTE_TABLE_RANGES.. if bounds.high - bounds.low < 256 => 256,
            count => SPARE_ENTRIES.max(count as i128),
        };
        if (bounds.high - bounds.low) - (covered.high - covered.low) <= spare {
            covered = bounds;
        }
        let bounds = match (1..=spare).contains(&covered.low) {
            true => {
                Bounds { low: if std::mem::take(&mut covered.low) <= bounds.low { 0 } else { bounds.low }, ..bounds }
            }
            false => bounds,
        };
        let filler = if self.default_is_unreachable { ranges[0].target } else { self.default };
        let mut entries = vec![filler; (covered.high - covered.low + 1) as usize];
        for range in ranges {
            entries[(range.low - covered.low) as usize..=(range.high - covered.low) as usize].fill(range.target);
        }
        let (inside, index) = self.index_within(block, covered, bounds, ranges.len());
        // The last entry must be a case, to give the table's length, so some other target stands as the default.
        let last = entries[entries.len() - 1];
        let unlisted = entries.iter().copied().find(|&target| target != last).unwrap_or(last);
        let arms: Vec<_> = (0..).zip(entries).collect();
        self.func.terminate_with_switch(inside, index, unlisted, &arms, self.loc);
        self.give_phi_args(inside);
    }

    /// The targets, if there are few enough for a test of each to beat the compares that it replaces.
    fn bit_test_targets(&self, ranges: &[Range], span: i128) -> Option<SmallVec<[Block; 4]>> {
        if span > self.word.bits().into() {
            return None;
        }
        let mut targets: SmallVec<[Block; 4]> = ranges.iter().map(|range| range.target).collect();
        targets.sort_unstable();
        targets.dedup();
        let compares: usize = ranges.iter().map(|range| 1 + usize::from(range.low != range.high)).sum();
        (compares >= *[3, 5].get(targets.len() - 1)? && ranges.len() > targets.len()).then_some(targets)
    }

    fn bit_tests(&mut self, block: Block, ranges: &[Range], bounds: Bounds, targets: &[Block]) {
        let (low, high, bits) = (ranges[0].low, ranges[ranges.len() - 1].high, i128::from(self.word.bits()));
        let covered = match low >= 0 && high < bits {
            true => Bounds { low: 0, high: if bounds.high < bits { bounds.high } else { high } },
            false => Bounds { low, high },
        };
        let (mut block, index) = self.index_within(block, covered, bounds, 1);
        for (count, &target) in targets.iter().enumerate() {
            let bits_of = |range: &Range| low_bits((range.high - range.low + 1) as u32) << (range.low - covered.low);
            let mask = ranges.iter().filter(|range| range.target == target).map(bits_of).sum();
            let word = self.word;
            let mut build = self.build(block);
            let mask = build.constant(word, mask);
            let shifted = build.bin(BinOp::LShr, mask, index);
            let is_member = build.cast(Cast::Trunc, shifted, Type::I1);
            let next = if count + 1 == targets.len() { self.default } else { self.func.add_block() };
            self.branch(block, is_member, [target, next], None);
            block = next;
        }
    }
}
