//! A function as the allocator sees it: numbered blocks, steps, operands and values.
//!
//! Blocks are in a reverse postorder that keeps each loop together. Each starts with a step of its own, where its phis
//! (or the parameters) are defined, and then has one step per instruction. Step `s` has two *points*: operands are read
//! at `2s` and written at `2s + 1`. Copies, stores and reloads go in the *gap* before a step, or on an edge.

use std::ops::Range;

use cranelift_entity::EntityRef;
use minicc_ir::{Block, OptLevel};

use super::NONE;
use crate::machine::{Class, Hints, Instruction, Kind, Located, MachineFunction, Reg, RegSet, RegisterFile, Role};
use crate::prepare::Prepared;
use crate::shrink_wrap;

pub(super) struct Problem {
    pub file: RegisterFile,
    pub blocks: Vec<BlockInfo>,
    pub edges: Vec<Edge>,
    /// Indices into `edges`, grouped by the block that they lead to.
    incoming: Vec<u32>,
    pub steps: Vec<Step>,
    pub operands: Vec<Operand>,
    pub values: Vec<ValueInfo>,
    pub phis: Vec<u32>,
    pub phi_args: Vec<u32>,
    pub has_calls: bool,
    pub is_irreducible: bool,
    pub for_size: bool,
    /// Whether to leave out all that only improves the result.
    pub is_hasty: bool,
}

pub(super) struct BlockInfo {
    pub id: Block,
    pub steps: Range<u32>,
    operands: Range<u32>,
    pub edges: Range<u32>,
    incoming: Range<u32>,
    pub phis: Range<u32>,
    pub frequency: f32,
    /// The header of the innermost loop around it, or `NONE`.
    pub header: u32,
    /// For a header: the block after its loop, the next header out, and how often the loop is entered.
    pub loop_end: u32,
    pub outer_header: u32,
    pub entries: f32,
    /// Whether it ends with a plain jump, so that an edge's moves can go before that.
    pub ends_in_jump: bool,
    pub has_call: bool,
    /// False where shrink-wrapping can do without the frame, as long as no callee-saved register is used.
    pub has_frame: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: u32,
    pub to: u32,
    pub chance: f32,
    pub frequency: f32,
    /// Where the operands for the phis of `to` start in `phi_args`.
    pub args: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    first_operand: u32,
    operand_count: u32,
    pub clobbers: RegSet,
    pub kind: Kind,
    pub hints: Hints,
    /// Whether it only reads a few registers and then writes at most one, all of them anywhere.
    pub is_ordinary: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: u32,
    pub step: u32,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub(super) struct ValueInfo {
    pub class: Class,
    pub recipe: Option<u32>,
    /// The recipe's.
    pub cost: u8,
    /// For a recipe, the top of its scope; or `NONE` if it is run at each use, straight into the place where it goes.
    pub def_block: u32,
    /// For a phi, its place among those of its block.
    pub phi_place: u32,
}

pub(super) fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl BlockInfo {
    pub fn is_header(&self) -> bool {
        self.loop_end != 0
    }

    pub fn points(&self) -> Range<u32> {
        2 * self.steps.start..2 * self.steps.end
    }
}

impl Step {
    pub fn operands(&self) -> Range<usize> {
        self.first_operand as usize..(self.first_operand + self.operand_count) as usize
    }
}

impl Problem {
    pub fn new<I: Instruction>(
        func: &mut MachineFunction<I>,
        prepared: &Prepared,
        file: RegisterFile,
        level: OptLevel,
    ) -> Self {
        let info = |each: &crate::machine::Virtual| {
            let cost = each.recipe.map_or(0, |recipe| func.recipes[recipe as usize].cost);
            ValueInfo { class: each.class, recipe: each.recipe, cost, def_block: NONE, phi_place: NONE }
        };
        let count: usize = func.blocks.iter().map(|block| block.insts.len() + 1).sum();
        let phis: usize = func.blocks.iter().map(|block| block.phis.len()).sum();
        // With room for the scopes of recipes.
        let mut values = Vec::with_capacity(func.virtuals.len() + 2 * func.recipes.len());
        values.extend(func.virtuals.iter().map(info));
        let mut this = Self {
            file,
            blocks: Vec::with_capacity(func.blocks.len()),
            edges: Vec::with_capacity(2 * func.blocks.len()),
            incoming: Vec::new(),
            steps: Vec::with_capacity(count),
            operands: Vec::with_capacity(3 * count),
            values,
            phis: Vec::with_capacity(phis),
            phi_args: Vec::with_capacity(2 * phis),
            has_calls: func.frame.has_calls,
            is_irreducible: prepared.loops.is_irreducible(),
            for_size: level == OptLevel::Os,
            is_hasty: level == OptLevel::O0,
        };
        prepared.loops.order().iter().for_each(|&block| this.add_block(func, prepared, block));
        this.link_edges(func, prepared);
        if func.frame.has_calls && !func.frame.is_pinned && !this.is_hasty {
            let needs_frame = |block: Block| func[block].insts.iter().any(|each| shrink_wrap::needs_frame(&each.inst));
            if let Some(framed) = shrink_wrap::framed_blocks(func, &prepared.dominators, needs_frame) {
                this.blocks.iter_mut().for_each(|block| block.has_frame = framed[block.id.index()]);
            }
        }
        this
    }

