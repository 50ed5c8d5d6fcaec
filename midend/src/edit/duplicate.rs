//! Giving one predecessor its own copy of a block, and mending the uses of that block's values.

use minicc_ir::{Block, Function, Use, Value};
use smallvec::SmallVec;

use super::clone::Cloner;
use super::loops::SimpleLoop;
use super::ssa::{PhiStyle, SsaBuilder};

/// Copies single blocks for one predecessor each.
#[derive(Default)]
pub struct Duplicator {
    cloner: Cloner,
    ssa: SsaBuilder,
}

impl Duplicator {
    /// Gives `pred` a copy of its successor `block` to go to instead. If `leaving_for` is known, the copy goes there.
    pub fn copy_for(&mut self, func: &mut Function, pred: Block, block: Block, leaving_for: Option<Block>) -> Block {
        let pred = hold_earlier_values(func, pred, block);
        let copy = self.copy(func, pred, block);
        leaving_for.inspect(|&target| func.keep_only_edge(copy, target));
        for original in used_values(func, block) {
            self.ssa.add_twin(func, original, copy, self.cloner.value(original));
        }
        copy
    }

    /// Copies a loop's header for its preheader. `body` is the header's successor in the loop, and has no other
    /// predecessor, so the phis for uses in the loop go there with no search.
    pub fn copy_header(&mut self, func: &mut Function, shape: SimpleLoop<'_>, body: Block) {
        let copy = self.copy(func, shape.preheader, shape.header);
        for original in used_values(func, shape.header) {
            let (twin, style) = (self.cloner.value(original), PhiStyle::of(func, original));
            let is_inside = |block| block == body || block != shape.header && shape.contains(block);
            let inside: SmallVec<[Use; 8]> =
                func.uses(original).filter(|&usage| is_inside(func.use_block(usage))).collect();
            if !inside.is_empty() {
                let phi = func.add_phi(body, style.ty, &[original, twin], style.loc);
                func.name(phi, style.variable);
                inside.into_iter().for_each(|usage| func.set_arg(usage.user, usage.index, phi));
            }
            self.ssa.add_twin(func, original, copy, twin);
        }
    }

    fn copy(&mut self, func: &mut Function, pred: Block, block: Block) -> Block {
        self.cloner.reset();
        for (phi, arg) in func.phis(block).zip(func.edge_args(pred, block)) {
            self.cloner.substitute(phi, arg);
        }
        let copy = self.cloner.copy(func, None, &[block], false);
        func.redirect_edge(pred, block, copy, &[]);
        copy
    }
}

/// On a back edge a phi may take a value of its own block, from the turn before. Once the block has a copy that turn
/// may have run either, so the value passes through a phi on the edge, where it is mended like any other outside use.
/// Returns the block that now leads to `block`.
fn hold_earlier_values(func: &mut Function, pred: Block, block: Block) -> Block {
    let is_earlier = |&phi: &Value| func.block_of(func.incoming(phi, pred)) == Some(block);
    let phis: SmallVec<[Value; 4]> = func.phis(block).filter(is_earlier).collect();
    if phis.is_empty() {
        return pred;
    }
    let middle = func.split_edge(pred, block);
    for phi in phis {
        let held = func.add_phi(middle, func.ty(phi), &[func.incoming(phi, middle)], func.loc(phi));
        func.set_arg(phi, func.pred_index(block, middle), held);
    }
    middle
}

fn used_values(func: &Function, block: Block) -> SmallVec<[Value; 16]> {
    func.insts(block).filter(|&inst| func.use_count(inst) > 0).collect()
}
