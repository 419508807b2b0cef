#pragma once

#include <string>

#include "service/jobs/record.h"

/// The service's log: timestamped lines on standard error. Thread-safe.
namespace tidepool::cli {

void log_info(const std::string& message);
void log_fault(const Error& error);
void log_change(const jobs::Record& record);

}  // namespace tidepool::cli