    fn add_block<I: Instruction>(&mut self, func: &mut MachineFunction<I>, prepared: &Prepared, id: Block) {
        let (loops, number) = (&prepared.loops, self.blocks.len() as u32);
        let (first_step, first_edge, first_phi) = (self.steps.len(), self.edges.len(), self.phis.len());
        let (first_operand, mut has_call) = (self.operands.len(), false);
        let (mut first, params) = (first_operand, if number == 0 { &func.params[..] } else { &[] });
        for &(reg, place) in params {
            self.add_operand(number, reg, Role::DefIn(place));
        }
        self.end_step(first, Kind::Plain, RegSet::EMPTY, Hints::default(), false);
        let block = &mut func[id];
        for (phi, phi_place) in block.phis.iter().zip(0..) {
            let info = &mut self.values[phi.result.index()];
            (info.def_block, info.phi_place) = (number, phi_place);
            self.phis.push(phi.result.index() as u32);
        }
        let has_hints = !self.file.low.is_empty() && !self.is_hasty;
        for Located { inst, .. } in &mut block.insts {
            let (mut is_ordinary, mut has_result) = (true, false);
            first = self.operands.len();
            inst.operands(&mut |&mut reg, role| {
                if reg.is_virtual() {
                    is_ordinary &= !has_result && matches!(role, Role::Use | Role::Def);
                    has_result |= role == Role::Def;
                    self.add_operand(number, reg, role);
                }
            });
            let (kind, clobbers) = (inst.kind(), inst.clobbers());
            has_call |= kind == Kind::Call;
            is_ordinary &= clobbers.is_empty() && !matches!(kind, Kind::Call | Kind::Opaque);
            self.end_step(first, kind, clobbers, if has_hints { inst.hints() } else { Hints::default() }, is_ordinary);
        }
        for (&succ, &chance) in block.succs.iter().zip(&block.chances) {
            self.edges.push(Edge {
                from: number,
                to: loops.place(succ),
                chance,
                frequency: block.frequency * chance,
                args: 0,
            });
        }
        let header = |id| loops.place(loops.header(id));
        self.blocks.push(BlockInfo {
            id,
            steps: first_step as u32..self.steps.len() as u32,
            edges: first_edge as u32..self.edges.len() as u32,
            operands: first_operand as u32..self.operands.len() as u32,
            incoming: 0..0,
            phis: first_phi as u32..self.phis.len() as u32,
            frequency: block.frequency,
            header: loops.loop_of(id).map_or(NONE, header),
            loop_end: loops.headed_by(id).map_or(0, |id| number + loops.blocks(id).len() as u32),
            outer_header: loops.loop_of(id).and_then(|id| loops.parent(id)).map_or(NONE, header),
            entries: 0.0,
            ends_in_jump: block.terminator().kind() == Kind::Jump,
            has_call,
            has_frame: true,
        });
    }

