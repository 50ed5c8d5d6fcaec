//! Whether two accesses may touch the same bytes: by their offsets, their objects, `restrict`, and C's type rules.

use cranelift_entity::SecondaryMap;
use minicc_ir::{Access, Attributes, BinOp, Function, Op, SymbolKind, Use, Value};
use smallvec::{SmallVec, smallvec};

use super::address::{Address, Sum};
use super::knowledge::World;
use crate::pattern::Pattern;

/// How many phis and selects are searched for the object behind a pointer.
const MOST_MERGES: usize = 16;
pub const UNKNOWN_SIZE: u64 = u64::MAX;

/// The bytes that an instruction reads or writes.
#[derive(Clone, Debug)]
pub struct Location {
    pub address: Address,
    pub size: u64,
    pub access: Access,
    pub object: Object,
    /// The bytes from the base that its indices can reach, if they are small.
    reach: Option<(i32, i32)>,
}

impl Location {
    /// The same bytes, named another way.
    pub fn renamed(&self, address: Address) -> Self {
        Self { address, reach: None, ..*self }
    }

    /// The offset of `part` in this location, if it lies wholly inside.
    pub fn offset_of(&self, part: &Self) -> Option<u64> {
        let offset = u64::try_from(part.address.distance_from(&self.address)?).ok()?;
        (self.size != UNKNOWN_SIZE && offset.checked_add(part.size)? <= self.size).then_some(offset)
    }
}

/// What a pointer points into.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Object {
    /// A stack object, a fresh allocation or a `restrict` parameter: nothing else refers to it unless it escapes.
    Local {
        root: Value,
        escapes: bool,
    },
    Global {
        root: Value,
        escapes: bool,
        constant: bool,
    },
    /// Whatever the caller passed, which is none of the locals.
    Parameter,
    /// A pointer that was loaded, returned or made from an integer: any object that has escaped.
    Escaped,
    Unknown,
}

impl Object {
    fn may_be(self, other: Self) -> bool {
        use Object::*;
        match (self, other) {
            (Unknown, _) | (_, Unknown) => true,
            (Local { root: a, .. } | Global { root: a, .. }, Local { root: b, .. } | Global { root: b, .. }) => a == b,
            (Local { .. }, Parameter) | (Parameter, Local { .. }) => false,
            (Local { escapes, .. } | Global { escapes, .. }, _)
            | (_, Local { escapes, .. } | Global { escapes, .. }) => escapes,
            _ => true,
        }
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Self::Global { constant: true, .. })
    }

    /// Whether no other function can reach it.
    pub fn is_hidden(self) -> bool {
        matches!(self, Self::Local { escapes: false, .. })
    }
}

/// What an instruction does to memory.
#[derive(Clone, Debug)]
pub enum Effect {
    Read(Location),
    Write(Location),
    Copy {
        to: Box<Location>,
        from: Box<Location>,
    },
    /// Reads whatever other functions can reach.
    ReadAll,
    /// Reads and writes whatever other functions can reach.
    WriteAll,
    /// Nothing in memory moves across it or is remembered after it.
    Barrier,
}

impl Effect {
    #[inline]
    pub fn may_write(&self, location: &Location) -> bool {
        match self {
            _ if location.object.is_constant() => false,
            Self::Read(_) | Self::ReadAll => false,
            Self::Write(to) => may_alias(to, location),
            Self::Copy { to, .. } => may_alias(to, location),
            Self::WriteAll => !location.object.is_hidden(),
            Self::Barrier => true,
        }
    }

    #[inline]
    pub fn may_read(&self, location: &Location) -> bool {
        match self {
            Self::Write(_) => false,
            Self::Read(from) => may_alias(from, location),
            Self::Copy { from, .. } => may_alias(from, location),
            Self::ReadAll | Self::WriteAll => !location.object.is_hidden(),
            Self::Barrier => true,
        }
    }

    /// The one place that it touches.
    pub fn scalar_location(&self) -> Option<&Location> {
        if let Self::Read(location) | Self::Write(location) = self { Some(location) } else { None }
    }

