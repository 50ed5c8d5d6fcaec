//! The stack protector: a copy of a secret above the arrays, compared with the secret before each return.

use std::sync::Arc;

use minicc_ir::{
    Access, Attributes, CallInfo, Data, Function, Global, IntPred, Loc, Op, Position, Probability, Signature, Slot,
    SlotInfo, Symbol, SymbolKind, Symbols, Type,
};

use crate::{Context, StackProtector};

/// gcc's `ssp-buffer-size`.
const SMALLEST_BUFFER: u64 = 8;

/// The C library's secret, and its function that reports a smashed stack.
#[derive(Clone, Copy)]
pub(crate) struct Guard {
    secret: Global,
    failure: Global,
}

impl Guard {
    pub fn declare(symbols: &mut Symbols) -> Self {
        let mut declare = |name: &str, kind| {
            let known = symbols.table.iter().find(|(_, symbol)| symbol.name == name).map(|(global, _)| global);
            known.unwrap_or_else(|| symbols.table.push(Symbol::new(name.into(), kind)))
        };
        let function = SymbolKind::Function { signature: Signature::default(), attributes: Attributes::NO_RETURN };
        let secret = declare("__stack_chk_guard", SymbolKind::Data(Data::default()));
        Self { secret, failure: declare("__stack_chk_fail", function) }
    }
}

/// Gives the slot of the copy, if the function is one to protect.
pub(super) fn protect(cx: &Context, guard: Guard, global: Global, func: &mut Function) -> Option<Slot> {
    let has_alloca = || func.all_insts().any(|inst| matches!(func.op(inst), Op::Alloca { .. }));
    let mut slots = super::slots::used(func);
    let is_wanted = match cx.options.stack_protector {
        _ if cx.symbols[global].attributes().contains(Attributes::NO_STACK_PROTECTOR) => false,
        StackProtector::None => false,
        StackProtector::Basic => {
            slots.any(|(slot, _)| func.slots[slot].has_char_array && func.slots[slot].size >= SMALLEST_BUFFER)
                || has_alloca()
        }
        StackProtector::Strong => {
            slots.any(|(slot, leaf)| func.slots[slot].has_array || super::slots::escapes(func, leaf)) || has_alloca()
        }
        StackProtector::All => true,
    };
    drop(slots);
    if !is_wanted {
        return None;
    }
    let (word, size) = (cx.target().word(), cx.target().pointer_bytes());
    let access = Access { volatile: true, ..Access::aligned(size) };
    let slot = func.slots.push(SlotInfo { size, align: size, ..SlotInfo::default() });
    let (copy, secret) = (func.slot_address(slot), func.global_address(guard.secret));
    let mut entry = func.build(func.after_phis(func.entry()), Loc::default());
    let value = entry.load(word, secret, access);
    entry.store(copy, value, access);

    let returns: Vec<_> = func.blocks().filter(|&block| func.op(func.terminator(block)) == Op::Ret).collect();
    let (smashed, failure) = (func.add_block(), func.global_address(guard.failure));
    let mut report = func.build(Position::End(smashed), Loc::default());
    report.call(Arc::new(CallInfo::default()), failure, &[]);
    report.terminate(Op::Unreachable, &[], &[]);
    for block in returns {
        let ret = func.terminator(block);
        let intact = func.split_block_before(ret);
        let mut check = func.build(Position::End(block), func.loc(ret));
        let (expected, found) = (check.load(word, secret, access), check.load(word, copy, access));
        let same = check.inst(Op::ICmp(IntPred::Eq), Type::I1, &[expected, found]);
        check.cond_br(same, intact, smashed, Some(Probability::LIKELY));
    }
    Some(slot)
}
