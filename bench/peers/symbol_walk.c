/* The floor for listing: counts the kernels in a library's plain bundles, checking nothing and
 * printing no names. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static const Elf64_Shdr *sections(const char *file) {
  return (const void *)(file + ((const Elf64_Ehdr *)file)->e_shoff);
}

static long count_kernels(const char *object) {
  const Elf64_Shdr *table = sections(object);
  while (table->sh_type != SHT_DYNSYM) table++;
  const Elf64_Sym *symbols = (const void *)(object + table->sh_offset);
  const char *names = object + sections(object)[table->sh_link].sh_offset;
  long count = 0;
  for (size_t i = 1; i < table->sh_size / sizeof *symbols; i++) {
    const char *name = names + symbols[i].st_name;
    size_t length = strlen(name);
    count += length > 3 && !memcmp(name + length - 3, ".kd", 3);
  }
  return count;
}

int main(int argc, char **argv) {
  struct stat status;
  int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
  if (fd < 0 || fstat(fd, &status)) return 2;
  const char *file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
  const Elf64_Shdr *section = sections(file);
  const char *names = file + section[((const Elf64_Ehdr *)file)->e_shstrndx].sh_offset;
  while (strcmp(names + section->sh_name, ".hip_fatbin")) section++;

  long count = 0;
  for (size_t at = 0; at + 32 < section->sh_size;) {
    const char *bundle = file + section->sh_offset + at, *row = bundle + 32;
    uint64_t entries, entry[3], end = 1; /* offset, size, length of the id */
    memcpy(&entries, bundle + 24, 8);
    for (; entries--; row += sizeof entry + entry[2]) {
      memcpy(entry, row, sizeof entry);
      if (entry[1]) count += count_kernels(bundle + entry[0]);
      if (entry[0] + entry[1] > end) end = entry[0] + entry[1];
    }
    for (at += end; at < section->sh_size && !file[section->sh_offset + at];) at++;
  }
  printf("%ld\n", count);
}
