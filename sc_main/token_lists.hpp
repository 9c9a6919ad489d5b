#pragma once

#include <cstdint>
#include <vector>

#include "sc_main/subcommand.hpp"

// Reads the options of `vnpu generate` that list tokens.
namespace vnpu::cli {

/// The option's token numbers, or those of the text or .npy file that it names. Commas, white
/// space, quotes and square brackets separate them. Empty only if the option is not given.
std::vector<int64_t> token_list(const Arguments& arguments, const Option& option);

}  // namespace vnpu::cli
