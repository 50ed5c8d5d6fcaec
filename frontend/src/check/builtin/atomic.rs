//! The `__atomic_*` and `__sync_*` builtins, and the `__c11_atomic_*` ones behind `<stdatomic.h>`.

use minicc_ir::{BinOp, Ordering, RmwOp, Span};

use crate::check::Checker;
use crate::tree::*;
use crate::types::{Qualifiers, Ty};

#[derive(Clone, Copy, PartialEq)]
enum Family {
    /// Values are passed directly, and orderings last.
    Gnu,
    /// As `Gnu`, but values are passed through pointers.
    Indirect,
    /// As `Gnu`, but arithmetic on pointers is scaled.
    C11,
    /// Orderings are fixed.
    Sync,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Load,
    Store,
    Update { op: RmwOp, gives_new: bool },
    CompareExchange { gives_old: bool },
    TestAndSet,
    Clear,
    Fence,
    SignalFence,
    IsLockFree,
}

#[derive(Clone, Copy)]
pub struct AtomicBuiltin {
    family: Family,
    action: Action,
}

const EXCHANGE: Action = Action::Update { op: RmwOp::Exchange, gives_new: false };

fn update(name: &str, joint: &str) -> Option<Action> {
    let (first, second) = name.split_once(joint)?;
    let gives_new = second == "fetch";
    let op = match if gives_new { first } else { second } {
        _ if !gives_new && first != "fetch" => return None,
        "add" => RmwOp::Add,
        "sub" => RmwOp::Sub,
        "and" => RmwOp::And,
        "or" => RmwOp::Or,
        "xor" => RmwOp::Xor,
        "nand" => RmwOp::Nand,
        _ => return None,
    };
    Some(Action::Update { op, gives_new })
}

pub fn lookup(name: &str) -> Option<AtomicBuiltin> {
    if let Some(name) = name.strip_prefix("__sync_") {
        let action = match ["_1", "_2", "_4", "_8"].iter().find_map(|size| name.strip_suffix(size)).unwrap_or(name) {
            "bool_compare_and_swap" => Action::CompareExchange { gives_old: false },
            "val_compare_and_swap" => Action::CompareExchange { gives_old: true },
            "lock_test_and_set" => EXCHANGE,
            "lock_release" => Action::Clear,
            "synchronize" => Action::Fence,
            name => update(name, "_and_")?,
        };
        return Some(AtomicBuiltin { family: Family::Sync, action });
    }
    let (family, name) = match (name.strip_prefix("__atomic_"), name.strip_prefix("__c11_atomic_")) {
        (Some(name @ ("load" | "store" | "exchange" | "compare_exchange")), _) => (Family::Indirect, name),
        (Some(name), _) => (Family::Gnu, name.strip_suffix("_n").unwrap_or(name)),
        (_, name) => (Family::C11, name?),
    };
    let action = match name {
        "load" => Action::Load,
        "store" => Action::Store,
        "exchange" => EXCHANGE,
        "compare_exchange" | "compare_exchange_strong" | "compare_exchange_weak" => {
            Action::CompareExchange { gives_old: false }
        }
        "test_and_set" => Action::TestAndSet,
        "clear" => Action::Clear,
        "thread_fence" => Action::Fence,
        "signal_fence" => Action::SignalFence,
        "always_lock_free" | "is_lock_free" => Action::IsLockFree,
        name => update(name, "_")?,
    };
    Some(AtomicBuiltin { family, action })
}

impl AtomicBuiltin {
    /// How many arguments come before the orderings.
    fn operands(self) -> usize {
        let is_indirect = usize::from(self.family == Family::Indirect);
        match self.action {
            Action::Fence | Action::SignalFence => 0,
            Action::TestAndSet | Action::Clear | Action::IsLockFree => 1,
            Action::Load => 1 + is_indirect,
            Action::Store => 2,
            Action::Update { .. } => 2 + is_indirect,
            Action::CompareExchange { .. } => 3 + usize::from(matches!(self.family, Family::Gnu | Family::Indirect)),
        }
    }

    pub fn arity(self) -> std::ops::RangeInclusive<usize> {
        let count = self.operands() + 1 + usize::from(matches!(self.action, Action::CompareExchange { .. }));
        if self.family == Family::Sync { self.operands()..=usize::MAX } else { count..=count }
    }
}

