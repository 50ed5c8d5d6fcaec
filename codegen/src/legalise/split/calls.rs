//! Double words as parameters, arguments and results.

use std::sync::Arc;

use minicc_ir::{CallId, CallInfo, Param, Role, Signature, Value};

use super::Splitter;
use crate::legalise::calls::{Values, results_of};
use crate::legalise::extracts;

impl Splitter<'_> {
    /// Each double word becomes an aligned array of two words, which both ABIs pass in the same way.
    fn split_signature(&self, signature: &Signature) -> Signature {
        let (wide, word) = (self.machine.double_word(), self.machine.word);
        let parts = |param: &Param| {
            let (index, count, align) = match param.role {
                Role::Element { index, count, align } => (index, count, align),
                _ => (0, 1, (wide.bits() / 8) as u8),
            };
            let half = |half| Param {
                role: Role::Element { index: 2 * index + half, count: 2 * count, align },
                ..Param::new(word)
            };
            if param.ty == wide { [Some(half(0)), Some(half(1))] } else { [Some(*param), None] }.into_iter().flatten()
        };
        Signature {
            params: signature.params.iter().flat_map(parts).collect(),
            results: signature.results.iter().flat_map(parts).collect(),
            variadic_from: signature
                .variadic_from
                .map(|named| signature.params[..named].iter().flat_map(parts).count()),
        }
    }

    /// The operands that a split signature takes for these.
    pub(super) fn flatten(&mut self, values: &[Value]) -> Values {
        let mut flat = Values::new();
        for &value in values {
            if self.func().ty(value) == self.machine.double_word() {
                flat.extend(self.pair(value));
            } else {
                flat.push(self.whole(value));
            }
        }
        flat
    }

    /// Gives the users of `old` the one value, or the two words, that `new` holds.
    fn receive(&mut self, old: Value, new: &[Value]) {
        match *new {
            [low, high] => self.define(old, [low, high]),
            _ => self.substitute(old, new[0]),
        }
    }

    pub(super) fn split_params(&mut self) {
        let old = self.func().params().to_vec();
        let signature = self.split_signature(&self.halves.b.func.signature);
        self.func().set_signature(signature);
        let mut new = &self.func().params().to_vec()[..];
        for param in old {
            let count = 1 + usize::from(self.func().ty(param) == self.machine.double_word());
            self.receive(param, new.split_off(..count).expect("the signature has them"));
        }
    }

    /// Moves the users of a call or an `asm` to its replacement's results, of which each old one has one or two.
    pub(super) fn receive_results(&mut self, old: Value, is_halved: &[bool], new: &[Value]) {
        let parts = |index: usize| {
            let first = index + is_halved[..index].iter().filter(|&&halved| halved).count();
            &new[first..][..1 + usize::from(is_halved[index])]
        };
        if is_halved.len() == 1 {
            return self.receive(old, parts(0));
        }
        for (extract, index) in extracts(self.func(), old) {
            self.receive(extract, parts(index));
        }
        self.replaced.push(old);
    }

    pub(super) fn split_call(&mut self, call: Value, id: CallId, args: &[Value]) {
        let old = self.func().calls[id].clone();
        let info = Arc::new(CallInfo { signature: self.split_signature(&old.signature), ..CallInfo::clone(&old) });
        let flat = self.flatten(&args[1..]);
        let new = self.halves.b.call(info.clone(), args[0], &flat);
        let results = results_of(&mut self.halves.b, new, info.signature.results.iter().map(|result| result.ty));
        let is_halved: Vec<_> =
            old.signature.results.iter().map(|result| result.ty == self.machine.double_word()).collect();
        self.receive_results(call, &is_halved, &results);
    }
}
