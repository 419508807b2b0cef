gst_dep = [
  dependency('gstreamer-1.0', version: '>= 1.22', include_type: 'system'),
  dependency('gstreamer-base-1.0', include_type: 'system'),
  dependency('gstreamer-video-1.0', include_type: 'system'),
]
plugin_include = include_directories('include')

# The elements' files reuse names such as `init_class`, so they are left out of the unity build.
element_options = ['unity=off']
plugin_elements = files('elements/adaptive_pool.cpp', 'elements/elements.cpp')
plugin_sources = files(
  'pool/activity.cpp',
  'pool/budget_allocator.cpp',
  'pool/budgeted_pool.cpp',
  'pool/device_memory_check.cpp',
  'pool/early_return.cpp',
  'pool/format_pool.cpp',
  'pool/frame_pool.cpp',
  'pool/pool_element.cpp',
  'pool/reporter.cpp',
  'pool/shared_budget.cpp',
  'pool/topology.cpp',
  'pool/memory/choice.cpp',
  'pool/memory/frame_store.cpp',
  'pool/memory/host.cpp',
  'pool/needs/holders.cpp',
  'pool/needs/producer.cpp',
  'pool/needs/x26x.cpp',
  'support/introspect.cpp',
  'support/messages.cpp',
)
plugin_back_ends = []

if built['va']
  plugin_sources += files('pool/memory/va_memory.cpp', 'pool/memory/va_display.cpp')
  plugin_back_ends += [dependency('gstreamer-va-1.0', include_type: 'system'), dependency('libva', include_type: 'system')]
endif

if built['vpl']
  vpl_dep = dependency('vpl', version: '>= 2.6', include_type: 'system')
  plugin_elements += files('elements/vpl_encoders.cpp')
  plugin_sources += files(
    'codecs/vpl/encoder.cpp',
    'codecs/vpl/encoder_element.cpp',
    'codecs/vpl/parameters.cpp',
    'codecs/vpl/session.cpp',
    'codecs/vpl/uploader.cpp',
  )
  plugin_back_ends += [vpl_dep, dependency('dl')]
endif

if built['cuda']
  plugin_sources += files('pool/memory/cuda.cpp', 'pool/memory/gst_cuda.cpp')
  plugin_back_ends += dependency('dl')
endif

# The elements are in this library and not in the plugin module, so that a process has one copy of their types
# whether it links the library, loads the plugin, or both.
plugin_library = shared_library(
  'tidepool-gst',
  plugin_sources,
  link_whole: static_library(
    'elements',
    plugin_elements,
    include_directories: plugin_include,
    dependencies: [pool_dep, gst_dep, plugin_back_ends],
    override_options: element_options,
  ),
  include_directories: plugin_include,
  dependencies: [pool_dep, gst_dep, plugin_back_ends],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  soversion: soversion,
  install: true,
  install_rpath: '$ORIGIN',
)

plugin_dep = declare_dependency(
  link_with: plugin_library,
  include_directories: plugin_include,
  dependencies: [pool_dep, gst_dep],
)

install_subdir('include/tidepool', install_dir: get_option('includedir'))
pkgconfig.generate(
  plugin_library,
  description: 'Budgets for the adaptivepool element',
  requires: [pool_library, 'gstreamer-1.0'],
)

if built['pipeline']
  lean_elements = files(
    'elements/lean_converter.cpp',
    'elements/lean_decoder.cpp',
    'elements/lean_deinterlacer.cpp',
    'elements/lean_drawer.cpp',
    'elements/lean_elements.cpp',
    'elements/lean_encoders.cpp',
    'elements/lean_tone_mapper.cpp',
  )
  lean_sources = files(
    'codecs/lean/colour_table.cpp',
    'codecs/lean/conversions.cpp',
    'codecs/lean/dav1d_decoder.cpp',
    'codecs/lean/decoder.cpp',
    'codecs/lean/decoder_allocator.cpp',
    'codecs/lean/decoder_base.cpp',
    'codecs/lean/encoder.cpp',
    'codecs/lean/encoder_choices.cpp',
    'codecs/lean/encoder_setup.cpp',
    'codecs/lean/filter_graph.cpp',
    'codecs/lean/libav.cpp',
    'codecs/lean/libavcodec_decoder.cpp',
    'codecs/lean/libavcodec_stream.cpp',
    'codecs/lean/palette.cpp',
    'codecs/lean/picture_copier.cpp',
    'codecs/lean/rotation.cpp',
    'codecs/lean/samples.cpp',
    'codecs/lean/scaler.cpp',
    'codecs/lean/scaler_slice.cpp',
    'codecs/lean/slice_threads.cpp',
    'codecs/lean/sprite_blender.cpp',
    'codecs/lean/sprite_pixels.cpp',
    'codecs/lean/tone_mapper.cpp',
  )
  lean_needs = [
    plugin_dep,
    dependency('dav1d', include_type: 'system'),
    dependency('zimg', version: '>= 3.0.4', include_type: 'system'),
    dependency('libavcodec', include_type: 'system'),
    dependency('libavutil', include_type: 'system'),
    dependency('libswscale', include_type: 'system'),
    # libavfilter is not linked, but loaded when a stream first needs it.
    dependency('libavfilter', include_type: 'system').partial_dependency(compile_args: true, includes: true),
    dependency('dl'),
  ]

  if built['cuda']
    lean_elements += files('elements/lean_nvdec.cpp')
    lean_sources += files(
      'codecs/nvdec/decoder.cpp',
      'codecs/nvdec/session.cpp',
      'codecs/nvdec/surfaces.cpp',
    )
    lean_needs += [ffnvcodec_dep, dependency('gstreamer-codecparsers-1.0', include_type: 'system')]
  endif

  # Only the lean plugin and the pipeline library link it, so it has no public header and no .pc file.
  lean_library = shared_library(
    'tidepool-lean',
    lean_sources,
    link_whole: static_library('lean-elements', lean_elements, dependencies: lean_needs, override_options: element_options),
    dependencies: lean_needs,
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'codecs/lean/exports.map',
    link_depends: 'codecs/lean/exports.map',
    soversion: soversion,
    install: true,
    install_rpath: '$ORIGIN',
  )

  lean_dep = declare_dependency(link_with: lean_library, dependencies: plugin_dep)
endif

subdir('elements')
