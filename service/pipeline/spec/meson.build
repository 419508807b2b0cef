# A job's names and validation. It is a part of the pipeline library, and all that a program which loads no codec needs of it.
job_definition_library = static_library(
  'job-definition',
  'container.cpp',
  'job.cpp',
  'terms.cpp',
  include_directories: pipeline_include,
  dependencies: pool_dep,
)

job_definition_dep = declare_dependency(link_with: job_definition_library, dependencies: files_dep)
