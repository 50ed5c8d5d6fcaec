//! The system's tools: the cross gcc driver, which assembles and links, and qemu.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use minicc_ir::target::{Arch, Fpu, Os};
use minicc_ir::{RelocationModel, Target};

use crate::error::{Error, Result, fail};
use crate::options::{Action, Options, gnu_target_flags};
use crate::output::{Scratch, to_stderr};

/// Debian's packages of the target's gcc and C library.
fn packages(target: Target) -> [&'static str; 2] {
    match (target.arch, target.os) {
        (Arch::Aarch64, _) => ["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
        (_, Os::Linux) => ["gcc-arm-linux-gnueabihf", "libc6-dev-armhf-cross"],
        (_, Os::BareMetal) => ["gcc-arm-none-eabi", "libnewlib-arm-none-eabi"],
    }
}

fn gcc(options: &Options) -> Command {
    let mut command = Command::new(format!("{}-gcc", options.target().gnu_prefix()));
    command.args(gnu_target_flags(options.target())).args(&options.tool_flags);
    command
}

/// A path that no tool takes for an option or a response file.
pub fn as_argument(path: &Path) -> OsString {
    let is_ambiguous = matches!(path.as_os_str().as_bytes(), [b'-' | b'@', ..]);
    if is_ambiguous { Path::new(".").join(path).into() } else { path.into() }
}

fn echo(command: &Command, options: &Options) {
    if options.verbose {
        let words = std::iter::once(command.get_program()).chain(command.get_args()).map(OsStr::as_bytes);
        to_stderr(&[&b" "[..], &shlex::bytes::try_join(words).unwrap_or_default(), b"\n"].concat());
    }
}

fn cannot_start(command: &Command, packages: &str, error: std::io::Error) -> Error {
    let program = Path::new(command.get_program());
    match error.kind() {
        ErrorKind::NotFound => {
            Error::Message(format!("'{}' is not installed; on Debian: apt-get install {packages}", program.display()))
        }
        _ => Error::io("run", program, error),
    }
}

fn run_gcc(command: &mut Command, options: &Options, job: &str) -> Result<()> {
    echo(command, options);
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => fail!("the {job} failed ({status})"),
        Err(error) => Err(cannot_start(command, &packages(options.target()).join(" "), error)),
    }
}

/// Passes on a question such as `-print-file-name=libc.a`.
pub fn ask_gcc(options: &Options, question: &OsStr) -> Result<()> {
    run_gcc(gcc(options).arg(question), options, "cross gcc")
}

/// The object for an assembly file.
pub fn assemble_file(options: &Options, source: &Path) -> Result<Vec<u8>> {
    let scratch = Scratch::new()?;
    let object = scratch.path("assembled.o");
    let mut command = gcc(options);
    command.args(&options.assembler_flags);
    options.frontend.include_folders.iter().for_each(|folder| _ = command.arg("-I").arg(as_argument(folder)));
    command.args(["-c", "-x", "assembler"]).arg(as_argument(source)).arg("-o").arg(as_argument(&object));
    run_gcc(&mut command, options, "assembler")?;
    fs::read(&object).map_err(|error| Error::io("read", &object, error))
}

pub fn assemble(options: &Options, text: &[u8]) -> Result<Vec<u8>> {
    let scratch = Scratch::new()?;
    assemble_file(options, &scratch.add("assembly.s", text)?)
}

