#include "spec/commands/codec.hpp"

#include <limits>
#include <random>

#include "cmake/testing/catch.hpp"
#include "spec/commands/scalar.hpp"

namespace vnpu {
namespace {

using Stream = std::vector<std::uint8_t>;

Stream encoded(const Command& command) {
  Stream stream;
  encode(command, stream);
  return stream;
}

Command random_command(const CommandInfo& info, std::mt19937_64& random) {
  Command command{.opcode = info.opcode};
  for (std::size_t i = 0; i < info.fields.size(); ++i) {
    auto value = static_cast<std::int64_t>(random());
    while (!fits(info.fields[i], value)) {
      value /= 2;
    }
    const bool added = takes_register(info.fields[i]) && random() % 3 == 0;
    command.fields[i] = {value, added ? static_cast<int>(random() % kScalarRegisters) : 0};
  }
  return command;
}

TEST_CASE("a command has the bytes that the wire format describes") {
  const command::WaitOf<Operand> wait{
      .engine = Engine::dma, .unit = 2, .counter = 5, .value = {0x0102, 7}};
  CHECK(encoded(make_command(wait)) ==
        Stream{0x08, 1, 3, 2, 0, 5, 0x02, 0x01, 0, 0, 0, 0, 0, 0, 4, 7});
}

TEST_CASE("whatever decodes encodes to the same bytes") {
  std::mt19937_64 random(1);
  for (const CommandInfo& info : command_table()) {
    for (int trial = 0; trial < 100; ++trial) {
      const Command command = random_command(info, random);
      Stream stream = encoded(command);
      REQUIRE(decode(stream).command == command);
      REQUIRE_FALSE(decode(std::span(stream).first(stream.size() - 1)).error.empty());

      stream[random() % stream.size()] ^= 1U << (random() % 8);
      if (const Decoded mutant = decode(stream); mutant.error.empty()) {
        stream.resize(mutant.bytes);
        REQUIRE(encoded(mutant.command) == stream);
      }
    }
  }
}

TEST_CASE("a field that does not fit is named, before and after its register is added") {
  CHECK_THROWS_WITH(encoded(make_command(command::DmaCopy{.rows = -1})),
                    ContainsSubstring("-1 is out of range for `rows`"));

  ScalarRegisters registers{};
  registers[3] = -10;
  Command copy = make_command(command::DmaCopyOf<Operand>{.rows = {12, 3}});
  CHECK(resolve(copy, registers).empty());
  CHECK(as<command::DmaCopy>(copy).rows == 2);
  copy = make_command(command::DmaCopyOf<Operand>{.rows = {9, 3}});
  CHECK_THAT(resolve(copy, registers), ContainsSubstring("`rows`"));
}

TEST_CASE("scalar division rounds down and is always defined") {
  constexpr auto kLowest = std::numeric_limits<std::int64_t>::min();
  CHECK(evaluate(ScalarOperation::divide, -7, 2) == -4);
  CHECK(evaluate(ScalarOperation::remainder, -7, 2) == 1);
  CHECK(evaluate(ScalarOperation::divide, 7, -2) == -4);
  CHECK(evaluate(ScalarOperation::divide, 7, 0) == 0);
  CHECK(evaluate(ScalarOperation::divide, kLowest, -1) == kLowest);
}

}  // namespace
}  // namespace vnpu
