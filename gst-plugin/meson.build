gst_dep = [
  dependency('gstreamer-1.0', version: '>= 1.22', include_type: 'system'),
  dependency('gstreamer-base-1.0', include_type: 'system'),
  dependency('gstreamer-video-1.0', include_type: 'system'),
]
plugin_include = include_directories('include')

# Each element's file has the same names for the same parts of a GObject, so those files are compiled one by one.
element_options = ['unity=off']
plugin_elements = files('elements/adaptive_pool.cpp', 'elements/elements.cpp')
plugin_sources = files(
  'lib/adaptive/activity.cpp',
  'lib/adaptive/budgeted_pool.cpp',
  'lib/adaptive/buyer.cpp',
  'lib/adaptive/device_gate.cpp',
  'lib/adaptive/early_return.cpp',
  'lib/adaptive/offer.cpp',
  'lib/adaptive/pool_element.cpp',
  'lib/adaptive/reporter.cpp',
  'lib/adaptive/shared_budget.cpp',
  'lib/adaptive/stats.cpp',
  'lib/adaptive/stock.cpp',
  'lib/adaptive/supplier.cpp',
  'lib/introspect.cpp',
  'lib/memory/choice.cpp',
  'lib/memory/frame_store.cpp',
  'lib/memory/host.cpp',
  'lib/messages.cpp',
  'lib/needs/consumer.cpp',
  'lib/needs/holders.cpp',
  'lib/needs/levels.cpp',
  'lib/needs/option_string.cpp',
  'lib/needs/producer.cpp',
  'lib/needs/x264.cpp',
  'lib/needs/x265.cpp',
  'lib/topology.cpp',
)
plugin_back_ends = []

if built['va']
  plugin_sources += files('lib/memory/va.cpp', 'lib/memory/va_display.cpp')
  plugin_back_ends += [dependency('gstreamer-va-1.0', include_type: 'system'), dependency('libva', include_type: 'system')]
endif

if built['vpl']
  vpl_dep = dependency('vpl', version: '>= 2.6', include_type: 'system')
  plugin_elements += files('elements/vpl_encoders.cpp')
  plugin_sources += files(
    'lib/vpl/enc_tools.cpp',
    'lib/vpl/encoder.cpp',
    'lib/vpl/encoder_element.cpp',
    'lib/vpl/parameters.cpp',
    'lib/vpl/rate_buffer.cpp',
    'lib/vpl/session.cpp',
    'lib/vpl/uploader.cpp',
  )
  plugin_back_ends += [vpl_dep, dependency('dl')]
endif

if built['cuda']
  plugin_sources += files('lib/memory/cuda.cpp', 'lib/memory/cuda_neighbour.cpp', 'lib/memory/gst_cuda.cpp')
  plugin_back_ends += dependency('dl')
endif

# The element lives here and not in the plugin, so that a process has one copy of its types however it got them.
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
    'elements/lean_elements.cpp',
    'elements/lean_encoders.cpp',
    'elements/lean_tone_mapper.cpp',
  )
  lean_sources = files(
    'lib/codecs/alpha_flattener.cpp',
    'lib/codecs/av.cpp',
    'lib/codecs/canvas.cpp',
    'lib/codecs/colour_table.cpp',
    'lib/codecs/conversions.cpp',
    'lib/codecs/dav1d_decoder.cpp',
    'lib/codecs/decoder.cpp',
    'lib/codecs/decoder_base.cpp',
    'lib/codecs/deinterlacer.cpp',
    'lib/codecs/encoder.cpp',
    'lib/codecs/encoder_choices.cpp',
    'lib/codecs/encoder_setup.cpp',
    'lib/codecs/filter_graph.cpp',
    'lib/codecs/libavcodec_decoder.cpp',
    'lib/codecs/libavcodec_stream.cpp',
    'lib/codecs/picture_copier.cpp',
    'lib/codecs/raw_format.cpp',
    'lib/codecs/samples.cpp',
    'lib/codecs/scaler.cpp',
    'lib/codecs/timeline.cpp',
    'lib/codecs/tone_mapper.cpp',
  )
  lean_needs = [
    plugin_dep,
    dependency('dav1d', include_type: 'system'),
    dependency('zimg', include_type: 'system'),
    dependency('libavcodec', include_type: 'system'),
    dependency('libavutil', include_type: 'system'),
    dependency('libswscale', include_type: 'system'),
    # It is loaded when a stream first needs it.
    dependency('libavfilter', include_type: 'system').partial_dependency(compile_args: true, includes: true),
    dependency('dl'),
  ]

  if built['cuda']
    lean_elements += files('elements/lean_nvdec.cpp')
    lean_sources += files(
      'lib/nvdec/cropping.cpp',
      'lib/nvdec/decoder.cpp',
      'lib/nvdec/session.cpp',
      'lib/nvdec/surfaces.cpp',
    )
    lean_needs += [ffnvcodec_dep, dependency('gstreamer-codecparsers-1.0', include_type: 'system')]
  endif

  # Only the lean plugin and the pipeline library link it, so it has no public header and no .pc file.
  lean_library = shared_library(
    'tidepool-lean',
    lean_sources,
    link_whole: static_library('lean-elements', lean_elements, dependencies: lean_needs, override_options: element_options),
    dependencies: lean_needs,
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'lib/codecs/exports.map',
    link_depends: 'lib/codecs/exports.map',
    soversion: soversion,
    install: true,
    install_rpath: '$ORIGIN',
  )

  lean_dep = declare_dependency(link_with: lean_library, dependencies: plugin_dep)
endif

subdir('elements')
