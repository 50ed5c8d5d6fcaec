//! Where a function's code and each of its blocks start and end, and where its variables are.

use std::cmp::Reverse;

use minicc_ir::debug::SourceFunction;
use minicc_ir::source::SourceMap;
use minicc_ir::{Function, Op, Span};
use rustc_hash::FxHashSet;

use crate::Context;
use crate::code::{Code, Item};
use crate::frame::Frame;
use crate::machine::{Instruction, Label, Machine};

pub(crate) struct FunctionDebug {
    pub extent: [Label; 2],
    /// The body, and then each block that declares something, after the one that it is in.
    pub scopes: Vec<Scope>,
    /// Beside `SourceFunction::variables`: each one's scope, and its storage unless nothing uses it.
    pub variables: Vec<(usize, Option<Storage>)>,
}

pub(crate) struct Scope {
    span: Span,
    pub parent: usize,
    pub ranges: Vec<[Label; 2]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Storage {
    /// From the stack pointer at entry.
    pub offset: i64,
    /// For an over-aligned variable, the low bits by which its address is rounded up.
    pub rounding: i64,
}

impl FunctionDebug {
    /// Adds the labels that debug information needs to finished code.
    pub fn new<M: Machine>(cx: &Context, func: &Function, frame: &Frame, code: &mut Code<M::Inst>) -> Self {
        let mut this = Self { extent: [Label::PENDING; 2], scopes: Vec::new(), variables: Vec::new() };
        let Some(files) = &cx.files else { return this };
        this.extent = [code.new_label(), code.new_label()];
        if let Some(source) = files.function(code.global).filter(|source| !source.variables.is_empty()) {
            this.find_scopes(files.sources, source);
            this.label_scopes(files.sources, func, code);
            let slot_of = |leaf| if let Op::Slot(slot) = func.op(leaf) { Some(slot) } else { None };
            let used: FxHashSet<_> = func.addresses().filter_map(slot_of).collect();
            for variable in &source.variables {
                let storage = used.contains(&variable.slot).then(|| {
                    let align = func.slots[variable.slot].align;
                    let rounding = if align > M::STACK_ALIGN.into() { align as i64 - 1 } else { 0 };
                    Storage { offset: frame.resolve(frame.slots[variable.slot]).1 - frame.size as i64, rounding }
                });
                let span = in_file(files.sources, variable.scope);
                let scope = this.scopes[1..].binary_search_by_key(&nesting(span), |scope| nesting(scope.span));
                this.variables.push((scope.map_or(0, |scope| scope + 1), storage));
            }
        }
        code.items.insert(0, Item::Label(this.extent[0]));
        code.items.push(Item::Label(this.extent[1]));
        code.relax();
        this
    }

    fn find_scopes(&mut self, sources: &SourceMap, source: &SourceFunction) {
        let inner = source.variables.iter().filter(|variable| variable.scope != source.body && !variable.is_parameter);
        let mut spans: Vec<_> = inner.map(|variable| in_file(sources, variable.scope)).collect();
        spans.sort_unstable_by_key(|&span| nesting(span));
        spans.dedup();
        self.scopes.push(Scope { span: Span::new(0, u32::MAX), parent: 0, ranges: Vec::new() });
        for span in spans {
            let parent = self.enclosing(self.scopes.len() - 1, span.start);
            self.scopes.push(Scope { span, parent, ranges: Vec::new() });
        }
    }

    /// The innermost scope around an offset, given the last that starts at or before it.
    fn enclosing(&self, mut scope: usize, offset: u32) -> usize {
        while self.scopes[scope].span.end <= offset {
            scope = self.scopes[scope].parent;
        }
        scope
    }

    fn label_scopes<I: Instruction>(&mut self, sources: &SourceMap, func: &Function, code: &mut Code<I>) {
        let mut current = 0;
        for item in std::mem::take(&mut code.items) {
            if let Item::Inst(_, origin) = &item
                && let Some(span) = origin.map(|origin| func.loc(origin).span).filter(|span| !span.is_none())
            {
                let offset = sources.file_start(span.start);
                let scope = self.enclosing(self.scopes.partition_point(|scope| scope.span.start <= offset) - 1, offset);
                if scope != current {
                    let label = code.new_label();
                    code.items.push(Item::Label(label));
                    self.change_scope(std::mem::replace(&mut current, scope), scope, label);
                }
            }
            code.items.push(item);
        }
    }

    fn change_scope(&mut self, mut left: usize, mut entered: usize, at: Label) {
        while left != entered {
            if left > entered {
                self.scopes[left].ranges.last_mut().expect("a scope that was entered")[1] = at;
                left = self.scopes[left].parent;
            } else {
                self.scopes[entered].ranges.push([at, self.extent[1]]);
                entered = self.scopes[entered].parent;
            }
        }
    }
}

fn in_file(sources: &SourceMap, span: Span) -> Span {
    sources.resolve(span).map_or(Span::NONE, |(_, span)| span)
}

/// Sorts each scope before those inside it.
fn nesting(span: Span) -> (u32, Reverse<u32>) {
    (span.start, Reverse(span.end))
}
