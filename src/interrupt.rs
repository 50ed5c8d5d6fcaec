//! Puts off the signals that would end the process for as long as it has temporary files.

use std::io::Read;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

struct State {
    holds: Mutex<usize>,
    may_die: Arc<AtomicBool>,
    /// The last signal that was put off, or zero.
    pending: Arc<AtomicUsize>,
}

static STATE: LazyLock<State> = LazyLock::new(|| {
    let state = State { holds: Mutex::new(0), may_die: Arc::new(true.into()), pending: Arc::default() };
    let ignored = ignored_signals();
    // If a handler cannot be set, the signal keeps its usual effect.
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0) {
        _ = flag::register_conditional_default(signal, state.may_die.clone());
        _ = flag::register_usize(signal, state.pending.clone(), signal as usize);
    }
    // With a handler, a write past the limit on file size fails like one to a full disk.
    _ = flag::register(SIGXFSZ, Arc::default());
    state
});

/// The mask of signals that the parent, such as `nohup`, wants ignored.
fn ignored_signals() -> u64 {
    // The file's size is not known beforehand, and it would be read a few bytes at a time.
    let mut status = String::with_capacity(4096);
    _ = std::fs::File::open("/proc/self/status").and_then(|mut file| file.read_to_string(&mut status));
    status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok()).unwrap_or(0)
}

/// While one exists signals wait. Dropping the last lets a waiting signal end the process.
pub struct Hold(());

impl Hold {
    pub fn new() -> Self {
        Self::count(1);
        Self(())
    }

    pub fn is_interrupted(&self) -> bool {
        STATE.pending.load(SeqCst) != 0
    }

    fn count(change: isize) {
        let Ok(mut holds) = STATE.holds.lock() else { return };
        *holds = holds.saturating_add_signed(change);
        STATE.may_die.store(*holds == 0, SeqCst);
        if let (0, signal @ 1..) = (*holds, STATE.pending.load(SeqCst)) {
            crate::threads::release();
            _ = signal_hook::low_level::emulate_default_handler(signal as i32);
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        Self::count(-1);
    }
}
