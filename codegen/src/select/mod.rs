//! The scaffolding of instruction selection.
//!
//! Instructions are visited last to first over the whole function, so every user is selected before what it uses. A
//! user either asks for an operand's register, or looks through the operand and folds it, from whatever block. An
//! instruction that has no side effect and whose register nobody asked for is never emitted.

mod address;
mod asm;
mod calls;
mod compares;
mod forms;
mod steps;

use cranelift_entity::EntityRef;
use minicc_ir::abi::Assignment;
use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::{Block, Cast, Function, Global, Op, OptLevel, SwitchId, Value};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use address::{Base, Writeback};
pub use calls::CallSite;
pub use forms::{Form, Forms, Top};

use crate::Context;
use crate::frame::Frame;
use crate::machine::{
    Class, Instruction, Kind, Label, Located, Machine, MachineBlock, MachineFunction, Phi, Recipe, Reg,
};
use crate::options::FramePointer;
use crate::prepare::Prepared;

/// Values with more users than this are not folded into all of them.
const MOST_FOLDING_USERS: u32 = 8;

pub struct Selector<'a, M: Machine> {
    pub machine: &'a M,
    pub cx: &'a Context<'a>,
    pub func: &'a Function,
    /// Where this function's own parameters and results are.
    pub assignment: Assignment,
    pub forms: Forms,
    pub out: MachineFunction<M::Inst>,
    /// The IR instruction being selected.
    pub current: Value,
    prepared: &'a Prepared,
    /// `Reg::PENDING` until a value's register is asked for.
    regs: Vec<Reg>,
    parts: FxHashMap<(Value, u32), Reg>,
    aliases: Vec<(Reg, Reg)>,
    recipes: FxHashMap<M::Inst, Reg>,
    /// The anchors of the groups of which this function uses more than one member.
    anchors: FxHashSet<Global>,
    /// The current block's code, last first, and then that of the current instruction in its own order.
    buffer: Vec<Located<M::Inst>>,
    is_tail_call: bool,
    errors: Vec<Diagnostic>,
}

