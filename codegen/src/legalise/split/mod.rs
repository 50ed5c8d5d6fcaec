//! Replaces each double-word value with its two words.

mod asm;
mod calls;
mod halves;

use cranelift_entity::SecondaryMap;
use minicc_ir::graph::reverse_postorder;
use minicc_ir::lowered::Lowered;
use minicc_ir::{BinOp, Block, Cast, Flags, Function, Loc, Op, Position, Type, Value};

use super::calls::Values;
use super::{Machine, constant_bits};
use halves::{Halves, Pair};

pub fn touches_double_word(func: &Function, machine: Machine, inst: Value) -> bool {
    let is_wide = |ty: Type| machine.is_split(ty);
    let wide_results = match func.op(inst) {
        Op::Call(id) => func.calls[id].signature.results.iter().any(|result| is_wide(result.ty)),
        // Any float may be asked for in general registers.
        Op::Asm(id) => {
            let outputs = func.asms[id].outputs.iter().map(|output| output.ty);
            let mut types = outputs.chain(func.args(inst).iter().map(|&arg| func.ty(arg)));
            return types.any(|ty| takes_two_words(machine, ty));
        }
        _ => is_wide(func.ty(inst)),
    };
    wide_results || func.args(inst).iter().any(|&arg| is_wide(func.ty(arg)) || is_wide_scalar_constant(func, arg))
}

fn is_wide_scalar_constant(func: &Function, value: Value) -> bool {
    matches!(func.op(value), Op::WideConst(_)) && !func.ty(value).is_vector()
}

fn takes_two_words(machine: Machine, ty: Type) -> bool {
    machine.target.size_of(ty) > machine.target.pointer_bytes()
}

pub fn split_double_words(func: &mut Function, machine: Machine) {
    func.remove_unreachable_blocks();
    let (order, start) = (reverse_postorder(func), func.after_phis(func.entry()));
    let insts: Vec<_> = order.iter().flat_map(|&block| func.insts(block)).collect();
    let mut splitter = Splitter {
        halves: Halves { b: func.build(start, Loc::default()), machine },
        machine,
        pairs: SecondaryMap::new(),
        replaced: Vec::new(),
        open_phis: Vec::new(),
    };
    splitter.split_params();
    for inst in insts {
        let func = splitter.func();
        if func.block_of(inst).is_some() && touches_double_word(func, machine, inst) {
            splitter.split(inst);
        }
    }
    splitter.close_phis();
    for inst in splitter.replaced {
        func.remove(inst);
    }
}

struct Splitter<'f> {
    halves: Halves<'f>,
    machine: Machine,
    pairs: SecondaryMap<Value, Option<Pair>>,
    /// These stay until the end, since their users find the pairs through them.
    replaced: Vec<Value>,
    /// Phis with an operand that comes later.
    open_phis: Vec<Value>,
}

