//! Writing instructions at a place in a function. Operations on constants are folded as they are built.

use std::sync::Arc;

use crate::{
    Access, BinOp, Block, CallInfo, Cast, Flags, FloatOp, FloatPred, Function, IntPred, Loc, Op, Position, Probability,
    Type, UnOp, Value, fold,
};

pub struct Builder<'f> {
    pub func: &'f mut Function,
    pub at: Position,
    pub loc: Loc,
}

impl Function {
    pub fn build(&mut self, at: Position, loc: Loc) -> Builder<'_> {
        Builder { func: self, at, loc }
    }

    /// Builds just before an instruction (after the phis, for a phi), with its source location.
    pub fn build_before(&mut self, inst: Value) -> Builder<'_> {
        let at = if self.op(inst) == Op::Phi { self.after(inst) } else { Position::Before(inst) };
        self.build(at, self.loc(inst))
    }

    /// The constant that `op` gives, if its operands are constants.
    #[inline]
    pub fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        self.as_const(*args.first()?).and_then(|_| self.fold_constants(op, ty, args))
    }

    fn fold_constants(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let mut operands = [0; 3];
        for (index, &arg) in args.iter().enumerate() {
            *operands.get_mut(index)? = self.as_const(arg)?;
        }
        let bits = fold::operation(op, ty, self.ty(*args.first()?), &operands[..args.len()])?;
        Some(self.constant(ty, bits))
    }
}

impl Builder<'_> {
    pub fn inst(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.flagged(op, ty, args, Flags::empty())
    }

    #[inline]
    pub fn flagged(&mut self, op: Op, ty: Type, args: &[Value], flags: Flags) -> Value {
        self.func.fold(op, ty, args).unwrap_or_else(|| {
            let inst = self.func.insert(self.at, op, ty, args, self.loc);
            self.func.set_flags(inst, flags);
            inst
        })
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.func.constant(ty, bits)
    }

    pub fn bin(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.bin_flagged(op, a, b, Flags::empty())
    }

    pub fn bin_flagged(&mut self, op: BinOp, a: Value, b: Value, flags: Flags) -> Value {
        self.flagged(Op::Bin(op), self.func.ty(a), &[a, b], flags)
    }

    /// `a op b`, or `a` itself when `b` changes nothing.
    pub fn bin_const(&mut self, op: BinOp, a: Value, b: u64) -> Value {
        let ty = self.func.ty(a);
        let identity = match op {
            BinOp::Add | BinOp::Sub | BinOp::Or | BinOp::Xor | BinOp::RotR => b & ty.mask() == 0,
            BinOp::Shl | BinOp::LShr | BinOp::AShr => b == 0,
            BinOp::Mul | BinOp::UDiv => b == 1,
            BinOp::And => ty.bits() <= 64 && !b & ty.mask() == 0,
            _ => false,
        };
        if identity {
            return a;
        }
        let b = self.constant(ty, b);
        self.bin(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        let ones = self.func.wide_constant(self.func.ty(a), u128::MAX);
        self.bin(BinOp::Xor, a, ones)
    }

    pub fn neg(&mut self, a: Value) -> Value {
        let zero = self.constant(self.func.ty(a), 0);
        self.bin(BinOp::Sub, zero, a)
    }

    pub fn un(&mut self, op: UnOp, a: Value) -> Value {
        self.inst(Op::Un(op), self.func.ty(a), &[a])
    }

    /// A cast, or `a` itself if it has the type already.
    pub fn cast(&mut self, cast: Cast, a: Value, to: Type) -> Value {
        if self.func.ty(a) == to { a } else { self.inst(Op::Cast(cast), to, &[a]) }
    }

    /// Extends or truncates an integer, as its width requires.
    pub fn resize(&mut self, a: Value, to: Type, signed: bool) -> Value {
        let cast = if to.bits() < self.func.ty(a).bits() { Cast::Trunc } else { Cast::extension(signed) };
        self.cast(cast, a, to)
    }

    pub fn icmp(&mut self, pred: IntPred, a: Value, b: Value) -> Value {
        self.inst(Op::ICmp(pred), Type::I1, &[a, b])
    }

    pub fn icmp_const(&mut self, pred: IntPred, a: Value, b: u64) -> Value {
        let b = self.constant(self.func.ty(a), b);
        self.icmp(pred, a, b)
    }

    pub fn fcmp(&mut self, pred: FloatPred, a: Value, b: Value) -> Value {
        self.inst(Op::FCmp(pred), Type::I1, &[a, b])
    }

    pub fn float(&mut self, op: FloatOp, args: &[Value]) -> Value {
        self.inst(Op::Float(op), self.func.ty(args[0]), args)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.inst(Op::Select, self.func.ty(if_true), &[condition, if_true, if_false])
    }

    pub fn extract(&mut self, tuple: Value, index: u32, ty: Type) -> Value {
        self.inst(Op::Extract(index), ty, &[tuple])
    }

    pub fn ptr_add(&mut self, pointer: Value, bytes: Value, flags: Flags) -> Value {
        match self.func.as_const(bytes) {
            Some(0) => pointer,
            _ => self.flagged(Op::PtrAdd, Type::Ptr, &[pointer, bytes], flags),
        }
    }

    /// A constant number of bytes into the pointer's object. `word` is `Target::word`.
    pub fn ptr_offset(&mut self, pointer: Value, word: Type, bytes: i64) -> Value {
        let bytes = self.constant(word, bytes as u64);
        self.ptr_add(pointer, bytes, Flags::INBOUNDS)
    }

    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.inst(Op::Load(access), ty, &[address])
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) -> Value {
        self.inst(Op::Store(access), Type::Void, &[address, value])
    }

    pub fn call(&mut self, info: Arc<CallInfo>, callee: Value, args: &[Value]) -> Value {
        let ty = info.signature.result_type();
        let operands: smallvec::SmallVec<[Value; 8]> = std::iter::once(callee).chain(args.iter().copied()).collect();
        let id = self.func.calls.push(info);
        self.inst(Op::Call(id), ty, &operands)
    }

    /// Ends the block that the builder is at the end of: see `Function::terminate`.
    pub fn terminate(&mut self, op: Op, args: &[Value], succs: &[Block]) {
        let Position::End(block) = self.at else { panic!("a terminator in the middle of a block") };
        self.func.terminate(block, op, args, succs, self.loc);
    }

    pub fn br(&mut self, to: Block) {
        self.terminate(Op::Br, &[], &[to]);
    }

    pub fn cond_br(&mut self, condition: Value, if_true: Block, if_false: Block, odds: Option<Probability>) {
        if if_true == if_false {
            self.br(if_true);
        } else {
            self.terminate(Op::CondBr(odds), &[condition], &[if_true, if_false]);
        }
    }

    pub fn ret(&mut self, results: &[Value]) {
        self.terminate(Op::Ret, results, &[]);
    }
}
