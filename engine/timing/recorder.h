// Stands in for an Environment and logs its answers. Answers that the log has already are given from there, since the
// environment has seen those accesses and must not see them again.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "timing/environment.h"
#include "timing/event.h"
#include "timing/pipeline.h"

namespace ciphersim::timing {

class Recorder {
 public:
  explicit Recorder(Environment& environment) : environment_(environment) {}

  // Starts a stretch with an empty log, and gives the log for the answers that are known already.
  std::vector<Event>& begin(Cycle origin) {
    origin_ = origin;
    used_ = 0;
    log_.clear();
    return log_;
  }

  // Ends the stretch in a state with this origin, and gives all its events.
  const std::vector<Event>& end(uint32_t state, Cycle origin, uint32_t micro_ops) {
    log_.push_back({.kind = EventKind::end, .answer = {origin - origin_}, .subject = state, .address = micro_ops});
    return log_;
  }

  void visit(const Visit& visit) {
    const Event question{.kind = EventKind::visit, .subject = visit.block->number, .address = visit.next};
    answer(question, [&](Event& event) { event.flag = visit.mispredicted; });
  }

  Resident enter(Cycle cycle, bool seeks_micro_ops) {
    const Event question{.kind = EventKind::enter, .asked = {cycle - origin_, seeks_micro_ops ? 1 : 0}};
    const Event& known = answer(question, [&](Event& event) {
      const Resident resident = environment_.enter(cycle, seeks_micro_ops);
      event.answer = {resident.lines ? 1 : 0, resident.micro_ops ? 1 : 0};
    });
    return {known.answer[0] != 0, known.answer[1] != 0};
  }

  template <bool kDetailed>
  Cycle fetch(uint32_t address, Cycle cycle) {
    const Event question{.kind = EventKind::fetch, .asked = {cycle - origin_}, .address = address};
    const auto ask = [&](Event& event) { event.answer[0] = environment_.fetch<kDetailed>(address, cycle) - origin_; };
    return origin_ + answer(question, ask).answer[0];
  }

  bool holds(const Encoded& instruction, uint32_t index) {
    const auto ask = [&](Event& event) { event.flag = environment_.holds(instruction, index); };
    return answer({.kind = EventKind::look_up, .subject = index}, ask).flag;
  }

  Cycle divide(const BoundOp& op, uint32_t index, Cycle dispatched, Cycle issued) {
    const auto ask = [&](Event& event) { event.answer[0] = environment_.divide(op, index, dispatched, issued); };
    const Event question{
        .kind = EventKind::divide, .asked = {dispatched - origin_, issued - origin_}, .subject = index};
    return answer(question, ask).answer[0];
  }

  template <bool kDetailed>
  [[nodiscard, gnu::always_inline]] Feed feed(const BoundOp& op, uint32_t index, Cycle dispatched,
                                              Cycle operands_ready) const {
    if (used_ == log_.size()) return environment_.feed<kDetailed>(op, index, dispatched, operands_ready);
    return {.ready = origin_ + log_[used_].answer[0], .dispatched = dispatched, .operands_ready = operands_ready};
  }

  template <bool kDetailed>
  [[gnu::always_inline]] Loaded read(const BoundOp& op, uint32_t index, const Feed& feed, Cycle issued) {
    const Event question{.kind = EventKind::read,
                         .asked = {feed.dispatched - origin_, feed.operands_ready - origin_, issued - origin_},
                         .subject = index};
    const Event& known = answer(question, [&](Event& event) {
      const Loaded loaded = environment_.read<kDetailed>(op, index, feed, issued);
      answer_read(event, op, feed.ready - origin_, loaded.done - origin_, loaded.misordered);
    });
    return {origin_ + known.answer[1], known.flag};
  }

  template <bool kDetailed>
  [[gnu::always_inline]] void store(const BoundOp& op, uint32_t index, Stages& at) {
    const Event question{
        .kind = EventKind::store,
        .asked = {at.dispatched - origin_, at.addressed - origin_, at.issued - origin_, at.retired - origin_},
        .subject = index};
    const Event& known = answer(question, [&](Event& event) {
      environment_.store<kDetailed>(op, index, at);
      event.answer = {at.done - origin_, at.retired - origin_, at.committed - origin_};
    });
    at.done = origin_ + known.answer[0];
    at.retired = origin_ + known.answer[1];
    at.committed = origin_ + known.answer[2];
  }

 private:
  template <typename Ask>
  [[gnu::always_inline]] const Event& answer(const Event& question, const Ask& ask) {
    if (used_++ == log_.size()) {
      ask(log_.emplace_back(question));
      return log_.back();
    }
    const Event& known = log_[used_ - 1];
    // The same state and answers must lead to the same questions. If not, the snapshot lacks some state.
    if (known.kind != question.kind || known.subject != question.subject || known.asked != question.asked) {
      throw std::logic_error("the remembered timing of a block differs from its walk");
    }
    return known;
  }

  Environment& environment_;
  Cycle origin_ = 0;
  std::vector<Event> log_;
  size_t used_ = 0;
};

}  // namespace ciphersim::timing
