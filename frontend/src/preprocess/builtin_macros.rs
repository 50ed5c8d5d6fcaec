//! The macros whose replacement is computed: `__LINE__`, `_Pragma`, `__has_include` and their kin.

use std::time::SystemTime;

use super::Preprocessor;
use super::define::Macro;
use crate::literal::quote;
use crate::session::NESTING_LIMIT;
use crate::token::{Flags, Kind, Token};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuiltinMacro {
    Line,
    File,
    FileName,
    BaseFile,
    IncludeLevel,
    Counter,
    Date,
    Time,
    Timestamp,
    Pragma,
    HasInclude,
    HasIncludeNext,
    HasAttribute,
    HasCAttribute,
    HasBuiltin,
    HasFeature,
}

const NAMES: [(&str, BuiltinMacro); 17] = [
    ("__LINE__", BuiltinMacro::Line),
    ("__FILE__", BuiltinMacro::File),
    ("__FILE_NAME__", BuiltinMacro::FileName),
    ("__BASE_FILE__", BuiltinMacro::BaseFile),
    ("__INCLUDE_LEVEL__", BuiltinMacro::IncludeLevel),
    ("__COUNTER__", BuiltinMacro::Counter),
    ("__DATE__", BuiltinMacro::Date),
    ("__TIME__", BuiltinMacro::Time),
    ("__TIMESTAMP__", BuiltinMacro::Timestamp),
    ("_Pragma", BuiltinMacro::Pragma),
    ("__has_include", BuiltinMacro::HasInclude),
    ("__has_include_next", BuiltinMacro::HasIncludeNext),
    ("__has_attribute", BuiltinMacro::HasAttribute),
    ("__has_c_attribute", BuiltinMacro::HasCAttribute),
    ("__has_builtin", BuiltinMacro::HasBuiltin),
    ("__has_feature", BuiltinMacro::HasFeature),
    ("__has_extension", BuiltinMacro::HasFeature),
];

const FEATURES: [&str; 7] = [
    "c_alignas",
    "c_alignof",
    "c_atomic",
    "c_generic_selections",
    "c_static_assert",
    "c_thread_local",
    "attribute_deprecated_with_message",
];

impl Preprocessor<'_, '_> {
    pub(super) fn define_builtin_macros(&mut self) {
        for (name, builtin) in NAMES {
            self.macros[self.session.symbols.intern(name.as_bytes())].meaning = Macro::Builtin(builtin);
        }
    }

    #[inline(never)]
    pub(super) fn expand_builtin(&mut self, builtin: BuiltinMacro, name: Token) -> bool {
        let number = |value: usize| (Kind::Number, value.to_string().into_bytes());
        let string = |text: &[u8]| (Kind::String, quote(text));
        let (kind, text) = match builtin {
            BuiltinMacro::Line => {
                number(self.session.sources.location(name.span.start).map_or(0, |it| it.line as usize))
            }
            BuiltinMacro::File | BuiltinMacro::FileName | BuiltinMacro::BaseFile => {
                string(self.file_name(builtin, name).as_os_str().as_encoded_bytes())
            }
            BuiltinMacro::IncludeLevel => number(self.open_files.len().saturating_sub(1)),
            BuiltinMacro::Counter => {
                self.counter += 1;
                number(self.counter as usize - 1)
            }
            BuiltinMacro::Date | BuiltinMacro::Time | BuiltinMacro::Timestamp => string(clock(builtin).as_bytes()),
            // In an argument it waits for the rescan, since the argument may be dropped, moved or made a string.
            BuiltinMacro::Pragma if self.depth > 0 => return false,
            _ => {
                let Some(operand) = self.read_operand(name) else { return true };
                if builtin == BuiltinMacro::Pragma {
                    self.pragma_operator(name, &operand);
                    return true;
                }
                number(self.answer(builtin, name, &operand))
            }
        };
        let symbol = self.session.symbols.intern(&text);
        self.pending.push(Token { kind, symbol, flags: name.flags & Flags::LAYOUT, span: name.span });
        true
    }

