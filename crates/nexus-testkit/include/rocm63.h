// ROCm 6.3 programs are compiled against Debian's HIP 5.2 headers. Their __syncthreads() needs
// this function, which the newer device libraries dropped.
#include <hip/hip_runtime.h>

extern "C" __device__ inline void __atomic_work_item_fence(__cl_mem_fence_flags, __memory_order, __memory_scope) {
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
}
