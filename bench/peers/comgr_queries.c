/* usage: comgr_queries LIBRARY CODE_OBJECT COUNT
 * Asks comgr COUNT times for the first kernel's VGPRs, and prints their sum and the seconds. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef uint64_t handle;
enum { EXECUTABLE = 8 };

#define LOAD(name, ...) int (*name)(__VA_ARGS__) = dlsym(comgr, "amd_comgr_" #name)

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
  void *comgr = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
  FILE *file = comgr ? fopen(argv[2], "rb") : NULL;
  if (!file) return 2;
  LOAD(create_data, int, handle *);
  LOAD(set_data, handle, size_t, const char *);
  LOAD(get_data_metadata, handle, handle *);
  LOAD(metadata_lookup, handle, const char *, handle *);
  LOAD(index_list_metadata, handle, size_t, handle *);
  LOAD(get_metadata_string, handle, size_t *, char *);
  LOAD(destroy_metadata, handle);

  static char bytes[1 << 20];
  handle data;
  if (create_data(EXECUTABLE, &data) || set_data(data, fread(bytes, 1, sizeof bytes, file), bytes))
    return 1;
  long sum = 0;
  double start = now();
  for (long left = atol(argv[3]); left--;) {
    handle node[4];
    char text[16] = "";
    size_t size;
    if (get_data_metadata(data, &node[0]) || metadata_lookup(node[0], "amdhsa.kernels", &node[1]) ||
        index_list_metadata(node[1], 0, &node[2]) ||
        metadata_lookup(node[2], ".vgpr_count", &node[3]) ||
        get_metadata_string(node[3], &size, NULL) || size > sizeof text ||
        get_metadata_string(node[3], &size, text))
      return 1;
    sum += atol(text);
    for (int i = 0; i < 4; i++) destroy_metadata(node[i]);
  }
  printf("%ld %f\n", sum, now() - start);
}
