#include "timing/binding.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>
#include <string_view>
#include <utility>

#include "timing/move_elimination.h"
#include "timing/partial_registers.h"

namespace ciphersim::timing {

namespace {

static_assert(static_cast<FusionLimit>(Unfused::indexed) == FusionLimit::indexed);

Action action_of(const MicroOp& op, const Machine& machine) {
  switch (op.role) {
    case Role::load:
      return Action::load;
    case Role::store:
      return Action::store;
    case Role::table_sync:
      return Action::table_sync;
    case Role::table_read:
      if (op.aliased) return Action::load;
      return op.table < machine.sbox_cache.count ? Action::cached_table_read : Action::table_read;
    case Role::nothing:
      return Action::rename_only;
    default:
      return Action::compute;
  }
}

std::array<uint8_t, 4> only(uint8_t result) { return {result, reg::discard, reg::discard, reg::discard}; }

// A list of mnemonics has spaces between them. One of SSE also stands for its form in AVX.
// In a list of stems, each word stands for all the mnemonics that begin with it.
bool lists(std::string_view words, const MicroOp& op, bool are_stems = false) {
  const std::string_view mnemonic = op.mnemonic;
  return std::ranges::any_of(std::views::split(words, ' '), [&](const auto& letters) {
    const std::string_view word(letters.begin(), letters.end());
    const auto matches = [&](std::string_view name) { return are_stems ? name.starts_with(word) : name == word; };
    return !word.empty() && (matches(mnemonic) || (mnemonic.starts_with('v') && matches(mnemonic.substr(1))));
  });
}

// A micro-op with no room for it has four other sources, and does without this one.
void add_source(BoundOp& op, uint8_t source) {
  auto* const free = std::ranges::find(op.sources, reg::none);
  if (free != op.sources.end() && std::ranges::count(op.sources, source) == 0) *free = source;
}

bool is_vector_register(uint8_t name) { return name >= reg::first_vector && name < reg::first_mask; }

// Loads and stores have a form for each width instead, so they neither run in parts nor close ports.
int computed_bytes(const MicroOp& op) { return op.role == Role::compute ? op.vector_bytes : 0; }

int latency_at_width(const ResultKeys& result, const MicroOp& op) {
  if (op.vector_bytes == kZmmBytes) return result.latency_zmm;
  if (op.vector_bytes == kYmmBytes) return result.latency_ymm;
  return op.is_gpr64 ? result.latency_gpr64 : result.latency;
}

// Gives the latency of each register that the micro-op writes, or nothing if all take the operation's.
std::map<uint8_t, int> result_latencies(const MicroOp& op, const OperationKeys& timing) {
  std::map<uint8_t, int> latencies;
  if (timing.result.empty()) return latencies;
  for (const auto& [name, result] : op.named_results) {
    const auto own = timing.result.find(name);
    const int cycles = own == timing.result.end() ? timing.latency : latency_at_width(own->second, op);
    // Flags that are renamed together wait for the slowest. Of two operands in one register, the later wins.
    latencies[result] = result == reg::other_flags ? std::max(latencies[result], cycles) : cycles;
  }
  for (const uint8_t result : op.results) latencies.try_emplace(result, timing.latency);
  for (const uint8_t result : op.more_results) latencies.try_emplace(result, timing.latency);
  latencies.erase(reg::discard);
  return latencies;
}

int least_latency(const MicroOp& op, const OperationKeys& timing) {
  const std::map<uint8_t, int> latencies = result_latencies(op, timing);
  if (latencies.empty()) return timing.latency;
  return std::ranges::min_element(latencies, {}, [](const auto& result) { return result.second; })->second;
}

class Binder {
 public:
  Binder(const Block& block, Core& core, RenamerState state)
      : block_(block), core_(core), shape_(core.machine.core), state_(state), parts_(shape_) {}

