#include "hw_models/matrix/matrix_datapath.hpp"

#include <bit>
#include <utility>

#include "cmake/testing/catch.hpp"
#include "hw_models/datapath/tests/test_support.hpp"
#include "hw_models/datapath/workers.hpp"
#include "spec/commands/command.hpp"
#include "spec/commands/matrix_rules.hpp"
#include "spec/commands/weight_coding.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::hw::test {
namespace {

using command::MatrixMultiply;
using enum DataType;

constexpr MatrixFeatures kUnit{.accumulators = 1 << 20, .sparsity = 1};

std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }
float float_of(std::uint32_t bits) { return std::bit_cast<float>(bits); }

std::uint64_t parameter(const MatrixMultiply& m, const Memory& vtcm, std::int64_t column,
                        std::int64_t offset, DataType type) {
  return read_bits(
      vtcm, m.parameters + (column / 32 * 288) + offset + (column % 32 * size_of(type)), type);
}

/// Weight `c` of column `n` of the tap at `tap`, less its zero point and as the input's type.
double naive_weight(const MatrixMultiply& m, const Memory& vtcm, std::int64_t tap, std::int64_t n,
                    std::int64_t c) {
  const std::int64_t bits =
      m.weight_format == WeightFormat::nibbles ? 4 : 8 * size_of(m.weight_type);
  const auto field = [&](std::int64_t lines, std::int64_t number, std::int64_t width) {
    const std::uint64_t group =
        read_bits(vtcm, lines + (number * width / 32 * 128) + (n % 32 * 4), u32);
    return group >> (number * width % 32) & ((1U << width) - 1);
  };
  const auto value = [&](std::uint64_t stored) {
    const bool is_negative_nibble = bits == 4 && m.weight_type == i8 && stored >= 8;
    return value_of(stored, m.weight_type) - (is_negative_nibble ? 16 : 0);
  };
  double zero =
      is_float(m.weight_type) ? 0 : value_of(parameter(m, vtcm, n, 256, u8), m.weight_type);
  if (m.weight_format == WeightFormat::sparse) {
    const std::int64_t strip = tap + (c / 32 * ((64 * bits) + 128));
    for (const std::int64_t kept : {c % 32 / 4 * 2, (c % 32 / 4 * 2) + 1}) {
      if (std::cmp_equal(field(strip + (64 * bits), kept, 2), c % 4)) {
        return value(field(strip, kept, bits)) - zero;
      }
    }
    return 0;
  }
  if (m.weight_format >= WeightFormat::groups_of_2) {
    const std::int64_t group = std::array{2, 4, 8, 16}.at(
        static_cast<int>(m.weight_format) - static_cast<int>(WeightFormat::groups_of_2));
    const std::int64_t strip = tap + (c / 32 * 128 * ceil_div(group * bits, 32));
    return c % 32 / group == n % 32 / group ? value(field(strip, c % group, bits)) - zero : 0;
  }
  if (m.block_channels == 0) {
    return value(field(tap, c, bits)) - zero;
  }
  const std::int64_t header = m.block_zeros != 0 ? 96 : 64;
  const std::int64_t strip =
      tap + (c / m.block_channels * (header + (4 * bits * m.block_channels)));
  if (m.block_zeros != 0) {
    zero = value_of(vtcm.at(strip + 64 + (n % 32)), m.weight_type);
  }
  const double scale = value_of(read_bits(vtcm, strip + (n % 32 * 2), u16), m.input_type);
  const double exact = (value(field(strip + header, c % m.block_channels, bits)) - zero) * scale;
  return value_of(float_bits(exact, m.input_type), m.input_type);
}

