#include "service/pipeline/storage/conflicts.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/root.h"

namespace tidepool::pipeline {
namespace {

namespace fs = std::filesystem;

template <class Resolve>
std::vector<fs::path> canonical_outputs(const Job& job, const Resolve& resolve) {
  std::vector<fs::path> outputs;
  outputs.reserve(job.outputs.size());
  for (const Output& output : job.outputs) {
    const ObjectName object = Location{output.path}.object();
    outputs.push_back(object != ObjectName{} ? fs::path{object.url()} : resolve(output.path));
  }
  return outputs;
}

}  // namespace

std::vector<fs::path> resolved_outputs(const Job& job, const fs::path& from) {
  return canonical_outputs(
      job, [&](const fs::path& path) { return follow_links(from, path.parent_path()) / path.filename(); });
}

std::vector<fs::path> normalized_outputs(const Job& job) {
  return canonical_outputs(job, [](const fs::path& path) { return path.lexically_normal(); });
}

bool clash(const fs::path& a, const fs::path& b) {
  const auto [shorter, longer] = std::minmax(a.native(), b.native());
  return longer.starts_with(shorter) && (longer.size() == shorter.size() || longer[shorter.size()] == '/');
}

Result<> check_distinct(std::span<const fs::path> outputs) {
  for (std::size_t later = 0; later < outputs.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (clash(outputs[earlier], outputs[later])) {
        const char* how = outputs[earlier] == outputs[later]
                              ? "are the same file"
                              : "cannot both be files, since one is in the other";
        return fail(errc::invalid_job, fmt::format("outputs {} and {} {}", earlier, later, how),
                    output_field("path", later));
      }
    }
  }
  return {};
}

}  // namespace tidepool::pipeline
