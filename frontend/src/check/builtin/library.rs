//! The functions of the C library that are known by name, so that `__builtin_NAME` needs no declaration.
//!
//! A signature is the result and then the parameters, a letter each: `v` void, `i` int, `l` long, `L` long long,
//! `z` size_t, `p` void *, `P` const void *, `s` char *, `S` const char *, `I` int *, `a` va_list, `.` the rest, and
//! `r` the real type that the name's suffix says, with `R` a pointer to it.

use minicc_ir::{Attributes, Span};

use crate::Options;
use crate::check::Checker;
use crate::check::scope::Binding;
use crate::syntax::Name;
use crate::tree::{Definition, EntityId, ExprId, Linkage, Marks};
use crate::types::{Prototype, Qualifiers, Ty};

#[rustfmt::skip]
fn plain_signature(name: &str) -> Option<(&'static str, Attributes)> {
    let (plain, reads) = (Attributes::empty(), Attributes::READ_ONLY);
    Some(match name {
        "memcpy" | "memmove" | "mempcpy" => ("ppPz", plain), "memset" => ("ppiz", plain), "bzero" => ("vpz", plain),
        "bcopy" => ("vPpz", plain), "memcmp" | "bcmp" => ("iPPz", reads), "memchr" => ("pPiz", reads),
        "strlen" => ("zS", reads), "strnlen" => ("zSz", reads), "strspn" | "strcspn" => ("zSS", reads),
        "strcmp" | "strcasecmp" => ("iSS", reads), "strncmp" | "strncasecmp" => ("iSSz", reads),
        "strchr" | "strrchr" | "index" | "rindex" => ("sSi", reads), "strstr" | "strpbrk" => ("sSS", reads),
        "strcpy" | "stpcpy" | "strcat" => ("ssS", plain), "strncpy" | "stpncpy" | "strncat" => ("ssSz", plain),
        "strdup" => ("sS", Attributes::MALLOC), "strndup" => ("sSz", Attributes::MALLOC),
        "malloc" => ("pz", Attributes::MALLOC), "calloc" | "aligned_alloc" => ("pzz", Attributes::MALLOC),
        "realloc" => ("ppz", plain), "free" => ("vp", plain), "alloca" => ("pz", plain),
        "abort" => ("v", Attributes::NO_RETURN | Attributes::COLD), "exit" | "_exit" | "_Exit" => ("vi", Attributes::NO_RETURN),
        "abs" => ("ii", plain), "labs" => ("ll", plain), "llabs" => ("LL", plain),
        "isalnum" | "isalpha" | "isblank" | "iscntrl" | "isdigit" | "isgraph" | "islower" | "isprint" | "ispunct"
        | "isspace" | "isupper" | "isxdigit" | "tolower" | "toupper" => ("ii", reads),
        "printf" => ("iS.", plain), "fprintf" => ("ipS.", plain), "sprintf" => ("isS.", plain), "snprintf" => ("iszS.", plain),
        "vprintf" => ("iSa", plain), "vfprintf" => ("ipSa", plain), "vsprintf" => ("isSa", plain), "vsnprintf" => ("iszSa", plain),
        "scanf" => ("iS.", plain), "sscanf" => ("iSS.", plain), "puts" => ("iS", plain), "putchar" => ("ii", plain),
        "fputs" => ("iSp", plain), "fputc" | "putc" => ("iip", plain), "fwrite" => ("zPzzp", plain),
        "__clear_cache" => ("vpp", plain),
        "__memcpy_chk" | "__memmove_chk" | "__mempcpy_chk" => ("ppPzz", plain), "__memset_chk" => ("ppizz", plain),
        "__strcpy_chk" | "__stpcpy_chk" | "__strcat_chk" => ("ssSz", plain),
        "__strncpy_chk" | "__stpncpy_chk" | "__strncat_chk" => ("ssSzz", plain),
        "__sprintf_chk" => ("isizS.", plain), "__snprintf_chk" => ("iszizS.", plain),
        "__vsprintf_chk" => ("isizSa", plain), "__vsnprintf_chk" => ("iszizSa", plain),
        "__printf_chk" => ("iiS.", plain), "__fprintf_chk" => ("ipiS.", plain),
        "__vprintf_chk" => ("iiSa", plain), "__vfprintf_chk" => ("ipiSa", plain),
        _ => return None,
    })
}

#[rustfmt::skip]
fn real_signature(stem: &str) -> Option<(&'static str, Attributes)> {
    let (plain, exact) = (Attributes::empty(), Attributes::READ_ONLY | Attributes::READ_NONE);
    Some(match stem {
        "fabs" | "ceil" | "floor" | "trunc" | "round" | "rint" | "nearbyint" => ("rr", exact),
        "copysign" | "fmin" | "fmax" => ("rrr", exact),
        "acos" | "acosh" | "asin" | "asinh" | "atan" | "atanh" | "cbrt" | "cos" | "cosh" | "erf" | "erfc" | "exp" | "exp2"
        | "expm1" | "lgamma" | "log" | "log10" | "log1p" | "log2" | "logb" | "sin" | "sinh" | "sqrt" | "tan" | "tanh"
        | "tgamma" => ("rr", plain),
        "atan2" | "fdim" | "fmod" | "hypot" | "nextafter" | "pow" | "remainder" => ("rrr", plain),
        "fma" => ("rrrr", plain), "frexp" => ("rrI", plain), "ldexp" | "scalbn" => ("rri", plain), "modf" => ("rrR", plain),
        "ilogb" => ("ir", plain), "lrint" | "lround" => ("lr", plain), "llrint" | "llround" => ("Lr", plain),
        _ => return None,
    })
}

