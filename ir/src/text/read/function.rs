//! Reads a function's blocks, phis, terminators and operands.
//!
//! Blocks are read in reverse postorder, so every operand but a phi's is known before its use, and blocks that
//! cannot be reached are left out. Nothing is folded: the verifier checks the types as they were written.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::Reader;
use super::data::literal;
use super::outline::{Numberer, Outline};
use super::types::Shape;
use crate::graph::{Graph, reverse_postorder};
use crate::text::ast::{self, Expr, Inst, Key, Line, Name, Operand};
use crate::text::spelling::TYPES;
use crate::text::{ReadError, Result, error};
use crate::verify::{allowed_flags, verify};
use crate::{Block, Cast, Flags, Function, Global, Op, Position, Span, SymbolKind, Type, Value, VariableInfo};

/// The scalars of one LLVM value.
pub type Values = SmallVec<[Value; 2]>;

pub(super) struct BodyReader<'r, 't> {
    pub reader: &'r mut Reader<'t>,
    pub func: Function,
    pub word: Type,
    pub at: Position,
    /// That of the instruction being read.
    pub span: Span,
    global: Global,
    outline: &'r Outline<'t>,
    locals: FxHashMap<Key<'t>, Values>,
    /// How many blocks have a label number.
    labels: u32,
}

impl<'t> Reader<'t> {
    pub(super) fn define(&mut self, function: &'t ast::Function<'t>, lines: &'t [Line<'t>]) -> Result<()> {
        let span = function.name.span;
        let global = self.global(function.name.key, span)?;
        let SymbolKind::Function { signature, .. } = &self.module.symbols[global].kind else {
            return error(span, "expected a function");
        };
        let mut numberer = Numberer::default();
        let params: Vec<_> = function.params.iter().map(|param| numberer.name(param.name, param.span)).collect();
        let outline = &Outline::new(lines, &mut numberer, span)?;
        let mut func = Function::new(signature.clone());
        func.reserve(outline.inst_count());
        (1..outline.block_count()).for_each(|_| _ = func.add_block());

        let mut labels: Vec<_> = self.labels.remove(&global).unwrap_or_default().into_iter().collect();
        labels.sort_unstable_by_key(|&(_, (label, _))| label);
        for &(key, (label, span)) in &labels {
            func.set_label(outline.find(Name { key, span })?, label);
        }
        let (word, at, labels) = (self.target.word(), Position::End(func.entry()), labels.len() as u32);
        let locals = FxHashMap::with_capacity_and_hasher(outline.inst_count(), FxBuildHasher);
        let mut body = BodyReader { reader: self, func, word, at, span, global, outline, locals, labels };
        let mut values = body.func.params().to_vec().into_iter();
        for (param, name) in function.params.iter().zip(params) {
            let count = body.reader.types.layout(&param.ty, span)?.scalars as usize;
            body.bind(name, values.by_ref().take(count).collect())?;
        }
        body.blocks()?;

        let BodyReader { mut func, .. } = body;
        if func.label(func.entry()).is_some() {
            return error(span, "the address of the entry block cannot be taken");
        }
        func.remove_unreachable_blocks();
        verify(&func, self.target).map_err(|invalid| ReadError {
            span: invalid.inst.map_or(span, |inst| func.loc(inst).span),
            message: format!("invalid IR: {}", invalid.message),
        })?;
        self.module.define(global, func);
        Ok(())
    }
}

