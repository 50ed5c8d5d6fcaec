//! Which narrow values are extended in their registers, and which users need them to be. Nothing here changes the
//! function.

use std::cell::OnceCell;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use minicc_ir::costs::Costs;
use minicc_ir::{BinOp, Cast, Flags, Function, IntPred, Op, Type, Use, Value};

use crate::analysis::folding::{extension_folds, extension_kind, is_best_left_folded};
use crate::analysis::knowledge::World;
use crate::analysis::ranges::Ranges;
use crate::analysis::transfer::no_wrap_flag;
use crate::context::Cfg;
use crate::pattern::Pattern;

/// The cost of an extension that folds into a neighbour: nearly nothing, but it ties selection's hands.
pub const FOLDED: f32 = 0.05;

/// How a value comes by one kind of extension.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Supply {
    /// Its instruction gives it.
    Free,
    /// It has it if its operands do.
    Inherited,
    /// It takes an extension, which costs this many instructions if it follows at once.
    Garbage(f32),
}

/// An extension, or a compare, of narrow values.
#[derive(Clone, Copy)]
pub struct Demand {
    pub user: Value,
    /// `None` if either kind will do.
    pub signed: Option<bool>,
    /// What it costs, per operand, to meet it on the spot.
    pub cost: f32,
    /// The addition, between a value and its compare, that may wrap differently without harm.
    pub safe_wrap: Option<Value>,
}

impl Demand {
    pub fn operands(self, func: &Function) -> impl Iterator<Item = Use> + Clone + use<> {
        let count = if self.safe_wrap.is_some() { 1 } else { func.args(self.user).len() };
        (0..count).map(move |index| Use { user: self.safe_wrap.unwrap_or(self.user), index })
    }
}

pub struct Forms<'a> {
    pub narrow: Type,
    pub wide: Type,
    pub cfg: Rc<Cfg>,
    pub world: World<'a>,
    costs: &'a dyn Costs,
    /// Most functions never need them.
    ranges: OnceCell<Ranges>,
}

impl<'a> Forms<'a> {
    pub fn new(world: World<'a>, costs: &'a dyn Costs, cfg: Rc<Cfg>) -> Self {
        Self { narrow: Type::Void, wide: Type::Void, cfg, world, costs, ranges: OnceCell::new() }
    }

    fn ranges(&self, func: &Function) -> &Ranges {
        self.ranges.get_or_init(|| Ranges::new(func, self.world, Rc::clone(&self.cfg)))
    }

    pub fn is_non_negative(&self, func: &Function, value: Value) -> bool {
        match func.as_signed_const(value) {
            Some(constant) => constant >= 0,
            None => self.ranges(func).of(func, value).is_non_negative(),
        }
    }

    /// How often an operand is read.
    pub fn frequency(&self, func: &Function, usage: Use) -> f32 {
        let (frequencies, block) = (self.cfg.frequencies(func, self.world.symbols()), func.use_block(usage));
        match func.op(usage.user) {
            Op::Phi if func.succs(block).len() == 2 => {
                frequencies.edge(block, usize::from(func.succs(block)[1] == func.block(usage.user)))
            }
            _ => frequencies.block(block),
        }
    }

    /// The demands on values of the narrow type, but for extensions that are `settled`.
    pub fn demands(&self, func: &Function, settled: &SecondaryMap<Value, bool>) -> Vec<Demand> {
        let may_demand = |op| matches!(op, Op::Cast(Cast::ZExt | Cast::SExt) | Op::ICmp(_));
        let reads_narrow = |&inst: &Value| func.ty(func.arg(inst, 0)) == self.narrow;
        // A load with one user is extended as that user likes.
        let is_trivial = |arg: &Value| {
            func.as_const(*arg).is_some() || matches!(func.op(*arg), Op::Load(_)) && func.has_one_use(*arg)
        };
        let users = func
            .insts_with(may_demand)
            .filter(reads_narrow)
            .filter(|&inst| !settled[inst] && !func.args(inst).iter().all(is_trivial));
        users.filter_map(|user| self.demand(func, user)).collect()
    }

    fn demand(&self, func: &Function, user: Value) -> Option<Demand> {
        let often = || self.frequency(func, Use { user, index: 0 });
        if let Some(ext) = func.as_extended(user) {
            if self.narrow == Type::I32 && is_best_left_folded(func, self.costs, user) {
                return None;
            }
            let weight = if extension_folds(func, self.costs, user) { FOLDED } else { 1.0 };
            return Some(Demand {
                user,
                signed: (!ext.either).then_some(ext.signed),
                cost: weight * often(),
                safe_wrap: None,
            });
        }
        let (pred, x, other) = func.as_icmp(user).filter(|_| self.narrow < Type::I32)?;
        let weight = match (pred, func.as_signed_const(other)) {
            // The sign is one bit, wherever the value sits.
            (IntPred::Slt, Some(0)) | (IntPred::Sgt, Some(-1)) => return None,
            // These test bits in place of comparing, but a branch on zero would have needed neither.
            (IntPred::Eq | IntPred::Ne, Some(0)) => 0.9,
            (IntPred::Ult, Some(bound)) if bound.count_ones() == 1 => FOLDED,
            (IntPred::Ugt, Some(bound)) if (bound + 1).count_ones() == 1 => FOLDED,
            // One instruction prepares both operands: the compare itself extends or shifts the second.
            (_, None) if self.costs.compare_extends_operand(self.narrow) => 0.5,
            (_, None) => 0.6,
            _ => 1.0,
        };
        let is_offset =
            func.as_const(other).is_some() && func.has_one_use(x) && func.as_bin_const(x, BinOp::Add).is_some();
        let safe_wrap = (is_offset && !pred.is_signed()).then_some(x);
        let needs_sign = pred.is_signed() && !(self.is_non_negative(func, x) && self.is_non_negative(func, other));
        // Sign extension keeps the unsigned order as well.
        let signed = if safe_wrap.is_some() { Some(false) } else { needs_sign.then_some(true) };
        Some(Demand { user, signed, cost: weight * often(), safe_wrap })
    }

