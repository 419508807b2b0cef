#include "service/pipeline/backends/gpu_family.h"

#include <algorithm>

#include <fmt/format.h>

#include "build_features.h"
#if TIDEPOOL_HAS_CUDA
#include "service/pipeline/backends/nvidia/nvidia.h"
#endif
#if TIDEPOOL_HAS_VA
#include "service/pipeline/backends/vaapi/family.h"
#endif

namespace tidepool::pipeline {
namespace {

template <class Test>
const GpuFamily* family_that(const Test& test) {
  const auto families = gpu_families();
  const auto found = std::ranges::find_if(families, test);
  return found == families.end() ? nullptr : *found;
}

}  // namespace

std::span<const GpuFamily* const> gpu_families() {
  static const std::vector<const GpuFamily*> families{
#if TIDEPOOL_HAS_VA
      &vaapi_family(),
#endif
#if TIDEPOOL_HAS_CUDA
      &nvidia::family(),
#endif
  };
  return families;
}

const GpuFamily* family_with(Engine engine) {
  return family_that([&](const GpuFamily* family) { return family->has(engine); });
}

const GpuFamily* family_naming(const std::string& device) {
  return family_that([&](const GpuFamily* family) { return family->names(device); });
}

std::string not_built(Engine engine) {
  return fmt::format("this build of Tidepool has no {} engine, which needs the build option -D{}=enabled",
                     name_of(engine), engine == Engine::nvidia ? "cuda" : name_of(engine));
}

}  // namespace tidepool::pipeline
