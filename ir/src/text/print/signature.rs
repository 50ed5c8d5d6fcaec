//! Prints signatures. Several results, and the elements of an aggregate argument, become one LLVM aggregate.

use std::fmt::Write;
use std::ops::Range;

use super::{Printer, commas, put, spaced};
use crate::text::spelling::{ATTRIBUTES, EXTENSIONS, TYPES};
use crate::{Attributes, Global, Param, Role, Signature, Type};

/// The ranges of `params` that are one parameter in LLVM.
pub fn groups(params: &[Param]) -> impl Iterator<Item = Range<usize>> {
    let continues = |_: &Param, next: &Param| matches!(next.role, Role::Element { index: 1.., .. });
    params.chunk_by(continues).scan(0, |end, group| {
        *end += group.len();
        Some(*end - group.len()..*end)
    })
}

pub fn is_aggregate(group: &[Param]) -> bool {
    matches!(group[0].role, Role::Element { .. })
}

pub fn group_type(group: &[Param]) -> String {
    let element = TYPES.of(group[0].ty);
    if is_aggregate(group) { format!("[{} x {element}]", group.len()) } else { element.into() }
}

pub fn result_type(results: &[Param]) -> String {
    if results.len() > 1 && is_aggregate(results) {
        group_type(results)
    } else {
        tuple_type(results.iter().map(|result| result.ty))
    }
}

pub fn tuple_type(types: impl ExactSizeIterator<Item = Type>) -> String {
    let count = types.len();
    let list = commas(types.map(|ty| TYPES.of(ty)));
    match count {
        0 => "void".into(),
        1 => list,
        _ => format!("{{ {list} }}"),
    }
}

/// The attributes before a result's type, each followed by a space.
pub fn result_attributes(signature: &Signature, attributes: Attributes) -> String {
    let [result] = signature.results[..] else { return String::new() };
    let is_fresh = attributes.contains(Attributes::MALLOC) && result.ty == Type::Ptr;
    spaced([result.extension.map_or("", |it| EXTENSIONS.of(it)), if is_fresh { "noalias" } else { "" }])
}

/// The attributes after the parameters of a function or a call, each after a space.
pub fn function_attributes(attributes: Attributes) -> String {
    let words = ATTRIBUTES.0.iter().filter(|(attribute, _)| attributes.contains(*attribute)).map(|(_, word)| *word);
    let memory =
        if attributes.contains(Attributes::READ_NONE) { "willreturn memory(none)" } else { "willreturn memory(read)" };
    words.chain(attributes.contains(Attributes::READ_ONLY).then_some(memory)).flat_map(|word| [" ", word]).collect()
}

impl Printer<'_> {
    /// A parameter's type and attributes.
    pub(super) fn parameter(&self, group: &[Param]) -> String {
        let param = group[0];
        let mut text = group_type(group);
        let mut add = |attribute: &str| _ = write!(text, " {attribute}");
        match param.role {
            Role::StructReturn { size, align } => add(&format!("sret([{size} x i8]) align {align}")),
            Role::ByValue { size, align } => add(&format!("byval([{size} x i8]) align {align}")),
            Role::Element { align, .. } if u64::from(align) != self.symbols.target.size_of(param.ty) => {
                add(&format!("alignstack({align})"));
            }
            Role::Element { .. } => {}
            Role::Plain => param.extension.into_iter().for_each(|extension| add(EXTENSIONS.of(extension))),
        }
        if param.no_alias {
            add("noalias");
        }
        if param.dereferenceable > 0 {
            add(&format!("dereferenceable({})", param.dereferenceable));
        }
        text
    }

    /// `names` has one name for each of the signature's groups, or none.
    pub(super) fn header(&mut self, keyword: &str, global: Global, signature: &Signature, names: &[String]) {
        let symbol = &self.symbols[global];
        let params = groups(&signature.params).enumerate().map(|(index, group)| {
            let text = self.parameter(&signature.params[group]);
            names.get(index).map_or(text.clone(), |name| format!("{text} {name}"))
        });
        let params = commas(params.chain(signature.variadic_from.map(|_| "...".into())));
        let result = result_attributes(signature, symbol.attributes()) + &result_type(&signature.results);
        put!(self, "{keyword} {}{result} {}({params})", self.linkage(global), self.name(global));
        self.out += &function_attributes(symbol.attributes());
        if let Some(features) = self.target_features() {
            put!(self, " \"target-features\"=\"{features}\"");
        }
        self.section(symbol, " ");
        if symbol.align > 1 {
            put!(self, " align {}", symbol.align);
        }
    }
}
