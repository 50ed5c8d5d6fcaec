//! What the whole compiler needs to know about the machine and its operating environment.

use crate::Type;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arch {
    Aarch64,
    /// ARMv7-A in Thumb state: no hardware divide.
    ThumbV7a,
    /// Cortex-M3.
    ThumbV7m,
    /// Cortex-M4 and M7: ARMv7-M with the DSP instructions.
    ThumbV7em,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Os {
    Linux,
    BareMetal,
}

/// The floating-point hardware that code may use.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fpu {
    None,
    Vfpv3D16,
    Fpv4SpD16,
    Fpv5SpD16,
    Fpv5D16,
    Armv8,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Target {
    pub arch: Arch,
    pub os: Os,
    pub fpu: Fpu,
    /// Whether floats are passed in floating-point registers.
    pub hard_float_abi: bool,
}

impl Target {
    pub const AARCH64_LINUX: Self = Self { arch: Arch::Aarch64, os: Os::Linux, fpu: Fpu::Armv8, hard_float_abi: true };
    pub const THUMB_LINUX: Self =
        Self { arch: Arch::ThumbV7a, os: Os::Linux, fpu: Fpu::Vfpv3D16, hard_float_abi: true };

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

    pub fn is_aarch64(self) -> bool {
        self.arch == Arch::Aarch64
    }

    pub fn pointer_bytes(self) -> u64 {
        if self.is_aarch64() { 8 } else { 4 }
    }

    /// The integer type as wide as a pointer and a general register.
    pub fn word(self) -> Type {
        if self.is_aarch64() { Type::I64 } else { Type::I32 }
    }

    /// The bytes that a load or store of `ty` touches.
    pub fn size_of(self, ty: Type) -> u64 {
        if ty == Type::Ptr { self.pointer_bytes() } else { u64::from(ty.bits()).div_ceil(8) }
    }

    pub fn has_divide(self) -> bool {
        self.arch != Arch::ThumbV7a
    }

    pub fn has_dsp(self) -> bool {
        matches!(self.arch, Arch::ThumbV7a | Arch::ThumbV7em)
    }

    /// Whether arithmetic on the float type `ty` is done by instructions and not by library calls.
    pub fn has_float(self, ty: Type) -> bool {
        match ty {
            Type::F32 => self.fpu != Fpu::None,
            Type::F64 => matches!(self.fpu, Fpu::Vfpv3D16 | Fpu::Fpv5D16 | Fpu::Armv8),
            _ => false,
        }
    }

    pub fn has_fused_multiply_add(self, ty: Type) -> bool {
        self.has_float(ty) && self.fpu != Fpu::Vfpv3D16
    }

    /// The triple as LLVM spells it.
    pub fn triple(self) -> &'static str {
        match (self.arch, self.hard_float_abi) {
            (Arch::Aarch64, _) => "aarch64-unknown-linux-gnu",
            (Arch::ThumbV7a, _) => "thumbv7a-unknown-linux-gnueabihf",
            (Arch::ThumbV7m, _) => "thumbv7m-unknown-none-eabi",
            (Arch::ThumbV7em, false) => "thumbv7em-unknown-none-eabi",
            (Arch::ThumbV7em, true) => "thumbv7em-unknown-none-eabihf",
        }
    }

    /// The prefix of the GNU cross tools, which also names Debian's folder of headers and libraries.
    pub fn gnu_prefix(self) -> &'static str {
        match (self.arch, self.os) {
            (Arch::Aarch64, _) => "aarch64-linux-gnu",
            (_, Os::Linux) => "arm-linux-gnueabihf",
            (_, Os::BareMetal) => "arm-none-eabi",
        }
    }
}

/// Where the code may be loaded, and whether its symbols may be interposed.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum RelocationModel {
    Static,
    #[default]
    Pie,
    Pic,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum OptLevel {
    #[default]
    O0,
    O1,
    O2,
    O3,
    Os,
}
