//! Reads signatures and attributes. Those that only promise something may be dropped.

use super::Reader;
use super::types::Shape;
use crate::text::ast::{Attribute, Modifiers, Ty};
use crate::text::spelling::{ATTRIBUTES, EXTENSIONS};
use crate::text::{Result, error};
use crate::{Attributes, Param, Role, Signature, Span, Type};

pub fn alignment(modifiers: &Modifiers, span: Span) -> Result<Option<u64>> {
    let given =
        modifiers.attributes().find_map(|it| if let Attribute::Align(bytes) = it { Some(*bytes) } else { None });
    match given {
        None | Some(0) => Ok(None),
        Some(bytes @ 1..=0x1000_0000) if bytes.count_ones() == 1 => Ok(Some(bytes as u64)),
        Some(_) => error(span, "an alignment must be a power of two, and at most 2^28"),
    }
}

impl<'t> Reader<'t> {
    /// The words of `modifiers`, and of the groups that they name.
    fn expanded_words(&self, modifiers: &Modifiers<'t>) -> impl Iterator<Item = (&'t str, &'t str)> {
        let group =
            |attribute: &Attribute| if let Attribute::Group(id) = attribute { self.groups.get(id) } else { None };
        let grouped = modifiers.attributes().filter_map(group).flat_map(|group| group.attributes());
        modifiers.attributes().chain(grouped).filter_map(Attribute::word)
    }

    pub(super) fn attributes(&self, modifiers: &Modifiers<'t>) -> Attributes {
        let (mut attributes, mut memory, mut returns) = (Attributes::empty(), Attributes::empty(), false);
        for (word, argument) in self.expanded_words(modifiers) {
            match word {
                "willreturn" => returns = true,
                "noalias" => attributes |= Attributes::MALLOC,
                "memory" if argument == "none" => memory = Attributes::READ_ONLY | Attributes::READ_NONE,
                "readnone" => memory = Attributes::READ_ONLY | Attributes::READ_NONE,
                "memory" if !argument.contains("write") => memory = Attributes::READ_ONLY,
                "readonly" => memory = Attributes::READ_ONLY,
                _ => attributes |= ATTRIBUTES.parse(word).unwrap_or_default(),
            }
        }
        if returns { attributes | memory } else { attributes }
    }

    /// `named` is the number of parameters before the `...` of a variadic function.
    pub(super) fn signature<'p>(
        &mut self,
        result: &Ty<'t>,
        modifiers: &Modifiers<'t>,
        params: impl Iterator<Item = (&'p Ty<'t>, &'p Modifiers<'t>, Span)>,
        named: Option<usize>,
        span: Span,
    ) -> Result<Signature>
    where
        't: 'p,
    {
        // `fastcc` and `coldcc` leave the choice to the compiler.
        let own_convention = if self.target.hard_float_abi { "arm_aapcs_vfpcc" } else { "arm_aapcscc" };
        let is_foreign = |word: &&str| {
            (word.ends_with("cc") || word.ends_with("_pcs"))
                && !["ccc", "fastcc", "coldcc", own_convention].contains(word)
        };
        if let Some(convention) = modifiers.words().find(is_foreign) {
            return error(span, format!("the calling convention `{convention}` is not supported"));
        }
        let mut signature = Signature::default();
        if !matches!(result, Ty::Void) {
            signature.results = self.parameter(result, modifiers, span)?;
            signature
                .results
                .iter_mut()
                .for_each(|result| *result = Param { extension: result.extension, ..Param::new(result.ty) });
            if signature.results.len() > 4 {
                return error(span, "a result of more than four scalars is not supported");
            }
        }
        let mut starts = vec![0];
        for (ty, modifiers, span) in params {
            let scalars = self.parameter(ty, modifiers, span)?;
            if !signature.params.is_empty() && scalars.iter().any(|it| matches!(it.role, Role::StructReturn { .. })) {
                return error(span, "only the first parameter can be `sret`");
            }
            signature.params.extend(scalars);
            starts.push(signature.params.len());
        }
        if let Some(named) = named {
            let Some(&start) = starts.get(named) else { return error(span, "this call has too few arguments") };
            signature.variadic_from = Some(start);
        }
        Ok(signature)
    }

    /// The scalars that one of LLVM's parameters is passed as.
    fn parameter(&mut self, ty: &Ty<'t>, modifiers: &Modifiers<'t>, span: Span) -> Result<Vec<Param>> {
        let layout = self.types.layout(ty, span)?;
        let scalars = layout.flatten(span)?;
        let number = |word| modifiers.argument(word).and_then(|number| number.parse::<u32>().ok());
        if scalars.iter().any(|&(_, ty)| ty.is_vector()) {
            return error(span, "passing a vector is not supported");
        }
        if let Shape::Scalar(ty) = layout.shape {
            let is_pointer = ty == Type::Ptr;
            return Ok(vec![Param {
                ty,
                extension: modifiers.words().find_map(|word| EXTENSIONS.parse(word)).filter(|_| ty.bits() < 32),
                role: if is_pointer { self.pointer_role(modifiers, span)? } else { Role::Plain },
                no_alias: is_pointer && modifiers.has("noalias"),
                dereferenceable: number("dereferenceable").filter(|_| is_pointer).unwrap_or(0),
            }]);
        }
        // AArch64 keeps only arrays together; AAPCS does so for any aggregate of one type.
        let is_uniform = scalars.windows(2).all(|pair| pair[0].1 == pair[1].1);
        let is_group = is_uniform && (matches!(layout.shape, Shape::Array(..)) || !self.target.is_aarch64());
        let align =
            number("alignstack").filter(|bytes| bytes.is_power_of_two()).map_or(layout.align, u64::from).min(16);
        let role = |index| Role::Element { index, count: scalars.len() as u8, align: align as u8 };
        let param =
            |(&(_, ty), index)| Param { role: if is_group { role(index) } else { Role::Plain }, ..Param::new(ty) };
        Ok(scalars.iter().zip(0..=u8::MAX).map(param).collect())
    }

    fn pointer_role(&mut self, modifiers: &Modifiers<'t>, span: Span) -> Result<Role> {
        let Some((word, pointee)) = modifiers.pointee() else { return Ok(Role::Plain) };
        let (size, align) = match pointee {
            Some(ty) => self.types.layout(ty, span).map(|layout| (layout.size, layout.align))?,
            None if word == "sret" => (0, 1),
            None => return error(span, "`byval` needs its type in parentheses"),
        };
        let align = alignment(modifiers, span)?.unwrap_or(align) as u32;
        match (word, u32::try_from(size)) {
            ("sret", Ok(size)) => Ok(Role::StructReturn { size, align }),
            (_, Ok(size)) if !self.target.is_aarch64() => Ok(Role::ByValue { size, align }),
            _ => error(span, format!("`{word}` of this type is not supported on this target")),
        }
    }
}
