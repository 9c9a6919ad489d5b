#include "regression/fuzz/quick_import.hpp"

namespace vnpu::fuzz {

void try_input(Input input) { import_quickly(input); }

}  // namespace vnpu::fuzz
