#include "timing/issue_table.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "failure.h"

namespace ciphersim::timing {

namespace {
constexpr Cycle kMostRows = Cycle{1} << 24;

Cycle stride_for(int last_pool) { return (last_pool | 3) + 1; }
}  // namespace

IssueTable::IssueTable(int issue_width, int scheduler, int ports)
    : issue_width_(issue_width),
      scheduler_(scheduler),
      ports_(ports),
      stride_(stride_for(ports)),
      rows_((mask_ + 1) * stride_) {
  std::fill_n(is_port_.begin() + 1, ports, 1);
}

void IssueTable::add_pool(int pool) {
  if (pool < stride_) return;
  const Cycle stride = stride_for(pool);
  std::vector<int> rows((mask_ + 1) * stride);
  for (Cycle at = 0; at <= mask_; ++at) std::copy_n(row(at), stride_, &rows[at * stride]);
  rows_ = std::move(rows);
  stride_ = stride;
}

IssueTable::Claim IssueTable::claim(Need shared, Need own, int busy_cycles) const {
  if (shared.capacity == kUnlimited) shared = {};
  if (own.capacity == kUnlimited) own = {};
  const bool free = shared.slots == 0 && own.slots == 0 && issue_width_ == kUnlimited && scheduler_ == kUnlimited;
  const bool is_port = shared.pool != 0 && shared.pool <= ports_;
  if (own.slots == 0) busy_cycles = 1;
  const bool is_on_port = is_port && busy_cycles == 1 && issue_width_ == kUnlimited;
  return {.shared = shared, .own = own, .busy_cycles = busy_cycles, .free = free, .is_on_port = is_on_port};
}

Cycle IssueTable::search(Claim& claim, Cycle ready, Cycle dispatch) {
  const Cycle cycle = first_room(claim, ready, dispatch);
  take(claim, cycle);
  return cycle;
}

std::pair<Cycle, IssueTable::Claim*> IssueTable::book_any(const Claim& claim, Cycle ready, Cycle dispatch) {
  Cycle first = std::numeric_limits<Cycle>::max();
  Claim* chosen = claim.choices.back();
  for (Claim* choice : claim.choices | std::views::reverse) {
    if (const Cycle cycle = first_room(*choice, ready, dispatch); cycle < first) {
      first = cycle;
      chosen = choice;
    }
    if (first == ready) break;
  }
  take(*chosen, first);
  add_waiting(chosen->shared.pool);
  return {first, chosen};
}

void IssueTable::book_sequel(const Claim& claim, Cycle issued, Cycle dispatch) {
  if (claim.result_cycles != 0) book_results(claim, issued, dispatch);
  if (claim.closes_for != 0) closed_until_ = std::max(closed_until_, issued + claim.closes_for);
  // In hardware the parts follow one another at once, and delay an older micro-op that becomes ready meanwhile. That
  // one is already booked here, so the part takes the next free cycle instead, and the unit does as much work.
  Cycle cycle = issued;
  for (int part = 0; part < claim.later_parts; ++part) {
    cycle = search(*claim.later_part, cycle + 1, dispatch);
    --row(cycle)[0];
  }
}

void IssueTable::book_results(const Claim& port, Cycle issued, Cycle dispatch) {
  const Cycle first = issued + port.result_after;
  if (first + port.result_cycles >= end_) make_room(first + port.result_cycles, dispatch);
  booked_until_ = std::max(booked_until_, first + port.result_cycles);
  for (int at = 0; at < port.result_cycles; ++at) {
    int& used = row(first + at)[port.shared.pool];
    if (used == kQuickSlots) ++deferred_conflicts_[port.shared.pool];
    used |= kResultSlots;
    mark_busy(port.shared.pool, first + at);
  }
}

Cycle IssueTable::first_room(Claim& claim, Cycle ready, Cycle dispatch) {
  const bool known_full = claim.full_from <= ready && ready <= claim.full_until;
  Cycle cycle = known_full ? claim.full_until : ready;
  for (;; ++cycle) {
    if (cycle + claim.busy_cycles + kQuickTries >= end_) make_room(cycle + claim.busy_cycles + kQuickTries, dispatch);
    if (fits(claim, cycle)) break;
  }
  if (known_full) {
    claim.full_until = cycle;
  } else if (cycle - ready >= kQuickTries) {
    claim.full_from = ready;
    claim.full_until = cycle;
  }
  return cycle;
}

void IssueTable::take(const Claim& claim, Cycle cycle) {
  booked_until_ = std::max(booked_until_, cycle + claim.busy_cycles);
  ++row(cycle)[0];
  row(cycle)[claim.shared.pool] += claim.shared.slots;
  if (claim.shared.pool != 0 && claim.shared.pool <= ports_) mark_busy(claim.shared.pool, cycle);
  for (int busy = 0; busy < claim.busy_cycles; ++busy) row(cycle + busy)[claim.own.pool] += claim.own.slots;
}

bool IssueTable::fits(const Claim& claim, Cycle cycle) {
  const auto has_room = [this](const Need& need, Cycle at) { return row(at)[need.pool] + need.slots <= need.capacity; };
  if ((row(cycle)[0] >= issue_width_ && !claim.is_later_part) || !has_room(claim.shared, cycle)) return false;
  for (int busy = 0; busy < claim.busy_cycles; ++busy) {
    if (!has_room(claim.own, cycle + busy)) return false;
  }
  return true;
}

void IssueTable::make_room(Cycle cycle, Cycle dispatch) {
  release_through(dispatch);
  // Keeping half the rows spare makes this call rare.
  Cycle size = mask_ + 1;
  while (size < 2 * (cycle - begin_)) size *= 2;
  if (size == mask_ + 1) return;
  if (size > kMostRows) {
    throw Failure(Blame::request, "the micro-ops in flight span more than the limit of " +
                                      std::to_string(kMostRows / 2) + " cycles; lower core.window or core.horizon");
  }
  std::vector<int> rows(size * stride_);
  for (Cycle at = begin_; at < end_; ++at) std::copy_n(row(at), stride_, &rows[(at & (size - 1)) * stride_]);
  rows_ = std::move(rows);
  mask_ = size - 1;
  end_ = begin_ + size;
  busy_ = BusyPorts(ports_, size);
  mark_all_busy();
}

void IssueTable::release_through(Cycle cycle) {
  for (Cycle at = begin_, last = std::min(cycle + 1, booked_until_); at < last; ++at) release_row(at);
  for (Cycle at = begin_ & -kWordCycles; at + kWordCycles <= cycle + 1 && at < booked_until_; at += kWordCycles) {
    busy_.clear_word(at);
  }
  begin_ = std::max(begin_, cycle + 1);
  end_ = begin_ + mask_ + 1;
}

void IssueTable::mark_busy(int port, Cycle cycle) {
  if (const int used = row(cycle)[port]; used != 0) busy_.close(port, cycle, used > kResultSlots);
}

void IssueTable::mark_all_busy() {
  for (Cycle cycle = begin_; cycle < booked_until_; ++cycle) {
    for (int port = 1; port <= ports_; ++port) mark_busy(port, cycle);
  }
}

}  // namespace ciphersim::timing
