//! The grammar's actions. A pair `l`, `r` is a range of token indices.

use std::cell::Cell;

use cranelift_entity::EntityRef;
use lalrpop_util::ParseError;
use minicc_ir::Span;

use super::{Error, Meaning, Stream};
use crate::attribute::AttributeKind;
use crate::check::Checker;
use crate::session::HEIGHT_LIMIT;
use crate::symbol::{Symbol, sym};
use crate::syntax::*;
use crate::token::{Kind, Token};
use crate::types::Qualifiers;

/// A `;` is missing before the token with this index.
#[derive(Debug)]
pub struct MissingSemicolon(pub u32);

/// The start of a scope.
pub struct Mark(usize);

/// A run of operators, which lie from `floor` up on the builder's stack.
pub struct Chain {
    floor: usize,
    length: usize,
}

pub enum Specifier {
    Keyword(u32),
    Named(NamedType),
    Alignas(TypeOrExpr),
}

pub struct LoopHead {
    pub scope: Mark,
    pub init: Option<Stmt>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
}

/// An operator, with the middle operand of a `?:`.
type Operator = (Kind, Option<Expr>);

pub struct Builder<'b, 'a> {
    pub(super) stream: &'b Stream,
    pub(super) meanings: &'b [Cell<Meaning>],
    checker: &'b mut Checker<'a>,
    /// The meanings that declarations in the open scopes have hidden.
    hidden: Vec<(Symbol, Meaning)>,
    /// Operators that wait for their right operands, each with its left one.
    operators: Vec<(Expr, Operator)>,
    /// The first attribute that has not been passed, and those passed but not claimed.
    next_attribute: usize,
    unclaimed: Vec<usize>,
    /// Where the current external declaration starts.
    start: u32,
}

impl Declarator {
    pub fn derive(mut self: Box<Self>, derivation: Derivation) -> Box<Self> {
        self.derivations.push(derivation);
        self
    }
}

impl Declaration {
    pub fn initialise(mut self: Box<Self>, value: Initializer) -> Box<Self> {
        if let Some(last) = self.declarators.last_mut() {
            last.1 = Some(value);
        }
        self
    }
}

fn node(kind: ExprKind, span: Span) -> Expr {
    Box::new(ExprNode { kind, span, is_parenthesised: false })
}

impl<'b, 'a> Builder<'b, 'a> {
    pub(super) fn new(
        stream: &'b Stream,
        meanings: &'b [Cell<Meaning>],
        checker: &'b mut Checker<'a>,
        start: u32,
    ) -> Self {
        let next_attribute = stream.attributes.partition_point(|attribute| attribute.position < start);
        let (hidden, operators, unclaimed) = Default::default();
        Self { stream, meanings, checker, hidden, operators, next_attribute, unclaimed, start }
    }

    pub fn deliver(&mut self, external: Option<External>, end: u32) {
        if let Some(external) = external {
            self.checker.external(&external);
        }
        self.hidden.clear();
        self.start = end;
    }

    /// Forgets the current external declaration, and gives its start.
    pub(super) fn abandon(mut self) -> u32 {
        self.close_scope(Mark(0));
        self.start
    }

    pub fn token(&self, index: u32) -> Token {
        self.stream.tokens[index as usize]
    }

    pub fn name(&self, index: u32) -> Name {
        Name { symbol: self.token(index).symbol, span: self.token(index).span }
    }

    pub fn span(&self, l: u32, r: u32) -> Span {
        self.token(l).span.to(self.token(r.max(l + 1) - 1).span)
    }

    pub fn strings(&self, l: u32, r: u32) -> Strings {
        self.stream.tokens[l as usize..r as usize].iter().copied().filter(|token| token.kind == Kind::String).collect()
    }

    pub fn numbers(&self, index: u32) -> Initializer {
        Initializer::Numbers(self.stream.numbers.at(index))
    }