/// A float sum is held as its bits.
std::int64_t naive_sum(const MatrixMultiply& m, const Memory& vtcm, std::int64_t y, std::int64_t x,
                       std::int64_t n, std::int64_t sum) {
  for (std::int64_t tap = 0; tap < m.kernel_height * m.kernel_width; ++tap) {
    const std::int64_t i = tap / m.kernel_width;
    const std::int64_t j = tap % m.kernel_width;
    const std::int64_t row = (y * m.stride_y) + (i * m.dilation_y) - m.pad_top;
    const std::int64_t pixel = (x * m.stride_x) + (j * m.dilation_x) - m.pad_left;
    const bool inside = row >= 0 && row < m.input_height && pixel >= 0 && pixel < m.input_width;
    const std::int64_t input =
        m.input + (row * m.input_row_stride) + (pixel * m.input_pixel_stride);
    const std::int64_t weights = m.weights + (n / 32 * m.weight_panel_stride) +
                                 (i * m.weight_row_stride) + (j * m.weight_tap_stride);
    for (std::int64_t c = 0; c < m.channels; ++c) {
      const std::int64_t address = input + (c * size_of(m.input_type));
      const auto a = static_cast<float>(
          inside ? value_of(read_bits(vtcm, address, m.input_type), m.input_type) - m.input_zero
                 : 0);
      const auto w = static_cast<float>(naive_weight(m, vtcm, weights, n, c));
      sum = is_float(m.input_type) ? bits_of(std::fma(a, w, float_of(sum)))
                                   : sum + std::llrint(double{a} * w);
    }
  }
  return sum;
}

std::uint64_t naive_output(const MatrixMultiply& m, const Memory& vtcm, std::int64_t n,
                           std::int64_t sum) {
  const auto bias = static_cast<std::int32_t>(parameter(m, vtcm, n, 0, u32));
  if (m.output_type == i32) {
    return sum + bias;
  }
  const std::int64_t whole =
      size_of(m.input_type) == 1 ? static_cast<std::int32_t>(sum + bias) : sum + bias;
  const float biased =
      is_float(m.input_type) ? float_of(sum) + float_of(bias) : static_cast<float>(whole);
  double v = biased * float_of(parameter(m, vtcm, n, 128, u32));
  if (!is_float(m.output_type)) {
    v = std::isnan(v) ? float_of(m.lowest) : std::rint(v) + m.output_zero;
  }
  v = v < float_of(m.lowest) ? float_of(m.lowest) : v;
  v = v > float_of(m.highest) ? float_of(m.highest) : v;
  if (is_float(m.output_type)) {
    return float_bits(v, m.output_type);
  }
  const IntegerRange range = range_of(m.output_type);
  return std::llrint(std::clamp<double>(v, range.lowest, range.highest));
}

Memory naive_run(const std::vector<MatrixMultiply>& commands, Memory vtcm) {
  std::vector<std::int64_t> sums;
  for (const MatrixMultiply& m : commands) {
    const Memory before = vtcm;
    if (m.resume == 0) {
      sums.assign(m.output_height * m.output_width * m.columns, 0);
    }
    for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
      const std::int64_t n = i % m.columns;
      const std::int64_t x = i / m.columns % m.output_width;
      const std::int64_t y = i / m.columns / m.output_width;
      sums[i] = naive_sum(m, before, y, x, n, sums[i]);
      if (m.keep == 0) {
        write_bits(vtcm,
                   m.output + (y * m.output_row_stride) + (x * m.output_pixel_stride) +
                       (n * size_of(m.output_type)),
                   m.output_type, naive_output(m, before, n, sums[i]));
      }
    }
  }
  return vtcm;
}

void require_naive_result(const std::vector<MatrixMultiply>& commands, const Memory& initial) {
  std::optional<KeptSums> kept;
  for (const MatrixMultiply& m : commands) {
    REQUIRE(check_matrix(m, std::ssize(initial), kUnit, kept).empty());
    kept = kept_after(m, kept);
  }
  const Memory expected = naive_run(commands, initial);
  Workers workers(3, 1);
  std::array datapaths{MatrixDatapath(), MatrixDatapath(&workers)};
  PendingWrites writes;
  on_each_host_target([&](const char* target) {
    for (const bool threaded : {false, true}) {
      Memory vtcm = initial;
      for (const MatrixMultiply& m : commands) {
        datapaths.at(threaded ? 1 : 0).execute(m, vtcm, writes);
        writes.commit(vtcm);
      }
      CAPTURE(target, threaded);
      CHECK(first_difference(vtcm, expected) == -1);
    }
  });
}

