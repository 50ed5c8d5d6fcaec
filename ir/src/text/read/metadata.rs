//! Reads alias tags and branch weights. Other metadata, and any that is missing or malformed, is passed over.

use rustc_hash::FxHashMap;

use crate::text::ast::{Metadata, Modifiers};
use crate::text::lexer::ascii;
use crate::text::spelling::ALIAS_CLASSES;
use crate::{AliasClass, Probability};

/// How far a chain of type nodes is followed.
const DEPTH_LIMIT: usize = 64;
/// Members that clang's tags describe are numbered from here, apart from those that minicc printed.
const FIRST_DERIVED_MEMBER: u32 = 1 << 31;

#[derive(Default)]
pub struct MetadataTable<'t> {
    nodes: FxHashMap<&'t str, &'t Metadata<'t>>,
    /// By the name of the struct's node, and the member's offset in it.
    members: FxHashMap<(&'t str, i128), u32>,
}

impl<'t> MetadataTable<'t> {
    pub fn define(&mut self, name: &'t str, node: &'t Metadata<'t>) {
        self.nodes.insert(name, node);
    }

    fn elements(&self, node: Option<&'t Metadata<'t>>) -> &'t [Metadata<'t>] {
        let resolved = if let Some(Metadata::Reference(name)) = node { self.nodes.get(name).copied() } else { node };
        if let Some(Metadata::Node(elements)) = resolved { elements } else { &[] }
    }

    pub fn branch_odds(&self, modifiers: &'t Modifiers<'t>) -> Option<Probability> {
        let [Metadata::String(b"\"branch_weights\""), .., Metadata::Integer(yes), Metadata::Integer(no)] =
            *self.elements(modifiers.attached("prof"))
        else {
            return None;
        };
        let (yes, no) = (u64::from(yes as u32), u64::from(no as u32));
        Some(Probability((yes * u64::from(u16::MAX)).checked_div(yes + no)? as u16))
    }

    /// The alias class and the member of an access.
    pub fn alias_tag(&mut self, modifiers: &'t Modifiers<'t>) -> (AliasClass, u32) {
        let (class, member) = match self.elements(modifiers.attached("tbaa")) {
            [base @ Metadata::Reference(_), scalar @ Metadata::Reference(name), Metadata::Integer(offset), ..] => {
                (self.class(scalar), self.member(base, name, *offset))
            }
            _ => (AliasClass::Any, None),
        };
        match self.elements(modifiers.attached("member")) {
            [Metadata::Integer(number)] => (class, *number as u32),
            _ => (class, member.unwrap_or(0)),
        }
    }

    /// The class of a scalar type's node: its own, or that of an ancestor, as for the pointer types.
    fn class(&self, scalar: &'t Metadata<'t>) -> AliasClass {
        let ancestors =
            std::iter::successors(Some(self.elements(Some(scalar))), |node| Some(self.elements(node.get(1))));
        let class = |node: &[Metadata]| match node {
            [Metadata::String(name), ..] => ALIAS_CLASSES.parse(ascii(name).trim_matches('"')),
            _ => None,
        };
        ancestors.take_while(|node| !node.is_empty()).take(DEPTH_LIMIT).find_map(class).unwrap_or_default()
    }

    /// Goes down from the struct `base` to the one that has the scalar at `offset` as a member of its own.
    fn member(&mut self, mut base: &'t Metadata<'t>, scalar: &str, mut offset: i128) -> Option<u32> {
        for _ in 0..DEPTH_LIMIT {
            let &Metadata::Reference(name) = base else { return None };
            if name == scalar {
                return None;
            }
            let (field, start) = self.elements(Some(base)).get(1..)?.chunks(2).rev().find_map(|pair| match pair {
                [field, Metadata::Integer(start)] if (0..=offset).contains(start) => Some((field, *start)),
                _ => None,
            })?;
            if matches!(field, Metadata::Reference(name) if *name == scalar) {
                let fresh = FIRST_DERIVED_MEMBER + self.members.len() as u32;
                return Some(*self.members.entry((name, start)).or_insert(fresh));
            }
            (base, offset) = (field, offset - start);
        }
        None
    }
}
