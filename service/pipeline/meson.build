pipeline_include = include_directories('include')

pipeline_library = shared_library(
  'tidepool-pipeline',
  'container.cpp',
  'job.cpp',
  include_directories: pipeline_include,
  dependencies: [pool_dep],
  soversion: soversion,
  install: true,
)

pipeline_dep = declare_dependency(
  link_with: pipeline_library,
  include_directories: pipeline_include,
  dependencies: pool_dep,
)

install_subdir('include/tidepool', install_dir: get_option('includedir'))
pkgconfig.generate(pipeline_library, description: 'Probe, plan and run transcodes', requires: pool_library)
