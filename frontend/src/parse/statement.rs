//! Statements (C11 6.8), with those of GNU C.

use super::{Parsed, Parser, Wanted};
use crate::symbol::sym;
use crate::syntax::{Asm, AsmOperand, External, Stmt, StmtKind, StmtNode};
use crate::token::Kind;

impl Parser<'_, '_> {
    /// The statement that `read` tells the kind of.
    #[inline]
    fn spanned(&mut self, read: impl FnOnce(&mut Self) -> Parsed<StmtKind>) -> Parsed<Stmt> {
        let start = self.at;
        Ok(Box::new(StmtNode { kind: read(self)?, span: self.span_from(start) }))
    }

    pub(super) fn block(&mut self) -> Parsed<Stmt> {
        self.scoped(|this| this.spanned(Self::block_items))
    }

    fn block_items(&mut self) -> Parsed<StmtKind> {
        let (start, mut items) = (self.at, Vec::new());
        self.expect(Kind::LeftBrace)?;
        while !self.ends_braces()? {
            items.push(self.spanned(Self::block_item)?);
        }
        self.claim(start + 1, self.end - 1);

        Ok(StmtKind::Block(items))
    }

    fn block_item(&mut self) -> Parsed<StmtKind> {
        match self.kind {
            _ if self.starts_label() => self.label(),
            _ if self.starts_specifiers(self.token(self.at)) => Ok(match self.declaration_or_function()? {
                External::Declaration(declaration) => StmtKind::Declaration(declaration),
                External::Function(nested) if let Some(name) = nested.head.declarators[0].0.name => {
                    StmtKind::NestedFunction(name)
                }
                _ => StmtKind::Empty,
            }),
            Kind::StaticAssert => self.static_assert().map(StmtKind::StaticAssert),
            Kind::Label => {
                self.advance();
                let names = self.list(Self::name)?;
                self.expect(Kind::Semicolon).map(|()| StmtKind::LocalLabels(names))
            }
            _ => self.unlabelled(),
        }
    }

    fn starts_label(&self) -> bool {
        matches!(self.kind, Kind::Case | Kind::Default) || self.is_at_label()
    }

    fn label(&mut self) -> Parsed<StmtKind> {
        let start = self.at;
        if self.kind == Kind::Identifier {
            let name = self.name()?;
            self.advance();
            return Ok(StmtKind::Label { name, may_be_unused: self.is_marked_unused(start) });
        }
        let label = match self.advance().kind {
            Kind::Case => StmtKind::Case(self.assignment()?, self.after(Kind::Ellipsis, Self::assignment)?),
            _ => StmtKind::Default,
        };
        self.expect(Kind::Colon).map(|()| label)
    }

    /// Part of another statement, and so a scope of its own, but no declaration or mere label (C11 6.8.4p3).
    fn statement(&mut self) -> Parsed<Stmt> {
        let kind = |this: &mut Self| match this.starts_label() {
            true => Ok(StmtKind::Labelled(this.spanned(Self::label)?, this.statement()?)),
            false => this.unlabelled(),
        };
        self.below(|this| this.scoped(|this| this.spanned(kind)))
    }

    fn unlabelled(&mut self) -> Parsed<StmtKind> {
        use Kind::*;
        match self.kind {
            LeftBrace => self.scoped(Self::block_items),
            If | Switch | While | For => self.scoped(Self::compound),
            Do => self.scoped(Self::do_loop),
            _ => {
                let kind = self.simple()?;
                self.expect(Semicolon).map(|()| kind)
            }
        }
    }

    /// One that ends in another statement.
    fn compound(&mut self) -> Parsed<StmtKind> {
        let keyword = self.advance().kind;
        if keyword == Kind::For {
            return self.for_loop();
        }
        let (value, body) = (self.parenthesised(Self::expression)?, self.statement()?);
        Ok(match keyword {
            Kind::If => StmtKind::If(value, body, self.after(Kind::Else, Self::statement)?),
            Kind::Switch => StmtKind::Switch(value, body),
            _ => StmtKind::For { init: None, condition: Some(value), step: None, body },
        })
    }

    fn do_loop(&mut self) -> Parsed<StmtKind> {
        self.advance();
        let body = self.statement()?;
        if !self.eat(Kind::While) {
            return self.fail(Wanted::While);
        }
        let condition = self.parenthesised(Self::expression)?;
        self.expect(Kind::Semicolon).map(|()| StmtKind::DoWhile(body, condition))
    }

    fn for_loop(&mut self) -> Parsed<StmtKind> {
        self.expect(Kind::LeftParen)?;
        let init = if self.eat(Kind::Semicolon) { None } else { Some(self.spanned(Self::for_clause)?) };
        let condition = self.up_to(Kind::Semicolon, Self::expression)?;
        let (step, body) = (self.up_to(Kind::RightParen, Self::expression)?, self.statement()?);

        Ok(StmtKind::For { init, condition, step, body })
    }

    fn for_clause(&mut self) -> Parsed<StmtKind> {
        if self.starts_specifiers(self.token(self.at)) {
            return self.declaration().map(StmtKind::Declaration);
        }
        let value = self.expression()?;
        self.expect(Kind::Semicolon).map(|()| StmtKind::Expr(value))
    }

    /// One that ends in a `;`, up to that.
    fn simple(&mut self) -> Parsed<StmtKind> {
        let start = self.at;
        match self.kind {
            Kind::Semicolon => return Ok(StmtKind::Empty),
            Kind::Goto | Kind::Continue | Kind::Break | Kind::Return | Kind::Asm => {}
            _ => {
                let value = self.expression().map(StmtKind::Expr);
                return if self.at == start && self.wanted.is_some() { self.fail(Wanted::Statement) } else { value };
            }
        }
        Ok(match self.advance().kind {
            Kind::Goto if self.eat(Kind::Star) => StmtKind::ComputedGoto(self.expression()?),
            Kind::Goto => StmtKind::Goto(self.name()?),
            Kind::Continue => StmtKind::Continue,
            Kind::Break => StmtKind::Break,
            Kind::Return if matches!(self.kind, Kind::Semicolon | Kind::RightBrace) => StmtKind::Return(None),
            Kind::Return => StmtKind::Return(Some(self.expression()?)),
            _ => StmtKind::Asm(self.asm()?),
        })
    }

    #[inline(never)]
    fn asm(&mut self) -> Parsed<Box<Asm>> {
        let (mut is_volatile, mut is_goto) = (false, false);
        while matches!(self.kind, Kind::Qualifier | Kind::Storage | Kind::Goto) {
            let word = self.advance().symbol;
            is_volatile |= word == sym::VOLATILE;
            is_goto |= word == sym::GOTO;
        }
        self.parenthesised(|this| {
            let (template, mut sections) = (this.strings()?, Vec::new());
            while this.eat(Kind::Colon) {
                let is_empty = matches!(this.kind, Kind::Colon | Kind::RightParen);
                sections.push(if is_empty { Vec::new() } else { this.list(Self::asm_operand)? });
            }
            Ok(Box::new(Asm { is_volatile, is_goto, template, sections }))
        })
    }

    fn asm_operand(&mut self) -> Parsed<AsmOperand> {
        // A label of `asm goto`.
        if self.eat(Kind::Identifier) {
            return Ok(AsmOperand::default());
        }
        let name = self.after(Kind::LeftBracket, Self::name)?;
        if name.is_some() {
            self.expect(Kind::RightBracket)?;
        }
        let constraint = self.strings()?;
        let value = if self.kind == Kind::LeftParen { Some(self.parenthesised(Self::expression)?) } else { None };
        Ok(AsmOperand { name, constraint, value })
    }
}
