//! LLVM's types, laid out for the target. An aggregate value is read as the list of its scalars.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::text::ast::{Key, Ty};
use crate::text::lexer::NESTING_LIMIT;
use crate::text::spelling::TYPES;
use crate::text::{Result, error};
use crate::{Span, Target, Type};

/// The most scalars in one SSA value.
const SCALAR_LIMIT: u64 = 255;

#[derive(Clone, Debug)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
    /// How many scalars it holds, saturating.
    pub scalars: u64,
    pub has_array: bool,
    pub has_char_array: bool,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Type),
    Array(u64, Rc<Layout>),
    /// With each field's offset.
    Struct(Rc<[(u64, Layout)]>),
}

impl Layout {
    /// The offset and layout of a field or an element.
    pub fn part(&self, index: u64) -> Option<(u64, &Layout)> {
        match &self.shape {
            Shape::Array(count, element) if index < *count => Some((index * element.size, element)),
            Shape::Struct(fields) => fields.get(index as usize).map(|(offset, field)| (*offset, field)),
            _ => None,
        }
    }

    pub fn part_count(&self) -> u64 {
        match &self.shape {
            Shape::Scalar(_) => 0,
            Shape::Array(count, _) => *count,
            Shape::Struct(fields) => fields.len() as u64,
        }
    }

    /// Each scalar's offset and type.
    pub fn flatten(&self, span: Span) -> Result<Vec<(u64, Type)>> {
        if self.scalars > SCALAR_LIMIT {
            return error(span, format!("a value of more than {SCALAR_LIMIT} scalars is not supported"));
        }
        let mut scalars = Vec::new();
        self.flatten_into(0, &mut scalars);
        Ok(scalars)
    }

    fn flatten_into(&self, offset: u64, scalars: &mut Vec<(u64, Type)>) {
        match self.shape {
            _ if self.scalars == 0 => {}
            Shape::Scalar(ty) => scalars.push((offset, ty)),
            _ => {
                (0..).map_while(|index| self.part(index)).for_each(|(at, part)| part.flatten_into(offset + at, scalars))
            }
        }
    }
}

pub struct Types<'t> {
    target: Target,
    definitions: FxHashMap<Key<'t>, Option<&'t Ty<'t>>>,
    /// With how deep each is nested.
    layouts: FxHashMap<Key<'t>, (Layout, usize)>,
    depth: usize,
    deepest: usize,
}

impl<'t> Types<'t> {
    pub fn new(target: Target) -> Self {
        Self { target, definitions: FxHashMap::default(), layouts: FxHashMap::default(), depth: 0, deepest: 0 }
    }

    pub fn define(&mut self, name: Key<'t>, ty: Option<&'t Ty<'t>>) {
        self.definitions.insert(name, ty);
    }

    pub fn is_opaque(&self, ty: &Ty<'t>) -> bool {
        matches!(ty, Ty::Named(name) if matches!(self.definitions.get(name), Some(None)))
    }

    pub fn scalar(&mut self, ty: &Ty<'t>, span: Span) -> Result<Type> {
        // Nearly every operand has such a type, which needs no layout.
        if let Ty::Scalar(name) = ty
            && let Some(ty) = TYPES.parse(name).filter(|ty| ty.bits() <= 64)
        {
            return Ok(ty);
        }
        match self.layout(ty, span)?.shape {
            Shape::Scalar(ty) => Ok(ty),
            _ => error(span, "expected a scalar, not an aggregate"),
        }
    }

    /// The types of the scalars in a value. `void` has none.
    pub fn scalars(&mut self, ty: &Ty<'t>, span: Span) -> Result<Vec<Type>> {
        match ty {
            Ty::Void => Ok(Vec::new()),
            _ => Ok(self.layout(ty, span)?.flatten(span)?.into_iter().map(|(_, ty)| ty).collect()),
        }
    }

