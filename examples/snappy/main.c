// minicc run -O2 examples/snappy/*.c -- README.md      compresses a file, decompresses it, and compares
// minicc run -O2 examples/snappy/*.c -- -c FILE        compresses to standard output; -d decompresses
#include "snappy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct buffer {
  uint8_t *bytes;
  size_t size;
};

static _Noreturn void fail(const char *message) {
  fprintf(stderr, "snappy: %s\n", message);
  exit(1);
}

static void *resize(void *bytes, size_t size) {
  if (!(bytes = realloc(bytes, size ? size : 1))) fail("out of memory");
  return bytes;
}

static struct buffer read_file(const char *path) {
  enum { CHUNK = 1 << 20, LARGEST = 1 << 30 };
  struct buffer file = {0};
  FILE *stream = fopen(path, "rb");
  if (!stream) fail("cannot open the file");
  while (!feof(stream)) {
    if (file.size >= LARGEST) fail("the file is too large");
    file.bytes = resize(file.bytes, file.size + CHUNK);
    file.size += fread(file.bytes + file.size, 1, CHUNK, stream);
    if (ferror(stream)) fail("cannot read the file");
  }
  fclose(stream);
  return file;
}

static struct buffer compress(struct buffer plain) {
  uint8_t *bytes = resize(NULL, snappy_bound(plain.size));
  return (struct buffer){bytes, snappy_compress(plain.bytes, plain.size, bytes)};
}

static struct buffer decompress(struct buffer packed) {
  uint32_t size;
  if (!snappy_original_length(packed.bytes, packed.size, &size)) fail("corrupt input");
  uint8_t *bytes = resize(NULL, size);
  if (!snappy_decompress(packed.bytes, packed.size, bytes)) fail("corrupt input");
  return (struct buffer){bytes, size};
}

int main(int argc, char **argv) {
  if (argc == 3 && (!strcmp(argv[1], "-c") || !strcmp(argv[1], "-d"))) {
    struct buffer result = (argv[1][1] == 'c' ? compress : decompress)(read_file(argv[2]));
    if (fwrite(result.bytes, 1, result.size, stdout) != result.size || fflush(stdout)) fail("cannot write");
    return 0;
  }
  if (argc != 2) fail("usage: snappy [-c | -d] FILE");
  struct buffer plain = read_file(argv[1]), packed = compress(plain), again = decompress(packed);
  if (again.size != plain.size || memcmp(again.bytes, plain.bytes, plain.size)) fail("the round trip changed the text");
  printf("%zu bytes -> %zu bytes -> the same %zu bytes\n", plain.size, packed.size, again.size);
}
