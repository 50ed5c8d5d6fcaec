//! The syntax tree of one external declaration. It is checked, and dropped, as soon as it is parsed.

use minicc_ir::{Span, Visibility};
use smallvec::SmallVec;

use crate::attribute::AttributeKind;
use crate::symbol::Symbol;
use crate::token::{Kind, Token};
use crate::types::Qualifiers;

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

pub type Expr = Box<ExprNode>;

pub struct ExprNode {
    pub kind: ExprKind,
    pub span: Span,
    pub is_parenthesised: bool,
}

pub enum ExprKind {
    Name(Symbol),
    Number(Symbol),
    Character(Token),
    Strings(Strings),
    Prefix(Kind, Expr),
    Postfix(Kind, Expr),
    /// Assignments and the comma too.
    Binary(Kind, Expr, Expr),
    Conditional(Expr, Option<Expr>, Expr),
    Index(Expr, Expr),
    Call(Expr, Vec<Expr>),
    Member {
        base: Expr,
        name: Name,
        is_arrow: bool,
    },
    Cast(TypeName, Expr),
    CompoundLiteral(TypeName, Box<Initializer>),
    Sizeof(TypeOrExpr),
    Alignof(TypeOrExpr),
    /// An association with no type is the default.
    Generic(Expr, Box<[(Option<TypeName>, Expr)]>),
    Statements(Stmt),
    LabelAddress(Name),
    VaArg(Expr, TypeName),
    Offsetof(TypeName, Box<[Designator]>),
    TypesCompatible(TypeName, TypeName),
}

/// Adjacent string literals.
pub type Strings = Box<[Token]>;

pub enum TypeOrExpr {
    Type(TypeName),
    Expr(Expr),
}

pub type TypeName = Box<Parameter>;

pub struct Attribute {
    pub kind: AttributeKind,
    pub name: Name,
    pub arguments: Vec<Expr>,
}

bitflags::bitflags! {
    /// Storage classes and function specifiers.
    #[derive(Clone, Copy, PartialEq, Eq, Default)]
    pub struct Storage: u8 {
        const TYPEDEF = 1;
        const EXTERN = 2;
        const STATIC = 4;
        const AUTO = 8;
        const REGISTER = 16;
        const THREAD_LOCAL = 32;
        const INLINE = 64;
        const NORETURN = 128;
        const CLASSES = 31;
    }

    /// The keywords of a basic type.
    #[derive(Clone, Copy, PartialEq, Eq, Default)]
    pub struct TypeWords: u16 {
        const VOID = 1;
        const BOOL = 1 << 1;
        const CHAR = 1 << 2;
        const SHORT = 1 << 3;
        const INT = 1 << 4;
        const LONG = 1 << 5;
        const SECOND_LONG = 1 << 6;
        const INT128 = 1 << 7;
        const FLOAT = 1 << 8;
        const DOUBLE = 1 << 9;
        const SIGNED = 1 << 10;
        const UNSIGNED = 1 << 11;
        const COMPLEX = 1 << 12;
        const AUTO_TYPE = 1 << 13;
    }
}

#[derive(Default)]
pub struct Specifiers {
    pub span: Span,
    pub storage: Storage,
    pub qualifiers: Qualifiers,
    pub words: TypeWords,
    pub named: Option<NamedType>,
    /// A specifier that cannot go with those before it.
    pub conflict: Option<Span>,
    pub alignments: Vec<TypeOrExpr>,
    pub attributes: Vec<Attribute>,
}

pub enum NamedType {
    Typedef(Name),
    Record(Box<Tagged<Member>>),
    Enum(Box<Tagged<Enumerator>>),
    Typeof { operand: TypeOrExpr, is_unqualified: bool },
    Atomic(TypeName),
}

/// A `struct`, `union` or `enum` specifier.
pub struct Tagged<Item> {
    pub keyword: Name,
    pub tag: Option<Name>,
    /// The `T` of `enum E : T`.
    pub underlying: Option<Box<Specifiers>>,
    pub body: Option<Vec<Item>>,
    pub attributes: Vec<Attribute>,
    /// The limit on alignment from `#pragma pack`.
    pub pack: Option<u64>,
}

