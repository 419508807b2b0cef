project(
  'tidepool',
  'cpp',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0.0',
  default_options: [
    'cpp_std=c++20',
    'warning_level=3',
    'buildtype=release',
    'b_ndebug=if-release',
    'pkgconfig.relocatable=true',
    # Most of a small file's time goes on its headers, so files are compiled together, in a third of the time.
    'unity=on',
    'unity_size=16',
  ],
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

# A unity file includes its sources by their full paths, which would otherwise end up in the binaries.
add_project_arguments('-fmacro-prefix-map=@0@='.format(meson.project_source_root()), language: 'cpp')

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', '-D_GLIBCXX_ASSERTIONS', language: 'cpp')
endif

pkgconfig = import('pkgconfig')
root_include = include_directories('.')
soversion = '0'

# The program finds its other parts from where it is, by a path that goes through the prefix.
assert(not import('fs').is_absolute(get_option('bindir')), 'bindir must be inside the prefix')

threads_dep = dependency('threads')
fmt_dep = dependency('fmt', include_type: 'system')
assert(
  meson.get_compiler('cpp').has_header('tl/expected.hpp'),
  'Tidepool needs the header tl/expected.hpp, which Debian has in libexpected-dev',
)

# What each feature needs: features above it here, and libraries. `with` lists those that it needs only when another
# feature is built. docs/start/install.md has the same table.
features = {
  'plugin': {'libraries': ['gstreamer-1.0 >= 1.22', 'gstreamer-base-1.0', 'gstreamer-video-1.0']},
  'va': {'libraries': ['libdrm', 'libva'], 'with': {'plugin': ['gstreamer-va-1.0']}},
  'vpl': {'features': ['va'], 'libraries': ['vpl >= 2.6']},
  'cuda': {'libraries': ['ffnvcodec']},
  'pipeline': {
    'features': ['plugin'],
    'libraries': [
      'gstreamer-codecparsers-1.0',
      'gstreamer-tag-1.0',
      'libass >= 0.17',
      'libavcodec',
      'libavfilter',
      'libavformat',
      'libavutil',
      'libswresample',
      'libswscale',
      'dav1d',
      'zimg >= 3.0.4',
    ],
  },
  'service': {
    'features': ['pipeline'],
    'libraries': [
      'boost >= 1.81',
      'libcrypto',
      'libcurl >= 7.87',
      'libpq >= 14',
      'prometheus-cpp-core',
      'sqlite3 >= 3.38',
      'tomlplusplus',
    ],
  },
  'tests': {
    'features': ['cuda', 'service'],
    'libraries': ['gtest_main', 'gmock', 'gstreamer-app-1.0', 'gstreamer-check-1.0', 'libdrm'],
    'with': {'vpl': ['libva-drm']},
  },
}

built = {}
foreach name, needs : features
  option = get_option(name)
  if name == 'tests' and meson.is_subproject()
    verdict = 'not in a subproject'
  elif option.auto() and (name == 'tests' or (name == 'service' and meson.is_subproject()))
    verdict = 'only on request'
  elif option.disabled()
    verdict = 'disabled'
  else
    missing = []
    foreach other : needs.get('features', [])
      missing += built[other] ? [] : ['the feature ' + other]
    endforeach
    libraries = needs['libraries']
    foreach other, more : needs.get('with', {})
      libraries += built[other] ? more : []
    endforeach
    foreach library : libraries
      parts = library.split(' >= ')
      wanted = parts.length() > 1 ? {'version': '>= ' + parts[1]} : {}
      wanted += parts[0] == 'boost' ? {'modules': ['json', 'url']} : {}
      missing += dependency(parts[0], required: false, kwargs: wanted).found() ? [] : [library]
    endforeach
    verdict = missing == [] ? '' : 'needs ' + ', '.join(missing)
    if verdict != '' and option.enabled()
      error('The feature @0@ @1@. See docs/start/install.md, or pass -D@0@=disabled.'.format(name, verdict))
    endif
  endif
  built += {name: verdict == ''}
  summary(name, built[name] ? true : [false, verdict], section: 'Features', bool_yn: true, list_sep: ': ')
endforeach

feature_macros = configuration_data()
foreach name : ['va', 'vpl', 'cuda']
  feature_macros.set10('TIDEPOOL_HAS_' + name.to_upper(), built[name])
endforeach
configure_file(output: 'build_features.h', configuration: feature_macros)

# `product` gathers the targets that are installed. What a parent project gets by the name of a .pc file has, like that
# file, only the public headers.
subdir('pool')
product = [pool_library]
public_pool_dep = declare_dependency(link_with: pool_library, include_directories: pool_include, dependencies: threads_dep)
meson.override_dependency('tidepool-pool', public_pool_dep)

if built['vpl']
  product += vpl_allocator_library
  meson.override_dependency(
    'tidepool-vpl',
    declare_dependency(link_with: vpl_allocator_library, dependencies: [public_pool_dep, vpl_allocator_requires]),
  )
endif

if built['plugin']
  subdir('gst-plugin')
  product += plugin_module
  meson.override_dependency(
    'tidepool-gst',
    declare_dependency(
      link_with: plugin_library,
      include_directories: plugin_include,
      dependencies: [public_pool_dep, dependency('gstreamer-1.0', include_type: 'system')],
    ),
  )
  development = environment()
  development.prepend('GST_PLUGIN_PATH', meson.current_build_dir() / 'gst-plugin/elements')
  meson.add_devenv(development)
endif

if built['pipeline']
  subdir('service')
  product += [lean_module, pipeline_library, gpu_trial_program]
  meson.override_dependency(
    'tidepool-pipeline',
    declare_dependency(link_with: pipeline_library, include_directories: pipeline_include, dependencies: public_pool_dep),
  )
endif

if built['service']
  subdir('api')
  subdir('configs')
  product += [remote_module, serve_program, client_program, tidepool_program, manual_files]
endif

# Ninja's names are not a subproject's to take.
if not meson.is_subproject()
  alias_target('product', product)
endif

if built['tests']
  subdir('tests')
endif
