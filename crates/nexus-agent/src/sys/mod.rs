//! The few calls into libc that `std` does not offer. Constants are those of x86-64 Linux.

mod detach;
mod mapping;

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

pub use detach::{adopts_orphans, spawn_detached};
pub use mapping::{Mapping, allocate};

#[repr(C)]
struct SymbolInfo {
    file: *const c_char,
    rest: [usize; 3],
}

/// A `sigset_t`: signal `n` is bit `n - 1`.
type SignalSet = [u64; 16];

const SIGPIPE: u32 = 13;
const SIGXFSZ: u32 = 25;
const SIG_BLOCK: c_int = 0;
const SIG_SETMASK: c_int = 2;

type Handler = extern "C" fn();

unsafe extern "C" {
    fn gethostname(name: *mut u8, length: usize) -> c_int;
    fn statfs(path: *const c_char, buffer: *mut [u64; 15]) -> c_int;
    fn dladdr(address: *const c_void, info: *mut SymbolInfo) -> c_int;
    fn pthread_sigmask(how: c_int, set: *const SignalSet, old: *mut SignalSet) -> c_int;
    fn sigtimedwait(set: *const SignalSet, info: *mut c_void, timeout: *const [i64; 2]) -> c_int;
    fn pthread_atfork(before: Option<Handler>, parent: Option<Handler>, child: Handler) -> c_int;
    fn __cxa_atexit(handler: Handler, argument: *mut c_void, library: *mut c_void) -> c_int;
}

/// The processor's time stamp counter.
#[inline]
pub fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

pub fn host_name() -> String {
    let mut name = [0; 256];
    // SAFETY: the buffer is longer than the length given, so it also stays terminated.
    unsafe { gethostname(name.as_mut_ptr(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether `path` is on a filesystem of this host, where all processes share mapped pages.
pub fn is_local(path: &Path) -> bool {
    // ext4, XFS, Btrfs, tmpfs, ramfs, overlayfs, ZFS, F2FS, bcachefs.
    const LOCAL: [u32; 9] = [
        0xEF53,
        0x5846_5342,
        0x9123_683E,
        0x0102_1994,
        0x8584_58F6,
        0x794C_7630,
        0x2FC1_2FC1,
        0xF2F5_2010,
        0xCA45_1A4E,
    ];
    filesystem(path).is_some_and(|[kind, ..]| LOCAL.contains(&(kind as u32)))
}

/// The bytes that are free on the filesystem of `path`, and its size, if it has one.
pub fn disk_space(path: &Path) -> Option<(u64, u64)> {
    let [_, block, total, _, free, ..] = filesystem(path)?;
    (total > 0).then(|| (free.saturating_mul(block), total.saturating_mul(block)))
}

fn filesystem(path: &Path) -> Option<[u64; 15]> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    let mut facts = [0; 15];
    // SAFETY: the path is terminated, and the buffer has the size of `struct statfs`.
    (unsafe { statfs(path.as_ptr(), &mut facts) } == 0).then_some(facts)
}

/// The file of the loaded library or program that holds `address`.
pub fn library_at(address: usize) -> Option<PathBuf> {
    let mut info = SymbolInfo { file: ptr::null(), rest: [0; 3] };
    // SAFETY: `dladdr` only compares the address, and fills `info`.
    let found = unsafe { dladdr(address as *const c_void, &mut info) } != 0 && !info.file.is_null();
    // SAFETY: the name is terminated, and lives as long as the library.
    let name = found.then(|| unsafe { CStr::from_ptr(info.file) })?;
    Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
}

fn signal_set(first_word: u64) -> SignalSet {
    std::array::from_fn(|index| if index == 0 { first_word } else { 0 })
}

/// Blocks signals in this thread until it is dropped.
pub struct BlockedSignals(SignalSet);

impl BlockedSignals {
    /// Threads and processes started meanwhile inherit the mask, and so take none of the program's
    /// signals.
    pub fn all() -> Self {
        Self::block(&signal_set(u64::MAX))
    }

    fn block(set: &SignalSet) -> Self {
        let mut before = signal_set(0);
        // SAFETY: both sets are valid for the call.
        unsafe { pthread_sigmask(SIG_BLOCK, set, &mut before) };
        Self(before)
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set is the one that `pthread_sigmask` returned.
        unsafe { pthread_sigmask(SIG_SETMASK, &self.0, ptr::null_mut()) };
    }
}

/// Runs `write` so that a closed pipe or `ulimit -f` fails it instead of killing the program.
pub fn without_write_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let signals = signal_set(1 << (SIGPIPE - 1) | 1 << (SIGXFSZ - 1));
    let _blocked = BlockedSignals::block(&signals);
    write().inspect_err(|error| {
        if matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::FileTooLarge) {
            // SAFETY: the set and the zero timeout are valid, and `info` may be null.
            unsafe { sigtimedwait(&signals, ptr::null_mut(), &[0, 0]) };
        }
    })
}

pub fn after_fork_in_child(handler: Handler) {
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { pthread_atfork(None, None, handler) };
}

/// Runs `handler` at exit, before those registered earlier. If it is registered while libraries'
/// destructors run, it follows all of them.
pub fn at_exit(handler: Handler) {
    // SAFETY: the library is never unloaded, and a handler may ignore its argument.
    unsafe { __cxa_atexit(handler, ptr::null_mut(), ptr::null_mut()) };
}

/// A global reference that needs no lock, which a `fork` might leave held.
pub struct Global<T>(AtomicPtr<T>);

impl<T: Sync> Global<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null or came from a `&'static T`.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    pub fn set(&self, value: Option<&'static T>) {
        self.0.store(value.map_or(ptr::null(), ptr::from_ref).cast_mut(), Ordering::Release);
    }
}
