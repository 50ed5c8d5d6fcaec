//! Declarations, initializers and function definitions (C11 6.7, 6.7.9 and 6.9).

use super::declarator::Naming;
use super::{Parsed, Parser, Wanted};
use crate::attribute::AttributeKind;
use crate::syntax::*;
use crate::token::Kind;

impl Parser<'_, '_> {
    pub(super) fn external(&mut self) -> Parsed<External> {
        match self.kind {
            Kind::StaticAssert => self.static_assert().map(External::StaticAssert),
            Kind::Asm => {
                self.advance();
                let text = self.parenthesised(Self::strings)?;
                self.expect(Kind::Semicolon).map(|()| External::Asm(text))
            }
            _ => self.declaration_or_function(),
        }
    }

    pub(super) fn static_assert(&mut self) -> Parsed<Box<StaticAssert>> {
        self.advance();
        let (condition, message) =
            self.parenthesised(|this| Ok((this.assignment()?, this.after(Kind::Comma, Self::strings)?)))?;
        self.expect(Kind::Semicolon).map(|()| Box::new(StaticAssert { condition, message }))
    }

    pub(super) fn declaration_or_function(&mut self) -> Parsed<External> {
        let start = self.at;
        let head = self.declaration_head()?;
        if self.kind == Kind::LeftBrace || self.starts_specifiers(self.token(self.at)) {
            return self.scoped(|this| this.function(start, head)).map(External::Function);
        }
        self.finish_declaration(head).map(External::Declaration)
    }

    pub(super) fn declaration(&mut self) -> Parsed<Box<Declaration>> {
        let head = self.declaration_head()?;
        self.finish_declaration(head)
    }

    /// The specifiers, which old code may leave out, and the first declarator if there is one.
    fn declaration_head(&mut self) -> Parsed<Box<Declaration>> {
        let start = self.at;
        let mut specifiers = match self.kind {
            _ if self.starts_specifiers(self.token(start)) => self.specifiers()?,
            Kind::Identifier | Kind::LeftParen | Kind::Star => {
                Box::new(Specifiers { span: self.token(start).span, ..Specifiers::default() })
            }
            _ => return self.fail(Wanted::Declaration),
        };
        let middle = self.at;
        let first = if self.kind == Kind::Semicolon { None } else { Some(self.labelled_declarator()?) };
        specifiers.attributes = self.claim(start, middle);
        let visibility = self.stream.pragmas.visibility.at(start);
        let mut declaration = Box::new(Declaration { specifiers, declarators: Default::default(), visibility });
        if let Some(first) = first {
            self.add_declarator(&mut declaration, middle + 1, first);
        }
        Ok(declaration)
    }

    fn finish_declaration(&mut self, mut declaration: Box<Declaration>) -> Parsed<Box<Declaration>> {
        while let Some(last) = declaration.declarators.last_mut() {
            last.1 = self.after(Kind::Assign, Self::initializer)?;
            if !self.eat(Kind::Comma) {
                break;
            }
            let (start, next) = (self.at, self.labelled_declarator()?);
            self.add_declarator(&mut declaration, start, next);
        }
        self.expect(Kind::Semicolon).map(|()| declaration)
    }

    fn labelled_declarator(&mut self) -> Parsed<Box<Declarator>> {
        let mut declarator = self.declarator(Naming::Named)?;
        declarator.asm_label = self.after(Kind::Asm, |this| this.parenthesised(Self::strings))?;
        Ok(declarator)
    }

    /// Gives the declarator the attributes from `start` on, and brings its name into scope.
    fn add_declarator(&mut self, declaration: &mut Declaration, start: u32, mut declarator: Box<Declarator>) {
        declarator.attributes = self.claim(start, self.end);
        if declarator.derivations.iter().skip(1).any(|derivation| matches!(derivation, Derivation::Function(_))) {
            // These may be meant for the function that the result points to.
            use AttributeKind::{Const, Malloc, NoReturn, Pure};
            declarator.attributes.retain(|attribute| !matches!(attribute.kind, Const | Malloc | NoReturn | Pure));
        }
        self.declare(declarator.name, declaration.specifiers.storage.contains(Storage::TYPEDEF));
        declaration.declarators.push((declarator, None));
    }

    fn function(&mut self, start: u32, head: Box<Declaration>) -> Parsed<Box<FunctionDefinition>> {
        let has_body = self.kind == Kind::LeftBrace;
        match head.declarators[0].0.derivations.first() {
            Some(Derivation::Function(Parameters::Prototype { list, .. })) if has_body => {
                list.iter().for_each(|parameter| self.declare(parameter.declarator.name, false));
            }
            Some(Derivation::Function(Parameters::Names(names))) if has_body || !names.is_empty() => {}
            _ => return self.fail(Wanted::Punctuator(Kind::Semicolon)),
        }
        let mut old_style_parameters = Vec::new();
        while self.starts_specifiers(self.token(self.at)) {
            old_style_parameters.push(*self.declaration()?);
        }
        let body = self.block()?;

        let pragmas = &self.stream.pragmas;
        let bans = &pragmas.local_contract_bans;
        let is_banned = bans.get(bans.partition_point(|&ban| ban < start)).is_some_and(|&ban| ban < self.end);
        let contracts = if is_banned { Some(false) } else { pragmas.contract.at(start) };
        Ok(Box::new(FunctionDefinition { head, old_style_parameters, body, contracts }))
    }

    pub(super) fn initializer(&mut self) -> Parsed<Initializer> {
        let start = self.at;
        if !self.eat(Kind::LeftBrace) {
            return self.assignment().map(Initializer::Expr);
        }
        let items = if self.eat(Kind::RightBrace) { Vec::new() } else { self.list_to_brace(Self::initializer_item)? };
        Ok(Initializer::List(items, self.span_from(start)))
    }

    fn initializer_item(&mut self) -> Parsed<InitializerItem> {
        if self.eat(Kind::Numbers) {
            let value = Initializer::Numbers(self.stream.numbers.at(self.end - 1));
            return Ok(InitializerItem { designators: Box::default(), value });
        }
        let mut designators = self.designators(Vec::new())?;
        // GNU C before C99 wrote `name: value` and `[index] value`.
        match designators[..] {
            [] if self.is_at_label() => {
                designators.push(Designator::Member(self.name()?));
                self.advance();
            }
            [] => {}
            [Designator::Index(..)] => _ = self.eat(Kind::Assign),
            _ => self.expect(Kind::Assign)?,
        }
        Ok(InitializerItem { designators: designators.into(), value: self.initializer()? })
    }

    /// `path`, with the designators that come next.
    pub(super) fn designators(&mut self, mut path: Vec<Designator>) -> Parsed<Vec<Designator>> {
        loop {
            if self.eat(Kind::Dot) {
                path.push(Designator::Member(self.name()?));
            } else if self.eat(Kind::LeftBracket) {
                path.push(Designator::Index(self.assignment()?, self.after(Kind::Ellipsis, Self::assignment)?));
                self.expect(Kind::RightBracket)?;
            } else {
                return Ok(path);
            }
        }
    }
}
