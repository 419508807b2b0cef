# What needs no media, apart from the programs so that it can be tested alone.
cli_parts_dep = declare_dependency(
  link_with: static_library(
    'cli-parts',
    'config.cpp',
    'crash_report.cpp',
    'device_table.cpp',
    'duration.cpp',
    'flag_values.cpp',
    'log.cpp',
    'log_events.cpp',
    'options.cpp',
    'presets.cpp',
    'secrets.cpp',
    'setting_table.cpp',
    'settings.cpp',
    'terminal.cpp',
    dependencies: [jobs_dep, dependency('tomlplusplus', include_type: 'system')],
  ),
  dependencies: jobs_dep,
)

# From bindir up to the prefix and down to libdir, so that an installed tree can be moved.
to_prefix = '.'
foreach _ : get_option('bindir').split('/')
  to_prefix = to_prefix / '..'
endforeach
private_dir = get_option('libdir') / 'tidepool'

# What both programs start with.
program_dep = declare_dependency(
  link_with: static_library(
    'program',
    'command_line.cpp',
    'handover.cpp',
    'program.cpp',
    cpp_args: '-DTIDEPOOL_PRIVATE_DIR="@0@"'.format(to_prefix / private_dir),
    dependencies: [cli_parts_dep, dependency('CLI11', include_type: 'system')],
  ),
  dependencies: cli_parts_dep,
)

# `tidepool serve` becomes this one. It links no codec, and `tidepool`, which the workers run, no database or HTTP.
serve_program = executable(
  'tidepool-serve',
  'open_desk.cpp',
  'serve.cpp',
  'serve_main.cpp',
  dependencies: [program_dep, http_dep, remote_dep, store_dep, job_definition_dep],
  install: true,
  install_dir: private_dir,
  install_rpath: '$ORIGIN/..',
)

tidepool_program = executable(
  'tidepool',
  'devices.cpp',
  'job_root.cpp',
  'main.cpp',
  'plan.cpp',
  'transcode.cpp',
  dependencies: [program_dep, worker_dep],
  # Whatever builds this program gets the one that it hands over to, and the module that it may load.
  link_depends: [serve_program, remote_module],
  install: true,
  install_rpath: '$ORIGIN' / to_prefix / get_option('libdir'),
)
