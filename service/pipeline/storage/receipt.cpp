#include "service/pipeline/storage/receipt.h"

#include <sstream>

#include <fmt/format.h>

#include "service/pipeline/storage/package.h"

namespace tidepool::pipeline {

std::string print_receipt(const Receipt& receipt) {
  std::string text;
  for (const auto& [file, folder, upload] : receipt) {
    text += text.empty() ? "" : " ";
    text += upload.empty() ? fmt::format("file {} {} {}", file.inode, file.size, file.modified_ns)
                           : "upload " + upload;
    if (folder) {
      text += fmt::format(" ladder {} {}", folder->inode, folder->suffix);
      for (const std::string& suffix : folder->expired_suffixes) {
        text += " replaces " + suffix;
      }
    }
  }
  return text;
}

Receipt parse_receipt(const std::string& text) {
  Receipt receipt;
  std::istringstream words{text};
  const auto read_suffix = [&](std::string& into) { return words >> into && is_folder_suffix(into); };
  for (std::string word; words >> word;) {
    bool understood = false;
    if (word == "file") {
      FileIdentity& file = receipt.emplace_back().file;
      understood = static_cast<bool>(words >> file.inode >> file.size >> file.modified_ns);
    } else if (word == "upload") {
      understood = static_cast<bool>(words >> receipt.emplace_back().upload);
    } else if (word == "ladder" && !receipt.empty()) {
      ReceiptEntry::SegmentFolder& folder = receipt.back().folder.emplace();
      understood = words >> folder.inode && read_suffix(folder.suffix);
    } else if (word == "replaces" && !receipt.empty() && receipt.back().folder) {
      understood = read_suffix(receipt.back().folder->expired_suffixes.emplace_back());
    }
    if (!understood) {
      return {};
    }
  }
  return receipt;
}

}  // namespace tidepool::pipeline