    pub fn layout(&mut self, ty: &Ty<'t>, span: Span) -> Result<Layout> {
        self.depth += 1;
        self.reach(self.depth, span)?;
        let layout = self.lay_out(ty, span)?;
        self.depth -= 1;
        let largest = if self.target.is_aarch64() { 1 << 48 } else { u32::MAX.into() };
        if layout.size > largest { error(span, "this type is too large for the target") } else { Ok(layout) }
    }

    fn reach(&mut self, depth: usize, span: Span) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > NESTING_LIMIT {
            return error(span, format!("this type contains itself, or is nested more than {NESTING_LIMIT} deep"));
        }
        Ok(())
    }

    fn lay_out(&mut self, ty: &Ty<'t>, span: Span) -> Result<Layout> {
        match ty {
            Ty::Scalar(name) => match TYPES.parse(name) {
                Some(ty) => self.of_scalar(ty, span),
                None if name.starts_with('i') => error(
                    span,
                    format!("the odd integer width `{name}` is not supported: the widths are 1, 8, 16, 32, 64 and 128"),
                ),
                None => error(span, format!("the type `{name}` is not supported")),
            },
            Ty::Vector(count, element) => {
                let name = format!("<{count} x {}>", if let Ty::Scalar(name) = **element { name } else { "…" });
                match TYPES.parse(&name) {
                    Some(ty) => self.of_scalar(ty, span),
                    None => error(span, format!("the vector type `{name}` is not supported")),
                }
            }
            Ty::Named(name) => self.named(*name, span),
            Ty::Array(count, element) => {
                let (count, element) = (*count, self.layout(element, span)?);
                Ok(Layout {
                    size: element.size.saturating_mul(count),
                    align: element.align,
                    scalars: element.scalars.saturating_mul(count),
                    has_array: true,
                    has_char_array: element.has_char_array || matches!(element.shape, Shape::Scalar(Type::I8)),
                    shape: Shape::Array(count, Rc::new(element)),
                })
            }
            Ty::Struct { packed, fields } => {
                let (mut size, mut align, mut laid_out) = (0_u64, 1, Vec::with_capacity(fields.len()));
                let round_up = |size: u64, align| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
                for field in fields {
                    let field = self.layout(field, span)?;
                    let field_align = if *packed { 1 } else { field.align };
                    let offset = round_up(size, field_align);
                    (size, align) = (offset.saturating_add(field.size), align.max(field_align));
                    laid_out.push((offset, field));
                }
                Ok(Layout {
                    size: round_up(size, align),
                    align,
                    scalars: laid_out.iter().fold(0, |sum, (_, field)| field.scalars.saturating_add(sum)),
                    has_array: laid_out.iter().any(|(_, field)| field.has_array),
                    has_char_array: laid_out.iter().any(|(_, field)| field.has_char_array),
                    shape: Shape::Struct(laid_out.into()),
                })
            }
            Ty::Void | Ty::Function(..) | Ty::Metadata => error(span, "expected a type that has a size"),
        }
    }

    fn named(&mut self, name: Key<'t>, span: Span) -> Result<Layout> {
        if let Some((layout, height)) = self.layouts.get(&name).cloned() {
            self.reach(self.depth + height, span)?;
            return Ok(layout);
        }
        let Some(&Some(ty)) = self.definitions.get(&name) else {
            return error(span, format!("the type `%{name}` is not defined"));
        };
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let layout = self.layout(ty, span)?;
        self.layouts.insert(name, (layout.clone(), self.deepest - self.depth));
        self.deepest = self.deepest.max(outer);
        Ok(layout)
    }

    fn of_scalar(&self, ty: Type, span: Span) -> Result<Layout> {
        if ty.bits() > 64 && !self.target.is_aarch64() {
            return error(span, format!("the type `{}` is not supported on Thumb", TYPES.of(ty)));
        }
        let size = self.target.size_of(ty);
        Ok(Layout { size, align: size, scalars: 1, has_array: false, has_char_array: false, shape: Shape::Scalar(ty) })
    }
}
