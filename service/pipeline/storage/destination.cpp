#include "service/pipeline/storage/destination.h"

#include <array>
#include <cerrno>
#include <random>

#include <fcntl.h>
#include <fmt/format.h>
#include <strings.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/storage/folder.h"

namespace tidepool::pipeline {
namespace {

/// Sixteen digits, whatever the id holds. FNV-1a, since another build must come to the same.
std::string digits_of(const std::string& job_id) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : job_id) {
    hash = (hash ^ byte) * 0x100000001b3;
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace

std::string random_digits() { return fmt::format("{:08x}", std::random_device{}()); }

std::vector<Destination> Destination::all_of(const Job& job, const Root& root, const std::string& job_id) {
  const std::string digits = job_id.empty() ? random_digits() + random_digits() : digits_of(job_id);
  std::vector<Destination> all;
  all.reserve(job.outputs.size());
  for (const Output& output : job.outputs) {
    all.push_back({root, output, fmt::format(".tidepool-{}-{}", digits, all.size())});
  }
  return all;
}

std::string Destination::hidden_name(Part part) const {
  constexpr std::array endings{".part", "-segments.part", "-scratch.part"};
  return stem_ + endings.at(static_cast<std::size_t>(part));
}

Parcel Destination::parcel() const {
  const ObjectName name = ObjectName::parse(path_).value_or(ObjectName{});
  return {name, overwrite_, digits_of(stem_), name.beside(hidden_name(Part::file)), is_ladder()};
}

bool Destination::is_ladder() const { return ::strcasecmp(path_.extension().c_str(), ".m3u8") == 0; }

std::string Destination::ladder_suffix() const { return digits_of(stem_).substr(8); }

Result<hls::FolderHistory> Destination::folder_history(const std::stop_token& stop) const {
  if (remote() == nullptr) {
    return hls::FolderHistory::of_file(folder(), name());
  }
  return remote()->look(parcel(), stop).map([&](const std::optional<Remote::Found>& found) {
    return hls::FolderHistory{found ? found->start : "", name()};
  });
}

Result<Root::Reach> Destination::reach(const Root::Visit& visit) const {
  if (remote() != nullptr) {
    UniqueFd scratch{::open(remote()->scratch_folder().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    return scratch ? Result<Root::Reach>{Root::Reach{std::move(scratch)}} : fail(error(errno));
  }
  return root_.reach(path_.parent_path(), visit).map_error([&](int cause) { return error(cause); });
}

UniqueFd Destination::folder() const {
  Result<Root::Reach> reached = reach();
  return reached && reached->whole ? std::move(reached->folder) : UniqueFd{};
}

void Destination::visit_folders(const std::function<void(const UniqueFd&)>& visit) const {
  const Result<Root::Reach> reached = reach([&](const UniqueFd& above, const std::string& /*next*/) {
    visit(above);
    return 0;
  });
  if (reached && reached->whole) {
    visit(reached->folder);
  }
}

UniqueFd Destination::find(Part part) const {
  UniqueFd found;
  visit_folders([&](const UniqueFd& candidate) {
    if (identify(candidate, hidden_name(part))) {
      found = UniqueFd{::fcntl(candidate.get(), F_DUPFD_CLOEXEC, 0)};
    }
  });
  return found;
}

void Destination::sweep() const {
  for (const Part part : {Part::file, Part::segments, Part::scratch}) {
    visit_folders([&](const UniqueFd& candidate) { remove_entry(candidate, hidden_name(part)); });
  }
}

Error Destination::error(int cause) const {
  if (cause == leaves_root) {
    return outside_error(path_, output_field("path"));
  }
  if (cause == EEXIST) {
    return fail(errc::output_exists, fmt::format("'{}' {}", shown_path(), existing_output_advice),
                output_field("path"))
        .value();
  }
  const char* place = cause == EACCES || cause == EROFS ? " in its folder" : "";
  return fail(cause == ENOSPC || cause == EDQUOT ? errc::disk_full : errc::output_unwritable,
              fmt::format("cannot write '{}'{}: {}", shown_path(),
                          remote() != nullptr ? " in the scratch folder" : place,
                          std::generic_category().message(cause)),
              output_field("path"))
      .value();
}

}  // namespace tidepool::pipeline
