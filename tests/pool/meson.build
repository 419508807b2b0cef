test(
  'pool',
  executable(
    'pool-tests',
    'backends_test.cpp',
    'budget_model_test.cpp',
    'budget_test.cpp',
    'bytes_test.cpp',
    'cgroup_test.cpp',
    'drm_usage_test.cpp',
    'growth_test.cpp',
    'named_budget_test.cpp',
    'named_model_test.cpp',
    'plan_test.cpp',
    'sharing_test.cpp',
    'trimming_test.cpp',
    dependencies: [pool_dep, gtest_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
  suite: 'sanitize',
  timeout: 120,
)

# It has its own ioctl, so it is a program of its own.
if built['va']
  test(
    'video-memory',
    executable(
      'video-memory-tests',
      'video_memory_test.cpp',
      dependencies: [pool_dep, gtest_dep, dependency('libdrm', include_type: 'system')],
      export_dynamic: true,
      override_options: test_options,
    ),
    protocol: 'gtest',
  )
endif

subdir('cuda')
