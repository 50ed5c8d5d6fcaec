//! Replaces a branch round a few cheap instructions by selects.

use minicc_ir::{BinOp, Block, FloatOp, Function, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::safety::{Read, can_load_before, can_speculate};
use crate::analysis::size::inst_size;
use crate::analysis::transfer;
use crate::context::Context;
use crate::edit::remove_if_dead;
use crate::pattern::Pattern;

/// How many more instructions may run, on average, to be rid of a branch that is hard to predict, or of another.
const WORTH_OF_HARD_BRANCH: f32 = 6.0;
const WORTH_OF_BRANCH: f32 = 2.5;
/// Thumb's back end can predicate an arm instead, and a select there takes two instructions.
const WORTH_ON_THUMB: f32 = 1.5;
const MOST_COST: u32 = 6;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (cfg, start) = (cx.cfg(func), func.cfg_version());
    for &head in cfg.dominators.order().iter().rev() {
        while !func.is_removed(head) && flatten(func, cx, head, cfg.loops.loop_of(head).is_some()) {}
    }
    func.cfg_version() != start
}

/// The cost of running a block's instructions at the end of `head`, its only predecessor.
/// `other` runs if it does not, and `skipped` is left out.
pub(super) fn speculation_cost(
    func: &Function,
    cx: &Context<'_>,
    head: Block,
    block: Block,
    other: Option<Block>,
    skipped: Option<Value>,
) -> Option<u32> {
    if func.preds(block).len() != 1 || func.label(block).is_some() {
        return None;
    }
    let mut cost = 0;
    for (count, inst) in func.insts(block).take_while(|&inst| !func.op(inst).is_terminator()).enumerate() {
        let is_safe = match func.op(inst) {
            _ if Some(inst) == skipped => continue,
            Op::Load(access) => {
                let read = Read::of(func, cx.target(), inst);
                access.is_plain() && can_load_before(func, cx.world, read, func.terminator(head))
                    || access.is_plain()
                        && other.is_some_and(|other| can_load_before(func, cx.world, read, func.terminator(other)))
            }
            _ => can_speculate(func, inst) && is_single_instruction(func, cx, inst),
        };
        cost += inst_size(func, inst);
        (is_safe && cost <= MOST_COST && count < 16).then_some(())?;
    }
    Some(cost)
}

fn is_single_instruction(func: &Function, cx: &Context<'_>, inst: Value) -> bool {
    let is_native = |value| match func.ty(value) {
        ty if ty.is_float() => cx.target().has_float(ty),
        ty => ty == Type::Ptr || ty <= cx.word(),
    };
    let is_slow = matches!(func.op(inst), Op::Float(FloatOp::Div | FloatOp::Sqrt));
    !is_slow && is_native(inst) && func.args(inst).iter().all(|&arg| is_native(arg))
}

pub(super) fn hoist_body(func: &mut Function, block: Block, head: Block) {
    while let Some(inst) = func.first_inst(block).filter(|&inst| !func.op(inst).is_terminator()) {
        func.move_to(inst, func.before_terminator(head));
    }
}

