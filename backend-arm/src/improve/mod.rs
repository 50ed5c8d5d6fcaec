//! Improvements to selected code, before and after its registers are allocated.

mod flags;
mod pairs;
mod predicate;
mod registers;

use std::ops::BitOr;

use cranelift_entity::EntityRef;
use minicc_codegen::Context;
use minicc_codegen::machine::{Located, MachineFunction, Reg};
use minicc_codegen::pairs::pair_accesses;
use minicc_ir::graph::reverse_postorder;
use minicc_ir::target::Arch;
use minicc_ir::{Block, OptLevel, Type};
use smallvec::smallvec;

use crate::frame::{self, Sequence};
use crate::inst::*;

type Function = MachineFunction<Inst>;
type Insts = Vec<Located<Inst>>;

/// How many instructions a search for a partner passes over.
const WINDOW: usize = 12;

pub fn before_allocation(cx: &Context, func: &mut Function) {
    // A prologue that probes the stack changes the flags.
    func.frame.is_pinned |= cx.options.stack_clash_protection;
    flags::settle_tests(func);
    if cx.options.level == OptLevel::O0 {
        return;
    }
    flags::merge_compares(func, &flags::live_out(func));
    for block in &mut func.blocks {
        predicate::gather(&mut block.insts);
        pair_accesses(&mut block.insts, &func.frame);
    }
}

pub fn after_allocation(cx: &Context, func: &mut Function) {
    let optimises = cx.options.level != OptLevel::O0;
    for block in &mut func.blocks {
        if optimises && func.frame.body_size + func.frame.incoming_bytes > 0 {
            pair_accesses(&mut block.insts, &func.frame);
        }
        replace_each(&mut block.insts, |inst| frame::resolve(&func.frame, inst).or_else(|| made_real(cx, inst)));
    }
    if !optimises {
        return;
    }
    func.blocks.iter_mut().for_each(|block| predicate::take_in_moves(&mut block.insts));
    // None of what follows changes which flags a block needs from those before it.
    let live_flags = flags::live_out(func);
    flags::merge_compares(func, &live_flags);
    func.blocks.iter_mut().for_each(|block| flags::close_up(&mut block.insts));
    registers::use_dead_registers(cx, func, &live_flags);
    predicate::convert_branches(cx, func);
}

/// What is live out of each block, given how each block's `live_in` follows from that.
fn live_out<S: Copy + Default + PartialEq + BitOr<Output = S>>(
    func: &Function,
    live_in: impl Fn(Block, S) -> S,
) -> Vec<S> {
    let order = reverse_postorder(func);
    let (mut outs, mut ins) = (vec![S::default(); func.blocks.len()], vec![S::default(); func.blocks.len()]);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in order.iter().rev() {
            let out = func[block].succs.iter().fold(S::default(), |out, succ| out | ins[succ.index()]);
            let before = live_in(block, out);
            outs[block.index()] = out;
            has_changed |= std::mem::replace(&mut ins[block.index()], before) != before;
        }
    }
    outs
}

fn replace_each(insts: &mut Insts, replacement: impl Fn(&Inst) -> Option<Sequence>) {
    let mut longer = Vec::new();
    for (at, each) in insts.iter_mut().enumerate() {
        if let Some(mut sequence) = replacement(&each.inst) {
            each.inst = sequence.pop().expect("an empty sequence");
            longer.extend(sequence.into_iter().map(|inst| (at, Located { inst, origin: each.origin })));
        }
    }
    if !longer.is_empty() {
        let mut longer = longer.into_iter().peekable();
        for (at, each) in std::mem::take(insts).into_iter().enumerate() {
            insts.extend(std::iter::from_fn(|| longer.next_if(|(before, _)| *before == at)).map(|(_, inst)| inst));
            insts.push(each);
        }
    }
}

/// What stands for an instruction that cannot have the registers that it was given.
fn made_real(cx: &Context, inst: &Inst) -> Option<Sequence> {
    match inst.op {
        Op::FloatUnary { rd, rm, .. } if rd.is_float() != rm.is_float() => {
            let (core, float) = if rd.is_float() { (rm, rd) } else { (rd, rm) };
            Some(smallvec![Op::MoveSingle { to_core: core == rd, core, float }.into()])
        }
        Op::FloatUnary { op, double: true, rd, rm } if !cx.target().has_float(Type::F64) => {
            let half = |reg: Reg, index| Reg::physical(reg.unit() + index);
            Some(
                [0, 1]
                    .map(|index| Op::FloatUnary { op, double: false, rd: half(rd, index), rm: half(rm, index) }.into())
                    .into(),
            )
        }
        Op::Memory { is_load: false, width, rt, address: Address::Update { base, step, is_before, .. }, may_merge }
            if rt == base =>
        {
            let address = Address::Offset(base, if is_before { step.into() } else { 0 });
            let store = Op::Memory { is_load: false, width, rt, address, may_merge };
            Some(smallvec![store.into(), Inst::add_constant(base, base, step.into())?])
        }
        // An interrupt could leave the base overwritten (Cortex-M3 erratum 602117).
        Op::Pair { is_load: true, rt, address: Address::Offset(base, offset) }
            if rt[0] == base && cx.target().arch == Arch::ThumbV7m =>
        {
            Some(
                [1, 0]
                    .map(|half| Inst::load(Width::Word, rt[half], Address::Offset(base, offset + 4 * half as i32)))
                    .into(),
            )
        }
        _ => None,
    }
}