MatrixMultiply plain_product(std::int64_t positions, std::int64_t channels, std::int64_t columns) {
  return {.kernel_height = 1,
          .kernel_width = 1,
          .stride_y = 1,
          .stride_x = 1,
          .dilation_y = 1,
          .dilation_x = 1,
          .input_height = 1,
          .input_width = positions,
          .channels = channels,
          .output_height = 1,
          .output_width = positions,
          .columns = columns,
          .lowest = bits_of(-INFINITY),
          .highest = bits_of(INFINITY)};
}

MatrixMultiply random_convolution(Random& random) {
  MatrixMultiply m = plain_product(random.between(1, 6), random.among({0, 1, 3, 4, 7, 18, 37}),
                                   random.among({1, 5, 32, 33}));
  m.output_height = random.between(1, 3);
  for (std::int64_t* field : {&m.kernel_height, &m.kernel_width, &m.stride_y, &m.stride_x,
                              &m.dilation_y, &m.dilation_x}) {
    *field = random.between(1, 3);
  }
  m.pad_top = random.between(-1, 2);
  m.pad_left = random.between(-1, 2);
  m.input_height = random.between(0, 7);
  m.input_width = random.between(1, 12);
  return m;
}

void choose_types(MatrixMultiply& m, DataType input, Random& random) {
  m.input_type = input;
  m.weight_type = is_float(input) && random.one_in(2) ? input : random.among({u8, i8});
  const WeightFormat dense =
      !is_float(m.weight_type) && random.one_in(2) ? WeightFormat::nibbles : WeightFormat::plain;
  m.weight_format = random.one_in(4) ? WeightFormat::sparse : dense;
  if (random.one_in(5)) {
    m.weight_format = random.among({WeightFormat::groups_of_2, WeightFormat::groups_of_4,
                                    WeightFormat::groups_of_8, WeightFormat::groups_of_16});
  }
  if (is_float(input) && !is_float(m.weight_type) && m.weight_format == dense &&
      !random.one_in(3)) {
    m.block_channels = random.among({8, 16, 24, 128});
    m.block_zeros = random.between(0, 1);
  }
  m.output_type = random.among({u8, i8, u16, i16, f16, bf16, f32, size_of(input) == 1 ? i32 : f32});
  const auto zero_point = [&](DataType type) {
    return is_float(type) || random.one_in(4)
               ? 0
               : random.between(range_of(type).lowest, range_of(type).highest);
  };
  m.input_zero = zero_point(input);
  m.output_zero = zero_point(m.output_type);
  if (random.one_in(3)) {
    m.lowest = bits_of(random.among({0.0F, -20.5F, 90.0F}));
    m.highest = bits_of(random.among({6.0F, 101.5F, 1e9F}));
  }
}

/// Lays the operands out with gaps, and the input at the very end of a VTCM of random values.
Memory lay_out(MatrixMultiply& m, Random& random) {
  const std::int64_t size = size_of(m.input_type);
  const std::int64_t panels = ceil_div(m.columns, 32);
  const auto gap = [&](std::int64_t unit) { return unit * random.between(0, 2); };
  m.output_pixel_stride = (m.columns + gap(1)) * size_of(m.output_type);
  m.output_row_stride = (m.output_width * m.output_pixel_stride) + gap(4);
  m.parameters = round_up(m.output_height * m.output_row_stride, 4);
  m.weights = m.parameters + (panels * 288);
  m.weight_tap_stride = weight_coding(m).tap_bytes(m.channels) + gap(4);
  m.weight_row_stride = (m.kernel_width * m.weight_tap_stride) + gap(4);
  m.weight_panel_stride = (m.kernel_height * m.weight_row_stride) + gap(4);
  m.input = m.weights + (panels * m.weight_panel_stride) + gap(size);
  m.input_pixel_stride = (m.channels * size) + gap(size);
  m.input_row_stride = m.input_width * m.input_pixel_stride;
  Memory vtcm = random.memory(m.input + (m.input_height * m.input_row_stride));

  // Wholly random floats overflow most sums, so most commands get moderate ones.
  const bool is_wild = random.one_in(4);
  if (is_float(m.input_type) && !is_wild) {
    const float unit = m.input_type == bf16 && random.one_in(4) ? 0x1p-78F : 0x1p-9F;
    for (std::int64_t address = m.weights; address < std::ssize(vtcm); address += 2) {
      write_bits(vtcm, address, u16, float_bits(random.between(-999, 999) * unit, m.input_type));
    }
  }
  const bool has_weight_zeros = random.one_in(2);
  for (std::int64_t n = 0; n < m.columns && !is_wild; ++n) {
    const std::int64_t record = m.parameters + (n / 32 * 288);
    const std::int64_t bias = random.one_in(2) ? 0 : random.between(-50, 50);
    const float scale = random.among({1.0F, 0.5F, 0.00123F, 0x1p-10F, 1e-9F});
    write_bits(vtcm, record + (n % 32 * 4), u32, is_float(m.input_type) ? bits_of(bias) : bias);
    write_bits(vtcm, record + 128 + (n % 32 * 4), u32, bits_of(scale));
    vtcm[record + 256 + (n % 32)] *= has_weight_zeros ? 1 : 0;
  }
  return vtcm;
}

