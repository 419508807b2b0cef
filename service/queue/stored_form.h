#pragma once

#include "service/queue/task.h"

/// The JSON in which the database keeps a job. It is independent of the JSON that the API shows, so the API
/// can change without a migration.
namespace tidepool::jobs {

/// Raise it when older programs could not read the form correctly. Version 1, which does not state its
/// version, is what the first release stored.
inline constexpr std::uint32_t stored_form_version = 2;

/// An unfinished job's form holds the whole URL of its input, secrets included, so it must never reach a
/// client. The webhook is not included, since it has its own table.
[[nodiscard]] std::string stored_form(Record record);
[[nodiscard]] Result<Record> read_stored_form(std::string_view text);

/// Equal assessments give equal text, which is part of a task's shape.
[[nodiscard]] std::string print_assessments(Assessments assessments);
[[nodiscard]] Result<Assessments> read_assessments(std::string_view text);

}  // namespace tidepool::jobs
