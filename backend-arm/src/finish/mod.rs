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
    while code.relax() && expand::expand_far_references(code) {}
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
    // Each `it` with the index of its first instruction, and how many instructions the last one has.
    let (mut blocks, mut count) = (Vec::new(), 0);
    for (index, item) in code.items.iter().enumerate() {
        let &Item::Inst(Inst { cond, .. }, origin) = item else { continue };
        match blocks.last_mut() {
            _ if cond == Cond::Always => {}
            Some((start, Item::Inst(Inst { op: Op::IfThen { first, mask }, .. }, _)))
                if count < 4 && *start + count == index && [*first, first.inverse()].contains(&cond) =>
            {
                // The bit that ends the block makes way for the condition's lowest.
                *mask = *mask & !(16 >> count) | (cond as u8 & 1) << (4 - count) | 8 >> count;
                count += 1;
            }
            _ => {
                blocks.push((index, Item::Inst(Op::IfThen { first: cond, mask: 8 }.into(), origin)));
                count = 1;
            }
        }
    }
    code.insert(blocks);
}
