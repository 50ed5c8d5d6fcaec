//! The calling conventions: where each parameter and result goes.
//!
//! The front end has already flattened aggregates into scalars (see `Role`). What is left is stage C of AAPCS64 6.8.2
//! and AAPCS 6.5, which callers, callees and `va_start` all take from here.

use smallvec::SmallVec;

use crate::{Param, Role, Signature, Target, low_bits};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Convention {
    Aapcs64,
    /// The 32-bit base standard, with floats in core registers.
    Aapcs,
    AapcsVfp,
}

impl Convention {
    pub fn of(target: Target, signature: &Signature) -> Self {
        match target.hard_float_abi && signature.variadic_from.is_none() {
            _ if target.is_aarch64() => Self::Aapcs64,
            true => Self::AapcsVfp,
            false => Self::Aapcs,
        }
    }

    /// How many general registers carry arguments.
    pub fn general_registers(self) -> u8 {
        if self == Self::Aapcs64 { 8 } else { 4 }
    }

    fn word_bytes(self) -> u32 {
        if self == Self::Aapcs64 { 8 } else { 4 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Location {
    /// A general register, and for a double word the next as well.
    General(u8),
    /// On AArch64 a V register. On Thumb an S register, and for a `double` the next as well.
    Float(u8),
    /// This many bytes above the stack pointer at the call.
    Stack(u32),
    /// A `Role::ByValue` aggregate: its first `count` words in registers from `first` on, and any rest at `stack`.
    Split { first: u8, count: u8, stack: u32 },
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub params: SmallVec<[Location; 8]>,
    pub results: SmallVec<[Location; 4]>,
    /// The first general register, V register and stack offset that no parameter takes: where `va_arg` starts.
    pub next_general: u8,
    pub next_float: u8,
    pub stack_bytes: u32,
}

impl Assignment {
    pub fn new(target: Target, signature: &Signature) -> Self {
        let convention = Convention::of(target, signature);
        let (mut params, mut results) = (Classifier::new(target, convention), Classifier::new(target, convention));
        Self {
            params: params.place_all(&signature.params),
            results: results.place_all(&signature.results),
            next_general: params.next_general,
            next_float: params.taken_floats.trailing_ones() as u8,
            stack_bytes: params.next_stack,
        }
    }
}

/// The register in which AAPCS64 passes the address for an aggregate result.
const INDIRECT_RESULT: u8 = 8;

/// One argument of the source program: `count` scalars of `size` bytes each.
#[derive(Clone, Copy)]
struct Argument {
    count: u32,
    size: u32,
    align: u32,
}

struct Classifier {
    target: Target,
    convention: Convention,
    next_general: u8,
    taken_floats: u32,
    next_stack: u32,
}

impl Classifier {
    fn new(target: Target, convention: Convention) -> Self {
        Self { target, convention, next_general: 0, taken_floats: 0, next_stack: 0 }
    }

    fn place_all<const N: usize>(&mut self, params: &[Param]) -> SmallVec<[Location; N]> {
        let mut places = SmallVec::new();
        while let Some(param) = params.get(places.len()) {
            let size = self.target.size_of(param.ty) as u32;
            let argument = match param.role {
                Role::StructReturn { .. } if self.convention == Convention::Aapcs64 => {
                    places.push(Location::General(INDIRECT_RESULT));
                    continue;
                }
                Role::ByValue { size, align } => {
                    places.push(self.place_in_core(size, align));
                    continue;
                }
                Role::Element { count, align, .. } => Argument { count: count.into(), size, align: align.into() },
                _ => Argument { count: 1, size, align: size },
            };
            let is_float = (param.ty.is_float() || param.ty.is_vector()) && self.convention != Convention::Aapcs;
            if is_float { self.place_floats(argument, &mut places) } else { self.place_integers(argument, &mut places) }
        }
        places
    }

    fn place_floats(&mut self, argument: Argument, places: &mut impl Extend<Location>) {
        let (registers, each) = if self.convention == Convention::Aapcs64 { (8, 1) } else { (16, argument.size / 4) };
        let needed = low_bits(argument.count * each) as u32;
        // Taking the lowest free run is what back-fills S registers.
        let fits = |first: &u32| first + argument.count * each <= registers && self.taken_floats & needed << first == 0;
        if let Some(first) = (0..registers).step_by(each as usize).find(fits) {
            self.taken_floats |= needed << first;
            places.extend((0..argument.count).map(|index| Location::Float((first + index * each) as u8)));
        } else {
            self.taken_floats = (1 << registers) - 1;
            let start = self.take_stack(argument.count * argument.size, argument.align);
            places.extend((0..argument.count).map(|index| Location::Stack(start + index * argument.size)));
        }
    }

    fn place_integers(&mut self, argument: Argument, places: &mut impl Extend<Location>) {
        let word = self.convention.word_bytes();
        let each = argument.size.next_multiple_of(word);
        let Location::Split { first, count, stack } = self.place_in_core(argument.count * each, argument.align) else {
            unreachable!()
        };
        places.extend((0..argument.count).map(|index| match (index * each).checked_sub(u32::from(count) * word) {
            Some(beyond) => Location::Stack(stack + beyond),
            None => Location::General(first + (index * each / word) as u8),
        }));
    }

    fn place_in_core(&mut self, bytes: u32, align: u32) -> Location {
        let (word, registers) = (self.convention.word_bytes(), self.convention.general_registers());
        let first = self.next_general.next_multiple_of(if align > word { 2 } else { 1 });
        let (words, left) = (bytes.div_ceil(word), registers - first);
        if words <= left.into() {
            self.next_general = first + words as u8;
            return Location::Split { first, count: words as u8, stack: self.next_stack };
        }
        // AAPCS C.5: an argument is split only while nothing is on the stack.
        let count = if self.convention != Convention::Aapcs64 && self.next_stack == 0 { left } else { 0 };
        self.next_general = registers;
        Location::Split { first, count, stack: self.take_stack(bytes - u32::from(count) * word, align) }
    }

    fn take_stack(&mut self, bytes: u32, align: u32) -> u32 {
        let word = self.convention.word_bytes();
        let start = self.next_stack.next_multiple_of(align.clamp(word, 2 * word));
        self.next_stack = start + bytes.next_multiple_of(word);
        start
    }
}

#[cfg(test)]
mod tests {
    use super::Location::*;
    use super::*;
    use crate::Type;

    fn places(target: Target, params: Vec<Param>) -> Vec<Location> {
        Assignment::new(target, &Signature { params, ..Signature::default() }).params.to_vec()
    }

    fn scalars(types: &[Type]) -> Vec<Param> {
        types.iter().copied().map(Param::new).collect()
    }

    fn aggregate(ty: Type, count: u8, align: u8) -> Vec<Param> {
        (0..count).map(|index| Param { role: Role::Element { index, count, align }, ..Param::new(ty) }).collect()
    }

    #[test]
    fn vfp_back_fills_single_registers() {
        let params = scalars(&[Type::F32, Type::F64, Type::F32]);
        assert_eq!(places(Target::THUMB_LINUX, params), [Float(0), Float(2), Float(1)]);
    }

    #[test]
    fn a_long_run_of_floats_goes_on_the_stack() {
        assert_eq!(places(Target::THUMB_LINUX, aggregate(Type::F32, 40, 4))[38..], [Stack(152), Stack(156)]);
    }

    #[test]
    fn aapcs_splits_an_aggregate_and_pairs_double_words() {
        let params = [scalars(&[Type::I8]), aggregate(Type::I64, 2, 8), scalars(&[Type::I32])].concat();
        assert_eq!(places(Target::THUMB_LINUX, params), [General(0), General(2), Stack(0), Stack(8)]);
    }

    #[test]
    fn aapcs64_never_splits_and_never_goes_back_to_registers() {
        let params = [scalars(&[Type::I64; 7]), aggregate(Type::I64, 2, 8), scalars(&[Type::I8])].concat();
        assert_eq!(places(Target::AARCH64_LINUX, params)[7..], [Stack(0), Stack(8), Stack(16)]);
        let params = [scalars(&[Type::F64; 6]), aggregate(Type::F32, 3, 4), scalars(&[Type::F32])].concat();
        assert_eq!(places(Target::AARCH64_LINUX, params)[6..], [Stack(0), Stack(4), Stack(8), Stack(16)]);
    }
}
