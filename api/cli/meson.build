# Nothing here is done for each frame, so it is optimised only as far as compiles quickly.
cli_options = get_option('optimization') in ['2', '3'] ? ['optimization=1'] : []

# What needs no media, database or HTTP, apart from the programs so that it can be tested alone.
cli_parts_dep = declare_dependency(
  link_with: static_library(
    'cli-parts',
    'client/replies.cpp',
    'client/views.cpp',
    'command_line/command_line.cpp',
    'command_line/commands.cpp',
    'command_line/flags.cpp',
    'local/views.cpp',
    'manual/help.cpp',
    'options/budget_options.cpp',
    'options/field_values.cpp',
    'options/flag_names.cpp',
    'options/flag_values.cpp',
    'options/habits.cpp',
    'options/job_options.cpp',
    'options/output_flags.cpp',
    'options/presets.cpp',
    'options/text_file.cpp',
    'output/crash_report.cpp',
    'output/log.cpp',
    'output/progress.cpp',
    'output/streams.cpp',
    'output/summary.cpp',
    'output/table.cpp',
    'output/text.cpp',
    'serve/log_events.cpp',
    'settings/config.cpp',
    'settings/secrets.cpp',
    'settings/setting_table.cpp',
    'settings/settings.cpp',
    dependencies: [jobs_dep, dependency('tomlplusplus', include_type: 'system')],
    override_options: cli_options,
  ),
  dependencies: jobs_dep,
)

# From bindir up to the prefix and down to libdir, so that an installed tree can be moved.
to_prefix = '.'
foreach _ : get_option('bindir').split('/')
  to_prefix = to_prefix / '..'
endforeach
private_dir = get_option('libdir') / 'tidepool'

# What all three programs start with.
program_dep = declare_dependency(
  link_with: static_library(
    'program',
    'handover.cpp',
    'program.cpp',
    cpp_args: '-DTIDEPOOL_PRIVATE_DIR="@0@"'.format(to_prefix / private_dir),
    dependencies: cli_parts_dep,
    override_options: cli_options,
  ),
  dependencies: cli_parts_dep,
)

# `tidepool serve` becomes this one. It links no codec, and `tidepool`, which the workers run, no database or HTTP.
serve_program = executable(
  'tidepool-serve',
  'serve/file_settings.cpp',
  'serve/main.cpp',
  'serve/start_node.cpp',
  'serve/serve.cpp',
  dependencies: [program_dep, http_dep, remote_dep, store_dep, job_definition_dep],
  override_options: cli_options,
  install: true,
  install_dir: private_dir,
  install_rpath: '$ORIGIN/..',
)

# The commands that talk to a service become this one, and so does `tidepool batch`, which talks to workers.
client_program = executable(
  'tidepool-client',
  'batch/command.cpp',
  'batch/report.cpp',
  'batch/runner.cpp',
  'batch/sources.cpp',
  'client/connection.cpp',
  'client/follow.cpp',
  'client/job_commands.cpp',
  'client/main.cpp',
  'client/screen.cpp',
  'client/service.cpp',
  'client/top.cpp',
  'client/transfer/download.cpp',
  'client/transfer/layout.cpp',
  'client/transfer/submit.cpp',
  'client/transfer/upload.cpp',
  dependencies: [program_dep, net_dep, curl_dep, job_definition_dep],
  override_options: cli_options,
  install: true,
  install_dir: private_dir,
  install_rpath: '$ORIGIN/..',
)

tidepool_program = executable(
  'tidepool',
  'local/commands.cpp',
  'main.cpp',
  dependencies: [program_dep, worker_dep],
  override_options: cli_options,
  # Whatever builds this program gets those that it hands over to, and the module that it may load.
  link_depends: [serve_program, client_program, remote_module],
  install: true,
  install_rpath: '$ORIGIN' / to_prefix / get_option('libdir'),
)

subdir('manual')
