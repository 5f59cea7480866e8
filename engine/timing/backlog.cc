#include "timing/backlog.h"

#include <pthread.h>

#include <csignal>

namespace ciphersim::timing {

namespace {

// Such a batch takes a tenth of a millisecond or more, which pays for waking a thread.
constexpr size_t kBatchWords = 1 << 16;

// The engine's handlers take every signal to concern the thread that runs the guest.
void block_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace

void Backlog::add_trace(std::span<const uint32_t> trace) {
  if (filling_->words.size() >= kBatchWords) hand_over();
  chunk_start_ = filling_->words.size();
  filling_->words.insert(filling_->words.end(), trace.begin(), trace.end());
}

void Backlog::finish() {
  predict(*filling_);
  stop_worker();
  if (failure_) std::rethrow_exception(failure_);
  time(*filling_);
}

void Backlog::hand_over() {
  predict(*filling_);
  if (!worker_.joinable()) worker_ = std::thread(&Backlog::work, this);
  std::unique_lock lock(mutex_);
  filling_ = &batches_[++filled_ % batches_.size()];
  changed_.notify_one();
  changed_.wait(lock, [this] { return filled_ - timed_ < batches_.size() || failure_; });
  if (failure_) std::rethrow_exception(failure_);
}

void Backlog::stop_worker() {
  if (!worker_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_one();
  worker_.join();
  is_closed_ = false;
}

void Backlog::work() {
  block_signals();
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [this] { return timed_ < filled_ || is_closed_; });
    if (timed_ == filled_) return;
    Batch& batch = batches_[timed_ % batches_.size()];
    std::exception_ptr failure;
    lock.unlock();
    try {
      time(batch);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    ++timed_;
    changed_.notify_one();
  }
}

void Backlog::predict(Batch& batch) {
  const size_t count = batch.steps.size();
  batch.mispredicted.resize(count * threads_.size());
  for (size_t at = 0; at < threads_.size(); ++at) {
    threads_[at].predict(batch.steps, batch.mispredicted.data() + (at * count));
  }
}

// It leaves the batch empty.
void Backlog::time(Batch& batch) {
  for (size_t at = 0; at < threads_.size(); ++at) {
    threads_[at].time(batch.steps, batch.words.data(), batch.mispredicted.data() + (at * batch.steps.size()));
  }
  batch.words.clear();
  batch.steps.clear();
}

}  // namespace ciphersim::timing
