#include "pool/backends/nvdec/survey.h"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <map>
#include <mutex>

#include "pool/backends/cuda/context.h"
#include "pool/backends/cuda/nvml.h"
#include "pool/backends/cuda/usage.h"
#include "pool/backends/nvdec/context.h"
#include "pool/backends/nvdec/survey_file.h"

namespace tidepool::nvdec {
namespace {

/// What the driver allocates for a process without listing it as that process's.
constexpr Bytes unlisted = mib(14);
constexpr Bytes agreement = mib(32);

struct Taken {
  Survey survey;
  /// Nothing else was allocating or freeing, as far as can be told.
  bool undisturbed = false;
};

bool agree(Bytes a, Bytes b) { return std::max(a, b) - std::min(a, b) <= agreement; }

/// A context is measured in two ways. The GPU's free memory also moves with other processes, and this
/// process's use also has any other contexts of its own.
Result<Taken> measure(const cuda::Gpu& gpu, const Result<Bytes>& free_before) {
  const auto context = cuda::create_context(gpu.ordinal.value_or(0));
  const auto fresh = context.and_then(cuda::usage_of);
  if (!fresh) {
    return fail(fresh.error());
  }
  const Result<Bytes> free_after = cuda::free_memory(gpu.uuid);
  cuda::OwnUsage own{*context};
  const std::optional<Bytes> own_fresh = own.read();
  const auto lean = drop_stacks(*context).and_then([&] { return cuda::usage_of(*context); });
  const std::optional<Bytes> own_lean = own.read();
  return lean.and_then([&](const cuda::Usage& /*read*/) { return capabilities_of(*context); })
      .map([&](std::vector<Capability> capabilities) {
        const Bytes fall = free_before && free_after ? *free_before - *free_after
                                                     : std::min(fresh->used(), survey_device_bytes);
        const Bytes cost = own_fresh.value_or(fall > Bytes{} ? fall : survey_device_bytes);
        const Bytes stacks = own_fresh && own_lean ? *own_fresh - *own_lean : lean->free - fresh->free;
        return Taken{
            {cost + unlisted, cost - stacks + unlisted, own_fresh.has_value(), std::move(capabilities)},
            agree(cost, fall)};
      });
}

Result<Taken> take(const cuda::Gpu& gpu) {
  const Result<Bytes> free_before = cuda::free_memory(gpu.uuid);
  return measure(gpu, free_before).map([&](Taken taken) {
    Survey& survey = taken.survey;
    // Where there was only the free memory to go by, it must be as it was now that the context is gone.
    if (!survey.usage_observable && free_before) {
      taken.undisturbed =
          taken.undisturbed && agree(*free_before, cuda::free_memory(gpu.uuid).value_or(Bytes{}));
    }
    // This process's use can only have been too much, and the fall in free memory too little as well.
    if (!taken.undisturbed && (!survey.usage_observable || survey.new_context > survey_device_bytes)) {
      survey.new_context = survey.context = survey_device_bytes;
    }
    return taken;
  });
}

}  // namespace

Result<Survey> survey(const cuda::Gpu& gpu) {
  static std::mutex mutex;
  static std::map<std::string, Survey> unshared;
  const std::scoped_lock lock{mutex};
  if (const auto known = unshared.find(gpu.uuid); known != unshared.end()) {
    return known->second;
  }
  const SurveyFile file{gpu.uuid};
  file.lock();
  if (auto kept = file.read()) {
    return std::move(*kept);
  }
  return take(gpu).map([&](const Taken& taken) {
    if (taken.undisturbed) {
      file.write(taken.survey);
    }
    if (!file.read()) {
      unshared.emplace(gpu.uuid, taken.survey);
    }
    return taken.survey;
  });
}

bool is_surveyed(const std::string& uuid) { return SurveyFile{uuid}.read().has_value(); }

std::string driver_version() {
  std::ifstream file{"/proc/driver/nvidia/version"};
  for (std::string word; file >> word;) {
    if (std::isdigit(static_cast<unsigned char>(word.front())) != 0 && word.find('.') != std::string::npos) {
      return word;
    }
  }
  return {};
}

}  // namespace tidepool::nvdec
