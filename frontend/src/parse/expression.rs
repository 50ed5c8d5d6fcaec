//! Expressions (C11 6.5).

use minicc_ir::Span;

use super::{Parsed, Parser, Wanted};
use crate::syntax::{Designator, Expr, ExprKind, ExprNode, TypeName, TypeOrExpr};
use crate::token::{Kind, Token};

const ASSIGNMENT: u8 = 1;
const CONDITIONAL: u8 = 2;

#[inline]
fn node(kind: ExprKind, span: Span) -> Expr {
    Box::new(ExprNode { kind, span, is_parenthesised: false })
}

impl Parser<'_, '_> {
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        let height = self.height;
        let mut left = self.assignment()?;
        while self.eat(Kind::Comma) {
            self.grow()?;
            let right = self.assignment()?;
            let span = left.span.to(right.span);
            left = node(ExprKind::Binary(Kind::Comma, left, right), span);
        }
        self.height = height;
        Ok(left)
    }

    /// An expression with no comma operator. The checker refuses an assignment where a constant is needed.
    pub(super) fn assignment(&mut self) -> Parsed<Expr> {
        self.binary(ASSIGNMENT)
    }

    /// An expression whose operators bind at least as tightly as `least`.
    fn binary(&mut self, least: u8) -> Parsed<Expr> {
        let height = self.height;
        let mut left = self.operand()?;
        while let Some(precedence) = self.kind.precedence().filter(|&own| own >= least) {
            self.grow()?;
            let operator = self.advance().kind;
            let middle = if operator == Kind::Question { self.up_to(Kind::Colon, Self::expression)? } else { None };
            let is_left_associative = precedence > CONDITIONAL;
            let right = self.binary(precedence + u8::from(is_left_associative))?;
            let span = left.span.to(right.span);
            left = match operator {
                Kind::Question => node(ExprKind::Conditional(left, middle, right), span),
                _ => node(ExprKind::Binary(operator, left, right), span),
            };
        }
        self.height = height;
        Ok(left)
    }

    /// The expression that is just the next token.
    #[inline]
    pub(super) fn leaf(&mut self, kind: impl FnOnce(&Token) -> ExprKind) -> Expr {
        let token = self.advance();
        node(kind(token), token.span)
    }

    /// A cast, unary or postfix expression.
    fn operand(&mut self) -> Parsed<Expr> {
        use Kind::*;
        let start = self.at;
        let primary = match self.kind {
            Identifier if self.is_variable_name(self.token(start)) => self.leaf(|name| ExprKind::Name(name.symbol)),
            Number => self.leaf(|number| ExprKind::Number(number.symbol)),
            Character => self.leaf(|&character| ExprKind::Character(character)),
            LeftParen if self.starts_specifiers(self.second()) => {
                let ty = self.parenthesised(Self::type_name)?;
                if self.kind == LeftBrace {
                    return self.compound_literal(start, ty);
                }
                let operand = self.below(Self::operand)?;
                return Ok(node(ExprKind::Cast(ty, operand), self.span_from(start)));
            }
            LeftParen if self.second().kind != LeftBrace => {
                let mut inner = self.parenthesised(Self::expression)?;
                (inner.span, inner.is_parenthesised) = (self.span_from(start), true);
                inner
            }
            PlusPlus | MinusMinus | Amp | Star | Plus | Minus | Tilde | Bang | PartOfComplex | Sizeof | Alignof
            | AmpAmp => return Ok(node(self.below(Self::prefixed)?, self.span_from(start))),
            _ => node(self.rare_primary()?, self.span_from(start)),
        };
        self.postfix(start, primary)
    }

    fn prefixed(&mut self) -> Parsed<ExprKind> {
        Ok(match self.advance().kind {
            Kind::Sizeof => ExprKind::Sizeof(self.measured()?),
            Kind::Alignof => ExprKind::Alignof(self.measured()?),
            Kind::AmpAmp => ExprKind::LabelAddress(self.name()?),
            operator => ExprKind::Prefix(operator, self.operand()?),
        })
    }

    /// The operand of `sizeof` or `_Alignof`.
    fn measured(&mut self) -> Parsed<TypeOrExpr> {
        let start = self.at;
        if self.kind != Kind::LeftParen || !self.starts_specifiers(self.second()) {
            return self.operand().map(TypeOrExpr::Expr);
        }
        let ty = self.parenthesised(Self::type_name)?;
        match self.kind {
            Kind::LeftBrace => self.compound_literal(start, ty).map(TypeOrExpr::Expr),
            _ => Ok(TypeOrExpr::Type(ty)),
        }
    }

    /// Goes on after the `)` of the type, through any postfix operators.
    fn compound_literal(&mut self, start: u32, ty: TypeName) -> Parsed<Expr> {
        let literal = ExprKind::CompoundLiteral(ty, Box::new(self.initializer()?));
        self.postfix(start, node(literal, self.span_from(start)))
    }

    #[inline(never)]
    fn rare_primary(&mut self) -> Parsed<ExprKind> {
        match self.kind {
            Kind::String => self.strings().map(ExprKind::Strings),
            Kind::LeftParen => self.parenthesised(Self::block).map(ExprKind::Statements),
            Kind::Generic => {
                let (control, list) = self.two_operands(Self::assignment, |this| this.list(Self::association))?;
                Ok(ExprKind::Generic(control, list.into()))
            }
            Kind::VaArg => {
                self.two_operands(Self::assignment, Self::type_name).map(|(list, ty)| ExprKind::VaArg(list, ty))
            }
            Kind::Offsetof => {
                let (ty, path) = self.two_operands(Self::type_name, |this| {
                    let first = Designator::Member(this.name()?);
                    this.designators(vec![first])
                })?;
                Ok(ExprKind::Offsetof(ty, path.into()))
            }
            Kind::TypesCompatible => {
                self.two_operands(Self::type_name, Self::type_name).map(|(a, b)| ExprKind::TypesCompatible(a, b))
            }
            _ => self.fail(Wanted::Expression),
        }
    }

    /// `KEYWORD(first, second)`
    fn two_operands<A, B>(
        &mut self,
        first: impl FnOnce(&mut Self) -> Parsed<A>,
        second: impl FnOnce(&mut Self) -> Parsed<B>,
    ) -> Parsed<(A, B)> {
        self.advance();
        self.parenthesised(|this| {
            let first = first(this)?;
            this.expect(Kind::Comma)?;
            Ok((first, second(this)?))
        })
    }

    fn association(&mut self) -> Parsed<(Option<TypeName>, Expr)> {
        let ty = if self.eat(Kind::Default) { None } else { Some(self.type_name()?) };
        self.expect(Kind::Colon)?;
        Ok((ty, self.assignment()?))
    }

    #[inline]
    fn postfix(&mut self, start: u32, mut base: Expr) -> Parsed<Expr> {
        use Kind::*;
        let height = self.height;
        while matches!(self.kind, LeftBracket | LeftParen | Dot | Arrow | PlusPlus | MinusMinus) {
            self.grow()?;
            let kind = match self.advance().kind {
                LeftBracket => {
                    let index = self.expression()?;
                    self.expect(RightBracket)?;
                    ExprKind::Index(base, index)
                }
                LeftParen => {
                    let arguments = self.up_to(RightParen, |this| this.list(Self::assignment))?;
                    ExprKind::Call(base, arguments.unwrap_or_default())
                }
                operator @ (Dot | Arrow) => ExprKind::Member { base, name: self.name()?, is_arrow: operator == Arrow },
                operator => ExprKind::Postfix(operator, base),
            };
            base = node(kind, self.span_from(start));
        }
        self.height = height;
        Ok(base)
    }
}