/// `if (c) a; else b;` with either arm perhaps empty.
fn flatten(func: &mut Function, cx: &Context<'_>, head: Block, is_in_loop: bool) -> bool {
    let branch = func.terminator(head);
    let (Op::CondBr(odds), &[left, right]) = (func.op(branch), func.succs(head)) else { return false };
    let onward = |arm| {
        (matches!(func.op(func.terminator(arm)), Op::Br) && func.preds(arm).len() == 1).then(|| func.succs(arm)[0])
    };
    let (join, arms) = match (onward(left), onward(right)) {
        (Some(a), Some(b)) if a == b => (a, [left, right]),
        (Some(a), _) if a == right => (right, [left, head]),
        (_, Some(b)) if b == left => (left, [head, right]),
        _ => return false,
    };
    let stores = common_store(func, head, arms);
    let costs = [0, 1].map(|side| match arms[side] {
        arm if arm == head => Some(0),
        arm => speculation_cost(func, cx, head, arm, Some(arms[1 - side]), stores.map(|stores| stores[side])),
    });
    let ([Some(left_cost), Some(right_cost)], true) = (costs, join != head && odds.is_none()) else { return false };
    let [if_true, if_false] = arms.map(|arm| func.edge_args(arm, join));
    let select_cost = |(&a, &b): (&Value, &Value)| match func.ty(a) {
        _ if a == b => 0,
        ty if ty.bits() > 64 => 2 * MOST_COST,
        ty => cx.target().size_of(ty).div_ceil(cx.target().pointer_bytes()) as u32,
    };
    let stored = stores.map(|stores| stores.map(|store| func.arg(store, 1)));
    let selects =
        stored.map_or(0, |[a, b]| select_cost((&a, &b))) + if_true.iter().zip(&if_false).map(select_cost).sum::<u32>();
    let branches = if arms.contains(&head) { 1.0 } else { 1.5 };
    let is_bits = |x| {
        func.as_bin(x, BinOp::And).is_some()
            || func.ty(x).is_small_int() && transfer::shallow(func, cx.world, x, 2, true).umax == 1
    };
    let is_lopsided = func.as_icmp(func.arg(branch, 0)).is_some_and(|(pred, x, _)| pred.is_equality() && !is_bits(x));
    let worth = match () {
        () if !cx.target().is_aarch64() || cx.for_size() => WORTH_ON_THUMB,
        () if is_in_loop && !is_lopsided => WORTH_OF_HARD_BRANCH,
        () => WORTH_OF_BRANCH,
    };
    if (left_cost + right_cost) as f32 / 2.0 + selects as f32 - branches > worth {
        return false;
    }
    let arms = arms.into_iter().filter(|&arm| arm != head);
    arms.clone().for_each(|arm| hoist_body(func, arm, head));
    let (condition, loc) = (func.arg(branch, 0), func.loc(branch));
    if let Some(([kept, dropped], [a, b])) = stores.zip(stored) {
        let access = [kept, dropped].map(|store| func.op(store).access().unwrap_or_default());
        func.move_to(kept, func.before_terminator(head));
        let value = func.build_before(kept).select(condition, a, b);
        func.rewrite(kept, Op::Store(access[0].merged(access[1])), &[func.arg(kept, 0), value]);
        func.remove(dropped);
    }
    let args = choose(func, branch, condition, join, &if_true, &if_false);
    func.remove_terminator(head);
    arms.for_each(|arm| func.remove_block(arm));
    func.terminate(head, Op::Br, &[], &[join], loc);
    func.push_phi_args(join, &args);
    remove_if_dead(func, cx.symbols(), condition);
    if func.preds(join).len() == 1 && func.label(join).is_none() {
        func.merge_into_pred(join);
    }
    true
}

/// The stores that end both arms, if they are to one place.
fn common_store(func: &Function, head: Block, arms: [Block; 2]) -> Option<[Value; 2]> {
    let last_effect =
        |arm| func.insts_reversed(arm).skip(1).take(4).find(|&inst| !func.op(inst).is_pure()).filter(|_| arm != head);
    let is_store = |&inst: &Value| matches!(func.op(inst), Op::Store(access) if access.is_plain());
    let [a, b] = [last_effect(arms[0]).filter(is_store)?, last_effect(arms[1]).filter(is_store)?];
    (func.arg(a, 0) == func.arg(b, 0) && func.ty(func.arg(a, 1)) == func.ty(func.arg(b, 1))).then_some([a, b])
}

/// What the phis of `join` take, chosen before `branch`.
fn choose(
    func: &mut Function,
    branch: Value,
    condition: Value,
    join: Block,
    if_true: &[Value],
    if_false: &[Value],
) -> SmallVec<[Value; 8]> {
    let phis: SmallVec<[Value; 8]> = func.phis(join).collect();
    let pick = |(phi, (&a, &b))| {
        let chosen = if a == b { a } else { func.build_before(branch).select(condition, a, b) };
        func.name(chosen, func.variable(phi));
        chosen
    };
    phis.into_iter().zip(if_true.iter().zip(if_false)).map(pick).collect()
}
