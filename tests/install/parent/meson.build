# Someone's own project, with Tidepool as a subproject. The test adds the wrap file and the examples.
project('parent', 'cpp', default_options: ['cpp_std=c++20'])

programs = {
  'pinned': [dependency('tidepool-pool')],
  'shared_budget': [dependency('tidepool-gst')],
  'transcode': [dependency('tidepool-pipeline', version: '>= 0.1')],
  'vpl_transcode': [dependency('tidepool-vpl'), dependency('libva-drm')],
}
foreach name, needs : programs
  executable(name, name + '.cpp', dependencies: needs, override_options: ['optimization=0'])
endforeach