    /// Whether a demand that takes either kind reads a value that is, on the face of it, sign-extended.
    pub fn leans_signed(&self, func: &Function, demand: Demand) -> bool {
        let value = func.arg(demand.user, 0);
        let by_flags = func.as_trunc(value).is_some() && func.flags(value) == Flags::NSW;
        by_flags || func.as_cast(value, Cast::SExt).is_some() || self.arrives_extended(func, value, true)
    }

    /// The operands whose form a value may take on.
    pub fn may_inherit_from<'f>(&self, func: &'f Function, value: Value) -> &'f [Value] {
        use BinOp::*;
        match func.op(value) {
            Op::Phi | Op::Bin(And | Or | Xor | Add | Sub) => func.args(value),
            // A 64-bit product is slower than a 32-bit one.
            Op::Bin(Mul) if self.narrow < Type::I32 || func.as_const(func.arg(value, 1)).is_some() => func.args(value),
            Op::Bin(Shl) if func.as_bin_const(value, Shl).is_some() => func.args(value),
            Op::Select => &func.args(value)[1..],
            _ => &[],
        }
    }

    pub fn arrives_extended(&self, func: &Function, value: Value, signed: bool) -> bool {
        let described = match func.op(value) {
            Op::Param(index) => func.signature.params.get(index as usize),
            Op::Call(id) => func.calls[id].signature.results.first(),
            _ => None,
        };
        self.narrow < Type::I32 && described.is_some_and(|param| param.extension == Some(extension_kind(signed)))
    }

    pub fn supply(&self, func: &Function, value: Value, signed: bool) -> Supply {
        let op = func.op(value);
        let is_register_write = self.narrow == Type::I32
            && op.is_pure()
            && !matches!(op, Op::Cast(Cast::Trunc | Cast::PtrToInt) | Op::Extract(_) | Op::Freeze);
        match op {
            Op::Const(_) | Op::Undef => Supply::Free,
            Op::Load(access) if access.is_plain() => Supply::Free,
            Op::Cast(Cast::ZExt) => Supply::Free,
            Op::Cast(Cast::SExt) if signed => Supply::Free,
            Op::Cast(Cast::Trunc) => self.truncation_supply(func, value, signed),
            Op::Phi => Supply::Inherited,
            _ if self.arrives_extended(func, value, signed) => Supply::Free,
            // Writing a 32-bit register clears the bits above it.
            _ if is_register_write && (!signed || self.is_non_negative(func, value)) => Supply::Free,
            _ if func
                .as_bin_const(value, BinOp::And)
                .is_some_and(|(_, mask)| !signed || mask < self.narrow.sign_bit()) =>
            {
                Supply::Free
            }
            _ if self.may_inherit_from(func, value).is_empty() => Supply::Garbage(1.0),
            // `(uint8_t)(200 + 100)` is 44, but widened the sum is 300.
            Op::Bin(bin) if !bin.is_bitwise() && !self.cannot_wrap(func, value, signed) => {
                Supply::Garbage(if bin == BinOp::Shl && self.world.symbols().target.is_aarch64() {
                    FOLDED
                } else {
                    1.0
                })
            }
            _ => Supply::Inherited,
        }
    }

    fn cannot_wrap(&self, func: &Function, inst: Value, signed: bool) -> bool {
        // `x + 255` on bytes is `x - 1`, which does not wrap below zero if `x` is never zero.
        let is_safe_decrement = || {
            let Some((x, addend)) = func.as_bin_const(inst, BinOp::Add).filter(|_| !signed) else { return false };
            self.ranges(func).at(func, x, func.block(inst)).umin > self.narrow.mask() - addend
        };
        func.flags(inst).contains(no_wrap_flag(signed))
            || self.ranges(func).no_wrap_flags(func, inst).contains(no_wrap_flag(signed))
            || is_safe_decrement()
    }

    /// Whether the constant of an `Inherited` addition stands for a subtraction, and so is to be extended with ones.
    pub fn is_decrement(&self, func: &Function, inst: Value, signed: bool) -> bool {
        let is_plain = func.flags(inst).contains(Flags::NUW) || signed || func.as_bin_const(inst, BinOp::Add).is_none();
        !is_plain && !self.ranges(func).no_wrap_flags(func, inst).contains(Flags::NUW)
    }

    fn truncation_supply(&self, func: &Function, value: Value, signed: bool) -> Supply {
        let Some(source) = func.as_trunc(value).filter(|&source| func.ty(source) >= self.wide) else {
            return Supply::Garbage(1.0);
        };
        let is_field = func.has_one_use(source)
            && [BinOp::LShr, BinOp::AShr].into_iter().any(|op| func.as_bin_const(source, op).is_some());
        if func.flags(value).contains(no_wrap_flag(signed))
            || self.ranges(func).at(func, source, func.block(value)).fits(self.narrow, signed)
        {
            Supply::Free
        } else {
            Supply::Garbage(if is_field { FOLDED } else { 1.0 })
        }
    }
}
