/* Scopes in C11: the Adler-32 checksum of each file named. Usage: checksum FILE... */
#include <perfscope/perfscope_c.h>
#include <stdio.h>

static size_t read_block(FILE* file, unsigned char* block, size_t size) {
  PERF_FUNCTION();
  const size_t got = fread(block, 1, size, file);
  PERF_BYTES(got);
  return got;
}

static int print_checksum(const char* path) {
  PERF_SCOPE("file");
  perfscope_scope opening = perfscope_begin("open");
  FILE* file = fopen(path, "rb");
  perfscope_end(&opening);
  if (file == NULL) {
    perror(path);
    return 1; /* "file" ends here too. */
  }

  unsigned char block[4096];
  unsigned low = 1;
  unsigned high = 0;
  for (size_t size = 0; (size = read_block(file, block, sizeof block)) > 0;) {
    PERF_SCOPE("sum");
    PERF_BYTES(size);
    for (size_t i = 0; i < size; ++i) high += low += block[i];
    low %= 65521;
    high %= 65521;
  }
  const int failed = ferror(file);
  if (failed) {
    perror(path);
  } else {
    printf("%04x%04x  %s\n", high, low, path);
  }
  fclose(file);
  return failed;
}

int main(int argc, char** argv) {
  int failed = 0;
  for (int i = 1; i < argc; ++i) failed |= print_checksum(argv[i]);
  return failed != 0;
}
