#include "api/cli/handover.h"

#include <cerrno>
#include <charconv>
#include <cstdlib>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>

#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* descriptor_variable = "_TIDEPOOL_PROGRAM_FD";
constexpr const char* own_file = "/proc/self/exe";

Error failure(std::string_view what, int cause) {
  return fail(errc::internal, fmt::format("cannot {}: {}", what, std::generic_category().message(cause)))
      .value();
}

/// The other program is built right beside this one, and installed in a private folder among the libraries.
Error become(const char* name, const char* purpose, char** argv) {
  std::error_code error;
  const fs::path folder = fs::read_symlink(own_file, error).parent_path();
  if (error) {
    return failure(fmt::format("find this program through {}", own_file), error.value());
  }
  const fs::path other = fs::exists(folder / name, error)
                             ? folder / name
                             : (folder / TIDEPOOL_PRIVATE_DIR / name).lexically_normal();
  ::execv(other.c_str(), argv);
  const int cause = errno;
  return failure(fmt::format("start {}, which is installed with tidepool and {}", other.native(), purpose),
                 cause);
}

/// Like `become`, for a program that starts workers. `WorkerProgram::inherit` is its other side.
Error become_parent_of_workers(const char* name, const char* purpose, char** argv) {
  const UniqueFd opened{::open(own_file, O_PATH | O_CLOEXEC)};
  // The duplicate survives the exec, and its number cannot be that of a standard stream that was closed.
  const UniqueFd held{opened ? ::fcntl(opened.get(), F_DUPFD, STDERR_FILENO + 1) : -1};
  if (!held) {
    const int cause = errno;
    return failure(fmt::format("find this program through {}", own_file), cause);
  }
  ::setenv(descriptor_variable, std::to_string(held.get()).c_str(), 1);
  return become(name, purpose, argv);
}

}  // namespace

Error become_server(char** argv) {
  return become_parent_of_workers("tidepool-serve", "runs the service", argv);
}

Error become_batch(char** argv) { return become_parent_of_workers("tidepool-client", "runs a batch", argv); }

Error become_client(char** argv) { return become("tidepool-client", "talks to a service", argv); }

void keep_process_name() { ::prctl(PR_SET_NAME, "tidepool"); }

Result<WorkerProgram> WorkerProgram::inherit() {
  const char* variable = std::getenv(descriptor_variable);
  const std::string number = variable == nullptr ? "" : variable;
  ::unsetenv(descriptor_variable);
  int fd = -1;
  std::from_chars(number.data(), number.data() + number.size(), fd);
  if (::fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) {
    return fail(errc::invalid_setting,
                "this program is a part of another; run `tidepool serve` or `tidepool batch`");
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
