#pragma once

#include <memory>

#include <tidepool/pool/bytes.h>

#include "api/http/files/link_signer.h"

namespace tidepool::http {

struct FileOptions {
  Bytes max_upload;
  std::shared_ptr<LinkSigner> signer;
};

}  // namespace tidepool::http
