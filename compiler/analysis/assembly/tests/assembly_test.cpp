#include "compiler/analysis/assembly/assembly.hpp"

#include <random>

#include "cmake/testing/catch.hpp"
#include "spec/commands/codec.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

constexpr Fingerprint kHardware{kCommandSetVersion, 65536, 4, 4, 32768};

Command random_command(std::mt19937_64& random) {
  const CommandInfo& info = command_table()[random() % command_table().size()];
  Command command{.opcode = info.opcode};
  for (std::size_t i = 0; i < info.fields.size(); ++i) {
    Operand& field = command.fields[i];
    do {
      const std::uint64_t bits = random();
      field.constant = static_cast<std::int64_t>(bits) >> (random() % 64);
    } while (!fits(info.fields[i], field.constant));
    if (takes_register(info.fields[i]) && random() % 4 == 0) {
      field.scalar_register = static_cast<std::int32_t>(random() % kScalarRegisters);
    }
  }
  return command;
}

std::string first_command(const std::string& text) {
  return disassemble(decode(assemble(text, kHardware).commands).command);
}

}  // namespace

TEST_CASE("any stream comes back from its text, even a damaged one") {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    Program program{.fingerprint = kHardware};
    for (int i = 0; i < 20; ++i) {
      encode(random_command(random), program.commands);
    }
    if (trial % 3 == 0) {
      program.commands[random() % program.commands.size()] ^= 1U << (random() % 8);
      program.commands.resize(program.commands.size() - random() % 4);
    }
    REQUIRE(assemble(disassemble(program), {}) == program);
  }
}

TEST_CASE("so does everything else that a program holds") {
  const std::string awkward = "a \"b\"; [c],\n\\ =\xc3\xa9";
  Program program = assemble("scalar a=-9223372036854775807-1\nend", kHardware);
  program.constants.assign(150, 0xa5);
  program.constant_bytes = 150;
  program.inputs = {{awkward, DataType::bf16, {1, 3}}, {"", DataType::mask, {}}};
  program.outputs = {{"y", DataType::i64, {0}}};
  program.memory = {1, 2, 3, 4};
  program.notes = {.model_hash = "hash",
                   .target_name = "chip",
                   .precision = "fp16",
                   .layers = {{awkward, {"n", awkward}, 7, DataType::f16}, {}},
                   .spans = {{0, 1}, {3, 0}, {900, 1}},
                   .narrowings = {awkward},
                   .unavoidable_bytes = 5,
                   .range_loss = awkward};
  CHECK(assemble(disassemble(program), {}) == program);

  const Program bare = assemble(disassemble(program, Constants::omitted), {});
  CHECK(bare.lacks_constants());
  CHECK(bare.constant_bytes == 150);
}

TEST_CASE("the text names nodes and branch targets") {
  const std::string text = disassemble(assemble(R"(
    .layer name=stem nodes=[Conv_0,Relu_1]
    .span layer=0
    top: scalar operation=add result=r1 a=r1 b=1
    branch condition=less a=r1 b=4 distance=top
    branch condition=equal distance=done
    done: end)",
                                                kHardware));
  CHECK_THAT(text, ContainsSubstring(R"(; "stem", nodes ["Conv_0","Relu_1"])"));
  CHECK_THAT(text, ContainsSubstring("branch condition=less a=r1 b=4 distance=at_0"));
  CHECK_THAT(text, ContainsSubstring("distance=at_4c"));
}

TEST_CASE("values are sums of products, with names for numbers and registers") {
  CHECK(first_command(".define TILE=0x20 row=r3\nscalar result=row a=row+2*TILE-1 b=-TILE") ==
        "scalar operation=add result=r3 a=r3+63 b=-32");
  CHECK(first_command("scalar a=f32(-1.5e+0) b=f32(inf)") ==
        "scalar operation=add result=r0 a=3217031168 b=2139095040");
  CHECK(assemble(".data words=[f32(1),-1] repeat=2", kHardware).constants ==
        std::vector<std::uint8_t>{0, 0, 128, 63, 255, 255, 255, 255, 0, 0, 128, 63, 255, 255, 255,
                                  255});
}

TEST_CASE("a file as an editor saves it reads like a clean one") {
  CHECK(
      first_command("\xef\xbb\xbf; comment\r\n\r\n\tWAIT Engine = DMA\r\n  value=R2 ; more\r\n") ==
      "wait engine=dma unit=0 core=0 counter=0 value=r2");
}

TEST_CASE("an error names its line and its cause") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"end\nsingal", "file.s:2: \"singal\" is not a command; did you mean 'signal'?"},
      {"wait countr=1", "did you mean 'counter'?"},
      {"wait counter=256", "256 is out of range for `counter`"},
      {"wait value=r1+r2", "at most one register"},
      {"wait value=2*r1", "a register can only be added"},
      {"wait value=r64", "there is no register r64"},
      {"wait value=1 value=2", "given twice"},
      {"wait value=1 + 2", "a value holds no spaces"},
      {"wait value=1+", "is not a number"},
      {"scalar result=3", "takes a register"},
      {"branch distance=nowhere\nend", "file.s:1: there is no label `nowhere`"},
      {"a:\na:", "defined twice"},
      {"vector.run extent=[1,2", "expected `,` or `]`"},
      {".input name=\"x", "closing quote"},
      {".data hex=abc", "two hexadecimal digits"},
      {".data hex=00 repeat=99999999999", "`repeat` may add at most"},
      {".format version=2", "version 2"},
  }));
  CHECK_THROWS_AS(assemble(text, kHardware), InputError);
  CHECK_THROWS_WITH(assemble(text, kHardware, "file.s"), ContainsSubstring(message));
}

}  // namespace vnpu::compiler
