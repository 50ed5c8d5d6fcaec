//! The checked translation unit: names are resolved, every expression has a type, every conversion is explicit, and
//! constant operations are folded.

use std::ops::Index;

use cranelift_entity::PrimaryMap;
use minicc_ir::{Attributes, BinOp, FloatOp, FloatPred, InlineAsm, IntPred, Ordering, RmwOp, Span, UnOp, Visibility};
use smallvec::SmallVec;

use crate::symbol::Symbol;
use crate::types::{BitField, FieldId, Ty, Types, ids};

ids!(ExprId StmtId LocalId EntityId LabelId GuardId InitId);

pub struct Unit {
    pub types: Types,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub expr_lists: Vec<ExprId>,
    pub stmts: PrimaryMap<StmtId, Stmt>,
    pub locals: PrimaryMap<LocalId, Local>,
    pub entities: PrimaryMap<EntityId, Entity>,
    pub labels: PrimaryMap<LabelId, Label>,
    pub guards: PrimaryMap<GuardId, Guard>,
    pub initializers: PrimaryMap<InitId, Vec<Piece>>,
    /// The text of file-scope `asm`.
    pub assembly: Vec<Vec<u8>>,
}

impl Index<ExprId> for Unit {
    type Output = Expr;

    #[inline]
    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id]
    }
}

impl Index<ExprList> for Unit {
    type Output = [ExprId];

    fn index(&self, list: ExprList) -> &[ExprId] {
        &self.expr_lists[list.start as usize..list.end as usize]
    }
}

#[derive(Clone, Copy)]
pub struct ExprList {
    pub start: u32,
    pub end: u32,
}

/// The value of an integer or pointer, wrapped to its type, or the bits of a float.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
pub struct Constant(pub i128);

#[derive(Clone, Copy)]
pub struct Expr {
    pub node: Node,
    pub ty: Ty,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Node {
    Error,
    Constant(Constant),

    // Places. `Member` is one even when its record is the result of a call.
    Local(LocalId),
    Entity(EntityId),
    Deref(ExprId),
    Member(ExprId, FieldId),
    /// A compound literal in a function.
    Literal(LocalId, InitId),

    Load(ExprId),
    /// Also the decay of an array or a function.
    AddressOf(ExprId),
    /// Between scalars, or to `void`.
    Convert(ExprId),
    Negate(ExprId),
    /// On integers of the result's type, except that a shift count has its own.
    Integer(BinOp, ExprId, ExprId),
    Float(FloatOp, ExprId, ExprId),
    Compare(IntPred, ExprId, ExprId),
    FloatCompare(FloatPred, ExprId, ExprId),
    /// A pointer, and a `ptrdiff_t` that counts its pointees.
    PointerAdd(ExprId, ExprId),
    PointerDifference(ExprId, ExprId),
    Not(ExprId),
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    Conditional(ExprId, ExprId, ExprId),
    Comma(ExprId, ExprId),
    Assign(ExprId, ExprId),
    /// A compound assignment or an increment: `target` gets `value`, in which `Current` stands for what it held and
    /// `Operand` for the value of `operand`.
    Update {
        target: ExprId,
        operand: ExprId,
        value: ExprId,
        gives_old: bool,
    },
    Current,
    Operand,
    /// Of a variable-length array.
    SizeOf(Ty),
    Call(ExprId, ExprList),
    Intrinsic(Intrinsic, ExprList),
    /// A block, whose value is that of the local.
    Statements(StmtId, Option<LocalId>),
    LabelAddress(LabelId),
}

/// What built-in functions come down to. The arguments are listed where they are not just the C function's.
#[derive(Clone, Copy, PartialEq)]
pub enum Intrinsic {
    /// The operand and the result have one type.
    Unary(UnOp),
    Float(FloatOp),
    /// Between an integer and a float of one size.
    Bitcast,
    /// `[a, b, address of the result]`, all of any integer types.
    Overflow(BinOp),
    /// `[value]`, with whether it is probably not zero.
    Expect(bool),
    Assume,
    Unreachable,
    Trap,
    Prefetch {
        write: bool,
        locality: u8,
    },
    IsConstant,
    ObjectSize {
        minimum: bool,
    },
    Alloca {
        align_log2: u8,
    },
    FrameAddress,
    ReturnAddress,
    MemCopy,
    MemMove,
    MemSet,
    /// `[address of the list]`
    VaStart,
    /// `[address of the list]`
    VaArg,
    VaPack,
    VaPackLength,
    /// `[address]`
    AtomicLoad(Ordering),
    /// `[address, value]`
    AtomicStore(Ordering),
    /// `[address, value]` gives the old value.
    AtomicUpdate(RmwOp, Ordering),
    /// `[address, address of the expected value, new value]`
    CompareExchange(Ordering),
    Fence(Ordering),
    CompilerBarrier,
}

/// One step of an initialisation. A later one overrides an earlier, and whatever none reaches is zero.
#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: u64,
    pub ty: Ty,
    pub bits: Option<BitField>,
    /// Of type `ty`, or for an array a string literal of any length. Nothing stands for zero.
    pub value: Option<ExprId>,
}

pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    /// Whether control can enter it other than from the top.
    pub has_label: bool,
}

pub enum StmtKind {
    Empty,
    Expr(ExprId),
    Declare(LocalId, Option<InitId>),
    /// `exit` leaves the guards that were entered inside.
    Block {
        items: Box<[StmtId]>,
        exit: Exit,
    },
    If(ExprId, StmtId, Option<StmtId>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(LabelId),
    /// `break` and `continue` too, from inside that guard.
    Goto(LabelId, Option<GuardId>),
    ComputedGoto(ExprId),
    Return(Option<ExprId>, Option<GuardId>),
    Asm(Box<Asm>),
}

#[derive(Clone, Copy)]
pub struct Exit {
    pub from: Option<GuardId>,
    pub to: Option<GuardId>,
}

pub struct Loop {
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
    pub body: StmtId,
    pub tests_first: bool,
    pub next: LabelId,
    pub end: LabelId,
    pub extent: Extent,
}

/// A stretch of a function, by the first expression and the first local made in it, and the first expression after it.
#[derive(Clone, Copy)]
pub struct Extent {
    pub first_local: LocalId,
    pub start: ExprId,
    pub end: ExprId,
}

pub struct Switch {
    pub value: ExprId,
    /// The first and last value of each.
    pub cases: Vec<(i128, i128, LabelId)>,
    pub default: Option<LabelId>,
    pub body: StmtId,
    pub end: LabelId,
}

pub struct Asm {
    pub asm: InlineAsm,
    /// The place for each output in a register.
    pub outputs: Vec<ExprId>,
    pub inputs: Vec<AsmOperand>,
}

pub enum AsmOperand {
    Value(ExprId),
    /// What the place of that output holds beforehand.
    Output(usize),
}

#[derive(Default)]
pub struct Label {
    pub name: Option<Symbol>,
    /// Its definition, or until then its first use.
    pub span: Span,
    pub guard: Option<GuardId>,
    pub gotos: u32,
    pub is_defined: bool,
    pub may_be_unused: bool,
    /// The function in which its address is taken.
    pub addressed_in: Option<EntityId>,
}

impl LabelId {
    pub fn number(self) -> u64 {
        u64::from(self.0) + 1
    }
}

/// A stretch of a block that no jump may enter, and that may need work when it is left.
pub struct Guard {
    pub outer: Option<GuardId>,
    pub depth: u32,
    pub kind: GuardKind,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum GuardKind {
    /// The scope of a variable with the `cleanup` attribute, and the call to make.
    Cleanup(ExprId),
    /// The scope of a variable-length array, whose memory is given back.
    Array(LocalId),
    VariablyModified,
    StatementExpression,
}

impl Unit {
    pub fn local_align(&self, id: LocalId) -> u64 {
        let local = &self.locals[id];
        self.types.align(local.ty).max(local.align.map_or(1, u64::from))
    }

    /// Whether a local may get a value in that stretch.
    pub fn may_write(&self, id: LocalId, extent: Extent) -> bool {
        let Local { name, assignments, .. } = &self.locals[id];
        let next = assignments.get(assignments.partition_point(|&at| at < extent.start));
        name.is_none() || id >= extent.first_local || next.is_some_and(|&at| at < extent.end)
    }

    /// The innermost guard that encloses both.
    pub fn common_guard(&self, mut a: Option<GuardId>, mut b: Option<GuardId>) -> Option<GuardId> {
        while a != b {
            let (first, second) = (&self.guards[a?], &self.guards[b?]);
            if first.depth >= second.depth { a = first.outer } else { b = second.outer }
        }
        a
    }

    /// The function that a callee names directly.
    pub fn named_function(&self, callee: ExprId) -> Option<EntityId> {
        let Node::AddressOf(function) = self[callee].node else { return None };
        if let Node::Entity(id) = self[function].node { Some(id) } else { None }
    }

    /// The expression itself, or the outermost record that it is a member of.
    pub fn whole(&self, mut expr: ExprId) -> Node {
        while let Node::Member(record, _) = self[expr].node {
            expr = record;
        }
        self[expr].node
    }

