//! The last steps, on a function that is one sequence: they change no register, only how instructions are spelled.

mod expand;
mod narrow;
mod pools;

use minicc_codegen::code::{Code, Item};
use minicc_ir::target::Os;

use crate::inst::{Cond, Inst, Op};
use crate::unwind::Unwind;

pub fn finish(os: Os, code: &mut Code<Inst>) {
    if os == Os::BareMetal {
        rewrite(code, |inst| matches!(inst.op, Op::Unwind(_)), |_, _| {});
        code.emit(Op::Unwind(Unwind::Never).into());
    }
    expand::expand_sequences(code);
    narrow::narrow(code);
    open_it_blocks(code);
    code.align_log2 = 1;
    pools::place_literals(code);
    code.items.insert(0, Item::Inst(Op::Unwind(Unwind::Start).into(), None.into()));
    code.items.push(Item::Inst(Op::Unwind(Unwind::End).into(), None.into()));
    code.relax();
    while expand::expand_far_references(code) {
        code.relax();
    }
}

/// Rebuilds the code from the first instruction that `wants` picks, passing each such one through `replace`, which
/// emits what stands for it. Returns whether there was any.
fn rewrite(
    code: &mut Code<Inst>,
    wants: impl Fn(&Inst) -> bool,
    mut replace: impl FnMut(&mut Code<Inst>, Inst),
) -> bool {
    let Some(first) = code.items.iter().position(|item| matches!(item, Item::Inst(inst, _) if wants(inst))) else {
        return false;
    };
    for item in code.items.split_off(first) {
        match item {
            Item::Inst(inst, origin) if wants(&inst) => {
                code.origin = origin;
                replace(code, inst);
            }
            item => code.items.push(item),
        }
    }
    true
}

/// Puts an `it` before each run of up to four instructions on one condition and its opposite.
fn open_it_blocks(code: &mut Code<Inst>) {
    // Where the open block's `it` is, and how many instructions it has.
    let mut open: Option<(usize, usize)> = None;
    rewrite(code, Inst::is_conditional, |code, inst| {
        let joins = |first: Cond| inst.cond == first || inst.cond == first.inverse();
        let end = code.items.len();
        let block = open.filter(|&(at, count)| count < 4 && at + count + 1 == end);
        open = match block.map(|(at, count)| (at, count, &mut code.items[at])) {
            Some((at, count, Item::Inst(Inst { op: Op::IfThen { first, mask }, .. }, _))) if joins(*first) => {
                // The bit that ends the block makes way for the condition's lowest.
                *mask = *mask & !(16 >> count) | (inst.cond as u8 & 1) << (4 - count) | 8 >> count;
                Some((at, count + 1))
            }
            _ => {
                code.emit(Op::IfThen { first: inst.cond, mask: 8 }.into());
                Some((end, 1))
            }
        };
        code.emit(inst);
    });
}
