#pragma once

#include <cstdint>
#include <vector>

#include "sc_main/subcommand.hpp"

namespace vnpu::cli {

/// The option's token numbers, or those of the text or .npy file that it names. Commas, white space
/// and square brackets separate them. Empty only if the option is not given.
std::vector<int64_t> token_list(const Arguments& arguments, const Option& option);

}  // namespace vnpu::cli
