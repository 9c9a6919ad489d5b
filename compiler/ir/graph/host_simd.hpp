#pragma once

// Hot loops are compiled for several instruction sets, and one is chosen at load time. All versions
// give the same bits.

// ThreadSanitizer instruments the code that chooses a clone, which runs before it has started.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VNPU_HAS_WIDE_VECTORS 1
#define VNPU_FOR_WIDE_VECTORS \
  __attribute__((target_clones("arch=x86-64-v4", "avx2", "default"), flatten))
#else
#define VNPU_HAS_WIDE_VECTORS 0
#define VNPU_FOR_WIDE_VECTORS
#endif
