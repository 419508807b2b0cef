// Replaces libFuzzer in an ordinary build. It runs a target on the files and folders that it is given.

#include <span>
#include <vector>

#include "tests/fuzz/target.h"
#include "tests/support/service/scratch.h"

namespace {

namespace fs = std::filesystem;
using namespace tidepool::test;

std::vector<fs::path> files_at(const fs::path& path) {
  if (fs::is_regular_file(path)) {
    return {path};
  }
  return {fs::directory_iterator{path}, fs::directory_iterator{}};
}

/// Runs the file whole, and truncated in up to 64 places, because the seeds are mostly well formed.
void replay(const fs::path& file) {
  fmt::print(stderr, "{}\n", file.native());
  const std::string input = contents_of(file);
  for (std::size_t size = 0; size < input.size(); size += input.size() / 64 + 1) {
    fuzz(std::string_view{input}.substr(0, size));
  }
  fuzz(input);
}

}  // namespace

int main(int count, char** arguments) try {
  require(count > 1, "files or folders are given");
  for (const char* path : std::span{arguments + 1, arguments + count}) {
    for (const fs::path& file : files_at(path)) {
      replay(file);
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
