#include "hw_models/matrix/matrix_datapath.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "hw_models/datapath/overflow.hpp"
#include "hw_models/datapath/workers.hpp"
#include "hw_models/matrix/matrix_kernels.hpp"
#include "hw_models/matrix/window_source.hpp"
#include "spec/commands/matrix_rules.hpp"
#include "spec/commands/weight_coding.hpp"
#include "spec/data_type.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::hw {
namespace {

constexpr std::int64_t kSlicePanels = 32;

// Thinner shares repeat too much packing, and are made only so that each thread has one.
constexpr std::int64_t kLeastSharePositions = 72;
constexpr std::int64_t kLeastSharePanels = 3;

/// A share of a command's output. Shares are independent.
struct MatrixShare {
  std::int64_t first_position = 0;
  std::int64_t end_position = 0;
  std::int64_t first_panel = 0;
  std::int64_t end_panel = 0;
};

/// A share of positions repeats the packing of the weights, and one of panels that of the windows,
/// so the longer side is cut.
std::vector<MatrixShare> share_out(const command::MatrixMultiply& command, const Workers* workers) {
  const std::int64_t positions = command.output_height * command.output_width;
  const std::int64_t panels = ceil_div(command.columns, kPanelColumns);
  const std::int64_t macs =
      positions * command.columns * command.kernel_height * command.kernel_width * command.channels;
  const std::int64_t tasks = workers != nullptr ? workers->tasks_for(static_cast<double>(macs)) : 1;
  const bool cuts_positions = positions >= std::min(command.columns, tasks * kSlicePositions);
  const std::int64_t worthwhile =
      cuts_positions ? positions / kLeastSharePositions : panels / kLeastSharePanels;
  const std::int64_t count =
      tasks == 1 ? 1
                 : std::min({tasks, cuts_positions ? positions : panels,
                             std::max<std::int64_t>(worthwhile, workers->threads())});
  const auto position_of = [&](std::int64_t share) {
    const std::int64_t even = positions * share / count;
    return share < count && positions >= count * kLeastSharePositions
               ? round_down(even, kWholeTilesPositions)
               : even;
  };
  std::vector<MatrixShare> shares;
  for (std::int64_t i = 0; i < count; ++i) {
    shares.push_back(cuts_positions
                         ? MatrixShare{position_of(i), position_of(i + 1), 0, panels}
                         : MatrixShare{0, positions, panels * i / count, panels * (i + 1) / count});
  }
  return shares;
}

}  // namespace

/// Cuts one command into slices, by position, by panel and along the reduction.
class MatrixDatapath::Execution {
 public:
  Execution(Scratch& scratch, std::uint32_t* kept_sums, const command::MatrixMultiply& command,
            std::span<const std::uint8_t> vtcm, std::uint8_t* output, const MatrixShare& share)
      : command_(command),
        kernels_(matrix_kernels(command.input_type)),
        slice_{.command = command, .vtcm = vtcm.data(), .vtcm_bytes = std::ssize(vtcm)},
        windows_(command, kernels_, scratch.windows, share.end_position),
        share_(share),
        output_(output),
        positions_(command.output_height * command.output_width),
        position_words_(kPanelColumns * accumulators_per_sum(command.input_type)),
        tap_groups_(ceil_div(command.channels * size_of(command.input_type), kWeightGroupBytes)),
        groups_(command.kernel_height * command.kernel_width * tap_groups_),
        passes_(std::max<std::int64_t>(ceil_div(groups_, kernels_.slice_groups), 1)) {
    weights_ = scratch.weights.reserve<std::uint32_t>(kernels_.slice_groups * kMaxWordsPerGroup *
                                                      kPanelColumns);
    sums_ =
        sums_persist()
            ? kept_sums
            : scratch.sums.reserve<std::uint32_t>(position_words_ * kSlicePanels * kSlicePositions);
  }

  /// Gives the overflow flags.
  OverflowBits run() {
    std::int64_t first_panel = share_.first_panel;
    while (first_panel < share_.end_panel && run_if_diagonal(first_panel)) {
      ++first_panel;
    }
    each_slice([&] {
      for (auto panel = first_panel; panel < share_.end_panel; panel += kSlicePanels) {
        for (std::int64_t pass = 0; pass < passes_; ++pass) {
          run_pass(pass, panel, std::min(panel + kSlicePanels, share_.end_panel));
        }
      }
    });
    return overflow_;
  }

