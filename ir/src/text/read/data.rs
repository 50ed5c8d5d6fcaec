//! Reads constants: scalars, and the initialisers of globals.

use super::types::{Layout, Shape};
use super::{Reader, is_reserved};
use crate::text::ast::{self, Expr, Inst, Item, Key, Operand};
use crate::text::spelling::{TYPES, unescape};
use crate::text::{Result, error};
use crate::{DataRelocation, Global, Linkage, Span, SymbolKind, Type, vector};

/// How far into a global there may be bytes that are not zero.
const INITIALISED_LIMIT: u64 = 1 << 30;
const WRONG_WIDTH: &str = "an address must be as wide as a pointer";

/// A number, or an address and an offset from it.
#[derive(Default)]
struct Scalar {
    symbol: Option<(Global, Option<u32>)>,
    bits: u128,
}

#[derive(Default)]
struct Image {
    bytes: Vec<u8>,
    relocations: Vec<DataRelocation>,
}

impl Image {
    fn write(&mut self, offset: u64, bytes: &[u8], span: Span) -> Result<()> {
        if bytes.iter().any(|&byte| byte != 0) {
            if offset > INITIALISED_LIMIT {
                return error(span, "only the first GiB of a global can be other than zero");
            }
            self.bytes.resize(offset as usize, 0);
            self.bytes.extend_from_slice(bytes);
        }
        Ok(())
    }
}

/// The bits of a literal of a scalar type.
pub fn literal(expr: &Expr, ty: Type, span: Span) -> Result<u128> {
    let lane = |operand: &Operand| literal(&operand.expr, ty.lane(), operand.span).map(|bits| bits as u64);
    let bits = match expr {
        Expr::Zero | Expr::Undef => Some(0),
        Expr::Integer(number) if ty.is_int() => {
            let unused = 128 - ty.bits();
            let bits = number.cast_unsigned() << unused >> unused;
            (bits == number.cast_unsigned() || number << unused >> unused == *number).then_some(bits)
        }
        Expr::Float(text) => float_literal(text, ty),
        Expr::Splat(each) if ty.is_vector() => Some(vector::splat(ty, lane(each)?)),
        Expr::Aggregate(lanes) if ty.is_vector() && lanes.len() == ty.lanes() as usize => {
            Some(vector::from_lanes(ty, lanes.iter().map(lane).collect::<Result<Vec<_>>>()?))
        }
        _ => None,
    };
    bits.map_or_else(|| error(span, format!("this is not a constant of type `{}`", TYPES.of(ty))), Ok)
}

fn float_literal(text: &str, ty: Type) -> Option<u128> {
    if let Some(digits) = text.strip_prefix("0xL") {
        return u128::from_str_radix(digits, 16).ok().filter(|_| ty == Type::F128).map(|bits| bits.rotate_left(64));
    }
    let bits = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => text.parse::<f64>().ok()?.to_bits(),
    };
    match (ty, f64::from_bits(bits)) {
        (Type::F64, _) => Some(bits.into()),
        // Converting would make a signalling NaN quiet.
        (Type::F32, value) if value.is_nan() => Some((bits >> 63 << 31 | 0xff << 23 | bits >> 29 & 0x7f_ffff).into()),
        (Type::F32, value) => (f64::from(value as f32) == value).then(|| (value as f32).to_bits().into()),
        _ => None,
    }
}

/// One index of a `getelementptr`.
pub enum Step<'t> {
    Bytes(u64),
    /// An index that is not a literal, and the size that it counts in.
    Scaled(&'t Operand<'t>, u64),
}

