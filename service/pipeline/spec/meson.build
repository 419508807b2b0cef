# A job's names and validation. This is a part of the pipeline library, and programs that load no codec link it alone.
job_definition_library = static_library(
  'job-definition',
  'container.cpp',
  'job.cpp',
  'terms.cpp',
  include_directories: pipeline_include,
  dependencies: [pool_dep, gpu_vendors_dep],
)

job_definition_dep = declare_dependency(link_with: job_definition_library, dependencies: files_dep)
