//! Replaces a loop that feeds a few bits through a shift register, as a bitwise CRC does, by one table lookup.
//!
//! The loop is run on symbols: each bit of each value is an `xor` of input bits. If it ends, and all but a window
//! of eight input bits are merely shifted, then the window's effect is the table.

use minicc_ir::{BinOp, Block, Cast, Function, IntPred, Module, Op, Type, Value, fold, low_bits};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::knowledge::Knowledge;
use crate::context::Cfg;
use crate::edit::table::Lookups;
use crate::pattern::Pattern;

const MOST_INSTS: usize = 24;
const MOST_TRIPS: u32 = 8;
const FEWEST_TRIPS: u32 = 4;

pub fn run(module: &mut Module, _: &mut Knowledge) -> bool {
    let mut lookups = Lookups::new(&mut module.symbols, "crc.table.");
    for func in module.bodies.values_mut().flatten() {
        let is_in_short_cycle = |block| {
            let goes_back = |next: &Block| *next == block || func.succs(*next).contains(&block);
            func.succs(block).iter().take(2).any(goes_back)
        };
        if !func.insts_with(|op| matches!(op, Op::Bin(BinOp::Xor))).any(|inst| is_in_short_cycle(func.block(inst))) {
            continue;
        }
        let cfg = Cfg::new(func);
        for blocks in cfg.loops.inner_first().map(|id| cfg.loops.blocks(id)).filter(|blocks| blocks.len() <= 2) {
            let Some(register) = ShiftRegister::of(func, blocks) else { continue };
            let (ty, loc) = (func.ty(register.result), func.loc(register.result));
            let mut builder = func.build(func.before_terminator(register.entry), loc);
            let windows = register.windows.iter().map(|&(input, low)| {
                let shifted = builder.bin_const(BinOp::LShr, input, low.into());
                builder.resize(shifted, Type::I32, false)
            });
            let windows: SmallVec<[Value; 2]> = windows.collect();
            let mixed =
                windows.into_iter().reduce(|a, b| builder.bin(BinOp::Xor, a, b)).expect("the state has a window");
            let index = builder.bin_const(BinOp::And, mixed, register.table.len() as u64 - 1);
            let entry = lookups.build(&mut builder, &register.table, index, ty);
            let passing = builder.bin_const(BinOp::And, register.windows[0].0, register.passing);
            let shifted = builder.bin_const(register.direction, passing, register.trips.min(ty.bits() - 1).into());
            let new = builder.bin(BinOp::Xor, entry, shifted);
            for usage in
                func.uses(register.result).filter(|usage| !blocks.contains(&func.block(usage.user))).collect::<Vec<_>>()
            {
                func.set_arg(usage.user, usage.index, new);
            }
        }
    }
    !lookups.is_empty()
}

/// `result = (state & passing) shifted by trips ^ table[xor of the windows]`
struct ShiftRegister {
    entry: Block,
    result: Value,
    trips: u32,
    direction: BinOp,
    passing: u64,
    /// Each input, the state first, and the lowest bit of its window.
    windows: SmallVec<[(Value, u32); 2]>,
    table: Vec<u64>,
}

