//! Immediates, as types that can hold only what an instruction can encode.

use minicc_ir::low_bits;
use smallvec::SmallVec;

use super::Size;

/// Twelve bits, shifted left by 0 or 12.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Imm12(u32);

impl Imm12 {
    pub const ZERO: Self = Self(0);

    pub fn new(value: u64) -> Option<Self> {
        (value < 1 << 12 || value & !(0xfff << 12) == 0).then_some(Self(value as u32))
    }

    pub fn value(self) -> u32 {
        self.0
    }

    pub fn is_shifted(self) -> bool {
        self.0 >= 1 << 12
    }

    /// The `sh` and `imm12` fields.
    pub fn encoding(self) -> u32 {
        if self.is_shifted() { 1 << 12 | self.0 >> 12 } else { self.0 }
    }
}

/// A rotated run of ones, repeated to fill the register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct BitMask(u64);

impl BitMask {
    pub fn new(value: u64, size: Size) -> Option<Self> {
        let mask = Self(if size == Size::W { (value & low_bits(32)) * (1 << 32 | 1) } else { value });
        mask.fields().map(|_| mask)
    }

    pub fn value(self, size: Size) -> u64 {
        self.0 & low_bits(size.bits())
    }

    /// `N:immr:imms`.
    pub fn encoding(self) -> u32 {
        self.fields().expect("checked when it was made")
    }

    fn fields(self) -> Option<u32> {
        if self.0 == 0 || self.0 == u64::MAX {
            return None;
        }
        // Rotated so that a run starts at bit 0, the value has its element's ones below and zeros on top.
        let rotation = (self.0 & self.0.wrapping_add(1)).trailing_zeros() % 64;
        let normal = self.0.rotate_right(rotation);
        let ones = normal.trailing_ones();
        let element = ones + normal.leading_zeros();
        (self.0.rotate_right(element) == self.0).then(|| {
            let imms = ((2 * element).wrapping_neg() | (ones - 1)) & 63;
            u32::from(element == 64) << 12 | (rotation.wrapping_neg() & (element - 1)) << 6 | imms
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum WideMove {
    Not = 0,
    Zero = 2,
    Keep = 3,
}

/// One instruction towards a constant.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ConstantStep {
    Wide { op: WideMove, size: Size, bits: u16, chunk: u8 },
    Mask(Size, BitMask),
}

/// The fewest instructions found that fill a whole register with `value`.
pub fn constant_steps(value: u64) -> SmallVec<[ConstantStep; 4]> {
    if let Ok(bits) = u16::try_from(value) {
        return smallvec::smallvec![ConstantStep::Wide { op: WideMove::Zero, size: Size::W, bits, chunk: 0 }];
    }
    let size = if value >> 32 == 0 { Size::W } else { Size::X };
    let (count, chunk_of) = (size.bits() as u8 / 16, |value: u64, chunk: u8| (value >> (16 * chunk)) as u16);
    let differing = |from: u64| (0..count).filter(move |&chunk| chunk_of(value, chunk) != chunk_of(from, chunk));
    let keep = |chunk| ConstantStep::Wide { op: WideMove::Keep, size, bits: chunk_of(value, chunk), chunk };
    let (op, fill) = if differing(u64::MAX).count() < differing(0).count() {
        (WideMove::Not, u64::MAX)
    } else {
        (WideMove::Zero, 0)
    };
    let chunk = differing(fill).next().unwrap_or(0);
    let first = ConstantStep::Wide { op, size, bits: chunk_of(value ^ fill, chunk), chunk };
    let plain: SmallVec<_> = std::iter::once(first).chain(differing(fill).skip(1).map(keep)).collect();
    if plain.len() == 1 {
        return plain;
    }
    // A mask may come close: the value itself, or one of its halves or quarters repeated.
    let halves = [value as u32, (value >> 32) as u32].map(|half| u64::from(half) * (1 << 32 | 1));
    let quarters = (0..count).map(|chunk| u64::from(chunk_of(value, chunk)) * (u64::MAX / 0xffff));
    let near = [value].into_iter().chain(halves).chain(quarters).filter_map(|near| {
        let first = ConstantStep::Mask(size, BitMask::new(near, size)?);
        Some(std::iter::once(first).chain(differing(near).map(keep)).collect())
    });
    std::iter::once(plain).chain(near).min_by_key(SmallVec::len).expect("the plain way")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bit_mask_decodes_to_itself() {
        let mut count = 0;
        for element in [2, 4, 8, 16, 32, 64] {
            for (ones, rotation) in (1..element).flat_map(|ones| (0..element).map(move |rotation| (ones, rotation))) {
                let value = (0..64).step_by(element as usize).fold(0, |all, at| all | low_bits(ones) << at);
                let fields = BitMask::new(value.rotate_right(rotation), Size::X).unwrap().encoding();
                assert_eq!((fields >> 6 & 63, fields & (element - 1)), (rotation, ones - 1));
                count += 1;
            }
        }
        assert_eq!(count, 5334);
        assert_eq!([0, 5, 0xf6, u64::MAX].map(|value| BitMask::new(value, Size::X)), [None; 4]);
    }

    #[test]
    fn constant_steps_make_their_value() {
        let chunks = [0, 1, 0x5555, 0x8000, 0x1234, 0xffff];
        for code in 0..chunks.len().pow(4) {
            let value = (0..4).fold(0, |all, at| all << 16 | chunks[code / chunks.len().pow(at) % chunks.len()]);
            let made = constant_steps(value).iter().fold(0, |old: u64, step| match *step {
                ConstantStep::Mask(size, mask) => mask.value(size),
                ConstantStep::Wide { op, size, bits, chunk } => {
                    let placed = u64::from(bits) << (16 * chunk);
                    let kept = old & !(0xffff << (16 * chunk)) | placed;
                    [!placed, 0, placed, kept][op as usize] & low_bits(size.bits())
                }
            });
            assert_eq!(made, value);
        }
    }
}
