#include "service/pipeline/output/fonts.h"

#include <algorithm>

#include "service/pipeline/file_io.h"
#include "service/pipeline/input/containers/matroska_elements.h"

namespace tidepool::pipeline {

Fonts::Fonts(std::shared_ptr<Source> input, const std::vector<Attachment>& attachments)
    : input_(std::move(input)) {
  for (const Attachment& attachment : attachments) {
    if (attachment.is_font) {
      fonts_.push_back(attachment);
      contents_ += Bytes{attachment.size};
    }
  }
}

Bytes Fonts::size() const {
  return fonts_.empty() ? Bytes{}
                        : contents_ + Bytes{matroska::element_header(matroska::attachments_id, 0).size()};
}

Result<> Fonts::write(const StagedFile& file, Bytes end, const std::stop_token& stop) const {
  Bytes position = end - size();
  const auto put = [&](std::string_view bytes) -> Result<> {
    const Bytes start = std::exchange(position, position + Bytes{bytes.size()});
    return write_at(file.file(), start, bytes) ? Result<>{} : fail(file.destination().error(errno));
  };
  Result<> written = fonts_.empty()
                         ? Result<>{}
                         : put(matroska::element_header(matroska::attachments_id, contents_.count()));
  std::string block(kib(64).count(), '\0');
  for (const Attachment& font : fonts_) {
    for (std::uint64_t done = 0; written && done < font.size;) {
      const std::span part{block.data(), std::min<std::uint64_t>(block.size(), font.size - done)};
      written =
          input_->read(Bytes{font.offset + done}, part, stop).and_then([&](std::size_t count) -> Result<> {
            if (count == 0 || stop.stop_requested()) {
              return count == 0
                         ? fail(errc::input_truncated, "the input ends within an attached font", "/input")
                         : fail(errc::cancelled, "cancelled");
            }
            done += count;
            return put({block.data(), count});
          });
    }
  }
  return written;
}

}  // namespace tidepool::pipeline