  BoundBlock run() {
    const uint32_t line_bytes = core_.machine.cache.l1i.line_bytes;
    uint32_t line = block_.address / line_bytes;
    if (block_.repeats) rehearse();
    for (const MicroOp& op : block_.micro_ops) {
      if (op.fusion == Fusion::stack_update && shape_.stack_engine != StackEngine::no) {
        stack_.after += op.stack_words;
        continue;
      }
      const size_t first = ops_.size();
      const bool starts = first == 0 || op.address != origins_.back().op->address || op.shares_address;
      const bool joins = starts && first != 0 && fuses_with_previous(op);
      if (starts) encode(op, joins);
      const bool is_transition = starts && follow_upper_halves(op.upper_use);
      if (op.names_stack_pointer) name_stack_pointer(op);
      if (starts) follow_parts(op, joins);
      const size_t own = ops_.size();
      if (joins) {
        join_branch(op);
      } else {
        add(op);
        add_further_operands(op, own);
        delay_slower_results(op);
      }
      rename_parts(op, own);
      note_results(op);
      if (needs_complex_decoder(op)) instructions_.back().is_complex = true;
      if (!op.is_proposed && is_too_long(instructions_.back().micro_ops)) instructions_.back().microcoded = true;
      ops_[first].starts_instruction = starts && !joins;
      ops_[first].is_transition = is_transition;
      if (op.last_byte / line_bytes != line) {
        line = op.last_byte / line_bytes;
        size_t entry = first;
        while (entry != 0 && ops_[entry].fused) --entry;
        ops_[entry].new_line = op.last_byte;
      }
    }
    if (!ops_.empty()) ops_.front().fused = false;  // No slot spans two blocks, which memoisation relies on.
    execute_moves_past_limit();
    size_t micro_ops = 0;
    for (size_t at = 0; at < ops_.size(); ++at) {
      if (origins_[at].is_free) continue;
      if (!origins_[at].continues || !ops_[at].fused || ops_[at].claim != nullptr) ++micro_ops;
    }
    std::vector<LoadPredictor> predictors(ops_.size());
    return {
        std::move(ops_), std::move(origins_), std::move(predictors), std::move(instructions_), micro_ops, state_.upper,
        stack_};
  }

 private:
  [[nodiscard]] const std::string& name_of(const MicroOp& op) const {
    const auto& operations = core_.machine.op;
    const std::string_view finer_form = has_computed_base(op) ? "load_indexed" : op.finer_form;
    const auto finer = finer_form.empty() ? operations.end() : operations.find(std::string(finer_form));
    const std::string& usual = operations.contains(op.form) ? op.form : op.operation;
    const std::string& name = finer == operations.end() ? usual : finer->first;
    if (op.vector_bytes < kYmmBytes && !op.is_gpr64) return name;
    const char* vector_width = op.vector_bytes == kYmmBytes ? "/ymm" : "/zmm";
    const auto own = operations.find(name + (op.vector_bytes < kYmmBytes ? "/gpr64" : vector_width));
    return own == operations.end() ? name : own->first;
  }

  [[nodiscard]] bool has_computed_base(const MicroOp& op) const {
    const bool is_simple_load = op.role == Role::load && op.operation == "load" && op.form.empty();
    return is_simple_load && core_.machine.memory.fast_only_after_load && is_computed_[op.sources[0]];
  }

  void note_results(const MicroOp& op) {
    const bool passes_on = op.plain_move && op.is_gpr64 && shape_.move_elimination;
    const bool is_computed = passes_on ? is_computed_[op.sources[0]] : !op.whole_load;
    for (const uint8_t result : op.results) is_computed_[result] = is_computed;
  }

  // Gives the registers the state in which the block itself leaves them.
  void rehearse() {
    for (const MicroOp& op : block_.micro_ops) {
      parts_.next(op);
      note_results(op);
    }
  }

  [[nodiscard]] bool needs_complex_decoder(const MicroOp& op) const {
    const std::optional<FrontEndKeys>& front_end = core_.machine.front_end;
    return front_end && lists(front_end->complex_instructions, op, true);
  }

  [[nodiscard]] bool is_too_long(int micro_ops) const {
    const std::optional<FrontEndKeys>& front_end = core_.machine.front_end;
    return front_end && micro_ops > front_end->longest_decoded;
  }

  [[nodiscard]] bool fuses_with_previous(const MicroOp& op) const {
    if (op.fusion != Fusion::macro) return false;
    return shape_.macro_fusion == MacroFusion::yes || (shape_.macro_fusion == MacroFusion::compare && op.after_compare);
  }

