# Reading flags and configuration files, apart from the program so that it can be tested alone.
cli_options_dep = declare_dependency(
  link_with: static_library(
    'options',
    'config.cpp',
    'options.cpp',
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
  'log.cpp',
  'main.cpp',
  'plan.cpp',
  'serve.cpp',
  'terminal.cpp',
  'transcode.cpp',
  dependencies: [
    cli_options_dep,
    http_dep,
    store_dep,
    worker_dep,
    dependency('CLI11', include_type: 'system'),
    dependency('spdlog', include_type: 'system'),
  ],
  install: true,
  install_rpath: to_prefix / get_option('libdir'),
)
