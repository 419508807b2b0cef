#include "api/cli/serve/log_events.h"

#include <fmt/format.h>

#include "service/net/webhooks/signer.h"
#include "service/pipeline/spec/location.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;

/// The host and port of a URL, which may already lack its scheme.
std::string_view host_of(std::string_view url) {
  if (const std::size_t slash = url.find('/');
      slash != std::string_view::npos && url.substr(slash).starts_with("//")) {
    url.remove_prefix(slash + 2);
  }
  url = url.substr(0, url.find_first_of("/?#\\"));
  return url.substr(url.rfind('@') + 1);  // npos wraps to 0.
}

}  // namespace

void log_start(Log& log, const ServiceSettings& settings, const std::string& budget_name,
               const Limits& limits, std::size_t connections) {
  log.write(LogLevel::info, "service_started",
            fmt::format("started with {} of host memory and {} on each GPU", to_string(limits.host),
                        to_string(limits.device)),
            {{"version", TIDEPOOL_VERSION},
             {"budget_name", budget_name},
             {"budget_bytes", limits.host.count()},
             {"device_budget_bytes", limits.device.count()},
             {"max_jobs", settings.max_jobs},
             {"max_connections", connections},
             {"tokens", settings.tokens.size()}});
  if (settings.tokens.empty() && settings.origins.contains("token")) {
    log.write(LogLevel::warning, "no_tokens",
              "the token or its file is empty, so only the service's own user and root are answered");
  }
  if (!settings.webhook_secret.empty() && !settings.webhook_secret.starts_with(webhooks::encoded_prefix)) {
    log.write(LogLevel::warning, "webhook_secret_not_encoded",
              "the webhook secret does not start with whsec_, so Standard Webhooks libraries cannot verify "
              "calls with it as it stands; give them the same key as whsec_ and its base64, which this "
              "prints: echo whsec_$(printf %s \"$SECRET\" | base64 -w0)");
  }
}

void log_drain(Log& log, const ServiceSettings& settings) {
  log.write(LogLevel::info, "service_draining", "stopping; jobs that do not end in time go back to the queue",
            {{"timeout_seconds", std::chrono::duration<double>{settings.drain_timeout}.count()}});
}

void log_stop(Log& log) { log.write(LogLevel::info, "service_stopped", "stopped"); }

void log_change(Log& log, const jobs::Record& record) {
  const std::string_view state = name_of(record.state);
  json::object fields{{"job_id", record.id}, {"attempt", record.attempts}};
  std::string message = fmt::format("job {}", state);
  if (record.error) {
    fields["code"] = record.error->code;
    message = record.error->message;
  } else if (record.state == jobs::State::queued && record.attempts > 0) {
    fields["crashes"] = record.crashes;
    fields["interruptions"] = record.interruptions;
    message += " again";
    if (record.previous_error) {
      fields["code"] = record.previous_error->code;
      message += ": " + record.previous_error->message;
    }
  } else if (record.state == jobs::State::queued) {
    fields["input"] = pipeline::shown(record.request.input);
  } else if (record.state == jobs::State::running) {
    fields["planned_bytes"] = record.status.memory.host.planned.count();
  }
  log.write(record.state == jobs::State::failed ? LogLevel::warning : LogLevel::info,
            fmt::format("job_{}", state), message, fields);
}

void log_fault(Log& log, const Error& error) {
  log.write(LogLevel::error, "service_fault", error.message, {{"code", error.code}});
}

void log_denial(Log& log, const http::Denial& denial) {
  log.write(LogLevel::warning, "request_denied", denial.error.message,
            {{"code", denial.error.code}, {"client", denial.client}, {"count", denial.count}});
}

void log_worker_output(Log& log, const std::string& job_id, std::string_view line) {
  log.write(LogLevel::info, "worker_output", line,
            job_id.empty() ? json::object{} : json::object{{"job_id", job_id}});
}

void log_webhook_attempt(Log& log, const jobs::Delivery& delivery) {
  const jobs::Webhook& webhook = delivery.webhook;
  const json::object fields{
      {"job_id", delivery.job_id}, {"attempt", webhook.attempts}, {"host", host_of(webhook.url)}};
  if (webhook.state == jobs::WebhookState::delivered) {
    log.write(LogLevel::info, "webhook_delivered", "the receiver took the call", fields);
  } else if (webhook.state == jobs::WebhookState::failed) {
    log.write(LogLevel::error, "webhook_failed", webhook.last_error, fields);
  } else {
    log.write(LogLevel::warning, "webhook_retrying", webhook.last_error, fields);
  }
}

}  // namespace tidepool::cli