  void encode(const MicroOp& op, bool joins) {
    if (joins) {
      ++instructions_.back().instructions;
    } else {
      instructions_.push_back({.address = op.address,
                               .prefix_bytes = op.prefix_bytes,
                               .can_fuse = op.can_fuse,
                               .has_wide_constant = op.has_wide_constant,
                               .changes_length = op.changes_length,
                               .piece = {}});
    }
    instructions_.back().last_byte = op.last_byte;
    instructions_.back().ends_line = op.last_byte + 1 == block_.end_address && block_.branch > Branch::conditional;
  }

  // `decoded` is false for one that the renamer adds.
  BoundOp& append(const MicroOp& op, const std::string& operation, bool fused, bool decoded = true) {
    if (!fused && decoded) ++instructions_.back().micro_ops;
    origins_.push_back({&op, &operation});
    fused |= std::exchange(has_slot_, false);
    const auto merge_cycles = static_cast<uint8_t>(fused ? 0 : std::exchange(merge_cycles_, 0));
    return ops_.emplace_back(BoundOp{.sources = op.sources,
                                     .results = op.results,
                                     .trace_word = op.trace_word,
                                     .table_bytes = op.table_bytes,
                                     .bytes = op.bytes,
                                     .table = op.table,
                                     .merge_cycles = merge_cycles,
                                     .action = Action::rename_only,
                                     .fused = fused,
                                     .is_vector = op.form.starts_with("load_simd")});
  }

  void give_unit(BoundOp& next, const std::string& operation, size_t step = 0, int vector_bytes = 0) {
    next.action = Action::compute;
    next.claim = &core_.claim_of(operation, -1, step, vector_bytes);
    next.latency_cycles = 1;
  }

  // Says whether the core has to save or restore the upper halves before an instruction that uses them so.
  bool follow_upper_halves(UpperUse use) {
    using enum UpperHalves;
    const UpperHalves before = state_.upper;
    merges_upper_half_ = shape_.dirty_upper == DirtyUpper::merge && use == UpperUse::sse && before == dirty;
    if (shape_.dirty_upper == DirtyUpper::none || use == UpperUse::none) return false;
    if (use == UpperUse::clears) {
      state_.upper = clean;
    } else if (use == UpperUse::writes || (use == UpperUse::avx && before == saved)) {
      state_.upper = dirty;
    } else if (use == UpperUse::sse && before == dirty && shape_.dirty_upper == DirtyUpper::transition) {
      state_.upper = saved;
    }
    return (before == saved) != (state_.upper == saved);
  }

  // Pushes and pops that cancel out leave %rsp up to date. What earlier blocks did to it is in the state.
  void name_stack_pointer(const MicroOp& op) {
    if (shape_.stack_engine != StackEngine::synchronised) return;
    const bool is_first = !std::exchange(stack_.names_pointer, true);
    const int moved = std::exchange(stack_.after, 0);
    if (is_first) stack_.before = moved;
    if (is_first ? !state_.synchronises_stack : moved == 0) return;
    insert_update(op, reg::stack_pointer);
  }

  // The renamer inserts such a micro-op to bring a register up to date.
  BoundOp& insert_update(const MicroOp& op, uint8_t name) {
    BoundOp& next = append(op, core_.machine.op.find("alu")->first, false, false);
    next.sources = {name};
    next.results = only(name);
    give_unit(next, "alu");
    return next;
  }

  // Adds what the instruction needs before it can read parts of registers and flags, or a register in parts.
  void follow_parts(const MicroOp& op, bool joins) {
    plan_ = parts_.next(op);
    if (joins) return;
    for (const PartTracker::Names& names : plan_.registers) {
      if (!names.merges) continue;
      if (names.merge_cycles != 0) merge_cycles_ = std::max(merge_cycles_, 1);
      insert_update(op, names.whole);
      merge_cycles_ = names.merge_cycles;
    }
    if (plan_.merges_flags) insert_update(op, reg::other_flags).sources[1] = reg::carry;
    merge_cycles_ = std::max(merge_cycles_, plan_.flags_stall_cycles);
    for (const PartTracker::Names& names : plan_.registers) {
      if (!names.extracts_high) continue;
      add_free_step(op, {names.whole}, names.source, false).latency_cycles = 1;
      has_slot_ = true;
    }
  }

