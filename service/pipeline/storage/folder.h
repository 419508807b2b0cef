#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "pool/unique_fd.h"

// Operations on one name in an open folder. None of them follows a symbolic link.
namespace tidepool::pipeline {

/// Distinguishes a file from any other that has or had its name. It survives a rename and a restart of the
/// machine.
struct FileIdentity {
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;

  bool operator==(const FileIdentity&) const = default;
};

/// Empty when nothing has that name. An empty name stands for the descriptor's own file.
[[nodiscard]] std::optional<FileIdentity> identify(const UniqueFd& folder, const std::string& name = {});

/// Flushes the folder's entries to the disk, where the filesystem supports that.
void sync_folder(const UniqueFd& folder);

/// Calls `visit` with each name in the folder but `.` and `..`. Returns false, and sets `errno`, if the
/// folder cannot be listed to its end.
bool list_folder(const UniqueFd& folder, const std::function<void(const char* name)>& visit);
/// Opens a folder with `O_PATH`.
[[nodiscard]] UniqueFd open_subfolder(const UniqueFd& parent, const std::string& name);

/// Renames a file, but fails with `EEXIST` if the new name is taken. Sets `errno` on failure.
[[nodiscard]] bool rename_without_replacing(const UniqueFd& from, const std::string& old_name,
                                            const UniqueFd& to, const std::string& new_name);

/// Removes the files that `should_remove` picks from the folder `name`, and the folder if that empties it.
void remove_folder(const UniqueFd& parent, const std::string& name,
                   const std::function<bool(std::string_view file)>& should_remove);
/// Removes a file, or a folder of files.
void remove_entry(const UniqueFd& folder, const std::string& name);

/// Owns a name in a folder: it removes whatever has that name on construction, and again on destruction.
class TemporaryName {
 public:
  TemporaryName(UniqueFd folder, std::string name);
  TemporaryName(TemporaryName&&) = default;
  TemporaryName& operator=(TemporaryName&&) = delete;
  ~TemporaryName();

  [[nodiscard]] int folder() const { return folder_.get(); }
  [[nodiscard]] const char* name() const { return name_.c_str(); }

 private:
  UniqueFd folder_;
  std::string name_;
};

}  // namespace tidepool::pipeline
