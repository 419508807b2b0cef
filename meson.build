project(
  'tidepool',
  'cpp',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release', 'b_ndebug=if-release', 'pkgconfig.relocatable=true'],
)

add_project_arguments(
  '-Wshadow',
  # Designated initialisers leave members at their defaults on purpose.
  '-Wno-missing-field-initializers',
  '-DTIDEPOOL_VERSION="@0@"'.format(meson.project_version()),
  language: 'cpp',
)

# g++ collects its garbage from 128 MiB on, which takes about a twentieth of its time. This figure is in KiB.
if meson.get_compiler('cpp').get_id() == 'gcc'
  add_project_arguments('--param=ggc-min-heapsize=1048576', language: 'cpp')
endif

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', '-D_GLIBCXX_ASSERTIONS', language: 'cpp')
endif

pkgconfig = import('pkgconfig')
root_include = include_directories('.')
soversion = '0'

threads_dep = dependency('threads')
fmt_dep = dependency('fmt', include_type: 'system')
meson.get_compiler('cpp').has_header('tl/expected.hpp', required: true)

# What each feature needs: other features, then libraries.
feature_needs = {
  'va': [[], ['libva']],
  'vpl': [['va'], ['vpl']],
  'cuda': [[], ['ffnvcodec']],
  'plugin': [[], ['gstreamer-video-1.0']],
  'pipeline': [['plugin'], ['gstreamer-codecparsers-1.0', 'libavformat', 'libavfilter', 'libswscale', 'dav1d', 'zimg']],
  'service': [['pipeline'], ['CLI11', 'libcurl', 'libpq', 'prometheus-cpp-core', 'sqlite3', 'tomlplusplus']],
  'tests': [['vpl', 'cuda', 'service'], ['gtest_main', 'gmock']],
}
built = {}
feature_macros = configuration_data()
foreach name, needs : feature_needs
  option = get_option(name)
  foreach other : needs[0]
    option = option.require(built[other], error_message: 'it needs the feature ' + other)
  endforeach
  foreach library : needs[1]
    option = option.require(dependency(library, required: option).found())
  endforeach
  built += {name: option.allowed()}
endforeach
foreach name : ['va', 'vpl', 'cuda']
  feature_macros.set10('TIDEPOOL_HAS_' + name.to_upper(), built[name])
endforeach
configure_file(output: 'build_features.h', configuration: feature_macros)
summary(built, section: 'Features', bool_yn: true)

subdir('pool')
if built['plugin']
  subdir('gst-plugin')
endif
if built['pipeline']
  subdir('service')
endif
if built['service']
  subdir('api')
endif
if built['tests']
  subdir('tests')
  # All that is installed.
  alias_target('product', plugin_module, lean_module, gpu_trial_program, pipeline_library, remote_module, vpl_allocator_library, serve_program, tidepool_program)
endif