 private:
  bool sums_persist() const { return command_.resume != 0 || command_.keep != 0; }

  template <typename Visit>
  void each_slice(Visit visit) {
    for (auto position = share_.first_position; position < share_.end_position;
         position += kSlicePositions) {
      slice_.first_position = position;
      slice_.positions = std::min(kSlicePositions, share_.end_position - position);
      visit();
    }
  }

  PanelParameters parameters_of(std::int64_t panel) const {
    PanelParameters parameters;
    std::memcpy(&parameters, slice_.vtcm + command_.parameters + (panel * sizeof parameters),
                sizeof parameters);
    return parameters;
  }

  const std::uint8_t* weights_of(std::int64_t panel) const {
    // Without channels, the address of the weights may be anything.
    return slice_.vtcm +
           (groups_ == 0 ? 0 : command_.weights + (panel * command_.weight_panel_stride));
  }

  bool may_be_diagonal() const {
    const auto is_one_line_of = [&](WeightFormat format) {
      return command_.weight_format == format && command_.channels <= kPanelColumns;
    };
    const bool has_bytes =
        size_of(command_.input_type) == 1 &&
        (weight_coding(command_).is_plain() || is_one_line_of(WeightFormat::groups_of_4));
    // A float product may have to start again, so it cannot add to earlier sums.
    const bool has_f16 = command_.input_type == DataType::f16 &&
                         command_.weight_type == DataType::f16 && command_.resume == 0 &&
                         command_.input_zero == 0 && is_one_line_of(WeightFormat::groups_of_2);
    return (has_bytes || has_f16) && command_.channels == command_.columns && groups_ > 0 &&
           groups_ / tap_groups_ <= kernels_.slice_groups * kMaxWordsPerGroup;
  }

  bool run_if_diagonal(std::int64_t panel) {
    if (!may_be_diagonal()) {
      return false;
    }
    const DiagonalKernels diagonal = diagonal_kernels(command_.input_type);
    const PanelParameters parameters = parameters_of(panel);
    PanelProduct product{.weights = weights_of(panel),
                         .parameters = &parameters,
                         .scratch = weights_,
                         .accumulate = command_.resume != 0};
    select_groups(0, groups_);
    if (!diagonal.find(slice_, product, panel * kPanelColumns)) {
      return false;
    }
    bool is_exact = true;
    each_slice([&] {
      product.sums = sums_of(panel);
      is_exact = is_exact && diagonal.multiply(slice_, product, panel * kPanelColumns);
      if (is_exact && command_.keep == 0) {
        convert(panel, product.sums, parameters);
      }
    });
    return is_exact;
  }

  void run_pass(std::int64_t pass, std::int64_t first_panel, std::int64_t end_panel) {
    const std::int64_t pass_groups = ceil_div(groups_, passes_);
    select_groups(std::min(pass * pass_groups, groups_),
                  std::min((pass + 1) * pass_groups, groups_));
    const HostWindows windows = windows_.windows_of(slice_);
    for (std::int64_t panel = first_panel; panel < end_panel; ++panel) {
      const PanelParameters parameters = parameters_of(panel);
      std::uint32_t* sums = sums_of(panel);
      kernels_.multiply(slice_, {windows, weights_of(panel), &parameters, weights_, sums,
                                 pass > 0 || command_.resume != 0});
      if (pass == passes_ - 1 && command_.keep == 0) {
        convert(panel, sums, parameters);
      }
    }
  }

