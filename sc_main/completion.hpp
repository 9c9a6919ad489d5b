#pragma once

#include <string>
#include <vector>

#include "sc_main/subcommand.hpp"

// What `vnpu --completion` prints.
namespace vnpu::cli {

/// A script that makes bash complete those subcommands, their options and the options' values.
std::string bash_completion(const std::vector<Subcommand>& subcommands);

}  // namespace vnpu::cli
