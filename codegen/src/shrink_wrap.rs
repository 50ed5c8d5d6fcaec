//! Shrink-wrapping: setting the frame up only on the paths that need it.
//!
//! The prologue goes at the start of one block, which runs at most once and dominates all that can follow it. Those
//! blocks have the frame, and their returns take it down; the rest return without one.

use cranelift_entity::EntityRef;
use minicc_ir::Block;
use minicc_ir::graph::Dominators;

use crate::machine::{Instruction, Kind, MachineFunction, RegSet};

const MOST_ATTEMPTS: usize = 4;

pub(crate) fn needs_frame<I: Instruction>(inst: &I) -> bool {
    matches!(inst.kind(), Kind::Call | Kind::Opaque) || inst.uses_frame()
}

/// Which blocks have the frame, if not all must.
pub(crate) fn framed_blocks<I>(
    func: &MachineFunction<I>,
    dominators: &Dominators,
    mut needs_frame: impl FnMut(Block) -> bool,
) -> Option<Vec<bool>> {
    let (entry, mut start) = (Block::new(0), None);
    for &block in dominators.order() {
        if !start.is_some_and(|start| dominators.dominates(start, block)) && needs_frame(block) {
            start = Some(start.map_or(block, |start| dominators.common(start, block))).filter(|&start| start != entry);
            start?;
        }
    }
    let mut start = start?;
    for _ in 0..MOST_ATTEMPTS {
        let (mut framed, mut stack, mut higher) = (vec![false; func.blocks.len()], func[start].succs.to_vec(), start);
        while let Some(block) = stack.pop() {
            if !std::mem::replace(&mut framed[block.index()], true) {
                stack.extend_from_slice(&func[block].succs);
                if block == higher || !dominators.dominates(higher, block) {
                    higher = dominators.common(higher, dominators.parent(block)?);
                }
            }
        }
        if higher == start {
            framed[start.index()] = true;
            return Some(framed);
        }
        start = Some(higher).filter(|&higher| higher != entry)?;
    }
    None
}

/// Sets `MachineBlock::has_frame` in a function that has its registers, and `preds` up to date.
pub(crate) fn shrink_wrap<I: Instruction>(func: &mut MachineFunction<I>) {
    let saved = func.frame.saved;
    let touches_frame = |block: &mut crate::machine::MachineBlock<I>| {
        block.insts.iter_mut().any(|each| {
            let mut regs = if each.inst.kind() == Kind::Return { RegSet::EMPTY } else { each.inst.clobbers() };
            each.inst.operands(&mut |reg, _| regs |= RegSet::of(*reg));
            needs_frame(&each.inst) || regs.intersects(saved)
        })
    };
    if func.frame.is_pinned || !func.frame.is_needed() || touches_frame(&mut func.blocks[0]) {
        return;
    }
    let needs: Vec<bool> = func.blocks.iter_mut().map(touches_frame).collect();
    if let Some(framed) = framed_blocks(func, &Dominators::new(func), |block| needs[block.index()]) {
        func.blocks.iter_mut().zip(framed).for_each(|(block, framed)| block.has_frame = framed);
    }
}
