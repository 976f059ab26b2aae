// Just enough of HIP to write and launch kernels without its headers, which take seconds to parse.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
extern "C" int __hipPushCallConfiguration(dim3 grid, dim3 block, unsigned long lds = 0, void *stream = 0);
extern "C" int hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **args, unsigned long lds, void *stream);
