// One thing that the pipeline learnt from outside: which block came next, or its environment's answer to a question.
#pragma once

#include <array>
#include <cstdint>

#include "timing/binding.h"
#include "timing/machine.h"

namespace ciphersim::timing {

// Each kind uses these members, and leaves the others zero:
//
//   kind      subject      address    asked                                   answer                    flag
//   visit     block        next                                                                         mispredicted
//   enter                             fetched, seeks micro-ops                the two of Resident
//   fetch                  fetched    earliest                                fetched
//   look_up   instruction                                                                               held
//   divide    micro-op                dispatched, issued                      cycles added
//   read      micro-op     see below  dispatched, operands ready, issued      ready, done               misordered
//   store     micro-op                dispatched, addressed, issued, retired  done, retired, committed
//   end       next state   micro-ops                                          next state's origin
enum class EventKind : uint8_t { visit, enter, fetch, look_up, divide, read, store, end };

// Cycles count from the origin of the state in which the stretch began.
template <typename Time>
struct BasicEvent {
  EventKind kind = EventKind::visit;
  bool flag = false;
  std::array<Time, 4> asked{};
  std::array<Time, 3> answer{};
  uint32_t subject = 0;
  uint32_t address = 0;

  bool operator==(const BasicEvent&) const = default;

  // The result equals this event only if its cycles fit.
  template <typename Other>
  [[nodiscard]] BasicEvent<Other> as() const {
    BasicEvent<Other> other{.kind = kind, .flag = flag, .subject = subject, .address = address};
    for (size_t at = 0; at < asked.size(); ++at) other.asked[at] = static_cast<Other>(asked[at]);
    for (size_t at = 0; at < answer.size(); ++at) other.answer[at] = static_cast<Other>(answer[at]);
    return other;
  }
};

using Event = BasicEvent<Cycle>;

// Most reads are loads that take just their latency. The `address` of such an event has the load's size above its word
// in the trace record, which is all that a replay needs of the micro-op. Any other read has 0.
inline void answer_read(Event& event, const BoundOp& op, Cycle ready, Cycle done, bool misordered) {
  event.answer = {ready, done};
  event.flag = misordered;
  const bool is_plain = op.action == Action::load && done == event.asked[2] + op.latency_cycles && !misordered;
  event.address = is_plain ? (uint32_t{op.bytes} << 16) | op.trace_word : 0;
}

}  // namespace ciphersim::timing
