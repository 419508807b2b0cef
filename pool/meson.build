pool_include = include_directories('include')

pool_sources = [
  'backends/drm/available.cpp',
  'backends/drm/usage.cpp',
  'backends/host/cgroup.cpp',
  'backends/host/command.cpp',
  'backends/host/data_limit.cpp',
  'backends/host/huge_pages.cpp',
  'backends/host/pages.cpp',
  'backends/host/pressure.cpp',
  'backends/host/system.cpp',
  'backends/va/surface_size.cpp',
  'budget.cpp',
  'bytes.cpp',
  'domain.cpp',
  'growth.cpp',
  'ledger.cpp',
  'ledger_view.cpp',
  'limits.cpp',
  'named/budget_file.cpp',
  'named/lock_file.cpp',
  'named/member_state.cpp',
  'named/membership.cpp',
  'plan.cpp',
  'reservation.cpp',
  'rules.cpp',
  'snapshot.cpp',
  'ticker.cpp',
  'trimming.cpp',
]
pool_requires = [fmt_dep, threads_dep]
install_subdir('include/tidepool/pool', install_dir: get_option('includedir') / 'tidepool')

if built['va']
  pool_sources += ['backends/drm/render_node.cpp', 'backends/drm/video_memory.cpp']
  pool_requires += dependency('libdrm', include_type: 'system')
else
  pool_sources += 'backends/drm/no_render_nodes.cpp'
endif

ffnvcodec_dep = declare_dependency()
if built['cuda']
  # Headers only: the driver is loaded at run time.
  ffnvcodec_dep = dependency('ffnvcodec', include_type: 'system').partial_dependency(compile_args: true, includes: true)
  pool_sources += [
    'backends/cuda/context.cpp',
    'backends/cuda/copy.cpp',
    'backends/cuda/device_memory.cpp',
    'backends/cuda/driver.cpp',
    'backends/cuda/gpu.cpp',
    'backends/cuda/inventory.cpp',
    'backends/cuda/nvml.cpp',
    'backends/cuda/pinned.cpp',
    'backends/cuda/pinned_ranges.cpp',
    'backends/cuda/planes.cpp',
    'backends/cuda/slabs.cpp',
    'backends/cuda/usage.cpp',
    'backends/nvdec/capability.cpp',
    'backends/nvdec/capability_probe.cpp',
    'backends/nvdec/context.cpp',
    'backends/nvdec/probe_cache.cpp',
  ]
  pool_requires += [ffnvcodec_dep, dependency('dl')]
  install_subdir('include/tidepool/cuda', install_dir: get_option('includedir') / 'tidepool')
else
  pool_sources += 'backends/cuda/no_gpus.cpp'
endif

pool_library = shared_library(
  'tidepool-pool',
  pool_sources,
  include_directories: [root_include, pool_include],
  dependencies: pool_requires,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  soversion: soversion,
  install: true,
)

pool_dep = declare_dependency(
  link_with: pool_library,
  include_directories: [root_include, pool_include],
  dependencies: [fmt_dep, threads_dep],
)

pkgconfig.generate(pool_library, description: 'Memory plans and budgets for video frames')

if built['vpl']
  install_subdir('include/tidepool/vpl', install_dir: get_option('includedir') / 'tidepool')
  subdir('backends/vpl')
endif
