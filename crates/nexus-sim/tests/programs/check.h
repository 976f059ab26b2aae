#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) \
  do { \
    if (!(condition)) { \
      fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      exit(1); \
    } \
  } while (0)

// Both HIP and HSA return 0 for success.
#define OK(call) REQUIRE((call) == 0)