/// Links `words`, which are files and flags in the user's order.
pub fn link(options: &Options, words: &[OsString], output: &Path) -> Result<()> {
    let (target, mut command) = (options.target(), gcc(options));
    let has = |prefixes: &[&str]| {
        words.iter().any(|word| prefixes.iter().any(|it| word.as_bytes().starts_with(it.as_bytes())))
    };
    let kinds = ["-shared", "-static", "-static-pie", "-pie", "-no-pie", "-r"];
    let chooses_kind = words.iter().any(|word| kinds.iter().any(|kind| word == kind));
    if target.os == Os::Linux && options.frontend.relocation_model == RelocationModel::Static && !chooses_kind {
        command.arg("-no-pie");
    }
    let scratch = Scratch::new()?;
    if target.os == Os::BareMetal && options.action == Action::Run && !has(&["-T", "-nostdlib", "-nostartfiles"]) {
        command.arg(as_argument(&scratch.add("boot.s", include_bytes!("cortex_m_boot.s"))?));
        command.arg(as_argument(&scratch.add("boot.ld", include_bytes!("cortex_m_boot.ld"))?));
        command.args(["--specs=rdimon.specs", "-Wl,--section-start=.vectors=0,-z,noexecstack"]);
    }
    command.args(options.verbose.then_some("-v")).args(words).arg("-o").arg(as_argument(output));
    let linked = run_gcc(&mut command, options, "linker");
    // gcc repeats the name of a library that it cannot find.
    let lacks_library =
        || gcc(options).arg("-print-file-name=libc.a").output().is_ok_and(|it| it.stdout == b"libc.a\n");
    if linked.is_err() && !has(&["-nostdlib", "-nodefaultlibs"]) && lacks_library() {
        fail!(
            "the C library for {} is not installed; on Debian: apt-get install {}",
            target.gnu_prefix(),
            packages(target)[1]
        );
    }
    linked
}

/// Becomes the program that `build` links at the path it is given. Returns only if that fails.
pub fn execute(options: &Options, name: &OsStr, build: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    // The program runs from an open descriptor, so that nothing is left to remove however it ends.
    let file = {
        let scratch = Scratch::new()?;
        let path = scratch.path("program");
        build(&path)?;
        let file = fs::File::open(&path).map_err(|error| Error::io("read", &path, error))?;
        rustix::io::dup(file).map_err(|error| Error::io("read", &path, error.into()))?
    };
    let mut command = emulator(options, name, format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    echo(&command, options);
    let error = command.exec();
    Err(cannot_start(&command, if options.target().os == Os::Linux { "qemu-user" } else { "qemu-system-arm" }, error))
}

fn emulator(options: &Options, name: &OsStr, program: String) -> Result<Command> {
    let (target, arguments) = (options.target(), &options.program_arguments);
    let mut command;
    if target.is_aarch64() && cfg!(target_arch = "aarch64") {
        command = Command::new(program);
        command.arg0(name).args(arguments);
    } else if target.os == Os::Linux {
        let libraries = options.frontend.sysroot.clone().unwrap_or(PathBuf::from("/usr").join(target.gnu_prefix()));
        command = Command::new(if target.is_aarch64() { "qemu-aarch64" } else { "qemu-arm" });
        command.arg("-L").arg(libraries).arg("-0").arg(name).arg(program).args(arguments);
    } else {
        let board = match (target.arch, target.fpu) {
            (Arch::ThumbV7m, _) => "mps2-an385",
            (_, Fpu::None | Fpu::Fpv4SpD16) => "mps2-an386",
            _ => "mps2-an500",
        };
        // qemu takes a doubled comma for a comma.
        let line = newlib_command_line(name, arguments)?.replace(',', ",,");
        command = Command::new("qemu-system-arm");
        command.args(["-M", board, "-display", "none", "-monitor", "none", "-serial", "none", "-kernel", &program]);
        command.arg("-semihosting-config").arg(format!("enable=on,arg={line}"));
    }
    Ok(command)
}

/// Semihosting passes one line, which newlib splits again. It takes either kind of quote, and no escapes.
fn newlib_command_line(name: &OsStr, arguments: &[OsString]) -> Result<String> {
    const LONGEST: usize = 254;
    let mut words = Vec::new();
    for word in std::iter::once(name).chain(arguments.iter().map(OsString::as_os_str)) {
        let quoted =
            |text: &str| Some(format!("{0}{text}{0}", ['"', '\''].into_iter().find(|&it| !text.contains(it))?));
        match word.to_str().and_then(quoted) {
            Some(word) => words.push(word),
            None => {
                fail!("a bare-metal program cannot be given {word:?}, which has both kinds of quote or is not UTF-8")
            }
        }
    }
    match words.join(" ") {
        line if line.len() <= LONGEST => Ok(line),
        line => fail!("the command line takes {} bytes, and newlib has room for {LONGEST}", line.len()),
    }
}
