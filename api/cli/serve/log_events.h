#pragma once

#include <string>
#include <string_view>

#include "api/cli/output/log.h"
#include "api/cli/settings/settings.h"
#include "api/http/access.h"
#include "service/queue/record.h"

/// The records that the service writes. Their events and fields are listed in docs/reference/monitoring.md.
namespace tidepool::cli {

/// `connections` is the limit in force, which may be below the setting.
void log_start(Log& log, const ServiceSettings& settings, const std::string& budget_name,
               const Limits& limits, std::size_t connections);
void log_drain(Log& log, const ServiceSettings& settings);
void log_stop(Log& log);

void log_change(Log& log, const jobs::Record& record);
void log_fault(Log& log, const Error& error);
void log_denial(Log& log, const http::Denial& denial);
/// `job_id` is empty for a worker that runs no job.
void log_worker_output(Log& log, const std::string& job_id, std::string_view line);
/// `delivery` has the webhook's state after the attempt. Only the host and port of its URL are logged.
void log_webhook_attempt(Log& log, const jobs::Delivery& delivery);

}  // namespace tidepool::cli
