#pragma once

__device__ inline float leaky(float value) {
  return value > 0 ? value : value * 0.125f;
}
