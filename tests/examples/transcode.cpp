// Transcodes a file and shows its progress. Ctrl-C cancels the job, which then leaves no output behind.
#include <atomic>
#include <csignal>
#include <iostream>

#include <tidepool/pipeline/run.h>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: transcode IN OUT\n";
    return 2;
  }
  static std::atomic<bool> interrupted;  // A signal handler may set this, but may not request a stop.
  std::signal(SIGINT, [](int) { interrupted = true; });

  std::stop_source cancel;
  const auto on_progress = [&](const tidepool::Progress& progress) {
    std::cerr << '\r' << static_cast<int>(100 * progress.fraction) << "%, " << progress.frames << " frames";
    if (interrupted) {
      cancel.request_stop();
    }
  };
  const tidepool::Job job{.input = argv[1], .outputs = {{.path = argv[2], .video = {.lookahead = 20}}}};
  const auto report = tidepool::transcode(job, {.stop = cancel.get_token(), .on_progress = on_progress});
  std::cerr << '\n';
  if (!report) {
    std::cerr << report.error().code << ": " << report.error().message << '\n';
    return 1;
  }
  std::cout << "wrote " << report->outputs.front().frames << " frames\n";
}
