// The most recent entries of an endless sequence. Entries start as zero bytes and cost no memory until written.
#pragma once

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace ciphersim::timing {

template <typename Entry>
class Ring {
 public:
  explicit Ring(uint64_t at_least = 1)
      : mask_(std::bit_ceil(at_least) - 1), entries_(static_cast<Entry*>(std::calloc(mask_ + 1, sizeof(Entry)))) {
    if (!entries_) throw std::bad_alloc();
  }

  Entry& operator[](uint64_t index) const { return entries_.get()[index & mask_]; }
  [[nodiscard]] Entry* data() const { return entries_.get(); }
  [[nodiscard]] uint64_t size() const { return mask_ + 1; }

 private:
  struct Free {
    void operator()(Entry* entries) const { std::free(entries); }
  };
  uint64_t mask_;
  std::unique_ptr<Entry, Free> entries_;
};

}  // namespace ciphersim::timing
