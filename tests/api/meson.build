test(
  'api',
  executable(
    'api-tests',
    'options_test.cpp',
    'routes_test.cpp',
    'server_test.cpp',
    cpp_args: '-DTIDEPOOL_CONFIGS="@0@"'.format(meson.project_source_root() / 'configs'),
    dependencies: [cli_options_dep, http_dep, store_dep, http_client_dep, job_definition_dep, gtest_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
  suite: 'sanitize',
  timeout: 300,
)
