#pragma once

#include "service/jobs/record.h"
#include "service/wire/forms.h"

/// A job has one JSON form. Replies show it, stores keep it, and workers report their part of it.
namespace tidepool::jobs {

/// Without `waits_for` and `observed`, which only a worker sends.
[[nodiscard]] wire::json::object to_json(const Status& status);
[[nodiscard]] wire::json::object to_json(const Record& record);
/// With `publication`, and without `waiting`. A store keeps the webhook apart, and it is not read back.
[[nodiscard]] std::string stored_form(Record record);
void read(const wire::Node& node, Status& into);
void read(const wire::Node& node, Record& into);

/// A plan with every term. `fit` is what `check_fit` said of it.
[[nodiscard]] wire::json::object plan_json(const JobPlan& plan, const Demand& planned, const Result<>& fit);

}  // namespace tidepool::jobs