  // Makes the micro-ops from `place` on name the parts that the core has renamed apart.
  void rename_parts(const MicroOp& op, size_t place) {
    const size_t end = ops_.size();
    for (const PartTracker::Names& names : plan_.registers) {
      if (names.source == names.whole && names.result == names.whole) continue;
      bool is_written = false;
      for (BoundOp& bound : std::span(ops_).subspan(place, end - place)) {
        std::ranges::replace(bound.sources, names.whole, names.source);
        is_written |= std::ranges::count(bound.results, names.whole) != 0;
        std::ranges::replace(bound.results, names.whole, names.result);
      }
      if (is_written && names.result != names.whole) add_free_step(op, {names.whole, names.result}, names.whole, true);
    }
  }

  BoundOp& add_free_step(const MicroOp& op, std::array<uint8_t, 4> sources, uint8_t result, bool fused) {
    BoundOp& step = append(op, core_.machine.op.find("move")->first, fused, false);
    origins_.back().continues = origins_.back().is_free = true;
    step.sources = sources;
    step.results = only(result);
    return step;
  }

  // Such a move runs as the operation that it belongs to.
  void execute_moves_past_limit() {
    for (const size_t at : moves_past_limit(ops_, moves_, shape_, block_.repeats)) {
      const bool is_own = !core_.timing_of(*origins_[at].operation).eliminated;
      const std::string& name = is_own ? *origins_[at].operation : origins_[at].op->operation;
      const OperationKeys& timing = core_.timing_of(name);
      if (timing.eliminated) continue;
      give_unit(ops_[at], name, 0, computed_bytes(*origins_[at].op));
      ops_[at].latency_cycles = static_cast<int16_t>(timing.latency);
      ops_[at].domain = timing.domain;
    }
  }

  // The pair issues as one micro-op: where there are ports, on the branch's.
  void join_branch(const MicroOp& op) {
    const bool has_ports = !core_.route_of(name_of(op)).ports.empty();
    if (has_ports && ops_.back().action == Action::compute) ops_.back().claim = &core_.claim_of(name_of(op));
    append(op, name_of(op), true);
  }

  void add(const MicroOp& op) {
    const Action action = action_of(op, core_.machine);
    const std::string& name = name_of(op);
    const bool wants_fusion = (op.fusion == Fusion::micro || op.fusion == Fusion::stack_update) && shape_.micro_fusion;
    if (action == Action::rename_only) {
      append(op, name, wants_fusion);
      return;
    }
    const OperationKeys& timing = core_.timing_of(name);
    const Route& route = core_.route_of(name);
    const size_t first = ops_.size();
    if (timing.microcode) instructions_.back().microcoded = true;
    BoundOp& next = append_beside_access(op, name, wants_fusion && timing.fuses);
    const bool merges = merges_upper_half_ && is_vector_register(op.results[0]);
    if (op.source_twice != reg::none && lists(shape_.idioms, op))
      std::ranges::replace(next.sources, op.source_twice, reg::none);
    if (action == Action::compute && (merges || lists(shape_.false_dependences, op))) add_source(next, op.results[0]);
    const bool is_eliminated_move = op.plain_move ? shape_.move_elimination && name != "exchange" && !merges
                                                  : name == "move_byte" && timing.eliminated;
    if (action == Action::compute && is_eliminated_move) {
      moves_.push_back(first);
      return;
    }
    if (action == Action::compute && timing.eliminated) {
      for (int step = 1; step < route.micro_ops; ++step) append(op, name, false).results = only(reg::discard);
      return;
    }
    const bool cached = action == Action::cached_table_read;
    const int bypass_cycles = op.role == Role::table_read && !cached ? core_.machine.sbox_cache.bypass_latency : 0;
    const int mask_cycles = op.masking == Masking::none ? 0 : timing.mask_latency;
    next.action = action;
    next.claim = &core_.claim_of(name, cached ? op.table : -1, 0, computed_bytes(op));
    next.domain = timing.domain;
    next.divides = op.divides && Divider::varies(shape_);
    next.is_signed = op.mnemonic == "idiv";
    next.latency_cycles = static_cast<int16_t>(least_latency(op, timing) + bypass_cycles + mask_cycles);
    const Renaming renaming = core_.machine.memory.renaming;
    next.renames = op.whole_load && (op.load_is_operand ? renaming == Renaming::operands : renaming != Renaming::no);
    next.slowed_when_full = action == Action::compute && timing.latency == 1 && route.ports.size() == 1 &&
                            !name.starts_with("mask_") && core_.binder.slows_when_full();
    const std::optional<FrontEndKeys>& front_end = core_.machine.front_end;
    const bool microcoded = timing.microcode || (!op.is_proposed && is_too_long(route.micro_ops));
    if (microcoded && front_end && front_end->microcode_starts_cycle) {
      ops_[next.fused ? first - 1 : first].starts_cycle = true;
    }
    if (!cached) add_steps(op, name, first);
    if (action == Action::store) add_store_address(op);
    if (action == Action::load && merges) blend_loaded_value(op);
  }

