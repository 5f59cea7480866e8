// The part of the trace that has been executed but not yet timed. Full batches have their branches predicted at once,
// and are then timed on a second thread of the host while the guest runs on. A short call never fills one, and so
// starts no thread.
#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "timing/block.h"
#include "timing/step.h"
#include "timing/thread.h"

namespace ciphersim::timing {

class Backlog {
 public:
  // The threads and their cores belong to the backlog from the first step until `finish` returns.
  explicit Backlog(std::deque<Thread>& threads) : threads_(threads) {}
  ~Backlog() { stop_worker(); }

  // Copies a chunk of the trace, for the steps that follow.
  void add_trace(std::span<const uint32_t> trace);
  // Adds an execution of `block`, whose record starts at this word of the last chunk.
  void add_step(const Block& block, size_t word, uint32_t next) {
    filling_->steps.push_back({&block, static_cast<uint32_t>(chunk_start_ + word), next});
  }

  // Times all that is left. This or `add_trace` throws what the timing threw.
  void finish();

 private:
  // Each has lines of the host's cache to itself, since two threads write to different ones.
  struct alignas(128) Batch {
    std::vector<uint32_t> words;
    std::vector<Step> steps;
    std::vector<uint8_t> mispredicted;  // It has all the steps for each thread.
  };

  void hand_over();
  void stop_worker();
  void work();
  void predict(Batch& batch);
  void time(Batch& batch);

  // These are used in turn. With several waiting, the worker need not sleep while the guest's thread wakes up.
  std::array<Batch, 4> batches_;
  std::deque<Thread>& threads_;
  Batch* filling_ = batches_.data();
  size_t chunk_start_ = 0;
  std::thread worker_;

  std::mutex mutex_;  // It guards all that follows.
  std::condition_variable changed_;
  size_t filled_ = 0, timed_ = 0;  // These count batches.
  bool is_closed_ = false;
  std::exception_ptr failure_;
};

}  // namespace ciphersim::timing