/// What `lookup` finds for `name` or, with the real type that goes with it, for `name` without a suffix.
pub fn with_real_type<T>(name: &str, lookup: impl Fn(&str) -> Option<T>) -> Option<(T, Ty)> {
    let suffixes = [("", Ty::DOUBLE), ("f", Ty::FLOAT), ("l", Ty::LDOUBLE)];
    suffixes.into_iter().find_map(|(suffix, ty)| Some((lookup(name.strip_suffix(suffix)?)?, ty)))
}

fn signature(name: &str) -> Option<((&'static str, Attributes), Ty)> {
    plain_signature(name).map(|found| (found, Ty::DOUBLE)).or_else(|| with_real_type(name, real_signature))
}

pub fn is_known(name: &str) -> bool {
    signature(name).is_some()
}

/// Whether a call of `name` may be taken to do what the standard says.
pub fn is_enabled(name: &str, options: &Options) -> bool {
    options.builtins && !options.freestanding && !options.disabled_builtins.iter().any(|disabled| disabled == name)
}

impl Checker<'_> {
    /// Adds what is known of an external function that the translation unit uses but does not define.
    pub(in crate::check) fn add_library_attributes(&mut self, id: EntityId) {
        let name = self.session.name(self.unit.entities[id].name);
        let known = match (name.trim_start_matches('_'), signature(&name)) {
            ("setjmp" | "sigsetjmp" | "savectx" | "vfork" | "getcontext", _) => Attributes::RETURNS_TWICE,
            (_, Some(((_, attributes), _))) if self.has_library_type(id, &name) => attributes | Attributes::BUILTIN,
            _ => return,
        };
        self.unit.entities[id].attributes |= known;
    }

    /// Whether the function may be taken for the library's function `name`.
    fn has_library_type(&mut self, id: EntityId, name: &str) -> bool {
        let own = self.unit.entities[id].ty;
        (is_enabled(name, self.session.options) || name == "alloca")
            && self.library_type(name).is_some_and(|library| self.types().are_compatible_unqualified(own, library))
    }

    /// The type that the library gives its function `name`.
    fn library_type(&mut self, name: &str) -> Option<Ty> {
        let ((letters, _), real) = signature(name)?;
        let (va_list, types) = (self.va_list, &mut self.unit.types);
        let mut listed = letters.trim_end_matches('.').bytes().map(|letter| match letter {
            b'v' => Ty::VOID,
            b'i' => Ty::INT,
            b'l' => Ty::LONG,
            b'L' => Ty::LLONG,
            b'z' => types.size_type(),
            b'p' => Ty::VOID_POINTER,
            b'P' => types.pointer_to(Ty::VOID.with(Qualifiers::CONST)),
            b's' => types.pointer_to(Ty::CHAR),
            b'S' => types.pointer_to(Ty::CHAR.with(Qualifiers::CONST)),
            b'I' => types.pointer_to(Ty::INT),
            b'a' => va_list,
            b'R' => types.pointer_to(real),
            _ => real,
        });
        let (result, parameters) = (listed.next()?, listed.collect());
        Some(self.unit.types.function(Prototype {
            result,
            parameters,
            is_variadic: letters.ends_with('.'),
            has_prototype: true,
        }))
    }

    /// The library's function `name`, with the library's type whatever the program has declared.
    pub(in crate::check) fn library_function(&mut self, name: &str, span: Span) -> Option<EntityId> {
        let ty = self.library_type(name)?;
        let name = Name { symbol: self.session.symbols.intern(name.as_bytes()), span };
        let id = self.new_entity(name, ty, Linkage::External);
        let declared =
            self.linked[name.symbol].expand().filter(|&id| self.unit.entities[id].linkage == Linkage::External);
        // Lowering joins the entities that have one name for the linker.
        self.unit.entities[id].rare = declared.and_then(|declared| self.unit.entities[declared].rare.clone());
        self.unit.entities[id]
            .rare
            .iter_mut()
            .for_each(|rare| (rare.alias, rare.constructor, rare.destructor) = (None, None, None));
        self.unit.entities[id].marks |= Marks::IMPLICIT;
        Some(id)
    }

    /// A call of the library's function `name`.
    pub(super) fn library_call(&mut self, name: &str, arguments: &[ExprId], span: Span) -> ExprId {
        let Some(id) = self.library_function(name, span) else { return self.wrong(span) };
        let callee = self.entity(id, span);
        self.call_with(callee, arguments, span)
    }

    /// Whether a name of the C library is declared as the library has it, and not defined here.
    pub(super) fn means_library(&mut self, name: Name, text: &str) -> bool {
        let id = match self.scopes.lookup(name.symbol) {
            Binding::None => return text == "alloca",
            Binding::Entity(id) => id,
            _ => return false,
        };
        let entity = &self.unit.entities[id];
        let is_own = self.function.as_ref().is_some_and(|function| function.entity == id);
        entity.linkage == Linkage::External
            && matches!(entity.definition, Definition::None)
            && !is_own
            && self.has_library_type(id, text)
    }
}
