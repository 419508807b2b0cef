#include "pool/named/lock_file.h"

#include <cerrno>
#include <mutex>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/stat.h>

namespace tidepool::detail {
namespace {

/// Closes the lock files in a forked child. A lock belongs to the open file, so the child would otherwise
/// keep it after its parent had died.
struct OpenFiles {
  std::mutex mutex;
  std::vector<int> descriptors;

  /// The list is never destroyed, since a budget may be a static object too.
  static OpenFiles& get() {
    static OpenFiles* const files = [] {
      ::pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                       [] { get().close_in_child(); });
      return new OpenFiles;
    }();
    return *files;
  }

  void close_in_child() {
    // The descriptors are redirected rather than closed, because their owners will close them later.
    const UniqueFd nothing{descriptors.empty() ? -1 : ::open("/dev/null", O_RDONLY | O_CLOEXEC)};
    for (const int descriptor : descriptors) {
      ::dup3(nothing.get(), descriptor, O_CLOEXEC);
    }
    mutex.unlock();
  }
};

struct flock one_byte(off_t byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1, .l_pid = 0};
}

}  // namespace

std::filesystem::path shared_path(const std::string& name) {
  const char* folder = ::secure_getenv("TIDEPOOL_BUDGET_DIR");
  std::error_code ignored;
  return std::filesystem::absolute(folder != nullptr && *folder != '\0' ? folder : "/dev/shm", ignored) /
         fmt::format("tidepool-{}-{}", ::geteuid(), name);
}

tl::unexpected<Error> unusable(const std::filesystem::path& path, std::string_view why) {
  return fail(errc::budget_unavailable,
              fmt::format("cannot use {} as a shared budget: {}", path.native(), why));
}

Result<std::unique_ptr<LockFile>> LockFile::open(const std::filesystem::path& path, IfMissing if_missing) {
  const int create = if_missing == IfMissing::create ? O_CREAT : 0;
  OpenFiles& files = OpenFiles::get();
  const std::scoped_lock lock{files.mutex};
  UniqueFd file{
      ::open(path.c_str(), O_RDWR | create | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR)};
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    return unusable(path, errno == ELOOP ? "it is a symbolic link" : std::generic_category().message(errno));
  }
  if (!S_ISREG(status.st_mode) || status.st_nlink > 1) {
    return unusable(path, "it is not a plain file with one name");
  }
  if (status.st_uid != ::geteuid()) {
    return unusable(path, fmt::format("it belongs to user {}", status.st_uid));
  }
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return unusable(path, "other users may open it");
  }
  files.descriptors.push_back(file.get());
  return std::make_unique<LockFile>(std::move(file));
}

LockFile::LockFile(UniqueFd file) : file_(std::move(file)), owner_(::getpid()) {}

LockFile::~LockFile() {
  OpenFiles& files = OpenFiles::get();
  const std::scoped_lock lock{files.mutex};
  // Unlock explicitly, because a child that is about to exec still has the file open for a moment.
  struct flock everything = {.l_type = F_UNLCK, .l_whence = SEEK_SET};
  ::fcntl(fd(), F_OFD_SETLK, &everything);
  std::erase(files.descriptors, fd());
  file_ = {};
}

bool LockFile::inherited() const { return ::getpid() != owner_; }

bool LockFile::removed() const {
  struct stat status{};
  return ::fstat(fd(), &status) != 0 || status.st_nlink == 0;
}

bool LockFile::try_lock(off_t byte, Lock kind) const {
  struct flock lock = one_byte(byte, kind == Lock::shared ? F_RDLCK : F_WRLCK);
  return ::fcntl(fd(), F_OFD_SETLK, &lock) == 0;
}

bool LockFile::locked_by_another(off_t byte) const {
  struct flock lock = one_byte(byte, F_WRLCK);
  return ::fcntl(fd(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

}  // namespace tidepool::detail