impl<M: Machine> Selector<'_, M> {
    /// The register that holds a value, which must therefore be computed.
    pub fn reg(&mut self, value: Value) -> Reg {
        if self.regs[value.index()] == Reg::PENDING {
            self.regs[value.index()] = match self.func.op(value) {
                Op::Undef => self.arbitrary(Class::of(self.func.ty(value))),
                op if op.is_leaf() && !matches!(op, Op::Param(_)) => (M::STAGES.select_leaf)(self, value),
                _ => self.temp(Class::of(self.func.ty(value))),
            };
        }
        self.regs[value.index()]
    }

    /// The register of the current instruction's result.
    pub fn result(&mut self) -> Reg {
        self.reg(self.current)
    }

    /// Whether any user selected so far needs the value in a register.
    pub fn is_needed(&self, value: Value) -> bool {
        self.regs[value.index()] != Reg::PENDING
    }

    /// The register for one of the current instruction's several results, if it is needed.
    pub fn part(&self, index: u32) -> Option<Reg> {
        self.parts.get(&(self.current, index)).copied()
    }

    /// The register for result `index` of the current instruction, whether it has one or several.
    pub fn output(&mut self, index: u32, class: Class) -> Reg {
        match self.func.ty(self.current) {
            minicc_ir::Type::Tuple => self.part(index).unwrap_or_else(|| self.temp(class)),
            _ => self.result(),
        }
    }

    pub fn temp(&mut self, class: Class) -> Reg {
        self.out.new_virtual(class)
    }

    pub fn emit(&mut self, inst: M::Inst) {
        self.buffer.push(Located { inst, origin: self.current.into() });
    }

    /// Makes `reg`, which nothing defines, another name for `same`. The two must agree in all that `forms` claims.
    pub fn alias(&mut self, reg: Reg, same: Reg) {
        self.aliases.push((reg, same));
    }

    /// The register that `inst` would define: see `Recipe`. Equal instructions share one.
    pub fn recipe(&mut self, class: Class, cost: u8, inst: M::Inst) -> Reg {
        self.recipes.get(&inst).copied().unwrap_or_else(|| {
            let reg = self.new_recipe(class, Recipe { inst: Some(inst.clone()), cost });
            self.recipes.insert(inst, reg);
            reg
        })
    }

    /// A register that holds anything.
    pub fn arbitrary(&mut self, class: Class) -> Reg {
        self.new_recipe(class, Recipe { inst: None, cost: 0 })
    }

    fn new_recipe(&mut self, class: Class, recipe: Recipe<M::Inst>) -> Reg {
        let reg = self.temp(class);
        self.out.virtuals[reg.index()].recipe = Some(self.out.recipes.len() as u32);
        self.out.recipes.push(recipe);
        reg
    }

    /// Reports something in the current instruction that cannot be compiled.
    pub fn error(&mut self, message: impl Into<String>) {
        self.errors.push(Diagnostic::error(self.func.loc(self.current).span, message));
    }

    pub fn level(&self) -> OptLevel {
        self.cx.options.level
    }

    pub fn is_in_loop(&self) -> bool {
        self.prepared.loops.loop_of(self.func.block(self.current)).is_some()
    }

    /// Whether an instruction runs at least about as often as the current one, or in the same loop, so that doing
    /// its work here instead does not undo any hoisting.
    pub fn is_near(&self, inst: Value) -> bool {
        self.func.block_of(inst).is_some_and(|home| {
            let here = self.func.block(self.current);
            home == here || self.prepared.loops.loop_of(here).is_none_or(|id| self.prepared.loops.contains(id, home))
        })
    }

    /// Whether a value is a cast that leaves its operand's register as it is.
    pub fn is_free_cast(&self, value: Value) -> bool {
        match self.func.op(value) {
            Op::Cast(Cast::Trunc | Cast::PtrToInt | Cast::IntToPtr) => true,
            Op::Cast(Cast::ZExt | Cast::SExt) => self.forms.is_free_extension(self.func, value),
            _ => false,
        }
    }

    /// Whether folding an instruction into the current one does away with it.
    pub fn can_fold(&self, inst: Value) -> bool {
        self.func.has_one_use(inst) && self.is_near(inst)
    }

    /// Like `can_fold`, for an instruction that any user can fold of which `folds` holds.
    pub fn can_fold_everywhere(&self, inst: Value, folds: impl FnMut(Value) -> bool) -> bool {
        let few = self.func.use_count(inst) <= MOST_FOLDING_USERS;
        self.is_near(inst) && (self.func.has_one_use(inst) || few && self.func.users(inst).all(folds))
    }

    /// Adds the table of the current `Switch`, and gives its index in `MachineFunction::tables`.
    pub fn jump_table(&mut self, id: SwitchId) -> u32 {
        let cases = self.func.cases(id);
        let mut entries = vec![0; cases.last().map_or(0, |last| last.value as usize + 1)];
        cases.iter().for_each(|case| entries[case.value as usize] = case.successor);
        self.out.tables.push(entries);
        self.out.tables.len() as u32 - 1
    }

    fn select_block(&mut self, block: Block) {
        let func = self.func;
        let last = func.terminator(block);
        let mut tail_call = if func.op(last) == Op::Ret { self.tail_call(last) } else { None };
        for inst in func.insts_reversed(block).take_while(|&inst| func.op(inst) != Op::Phi) {
            self.current = inst;
            self.is_tail_call = tail_call.take_if(|call| *call == inst).is_some();
            let is_wanted = self.is_needed(inst) || func.has_side_effects(inst, self.cx.symbols) || self.is_tail_call;
            if tail_call.is_none() && (is_wanted || self.writeback().is_some()) && !self.is_written_back(inst) {
                let start = self.buffer.len();
                self.select_inst(inst);
                self.buffer[start..].reverse();
            }
        }
        self.out[block].insts = self.buffer.drain(..).rev().collect();
    }

    fn select_inst(&mut self, inst: Value) {
        let func = self.func;
        let same = match func.op(inst) {
            Op::Extract(index) => {
                let (tuple, reg) = (func.arg(inst, 0), self.result());
                self.regs[tuple.index()] = reg;
                *self.parts.entry((tuple, index)).or_insert(reg)
            }
            // Legalisation has removed every `Freeze` but those of `prepare::leaves`.
            Op::Freeze => {
                let Op::Global(global) = func.op(func.arg(inst, 0)) else { unreachable!("not a thread-local symbol") };
                let result = self.result();
                return (M::STAGES.select_thread_local)(self, result, global);
            }
            Op::Cast(_) if self.is_free_cast(inst) => self.reg(func.arg(inst, 0)),
            Op::Br => return self.emit(M::Inst::jump()),
            Op::Unreachable => return self.emit(M::Inst::unreachable()),
            _ => return (M::STAGES.select)(self, inst),
        };
        let result = self.result();
        if result != same {
            self.alias(result, same);
        }
    }

    fn copy_graph(&mut self) {
        let (func, Prepared { loops, frequencies, .. }) = (self.func, self.prepared);
        for block in (0..func.block_count()).map(Block::new) {
            self.out.blocks.push(MachineBlock::new(frequencies.block(block), loops.block_depth(block)));
            if func.is_removed(block) {
                continue;
            }
            for phi in func.phis(block).filter(|&phi| func.use_count(phi) > 0) {
                let args = func.args(phi).iter().map(|&arg| self.reg(arg)).collect();
                let result = self.reg(phi);
                self.out[block].phis.push(Phi { result, args });
            }
            let copy = &mut self.out[block];
            func.preds(block).iter().for_each(|&pred| copy.preds.push(pred));
            for (index, &succ) in func.succs(block).iter().enumerate() {
                copy.succs.push(succ);
                copy.chances.push(frequencies.chance(block, index));
            }
            copy.label = func.label(block).map(Label);
            // The shell of an unreachable block whose address is taken.
            if copy.preds.is_empty() && block != func.entry() {
                copy.insts.push(Located { inst: M::Inst::unreachable(), origin: None.into() });
            }
        }
    }

    fn resolve_aliases(&mut self) {
        let mut same: Vec<_> = (0..self.out.virtuals.len()).map(Reg::virtual_number).collect();
        // A chain's links were made from its last user back, so this meets each after the one that it leads to.
        self.aliases.iter().rev().for_each(|&(reg, other)| same[reg.index()] = same[other.index()]);
        let rename = |reg: &mut Reg| {
            while reg.is_virtual() && same[reg.index()] != *reg {
                *reg = same[reg.index()];
            }
        };
        for block in &mut self.out.blocks {
            block.phis.iter_mut().flat_map(|phi| &mut phi.args).for_each(rename);
            for each in &mut block.insts {
                each.inst.operands(&mut |reg, _| rename(reg));
                self.out.frame.has_calls |= each.inst.kind() == Kind::Call;
            }
        }
    }
}

