//! Letting a load or a store take a pointer's step, and later accesses use the pointer as it then is.
//!
//! ```text
//! a = load p;  b = load p + 1;  q = p + 2      →      q = p + 2 together with a = load p;  b = load q - 1
//! ```

use cranelift_entity::EntityRef;
use minicc_ir::costs::{AddressMode, Costs};
use minicc_ir::graph::{Dominators, Frequencies, Loops};
use minicc_ir::vector::VectorOp;
use minicc_ir::{Block, Flags, Function, Op, Position, Type, Use, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// Values with more uses are left alone.
const MOST_USES: u32 = 40;
const MOST_COPIES: usize = 3;

struct Placer<'a> {
    func: &'a mut Function,
    costs: &'a dyn Costs,
    dominators: &'a Dominators,
    loops: &'a Loops,
    /// Rises along each block and from block to block. Moved instructions take the gaps.
    places: Vec<u32>,
    writebacks: FxHashSet<Value>,
}

/// An instruction that needs a pointer, or a constant offset from it.
#[derive(Clone, Copy)]
struct Need {
    user: Value,
    block: Block,
    place: u32,
    kind: NeedKind,
}

#[derive(Clone, Copy, PartialEq)]
enum NeedKind {
    Access {
        ty: Type,
        offset: i64,
    },
    /// Another sum that ends up in a register.
    Sum {
        offset: i64,
    },
    Other,
}

/// Where `p + 4` is folded into hot accesses and needed in a register only on colder paths, computes it on those.
pub(super) fn sink_cold_sums(func: &mut Function, frequencies: &Frequencies) {
    let is_sum = |&inst: &Value| {
        func.op(inst) == Op::PtrAdd && func.use_count(inst) > 1 && func.as_const(func.arg(inst, 1)).is_some()
    };
    for sum in func.all_insts().filter(is_sum).collect::<Vec<_>>() {
        let is_access = |it: &Use| matches!(func.op(it.user), Op::Load(_) | Op::Store(_)) && it.index == 0;
        let others: SmallVec<[Use; 4]> = func.uses(sum).filter(|it| !is_access(it)).take(MOST_COPIES + 1).collect();
        let frequency: f32 = others.iter().map(|&it| frequencies.block(func.use_block(it))).sum();
        let has_access = others.len() < func.use_count(sum) as usize;
        if has_access && others.len() <= MOST_COPIES && frequency < 0.6 * frequencies.block(func.block(sum)) {
            for it in others {
                let before = if func.op(it.user) == Op::Phi { func.terminator(func.use_block(it)) } else { it.user };
                let copy = func.insert(
                    Position::Before(before),
                    Op::PtrAdd,
                    Type::Ptr,
                    &func.args_array::<2>(sum),
                    func.loc(sum),
                );
                func.set_arg(it.user, it.index, copy);
            }
        }
    }
}

/// Gives the additions that the load or store after each is to perform.
pub(super) fn place(
    costs: &dyn Costs,
    func: &mut Function,
    dominators: &Dominators,
    loops: &Loops,
) -> FxHashSet<Value> {
    let mut places = vec![0; func.value_count()];
    let mut sums = Vec::new();
    for (inst, count) in loops.order().iter().flat_map(|&block| func.insts(block)).zip(1..) {
        places[inst.index()] = 4 * count;
        if func.op(inst) == Op::PtrAdd && func.as_const(func.arg(inst, 1)).is_some() {
            sums.push(inst);
        }
    }
    let mut placer = Placer { func, costs, dominators, loops, places, writebacks: FxHashSet::default() };

    sums.into_iter().for_each(|sum| placer.merge_with_access(sum));
    placer.writebacks
}

/// How much an access to interleaved fields moves, which is the only step that it can take.
fn bytes_of_records(func: &Function, inst: Value) -> Option<i64> {
    match func.op(inst) {
        Op::Vector(VectorOp::LoadFields { count, .. }) => Some(16 * i64::from(count)),
        Op::Vector(VectorOp::StoreFields) => Some(16 * (func.args(inst).len() as i64 - 1)),
        _ => None,
    }
}

