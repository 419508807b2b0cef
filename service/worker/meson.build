# The serving process's side of the workers.
jobs_dep = declare_dependency(
  link_with: static_library(
    'jobs',
    'answer_cache.cpp',
    'channel.cpp',
    'child.cpp',
    'known_inputs.cpp',
    'output_lines.cpp',
    'process_workers.cpp',
    'request.cpp',
    'worker_process.cpp',
    'stop_signal.cpp',
    dependencies: job_model_dep,
  ),
  dependencies: node_dep,
)

# The side that reads media.
worker_dep = declare_dependency(
  link_with: static_library(
    'worker',
    'local_job.cpp',
    'remote_module.cpp',
    'worker_main.cpp',
    dependencies: jobs_dep,
  ),
  dependencies: [jobs_dep, pipeline_dep],
)
