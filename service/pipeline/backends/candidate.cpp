#include "service/pipeline/backends/candidate.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

namespace tidepool::pipeline {

Bytes EngineCandidate::bytes() const {
  const auto plan =
      chain.and_then([](const VideoChain& made) { return plan_of(made.pools, made.overheads); });
  Bytes sum = plan ? Bytes{} : Bytes::overflow();
  for (const Term& term : plan ? plan->terms : std::vector<Term>{}) {
    sum += term.bytes;
  }
  return sum;
}

std::string EngineCandidate::summary() const {
  return chain ? fmt::format("{} needs {}{}", name, to_string(bytes()),
                             chain->copies_slowly ? " and copies frames slowly" : "")
               : fmt::format("not {}, since {}", name, chain.error().message);
}

void move_best_to_front(std::span<EngineCandidate> candidates, std::size_t spread) {
  const auto rank = [](const EngineCandidate& candidate) {
    return std::tuple{!candidate.chain, candidate.chain && candidate.chain->copies_slowly, candidate.bytes()};
  };
  const auto best = std::ranges::min_element(candidates, {}, rank);
  if (best == candidates.end() || !best->chain) {
    return;
  }
  std::vector<EngineCandidate*> equals;
  for (EngineCandidate& candidate : candidates) {
    if (candidate.engine == best->engine && rank(candidate) == rank(*best)) {
      equals.push_back(&candidate);
    }
  }
  std::swap(candidates.front(), *equals[spread % equals.size()]);
}

}  // namespace tidepool::pipeline
