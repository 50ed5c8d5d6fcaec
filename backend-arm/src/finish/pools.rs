//! Literal pools. They go only where control cannot fall in, so they cost no branch: at the end, and in a long
//! function after the last such place that keeps a literal in reach. Relaxation deals with any that is not.

use minicc_codegen::code::{Code, Item};
use minicc_codegen::machine::{Instruction, Label};
use rustc_hash::FxHashMap;

use crate::inst::{Inst, Literal, Op, Width};

/// How far `vldr` and the short `ldr` reach forwards, and the long `ldr` backwards, less room for branches to grow.
const SHORT_REACH: u32 = 940;
const LONG_REACH: u32 = 3700;

#[derive(Default)]
struct Pools {
    pending: Vec<(Literal, Label)>,
    /// The offset of the first load from `pending`, less the bytes that are waiting there.
    earliest: i64,
    /// Each literal's latest entry, and its offset unless it is pending.
    entries: FxHashMap<Literal, (Label, Option<u32>)>,
    /// The pools so far, each item with the index that it goes before.
    items: Vec<(usize, Item<Inst>)>,
}

pub fn place_literals(code: &mut Code<Inst>) {
    let is_load = |item: &Item<Inst>| matches!(item, Item::Inst(Inst { op: Op::LoadLiteral { .. }, .. }, _));
    if !code.items.iter().any(is_load) {
        return;
    }
    code.align_log2 = 2;
    // The index and the offset of each load, and of the end of each instruction that control does not fall out of.
    let (mut loads, mut gaps, mut end) = (Vec::new(), Vec::new(), 0);
    for (index, item) in code.items.iter().enumerate() {
        if let Item::Inst(inst, _) = item {
            loads.extend(is_load(item).then_some((index, end)));
            end += inst.size(end);
            gaps.extend(inst.ends_flow().then_some((index + 1, end)));
        }
    }
    gaps.push((code.items.len(), end));
    let (mut pools, mut inserted, mut loads) = (Pools::default(), 0, loads.into_iter().peekable());
    for (number, &(index, at)) in gaps.iter().enumerate() {
        while let Some((load, at)) = loads.next_if(|&(load, _)| load < index) {
            if let Item::Inst(Inst { op: Op::LoadLiteral { width, literal, .. }, .. }, _) = code.items[load] {
                let entry = pools.entry_for(code, literal, width, at + inserted);
                if let Item::Inst(Inst { op: Op::LoadLiteral { place, .. }, .. }, _) = &mut code.items[load] {
                    *place = entry;
                }
            }
        }
        let is_too_far = |&(_, next): &(_, u32)| i64::from(next + inserted) - pools.earliest > SHORT_REACH.into();
        if !pools.pending.is_empty() && gaps.get(number + 1).is_none_or(is_too_far) {
            inserted += pools.flush(index, at + inserted);
        }
    }
    code.insert(pools.items);
}

impl Pools {
    fn entry_for(&mut self, code: &mut Code<Inst>, literal: Literal, width: Width, at: u32) -> Label {
        let reach = if width.is_float() { SHORT_REACH } else { LONG_REACH };
        if let Some(&(label, placed)) = self.entries.get(&literal)
            && placed.is_none_or(|placed| at - placed < reach)
        {
            return label;
        }
        if self.pending.is_empty() {
            self.earliest = at.into();
        }
        self.earliest -= i64::from(literal.bytes());
        let label = code.new_label();
        self.pending.push((literal, label));
        self.entries.insert(literal, (label, None));
        label
    }

    /// Puts the pending literals before an item, at offset `at`, and returns their size.
    fn flush(&mut self, index: usize, at: u32) -> u32 {
        let item = |op: Op| (index, Item::Inst(op.into(), None.into()));
        self.items.push(item(Op::Align));
        let mut bytes = 0;
        for (literal, label) in self.pending.drain(..) {
            self.entries.insert(literal, (label, Some(at + bytes)));
            self.items.extend([(index, Item::Label(label)), item(Op::Data(literal))]);
            bytes += literal.bytes();
        }
        bytes
    }
}