    pub fn open_scope(&self) -> Mark {
        Mark(self.hidden.len())
    }

    fn close_scope(&mut self, mark: Mark) {
        for (name, meaning) in self.hidden.drain(mark.0..).rev() {
            self.meanings[name.index()].set(meaning);
        }
    }

    fn declare(&mut self, name: Option<Name>, is_typedef: bool) {
        let Some(name) = name else { return };
        let meaning = &self.meanings[name.symbol.index()];
        if is_typedef != (meaning.get() == Meaning::Type) {
            let (new, old) =
                if is_typedef { (Meaning::Type, Meaning::Variable) } else { (Meaning::Variable, Meaning::Type) };
            meaning.set(new);
            self.hidden.push((name.symbol, old));
        }
    }

    /// Takes the attributes before the tokens from `first` to `last` that no inner construct has taken.
    #[inline]
    fn claim(&mut self, first: u32, last: u32) -> Vec<Attribute> {
        let attributes = &self.stream.attributes;
        while attributes.get(self.next_attribute).is_some_and(|next| next.position <= last && first <= self.stream.end)
        {
            self.unclaimed.push(self.next_attribute);
            self.next_attribute += 1;
        }
        if self.unclaimed.is_empty() { Vec::new() } else { self.claim_passed(first, last) }
    }

    fn claim_passed(&mut self, first: u32, last: u32) -> Vec<Attribute> {
        let stream = self.stream;
        let count_before =
            |position| self.unclaimed.partition_point(|&index| stream.attributes[index].position < position);
        let range = count_before(first.min(last + 1))..count_before(last + 1);
        let claimed: Vec<_> = self.unclaimed.drain(range).map(|index| &stream.attributes[index]).collect();
        let parsed = claimed.into_iter().map(|raw| {
            let arguments = self.arguments(stream.end + raw.arguments.start, stream.end + raw.arguments.end, raw.name);
            Attribute { kind: raw.kind, name: raw.name, arguments }
        });
        parsed.collect()
    }

    fn arguments(&mut self, mut l: u32, r: u32, attribute: Name) -> Vec<Expr> {
        let mut arguments = Vec::new();
        while l < r {
            let mut depth = 0;
            let comma = (l..r).find(|&index| {
                let kind = self.token(index).kind;
                depth += i32::from(kind == Kind::LeftParen) - i32::from(kind == Kind::RightParen);
                kind == Kind::Comma && depth == 0
            });
            let (end, first) = (comma.unwrap_or(r), self.token(l));
            match first.kind {
                // A word such as the `byte` of `mode(byte)` may happen to name a type.
                Kind::Identifier if end == l + 1 => arguments.push(node(ExprKind::Name(first.symbol), first.span)),
                _ => match super::run(self, Kind::StartExpression, l..end) {
                    Ok(Some(argument)) => arguments.push(argument),
                    _ => {
                        self.checker.session.error(attribute.span, "expected expressions as the attribute's arguments")
                    }
                },
            }
            l = end + 1;
        }
        arguments
    }

    pub fn expr(&self, l: u32, r: u32, kind: ExprKind) -> Expr {
        node(kind, self.span(l, r))
    }

    pub fn parenthesised(&self, l: u32, r: u32, mut inner: Expr) -> Expr {
        (inner.span, inner.is_parenthesised) = (self.span(l, r), true);
        inner
    }

    pub fn comma(&self, left: Expr, right: Expr) -> Expr {
        let span = left.span.to(right.span);
        node(ExprKind::Binary(Kind::Comma, left, right), span)
    }

    pub fn start_chain(&mut self, left: Expr, operator: Operator) -> Chain {
        self.operators.push((left, operator));
        Chain { floor: self.operators.len() - 1, length: 1 }
    }

