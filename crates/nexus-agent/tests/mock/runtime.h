/* A mock HSA runtime with one GPU: just the tables, for versions that cannot be installed.
 * Each table ends at a protected page, so touching a slot beyond its size is a crash. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(x) ((x) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #x), abort()))
#define SLOT(table, offset) (*(void **)((char *)(table) + (offset)))
#define CALL(table, offset, ...) ((uint32_t(*)())SLOT(table, offset))(__VA_ARGS__)

enum { INVALID_ARGUMENT = 0x1001, INVALID_QUEUE = 0x1007, OUT_OF_RESOURCES = 0x1008 };
#define GPU 0x6000ul
#define NPU 0x7000ul
#define LOAD_BASE 0x100000ul

typedef union { uint8_t b[64]; uint16_t h[32]; uint32_t w[16]; uint64_t q[8]; } Packet;
typedef void Writer(const Packet *, uint64_t);
typedef void Handler(const Packet *, uint64_t, uint64_t, void *, Writer *);
typedef struct {
  bool intercepted, destroyed;
  uint32_t packets, priority, mask, private_bytes;
  void *callback_data, *data;
  Handler *handler;
} Queue;
typedef struct {
  uint16_t version, flags;
  uint8_t engine;
  uint32_t bytes, priority;
  void *callback, *data;
  Queue *queue;
  const uint32_t *mask;
  uint32_t type, private_bytes, mask_bits, reserved[9];
} Descriptor;
/* An executable holds one code object with one kernel, and is the handle of all three. */
typedef struct { const char *kernel, *uri; const void *bytes; uint64_t size, base; } Executable;
typedef struct { int64_t value; uint64_t times[2]; } Signal;

static void *root, *core, *amd;
static int shift; /* the AMD table's later slots lie 16 bytes lower before ROCm 5.6 */
static int live_queues, signals_made;
static bool refuse_interception;
static void (*on_name_query)(void);

static uint32_t succeed(void) { return 0; }
static uint32_t wrong_slot(void) { abort(); }

static uint32_t system_info(uint32_t attribute, uint64_t *out) { return *out = attribute == 3 ? 100000000 : 0, 0; }
static uint32_t iterate_agents(uint32_t (*visit)(uint64_t, void *), void *data) {
  return visit(NPU, data), visit(GPU, data);
}
static uint32_t agent_info(uint64_t agent, uint32_t attribute, void *out) {
  if (attribute == 17) *(uint32_t *)out = agent == GPU ? 1 : 3;
  else if (attribute == 0xA002) *(uint32_t *)out = 256;
  else strncpy(out, attribute == 0 ? "gfx1250" : "Mock", 64);
  return 0;
}

static uint32_t queue_create(uint64_t agent, uint32_t packets, uint32_t type, void *callback, void *data,
                             uint32_t private_bytes, uint32_t group_bytes, Queue **out) {
  if (!packets || packets & (packets - 1)) return INVALID_ARGUMENT;
  *out = calloc(1, sizeof **out), live_queues++;
  **out = (Queue){.packets = packets, .private_bytes = private_bytes, .callback_data = data};
  return 0;
}
static uint32_t intercept_create(uint64_t agent, uint32_t packets, uint32_t type, void *callback, void *data,
                                 uint32_t private_bytes, uint32_t group_bytes, Queue **out) {
  if (refuse_interception) return OUT_OF_RESOURCES;
  uint32_t status = queue_create(agent, packets, type, callback, data, private_bytes, group_bytes, out);
  if (!status) (*out)->intercepted = true;
  return status;
}
static uint32_t intercept_register(Queue *queue, Handler *handler, void *data) {
  if (!queue->intercepted) return INVALID_QUEUE;
  CHECK(!queue->handler);
  return queue->handler = handler, queue->data = data, 0;
}
static uint32_t queue_destroy(Queue *queue) {
  CHECK(!queue->destroyed);
  return queue->destroyed = true, live_queues--, 0;
}
static uint32_t set_priority(Queue *queue, uint32_t priority) { return queue->priority = priority, 0; }
static uint32_t set_mask(Queue *queue, uint32_t bits, const uint32_t *mask) { return queue->mask = *mask, 0; }
static uint32_t amd_queue_create(uint64_t agent, Descriptor *list, uint32_t count) {
  uint32_t first_error = 0;
  for (Descriptor *d = list; d < list + count; d++) {
    d->queue = NULL;
    uint32_t packets = d->bytes % 64 ? 0 : d->bytes / 64;
    uint32_t status = queue_create(agent, packets, d->type, d->callback, d->data, d->private_bytes, -1, &d->queue);
    if (!status) d->queue->priority = d->priority, d->queue->mask = d->mask_bits ? *d->mask : 0;
    if (!first_error) first_error = status;
  }
  return first_error;
}

