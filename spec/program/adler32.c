#include "spec/program/program_format.h"

// Adler-32 is two running sums. Each column of a block of rows keeps its own pair, which lets the
// compiler use SIMD instructions; the columns are folded together at the end of the block.

#define ADLER_MODULUS 65521u
#define ADLER_COLUMNS 16u
#define ADLER_BLOCK_ROWS 4096u  // 255 x rows x (rows + 1) / 2 fits in 32 bits

struct vnpu_adler_sums {
  uint32_t low;
  uint32_t high;
};

static void add_block(struct vnpu_adler_sums* sums, const uint8_t* data, size_t rows) {
  uint32_t low[ADLER_COLUMNS] = {0};
  uint32_t high[ADLER_COLUMNS] = {0};
  for (size_t row = 0; row < rows; ++row, data += ADLER_COLUMNS) {
#pragma GCC unroll 1  // unrolled first, the loop would not be vectorised
    for (size_t column = 0; column < ADLER_COLUMNS; ++column) {
      low[column] += data[column];
      high[column] += low[column];
    }
  }
  uint64_t total_low = sums->low;
  uint64_t total_high = sums->high + (total_low * rows * ADLER_COLUMNS);
  for (size_t column = 0; column < ADLER_COLUMNS; ++column) {
    total_low += low[column];
    total_high += ((uint64_t)high[column] * ADLER_COLUMNS) - ((uint64_t)low[column] * column);
  }
  sums->low = (uint32_t)(total_low % ADLER_MODULUS);
  sums->high = (uint32_t)(total_high % ADLER_MODULUS);
}

uint32_t vnpu_adler32(uint32_t checksum, const void* data, size_t bytes) {
  const uint8_t* next = data;
  struct vnpu_adler_sums sums = {.low = checksum & 0xffffU, .high = checksum >> 16};
  for (size_t rows = bytes / ADLER_COLUMNS; rows > 0;) {
    const size_t block_rows = rows < ADLER_BLOCK_ROWS ? rows : ADLER_BLOCK_ROWS;
    add_block(&sums, next, block_rows);
    next += block_rows * ADLER_COLUMNS;
    rows -= block_rows;
  }
  for (size_t i = 0; i < bytes % ADLER_COLUMNS; ++i) {
    sums.low += next[i];
    sums.high += sums.low;
  }
  return ((sums.high % ADLER_MODULUS) << 16) | (sums.low % ADLER_MODULUS);
}
