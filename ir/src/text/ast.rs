//! LLVM IR as it is written. All instructions have one shape, and the reader checks what each opcode needs.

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
    Data(Data<'a>),
    Alias(Name<'a>, Vec<Attribute<'a>>, Operand<'a>),
    Function(Function<'a>),
    AttributeGroup(u32, Vec<Attribute<'a>>),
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
    Array(i128, Box<Ty<'a>>),
    Vector(i128, Box<Ty<'a>>),
    Struct {
        packed: bool,
        fields: Vec<Ty<'a>>,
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
pub struct Modifiers<'a> {
    pub attributes: Vec<Attribute<'a>>,
    pub metadata: Vec<(&'a str, Metadata<'a>)>,
    /// `byval` or `sret`, with its type.
    pub pointee: Option<Box<(&'a str, Option<Ty<'a>>)>>,
}

/// One element of `Modifiers`.
#[derive(Debug)]
pub enum Modifier<'a> {
    Attribute(Attribute<'a>),
    Section(Attribute<'a>, &'a [u8]),
    Metadata(&'a str, Metadata<'a>),
    Pointee(&'a str, Option<Ty<'a>>),
}

impl<'a> Modifiers<'a> {
    pub fn with(mut self, modifiers: impl IntoIterator<Item = Modifier<'a>>) -> Self {
        for modifier in modifiers {
            match modifier {
                Modifier::Attribute(attribute) => self.attributes.push(attribute),
                Modifier::Section(word, name) => self.attributes.extend([word, Attribute::String(name)]),
                Modifier::Metadata(kind, node) => self.metadata.push((kind, node)),
                Modifier::Pointee(word, ty) => self.pointee = Some(Box::new((word, ty))),
            }
        }
        self
    }

    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        self.attributes.iter().filter_map(Attribute::word).map(|(word, _)| word)
    }

    pub fn has(&self, word: &str) -> bool {
        self.argument(word).is_some()
    }

    /// What stands in parentheses after a word.
    pub fn argument(&self, word: &str) -> Option<&'a str> {
        self.attributes.iter().filter_map(Attribute::word).find(|found| found.0 == word).map(|found| found.1)
    }

    pub fn attached(&self, kind: &str) -> Option<&Metadata<'a>> {
        self.metadata.iter().find(|found| found.0 == kind).map(|found| &found.1)
    }
}

impl<'a> From<Vec<Modifier<'a>>> for Modifiers<'a> {
    fn from(modifiers: Vec<Modifier<'a>>) -> Self {
        Self::default().with(modifiers)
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
    pub fn new(opcode: &'a str, modifiers: Vec<Modifier<'a>>, ty: Ty<'a>, operands: Vec<Operand<'a>>) -> Self {
        Self { opcode, modifiers: modifiers.into(), ty, operands, ..Self::default() }
    }

    pub fn modified(self, modifiers: impl IntoIterator<Item = Modifier<'a>>) -> Self {
        Self { modifiers: self.modifiers.with(modifiers), ..self }
    }

    pub fn and(mut self, operand: Operand<'a>) -> Self {
        self.operands.push(operand);
        self
    }

    pub fn to(mut self, labels: impl IntoIterator<Item = Name<'a>>) -> Self {
        self.labels.extend(labels);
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
