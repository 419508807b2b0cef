#include "service/queue/stored_form.h"

#include <fmt/format.h>

#include "service/pipeline/spec/location.h"
#include "service/queue/errors.h"
#include "service/wire/conversions.h"

namespace tidepool::jobs {
namespace {

/// Writes fields into an object. Each `visit_` function below lists a type's fields once, for this class and
/// for `StoredReader`.
struct StoredWriter {
  wire::json::object& object;

  template <class T>
  void field(std::string_view key, const T& value) const {
    if constexpr (std::is_arithmetic_v<T>) {
      object[key] = value;
    } else if (wire::json::value written = wire::to_json(value); !written.is_null()) {
      object[key] = std::move(written);
    }
  }

  template <class Visit>
  void group(std::string_view key, Visit visit, bool present = true) const {
    if (present) {
      visit(StoredWriter{object[key].emplace_object()});
    }
  }

  template <class T, class Visit>
  void entries(std::map<std::string, T>& map, Visit visit) const {
    for (auto& [key, value] : map) {
      visit(key, value);
    }
  }
};

/// A field that the object lacks keeps its default, so fields can be added without a new version.
struct StoredReader {
  wire::JsonNode node;
  wire::JsonMembers members{node};

  template <class T>
  void field(std::string_view key, T& value) const {
    members.optional(key, value);
  }

  template <class Visit>
  void group(std::string_view key, Visit visit, bool /*present*/ = true) const {
    if (const std::optional<wire::JsonNode> member = members.find(key)) {
      visit(StoredReader{*member});
    }
  }

  template <class T, class Visit>
  void entries(std::map<std::string, T>& map, Visit visit) const {
    if (const wire::json::object* object = node.value->if_object()) {
      for (const wire::json::key_value_pair& member : *object) {
        visit(member.key(), map[member.key()]);
      }
    }
  }
};

void visit_gpu(const auto& form, std::optional<Domain>& gpu) {
  std::optional<std::string> name = gpu ? std::optional{gpu->name()} : std::nullopt;
  bool integrated = gpu && gpu->is_integrated();
  form.field("name", name);
  form.field("integrated", integrated);
  if (name) {
    gpu = Domain::gpu(*name, integrated);
  }
}

void visit_figures(const auto& form, MemoryFigures& figures) {
  form.field("floor_bytes", figures.floor);
  form.field("planned_bytes", figures.planned);
  form.field("basis", figures.basis);
  form.field("accounted_peak_bytes", figures.accounted_peak);
  form.field("observed_peak_bytes", figures.observed_peak);
}

void visit_status(const auto& form, Status& status) {
  form.group("progress", [&](const auto& progress) {
    progress.field("fraction", status.progress.fraction);
    progress.field("frames", status.progress.frames);
    progress.field("position_seconds", status.progress.position);
    progress.field("elapsed_seconds", status.progress.elapsed);
  });
  form.field("input", status.input);
  form.field("effective", status.effective);
  form.group("memory", [&](const auto& memory) {
    memory.group("host", [&](const auto& host) { visit_figures(host, status.memory.host); });
    memory.group("device", [&](const auto& device) {
      visit_figures(device, status.memory.device);
      visit_gpu(device, status.memory.gpu);
    });
  });
  form.field("host_rise_bytes", status.memory.host.unplanned_growth);
  form.field("device_rise_bytes", status.memory.device.unplanned_growth);
  form.field("outputs", status.outputs);
  form.field("warnings", status.warnings);
}

void visit_record(const auto& form, Record& record) {
  form.field("id", record.id);
  form.field("state", record.state);
  form.field("request", record.request);
  form.group("labels", [&](const auto& labels) {
    labels.entries(record.labels,
                   [&](std::string_view name, std::string& value) { labels.field(name, value); });
  });
  visit_status(form, record.status);
  const auto visit_publication = [&](const auto& stored) {
    Publication& publication = record.publication ? *record.publication : record.publication.emplace();
    stored.group("result", [&](const auto& result) { visit_status(result, publication.result); });
    stored.field("receipt", publication.receipt);
    stored.field("attempt", publication.attempt);
  };
  form.group("publication", visit_publication, record.publication.has_value());
  form.field("cancelling", record.cancelling);
  form.field("error", record.error);
  form.field("previous_error", record.previous_error);
  form.field("attempts", record.attempts);
  form.field("crashes", record.crashes);
  form.field("interruptions", record.interruptions);
  form.field("reruns", record.reruns);
  form.field("node", record.node);
  form.field("created_at", record.created_at);
  form.field("started_at", record.started_at);
  form.field("finished_at", record.finished_at);
}

void visit_assessments(const auto& form, Assessments& assessments) {
  form.entries(assessments, [&](std::string_view assessment_key, NodeAssessment& assessment) {
    form.group(assessment_key, [&](const auto& one) {
      one.field("host", assessment.need.floors.host);
      one.field("device", assessment.need.floors.device);
      visit_gpu(one, assessment.need.gpu);
      one.field("refusal", assessment.refusal);
    });
  });
}

}  // namespace

// These are outside the unnamed namespace, so that `decode` finds them by argument-dependent lookup.
static void read(const wire::JsonNode& node, Record& record) {
  const StoredReader form{node};
  std::uint32_t version = 1;
  form.field("version", version);
  if (version > stored_form_version) {
    node.refuse(errc::store_failed,
                fmt::format("a newer Tidepool wrote it, in version {} of the stored form", version));
  }
  for (const char* key : {"id", "state", "request", "memory", "created_at"}) {
    (void)form.members.require(key);
  }
  visit_record(form, record);
  // Version 1 kept an input that holds secrets outside the request.
  form.field("whole_input", record.request.input);
}

static void read(const wire::JsonNode& node, Assessments& assessments) {
  visit_assessments(StoredReader{node}, assessments);
}

std::string stored_form(Record record) {
  if (is_final(record.state)) {
    record.request = pipeline::shown(record.request);
  }
  wire::json::object object{{"version", stored_form_version}};
  visit_record(StoredWriter{object}, record);
  return wire::print(object);
}

Result<Record> read_stored_form(std::string_view text) { return wire::parse_as<Record>(text); }

std::string print_assessments(Assessments assessments) {
  wire::json::object object;
  visit_assessments(StoredWriter{object}, assessments);
  return wire::print(object);
}

Result<Assessments> read_assessments(std::string_view text) { return wire::parse_as<Assessments>(text); }

}  // namespace tidepool::jobs
