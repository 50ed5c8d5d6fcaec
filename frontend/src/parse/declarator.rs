//! Declarators, parameters and type names (C11 6.7.6 and 6.7.7).

use super::specifier::qualifier;
use super::{Parsed, Parser, Wanted};
use crate::symbol::sym;
use crate::syntax::{Array, Declarator, Derivation, Parameter, Parameters, TypeName};
use crate::token::Kind;
use crate::types::Qualifiers;

/// Whether a declarator has a name.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    Named,
    Abstract,
    Either,
}

impl Parser<'_, '_> {
    pub(super) fn type_name(&mut self) -> Parsed<TypeName> {
        self.parameter(Naming::Abstract).map(Box::new)
    }

    fn parameter(&mut self, naming: Naming) -> Parsed<Parameter> {
        let start = self.at;
        let (mut specifiers, declarator) = (self.specifiers()?, self.declarator(naming)?);
        specifiers.attributes = self.claim(start, self.end);
        Ok(Parameter { specifiers, declarator, span: self.span_from(start) })
    }

    /// With no attributes or label yet.
    pub(super) fn declarator(&mut self, naming: Naming) -> Parsed<Box<Declarator>> {
        let mut declarator = Box::default();
        self.derive(naming, &mut declarator)?;
        Ok(declarator)
    }

    fn derive(&mut self, naming: Naming, into: &mut Declarator) -> Parsed<()> {
        match self.kind {
            Kind::Star => {
                self.advance();
                let mut qualifiers = Qualifiers::empty();
                while self.kind == Kind::Qualifier {
                    qualifiers |= qualifier(self.advance().symbol);
                }
                self.below(|this| this.derive(naming, into))?;
                into.derivations.push(Derivation::Pointer(qualifiers));
                return Ok(());
            }
            Kind::Identifier if naming != Naming::Abstract => into.name = Some(self.name()?),
            Kind::LeftParen if self.opens_declarator(naming) => self.parenthesised(|this| this.derive(naming, into))?,
            _ if naming == Naming::Named => return self.fail(Wanted::Name),
            _ => {}
        }
        loop {
            let derivation = match self.kind {
                Kind::LeftBracket => Derivation::Array(self.array()?),
                Kind::LeftParen => {
                    Derivation::Function(self.parenthesised(|this| this.parameters(into.name.is_some()))?)
                }
                _ => return Ok(()),
            };
            into.derivations.push(derivation);
        }
    }

    /// Whether the `(` that comes next encloses a declarator, and not parameters (C11 6.7.6.3p11).
    fn opens_declarator(&self, naming: Naming) -> bool {
        naming == Naming::Named
            || matches!(self.second().kind, Kind::Star | Kind::LeftParen | Kind::LeftBracket)
            || (naming == Naming::Either && self.is_variable_name(self.second()))
    }

    fn array(&mut self) -> Parsed<Array> {
        self.advance();
        let (mut qualifiers, mut is_static) = (Qualifiers::empty(), false);
        while self.kind == Kind::Qualifier || (self.kind == Kind::Storage && self.token(self.at).symbol == sym::STATIC)
        {
            is_static |= self.kind == Kind::Storage;
            qualifiers |= qualifier(self.advance().symbol);
        }
        let is_unspecified =
            self.kind == Kind::Star && self.second().kind == Kind::RightBracket && self.eat(Kind::Star);
        Ok(Array { length: self.up_to(Kind::RightBracket, Self::assignment)?, qualifiers, is_static, is_unspecified })
    }

    fn parameters(&mut self, may_be_names: bool) -> Parsed<Parameters> {
        if self.kind == Kind::RightParen {
            return Ok(Parameters::Names(Vec::new()));
        }
        if may_be_names && self.is_variable_name(self.token(self.at)) {
            let name = |this: &mut Self| match this.is_variable_name(this.token(this.at)) {
                true => this.name(),
                false => this.fail(Wanted::Name),
            };
            return self.list(name).map(Parameters::Names);
        }
        self.scoped(Self::prototype)
    }

    fn prototype(&mut self) -> Parsed<Parameters> {
        let mut list = Vec::with_capacity(4);
        let is_variadic = loop {
            if self.eat(Kind::Ellipsis) {
                break true;
            }
            let parameter = self.parameter(Naming::Either)?;
            self.declare(parameter.declarator.name, false);
            list.push(parameter);
            if !self.eat(Kind::Comma) {
                break false;
            }
        };

        Ok(Parameters::Prototype { list, is_variadic })
    }
}
