#pragma once

#include "service/queue/record.h"
#include "service/wire/forms.h"

/// A job has one JSON form. Replies show it, stores keep it, and workers report their part of it.
namespace tidepool::jobs {

/// Raise it when a job's JSON changes, so that stores stop passing on what they have kept of the older one.
inline constexpr std::int64_t form_version = 5;

/// Without `waits_for` and `observed`, which only a worker sends.
[[nodiscard]] wire::json::object to_json(const Status& status);
/// Its input is shown without the secrets that a URL may hold.
[[nodiscard]] wire::json::object to_json(const Record& record);
/// With what only the service knows of an unfinished job, and without `waiting`, so a finished job's is what
/// replies show. An unfinished job's has the whole URL of its input, and must not reach a client. A store
/// keeps the whole webhook apart, and this one is not read back.
[[nodiscard]] std::string stored_form(Record record);
[[nodiscard]] wire::json::object to_json(const Webhook& webhook);
void read(const wire::Node& node, Status& into);
void read(const wire::Node& node, Record& into);

/// A plan with every term. `fit` is what `check_fit` said of it.
[[nodiscard]] wire::json::object plan_json(const JobPlan& plan, const Demand& planned, const Result<>& fit);

}  // namespace tidepool::jobs
