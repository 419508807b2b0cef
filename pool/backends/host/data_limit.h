#pragma once

#include <sys/resource.h>
#include <tidepool/pool/bytes.h>

namespace tidepool::host {

/// Lowers RLIMIT_DATA for this object's lifetime, so that the whole process can allocate at most `more`
/// further private memory. Memory counts when it is allocated, whether or not it is touched.
class DataLimit {
 public:
  explicit DataLimit(Bytes more);
  DataLimit(const DataLimit&) = delete;
  DataLimit& operator=(const DataLimit&) = delete;
  ~DataLimit();

 private:
  rlimit before_{};
};

}  // namespace tidepool::host
