// Calls rocRAND and rocSPARSE. The benchmark runs this too.
#include <hip/hip_runtime.h>
#include <rocrand/rocrand.h>
#include <rocsparse/rocsparse.h>

#define OK(call) if (int error = (call)) return fprintf(stderr, "%s: %d\n", #call, error), 1

template <class T> static T *on_gpu(std::initializer_list<T> values) {
  T *copy = nullptr;
  (void)hipMalloc(&copy, 4096);
  (void)hipMemcpy(copy, values.begin(), values.size() * sizeof(T), hipMemcpyHostToDevice);
  return copy;
}

int main() {
  float *x = on_gpu({0.f}), *y = on_gpu({0.f, 0.f}), factor = 2;
  rocrand_generator generator;
  OK(rocrand_create_generator(&generator, ROCRAND_RNG_PSEUDO_XORWOW));
  OK(rocrand_generate_uniform(generator, x, 1024));
  OK(rocrand_destroy_generator(generator));

  rocsparse_handle sparse;
  rocsparse_mat_descr matrix;
  OK(rocsparse_create_handle(&sparse));
  OK(rocsparse_create_mat_descr(&matrix));
  OK(rocsparse_scsrmv(sparse, rocsparse_operation_none, 2, 2, 2, &factor, matrix, on_gpu({3.f, 4.f}),
                      on_gpu({0, 1, 2}), on_gpu({0, 1}), nullptr, x, &factor, y));
  OK(hipDeviceSynchronize());
  return rocsparse_destroy_handle(sparse);
}
