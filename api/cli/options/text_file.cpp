#include "api/cli/options/text_file.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <fmt/format.h>

#include "service/queue/errors.h"

namespace tidepool::cli {

Result<std::string> read_text_file(const std::string& name) {
  constexpr Bytes largest = mib(1);
  const auto refuse = [&](const std::string& cause) {
    return fail(errc::invalid_setting, fmt::format("cannot read '{}': {}", name, cause));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened{
      name == "-" ? nullptr : std::fopen(name.c_str(), "rbe"), std::fclose};
  std::FILE* file = name == "-" ? stdin : opened.get();
  if (file == nullptr) {
    return refuse(std::generic_category().message(errno));
  }
  std::string text(largest.count() + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  if (std::ferror(file) != 0) {
    return refuse(std::generic_category().message(errno));
  }
  if (text.size() > largest.count()) {
    return refuse("it is larger than " + to_string(largest));
  }
  return text;
}

}  // namespace tidepool::cli
