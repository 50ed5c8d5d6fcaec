//! Chooses the target from `--target=` and the `-m` flags, as gcc takes them.

use minicc_ir::Target;
use minicc_ir::target::{Arch, Fpu, Os};

use crate::error::{Result, fail};

#[derive(Default)]
pub struct TargetFlags {
    pub triple: Option<String>,
    pub cpu: Option<String>,
    pub arch: Option<String>,
    pub fpu: Option<String>,
    pub float_abi: Option<String>,
    pub abi: Option<String>,
    pub thumb: bool,
}

impl TargetFlags {
    pub fn resolve(&self) -> Result<Target> {
        let triple = self.triple.as_deref().unwrap_or("aarch64-linux-gnu");
        let Some(mut target) = Target::from_triple(triple) else {
            fail!(
                "the target '{triple}' is not supported; the targets are aarch64-linux-gnu, thumbv7a-linux-gnueabihf, \
                 thumbv7m-none-eabi, thumbv7em-none-eabi and thumbv7em-none-eabihf"
            );
        };
        let own_abi = match (target.arch, target.os) {
            (Arch::Aarch64, _) => "lp64",
            (_, Os::Linux) => "aapcs-linux",
            (_, Os::BareMetal) => "aapcs",
        };
        if let Some(abi) = self.abi.as_ref().filter(|&abi| abi != own_abi) {
            fail!("'-mabi={abi}' is not supported for {triple}");
        }
        match (target.arch, target.os) {
            (Arch::Aarch64, _) => self.check_aarch64()?,
            (_, Os::Linux) => self.check_thumb_linux()?,
            (_, Os::BareMetal) => self.choose_cortex_m(&mut target)?,
        }
        Ok(target)
    }

    /// Each of `-mcpu=` and `-march=` that was given: the flag as written, its base name and its `+` extensions.
    fn machines(&self) -> impl Iterator<Item = (String, &str, Vec<&str>)> {
        [("-mcpu", &self.cpu), ("-march", &self.arch)].into_iter().filter_map(|(flag, value)| {
            let mut parts = value.as_ref()?.split('+');
            Some((format!("{flag}={}", value.as_ref()?), parts.next()?, parts.collect()))
        })
    }

    fn check_aarch64(&self) -> Result<()> {
        const ONLY_32_BIT: [&str; 7] = ["a5", "a7", "a8", "a9", "a12", "a15", "a17"];
        let hint = "choose a Thumb target with --target=";
        let given = [("-mthumb", self.thumb), ("-mfpu", self.fpu.is_some()), ("-mfloat-abi", self.float_abi.is_some())];
        if let Some((flag, _)) = given.into_iter().find(|(_, given)| *given) {
            fail!("'{flag}' is not an option for AArch64; {hint}");
        }
        for (flag, name, extensions) in self.machines() {
            let is_32_bit = match name.strip_prefix("cortex-") {
                Some(core) => core.starts_with('m') || ONLY_32_BIT.contains(&core),
                None => {
                    name.starts_with("arm")
                        && (!name.starts_with("armv8") && !name.starts_with("armv9") || name.contains("-m"))
                }
            };
            if is_32_bit {
                fail!("'{flag}' cannot run AArch64 code; {hint}");
            }
            if extensions.iter().any(|extension| ["nofp", "nosimd"].contains(extension)) {
                fail!("'{flag}' is not supported: AArch64 code uses the floating-point and vector registers");
            }
        }
        Ok(())
    }

    /// Any machine that can run ARMv7-A with VFPv3-D16 will do, and gets just that.
    fn check_thumb_linux(&self) -> Result<()> {
        for (flag, name, extensions) in self.machines() {
            let is_superset = ["armv7", "armv7-a", "armv7ve", "native", "generic-armv7-a"].contains(&name)
                || name.starts_with("cortex-a")
                || name.ends_with("-a") && (name.starts_with("armv8") || name.starts_with("armv9"));
            if !is_superset || extensions.contains(&"nofp") {
                fail!("'{flag}' cannot run code for Thumb Linux, which needs ARMv7-A with VFPv3");
            }
        }
        if let Some(abi) = self.float_abi.as_ref().filter(|&abi| abi != "hard") {
            fail!("'-mfloat-abi={abi}' is not supported for Thumb Linux, whose libraries are hard-float");
        }
        let is_superset = |fpu: &str| {
            ["auto", "vfpv3", "vfpv4", "neon", "fp-armv8", "crypto-neon"].iter().any(|it| fpu.starts_with(it))
                && !fpu.contains("xd")
        };
        if let Some(fpu) = self.fpu.as_ref().filter(|fpu| !is_superset(fpu)) {
            fail!("'-mfpu={fpu}' cannot run code for Thumb Linux, which needs VFPv3-D16");
        }
        Ok(())
    }

