//! Puts off the signals that would end the process for as long as it has temporary files.

#![expect(unsafe_code, reason = "no safe library reads or sets whether a signal is ignored")]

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
    // If a handler cannot be set, the signal keeps its usual effect.
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)) {
        _ = flag::register_conditional_default(signal, state.may_die.clone());
        _ = flag::register_usize(signal, state.pending.clone(), signal as usize);
    }
    // With a handler, a write past the limit on file size fails like one to a full disk.
    _ = flag::register(SIGXFSZ, Arc::default());
    state
});

/// Whether the parent, such as `nohup`, wants the signal ignored.
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call changes nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes a write to a closed pipe an error like any other.
pub fn ignore_closed_pipes() {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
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