TEST_CASE("a worked product rounds half to even after the bias and the scale") {
  MatrixMultiply m = plain_product(2, 2, 1);
  m.weight_type = i8;
  m.input_zero = 10;
  m.input_pixel_stride = 2;
  m.weights = 128;
  m.parameters = 256;
  m.output = 8;
  m.output_pixel_stride = 1;
  m.output_zero = 100;
  Memory vtcm(1024);
  write_bits(vtcm, 0, u32, 0x0B0E'0C0D);  // less the zero point: (3, 2) and (4, 1)
  write_bits(vtcm, 128, u16, 0xFF03);     // 3 and -1
  write_bits(vtcm, 256, i32, -2);
  write_bits(vtcm, 256 + 128, f32, bits_of(0.5F));
  PendingWrites writes;
  MatrixDatapath().execute(m, vtcm, writes);
  CHECK(vtcm[8] == 0);
  writes.commit(vtcm);
  CHECK(vtcm[8] == 102);  // (9 - 2 - 2) / 2 = 2.5
  CHECK(vtcm[9] == 104);  // (12 - 1 - 2) / 2 = 4.5
}

TEST_CASE("convolutions of every type equal the naive unit") {
  for (int seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    MatrixMultiply m = random_convolution(random);
    choose_types(m, random.among({u8, i8, u16, i16, f16, bf16}), random);
    const Memory vtcm = lay_out(m, random);
    require_naive_result({m}, vtcm);
  }
}

TEST_CASE("commands larger than the host's slices equal the naive unit, whole or resumed") {
  Random random(1);
  for (const DataType input : {u8, i8, u16, i16, f16, f16, bf16, bf16}) {
    MatrixMultiply taps = plain_product(3, 150, 3);
    taps.kernel_height = taps.kernel_width = taps.input_height = 3;
    for (MatrixMultiply m :
         {plain_product(251, 5, 33), plain_product(2, 1301, 34), plain_product(2, 6, 1060), taps}) {
      CAPTURE(name_of(input), m.output_width, m.channels, m.columns);
      choose_types(m, input, random);
      const Memory vtcm = lay_out(m, random);
      require_naive_result({m}, vtcm);
      std::vector chain{m, m, m};
      chain[0].keep = chain[1].keep = chain[1].resume = chain[2].resume = 1;
      chain[1].channels = 3;
      chain[2].channels = 0;
      require_naive_result(chain, vtcm);
    }
  }
}

/// Of plain weights of a byte each.
std::int64_t weight_address(const MatrixMultiply& m, std::int64_t tap, std::int64_t channel,
                            std::int64_t column) {
  return m.weights + (column / 32 * m.weight_panel_stride) +
         (tap / m.kernel_width * m.weight_row_stride) +
         (tap % m.kernel_width * m.weight_tap_stride) + (channel / 4 * 128) + (column % 32 * 4) +
         (channel % 4);
}

TEST_CASE("images larger than the host's bands equal the naive unit") {
  Random random(2);
  for (const DataType input : {u8, i8, u16, f16}) {
    // With 512 bytes to a pixel, the host also leaves gaps between the pixels.
    MatrixMultiply m = plain_product(13, 512 / size_of(input), 1);
    m.kernel_height = m.kernel_width = 2;
    // Where the host widens the input, a slice's rows fit a band only without a stride.
    m.stride_y = input == f16 || input == i8 ? 1 : 2;
    m.pad_top = m.pad_left = 1;
    m.output_height = 37;
    m.input_height = 36 * m.stride_y;
    m.input_width = 12;
    CAPTURE(name_of(input));
    choose_types(m, input, random);
    const Memory vtcm = lay_out(m, random);
    require_naive_result({m}, vtcm);
  }
}

TEST_CASE("depthwise weights equal the naive unit, also with one weight off the diagonal") {
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    MatrixMultiply m = random_convolution(random);
    m.channels = m.columns = random.among({1, 7, 32, 34, 48});
    if (seed % 50 == 0) {
      m.output_width = m.input_width = 250;
    }
    choose_types(m, random.among({u8, i8}), random);
    m.weight_format = WeightFormat::plain;
    m.output_type = i32;  // hides no error
    m.output_zero = 0;
    Memory vtcm = lay_out(m, random);
    const std::int64_t taps = m.kernel_height * m.kernel_width;
    for (std::int64_t column = 0; column < m.columns; ++column) {
      const std::uint8_t zero = vtcm[m.parameters + (column / 32 * 288) + 256 + (column % 32)];
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        for (std::int64_t channel = 0; channel < m.channels; ++channel) {
          vtcm[weight_address(m, tap, channel, column)] = channel == column ? random.bits() : zero;
        }
      }
    }
    if (random.one_in(2)) {
      const std::int64_t channel = random.between(0, m.channels - 1);
      const std::int64_t near =
          std::clamp<std::int64_t>(channel + random.between(-4, 4), 0, m.columns - 1);
      const std::int64_t column = random.among({near, random.between(0, m.columns - 1)});
      ++vtcm[weight_address(m, random.between(0, taps - 1), channel, column)];
    }
    std::vector chain(random.between(1, 2), m);
    chain.front().keep = chain.back().resume = std::ssize(chain) - 1;
    require_naive_result(chain, vtcm);
  }
}

