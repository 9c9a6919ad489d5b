#include "testbench/serve/symbol_table.hpp"

#include <string>

#include "cmake/testing/catch.hpp"

namespace vnpu::testbench {
namespace {

std::string kernel_function_at(const std::string& table, std::uint64_t address) {
  const auto place = KernelSymbols(table).place_of(address);
  return place ? place->function + "+" + std::to_string(place->offset) : "";
}

TEST_CASE("a table of kernel symbols is read however it ends") {
  const std::string ending = GENERATE(Catch::Generators::as<std::string>(), "", "\n", "\n\n \n");
  const std::string table =
      "1000 t submit\t[vnpu]\n1100 d ring\n  \n1200 T run\n1300 t end" + ending;
  CHECK(kernel_function_at(table, 0x1008) == "submit+8");
  CHECK(kernel_function_at(table, 0x1108).empty());
  CHECK(kernel_function_at(table, 0x1204) == "run+4");
}

TEST_CASE("kernel symbols after an empty line replace those before it") {
  const std::string table = "1000 t old\n1100 t end\n\n2000 t new\n2100 t end\n";
  CHECK(kernel_function_at(table, 0x1008).empty());
  CHECK(kernel_function_at(table, 0x2008) == "new+8");
}

}  // namespace
}  // namespace vnpu::testbench