  // The load need not wait for the register's upper half, since a micro-op of its own blends the two.
  void blend_loaded_value(const MicroOp& op) {
    const uint8_t result = std::exchange(ops_.back().results[0], reg::temporary);
    BoundOp& next = append(op, core_.machine.op.find("simd_alu")->first, shape_.micro_fusion, false);
    next.sources = {reg::temporary, result};
    next.results = only(result);
    give_unit(next, "simd_alu");
  }

  // The decoders leave a load and its operation, or a store and its address, as one. Some cores part them again.
  BoundOp& append_beside_access(const MicroOp& op, const std::string& operation, bool fuses) {
    const bool stays_fused = fuses && op.unfused_by > static_cast<FusionLimit>(shape_.unfused);
    return append(op, operation, stays_fused, !fuses || op.unfused_by == FusionLimit::immediate);
  }

  // An operation's further micro-ops wait for its first. The last can take a late operand or give a late result.
  void add_steps(const MicroOp& op, const std::string& name, size_t place) {
    const OperationKeys& timing = core_.timing_of(name);
    const Route& route = core_.route_of(name);
    const bool computes = ops_[place].action == Action::compute;
    const bool late_source = timing.late_operand_latency != 0 && op.late_source != reg::none;
    const bool late_result = timing.late_result_latency != 0 && op.late_result != reg::discard;
    const auto add_step = [&](size_t step) {
      BoundOp& next = append(op, name, std::cmp_greater_equal(step, route.micro_ops));
      origins_.back().continues = true;
      next.sources = {computes ? reg::partial : reg::none};
      next.results = only(reg::discard);
      const bool issues = timing.all_issue && std::cmp_less(step, route.micro_ops);
      if (issues || step < route.ports.size()) give_unit(next, name, step, computed_bytes(op));
    };
    const size_t steps = std::max<size_t>(route.micro_ops, route.ports.size());
    for (size_t step = 1; step < steps; ++step) add_step(step);
    if (!computes || (steps == 1 && !late_source && !late_result)) return;
    if (steps == 1 || (!late_source && !late_result)) add_step(steps);

    BoundOp& first = ops_[place];
    BoundOp& last = ops_.back();
    last.domain = first.domain;
    if (late_result) {
      std::ranges::replace(first.results, op.late_result, reg::partial);
      last.results = only(op.late_result);
      last.latency_cycles = static_cast<int16_t>(timing.late_result_latency);
      return;
    }
    const int latency = least_latency(op, timing);
    const int last_cycles = late_source ? timing.late_operand_latency : latency - 1;
    last.latency_cycles = static_cast<int16_t>(std::min(last_cycles, latency));
    first.latency_cycles = static_cast<int16_t>(first.latency_cycles - last.latency_cycles);
    last.results = std::exchange(first.results, only(reg::partial));
    if (!late_source) return;
    std::ranges::replace(first.sources, op.late_source, reg::none);
    last.sources[1] = op.late_source;
  }

