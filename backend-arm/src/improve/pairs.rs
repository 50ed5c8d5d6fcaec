//! Joins two accesses to neighbouring words into `ldrd` or `strd`.

use minicc_codegen::frame::Area;
use minicc_codegen::machine::{Instruction, Kind, Located, Reg};

use super::{Insts, WINDOW, erase, reads_or_writes, sweep, writes};
use crate::inst::*;

#[derive(Clone, Copy)]
struct Word {
    is_load: bool,
    rt: Reg,
    base: Reg,
    offset: i32,
}

fn as_word(inst: &Inst) -> Option<Word> {
    match inst.op {
        Op::Memory { is_load, width: Width::Word, rt, address: Address::Offset(base, offset), may_merge: true }
            if !inst.is_conditional() =>
        {
            Some(Word { is_load, rt, base, offset })
        }
        _ => None,
    }
}

/// Whether the access can change places with the instruction, as far as memory goes.
fn is_independent(word: Word, inst: &Inst) -> bool {
    let (is_load, bytes, address) = match inst.op {
        Op::Memory { is_load, width, address, .. } => (is_load, width.bytes() as i32, address),
        Op::Pair { is_load, address, .. } => (is_load, 8, address),
        Op::Atomic(_) | Op::Fixed(_) | Op::Multiple { .. } | Op::Push(_) | Op::Pop(_) => return false,
        _ => return inst.kind() == Kind::Plain,
    };
    match address {
        _ if is_load && word.is_load => true,
        Address::Offset(base, offset) => {
            base == word.base && (offset + bytes <= word.offset || word.offset + 4 <= offset)
        }
        Address::Stack(place) => place.area == Area::Outgoing,
        _ => false,
    }
}

/// Whether the access can move over the instructions, in either direction.
fn can_cross(word: Word, insts: &mut [Located<Inst>]) -> bool {
    insts.iter_mut().all(|each| {
        let inst = &mut each.inst;
        let is_disturbed = if word.is_load { reads_or_writes(inst, word.rt) } else { writes(inst, word.rt) };
        !is_disturbed && is_independent(word, inst)
    })
}

/// With `spares_base`, no `ldrd` has its base as its first result (Cortex-M3 erratum 602117).
pub fn pair_accesses(insts: &mut Insts, spares_base: bool) {
    for at in 0..insts.len() {
        let Some(first) = as_word(&insts[at].inst).filter(|word| !word.is_load || word.rt != word.base) else {
            continue;
        };
        for other in (at + 1..insts.len()).take(WINDOW) {
            let is_partner = |second: &Word| {
                (second.is_load, second.base) == (first.is_load, first.base)
                    && first.offset.abs_diff(second.offset) == 4
            };
            if let Some(second) = as_word(&insts[other].inst).filter(is_partner) {
                let [low, high] = if first.offset < second.offset { [first, second] } else { [second, first] };
                let is_barred = first.is_load && (low.rt == high.rt || spares_base && low.rt == low.base);
                // Loads are best early and stores late, but either place will do.
                let between = &mut insts[at + 1..other];
                let places = [(second, at, other), (first, other, at)]
                    .map(|(moved, kept, gone)| can_cross(moved, between).then_some((kept, gone)));
                let place = if first.is_load { places[0].or(places[1]) } else { places[1].or(places[0]) };
                if let Some((kept, gone)) = place.filter(|_| !is_barred && is_word_offset(low.offset.into())) {
                    let address = Address::Offset(low.base, low.offset);
                    insts[kept].inst.op = Op::Pair { is_load: low.is_load, rt: [low.rt, high.rt], address };
                    erase(&mut insts[gone].inst);
                    break;
                }
            }
            if writes(&mut insts[other].inst, first.base) {
                break;
            }
        }
    }
    sweep(insts);
}
