stand_in_cuda = shared_library(
  'cuda',
  files('contexts.cpp', 'copies.cpp', 'devices.cpp', 'machine.cpp', 'memory.cpp', 'unimitated.cpp'),
  include_directories: root_include,
  dependencies: [ffnvcodec_dep, dependency('dl'), threads_dep],
  soversion: '1',
  override_options: test_options,
)

stand_in_nvml = shared_library(
  'nvidia-ml',
  'nvml.cpp',
  include_directories: root_include,
  dependencies: [ffnvcodec_dep, dependency('dl')],
  link_with: stand_in_cuda,
  soversion: '1',
  override_options: test_options,
)

stand_in_nvcuvid = shared_library(
  'nvcuvid',
  'nvdec/decoder.cpp',
  'nvdec/parser.cpp',
  include_directories: root_include,
  dependencies: [ffnvcodec_dep, dependency('libavcodec', include_type: 'system'), dependency('libavutil', include_type: 'system')],
  link_with: stand_in_cuda,
  soversion: '1',
)

# A test on the stand-in has `env: stand_in_env` and `depends: stand_in`.
stand_in = [stand_in_cuda, stand_in_nvml, stand_in_nvcuvid]
stand_in_env = environment({'CUDA_VISIBLE_DEVICES': '0,1'})
stand_in_env.prepend('LD_LIBRARY_PATH', meson.current_build_dir())
stand_in_env.prepend('PATH', meson.current_source_dir() / 'bin')
alias_target('cuda-stand-in', stand_in_cuda, stand_in_nvml, stand_in_nvcuvid)
