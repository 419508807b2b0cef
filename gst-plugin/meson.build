gst_dep = [
  dependency('gstreamer-1.0', version: '>= 1.22', include_type: 'system'),
  dependency('gstreamer-base-1.0', include_type: 'system'),
  dependency('gstreamer-video-1.0', include_type: 'system'),
]
vpl_dep = dependency('vpl', version: '>= 2.6', include_type: 'system')
plugin_include = include_directories('include')

# The element lives here and not in the plugin, so that a process has one copy of its types however it got them.
plugin_library = shared_library(
  'tidepool-gst',
  'elements/adaptive_pool.cpp',
  'elements/elements.cpp',
  'elements/vpl_encoders.cpp',
  'lib/activity.cpp',
  'lib/budgeted_pool.cpp',
  'lib/cuda_neighbour.cpp',
  'lib/device_gate.cpp',
  'lib/frame_store.cpp',
  'lib/introspect.cpp',
  'lib/memory/cuda.cpp',
  'lib/memory/gst_cuda.cpp',
  'lib/memory/host.cpp',
  'lib/memory/va.cpp',
  'lib/memory/va_display.cpp',
  'lib/messages.cpp',
  'lib/needs/consumer.cpp',
  'lib/needs/holders.cpp',
  'lib/needs/levels.cpp',
  'lib/needs/option_string.cpp',
  'lib/needs/producer.cpp',
  'lib/needs/x264.cpp',
  'lib/needs/x265.cpp',
  'lib/offer.cpp',
  'lib/pool_element.cpp',
  'lib/shared_budget.cpp',
  'lib/stats.cpp',
  'lib/stock.cpp',
  'lib/supplier.cpp',
  'lib/topology.cpp',
  'lib/vpl/encoder.cpp',
  'lib/vpl/encoder_element.cpp',
  'lib/vpl/parameters.cpp',
  'lib/vpl/session.cpp',
  'lib/vpl/uploader.cpp',
  include_directories: plugin_include,
  dependencies: [
    pool_dep,
    gst_dep,
    vpl_dep,
    dependency('gstreamer-va-1.0', include_type: 'system'),
    dependency('libva', include_type: 'system'),
    dependency('dl'),
  ],
  soversion: soversion,
  install: true,
  install_rpath: '$ORIGIN',
)

plugin_dep = declare_dependency(
  link_with: plugin_library,
  include_directories: plugin_include,
  dependencies: [pool_dep, gst_dep],
)

lean_library = shared_library(
  'tidepool-lean',
  'elements/lean_converter.cpp',
  'elements/lean_decoder.cpp',
  'elements/lean_deinterlacer.cpp',
  'elements/lean_elements.cpp',
  'elements/lean_encoders.cpp',
  'elements/lean_nvdec.cpp',
  'elements/lean_tone_mapper.cpp',
  'lib/codecs/av.cpp',
  'lib/codecs/canvas.cpp',
  'lib/codecs/colour_table.cpp',
  'lib/codecs/conversions.cpp',
  'lib/codecs/dav1d_decoder.cpp',
  'lib/codecs/decoder.cpp',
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
  'lib/nvdec/cropping.cpp',
  'lib/nvdec/decoder.cpp',
  'lib/nvdec/session.cpp',
  'lib/nvdec/surfaces.cpp',
  dependencies: [
    plugin_dep,
    ffnvcodec_dep,
    dependency('gstreamer-codecparsers-1.0', include_type: 'system'),
    dependency('dav1d', include_type: 'system'),
    dependency('zimg', include_type: 'system'),
    dependency('libavcodec', include_type: 'system'),
    dependency('libavutil', include_type: 'system'),
    dependency('libswscale', include_type: 'system'),
    # It is loaded when a stream first needs it.
    dependency('libavfilter', include_type: 'system').partial_dependency(compile_args: true, includes: true),
    dependency('dl'),
  ],
  soversion: soversion,
  install: true,
  install_rpath: '$ORIGIN',
)

lean_dep = declare_dependency(link_with: lean_library, dependencies: plugin_dep)

subdir('elements')

install_subdir('include/tidepool', install_dir: get_option('includedir'))
pkgconfig.generate(
  plugin_library,
  description: 'Budgets for the adaptivepool element',
  requires: [pool_library, 'gstreamer-1.0'],
)
