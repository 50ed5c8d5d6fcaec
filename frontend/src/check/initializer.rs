//! Initializers, flattened to pieces (C11 6.7.9).

use minicc_ir::Span;
use minicc_ir::diagnostic::Warning;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Checker;
use super::convert::Use;
use super::declaration::Source;
use crate::literal::{self, Number};
use crate::syntax::{self, Designator, ExprKind, Initializer, InitializerItem, ListedNumber};
use crate::token::Kind;
use crate::tree::*;
use crate::types::{BitField, Length, Ty, TypeId, TypeKind};

/// The most pieces that ranges such as `[0 ... 99]` may add to one initializer.
const RANGE_LIMIT: u64 = 1 << 24;

/// An object, or a part of one.
#[derive(Clone, Copy)]
struct Part {
    ty: Ty,
    offset: u64,
    bits: Option<BitField>,
}

/// An aggregate, and which of its elements or fields is current.
#[derive(Clone, Copy)]
struct Cursor {
    aggregate: Part,
    index: u64,
}

type Path = SmallVec<[Cursor; 4]>;

/// A range designator: the cursor at `depth` stands for `count` elements.
struct Repetition {
    depth: usize,
    count: u64,
    stride: u64,
    /// How many of `Progress::choices` were made outside its elements.
    outer_choices: usize,
}

#[derive(Default)]
struct Progress {
    pieces: Vec<Piece>,
    /// The size of the whole object, unless the initializer decides it.
    size: Option<u64>,
    /// No piece reaches past this offset.
    end: u64,
    /// The end of the last element of an array of unknown length, which its pieces need not reach.
    open_end: u64,
    /// Which member each union holds, by its offset and type.
    unions: FxHashMap<(u64, TypeId), u64>,
    /// Each union that has been entered, at the member that it was given.
    choices: Vec<Cursor>,
}

