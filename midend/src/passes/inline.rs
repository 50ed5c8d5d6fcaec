//! Inlines calls to functions that have been simplified already. A call is inlined when the callee's size, less
//! what the call and its known arguments save, is within a limit that depends on how often the call runs.

use std::sync::Arc;

use minicc_ir::remark::Outcome;
use minicc_ir::{
    Access, Attributes, Function, Global, InlinedCall, Op, OptLevel, Position, Role, SlotInfo, Type, Value,
};
use smallvec::SmallVec;

use crate::analysis::call_graph::references;
use crate::analysis::knowledge::InlineInfo;
use crate::context::Context;
use crate::edit::clone::{Callee, Cloner};
use crate::edit::{cut_off_at, sweep_blocks_if};
use crate::pattern::Pattern;

/// Limits on growth, in instructions.
const ORDINARY: i64 = 30;
const HINTED: i64 = 60;
const IN_LOOP: i64 = 90;
const ALL_CALLS: i64 = 400;
const ONLY_CALL: i64 = 3000;
/// A caller stops taking more when it has this many values.
const LARGE_CALLER: usize = 60_000;
/// Inlined frames add up, and do so at every level of a recursion.
const SMALL_FRAME: u64 = 256;
const ONLY_CALL_FRAME: u64 = 4096;
/// Code is copied again at each level of a chain of calls.
const DEEPEST: u32 = 24;
const COLD_FREQUENCY: f32 = 0.01;

pub fn run_required(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let is_required = |&call: &Value| cx.symbols().call_attributes(func, call).contains(Attributes::ALWAYS_INLINE);
    let sites = sites(func, cx, is_required);
    inline_all(func, cx, sites)
}

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let changed = end_paths_that_never_return(func, cx);
    let mut sites = sites(func, cx, |_| true);
    if sites.is_empty() {
        return changed;
    }
    let (cfg, mut room) = (cx.cfg(func), LARGE_CALLER.saturating_sub(func.value_count()));
    sites.retain(|site| {
        let (block, attributes) = (func.block(site.call), cx.symbols().call_attributes(func, site.call));
        let is_cold =
            attributes.contains(Attributes::COLD) || cfg.frequencies(func, cx.symbols()).block(block) < COLD_FREQUENCY;
        let calls = cx.world.summary(site.callee).call_count;
        let is_only_call =
            calls == Some(1) && func.has_one_use(func.arg(site.call, 0)) && func.loc(site.call).inlined_at.is_none();
        let limit = match () {
            () if is_only_call && !attributes.contains(Attributes::COLD) => ONLY_CALL,
            () if is_cold || cx.for_size() || cx.level == OptLevel::O1 => 0,
            () if cfg.loops.loop_of(block).is_some() && !site.info.has_loops => IN_LOOP,
            () if attributes.contains(Attributes::INLINE_HINT)
                || cfg.loops.loop_of(block).is_some()
                || cx.level == OptLevel::O3 =>
            {
                HINTED
            }
            () => ORDINARY,
        };
        // The larger limits are for a few chosen calls, and not for a helper that is called all over.
        let limit = calls
            .filter(|_| !is_only_call)
            .map_or(limit, |calls| limit.min(ORDINARY.max(ALL_CALLS / calls.max(1) as i64)));
        let frame_limit = if is_only_call { ONLY_CALL_FRAME } else { SMALL_FRAME };
        // If every call is inlined the function itself goes, which pays for one copy.
        let share = calls.filter(|&calls| calls > 1).map_or(0, |calls| i64::from(site.info.size) / calls as i64);
        let growth = i64::from(site.info.size) - share - savings(func, site);
        let fits = growth <= 0 || site.body.value_count() <= room;
        let wanted = growth <= limit
            && fits
            && site.info.depth < DEEPEST
            && site.info.frame_bytes <= frame_limit
            && !attributes.contains(Attributes::NO_INLINE);
        if wanted {
            room = room.saturating_sub(site.body.value_count());
        } else {
            let name = &cx.symbols()[site.callee].name;
            cx.remark(Outcome::Missed, func.loc(site.call), || {
                format!("'{name}' not inlined (growth {growth}, limit {limit})")
            });
        }
        wanted
    });
    inline_all(func, cx, sites) || changed
}

struct Site<'a> {
    call: Value,
    callee: Global,
    body: &'a Function,
    info: InlineInfo,
}

/// The calls that can be inlined, each block's in order.
fn sites<'a>(func: &Function, cx: &Context<'a>, is_wanted: impl Fn(&Value) -> bool) -> Vec<Site<'a>> {
    if !references(func).any(|(callee, _)| cx.world.summary(callee).inlining.is_some()) {
        return Vec::new();
    }
    let site = |call| {
        let (Op::Call(id), callee) = (func.op(call), func.callee(call)?) else { return None };
        let (info, body) = (cx.world.summary(callee).inlining?, cx.world.module.bodies[callee].as_deref()?);
        let is_complete = func.calls[id].signature.can_call(&body.signature) && !func.calls[id].forwards_variadics;
        is_complete.then_some(Site { call, callee, body, info })
    };
    func.all_insts().filter(|&inst| matches!(func.op(inst), Op::Call(_))).filter(is_wanted).filter_map(site).collect()
}

