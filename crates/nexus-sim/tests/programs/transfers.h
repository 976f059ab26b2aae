// Every copy and fill is mirrored on the host, and whole buffers are then compared, so that a byte
// too many is caught as well as a byte too few.
#include <cstring>
#include <vector>

enum Place { DEVICE, PAGEABLE, PINNED };

struct Buffer {
  Place place;
  unsigned char *data;
  std::vector<unsigned char> expected;

  Buffer(Place place, size_t size) : place(place), expected(size) {
    if (place == DEVICE) OK(hipMalloc(&data, size));
    if (place == PINNED) OK(hipHostMalloc(&data, size));
    if (place == PAGEABLE) data = new unsigned char[size];
    static unsigned noise = 1;
    for (auto &byte : expected) byte = (noise = noise * 1664525 + 1013904223) >> 24;
    // Simulated device memory is host memory, so the check need not trust the copies under test.
    memcpy(data, expected.data(), size);
  }

  ~Buffer() {
    OK(hipDeviceSynchronize());
    REQUIRE(memcmp(data, expected.data(), expected.size()) == 0);
    if (place == DEVICE) OK(hipFree(data));
    if (place == PINNED) OK(hipHostFree(data));
    if (place == PAGEABLE) delete[] data;
  }
};

static hipMemcpyKind direction(Place from, Place to) {
  if (from != DEVICE) return hipMemcpyHostToDevice;
  return to == DEVICE ? hipMemcpyDeviceToDevice : hipMemcpyDeviceToHost;
}

static void copy(Place from, Place to, size_t size, size_t from_offset, size_t to_offset) {
  Buffer source(from, size + 64), target(to, size + 64);
  OK(hipMemcpy(target.data + to_offset, source.data + from_offset, size, direction(from, to)));
  memcpy(&target.expected[to_offset], &source.expected[from_offset], size);
}

static void copy_box(Place from, Place to, size_t width, size_t depth, size_t margin) {
  size_t height = 37, from_pitch = width + 2 * margin, to_pitch = width + 3 * margin;
  Buffer source(from, from_pitch * (height + 1) * depth), target(to, to_pitch * (height + 1) * depth);
  if (depth == 1) {
    OK(hipMemcpy2D(target.data + margin, to_pitch, source.data + margin, from_pitch, width, height,
                   direction(from, to)));
  } else {
    hipMemcpy3DParms box = {};
    box.srcPtr = make_hipPitchedPtr(source.data, from_pitch, from_pitch, height);
    box.dstPtr = make_hipPitchedPtr(target.data, to_pitch, to_pitch, height);
    box.srcPos = box.dstPos = make_hipPos(margin, 0, 0);
    box.extent = make_hipExtent(width, height, depth);
    box.kind = direction(from, to);
    OK(hipMemcpy3D(&box));
  }
  for (size_t row = 0; row < height * depth; row++)
    memcpy(&target.expected[row * to_pitch + margin], &source.expected[row * from_pitch + margin], width);
}

static void fill(size_t unit, size_t count, size_t first) {
  Buffer target(DEVICE, (count + 32) * unit);
  unsigned value = 0xa1b2c3d4;
  void *start = target.data + first * unit;
  if (unit == 1) OK(hipMemset(start, value & 0xff, count));
  if (unit == 2) OK(hipMemsetD16(start, value & 0xffff, count));
  if (unit == 4) OK(hipMemsetD32(start, value, count));
  for (size_t i = first; i < first + count; i++) memcpy(&target.expected[i * unit], &value, unit);
}

static void fill_rectangle(size_t width, size_t margin) {
  size_t height = 19, pitch = width + 2 * margin;
  Buffer target(DEVICE, pitch * (height + 1));
  OK(hipMemset2D(target.data + margin, pitch, 0x5a, width, height));
  for (size_t row = 0; row < height; row++) memset(&target.expected[row * pitch + margin], 0x5a, width);
}

static void transfers() {
  const Place routes[][2] = {
      {PAGEABLE, DEVICE}, {PINNED, DEVICE}, {DEVICE, DEVICE}, {DEVICE, PAGEABLE}, {DEVICE, PINNED}};
  for (auto [from, to] : routes) {
    for (size_t size : {1, 3, 16, 100, 4096, 70001})
      for (size_t from_offset : {0, 1, 4})
        for (size_t to_offset : {0, 3, 4}) copy(from, to, size, from_offset, to_offset);
    copy(from, to, 5 << 20, 0, 0);
    copy(from, to, (5 << 20) + 1, 1, 2);
    for (size_t depth : {1, 3})
      for (size_t alignment : {1, 4, 16}) copy_box(from, to, 33 * alignment, depth, alignment);
  }
  copy(PAGEABLE, DEVICE, 40 << 20, 5, 0);
  copy(DEVICE, PAGEABLE, 40 << 20, 0, 5);
  // HIP 5.2 itself computes a negative size for an unaligned fill that stops short of the next
  // multiple of eight bytes, so the one-element fills are aligned.
  for (size_t unit : {1, 2, 4}) {
    fill(unit, 1, 0);
    for (size_t count : {7, 64, 1001, 1 << 20})
      for (size_t first : {0, 1, 5}) fill(unit, count, first);
  }
  for (size_t width : {1, 33, 256})
    for (size_t margin : {1, 16}) fill_rectangle(width, margin);
}
