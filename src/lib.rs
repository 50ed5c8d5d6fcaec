//! The `minicc` command: options, the pipeline of one translation unit, linking and running.
//!
//! [`Options::parse`] reads a command line, and [`Unit`] takes one source file through the compiler. The stages
//! themselves are the crates re-exported here.

mod dependencies;
mod driver;
mod error;
mod explain;
mod interrupt;
mod observe;
pub mod options;
mod output;
mod plan;
mod threads;
mod tools;
mod unit;

use std::ffi::OsString;

pub use error::Error;
pub use minicc_codegen as codegen;
pub use minicc_frontend as frontend;
pub use minicc_ir as ir;
pub use minicc_midend as midend;
pub use options::Options;
pub use unit::{Unit, costs};

/// Carries out a command line, whose first word is the program's name, and ends the process.
pub fn main(arguments: Vec<OsString>) -> ! {
    threads::find_jobserver();
    interrupt::ignore_closed_pipes();
    end_at_panics();
    threads::on_large_stack(|| exit(Options::parse(&arguments).and_then(|options| driver::run(&options))))
}

/// Reports a panic where it happens, since the release build has no code for unwinding.
fn end_at_panics() {
    let default = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::env::var_os("RUST_BACKTRACE").is_some_and(|setting| setting != "0") {
            default(panic);
        }
        let mut fault = ir::fault::Fault::of_panic(panic.payload());
        fault.message.extend(panic.location().map(|place| format!(" (at {place})")));
        exit(Err(fault.into()))
    }));
}

fn exit(outcome: error::Result<()>) -> ! {
    let status = outcome.err().map_or(0, |error| {
        output::to_stderr(error.report().as_bytes());
        error.exit_status()
    });
    threads::release();
    std::process::exit(status)
}
