#include "hw_models/vector/vector_datapath.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "hw_models/datapath/overflow.hpp"
#include "hw_models/datapath/workers.hpp"
#include "hw_models/vector/strip_cursor.hpp"
#include "hw_models/vector/strip_memory.hpp"
#include "hw_models/vector/strip_program.hpp"

namespace vnpu::hw {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are used as VTCM holds them");

/// Strips after the program's own, for values that live within one step.
enum class SpareStrip : std::uint8_t {
  wide_a,
  wide_b,
  wide_result,
  staging,
  update,
  combined,
  count
};

class StripInterpreter {
 public:
  StripInterpreter(const StripProgram& program, const command::VectorRun& run,
                   std::span<const std::uint8_t> vtcm, ScratchBuffer& memory, PendingWrites& writes,
                   ScatteredBytes& scattered)
      : program_(program),
        cursor_(program, run),
        vtcm_(vtcm),
        strips_(memory.reserve(std::int64_t{kStripBytes} *
                               (program.strips + static_cast<int>(SpareStrip::count)))),
        writes_(writes),
        scattered_(scattered) {}

  void run(int part, int parts) {
    cursor_.keep_part(part, parts);
    for (const StripConstant& constant : program_.constants) {
      fill_kernel(constant.type)(strip(constant.strip), &constant.bits, nullptr, nullptr,
                                 kStripPoints);
    }
    while (cursor_.next_strip()) {
      for (const StripSection& section : program_.sections) {
        if (!section.is_sweep) {
          run_steps(section);
          continue;
        }
        for (bool more = cursor_.enter_sweep(); more; more = cursor_.next_in_sweep()) {
          run_steps(section);
        }
      }
    }
  }

 private:
  std::uint8_t* strip(int number) const {
    return number == kNoStrip ? nullptr : strips_ + (number * kStripBytes);
  }

  std::uint8_t* spare(SpareStrip which) const {
    return strip(program_.strips + static_cast<int>(which));
  }

  int partials() const { return cursor_.rows() * kReductionLanes; }

  void run_steps(const StripSection& section) {
    const int points = cursor_.points();
    for (const StripStep& step : section.steps) {
      std::uint8_t* a = strip(step.inputs[0]);
      const std::uint8_t* b = strip(step.inputs[1]);
      if (step.action == StripAction::compute && step.operation.is_one_kernel()) [[likely]] {
        step.operation.kernel(strip(step.result), a, b != nullptr ? b : a, strip(step.inputs[2]),
                              points);
      } else {
        run_step(step, strip(step.result), a, b, strip(step.inputs[2]));
      }
    }
  }

  void run_step(const StripStep& step, std::uint8_t* result, std::uint8_t* a, const std::uint8_t* b,
                const std::uint8_t* c) {
    switch (step.action) {
      case StripAction::compute:
        apply(step.operation, result, a, b, c, cursor_.points());
        return find_overflow(step.operation, result, a);
      case StripAction::index:
        return index_strip(step, cursor_, result);
      case StripAction::inside:
        return inside_strip(step, cursor_, result);
      case StripAction::load:
        return load_strip(step, cursor_, vtcm_.data(), b, result);
      case StripAction::store:
        return store_strip(step, cursor_, b, writes_);
      case StripAction::gather:
        return gather_strip(step, cursor_, vtcm_.data(), b, result);
      case StripAction::pick:
        return pick_strip(step, cursor_, vtcm_.data(), b, c, result);
      case StripAction::scatter:
        return scatter(step, b, c);
      case StripAction::sum_products:
        return sum_products(program_, cursor_, vtcm_, {b, c}, result);
      case StripAction::spread:
        return spread(step, result, a);
      case StripAction::start_partials:
        return apply(step.operation, result, a, nullptr, nullptr, partials());
      case StripAction::absorb_partials:
        return absorb(step, result, b, c);
      case StripAction::absorb_rows:
        return absorb_rows(step, result, b);
      case StripAction::fold_partials:
        return fold(step, result, a);
    }
  }

  void apply(const StripOperation& operation, void* result, const void* a, const void* b,
             const void* c, int count) const {
    if (operation.widen != nullptr) {
      operation.widen(spare(SpareStrip::wide_a), a, nullptr, nullptr, count);
      a = spare(SpareStrip::wide_a);
      if (b != nullptr) {
        operation.widen(spare(SpareStrip::wide_b), b, nullptr, nullptr, count);
        b = spare(SpareStrip::wide_b);
      }
    }
    // Kernels of one operand share their loop with those of two.
    void* direct_result = operation.narrow != nullptr ? spare(SpareStrip::wide_result) : result;
    operation.kernel(direct_result, a, b != nullptr ? b : a, c, count);
    if (operation.narrow != nullptr) {
      operation.narrow(result, direct_result, nullptr, nullptr, count);
    }
  }

  /// Follows `apply`, which has left the values that it rounded where they were.
  void find_overflow(const StripOperation& operation, const void* result, const void* a) {
    if (is_half(operation.rounds_to) &&
        has_infinity(operation.rounds_to, result, cursor_.points())) {
      const void* operand = operation.widen != nullptr ? spare(SpareStrip::wide_a) : a;
      const void* wide = operation.narrow != nullptr ? spare(SpareStrip::wide_result) : operand;
      writes_.flag_overflow(
          overflow_of(operation.rounds_to, static_cast<const float*>(wide), cursor_.points()));
    }
  }

