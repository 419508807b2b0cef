#include "service/pipeline/backends/engine_choice.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "service/pipeline/backends/chain_builder.h"
#include "service/pipeline/backends/filters/cpu_filters.h"
#include "service/pipeline/backends/gpu_backend.h"
#include "service/pipeline/backends/gpu_vendor.h"
#include "service/pipeline/backends/software/software.h"

namespace tidepool::pipeline {
namespace {

/// The memory that a candidate needs on the host and the GPU together.
Bytes bytes_needed(const EngineCandidate& candidate) {
  const auto plan =
      candidate.chain.and_then([](const VideoChain& made) { return plan_of(made.pools, made.overheads); });
  Bytes sum = plan ? Bytes{} : Bytes::overflow();
  for (const Term& term : plan ? plan->terms : std::vector<Term>{}) {
    sum += term.bytes;
  }
  return sum;
}

/// Makes each element once, which shows whether it is installed and accepts its properties.
Result<VideoChain> checked(const VideoRequest& request, const VideoChain& chain) {
  for (const ElementSpec& spec : chain.decode_chain) {
    if (const auto made = make_element(spec); !made) {
      return fail(made.error());
    }
  }
  for (std::size_t index = 0; index < chain.branches.size(); ++index) {
    for (const ElementSpec& spec : chain.branches[index].chain) {
      if (const auto made = make_element(spec); !made) {
        return fail(request.renditions[index].place.locate(made.error()));
      }
    }
  }
  return chain;
}

/// Checks the candidates, and puts the best one first.
std::vector<EngineCandidate> ranked(std::vector<EngineCandidate> candidates, const VideoRequest& request) {
  for (EngineCandidate& candidate : candidates) {
    candidate.chain =
        candidate.chain.and_then([&](const VideoChain& made) { return checked(request, made); });
  }
  move_best_to_front(candidates, request.spread);
  return candidates;
}

bool makes_only_pictures(const VideoRequest& request) {
  return std::ranges::all_of(request.renditions, [](const Rendition& one) { return one.images.has_value(); });
}

std::vector<EngineCandidate> in_software(const VideoRequest& request) {
  const software::SoftwareDecoder decoder;
  const CpuFilters filters;
  const software::SoftwareEncoder encoder{/*cpu_decodes=*/true};
  const char* merit = makes_only_pictures(request) ? "the job encodes only pictures, which is the CPU's work"
                      : gpu_backends().empty()     ? "this build has no engine for a GPU"
                                                   : "no GPU honours the job";
  return ranked(
      {{Engine::software, "software", build_chain(request, {{&decoder}, {&filters}, encoder}), merit}},
      request);
}

/// Asks each GPU back end in turn, and then software, until one honours the request. The candidates of the
/// last one asked come first.
std::vector<EngineCandidate> anywhere(const VideoRequest& request) {
  std::vector<EngineCandidate> all;
  for (const GpuBackend* backend : gpu_backends()) {
    const auto more = ranked(backend->candidates(Engine::automatic, {}, request), request);
    all.insert(all.begin(), more.begin(), more.end());
    if (!all.empty() && all.front().chain) {
      return all;
    }
  }
  all.insert(all.begin(), in_software(request).front());
  return all;
}

std::string not_built(const EngineBuildOption& missing) {
  return fmt::format("this build of Tidepool has no {} engine, which needs the build option -D{}=enabled",
                     name_of(missing.engine), missing.option);
}

Error missing_engine(Engine wanted) {
  std::string message;
  for (const GpuVendor* vendor : gpu_vendors()) {
    for (const EngineBuildOption& known : vendor->engines) {
      message += known.engine == wanted ? not_built(known) : "";
    }
  }
  return fail(errc::engine_unavailable, message, "/engine").value();
}

/// No back end recognises the name. It may belong to one that this build lacks, so the message lists those.
Error unknown_device(const std::string& device) {
  std::string message = fmt::format("'{}' is not a GPU here", device);
  for (const GpuVendor* vendor : gpu_vendors()) {
    const EngineBuildOption& basic = vendor->engines.front();
    message += backend_for_engine(basic.engine) == nullptr ? "; " + not_built(basic) : "";
  }
  return fail(errc::device_unavailable, message + ". `tidepool devices` lists the GPUs", "/device").value();
}

/// The list is never empty, and its best candidate comes first.
Result<std::vector<EngineCandidate>> candidates_for(Engine wanted, const std::string& device,
                                                    const VideoRequest& request) {
  if (wanted == Engine::software) {
    return in_software(request);
  }
  const bool automatic = wanted == Engine::automatic;
  if (automatic && device.empty()) {
    return makes_only_pictures(request) ? in_software(request) : anywhere(request);
  }
  const GpuBackend* backend = automatic ? backend_for_device(device) : backend_for_engine(wanted);
  if (backend == nullptr) {
    return fail(automatic ? unknown_device(device) : missing_engine(wanted));
  }
  return ranked(backend->candidates(wanted, device, request), request);
}

std::string why_chosen(const EngineCandidate& best, Engine wanted) {
  const std::string reason =
      wanted != Engine::automatic ? "the job asks for it"
      : !best.merit.empty()
          ? best.merit
          : fmt::format("it is the leanest that honours the job, at {}", to_string(bytes_needed(best)));
  return best.chain->remark.empty() ? reason : reason + "; " + best.chain->remark;
}

std::string why_not_chosen(const EngineCandidate& other) {
  return other.chain ? fmt::format("{} needs {}{}", other.name, to_string(bytes_needed(other)),
                                   other.chain->copies_slowly ? " and copies frames slowly" : "")
                     : fmt::format("not {}, since {}", other.name, other.chain.error().message);
}

}  // namespace

void move_best_to_front(std::span<EngineCandidate> candidates, std::size_t spread) {
  const auto rank = [](const EngineCandidate& candidate) {
    return std::tuple{!candidate.chain, candidate.chain && candidate.chain->copies_slowly,
                      bytes_needed(candidate)};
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

Result<EngineChoice> choose_engine(Engine wanted, const std::string& device, const VideoRequest& request) {
  auto candidates = candidates_for(wanted, device, request);
  if (!candidates) {
    return fail(candidates.error());
  }
  std::string others;
  for (const EngineCandidate& other : std::span{*candidates}.subspan(1)) {
    others += "; " + why_not_chosen(other);
  }
  EngineCandidate& best = candidates->front();
  if (!best.chain) {
    best.chain.error().message += others;
    return fail(std::move(best.chain.error()));
  }
  return EngineChoice{best.engine, why_chosen(best, wanted) + others, std::move(*best.chain)};
}

}  // namespace tidepool::pipeline