    fn choose_cortex_m(&self, target: &mut Target) -> Result<()> {
        let mut unit = if target.arch == Arch::ThumbV7em { Fpu::Fpv4SpD16 } else { Fpu::None };
        for (flag, name, extensions) in self.machines() {
            (target.arch, unit) = match name {
                "cortex-m3" | "armv7-m" => (Arch::ThumbV7m, Fpu::None),
                "cortex-m4" => (Arch::ThumbV7em, Fpu::Fpv4SpD16),
                "cortex-m7" => (Arch::ThumbV7em, Fpu::Fpv5D16),
                "armv7e-m" => (Arch::ThumbV7em, if self.cpu.is_some() { unit } else { target.fpu }),
                _ if ["cortex-m0", "cortex-m1", "cortex-m23", "armv6", "armv8-m.base"]
                    .iter()
                    .any(|it| name.starts_with(it)) =>
                {
                    fail!("'{flag}' cannot run Thumb-2 code; minicc needs a Cortex-M3, M4 or M7")
                }
                _ => fail!("'{flag}' is not supported; the bare-metal CPUs are cortex-m3, cortex-m4 and cortex-m7"),
            };
            for extension in extensions {
                unit = match extension {
                    "nofp" => Fpu::None,
                    "fp" => Fpu::Fpv4SpD16,
                    "fpv5" | "nofp.dp" => Fpu::Fpv5SpD16,
                    "fp.dp" => Fpu::Fpv5D16,
                    _ => fail!("the extension '+{extension}' in '{flag}' is not supported"),
                };
            }
        }
        if let Some(name) = self.fpu.as_deref().filter(|&name| name != "auto") {
            let Some(&(named, _)) = M_PROFILE_UNITS.iter().find(|(_, spelling)| *spelling == name) else {
                fail!("'-mfpu={name}' is not supported; the units are fpv4-sp-d16, fpv5-sp-d16 and fpv5-d16");
            };
            unit = named;
        }
        let abi = self.float_abi.as_deref().unwrap_or(if target.hard_float_abi { "hard" } else { "soft" });
        (target.fpu, target.hard_float_abi) = match abi {
            "soft" => (Fpu::None, false),
            "softfp" | "hard" => (unit, abi == "hard"),
            _ => fail!("'-mfloat-abi={abi}' is not one of soft, softfp and hard"),
        };
        if target.hard_float_abi && unit == Fpu::None || target.fpu != Fpu::None && target.arch == Arch::ThumbV7m {
            fail!("the '{abi}' float ABI needs a CPU with a floating-point unit, such as -mcpu=cortex-m4");
        }
        Ok(())
    }
}

const M_PROFILE_UNITS: [(Fpu, &str); 4] =
    [(Fpu::None, "none"), (Fpu::Fpv4SpD16, "fpv4-sp-d16"), (Fpu::Fpv5SpD16, "fpv5-sp-d16"), (Fpu::Fpv5D16, "fpv5-d16")];

/// The flags that make the target's gcc assemble for it and pick its libraries.
pub fn gnu_target_flags(target: Target) -> Vec<String> {
    if target.os == Os::Linux {
        return Vec::new();
    }
    let arch = if target.arch == Arch::ThumbV7m { "armv7-m" } else { "armv7e-m" };
    let mut flags = vec!["-mthumb".into(), format!("-march={arch}")];
    if let Some((_, unit)) = M_PROFILE_UNITS[1..].iter().find(|(unit, _)| *unit == target.fpu) {
        let abi = if target.hard_float_abi { "hard" } else { "softfp" };
        flags.extend([format!("-mfpu={unit}"), format!("-mfloat-abi={abi}")]);
    }
    flags
}
