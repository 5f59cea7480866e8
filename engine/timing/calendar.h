// A resource that is held for many cycles at a time, such as a miss register or the memory bus.
// Requests arrive in program order, not in order of time, so a later one may fill an earlier gap.
#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "timing/machine.h"

namespace ciphersim::timing {

class Calendar {
 public:
  explicit Calendar(int capacity) : capacity_(capacity) {}

  // Gives the first cycle from `earliest` in which one more holder fits.
  [[nodiscard]] Cycle first_free(Cycle earliest, Cycle length) {
    if (capacity_ == kUnlimited) return earliest;
    const bool known_full = full_from_ <= earliest && earliest <= full_until_;
    Cycle start = known_full ? full_until_ : earliest;
    for (Cycle next = blocked_until(start, length); next != start; next = blocked_until(start, length)) start = next;
    if (start != earliest) {
      if (!known_full) full_from_ = earliest;
      full_until_ = start;
    }
    return start;
  }

  void hold(Cycle start, Cycle end) {
    if (capacity_ == kUnlimited) return;
    longest_ = std::max(longest_, end - start);
    latest_.emplace_back();
    auto place = latest_.end() - 1;
    for (; place != latest_.begin() && place[-1].first > end; --place) *place = place[-1];
    *place = {end, start};
    if (latest_.size() <= kMostLatest) return;
    earlier_.emplace_hint(earlier_.end(), latest_.front());
    latest_.erase(latest_.begin());
  }

  // No request will be for a cycle before this one.
  void forget_before(Cycle cycle) {
    while (!earlier_.empty() && earlier_.begin()->first <= cycle) earlier_.erase(earlier_.begin());
    // Holds that have ended change no answer, so they are dropped many at a time.
    if (latest_.size() < kMostLatest || latest_.front().first > cycle) return;
    latest_.erase(latest_.begin(), std::ranges::upper_bound(latest_, cycle, {}, &Hold::first));
  }

 private:
  using Hold = std::pair<Cycle, Cycle>;  // These are its end and its start.
  static constexpr size_t kMostLatest = 128;

  // Gives `start` if there is room, and otherwise the cycle in which the first of the holders in the way lets go.
  [[nodiscard]] Cycle blocked_until(Cycle start, Cycle length) const {
    int holders = 0;
    Cycle first_end = 0;
    const auto count = [&](auto at, auto end) {
      for (; at != end && holders != capacity_ && at->first - longest_ < start + length; ++at) {
        if (at->second < start + length && holders++ == 0) first_end = at->first;
      }
    };
    auto latest = latest_.end();
    while (latest != latest_.begin() && latest[-1].first > start) --latest;
    if (latest == latest_.begin()) count(earlier_.upper_bound(start), earlier_.end());
    count(latest, latest_.end());
    return holders == capacity_ ? first_end : start;
  }

  int capacity_;
  Cycle longest_ = 0;
  Cycle full_from_ = 0;
  Cycle full_until_ = 0;
  // Both are sorted. The tree is slower, and is needed only where a very deep window keeps many holds alive.
  std::multimap<Cycle, Cycle> earlier_;
  std::vector<Hold> latest_;
};

}  // namespace ciphersim::timing
