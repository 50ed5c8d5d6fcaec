//! Looks at text sixteen bytes at a time. What the lexer seeks is usually so near that a call of `memchr` would cost
//! more than the search, and a loop over bytes would mispredict its end.

use wide::u8x16;

pub const CHUNK_BYTES: usize = 16;

/// Its tests give a mask, in which bit `n` speaks of byte `n`.
#[derive(Clone, Copy)]
pub struct Chunk(u8x16);

impl Chunk {
    /// The bytes from `start` on, with zeros past the end of the text.
    #[inline(always)]
    pub fn at(text: &[u8], start: usize) -> Self {
        match text.get(start..).and_then(<[u8]>::first_chunk) {
            Some(&bytes) => Self(u8x16::from_array(bytes)),
            None => Self::near_end(text, start),
        }
    }

    #[cold]
    fn near_end(text: &[u8], start: usize) -> Self {
        let (mut bytes, rest) = ([0; CHUNK_BYTES], text.get(start..).unwrap_or_default());
        bytes[..rest.len()].copy_from_slice(rest);
        Self(u8x16::from_array(bytes))
    }

    #[inline(always)]
    pub fn among<const N: usize>(self, bytes: &[u8; N]) -> u16 {
        bytes.iter().fold(u8x16::splat(0), |any, &byte| any | self.0.simd_eq(u8x16::splat(byte))).to_bitmask() as u16
    }

    /// ASCII letters, digits and underscores.
    #[inline(always)]
    pub fn word_bytes(self) -> u16 {
        let within = |bytes: u8x16, low, high| (bytes - u8x16::splat(low)).simd_le(u8x16::splat(high - low));
        let (letters, digits) = (within(self.0 | u8x16::splat(0x20), b'a', b'z'), within(self.0, b'0', b'9'));
        (letters | digits | self.0.simd_eq(u8x16::splat(b'_'))).to_bitmask() as u16
    }

    /// The first `length` bytes, and then zeros.
    #[inline(always)]
    pub fn prefix(self, length: usize) -> u128 {
        const WINDOW: &[u8] = [[0xff; CHUNK_BYTES], [0; CHUNK_BYTES]].as_flattened();
        u128::from_le_bytes((self.0 & Self::at(WINDOW, CHUNK_BYTES - length.min(CHUNK_BYTES)).0).to_array())
    }
}

/// The first position from `start` on that `test` picks, or the end of the text.
#[inline(always)]
pub fn find(text: &[u8], mut start: usize, test: impl Fn(Chunk) -> u16) -> usize {
    while start < text.len() {
        let found = test(Chunk::at(text, start));
        if found != 0 {
            return text.len().min(start + found.trailing_zeros() as usize);
        }
        start += CHUNK_BYTES;
    }
    text.len()
}

/// The first position from `start` on that holds one of `bytes`, or the end of the text.
#[inline(always)]
pub fn find_any<const N: usize>(text: &[u8], start: usize, bytes: &[u8; N]) -> usize {
    find(text, start, |chunk| chunk.among(bytes))
}