    pub fn extend_chain(&mut self, chain: Chain, left: Expr, operator: Operator) -> Chain {
        // The checker refuses such a chain, and a taller tree could not even be dropped.
        if chain.length <= HEIGHT_LIMIT {
            let precedence = operator.0.precedence().unwrap_or(0);
            let is_right_associative = precedence <= 2;
            let left = self.reduce(&chain, left, precedence + u8::from(is_right_associative));
            self.operators.push((left, operator));
        } else if chain.length == HEIGHT_LIMIT + 1 {
            self.checker.too_deep(left.span);
        }
        Chain { length: chain.length + 1, ..chain }
    }

    pub fn finish_chain(&mut self, chain: Chain, last: Expr) -> Expr {
        self.reduce(&chain, last, 0)
    }

    /// Applies the waiting operators that bind at least as tightly as `precedence`.
    fn reduce(&mut self, chain: &Chain, mut right: Expr, precedence: u8) -> Expr {
        while self.operators.len() > chain.floor
            && let Some((left, (kind, middle))) = self.operators.pop_if(|top| top.1.0.precedence() >= Some(precedence))
        {
            let span = left.span.to(right.span);
            right = match kind {
                Kind::Question => node(ExprKind::Conditional(left, middle, right), span),
                _ => node(ExprKind::Binary(kind, left, right), span),
            };
        }
        right
    }

    pub fn qualifier(&self, index: u32) -> Qualifiers {
        match self.token(index).symbol {
            sym::CONST => Qualifiers::CONST,
            sym::VOLATILE => Qualifiers::VOLATILE,
            sym::RESTRICT => Qualifiers::RESTRICT,
            sym::ATOMIC => Qualifiers::ATOMIC,
            _ => Qualifiers::empty(),
        }
    }

    pub fn specify(&mut self, before: Option<Box<Specifiers>>, l: u32, r: u32, next: Specifier) -> Box<Specifiers> {
        let span = self.span(l, r);
        let mut all = before.unwrap_or_else(|| Box::new(Specifiers { span, ..Specifiers::default() }));
        all.span.end = span.end;
        let conflicts = match next {
            Specifier::Named(named) => all.named.replace(named).is_some() || !all.words.is_empty(),
            Specifier::Alignas(operand) => {
                all.alignments.push(operand);
                false
            }
            Specifier::Keyword(index) => {
                all.qualifiers |= self.qualifier(index);
                add_keyword(&mut all, self.token(index))
            }
        };
        all.conflict = all.conflict.or(conflicts.then_some(span));
        all
    }

    pub fn with_attributes(&mut self, mut specifiers: Box<Specifiers>, l: u32, r: u32) -> Box<Specifiers> {
        specifiers.attributes = self.claim(l, r);
        specifiers
    }

    pub fn tagged<Item>(&mut self, l: u32, r: u32, tag: Option<Name>, body: Option<Vec<Item>>) -> Box<Tagged<Item>> {
        // An attribute after the closing brace belongs to the type, and one after a mere tag to the declaration.
        let attributes = self.claim(l + 1, if body.is_some() { r } else { r - 1 });
        Box::new(Tagged { keyword: self.name(l), tag, body, attributes, pack: self.stream.pragmas.pack.at(r - 1) })
    }

    pub fn field(&mut self, mut declarator: Box<Declarator>, l: u32, r: u32) -> Box<Declarator> {
        let is_first = self.token(l - 1).kind != Kind::Comma;
        declarator.attributes = self.claim(l + u32::from(is_first), r);
        declarator
    }

    pub fn enumerator(&mut self, l: u32, r: u32, name: Name, value: Option<Expr>) -> Enumerator {
        self.claim(l, r);
        self.declare(Some(name), false);
        Enumerator { name, value }
    }

    pub fn array(&self, open: u32, length: Option<Expr>, is_unspecified: bool) -> Derivation {
        let mut array = Array { length, qualifiers: Qualifiers::empty(), is_static: false, is_unspecified };
        for index in (open + 1..).take_while(|&index| matches!(self.token(index).kind, Kind::Qualifier | Kind::Storage))
        {
            array.qualifiers |= self.qualifier(index);
            array.is_static |= self.token(index).kind == Kind::Storage;
        }
        Derivation::Array(array)
    }

