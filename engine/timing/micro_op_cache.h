// Which code is held as micro-ops. An aligned window of bytes takes some lines of one set, all or none of them.
// A window that needs too many lines is never held. Replacement is least recently used.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "timing/machine.h"

namespace ciphersim::timing {

class MicroOpCache {
 public:
  // A piece is some consecutive instructions of one window.
  struct Piece {
    uint64_t starts = 0;  // There is a bit for each one's first byte.
    int slots = 0;
  };

  explicit MicroOpCache(const FrontEndKeys& shape)
      : shape_(shape),
        window_shift_(std::countr_zero(static_cast<unsigned>(shape.cache_window_bytes))),
        sets_(shape.cache_sets) {}

  // While this count stays the same, so does what the cache holds.
  [[nodiscard]] uint64_t misses() const { return misses_; }

  bool holds_or_fills(uint32_t address, const Piece& piece) {
    if (sets_.empty()) {
      ++misses_;
      return false;
    }
    const uint32_t number = address >> window_shift_;
    Set& set = sets_[number % static_cast<uint32_t>(sets_.size())];
    auto window = std::ranges::find(set.windows, number, &Window::number);
    if (window == set.windows.end()) window = set.windows.insert(window, {.number = number});
    window->used = ++clock_;
    if ((piece.starts & ~window->held.starts) == 0) return true;

    ++misses_;
    const bool overlaps = (piece.starts & window->held.starts) != 0;
    window->held.slots = overlaps ? std::max(window->held.slots, piece.slots) : window->held.slots + piece.slots;
    window->held.starts |= piece.starts;
    set.lines -= window->lines;
    window->lines = (window->held.slots + shape_.cache_line_micro_ops - 1) / shape_.cache_line_micro_ops;
    set.lines += window->lines;
    if (window->lines > shape_.cache_window_lines) set.drop(*window);
    while (set.lines > shape_.cache_ways) set.drop(*std::ranges::min_element(set.windows, {}, &Window::used));
    return false;
  }

 private:
  struct Window {
    uint32_t number = 0;
    int lines = 0;
    Piece held{};
    uint64_t used = 0;
  };
  struct Set {
    std::vector<Window> windows;
    int lines = 0;

    void drop(Window& window) {
      lines -= window.lines;
      window = windows.back();
      windows.pop_back();
    }
  };

  FrontEndKeys shape_;
  int window_shift_;
  std::vector<Set> sets_;
  uint64_t misses_ = 0;
  uint64_t clock_ = 0;
};

}  // namespace ciphersim::timing