impl Checker<'_> {
    /// The weakest ordering that is valid for the action, and at least what the arguments ask.
    fn ordering(&self, builtin: AtomicBuiltin, orders: &[ExprId]) -> Ordering {
        let (mut acquires, mut releases) = (false, false);
        for order in orders.iter().map(|&order| self.unit.constant(order)) {
            let Some(order @ 0..=4) = order else { return Ordering::SeqCst };
            acquires |= matches!(order, 1 | 2 | 4);
            releases |= matches!(order, 3 | 4);
        }
        match (builtin.action, acquires, releases) {
            (Action::Clear, ..) if builtin.family == Family::Sync => Ordering::Release,
            _ if builtin.family == Family::Sync => Ordering::SeqCst,
            (Action::Load, _, true) | (Action::Store | Action::Clear, true, _) => Ordering::SeqCst,
            (_, false, false) => Ordering::Relaxed,
            (_, true, false) => Ordering::Acquire,
            (_, false, true) => Ordering::Release,
            (_, true, true) => Ordering::AcquireRelease,
        }
    }

    pub(super) fn atomic_builtin(&mut self, builtin: AtomicBuiltin, arguments: &[ExprId], span: Span) -> ExprId {
        let (operands, orders) = arguments.split_at(builtin.operands());
        let ordering = self.ordering(builtin, orders);
        let result = match builtin.action {
            Action::Fence if ordering != Ordering::Relaxed => {
                self.intrinsic(Intrinsic::Fence(ordering), &[], Ty::VOID, span)
            }
            Action::Fence | Action::SignalFence => self.intrinsic(Intrinsic::CompilerBarrier, &[], Ty::VOID, span),
            Action::IsLockFree => {
                let size = self.require_constant(operands[0]).unwrap_or(0);
                let is_lock_free = size.count_ones() == 1 && size <= self.types().largest_lock_free().into();
                self.integer(is_lock_free.into(), Ty::BOOL, span)
            }
            _ => self.atomic_access(builtin, ordering, operands, span),
        };
        // The fourth operand says whether a compare-exchange may be weak, which none here is.
        let ignored = orders.iter().chain(operands.get(3));
        let effects: Vec<_> = ignored.copied().filter(|&argument| self.has_effects(argument)).collect();
        effects.into_iter().fold(result, |rest, effect| self.after(Some(effect), rest))
    }

    fn atomic_access(&mut self, builtin: AtomicBuiltin, ordering: Ordering, operands: &[ExprId], span: Span) -> ExprId {
        let AtomicBuiltin { family, action } = builtin;
        let is_flag = family != Family::Sync && matches!(action, Action::TestAndSet | Action::Clear);
        let pointee =
            self.types().pointee(self.ty(operands[0])).map(|pointee| if is_flag { Ty::UCHAR } else { pointee });
        let is_valid = |&ty: &Ty| {
            let is_arithmetic = matches!(action, Action::Update { .. }) && action != EXCHANGE;
            let is_counter = self.types().is_integer(ty) || self.types().is_pointer(ty);
            self.types().size(ty) > Some(0)
                && !self.types().is_array(ty)
                && (is_counter || !is_arithmetic)
                && (action == Action::Load || !ty.has(Qualifiers::CONST))
        };
        let Some(pointee) = pointee.filter(is_valid) else {
            return self.type_error(
                self.span(operands[0]),
                "this atomic operation cannot work through {}",
                &[self.ty(operands[0])],
            );
        };
        let (ty, pointer) = (pointee.unqualified(), self.unit.types.pointer_to(pointee));
        let address = self.convert(operands[0], pointer);
        let value = |this: &mut Self, index: usize| {
            let value = if family == Family::Indirect {
                this.indirect_operand(operands[index], ty, span)
            } else {
                operands[index]
            };
            let value = this.decay(value);
            this.argument(value, ty)
        };
        let result = match action {
            Action::Load => self.intrinsic(Intrinsic::AtomicLoad(ordering), &[address], ty, span),
            Action::Store | Action::Clear => {
                let value = if action == Action::Store { value(self, 1) } else { self.integer(0, ty, span) };
                return self.intrinsic(Intrinsic::AtomicStore(ordering), &[address, value], Ty::VOID, span);
            }
            Action::TestAndSet => {
                let one = self.integer(1, ty, span);
                let old = self.intrinsic(Intrinsic::AtomicUpdate(RmwOp::Exchange, ordering), &[address, one], ty, span);
                return self.convert(old, Ty::BOOL);
            }
            Action::Update { op: RmwOp::Exchange, .. } => {
                let value = value(self, 1);
                self.intrinsic(Intrinsic::AtomicUpdate(RmwOp::Exchange, ordering), &[address, value], ty, span)
            }
            Action::Update { op, gives_new } => {
                self.atomic_arithmetic((op, gives_new, family), ordering, [address, operands[1]], ty, span)
            }
            Action::CompareExchange { gives_old } if family == Family::Sync => {
                let (expected, new) = (value(self, 1), value(self, 2));
                return self.compare_and_swap([address, expected, new], gives_old, span);
            }
            _ => {
                let expected_pointer = self.unit.types.pointer_to(ty);
                let (expected, new) = (self.argument(operands[1], expected_pointer), value(self, 2));
                return self.intrinsic(Intrinsic::CompareExchange(ordering), &[address, expected, new], Ty::BOOL, span);
            }
        };
        if family != Family::Indirect {
            return result;
        }
        let out = self.indirect_operand(operands[operands.len() - 1], ty, span);
        let assignment = self.assign(out, result, span);
        self.convert(assignment, Ty::VOID)
    }

    /// The place whose bytes hold a value of the atomic object's type `ty`, whatever the pointer's own type.
    fn indirect_operand(&mut self, pointer: ExprId, ty: Ty, span: Span) -> ExprId {
        let types = self.types();
        let pointer = match types.pointee(self.ty(pointer)) {
            Some(own) if !own.is_void() && types.size(own) != types.size(ty) => {
                return self.type_error(self.span(pointer), "{} is not of the size of the atomic {}", &[own, ty]);
            }
            Some(own) if !own.is(ty) => {
                let bytes = ty.aligned(types.align(own)).with(own.qualifiers).with_may_alias();
                let to_bytes = self.unit.types.pointer_to(bytes);
                self.convert(pointer, to_bytes)
            }
            _ => pointer,
        };
        self.dereference(pointer, span)
    }

    fn atomic_arithmetic(
        &mut self,
        (op, gives_new, family): (RmwOp, bool, Family),
        ordering: Ordering,
        [address, operand]: [ExprId; 2],
        ty: Ty,
        span: Span,
    ) -> ExprId {
        let integer = self.types().integer_of_size(self.types().size(ty).unwrap_or(0), false).unwrap_or(Ty::ERROR);
        let operand = self.require_scalar(operand);
        let mut operand = self.convert(operand, integer);
        if let Some(pointee) = self.types().pointee(ty).filter(|_| family == Family::C11) {
            let size = self.size_of(pointee, span);
            operand = self.integer_operation(BinOp::Mul, operand, size, span);
        }
        let (operand, first) = self.share(operand);
        let mut result = self.intrinsic(Intrinsic::AtomicUpdate(op, ordering), &[address, operand], integer, span);
        if gives_new {
            result = self.integer_operation(rmw_operator(op), result, operand, span);
            if op == RmwOp::Nand {
                let ones = self.integer(-1, integer, span);
                result = self.integer_operation(BinOp::Xor, result, ones, span);
            }
        }
        let result = self.convert(result, ty);
        self.after(first, result)
    }

    fn compare_and_swap(&mut self, [address, expected, new]: [ExprId; 3], gives_old: bool, span: Span) -> ExprId {
        let ty = self.ty(expected);
        let local = self.temporary(ty, span);
        let place = self.node(Node::Local(local), ty, span);
        let (setup, pointer) = (self.assign(place, expected, span), self.address_of(place, span));
        let swap =
            self.intrinsic(Intrinsic::CompareExchange(Ordering::SeqCst), &[address, pointer, new], Ty::BOOL, span);
        let swap = self.after(Some(setup), swap);
        if !gives_old {
            return swap;
        }
        let old = self.decay(place);
        self.after(Some(swap), old)
    }
}
