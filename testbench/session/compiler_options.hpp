#pragma once

#include <string>
#include "compiler/compiler.hpp"
#include "compiler/frontend/onnx/import.hpp"
#include "testbench/session/options.hpp"

// Turns a session's options into the importer's and the compiler's.
namespace vnpu::testbench {

/// "fp16", "bf16" or "fp32".
std::string precision_of(const SessionOptions& given);

compiler::ImportOptions import_options(const SessionOptions& given);
compiler::CompileOptions compile_options(const SessionOptions& given);
/// Of the host, for the compiler's search and for the arithmetic.
int threads_of(const SessionOptions& given);

/// To append to a note on values that are not finite; empty unless --precision may help.
const char* overflow_advice(const ProgramNotes& notes);

}  // namespace vnpu::testbench
