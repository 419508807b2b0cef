#include "service/pipeline/storage/places.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/storage/address.h"
#include "service/pipeline/storage/root.h"

namespace tidepool::pipeline {
namespace {

namespace fs = std::filesystem;

template <class Locate>
std::vector<fs::path> places_by(const Job& job, const Locate& locate) {
  std::vector<fs::path> places;
  places.reserve(job.outputs.size());
  for (const Output& output : job.outputs) {
    const Result<ObjectName> object = ObjectName::parse(output.path);
    places.push_back(object ? fs::path{object->address()} : locate(output.path));
  }
  return places;
}

}  // namespace

std::vector<fs::path> places_of(const Job& job, const fs::path& from) {
  return places_by(
      job, [&](const fs::path& path) { return follow_links(from, path.parent_path()) / path.filename(); });
}

std::vector<fs::path> places_as_written(const Job& job) {
  return places_by(job, [](const fs::path& path) { return path.lexically_normal(); });
}

bool clash(const fs::path& a, const fs::path& b) {
  const auto [shorter, longer] = std::minmax(a.native(), b.native());
  return longer.starts_with(shorter) && (longer.size() == shorter.size() || longer[shorter.size()] == '/');
}

Result<> check_distinct(std::span<const fs::path> places) {
  for (std::size_t later = 0; later < places.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (clash(places[earlier], places[later])) {
        const char* how = places[earlier] == places[later]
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
