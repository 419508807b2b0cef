pool_include = include_directories('include')

pool_library = shared_library(
  'tidepool-pool',
  'backends/drm/render_node.cpp',
  'backends/drm/usage.cpp',
  'backends/host/cgroup.cpp',
  'backends/host/pages.cpp',
  'backends/host/pressure.cpp',
  'backends/host/priority.cpp',
  'backends/host/system.cpp',
  'backends/va/surface_size.cpp',
  'books.cpp',
  'budget.cpp',
  'bytes.cpp',
  'domain.cpp',
  'growth.cpp',
  'ledger.cpp',
  'named/board.cpp',
  'named/lock_file.cpp',
  'named/statement.cpp',
  'plan.cpp',
  'ticker.cpp',
  'trimming.cpp',
  include_directories: [root_include, pool_include],
  dependencies: [
    dependency('libdrm', include_type: 'system'),
    fmt_dep,
    threads_dep,
  ],
  soversion: soversion,
  install: true,
)

pool_dep = declare_dependency(
  link_with: pool_library,
  include_directories: [root_include, pool_include],
  dependencies: [fmt_dep, threads_dep],
)

install_subdir('include/tidepool', install_dir: get_option('includedir'))
pkgconfig.generate(pool_library, description: 'Memory plans and budgets for video frames')

subdir('backends/vpl')
