//! Keeping a variable's old value from outliving the definition of its next, so that the two can share a register.
//!
//! ```text
//! next = i + 1;  use i               →   use i;  next = i + 1
//! next = i + 1;  jump (next, i)      →   old = i;  next = i + 1;  jump (next, old)
//! ```
//!
//! Registers count as one variable when phis connect them.

use minicc_ir::Block;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::machine::{Instruction, Located, MachineFunction, Reg};
use crate::partition::Partition;

/// Where a register is mentioned in the block at hand, counting instructions from 1.
#[derive(Clone, Copy, Default)]
struct Mentions {
    def: u32,
    first_use: u32,
    last_use: u32,
    feeds_phi: bool,
}

struct Stepper {
    /// For each register that a phi touches, a number that it shares with the rest of its variable.
    variables: Vec<Option<u32>>,
    mentions: Vec<Mentions>,
    /// The variable and the register of each entry of `mentions` that is in use.
    mentioned: Vec<(u32, Reg)>,
    /// Each edge's place among the predecessors of its target.
    pred_places: FxHashMap<(Block, Block), usize>,
}

pub(super) fn separate_steps<I: Instruction>(func: &mut MachineFunction<I>) {
    let count = func.virtuals.len();
    let (mut sets, mut is_touched) = (Partition::new(count), vec![false; count]);
    let mut pred_places = FxHashMap::default();
    for id in func.block_ids().filter(|&id| !func[id].phis.is_empty()) {
        let preds = func[id].preds.iter().enumerate().filter(|&(_, &pred)| func[pred].loop_depth > 0);
        pred_places.extend(preds.map(|(place, &pred)| ((pred, id), place)));
        for phi in &func[id].phis {
            for arg in phi.args.iter().filter(|arg| func.virtuals[arg.index()].recipe.is_none()) {
                sets.join(phi.result.index() as u32, arg.index() as u32);
                (is_touched[phi.result.index()], is_touched[arg.index()]) = (true, true);
            }
        }
    }
    let variables = is_touched.iter().zip(0..).map(|(touched, reg)| touched.then(|| sets.find(reg))).collect();
    let mut stepper =
        Stepper { variables, mentions: vec![Mentions::default(); count], mentioned: Vec::new(), pred_places };
    for id in func.block_ids() {
        if func[id].loop_depth > 0 {
            stepper.separate_in(func, id);
        }
    }
}

impl Stepper {
    fn mention(&mut self, reg: Reg) -> Option<&mut Mentions> {
        let variable = (*self.variables.get(reg.is_virtual().then(|| reg.index())?)?)?;
        let mentions = &mut self.mentions[reg.index()];
        if mentions.def == 0 && mentions.last_use == 0 && !mentions.feeds_phi {
            self.mentioned.push((variable, reg));
        }
        Some(mentions)
    }

    /// Visits the operands that a block gives to phis.
    fn passed<I>(&mut self, func: &mut MachineFunction<I>, id: Block, mut visit: impl FnMut(&mut Self, &mut Reg)) {
        for index in 0..func[id].succs.len() {
            let succ = func[id].succs[index];
            if !func[succ].phis.is_empty() {
                let place = self.pred_places[&(id, succ)];
                func[succ].phis.iter_mut().for_each(|phi| visit(self, &mut phi.args[place]));
            }
        }
    }

    fn separate_in<I: Instruction>(&mut self, func: &mut MachineFunction<I>, id: Block) {
        for (each, at) in func[id].insts.iter_mut().zip(1..) {
            each.inst.operands(&mut |&mut reg, role| match self.mention(reg) {
                Some(mentions) if role.is_def() => mentions.def = at,
                Some(mentions) if mentions.first_use == 0 => (mentions.first_use, mentions.last_use) = (at, at),
                Some(mentions) => mentions.last_use = at,
                None => {}
            });
        }
        self.passed(func, id, |this, &mut reg| this.mention(reg).into_iter().for_each(|it| it.feeds_phi = true));
        let mut mentioned = std::mem::take(&mut self.mentioned);
        mentioned.sort_unstable_by_key(|&(variable, reg)| (variable, self.mentions[reg.index()].def));
        // The instructions that move, each with the one it is to follow; and the copies, each with the one it precedes.
        let (mut sunk, mut copies) = (SmallVec::<[(u32, u32); 4]>::new(), SmallVec::<[(u32, Reg, Reg); 4]>::new());
        let length = func[id].insts.len() as u32;
        for pair in mentioned.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let (old_reg, [old, new]) = (pair[0].1, [0, 1].map(|at| self.mentions[pair[at].1.index()]));
            let mut def = new.def;
            if def <= old.def {
                continue;
            }
            let is_clear = old.last_use < length && (new.first_use == 0 || new.first_use > old.last_use);
            if old.last_use > def && is_clear && func[id].insts[def as usize - 1].inst.is_pure() {
                sunk.push((def, old.last_use));
                def = old.last_use + 1;
            }
            // An old value that the step does not read may only be passing through, from before the loop.
            if old.feeds_phi && new.feeds_phi && (new.def..=def).contains(&old.last_use) && old.def == 0 {
                let before = if def == new.def { def } else { old.last_use };
                copies.push((before, old_reg, func.new_virtual(func.virtuals[old_reg.index()].class)));
            }
        }
        mentioned.drain(..).for_each(|(_, reg)| self.mentions[reg.index()] = Mentions::default());
        self.mentioned = mentioned;
        if sunk.is_empty() && copies.is_empty() {
            return;
        }
        let mut placed: Vec<_> = (1..).map(|at| 3 * at).zip(std::mem::take(&mut func[id].insts)).collect();
        sunk.iter().for_each(|&(at, after)| placed[at as usize - 1].0 = 3 * after + 1);
        for &(before, old, copy) in &copies {
            let inst = I::copy(func.virtuals[old.index()].class, copy, old);
            placed.push((3 * before - 1, Located { inst, origin: placed[before as usize - 1].1.origin }));
        }
        copies.sort_unstable_by_key(|copy| copy.1);
        self.passed(func, id, |_, reg| {
            *reg = copies.binary_search_by_key(reg, |copy| copy.1).map_or(*reg, |at| copies[at].2)
        });
        placed.sort_by_key(|each| each.0);
        func[id].insts = placed.into_iter().map(|each| each.1).collect();
    }
}
