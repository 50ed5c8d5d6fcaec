//! TypePromotion: keeps narrow integers in their registers already extended, where that makes extensions rarer.
//!
//! ```c
//! uint16_t i = *p;
//! do i = p[i]; while (i < 100);
//! ```
//!
//! Selection knows nothing of the bits above the phi for `i`, so it would clear them on every iteration, although
//! each value of `i` comes from a load that has cleared them already. Here the phi is widened and the extension
//! moves to the loads, where it is free.
//!
//! In general a *web* is the narrow values that feed some users that need them extended. `forms` says which values
//! come extended for free, which pass on the form of their operands, and which leave garbage above. `cut` chooses
//! where to extend so that no garbage reaches a user and the extensions run least often. `rewrite` makes it so.
//! Each web is solved for the kind of extension that its users want most, and then again for the other.
//!
//! 16- and 8-bit values go to 32 bits; then, where registers are wider, 32-bit values go to 64. Preserves the graph.

mod cut;
mod expose;
mod forms;
pub mod reasons;
mod rewrite;

use cranelift_entity::SecondaryMap;
use minicc_ir::{Function, Op, Type, Value};

use self::forms::{Demand, Forms};
use crate::context::Context;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let mut forms = Forms::new(cx.world, cx.costs, cx.cfg(func));
    let mut changed = expose::expose_extensions(func, cx);
    for (narrow, wide) in [(Type::I16, Type::I32), (Type::I8, Type::I32), (Type::I32, Type::I64)] {
        if wide > cx.word() {
            break;
        }
        (forms.narrow, forms.wide) = (narrow, wide);
        let mut settled = SecondaryMap::new();
        for _kind in 0..2 {
            let webs = webs(func, &forms, forms.demands(func, &settled));
            for web in &webs {
                changed |= rewrite::promote(func, cx, &forms, web, &mut settled);
            }
            if !webs.iter().any(|web| web.wants_both) {
                break;
            }
        }
    }
    changed
}

struct Web {
    signed: bool,
    /// Those that this kind of extension meets.
    demands: Vec<Demand>,
    wants_both: bool,
}

/// Groups demands by the values they share, and gives each group the kind that is wanted most often.
fn webs(func: &Function, forms: &Forms<'_>, demands: Vec<Demand>) -> Vec<Web> {
    // Each value belongs to the first demand that reaches it; demands that meet are united.
    let mut owner = SecondaryMap::<Value, Option<u32>>::new();
    let mut leader: Vec<u32> = (0..demands.len() as u32).collect();
    let mut pending = Vec::new();
    for (demand, index) in demands.iter().zip(0..) {
        pending.extend(demand.operands(func).map(|usage| func.arg(usage.user, usage.index)));
        while let Some(value) = pending.pop() {
            match owner[value] {
                _ if func.as_const(value).is_some() || func.op(value) == Op::Undef => {}
                Some(other) => {
                    let root = find(&mut leader, other);
                    leader[root as usize] = index;
                }
                None => {
                    owner[value] = Some(index);
                    pending.extend(forms.may_inherit_from(func, value));
                }
            }
        }
    }
    let mut sorted: Vec<_> =
        demands.into_iter().zip(0..).map(|(demand, index)| (find(&mut leader, index), demand)).collect();
    sorted.sort_by_key(|&(root, _)| root);
    let web = |members: &[(u32, Demand)]| {
        let demands = members.iter().map(|&(_, demand)| demand);
        let weight = |signed| {
            demands.clone().filter(|demand| demand.signed == Some(signed)).map(|demand| demand.cost).sum::<f32>()
        };
        let (zero, sign) = (weight(false), weight(true));
        let signed = sign > zero || zero == 0.0 && demands.clone().all(|demand| forms.leans_signed(func, demand));
        let demands = demands.filter(|demand| demand.signed != Some(!signed)).collect();
        Web { signed, demands, wants_both: zero > 0.0 && sign > 0.0 }
    };
    sorted.chunk_by(|a, b| a.0 == b.0).map(web).collect()
}

fn find(leader: &mut [u32], mut index: u32) -> u32 {
    while leader[index as usize] != index {
        leader[index as usize] = leader[leader[index as usize] as usize];
        index = leader[index as usize];
    }
    index
}
