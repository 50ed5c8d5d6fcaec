//! Macro replacement (C11 6.10.3.1 to 6.10.3.4).

use std::ops::Range;

use cranelift_entity::EntityRef;
use minicc_ir::Span;
use minicc_ir::diagnostic::Diagnostic;
use smallvec::SmallVec;

use super::define::{Definition, Macro, matching_paren};
use super::{Active, Preprocessor};
use crate::InputKind;
use crate::lexer::{first_token, make_token};
use crate::session::{EXPANSION_LIMIT, NESTING_LIMIT};
use crate::symbol::sym;
use crate::token::{Flags, Kind, Token};

/// Where an argument lies in the tokens of its `Invocation`.
struct Argument {
    written: Range<usize>,
    expanded: Option<Range<usize>>,
}

struct Invocation<'m> {
    definition: &'m Definition,
    span: Span,
    /// What to add to an offset in the macro's body to get that of its copy in this expansion.
    shift: Option<u32>,
    arguments: SmallVec<[Argument; 6]>,
    /// Whether the variable arguments were left out, with their comma.
    omits_rest: bool,
    /// The arguments as written, and then the expansions of those that have macros.
    tokens: Vec<Token>,
}

impl Invocation<'_> {
    fn place(&self, span: Span) -> Span {
        self.shift.map_or(self.span, |shift| Span::new(span.start.wrapping_add(shift), span.end.wrapping_add(shift)))
    }

    fn is_option(&self, token: Token) -> bool {
        self.definition.is_variadic && token.is_word(sym::VA_OPT)
    }
}

impl Preprocessor<'_, '_> {
    /// Replaces the macro that `name` names. Gives false if it is not invoked here after all.
    #[inline(never)]
    pub(super) extern "C-unwind" fn expand(&mut self, name: Token) -> bool {
        if let Macro::Builtin(builtin) = self.macros[name.symbol].meaning {
            return self.expand_builtin(builtin, name);
        }
        let Some(definition) = &self.definition(name.symbol) else { return false };
        if self.active.is_empty() && self.depth == 0 && !name.span.starts_in_macro() {
            self.work = 0;
        }
        let (arguments, tokens) = Default::default();
        let mut call = Invocation { definition, span: name.span, shift: None, arguments, omits_rest: false, tokens };
        if definition.parameters.is_none() {
            self.push_replacement(name, &mut call);
        } else if self.next_is_left_paren() {
            call.tokens = self.take_buffer();
            if self.read_arguments(name, &mut call) {
                self.push_replacement(name, &mut call);
            }
            self.return_buffer(call.tokens);
        } else {
            return false;
        }
        true
    }

    /// Reads a `(` if that comes next.
    pub(super) fn next_is_left_paren(&mut self) -> bool {
        let token = self.next_unexpanded();
        if token.kind != Kind::LeftParen {
            self.pending.push(token);
        }
        token.kind == Kind::LeftParen
    }

    fn read_arguments(&mut self, name: Token, call: &mut Invocation) -> bool {
        let expected = call.definition.parameters.as_ref().map_or(0, Vec::len);
        let is_variadic = call.definition.is_variadic;
        let (mut depth, mut start) = (0usize, 0);
        loop {
            let mut token = self.next_plain().unwrap_or_else(|| self.next_unexpanded());
            let takes_commas = depth > 0 || (is_variadic && call.arguments.len() + 1 == expected);
            match token.kind {
                Kind::End => {
                    self.pending.push(token);
                    if !self.is_stopped {
                        let message =
                            format!("the arguments of macro '{}' have no ')'", self.session.name(name.symbol));
                        self.session.error(name.span, message);
                    }
                    return false;
                }
                Kind::LeftParen if depth >= NESTING_LIMIT => self.too_nested(name.span),
                Kind::LeftParen => depth += 1,
                Kind::RightParen if depth > 0 => depth -= 1,
                Kind::Comma if takes_commas => {}
                Kind::RightParen | Kind::Comma => {
                    call.arguments.push(Argument { written: start..call.tokens.len(), expanded: None });
                    start = call.tokens.len();
                    if token.kind == Kind::Comma {
                        continue;
                    }
                    call.span = name.span.to(token.span);
                    break;
                }
                _ => {}
            }
            if token.flags.contains(Flags::LINE_START) {
                token.flags = token.flags.difference(Flags::LINE_START) | Flags::SPACE_BEFORE;
            }
            call.tokens.push(token);
        }
        if expected <= usize::from(is_variadic) && call.arguments.len() == 1 && call.tokens.is_empty() {
            call.arguments.clear();
        }
        if is_variadic && call.arguments.len() + 1 == expected {
            call.omits_rest = true;
            call.arguments.push(Argument { written: 0..0, expanded: None });
        }
        if call.arguments.len() != expected {
            let (given, name) = (call.arguments.len(), self.session.name(name.symbol));
            let (at_least, expected) = if is_variadic { ("at least ", expected - 1) } else { ("", expected) };
            let message = format!("macro '{name}' takes {at_least}{expected} arguments, but is given {given}");
            self.session.report(Diagnostic::error(call.span, message).with_label(call.definition.name, "defined here"));
            return false;
        }
        self.charge(call.tokens.len(), call.span)
    }