  /// Groups are numbered by kernel row, kernel column and channel.
  void select_groups(std::int64_t first, std::int64_t end) {
    const std::int64_t tap_bytes = command_.channels * size_of(command_.input_type);
    segments_.clear();
    for (std::int64_t next = first; next < end;) {
      const std::int64_t tap_row = next / tap_groups_ / command_.kernel_width;
      const std::int64_t tap_column = next / tap_groups_ % command_.kernel_width;
      const std::int64_t group = next % tap_groups_;
      const std::int64_t count = std::min(tap_groups_ - group, end - next);
      const std::int64_t offset = group * kWeightGroupBytes;
      segments_.push_back({
          .row_offset = tap_row * command_.dilation_y,
          .pixel_offset = tap_column * command_.dilation_x,
          .channel_offset_bytes = offset,
          .channel_bytes = std::min(count * kWeightGroupBytes, tap_bytes - offset),
          .input_offset_bytes =
              input_offset(tap_row * command_.dilation_y, tap_column * command_.dilation_x) +
              offset,
          .tap_offset_bytes =
              (tap_row * command_.weight_row_stride) + (tap_column * command_.weight_tap_stride),
      });
      next += count;
    }
    slice_.segments = segments_;
    slice_.groups = end - first;
  }

  /// The offset of a tap that is never read may pass 64 bits.
  std::int64_t input_offset(std::int64_t rows, std::int64_t pixels) const {
    const auto bytes = (__int128_t{rows} * command_.input_row_stride) +
                       (__int128_t{pixels} * command_.input_pixel_stride);
    return static_cast<std::int64_t>(std::min<__int128_t>(bytes, slice_.vtcm_bytes));
  }

  std::uint32_t* sums_of(std::int64_t panel) const {
    if (sums_persist()) {
      return sums_ + (((panel * positions_) + slice_.first_position) * position_words_);
    }
    // After a single pass a panel is converted at once, so the next can reuse its cached sums.
    return passes_ == 1 ? sums_
                        : sums_ + (panel % kSlicePanels * slice_.positions * position_words_);
  }

  void convert(std::int64_t panel, const std::uint32_t* sums, const PanelParameters& parameters) {
    const std::int64_t size = size_of(command_.output_type);
    const std::int64_t column = panel * kPanelColumns;
    const PanelOutput output{
        .sums = sums,
        .parameters = &parameters,
        .columns = std::min<std::int64_t>(command_.columns - column, kPanelColumns),
        .destination = output_ + (((slice_.first_position * command_.columns) + column) * size),
        .position_stride_bytes = command_.columns * size};
    overflow_ |= kernels_.convert(slice_, output);
  }

  const command::MatrixMultiply& command_;
  MatrixKernels kernels_;
  MatrixSlice slice_;
  WindowSource windows_;
  MatrixShare share_;
  std::vector<TapSegment> segments_;
  std::uint8_t* output_;
  std::int64_t positions_;
  std::int64_t position_words_;  // of the sums of one panel
  std::int64_t tap_groups_;
  std::int64_t groups_;
  std::int64_t passes_;
  std::uint32_t* weights_;
  std::uint32_t* sums_;
  OverflowBits overflow_ = 0;
};

MatrixDatapath::MatrixDatapath(Workers* workers)
    : workers_(workers), scratch_(workers != nullptr ? workers->threads() : 1) {}

void MatrixDatapath::execute(const command::MatrixMultiply& command,
                             std::span<const std::uint8_t> vtcm, PendingWrites& result) {
  result.clear();
  if (has_no_output(command)) {
    return;
  }
  std::uint8_t* output = nullptr;
  if (command.keep == 0) {
    output = result.add({.address = command.output,
                         .bytes = command.columns * size_of(command.output_type),
                         .runs = command.output_width,
                         .run_stride = command.output_pixel_stride,
                         .rows = command.output_height,
                         .row_stride = command.output_row_stride});
  }
  std::uint32_t* kept_sums = nullptr;
  if (command.resume != 0 || command.keep != 0) {
    // A resuming command asks for as much as the one before it, so the kept sums stay.
    kept_sums = accumulators_.reserve<std::uint32_t>(round_up(command.columns, kPanelColumns) *
                                                     command.output_height * command.output_width *
                                                     accumulators_per_sum(command.input_type));
  }
  const std::vector<MatrixShare> shares = share_out(command, workers_);
  run_tasks(workers_, std::ssize(shares), [&](int share, int thread) {
    result.flag_overflow(
        Execution(scratch_[thread], kept_sums, command, vtcm, output, shares[share]).run());
  });
}

}  // namespace vnpu::hw
