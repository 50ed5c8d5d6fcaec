//! Hoists what a loop does not change into its preheader, and keeps in a register a variable that the loop reads
//! and writes at one address.

use minicc_ir::{Block, Function, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{Aliasing, Effect, Location, Object};
use crate::analysis::safety::{Read, can_load_before, can_speculate};
use crate::context::{Cfg, Context};
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::remove_and_clean;
use crate::edit::ssa::{PhiStyle, SsaBuilder};
use crate::pattern::Pattern;

/// Larger loops get only their arithmetic hoisted.
const MOST_BLOCKS: usize = 400;
const MOST_EFFECTS: usize = 250;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    if cx.cfg(func).loops.is_empty() {
        return false;
    }
    let (start, cfg) = (func.cfg_version(), simplify_loops(func, cx));
    cfg.frequencies(func, cx.symbols());
    let (mut aliasing, mut changed) = (Aliasing::new(cx.world), false);
    let mut promotions = Vec::new();
    for id in cfg.loops.inner_first() {
        let Some(shape) = SimpleLoop::new(func, &cfg.loops, id) else { continue };
        changed |= hoist(func, cx, &cfg, shape, &mut aliasing);
        promotions.push(shape);
    }
    // Promotion splits edges, so a loop is skipped once one around it or inside it has changed.
    let mut is_stale = vec![false; promotions.len().max(cfg.loops.inner_first().len())];
    for shape in promotions.into_iter().rev() {
        let inherited = cfg.loops.parent(shape.id).is_some_and(|parent| is_stale[parent.as_u32() as usize]);
        is_stale[shape.id.as_u32() as usize] = inherited
            || stores_in_one_place(func, shape) && Body::new(func, &cfg, shape, &mut aliasing).promote(func, cx);
    }
    changed || is_stale.contains(&true) || func.cfg_version() != start
}

fn hoist(func: &mut Function, cx: &Context<'_>, cfg: &Cfg, shape: SimpleLoop<'_>, aliasing: &mut Aliasing<'_>) -> bool {
    let (frequencies, mut body, mut changed) = (cfg.frequencies(func, cx.symbols()), None, false);
    for block in shape.own_blocks().filter(|&block| frequencies.block(block) >= frequencies.block(shape.preheader)) {
        let mut cursor = func.first_inst(block);
        while let Some(inst) = cursor {
            cursor = func.next_inst(inst);
            if (func.op(inst).is_pure() || matches!(func.op(inst), Op::Load(_)))
                && func.args(inst).iter().all(|&arg| shape.is_invariant(func, arg))
                && (can_speculate(func, inst)
                    || body
                        .get_or_insert_with(|| Body::new(func, cfg, shape, aliasing))
                        .can_hoist(func, cx, inst, aliasing))
            {
                func.move_to(inst, func.before_terminator(shape.preheader));
                changed = true;
            }
        }
    }
    changed
}

fn stores_in_one_place(func: &Function, shape: SimpleLoop<'_>) -> bool {
    let is_fixed_store = |inst| matches!(func.op(inst), Op::Store(_)) && shape.is_invariant(func, func.arg(inst, 0));
    shape.blocks().len() <= MOST_BLOCKS && shape.blocks().iter().any(|&block| func.insts(block).any(is_fixed_store))
}

/// What a loop does to memory.
struct Body<'a> {
    cfg: &'a Cfg,
    shape: SimpleLoop<'a>,
    /// `None` if there are too many.
    effects: Option<Vec<(Value, Effect)>>,
    /// The last block that every iteration gets to, unless a call stops it.
    always_reached: Block,
}

impl<'a> Body<'a> {
    fn new(func: &Function, cfg: &'a Cfg, shape: SimpleLoop<'a>, aliasing: &mut Aliasing<'_>) -> Self {
        let mut this = Self { cfg, shape, effects: None, always_reached: shape.header };
        if shape.blocks().len() <= MOST_BLOCKS {
            let mut effects = Vec::with_capacity(32);
            for &block in shape.blocks() {
                for inst in func.insts(block) {
                    if effects.len() <= MOST_EFFECTS
                        && let Some(effect) = aliasing.effect(func, inst)
                    {
                        effects.push((inst, effect));
                    }
                }
                if effects.len() > MOST_EFFECTS {
                    return this;
                }
            }
            this.effects = Some(effects);
            this.always_reached = shape
                .loops
                .exits(func, shape.id)
                .fold(shape.latch, |common, (from, _)| cfg.dominators.common(common, from));
        }
        this
    }

    /// Whether an access is sure to run once the loop is entered.
    fn always_runs(&self, func: &Function, access: Value) -> bool {
        let effects = self.effects.iter().flatten();
        self.cfg.dominators.dominates(func.block(access), self.always_reached)
            && !effects.take_while(|(inst, _)| *inst != access).any(|(_, effect)| effect.may_not_return())
    }

    fn can_load_early(&self, func: &Function, cx: &Context<'_>, access: Value) -> bool {
        self.always_runs(func, access)
            || can_load_before(
                func,
                cx.world,
                Read::of(func, cx.target(), access),
                func.terminator(self.shape.preheader),
            )
    }

