//! The expressions of `#if` (C11 6.10.1).

use minicc_ir::Span;
use minicc_ir::diagnostic::Warning;

use super::Preprocessor;
use crate::Edition;
use crate::literal::{self, Encoding, Number};
use crate::session::{NESTING_LIMIT, Session};
use crate::symbol::sym;
use crate::token::{Kind, Token};

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    is_unsigned: bool,
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self { bits: value.into(), is_unsigned: false }
    }
}

/// In a box, which keeps results small.
type Fault = Box<(Span, String)>;

#[cold]
fn fault<T>(span: Span, message: impl Into<String>) -> Result<T, Fault> {
    Err(Box::new((span, message.into())))
}

impl Preprocessor<'_, '_> {
    pub(super) fn evaluate(&mut self, line: &[Token], directive: Span) -> bool {
        let mut tokens = self.take_buffer();
        self.work = 0;
        self.push_alone(line);
        self.read_pushed(|this| {
            while tokens.last().is_none_or(|last| last.kind != Kind::End) {
                let token = this.next();
                tokens.push(if token.is_word(sym::DEFINED) { this.defined(token) } else { token });
            }
        });
        let mut evaluator = Evaluator { session: self.session, tokens: &tokens, depth: 0 };
        let result = evaluator.list(true).and_then(|value| evaluator.expect(Kind::End, "an operator").map(|()| value));
        self.return_buffer(tokens);
        match result {
            Ok(value) => return value.bits != 0,
            Err(_) if self.is_stopped => {}
            Err(fault) => self.session.error(if fault.0.is_none() { directive } else { fault.0 }, fault.1),
        }
        false
    }

    /// Reads the operand of `defined`, and gives the answer as a number.
    fn defined(&mut self, keyword: Token) -> Token {
        let has_parens = self.next_is_left_paren();
        let name = self.next_unexpanded();
        let last = if has_parens && name.kind == Kind::Identifier { self.next_unexpanded() } else { name };
        if name.kind != Kind::Identifier || (has_parens && last.kind != Kind::RightParen) {
            self.session.error(keyword.span, "'defined' takes the name of a macro, optionally in parentheses");
            self.pending.extend((last.kind == Kind::End).then_some(last));
        }
        Token::new(Kind::Number, if self.is_defined(name.symbol) { sym::ONE } else { sym::ZERO }, keyword.span)
    }
}

/// In its methods, `is_live` is false in an operand that is not evaluated.
struct Evaluator<'e, 'a> {
    session: &'e mut Session<'a>,
    /// Ends in `Kind::End`.
    tokens: &'e [Token],
    depth: usize,
}

impl Evaluator<'_, '_> {
    fn advance(&mut self) -> Token {
        let token = self.tokens[0];
        self.tokens = &self.tokens[usize::from(token.kind != Kind::End)..];
        token
    }

    fn expect(&mut self, kind: Kind, what: &str) -> Result<(), Fault> {
        let token = self.advance();
        if token.kind == kind { Ok(()) } else { fault(token.span, format!("expected {what} in the #if expression")) }
    }

    fn list(&mut self, is_live: bool) -> Result<Value, Fault> {
        loop {
            let value = self.binary(2, is_live)?;
            if self.tokens[0].kind != Kind::Comma {
                return Ok(value);
            }
            self.advance();
        }
    }

