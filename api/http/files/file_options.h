#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include <tidepool/pool/bytes.h>

#include "api/http/files/link_signer.h"

namespace tidepool::http {

/// A folder that holds a file of this name is some service's state folder. The mark lets every node that
/// shares a media root keep out of the others' folders.
inline constexpr const char* state_folder_mark = ".tidepool-state";

struct FileOptions {
  Bytes max_upload;
  /// Files and folders that are out of reach where they lie inside the media root. They are absolute, with no
  /// links among their folders, and need not exist.
  std::vector<std::filesystem::path> private_paths;
  std::shared_ptr<LinkSigner> signer;
};

}  // namespace tidepool::http