  void scatter(const StripStep& step, const std::uint8_t* data, const std::uint8_t* indices) {
    const std::int64_t size = step.element_bytes;
    const std::int64_t stride = cursor_.lane_step(step.function);
    for (int row = 0, point = 0; row < cursor_.rows(); ++row) {
      for (int lane = 0; lane < cursor_.width(); ++lane, ++point) {
        const std::int64_t index = reinterpret_cast<const std::int32_t*>(indices)[point];
        if (index >= 0 && index < step.table_length) {
          const std::int64_t table = cursor_.value(step.function, row) + (lane * stride);
          update(step, scattered_.element(vtcm_, table + (index * step.table_stride), size),
                 data + (point * size));
        }
      }
    }
  }

  /// Kernels work on whole blocks, so the one element passes through spare strips.
  void update(const StripStep& step, std::uint8_t* element, const std::uint8_t* value) const {
    if (step.operation.kernel != nullptr) {
      std::memcpy(spare(SpareStrip::staging), element, step.element_bytes);
      std::memcpy(spare(SpareStrip::update), value, step.element_bytes);
      apply(step.operation, spare(SpareStrip::combined), spare(SpareStrip::staging),
            spare(SpareStrip::update), nullptr, 1);
      value = spare(SpareStrip::combined);
    }
    std::memcpy(element, value, step.element_bytes);
  }

  void spread(const StripStep& step, std::uint8_t* result, const std::uint8_t* values) const {
    const int width = cursor_.sweep_width();
    for (int row = 0; row < cursor_.rows(); ++row) {
      step.operation.kernel(result + (row * width * step.element_bytes),
                            values + (row * step.element_bytes), nullptr, nullptr, width);
    }
  }

  /// Takes the next 32 elements of every row at once. The identity stands in past a row's end.
  void absorb(const StripStep& step, std::uint8_t* sums, const std::uint8_t* data,
              const std::uint8_t* identity) const {
    const std::int64_t size = step.element_bytes;
    std::uint8_t* staged = spare(SpareStrip::staging);
    for (int first = 0; first < cursor_.width(); first += kReductionLanes) {
      const int count = std::min(kReductionLanes, cursor_.width() - first);
      if (count == kReductionLanes && cursor_.rows() == 1) {
        apply(step.operation, sums, sums, data + (first * size), nullptr, count);
        continue;
      }
      if (count < kReductionLanes) {
        std::memcpy(staged, identity, partials() * size);
      }
      for (int row = 0; row < cursor_.rows(); ++row) {
        std::memcpy(staged + (row * kReductionLanes * size),
                    data + (((row * cursor_.width()) + first) * size), count * size);
      }
      apply(step.operation, sums, sums, staged, nullptr, partials());
    }
  }

  void absorb_rows(const StripStep& step, std::uint8_t* sums, const std::uint8_t* data) const {
    for (int row = 0; row < cursor_.rows(); ++row) {
      step.operation.kernel(sums + (row * kReductionLanes * sizeof(float)),
                            data + (row * cursor_.width() * sizeof(float)), nullptr, nullptr,
                            cursor_.width());
    }
  }

  /// Shifts all rows at once: what crosses into a row lands in partials that are no longer read.
  void fold(const StripStep& step, std::uint8_t* result, std::uint8_t* sums) const {
    const std::int64_t size = step.element_bytes;
    std::uint8_t* staged = spare(SpareStrip::staging);
    for (int distance = kReductionLanes / 2; distance > 0; distance /= 2) {
      std::memcpy(staged, sums + (distance * size), (partials() - distance) * size);
      apply(step.operation, sums, sums, staged, nullptr, partials() - distance);
    }
    for (int row = 0; row < cursor_.rows(); ++row) {
      std::memcpy(result + (row * size), sums + (row * kReductionLanes * size), size);
    }
  }

  const StripProgram& program_;
  StripCursor cursor_;
  std::span<const std::uint8_t> vtcm_;
  std::uint8_t* strips_;
  PendingWrites& writes_;
  ScatteredBytes& scattered_;
};

double host_work(const VectorProgram& program, const command::VectorRun& run) {
  constexpr double kMultiplyAddsPerStep = 16;
  double work = kMultiplyAddsPerStep * static_cast<double>(program.steps.size());
  for (const std::int64_t extent : run.extent) {
    work *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  }
  return work;
}

}  // namespace

VectorDatapath::VectorDatapath(Workers* workers)
    : workers_(workers), strips_(workers != nullptr ? workers->threads() : 1) {}

void VectorDatapath::execute(const VectorProgram& program, const command::VectorRun& run,
                             std::span<const std::uint8_t> vtcm, PendingWrites& result) {
  result.clear();
  if (has_no_points(nest_extents(run, false))) {
    return;
  }
  const StripProgram translated = translate_to_strips(program, run);
  const int parts = workers_ != nullptr && !translated.scatters
                        ? workers_->tasks_for(host_work(program, run))
                        : 1;
  result.split(parts);
  run_tasks(workers_, parts, [&](int part, int thread) {
    StripInterpreter(translated, run, vtcm, strips_[thread], result.part(part), scattered_)
        .run(part, parts);
  });
  scattered_.move_to(result);
}

}  // namespace vnpu::hw
