//! Addresses that take real work: those of thread-local variables and of over-aligned stack objects.
//!
//! Each is computed once, outside any loop, where it dominates its uses. A thread-local address becomes a `Freeze` of
//! the symbol. An over-aligned object has been given room to spare, and its address is rounded up.

use minicc_ir::graph::{Dominators, Loops};
use minicc_ir::{BinOp, Cast, Function, Loc, Op, Type, Use};

use crate::Context;

pub(super) fn compute_special_addresses(
    cx: &Context,
    func: &mut Function,
    dominators: &Dominators,
    loops: &Loops,
    stack_align: u64,
) {
    let is_special = |&leaf: &_| match func.op(leaf) {
        Op::Global(global) => cx.symbols[cx.resolve_alias(global)].data().is_some_and(|data| data.thread_local),
        Op::Slot(slot) => func.slots[slot].align > stack_align,
        _ => false,
    };
    for leaf in func.addresses().filter(is_special).collect::<Vec<_>>() {
        let uses: Vec<Use> = func.uses(leaf).collect();
        let blocks = uses.iter().map(|&it| func.use_block(it));
        let mut home = blocks.reduce(|a, b| dominators.common(a, b)).expect("a leaf with uses");
        while let Some(id) = loops.loop_of(home) {
            home = dominators.parent(loops.header(id)).expect("the entry is in no loop");
        }
        let (op, word) = (func.op(leaf), cx.target().word());
        let mut build = func.build(func.after_phis(home), Loc::default());
        let address = if let Op::Slot(slot) = op {
            let mask = build.func.slots[slot].align - 1;
            let last = build.ptr_offset(leaf, word, mask as i64);
            let last = build.cast(Cast::PtrToInt, last, word);
            let rounded = build.bin_const(BinOp::And, last, !mask);
            build.cast(Cast::IntToPtr, rounded, Type::Ptr)
        } else {
            build.inst(Op::Freeze, Type::Ptr, &[leaf])
        };
        uses.iter().for_each(|it| func.set_arg(it.user, it.index, address));
    }
}
