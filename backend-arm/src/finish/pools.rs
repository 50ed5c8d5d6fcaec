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
}

pub fn place_literals(code: &mut Code<Inst>) {
    if !code.items.iter().any(|item| matches!(item, Item::Inst(Inst { op: Op::LoadLiteral { .. }, .. }, _))) {
        return;
    }
    code.align_log2 = 2;
    let mut gaps = Vec::new();
    let mut end = 0;
    for item in &code.items {
        if let Item::Inst(inst, _) = item {
            end += inst.size(end);
            gaps.extend(inst.ends_flow().then_some(end));
        }
    }
    let mut next_gaps = gaps.into_iter().skip(1).chain([end]);
    let (mut pools, mut at, mut inserted) = (Pools::default(), 0, 0);
    for mut item in std::mem::take(&mut code.items) {
        let Item::Inst(inst, _) = &mut item else {
            code.items.push(item);
            continue;
        };
        if let Op::LoadLiteral { width, literal, ref mut place, .. } = inst.op {
            *place = pools.entry_for(code, literal, width, at + inserted);
        }
        at += inst.size(at);
        let next_gap = inst.ends_flow().then(|| next_gaps.next()).flatten();
        code.items.push(item);
        if next_gap.is_some_and(|next| i64::from(next + inserted) - pools.earliest > SHORT_REACH.into()) {
            inserted += pools.flush(code, at + inserted);
        }
    }
    pools.flush(code, at + inserted);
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

    /// Writes the pending literals at offset `at`, and returns their size.
    fn flush(&mut self, code: &mut Code<Inst>, at: u32) -> u32 {
        code.origin = None.into();
        if !self.pending.is_empty() {
            code.emit(Op::Align.into());
        }
        let mut bytes = 0;
        for (literal, label) in self.pending.drain(..) {
            self.entries.insert(literal, (label, Some(at + bytes)));
            code.items.push(Item::Label(label));
            code.emit(Op::Data(literal).into());
            bytes += literal.bytes();
        }
        bytes
    }
}
