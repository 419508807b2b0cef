#include "service/pipeline/storage/local_output.h"

#include <fcntl.h>

#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {

Result<Root::NearestFolder> LocalOutput::reach(const Root::Visit& visit) const {
  return root_->reach(to_->location.text().parent_path(), visit).map_error([&](int cause) {
    return to_->error(cause);
  });
}

UniqueFd LocalOutput::folder() const {
  Result<Root::NearestFolder> reached = reach();
  return reached && reached->is_target ? std::move(reached->folder) : UniqueFd{};
}

void LocalOutput::visit_folders(const std::function<void(const UniqueFd&)>& visit) const {
  const Result<Root::NearestFolder> reached = reach([&](const UniqueFd& above, const std::string& /*next*/) {
    visit(above);
    return 0;
  });
  if (reached && reached->is_target) {
    visit(reached->folder);
  }
}

UniqueFd LocalOutput::find(Destination::TempPart part) const {
  UniqueFd found;
  visit_folders([&](const UniqueFd& candidate) {
    if (identify(candidate, to_->temp_name(part))) {
      found = UniqueFd{::fcntl(candidate.get(), F_DUPFD_CLOEXEC, 0)};
    }
  });
  return found;
}

void LocalOutput::remove_temp_parts() const {
  using enum Destination::TempPart;
  for (const Destination::TempPart part : {file, segments, scratch}) {
    visit_folders([&](const UniqueFd& candidate) { remove_entry(candidate, to_->temp_name(part)); });
  }
}

FolderHistory LocalOutput::history() const {
  const UniqueFd manifest{
      ::openat(folder().get(), to_->name().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  return to_->package->history_in(read_at(manifest, {}, kib(64).count()), to_->name());
}

}  // namespace tidepool::pipeline
