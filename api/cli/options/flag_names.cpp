#include "api/cli/options/flag_names.h"

#include <algorithm>
#include <cctype>

#include <boost/algorithm/string/replace.hpp>

#include "api/cli/options/flag_values.h"
#include "api/cli/options/output_flags.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/spec/video_fields.h"

namespace tidepool::cli {
namespace {

/// The flag that sets the field with this name, or empty if there is none.
std::string flag_of_field(std::string_view name, bool is_audio) {
  if (pipeline::lists("loudness_lufs true_peak_dbtp", name) ||
      (is_audio && pipeline::lists("codec tracks channels bitrate_kbps copy_if_possible", name))) {
    return audio_flag_for(name);
  }
  if (name == "start_seconds" || name == "end_seconds") {
    return flag_for(std::string{name.substr(0, name.find('_'))});
  }
  bool is_known = pipeline::lists(
      "codec engine device allow_truncated allow_damaged segment_seconds at_seconds every_seconds columns "
      "rows metadata subtitle_tracks",
      name);
  pipeline::for_each_video_setting(
      [&](const char* setting, auto /*member*/) { is_known |= name == setting; });
  return name == "overlays" ? "--overlay" : is_known ? flag_for(std::string{name}) : "";
}

/// The field of a job that a JSON pointer leads into, as far as flags tell fields apart.
struct FlaggedField {
  std::string name;
  /// Empty if no flag sets the field.
  std::string flag;
  bool is_audio = false;
};

FlaggedField field_at(std::string_view pointer, const JobOptions& options) {
  const bool is_audio = pointer.find("/audio") != std::string_view::npos;
  const bool is_rung =
      pointer.find("/renditions") != std::string_view::npos && (options.renditions || options.resolutions);
  for (const std::string_view name : split_list(pointer, '/')) {
    if (is_rung && pipeline::lists("height resolution bitrate_kbps", name)) {
      break;
    }
    if (std::string flag = flag_of_field(name, is_audio); !flag.empty()) {
      return {std::string{name}, std::move(flag), is_audio};
    }
  }
  return {"", !is_rung ? "" : options.renditions ? "--renditions" : "--resolutions", is_audio};
}

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

/// The length of the word, the quoted name or the other character that `text` starts with.
std::size_t token_length(std::string_view text, bool follows_word) {
  if (text.starts_with('\'') && !follows_word) {
    for (std::size_t end = text.find('\'', 1); end != std::string_view::npos;
         end = text.find('\'', end + 1)) {
      if (end + 1 == text.size() || !is_in_name(text[end + 1])) {
        return end + 1;
      }
    }
  }
  return std::max<std::size_t>(std::ranges::find_if_not(text, is_in_name) - text.begin(), 1);
}

/// A field whose name is an ordinary word, such as `height`, is replaced only where it surely means the
/// field.
bool names_field(std::string_view word, std::string_view before, std::string_view after,
                 const FlaggedField& at_fault) {
  const bool has_count =
      after.size() > 1 && after[0] == ' ' && std::isdigit(static_cast<unsigned char>(after[1])) != 0;
  // "It would fit with lookahead 8" suggests a setting, whereas "leanx264enc lookahead 25" names a term of
  // the plan.
  if (has_count && !before.empty() &&
      pipeline::lists("async_depth threads lookahead height resolution", word)) {
    return before.ends_with("with ") || before.ends_with("and ") || before.ends_with("or ") ||
           before.ends_with(", ");
  }
  return word.find('_') != std::string_view::npos ||
         (word == at_fault.name && (before.empty() || before == "give "));
}

std::string reworded(std::string_view message, const FlaggedField& at_fault, const JobOptions& options) {
  std::string text;
  while (!message.empty()) {
    const std::string_view token =
        message.substr(0, token_length(message, !text.empty() && is_in_name(text.back())));
    message.remove_prefix(token.size());
    const bool is_replaced =
        options.job_file ? token.starts_with("allow_") : names_field(token, text, message, at_fault);
    const std::string flag = is_replaced ? flag_of_field(token, at_fault.is_audio) : "";
    text += flag.empty() ? token : flag;
  }
  boost::algorithm::replace_all(text, "Set --", "Give --");
  boost::algorithm::replace_all(text, "the audio's --", "--");
  if (!options.job_file) {
    boost::algorithm::replace_all(text, "the audio codec none", "--no-audio");
    boost::algorithm::replace_all(text, "the audio codec copy", "--audio-codec copy");
    boost::algorithm::replace_all(text, "the codec copy", "--codec copy");
    boost::algorithm::replace_all(text, "storyboard, set images", "storyboard, give --columns");
    boost::algorithm::replace_all(text, ", or width and height", ", or --width and --height");
  }
  return text;
}

}  // namespace

Error in_flag_terms(Error error, const JobOptions& options) {
  const FlaggedField at_fault = options.job_file ? FlaggedField{} : field_at(error.field, options);
  error.message = reworded(error.message, at_fault, options);
  if (!at_fault.flag.empty() && error.message.find(at_fault.flag) == std::string::npos) {
    error.message.insert(0, at_fault.flag + ": ");
  }
  return explain_existing_output(std::move(error), options);
}

std::vector<Warning> in_flag_terms(std::vector<Warning> warnings, const JobOptions& options) {
  for (Warning& warning : warnings) {
    warning.message = reworded(warning.message, {}, options);
  }
  return warnings;
}

}  // namespace tidepool::cli
