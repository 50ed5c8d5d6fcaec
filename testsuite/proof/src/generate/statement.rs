//! Random control flow and effects. Variables are kept in SSA form as the code is written.

use minicc_ir::{Access, BinOp, Block, Flags, IntPred, Loc, Op, Type, Value};

use super::{Array, Generator};

/// The end of a block that jumps somewhere, with the variables' values there.
type Exit = (Block, Vec<Value>);

impl Generator<'_> {
    pub fn program_body(&mut self, local: Option<Array>) {
        if let Some(array) = local {
            let args = [array.base, self.leaf(Type::I8), self.func.constant(self.word, array.bytes)];
            self.build().inst(Op::MemSet(Access::aligned(8)), Type::Void, &args);
            self.arrays.extend([array, array]);
        }
        for _ in 0..self.rng.usize(..3) {
            let ty = self.integer_type();
            let value = if self.one_in(2) { self.constant(ty) } else { self.expression(ty, 1) };
            self.variables.push(value);
        }
        let depth = self.rng.u32(1..=2);
        self.statement(depth, true);
        self.statements(depth);
        self.finish();
    }

    /// Returns something that depends on most of the variables.
    fn finish(&mut self) {
        let ty = self.func.signature.result_type();
        let mut result = self.expression(ty, 1);
        for value in self.variables.clone() {
            if self.func.ty(value).is_int() && !self.one_in(3) {
                let (value, op) = (self.convert(value, ty), self.pick(&[BinOp::Add, BinOp::Xor]));
                result = self.build().bin(op, result, value);
            }
        }
        self.build().ret(&[result]);
    }

    fn statements(&mut self, depth: u32) {
        (0..self.rng.usize(..4)).for_each(|_| self.statement(depth, false));
    }

    fn statement(&mut self, depth: u32, must_branch: bool) {
        match self.rng.u8(if must_branch {
            0..10
        } else if depth > 0 {
            0..32
        } else {
            10..32
        }) {
            0..3 => self.branch(depth - 1),
            3 => self.switch(depth - 1),
            4 => self.web(depth - 1),
            5..10 => self.repeat(depth - 1),
            10..15 => self.store(),
            15 => self.run_of_bytes(),
            16 if !self.callees.is_empty() => self.call(),
            17 if self.one_in(2) => self.block_move(),
            17 => {
                let holds = self.compare(0);
                self.build().inst(Op::Assume, Type::Void, &[holds]);
            }
            _ => {
                let (index, depth) = (self.rng.usize(..self.variables.len()), self.rng.u32(1..=2));
                self.variables[index] = self.expression(self.func.ty(self.variables[index]), depth);
            }
        }
    }

    fn writable_array(&mut self) -> Array {
        self.pick(&self.arrays.iter().copied().filter(|array| array.writable).collect::<Vec<_>>())
    }

    fn store(&mut self) {
        let (array, ty) = (self.writable_array(), self.integer_type());
        let ((address, access), value) = (self.address(array, ty, 1), self.expression(ty, 1));
        self.build().store(address, value, access);
    }

    /// Takes a word apart into bytes in memory, or puts one together, in either order.
    fn run_of_bytes(&mut self) {
        let (array, word, ty) = (self.writable_array(), self.word, self.pick(&[Type::I16, Type::I32, Type::I64]));
        let (count, is_reversed, stores) = (u64::from(ty.bits() / 8), self.rng.bool(), self.rng.bool());
        let mut whole = if stores { self.leaf(ty) } else { self.func.constant(ty, 0) };
        for index in 0..count {
            if self.one_in(12) {
                self.store();
            }
            let place = if self.one_in(24) {
                self.rng.u64(..count)
            } else if is_reversed {
                count - 1 - index
            } else {
                index
            };
            let b = &mut self.build();
            let address = b.ptr_offset(array.base, word, index as i64);
            if stores {
                let shifted = b.bin_const(BinOp::LShr, whole, 8 * place);
                let byte = b.resize(shifted, Type::I8, false);
                b.store(address, byte, Access::default());
            } else {
                let byte = b.load(Type::I8, address, Access::default());
                let wide = b.resize(byte, ty, false);
                let shifted = b.bin_const(BinOp::Shl, wide, 8 * place);
                whole = b.bin(BinOp::Or, whole, shifted);
            }
        }
        self.assign(whole);
    }

    fn assign(&mut self, value: Value) {
        let index = self.rng.usize(..self.variables.len());
        self.variables[index] = self.convert(value, self.func.ty(self.variables[index]));
    }

    fn block_move(&mut self) {
        let (to, from, access) = (self.writable_array(), self.pick(&self.arrays.clone()), Access::default());
        let [to, from] = [to, from].map(|array| self.address(array, Type::I8, 0).0);
        let length = self.func.constant(self.word, self.rng.u64(..=16) << self.rng.u32(..2));
        let (op, source) = match self.rng.u8(..3) {
            0 => (Op::MemSet(access), self.leaf(Type::I8)),
            1 => (Op::MemCopy(access), from),
            _ => (Op::MemMove(access), from),
        };
        self.build().inst(op, Type::Void, &[to, source, length]);
    }

    fn call(&mut self) {
        let (global, info) = self.pick(&self.callees.clone());
        let argument = |ty| match ty {
            Type::Ptr => self.writable_array().base,
            _ if self.one_in(3) => self.constant(ty),
            _ => self.expression(ty, 1),
        };
        let arguments: Vec<_> = info.signature.params.iter().map(|param| param.ty).map(argument).collect();
        let callee = self.func.global_address(global);
        let result = self.build().call(info, callee, &arguments);
        self.assign(result);
    }

    fn exit(&self) -> Exit {
        (self.block, self.variables.clone())
    }

    fn jump(&mut self, to: Block) -> Exit {
        self.build().br(to);
        self.exit()
    }

    fn condition(&mut self) -> Value {
        let depth = self.rng.u32(1..=2);
        self.expression(Type::I1, depth)
    }

    /// Goes on in a block that `exits` are the predecessors of. Only `available` values dominate it.
    fn join(&mut self, block: Block, exits: &[Exit], available: usize) {
        self.block = block;
        self.available.truncate(available);
        for index in 0..self.variables.len() {
            let args = self.incoming(block, exits, index);
            let is_same = args.iter().all(|&arg| arg == args[0]) && !self.one_in(16);
            self.variables[index] =
                if is_same { args[0] } else { self.func.add_phi(block, self.func.ty(args[0]), &args, Loc::default()) };
        }
    }

    fn incoming(&self, block: Block, exits: &[Exit], variable: usize) -> Vec<Value> {
        let from = |pred: &Block| exits.iter().find(|exit| exit.0 == *pred).map(|exit| exit.1[variable]);
        self.func.preds(block).iter().filter_map(from).collect()
    }

    /// Writes an arm that starts as `from` ends, and goes on to `after`.
    fn arm(&mut self, block: Block, from: &Exit, available: usize, depth: u32, after: Block) -> Exit {
        self.join(block, std::slice::from_ref(from), available);
        if self.one_in(3) {
            let value = self.constant(self.func.ty(self.variables[0]));
            self.variables[0] = value;
        } else {
            self.statements(depth);
        }
        self.jump(after)
    }

    fn branch(&mut self, depth: u32) {
        let [yes, no, after] = [(); 3].map(|()| self.func.add_block());
        let condition = self.condition();
        self.build().cond_br(condition, yes, no, None);
        let (top, available) = (self.exit(), self.available.len());
        let mut exits = vec![self.arm(yes, &top, available, depth, after)];
        self.join(no, &[top], available);
        match self.rng.u8(..6) {
            0 => self.finish(),
            // As `a || b` does.
            1 => {
                let (second, other) = (self.condition(), self.func.add_block());
                self.build().cond_br(second, after, other, None);
                exits.push(self.exit());
                exits.push(self.arm(other, &self.exit(), available, depth, after));
            }
            2 | 3 => exits.push(self.jump(after)),
            _ => {
                self.statements(depth);
                exits.push(self.jump(after));
            }
        }
        self.join(after, &exits, available);
    }

    fn switch(&mut self, depth: u32) {
        let ty = self.integer_type();
        let (on, after) = (self.expression(ty, 1), self.func.add_block());
        let arms: Vec<_> = (0..self.rng.usize(2..6)).map(|_| self.func.add_block()).collect();
        let (first, stride) = (self.pick(&[0, 0, 1, 125, u64::MAX - 1]), self.pick(&[1, 1, 1, 2, 31]));
        let targets = arms[1..].iter().copied().chain(self.rng.choice(&arms).copied());
        let cases: Vec<_> =
            targets.zip(0..).map(|(arm, index)| (first.wrapping_add(index * stride) & ty.mask(), arm)).collect();
        self.func.terminate_with_switch(self.block, on, arms[0], &cases, Loc::default());
        let (top, available, picks_constants) = (self.exit(), self.available.len(), self.one_in(2));
        let mut exits = Vec::new();
        for arm in arms {
            if picks_constants {
                self.join(arm, std::slice::from_ref(&top), available);
                self.variables[0] = self.constant(self.func.ty(top.1[0]));
                exits.push(self.jump(after));
            } else {
                exits.push(self.arm(arm, &top, available, depth, after));
            }
        }
        self.join(after, &exits, available);
    }

    /// Starts a block whose predecessors are not all written yet, with a phi for each variable.
    fn open(&mut self, block: Block) -> Vec<Value> {
        self.block = block;
        for variable in &mut self.variables {
            *variable = self.func.add_phi(block, self.func.ty(*variable), &[], Loc::default());
        }
        self.variables.clone()
    }

    fn close(&mut self, block: Block, phis: &[Value], exits: &[Exit]) {
        for (index, &phi) in phis.iter().enumerate() {
            self.incoming(block, exits, index).into_iter().for_each(|arg| self.func.push_phi_arg(phi, arg));
        }
    }

    /// Drops most of the phis that only pass on one value, so that loops have invariants.
    fn prune(&mut self, phis: &[Value]) {
        for &phi in phis {
            let others: Vec<_> = self.func.args(phi).iter().copied().filter(|&arg| arg != phi).collect();
            if let ([only], false) = (&others[..], self.one_in(8)) {
                self.func.replace(phi, *only);
                self.variables
                    .iter_mut()
                    .chain(&mut self.available)
                    .filter(|value| **value == phi)
                    .for_each(|value| *value = *only);
            }
        }
    }

    /// A loop with a counter of its own, tested at the top or at the bottom, and perhaps another exit.
    fn repeat(&mut self, depth: u32) {
        let ty = self.integer_type();
        let (step, count) = (self.pick(&[1, 1, 1, 1, -1, -1, 2, 3, -2]), self.rng.i64(..).rem_euclid(10));
        let start = self.pick(&[0, 0, 0, 1, 9, 120, 250, -3, ty.sign_bit().wrapping_sub(4) as i64]);
        let start = if self.one_in(4) { self.leaf(ty) } else { self.func.constant(ty, start as u64) };
        let bound = match self.rng.u8(..4) {
            0 => self.leaf(ty),
            1 => {
                let length = self.leaf(ty);
                self.build().bin_const(BinOp::And, length, 15)
            }
            _ => self.build().bin_const(BinOp::Add, start, (step * count) as u64),
        };
        let pred = self.pick(&[IntPred::Ne, IntPred::Ult, IntPred::Slt, IntPred::Slt, IntPred::Ule, IntPred::Sle]);
        let (pred, tests_first) = (if step < 0 { pred.swapped() } else { pred }, self.rng.bool());
        let [header, after] = [(); 2].map(|()| self.func.add_block());
        let (counter, available, mut exits) = (self.variables.len(), self.available.len(), Vec::new());
        self.variables.push(start);
        let entry = self.jump(header);
        let phis = self.open(header);
        let mut stay_if = |this: &mut Self, condition| {
            let next = this.func.add_block();
            this.build().cond_br(condition, next, after, None);
            exits.push(this.exit());
            this.block = next;
        };
        if tests_first {
            let goes_on = self.build().icmp(pred, phis[counter], bound);
            stay_if(self, goes_on);
        }
        self.statement(depth, false);
        if self.one_in(3) {
            let goes_on = self.condition();
            stay_if(self, goes_on);
        }
        self.statements(depth);
        let (step, flags) = (self.func.constant(ty, step as u64), self.pick(&[Flags::empty(), Flags::NSW]));
        let next = self.build().bin_flagged(BinOp::Add, phis[counter], step, flags);
        self.variables[counter] = next;
        if tests_first {
            self.build().br(header);
        } else {
            let tested = self.pick(&[next, next, phis[counter]]);
            let goes_on = if self.one_in(4) { self.condition() } else { self.build().icmp(pred, tested, bound) };
            self.build().cond_br(goes_on, header, after, None);
            exits.push(self.exit());
        }
        self.close(header, &phis, &[entry, self.exit()]);
        self.join(after, &exits, available);
        self.prune(&phis);
        let last = self.variables.remove(counter);
        if self.one_in(3) {
            self.assign(last);
        }
    }

    /// Two blocks that jump to each other and can each be entered first: a loop that is not reducible.
    fn web(&mut self, depth: u32) {
        let [first, second, after] = [(); 3].map(|()| self.func.add_block());
        let (condition, turns) = (self.condition(), self.func.constant(Type::I8, self.rng.u64(1..6)));
        self.build().cond_br(condition, first, second, None);
        let (counter, available) = (self.variables.len(), self.available.len());
        self.variables.push(turns);
        let mut exits = vec![self.exit()];
        let opened = [(first, second), (second, first)].map(|(block, other)| {
            self.available.truncate(available);
            let phis = self.open(block);
            self.statements(depth);
            // The way in settles this test, so that threading changes which block heads the loop.
            if self.one_in(2) {
                let next = self.func.add_block();
                let (yes, no) = self.pick(&[(next, after), (after, next)]);
                self.build().cond_br(condition, yes, no, None);
                exits.push(self.exit());
                self.block = next;
            }
            let left = self.build().bin_const(BinOp::Sub, phis[counter], 1);
            let goes_on = self.build().icmp_const(IntPred::Ne, left, 0);
            self.variables[counter] = left;
            self.build().cond_br(goes_on, other, after, None);
            exits.push(self.exit());
            (block, phis)
        });
        opened.iter().for_each(|(block, phis)| self.close(*block, phis, &exits));
        self.join(after, &exits, available);
        self.variables.pop();
    }
}
