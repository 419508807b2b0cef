released_path = '-DTIDEPOOL_RELEASED="@0@"'.format(meson.current_source_dir() / 'queue/released')

# One suite for both databases. The program that links it defines `tested_database`.
queue_contract_dep = declare_dependency(
  link_whole: static_library(
    'queue-contract',
    'queue/jobs_test.cpp',
    'queue/tasks_test.cpp',
    'queue/upgrade_test.cpp',
    dependencies: [node_dep, gtest_dep],
    override_options: test_options,
  ),
  dependencies: node_dep,
)

test(
  'scheduler',
  executable(
    'scheduler-tests',
    'node/admission_test.cpp',
    'node/probe_gate_test.cpp',
    'node/recovery_test.cpp',
    'node/scheduler_model_test.cpp',
    'node/scheduler_test.cpp',
    'queue/status_test.cpp',
    dependencies: [node_dep, sqlite_store_dep, job_definition_dep, gtest_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
  suite: 'sanitize',
  timeout: 300,
)

test(
  'service',
  executable(
    'service-tests',
    'storage/publication_test.cpp',
    'storage/root_test.cpp',
    'queue/media_root_test.cpp',
    'worker/output_lines_test.cpp',
    'worker/process_workers_test.cpp',
    'queue/sqlite_test.cpp',
    'queue/submission_test.cpp',
    'webhooks/allowed_hosts_test.cpp',
    'webhooks/retry_test.cpp',
    'webhooks/signer_test.cpp',
    'wire/json_test.cpp',
    'wire/presets_test.cpp',
    'wire/wire_test.cpp',
    cpp_args: released_path,
    dependencies: [queue_contract_dep, jobs_dep, sqlite_store_dep, storage_dep, webhooks_dep, job_definition_dep, gtest_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
  suite: 'sanitize-more',
  timeout: 300,
)

test(
  'postgres',
  executable(
    'postgres-tests',
    'queue/postgres_nodes_test.cpp',
    'queue/postgres_test.cpp',
    cpp_args: released_path,
    dependencies: [queue_contract_dep, postgres_store_dep, postgres_server_dep, webhooks_dep, job_definition_dep, gtest_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
  timeout: 300,
)

test(
  'nodes',
  executable(
    'node-tests',
    'node/cluster_test.cpp',
    dependencies: [node_dep, postgres_store_dep, job_definition_dep, postgres_server_dep, gtest_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
  suite: 'sanitize-more',
  timeout: 300,
)