impl Placer<'_> {
    fn place_of(&self, it: Use) -> u32 {
        let user =
            if self.func.op(it.user) == Op::Phi { self.func.terminator(self.func.use_block(it)) } else { it.user };
        self.places[user.index()]
    }

    fn move_before(&mut self, inst: Value, next: Value) {
        self.func.move_to(inst, Position::Before(next));
        self.places[inst.index()] = self.places[next.index()] - 1;
    }

    fn accessed_type(&self, it: Use) -> Option<Type> {
        match self.func.op(it.user) {
            Op::Load(access) if access.ordering == minicc_ir::Ordering::NotAtomic => Some(self.func.ty(it.user)),
            Op::Store(access) if access.ordering == minicc_ir::Ordering::NotAtomic && it.index == 0 => {
                Some(self.func.ty(self.func.arg(it.user, 1)))
            }
            _ => None,
        }
    }

    fn need(&self, it: Use, kind: NeedKind) -> Need {
        Need { user: it.user, block: self.func.use_block(it), place: self.place_of(it), kind }
    }

    /// All that needs `base`, but for `sum`.
    fn needs_of(&self, base: Value, sum: Value) -> SmallVec<[Need; 8]> {
        let (func, mut needs) = (&*self.func, SmallVec::new());
        let access = |it, offset| self.accessed_type(it).map(|ty| NeedKind::Access { ty, offset });
        for it in func.uses(base).filter(|it| it.user != sum) {
            match (func.op(it.user) == Op::PtrAdd).then(|| func.as_signed_const(func.arg(it.user, 1))).flatten() {
                Some(offset) if self.is_only_address(it.user) => {
                    needs.extend(func.uses(it.user).filter_map(|it| Some(self.need(it, access(it, offset)?))));
                }
                Some(offset) => needs.push(self.need(it, NeedKind::Sum { offset })),
                None => needs.push(self.need(it, access(it, 0).unwrap_or(NeedKind::Other))),
            }
        }
        needs
    }

    fn is_only_address(&self, sum: Value) -> bool {
        self.func.use_count(sum) <= MOST_USES && self.func.uses(sum).all(|it| self.accessed_type(it).is_some())
    }

    fn merge_with_access(&mut self, sum: Value) {
        let func = &*self.func;
        let Some(home) = func.block_of(sum) else { return };
        let [base, step] = func.args_array(sum);
        let is_variable = !func.op(base).is_leaf() || matches!(func.op(base), Op::Param(_));
        if !is_variable || func.use_count(base).max(func.use_count(sum)) > MOST_USES || self.is_only_address(sum) {
            return;
        }
        let step = func.as_signed_const(step).expect("a constant step");
        // A base from outside the loop is needed again on the next trip.
        if self.loops.loop_of(home) != self.loops.loop_of(func.block_of(base).unwrap_or(func.entry())) {
            return;
        }
        let needs = self.needs_of(base, sum);
        let first_use = func.uses(sum).min_by_key(|&it| self.place_of(it)).expect("a sum that is not only an address");
        let latest = self.place_of(first_use);
        let pre_indexed =
            self.accessed_type(first_use).map(|ty| self.need(first_use, NeedKind::Access { ty, offset: step }));
        let can_host = |need: &Need| {
            let can_step = match need.kind {
                NeedKind::Access { ty, offset } => {
                    (offset == 0 || offset == step) && self.costs.is_legal_address(ty, AddressMode::PostIncrement(step))
                }
                _ => bytes_of_records(func, need.user) == Some(step),
            };
            let is_taken = || func.prev_inst(need.user).is_some_and(|before| self.writebacks.contains(&before));
            let stores_pointer = || func.args(need.user).get(1).is_some_and(|&value| value == sum || value == base);
            can_step
                && need.place <= latest
                && !(is_taken() || stores_pointer())
                && self.dominators.dominates(need.block, home)
                && self.loops.loop_of(need.block) == self.loops.loop_of(home)
                && self.can_rebase(&needs, need.block, need.place, step)
        };
        // A store gives its new pointer only once it has its data, which would hold up the next trip's loads.
        let is_load = |need: &Need| matches!(func.op(need.user), Op::Load(_) | Op::Vector(VectorOp::LoadFields { .. }));
        let favours_loads = func.ty(func.arg(sum, 1)) == Type::I64 && needs.iter().any(is_load);
        let hosts = needs.iter().copied().chain(pre_indexed).filter(can_host);
        let hosts = hosts.filter(|need| !favours_loads || is_load(need) || need.kind != NeedKind::Other);
        if let Some(host) = hosts.max_by_key(|need| (favours_loads && is_load(need), need.place)) {
            self.move_before(sum, host.user);
            let is_post_indexed = matches!(host.kind, NeedKind::Access { offset: 0, .. } | NeedKind::Other);
            self.set_address(host.user, if is_post_indexed { base } else { sum });
            self.writebacks.insert(sum);
            self.rebase(&needs, host.block, host.place, sum, step);
        } else if func.op(base) == Op::Phi && func.args(base).iter().take(MOST_USES as usize).any(|&arg| arg == sum) {
            let place = self.places[sum.index()];
            if self.can_rebase(&needs, home, place, step) {
                self.rebase(&needs, home, place, sum, step);
            }
        }
    }

    fn follows(&self, need: &Need, block: Block, place: u32) -> bool {
        need.place > place && self.dominators.dominates(block, need.block)
    }

    /// Whether all that comes after a place could use the moved pointer instead.
    fn can_rebase(&self, needs: &[Need], block: Block, place: u32, step: i64) -> bool {
        needs.iter().filter(|need| self.follows(need, block, place)).all(|need| match need.kind {
            NeedKind::Access { ty, offset } => {
                let is_taken = self.func.prev_inst(need.user).is_some_and(|before| self.writebacks.contains(&before));
                !is_taken && self.costs.is_legal_address(ty, AddressMode::Offset(offset.wrapping_sub(step)))
            }
            NeedKind::Sum { offset } => {
                !self.writebacks.contains(&need.user) && self.costs.is_legal_add_immediate(offset.wrapping_sub(step))
            }
            NeedKind::Other => false,
        })
    }

    fn rebase(&mut self, needs: &[Need], block: Block, place: u32, sum: Value, step: i64) {
        let word = self.func.ty(self.func.arg(sum, 1));
        for need in needs {
            let (NeedKind::Access { offset, .. } | NeedKind::Sum { offset }) = need.kind else { continue };
            if !self.follows(need, block, place) {
                continue;
            }
            let bytes = self.func.constant(word, offset.wrapping_sub(step) as u64);
            if matches!(need.kind, NeedKind::Sum { .. }) && offset != step {
                self.func.rewrite(need.user, Op::PtrAdd, &[sum, bytes]);
            } else if matches!(need.kind, NeedKind::Sum { .. }) {
                self.func.replace(need.user, sum);
            } else {
                let address = self.func.build_before(need.user).ptr_add(sum, bytes, Flags::empty());
                self.places.resize(self.func.value_count(), need.place - 1);
                self.set_address(need.user, address);
            }
        }
    }

    fn set_address(&mut self, access: Value, address: Value) {
        let old = self.func.arg(access, 0);
        self.func.set_arg(access, 0, address);
        if self.func.use_count(old) == 0 && self.func.op(old) == Op::PtrAdd {
            self.func.remove(old);
        }
    }
}
