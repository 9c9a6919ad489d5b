// The attributes that an operator's importer does not read. Each either has no effect, or is
// accepted only at its default. regression/tests/test_attributes.py checks that all others are
// read.
#pragma once

#include <string>

#include "compiler/frontend/onnx/operator.hpp"

namespace vnpu::compiler {

/// Makes the operator accept those of its attributes that have a rule, and enforce the rules.
OnnxOperator with_attribute_rules(OnnxOperator definition);

/// The rules as a section of the manual.
std::string attribute_documentation();

}  // namespace vnpu::compiler
