#include "service/pipeline/storage/receipt.h"

#include <sstream>

#include <fmt/format.h>

#include "service/pipeline/storage/ladder_folder.h"

namespace tidepool::pipeline {

std::string print_receipt(const Receipt& receipt) {
  std::string text;
  for (const auto& [file, ladder, ticket] : receipt) {
    text += text.empty() ? "" : " ";
    text += ticket.empty() ? fmt::format("file {} {} {}", file.inode, file.size, file.modified_ns)
                           : "upload " + ticket;
    if (ladder) {
      text += fmt::format(" ladder {} {}", ladder->inode, ladder->suffix);
      for (const std::string& suffix : ladder->expired_suffixes) {
        text += " replaces " + suffix;
      }
    }
  }
  return text;
}

Receipt parse_receipt(const std::string& text) {
  Receipt receipt;
  std::istringstream words{text};
  const auto read_suffix = [&](std::string& into) { return words >> into && hls::is_suffix(into); };
  for (std::string word; words >> word;) {
    bool understood = false;
    if (word == "file") {
      FileIdentity& file = receipt.emplace_back().file;
      understood = static_cast<bool>(words >> file.inode >> file.size >> file.modified_ns);
    } else if (word == "upload") {
      understood = static_cast<bool>(words >> receipt.emplace_back().ticket);
    } else if (word == "ladder" && !receipt.empty()) {
      Staged::Ladder& ladder = receipt.back().ladder.emplace();
      understood = words >> ladder.inode && read_suffix(ladder.suffix);
    } else if (word == "replaces" && !receipt.empty() && receipt.back().ladder) {
      understood = read_suffix(receipt.back().ladder->expired_suffixes.emplace_back());
    }
    if (!understood) {
      return {};
    }
  }
  return receipt;
}

}  // namespace tidepool::pipeline
