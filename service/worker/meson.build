# All that the serving process needs: those two, and its side of the workers.
jobs_dep = declare_dependency(
  link_with: static_library(
    'jobs',
    'channel.cpp',
    'child.cpp',
    'output_lines.cpp',
    'process_workers.cpp',
    'request.cpp',
    'session.cpp',
    'stop_signal.cpp',
    dependencies: job_model_dep,
  ),
  dependencies: scheduler_dep,
)

# The side that reads media.
worker_dep = declare_dependency(
  link_with: static_library(
    'worker',
    'local.cpp',
    'pulse.cpp',
    'remote_module.cpp',
    'worker_main.cpp',
    dependencies: jobs_dep,
  ),
  dependencies: [jobs_dep, pipeline_dep],
)