    /// Whether the program might stop, or leave the function, here.
    pub fn may_not_return(&self) -> bool {
        matches!(self, Self::WriteAll | Self::Barrier)
    }
}

/// Both addresses are taken at one time: a value in them that a loop redefines has the same definition in each.
#[inline]
pub fn may_alias(a: &Location, b: &Location) -> bool {
    // Evident overlap comes before the type rules, so that punning through a cast works as it does in gcc.
    if let Some(distance) = a.address.distance_from(&b.address) {
        return distance.unsigned_abs() < if distance >= 0 { b.size } else { a.size };
    }
    let are_apart = |((a_start, a_end), (b_start, b_end))| a_end <= b_start || b_end <= a_start;
    !(a.address.base == b.address.base && a.reach.zip(b.reach).is_some_and(are_apart)) && may_ever_alias(a, b)
}

/// Holds whichever iterations the two addresses come from.
pub fn may_ever_alias(a: &Location, b: &Location) -> bool {
    a.object.may_be(b.object) && a.access.types_may_alias(b.access)
}

/// The offsets that an access may cover, when each index is bounded by its type or by a mask.
#[inline]
fn reach(func: &Function, offset: &Sum, size: u64) -> Option<(i32, i32)> {
    let start = i32::try_from(offset.constant).ok()?;
    let end = offset.terms.iter().try_fold(start.checked_add(size.try_into().ok()?)?, |end, term| {
        let most = func.as_bin_const(term.value, BinOp::And).map_or(func.ty(term.value).mask(), |(_, mask)| mask);
        let is_unsigned = !term.signed || most < func.ty(term.value).sign_bit();
        let scale = i32::try_from(term.scale).ok().filter(|&scale| scale > 0 && is_unsigned)?;
        end.checked_add(scale.checked_mul(most.try_into().ok()?)?)
    })?;
    Some((start, end))
}

pub struct Aliasing<'a> {
    world: World<'a>,
    objects: SecondaryMap<Value, Option<Object>>,
}

impl<'a> Aliasing<'a> {
    pub fn new(world: World<'a>) -> Self {
        Self { world, objects: SecondaryMap::new() }
    }

    #[inline(always)]
    pub fn location(&mut self, func: &Function, pointer: Value, size: u64, access: Access) -> Location {
        let address = Address::of(func, self.world.symbols().target.word(), pointer);
        Location {
            object: self.object(func, address.base),
            reach: reach(func, &address.offset, size),
            address,
            size,
            access,
        }
    }

    #[inline(always)]
    pub fn effect(&mut self, func: &Function, inst: Value) -> Option<Effect> {
        let op = func.op(inst);
        if op.is_pure() || op.is_terminator() || func.is_phi(inst) { None } else { self.effect_of(func, inst, op) }
    }

    fn effect_of(&mut self, func: &Function, inst: Value, op: Op) -> Option<Effect> {
        let (args, target) = (func.args(inst), self.world.symbols().target);
        let length = || func.as_const(args[2]).unwrap_or(UNKNOWN_SIZE);
        Some(match op {
            _ if op.access().is_some_and(|access| !access.is_plain()) => Effect::Barrier,
            Op::Load(access) => Effect::Read(self.location(func, args[0], target.size_of(func.ty(inst)), access)),
            Op::Store(access) => Effect::Write(self.location(func, args[0], target.size_of(func.ty(args[1])), access)),
            Op::MemSet(access) => Effect::Write(self.location(func, args[0], length(), access)),
            Op::MemCopy(access) | Op::MemMove(access) => {
                let [to, from] =
                    [args[0], args[1]].map(|pointer| Box::new(self.location(func, pointer, length(), access)));
                Effect::Copy { to, from }
            }
            Op::Call(_) => match self.world.symbols().call_attributes(func, inst) {
                attributes if attributes.contains(Attributes::RETURNS_TWICE) => Effect::Barrier,
                attributes if attributes.contains(Attributes::READ_NONE) => return None,
                attributes if attributes.contains(Attributes::READ_ONLY) => Effect::ReadAll,
                _ => Effect::WriteAll,
            },
            Op::Asm(id) if func.asms[id].touches_memory() || func.asms[id].volatile => Effect::WriteAll,
            Op::VaStart | Op::Trap => Effect::WriteAll,
            Op::AtomicRmw(..) | Op::CompareExchange(_) | Op::Fence(_) | Op::StackRestore => Effect::Barrier,
            Op::Vector(op) if op.touches_memory() => Effect::Barrier,
            _ => return None,
        })
    }

