#pragma once

#include "api/http/files/media_tree.h"
#include "service/pipeline/output/package_format.h"

namespace tidepool::http {

/// An uploaded manifest is given the sticky bit, which means nothing on a regular file and which filesystems
/// store more widely than extended attributes. Such a manifest owns no folder, whatever it says, so that it
/// cannot be used to read or delete another package.
inline constexpr mode_t uploaded_manifest_bit = S_ISVTX;

/// A folder of segments or sprite sheets. The paths are relative to the media root, and do not leave it by
/// their text.
struct OwnedFolder {
  std::filesystem::path path;
  /// The other manifest that the folder was written for, or empty.
  std::filesystem::path partner;

  bool operator==(const OwnedFolder&) const = default;
};

/// The folder that a manifest refers to, and then those of the packages that it replaced, which may be gone.
/// `manifest` was found at `path`. The result is empty for anything but a manifest that a job wrote.
[[nodiscard]] std::vector<OwnedFolder> folders_owned_by(const TreeEntry& manifest,
                                                        const std::filesystem::path& path);

}  // namespace tidepool::http
