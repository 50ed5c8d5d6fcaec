//! Declaration specifiers, with the bodies of records and enumerations (C11 6.7.1 to 6.7.5).

use super::declarator::Naming;
use super::{Parsed, Parser, Wanted};
use crate::symbol::{Symbol, sym};
use crate::syntax::*;
use crate::token::{Kind, Token};
use crate::types::Qualifiers;

pub fn qualifier(keyword: Symbol) -> Qualifiers {
    match keyword {
        sym::CONST => Qualifiers::CONST,
        sym::VOLATILE => Qualifiers::VOLATILE,
        sym::RESTRICT => Qualifiers::RESTRICT,
        sym::ATOMIC => Qualifiers::ATOMIC,
        _ => Qualifiers::empty(),
    }
}

fn storage(keyword: Symbol) -> Storage {
    match keyword {
        sym::TYPEDEF => Storage::TYPEDEF,
        sym::EXTERN => Storage::EXTERN,
        sym::STATIC => Storage::STATIC,
        sym::AUTO => Storage::AUTO,
        sym::REGISTER => Storage::REGISTER,
        sym::THREAD_LOCAL => Storage::THREAD_LOCAL,
        sym::INLINE => Storage::INLINE,
        _ => Storage::NORETURN,
    }
}

fn type_word(keyword: Symbol) -> TypeWords {
    match keyword {
        sym::VOID => TypeWords::VOID,
        sym::BOOL => TypeWords::BOOL,
        sym::CHAR => TypeWords::CHAR,
        sym::SHORT => TypeWords::SHORT,
        sym::INT => TypeWords::INT,
        sym::LONG => TypeWords::LONG,
        sym::INT128 => TypeWords::INT128,
        sym::FLOAT => TypeWords::FLOAT,
        sym::DOUBLE => TypeWords::DOUBLE,
        sym::SIGNED => TypeWords::SIGNED,
        sym::UNSIGNED => TypeWords::UNSIGNED,
        sym::COMPLEX => TypeWords::COMPLEX,
        _ => TypeWords::AUTO_TYPE,
    }
}

impl Specifiers {
    fn has_type(&self) -> bool {
        self.named.is_some() || !self.words.is_empty()
    }

    /// This and the next two give whether the specifier conflicts with those before it.
    fn add_named(&mut self, named: NamedType) -> bool {
        self.named.replace(named).is_some() || !self.words.is_empty()
    }

    fn add_word(&mut self, word: TypeWords) -> bool {
        let word = if self.words & word == TypeWords::LONG { TypeWords::SECOND_LONG } else { word };
        let conflicts = self.words.contains(word) || self.named.is_some();
        self.words |= word;
        conflicts
    }

    fn add_storage(&mut self, storage: Storage) -> bool {
        self.storage |= storage;
        (self.storage & Storage::CLASSES).bits().count_ones() > 1
    }
}

impl Parser<'_, '_> {
    #[inline]
    pub(super) fn starts_specifiers(&self, token: &Token) -> bool {
        use Kind::*;
        match token.kind {
            Identifier => !self.is_variable_name(token),
            kind => matches!(kind, Qualifier | Storage | TypeWord | Alignas | Record | Enum | Typeof),
        }
    }

    /// One or more, with no attributes yet. A typedef name counts as a specifier only until the type is known.
    pub(super) fn specifiers(&mut self) -> Parsed<Box<Specifiers>> {
        let first = self.at;
        let mut all = Box::<Specifiers>::default();
        loop {
            let (start, token) = (self.at, self.token(self.at));
            let conflicts = match self.kind {
                Kind::TypeWord => all.add_word(type_word(self.advance().symbol)),
                Kind::Storage => all.add_storage(storage(self.advance().symbol)),
                Kind::Qualifier if token.symbol != sym::ATOMIC || self.second().kind != Kind::LeftParen => {
                    all.qualifiers |= qualifier(self.advance().symbol);
                    false
                }
                Kind::Identifier if !all.has_type() && !self.is_variable_name(token) => {
                    all.add_named(NamedType::Typedef(self.name()?))
                }
                Kind::Record | Kind::Enum | Kind::Typeof | Kind::Qualifier => all.add_named(self.named_type()?),
                Kind::Alignas => {
                    self.advance();
                    all.alignments.push(self.parenthesised(Self::type_or_expression)?);
                    false
                }
                _ if start == first => return self.fail(Wanted::Type),
                _ => break,
            };
            if conflicts {
                all.conflict.get_or_insert(self.span_from(start));
            }
        }
        all.span = self.span_from(first);
        Ok(all)
    }

