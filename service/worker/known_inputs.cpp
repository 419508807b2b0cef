#include "service/worker/known_inputs.h"

#include "service/pipeline/storage/file_stamp.h"
#include "service/queue/forms.h"
#include "service/wire/conversions.h"

namespace tidepool::jobs {
namespace {

std::string findings_key(const std::filesystem::path& input) { return "findings " + input.native(); }
std::string media_key(const std::filesystem::path& input) { return "media " + input.native(); }
std::string admission_key(const Job& job) { return "admission " + wire::print(wire::to_json(job)); }

/// Empty if the member is missing or is no string.
std::string text_member(const wire::json::object& message, const char* name) {
  const wire::json::value* member = message.if_contains(name);
  return member != nullptr && member->is_string() ? std::string{member->get_string()} : "";
}

}  // namespace

void KnownInputs::take(const std::filesystem::path& input, const wire::json::object& message) {
  const wire::json::value* media = message.if_contains("media");
  if (!message.contains("findings") || media == nullptr) {
    return;
  }
  cache_.put(findings_key(input), {text_member(message, "findings")});
  if (std::string stamp = text_member(message, "stamp"); !media_root_.empty() && !stamp.empty()) {
    cache_.put(media_key(input), {wire::print(*media), std::move(stamp)});
  }
}

std::string KnownInputs::findings(const std::filesystem::path& input) {
  return cache_.find(findings_key(input)).value_or(AnswerCache::CachedAnswer{}).text;
}

void KnownInputs::forget(const std::filesystem::path& input) {
  cache_.erase(findings_key(input));
  cache_.erase(media_key(input));
}

std::optional<MediaInfo> KnownInputs::media(const std::filesystem::path& input) {
  const auto known = cache_.find(media_key(input));
  if (!known || !is_current(known->stamp, input)) {
    return std::nullopt;
  }
  Result<MediaInfo> described = wire::parse_as<MediaInfo>(known->text);
  return described ? std::optional{std::move(*described)} : std::nullopt;
}

std::string KnownInputs::stamp_for_admission(const Job& job) const {
  const bool reads_one_file = !pipeline::has_urls(job) && pipeline::side_inputs_of(job).empty();
  return admission_lifetime_.count() > 0 && reads_one_file ? stamp_of(job.input) : "";
}

void KnownInputs::keep_admission(const Job& job, const std::string& stamp, const Status& status) {
  if (stamp.empty() || !status.effective || !status.effective->adjustments.empty()) {
    return;
  }
  const auto until = std::chrono::steady_clock::now() + admission_lifetime_;
  const wire::json::object form{{"until", until.time_since_epoch().count()}, {"status", to_json(status)}};
  cache_.put(admission_key(job), {wire::print(form), stamp});
}

std::optional<Status> KnownInputs::take_admission(const Job& job, const Refit& how) {
  const std::string key = admission_lifetime_.count() > 0 ? admission_key(job) : "";
  const auto known = cache_.find(key);
  cache_.erase(key);
  if (!known || how.growth != UnplannedGrowth{} || !is_current(known->stamp, job.input)) {
    return std::nullopt;
  }
  const Result<wire::json::value> form = wire::parse(known->text);
  if (!form || form->at("until").as_int64() < std::chrono::steady_clock::now().time_since_epoch().count()) {
    return std::nullopt;
  }
  // Limits that hold all of the headroom change nothing in a plan.
  Result<Status> status = wire::decode<Status>(form->at("status"));
  const bool fits = status && status->memory.host.planned <= how.limits.host &&
                    status->memory.device.planned <= how.limits.device;
  return fits ? std::optional{std::move(*status)} : std::nullopt;
}

std::string KnownInputs::stamp_of(const std::filesystem::path& input) const {
  if (media_root_.empty() || !pipeline::Location{input}.is_local()) {
    return {};
  }
  // The root is opened each time, as by a worker, since it may have been mounted anew.
  const Result<pipeline::Root> root = pipeline::Root::at(media_root_);
  return root ? pipeline::file_stamp(*root, input) : "";
}

bool KnownInputs::is_current(const std::string& stamp, const std::filesystem::path& input) const {
  return !stamp.empty() && stamp == stamp_of(input);
}

}  // namespace tidepool::jobs
