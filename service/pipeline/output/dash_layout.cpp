#include "service/pipeline/output/dash_layout.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/pipeline/output/cmaf_layout.h"
#include "service/pipeline/output/hls_layout.h"

namespace tidepool::pipeline::dash {
namespace {

/// An XML comment cannot contain `--`, so a hyphen that follows another is escaped as in a URL.
std::string without_double_hyphens(std::string text) {
  for (std::size_t at = text.find("--"); at != std::string::npos; at = text.find("--", at)) {
    text.replace(at + 1, 1, "%2D");
  }
  return text;
}

/// The start of the comment, with the version of its format. Later releases must still read it. It has the
/// manifest's name, so that replacing a copy of the manifest removes no folder of the original.
std::string folders_comment(const std::string& manifest_name) {
  return fmt::format("<!-- Tidepool folders of {}, version 1:",
                     without_double_hyphens(escaped_path(manifest_name)));
}

FolderHistory history_in_mpd(const std::string& text, const std::string& manifest_name) {
  return history_from(line_after(text, folders_comment(manifest_name)), text, "<!-- ");
}

}  // namespace

const PackageFormat package_format{history_in_mpd, is_cmaf_file, ".m3u8", &hls::package_format, true};

std::string history_comments(const std::string& manifest_name, const FolderHistory& history) {
  std::string text =
      fmt::format("  {} {} -->\n", folders_comment(manifest_name), fmt::join(history.suffixes, " "));
  if (!history.partners.empty()) {
    text += fmt::format("  <!-- {} {} -->\n", partners_comment,
                        without_double_hyphens(print_partners(history.partners)));
  }
  return text;
}

}  // namespace tidepool::pipeline::dash
