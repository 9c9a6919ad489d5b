#include "compiler/search/drafter.hpp"

#include <algorithm>
#include <utility>

namespace vnpu::compiler {

Drafter::Expected::Expected(Drafter& drafter, Proposal expected)
    : proposal(std::move(expected)),
      plan(drafter.options_.helpers, [this, &drafter] { return drafter.follow(proposal); }) {}

void Drafter::expect(const std::vector<Proposal>& proposals) {
  while (!expected_.empty()) {
    expected_.pop_back();  // from the end, or a helper would move on to one that is about to go
  }
  for (const Proposal& proposal : proposals) {
    if (find_expected(proposal) == expected_.end()) {
      expected_.emplace_back(*this, proposal);
    }
  }
}

std::optional<Plan> Drafter::plan(const Proposal& proposal) {
  return reporting_failure(options_, proposal.choices, [&] {
    const auto expected = find_expected(proposal);
    if (expected == expected_.end()) {
      return follow(proposal);
    }
    std::optional<Plan> found = expected->plan.get();
    expected_.erase(expected);
    return found;
  });
}

Plan Drafter::plan(const Choices& choices, BuildResult draft) {
  return reporting_failure(options_, choices, [&] { return complete(choices, std::move(draft)); });
}

void Drafter::expect_milp(const Plan& greedy) {
  const auto solve = [this, start = greedy.draft.placed,
                      placement = greedy.choices.placement_options()] {
    return PlacedProblem{
        start->problem, improve_by_milp(start->problem, target_.vtcm, placement, start->placement)};
  };
  milps_.try_emplace(greedy.draft.placed, options_.helpers, solve);
}

std::shared_ptr<const PlacedProblem> Drafter::place_by_milp(const Plan& greedy) {
  expect_milp(greedy);
  return reporting_failure(options_, greedy.choices, [&] {
    return std::make_shared<const PlacedProblem>(milps_.at(greedy.draft.placed).get());
  });
}

BuildResult Drafter::build(const Choices& choices, BuildOptions building, BuildResult draft) {
  return reporting_failure(options_, choices,
                           [&] { return extend(choices, std::move(building), std::move(draft)); });
}

BuildResult Drafter::extend(const Choices& choices, BuildOptions building, BuildResult draft) {
  building.is_draft = true;
  building.tilings = &tilings_;
  return resume_build(std::move(draft), graph_, choices, target_, building);
}

Plan Drafter::complete(const Choices& choices, BuildResult draft) {
  Plan whole{choices, extend(choices, {}, std::move(draft))};
  whole.estimate = estimate(whole.draft.program, target_);
  return whole;
}

std::optional<Plan> Drafter::follow(const Proposal& proposal) {
  BuildResult draft = extend(proposal.choices, {.last_stage = Stage::lower}, {});
  if (proposal.takes_effect != nullptr && !proposal.takes_effect(draft)) {
    return std::nullopt;
  }
  return complete(proposal.choices, std::move(draft));
}

std::list<Drafter::Expected>::iterator Drafter::find_expected(const Proposal& proposal) {
  // BandGroup's == ignores saves_spills. The report counts it, so it is compared too.
  return std::ranges::find_if(expected_, [&](const Expected& each) {
    return each.proposal.takes_effect == proposal.takes_effect &&
           each.proposal.choices == proposal.choices &&
           std::ranges::equal(each.proposal.choices.bands, proposal.choices.bands, {},
                              &BandGroup::saves_spills, &BandGroup::saves_spills);
  });
}

}  // namespace vnpu::compiler
