// The build runs this program to generate the man page and the shell completions. It is not installed.
#include <array>
#include <cstdio>
#include <cstdlib>

#include "api/cli/manual/manual.h"

int main(int argc, char** argv) {
  using namespace tidepool::cli;
  using Writer = std::pair<std::string_view, std::string (*)(const Program&)>;
  constexpr std::array writers{Writer{"man", man_page}, Writer{"bash", bash_completion},
                               Writer{"zsh", zsh_completion}, Writer{"fish", fish_completion}};
  for (const auto& [name, write] : writers) {
    if (argc == 2 && argv[1] == name) {
      const bool written = std::fputs(write(the_program()).c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
      return written ? EXIT_SUCCESS : EXIT_FAILURE;
    }
  }
  std::fputs("usage: write-manual man|bash|zsh|fish\n", stderr);
  return EXIT_FAILURE;
}
