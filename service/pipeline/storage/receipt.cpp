#include "service/pipeline/storage/receipt.h"

#include <sstream>

#include <fmt/format.h>

#include "service/pipeline/storage/series.h"

namespace tidepool::pipeline {

std::string print_receipt(const Receipt& receipt) {
  std::string text;
  for (const auto& [file, folder, upload, pictures] : receipt) {
    text += text.empty() ? "" : " ";
    text += upload.empty() ? fmt::format("file {} {} {}", file.inode, file.size, file.modified_ns)
                           : "upload " + upload;
    if (folder) {
      text += fmt::format(" ladder {} {}", folder->inode, folder->suffix);
      for (const std::string& suffix : folder->expired_suffixes) {
        text += " replaces " + suffix;
      }
      for (const auto& partner : folder->partners) {
        text += " shares-1 " + print_partners({partner});
      }
    }
    text += pictures == 0 ? "" : fmt::format(" series-1 {}", pictures);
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
    } else if (word == "shares-1" && !receipt.empty() && receipt.back().folder && words >> word) {
      FolderPartners partner = parse_partners(word);
      understood = !partner.empty();
      receipt.back().folder->partners.merge(partner);
    } else if (word == "series-1" && !receipt.empty()) {
      understood = words >> receipt.back().pictures && receipt.back().pictures <= most_series_pictures;
    }
    if (!understood) {
      return {};
    }
  }
  return receipt;
}

}  // namespace tidepool::pipeline
