//! Translation phase 4: directives and macros.
//!
//! Tokens come from a stack of pending ones, and from the innermost file when that is empty. Expanding a macro pushes
//! its replacement, and the macro stays disabled until a token from below that is asked for. A name read while its
//! macro is disabled is painted, and never expanded again.

mod builtin_macros;
mod condition;
mod define;
mod directive;
mod expand;
mod files;
mod include;
mod pragma;
mod predefined;
mod print;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use minicc_ir::Span;
use minicc_ir::source::FileId;

use self::define::{Definition, Macro};
use self::directive::Conditional;
pub use self::files::include_folders;
use self::files::{Files, Found};
pub use self::print::print;
use crate::lexer::Lexer;
use crate::session::Session;
use crate::symbol::Symbol;
use crate::token::{Flags, Kind, Token};
use crate::{Dependency, Input, InputKind};

/// A file that is being read.
struct OpenFile {
    id: FileId,
    found: Found,
    /// The number of conditionals that were open outside it.
    outer_conditionals: usize,
    /// Where its first token is, which only an include guard's `#` can be.
    first_token: Option<u32>,
}

#[derive(Clone, Copy, Default)]
struct MacroSlot {
    meaning: Macro,
    is_disabled: bool,
}

/// A macro whose replacement is pending.
struct Active {
    name: Symbol,
    /// How many pending tokens lie below the replacement.
    floor: usize,
}

pub struct Preprocessor<'s, 'a> {
    pub session: &'s mut Session<'a>,
    lexer: Lexer,
    /// The files that are being read, each but the last with the lexer that will go on in it.
    open_files: Vec<OpenFile>,
    suspended: Vec<Lexer>,
    files: Files,
    conditionals: Vec<Conditional>,
    macros: SecondaryMap<Symbol, MacroSlot>,
    definitions: Vec<Rc<Definition>>,
    saved_macros: Vec<(Symbol, Macro)>,
    /// While a definition is read, the position of each of its parameters.
    parameter_positions: SecondaryMap<Symbol, PackedOption<Symbol>>,
    /// A token from the file that `next_plain` could not give.
    held: Option<Token>,
    /// The last is read first.
    pending: Vec<Token>,
    active: Vec<Active>,
    /// The layout of a macro that came to nothing, which the next token inherits.
    inherited_layout: Flags,
    /// How many macro arguments or directive lines are being expanded, one inside another.
    depth: usize,
    /// The tokens handled since the last invocation in a file began.
    work: usize,
    spare_buffers: Vec<Vec<Token>>,
    counter: u32,
    /// Set by an error that nothing can follow.
    is_stopped: bool,
}

impl<'s, 'a> Preprocessor<'s, 'a> {
    pub fn new(session: &'s mut Session<'a>, input: Input) -> Self {
        let options = session.options;
        let mut this = Self {
            session,
            lexer: Lexer::new(Default::default(), 0, false),
            open_files: Vec::new(),
            suspended: Vec::new(),
            files: Files::new(options),
            conditionals: Vec::new(),
            macros: SecondaryMap::with_capacity(4096),
            definitions: Vec::new(),
            parameter_positions: SecondaryMap::new(),
            saved_macros: Vec::new(),
            held: None,
            pending: Vec::new(),
            active: Vec::new(),
            inherited_layout: Flags::empty(),
            depth: 0,
            work: 0,
            spare_buffers: Vec::new(),
            counter: 0,
            is_stopped: false,
        };
        // The file entered last is read first.
        this.enter_text(input.path, input.text, false);
        if options.input_kind != InputKind::Preprocessed {
            this.define_builtin_macros();
            this.enter_text("<command line>".into(), predefined::command_line(options), false);
            this.enter_text("<built-in>".into(), predefined::definitions(options).into_bytes(), true);
        }
        this
    }

    /// The included files, and whether the whole input was read.
    pub fn finish(self) -> (Vec<Dependency>, bool) {
        (self.files.dependencies, !self.is_stopped)
    }

    /// The next token after preprocessing; `Kind::End` from the end of the input on.
    #[inline(never)]
    pub extern "C-unwind" fn next(&mut self) -> Token {
        loop {
            let mut token = self.next_unexpanded();
            token.flags |= std::mem::take(&mut self.inherited_layout);
            // Only an identifier has the symbol of a macro's name, unless it is the text of a pragma.
            let may_expand = self.is_defined(token.symbol) && token.kind == Kind::Identifier;
            if !(may_expand && !token.flags.contains(Flags::PAINTED) && self.expand(token)) {
                return token;
            }
        }
    }

