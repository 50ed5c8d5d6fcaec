//! Addresses as a base, scaled indices and a constant offset, so that two can be compared.

use minicc_ir::{BinOp, Builder, Flags, Function, Type, Value};
use smallvec::SmallVec;

use super::transfer::no_wrap_flag;
use crate::pattern::Pattern;

const MOST_STEPS: u32 = 12;

/// `scale * value`, where a value narrower than a word is first extended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Term {
    pub value: Value,
    pub signed: bool,
    pub scale: i64,
}

/// A sum of terms and a constant, wrapping at the word size.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Sum {
    /// In order, with no value twice and no zero scale.
    pub terms: SmallVec<[Term; 2]>,
    pub constant: i64,
}

impl Sum {
    pub fn add_term(&mut self, term: Term) {
        match self.terms.binary_search_by_key(&(term.value, term.signed), |each| (each.value, each.signed)) {
            Ok(at) if self.terms[at].scale.wrapping_add(term.scale) == 0 => drop(self.terms.remove(at)),
            Ok(at) => self.terms[at].scale = self.terms[at].scale.wrapping_add(term.scale),
            Err(_) if term.scale == 0 => {}
            Err(at) => self.terms.insert(at, term),
        }
    }

    pub fn add_scaled(&mut self, other: &Self, scale: i64) {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(scale));
        other.terms.iter().for_each(|&term| self.add_term(Term { scale: term.scale.wrapping_mul(scale), ..term }));
    }

    /// Adds a term, taking apart the arithmetic that makes it for as long as `may_open` allows.
    pub fn add_opened(&mut self, func: &Function, word: Type, term: Term, may_open: &mut impl FnMut(Value) -> bool) {
        let (value, ty) = (term.value, func.ty(term.value));
        let is_narrow = ty != word;
        let number = |bits: u64| if is_narrow && !term.signed { bits as i64 } else { ty.signed(bits) };
        let part = |value, factor: i64| Term { value, signed: term.signed, scale: term.scale.wrapping_mul(factor) };
        let flags = if func.flags(value).contains(Flags::DISJOINT) { Flags::all() } else { func.flags(value) };
        // An extension distributes only over arithmetic that does not wrap in its sense.
        let distributes = !is_narrow || flags.contains(no_wrap_flag(term.signed));
        let mut parts = SmallVec::<[Term; 2]>::new();
        match func.as_any_bin(value) {
            _ if let Some(bits) = func.as_const(value) => {
                self.constant = word.signed(self.constant.wrapping_add(number(bits).wrapping_mul(term.scale)) as u64);
                return;
            }
            None if let Some(ext) = func.as_extended(value) => {
                // Signed arithmetic is the kind that has flags to distribute over.
                let prefers_signed = ext.either && !func.flags(ext.source).contains(Flags::NUW);
                let prefers_signed = prefers_signed && func.flags(ext.source).contains(Flags::NSW);
                if !is_narrow || term.signed || !ext.signed {
                    parts.push(Term { value: ext.source, signed: ext.signed || prefers_signed, scale: term.scale });
                }
            }
            _ if !distributes => {}
            Some((BinOp::Add, a, b)) => parts.extend([part(a, 1), part(b, 1)]),
            Some((BinOp::Or, a, b)) if flags.contains(Flags::DISJOINT) => parts.extend([part(a, 1), part(b, 1)]),
            Some((BinOp::Sub, a, b)) => parts.extend([part(a, 1), part(b, -1)]),
            _ if let Some((x, amount)) = func.as_bin_const(value, BinOp::Shl) => parts.push(part(x, 1 << amount)),
            _ if let Some((x, factor)) = func.as_bin_const(value, BinOp::Mul) => parts.push(part(x, number(factor))),
            _ => {}
        }
        if parts.is_empty() || !may_open(value) {
            return self.add_term(Term {
                signed: term.signed && is_narrow,
                scale: word.signed(term.scale as u64),
                ..term
            });
        }
        parts.into_iter().for_each(|part| self.add_opened(func, word, part, may_open));
    }

    /// Computes the sum in the type `ty`, a word or narrower.
    pub fn build(&self, builder: &mut Builder<'_>, ty: Type) -> Value {
        let mut total = None;
        let (added, subtracted) =
            (self.terms.iter().filter(|term| term.scale > 0), self.terms.iter().filter(|term| term.scale < 0));
        for term in added.chain(subtracted) {
            let (value, size) = (builder.resize(term.value, ty, term.signed), term.scale.unsigned_abs() & ty.mask());
            let scaled = match size.is_power_of_two() {
                true => builder.bin_const(BinOp::Shl, value, size.trailing_zeros().into()),
                false => builder.bin_const(BinOp::Mul, value, size),
            };
            total = Some(match total {
                Some(total) => builder.bin(if term.scale > 0 { BinOp::Add } else { BinOp::Sub }, total, scaled),
                None if term.scale > 0 => scaled,
                None => builder.neg(scaled),
            });
        }
        match total {
            Some(total) => builder.bin_const(BinOp::Add, total, self.constant as u64),
            None => builder.constant(ty, self.constant as u64),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Address {
    pub base: Value,
    pub offset: Sum,
}

impl Address {
    #[inline]
    pub fn of(func: &Function, word: Type, pointer: Value) -> Self {
        let mut steps = 0;
        Self::opened(func, word, pointer, &mut |_| {
            steps += 1;
            steps <= MOST_STEPS
        })
    }

    /// Takes apart the instructions that `may_open` allows.
    #[inline]
    pub fn opened(func: &Function, word: Type, mut base: Value, may_open: &mut impl FnMut(Value) -> bool) -> Self {
        let mut offset = Sum::default();
        while let Some((inner, bytes)) = func.as_ptr_add(base).filter(|_| may_open(base)) {
            match func.as_const(bytes) {
                Some(bits) => offset.constant = word.signed((offset.constant as u64).wrapping_add(bits)),
                None => offset.add_opened(func, word, Term { value: bytes, signed: false, scale: 1 }, may_open),
            }
            base = inner;
        }
        Self { base, offset }
    }

    /// How many bytes after `other` this is, if that is a constant.
    #[inline]
    pub fn distance_from(&self, other: &Self) -> Option<i64> {
        let comparable = self.base == other.base && self.offset.terms[..] == other.offset.terms[..];
        comparable.then(|| self.offset.constant.wrapping_sub(other.offset.constant))
    }

    /// The values that the address is made from.
    pub fn parts(&self) -> impl Iterator<Item = Value> {
        std::iter::once(self.base).chain(self.offset.terms.iter().map(|term| term.value))
    }

    pub fn build(&self, builder: &mut Builder<'_>, word: Type) -> Value {
        let indices = Sum { terms: self.offset.terms.clone(), constant: 0 }.build(builder, word);
        let indexed = builder.ptr_add(self.base, indices, Flags::empty());
        let constant = builder.constant(word, self.offset.constant as u64);
        builder.ptr_add(indexed, constant, Flags::empty())
    }
}
