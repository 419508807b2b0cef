test(
  'api',
  executable(
    'api-tests',
    'crash_report_test.cpp',
    'device_table_test.cpp',
    'options_test.cpp',
    'presets_test.cpp',
    'routes_test.cpp',
    'server_test.cpp',
    cpp_args: '-DTIDEPOOL_CONFIGS="@0@"'.format(meson.project_source_root() / 'configs'),
    dependencies: [cli_parts_dep, http_dep, store_dep, http_client_dep, job_definition_dep, gtest_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
  suite: 'sanitize',
  timeout: 300,
)
