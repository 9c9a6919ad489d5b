// A SystemC kernel for each test.
#pragma once

#include <systemc>

namespace vnpu::testing {

/// Gives a test a SystemC kernel of its own, at time 0. Declare it before any module. Kernels are
/// left to the end of the process, since SystemC cannot destroy them safely.
struct FreshSimulation {
  FreshSimulation() {
    sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = new sc_core::sc_simcontext;
    sc_core::sc_report_handler::set_actions(sc_core::SC_WARNING, sc_core::SC_THROW);
  }
};

}  // namespace vnpu::testing
