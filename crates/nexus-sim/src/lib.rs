//! A simulated amdgpu kernel driver, for running ROCm with no GPU.
