//! What is left of built-in functions after checking.

use std::sync::Arc;

use minicc_ir::{Access, BinOp, Cast, Flags, InlineAsm, IntPred, Op, Span, Type, UnOp, Value};
use smallvec::SmallVec;

use super::access::{Memory, Place};
use super::function::FunctionLowering;
use crate::tree::*;
use crate::types::Ty;

impl FunctionLowering<'_, '_, '_> {
    /// Gives the result if it is a scalar.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[ExprId], ty: Ty, span: Span) -> Value {
        let scalar = self.types.scalar(ty);
        match intrinsic {
            Intrinsic::Overflow(op) => return self.overflow(op, arguments, span),
            Intrinsic::MemCopy | Intrinsic::MemMove | Intrinsic::MemSet => {
                return self.memory_operation(intrinsic, arguments, span);
            }
            Intrinsic::Assume => {
                let truth = self.truth(arguments[0]);
                return self.build().inst(Op::Assume, Type::Void, &[truth]);
            }
            Intrinsic::VaArg => {
                let memory = self.aggregate_intrinsic(intrinsic, arguments, ty, span);
                return self.load(Place::Memory(memory));
            }
            Intrinsic::AtomicLoad(_)
            | Intrinsic::AtomicStore(_)
            | Intrinsic::AtomicUpdate(..)
            | Intrinsic::CompareExchange(_) => {
                return self.atomic_intrinsic(intrinsic, arguments, span);
            }
            _ => {}
        }
        let values: SmallVec<[Value; 3]> = arguments.iter().map(|&argument| self.value(argument)).collect();
        self.span = span;
        let op = match intrinsic {
            Intrinsic::Float(op) => return self.float(op, &values),
            Intrinsic::Expect(_) => return values[0],
            Intrinsic::Unary(UnOp::Abs) if !self.module.session.wrapv => {
                return self.build().flagged(Op::Un(UnOp::Abs), scalar, &values, Flags::NSW);
            }
            Intrinsic::IsConstant => {
                let truth = self.build().inst(Op::IsConstant, Type::I1, &values);
                return self.build().cast(Cast::ZExt, truth, scalar);
            }
            Intrinsic::Unreachable | Intrinsic::Trap => {
                if intrinsic == Intrinsic::Trap {
                    self.build().inst(Op::Trap, Type::Void, &[]);
                }
                self.stop();
                return self.func.undef(Type::I32);
            }
            Intrinsic::Unary(op) => Op::Un(op),
            Intrinsic::Bitcast => Op::Cast(Cast::Bitcast),
            Intrinsic::Prefetch { write, locality } => Op::Prefetch { write, locality },
            Intrinsic::ObjectSize { minimum } => Op::ObjectSize { minimum },
            Intrinsic::Alloca { align_log2 } => Op::Alloca { align_log2 },
            Intrinsic::FrameAddress => Op::FrameAddress,
            Intrinsic::ReturnAddress => Op::ReturnAddress,
            Intrinsic::VaStart => Op::VaStart,
            Intrinsic::VaPackLength => Op::VaPackLength,
            Intrinsic::Fence(ordering) => Op::Fence(ordering),
            Intrinsic::CompilerBarrier => Op::Asm(self.func.asms.push(Arc::new(InlineAsm {
                clobbers_memory: true,
                volatile: true,
                ..InlineAsm::default()
            }))),
            _ => {
                self.module
                    .session
                    .error(span, "'__builtin_va_arg_pack()' must be the last argument of a variadic call");
                return self.func.undef(scalar);
            }
        };
        self.build().inst(op, scalar, &values)
    }

    /// Where the result is.
    pub fn aggregate_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[ExprId], ty: Ty, span: Span) -> Memory {
        let object = self.pointee(arguments[0]);
        self.span = span;
        match intrinsic {
            Intrinsic::AtomicLoad(ordering) => self.atomic_load_into_temporary(object, ordering),
            Intrinsic::AtomicUpdate(_, ordering) => {
                let new = self.aggregate(arguments[1], None);
                self.atomic_exchange_from(object, new, ordering)
            }
            _ => self.next_variadic(object, ty),
        }
    }

    /// A pointer argument, with the alignment of the object whose address it plainly is. The pointer's type is no
    /// promise: code that reads unaligned data through `memcpy` often casts first.
    fn block_operand(&mut self, pointer: ExprId) -> (Value, u64) {
        let mut inner = pointer;
        while let Node::Convert(next) = self.unit[inner].node
            && self.types.is_pointer(self.unit[next].ty)
        {
            inner = next;
        }
        match self.unit[inner].node {
            Node::AddressOf(place) if matches!(self.unit.whole(place), Node::Local(_) | Node::Entity(_)) => {
                let memory = self.memory(place);
                (memory.address, memory.align)
            }
            _ => (self.value(pointer), 1),
        }
    }

    fn memory_operation(&mut self, intrinsic: Intrinsic, arguments: &[ExprId], span: Span) -> Value {
        let ((to, to_align), (from, from_align)) = (self.block_operand(arguments[0]), self.block_operand(arguments[1]));
        let (bytes, both) = (self.value(arguments[2]), Access::aligned(to_align.min(from_align)));
        self.span = span;
        let mut build = self.build();
        let (op, from) = match intrinsic {
            Intrinsic::MemCopy => (Op::MemCopy(both), from),
            Intrinsic::MemMove => (Op::MemMove(both), from),
            _ => (Op::MemSet(Access::aligned(to_align)), build.cast(Cast::Trunc, from, Type::I8)),
        };
        build.inst(op, Type::Void, &[to, from, bytes]);
        to
    }

    fn checked(&mut self, op: BinOp, signed: bool, operands: [Value; 2]) -> (Value, Value) {
        let ty = self.func.ty(operands[0]);
        let mut build = self.build();
        let pair = build.inst(Op::Overflow { op, signed }, Type::Tuple, &operands);
        (build.extract(pair, 0, ty), build.extract(pair, 1, Type::I1))
    }

    fn overflow(&mut self, op: BinOp, arguments: &[ExprId], span: Span) -> Value {
        let operands =
            [0, 1].map(|index| (self.value(arguments[index]), self.types.is_signed(self.unit[arguments[index]].ty)));
        let result = self.pointee(arguments[2]);
        let (ty, is_signed) = (self.types.scalar(result.ty), self.types.is_signed(result.ty));
        self.span = span;
        let (value, overflowed) =
            if operands.iter().all(|&(value, signed)| (self.func.ty(value), signed) == (ty, is_signed)) {
                self.checked(op, is_signed, operands.map(|operand| operand.0))
            } else {
                self.mixed_overflow(op, operands, ty, is_signed)
            };
        self.store(Place::Memory(result), value);
        self.build().cast(Cast::ZExt, overflowed, Type::I8)
    }

    /// Works out the exact result as a `low` word and a `high` one above it, and sees whether that fits.
    fn mixed_overflow(&mut self, op: BinOp, operands: [(Value, bool); 2], ty: Type, is_signed: bool) -> (Value, Value) {
        let wide = operands.iter().map(|operand| self.func.ty(operand.0)).fold(ty.max(Type::I32), Type::max);
        let mut build = self.build();
        let (zero, top) = (build.constant(wide, 0), u64::from(wide.bits()) - 1);
        let [(a, a_high), (b, b_high)] = operands.map(|(value, signed)| {
            let low = build.resize(value, wide, signed);
            (low, if signed { build.bin_const(BinOp::AShr, low, top) } else { zero })
        });
        let (low, high, is_beyond) = if op == BinOp::Mul {
            let magnitudes = [(a, a_high), (b, b_high)].map(|(low, sign)| {
                let flipped = build.bin(BinOp::Xor, low, sign);
                build.bin(BinOp::Sub, flipped, sign)
            });
            let (low, sign) = (build.bin(BinOp::Mul, a, b), build.bin(BinOp::Xor, a_high, b_high));
            let is_zero = build.icmp(IntPred::Eq, low, zero);
            let high = build.select(is_zero, zero, sign);
            (low, high, self.checked(op, false, magnitudes).1)
        } else {
            let (low, carry) = self.checked(op, false, [a, b]);
            let mut build = self.build();
            let (highs, carry) = (build.bin(op, a_high, b_high), build.cast(Cast::ZExt, carry, wide));
            (low, build.bin(op, highs, carry), build.func.boolean(false))
        };
        let mut build = self.build();
        let value = build.resize(low, ty, false);
        let read_back = build.resize(value, wide, is_signed);
        let high_back = if is_signed { build.bin_const(BinOp::AShr, read_back, top) } else { zero };
        let (low_differs, high_differs) =
            (build.icmp(IntPred::Ne, low, read_back), build.icmp(IntPred::Ne, high, high_back));
        let differs = build.bin(BinOp::Or, low_differs, high_differs);
        (value, build.bin(BinOp::Or, differs, is_beyond))
    }
}
