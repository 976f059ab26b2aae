#pragma once

#include <hip/hip_runtime.h>

// The compiler inlines this, and nexus still traces its instructions back to this file.
__device__ inline float leaky_relu(float x, float slope) {
  float damped = slope * x;
  return x > 0.0f ? x : damped;
}
