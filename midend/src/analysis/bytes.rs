//! Where each byte of a value comes from, through shifts, masks, extensions and `or`s.

use minicc_ir::{BinOp, Cast, Function, Op, UnOp, Value};

use crate::pattern::Pattern;

const MOST_STEPS: u32 = 48;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Byte {
    pub source: Value,
    pub index: u8,
}

/// From the lowest byte up. `None` is a zero byte.
pub type Bytes = [Option<Byte>; 8];

/// The bytes of an integer, if it is put together from others.
pub fn trace(func: &Function, value: Value) -> Option<Bytes> {
    take_apart(func, value, &mut { MOST_STEPS })
}

/// The bytes of an integer, which at worst are its own.
pub fn origins(func: &Function, value: Value) -> Bytes {
    or_own(func, value, &mut { MOST_STEPS })
}

fn or_own(func: &Function, source: Value, steps: &mut u32) -> Bytes {
    let own = |at: usize| (8 * (at as u32) < func.ty(source).bits()).then_some(Byte { source, index: at as u8 });
    take_apart(func, source, steps).unwrap_or_else(|| std::array::from_fn(own))
}

fn take_apart(func: &Function, value: Value, steps: &mut u32) -> Option<Bytes> {
    *steps = steps.checked_sub(1)?;
    let size = func.ty(value).bits() as usize / 8;
    let x =
        func.args(value).first().copied().filter(|&x| matches!(func.ty(x).bits(), 8..=64) && func.ty(x).is_int())?;
    let mut rearranged = |from: &dyn Fn(usize) -> Option<usize>| {
        let bytes = or_own(func, x, steps);
        Some(std::array::from_fn(|at| *bytes.get(from(at).filter(|_| at < size)?)?))
    };
    match func.op(value) {
        _ if !(1..=8).contains(&size) => None,
        Op::Cast(Cast::ZExt | Cast::Trunc) => rearranged(&Some),
        Op::Un(UnOp::ByteSwap) => rearranged(&|at| (size - 1).checked_sub(at)),
        Op::Bin(op @ (BinOp::Shl | BinOp::LShr | BinOp::AShr | BinOp::RotR)) => {
            let by = func.as_bin_const(value, op).filter(|(_, amount)| amount % 8 == 0)?.1 as usize / 8;
            match op {
                BinOp::Shl => rearranged(&|at| at.checked_sub(by)),
                BinOp::LShr => rearranged(&|at| Some(at + by)),
                BinOp::RotR => rearranged(&|at| Some((at + by % size) % size)),
                _ => None,
            }
        }
        Op::Bin(BinOp::And) => {
            let mask = func.as_const(func.arg(value, 1))?.to_le_bytes();
            mask.iter().all(|byte| matches!(byte, 0 | 0xff)).then(|| rearranged(&|at| (mask[at] != 0).then_some(at)))?
        }
        Op::Bin(BinOp::Or | BinOp::Add) => {
            let (a, b) = (or_own(func, x, steps), or_own(func, func.arg(value, 1), steps));
            (0..8).all(|at| a[at].is_none() || b[at].is_none()).then(|| std::array::from_fn(|at| a[at].or(b[at])))
        }
        _ => None,
    }
}
