cuda_test_dep = [pool_dep, ffnvcodec_dep, gtest_dep, dependency('dl')]
picture_library = static_library('picture', 'picture.cpp', dependencies: cuda_test_dep, override_options: test_options)

cuda_tests = {}
foreach name, sources : {
  'host': ['abi_test.cpp', 'locking_test.cpp', 'no_driver_test.cpp', 'planes_test.cpp', 'slabs_test.cpp'],
  'driver': ['capability_probe_test.cpp', 'driver_test.cpp'],
  'device': ['device_test.cpp'],
}
  cuda_tests += {
    name: executable(
      'cuda-@0@-tests'.format(name),
      sources,
      dependencies: cuda_test_dep,
      link_with: picture_library,
      override_options: test_options,
    ),
  }
endforeach

test('cuda-host', cuda_tests['host'], protocol: 'gtest', suite: 'sanitize', timeout: 120)
# It reads the GPU's free memory, which other tests would change.
test('cuda-device', cuda_tests['device'], protocol: 'gtest', is_parallel: false, timeout: 120)

foreach name : ['driver', 'device']
  test(
    'cuda-@0@-fake'.format(name),
    cuda_tests[name],
    env: fake_cuda_env,
    depends: fake_cuda,
    protocol: 'gtest',
    suite: 'sanitize',
    timeout: 120,
  )
endforeach
