//! Statements.

use std::sync::Arc;

use minicc_ir::{Access, BinOp, Block, IntPred, Op, Span, Type, Value};

use super::function::{FunctionLowering, Home};
use crate::tree::*;

/// A case range of more values than this is tested by a compare.
const LONGEST_LISTED_RANGE: i128 = 64;

impl FunctionLowering<'_, '_, '_> {
    pub fn statement(&mut self, id: StmtId) {
        let stmt = &self.unit.stmts[id];
        if !self.is_live && !stmt.has_label {
            return;
        }
        self.span = stmt.span;
        match &stmt.kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => self.effect(*expr),
            StmtKind::Declare(local, initializer) => self.declare(*local, *initializer),
            StmtKind::Block { items, exit } => {
                items.iter().for_each(|&item| self.statement(item));
                self.span = Span::new(stmt.span.end - 1, stmt.span.end);
                self.leave(exit.from, exit.to, true);
            }
            StmtKind::If(condition, then, otherwise) => self.if_statement(*condition, *then, *otherwise),
            StmtKind::Loop(repeat) => self.repeat(repeat, stmt.has_label),
            StmtKind::Switch(switch) => self.switch(switch),
            StmtKind::Label(label) => self.place_label(*label),
            StmtKind::Goto(label, from) => self.goto(*label, *from),
            StmtKind::ComputedGoto(target) => self.computed_goto(*target),
            StmtKind::Return(value, from) => self.return_statement(*value, *from, stmt.span),
            StmtKind::Asm(asm) => self.asm(asm, stmt.span),
        }
    }

    /// Does what leaving the guards from `from` out to `to` needs.
    pub fn leave(&mut self, mut from: Option<GuardId>, to: Option<GuardId>, frees_arrays: bool) {
        while let Some(guard) = from.filter(|_| from != to && self.is_live).map(|id| &self.unit.guards[id]) {
            match guard.kind {
                GuardKind::Cleanup(call) => self.effect(call),
                GuardKind::Array(local)
                    if frees_arrays && let Some(saved) = self.scratch.locals[local].saved_stack.expand() =>
                {
                    self.build().inst(Op::StackRestore, Type::Void, &[saved]);
                }
                _ => {}
            }
            from = guard.outer;
        }
    }

    fn declare(&mut self, id: LocalId, initializer: Option<InitId>) {
        let local = &self.unit.locals[id];
        if !self.types.is_variable_array(local.ty) {
            match (self.home(id), initializer) {
                (_, Some(initializer)) => self.initialize_local(id, initializer),
                // The value is indeterminate again each time (C11 6.2.4p6), so none is carried round a loop.
                (Home::Values, None) => {
                    let nothing = self.func.undef(self.types.scalar(local.ty));
                    self.write_variable(id, nothing);
                }
                _ => {}
            }
            return;
        }
        let size = self.size_of(local.ty);
        let align = self.unit.local_align(id);
        self.scratch.locals[id].saved_stack = self.build().inst(Op::StackSave, Type::Ptr, &[]).into();
        let address = self.build().inst(Op::Alloca { align_log2: align.ilog2() as u8 }, Type::Ptr, &[size]);
        self.scratch.locals[id].home = Home::Memory(address);
        if initializer.is_some() {
            let zero = self.func.constant(Type::I8, 0);
            self.build().inst(Op::MemSet(Access::aligned(align)), Type::Void, &[address, zero, size]);
        }
        if self.described.is_some() {
            let slot = self.new_slot(crate::types::Ty::VOID_POINTER, 1, None);
            let (holder, access) = (self.func.slot_address(slot), Access::aligned(self.func.slots[slot].align));
            self.build().store(holder, address, access);
            self.described.iter_mut().for_each(|described| described.push((id, slot)));
        }
    }

    fn if_statement(&mut self, condition: ExprId, then: StmtId, otherwise: Option<StmtId>) {
        let (then_block, else_block) = (self.func.add_block(), self.func.add_block());
        self.branch(condition, then_block, else_block, None);
        self.start(then_block);
        self.statement(then);
        let join = if otherwise.is_some() { self.func.add_block() } else { else_block };
        self.jump(join);
        if let Some(otherwise) = otherwise {
            self.start(else_block);
            self.statement(otherwise);
            self.jump(join);
        }
        self.start(join);
    }

    /// Goes on at the target of `break` or `continue`, if anything has jumped there.
    fn join_label(&mut self, label: LabelId) {
        if let Some(block) = self.scratch.labels[label].block.expand() {
            self.jump(block);
            self.start(block);
        }
    }

    fn repeat(&mut self, repeat: &Loop, has_label: bool) {
        let condition = repeat.condition.filter(|&condition| self.unit.constant(condition) != Some(1));
        let runs_once =
            !repeat.tests_first && condition.is_some_and(|condition| self.unit.constant(condition) == Some(0));
        if runs_once {
            self.statement(repeat.body);
            self.join_label(repeat.next);
            return self.join_label(repeat.end);
        }
        let (before, header, span) = (self.block, self.func.add_block(), self.span);
        let (is_entered, first_label) = (self.is_live, self.scratch.placed.len());
        self.jump(header);
        self.start_unsealed(header, has_label);
        if !has_label {
            self.scratch.ssa.enter_loop(header, before, repeat.extent);
        }
        if let Some(condition) = condition.filter(|_| repeat.tests_first) {
            let (body, end) = (self.func.add_block(), self.label_block(repeat.end));
            self.branch(condition, body, end, None);
            self.start(body);
        }
        self.statement(repeat.body);
        self.join_label(repeat.next);
        self.span = span;
        repeat.step.into_iter().for_each(|step| self.effect(step));
        let end = self.label_block(repeat.end);
        match condition.filter(|_| !repeat.tests_first) {
            Some(condition) => self.branch(condition, header, end, None),
            None => self.jump(header),
        }
        self.seal(header);
        // A jump from before the loop has made its label's block first.
        let is_internal =
            |&label: &LabelId| self.has_all_jumps(label) && self.scratch.labels[label].block.expand() > Some(header);
        if !is_entered || self.func.preds(end).is_empty() || !self.scratch.placed[first_label..].iter().all(is_internal)
        {
            return self.start(end);
        }
        self.scratch.placed.truncate(first_label);
        self.scratch.ssa.begin_after_loop(end, before);
        (self.block, self.is_live) = (end, true);
    }

    fn switch(&mut self, switch: &Switch) {
        let value = self.value(switch.value);
        let default = self.label_block(switch.default.unwrap_or(switch.end));
        self.share_case_blocks(switch.body);
        match self.unit.constant(switch.value) {
            _ if !self.is_live => {}
            Some(known) => {
                let case = switch.cases.iter().find(|case| (case.0..=case.1).contains(&known));
                let target = case.map_or(default, |case| self.label_block(case.2));
                self.jump(target);
            }
            None => self.dispatch_cases(value, &switch.cases, default),
        }
        self.start_dead();
        self.statement(switch.body);
        self.join_label(switch.end);
    }

    /// Gives a run of cases, as in `case 1: case 2:`, one block.
    fn share_case_blocks(&mut self, body: StmtId) {
        let StmtKind::Block { items, .. } = &self.unit.stmts[body].kind else { return };
        let case = |&item: &StmtId| match self.unit.stmts[item].kind {
            StmtKind::Label(label) if self.unit.labels[label].name.is_none() => Some(label),
            _ => None,
        };
        let runs = items.chunk_by(|a, b| case(a).and(case(b)).is_some()).filter(|run| run.len() > 1);
        for run in runs.map(|run| run.iter().filter_map(case).collect::<Vec<_>>()).collect::<Vec<_>>() {
            let known = run.iter().find_map(|&label| self.scratch.labels[label].block.expand());
            let block = known.unwrap_or_else(|| self.func.add_block());
            run.into_iter().for_each(|label| self.scratch.labels[label].block = block.into());
        }
    }

    fn dispatch_cases(&mut self, value: Value, cases: &[(i128, i128, LabelId)], default: Block) {
        let ty = self.func.ty(value);
        let mut arms = Vec::with_capacity(cases.len());
        for &(low, high, label) in cases {
            let target = self.label_block(label);
            if ty.is_small_int() && high - low < LONGEST_LISTED_RANGE {
                arms.extend((low..=high).map(|each| (each as u64 & ty.mask(), target)));
                continue;
            }
            let [low, width] = [low, high.wrapping_sub(low)].map(|bound| self.func.wide_constant(ty, bound as u128));
            let next = self.func.add_block();
            let mut build = self.build();
            let distance = build.bin(BinOp::Sub, value, low);
            let is_inside = build.icmp(IntPred::Ule, distance, width);
            build.cond_br(is_inside, target, next, None);
            self.start(next);
        }
        self.func.terminate_with_switch(self.block, value, default, &arms, self.span.into());
    }

    /// Whether every jump to a label has been lowered.
    fn has_all_jumps(&self, id: LabelId) -> bool {
        let label = &self.unit.labels[id];
        label.name.is_none() || (label.addressed_in.is_none() && label.gotos == self.scratch.labels[id].gotos_lowered)
    }

    fn place_label(&mut self, label: LabelId) {
        let block = self.label_block(label);
        self.scratch.labels[label].is_placed = true;
        self.scratch.placed.push(label);
        if block == self.block {
            return;
        }
        self.jump(block);
        if self.has_all_jumps(label) { self.start(block) } else { self.start_unsealed(block, true) }
    }

    fn goto(&mut self, label: LabelId, from: Option<GuardId>) {
        self.leave(from, self.unit.labels[label].guard, true);
        let block = self.label_block(label);
        self.jump(block);
        self.scratch.labels[label].gotos_lowered += 1;
        if self.scratch.labels[label].is_placed && self.has_all_jumps(label) {
            self.seal(block);
        }
        self.start_dead();
    }

    fn computed_goto(&mut self, target: ExprId) {
        let address = self.value(target);
        if self.is_live {
            let (block, phi) = self.dispatch.unwrap_or_else(|| {
                let block = self.func.add_block();
                (block, self.func.add_phi(block, Type::Ptr, &[], self.span.into()))
            });
            self.dispatch = Some((block, phi));
            self.jump(block);
            self.func.push_phi_arg(phi, address);
        }
        self.start_dead();
    }

    fn asm(&mut self, asm: &Asm, span: Span) {
        let places: Vec<_> = asm.outputs.iter().map(|&output| self.place(output)).collect();
        let input = |operand: &AsmOperand| match *operand {
            AsmOperand::Value(value) => self.value(value),
            AsmOperand::Output(index) => self.load(places[index]),
        };
        let inputs: Vec<_> = asm.inputs.iter().map(input).collect();
        let ty = match &asm.asm.outputs[..] {
            [] => Type::Void,
            [only] => only.ty,
            _ => Type::Tuple,
        };
        self.span = span;
        let id = self.func.asms.push(Arc::new(asm.asm.clone()));
        let result = self.build().inst(Op::Asm(id), ty, &inputs);
        let output = |(index, output): (u32, &minicc_ir::AsmOutput)| {
            if ty == Type::Tuple { self.build().extract(result, index, output.ty) } else { result }
        };
        let values: Vec<_> = (0..).zip(&asm.asm.outputs).map(output).collect();
        places.into_iter().zip(values).for_each(|(place, value)| self.store(place, value));
    }
}
