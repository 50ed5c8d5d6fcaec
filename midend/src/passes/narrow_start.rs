//! Tests once, before a loop, that a wide variable starts as narrow as the loop keeps it.
//!
//! ```c
//! int last = state->last;
//! while (p < end) { count[(uint8_t)last]++; last = *p++; }
//! ```
//!
//! Only the first value of `last` can need that extension. The loop gets a copy for when it does not, where
//! `propagate` and TypePromotion find that no value does. The old loop stays for the other case.

use minicc_ir::remark::Outcome;
use minicc_ir::{BinOp, Function, IntPred, Loc, Op, OptLevel, Probability, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::analysis::fact::Fact;
use crate::analysis::safety::is_never_poison;
use crate::analysis::size::copyable_size;
use crate::analysis::transfer;
use crate::context::Context;
use crate::edit::clone::Cloner;
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::ssa::SsaBuilder;
use crate::pattern::Pattern;

const MOST_SIZE: u32 = 128;
const MOST_PHIS: usize = 12;
/// How many narrow phis may lie between a truncation and its extension.
const PHI_DEPTH: u32 = 2;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    if !matches!(cx.level, OptLevel::O2 | OptLevel::O3) || cx.cfg(func).loops.is_empty() {
        return false;
    }
    let cfg = simplify_loops(func, cx);
    let mut copied: Vec<SimpleLoop<'_>> = Vec::new();
    for shape in cfg.loops.inner_first().filter_map(|id| SimpleLoop::new(func, &cfg.loops, id)).collect::<Vec<_>>() {
        let Some(found) = func.phis(shape.header).find_map(|phi| Candidate::of(func, cx, shape, phi)) else { continue };
        if copyable_size(func, shape.blocks(), MOST_SIZE).is_none()
            || copied.iter().any(|inner| shape.contains(inner.header))
            || !shape.close(func, &mut SsaBuilder::default())
        {
            continue;
        }
        let Candidate { phi, narrow, signed, loc } = found;
        cx.remark(Outcome::Moved, loc, || "a test before the loop takes the place of this extension".into());
        let (start, at) = (func.incoming(phi, shape.preheader), func.before_terminator(shape.preheader));
        let mut builder = func.build(at, loc);
        let biased = builder.bin_const(BinOp::Add, start, if signed { narrow.sign_bit() } else { 0 });
        let fits = builder.icmp_const(IntPred::Ult, biased, narrow.mask() + 1);
        Cloner::default().version(func, shape, fits, Some(Probability::LIKELY));
        copied.push(shape);
    }
    !copied.is_empty()
}

/// A phi in a loop's header, and an extension in the loop that only its first value can need.
struct Candidate {
    phi: Value,
    narrow: Type,
    signed: bool,
    loc: Loc,
}

impl Candidate {
    fn of(func: &Function, cx: &Context<'_>, shape: SimpleLoop<'_>, phi: Value) -> Option<Self> {
        let fact = |value| transfer::shallow(func, cx.world, value, 2, true);
        let start = func.incoming(phi, shape.preheader);
        let is_unknown = func.block_of(start).is_some() || matches!(func.op(start), Op::Param(_));
        (is_unknown && (Type::I32..=cx.word()).contains(&func.ty(phi))).then_some(())?;

        let (mut web, mut later): (SmallVec<[Value; MOST_PHIS]>, _) = (smallvec![phi], Fact::NONE);
        let mut pending: SmallVec<[Value; 8]> = smallvec![func.incoming(phi, shape.latch)];
        while let Some(value) = pending.pop() {
            if !func.is_phi(value) || shape.is_invariant(func, value) {
                later = Some(later.union(&fact(value))).filter(|later| later.signed_width() <= 17)?;
            } else if !web.contains(&value) {
                (web.len() < MOST_PHIS).then(|| web.push(value))?;
                pending.extend_from_slice(func.args(value));
            }
        }
        let users = web.iter().flat_map(|&member| func.users(member)).filter(|&user| shape.contains(func.block(user)));
        let mut needs = users.filter_map(|user| match func.as_low_mask(user) {
            Some((_, narrow)) => Some((user, narrow, false)),
            None => func
                .as_trunc(user)
                .and_then(|_| Some((user, func.ty(user), extension_of(func, shape, user, PHI_DEPTH)?))),
        });
        let (user, narrow, signed) = needs.find(|&(_, narrow, signed)| {
            narrow < Type::I32 && later.fits(narrow, signed) && !fact(start).fits(narrow, signed)
        })?;
        is_never_poison(func, start).then_some(Self { phi, narrow, signed, loc: func.loc(user) })
    }
}

/// Whether the loop extends a narrow value with its sign, if it extends it at all.
fn extension_of(func: &Function, shape: SimpleLoop<'_>, value: Value, depth: u32) -> Option<bool> {
    func.users(value).take(8).filter(|&user| shape.contains(func.block(user))).find_map(|user| {
        match func.as_extended(user) {
            None if func.is_phi(user) && depth > 0 => extension_of(func, shape, user, depth - 1),
            ext => ext.filter(|_| func.ty(value) > Type::I1).map(|ext| ext.signed),
        }
    })
}