impl Checker<'_> {
    /// The pieces, and `ty` with the length that they give it.
    pub(super) fn initialize(&mut self, ty: Ty, source: Source, span: Span) -> (Ty, Vec<Piece>) {
        if self.types().is_variable_array(ty) {
            let is_empty = matches!(source, Source::Written(Initializer::List(items, _)) if items.is_empty());
            let message = "a variable-length array cannot be initialised, except by '{}'";
            return (if is_empty { ty } else { self.error_type(span, message) }, Vec::new());
        }
        if !self.types().is_complete(ty) && !self.is_unsized_array(ty) {
            self.type_error(span, "something of the incomplete type {} cannot be initialised", &[ty]);
            return (Ty::ERROR, Vec::new());
        }
        let whole = Part { ty, offset: 0, bits: None };
        let mut progress = Progress { size: self.types().size(ty), ..Progress::default() };
        let length = match source {
            Source::Checked(value) => self.put(whole, value, &mut progress),
            Source::Written(initializer) => self.put_written(whole, initializer, &mut progress),
        };
        let ty = match self.types().kind(ty) {
            TypeKind::Array(element, Length::Unknown) => self.unit.types.array_of(element, Length::Fixed(length)),
            _ => ty,
        };
        let ty = self.limit_size(ty, span);
        if progress.size.is_some() && progress.open_end > progress.end {
            // The object must have room for every element of its flexible array member.
            self.add_piece(Part { ty: Ty::UCHAR, offset: progress.open_end - 1, bits: None }, None, &mut progress);
        }
        if !self.context.is_static && self.types().size(ty).is_some_and(|size| progress.end > size) && !ty.is_error() {
            self.error(span, "a flexible array member can be initialised only in a static object");
        }
        (ty, progress.pieces)
    }

    /// Initialises all of `part`. For an array, gives the length that the initializer reaches.
    fn put_written(&mut self, part: Part, initializer: &Initializer, progress: &mut Progress) -> u64 {
        let value = match initializer {
            Initializer::List(items, _) => return self.braced(part, items, progress),
            Initializer::Expr(expr) => self.expr(expr),
            Initializer::Numbers(numbers) => self.expr(&self.listed_number(numbers[0])),
        };
        self.put(part, value, progress)
    }

    fn add_piece(&mut self, Part { ty, offset, bits }: Part, value: Option<ExprId>, progress: &mut Progress) {
        let piece = Piece { offset, ty, bits, value };
        progress.end = progress.end.max(offset + self.unit.piece_size(&piece));
        progress.pieces.push(piece);
    }

    /// Undoes what earlier designators have put in `part`.
    fn reset(&mut self, part: Part, progress: &mut Progress) {
        if part.offset < progress.end && self.types().size(part.ty).is_some() {
            self.add_piece(part, None, progress);
        }
    }

    /// Whether `value` initialises all of an aggregate, and not just its first scalar.
    fn fills(&self, ty: Ty, value: ExprId) -> bool {
        let types = self.types();
        match (types.kind(ty), types.kind(self.ty(value)), self.unit[value].node) {
            (TypeKind::Array(element, _), TypeKind::Array(..), Node::Entity(id))
                if self.unit.entities[id].linkage == Linkage::String =>
            {
                types.is_integer(element)
            }
            // GNU C lets a compound literal stand for its braces.
            (TypeKind::Array(..), _, Node::Entity(id)) => {
                self.unit.entities[id].linkage == Linkage::Anonymous && types.are_alike(ty, self.ty(value))
            }
            _ => types.record(ty).is_some() && ty.is(self.ty(value)),
        }
    }

    /// Initialises all of `part` with `value`. For an array, gives the length of the string.
    fn put(&mut self, mut part: Part, value: ExprId, progress: &mut Progress) -> u64 {
        let span = self.span(value);
        let TypeKind::Array(element, length) = self.types().kind(part.ty) else {
            let value = self.decay(value);
            let value = self.assigned(value, part.ty, Use::Initialization);
            if let Some(bits) = part.bits {
                self.check_fit(value, part.ty, bits.width.into());
            }
            self.add_piece(part, Some(value), progress);
            return 1;
        };
        let (unit, count) = match self.types().kind(self.ty(value)) {
            TypeKind::Array(unit, Length::Fixed(count)) if self.fills(part.ty, value) => (unit, count),
            _ => {
                self.type_error(span, "the array {} needs a list in braces, not {}", &[part.ty, self.ty(value)]);
                return 1;
            }
        };
        if self.types().size(unit) != self.types().size(element) {
            self.type_error(span, "an array of {} cannot be initialised by a string of {}", &[element, unit]);
        }
        match length {
            Length::Fixed(length) if length + 1 < count => {
                self.session.warn(Warning::ExcessInitializers, span, "the string is too long for its array")
            }
            Length::Unknown => part.ty = self.unit.types.array_of(element, Length::Fixed(count)),
            _ => {}
        }
        self.add_piece(part, Some(value), progress);
        count
    }

    fn is_aggregate(&self, ty: Ty) -> bool {
        matches!(self.types().kind(ty), TypeKind::Array(..) | TypeKind::Record(_))
    }

    /// Initialises `whole` from a list in braces. For an array, gives the length that the list reaches.
    fn braced(&mut self, whole: Part, items: &[InitializerItem], progress: &mut Progress) -> u64 {
        self.reset(whole, progress);
        if whole.ty.is_error() {
            return 0;
        }
        let is_string = |item: &InitializerItem| match &item.value {
            Initializer::Expr(expr) => matches!(expr.kind, ExprKind::Strings(_)),
            _ => false,
        };
        let takes_string =
            matches!(self.types().kind(whole.ty), TypeKind::Array(element, _) if self.types().is_integer(element));
        let is_single = |first: &&InitializerItem| {
            first.designators.is_empty() && (!self.is_aggregate(whole.ty) || (takes_string && is_string(first)))
        };
        if let Some(first) = items.first().filter(is_single) {
            if let Some(excess) = items.get(1) {
                self.excess(&excess.value);
            }
            return self.put_written(whole, &first.value, progress);
        }
        let mut path: Path = smallvec::smallvec![Cursor { aggregate: whole, index: 0 }];
        let mut length = 0;
        for item in items {
            if let Initializer::Numbers(numbers) = &item.value {
                length = length.max(self.numbers(&mut path, numbers, progress));
                continue;
            }
            let mut repetitions = Vec::new();
            if self.designate(&mut path, &item.designators, &mut repetitions, progress).is_none() {
                return length;
            }
            let first_piece = progress.pieces.len();
            if self.item(&mut path, &item.value, progress).is_none() {
                self.excess(&item.value);
                continue;
            }
            for repetition in repetitions.iter().rev() {
                self.repeat_pieces(first_piece, repetition, &mut path, progress);
            }
            length = length.max(path[0].index + 1);
            self.advance(&mut path);
        }
        length
    }

    /// Initialises the next parts from a run of numbers. Gives how many parts of the outermost aggregate that reaches.
    fn numbers(&mut self, path: &mut Path, mut rest: &[ListedNumber], progress: &mut Progress) -> u64 {
        let mut length = 0;
        while let Some(&first) = rest.first() {
            let count = self.put_integers(path, rest, progress).unwrap_or(0);
            if count == 0 {
                let value = Initializer::Expr(self.listed_number(first));
                if self.item(path, &value, progress).is_none() {
                    self.excess(&value);
                    break;
                }
            }
            length = path[0].index + 1;
            self.advance(path);
            rest = &rest[count.max(1)..];
        }
        length
    }

    fn listed_number(&self, ListedNumber { text, start, is_negated }: ListedNumber) -> syntax::Expr {
        let span = Span::new(start, start.saturating_add(self.session.symbols.bytes(text).len() as u32));
        let expr = |kind| Box::new(syntax::ExprNode { kind, span, is_parenthesised: false });
        let number = expr(ExprKind::Number(text));
        if is_negated { expr(ExprKind::Prefix(Kind::Minus, number)) } else { number }
    }

    /// If the next parts are elements of an array of integers, makes one string of as many numbers as plainly fit
    /// them, leaves the path at the last of those, and gives their count.
    fn put_integers(&mut self, path: &mut Path, numbers: &[ListedNumber], progress: &mut Progress) -> Option<usize> {
        let first = self.next_part(path, progress)?;
        let (cursor, types) = (path.last_mut()?, self.types());
        let TypeKind::Array(element, length) = types.kind(cursor.aggregate.ty) else { return None };
        let size =
            types.size(element).filter(|&size| size <= 8 && types.is_integer(element) && !element.is(Ty::BOOL))?;
        let room = if let Length::Fixed(length) = length { (length - cursor.index) as usize } else { usize::MAX };
        let values = numbers.iter().take(room).map_while(|number| {
            match literal::number(self.session.symbols.bytes(number.text)) {
                Ok(Number::Integer(integer)) if !number.is_negated => Some(i128::from(integer.value)),
                Ok(Number::Integer(integer)) if !integer.is_unsigned && integer.value >> 31 == 0 => {
                    Some(-i128::from(integer.value))
                }
                _ => None,
            }
        });
        let mut bytes = Vec::new();
        for value in values.take_while(|value| (-(1 << (8 * size - 1))..1 << (8 * size)).contains(value)) {
            bytes.extend_from_slice(&value.to_le_bytes()[..size as usize]);
        }
        let count = bytes.len() as u64 / size;
        cursor.index += count.checked_sub(1)?;
        let span = self.listed_number(numbers[0]).span;
        let string = self.string_entity(bytes, element, span);
        let (ty, value) = (self.unit.types.array_of(element, Length::Fixed(count)), self.entity(string, span));
        self.add_piece(Part { ty, ..first }, Some(value), progress);
        Some(count as usize)
    }

    fn excess(&mut self, value: &Initializer) {
        let span = match value {
            Initializer::Expr(expr) => expr.span,
            Initializer::List(_, span) => *span,
            Initializer::Numbers(numbers) => self.listed_number(numbers[0]).span,
        };
        self.session.warn(Warning::ExcessInitializers, span, "the initializer has more elements than the object");
    }

    /// Initialises the next part, going into aggregates whose braces are left out. Gives nothing if none is left.
    fn item(&mut self, path: &mut Path, value: &Initializer, progress: &mut Progress) -> Option<()> {
        let mut part = self.next_part(path, progress)?;
        let Initializer::Expr(expr) = value else {
            self.put_written(part, value, progress);
            return Some(());
        };
        let value = self.expr(expr);
        while self.is_aggregate(part.ty) && !self.fills(part.ty, value) && !self.ty(value).is_error() {
            if self.types().size(part.ty) == Some(0) {
                self.type_error(expr.span, "the initializer of the empty {} needs braces", &[part.ty]);
                return Some(());
            }
            path.push(Cursor { aggregate: part, index: 0 });
            part = self.next_part(path, progress)?;
        }
        self.put(part, value, progress);
        Some(())
    }

    /// The current part, after leaving the aggregates that are full.
    fn next_part(&mut self, path: &mut Path, progress: &mut Progress) -> Option<Part> {
        loop {
            if let Some(part) = self.current_part(path.last_mut()?, progress) {
                return Some(part);
            }
            if path.len() == 1 {
                return None;
            }
            path.pop();
            self.advance(path);
        }
    }

    fn advance(&self, path: &mut Path) {
        if let Some(cursor) = path.last_mut() {
            let is_union = self.types().record(cursor.aggregate.ty).is_some_and(|record| record.is_union);
            cursor.index = if is_union { u32::MAX.into() } else { cursor.index + 1 };
        }
    }

    fn current_part(&mut self, cursor: &mut Cursor, progress: &mut Progress) -> Option<Part> {
        let (Part { ty, offset, .. }, types) = (cursor.aggregate, self.types());
        if let TypeKind::Array(element, length) = types.kind(ty) {
            let size = types.size(element)?;
            let bytes = cursor.index.checked_mul(size).filter(|&bytes| bytes <= types.largest_size())?;
            if length == Length::Unknown {
                progress.open_end = progress.open_end.max(offset + bytes + size);
            }
            let is_inside = !matches!(length, Length::Fixed(length) if cursor.index >= length);
            return is_inside.then_some(Part { ty: element, offset: offset + bytes, bits: None });
        }
        let field = loop {
            let field = types.nth_field(ty, cursor.index)?;
            if field.name.is_some() || field.bits.is_none() {
                break field;
            }
            cursor.index += 1;
        };
        if field.is_in_union {
            self.choose_member(*cursor, progress);
        }
        // A flexible array member has room only at the end of the whole object.
        let is_last = progress.size == self.types().size(ty).map(|size| offset + size);
        let ty = match self.types().kind(field.ty) {
            TypeKind::Array(element, Length::Unknown) if !is_last => {
                self.unit.types.array_of(element, Length::Fixed(0))
            }
            _ => field.ty,
        };
        Some(Part { ty, offset: offset + field.offset, bits: field.bits })
    }

    /// Notes which member a union holds, and clears it if it held another.
    fn choose_member(&mut self, choice: Cursor, progress: &mut Progress) {
        let Cursor { aggregate: union, index } = choice;
        if progress.unions.insert((union.offset, union.ty.id), index).is_some_and(|old| old != index) {
            self.reset(union, progress);
        }
        progress.choices.push(choice);
    }

    /// Moves the path to where the designators point. Gives nothing after an error.
    fn designate(
        &mut self,
        path: &mut Path,
        designators: &[Designator],
        repetitions: &mut Vec<Repetition>,
        progress: &mut Progress,
    ) -> Option<()> {
        for (position, designator) in designators.iter().enumerate() {
            if position == 0 {
                path.truncate(1);
            } else {
                self.enter_current(path, progress)?;
            }
            match designator {
                Designator::Index(low, high) => {
                    let depth = path.len() - 1;
                    let (first, count, stride) = self.index_range(path[depth].aggregate.ty, low, high.as_ref())?;
                    path[depth].index = first;
                    let outer_choices = progress.choices.len();
                    repetitions.extend((count > 1).then_some(Repetition { depth, count, stride, outer_choices }));
                }
                Designator::Member(name) => loop {
                    let cursor = path.last_mut()?;
                    let ty = cursor.aggregate.ty;
                    let Some(field) = self.types().field_towards(ty, name.symbol) else {
                        self.missing_member(ty, *name);
                        return None;
                    };
                    cursor.index = (field.as_u32() - self.types().fields_of(ty).next()?.as_u32()).into();
                    if self.types().fields[field].name.is_some() {
                        break;
                    }
                    self.enter_current(path, progress)?;
                },
            }
        }
        Some(())
    }

    fn enter_current(&mut self, path: &mut Path, progress: &mut Progress) -> Option<()> {
        let aggregate = self.current_part(path.last_mut()?, progress)?;
        path.push(Cursor { aggregate, index: 0 });
        Some(())
    }

    /// The first index, the count and the element size of an array designator.
    fn index_range(&mut self, ty: Ty, low: &syntax::Expr, high: Option<&syntax::Expr>) -> Option<(u64, u64, u64)> {
        let TypeKind::Array(element, length) = self.types().kind(ty) else {
            self.type_error(low.span, "an index cannot designate a part of {}", &[ty]);
            return None;
        };
        let first = self.integer_constant(low)?;
        let last = high.map_or(Some(first), |high| self.integer_constant(high))?;
        let stride = self.types().size(element).unwrap_or(0);
        let length =
            if let Length::Fixed(length) = length { length } else { self.types().largest_size() / stride.max(1) };
        if first < 0 || last < first || last >= length.into() {
            self.error(low.span, "the designator is outside the array");
            return None;
        }
        Some((first as u64, (last - first + 1) as u64, stride))
    }

    /// Copies the pieces from `first` on to the other elements of a range, and moves the path to the last of those.
    fn repeat_pieces(&mut self, first: usize, repetition: &Repetition, path: &mut Path, progress: &mut Progress) {
        let &Repetition { depth, count, stride, outer_choices } = repetition;
        let mut copies = progress.pieces[first..].to_vec();
        for (original, copy) in progress.pieces[first..].iter_mut().zip(&mut copies) {
            // The value is evaluated once.
            if let Some(value) =
                original.value.filter(|&value| !self.context.is_static && !self.types().is_array(self.ty(value)))
            {
                let (shared, setup) = self.share(value);
                (original.value, copy.value) = (setup.or(Some(value)), Some(shared));
            }
        }
        let is_zero = |piece: &Piece| piece.value.is_none_or(|value| self.unit.constant(value) == Some(0));
        let changes_nothing = first == 0 && copies.iter().all(is_zero);
        if !changes_nothing && count.saturating_mul(copies.len() as u64) > RANGE_LIMIT.saturating_sub(first as u64) {
            let span = copies.iter().find_map(|piece| piece.value).map_or(Span::NONE, |value| self.span(value));
            self.error(
                span,
                format!("the ranges of this initializer cover more than the limit of {RANGE_LIMIT} elements"),
            );
        } else if !changes_nothing && !copies.is_empty() {
            let choices = progress.choices[outer_choices..].to_vec();
            for shift in (1..count).map(|index| index * stride) {
                for &Cursor { aggregate, index } in &choices {
                    let aggregate = Part { offset: aggregate.offset + shift, ..aggregate };
                    self.choose_member(Cursor { aggregate, index }, progress);
                }
                for &Piece { offset, ty, bits, value } in &copies {
                    self.add_piece(Part { ty, offset: offset + shift, bits }, value, progress);
                }
            }
        }
        if let Some((cursor, inner)) = path.get_mut(depth..).and_then(<[_]>::split_first_mut) {
            cursor.index += count - 1;
            // This counts the last element towards the size of a flexible array.
            self.current_part(cursor, progress);
            inner.iter_mut().for_each(|cursor| cursor.aggregate.offset += (count - 1) * stride);
        }
    }

    fn is_unsized_array(&self, ty: Ty) -> bool {
        matches!(self.types().kind(ty), TypeKind::Array(_, Length::Unknown))
    }
}
