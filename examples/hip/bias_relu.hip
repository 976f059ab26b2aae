// Adds a bias to each row of a matrix and applies an activation. `make demo` traces this program.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "activation.h"

constexpr unsigned ROWS = 512, COLUMNS = 256, LAYERS = 3;

__global__ void bias_relu(float *matrix, const float *bias, float slope) {
  unsigned i = blockIdx.x * COLUMNS + threadIdx.x;
  float sum = matrix[i] + bias[threadIdx.x];
  matrix[i] = leaky_relu(sum, slope);
}

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "HIP error: %s\n", hipGetErrorString(status));
  std::exit(1);
}

static float *upload(const std::vector<float> &values) {
  float *device;
  check(hipMalloc(&device, values.size() * sizeof(float)));
  check(hipMemcpy(device, values.data(), values.size() * sizeof(float), hipMemcpyHostToDevice));
  return device;
}

int main() {
  float *matrix = upload(std::vector<float>(ROWS * COLUMNS, -1.0f));
  float *bias = upload(std::vector<float>(COLUMNS, 0.25f));
  for (unsigned layer = 0; layer < LAYERS; layer++) {
    bias_relu<<<ROWS, COLUMNS>>>(matrix, bias, 0.01f);
    check(hipGetLastError());
  }
  check(hipDeviceSynchronize());
  std::printf("launched %u layers\n", LAYERS);
  check(hipFree(matrix));
  check(hipFree(bias));
}