TEST_CASE("depthwise weights in groups of four equal the naive unit, also with one more weight") {
  for (int seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    MatrixMultiply m = random_convolution(random);
    m.channels = m.columns = random.among({7, 24, 32});
    choose_types(m, random.among({u8, i8}), random);
    m.weight_format = WeightFormat::groups_of_4;
    m.output_type = i32;
    m.output_zero = 0;
    Memory vtcm = lay_out(m, random);
    for (std::int64_t tap = 0; tap < m.kernel_height * m.kernel_width; ++tap) {
      for (std::int64_t byte = 0; byte < 4 * m.columns; ++byte) {
        const std::int64_t column = byte / 4;
        vtcm[weight_address(m, tap, byte % 4, column)] =
            byte % 4 == column % 4 ? random.bits() : vtcm[m.parameters + 256 + column];
      }
    }
    if (random.one_in(2)) {
      ++vtcm[weight_address(m, 0, random.between(0, 3), random.between(0, m.columns - 1))];
    }
    require_naive_result({m}, vtcm);
  }
}

TEST_CASE("depthwise f16 weights equal the naive unit, also with infinities or one more weight") {
  for (int seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    MatrixMultiply m = random_convolution(random);
    m.channels = m.columns = random.among({7, 24, 32});
    m.input_type = m.weight_type = f16;
    m.weight_format = WeightFormat::groups_of_2;
    m.output_type = f32;
    Memory vtcm = lay_out(m, random);
    const auto weight = [&](std::int64_t tap, std::int64_t column, std::int64_t channel) {
      return weight_address(m, tap, 0, column) + (channel % 2 * 2);
    };
    for (std::int64_t tap = 0; tap < m.kernel_height * m.kernel_width; ++tap) {
      for (std::int64_t column = 0; column < m.columns; ++column) {
        write_bits(vtcm, weight(tap, column, column + 1), u16, random.among({0, 0x8000}));
      }
    }
    const std::int64_t column = random.between(0, m.columns - 1);
    if (seed % 4 == 1) {
      write_bits(vtcm, weight(0, column, random.between(0, 1)), u16, random.among({1, 0x7C00}));
    } else if (seed % 4 == 2 && m.input_height > 0) {
      write_bits(vtcm, m.input + (2 * column), u16, 0x7C00);
    }
    require_naive_result({m}, vtcm);
  }
}

