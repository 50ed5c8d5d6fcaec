//! Widens the values on the clean side of a cut, and puts an extension wherever the cut says.

use cranelift_entity::SecondaryMap;
use minicc_ir::remark::Outcome;
use minicc_ir::{BinOp, Block, Builder, Cast, Flags, Function, Loc, Op, Position, Type, Use, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Web;
use super::cut::{Cut, Place};
use super::forms::{Demand, Forms, Supply};
use crate::analysis::transfer::no_wrap_flag;
use crate::context::Context;
use crate::edit::remove_if_dead;
use crate::pattern::Pattern;

/// A narrow view of a wide value that is known to be its extension.
pub fn narrow_view(builder: &mut Builder<'_>, wide: Value, narrow: Type, flags: Flags) -> Value {
    builder.flagged(Op::Cast(Cast::Trunc), narrow, &[wide], flags)
}

pub fn promote(
    func: &mut Function,
    cx: &mut Context<'_>,
    forms: &Forms<'_>,
    web: &Web,
    settled: &mut SecondaryMap<Value, bool>,
) -> bool {
    web.demands.iter().for_each(|demand| settled[demand.user] = true);
    let Some(cut) = Cut::new(func, forms, web) else { return false };
    let first_new = func.value_count();
    let mut rewriter =
        Rewriter { func, cx, forms, web, cut, wide: FxHashMap::default(), promoted: Vec::new(), unfilled: Vec::new() };
    let replacements: Vec<_> =
        web.demands.iter().filter_map(|&demand| Some((demand.user, rewriter.meet(demand)?))).collect();
    rewriter.fill_operands();
    rewriter.retire(&replacements);
    (first_new..func.value_count()).for_each(|index| settled[Value::from_u32(index as u32)] = true);
    !replacements.is_empty()
}

struct Rewriter<'a, 'b> {
    func: &'a mut Function,
    cx: &'a mut Context<'b>,
    forms: &'a Forms<'a>,
    web: &'a Web,
    cut: Cut,
    /// The wide form of a value: everywhere, or in one block.
    wide: FxHashMap<(Value, Option<Block>), Value>,
    /// The values whose narrow users are to read the wide form instead.
    promoted: Vec<(Value, Value)>,
    /// Widened instructions that still lack their operands.
    unfilled: Vec<(Value, Value)>,
}

impl Rewriter<'_, '_> {
    /// The wide replacement for an extension or a compare, unless selection does as well with it as it is.
    fn meet(&mut self, demand: Demand) -> Option<Value> {
        let (user, operands) = (demand.user, demand.operands(self.func));
        let helps = |usage: Use| {
            let value = self.func.arg(usage.user, usage.index);
            match self.cut.place(self.func, usage) {
                Place::AtUse => false,
                _ if demand.safe_wrap.is_some() => true,
                Place::Nowhere if self.cut.supply(value) == Supply::Free => match self.func.op(value) {
                    Op::Load(_) => self.web.wants_both,
                    op => matches!(op, Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt)),
                },
                // It is the extension that the cut asks for.
                Place::AfterDefinition => {
                    !self.func.has_one_use(value) || self.func.block_of(value) != Some(self.func.block(user))
                }
                _ => true,
            }
        };
        operands.clone().any(helps).then_some(())?;
        let wide: SmallVec<[Value; 2]> = operands.map(|usage| self.operand(usage)).collect();
        let (signed, narrow, ty) = (self.web.signed, self.forms.narrow, self.func.ty(user));
        let Some((pred, _, bound)) = self.func.as_icmp(user) else {
            self.remark_on(demand);
            let flags = if signed { Flags::empty() } else { self.func.flags(user) };
            let mut builder = self.func.build_before(user);
            return Some(match ty.cmp(&self.forms.wide) {
                std::cmp::Ordering::Less => narrow_view(&mut builder, wide[0], ty, no_wrap_flag(signed)),
                std::cmp::Ordering::Equal => wide[0],
                std::cmp::Ordering::Greater => builder.flagged(Op::Cast(Cast::extension(signed)), ty, &wide, flags),
            });
        };
        let Some(sum) = demand.safe_wrap else {
            return Some(self.func.build_before(user).icmp(pred, wide[0], wide[1]));
        };
        // Subtracting instead makes the sums that used not to wrap huge, which keeps them above the others.
        let (addend, bound) = (self.func.as_const(self.func.arg(sum, 1))?, self.func.as_const(bound)?);
        let mut builder = self.func.build_before(user);
        let difference = builder.bin_const(BinOp::Add, wide[0], addend | !narrow.mask());
        Some(builder.icmp_const(pred, difference, if bound < addend { bound } else { bound | !narrow.mask() }))
    }

    fn remark_on(&mut self, demand: Demand) {
        // Joining two extensions into one, or dropping a free one, saves no instruction.
        if self.cut.supply(self.func.arg(demand.user, 0)) == Supply::Free
            && self.func.as_trunc(self.func.arg(demand.user, 0)).is_none()
        {
            return;
        }
        let (outcome, message) = match self.cut.place(self.func, Use { user: demand.user, index: 0 }) {
            Place::Nowhere if !self.cut.has_garbage_source() => {
                (Outcome::Removed, "the value is now kept extended, so this extension is not needed")
            }
            _ => (Outcome::Moved, "the value is now extended earlier, where that is shared or runs no more often"),
        };
        self.cx.remark(outcome, self.func.loc(demand.user), || message.into());
    }

    /// The wide form of an operand.
    fn operand(&mut self, usage: Use) -> Value {
        let (value, place) = (self.func.arg(usage.user, usage.index), self.cut.place(self.func, usage));
        let block = self.func.use_block(usage);
        let is_local = place == Place::StartOfBlock && self.func.block_of(value) != Some(block);
        let key = (value, is_local.then_some(block));
        let (at, loc) = match place {
            Place::AtUse if self.func.is_phi(usage.user) => (self.func.before_terminator(block), self.func.loc(value)),
            Place::AtUse => (Position::Before(usage.user), self.func.loc(usage.user)),
            _ if let Some(&wide) = self.wide.get(&key) => return wide,
            _ if is_local => (self.func.after_phis(block), self.func.loc(usage.user)),
            _ => (
                self.func.after(value),
                self.func.loc(if self.func.block_of(value).is_some() { value } else { usage.user }),
            ),
        };
        let wide = match place {
            Place::Nowhere => self.widen(value, at, loc),
            _ => self.func.build(at, loc).resize(value, self.forms.wide, self.web.signed),
        };
        if place != Place::AtUse {
            self.wide.insert(key, wide);
        }
        wide
    }

    /// The wide form of a value that needs no extension of its own.
    fn widen(&mut self, value: Value, at: Position, loc: Loc) -> Value {
        let (op, ty, signed) = (self.func.op(value), self.forms.wide, self.web.signed);
        let wide = match op {
            Op::Undef => return self.func.constant(ty, 0),
            Op::Phi => self.func.add_phi(self.func.block(value), ty, &[], loc),
            _ if self.cut.supply(value) == Supply::Inherited => {
                let (args, flags) = (SmallVec::<[Value; 3]>::from_slice(self.func.args(value)), self.func.flags(value));
                let wide = self.func.insert(at, op, ty, &args, loc);
                self.func.set_flags(
                    wide,
                    flags & (Flags::NSW | Flags::DISJOINT) & if signed { Flags::NSW } else { Flags::DISJOINT },
                );
                wide
            }
            Op::Cast(cast @ (Cast::ZExt | Cast::SExt)) if signed || cast == Cast::ZExt => {
                let (source, flags) = (self.func.arg(value, 0), self.func.flags(value));
                self.func.build(at, loc).flagged(op, ty, &[source], flags)
            }
            Op::Cast(Cast::Trunc) => {
                let source = self.func.arg(value, 0);
                let mut builder = self.func.build(at, loc);
                return if builder.func.ty(source) == ty {
                    source
                } else {
                    narrow_view(&mut builder, source, ty, no_wrap_flag(signed))
                };
            }
            // Its other users read it through this extension, which leaves selection no other kind to choose.
            Op::Load(_) if self.web.wants_both => self.func.build(at, loc).resize(value, ty, signed),
            // Whatever else is free has its top bit clear, or arrived with the extension that is wanted.
            _ => return self.func.build(at, loc).resize(value, ty, signed && !op.is_pure()),
        };
        self.func.name(wide, self.func.variable(value));
        self.promoted.push((value, wide));
        if self.cut.supply(value) == Supply::Inherited {
            self.unfilled.push((value, wide));
        }
        wide
    }

    fn fill_operands(&mut self) {
        while let Some((narrow, wide)) = self.unfilled.pop() {
            let count = self.func.args(narrow).len();
            for index in count - self.forms.may_inherit_from(self.func, narrow).len()..count {
                let mut operand = self.operand(Use { user: narrow, index });
                if index == 1 && self.forms.is_decrement(self.func, narrow, self.web.signed) {
                    operand = self.func.build_before(wide).bin_const(BinOp::Or, operand, !self.forms.narrow.mask());
                }
                match self.func.op(wide) {
                    Op::Phi => self.func.push_phi_arg(wide, operand),
                    _ => self.func.set_arg(wide, index, operand),
                }
            }
        }
    }

    /// Removes the old instructions, and gives those that stay narrow a view of the wide values.
    fn retire(&mut self, replacements: &[(Value, Value)]) {
        let (func, symbols) = (&mut *self.func, self.cx.symbols());
        let mut released = Vec::new();
        // The other kind of extension comes next, and is free for a value that is never negative.
        let is_both = |&(old, _): &(Value, Value)| self.web.wants_both && self.forms.is_non_negative(func, old);
        let has_both: Vec<_> = self.promoted.iter().map(is_both).collect();
        // An extension can be the wide form of a truncation of it, and so stand in for another that goes after it.
        let mut successors = FxHashMap::default();
        for &(old, new) in replacements {
            let new = std::iter::successors(Some(new), |gone| successors.get(gone).copied()).last().unwrap_or(new);
            released.extend(func.args(old));
            func.replace(old, new);
            successors.insert(old, new);
        }
        for (&(old, wide), has_both) in self.promoted.iter().zip(has_both) {
            let flags = no_wrap_flag(self.web.signed) | no_wrap_flag(self.web.signed != has_both);
            let (at, loc) = (func.after(wide), func.loc(old));
            let view = narrow_view(&mut func.build(at, loc), wide, self.forms.narrow, flags);
            func.name(view, func.variable(old));
            func.replace_uses(old, view);
            if let Op::Load(_) = func.op(old) {
                func.set_arg(wide, 0, old);
            } else {
                released.extend(func.args(old));
                func.remove(old);
            }
            released.push(view);
        }
        released.into_iter().for_each(|value| remove_if_dead(func, symbols, value));
    }
}