impl ShiftRegister {
    fn of(func: &Function, blocks: &[Block]) -> Option<Self> {
        let insts = blocks.iter().flat_map(|&block| func.insts(block));
        insts.clone().find(|&inst| func.as_bin(inst, BinOp::Xor).is_some())?;
        let mut results =
            insts.clone().filter(|&inst| func.users(inst).any(|user| !blocks.contains(&func.block(user))));
        let result = results.next().filter(|_| results.next().is_none() && insts.count() <= MOST_INSTS)?;
        let mut entries = func.preds(blocks[0]).iter().filter(|pred| !blocks.contains(pred));
        let entry = *entries.next().filter(|_| entries.next().is_none())?;
        let mut run = Run { func, values: FxHashMap::default(), inputs: SmallVec::new() };
        let (trips, output) = run.execute(entry, blocks, result)?;
        let (ty, size) = (func.ty(result), 1usize << trips);
        let columns = |input: usize| &output.columns[64 * input..][..64];
        let orders = [(0, 1), (1, 0)]
            .into_iter()
            .filter(|&(state, _)| run.inputs.get(state).is_some_and(|&input| func.ty(input) == ty));
        orders.flat_map(|order| [BinOp::LShr, BinOp::Shl].map(|direction| (order, direction))).find_map(
            |((state, data), direction)| {
                let moved = |bit: usize| fold::binary(direction, ty, 1 << bit & ty.mask(), trips.into()).unwrap_or(0);
                let passing =
                    (0..64).filter(|&bit| columns(state)[bit] == moved(bit)).fold(0u64, |mask, bit| mask | 1 << bit);
                let low = (0..64).find(|&bit| passing >> bit & 1 == 0 && columns(state)[bit] != 0)?;
                let window = columns(state).get(low..low + trips as usize)?;
                let passing = passing & !(low_bits(trips) << low) & if trips < ty.bits() { u64::MAX } else { 0 };
                let has_only_window = |columns: &[u64], low: usize, skipped: u64| {
                    (0..64).all(|bit| {
                        skipped >> bit & 1 != 0
                            || columns[bit] == bit.checked_sub(low).and_then(|at| window.get(at).copied()).unwrap_or(0)
                    })
                };
                has_only_window(columns(state), low, passing).then_some(())?;
                let mut windows = SmallVec::from_slice(&[(run.inputs[state], low as u32)]);
                if let Some(low) = columns(data).iter().position(|&column| column != 0) {
                    has_only_window(columns(data), low, 0).then(|| windows.push((run.inputs[data], low as u32)))?;
                }
                let row = |index: usize| {
                    (0..window.len())
                        .filter(|bit| index >> bit & 1 != 0)
                        .fold(output.constant, |row, bit| row ^ window[bit])
                };
                Some(Self { entry, result, trips, direction, passing, windows, table: (0..size).map(row).collect() })
            },
        )
    }
}

/// `constant`, with `columns[n]` xored in if input bit `n` is set. There are two inputs of up to 64 bits.
#[derive(Clone)]
struct Linear {
    constant: u64,
    columns: [u64; 128],
}

impl Linear {
    fn constant(constant: u64) -> Self {
        Self { constant, columns: [0; 128] }
    }

    fn as_constant(&self) -> Option<u64> {
        (self.varying() == 0).then_some(self.constant)
    }

    fn varying(&self) -> u64 {
        self.columns.iter().fold(0, |all, column| all | column)
    }

    /// Applies a function for which `f(a ^ b) == f(a) ^ f(b)`.
    fn map(&self, f: impl Fn(u64) -> u64) -> Self {
        Self { constant: f(self.constant), columns: self.columns.map(f) }
    }

    fn xor(&self, other: &Self) -> Self {
        Self {
            constant: self.constant ^ other.constant,
            columns: std::array::from_fn(|n| self.columns[n] ^ other.columns[n]),
        }
    }

    fn as_bit(&self) -> Option<&Self> {
        (self.varying() | self.constant).is_power_of_two().then_some(self)
    }
}

struct Run<'a> {
    func: &'a Function,
    values: FxHashMap<Value, Linear>,
    inputs: SmallVec<[Value; 2]>,
}