    /// An expression whose operators bind at least as tightly as `precedence`.
    fn binary(&mut self, precedence: u8, is_live: bool) -> Result<Value, Fault> {
        self.depth += 1;
        if self.depth > 4 * NESTING_LIMIT {
            return fault(self.tokens[0].span, "the #if expression is nested deeper than the limit");
        }
        let mut left = self.unary(is_live)?;
        while let Some(own) = self.tokens[0].kind.precedence().filter(|&own| own >= precedence) {
            let (operator, is_true) = (self.advance(), left.bits != 0);
            left = match operator.kind {
                Kind::Question => {
                    let then = self.list(is_live && is_true)?;
                    self.expect(Kind::Colon, "':'")?;
                    let otherwise = self.binary(own, is_live && !is_true)?;
                    let bits = if is_true { then.bits } else { otherwise.bits };
                    Value { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned }
                }
                Kind::AmpAmp => (self.binary(own + 1, is_live && is_true)?.bits != 0 && is_true).into(),
                Kind::PipePipe => (self.binary(own + 1, is_live && !is_true)?.bits != 0 || is_true).into(),
                kind => match apply(kind, left, self.binary(own + 1, is_live)?) {
                    Some(value) => value,
                    None if is_live => return fault(operator.span, "division by zero in the #if expression"),
                    None => left,
                },
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn unary(&mut self, is_live: bool) -> Result<Value, Fault> {
        let token = self.advance();
        match token.kind {
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang => {
                let value = self.binary(u8::MAX, is_live)?;
                Ok(match token.kind {
                    Kind::Minus => Value { bits: value.bits.wrapping_neg(), ..value },
                    Kind::Tilde => Value { bits: !value.bits, ..value },
                    Kind::Bang => (value.bits == 0).into(),
                    _ => value,
                })
            }
            Kind::LeftParen => {
                let value = self.list(is_live)?;
                self.expect(Kind::RightParen, "')'").map(|()| value)
            }
            // The answers of `defined`.
            Kind::Number if matches!(token.symbol, sym::ZERO | sym::ONE) => Ok((token.symbol == sym::ONE).into()),
            Kind::Number => match literal::number(self.session.symbols.bytes(token.symbol)) {
                Ok(Number::Integer(it)) => {
                    Ok(Value { bits: it.value, is_unsigned: it.is_unsigned || it.value >> 63 != 0 })
                }
                Ok(Number::Float(..)) => fault(token.span, "a floating constant cannot be used in #if"),
                Err(message) => fault(token.span, message),
            },
            Kind::Character => {
                let (value, encoding) = literal::character(self.session, token);
                let is_unsigned = encoding != Encoding::Plain || (value >= 0 && !self.session.options.signed_char);
                Ok(Value { bits: value as u64, is_unsigned })
            }
            Kind::Identifier if self.tokens[0].kind == Kind::LeftParen => fault(
                token.span,
                format!("the function-like macro '{}' is not defined", self.session.name(token.symbol)),
            ),
            Kind::Identifier => {
                if token.symbol == sym::TRUE && self.session.options.standard.edition == Edition::C23 {
                    return Ok(true.into());
                }
                if is_live && self.session.diagnostics.may_report(Warning::Undef) {
                    let message = format!("'{}' is not defined, and counts as 0", self.session.name(token.symbol));
                    self.session.warn(Warning::Undef, token.span, message);
                }
                Ok(false.into())
            }
            _ => fault(token.span, "expected a value in the #if expression"),
        }
    }
}

/// Gives nothing for a division by zero.
fn apply(operator: Kind, left: Value, right: Value) -> Option<Value> {
    let is_unsigned = left.is_unsigned || right.is_unsigned;
    let widen = |bits: u64, is_unsigned| if is_unsigned { i128::from(bits) } else { i128::from(bits as i64) };
    let (a, b) = (widen(left.bits, is_unsigned), widen(right.bits, is_unsigned));
    let result = match operator {
        Kind::Star => a.wrapping_mul(b),
        Kind::Slash => a.checked_div(b)?,
        Kind::Percent => a.checked_rem(b)?,
        Kind::Plus => a + b,
        Kind::Minus => a - b,
        Kind::Amp => a & b,
        Kind::Caret => a ^ b,
        Kind::Pipe => a | b,
        Kind::ShiftLeft | Kind::ShiftRight => {
            let (a, count) = (widen(left.bits, left.is_unsigned), widen(right.bits, right.is_unsigned));
            let distance = count.unsigned_abs().min(64);
            let result = if (operator == Kind::ShiftLeft) == (count >= 0) { a << distance } else { a >> distance };
            return Some(Value { bits: result as u64, ..left });
        }
        Kind::Less => return Some((a < b).into()),
        Kind::Greater => return Some((a > b).into()),
        Kind::LessEqual => return Some((a <= b).into()),
        Kind::GreaterEqual => return Some((a >= b).into()),
        Kind::Equal => return Some((a == b).into()),
        _ => return Some((a != b).into()),
    };
    Some(Value { bits: result as u64, is_unsigned })
}