    /// Whether an instruction that may trap or reads memory, and whose operands are invariant, can run before the loop.
    fn can_hoist(&self, func: &Function, cx: &Context<'_>, inst: Value, aliasing: &mut Aliasing<'_>) -> bool {
        let Some(effects) = &self.effects else { return false };
        match aliasing.effect(func, inst) {
            Some(Effect::Read(location)) => {
                !effects.iter().any(|(_, effect)| effect.may_write(&location)) && self.can_load_early(func, cx, inst)
            }
            _ => {
                func.op(inst).is_pure()
                    && func.block(inst) == self.shape.header
                    && !effects.iter().any(|(_, effect)| effect.may_not_return())
            }
        }
    }

    fn promote(&self, func: &mut Function, cx: &Context<'_>) -> bool {
        let (Some(effects), shape) = (&self.effects, self.shape) else { return false };
        let (mut exits, mut promoted) = (None::<SmallVec<[Block; 4]>>, 0);
        let mut ssa = SsaBuilder::default();
        for &(store, ref effect) in effects {
            let Effect::Write(location) = effect else { continue };
            let is_candidate = func.block_of(store).is_some()
                && matches!(func.op(store), Op::Store(_))
                && shape.is_invariant(func, func.arg(store, 0));
            let Some(accesses) =
                is_candidate.then(|| self.accesses_to(func, cx, location, func.ty(func.arg(store, 1)))).flatten()
            else {
                continue;
            };
            if promoted == cx.costs.general_registers() / 2 || exits.is_none() && shape.exits(func).len() > 8 {
                break;
            }
            if exits.is_none() {
                exits = shape.dedicate_exits(func);
            }
            let Some(exits) = &exits else { break };
            keep_in_register(func, cx, &mut ssa, store, &accesses, shape.preheader, exits);
            promoted += 1;
        }
        promoted > 0
    }

    /// The loop's accesses to a location, if they all match it and it may be written at every exit.
    fn accesses_to(
        &self,
        func: &Function,
        cx: &Context<'_>,
        location: &Location,
        ty: Type,
    ) -> Option<SmallVec<[Value; 4]>> {
        let mut accesses = SmallVec::<[Value; 4]>::new();
        for &(inst, ref effect) in self.effects.iter().flatten().filter(|(inst, _)| func.block_of(*inst).is_some()) {
            match effect {
                Effect::Read(other) | Effect::Write(other) if other.address == location.address => {
                    (func.accessed_type(inst, func.arg(inst, 0)) == Some(ty)).then(|| accesses.push(inst))?;
                }
                _ if effect.may_read(location) || effect.may_write(location) => return None,
                _ => {}
            }
        }
        // Another thread may own the location on paths that do not write it.
        let is_own =
            matches!(location.object, Object::Local { root, escapes: false } if matches!(func.op(root), Op::Slot(_)));
        let is_written = accesses.iter().any(|&access| func.ty(access) == Type::Void && self.always_runs(func, access));
        (is_written || is_own && accesses.iter().any(|&access| self.can_load_early(func, cx, access)))
            .then_some(accesses)
    }
}

/// `accesses` are in reverse postorder, and `model` is a store among them.
fn keep_in_register(
    func: &mut Function,
    cx: &Context<'_>,
    ssa: &mut SsaBuilder,
    model: Value,
    accesses: &[Value],
    preheader: Block,
    exits: &[Block],
) {
    let ([address, stored], loc) = (func.args_array(model), func.loc(model));
    let access =
        accesses.iter().filter_map(|&inst| func.op(inst).access()).reduce(|a, b| a.merged(b)).unwrap_or_default();
    let style = PhiStyle { ty: func.ty(stored), loc, variable: None };
    let initial = func.build(func.before_terminator(preheader), loc).load(style.ty, address, access);
    ssa.define(preheader, initial);
    let mut waiting = Vec::new();
    for &inst in accesses {
        let block = func.block(inst);
        if let Op::Store(_) = func.op(inst) {
            ssa.define(block, func.arg(inst, 1));
        } else if let Some(value) = ssa.defined_in(block) {
            func.replace(inst, value);
        } else {
            func.rewrite(inst, Op::Freeze, &[initial]);
            waiting.push((inst, 0));
        }
    }
    waiting
        .extend(exits.iter().map(|&exit| (func.build(func.after_phis(exit), loc).store(address, initial, access), 1)));
    let wanted: Vec<_> = waiting.iter().map(|&(inst, _)| func.block(inst)).collect();
    for (&(inst, operand), value) in waiting.iter().zip(ssa.finish(func, style, &wanted)) {
        func.set_arg(inst, operand, value);
    }
    waiting.iter().filter(|(_, operand)| *operand == 0).for_each(|&(inst, _)| func.replace(inst, func.arg(inst, 0)));
    for &inst in accesses {
        if func.block_of(inst).is_some() {
            remove_and_clean(func, cx.symbols(), inst);
        }
    }
}
