#include "service/pipeline/backends/candidate.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

namespace tidepool::pipeline {

Bytes Candidate::bytes() const {
  const auto plan =
      design.and_then([](const VideoDesign& made) { return plan_of(made.pools, made.overheads); });
  Bytes sum = plan ? Bytes{} : Bytes::overflow();
  for (const Term& term : plan ? plan->terms : std::vector<Term>{}) {
    sum += term.bytes;
  }
  return sum;
}

std::string Candidate::verdict() const {
  return design ? fmt::format("{} needs {}{}", name, to_string(bytes()),
                              design->copies_slowly ? " and copies frames slowly" : "")
                : fmt::format("not {}, since {}", name, design.error().message);
}

void lead_with_best(std::span<Candidate> candidates, std::size_t spread) {
  const auto rank = [](const Candidate& candidate) {
    return std::tuple{!candidate.design, candidate.design && candidate.design->copies_slowly,
                      candidate.bytes()};
  };
  const auto best = std::ranges::min_element(candidates, {}, rank);
  if (best == candidates.end() || !best->design) {
    return;
  }
  std::vector<Candidate*> equals;
  for (Candidate& candidate : candidates) {
    if (candidate.engine == best->engine && rank(candidate) == rank(*best)) {
      equals.push_back(&candidate);
    }
  }
  std::swap(candidates.front(), *equals[spread % equals.size()]);
}

}  // namespace tidepool::pipeline
