# A job's names and validation without the rest of the pipeline library, so that these tests need no GStreamer.
job_definition_dep = declare_dependency(
  link_with: static_library(
    'job-definition',
    meson.project_source_root() / 'service/pipeline/output/container.cpp',
    meson.project_source_root() / 'service/pipeline/job.cpp',
    dependencies: pipeline_headers_dep,
    override_options: test_options,
  ),
)

http_client_dep = declare_dependency(
  link_with: static_library('http-client', 'http_client.cpp', dependencies: wire_dep, override_options: test_options),
  dependencies: wire_dep,
)
