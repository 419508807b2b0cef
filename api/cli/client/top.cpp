#include <algorithm>
#include <future>
#include <map>

#include <unistd.h>

#include "api/cli/client/commands.h"
#include "api/cli/client/screen.h"
#include "api/cli/client/service.h"
#include "api/cli/client/views.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/output/streams.h"
#include "api/cli/output/text.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;
using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr std::size_t most_queued = 100;
constexpr milliseconds shortest_interval{100};
/// How often the loop checks for a reply, and for the time of the next request.
constexpr milliseconds tick{50};

/// Sorts running jobs first and then by priority, and keeps the order of equals. It uses a multimap because
/// clang cannot compile libstdc++ 12's `stable_sort`.
std::vector<RemoteJob> in_order(std::vector<RemoteJob> list) {
  std::multimap<std::pair<bool, std::int32_t>, RemoteJob, std::greater<>> ranked;
  for (RemoteJob& job : list) {
    const std::pair rank{job.state == jobs::State::running, job.priority};
    ranked.emplace(rank, std::move(job));
  }
  list.clear();
  for (auto& [rank, job] : ranked) {
    list.push_back(std::move(job));
  }
  return list;
}

Result<Overview> fetch(Service& service, const MemoryUse& known) {
  Overview overview;
  // The queue comes first, so that a job which starts meanwhile is in both lists and not in neither.
  for (const bool queued : {true, false}) {
    Result<JobPage> page = service.list({.states = {queued ? "queued" : "running"}},
                                        queued ? most_queued : ~std::size_t{}, true);
    if (!page) {
      return fail(page.error());
    }
    overview.has_more |= page->next_cursor.has_value();
    std::erase_if(overview.jobs, [&](const RemoteJob& job) {
      return std::ranges::count(page->jobs, job.id, &RemoteJob::id) > 0;
    });
    // The service lists the newest first.
    std::ranges::move(page->jobs.rbegin(), page->jobs.rend(), std::back_inserter(overview.jobs));
  }
  overview.jobs = in_order(std::move(overview.jobs));
  return service.memory(known).map([&](MemoryUse memory) {
    overview.memory = std::move(memory);
    return std::move(overview);
  });
}

json::object overview_json(const Overview& overview) {
  json::array list;
  for (const RemoteJob& job : overview.jobs) {
    list.push_back(job.form);
  }
  return {{"domains", overview.memory.form}, {"jobs", std::move(list)}, {"more_queued", overview.has_more}};
}

/// `fault` is why the overview is not the latest, if it is not.
void draw(const Overview& overview, const std::string& url, const std::string& fault) {
  const TerminalSize size = terminal_size(STDOUT_FILENO).value_or(TerminalSize{});
  std::string text =
      (fault.empty() ? "" : paragraph("", "Out of date, and trying again: " + fault, size.columns)) +
      overview_text(overview, url, size.columns);
  const auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n'));
  const std::size_t shown = std::min(lines, size.rows - 1);
  for (std::size_t line = lines; line > shown; --line) {
    text.erase(text.rfind('\n', text.size() - 2) + 1);  // npos wraps to 0.
  }
  text.append(size.rows - 1 - shown, '\n');
  Screen::draw(text + (shown < lines ? count_of(lines - shown, "more line") + "; q quits" : "q quits"));
}

/// Requests are made on another thread, so that keys still work while the service does not answer.
void watch(Screen& screen, Service& service, Overview overview, milliseconds interval) {
  std::stop_source stop;
  service.stop_on(stop.get_token());
  std::future<Result<Overview>> pending;
  Clock::time_point due = Clock::now() + interval;
  std::string fault;
  for (Screen::ScreenEvent event = Screen::ScreenEvent::redraw; event != Screen::ScreenEvent::quit;
       event = screen.wait(tick)) {
    if (pending.valid() && pending.wait_for(milliseconds{}) == std::future_status::ready) {
      Result<Overview> latest = pending.get();
      fault = latest ? "" : latest.error().message;
      if (latest) {
        overview = std::move(*latest);
      }
      due = Clock::now() + interval;
      event = Screen::ScreenEvent::redraw;
    } else if (!pending.valid() && Clock::now() >= due) {
      pending = std::async(std::launch::async, fetch, std::ref(service), overview.memory);
    }
    if (event == Screen::ScreenEvent::redraw) {
      draw(overview, service.url(), fault);
    }
  }
  stop.request_stop();
}

}  // namespace

Result<> top_command(const CommandLine& line) {
  const Result<milliseconds> interval =
      duration_from("--interval", line.top.interval.value_or(default_top_interval), shortest_interval);
  Result<Service> service =
      interval.and_then([&](milliseconds /*valid*/) { return Service::locate(line.service); });
  const Result<Overview> first = service.and_then([](Service& found) { return fetch(found, {}); });
  if (first && !line.json && !line.top.once && terminal_size(STDOUT_FILENO)) {
    return Screen::take().map([&](const auto& screen) { watch(*screen, *service, *first, *interval); });
  }
  return print_result(first, line.json, overview_json, [&](const Overview& overview) {
    return overview_text(overview, service->url(), width_for(STDOUT_FILENO, any_width));
  });
}

}  // namespace tidepool::cli