impl Splitter<'_> {
    fn func(&mut self) -> &mut Function {
        self.halves.b.func
    }

    fn known_pair(&mut self, value: Value) -> Option<Pair> {
        let word = self.machine.word;
        match constant_bits(self.func(), value) {
            Some(bits) => Some(self.halves.constant(bits)),
            None if self.func().op(value) == Op::Undef => Some([self.func().undef(word); 2]),
            None => self.pairs[value],
        }
    }

    /// The words of a double word, or of a float that lives whole in a register.
    fn pair(&mut self, value: Value) -> Pair {
        self.known_pair(value).unwrap_or_else(|| self.halves.lowered(Lowered::SplitFloat, &[value]))
    }

    fn join(&mut self, pair: Pair, ty: Type) -> Value {
        if let Some(low) = self.func().as_const(pair[0])
            && let Some(high) = self.func().as_const(pair[1])
            && self.machine.target.has_float(ty)
        {
            return self.func().constant(ty, high << 32 | low);
        }
        self.halves.b.inst(Op::Lowered(Lowered::JoinFloat), in_float_register(self.machine, ty), &pair)
    }

    /// The value in one register, as a call or an `asm` wants it.
    fn whole(&mut self, value: Value) -> Value {
        let ty = self.func().ty(value);
        if !self.machine.is_split(ty) && !is_wide_scalar_constant(self.func(), value) {
            return value;
        }
        let pair = self.pair(value);
        self.join(pair, ty)
    }

    /// Gives the users of `old` the two words that stand for it.
    fn define(&mut self, old: Value, pair: Pair) {
        let (ty, variable) = (self.func().ty(old), self.func().variable(old));
        if self.machine.is_split(ty) {
            pair.iter().for_each(|&half| self.func().name(half, variable));
            self.pairs[old] = Some(pair);
            let is_inst = self.func().block_of(old).is_some();
            self.replaced.extend(is_inst.then_some(old));
        } else {
            let joined = self.join(pair, ty);
            self.substitute(old, joined);
        }
    }

    /// Gives the users of `old` a value of the same type that has come in one register.
    fn substitute(&mut self, old: Value, new: Value) {
        let (ty, variable) = (self.func().ty(old), self.func().variable(old));
        if self.machine.is_split(ty) {
            let pair = self.pair(new);
            return self.define(old, pair);
        }
        self.func().name(new, variable);
        self.func().replace_uses(old, new);
        let is_inst = self.func().block_of(old).is_some();
        self.replaced.extend(is_inst.then_some(old));
    }

    fn split(&mut self, inst: Value) {
        let func = &mut *self.halves.b.func;
        let (op, ty, flags) = (func.op(inst), func.ty(inst), func.flags(inst));
        (self.halves.b.at, self.halves.b.loc) = (Position::Before(inst), func.loc(inst));
        let args = Values::from(func.args(inst));
        let pair = match op {
            Op::Phi => return self.split_phi(inst, &args),
            // `split_call` and `split_asm` have dealt with it.
            Op::Extract(_) => return,
            Op::Call(id) => return self.split_call(inst, id, &args),
            Op::Asm(id) => return self.split_asm(inst, id, &args),
            Op::Ret => {
                let results = self.flatten(&args);
                return self.func().rewrite(inst, Op::Ret, &results);
            }
            Op::Store(access) => {
                for (half, word) in self.pair(args[1]).into_iter().enumerate() {
                    let (address, offset) = self.address_of_half(args[0], half);
                    self.halves.b.store(address, word, access.at_offset(offset));
                }
                return self.replaced.push(inst);
            }
            Op::ICmp(pred) => {
                let (x, y) = (self.pair(args[0]), self.pair(args[1]));
                let holds = self.halves.compare(pred, x, y);
                return self.substitute(inst, holds);
            }
            Op::Cast(Cast::Trunc) => {
                let [low, _] = self.pair(args[0]);
                let narrow = self.halves.b.cast(Cast::Trunc, low, ty);
                return self.substitute(inst, narrow);
            }
            Op::Cast(Cast::Bitcast) => self.pair(args[0]),
            Op::Cast(cast) => {
                let low = self.halves.b.cast(cast, args[0], self.machine.word);
                [low, if cast == Cast::SExt { self.halves.sign_of(low) } else { self.halves.word(0) }]
            }
            Op::Load(access) => [0, 1].map(|half| {
                let (address, offset) = self.address_of_half(args[0], half);
                self.halves.b.load(self.machine.word, address, access.at_offset(offset))
            }),
            Op::Select => {
                let (x, y) = (self.pair(args[1]), self.pair(args[2]));
                self.halves.select(args[0], x, y)
            }
            Op::Bin(op) => self.split_binary(op, [args[0], args[1]], flags),
            _ => unreachable!("{op:?} on a double word is expanded first"),
        };
        self.define(inst, pair);
    }

    fn split_binary(&mut self, op: BinOp, operands: [Value; 2], flags: Flags) -> Pair {
        let [x, y] = operands.map(|operand| self.pair(operand));
        let func = &*self.halves.b.func;
        let is_signed_word = |index: usize, pair| {
            func.flags(operands[index]).contains(Flags::NNEG) || self.halves.is_sign_extended(pair)
        };
        let both_unsigned = func.as_const(x[1]) == Some(0) && func.as_const(y[1]) == Some(0);
        match op {
            BinOp::Add | BinOp::Sub => self.halves.add_or_subtract(op, x, y),
            BinOp::Mul if !both_unsigned && is_signed_word(0, x) && is_signed_word(1, y) => {
                self.halves.multiply_words(x[0], y[0], true)
            }
            BinOp::Mul => self.halves.multiply(x, y),
            BinOp::Shl | BinOp::LShr | BinOp::AShr => self.halves.shift(op, x, y[0]),
            _ => self.halves.bitwise(op, x, y, flags),
        }
    }

    /// The address of a word of the double word at `address`, and its offset.
    fn address_of_half(&mut self, address: Value, half: usize) -> (Value, u64) {
        let offset = half as u64 * self.machine.target.pointer_bytes();
        let b = &mut self.halves.b;
        let (base, known) = match b.func.op(address) {
            Op::PtrAdd if half > 0 => {
                let [base, bytes] = b.func.args_array(address);
                b.func.as_signed_const(bytes).map_or((address, 0), |bytes| (base, bytes))
            }
            _ => (address, 0),
        };
        (b.ptr_offset(base, self.machine.word, known.wrapping_add(offset as i64)), offset)
    }

    fn split_phi(&mut self, phi: Value, args: &[Value]) {
        let (block, loc, ty) = (self.func().block(phi), self.func().loc(phi), self.func().ty(phi));
        if !self.machine.is_split(ty) {
            return self.join_constants_on_edges(phi, block, args);
        }
        let word = self.machine.word;
        let known: Option<Vec<Pair>> = args.iter().map(|&arg| self.known_pair(arg)).collect();
        let pair = [0, 1].map(|half| {
            let words: Vec<_> = known.iter().flatten().map(|pair| pair[half]).collect();
            match words.first() {
                Some(&first) if words.iter().all(|&word| word == first) => first,
                _ => self.func().add_phi(block, word, &words, loc),
            }
        });
        self.open_phis.extend(known.is_none().then_some(phi));
        self.define(phi, pair);
    }

    fn join_constants_on_edges(&mut self, phi: Value, block: Block, args: &[Value]) {
        for (index, &arg) in args.iter().enumerate() {
            let pred = self.func().preds(block)[index];
            self.halves.b.at = self.func().before_terminator(pred);
            let whole = self.whole(arg);
            self.func().set_arg(phi, index, whole);
        }
    }

    fn close_phis(&mut self) {
        for phi in std::mem::take(&mut self.open_phis) {
            let halves = self.pair(phi);
            for arg in self.func().args(phi).to_vec() {
                let words = self.pair(arg);
                (0..2).for_each(|half| self.func().push_phi_arg(halves[half], words[half]));
            }
        }
    }
}

/// The type of a value that is in one register, which for a double word can only be a float register.
fn in_float_register(machine: Machine, ty: Type) -> Type {
    match ty {
        Type::I64 if machine.is_thumb() => Type::F64,
        Type::I128 => Type::F128,
        _ => ty,
    }
}