TEST_CASE("the host's instruction sets that are tested include the one without SIMD") {
  std::vector<std::string> names;
  on_each_host_target([&](const char* target) { names.emplace_back(target); });
  CAPTURE(names);
  CHECK((!HWY_ARCH_X86 || names.back() == "SCALAR" || names.back() == "EMU128"));
}

TEST_CASE("the largest byte products do not saturate, and their sum wraps") {
  MatrixMultiply m = plain_product(1, 70000, 1);
  m.weight_type = i8;
  m.output_type = i32;
  m.weights = 70000;
  m.output = m.parameters = m.weights + (70000 * 32);
  Memory vtcm(m.parameters + 288);
  std::memset(vtcm.data(), 0xFF, m.weights);
  std::memset(&vtcm[m.weights], 0x80, m.parameters - m.weights);
  on_each_host_target([&](const char* /*target*/) {
    Memory result = vtcm;
    PendingWrites writes;
    MatrixDatapath().execute(m, result, writes);
    writes.commit(result);
    CHECK(read_bits(result, m.output, u32) == (1LL << 32) - (70000LL * 255 * 128));
  });
}

TEST_CASE("the largest 16-bit products sum exactly, far beyond 32 bits") {
  MatrixMultiply m = plain_product(1, 4096, 1);
  m.input_type = u16;
  m.output_type = f32;
  m.weights = 8192;
  m.output = m.parameters = m.weights + (4096 * 32);
  Memory vtcm(m.parameters + 288);
  std::memset(vtcm.data(), 0xFF, m.parameters);
  write_bits(vtcm, m.parameters + 128, f32, bits_of(1.0F));
  CHECK(float_of(read_bits(naive_run({m}, vtcm), m.output, f32)) == 4096.0 * 65535 * 255);
  require_naive_result({m}, vtcm);
}

TEST_CASE("a padding channel leaves a sum of minus zero as it is") {
  MatrixMultiply m = plain_product(1, 1, 1);
  m.input_type = m.weight_type = m.output_type = bf16;
  m.weights = 128;
  m.parameters = 256;
  Memory vtcm(1024);
  write_bits(vtcm, 0, bf16, float_bits(-0x1p-100, bf16));
  write_bits(vtcm, 128, bf16, float_bits(0x1p-100, bf16));
  write_bits(vtcm, 256, f32, bits_of(-0.0F));
  write_bits(vtcm, 256 + 128, f32, bits_of(1.0F));
  CHECK(read_bits(naive_run({m}, vtcm), 0, bf16) == 0x8000);
  require_naive_result({m}, vtcm);
}

TEST_CASE("a command with damaged fields is refused or equals the naive unit") {
  int accepted = 0;
  for (int seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    MatrixMultiply m = random_convolution(random);
    m.channels = random.between(0, 3);
    choose_types(m, random.among({u8, f16}), random);
    const Memory vtcm = lay_out(m, random);
    Command damaged = make_command(m);
    const std::int64_t field = random.between(3, 34);
    const std::int64_t value = random.among({0LL, 1LL, 2LL, 5LL, 0x7FFFFFFFLL, 0xFFFFFFFCLL});
    damaged.fields[field] = field == 5 ? value % 3 : field < 14 ? value & 0xF : value;
    m = as<MatrixMultiply>(damaged);
    if (check_matrix(m, std::ssize(vtcm), kUnit, std::nullopt).empty()) {
      ++accepted;
      require_naive_result({m}, vtcm);
    }
  }
  CHECK(accepted > 100);
  CHECK(accepted < 500);
}

}  // namespace
}  // namespace vnpu::hw::test