impl<'t> BodyReader<'_, 't> {
    fn blocks(&mut self) -> Result<()> {
        let mut phis = Vec::new();
        for block in reverse_postorder(self.outline) {
            self.at = Position::End(block);
            for &(name, inst) in self.outline.insts(block) {
                self.span = inst.span;
                let values = match inst.opcode {
                    "phi" => self.empty_phis(inst, block).inspect(|values| phis.push((block, inst, values.clone())))?,
                    _ if inst.is_terminator() => self.terminator(inst, block).map(|()| Values::new())?,
                    _ => self.instruction(inst)?,
                };
                name.map_or(Ok(()), |name| self.bind(name, values))?;
            }
        }
        for (block, inst, values) in phis {
            self.fill_phis(block, inst, &values)?;
        }
        for block in (0..self.outline.block_count() as u32).map(Block::from_u32) {
            if !self.func.is_terminated(block) {
                self.func.terminate(block, Op::Unreachable, &[], &[], self.span.into());
            }
        }
        Ok(())
    }

    fn bind(&mut self, name: Name<'t>, values: Values) -> Result<()> {
        if let (Key::Text(_), &[value]) = (name.key, &values[..]) {
            let ty = self.func.ty(value);
            let integer = ty.is_int().then(|| (ty.bits() as u8, false));
            let variable = self.reader.module.variables.push(VariableInfo {
                name: name.key.to_string(),
                span: name.span,
                integer,
            });
            match self.func.op(value) {
                Op::Slot(slot) => _ = self.func.slots[slot].variable.get_or_insert(variable),
                _ => self.func.name(value, Some(variable)),
            }
        }
        match self.locals.insert(name.key, values) {
            Some(_) => error(name.span, format!("`%{}` is defined twice", name.key)),
            None => Ok(()),
        }
    }

    fn empty_phis(&mut self, inst: &'t Inst<'t>, block: Block) -> Result<Values> {
        if self.func.last_inst(block).is_some_and(|last| self.func.op(last) != Op::Phi) {
            return error(inst.span, "a phi must come before the other instructions of its block");
        }
        let types = self.reader.types.scalars(&inst.ty, inst.span)?;
        let phi = |ty| {
            let phi = self.func.add_phi(block, ty, &[], inst.span.into());
            self.func.move_to(phi, Position::End(block));
            phi
        };
        Ok(types.into_iter().map(phi).collect())
    }

    fn fill_phis(&mut self, block: Block, inst: &'t Inst<'t>, phis: &[Value]) -> Result<()> {
        let edges =
            inst.labels.iter().zip(&inst.operands).map(|(&label, operand)| Ok((self.outline.find(label)?, operand)));
        let edges: FxHashMap<_, _> = edges.collect::<Result<_>>()?;
        self.span = inst.span;
        for pred in self.func.preds(block).to_vec() {
            let Some(operand) = edges.get(&pred) else {
                return error(inst.span, "this phi has no value for one of its block's predecessors");
            };
            self.at = self.func.before_terminator(pred);
            let values = self.values(operand)?;
            phis.iter().zip(values).for_each(|(&phi, value)| self.func.push_phi_arg(phi, value));
        }
        Ok(())
    }

    fn terminator(&mut self, inst: &'t Inst<'t>, block: Block) -> Result<()> {
        let (targets, loc) = (self.outline.succs(block), inst.span.into());
        let args = inst.operands.first().map_or(Ok(Values::new()), |operand| self.values(operand))?;
        match (inst.opcode, targets, &args[..]) {
            ("br", &[to], _) => self.func.build(self.at, loc).br(to),
            ("br", &[yes, no], &[condition]) => {
                let odds = self.reader.metadata.branch_odds(&inst.modifiers);
                self.func.build(self.at, loc).cond_br(condition, yes, no, odds);
            }
            ("switch", &[default, ref arms @ ..], &[on]) if self.func.ty(on).is_small_int() => {
                let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
                for (operand, &target) in inst.operands[1..].iter().zip(arms) {
                    let value = literal(&operand.expr, self.func.ty(on), operand.span)? as u64;
                    if !seen.insert(value) {
                        return error(operand.span, "the switch has this case twice");
                    }
                    cases.push((value, target));
                }
                self.func.terminate_with_switch(block, on, default, &cases, loc);
            }
            ("indirectbr", ..) => {
                let mut seen = FxHashSet::default();
                let targets: Vec<_> = targets.iter().copied().filter(|&target| seen.insert(target)).collect();
                targets.iter().for_each(|&target| self.take_address(target));
                self.func.terminate(block, Op::IndirectBr, &args, &targets, loc);
            }
            ("ret", ..) => self.func.build(self.at, loc).ret(&args),
            ("unreachable", ..) => _ = self.func.terminate(block, Op::Unreachable, &[], &[], loc),
            _ => return self.malformed(inst.opcode),
        }
        Ok(())
    }

    fn take_address(&mut self, block: Block) {
        if self.func.label(block).is_none() {
            self.func.set_label(block, self.labels);
            self.labels += 1;
        }
    }

    pub fn malformed<T>(&self, name: &str) -> Result<T> {
        error(self.span, format!("`{name}` does not take these operands"))
    }

    pub fn scalar(&mut self, operand: &'t Operand<'t>) -> Result<Value> {
        let ty = self.reader.types.scalar(&operand.ty, operand.span)?;
        let span = operand.span;
        let value = match &operand.expr {
            Expr::Local(_) | Expr::Constant(_) => match self.computed(operand)?[..] {
                [value] => value,
                _ => return error(span, "expected a scalar, not an aggregate"),
            },
            Expr::Global(name) => self.func.global_address(self.reader.global(*name, span)?),
            Expr::Undef => self.func.undef(ty),
            Expr::BlockAddress(names) if self.reader.global(names.0.key, span)? != self.global => {
                return error(span, "the address of a block in another function is not supported");
            }
            Expr::BlockAddress(names) => {
                let block = self.outline.find(names.1)?;
                self.take_address(block);
                self.func.leaf(Op::BlockAddress(block), Type::Ptr)
            }
            expr => self.func.wide_constant(ty, literal(expr, ty, span)?),
        };
        match self.func.ty(value) {
            found if found == ty => Ok(value),
            found => error(span, format!("this has type `{}`, not `{}`", TYPES.of(found), TYPES.of(ty))),
        }
    }

    /// The scalars of an operand of any type.
    pub fn values(&mut self, operand: &'t Operand<'t>) -> Result<Values> {
        let layout = self.reader.types.layout(&operand.ty, operand.span)?;
        if let Shape::Scalar(_) = layout.shape {
            return Ok(smallvec![self.scalar(operand)?]);
        }
        let types = layout.flatten(operand.span)?.into_iter().map(|(_, ty)| ty);
        let values: Values = match &operand.expr {
            Expr::Zero => types.clone().map(|ty| self.func.constant(ty, 0)).collect(),
            Expr::Undef => types.clone().map(|ty| self.func.undef(ty)).collect(),
            Expr::Aggregate(parts) => {
                parts.iter().map(|part| self.values(part)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect()
            }
            _ => self.computed(operand)?,
        };
        if values.iter().map(|&value| self.func.ty(value)).eq(types) {
            Ok(values)
        } else {
            error(operand.span, "this does not have the type written before it")
        }
    }

    /// The result of an instruction or of a constant expression.
    pub fn computed(&mut self, operand: &'t Operand<'t>) -> Result<Values> {
        match &operand.expr {
            Expr::Local(name) => match self.locals.get(name) {
                Some(values) => Ok(values.clone()),
                None => error(operand.span, format!("`%{name}` is not defined on the way to this use")),
            },
            Expr::Constant(inst) => self.instruction(inst),
            _ => error(operand.span, "this does not have the type written before it"),
        }
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.func.insert(self.at, op, ty, args, self.span.into())
    }

    /// Keeps those of `flags` that mean something on the operation.
    pub fn emit_flagged(&mut self, op: Op, ty: Type, args: &[Value], flags: Flags) -> Value {
        let inst = self.emit(op, ty, args);
        self.func.set_flags(inst, flags & allowed_flags(op));
        inst
    }

    /// Extends or truncates an integer, as its width requires.
    pub fn resize(&mut self, value: Value, to: Type, signed: bool) -> Value {
        match self.func.ty(value) {
            from if from.is_int() && to.is_int() => {
                self.func.build(self.at, self.span.into()).resize(value, to, signed)
            }
            _ => self.emit(Op::Cast(Cast::ZExt), to, &[value]),
        }
    }

    /// The scalars of a call or another instruction with these results.
    pub fn results(&mut self, inst: Value, types: &[Type]) -> Values {
        match types {
            [_] => smallvec![inst],
            _ => types.iter().zip(0..).map(|(&ty, index)| self.emit(Op::Extract(index), ty, &[inst])).collect(),
        }
    }
}
