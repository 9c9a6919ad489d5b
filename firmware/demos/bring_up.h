#pragma once

// The steps that the demos share. They use the registers directly, and nothing of the driver.

#include "firmware/rv32/board.h"

/// Ends the demo with exit code 1 unless the expectation holds.
void expect(bool holds, const char* expectation);

void stop_watchdog(void);

/// Every power domain, then every clock.
void power_on(void);

/// Enables the interrupt `sources`, and installs a handler for them.
void listen_for(uint32_t sources);

/// Sleeps until the handler has run, and returns the sources that it saw.
uint32_t await_interrupt(void);
