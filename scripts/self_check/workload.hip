// What the self-check traces. It prints what it launched, whether the GPU's results were right,
// and what the runtime says about time and occupancy. With an argument, it aborts at the end.
#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#define MUST(call)                                                    \
  if (hipError_t error = (call)) {                                    \
    std::fprintf(stderr, "%s: %s\n", #call, hipGetErrorName(error));  \
    std::exit(1);                                                     \
  }

constexpr int THREADS = 4, LAUNCHES = 5000, REPLAYS = 20, GROUP = 256, TILE_BYTES = 20 << 10;

extern "C" __global__ void on_stream(int *total) { atomicAdd(total, 1); }

extern "C" __global__ void in_graph(int *total) { atomicAdd(total, 2); }

extern "C" __global__ void busy(float *out, int rounds) {
  extern __shared__ float tile[];
  tile[threadIdx.x] = threadIdx.x;
  float value = tile[threadIdx.x ^ 1];
  for (int i = 0; i < rounds; i++) value = value * 0.999f + 1.0f;
  out[threadIdx.x] = value;
}

static double launch_from_threads(int *total) {
  auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> threads;
  for (int t = 0; t < THREADS; t++) {
    threads.emplace_back([=] {
      hipStream_t stream;
      MUST(hipStreamCreate(&stream));
      for (int i = 0; i < LAUNCHES; i++) on_stream<<<1, 1, 0, stream>>>(total);
      MUST(hipStreamSynchronize(stream));
    });
  }
  for (auto &thread : threads) thread.join();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

static void replay_graph(int *total) {
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t ready;
  MUST(hipStreamCreate(&stream));
  MUST(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  in_graph<<<1, 1, 0, stream>>>(total);
  MUST(hipStreamEndCapture(stream, &graph));
  MUST(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
  for (int i = 0; i < REPLAYS; i++) MUST(hipGraphLaunch(ready, stream));
  MUST(hipStreamSynchronize(stream));
}

static float time_busy(float *out) {
  hipEvent_t before, after;
  float milliseconds;
  MUST(hipEventCreate(&before));
  MUST(hipEventCreate(&after));
  MUST(hipEventRecord(before));
  busy<<<1, GROUP, TILE_BYTES>>>(out, 20'000'000);
  MUST(hipEventRecord(after));
  MUST(hipEventSynchronize(after));
  MUST(hipEventElapsedTime(&milliseconds, before, after));
  return milliseconds;
}

int main(int argc, char **) {
  int *total, sum, groups;
  float *out;
  MUST(hipMalloc(&total, sizeof *total));
  MUST(hipMalloc(&out, GROUP * sizeof *out));
  MUST(hipMemset(total, 0, sizeof *total));
  MUST(hipDeviceSynchronize());
  double seconds = launch_from_threads(total);
  replay_graph(total);
  float milliseconds = time_busy(out);
  MUST(hipMemcpy(&sum, total, sizeof sum, hipMemcpyDeviceToHost));
  MUST(hipOccupancyMaxActiveBlocksPerMultiprocessor(&groups, busy, GROUP, TILE_BYTES));
  std::printf(
      "{\"launched\": {\"on_stream\": %d, \"in_graph\": %d, \"busy\": 1}, \"right\": %s,"
      " \"launch_seconds\": %f, \"busy_ms\": %f, \"resident_workgroups\": %d}\n",
      THREADS * LAUNCHES, REPLAYS, sum == THREADS * LAUNCHES + 2 * REPLAYS ? "true" : "false",
      seconds, milliseconds, groups);
  std::fflush(stdout);
  if (argc > 1) std::abort();
}