    fn too_nested(&mut self, span: Span) {
        self.stop(span, format!("macro calls or their brackets are nested deeper than the limit of {NESTING_LIMIT}"));
    }

    /// Counts work against the limit, and gives whether the preprocessor may go on.
    fn charge(&mut self, tokens: usize, span: Span) -> bool {
        self.work += tokens;
        if self.work > EXPANSION_LIMIT {
            self.stop(span, format!("expanding this macro takes more than the limit of {EXPANSION_LIMIT} tokens"));
        }
        !self.is_stopped
    }

    fn push_replacement(&mut self, name: Token, call: &mut Invocation) {
        let body = &call.definition.body[..];
        self.inherited_layout = name.flags & Flags::LAYOUT;
        let (Some(first), Some(last)) = (body.first(), body.last()) else { return };
        let start = self.session.sources.add_expansion(first.span.to(last.span), call.span);
        call.shift = start.map(|start| start.wrapping_sub(first.span.start));
        let floor = self.pending.len();
        if !call.definition.has_operators {
            self.push_plain_body(call);
        } else {
            let mut out = self.take_buffer();
            self.substitute(body, call, &mut out);
            self.pending.extend(out.iter().rev().filter(|token| token.kind != Kind::Placemarker));
            self.return_buffer(out);
        }
        self.active.push(Active { name: name.symbol, floor });
        self.macros[name.symbol].is_disabled = true;
        self.charge(self.pending.len().saturating_sub(floor) + 1, call.span);
    }

    /// Does what `substitute` would for a body with no operators, backwards and straight onto the pending tokens.
    fn push_plain_body(&mut self, call: &mut Invocation) {
        let body = &call.definition.body[..];
        if call.arguments.is_empty() {
            return self
                .pending
                .extend(body.iter().rev().map(|&token| Token { span: call.place(token.span), ..token }));
        }
        for parameter in body.iter().filter(|token| token.kind == Kind::Parameter) {
            let length = self.expanded_argument(parameter.symbol.index(), call).len();
            if !self.charge(length, call.span) {
                return;
            }
        }
        let floor = self.pending.len();
        for &token in body.iter().rev() {
            if token.kind != Kind::Parameter {
                self.pending.push(Token { span: call.place(token.span), ..token });
                continue;
            }
            let argument = &call.tokens[call.arguments[token.symbol.index()].expanded.clone().unwrap_or_default()];
            self.pending.extend(argument.iter().rev());
            if let Some(first) = self.pending[floor..].last_mut() {
                first.flags.remove(if argument.is_empty() { Flags::empty() } else { Flags::LAYOUT });
                first.flags |= token.flags & Flags::LAYOUT;
            }
        }
    }

    /// Appends `body` with its parameters replaced and its `#` and `##` carried out.
    fn substitute(&mut self, mut body: &[Token], call: &mut Invocation, out: &mut Vec<Token>) {
        let mut is_pasted = false;
        let mut layout = Flags::empty();
        while let Some(&token) = body.first().filter(|_| !self.is_stopped) {
            if token.kind == Kind::HashHash {
                (is_pasted, body) = (true, &body[1..]);
                continue;
            }
            let start = out.len();
            let is_rest = call.definition.is_variadic
                && token.kind == Kind::Parameter
                && token.symbol.index() + 1 == call.arguments.len();
            // GNU C: in `, ## __VA_ARGS__` nothing is pasted, and the comma goes if the arguments were left out.
            let follows_comma = is_pasted && is_rest && out.last().is_some_and(|last| last.kind == Kind::Comma);
            body = self.substitute_operand(body, is_pasted, call, out);
            if follows_comma {
                out.truncate(if call.omits_rest { start - 1 } else { out.len() });
            } else if is_pasted && start > 0 && start < out.len() {
                self.paste(out, start);
            } else {
                layout |= token.flags & Flags::LAYOUT;
                if let Some(first) = out.get_mut(start) {
                    first.flags = first.flags.difference(Flags::LAYOUT) | std::mem::take(&mut layout);
                }
            }
            is_pasted = false;
        }
    }

