//! `-Wformat`: the arguments of `printf` and its kin, against a literal format.
//!
//! Only differences in kind or size are reported, since only those misread an argument.

use minicc_ir::diagnostic::Warning;

use super::Checker;
use crate::tree::ExprId;
use crate::types::Ty;

/// The type that each conversion, `*` width and `*` precision takes, with the conversion's text.
/// Gives nothing for a format with numbered arguments or unknown conversions.
fn conversions(mut format: &[u8], size_type: Ty) -> Option<Vec<(Ty, String)>> {
    let mut wanted = Vec::new();
    while let Some(percent) = format.iter().position(|&byte| byte == b'%') {
        let rest = &format[percent + 1..];
        let prefix = rest.iter().position(|byte| !b"-+ #0123456789.*'hlLqjzt".contains(byte))?;
        let (modifiers, text) = (&rest[..prefix], String::from_utf8_lossy(&format[percent..percent + prefix + 2]));
        wanted.extend(modifiers.iter().filter(|&&byte| byte == b'*').map(|_| (Ty::INT, text.to_string())));
        let integer = match modifiers {
            [.., b'l', b'l'] | [.., b'q' | b'j' | b'L'] => Ty::LLONG,
            [.., b'l'] => Ty::LONG,
            [.., b'z' | b't'] => size_type,
            _ => Ty::INT,
        };
        let ty = match rest[prefix] {
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'b' => Some(integer),
            b'c' => Some(Ty::INT),
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                Some(if modifiers.ends_with(b"L") { Ty::LDOUBLE } else { Ty::DOUBLE })
            }
            b's' | b'p' | b'n' => Some(Ty::VOID_POINTER),
            b'%' | b'm' => None,
            _ => return None,
        };
        wanted.extend(ty.map(|ty| (ty, text.into_owned())));
        format = &rest[prefix + 1..];
    }
    Some(wanted)
}

impl Checker<'_> {
    pub(super) fn check_format(&mut self, callee: ExprId, arguments: &[ExprId]) -> Option<()> {
        let entity = self.called_entity(callee)?;
        let (format, first) = match self.session.symbols.bytes(entity.name) {
            b"printf" => (1, 2),
            b"fprintf" | b"sprintf" => (2, 3),
            _ => entity.rare.as_ref()?.format?,
        };
        let (format, given) = (*arguments.get(format.checked_sub(1)?)?, arguments.get(first.checked_sub(1)?..)?);
        let wanted = conversions(self.constant_string(format)?, self.types().size_type())?;
        for ((ty, text), &argument) in wanted.iter().zip(given) {
            let own = self.ty(argument);
            if self.types().scalar(*ty) != self.types().scalar(own) && !own.is_error() {
                let message = format!("'{text}' takes {{}}, but the argument is {{}}");
                self.type_warning(Warning::Format, self.span(argument), &message, &[*ty, own]);
            }
        }
        if wanted.len() != given.len() {
            let message = format!("the format takes {} arguments, but is given {}", wanted.len(), given.len());
            self.session.warn(Warning::Format, self.span(format), message);
        }
        Some(())
    }
}