    pub fn parameter(&mut self, l: u32, r: u32, specifiers: Box<Specifiers>, declarator: Box<Declarator>) -> TypeName {
        Box::new(Parameter { specifiers: self.with_attributes(specifiers, l, r), declarator, span: self.span(l, r) })
    }

    pub fn add_parameter(&mut self, list: Option<(Mark, Vec<Parameter>)>, next: Parameter) -> (Mark, Vec<Parameter>) {
        let (scope, mut list) = list.unwrap_or_else(|| (self.open_scope(), Vec::new()));
        self.declare(next.declarator.name, false);
        list.push(next);
        (scope, list)
    }

    pub fn prototype(&mut self, (scope, list): (Mark, Vec<Parameter>), is_variadic: bool) -> Derivation {
        self.close_scope(scope);
        Derivation::Function(Parameters::Prototype { list, is_variadic })
    }

    pub fn declaration(&mut self, l: u32, r: u32, specifiers: Box<Specifiers>) -> Box<Declaration> {
        let (specifiers, visibility) = (self.with_attributes(specifiers, l, r), self.stream.pragmas.visibility.at(l));
        Box::new(Declaration { specifiers, declarators: Vec::new(), visibility })
    }

    /// The specifiers run from `l` to `m`, and the declarator from there to `r`.
    pub fn first_declarator(
        &mut self,
        [l, m, r]: [u32; 3],
        mut specifiers: Box<Specifiers>,
        declarator: Box<Declarator>,
        label: Option<Strings>,
    ) -> Box<Declaration> {
        if l == m {
            specifiers.span = self.token(l).span;
        }
        let declaration = self.declaration(l, m, specifiers);
        self.next_declarator(declaration, m + 1, r, declarator, label)
    }

    pub fn next_declarator(
        &mut self,
        mut declaration: Box<Declaration>,
        l: u32,
        r: u32,
        mut declarator: Box<Declarator>,
        label: Option<Strings>,
    ) -> Box<Declaration> {
        (declarator.attributes, declarator.asm_label) = (self.claim(l, r), label);
        if declarator.derivations.iter().skip(1).any(|derivation| matches!(derivation, Derivation::Function(_))) {
            // These may be meant for the function that the result points to.
            use AttributeKind::{Const, Malloc, NoReturn, Pure};
            declarator.attributes.retain(|attribute| !matches!(attribute.kind, Const | Malloc | NoReturn | Pure));
        }
        self.declare(declarator.name, declaration.specifiers.storage.contains(Storage::TYPEDEF));
        declaration.declarators.push((declarator, None));
        declaration
    }

    /// Brings the parameters into scope again, if the token at `r` can start this declarator's definition.
    pub fn open_function(&mut self, head: Box<Declaration>, r: u32) -> Result<(Mark, Box<Declaration>), Error> {
        let scope = self.open_scope();
        let has_body = self.token(r).kind == Kind::LeftBrace;
        match head.declarators[0].0.derivations.first() {
            Some(Derivation::Function(Parameters::Prototype { list, .. })) if has_body => {
                list.iter().for_each(|parameter| self.declare(parameter.declarator.name, false));
            }
            Some(Derivation::Function(Parameters::Names(names))) if has_body || !names.is_empty() => {}
            _ => return Err(ParseError::User { error: MissingSemicolon(r) }),
        }
        Ok((scope, head))
    }

