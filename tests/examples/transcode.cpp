// Plans a transcode, says what it needs, and runs it under a budget.
#include <iostream>

#include <tidepool/pipeline/run.h>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: transcode IN OUT\n";
    return 2;
  }
  const tidepool::Job job{.input = argv[1],
                          .outputs = {{.path = argv[2], .video = {.height = 360, .lookahead = 20}}}};
  const tidepool::Budget budget{{.host = tidepool::gib(1), .device = tidepool::gib(1)}};

  const auto report = tidepool::plan_job(job).and_then([&](const tidepool::JobPlan& plan) {
    std::cout << "needs " << to_string(plan.memory.total()[tidepool::Domain::host()]) << '\n';
    return tidepool::run_job(plan, {.budget = budget});
  });
  if (!report) {
    std::cerr << report.error().code << ": " << report.error().message << '\n';
    return 1;
  }
  std::cout << "wrote " << report->outputs.front().frames << " frames\n";
}