static uint32_t visit_itself(Executable *it, uint32_t (*visit)(void *, void *, void *), void *data) {
  return visit(it, it, data);
}
static uint32_t symbol_info(Executable *it, uint32_t attribute, void *out) {
  if (attribute == 0) *(uint32_t *)out = 1;
  if (attribute == 1) *(uint32_t *)out = strlen(it->kernel);
  if (attribute == 2) memcpy(out, it->kernel, strlen(it->kernel));
  if (attribute == 2 && on_name_query) on_name_query();
  if (attribute == 22) *(uint64_t *)out = it->base + 64;
  return 0;
}
static uint32_t object_info(Executable *it, uint32_t attribute, void *out) {
  if (attribute == 4) *(uint32_t *)out = 2;
  if (attribute == 5) *(const void **)out = it->bytes;
  if (attribute == 6) *(uint64_t *)out = it->size;
  if (attribute == 9) *(uint64_t *)out = it->base;
  if (attribute == 10) *(uint64_t *)out = 4096;
  if (attribute == 11) *(uint32_t *)out = strlen(it->uri);
  if (attribute == 12) memcpy(out, it->uri, strlen(it->uri));
  return 0;
}
static uint32_t extension_table(uint16_t extension, uint16_t major, size_t size, void *out) {
  void *loader[7] = {[3] = visit_itself, [4] = object_info};
  return memcpy(out, loader, size), 0;
}

static uint32_t signal_create(int64_t value, uint32_t count, void *consumers, uint64_t flags, Signal **out) {
  return *out = calloc(1, sizeof **out), (*out)->value = value, signals_made++, 0;
}
static int64_t signal_load(Signal *signal) { return __atomic_load_n(&signal->value, __ATOMIC_ACQUIRE); }
static void signal_store(Signal *signal, int64_t value) { signal->value = value; }
static uint32_t dispatch_time(uint64_t agent, Signal *signal, uint64_t *out) { return memcpy(out, signal->times, 16), 0; }

static void *new_table(const char *version) {
  uint32_t major, size;
  CHECK(sscanf(version, "%u/%u", &major, &size) == 2);
  char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + 4096, 4096, PROT_NONE);
  uint32_t *table = (uint32_t *)(pages + 4096 - size);
  table[0] = major, table[1] = size;
  for (uint32_t offset = 16; offset < size; offset += 8) SLOT(table, offset) = wrong_slot;
  return table;
}
static uint32_t size_of(void *table) { return ((uint32_t *)table)[1]; }
static void fill(void *table, uint32_t offset, void *function) {
  if (offset + 8 <= size_of(table)) SLOT(table, offset) = function;
}

/* Each version is "major/size". */
static void make_tables(char **versions) {
  root = new_table(versions[0]), core = new_table(versions[1]), amd = new_table(versions[2]);
  shift = size_of(amd) < 456 ? 16 : 0;
  fill(root, 16, core), fill(root, 24, amd);
  fill(core, 32, system_info), fill(core, 56, iterate_agents), fill(core, 64, agent_info);
  fill(core, 72, queue_create), fill(core, 88, queue_destroy);
  fill(core, 320, succeed), fill(core, 336, signal_load), fill(core, 344, signal_store);
  fill(core, 688, succeed), fill(core, 704, succeed), fill(core, 976, succeed);
  fill(core, 760, symbol_info), fill(core, 768, visit_itself), fill(core, 800, extension_table);
  fill(amd, 32, succeed), fill(amd, 48, dispatch_time), fill(amd, 96, set_mask);
  fill(amd, 280 - shift, signal_create), fill(amd, 312 - shift, intercept_create);
  fill(amd, 320 - shift, intercept_register), fill(amd, 328 - shift, set_priority);
  fill(amd, 624, succeed), fill(amd, 704, amd_queue_create);
}
