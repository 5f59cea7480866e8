// Runs an image on the host and streams its trace, a chunk at a time, to an observer.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "decode/decoder.h"
#include "decode/image.h"
#include "trace/guest.h"
#include "trace/system.h"
#include "trace/translator.h"

namespace ciphersim::trace {

class Observer {
 public:
  virtual ~Observer() = default;
  // `mode` is one of the harness's: CS_UNTIMED, CS_WARM_UP or CS_MEASURED.
  virtual void begin_call(uint64_t mode) = 0;
  virtual void end_call() = 0;
  // Whole records, in order; `next` is the address that follows the last.
  virtual void consume(std::span<const TracedBlock> blocks, std::span<const uint32_t> trace, uint32_t next) = 0;
};

class Executor {
 public:
  // With `as_host`, the guest sees the real processor, and an instruction that only simulators have is refused.
  Executor(const decode::Image& image, const decode::Decoder& decoder, std::span<const decode::Extension> extensions,
           bool as_host, bool log_values);

  void run(Observer& observer);

 private:
  struct Caller {
    Registers registers;
    uint64_t next;
  };

  uint64_t translate(uint64_t address);
  void begin_call(Observer& observer);

  const decode::Image& image_;
  bool as_host_;
  Translator translator_;
  System system_;
  std::optional<Caller> caller_;
};

}  // namespace ciphersim::trace
