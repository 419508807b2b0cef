jobs_dep = declare_dependency(
  link_with: static_library(
    'jobs',
    'admission.cpp',
    'board.cpp',
    'desk.cpp',
    'dispatch.cpp',
    'event.cpp',
    'forms.cpp',
    'guests.cpp',
    'media_root.cpp',
    'planner.cpp',
    'probe_gate.cpp',
    'record.cpp',
    'remains.cpp',
    'runs.cpp',
    'scheduler.cpp',
    'status.cpp',
    'submission.cpp',
    'upkeep.cpp',
    'view.cpp',
    'waiting.cpp',
    'worker/channel.cpp',
    'worker/child.cpp',
    'worker/output_lines.cpp',
    'worker/process_workers.cpp',
    'worker/session.cpp',
    'worker/stop_signal.cpp',
    dependencies: [wire_dep, files_dep],
  ),
  dependencies: [wire_dep, files_dep],
)

# The side that reads media.
worker_dep = declare_dependency(
  link_with: static_library(
    'worker',
    'worker/local.cpp',
    'worker/pulse.cpp',
    'worker/worker_main.cpp',
    dependencies: jobs_dep,
  ),
  dependencies: [jobs_dep, pipeline_dep],
)