    pub fn constant(&self, expr: ExprId) -> Option<i128> {
        if let Node::Constant(Constant(value)) = self[expr].node { Some(value) } else { None }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct LocalFlags: u8 {
        const ADDRESSED = 1;
        /// Given a value other than by its declaration.
        const ASSIGNED = 2;
        /// In scope at a label, by which its declaration may be passed over.
        const BYPASSED = 4;
        const USED = 8;
        const REGISTER = 16;
        const PARAMETER = 32;
    }
}

/// An object of automatic storage duration, or a temporary.
pub struct Local {
    pub name: Option<Symbol>,
    pub ty: Ty,
    pub span: Span,
    pub flags: LocalFlags,
    pub align: Option<u32>,
    /// The value of a `const` scalar.
    pub constant: Option<ExprId>,
    /// From `register int x asm("r0")`.
    pub register: Option<Symbol>,
    /// The block that it is visible in.
    pub scope: Span,
    /// For a named local, the last expression made before each assignment to it.
    pub assignments: SmallVec<[ExprId; 4]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    External,
    Internal,
    /// A `static` variable in a function.
    Local(EntityId),
    /// A string literal, whose address need not be distinct.
    String,
    /// A compound literal.
    Anonymous,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Marks: u32 {
        const WEAK = 1;
        const USED = 1 << 1;
        const UNUSED = 1 << 2;
        const COMMON = 1 << 3;
        const NO_COMMON = 1 << 4;
        const GNU_INLINE = 1 << 5;
        const DEPRECATED = 1 << 6;
        const WARN_UNUSED_RESULT = 1 << 7;
        const PACKED = 1 << 8;
        const MAY_ALIAS = 1 << 9;
        const TRANSPARENT = 1 << 10;
        const WEAK_REF = 1 << 11;
        const THREAD_LOCAL = 1 << 12;
        const REFERENCED = 1 << 13;
        const TENTATIVE = 1 << 14;
        /// Some declaration at file scope asks for an external definition under the rules of C99, or of GNU C89.
        const EXTERNAL_IN_C99 = 1 << 15;
        const EXTERNAL_IN_GNU89 = 1 << 16;
        /// Declared only by a call, or by the compiler.
        const IMPLICIT = 1 << 17;
        /// The function needs differences of its labels' addresses as constants, so `LabelId::number` stands for each
        /// address, and a computed goto is a switch.
        const NUMBERS_LABELS = 1 << 18;
    }
}

/// The attributes that few declarations have.
#[derive(Clone, Default)]
pub struct RareAttributes {
    pub link_name: Option<String>,
    pub section: Option<String>,
    pub alias: Option<(Symbol, Span)>,
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    /// The positions, from 1, of a `printf` format and of its first argument.
    pub format: Option<(usize, usize)>,
}

/// A function, or an object of static or thread storage duration.
pub struct Entity {
    pub name: Symbol,
    pub ty: Ty,
    pub span: Span,
    pub linkage: Linkage,
    pub marks: Marks,
    pub attributes: Attributes,
    pub align: Option<u32>,
    pub visibility: Option<Visibility>,
    pub rare: Option<Box<RareAttributes>>,
    pub definition: Definition,
}

impl Entity {
    pub fn has_gnu_inline(&self, options: &crate::Options) -> bool {
        self.marks.contains(Marks::GNU_INLINE) || options.has_gnu89_inline()
    }

    /// Whether it is a constructor or a destructor.
    pub fn runs_itself(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.constructor.or(rare.destructor).is_some())
    }

    /// Whether it has a body that can be copied, as one that takes the addresses of its labels cannot.
    pub fn has_inlinable_body(&self) -> bool {
        matches!(&self.definition, Definition::Function(body) if body.addressed_labels.is_empty())
    }

    /// Whether its definition serves only for inlining, with the external one elsewhere (C11 6.7.4p7).
    pub fn is_inline_only(&self, options: &crate::Options) -> bool {
        let external = if self.has_gnu_inline(options) { Marks::EXTERNAL_IN_GNU89 } else { Marks::EXTERNAL_IN_C99 };
        self.linkage == Linkage::External
            && self.attributes.contains(Attributes::INLINE_HINT)
            && !self.marks.contains(external)
    }
}

pub enum Definition {
    None,
    Function(Box<Body>),
    Data(Box<Image>),
}

pub struct Body {
    /// Each with the type that it is passed as.
    pub parameters: Vec<(LocalId, Ty)>,
    pub block: StmtId,
    pub contracts: Option<bool>,
    pub addressed_labels: Vec<LabelId>,
}

/// The initial value of a static object.
#[derive(Clone, Default)]
pub struct Image {
    /// More than that of the type if a flexible array member is initialised.
    pub size: u64,
    /// The rest are zero.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub addresses: Vec<(u64, Address)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Null,
    Entity(EntityId),
    Label(LabelId),
}

/// The operator that an atomic update applies; for `Nand`, before the complement.
pub fn rmw_operator(op: RmwOp) -> BinOp {
    match op {
        RmwOp::Add => BinOp::Add,
        RmwOp::Sub => BinOp::Sub,
        RmwOp::And | RmwOp::Nand => BinOp::And,
        RmwOp::Or => BinOp::Or,
        RmwOp::Xor | RmwOp::Exchange => BinOp::Xor,
    }
}
