//! The warnings, and the `-W` options that control them.

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Level {
    Ignored,
    Warning,
    Error,
}

/// What turns a warning on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Group {
    /// A constraint violation that old code is full of: an error, which `-Wno-error=NAME` makes a warning.
    Error,
    Default,
    All,
    Extra,
    Named,
}

macro_rules! warnings {
    ($($variant:ident $name:literal $group:ident,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Warning { $($variant,)* }

        const TABLE: &[(&str, Group)] = &[$(($name, Group::$group),)*];
    };
}

warnings! {
    ArrayBounds "array-bounds" All,
    Attributes "attributes" Default,
    CompareDistinctPointerTypes "compare-distinct-pointer-types" Default,
    Cpp "cpp" Default,
    DeprecatedDeclarations "deprecated-declarations" Default,
    DiscardedQualifiers "discarded-qualifiers" Default,
    DivByZero "div-by-zero" Default,
    ExcessInitializers "excess-initializers" Default,
    ExtraTokens "extra-tokens" Default,
    Format "format" All,
    ImplicitFunctionDeclaration "implicit-function-declaration" Error,
    ImplicitInt "implicit-int" Error,
    IncompatiblePointerTypes "incompatible-pointer-types" Default,
    IntConversion "int-conversion" Error,
    LoopExtension "loop-extension" Named,
    MacroRedefined "macro-redefined" Default,
    Multichar "multichar" Default,
    Overflow "overflow" Default,
    Parentheses "parentheses" All,
    PointerIntegerCompare "pointer-integer-compare" Default,
    PointerSign "pointer-sign" All,
    Pragmas "pragmas" Default,
    ReturnLocalAddr "return-local-addr" Default,
    ReturnMismatch "return-mismatch" Error,
    ReturnType "return-type" Default,
    ShiftCountNegative "shift-count-negative" Default,
    ShiftCountOverflow "shift-count-overflow" Default,
    SignCompare "sign-compare" Extra,
    Undef "undef" Named,
    UnknownEscapeSequence "unknown-escape-sequence" Default,
    UnusedFunction "unused-function" All,
    UnusedLabel "unused-label" All,
    UnusedParameter "unused-parameter" Extra,
    UnusedResult "unused-result" Default,
    UnusedValue "unused-value" All,
    UnusedVariable "unused-variable" All,
}

impl Warning {
    /// The name after `-W`.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].0
    }

    pub(super) fn is_error_by_default(self) -> bool {
        TABLE[self as usize].1 == Group::Error
    }
}

/// The warnings that `-WNAME` stands for, as a mask of bits.
fn named(name: &str) -> u64 {
    let name = match name {
        "constant-conversion" | "integer-overflow" => "overflow",
        "division-by-zero" => "div-by-zero",
        "incompatible-pointer-types-discards-qualifiers" => "discarded-qualifiers",
        "incompatible-function-pointer-types" => "incompatible-pointer-types",
        "unknown-attributes" | "ignored-attributes" => "attributes",
        "deprecated" => "deprecated-declarations",
        "#warnings" => "cpp",
        "format=1" | "format=2" => "format",
        _ => name,
    };
    let is_meant = |&(own, group): &(&str, Group)| match name {
        "all" => group == Group::All,
        "extra" | "" => group == Group::Extra,
        "unused" => own.starts_with("unused-") && group == Group::All,
        "implicit" => own.starts_with("implicit-"),
        _ => own == name,
    };
    TABLE.iter().enumerate().filter(|(_, entry)| is_meant(entry)).fold(0, |mask, (index, _)| mask | 1 << index)
}

/// The `-W` options. Each field is a mask with a bit for each warning.
#[derive(Clone, Debug, Default)]
pub struct WarningOptions {
    on: u64,
    off: u64,
    error: u64,
    not_error: u64,
    all_are_errors: bool,
    silent: bool,
}

impl WarningOptions {
    /// Applies `-w` or any `-W...` flag. A name that minicc does not know has no effect.
    pub fn apply(&mut self, flag: &str) {
        let Some(name) = flag.strip_prefix("-W") else {
            self.silent |= flag == "-w";
            return;
        };
        if let Some(name) = name.strip_prefix("error=").or(name.strip_prefix("error-")) {
            self.set_level(name, Level::Error);
        } else if let Some(name) = name.strip_prefix("no-error=") {
            self.error &= !named(name);
            self.not_error |= named(name);
        } else if matches!(name, "error" | "no-error") {
            self.all_are_errors = name == "error";
        } else if let Some(name) = name.strip_prefix("no-") {
            self.set_level(name, Level::Ignored);
        } else {
            let mask = named(name);
            self.on |= mask;
            // `-Wno-NAME` outranks a group in either order.
            if mask.count_ones() == 1 {
                self.off &= !mask;
            }
        }
    }

    pub(super) fn set_level(&mut self, name: &str, level: Level) {
        let mask = named(name);
        let set = |field: &mut u64, value: bool| *field = if value { *field | mask } else { *field & !mask };
        set(&mut self.on, level != Level::Ignored);
        set(&mut self.off, level == Level::Ignored);
        if level != Level::Ignored {
            set(&mut self.error, level == Level::Error);
            set(&mut self.not_error, level == Level::Warning);
        }
    }

    /// C89 allows implicit declarations, and its compilers only warned of the other faults in `Group::Error`.
    pub(super) fn relax_for_c89(&mut self) {
        let faults = TABLE.iter().enumerate().filter(|(_, entry)| entry.1 == Group::Error);
        self.not_error |= faults.fold(0, |mask, (index, _)| mask | 1 << index) & !self.error;
        self.off |= named("implicit") & !self.on;
    }

    pub fn level(&self, warning: Warning) -> Level {
        let has = |mask: u64| mask >> warning as u32 & 1 != 0;
        let group = TABLE[warning as usize].1;
        let is_on = !has(self.off) && (has(self.on) || matches!(group, Group::Error | Group::Default));
        if !is_on {
            Level::Ignored
        } else if group == Group::Error && !has(self.not_error) {
            Level::Error
        } else if self.silent {
            Level::Ignored
        } else if has(self.error) || (self.all_are_errors && !has(self.not_error)) {
            Level::Error
        } else {
            Level::Warning
        }
    }
}
