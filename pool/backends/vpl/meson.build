vpl_allocator_requires = [dependency('libva', include_type: 'system'), dependency('vpl', include_type: 'system')]

# Apart from libtidepool-pool, so that only programs that use oneVPL need libva.
vpl_allocator_library = shared_library(
  'tidepool-vpl',
  'frame.cpp',
  'frame_allocator.cpp',
  'frame_spec.cpp',
  'pools.cpp',
  dependencies: [pool_dep, vpl_allocator_requires],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  soversion: soversion,
  install: true,
  install_rpath: '$ORIGIN',
)

vpl_allocator_dep = declare_dependency(link_with: vpl_allocator_library, dependencies: [pool_dep, vpl_allocator_requires])

pkgconfig.generate(
  vpl_allocator_library,
  description: 'A budgeted frame allocator for oneVPL',
  requires: [pool_library, 'libva', 'vpl'],
)
