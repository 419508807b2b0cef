fake_libcuda = shared_library(
  'cuda',
  files('contexts.cpp', 'copies.cpp', 'devices.cpp', 'driver_state.cpp', 'memory.cpp', 'stubs.cpp'),
  include_directories: root_include,
  dependencies: [ffnvcodec_dep, dependency('dl'), threads_dep],
  soversion: '1',
  override_options: test_options,
)

fake_nvml = shared_library(
  'nvidia-ml',
  'nvml.cpp',
  include_directories: root_include,
  dependencies: [ffnvcodec_dep, dependency('dl')],
  link_with: fake_libcuda,
  soversion: '1',
  override_options: test_options,
)

fake_nvcuvid = shared_library(
  'nvcuvid',
  'nvdec/decoder.cpp',
  'nvdec/parser.cpp',
  include_directories: root_include,
  dependencies: [ffnvcodec_dep, dependency('libavcodec', include_type: 'system'), dependency('libavutil', include_type: 'system')],
  link_with: fake_libcuda,
  soversion: '1',
)

# A test that uses the fake driver has `env: fake_cuda_env` and `depends: fake_cuda`.
fake_cuda = [fake_libcuda, fake_nvml, fake_nvcuvid]
fake_cuda_env = environment({'CUDA_VISIBLE_DEVICES': '0,1'})
fake_cuda_env.prepend('LD_LIBRARY_PATH', meson.current_build_dir())
fake_cuda_env.prepend('PATH', meson.current_source_dir() / 'bin')
alias_target('cuda-fake', fake_libcuda, fake_nvml, fake_nvcuvid)
