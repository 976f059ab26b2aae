//! The kernels in LLVM bitcode.
