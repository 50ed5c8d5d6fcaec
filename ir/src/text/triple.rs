//! Target triples, as IR text, `--target=` and the prefixes of cross tools spell them.

use crate::Target;
use crate::target::{Arch, Fpu, Os};

impl Target {
    /// The target with the usual floating-point unit for a triple, if minicc has one.
    pub fn from_triple(triple: &str) -> Option<Self> {
        let mut parts = triple.split('-').filter(|part| !["", "unknown", "none", "pc"].contains(part));
        let (arch, system) = (parts.next()?, parts.collect::<Vec<_>>());
        let version = arch.strip_prefix("thumb").or(arch.strip_prefix("arm"));
        let (arch, fpu) = match (version, &system[..]) {
            (_, ["linux"] | ["linux", "gnu"]) if ["aarch64", "arm64"].contains(&arch) => {
                return Some(Self::AARCH64_LINUX);
            }
            (Some("" | "v7" | "v7a" | "v7l" | "v7neon"), ["linux", "gnueabihf"]) => return Some(Self::THUMB_LINUX),
            (Some("" | "v7m"), ["eabi"]) => (Arch::ThumbV7m, Fpu::None),
            (Some("v7em"), ["eabi"]) => (Arch::ThumbV7em, Fpu::None),
            (Some("" | "v7em"), ["eabihf"]) => (Arch::ThumbV7em, Fpu::Fpv4SpD16),
            _ => return None,
        };
        Some(Self { arch, os: Os::BareMetal, fpu, hard_float_abi: fpu != Fpu::None })
    }
}
