//! The pragmas that change what the declarations after them mean.

use minicc_ir::Visibility;

use crate::attribute;
use crate::lexer::tokenize;
use crate::session::Session;
use crate::syntax::Name;
use crate::token::{Kind, Token};

/// The values that a setting takes, each with the index of the token from which it holds.
#[derive(Default)]
pub struct Setting<T> {
    changes: Vec<(u32, T)>,
    pushed: Vec<T>,
}

impl<T: Copy + Default> Setting<T> {
    pub fn at(&self, position: u32) -> T {
        self.changes[..self.changes.partition_point(|change| change.0 <= position)]
            .last()
            .map_or(T::default(), |it| it.1)
    }

    fn push(&mut self) {
        self.pushed.push(self.at(u32::MAX));
    }

    fn pop(&mut self, position: u32) {
        self.changes.push((position, self.pushed.pop().unwrap_or_default()));
    }
}

#[derive(Default)]
pub struct Pragmas {
    pub pack: Setting<Option<u64>>,
    pub visibility: Setting<Option<Visibility>>,
    pub contract: Setting<Option<bool>>,
    /// Where contraction is turned off inside a function, which then has none at all.
    pub local_contract_bans: Vec<u32>,
    /// Each weak name, with what it is an alias of.
    pub weak: Vec<(Name, Option<Name>)>,
    pub renames: Vec<(Name, Name)>,
}

impl Pragmas {
    /// Takes in a pragma that stands before the token at `position`.
    #[cold]
    pub fn read(&mut self, pragma: Token, position: u32, is_in_brackets: bool, session: &mut Session) {
        let text = session.symbols.bytes(pragma.symbol).to_vec();
        let mut tokens = tokenize(&text, pragma.span, &mut session.symbols);
        tokens.retain(|token| matches!(token.kind, Kind::Identifier | Kind::Number));
        let words: Vec<_> = tokens.iter().map(|token| session.name(token.symbol)).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let name = |index: usize| tokens.get(index).map(|token| Name { symbol: token.symbol, span: pragma.span });

        match words[..] {
            ["pack", ..] => pack(&mut self.pack, &words[1..], position, pragma, session),
            ["GCC", "visibility", "pop"] => self.visibility.pop(position),
            ["GCC", "visibility", "push", word] => {
                self.visibility.push();
                self.visibility.changes.push((position, attribute::visibility(word.as_bytes())));
            }
            ["STDC", "FP_CONTRACT", "OFF"] if is_in_brackets => self.local_contract_bans.push(position),
            ["STDC", "FP_CONTRACT", state] if !is_in_brackets => {
                self.contract.changes.push((position, (state != "DEFAULT").then_some(state == "ON")));
            }
            ["GCC", "optimize", ..] => session.relax(pragma.symbol),
            ["weak", ..] => self.weak.extend(name(1).map(|weak| (weak, name(2)))),
            ["redefine_extname", ..] => self.renames.extend(name(1).zip(name(2))),
            _ => {}
        }
    }
}

fn pack(setting: &mut Setting<Option<u64>>, words: &[&str], position: u32, pragma: Token, session: &mut Session) {
    match words.first() {
        Some(&"push") => setting.push(),
        Some(&"pop") => setting.pop(position),
        _ => {}
    }
    match words.last() {
        None | Some(&"0") => setting.changes.push((position, None)),
        Some(&"push" | &"pop" | &"show") => {}
        Some(size @ (&"1" | &"2" | &"4" | &"8" | &"16")) => setting.changes.push((position, size.parse().ok())),
        Some(_) => session.error(pragma.span, "the alignment in '#pragma pack' must be written as 1, 2, 4, 8 or 16"),
    }
}
