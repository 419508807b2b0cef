# What needs no media, apart from the program so that it can be tested alone.
cli_parts_dep = declare_dependency(
  link_with: static_library(
    'cli-parts',
    'config.cpp',
    'crash_report.cpp',
    'device_table.cpp',
    'flag_values.cpp',
    'options.cpp',
    'presets.cpp',
    'terminal.cpp',
    dependencies: [wire_dep, dependency('tomlplusplus', include_type: 'system')],
  ),
  dependencies: wire_dep,
)

# From bindir up to the prefix and down to libdir, so that an installed tree can be moved.
to_prefix = '$ORIGIN'
foreach _ : get_option('bindir').split('/')
  to_prefix = to_prefix / '..'
endforeach

tidepool_program = executable(
  'tidepool',
  'devices.cpp',
  'log.cpp',
  'main.cpp',
  'plan.cpp',
  'serve.cpp',
  'transcode.cpp',
  dependencies: [
    cli_parts_dep,
    http_dep,
    store_dep,
    worker_dep,
    dependency('CLI11', include_type: 'system'),
    dependency('spdlog', include_type: 'system'),
  ],
  install: true,
  install_rpath: to_prefix / get_option('libdir'),
)
