test(
  'remote',
  executable(
    'remote-tests',
    'addresses_test.cpp',
    's3_test.cpp',
    'servers.cpp',
    'takeover_test.cpp',
    'web_test.cpp',
    dependencies: [harness_dep, jobs_dep, remote_dep, job_definition_dep],
    override_options: test_options,
  ),
  depends: [tidepool_program, plugin_module],
  protocol: 'gtest',
  timeout: 900,
)