    #[inline]
    pub fn object(&mut self, func: &Function, pointer: Value) -> Object {
        let base = func.base_pointer(pointer);
        self.objects[base].unwrap_or_else(|| match func.op(base) {
            Op::Load(_) => Object::Escaped,
            _ => self.find_object(func, base),
        })
    }

    fn find_object(&mut self, func: &Function, base: Value) -> Object {
        let merges = matches!(func.op(base), Op::Phi | Op::Select);
        let object = if merges { self.merged_object(func, base) } else { self.root_object(func, base) };
        self.objects.resize(self.objects.keys().len().max(func.value_count()));
        *self.objects[base].insert(object)
    }

    fn merged_object(&mut self, func: &Function, merge: Value) -> Object {
        let mut merges: SmallVec<[Value; MOST_MERGES]> = smallvec![merge];
        let (mut found, mut next) = (None, 0);
        while let Some(&merge) = merges.get(next) {
            next += 1;
            for &arg in &func.args(merge)[usize::from(func.op(merge) == Op::Select)..] {
                let base = func.base_pointer(arg);
                if matches!(func.op(base), Op::Phi | Op::Select) && self.objects[base].is_none() {
                    if !merges.contains(&base) {
                        merges.push(base);
                    }
                } else if !func.is_const(base, 0) && func.op(base) != Op::Undef {
                    let is_outside = |object| matches!(object, Object::Parameter | Object::Escaped);
                    found = match (found, self.object(func, base)) {
                        (Some(old), new) if old != new && is_outside(old) && is_outside(new) => Some(Object::Escaped),
                        (Some(old), new) if old != new => return Object::Unknown,
                        (_, new) => Some(new),
                    };
                }
                if merges.len() == MOST_MERGES {
                    return Object::Unknown;
                }
            }
        }
        found.unwrap_or(Object::Unknown)
    }

    fn root_object(&self, func: &Function, root: Value) -> Object {
        let symbols = self.world.symbols();
        let local = || Object::Local { root, escapes: escapes(func, root, &mut |_| {}) };
        match func.op(root) {
            Op::Slot(_) | Op::Alloca { .. } => local(),
            Op::Param(index) if func.signature.params[index as usize].no_alias => local(),
            Op::Param(_) => Object::Parameter,
            Op::Call(_) if symbols.call_attributes(func, root).contains(Attributes::MALLOC) => local(),
            Op::Global(global) if matches!(symbols[global].kind, SymbolKind::Data(_)) => Object::Global {
                root,
                escapes: !self.world.summary(global).is_private,
                constant: self.world.constant_data(global).is_some(),
            },
            Op::Load(_) | Op::Call(_) | Op::Extract(_) | Op::Cast(_) | Op::Const(_) => Object::Escaped,
            _ => Object::Unknown,
        }
    }
}

/// Whether a pointer derived from `root` is used for anything but accesses and compares. If not, `on_access` has
/// seen each access.
pub fn escapes(func: &Function, root: Value, on_access: &mut impl FnMut(Use)) -> bool {
    let mut pending: SmallVec<[Value; 16]> = smallvec![root];
    let mut merges = rustc_hash::FxHashSet::default();
    while let Some(pointer) = pending.pop() {
        for usage in func.uses(pointer) {
            match func.op(usage.user) {
                Op::PtrAdd => pending.push(usage.user),
                Op::Phi | Op::Select => pending.extend(merges.insert(usage.user).then_some(usage.user)),
                Op::Store(_) if usage.index == 1 => return true,
                Op::Load(_) | Op::Store(_) | Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => on_access(usage),
                Op::ICmp(_) | Op::Prefetch { .. } => {}
                _ => return true,
            }
        }
    }
    false
}
