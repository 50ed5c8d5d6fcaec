//! The last steps, on a function that is one sequence: they change no register, only how instructions are spelled.

mod expand;
mod narrow;
mod pools;

use minicc_codegen::code::{Code, Item};
use minicc_ir::target::Os;

use crate::inst::{Inst, Op};
use crate::unwind::Unwind;

pub fn finish(os: Os, code: &mut Code<Inst>) {
    if os == Os::BareMetal {
        code.expand(|inst| matches!(inst.op, Op::Unwind(_)), |_, _| {});
        code.emit(Op::Unwind(Unwind::Never).into());
    }
    expand::expand_sequences(code);
    narrow::narrow(code, Op::Unwind(Unwind::Start).into());
    code.align_log2 = 1;
    pools::place_literals(code);
    code.items.push(Item::Inst(Op::Unwind(Unwind::End).into(), None.into()));
    while code.relax() && expand::expand_far_references(code) {}
}