    fn file_name(&self, builtin: BuiltinMacro, name: Token) -> std::path::PathBuf {
        let sources = &*self.session.sources;
        let path = match self.open_files.first() {
            Some(main) if builtin == BuiltinMacro::BaseFile => &sources.file(main.id).path,
            _ => sources.location(name.span.start).map_or("".as_ref(), |location| location.path),
        };
        if builtin == BuiltinMacro::FileName {
            return path.file_name().unwrap_or_default().into();
        }
        let mut maps = self.session.options.macro_prefix_map.iter().rev();
        maps.find_map(|(old, new)| Some(new.join(path.strip_prefix(old).ok()?))).unwrap_or_else(|| path.into())
    }

    /// The tokens between the parentheses that must follow `name`, not yet expanded.
    fn read_operand(&mut self, name: Token) -> Option<Vec<Token>> {
        let mut tokens = Vec::new();
        let mut depth = usize::from(self.next_is_left_paren());
        while depth > 0 {
            let token = self.next_unexpanded();
            match token.kind {
                Kind::RightParen if depth == 1 => return Some(tokens),
                Kind::RightParen => depth -= 1,
                Kind::LeftParen if depth + self.depth < NESTING_LIMIT => depth += 1,
                Kind::End | Kind::LeftParen => {
                    self.pending.push(token);
                    break;
                }
                _ => {}
            }
            tokens.push(token);
        }
        let message = format!("'{}' needs an operand in parentheses", self.session.name(name.symbol));
        self.stop(name.span, message);
        None
    }

    /// The value of a `__has_...` test.
    fn answer(&mut self, builtin: BuiltinMacro, name: Token, operand: &[Token]) -> usize {
        if matches!(builtin, BuiltinMacro::HasInclude | BuiltinMacro::HasIncludeNext) {
            let header = self.header_from_tokens(operand, name.span);
            let is_next = builtin == BuiltinMacro::HasIncludeNext;
            return header
                .and_then(|(header, is_angled)| self.find_header(&header, is_angled, is_next, name.span))
                .is_some()
                .into();
        }
        let mut expanded = Vec::new();
        match builtin {
            BuiltinMacro::HasAttribute | BuiltinMacro::HasCAttribute => self.expand_alone(operand, &mut expanded),
            _ => expanded.extend_from_slice(operand),
        }
        let (is_scoped, word) = match &expanded[..] {
            [word] if word.kind == Kind::Identifier => (false, word),
            [scope, _, _, word] if matches!(self.session.symbols.bytes(scope.symbol), b"gnu" | b"__gnu__") => {
                (true, word)
            }
            [_, _, _, _] => return 0,
            _ => {
                let message = format!("'{}' takes one name", self.session.name(name.symbol));
                self.session.error(name.span, message);
                return 0;
            }
        };
        let word = self.session.symbols.text(word.symbol);
        match builtin {
            BuiltinMacro::HasCAttribute if !is_scoped => crate::attribute::standard_date(word.as_bytes()),
            BuiltinMacro::HasAttribute | BuiltinMacro::HasCAttribute => {
                crate::attribute::is_supported(word.as_bytes()).into()
            }
            BuiltinMacro::HasBuiltin => crate::check::has_builtin(&word).into(),
            _ => FEATURES.contains(&&*word).into(),
        }
    }
}

/// The date or time in UTC, from `SOURCE_DATE_EPOCH` if that is set.
fn clock(builtin: BuiltinMacro) -> String {
    let now = || SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs());
    let fixed = std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|text| text.parse::<u64>().ok());
    let seconds = fixed.unwrap_or_else(now).min(253_402_300_799);
    let time = format!("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    let (mut day, mut year, mut month) = (seconds / 86_400, 1970, 0);
    let weekday = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"][(day % 7) as usize];
    loop {
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let Some(rest) = day.checked_sub([31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month])
        else {
            break;
        };
        (day, year, month) = (rest, year + month / 11, (month + 1) % 12);
    }
    let date = format!("{} {:2}", &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * month..3 * month + 3], day + 1);
    match builtin {
        BuiltinMacro::Date => format!("{date} {year}"),
        BuiltinMacro::Time => time,
        _ => format!("{weekday} {date} {time} {year}"),
    }
}
