#include "service/pipeline/storage/conflicts.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <strings.h>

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
    const std::optional<SeriesNames> series = SeriesNames::of(output);
    const fs::path path = series ? fs::path{series->pattern()} : output.path;
    const ObjectName object = Location{path}.object();
    outputs.push_back(object != ObjectName{} ? fs::path{object.url()} : resolve(path));
  }
  return outputs;
}

bool is_picture_path(const fs::path& path) {
  constexpr std::array extensions{".jpg", ".jpeg", ".png", ".webp", ".gif"};
  return std::ranges::any_of(extensions, [own = path.extension()](const char* known) {
    return ::strcasecmp(own.c_str(), known) == 0;
  });
}

/// No canonical path starts like this, so a claim is never taken for a file.
constexpr std::string_view claim_prefix = "//";

std::string pattern_claim(const SeriesNames& series) { return std::string{claim_prefix} + series.pattern(); }

/// The same for all the pictures in a folder whose names differ only in their numbers.
std::string shape_claim(const fs::path& picture) {
  std::string name = picture.filename();
  std::ranges::replace_if(name, [](char letter) { return letter >= '0' && letter <= '9'; }, '#');
  name.erase(std::ranges::unique(name, [](char a, char b) { return a == '#' && b == '#'; }).begin(),
             name.end());
  return std::string{claim_prefix} + (picture.parent_path() / name).native();
}

/// Whether `a` is a series, and one of its names is `b`, a name of `b`, or a folder on the way to `b`.
bool series_reaches(const fs::path& a, const fs::path& b) {
  const std::optional<SeriesNames> series = series_at(a);
  if (!series) {
    return false;
  }
  const auto has = [&](std::string_view path) {
    return series->number_in(path.substr(0, path.find('/', series->prefix.size()))).has_value();
  };
  const std::optional<SeriesNames> other = series_at(b);
  // Numbers of different widths are written alike once they need no padding.
  return has(b.native()) || (other && (has(other->name(1)) || has(other->name(most_series_pictures))));
}

}  // namespace

std::optional<SeriesNames> series_at(const fs::path& path) {
  return is_picture_path(path) ? SeriesNames::parse(path.native()) : std::nullopt;
}

std::vector<fs::path> resolved_outputs(const Job& job, const fs::path& from) {
  return canonical_outputs(
      job, [&](const fs::path& path) { return follow_links(from, path.parent_path()) / path.filename(); });
}

std::vector<fs::path> normalized_outputs(const Job& job) {
  return canonical_outputs(job, [](const fs::path& path) { return path.lexically_normal(); });
}

bool clash(const fs::path& a, const fs::path& b) {
  const auto [shorter, longer] = std::minmax(a.native(), b.native());
  return (longer.starts_with(shorter) &&
          (longer.size() == shorter.size() || longer[shorter.size()] == '/')) ||
         series_reaches(a, b) || series_reaches(b, a);
}

std::vector<std::string> picture_claims(const fs::path& path) {
  if (!is_picture_path(path)) {
    return {};
  }
  std::vector<std::string> claims{shape_claim(path)};
  std::ranges::transform(SeriesNames::all_with(path.native()), std::back_inserter(claims), pattern_claim);
  return claims;
}

std::vector<SeriesClaim> series_claims(const fs::path& output) {
  std::vector<SeriesClaim> claims;
  const auto add_picture = [&](const fs::path& picture) {
    for (std::string& text : picture_claims(picture)) {
      claims.push_back({std::move(text)});
    }
  };
  const std::optional<SeriesNames> series = series_at(output);
  if (!series) {
    add_picture(output);
    return claims;
  }
  add_picture(series->name(1));
  add_picture(series->name(most_series_pictures));
  const std::string pattern = pattern_claim(*series);
  const bool pictures_claim_it = std::ranges::count(claims, pattern, &SeriesClaim::text) > 0;
  claims.push_back({pictures_claim_it ? pattern : shape_claim(series->name(1)), true});
  return claims;
}

Result<> check_distinct(std::span<const fs::path> outputs) {
  for (std::size_t later = 0; later < outputs.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (clash(outputs[earlier], outputs[later])) {
        const char* how = outputs[earlier] == outputs[later] ? "are the same file"
                          : outputs[earlier].parent_path() == outputs[later].parent_path()
                              ? "can be the same file, since one is a series of numbered pictures"
                              : "cannot both be files, since one is in the other";
        return fail(errc::invalid_job, fmt::format("outputs {} and {} {}", earlier, later, how),
                    output_field("path", later));
      }
    }
  }
  return {};
}

}  // namespace tidepool::pipeline
