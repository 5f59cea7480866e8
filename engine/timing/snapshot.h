// A state of the pipeline as bytes, with its cycles counted from an origin, so that equal states compare equal whenever
// they occur. Each part names its state in one function, `transfer`, which both saves and restores it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "timing/machine.h"

namespace ciphersim::timing {

class Snapshot {
 public:
  // One of these two comes before each transfer.
  void begin_saving(Cycle origin) {
    is_restoring_ = false;
    origin_ = origin;
    size_ = 0;
  }
  void begin_restoring(std::string_view bytes, Cycle origin) {
    is_restoring_ = true;
    origin_ = origin;
    unread_ = bytes.data();
  }

  [[nodiscard]] bool is_restoring() const { return is_restoring_; }
  [[nodiscard]] Cycle origin() const { return origin_; }
  [[nodiscard]] std::string_view saved() const { return {buffer_.data(), size_}; }

  template <typename... Numbers>
  void values(Numbers&... numbers) {
    (difference(numbers, 0), ...);
  }

  void cycle(Cycle& cycle) { difference(cycle, origin_); }

  // All cycles up to `floor` must have the same effect from now on. They are made one, or few states would repeat.
  void cycle(Cycle& cycle, Cycle floor) {
    cycle = std::max(cycle, floor);
    difference(cycle, origin_);
  }

  // Transfers the `count` cycles up to the one numbered `newest`.
  void history(const auto& ring, int64_t newest, int64_t count, Cycle floor) {
    if (is_restoring_) {
      for (int64_t age = 0; age < count; ++age) ring[newest - age] = floor;
    }
    while (count != 0 && ring[newest - count + 1] <= floor) --count;
    values(count);
    Cycle younger = origin_;
    for (int64_t age = 0; age < count; ++age) {
      Cycle& entry = ring[newest - age];
      entry = std::max(entry, floor);
      difference(entry, younger);
      younger = entry;
    }
  }

  // Transfers `count` numbers, most of which are `usual`. `at` finds each by its index.
  template <typename At>
  void sparse(size_t count, At at, int64_t usual = 0) {
    if (is_restoring_) {
      for (size_t index = 0; index < count; ++index) assign(at(index), usual);
      size_t index = -1;
      for (int64_t step = take(); step != 0; step = take()) assign(at(index += step), take() + usual);
      return;
    }
    // Branches on the numbers would be mispredicted, so the indices are collected first.
    if (indices_.size() <= count) indices_.resize(count + 1);
    size_t found = 0;
    for (size_t index = 0; index < count; ++index) {
      indices_[found] = index;
      found += static_cast<int64_t>(at(index)) != usual ? 1 : 0;
    }
    for (size_t entry = 0, previous = -1; entry < found; previous = indices_[entry++]) {
      put(static_cast<int64_t>(indices_[entry] - previous));
      put(static_cast<int64_t>(at(indices_[entry])) - usual);
    }
    put(0);
  }

  template <typename Array>
  void sparse(Array& numbers, int64_t usual = 0) {
    sparse(numbers.size(), [&numbers](size_t index) -> auto& { return numbers[index]; }, usual);
  }

 private:
  // A number takes one byte, or else this byte and eight more.
  static constexpr int8_t kLong = INT8_MIN;

  template <typename Number>
  static void assign(Number& number, int64_t value) {
    number = static_cast<Number>(value);
  }

  template <typename Number>
  void difference(Number& number, int64_t base) {
    if (is_restoring_) {
      assign(number, take() + base);
    } else {
      put(static_cast<int64_t>(number) - base);
    }
  }

  void put(int64_t number) {
    if (size_ + 1 + sizeof number > buffer_.size()) [[unlikely]]
      buffer_.resize((2 * size_) + 1 + sizeof number);
    const bool is_short = number > kLong && number <= INT8_MAX;
    buffer_[size_++] = static_cast<char>(is_short ? number : kLong);
    if (is_short) [[likely]]
      return;
    std::memcpy(&buffer_[size_], &number, sizeof number);
    size_ += sizeof number;
  }

  int64_t take() {
    int64_t number = static_cast<int8_t>(*unread_++);  // NOLINT(bugprone-signed-char-misuse): it is a number
    if (number != kLong) [[likely]]
      return number;
    std::memcpy(&number, unread_, sizeof number);
    unread_ += sizeof number;
    return number;
  }

  bool is_restoring_ = false;
  Cycle origin_ = 0;
  std::string buffer_;
  size_t size_ = 0;
  const char* unread_ = nullptr;
  std::vector<size_t> indices_;
};

}  // namespace ciphersim::timing