    pub fn function(
        &mut self,
        l: u32,
        r: u32,
        (scope, head): (Mark, Box<Declaration>),
        old_style_parameters: Vec<Declaration>,
        body: Stmt,
    ) -> Box<FunctionDefinition> {
        self.close_scope(scope);
        let pragmas = &self.stream.pragmas;
        let bans = &pragmas.local_contract_bans;
        let is_banned = bans.get(bans.partition_point(|&ban| ban < l)).is_some_and(|&ban| ban < r);
        let contracts = if is_banned { Some(false) } else { pragmas.contract.at(l) };
        Box::new(FunctionDefinition { head, old_style_parameters, body, contracts })
    }

    pub fn statement(&self, l: u32, r: u32, kind: StmtKind) -> Stmt {
        Box::new(StmtNode { kind, span: self.span(l, r) })
    }

    pub fn label(&mut self, l: u32, r: u32, name: Name) -> Stmt {
        // An attribute after the colon may instead belong to a declaration that follows, so it is left to be claimed.
        let attributes = &self.stream.attributes[self.stream.attributes.partition_point(|it| it.position < l)..];
        let may_be_unused =
            attributes.iter().take_while(|it| it.position <= r).any(|it| it.kind == AttributeKind::Unused);
        self.statement(l, r, StmtKind::Label { name, may_be_unused })
    }

    pub fn block(&mut self, l: u32, r: u32, scope: Mark, items: Vec<Stmt>) -> Stmt {
        self.claim(l + 1, r - 1);
        self.close_scope(scope);
        self.statement(l, r, StmtKind::Block(items))
    }

    pub fn finish_loop(&mut self, l: u32, r: u32, head: LoopHead, body: Stmt) -> Stmt {
        let LoopHead { scope, init, condition, step } = head;
        self.close_scope(scope);
        self.statement(l, r, StmtKind::For { init, condition, step, body })
    }

    pub fn asm(&self, keyword: u32, template: Strings, sections: Vec<Vec<AsmOperand>>) -> Box<Asm> {
        let words = self.stream.tokens[keyword as usize..].iter().take_while(|token| token.kind != Kind::LeftParen);
        let has = |word| words.clone().any(|token| token.symbol == word);
        Box::new(Asm { is_volatile: has(sym::VOLATILE), is_goto: has(sym::GOTO), template, sections })
    }
}

/// Adds a storage class, function specifier or type keyword, and gives whether it conflicts with the others.
fn add_keyword(all: &mut Specifiers, token: Token) -> bool {
    if token.kind == Kind::TypeWord {
        let word = match token.symbol {
            sym::VOID => TypeWords::VOID,
            sym::BOOL => TypeWords::BOOL,
            sym::CHAR => TypeWords::CHAR,
            sym::SHORT => TypeWords::SHORT,
            sym::INT => TypeWords::INT,
            sym::LONG if all.words.contains(TypeWords::LONG) => TypeWords::SECOND_LONG,
            sym::LONG => TypeWords::LONG,
            sym::INT128 => TypeWords::INT128,
            sym::FLOAT => TypeWords::FLOAT,
            sym::DOUBLE => TypeWords::DOUBLE,
            sym::SIGNED => TypeWords::SIGNED,
            sym::UNSIGNED => TypeWords::UNSIGNED,
            sym::COMPLEX => TypeWords::COMPLEX,
            _ => TypeWords::AUTO_TYPE,
        };
        let conflicts = all.words.contains(word) || all.named.is_some();
        all.words |= word;
        return conflicts;
    }
    all.storage |= match token.symbol {
        sym::TYPEDEF => Storage::TYPEDEF,
        sym::EXTERN => Storage::EXTERN,
        sym::STATIC => Storage::STATIC,
        sym::AUTO => Storage::AUTO,
        sym::REGISTER => Storage::REGISTER,
        sym::THREAD_LOCAL => Storage::THREAD_LOCAL,
        sym::INLINE => Storage::INLINE,
        sym::NORETURN => Storage::NORETURN,
        _ => Storage::empty(),
    };
    (all.storage & Storage::CLASSES).bits().count_ones() > 1
}
