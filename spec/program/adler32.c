#include "spec/program/program_format.h"

// Adler-32 is two running sums. Each column of a block of rows keeps its own pair, which lets the
// compiler use SIMD instructions; the columns are folded together at the end of the block.

#define ADLER_MODULUS 65521u
#define ADLER_COLUMNS 16u
// A column's second sum reaches 255 x rows x (rows + 1) / 2.
#define ADLER_STRIP_ROWS 16u     // so that it fits in 16 bits
#define ADLER_BLOCK_STRIPS 256u  // and in 32
#define ADLER_STRIP_BYTES (ADLER_STRIP_ROWS * ADLER_COLUMNS)

struct vnpu_adler_sums {
  uint32_t low;
  uint32_t high;
};

struct vnpu_adler_columns {
  uint32_t low[ADLER_COLUMNS];
  uint32_t high[ADLER_COLUMNS];
};

static void add_strip(struct vnpu_adler_columns* columns, const uint8_t* data) {
  uint16_t low[ADLER_COLUMNS] = {0};
  uint16_t high[ADLER_COLUMNS] = {0};
#pragma GCC unroll 16
  for (size_t row = 0; row < ADLER_STRIP_ROWS; ++row, data += ADLER_COLUMNS) {
#pragma GCC unroll 1  // unrolled first, the loop would not be vectorised
    for (size_t column = 0; column < ADLER_COLUMNS; ++column) {
      low[column] += data[column];
      high[column] += low[column];
    }
  }
#pragma GCC unroll 1
  for (size_t column = 0; column < ADLER_COLUMNS; ++column) {
    columns->high[column] += (columns->low[column] * ADLER_STRIP_ROWS) + high[column];
    columns->low[column] += low[column];
  }
}

static void add_block(struct vnpu_adler_sums* sums, const uint8_t* data, size_t strips) {
  struct vnpu_adler_columns columns = {0};
  for (size_t strip = 0; strip < strips; ++strip) {
    add_strip(&columns, data + (strip * ADLER_STRIP_BYTES));
  }
  uint64_t total_low = sums->low;
  uint64_t total_high = sums->high + (total_low * strips * ADLER_STRIP_BYTES);
  for (size_t column = 0; column < ADLER_COLUMNS; ++column) {
    total_low += columns.low[column];
    total_high +=
        ((uint64_t)columns.high[column] * ADLER_COLUMNS) - ((uint64_t)columns.low[column] * column);
  }
  sums->low = (uint32_t)(total_low % ADLER_MODULUS);
  sums->high = (uint32_t)(total_high % ADLER_MODULUS);
}

uint32_t vnpu_adler32(uint32_t checksum, const void* data, size_t bytes) {
  const uint8_t* next = data;
  struct vnpu_adler_sums sums = {.low = checksum & 0xffffU, .high = checksum >> 16};
  for (size_t strips = bytes / ADLER_STRIP_BYTES; strips > 0;) {
    const size_t block_strips = strips < ADLER_BLOCK_STRIPS ? strips : ADLER_BLOCK_STRIPS;
    add_block(&sums, next, block_strips);
    next += block_strips * ADLER_STRIP_BYTES;
    strips -= block_strips;
  }
  for (size_t i = 0; i < bytes % ADLER_STRIP_BYTES; ++i) {
    sums.low += next[i];
    sums.high += sums.low;
  }
  return ((sums.high % ADLER_MODULUS) << 16) | (sums.low % ADLER_MODULUS);
}
