// The four functions that GCC may call even in freestanding code.

#include <stddef.h>
#include <stdint.h>

typedef uint32_t __attribute__((may_alias)) any_word;

void* memcpy(void* destination, const void* source, size_t bytes) {
  size_t done = 0;
  if (((uintptr_t)destination | (uintptr_t)source) % sizeof(any_word) == 0) {
    for (; bytes - done >= sizeof(any_word); done += sizeof(any_word)) {
      *(any_word*)((uint8_t*)destination + done) =
          *(const any_word*)((const uint8_t*)source + done);
    }
  }
  for (; done < bytes; ++done) {
    ((uint8_t*)destination)[done] = ((const uint8_t*)source)[done];
  }
  return destination;
}

void* memmove(void* destination, const void* source, size_t bytes) {
  if ((uintptr_t)destination <= (uintptr_t)source) {
    return memcpy(destination, source, bytes);  // ours copies forwards
  }
  while (bytes-- > 0) {
    ((uint8_t*)destination)[bytes] = ((const uint8_t*)source)[bytes];
  }
  return destination;
}

void* memset(void* destination, int value, size_t bytes) {
  size_t done = 0;
  if ((uintptr_t)destination % sizeof(any_word) == 0) {
    for (; bytes - done >= sizeof(any_word); done += sizeof(any_word)) {
      *(any_word*)((uint8_t*)destination + done) = (uint8_t)value * 0x01010101U;
    }
  }
  for (; done < bytes; ++done) {
    ((uint8_t*)destination)[done] = (uint8_t)value;
  }
  return destination;
}

int memcmp(const void* left, const void* right, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) {
    const int difference = ((const uint8_t*)left)[i] - ((const uint8_t*)right)[i];
    if (difference != 0) {
      return difference;
    }
  }
  return 0;
}
