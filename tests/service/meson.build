test(
  'service',
  executable(
    'service-tests',
    'jobs/media_root_test.cpp',
    'jobs/process_workers_test.cpp',
    'jobs/scheduler_test.cpp',
    'jobs/status_test.cpp',
    'store/sqlite_store_test.cpp',
    'wire/wire_test.cpp',
    dependencies: [store_dep, job_definition_dep, gtest_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
  suite: 'sanitize',
  timeout: 300,
)