    #[inline]
    fn add_operand(&mut self, block: u32, reg: Reg, role: Role) {
        if role.is_def() {
            self.values[reg.index()].def_block = block;
        }
        self.operands.push(Operand { value: reg.index() as u32, step: self.steps.len() as u32, role });
    }

    #[inline]
    fn end_step(&mut self, first: usize, kind: Kind, clobbers: RegSet, hints: Hints, is_ordinary: bool) {
        let (first_operand, operand_count) = (first as u32, (self.operands.len() - first) as u32);
        self.steps.push(Step { first_operand, operand_count, clobbers, kind, hints, is_ordinary });
    }

    fn link_edges<I>(&mut self, func: &MachineFunction<I>, prepared: &Prepared) {
        let mut start = 0;
        for info in &mut self.blocks {
            info.incoming = start..start;
            start += func[info.id].preds.len() as u32;
        }
        self.incoming.resize(self.edges.len(), 0);
        for (edge, number) in self.edges.iter().zip(0..) {
            let info = &mut self.blocks[edge.to as usize];
            self.incoming[info.incoming.end as usize] = number;
            info.incoming.end += 1;
            info.entries += if edge.from < edge.to { edge.frequency } else { 0.0 };
        }
        let mut pred_index = vec![0; if self.phis.is_empty() { 0 } else { self.blocks.len() }];
        for info in self.blocks.iter().filter(|info| !info.phis.is_empty()) {
            let block = &func[info.id];
            block.preds.iter().enumerate().for_each(|(at, &pred)| pred_index[prepared.loops.place(pred) as usize] = at);
            for &edge in &self.incoming[indices(&info.incoming)] {
                let edge = &mut self.edges[edge as usize];
                edge.args = self.phi_args.len() as u32;
                self.phi_args
                    .extend(block.phis.iter().map(|phi| phi.args[pred_index[edge.from as usize]].index() as u32));
            }
        }
    }

    #[inline]
    pub fn block(&self, number: u32) -> &BlockInfo {
        &self.blocks[number as usize]
    }

    #[inline]
    pub fn value(&self, value: u32) -> &ValueInfo {
        &self.values[value as usize]
    }

    #[inline]
    pub fn edges_out(&self, block: u32) -> &[Edge] {
        &self.edges[indices(&self.block(block).edges)]
    }

    #[inline]
    pub fn edge_numbers_in(&self, block: u32) -> &[u32] {
        &self.incoming[indices(&self.block(block).incoming)]
    }

    #[inline]
    pub fn edges_in(&self, block: u32) -> impl Iterator<Item = &Edge> + Clone {
        self.edge_numbers_in(block).iter().map(|&edge| &self.edges[edge as usize])
    }

    #[inline]
    pub fn phis_of(&self, block: u32) -> &[u32] {
        &self.phis[indices(&self.block(block).phis)]
    }

    #[inline]
    pub fn args_of(&self, edge: &Edge) -> &[u32] {
        &self.phi_args[edge.args as usize..][..self.block(edge.to).phis.len()]
    }

    #[inline]
    pub fn operands_of(&self, step: u32) -> &[Operand] {
        &self.operands[self.steps[step as usize].operands()]
    }

    /// The operands of all of a block's steps.
    #[inline]
    pub fn operand_range(&self, block: u32) -> Range<usize> {
        indices(&self.block(block).operands)
    }

    /// The value of the tied operand that goes with one of a step's results.
    pub fn tied_to(&self, step: u32, result: u32) -> u32 {
        let before = self.operands_of(step).iter().take_while(|operand| operand.value != result);
        before.last().expect("a tied operand").value
    }

    /// Whether a value is never kept anywhere: see `ValueInfo::def_block`.
    #[inline]
    pub fn is_transient(&self, value: u32) -> bool {
        self.value(value).def_block == NONE
    }

    /// How many units of a bank can keep a value across a call.
    pub fn kept_by_calls(&self, bank: usize) -> u32 {
        ((self.file.callee_saved - RegSet::of(self.file.link)) & self.file.allocatable & RegSet::BANKS[bank]).len()
    }
}