impl Run<'_> {
    /// How many times the loop's last block runs, and what `result` is then.
    fn execute(&mut self, mut from: Block, blocks: &[Block], result: Value) -> Option<(u32, Linear)> {
        let (func, mut block, mut trips) = (self.func, blocks[0], 0);
        while blocks.contains(&block) {
            trips += u32::from(Some(&block) == blocks.last());
            let entering =
                func.edge_args(from, block).into_iter().map(|arg| self.value(arg)).collect::<Option<Vec<_>>>()?;
            self.values.extend(func.phis(block).zip(entering));
            for inst in func.insts(block).filter(|&inst| !func.is_phi(inst) && !func.op(inst).is_terminator()) {
                let value = self.evaluate(inst).filter(|_| trips <= MOST_TRIPS)?;
                self.values.insert(inst, value);
            }
            let outcome =
                func.branch_condition(block).map_or(Some(1), |condition| self.value(condition)?.as_constant())?;
            (from, block) = (
                block,
                *func
                    .succs(block)
                    .get(usize::from(outcome == 0))
                    .filter(|_| func.succs(block).len() == 1 || func.branch_condition(block).is_some())?,
            );
        }
        (FEWEST_TRIPS..=MOST_TRIPS).contains(&trips).then_some((trips, self.values.remove(&result)?))
    }

    fn value(&mut self, value: Value) -> Option<Linear> {
        let (func, ty) = (self.func, self.func.ty(value));
        if let Some(known) = func.as_const(value).map(Linear::constant).or_else(|| self.values.get(&value).cloned()) {
            return Some(known);
        }
        let input = self.inputs.len();
        (input < 2 && ty.is_small_int()).then(|| self.inputs.push(value))?;
        let columns = std::array::from_fn(|n| if n / 64 == input { 1 << (n % 64) & ty.mask() } else { 0 });
        Some(self.values.entry(value).or_insert(Linear { constant: 0, columns }).clone())
    }

    fn evaluate(&mut self, inst: Value) -> Option<Linear> {
        let (func, op, ty) = (self.func, self.func.op(inst), self.func.ty(inst));
        let args =
            func.args(inst).iter().map(|&arg| self.value(arg)).collect::<Option<Vec<_>>>().filter(|_| op.is_pure())?;
        let from = func.ty(func.arg(inst, 0));
        if let Some(constants) = args.iter().map(Linear::as_constant).collect::<Option<Vec<_>>>() {
            return fold::operation(op, ty, from, &constants).map(Linear::constant);
        }
        let with = |op, b| args[0].map(|a| fold::binary(op, ty, a, b).unwrap_or(0));
        Some(match (op, args.get(1).and_then(Linear::as_constant)) {
            (Op::Bin(BinOp::Xor), _) => args[0].xor(&args[1]),
            (Op::Bin(BinOp::Or), _)
                if (args[0].varying() | args[0].constant) & (args[1].varying() | args[1].constant) == 0 =>
            {
                args[0].xor(&args[1])
            }
            (Op::Bin(op @ (BinOp::And | BinOp::Shl | BinOp::LShr | BinOp::AShr)), Some(b)) => with(op, b),
            (Op::Bin(BinOp::Mul), Some(b)) => args[0].as_bit().map(|_| with(BinOp::Mul, b))?,
            (Op::Bin(BinOp::Sub), _) if args[0].as_constant() == Some(0) => {
                args[1].as_bit()?.map(|a| a.wrapping_neg() & ty.mask())
            }
            (Op::Cast(cast @ (Cast::ZExt | Cast::SExt | Cast::Trunc)), _) => {
                args[0].map(|a| fold::cast(cast, from, ty, a).unwrap_or(0))
            }
            (Op::ICmp(pred), Some(bound)) => {
                let is_set = match (pred, from.signed(bound)) {
                    (IntPred::Eq | IntPred::Ne, 0) => args[0].as_bit()?.map(|a| (a != 0).into()),
                    (IntPred::Slt, 0) | (IntPred::Sgt, -1) => args[0].map(|a| (a & from.sign_bit() != 0).into()),
                    _ => return None,
                };
                is_set.xor(&Linear::constant(matches!(pred, IntPred::Eq | IntPred::Sgt).into()))
            }
            (Op::Select, _) => {
                let difference = args[1].xor(&args[2]).as_constant()?;
                args[0].map(|bit| bit * difference).xor(&args[2])
            }
            _ => return None,
        })
    }
}
