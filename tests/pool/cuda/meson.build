cuda_test_dep = [pool_dep, ffnvcodec_dep, gtest_dep, dependency('dl')]

cuda_device_tests = executable(
  'cuda-device-tests',
  'device_test.cpp',
  'picture.cpp',
  dependencies: cuda_test_dep,
  override_options: test_options,
)
# It reads the GPU's free memory, which other tests would change.
test('cuda-device', cuda_device_tests, protocol: 'gtest', is_parallel: false, timeout: 120)
test(
  'cuda-device-stand-in',
  cuda_device_tests,
  env: stand_in_env,
  depends: stand_in,
  protocol: 'gtest',
  suite: 'sanitize',
  timeout: 120,
)
