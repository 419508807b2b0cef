#pragma once

#include "service/queue/record.h"
#include "service/wire/conversions.h"

/// The JSON in which the API shows a job, and in which workers report their part of it.
namespace tidepool::jobs {

/// The database caches each finished job's JSON, because decoding and printing a job takes twenty times as
/// long as reading it. Raise this when that JSON changes, so that older copies are ignored.
inline constexpr std::int64_t reply_version = 6;

/// Leaves out `waits_for` and `observed`, which only a worker sends.
[[nodiscard]] wire::json::object to_json(const Status& status);
/// Leaves out the secrets that the input's URL may hold.
[[nodiscard]] wire::json::object to_json(const Record& record);
[[nodiscard]] wire::json::object to_json(const Webhook& webhook);
/// Updates the webhook in a job's printed JSON. It is the only part that changes after the job has finished.
void replace_webhook(std::string& reply, const Webhook& webhook);
void read(const wire::JsonNode& node, Status& into);

/// A plan with every term. `fit` is what `check_fit` said of it.
[[nodiscard]] wire::json::object plan_json(const JobPlan& plan, const Demand& planned, const Result<>& fit);

}  // namespace tidepool::jobs
