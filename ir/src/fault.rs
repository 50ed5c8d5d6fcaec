//! Internal errors: a panic, and the work that it interrupted.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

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

/// What a thread is doing.
struct Work {
    pass: &'static str,
    /// The names of the functions in all open calls of `during`, and where the innermost starts.
    functions: String,
    start: usize,
}

thread_local! {
    static WORK: RefCell<Work> = const { RefCell::new(Work { pass: "driver", functions: String::new(), start: 0 }) };
}

impl Fault {
    /// A panic with this payload in the thread's innermost `during`. A panic hook may ask for it.
    pub fn of_panic(payload: &(dyn Any + Send)) -> Self {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic").into();
        WORK.with_borrow(|work| Self { pass: work.pass, function: work.functions[work.start..].into(), message })
    }
}

/// Runs `work`, and names it in the fault of any panic.
pub fn during<T>(pass: &'static str, function: &str, work: impl FnOnce() -> T) -> T {
    let outer = WORK.with_borrow_mut(|work| {
        let outer = (work.pass, work.start, work.functions.len());
        (work.pass, work.start) = (pass, work.functions.len());
        work.functions.push_str(function);
        outer
    });
    let result = work();
    WORK.with_borrow_mut(|work| {
        (work.pass, work.start) = (outer.0, outer.1);
        work.functions.truncate(outer.2);
    });
    result
}

/// As `during`, and gives the fault where panics unwind.
pub fn catch<T>(pass: &'static str, function: &str, work: impl FnOnce() -> T) -> Result<T, Fault> {
    during(pass, function, || catch_unwind(AssertUnwindSafe(work)).map_err(|payload| Fault::of_panic(&*payload)))
}
