#pragma once

#include <systemc>

namespace vnpu::testbench {

/// A SystemC kernel of its own, at time 0, for the modules that are declared after it and destroyed
/// before it. A kernel elaborates only once, so this is what lets a process simulate many times.
class SimulationContext {
 public:
  // The kernel is left to the end of the process, since SystemC cannot destroy one safely.
  SimulationContext() : previous_(sc_core::sc_get_curr_simcontext()) {
    install(new sc_core::sc_simcontext);
  }
  ~SimulationContext() { install(previous_); }
  SimulationContext(const SimulationContext&) = delete;
  SimulationContext& operator=(const SimulationContext&) = delete;

 private:
  static void install(sc_core::sc_simcontext* context) {
    sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = context;
  }

  sc_core::sc_simcontext* previous_;
};

}  // namespace vnpu::testbench
