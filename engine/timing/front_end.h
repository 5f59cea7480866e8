// How a real core turns bytes into micro-ops: predecoder, decoders, microcode, micro-op cache and loop buffer.
// It says when each instruction can enter the fetch queue. Once in the decoders, fetch stays there until a branch is
// taken, as Abel and Reineke found on Intel's cores (ICS 2022).
#pragma once

#include <cstdint>
#include <span>

#include "timing/machine.h"
#include "timing/micro_op_cache.h"
#include "timing/ring.h"

namespace ciphersim::timing {

class Snapshot;

// This is an instruction, or a macro-fused pair, as the front end sees it.
struct Encoded {
  uint32_t address = 0;
  uint32_t last_byte = 0;
  uint16_t micro_ops = 0;  // They are counted before any is unlaminated.
  uint8_t instructions = 1;
  uint8_t prefix_bytes = 0;  // This many bytes come before its main opcode byte.
  bool microcoded = false;
  bool is_complex = false;  // It needs a complex decoder, even if it has one micro-op.
  bool can_fuse = false;    // It would fuse with a branch, if one followed.
  bool has_wide_constant = false;
  bool changes_length = false;
  bool ends_line = false;  // A jump, call or return ends its line of the micro-op cache.
  // The first of a block's instructions in each window of the micro-op cache says what they all need there.
  MicroOpCache::Piece piece;
};

class FrontEnd {
 public:
  explicit FrontEnd(const FrontEndKeys& shape);

  // Fills in each `piece`.
  void divide(std::span<Encoded> block) const;

  // Says whether the next block is sought in the micro-op cache, a piece at a time. If a piece is not there, `miss`
  // precedes `deliver` for its first instruction.
  [[nodiscard]] bool looks_up() const { return source_ != Source::loop_buffer; }
  void miss(const Encoded& next);

  // The cycle, from `earliest` on, in which the next instruction is delivered.
  [[gnu::always_inline]] Cycle deliver(const Encoded& next, Cycle earliest) {
    since_branch_ += next.micro_ops;
    if (next.microcoded || source_ == Source::decoders) [[unlikely]] {
      if (earliest > cycle_) begin_cycle(earliest);
      return next.microcoded ? from_microcode(next) : from_decoders(next);
    }
    // Whether a cycle begins is hard for the host to predict, so masks stand in for branches.
    int kept = -static_cast<int>(earliest <= cycle_);
    const int width = source_ == Source::cache ? shape_.cache_width : INT32_MAX;
    const int is_full = (used_ & kept) + next.micro_ops > width ? 1 : 0;
    kept &= is_full - 1;
    used_ = (used_ & kept) + next.micro_ops;
    decoders_used_ &= kept;
    return cycle_ = later(cycle_, earliest) + is_full;
  }

  // A branch at `site` was taken, and fetch goes on in cycle `resumes`.
  void redirect(uint32_t site, uint32_t target, Cycle resumes, bool mispredicted);

  // The branch at `site` was rightly predicted not to be taken.
  void fall_through(uint32_t site) {
    if (source_ == Source::loop_buffer && site == loop_site_) leave_loop();
  }

  // The last instruction comes that much later, since the other thread had the front end.
  void postpone(Cycle cycles) {
    cycle_ += cycles;
    predecode_cycle_ += cycles;
  }

  // Names the part that delivered the last instruction.
  [[nodiscard]] const char* source() const;

  // Nothing will be fetched before `earliest`.
  void transfer(Snapshot& snapshot, Cycle earliest);

 private:
  enum class Source : uint8_t { decoders, cache, loop_buffer };

  void begin_cycle(Cycle cycle) {
    cycle_ = cycle;
    used_ = decoders_used_ = 0;
  }
  void leave_loop();
  [[nodiscard]] Source usual_source() const { return shape_.cache_sets == 0 ? Source::decoders : Source::cache; }
  void start_decoders(uint32_t address, Cycle cycle);
  Cycle predecode(const Encoded& next);
  Cycle from_decoders(const Encoded& next);
  Cycle from_microcode(const Encoded& next);

  const FrontEndKeys shape_;
  Source source_ = Source::cache;
  Cycle cycle_ = 0;
  int used_ = 0;  // This many micro-ops have been delivered in `cycle_`.
  int decoders_used_ = 0;
  Cycle microcode_cycle_ = -1;  // The last microcoded instruction ended in this cycle.

  Cycle predecode_cycle_ = 0;
  uint32_t predecode_chunk_ = 0;
  int predecoded_ = 0;  // This many instructions have been marked in `predecode_cycle_`.
  uint64_t instructions_ = 0;
  Ring<Cycle> decoded_;

  int64_t since_branch_ = 0;  // This many micro-ops have followed the last taken branch.
  uint32_t loop_site_ = 0;
};

}  // namespace ciphersim::timing
