//! The attributes that minicc knows, by name.

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AttributeKind {
    Alias,
    Aligned,
    AlwaysInline,
    Cleanup,
    Cold,
    Common,
    Const,
    Constructor,
    Deprecated,
    Destructor,
    Format,
    GnuInline,
    Malloc,
    MayAlias,
    Mode,
    NoCommon,
    NoInline,
    NoReturn,
    NoStackProtector,
    Optimize,
    Packed,
    Pure,
    ReturnsTwice,
    Section,
    TransparentUnion,
    Unused,
    Used,
    Visibility,
    WarnUnusedResult,
    Weak,
    WeakRef,
    /// Changes nothing that a correct program can observe.
    Hint,
    /// Changes meaning, and is not implemented. The text names the feature.
    Refused(&'static str),
}

/// `name` without the underscores of its `__name__` spelling.
pub fn bare(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"__").and_then(|rest| rest.strip_suffix(b"__")).unwrap_or(name)
}

#[rustfmt::skip]
pub fn kind(name: &[u8]) -> Option<AttributeKind> {
    use AttributeKind::*;
    Some(match bare(name) {
        b"alias" => Alias,
        b"aligned" => Aligned,
        b"always_inline" => AlwaysInline,
        b"cleanup" => Cleanup,
        b"cold" => Cold,
        b"common" => Common,
        b"const" | b"__const" => Const,
        b"constructor" => Constructor,
        b"deprecated" => Deprecated,
        b"destructor" => Destructor,
        b"format" => Format,
        b"gnu_inline" => GnuInline,
        b"malloc" => Malloc,
        b"may_alias" => MayAlias,
        b"mode" => Mode,
        b"nocommon" => NoCommon,
        b"noinline" | b"noipa" => NoInline,
        b"noreturn" | b"_Noreturn" => NoReturn,
        b"no_stack_protector" => NoStackProtector,
        b"optimize" => Optimize,
        b"packed" => Packed,
        b"pure" => Pure,
        b"returns_twice" => ReturnsTwice,
        b"section" => Section,
        b"transparent_union" => TransparentUnion,
        b"unused" | b"maybe_unused" => Unused,
        b"used" => Used,
        b"visibility" => Visibility,
        b"warn_unused_result" | b"nodiscard" => WarnUnusedResult,
        b"weak" => Weak,
        b"weakref" => WeakRef,
        b"access" | b"alloc_align" | b"alloc_size" | b"artificial" | b"assume_aligned" | b"counted_by"
        | b"designated_init" | b"externally_visible" | b"fallthrough" | b"flatten" | b"format_arg" | b"hot" | b"leaf"
        | b"no_icf" | b"no_instrument_function" | b"no_profile_instrument_function" | b"no_reorder" | b"no_sanitize"
        | b"no_sanitize_address" | b"no_sanitize_thread" | b"no_sanitize_undefined" | b"no_split_stack" | b"noclone"
        | b"nonnull" | b"nonstring" | b"noplt" | b"nothrow" | b"reproducible" | b"returns_nonnull"
        | b"sentinel" | b"tls_model" | b"unsequenced" => Hint,
        b"vector_size" | b"ext_vector_type" | b"neon_vector_type" => Refused("vector types"),
        b"naked" => Refused("naked functions"),
        b"ifunc" => Refused("indirect functions (ifunc)"),
        b"interrupt" | b"isr" => Refused("interrupt attributes"),
        b"pcs" => Refused("other calling conventions (pcs)"),
        b"scalar_storage_order" => Refused("reversed storage orders (scalar_storage_order)"),
        b"ms_struct" => Refused("Microsoft struct layouts (ms_struct)"),
        b"symver" => Refused("symbol versions (symver)"),
        _ => return None,
    })
}

/// The answer of `__has_attribute`.
pub fn is_supported(name: &[u8]) -> bool {
    !matches!(kind(name), None | Some(AttributeKind::Refused(_)))
}

/// The answer of `__has_c_attribute` for a name with no prefix.
pub fn standard_date(name: &[u8]) -> usize {
    match bare(name) {
        b"deprecated" | b"fallthrough" | b"maybe_unused" | b"nodiscard" | b"noreturn" | b"_Noreturn" => 202311,
        _ => 0,
    }
}

pub fn visibility(name: &[u8]) -> Option<minicc_ir::Visibility> {
    use minicc_ir::Visibility;
    match name {
        b"default" => Some(Visibility::Default),
        b"hidden" | b"internal" => Some(Visibility::Hidden),
        b"protected" => Some(Visibility::Protected),
        _ => None,
    }
}
