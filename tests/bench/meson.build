executable('bench-acquire', 'acquire.cpp', dependencies: plugin_dep)
executable('bench-cuda-shrink', 'cuda_shrink.cpp', dependencies: plugin_dep)

executable(
  'bench-service',
  'service.cpp',
  dependencies: [harness_dep, http_dep, store_dep, postgres_server_dep, job_definition_dep],
  override_options: test_options,
)

executable(
  'bench-claims',
  'claims.cpp',
  dependencies: [store_dep, postgres_server_dep, job_definition_dep, gtest_dep],
  override_options: test_options,
)
