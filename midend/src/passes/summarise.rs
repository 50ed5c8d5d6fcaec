//! What callers need to know of a function once it has been simplified.

use cranelift_entity::SecondaryMap;
use minicc_ir::graph::Loops;
use minicc_ir::{Attributes, Function, Global, Linkage, Module, Op, OptLevel, SymbolKind};

use crate::analysis::alias::{Aliasing, Effect, Location, Object};
use crate::analysis::call_graph;
use crate::analysis::fact::Fact;
use crate::analysis::knowledge::{InlineInfo, Knowledge};
use crate::analysis::size::inst_size;
use crate::analysis::transfer;
use crate::context::Context;

#[derive(Default)]
pub struct Findings {
    attributes: Attributes,
    result: Option<Fact>,
    inlining: Option<InlineInfo>,
}

impl Findings {
    pub fn record(self, global: Global, module: &mut Module, knowledge: &mut Knowledge) {
        if let SymbolKind::Function { attributes, .. } = &mut module.symbols[global].kind {
            *attributes |= self.attributes;
        }
        let summary = &mut knowledge.summaries[global];
        (summary.result, summary.inlining) = (self.result, self.inlining);
    }
}

pub fn count_callers(module: &Module, knowledge: &mut Knowledge) {
    for (global, callers) in call_graph::known_callers(module).iter() {
        knowledge.summaries[global].call_count = callers.as_ref().map(Vec::len);
    }
}

pub fn examine(func: &mut Function, cx: &mut Context<'_>) -> Findings {
    let symbol = &cx.symbols()[cx.world.current];
    let must_inline = symbol.attributes().contains(Attributes::ALWAYS_INLINE);
    if cx.level == OptLevel::O0 && !must_inline {
        return Findings::default();
    }
    let cfg = cx.cfg(func);
    func.compact();
    if !cx.symbols().has_final_definition(cx.world.current) && !must_inline {
        return Findings::default();
    }
    let inlining = inline_info(func, cx, &cfg.loops).filter(|info| must_inline || !info.grows_stack);
    // The definition that is really called may differ from an inline one in what has been optimised away.
    if symbol.linkage == Linkage::AvailableExternally || cx.level == OptLevel::O0 {
        return Findings { inlining, ..Findings::default() };
    }
    let mut returns =
        func.blocks().map(|block| func.terminator(block)).filter(|&last| func.op(last) == Op::Ret).peekable();
    let attributes = match returns.peek() {
        None => Attributes::NO_RETURN,
        // A loop might never end, and a read-only call is removed when its result is unused.
        Some(_) if inlining.is_none_or(|info| info.has_loops) => Attributes::empty(),
        Some(_) => memory_attributes(func, cx),
    };
    let result = func.signature.result_type().is_small_int().then(|| {
        returns.fold(Fact::NONE, |all, last| all.union(&transfer::shallow(func, cx.world, func.arg(last, 0), 4, true)))
    });
    Findings { attributes, result: result.filter(|fact| !fact.is_none()), inlining }
}

fn inline_info(func: &Function, cx: &Context<'_>, loops: &Loops) -> Option<InlineInfo> {
    let (mut size, mut grows_stack) = (0, false);
    for inst in func.all_insts() {
        size += inst_size(func, inst);
        match func.op(inst) {
            Op::VaStart | Op::IndirectBr | Op::ReturnAddress | Op::FrameAddress => return None,
            Op::Call(_) if cx.symbols().call_attributes(func, inst).contains(Attributes::RETURNS_TWICE) => return None,
            Op::Alloca { .. } => grows_stack = true,
            _ => {}
        }
    }
    let slot_size = |leaf| if let Op::Slot(slot) = func.op(leaf) { func.slots[slot].size } else { 0 };
    let mut depths = SecondaryMap::with_capacity(func.inline_sites.len());
    for (site, inlined) in &func.inline_sites {
        depths[site] = 1 + inlined.call.inlined_at.expand().map_or(0, |outer| depths[outer]);
    }
    func.blocks().all(|block| func.label(block).is_none()).then(|| InlineInfo {
        size,
        depth: depths.values().copied().max().unwrap_or(0),
        frame_bytes: func.addresses().map(slot_size).fold(0, u64::saturating_add),
        is_reducible: !loops.is_irreducible(),
        has_loops: !loops.is_empty() || loops.is_irreducible(),
        grows_stack,
    })
}

fn memory_attributes(func: &Function, cx: &Context<'_>) -> Attributes {
    let mut aliasing = Aliasing::new(cx.world);
    let is_own = |location: &Location| matches!(location.object, Object::Local { root, .. } if matches!(func.op(root), Op::Slot(_)));
    let mut attributes = Attributes::READ_ONLY | Attributes::READ_NONE;
    for effect in func.all_insts().filter_map(|inst| aliasing.effect(func, inst)) {
        match effect {
            Effect::Read(from) if is_own(&from) || from.object.is_constant() => {}
            Effect::Write(to) if is_own(&to) => {}
            Effect::Copy { to, .. } if is_own(&to) => attributes.remove(Attributes::READ_NONE),
            Effect::Read(_) | Effect::ReadAll => attributes.remove(Attributes::READ_NONE),
            _ => return Attributes::empty(),
        }
    }
    attributes
}
