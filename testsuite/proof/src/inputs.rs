//! The arguments and memory that a function is tried on.

use fastrand::Rng;
use minicc_ir::interpret::{Memory, Scalar, mask};
use minicc_ir::{Function, Module, Op, Param, Target, Type, fold};

/// A pointer points this far into its buffer, and as far again is left after a table of 256 words.
const BUFFER_LEAD: usize = 1024;
const BUFFER_SIZE: usize = 4096;
const BUFFERS: usize = 4;

/// Numbers at which something changes in a type of this width, or in a narrower one.
pub fn edge_value(rng: &mut Rng, ty: Type) -> u128 {
    let width = ty.bits();
    let power = match rng.u8(..4) {
        0 => rng.u32(..width),
        1 => 0,
        _ => [8, 16, 32, 64, width][rng.usize(..5)].min(width) - rng.u32(..2),
    };
    let near = 1_u128.checked_shl(power).unwrap_or(0).wrapping_add_signed([-2, -1, -1, 0, 0, 1][rng.usize(..6)]);
    (if rng.u8(..4) == 0 { near.wrapping_neg() } else { near }) & mask(ty)
}

pub fn float_value(rng: &mut Rng, ty: Type) -> u128 {
    let special = [0.0, 1.0, 0.5, 2.0, 3.0, 255.0, 0.1, 1e30, 1e-40, f64::INFINITY, f64::NAN];
    let magnitude = rng.choice(special).filter(|_| rng.u8(..4) > 0).unwrap_or(f64::from(rng.u16(..)) / 16.0);
    fold::float_bits(ty, if rng.bool() { -magnitude } else { magnitude }).into()
}

/// Buffers for pointer arguments, with one kind of content.
pub struct World {
    pub memory: Memory,
    pointers: Vec<Scalar>,
}

impl World {
    /// Random bytes, bytes near the edges of their range, and pointers.
    pub fn all(target: Target) -> Vec<Self> {
        let mut rng = Rng::with_seed(1);
        let random = Self::new(target, || rng.u8(..));
        let edges = Self::new(target, || if rng.bool() { edge_value(&mut rng, Type::I8) as u8 } else { 0 });
        let address = (random.pointers[BUFFERS - 1].bits as u64).to_le_bytes();
        let mut bytes = address[..target.pointer_bytes() as usize].iter().copied().cycle();
        vec![random, edges, Self::new(target, || bytes.next().unwrap_or(0))]
    }

    fn new(target: Target, mut byte: impl FnMut() -> u8) -> Self {
        let mut memory = Memory::new(target);
        let mut buffer = |_| {
            let start =
                memory.add_buffer(&(0..BUFFER_SIZE).map(|_| byte()).collect::<Vec<_>>()).expect("a small buffer");
            memory.offset(start, BUFFER_LEAD as u128, true)
        };
        let pointers = (0..BUFFERS).map(&mut buffer).collect();
        Self { memory, pointers }
    }
}

/// Lists of arguments for one function.
pub struct Inputs<'f> {
    params: &'f [Param],
    /// The function's own constants, near which its behaviour changes.
    constants: Vec<u128>,
    /// With alias tags, two pointers to one buffer could break C's type rules, which the interpreter would not see.
    may_share_buffers: bool,
    /// How many lists cover every combination of the narrow parameters, or every value of each.
    sweep: usize,
    is_exhaustive: bool,
    rng: Rng,
}

fn is_narrow(param: &Param) -> bool {
    param.ty.is_int() && param.ty.bits() <= 8
}

impl<'f> Inputs<'f> {
    /// Narrow parameters are tried in every combination if there are at most `exhaustive_limit`.
    pub fn new(module: &Module, func: &'f Function, exhaustive_limit: usize) -> Self {
        let params = &func.signature.params[..];
        let constant = |leaf| func.as_signed_const(leaf).map(|value| value as u128);
        let cases =
            func.all_insts().flat_map(|inst| if let Op::Switch(id) = func.op(inst) { func.cases(id) } else { &[] });
        let accesses =
            || module.functions().flat_map(|(_, func)| func.all_insts().filter_map(|inst| func.op(inst).access()));
        let bits: u32 = params.iter().filter(|param| is_narrow(param)).map(|param| param.ty.bits()).sum();
        let combinations = 1_usize.checked_shl(bits).filter(|&count| count <= exhaustive_limit);
        Self {
            params,
            constants: func.leaves().filter_map(constant).chain(cases.map(|case| case.value.into())).collect(),
            may_share_buffers: accesses().all(|access| access.class == Default::default() && access.member == 0),
            sweep: combinations.unwrap_or(256),
            is_exhaustive: combinations.is_some(),
            rng: Rng::with_seed(2),
        }
    }

    /// How many lists to try, if wider parameters deserve `samples`.
    pub fn count(&self, samples: usize) -> usize {
        if self.is_exhaustive && self.params.iter().all(is_narrow) { self.sweep } else { self.sweep.max(samples) }
    }

    pub fn list(&mut self, index: usize, world: &World) -> Vec<Scalar> {
        let swept = self.params.iter().enumerate().filter(|(_, param)| is_narrow(param)).map(|(at, _)| at);
        let turn = swept.clone().cycle().nth(index / self.sweep % swept.count().max(1));
        let (mut counter, mut arguments) = (index as u128, Vec::<Scalar>::with_capacity(self.params.len()));
        for (at, param) in self.params.iter().enumerate() {
            arguments.push(match param.ty {
                Type::Ptr => self.pointer(at, world),
                ty if is_narrow(param) && (self.is_exhaustive || turn == Some(at)) => {
                    let bits = counter & mask(ty);
                    counter >>= ty.bits();
                    Scalar::new(bits)
                }
                ty @ (Type::F32 | Type::F64) => Scalar::new(float_value(&mut self.rng, ty)),
                ty => Scalar::new(self.integer(ty, &arguments) & mask(ty)),
            });
        }
        arguments
    }

    fn integer(&mut self, ty: Type, earlier: &[Scalar]) -> u128 {
        let rng = &mut self.rng;
        let near = match rng.u8(..8) {
            0 | 1 => return edge_value(rng, ty),
            2 => return rng.u128(..),
            3 => return rng.i128(-300..300).cast_unsigned(),
            4 => return rng.u128(..20),
            5 => rng.choice(earlier).map_or(0, |argument| argument.bits),
            6 => rng.choice(&self.constants).copied().unwrap_or(0),
            _ => edge_value(rng, ty).wrapping_sub(rng.choice(&self.constants).copied().unwrap_or(0)),
        };
        near.wrapping_add_signed(rng.i128(-1..=1))
    }

    fn pointer(&mut self, at: usize, world: &World) -> Scalar {
        let rng = &mut self.rng;
        let number = self.params[..at].iter().filter(|param| param.ty == Type::Ptr).count();
        let is_restricted = !self.may_share_buffers || self.params.iter().any(|param| param.no_alias);
        let (buffer, offset) = match rng.u8(..32) {
            0 if self.params[at].dereferenceable == 0 => return Scalar::new(0),
            1..8 if !is_restricted => (0, [0, 0, 1, 2, 4, 8][rng.usize(..6)]),
            // Little more than what is promised can be read, so that a load speculated past it is caught.
            8 => {
                (number % BUFFERS, (BUFFER_SIZE - BUFFER_LEAD).saturating_sub(self.params[at].dereferenceable as usize))
            }
            _ => (number % BUFFERS, 16 * rng.usize(..32)),
        };
        world.memory.offset(world.pointers[buffer], offset as u128, true)
    }
}
