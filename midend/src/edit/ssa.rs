//! Placing the phis for a variable that is defined in several blocks.

use cranelift_entity::SecondaryMap;
use minicc_ir::{Block, Function, Loc, Op, Type, Use, Value, Variable};

use smallvec::SmallVec;

use super::remove_trivial_phis;

/// Handles one variable after another, reusing its tables.
#[derive(Default)]
pub struct SsaBuilder {
    blocks: SecondaryMap<Block, BlockState>,
    touched: Vec<Block>,
    /// The blocks at whose start the value is needed, predecessors first but for cycles.
    region: Vec<Block>,
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    /// The value at the end, if the block defines the variable.
    defined: Option<Value>,
    at_start: Reaching,
    explored: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum Reaching {
    #[default]
    Nothing,
    Value(Value),
    PhiIn(Block),
}

/// What the phis are like.
#[derive(Clone, Copy)]
pub struct PhiStyle {
    pub ty: Type,
    pub loc: Loc,
    pub variable: Option<Variable>,
}

impl PhiStyle {
    pub fn of(func: &Function, value: Value) -> Self {
        Self { ty: func.ty(value), loc: func.loc(value), variable: func.variable(value) }
    }
}

impl SsaBuilder {
    /// Gives the variable its value at the end of a block.
    pub fn define(&mut self, block: Block, value: Value) {
        self.blocks[block].defined = Some(value);
        self.touched.push(block);
    }

    pub fn defined_in(&self, block: Block) -> Option<Value> {
        self.blocks[block].defined
    }

    /// The variable's value at the start of each of `wanted`. Its definitions are then forgotten.
    pub fn finish(&mut self, func: &mut Function, style: PhiStyle, wanted: &[Block]) -> Vec<Value> {
        self.blocks.resize(self.blocks.keys().len().max(func.block_count()));
        let mut region = self.explore(func, wanted);
        let undef = func.undef(style.ty);
        self.solve(func, &region, undef);
        let mut phis = Vec::new();
        for &block in &region {
            if self.blocks[block].at_start == Reaching::PhiIn(block) {
                let phi = func.add_phi(block, style.ty, &[], style.loc);
                func.name(phi, style.variable);
                self.blocks[block].at_start = Reaching::Value(phi);
                phis.push(phi);
            }
        }
        let resolve = |reaching| match reaching {
            Reaching::Value(value) => value,
            Reaching::PhiIn(block) if let Reaching::Value(phi) = self.blocks[block].at_start => phi,
            _ => undef,
        };
        for &phi in &phis {
            let block = func.block(phi);
            for index in 0..func.preds(block).len() {
                func.push_phi_arg(phi, resolve(self.at_end(func.preds(block)[index])));
            }
        }
        let mut values: Vec<_> = wanted.iter().map(|&block| resolve(self.blocks[block].at_start)).collect();
        remove_trivial_phis(func, phis, &mut values);
        for block in self.touched.drain(..).chain(region.drain(..)) {
            self.blocks[block] = BlockState::default();
        }
        self.region = region;
        values
    }

    /// Makes each use read the definition that reaches it. A use in a defining block comes after the definition.
    pub fn rewrite(&mut self, func: &mut Function, style: PhiStyle, uses: &[Use]) {
        let mut distant = Vec::new();
        for &usage in uses {
            match self.defined_in(func.use_block(usage)) {
                Some(value) => func.set_arg(usage.user, usage.index, value),
                None => distant.push(usage),
            }
        }
        let wanted: Vec<_> = distant.iter().map(|&usage| func.use_block(usage)).collect();
        for (usage, value) in distant.into_iter().zip(self.finish(func, style, &wanted)) {
            func.set_arg(usage.user, usage.index, value);
        }
    }

    /// Mends the uses outside its block of an instruction that now has a twin at the end of `other`.
    pub fn add_twin(&mut self, func: &mut Function, original: Value, other: Block, twin: Value) {
        let home = func.block(original);
        let is_outside = |usage: &Use| match func.op(usage.user) {
            Op::Phi => ![home, other].contains(&func.use_block(*usage)),
            _ => ![home, other].contains(&func.block(usage.user)),
        };
        let uses: Vec<_> = func.uses(original).filter(is_outside).collect();
        if !uses.is_empty() {
            self.define(home, original);
            self.define(other, twin);
            self.rewrite(func, PhiStyle::of(func, original), &uses);
        }
    }

    fn at_end(&self, block: Block) -> Reaching {
        self.blocks[block].defined.map_or(self.blocks[block].at_start, Reaching::Value)
    }

    fn explore(&mut self, func: &Function, wanted: &[Block]) -> Vec<Block> {
        let (mut region, mut stack) = (std::mem::take(&mut self.region), SmallVec::<[_; 32]>::new());
        for &start in wanted {
            if !std::mem::replace(&mut self.blocks[start].explored, true) {
                stack.push((start, func.preds(start)));
            }
            while let Some((block, preds)) = stack.last_mut() {
                match preds.split_off_first() {
                    Some(&pred) if self.blocks[pred].defined.is_some() => {}
                    Some(&pred) if std::mem::replace(&mut self.blocks[pred].explored, true) => {}
                    Some(&pred) => stack.push((pred, func.preds(pred))),
                    None => {
                        region.push(*block);
                        stack.pop();
                    }
                }
            }
        }
        region
    }

    /// Supposes that no block needs a phi until two different values are seen to reach it.
    fn solve(&mut self, func: &Function, region: &[Block], undef: Value) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in region {
                let mut reaching =
                    func.preds(block).iter().map(|&pred| self.at_end(pred)).filter(|&each| each != Reaching::Nothing);
                let new = match reaching.next() {
                    _ if self.blocks[block].at_start == Reaching::PhiIn(block) => continue,
                    None if func.preds(block).is_empty() => Reaching::Value(undef),
                    None => Reaching::Nothing,
                    Some(first) if reaching.all(|other| other == first) => first,
                    Some(_) => Reaching::PhiIn(block),
                };
                changed |= std::mem::replace(&mut self.blocks[block].at_start, new) != new;
            }
        }
    }
}