/// The instructions that go with the call itself, and those that known arguments let fold.
fn savings(func: &Function, site: &Site<'_>) -> i64 {
    let args = &func.args(site.call)[1..];
    let mut total = 3 + args.len() as i64;
    for (&arg, &param) in args.iter().zip(site.body.params()) {
        let weight = |user| match (func.op(func.strip_offsets(arg).0), site.body.op(user)) {
            (Op::Const(_), Op::ICmp(_)) => 4,
            (Op::Const(_), Op::Switch(_)) | (Op::Global(_), Op::Call(_)) => 10,
            (Op::Const(_), op) => i64::from(op.is_pure()),
            (Op::Slot(_), Op::Load(_) | Op::Store(_) | Op::PtrAdd) => 2,
            _ => 0,
        };
        total += site.body.users(param).take(32).map(weight).sum::<i64>().min(i64::from(site.info.size) / 2);
    }
    total
}

fn end_paths_that_never_return(func: &mut Function, cx: &Context<'_>) -> bool {
    let never_returns = |&call: &Value| cx.symbols().call_attributes(func, call).contains(Attributes::NO_RETURN);
    let following = func.call_insts().filter(never_returns).filter_map(|call| func.next_inst(call));
    let cuts: Vec<_> = following.filter(|&next| func.op(next) != Op::Unreachable).collect();
    cuts.iter().for_each(|&next| cut_off_at(func, next));
    !cuts.is_empty() && func.remove_unreachable_blocks()
}

fn inline_all(func: &mut Function, cx: &mut Context<'_>, sites: Vec<Site<'_>>) -> bool {
    let mut cloner = Cloner::default();
    func.reserve(sites.iter().map(|site| site.body.value_count()).sum());
    // From the end, so that splitting a block moves each instruction only once.
    for site in sites.iter().rev() {
        let name = &cx.symbols()[site.callee].name;
        cx.remark(Outcome::Applied, func.loc(site.call), || format!("'{name}' inlined"));
        inline(func, cx, site, &mut cloner);
    }
    sweep_blocks_if(func, !sites.is_empty())
}

fn inline(func: &mut Function, cx: &Context<'_>, site: &Site<'_>, cloner: &mut Cloner) {
    let &Site { call, body, .. } = site;
    let (head, loc, first_new) = (func.block(call), func.loc(call), func.value_count());
    let tail = func.split_block_before(call);
    let args = SmallVec::<[Value; 8]>::from_slice(&func.args(call)[1..]);
    cloner.reset();
    for ((&param, described), &arg) in body.params().iter().zip(&body.signature.params).zip(&args) {
        let Role::ByValue { size, align } = described.role else {
            cloner.substitute(param, arg);
            continue;
        };
        let slot = func.slots.push(SlotInfo { size: size.into(), align: align.into(), ..SlotInfo::default() });
        let (copy, size) = (func.slot_address(slot), func.constant(cx.word(), size.into()));
        func.insert(Position::End(head), Op::MemCopy(Access::aligned(1)), Type::Void, &[copy, arg, size], loc);
        cloner.substitute(param, copy);
    }
    let saved_stack =
        site.info.grows_stack.then(|| func.insert(Position::End(head), Op::StackSave, Type::Ptr, &[], loc));
    let callee = Callee::adopt(func, body, InlinedCall { callee: site.callee, call: loc });
    let entry = cloner.copy(func, Some(callee), &body.blocks().collect::<Vec<_>>(), site.info.is_reducible);
    func.terminate(head, Op::Br, &[], &[entry], loc);
    cloner.returns.iter().for_each(|&(block, _)| _ = func.terminate(block, Op::Br, &[], &[tail], loc));
    saved_stack.inspect(|&saved| _ = func.build_before(call).inst(Op::StackRestore, Type::Void, &[saved]));
    if body.signature.variadic_from.is_some() {
        forward_variadics(func, call, first_new, body.params().len());
    }

    let mut results = SmallVec::<[Value; 2]>::new();
    for (index, result) in body.signature.results.iter().enumerate() {
        let incoming: SmallVec<[Value; 4]> = cloner.returns.iter().map(|(_, values)| values[index]).collect();
        results.push(match incoming[..] {
            [] => func.undef(result.ty),
            [only] => only,
            _ => func.add_phi(tail, result.ty, &incoming, loc),
        });
    }
    if let [result] = results[..] {
        return func.replace(call, result);
    }
    for user in func.users(call).collect::<SmallVec<[Value; 4]>>() {
        let Op::Extract(index) = func.op(user) else { continue };
        func.replace(user, results[index as usize]);
    }
    func.remove(call);
}

/// Gives the inlined `__builtin_va_arg_pack`s the arguments of `call` past the `named` ones.
fn forward_variadics(func: &mut Function, call: Value, first_new: usize, named: usize) {
    let Op::Call(outer) = func.op(call) else { return };
    let (extra, described) =
        (func.args(call)[1 + named..].to_vec(), func.calls[outer].signature.params[named..].to_vec());
    for inst in (first_new..func.value_count()).map(|index| Value::from_u32(index as u32)) {
        match func.op(inst) {
            Op::VaPackLength => {
                let length = func.constant(Type::I32, extra.len() as u64);
                func.replace(inst, length);
            }
            Op::Call(id) if func.calls[id].forwards_variadics => {
                let info = Arc::make_mut(&mut func.calls[id]);
                info.signature.params.extend(&described);
                info.forwards_variadics = false;
                func.rewrite(inst, Op::Call(id), &[func.args(inst), &extra].concat());
            }
            _ => {}
        }
    }
}
