subdir('pipeline')

# The layers below use the pipeline's types but leave linking it to the program, so their tests need no GStreamer.
pipeline_headers_dep = declare_dependency(include_directories: pipeline_include, dependencies: pool_dep)

# A job's names and validation, for programs that do not link the pipeline library and so load no codec.
job_definition_dep = declare_dependency(
  link_with: static_library(
    'job-definition',
    'pipeline/job.cpp',
    'pipeline/output/container.cpp',
    dependencies: pipeline_headers_dep,
  ),
  dependencies: files_dep,
)

subdir('wire')
subdir('jobs')
subdir('cluster')
subdir('store')
subdir('webhooks')
subdir('remote')
