//! A function's blocks and edges as they are written, before any instruction is read.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::graph::Graph;
use crate::text::ast::{Inst, Key, Line, Name};
use crate::text::{Result, error};
use crate::{Block, Span};

/// Gives each unnamed parameter, block and result the number after the last.
#[derive(Default)]
pub struct Numberer(u32);

impl Numberer {
    pub fn name<'t>(&mut self, written: Option<Name<'t>>, span: Span) -> Name<'t> {
        let name = written.unwrap_or(Name { key: Key::Number(self.0), span });
        if let Key::Number(number) = name.key {
            self.0 = number.wrapping_add(1);
        }
        name
    }
}

/// An instruction with its result's name, which may be an implied number.
type NamedInst<'t> = (Option<Name<'t>>, &'t Inst<'t>);

/// Blocks are numbered by their place in the text.
pub struct Outline<'t> {
    insts: Vec<NamedInst<'t>>,
    succs: Vec<Block>,
    /// Where each block's instructions and successors start, and then where the last one's end.
    inst_starts: Vec<usize>,
    succ_starts: Vec<usize>,
    names: FxHashMap<Key<'t>, Block>,
}

impl<'t> Outline<'t> {
    pub fn new(lines: &'t [Line<'t>], numberer: &mut Numberer, span: Span) -> Result<Self> {
        let (insts, names) = (Vec::with_capacity(lines.len()), FxHashMap::default());
        let mut outline = Self { insts, succs: Vec::new(), inst_starts: vec![0], succ_starts: vec![0], names };
        let (mut is_open, mut labels) = (false, Vec::new());
        for line in lines {
            match line {
                Line::Label(name) if is_open => return error(name.span, "the block before this has no terminator"),
                Line::Label(name) => {
                    outline.open(numberer.name(Some(*name), span))?;
                    is_open = true;
                }
                Line::Inst(inst) => {
                    if !is_open {
                        outline.open(numberer.name(None, inst.span))?;
                    }
                    if !inst.has_result() && inst.result.is_some() {
                        return error(inst.span, "this instruction has no result to name");
                    }
                    outline.insts.push((inst.has_result().then(|| numberer.name(inst.result, inst.span)), inst));
                    is_open = !inst.is_terminator();
                    if !is_open {
                        labels.extend_from_slice(&inst.labels);
                        outline.inst_starts.push(outline.insts.len());
                        outline.succ_starts.push(labels.len());
                    }
                }
                Line::DebugRecord => {}
            }
        }
        if is_open || outline.insts.is_empty() {
            return error(span, "this function does not end with a terminator");
        }
        outline.succs = labels.into_iter().map(|label| outline.find(label)).collect::<Result<_>>()?;
        Ok(outline)
    }

    fn open(&mut self, name: Name<'t>) -> Result<()> {
        match self.names.insert(name.key, Block::new(self.block_count())) {
            Some(_) => error(name.span, format!("the block `%{}` is defined twice", name.key)),
            None => Ok(()),
        }
    }

    pub fn find(&self, name: Name<'t>) -> Result<Block> {
        match self.names.get(&name.key) {
            Some(&block) => Ok(block),
            None => error(name.span, format!("there is no block `%{}`", name.key)),
        }
    }

    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    pub fn insts(&self, block: Block) -> &[NamedInst<'t>] {
        &self.insts[self.inst_starts[block.index()]..self.inst_starts[block.index() + 1]]
    }
}

impl Graph for Outline<'_> {
    fn block_count(&self) -> usize {
        self.inst_starts.len() - 1
    }

    fn succs(&self, block: Block) -> &[Block] {
        &self.succs[self.succ_starts[block.index()]..self.succ_starts[block.index() + 1]]
    }

    /// Finding an order needs no predecessors.
    fn preds(&self, _: Block) -> &[Block] {
        &[]
    }
}
