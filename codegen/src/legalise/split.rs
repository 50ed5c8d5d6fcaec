//! Replaces each double-word value with its two words.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use minicc_ir::graph::reverse_postorder;
use minicc_ir::lowered::Lowered;
use minicc_ir::{
    AsmId, AsmInput, AsmOutput, AsmPiece, AsmRegister, BinOp, Block, CallId, CallInfo, Cast, Flags, Function,
    InlineAsm, Loc, Op, Param, Position, Role, Signature, Type, Value,
};

use super::calls::{Values, results_of};
use super::halves::{Halves, Pair};
use super::{Machine, constant_bits, extracts};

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

    /// Each double word becomes an aligned array of two words, which both ABIs pass in the same way.
    fn split_signature(&self, signature: &Signature) -> Signature {
        let (wide, word) = (self.machine.double_word(), self.machine.word);
        let parts = |param: &Param| {
            let (index, count, align) = match param.role {
                Role::Element { index, count, align } => (index, count, align),
                _ => (0, 1, (wide.bits() / 8) as u8),
            };
            let half = |half| Param {
                role: Role::Element { index: 2 * index + half, count: 2 * count, align },
                ..Param::new(word)
            };
            if param.ty == wide { [Some(half(0)), Some(half(1))] } else { [Some(*param), None] }.into_iter().flatten()
        };
        Signature {
            params: signature.params.iter().flat_map(parts).collect(),
            results: signature.results.iter().flat_map(parts).collect(),
            variadic_from: signature
                .variadic_from
                .map(|named| signature.params[..named].iter().flat_map(parts).count()),
        }
    }

    /// The operands that a split signature takes for these.
    fn flatten(&mut self, values: &[Value]) -> Values {
        let mut flat = Values::new();
        for &value in values {
            if self.func().ty(value) == self.machine.double_word() {
                flat.extend(self.pair(value));
            } else {
                flat.push(self.whole(value));
            }
        }
        flat
    }

    /// Gives the users of `old` the one value, or the two words, that `new` holds.
    fn receive(&mut self, old: Value, new: &[Value]) {
        match *new {
            [low, high] => self.define(old, [low, high]),
            _ => self.substitute(old, new[0]),
        }
    }

    fn split_params(&mut self) {
        let old = self.func().params().to_vec();
        let signature = self.split_signature(&self.halves.b.func.signature);
        self.func().set_signature(signature);
        let mut new = &self.func().params().to_vec()[..];
        for param in old {
            let count = 1 + usize::from(self.func().ty(param) == self.machine.double_word());
            self.receive(param, new.split_off(..count).expect("the signature has them"));
        }
    }

    /// Moves the users of a call or an `asm` to its replacement's results, of which each old one has one or two.
    fn receive_results(&mut self, old: Value, is_halved: &[bool], new: &[Value]) {
        let parts = |index: usize| {
            let first = index + is_halved[..index].iter().filter(|&&halved| halved).count();
            &new[first..][..1 + usize::from(is_halved[index])]
        };
        if is_halved.len() == 1 {
            return self.receive(old, parts(0));
        }
        for (extract, index) in extracts(self.func(), old) {
            self.receive(extract, parts(index));
        }
        self.replaced.push(old);
    }

    fn split_call(&mut self, call: Value, id: CallId, args: &[Value]) {
        let old = self.func().calls[id].clone();
        let info = Arc::new(CallInfo { signature: self.split_signature(&old.signature), ..CallInfo::clone(&old) });
        let flat = self.flatten(&args[1..]);
        let new = self.halves.b.call(info.clone(), args[0], &flat);
        let results = results_of(&mut self.halves.b, new, info.signature.results.iter().map(|result| result.ty));
        let is_halved: Vec<_> =
            old.signature.results.iter().map(|result| result.ty == self.machine.double_word()).collect();
        self.receive_results(call, &is_halved, &results);
    }

    /// An operand in two general registers becomes two operands: `%R` and `%H` name the high one.
    fn split_asm(&mut self, inst: Value, id: AsmId, args: &[Value]) {
        let (old, machine) = (self.func().asms[id].clone(), self.machine);
        let mut asm = InlineAsm { outputs: Vec::new(), inputs: Vec::new(), ..InlineAsm::clone(&old) };
        // For each old operand, its new number and whether it is halved.
        let mut places = Vec::new();
        for output in &old.outputs {
            let halves = register_pair(machine, output.ty, &output.register);
            places.push((asm.outputs.len(), halves.is_some()));
            match halves {
                Some(halves) => {
                    asm.outputs.extend(halves.map(|register| AsmOutput { ty: machine.word, register, ..*output }));
                }
                None => asm.outputs.push(AsmOutput { ty: in_float_register(machine, output.ty), ..output.clone() }),
            }
        }
        let mut operands = Values::new();
        for (input, &arg) in old.inputs.iter().zip(args) {
            let ty = self.func().ty(arg);
            let (single, halves) = match *input {
                AsmInput::Register(ref register) => {
                    (input.clone(), register_pair(machine, ty, register).map(|halves| halves.map(AsmInput::Register)))
                }
                AsmInput::Tied(output) => {
                    let (first, is_halved) = places[output];
                    (AsmInput::Tied(first), is_halved.then(|| [first, first + 1].map(AsmInput::Tied)))
                }
                _ => (input.clone(), None),
            };
            places.push((asm.outputs.len() + asm.inputs.len(), halves.is_some()));
            match halves {
                Some(halves) if takes_two_words(machine, ty) => {
                    (asm.inputs.extend(halves), operands.extend(self.pair(arg)))
                }
                _ if single == AsmInput::Immediate => (asm.inputs.push(single), operands.push(arg)),
                _ => (asm.inputs.push(single), operands.push(self.whole(arg))),
            };
        }
        for piece in &mut asm.template {
            if let AsmPiece::Operand { index, modifier } = piece {
                let (first, is_halved) = places[*index];
                let half = modifier.take_if(|letter| is_halved && matches!(letter, 'Q' | 'R' | 'H'));
                *index = first + usize::from(matches!(half, Some('R' | 'H')));
            }
        }
        let types: Vec<_> = asm.outputs.iter().map(|output| output.ty).collect();
        let id = self.func().asms.push(Arc::new(asm));
        let new = self.halves.b.inst(Op::Asm(id), Signature::new(&[], &types).result_type(), &operands);
        let results = results_of(&mut self.halves.b, new, types.into_iter());
        let is_halved: Vec<_> = places[..old.outputs.len()].iter().map(|&(_, is_halved)| is_halved).collect();
        self.receive_results(inst, &is_halved, &results);
    }
}

/// The constraints on the two words of an `asm` operand that needs two general registers.
fn register_pair(machine: Machine, ty: Type, register: &AsmRegister) -> Option<[AsmRegister; 2]> {
    let high = match register {
        _ if !takes_two_words(machine, ty) => return None,
        AsmRegister::Float => return None,
        AsmRegister::Named(name) => {
            let number: u8 = name.strip_prefix(['r', 'x'])?.parse().ok()?;
            AsmRegister::Named(format!("{}{}", &name[..1], u32::from(number) + 1))
        }
        _ => register.clone(),
    };
    Some([register.clone(), high])
}

/// The type of a value that is in one register, which for a double word can only be a float register.
fn in_float_register(machine: Machine, ty: Type) -> Type {
    match ty {
        Type::I64 if machine.is_thumb() => Type::F64,
        Type::I128 => Type::F128,
        _ => ty,
    }
}
