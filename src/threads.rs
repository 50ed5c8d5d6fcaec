//! Threads: large stacks for deep input, and a pool that starts only when there is enough work for it.

use std::sync::{Mutex, OnceLock};

use corosensei::stack::DefaultStack;
use jobserver::{Acquired, Client, FromEnvErrorKind};

/// Address space only: pages are touched as nesting needs them. The smaller sizes serve under `ulimit -v`.
const STACK_SIZES: [usize; 3] = [1 << 30, 1 << 27, 1 << 24];

/// Set under `make -j`, with no client if make kept its jobserver from this command.
static JOBSERVER: OnceLock<Option<Client>> = OnceLock::new();
static TOKENS: Mutex<Vec<Acquired>> = Mutex::new(Vec::new());
static HAS_POOL: OnceLock<bool> = OnceLock::new();

/// Must be called before any file is opened.
#[expect(unsafe_code, reason = "the jobserver crate has no safe way to adopt inherited descriptors")]
pub fn find_jobserver() {
    // SAFETY: nothing has been opened yet, so descriptors that MAKEFLAGS names are either make's or closed.
    match unsafe { Client::from_env_ext(true) }.client {
        Err(error) if matches!(error.kind(), FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver) => {}
        client => _ = JOBSERVER.set(client.ok()),
    }
}

/// Changes this thread's stack, which costs far less than starting another thread.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    match STACK_SIZES.into_iter().find_map(|size| DefaultStack::new(size).ok()) {
        Some(stack) => corosensei::on_stack(stack, work),
        None => work(),
    }
}

/// Starts rayon's global pool, with the calling thread in it, unless there can be only one thread.
pub fn start_pool(jobs: Option<usize>) -> bool {
    *HAS_POOL.get_or_init(|| {
        let wanted = jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let threads = match JOBSERVER.get().filter(|_| jobs.is_none()) {
            Some(client) => 1 + client.as_ref().map_or(0, |client| take_tokens(client, wanted - 1)),
            None => wanted,
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZES[0]).use_current_thread();
        threads > 1 && pool.build_global().is_ok()
    })
}

/// Takes as many tokens as are free at once, up to `most`.
fn take_tokens(client: &Client, most: usize) -> usize {
    let Ok(mut tokens) = TOKENS.lock() else { return 0 };
    tokens.extend(std::iter::from_fn(|| client.try_acquire().ok()?).take(most));
    tokens.len()
}

/// Gives make its tokens back.
pub fn release() {
    _ = TOKENS.lock().map(|mut tokens| tokens.clear());
}
