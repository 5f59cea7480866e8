// Sets up a guest process as Linux would, with nothing taken from the host: no environment, clock or randomness.
#pragma once

#include "decode/image.h"

namespace ciphersim::trace {

void load_process(const decode::Image& image);

}  // namespace ciphersim::trace
