//! Atomic accesses. Those that the target has no instructions for call libatomic, as gcc's do.

use minicc_ir::{Access, BinOp, Cast, IntPred, Op, Ordering, RmwOp, Span, Type, Value};

use super::access::{Memory, Place};
use super::expression::Term;
use super::function::FunctionLowering;
use crate::tree::*;
use crate::types::Ty;

fn access(object: Memory, bytes: u64, ordering: Ordering) -> Access {
    Access { ordering, volatile: object.raw_access().volatile, ..Access::aligned(bytes) }
}

impl FunctionLowering<'_, '_, '_> {
    fn atomic_size(&self, object: Memory) -> u64 {
        self.types.size(object.ty).unwrap_or(0)
    }

    /// The integer type through which instructions can access the object.
    fn lock_free(&self, object: Memory) -> Option<Type> {
        let (size, widest) = (self.atomic_size(object), self.types.largest_lock_free());
        Type::int(8 * size as u32)
            .filter(|_| size <= widest && (object.align >= size || self.types.is_scalar(object.ty)))
    }

    /// Reinterprets a scalar as one of the same size.
    fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        let cast = match (self.func.ty(value), to) {
            (Type::Ptr, _) => Cast::PtrToInt,
            (_, Type::Ptr) => Cast::IntToPtr,
            _ => Cast::Bitcast,
        };
        self.build().cast(cast, value, to)
    }

    fn spill(&mut self, value: Value, ty: Ty) -> Memory {
        let memory = self.temporary(ty).untyped();
        self.store(Place::Memory(memory), value);
        memory
    }

    /// Calls `__atomic_NAME(size, object, pointers..., orderings...)`.
    fn call_libatomic(&mut self, name: &str, object: Memory, operands: &[Memory], ordering: Ordering) -> Value {
        let mut arguments = vec![self.word_constant(self.atomic_size(object)), object.address];
        arguments.extend(operands.iter().map(|operand| operand.address));
        let (success, failure) = match ordering {
            Ordering::NotAtomic | Ordering::Relaxed => (0, 0),
            Ordering::Acquire => (2, 2),
            Ordering::Release => (3, 0),
            Ordering::AcquireRelease => (4, 2),
            Ordering::SeqCst => (5, 5),
        };
        let compares = name == "compare_exchange";
        arguments.push(self.func.constant(Type::I32, success));
        arguments.extend(compares.then(|| self.func.constant(Type::I32, failure)));
        self.call_routine(&format!("__atomic_{name}"), &arguments, if compares { &[Type::I8] } else { &[] })
    }

    pub fn atomic_load(&mut self, object: Memory, ordering: Ordering) -> Value {
        let Some(integer) = self.lock_free(object) else {
            let copy = self.atomic_load_into_temporary(object, ordering);
            return self.load(Place::Memory(copy));
        };
        let access = access(object, self.atomic_size(object), ordering);
        let bits = self.build().load(integer, object.address, access);
        self.reinterpret(bits, self.types.scalar(object.ty))
    }

    pub fn atomic_load_into_temporary(&mut self, object: Memory, ordering: Ordering) -> Memory {
        let (copy, size) = (self.temporary(object.ty).untyped(), self.atomic_size(object));
        if let Some(integer) = self.lock_free(object) {
            let bits = self.build().load(integer, object.address, access(object, size, ordering));
            self.store_bytes(copy, 0, size, bits);
        } else {
            self.call_libatomic("load", object, &[copy], ordering);
        }
        copy
    }

    pub fn atomic_store(&mut self, object: Memory, value: Value, ordering: Ordering) {
        let Some(integer) = self.lock_free(object) else {
            let source = self.spill(value, object.ty);
            return self.atomic_store_from(object, source, ordering);
        };
        let (bits, access) = (self.reinterpret(value, integer), access(object, self.atomic_size(object), ordering));
        self.build().store(object.address, bits, access);
    }

    pub fn atomic_store_from(&mut self, object: Memory, source: Memory, ordering: Ordering) {
        match self.lock_free(object) {
            Some(integer) => {
                let bits = self.load_bytes(source, 0, self.atomic_size(object), integer);
                self.atomic_store(object, bits, ordering);
            }
            None => _ = self.call_libatomic("store", object, &[source], ordering),
        }
    }

    /// Gives where the old value is.
    pub fn atomic_exchange_from(&mut self, object: Memory, source: Memory, ordering: Ordering) -> Memory {
        let (old, size) = (self.temporary(object.ty).untyped(), self.atomic_size(object));
        if let Some(integer) = self.lock_free(object) {
            let new = self.load_bytes(source, 0, size, integer);
            let bits = self.build().inst(
                Op::AtomicRmw(RmwOp::Exchange, access(object, size, ordering)),
                integer,
                &[object.address, new],
            );
            self.store_bytes(old, 0, size, bits);
        } else {
            self.call_libatomic("exchange", object, &[source, old], ordering);
        }
        old
    }

    /// Gives whether the exchange was made. If not, `expected` gets the object's value.
    fn compare_exchange(&mut self, object: Memory, expected: Memory, new: Memory, ordering: Ordering) -> Value {
        let Some(integer) = self.lock_free(object) else {
            let result = self.call_libatomic("compare_exchange", object, &[expected, new], ordering);
            return self.build().icmp_const(IntPred::Ne, result, 0);
        };
        let size = self.atomic_size(object);
        let operands =
            [object.address, self.load_bytes(expected, 0, size, integer), self.load_bytes(new, 0, size, integer)];
        let mut build = self.build();
        let pair = build.inst(Op::CompareExchange(access(object, size, ordering)), Type::Tuple, &operands);
        let (old, was_stored) = (build.extract(pair, 0, integer), build.extract(pair, 1, Type::I1));
        let (failed, join) = (self.func.add_block(), self.func.add_block());
        self.branch_on(was_stored, join, failed, None);
        self.start(failed);
        self.store_bytes(expected, 0, size, old);
        self.jump(join);
        self.start(join);
        was_stored
    }

    /// Replaces the object by what `compute` makes of its value, and gives the old value and the new.
    fn retry(
        &mut self,
        object: Memory,
        ordering: Ordering,
        compute: impl FnOnce(&mut Self, Value) -> Value,
    ) -> (Value, Value) {
        let expected = self.atomic_load_into_temporary(object, Ordering::Relaxed);
        let (again, done) = (self.func.add_block(), self.func.add_block());
        self.jump(again);
        self.start_unsealed(again, false);
        let old = self.load(Place::Memory(expected));
        let new = compute(self, old);
        let source = self.spill(new, object.ty);
        let was_stored = self.compare_exchange(object, expected, source, ordering);
        self.branch_on(was_stored, done, again, None);
        self.seal(again);
        self.start(done);
        (old, new)
    }

    /// Gives the old value, of the operand's type.
    fn read_modify_write(&mut self, op: RmwOp, object: Memory, operand: Value, ordering: Ordering) -> Value {
        let Some(integer) = self.lock_free(object) else {
            let compute = |this: &mut Self, old| {
                let new =
                    if op == RmwOp::Exchange { operand } else { this.build().bin(rmw_operator(op), old, operand) };
                if op == RmwOp::Nand { this.build().not(new) } else { new }
            };
            return self.retry(object, ordering, compute).0;
        };
        let (bits, access) = (self.reinterpret(operand, integer), access(object, self.atomic_size(object), ordering));
        let old = self.build().inst(Op::AtomicRmw(op, access), integer, &[object.address, bits]);
        self.reinterpret(old, self.func.ty(operand))
    }

    /// A compound assignment to an `_Atomic` object. Gives the old value and the new.
    pub fn atomic_update(&mut self, object: Memory, operand: Term, value: ExprId) -> (Value, Value) {
        let operation = if let Node::Convert(inner) = self.unit[value].node { inner } else { value };
        let (op, right) = match self.unit[operation].node {
            Node::Integer(BinOp::Add, _, right) => (Some(RmwOp::Add), right),
            Node::Integer(BinOp::Sub, _, right) => (Some(RmwOp::Sub), right),
            Node::Integer(BinOp::And, _, right) => (Some(RmwOp::And), right),
            Node::Integer(BinOp::Or, _, right) => (Some(RmwOp::Or), right),
            Node::Integer(BinOp::Xor, _, right) => (Some(RmwOp::Xor), right),
            _ => (None, value),
        };
        let Some(op) = op.filter(|_| !object.ty.is(Ty::BOOL)) else {
            return self.retry(object, Ordering::SeqCst, |this, old| this.updated(value, old, operand));
        };
        let ty = self.types.scalar(object.ty);
        let unused = self.func.undef(ty);
        let right = self.updated(right, unused, operand);
        let right = self.build().resize(right, ty, false);
        let old = self.read_modify_write(op, object, right, Ordering::SeqCst);
        // Atomic arithmetic wraps (C11 7.17.7.5).
        (old, self.build().bin(rmw_operator(op), old, right))
    }

    /// Gives the result if it is a scalar.
    pub fn atomic_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[ExprId], span: Span) -> Value {
        let object = self.pointee(arguments[0]);
        let last = arguments[arguments.len() - 1];
        let is_scalar = self.types.is_scalar(object.ty);
        self.span = span;
        match intrinsic {
            Intrinsic::AtomicLoad(ordering) => self.atomic_load(object, ordering),
            Intrinsic::AtomicStore(ordering) if is_scalar => {
                let value = self.value(last);
                self.atomic_store(object, value, ordering);
                value
            }
            Intrinsic::AtomicStore(ordering) => {
                let source = self.aggregate(last, None);
                self.atomic_store_from(object, source, ordering);
                source.address
            }
            Intrinsic::AtomicUpdate(op, ordering) => {
                let operand = self.value(last);
                self.read_modify_write(
                    op,
                    Memory { ty: self.unit[last].ty.with(object.ty.qualifiers), ..object },
                    operand,
                    ordering,
                )
            }
            _ => {
                let ordering =
                    if let Intrinsic::CompareExchange(ordering) = intrinsic { ordering } else { Ordering::SeqCst };
                let expected = self.pointee(arguments[1]);
                let new = if is_scalar {
                    let value = self.value(last);
                    self.spill(value, object.ty)
                } else {
                    self.aggregate(last, None)
                };
                self.span = span;
                let was_stored = self.compare_exchange(object, expected, new, ordering);
                self.build().cast(Cast::ZExt, was_stored, Type::I8)
            }
        }
    }
}
