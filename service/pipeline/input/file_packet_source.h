#pragma once

#include "service/pipeline/input/packet_source.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// Opens the packets of a local file or a remote object, with `input` as the result of its probe. Both must
/// outlive the source. `name` is used in messages. Unless `allow_truncated` is set, this fails at once if
/// much of the file is missing.
[[nodiscard]] Result<std::unique_ptr<PacketSource>> open_file_packets(Source& file, const std::string& name,
                                                                      const MediaInfo& input,
                                                                      bool allow_truncated,
                                                                      const std::stop_token& stop);

}  // namespace tidepool::pipeline
