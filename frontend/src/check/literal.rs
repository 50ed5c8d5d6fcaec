//! Numbers, characters and strings as expressions (C11 6.4.4 and 6.4.5), and `__func__`.

use minicc_ir::Span;

use super::{Checker, fold};
use crate::Edition;
use crate::literal::{self, Encoding, FloatSuffix, Number};
use crate::symbol::{Symbol, sym};
use crate::syntax::Name;
use crate::token::Token;
use crate::tree::*;
use crate::types::{Length, Qualifiers, Ty};

impl Checker<'_> {
    pub(super) fn number(&mut self, text: Symbol, span: Span) -> ExprId {
        match literal::number(self.session.symbols.bytes(text)) {
            Ok(Number::Integer(integer)) => {
                // C11 6.4.4.1p5. In C89 a decimal constant may also be `unsigned long`.
                let is_c89 = self.session.options.standard.edition == Edition::C89;
                let allows_unsigned =
                    |ty: Ty| integer.is_unsigned || !integer.is_decimal || (is_c89 && ty.is(Ty::ULONG));
                let is_allowed =
                    |&ty: &Ty| if self.types().is_signed(ty) { !integer.is_unsigned } else { allows_unsigned(ty) };
                let candidates = &[Ty::INT, Ty::UINT, Ty::LONG, Ty::ULONG, Ty::LLONG][2 * usize::from(integer.longs)..];
                let value = integer.value.into();
                let ty = candidates.iter().copied().filter(is_allowed).find(|&ty| self.types().holds(ty, value));
                self.node(Node::Constant(Constant(value)), ty.unwrap_or(Ty::ULLONG), span)
            }
            Ok(Number::Float(digits, suffix)) => {
                let ty = match suffix {
                    FloatSuffix::None => Ty::DOUBLE,
                    FloatSuffix::Float => Ty::FLOAT,
                    FloatSuffix::Long => Ty::LDOUBLE,
                };
                match fold::parse_float(self.types().scalar(ty), digits) {
                    Some(bits) => self.node(Node::Constant(Constant(bits as i128)), ty, span),
                    None => self.error(span, "invalid floating constant"),
                }
            }
            Err(message) => self.error(span, message),
        }
    }

    pub(super) fn character(&mut self, token: Token, span: Span) -> ExprId {
        let (value, encoding) = literal::character(&mut self.session, token);
        let ty = match encoding {
            Encoding::Plain => Ty::INT,
            Encoding::Utf8 => Ty::UCHAR,
            _ => self.unit_type(encoding),
        };
        self.integer(value.into(), ty, span)
    }

    fn unit_type(&self, encoding: Encoding) -> Ty {
        match encoding {
            Encoding::Utf8 if self.session.options.standard.edition == Edition::C23 => Ty::UCHAR,
            Encoding::Plain | Encoding::Utf8 => Ty::CHAR,
            Encoding::Utf16 => Ty::USHORT,
            Encoding::Utf32 if self.types().target.os == minicc_ir::target::Os::BareMetal => Ty::ULONG,
            Encoding::Utf32 | Encoding::Wide => Ty::UINT,
        }
    }

    pub(super) fn string(&mut self, tokens: &[Token], span: Span) -> ExprId {
        let encodings = tokens.iter().map(|token| Encoding::of(self.session.symbols.bytes(token.symbol)));
        let mut prefixed = encodings.filter(|&encoding| encoding != Encoding::Plain);
        let encoding = prefixed.next().unwrap_or(Encoding::Plain);
        if prefixed.any(|other| other != encoding) {
            return self.error(span, "string literals with different prefixes cannot be joined");
        }
        let mut bytes = Vec::new();
        tokens.iter().for_each(|&token| literal::decode(&mut self.session, token, encoding, &mut bytes));
        let id = self.string_entity(bytes, self.unit_type(encoding), span);
        self.entity(id, span)
    }

    /// A string literal of `bytes` and a terminator.
    pub(super) fn string_entity(&mut self, mut bytes: Vec<u8>, unit: Ty, span: Span) -> EntityId {
        let unit_bytes = self.types().size(unit).unwrap_or(1);
        bytes.resize(bytes.len() + unit_bytes as usize, 0);
        let size = bytes.len() as u64;
        let ty = self.unit.types.array_of(unit, Length::Fixed(size / unit_bytes));
        let id = self.new_entity(Name { symbol: sym::EMPTY, span }, ty, Linkage::String);
        self.unit.entities[id].definition = Definition::Data(Box::new(Image { size, bytes, addresses: Vec::new() }));
        id
    }

    /// The bytes of adjacent string literals that are text for the compiler itself.
    pub(super) fn narrow_string(&mut self, tokens: &[Token]) -> Vec<u8> {
        tokens.iter().flat_map(|&token| literal::string_bytes(&mut self.session, token)).collect()
    }

    pub(super) fn function_name(&mut self, span: Span) -> ExprId {
        let function = self.function.as_ref().map(|function| (self.unit.entities[function.entity].name, function.name));
        let id = function.and_then(|function| function.1).unwrap_or_else(|| {
            let text = self.session.symbols.bytes(function.map_or(sym::EMPTY, |function| function.0)).to_vec();
            self.string_entity(text, Ty::CHAR.with(Qualifiers::CONST), span)
        });
        if let Some(function) = &mut self.function {
            function.name = Some(id);
        }
        self.entity(id, span)
    }
}
