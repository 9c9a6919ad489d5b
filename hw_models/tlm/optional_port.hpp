// A port that a platform may leave unbound.
#pragma once

#include <systemc>

namespace vnpu::hw {

/// Its size() is 0 if it is unbound.
template <typename Interface>
using OptionalPort = sc_core::sc_port<Interface, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;

}  // namespace vnpu::hw
