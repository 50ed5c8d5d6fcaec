//! LLVM IR as it is written. All instructions have one shape, and the reader checks what each opcode needs.
//!
//! Large nodes are boxed, since each slot of the parser's stack is as large as its largest value.

use super::spelling::unescape;
use crate::Span;

#[derive(Debug)]
pub enum Item<'a> {
    SourceName(&'a [u8]),
    /// `target triple = …` or `target datalayout = …`.
    Target(Attribute<'a>, &'a [u8], Span),
    Assembly(&'a [u8]),
    /// Without a type when it is opaque.
    Type(Name<'a>, Option<Ty<'a>>),
    Data(Box<Data<'a>>),
    Alias(Name<'a>, Modifiers<'a>, Box<Operand<'a>>),
    Function(Box<Function<'a>>),
    AttributeGroup(u32, Modifiers<'a>),
    Metadata(&'a str, Metadata<'a>),
    Comdat,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Key<'a> {
    Number(u32),
    /// Still escaped.
    Text(&'a [u8]),
}

impl std::fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Key::Number(number) => number.fmt(f),
            Key::Text(text) => f.write_str(&String::from_utf8_lossy(&unescape(text))),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub key: Key<'a>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub enum Ty<'a> {
    #[default]
    Void,
    Scalar(&'a str),
    Named(Key<'a>),
    Array(u64, Box<Ty<'a>>),
    Vector(u64, Box<Ty<'a>>),
    Struct {
        packed: bool,
        fields: Box<[Ty<'a>]>,
    },
    /// With the number of named parameters, if there can be more.
    Function(Box<Ty<'a>>, Option<usize>),
    Metadata,
}

impl Ty<'_> {
    /// The result of a function type, and any other type itself.
    pub fn result(&self) -> &Self {
        if let Ty::Function(result, _) = self { result } else { self }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Attribute<'a> {
    /// A word and the text in parentheses after it, or a string in its quotes.
    Word(&'a str, &'a str),
    Align(i128),
    /// A string with its quotes. It may be the argument of the word before it.
    String(&'a [u8]),
    Group(u32),
}

/// The modifiers of an instruction, an operand or a symbol.
#[derive(Debug, Default)]
pub struct Modifiers<'a>(pub Vec<Modifier<'a>>);

#[derive(Debug)]
pub enum Modifier<'a> {
    Attribute(Attribute<'a>),
    /// A word and a string after a comma, as in `, section "name"`.
    Setting(Attribute<'a>, &'a [u8]),
    Metadata(&'a str, Metadata<'a>),
    /// `byval` or `sret`, with its type.
    Pointee(&'a str, Option<Ty<'a>>),
}

impl<'a> Modifiers<'a> {
    pub fn append(&mut self, mut more: Vec<Modifier<'a>>) {
        if self.0.is_empty() { self.0 = more } else { self.0.append(&mut more) }
    }

    pub fn attributes(&self) -> impl Iterator<Item = &Attribute<'a>> {
        self.0.iter().filter_map(|it| if let Modifier::Attribute(attribute) = it { Some(attribute) } else { None })
    }

    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        self.attributes().filter_map(Attribute::word).map(|(word, _)| word)
    }

    pub fn has(&self, word: &str) -> bool {
        self.argument(word).is_some()
    }

    /// What stands in parentheses after a word.
    pub fn argument(&self, word: &str) -> Option<&'a str> {
        self.attributes().filter_map(Attribute::word).find(|found| found.0 == word).map(|found| found.1)
    }

    pub fn attached(&self, wanted: &str) -> Option<&Metadata<'a>> {
        self.0.iter().find_map(|modifier| match modifier {
            Modifier::Metadata(kind, node) if *kind == wanted => Some(node),
            _ => None,
        })
    }

    pub fn pointee(&self) -> Option<(&'a str, Option<&Ty<'a>>)> {
        self.0
            .iter()
            .find_map(|it| if let Modifier::Pointee(word, ty) = it { Some((*word, ty.as_ref())) } else { None })
    }

    /// With its quotes. A variable's comes after a comma, and a function's does not.
    pub fn section(&self) -> Option<&'a [u8]> {
        use Attribute::{String, Word};
        (0..self.0.len()).find_map(|start| match self.0[start..] {
            [Modifier::Setting(Word("section", _), name), ..]
            | [Modifier::Attribute(Word("section", _)), Modifier::Attribute(String(name)), ..] => Some(name),
            _ => None,
        })
    }
}

impl<'a> Attribute<'a> {
    pub fn word(&self) -> Option<(&'a str, &'a str)> {
        match *self {
            Attribute::Word(word, argument) => Some((word, argument)),
            Attribute::String(text) => Some((str::from_utf8(text).ok()?, "")),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub enum Metadata<'a> {
    Reference(&'a str),
    String(&'a [u8]),
    Integer(i128),
    Node(Vec<Metadata<'a>>),
    Other,
}

#[derive(Debug)]
pub enum Expr<'a> {
    Local(Key<'a>),
    Global(Key<'a>),
    Integer(i128),
    Float(&'a str),
    /// `null` or `zeroinitializer`.
    Zero,
    /// `undef` or `poison`.
    Undef,
    Characters(&'a [u8]),
    Aggregate(Vec<Operand<'a>>),
    Splat(Box<Operand<'a>>),
    BlockAddress(Box<(Name<'a>, Name<'a>)>),
    Constant(Box<Inst<'a>>),
    Asm(Box<Asm<'a>>),
}

#[derive(Debug)]
pub struct Asm<'a> {
    pub modifiers: Modifiers<'a>,
    pub template: &'a [u8],
    pub constraints: &'a [u8],
}

#[derive(Debug)]
pub struct Operand<'a> {
    pub ty: Ty<'a>,
    pub expr: Expr<'a>,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Inst<'a> {
    pub result: Option<Name<'a>>,
    pub opcode: &'a str,
    pub modifiers: Modifiers<'a>,
    /// The type that stands apart from any operand: what is loaded, cast to, allocated, indexed or returned.
    pub ty: Ty<'a>,
    /// For a call, the callee and then the arguments.
    pub operands: Vec<Operand<'a>>,
    /// One for each argument of a call.
    pub argument_modifiers: Vec<Modifiers<'a>>,
    pub labels: Vec<Name<'a>>,
    pub span: Span,
}

impl<'a> Inst<'a> {
    pub fn new(opcode: &'a str, modifiers: Vec<Modifier<'a>>, ty: Ty<'a>, operands: Vec<Operand<'a>>) -> Box<Self> {
        Box::new(Self { opcode, modifiers: Modifiers(modifiers), ty, operands, ..Self::default() })
    }

    pub fn modified(mut self: Box<Self>, modifiers: Vec<Modifier<'a>>) -> Box<Self> {
        self.modifiers.append(modifiers);
        self
    }

    pub fn and(mut self: Box<Self>, operand: Operand<'a>) -> Box<Self> {
        // Few instructions have more than two, and `push` would make room for four.
        self.operands.reserve_exact(2_usize.saturating_sub(self.operands.len()));
        self.operands.push(operand);
        self
    }

    pub fn to(mut self: Box<Self>, labels: impl IntoIterator<Item = Name<'a>>) -> Box<Self> {
        self.labels.extend(labels);
        self
    }

    pub fn placed(mut self: Box<Self>, result: Option<Name<'a>>, span: Span) -> Box<Self> {
        (self.result, self.span) = (result, span);
        self
    }

    pub fn is_terminator(&self) -> bool {
        matches!(self.opcode, "br" | "switch" | "indirectbr" | "ret" | "unreachable")
    }

    pub fn has_result(&self) -> bool {
        match self.opcode {
            "store" | "fence" => false,
            "call" => !matches!(self.ty.result(), Ty::Void),
            _ => !self.is_terminator(),
        }
    }
}

#[derive(Debug)]
pub struct Data<'a> {
    pub name: Name<'a>,
    pub modifiers: Modifiers<'a>,
    pub constant: bool,
    pub ty: Ty<'a>,
    pub value: Option<(Expr<'a>, Span)>,
}

#[derive(Debug)]
pub struct Parameter<'a> {
    pub ty: Ty<'a>,
    pub modifiers: Modifiers<'a>,
    pub name: Option<Name<'a>>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Function<'a> {
    pub name: Name<'a>,
    /// Those of the result, and those of the function.
    pub modifiers: Modifiers<'a>,
    pub trailing: Modifiers<'a>,
    pub result: Ty<'a>,
    pub params: Vec<Parameter<'a>>,
    pub variadic: bool,
    pub body: Option<Vec<Line<'a>>>,
}

#[derive(Debug)]
pub enum Line<'a> {
    Label(Name<'a>),
    Inst(Box<Inst<'a>>),
    DebugRecord,
}

/// The bytes of a string token.
pub fn string(quoted: &[u8]) -> Vec<u8> {
    unescape(&quoted[1..quoted.len() - 1])
}
