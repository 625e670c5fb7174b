// Values as 64-bit words that one thread writes while other threads and processes read.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace gwatt::metrics {

using Word = std::uint64_t;

inline Word load(const Word& word) { return __atomic_load_n(&word, __ATOMIC_RELAXED); }
inline void store(Word& word, Word value) { __atomic_store_n(&word, value, __ATOMIC_RELAXED); }

inline double as_double(Word word) { return std::bit_cast<double>(word); }
inline Word as_word(double number) { return std::bit_cast<Word>(number); }

/// A bucket's count and sum. One instruction moves both, so that neither a reader nor SIGKILL
/// finds half a sample. It stands at an address that divides by 16.
struct Tally {
  Word count = 0;
  double sum = 0;
};

#if defined(__x86_64__)

using WordPair [[gnu::vector_size(16), gnu::may_alias]] = Word;

inline Tally load_tally(const Word* at) {
  WordPair pair;
  asm volatile("movaps %1, %0" : "=x"(pair) : "m"(*reinterpret_cast<const WordPair*>(at)));
  return {pair[0], as_double(pair[1])};
}

inline void store_tally(Word* at, Tally tally) {
  const WordPair pair{tally.count, as_word(tally.sum)};
  asm volatile("movaps %1, %0" : "=m"(*reinterpret_cast<WordPair*>(at)) : "x"(pair));
}

#elif defined(__aarch64__)

inline Tally load_tally(const Word* at) {
  Word count = 0;
  Word sum = 0;
  asm volatile("ldp %0, %1, [%2]" : "=r"(count), "=r"(sum) : "r"(at) : "memory");
  return {count, as_double(sum)};
}

inline void store_tally(Word* at, Tally tally) {
  asm volatile("stp %0, %1, [%2]"
               :
               : "r"(tally.count), "r"(as_word(tally.sum)), "r"(at)
               : "memory");
}

#else
#error "gwatt supports x86-64 and aarch64"
#endif

}  // namespace gwatt::metrics
