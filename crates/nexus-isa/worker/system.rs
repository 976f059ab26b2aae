//! The few things that the worker needs from the C library.

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_uint, c_ulong, c_void};
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStringExt;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
    fn prctl(option: c_int, ...) -> c_int;
    fn signal(number: c_int, handler: usize) -> usize;
    fn dup2(from: c_int, to: c_int) -> c_int;
    safe fn alarm(seconds: c_uint) -> c_uint;
    safe fn _exit(status: c_int) -> !;
}

const RTLD_LAZY: c_int = 1;
const PR_SET_DUMPABLE: c_int = 4;
const PR_SET_NAME: c_int = 15;
const SIGALRM: c_int = 14;
const SIG_DFL: usize = 0;
const STDERR: c_int = 2;

/// Names the process, and makes its expected crashes leave no core file.
pub fn prepare_process() {
    // SAFETY: each call gets the argument that its option documents; the name outlives the call.
    unsafe {
        prctl(PR_SET_DUMPABLE, 0 as c_ulong);
        prctl(PR_SET_NAME, c"nexus-disasm".as_ptr());
        signal(SIGALRM, SIG_DFL);
    }
}

/// Ends the process after `seconds`, unless called again first; 0 cancels.
pub fn set_alarm(seconds: u32) {
    alarm(seconds);
}

/// Exits without running the library's slow destructors.
pub fn exit_at_once() -> ! {
    _exit(0)
}

/// Runs `work`, which must print less than a pipe holds, and returns what it sent to stderr too.
pub fn with_stderr<T>(work: impl FnOnce() -> T) -> io::Result<(T, String)> {
    let original = io::stderr().as_fd().try_clone_to_owned()?;
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: both descriptors are open, and no Rust object owns the one that is replaced.
    unsafe { dup2(writer.as_raw_fd(), STDERR) };
    let result = work();
    // SAFETY: as above.
    unsafe { dup2(original.as_raw_fd(), STDERR) };
    drop(writer);
    let mut printed = String::new();
    reader.read_to_string(&mut printed)?;
    Ok((result, printed))
}

/// A library that stays loaded until the process ends.
pub struct SharedLibrary(*mut c_void);

impl SharedLibrary {
    /// Loads a library by path, or by name from the loader's search path.
    pub fn open(path: OsString) -> Result<Self, String> {
        let path = CString::new(path.into_vec()).map_err(|error| error.to_string())?;
        // SAFETY: the path is a C string. Running the library's code is this process's purpose.
        let handle = unsafe { dlopen(path.as_ptr(), RTLD_LAZY) };
        if handle.is_null() {
            // SAFETY: after a failed `dlopen`, `dlerror` returns a C string.
            let reason = unsafe { CStr::from_ptr(dlerror()) }.to_string_lossy();
            let own_name = format!("{}: ", path.to_string_lossy());
            return Err(reason.strip_prefix(&own_name).unwrap_or(&reason).to_owned());
        }
        Ok(Self(handle))
    }

    /// Finds a function.
    ///
    /// # Safety
    /// `F` must be a function pointer type that matches the function.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the handle is open and the name is a C string.
        let address = unsafe { dlsym(self.0, name.as_ptr()) };
        // SAFETY: the caller vouches for the type.
        (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
    }
}
