# What a job is, and the interfaces through which it is kept, run and shown.
job_model_dep = declare_dependency(
  link_with: static_library(
    'job-model',
    'desk.cpp',
    'errors.cpp',
    'event.cpp',
    'forms.cpp',
    'media_root.cpp',
    'record.cpp',
    'status.cpp',
    'submission.cpp',
    'view.cpp',
    'waiting.cpp',
    dependencies: wire_dep,
  ),
  dependencies: wire_dep,
)

scheduler_dep = declare_dependency(
  link_with: static_library(
    'scheduler',
    'scheduler/admission.cpp',
    'scheduler/board.cpp',
    'scheduler/dispatch.cpp',
    'scheduler/guests.cpp',
    'scheduler/planner.cpp',
    'scheduler/probe_gate.cpp',
    'scheduler/remains.cpp',
    'scheduler/runs.cpp',
    'scheduler/scheduler.cpp',
    'scheduler/upkeep.cpp',
    dependencies: job_model_dep,
  ),
  dependencies: job_model_dep,
)

# All that the serving process needs: those two, and its side of the workers.
jobs_dep = declare_dependency(
  link_with: static_library(
    'jobs',
    'worker/channel.cpp',
    'worker/child.cpp',
    'worker/output_lines.cpp',
    'worker/process_workers.cpp',
    'worker/request.cpp',
    'worker/session.cpp',
    'worker/stop_signal.cpp',
    dependencies: job_model_dep,
  ),
  dependencies: scheduler_dep,
)

# The side that reads media.
worker_dep = declare_dependency(
  link_with: static_library(
    'worker',
    'worker/local.cpp',
    'worker/pulse.cpp',
    'worker/remote_module.cpp',
    'worker/worker_main.cpp',
    dependencies: jobs_dep,
  ),
  dependencies: [jobs_dep, pipeline_dep],
)