pub(crate) fn select<M: Machine>(
    machine: &M,
    cx: &Context,
    global: Global,
    func: &Function,
    prepared: &Prepared,
    frame: Frame,
) -> Result<MachineFunction<M::Inst>, Vec<Diagnostic>> {
    let (virtuals, few) = (Vec::with_capacity(func.value_count()), func.value_count() / 8);
    let (recipes, params, tables) = (Vec::with_capacity(few), Vec::new(), Vec::new());
    let blocks = Vec::with_capacity(func.block_count() + func.block_count() / 4 + 2);
    let mut this = Selector {
        machine,
        cx,
        func,
        assignment: Assignment::new(cx.target(), &func.signature),
        forms: Forms::new(cx.target(), func, prepared),
        out: MachineFunction { global, blocks, virtuals, recipes, params, tables, frame, flags_cross_edges: false },
        current: func.terminator(func.entry()),
        prepared,
        regs: vec![Reg::PENDING; func.value_count()],
        parts: FxHashMap::default(),
        aliases: Vec::with_capacity(few),
        recipes: FxHashMap::with_capacity_and_hasher(few.min(256), FxBuildHasher),
        anchors: address::shared_anchors(cx, func),
        buffer: Vec::with_capacity(64),
        is_tail_call: false,
        errors: Vec::new(),
    };
    // Until it is known whether the function has calls, `asm` must leave the frame pointer alone.
    let needs_frame_pointer = this.out.frame.has_frame_pointer;
    this.out.frame.has_frame_pointer |= cx.options.frame_pointer != FramePointer::Omit;
    (M::STAGES.select_entry)(&mut this);
    let entry: Vec<_> = this.buffer.drain(..).map(|each| Located { origin: None.into(), ..each }).collect();
    this.copy_graph();
    prepared.loops.order().iter().rev().for_each(|&block| this.select_block(block));
    if !this.errors.is_empty() {
        this.errors.reverse();
        return Err(this.errors);
    }
    this.out.blocks[0].insts.splice(..0, entry);
    this.resolve_aliases();
    if cx.options.level != OptLevel::O0 {
        compares::remove_repeats(&mut this.out, prepared.loops.order());
        if !prepared.loops.is_empty() {
            steps::separate_steps(&mut this.out);
        }
    }
    let frame = &mut this.out.frame;
    frame.has_frame_pointer = needs_frame_pointer
        || match cx.options.frame_pointer {
            FramePointer::Omit => false,
            FramePointer::NonLeaf => frame.has_calls,
            FramePointer::All => true,
        };
    frame.is_pinned |= cx.options.frame_pointer == FramePointer::All;
    Ok(this.out)
}
