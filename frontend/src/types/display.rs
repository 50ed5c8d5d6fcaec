//! Types as C writes them, for messages.

use super::{Length, Qualifiers, Ty, TypeKind, Types};
use crate::symbol::{Symbol, Symbols};

/// Longer types are cut short.
const MOST_DERIVATIONS: usize = 32;

#[rustfmt::skip]
const BASIC_NAMES: [&str; 19] = [
    "<error>", "void", "_Bool", "char", "signed char", "unsigned char", "short", "unsigned short", "int",
    "unsigned int", "long", "unsigned long", "long long", "unsigned long long", "__int128", "unsigned __int128",
    "float", "double", "long double",
];

fn words(qualifiers: Qualifiers) -> String {
    let names = ["const ", "volatile ", "restrict ", "_Atomic "].into_iter().enumerate();
    names.filter(|(bit, _)| qualifiers.bits() >> bit & 1 != 0).map(|(_, name)| name).collect()
}

impl Types {
    pub fn basic_name(ty: Ty) -> &'static str {
        BASIC_NAMES.get(ty.id.0 as usize).unwrap_or(&"")
    }

    pub fn display(&self, ty: Ty, symbols: &Symbols) -> String {
        self.display_around(ty, String::new(), symbols, &mut 0)
    }

    fn display_around(&self, ty: Ty, inner: String, symbols: &Symbols, count: &mut usize) -> String {
        *count += 1;
        let tagged = |keyword, tag: Option<Symbol>| {
            format!("{keyword} {}", tag.map_or("<anonymous>".into(), |tag| symbols.text(tag)))
        };
        let enclosed = || if inner.starts_with('*') { format!("({inner})") } else { inner.clone() };
        let typedef = self.typedef(ty);
        let base = match (typedef, self.kind(ty)) {
            _ if *count > MOST_DERIVATIONS => "...".into(),
            (Some(typedef), _) => symbols.text(typedef.name).into_owned(),
            (_, TypeKind::Pointer(pointee)) => {
                let inner = format!("*{}{inner}", words(ty.qualifiers));
                return self.display_around(pointee, inner.trim_end().into(), symbols, count);
            }
            (_, TypeKind::Array(element, length)) => {
                let length = match length {
                    Length::Fixed(length) => length.to_string(),
                    Length::Unknown => String::new(),
                    Length::Variable(_) => "*".into(),
                };
                return self.display_around(element, format!("{}[{length}]", enclosed()), symbols, count);
            }
            (_, TypeKind::Function(id)) => {
                let prototype = &self.prototypes[id];
                let shown =
                    prototype.parameters.iter().take(if prototype.has_prototype { MOST_DERIVATIONS } else { 0 });
                let mut list: Vec<_> =
                    shown.map(|&ty| self.display_around(ty, String::new(), symbols, count)).collect();
                list.extend(prototype.is_variadic.then(|| "...".into()));
                list.extend((list.is_empty() && prototype.has_prototype).then(|| "void".into()));
                return self.display_around(
                    prototype.result,
                    format!("{}({})", enclosed(), list.join(", ")),
                    symbols,
                    count,
                );
            }
            (_, TypeKind::Record(id)) => {
                tagged(if self.records[id].is_union { "union" } else { "struct" }, self.records[id].tag)
            }
            (_, TypeKind::Enum(id)) => tagged("enum", self.enums[id].tag),
            (_, TypeKind::Complex(part)) => format!("_Complex {}", Self::basic_name(part)),
            _ => Self::basic_name(ty).into(),
        };
        let own = typedef.map_or(ty.qualifiers, |typedef| ty.qualifiers.difference(typedef.ty.qualifiers));
        let space = if inner.is_empty() || inner.starts_with('[') { "" } else { " " };
        format!("{}{base}{space}{inner}", words(own))
    }
}
