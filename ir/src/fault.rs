//! Internal errors: a panic, and the work that it interrupted.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

#[derive(Clone, Debug)]
pub struct Fault {
    pub pass: &'static str,
    /// Empty for work on the whole module.
    pub function: String,
    pub message: String,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &*self.function {
            "" => write!(f, "in pass '{}': {}", self.pass, self.message),
            function => write!(f, "in pass '{}' on function '{function}': {}", self.pass, self.message),
        }
    }
}

impl std::error::Error for Fault {}

/// Runs `work`, and turns a panic into a fault that names the innermost `during` or else `pass` and `function`.
pub fn catch<T>(pass: &'static str, function: &str, work: impl FnOnce() -> T) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast() {
        Ok(fault) => *fault,
        Err(payload) => Fault { pass, function: function.into(), message: message(&*payload).into() },
    })
}

/// Runs `work`, and names it in any panic that passes through.
pub fn during<T>(pass: &'static str, function: &str, work: impl FnOnce() -> T) -> T {
    catch(pass, function, work).unwrap_or_else(|fault| resume_unwind(Box::new(fault)))
}

fn message(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}