    /// The next token, if it names no macro and nothing else is due first. It is small enough to be part of the loops
    /// that most tokens go through, which turn to `next` or `next_unexpanded` when it gives nothing.
    #[inline(always)]
    pub fn next_plain(&mut self) -> Option<Token> {
        if self.active.last().is_some_and(|active| active.floor >= self.pending.len()) {
            return None;
        }
        if let Some(&token) = self.pending.last() {
            return if self.is_defined(token.symbol) { None } else { self.pending.pop() };
        }
        let token = self.lexer.next_common::<false>(&mut self.session.symbols)?;
        if self.is_defined(token.symbol) | (token.kind == Kind::Hash) {
            self.held = Some(token);
            return None;
        }
        Some(token)
    }

    #[inline]
    fn is_defined(&self, name: Symbol) -> bool {
        !matches!(self.macros[name].meaning, Macro::None)
    }

    #[inline(never)]
    extern "C-unwind" fn next_unexpanded(&mut self) -> Token {
        while let Some(finished) = self.active.pop_if(|active| active.floor >= self.pending.len()) {
            self.macros[finished.name].is_disabled = false;
        }
        if let Some(mut token) = self.pending.pop() {
            if self.macros[token.symbol].is_disabled && token.kind == Kind::Identifier {
                token.flags |= Flags::PAINTED;
            }
            return token;
        }
        let token = self.next_in_file();
        if matches!(token.kind, Kind::Hash | Kind::OpenComment | Kind::End) {
            self.next_after_directives(token)
        } else {
            token
        }
    }

    #[inline(always)]
    fn next_in_file(&mut self) -> Token {
        self.held.take().unwrap_or_else(|| self.lexer.next::<false>(&mut self.session.symbols))
    }

    /// The first token of the text from `token` on, which comes from a file.
    #[inline(never)]
    extern "C-unwind" fn next_after_directives(&mut self, mut token: Token) -> Token {
        loop {
            match token.kind {
                Kind::Hash if token.flags.contains(Flags::LINE_START) => {
                    if let Some(left) = self.directives(token) {
                        return left;
                    }
                }
                Kind::OpenComment => self.stop(token.span, "unterminated comment"),
                Kind::End if self.leave_file() => {}
                _ => return token,
            }
            token = self.next_in_file();
        }
    }

    /// Reports an error after which the rest of the input is not read.
    #[cold]
    pub fn stop(&mut self, span: Span, message: impl Into<String>) {
        if !std::mem::replace(&mut self.is_stopped, true) {
            self.session.error(span, message);
        }
        self.lexer = Lexer::new(Default::default(), 0, false);
        self.pending.clear();
    }

    /// Appends `tokens` with their macros expanded, as if nothing followed them.
    fn expand_alone(&mut self, tokens: &[Token], out: &mut Vec<Token>) {
        self.push_alone(tokens);
        self.expand_pushed(out);
    }

    /// Makes `tokens` pending, with a `Kind::End` after them.
    fn push_alone(&mut self, tokens: &[Token]) {
        self.pending.push(Token::end(tokens.last().map_or(Span::NONE, |last| last.span)));
        self.pending.extend(tokens.iter().rev());
    }

    fn expand_pushed(&mut self, out: &mut Vec<Token>) {
        self.read_pushed(|this| {
            loop {
                while let Some(token) = this.next_plain() {
                    if token.kind == Kind::End {
                        return;
                    }
                    out.push(token);
                }
                match this.next() {
                    Token { kind: Kind::End, .. } => break,
                    token => out.push(token),
                }
            }
        });
    }

    /// Runs `reader`, which must read up to `Kind::End`, on what `push_alone` was given.
    fn read_pushed(&mut self, reader: impl FnOnce(&mut Self)) {
        let layout = std::mem::take(&mut self.inherited_layout);
        self.depth += 1;
        reader(self);
        self.depth -= 1;
        self.inherited_layout = layout;
    }

    fn take_buffer(&mut self) -> Vec<Token> {
        self.spare_buffers.pop().unwrap_or_default()
    }

    fn return_buffer(&mut self, mut buffer: Vec<Token>) {
        buffer.clear();
        self.spare_buffers.push(buffer);
    }
}
