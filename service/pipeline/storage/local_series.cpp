#include "service/pipeline/storage/local_series.h"

#include <cerrno>
#include <cstdio>

#include <unistd.h>

#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {

bool LocalSeries::is_own(const UniqueFd& folder, std::uint32_t number) const {
  const std::optional<FileIdentity> found = identify(folder, to_->series->name(number));
  return found && found->modified_ns == entry_->file.modified_ns;
}

bool LocalSeries::has_any_name(const UniqueFd& folder) const {
  bool found = false;
  list_folder(folder, [&](const char* name) { found = found || to_->series->number_in(name); });
  return found;
}

Result<> LocalSeries::check_vacant(const UniqueFd& folder) const {
  for (std::uint32_t number = 2; number <= entry_->pictures; ++number) {
    if (identify(folder, to_->series->name(number)) && !is_own(folder, number)) {
      return fail(to_->picture(number).error(EEXIST));
    }
  }
  return {};
}

Result<> LocalSeries::commit(const UniqueFd& staged, const UniqueFd& folder) const {
  for (std::uint32_t number = 2; number <= entry_->pictures; ++number) {
    const std::string temp = staged_name(number);
    const std::string name = to_->series->name(number);
    const bool moved = to_->overwrite
                           ? ::renameat(staged.get(), temp.c_str(), folder.get(), name.c_str()) == 0
                           : rename_without_replacing(staged, temp, folder, name);
    // Another process may have moved it, earlier or just now.
    if (const int cause = staged ? errno : ENOENT; !moved && !is_own(folder, number)) {
      return fail(to_->picture(number).error(cause));
    }
    note_file_movement();
  }
  return {};
}

void LocalSeries::roll_back(const UniqueFd& folder) const {
  for (std::uint32_t number = entry_->pictures; number > 1; --number) {
    if (is_own(folder, number)) {
      ::unlinkat(folder.get(), to_->series->name(number).c_str(), 0);
    }
  }
}

void LocalSeries::remove_stale(const UniqueFd& folder) const {
  std::uint32_t last = entry_->pictures;
  while (last < most_series_pictures && identify(folder, to_->series->name(last + 1))) {
    ++last;
  }
  // Going backwards leaves no gap, so a recovery finds the rest if this process is killed.
  for (; last > entry_->pictures; --last) {
    ::unlinkat(folder.get(), to_->series->name(last).c_str(), 0);
  }
}

}  // namespace tidepool::pipeline