pub enum Member {
    Fields(Box<Specifiers>, Vec<(Box<Declarator>, Option<Expr>)>),
    StaticAssert(Box<StaticAssert>),
}

pub struct Enumerator {
    pub name: Name,
    pub value: Option<Expr>,
}

#[derive(Default)]
pub struct Declarator {
    pub name: Option<Name>,
    /// From the name outwards.
    pub derivations: SmallVec<[Derivation; 1]>,
    pub attributes: Vec<Attribute>,
    pub asm_label: Option<Strings>,
}

pub enum Derivation {
    Pointer(Qualifiers),
    Array(Array),
    Function(Parameters),
}

pub struct Array {
    pub length: Option<Expr>,
    pub qualifiers: Qualifiers,
    pub is_static: bool,
    /// `[*]`.
    pub is_unspecified: bool,
}

pub enum Parameters {
    Prototype {
        list: Vec<Parameter>,
        is_variadic: bool,
    },
    /// An old-style list, which may be empty.
    Names(Vec<Name>),
}

pub struct Parameter {
    pub specifiers: Box<Specifiers>,
    pub declarator: Box<Declarator>,
    pub span: Span,
}

pub enum Initializer {
    Expr(Expr),
    List(Vec<InitializerItem>, Span),
    /// Many items of a list, never its first.
    Numbers(std::rc::Rc<Vec<ListedNumber>>),
}

#[derive(Clone, Copy)]
pub struct ListedNumber {
    pub text: Symbol,
    pub start: u32,
    pub is_negated: bool,
}

pub struct InitializerItem {
    pub designators: Box<[Designator]>,
    pub value: Initializer,
}

pub enum Designator {
    Member(Name),
    /// An index, or the ends of a range.
    Index(Expr, Option<Expr>),
}

pub struct Declaration {
    pub specifiers: Box<Specifiers>,
    pub declarators: SmallVec<[(Box<Declarator>, Option<Initializer>); 1]>,
    /// From `#pragma GCC visibility`.
    pub visibility: Option<Visibility>,
}

pub struct StaticAssert {
    pub condition: Expr,
    pub message: Option<Strings>,
}

pub struct FunctionDefinition {
    /// Has one declarator.
    pub head: Box<Declaration>,
    pub old_style_parameters: Vec<Declaration>,
    pub body: Stmt,
    /// From `#pragma STDC FP_CONTRACT`.
    pub contracts: Option<bool>,
}

pub enum External {
    Declaration(Box<Declaration>),
    StaticAssert(Box<StaticAssert>),
    Function(Box<FunctionDefinition>),
    Asm(Strings),
}

pub type Stmt = Box<StmtNode>;

pub struct StmtNode {
    pub kind: StmtKind,
    pub span: Span,
}

pub enum StmtKind {
    Empty,
    Expr(Expr),
    Declaration(Box<Declaration>),
    StaticAssert(Box<StaticAssert>),
    NestedFunction(Name),
    LocalLabels(Vec<Name>),
    Block(Vec<Stmt>),
    /// A label and its statement, outside a block. In a block a label is an item of its own.
    Labelled(Stmt, Stmt),
    Label {
        name: Name,
        may_be_unused: bool,
    },
    Case(Expr, Option<Expr>),
    Default,
    If(Expr, Stmt, Option<Stmt>),
    Switch(Expr, Stmt),
    DoWhile(Stmt, Expr),
    /// `while` too.
    For {
        init: Option<Stmt>,
        condition: Option<Expr>,
        step: Option<Expr>,
        body: Stmt,
    },
    Goto(Name),
    ComputedGoto(Expr),
    Continue,
    Break,
    Return(Option<Expr>),
    Asm(Box<Asm>),
}

pub struct Asm {
    pub is_volatile: bool,
    pub is_goto: bool,
    pub template: Strings,
    /// What follows each colon: outputs, inputs and clobbers.
    pub sections: Vec<Vec<AsmOperand>>,
}

#[derive(Default)]
pub struct AsmOperand {
    pub name: Option<Name>,
    pub constraint: Strings,
    pub value: Option<Expr>,
}