impl<'t> Reader<'t> {
    pub(super) fn initialise(&mut self, item: &'t Item<'t>) -> Result<()> {
        match item {
            Item::Data(data) if is_reserved(data.name.key) => self.reserved_table(data),
            Item::Data(data) if let ast::Data { name, ty, value: Some((expr, span)), .. } = &**data => {
                let (layout, mut image) = (self.types.layout(ty, *span)?, Image::default());
                self.fill(&mut image, 0, &layout, expr, *span)?;
                let global = self.global(name.key, name.span)?;
                let symbol = &mut self.module.symbols[global];
                if symbol.linkage == Linkage::Common && !matches!((&image.bytes[..], &image.relocations[..]), ([], []))
                {
                    return error(*span, "a `common` variable must be zero");
                }
                if let SymbolKind::Data(data) = &mut symbol.kind {
                    (data.bytes, data.relocations) = (image.bytes, image.relocations);
                }
                Ok(())
            }
            Item::Alias(name, _, aliasee) => {
                let alias = self.global(name.key, name.span)?;
                self.module.symbols[alias].kind = SymbolKind::Alias(self.whole_symbol(aliasee)?);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn whole_symbol(&mut self, operand: &'t Operand<'t>) -> Result<Global> {
        match self.evaluate_operand(operand)? {
            Scalar { symbol: Some((global, None)), bits: 0 } => Ok(global),
            _ => error(operand.span, "expected the address of a symbol"),
        }
    }

    /// `llvm.used`, `llvm.global_ctors` and their kin.
    fn reserved_table(&mut self, table: &'t ast::Data<'t>) -> Result<()> {
        let Some((Expr::Aggregate(entries), _)) = &table.value else { return Ok(()) };
        for entry in entries {
            match (table.name.key, &entry.expr) {
                (Key::Text(b"llvm.used" | b"llvm.compiler.used"), _) => {
                    let global = self.whole_symbol(entry)?;
                    self.module.symbols[global].used = true;
                }
                (Key::Text(name @ (b"llvm.global_ctors" | b"llvm.global_dtors")), Expr::Aggregate(fields))
                    if let [priority, function, ..] = &fields[..] =>
                {
                    let priority = literal(&priority.expr, Type::I16, priority.span)? as u16;
                    let function = self.whole_symbol(function)?;
                    let list = if name.ends_with(b"ctors") {
                        &mut self.module.constructors
                    } else {
                        &mut self.module.destructors
                    };
                    list.push((priority, function));
                }
                (name, _) => return error(entry.span, format!("this entry of `@{name}` is not supported")),
            }
        }
        Ok(())
    }

    fn fill(&mut self, image: &mut Image, offset: u64, layout: &Layout, expr: &'t Expr<'t>, span: Span) -> Result<()> {
        match (expr, &layout.shape) {
            (Expr::Zero | Expr::Undef, _) => Ok(()),
            (_, &Shape::Scalar(ty)) => match self.evaluate(expr, ty, span)? {
                Scalar { symbol: None, bits } => image.write(offset, &bits.to_le_bytes()[..layout.size as usize], span),
                Scalar { symbol: Some((target, label)), bits } if layout.size == self.target.pointer_bytes() => {
                    let addend = self.target.word().signed(bits as u64);
                    image.relocations.push(DataRelocation { offset, target, label, addend });
                    Ok(())
                }
                _ => error(span, WRONG_WIDTH),
            },
            (Expr::Characters(text), Shape::Array(count, element))
                if let bytes = unescape(text)
                    && (bytes.len() as u64, 1) == (*count, element.size) =>
            {
                image.write(offset, &bytes, span)
            }
            (Expr::Aggregate(parts), _) if parts.len() as u64 == layout.part_count() => {
                for (part, (at, layout)) in parts.iter().zip((0..).map_while(|index| layout.part(index))) {
                    self.fill(image, offset + at, layout, &part.expr, part.span)?;
                }
                Ok(())
            }
            _ => error(span, "this initialiser does not fit its type"),
        }
    }

    fn evaluate_operand(&mut self, operand: &'t Operand<'t>) -> Result<Scalar> {
        let ty = self.types.scalar(&operand.ty, operand.span)?;
        self.evaluate(&operand.expr, ty, operand.span)
    }

    fn evaluate(&mut self, expr: &'t Expr<'t>, ty: Type, span: Span) -> Result<Scalar> {
        let symbol = match expr {
            Expr::Global(name) => (self.global(*name, span)?, None),
            Expr::BlockAddress(names) => {
                let function = self.global(names.0.key, span)?;
                if !matches!(&self.module.symbols[function], it if it.defined && matches!(it.kind, SymbolKind::Function { .. }))
                {
                    return error(names.0.span, "expected a function that this module defines");
                }
                let labels = self.labels.entry(function).or_default();
                let fresh = (labels.len() as u32, names.1.span);
                (function, Some(labels.entry(names.1.key).or_insert(fresh).0))
            }
            Expr::Constant(inst) => {
                let Scalar { symbol, bits } = self.evaluate_expression(inst)?;
                let width = if ty == Type::Ptr { self.target.word() } else { ty }.bits();
                if symbol.is_some() && width != self.target.word().bits() {
                    return error(span, WRONG_WIDTH);
                }
                return Ok(Scalar { symbol, bits: bits & u128::MAX >> (128 - width) });
            }
            _ => return Ok(Scalar { symbol: None, bits: literal(expr, ty, span)? }),
        };
        Ok(Scalar { symbol: Some(symbol), bits: 0 })
    }

    fn evaluate_expression(&mut self, inst: &'t Inst<'t>) -> Result<Scalar> {
        let unsupported = || error(inst.span, format!("this constant `{}` is not supported in data", inst.opcode));
        let Some(first) = inst.operands.first() else { return unsupported() };
        let Scalar { symbol, bits } = self.evaluate_operand(first)?;
        let bits = match (inst.opcode, &inst.operands[1..]) {
            ("bitcast" | "ptrtoint" | "inttoptr", []) => bits,
            ("add" | "sub", [second]) => match self.evaluate_operand(second)? {
                Scalar { symbol: None, bits: other } if inst.opcode == "add" => bits.wrapping_add(other),
                Scalar { symbol: None, bits: other } => bits.wrapping_sub(other),
                _ => return unsupported(),
            },
            ("getelementptr", _) => match self.steps(inst)?[..] {
                [] => bits,
                [Step::Bytes(offset)] => bits.wrapping_add(offset.into()),
                _ => return unsupported(),
            },
            _ => return unsupported(),
        };
        Ok(Scalar { symbol, bits })
    }

    /// What a `getelementptr` adds to its pointer, in order, with neighbouring constants summed.
    pub(super) fn steps(&mut self, inst: &'t Inst<'t>) -> Result<Vec<Step<'t>>> {
        let mut layout = self.types.layout(&inst.ty, inst.span)?;
        let mut steps = Vec::new();
        for (position, index) in inst.operands.iter().skip(1).enumerate() {
            let ty = self.types.scalar(&index.ty, index.span)?;
            let constant = match index.expr {
                _ if !ty.is_small_int() => return error(index.span, "an index must be an integer of at most 64 bits"),
                Expr::Integer(_) | Expr::Zero => Some(ty.signed(literal(&index.expr, ty, index.span)? as u64) as u64),
                _ => None,
            };
            let scaled = |size| constant.map_or(Step::Scaled(index, size), |it| Step::Bytes(it.wrapping_mul(size)));
            let (step, inner) = match &layout.shape {
                _ if position == 0 => (scaled(layout.size), &layout),
                Shape::Array(_, element) => (scaled(element.size), &**element),
                _ if let Some((offset, field)) = constant.and_then(|it| layout.part(it)) => {
                    (Step::Bytes(offset), field)
                }
                _ => return error(index.span, "this index selects no field"),
            };
            layout = inner.clone();
            match (step, steps.last_mut()) {
                (Step::Bytes(0) | Step::Scaled(_, 0), _) => {}
                (Step::Bytes(more), Some(Step::Bytes(sum))) => *sum = sum.wrapping_add(more),
                (step, _) => steps.push(step),
            }
        }
        Ok(steps)
    }
}
