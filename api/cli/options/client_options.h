#pragma once

#include <optional>
#include <string>
#include <vector>

/// The flags of the commands that talk to a service or to workers, as typed.
namespace tidepool::cli {

struct ServiceOptions {
  std::optional<std::string> url;
  std::optional<std::string> token_file;
  std::optional<std::string> ca_file;
  std::optional<std::string> request_timeout;
};

struct FileTransferOptions {
  bool upload = false;
  bool download = false;
  bool keep_files = false;
};

struct BatchOptions {
  std::optional<std::string> output_dir;
  std::optional<std::string> format;
  std::optional<std::string> max_jobs;
};

struct ListOptions {
  /// Each item may be a comma-separated list.
  std::vector<std::string> states;
  std::vector<std::string> labels;
  std::optional<std::string> created_after;
  std::optional<std::string> created_before;
  std::optional<std::string> limit;
  std::optional<std::string> cursor;
  bool all = false;

  bool operator==(const ListOptions&) const = default;
};

struct TopOptions {
  std::optional<std::string> interval;
  bool once = false;
};

inline constexpr const char* default_request_timeout = "2m";
inline constexpr const char* default_list_limit = "20";
inline constexpr const char* default_top_interval = "1s";

}  // namespace tidepool::cli
