#include "api/cli/handover.h"

#include <cerrno>
#include <charconv>
#include <cstdlib>

#include <fcntl.h>
#include <fmt/core.h>

#include "service/jobs/errors.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* descriptor_variable = "_TIDEPOOL_PROGRAM_FD";
constexpr const char* own_file = "/proc/self/exe";

/// It is built right beside this program, and installed in a private folder among the libraries.
fs::path server_for(const fs::path& program) {
  const fs::path built = program.parent_path() / "tidepool-serve";
  std::error_code ignored;
  return fs::exists(built, ignored)
             ? built
             : (program.parent_path() / TIDEPOOL_PRIVATE_DIR / built.filename()).lexically_normal();
}

Error failure(std::string_view what, int cause) {
  return fail(errc::internal, fmt::format("cannot {}: {}", what, std::generic_category().message(cause)))
      .value();
}

}  // namespace

Error become_server(char** argv) {
  std::error_code error;
  const fs::path program = fs::read_symlink(own_file, error);
  const UniqueFd opened{::open(own_file, O_PATH | O_CLOEXEC)};
  // The copy outlasts the exec, and cannot be taken for a standard stream that was closed.
  const UniqueFd held{opened ? ::fcntl(opened.get(), F_DUPFD, STDERR_FILENO + 1) : -1};
  if (error || !held) {
    return failure(fmt::format("find this program through {}", own_file), error ? error.value() : errno);
  }
  const fs::path server = server_for(program);
  ::setenv(descriptor_variable, std::to_string(held.get()).c_str(), 1);
  ::execv(server.c_str(), argv);
  const int cause = errno;
  return failure(
      fmt::format("start {}, which is installed with tidepool and runs the service", server.native()), cause);
}

Result<WorkerProgram> WorkerProgram::inherit() {
  const char* variable = std::getenv(descriptor_variable);
  const std::string number = variable == nullptr ? "" : variable;
  ::unsetenv(descriptor_variable);
  int fd = -1;
  std::from_chars(number.data(), number.data() + number.size(), fd);
  if (::fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) {
    return fail(errc::invalid_setting, "this program is a part of another; run `tidepool serve`");
  }
  UniqueFd file{fd};
  // Unlike getpid, the link is right when /proc belongs to another namespace.
  std::error_code error;
  const fs::path process = fs::read_symlink("/proc/self", error);
  if (error) {
    return fail(failure("read /proc/self", error.value()));
  }
  return WorkerProgram{std::move(file), "/proc" / process / "fd" / number};
}

}  // namespace tidepool::cli
