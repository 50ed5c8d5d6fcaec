//! The targets that programs are run on, with their peers and emulators.

use crate::tools::{Run, Sandbox};

#[derive(PartialEq, Eq, Hash, Debug)]
pub struct Target {
    pub name: &'static str,
    /// What minicc and clang both take.
    pub flags: &'static str,
    pub gnu_prefix: &'static str,
    gcc_flags: &'static str,
    clang_flags: &'static str,
    qemu: &'static str,
}

pub const AARCH64: Target = Target {
    name: "aarch64",
    flags: "--target=aarch64-linux-gnu",
    gnu_prefix: "aarch64-linux-gnu",
    gcc_flags: "",
    clang_flags: "",
    qemu: "qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu",
};

/// Cortex-A9 has no divide instruction, so one that slips in is caught.
pub const THUMB: Target = Target {
    name: "thumb",
    flags: "--target=thumbv7a-linux-gnueabihf",
    gnu_prefix: "arm-linux-gnueabihf",
    gcc_flags: "",
    clang_flags: "-mthumb -mfpu=vfpv3-d16",
    qemu: "qemu-arm -cpu cortex-a9 -L /usr/arm-linux-gnueabihf",
};

pub const CORTEX_M3: Target = Target {
    name: "m3",
    flags: "--target=thumbv7m-none-eabi -mcpu=cortex-m3",
    gnu_prefix: "arm-none-eabi",
    gcc_flags: "-mthumb -mcpu=cortex-m3",
    clang_flags: "-fshort-enums -isystem /usr/lib/arm-none-eabi/include",
    qemu: "qemu-system-arm -M mps2-an385 -nographic -monitor none -serial none -semihosting -kernel",
};

pub const CORTEX_M4F: Target = Target {
    name: "m4f",
    flags: "--target=thumbv7em-none-eabihf -mcpu=cortex-m4",
    gcc_flags: "-mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
    qemu: "qemu-system-arm -M mps2-an386 -nographic -monitor none -serial none -semihosting -kernel",
    ..CORTEX_M3
};

pub const LINUX: [&Target; 2] = [&AARCH64, &THUMB];
pub const ALL: [&Target; 4] = [&AARCH64, &THUMB, &CORTEX_M3, &CORTEX_M4F];

impl Target {
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|target| target.name == name)
    }

    pub fn is_bare_metal(&self) -> bool {
        self.gnu_prefix == CORTEX_M3.gnu_prefix
    }

    pub fn minicc(&self, sandbox: &Sandbox) -> Run {
        sandbox.minicc().words(self.flags)
    }

    pub fn gcc(&self, sandbox: &Sandbox) -> Run {
        sandbox.run(format!("{}-gcc", self.gnu_prefix)).words(self.gcc_flags)
    }

    pub fn clang(&self, sandbox: &Sandbox) -> Run {
        sandbox.run("clang-22").words(self.flags).words(self.clang_flags)
    }

    /// Finishes a compiler's command so that it links `program`.
    pub fn linking(&self, compiler: Run) -> Run {
        let compiler = compiler.words("-lm -o program");
        if !self.is_bare_metal() {
            return compiler;
        }
        let boot = ["src/cortex_m_boot.s", "src/cortex_m_boot.ld"].map(crate::tools::repository);
        compiler.args(boot).words("--specs=rdimon.specs -Wl,--section-start=.vectors=0 -Wl,-z,noexecstack")
    }

    /// Runs `program`.
    pub fn emulator(&self, sandbox: &Sandbox) -> Run {
        self.emulating(sandbox, "./program")
    }

    pub fn emulating(&self, sandbox: &Sandbox, program: &str) -> Run {
        let mut words = self.qemu.split(' ');
        sandbox.run(words.next().unwrap_or_default()).args(words).arg(program)
    }
}
