#include "compiler/backend/placement/milp.hpp"

#include <fmt/core.h>
#include <interfaces/highs_c_api.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

using HighsHandle = std::unique_ptr<void, decltype(&Highs_destroy)>;

/// What the solver's rounding may have added to its bound.
constexpr double kBoundTolerance = 1e-4;

void require_accepted(HighsInt status, const char* what) {
  if (status == kHighsStatusError) {
    throw InternalError(fmt::format("HiGHS {} refused {}", Highs_version(), what));
  }
}

HighsHandle make_solver(int most_nodes) {
  HighsHandle highs(Highs_create(), Highs_destroy);
  // The heuristics that solve further MILPs have no limit on their work, and we bring a start.
  for (const char* name :
       {"output_flag", "mip_allow_restart", "mip_detect_symmetry", "mip_heuristic_run_rins",
        "mip_heuristic_run_rens", "mip_heuristic_run_root_reduced_cost",
        "mip_heuristic_run_feasibility_jump", "mip_allow_cut_separation_at_nodes"}) {
    require_accepted(Highs_setBoolOptionValue(highs.get(), name, 0), name);
  }
  for (const auto& [name, value] : {std::pair("threads", 1),
                                    {"random_seed", 0},
                                    {"mip_max_nodes", most_nodes},
                                    {"mip_pscost_minreliable", 0}}) {
    require_accepted(Highs_setIntOptionValue(highs.get(), name, value), name);
  }
  require_accepted(Highs_setDoubleOptionValue(highs.get(), "mip_rel_gap", 0), "mip_rel_gap");
  return highs;
}

void pass_problem(void* highs, const Milp& milp) {
  std::vector<double> costs;
  std::vector<double> uppers;
  std::vector<double> start;
  std::vector<HighsInt> kinds;
  for (const Milp::Column& column : milp.columns) {
    costs.push_back(static_cast<double>(column.cost));
    uppers.push_back(static_cast<double>(column.upper));
    start.push_back(static_cast<double>(column.start));
    kinds.push_back(column.is_relaxed ? kHighsVarTypeContinuous : kHighsVarTypeInteger);
  }
  std::vector<double> row_uppers;
  std::vector<HighsInt> row_starts;
  std::vector<HighsInt> indices;
  std::vector<double> factors;
  for (const Milp::Row& row : milp.rows) {
    row_uppers.push_back(static_cast<double>(row.upper));
    row_starts.push_back(static_cast<HighsInt>(indices.size()));
    for (const Milp::Term& term : row.terms) {
      indices.push_back(term.column);
      factors.push_back(static_cast<double>(term.factor));
    }
  }
  const std::vector<double> lowers(costs.size());
  const std::vector<double> row_lowers(row_uppers.size(), -Highs_getInfinity(highs));
  require_accepted(
      Highs_passMip(highs, static_cast<HighsInt>(costs.size()),
                    static_cast<HighsInt>(row_uppers.size()), static_cast<HighsInt>(indices.size()),
                    kHighsMatrixFormatRowwise, kHighsObjSenseMinimize,
                    static_cast<double>(milp.offset), costs.data(), lowers.data(), uppers.data(),
                    row_lowers.data(), row_uppers.data(), row_starts.data(), indices.data(),
                    factors.data(), kinds.data()),
      "a problem");
  require_accepted(Highs_setSolution(highs, start.data(), nullptr, nullptr, nullptr), "a start");
}

bool is_feasible(const Milp& milp, const std::vector<std::int64_t>& values) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index] < 0 || values[index] > milp.columns[index].upper) {
      return false;
    }
  }
  return std::ranges::all_of(milp.rows, [&](const Milp::Row& row) {
    std::int64_t sum = 0;
    for (const Milp::Term& term : row.terms) {
      sum += term.factor * values[term.column];
    }
    return sum <= row.upper;
  });
}

std::int64_t objective(const Milp& milp, const std::vector<std::int64_t>& values) {
  std::int64_t sum = milp.offset;
  for (std::size_t index = 0; index < values.size(); ++index) {
    sum += milp.columns[index].cost * values[index];
  }
  return sum;
}

}  // namespace

int Milp::add(Column column) {
  columns.push_back(std::move(column));
  return static_cast<int>(columns.size()) - 1;
}

MilpSolution solve_milp(const Milp& milp, int most_nodes, const MpsSink& dump) {
  if (dump) {
    dump(to_mps(milp));
  }
  MilpSolution solution{.least_objective = milp.offset};
  for (const Milp::Column& column : milp.columns) {
    solution.values.push_back(column.start);
    solution.least_objective += std::min<std::int64_t>(column.cost, 0) * column.upper;
  }
  if (!is_feasible(milp, solution.values)) {
    throw InternalError(fmt::format("the start of the MILP '{}' is not feasible", milp.name));
  }
  if (objective(milp, solution.values) == solution.least_objective) {
    return solution;
  }
  const HighsHandle highs = make_solver(most_nodes);
  pass_problem(highs.get(), milp);
  if (Highs_run(highs.get()) == kHighsStatusError) {
    return solution;
  }

  std::vector<double> reals(milp.columns.size());
  Highs_getSolution(highs.get(), reals.data(), nullptr, nullptr, nullptr);
  std::vector<std::int64_t> values(reals.size());
  std::ranges::transform(reals, values.begin(), [](double real) { return std::llround(real); });
  if (is_feasible(milp, values) && objective(milp, values) < objective(milp, solution.values)) {
    solution.values = std::move(values);
  }
  double bound = 0;
  require_accepted(Highs_getDoubleInfoValue(highs.get(), "mip_dual_bound", &bound), "a query");
  if (std::isfinite(bound)) {
    solution.least_objective =
        std::clamp<std::int64_t>(std::llround(std::ceil(bound - kBoundTolerance)),
                                 solution.least_objective, objective(milp, solution.values));
  }
  return solution;
}

std::string to_mps(const Milp& milp) {
  std::string rows;
  std::string limits;
  std::vector<std::string> entries(milp.columns.size());
  for (std::size_t index = 0; index < milp.rows.size(); ++index) {
    rows += fmt::format(" L r{}\n", index);
    limits += fmt::format("    rhs r{} {}\n", index, milp.rows[index].upper);
    for (const Milp::Term& term : milp.rows[index].terms) {
      entries[term.column] +=
          fmt::format("    {} r{} {}\n", milp.columns[term.column].name, index, term.factor);
    }
  }
  std::string columns;
  std::string bounds;
  bool is_marked = false;  // as integers
  const auto marker = [](bool begins) {
    return begins ? "    begin 'MARKER' 'INTORG'\n" : "    end 'MARKER' 'INTEND'\n";
  };
  for (std::size_t index = 0; index < milp.columns.size(); ++index) {
    const Milp::Column& column = milp.columns[index];
    if (is_marked == column.is_relaxed) {
      is_marked = !is_marked;
      columns += marker(is_marked);
    }
    columns += fmt::format("    {} moved {}\n{}", column.name, column.cost, entries[index]);
    bounds += fmt::format(" UP bound {} {}\n", column.name, column.upper);
  }
  // MPS gives the objective's constant with its sign reversed.
  return fmt::format(
      "NAME {}\nROWS\n N moved\n{}COLUMNS\n{}{}RHS\n    rhs moved {}\n{}BOUNDS\n{}ENDATA\n",
      milp.name, rows, columns, is_marked ? marker(false) : "", -milp.offset, limits, bounds);
}

}  // namespace vnpu::compiler