    /// Appends the replacement of the token, `#` operation or `__VA_OPT__` that `body` starts with, and gives the rest.
    fn substitute_operand<'b>(
        &mut self,
        body: &'b [Token],
        is_pasted: bool,
        call: &mut Invocation,
        out: &mut Vec<Token>,
    ) -> &'b [Token] {
        let (token, mut rest) = (body[0], &body[1..]);
        let (start, span) = (out.len(), call.place(token.span));
        let is_operand = |next: &Token| next.kind == Kind::Parameter || call.is_option(*next);
        let is_verbatim = |rest: &[Token]| is_pasted || rest.first().is_some_and(|next| next.kind == Kind::HashHash);
        if token.kind == Kind::Parameter {
            if is_verbatim(rest) {
                out.extend_from_slice(&call.tokens[call.arguments[token.symbol.index()].written.clone()]);
            } else {
                let range = self.expanded_argument(token.symbol.index(), call);
                out.extend_from_slice(&call.tokens[range]);
            }
            self.charge(out.len() - start, call.span);
        } else if token.kind == Kind::Hash
            && call.definition.parameters.is_some()
            && rest.first().is_some_and(is_operand)
        {
            rest = self.substitute_operand(rest, true, call, out);
            let string = self.stringify(&out[start..], span);
            out.truncate(start);
            out.push(string);
        } else if call.is_option(token) {
            let close = matching_paren(rest).unwrap_or(0);
            if !self.expanded_argument(call.arguments.len() - 1, call).is_empty() {
                self.substitute(&rest[1..close], call, out);
            }
            rest = &rest[close + 1..];
        } else {
            out.push(Token { span, ..token });
        }
        if out.len() == start && is_verbatim(rest) {
            out.push(Token::new(Kind::Placemarker, sym::EMPTY, span));
        }
        rest
    }

    fn expanded_argument(&mut self, index: usize, call: &mut Invocation) -> Range<usize> {
        let argument = &mut call.arguments[index];
        let range = argument.expanded.get_or_insert_with(|| {
            let (start, written) = (call.tokens.len(), &call.tokens[argument.written.clone()]);
            if !written.iter().any(|token| self.is_defined(token.symbol)) {
                return argument.written.clone();
            } else if self.depth >= NESTING_LIMIT {
                self.too_nested(call.span);
            } else {
                self.push_alone(written);
                self.expand_pushed(&mut call.tokens);
            }
            start..call.tokens.len()
        });
        range.clone()
    }

    fn stringify(&mut self, tokens: &[Token], span: Span) -> Token {
        let mut text = vec![b'"'];
        for token in tokens.iter().filter(|token| token.kind != Kind::Placemarker) {
            if token.is_spaced() && text.len() > 1 {
                text.push(b' ');
            }
            let is_literal = matches!(token.kind, Kind::String | Kind::Character);
            for &byte in token.spelling(&self.session.symbols) {
                if byte == b'"' || (is_literal && byte == b'\\') {
                    text.push(b'\\');
                }
                text.push(byte);
            }
            if text.len() > EXPANSION_LIMIT {
                break;
            }
        }
        // A final backslash would escape the closing quote.
        if text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
            text.pop();
        }
        text.push(b'"');
        self.charge(text.len(), span);
        Token::new(Kind::String, self.session.symbols.intern(&text), span)
    }

    /// Joins `out[at]` to the token before it.
    fn paste(&mut self, out: &mut Vec<Token>, at: usize) {
        let (left, right) = (out[at - 1], out[at]);
        let joined = match (left.kind, right.kind) {
            (_, Kind::Placemarker) => left,
            (Kind::Placemarker, _) => right,
            _ => {
                let symbols = &mut self.session.symbols;
                let text = [left.spelling(symbols), right.spelling(symbols)].concat();
                let (kind, length) = first_token(&text);
                if length != text.len() {
                    if self.session.options.input_kind != InputKind::AssemblerWithCpp {
                        let text = String::from_utf8_lossy(&text);
                        self.session.error(left.span, format!("pasting gives '{text}', which is not one token"));
                    }
                    return out[at].flags.remove(Flags::LAYOUT);
                }
                let token = make_token(kind, &text, length, left.span, symbols);
                self.charge(length / 4, left.span);
                token
            }
        };
        out[at - 1] = Token { flags: joined.flags.difference(Flags::LAYOUT) | left.flags & Flags::LAYOUT, ..joined };
        out.remove(at);
    }
}
