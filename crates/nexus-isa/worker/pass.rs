//! Running a pass over bitcode through libLLVM's C interface (`llvm-c/Transforms/PassBuilder.h`).

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;

use crate::system::SharedLibrary;

type Handle = *mut c_void;
type Create = unsafe extern "C" fn() -> Handle;
type Wrap =
    unsafe extern "C" fn(*const u8, usize, name: *const c_char, terminated: c_int) -> Handle;
type Parse = unsafe extern "C" fn(
    context: Handle,
    buffer: Handle,
    module: *mut Handle,
    *mut *const c_char,
) -> c_int;
type Run =
    unsafe extern "C" fn(module: Handle, *const c_char, machine: Handle, options: Handle) -> Handle;
type Get<T> = unsafe extern "C" fn(Handle) -> T;

/// The module after the pass, or LLVM's complaint. Nothing is freed: the process ends soon.
pub fn run(library: &SharedLibrary, pass: &str, bitcode: &[u8]) -> Result<Vec<u8>, String> {
    let pass = CString::new(pass).map_err(|error| error.to_string())?;
    call(library, &pass, bitcode).unwrap_or_else(|| Err("it cannot run passes".into()))
}

/// `None` if the library lacks a function.
fn call(llvm: &SharedLibrary, pass: &CStr, bitcode: &[u8]) -> Option<Result<Vec<u8>, String>> {
    // SAFETY: the types are those of LLVM's C interface. Each handle is used only after the call
    // that made it has succeeded, and `bitcode` outlives the buffer that wraps it.
    unsafe {
        let complaint = |text| Some(Err(CStr::from_ptr(text).to_string_lossy().into_owned()));
        let context = llvm.function::<Create>(c"LLVMContextCreate")?();
        let wrap: Wrap = llvm.function(c"LLVMCreateMemoryBufferWithMemoryRange")?;
        let input = wrap(bitcode.as_ptr(), bitcode.len(), c"bitcode".as_ptr(), 0);
        let (mut module, mut message) = (null_mut(), c"it cannot read the bitcode".as_ptr());
        if llvm.function::<Parse>(c"LLVMParseBitcodeInContext")?(
            context,
            input,
            &mut module,
            &mut message,
        ) != 0
        {
            return complaint(message);
        }
        let options = llvm.function::<Create>(c"LLVMCreatePassBuilderOptions")?();
        let error =
            llvm.function::<Run>(c"LLVMRunPasses")?(module, pass.as_ptr(), null_mut(), options);
        if !error.is_null() {
            return complaint(llvm.function::<Get<*const c_char>>(c"LLVMGetErrorMessage")?(error));
        }
        let output = llvm.function::<Get<Handle>>(c"LLVMWriteBitcodeToMemoryBuffer")?(module);
        let start = llvm.function::<Get<*const u8>>(c"LLVMGetBufferStart")?(output);
        let size = llvm.function::<Get<usize>>(c"LLVMGetBufferSize")?(output);
        Some(Ok(std::slice::from_raw_parts(start, size).to_vec()))
    }
}