    #[inline(never)]
    fn named_type(&mut self) -> Parsed<NamedType> {
        match self.kind {
            Kind::Record => self.tagged(Self::members).map(NamedType::Record),
            Kind::Enum => self.tagged(|this| this.list_to_brace(Self::enumerator)).map(NamedType::Enum),
            _ => match self.advance().symbol {
                sym::ATOMIC => self.parenthesised(Self::type_name).map(NamedType::Atomic),
                keyword => {
                    let operand = self.parenthesised(Self::type_or_expression)?;
                    Ok(NamedType::Typeof { operand, is_unqualified: keyword == sym::TYPEOF_UNQUAL })
                }
            },
        }
    }

    fn type_or_expression(&mut self) -> Parsed<TypeOrExpr> {
        match self.starts_specifiers(self.token(self.at)) {
            true => self.type_name().map(TypeOrExpr::Type),
            false => self.expression().map(TypeOrExpr::Expr),
        }
    }

    /// `items` reads from after the `{` to after the `}`.
    fn tagged<Item>(&mut self, items: impl FnOnce(&mut Self) -> Parsed<Vec<Item>>) -> Parsed<Box<Tagged<Item>>> {
        let (start, &Token { symbol, span, .. }) = (self.at, self.advance());
        let tag = if self.kind == Kind::Identifier { Some(self.name()?) } else { None };
        // Otherwise the colon is that of a bit-field or of `_Generic`.
        let is_based = symbol == sym::ENUM && self.kind == Kind::Colon && self.starts_specifiers(self.second());
        let underlying = if is_based { self.after(Kind::Colon, |this| this.below(Self::specifiers))? } else { None };
        let body = self.after(Kind::LeftBrace, items)?;
        if tag.is_none() && body.is_none() {
            return self.fail(Wanted::Name);
        }
        // An attribute after the closing brace belongs to the type, and one after a mere tag to the declaration.
        let attributes = self.claim(start + 1, self.end - u32::from(body.is_none()));
        let (keyword, pack) = (Name { symbol, span }, self.stream.pragmas.pack.at(self.end - 1));
        Ok(Box::new(Tagged { keyword, tag, underlying, body, attributes, pack }))
    }

    fn members(&mut self) -> Parsed<Vec<Member>> {
        let mut members = Vec::new();
        while !self.ends_braces()? {
            match self.kind {
                Kind::Semicolon => _ = self.advance(),
                Kind::StaticAssert => members.push(Member::StaticAssert(self.static_assert()?)),
                _ => members.push(self.fields()?),
            }
        }
        Ok(members)
    }

    fn fields(&mut self) -> Parsed<Member> {
        let start = self.at;
        let mut specifiers = self.specifiers()?;
        if !specifiers.has_type() {
            return self.fail(Wanted::Type);
        }
        let end = self.end;
        let fields = self.up_to(Kind::Semicolon, |this| this.list(Self::field))?;
        specifiers.attributes = self.claim(start, end);
        Ok(Member::Fields(specifiers, fields.unwrap_or_default()))
    }

    fn field(&mut self) -> Parsed<(Box<Declarator>, Option<Expr>)> {
        // What stands before the first declarator belongs to the specifiers.
        let start = self.at + u32::from(self.token(self.end - 1).kind != Kind::Comma);
        let mut declarator = if self.kind == Kind::Colon { Box::default() } else { self.declarator(Naming::Named)? };
        let width = self.after(Kind::Colon, Self::assignment)?;
        declarator.attributes = self.claim(start, self.end);
        Ok((declarator, width))
    }

    fn enumerator(&mut self) -> Parsed<Enumerator> {
        let (start, name) = (self.at, self.name()?);
        let value = self.after(Kind::Assign, Self::assignment)?;
        self.claim(start, self.end);
        self.declare(Some(name), false);
        Ok(Enumerator { name, value })
    }
}