  // A bound micro-op has room for four sources and four results, which keeps the walk fast. Steps that share its slot,
  // and take no unit and no time, gather the other sources before it and hand the other results on after it.
  void add_further_operands(const MicroOp& op, size_t place) {
    // Only a step's first result is given a bypass domain, so a later vector gets a step too.
    std::vector<uint8_t> results = op.more_results;
    for (const uint8_t result : std::span(op.results).subspan(1)) {
      if (is_vector_register(result) && op.is_proposed) results.push_back(result);
    }
    for (const uint8_t result : results) {
      BoundOp& step = append(op, name_of(op), true);
      origins_.back().continues = origins_.back().is_free = true;
      step.sources = {op.results[0]};
      step.results = only(result);
    }
    if (!op.more_sources.empty()) {
      std::vector<uint8_t> sources = op.more_sources;
      sources.push_back(std::exchange(ops_[place].sources.back(), reg::gathered));
      gather(op, place, sources, reg::gathered, ops_[place].domain);
    }
    if (op.address_sources) gather(op, place, *op.address_sources, reg::store_address, Domain::none);
  }

  // The operation has given all its results with the quickest. A step that takes only time holds each slower one back.
  void delay_slower_results(const MicroOp& op) {
    if (op.named_results.empty()) return;
    const std::string& name = name_of(op);
    const OperationKeys& timing = core_.timing_of(name);
    const int least = least_latency(op, timing);
    for (const auto& [result, latency] : result_latencies(op, timing)) {
      if (latency == least) continue;
      BoundOp& step = append(op, name, true);
      origins_.back().continues = true;
      step.sources = {result};
      step.results = only(result);
      step.latency_cycles = static_cast<int16_t>(latency - least);
    }
  }

  // Puts steps at `place` that make `result` ready when all the sources have reached `domain`.
  void gather(const MicroOp& op, size_t place, std::span<const uint8_t> sources, uint8_t result, Domain domain) {
    // The first source stays empty, since a step's result would take that one's domain.
    std::vector<BoundOp> steps;
    size_t taken = 0;
    do {
      BoundOp step{.results = only(result), .domain = domain, .action = Action::rename_only, .fused = true};
      size_t at = 1;
      if (!steps.empty()) step.sources[at++] = result;
      while (at < step.sources.size() && taken < sources.size()) step.sources[at++] = sources[taken++];
      steps.push_back(step);
    } while (taken < sources.size());
    steps.front().fused = std::exchange(ops_[place].fused, true);
    steps.front().starts_cycle = ops_[place].starts_cycle;
    ops_[place].starts_cycle = false;
    const auto offset = static_cast<ptrdiff_t>(place);
    ops_.insert(ops_.begin() + offset, steps.begin(), steps.end());
    origins_.insert(origins_.begin() + offset, steps.size(), {&op, &name_of(op), true, true});
  }

  void add_store_address(const MicroOp& op) {
    const auto& operations = core_.machine.op;
    const bool indexed = op.sources[1] != reg::none && operations.contains("store_address_indexed");
    const auto found = operations.find(indexed ? "store_address_indexed" : "store_address");
    if (found == operations.end()) return;
    BoundOp& next = append_beside_access(op, found->first, shape_.micro_fusion);
    next.sources = {op.sources[0], op.sources[1]};
    give_unit(next, found->first);
  }

  const Block& block_;
  Core& core_;
  const CoreKeys& shape_;
  RenamerState state_;
  PartTracker parts_;
  PartTracker::Plan plan_;                      // This is for the current instruction.
  int merge_cycles_ = 0;                        // The next slot is dispatched so long after the one before it.
  bool has_slot_ = false;                       // A free step has begun the next micro-op's slot.
  std::array<bool, reg::count> is_computed_{};  // The block has given the register a value, and not by loading it.
  std::vector<size_t> moves_;                   // These are the places of the eliminated moves.
  std::vector<BoundOp> ops_;
  std::vector<Origin> origins_;
  std::vector<Encoded> instructions_;
  StackMoves stack_;
  bool merges_upper_half_ = false;  // The instruction's vector result keeps the upper half of its register.
};

}  // namespace

BoundBlock bind(const Block& block, Core& core, RenamerState state) { return Binder(block, core, state).run(); }

}  // namespace ciphersim::timing
