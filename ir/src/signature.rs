//! How functions and inline assembly are called.

use bitflags::bitflags;

use crate::Type;

#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Signature {
    /// At a call, one per argument, the variadic ones included.
    pub params: Vec<Param>,
    /// Several when an aggregate comes back in registers.
    pub results: Vec<Param>,
    /// For a variadic function, how many of `params` come before the `...`.
    pub variadic_from: Option<usize>,
}

impl Signature {
    pub fn new(params: &[Type], results: &[Type]) -> Self {
        let plain = |types: &[Type]| types.iter().copied().map(Param::new).collect();
        Self { params: plain(params), results: plain(results), variadic_from: None }
    }

    /// The type of a call.
    pub fn result_type(&self) -> Type {
        match self.results[..] {
            [] => Type::Void,
            [only] => only.ty,
            _ => Type::Tuple,
        }
    }

    /// Whether a call with this signature passes just what a function with `callee` takes.
    pub fn can_call(&self, callee: &Self) -> bool {
        let same = |(a, b): (&Param, &Param)| (a.ty, a.role) == (b.ty, b.role);
        let named = self.variadic_from.unwrap_or(self.params.len());
        (self.variadic_from, named, self.results.len())
            == (callee.variadic_from, callee.params.len(), callee.results.len())
            && self.params.iter().zip(&callee.params).all(same)
            && self.results.iter().zip(&callee.results).all(same)
    }
}

/// One scalar that is passed or returned.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Param {
    pub ty: Type,
    /// How the sender extends a narrow integer to 32 bits. The receiver may rely on it.
    pub extension: Option<Extension>,
    pub role: Role,
    /// `restrict`.
    pub no_alias: bool,
    /// How many bytes are known to be readable at the pointer.
    pub dereferenceable: u32,
}

impl Param {
    pub fn new(ty: Type) -> Self {
        Self { ty, ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Extension {
    Zero,
    Sign,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Role {
    #[default]
    Plain,
    /// Where the callee writes its aggregate result. Always the first parameter.
    StructReturn { size: u32, align: u32 },
    /// A pointer to an aggregate that is itself passed, as a copy, in core registers and on the stack (AAPCS).
    ByValue { size: u32, align: u32 },
    /// Element `index` of an aggregate passed as `count` consecutive parameters of one type, as LLVM's
    /// `[count x type]`. `align` is the alignment that the ABI gives the whole as an argument.
    Element { index: u8, count: u8, align: u8 },
}

/// What a call instruction knows besides its operands.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct CallInfo {
    pub signature: Signature,
    /// These add to the callee's own: see `Symbols::call_attributes`.
    pub attributes: Attributes,
    /// `__builtin_va_arg_pack()` follows the last argument: the inliner appends the variadic arguments of the call
    /// that it inlines.
    pub forwards_variadics: bool,
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Attributes: u16 {
        const NO_RETURN = 1;
        const NO_INLINE = 1 << 1;
        const ALWAYS_INLINE = 1 << 2;
        /// Declared `inline`.
        const INLINE_HINT = 1 << 3;
        const COLD = 1 << 4;
        /// `setjmp` and its kin.
        const RETURNS_TWICE = 1 << 5;
        /// Writes no memory that the caller can see, and returns.
        const READ_ONLY = 1 << 6;
        /// Reads none either. Comes with `READ_ONLY`.
        const READ_NONE = 1 << 7;
        /// Returns null or a pointer to a new object.
        const MALLOC = 1 << 8;
        const NO_STACK_PROTECTOR = 1 << 9;
        /// A function of the C library, which does what the standard says.
        const BUILTIN = 1 << 10;
    }
}

/// An extended `asm` statement, in LLVM's terms.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct InlineAsm {
    pub template: Vec<AsmPiece>,
    /// The results, which the template numbers first. Outputs in memory are inputs: their addresses.
    pub outputs: Vec<AsmOutput>,
    /// One per operand of the instruction, numbered after the outputs.
    pub inputs: Vec<AsmInput>,
    /// Register names, as written. The condition flags are always clobbered.
    pub clobbers: Vec<String>,
    pub clobbers_memory: bool,
    pub volatile: bool,
}

impl InlineAsm {
    pub fn touches_memory(&self) -> bool {
        self.clobbers_memory || self.inputs.contains(&AsmInput::Memory)
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum AsmPiece {
    Text(Vec<u8>),
    /// `%w0` has the modifier `w`.
    Operand {
        index: usize,
        modifier: Option<char>,
    },
    /// `%=`
    UniqueNumber,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct AsmOutput {
    pub ty: Type,
    pub register: AsmRegister,
    /// Written before every input has been read.
    pub early_clobber: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum AsmInput {
    Register(AsmRegister),
    /// In the register of that output.
    Tied(usize),
    /// A constant or a symbol's address.
    Immediate,
    /// The operand is the address.
    Memory,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum AsmRegister {
    General,
    /// r0 to r7 on Thumb.
    Low,
    Float,
    /// From `register int x asm("r0")`.
    Named(String),
}
