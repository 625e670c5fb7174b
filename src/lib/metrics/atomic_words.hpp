// Loads and stores the 64-bit words that one thread writes while other threads and processes read.
#pragma once

#include <bit>
#include <cstdint>

namespace gwatt::metrics {

using Word64 = std::uint64_t;

inline Word64 load(const Word64& word) { return __atomic_load_n(&word, __ATOMIC_RELAXED); }
inline void store(Word64& word, Word64 value) { __atomic_store_n(&word, value, __ATOMIC_RELAXED); }

inline double as_double(Word64 word) { return std::bit_cast<double>(word); }
inline Word64 as_word(double number) { return std::bit_cast<Word64>(number); }

/// A bucket's count and sum. One instruction moves both, so that neither a reader nor SIGKILL can
/// find half a sample. Its address must be a multiple of 16.
struct BucketTotals {
  Word64 count = 0;
  double sum = 0;
};

#if defined(__x86_64__)

using WordPair [[gnu::vector_size(16), gnu::may_alias]] = Word64;

inline BucketTotals load_bucket(const Word64* at) {
  WordPair pair;
  asm volatile("movaps %1, %0" : "=x"(pair) : "m"(*reinterpret_cast<const WordPair*>(at)));
  return {pair[0], as_double(pair[1])};
}

inline void store_bucket(Word64* at, BucketTotals bucket_totals) {
  const WordPair pair{bucket_totals.count, as_word(bucket_totals.sum)};
  asm volatile("movaps %1, %0" : "=m"(*reinterpret_cast<WordPair*>(at)) : "x"(pair));
}

#elif defined(__aarch64__)

inline BucketTotals load_bucket(const Word64* at) {
  Word64 count = 0;
  Word64 sum = 0;
  asm volatile("ldp %0, %1, [%2]" : "=r"(count), "=r"(sum) : "r"(at) : "memory");
  return {count, as_double(sum)};
}

inline void store_bucket(Word64* at, BucketTotals bucket_totals) {
  asm volatile("stp %0, %1, [%2]"
               :
               : "r"(bucket_totals.count), "r"(as_word(bucket_totals.sum)), "r"(at)
               : "memory");
}

#else
#error "gwatt supports x86-64 and aarch64"
#endif

}  // namespace gwatt::metrics
