wire_deps = [pipeline_headers_dep, files_dep, dependency('boost', modules: ['json'], include_type: 'system')]

preset_files = []
foreach name : ['archive-hevc', 'hls-1080p', 'hls-720p', 'web-1080p', 'web-720p']
  text = import('fs').read('../../configs/presets' / name + '.json')
  preset_files += 'PresetFile{"' + name + '", R"json(' + text + ')json"}'
endforeach

preset_header = configure_file(
  input: 'preset_files.h.in',
  output: 'preset_files.h',
  configuration: {'FILES': ', '.join(preset_files)},
)

wire_dep = declare_dependency(
  link_with: static_library(
    'wire',
    'budget_json.cpp',
    'job_json.cpp',
    'json.cpp',
    'outcome_json.cpp',
    'plan_json.cpp',
    'presets.cpp',
    'reader.cpp',
    'times.cpp',
    preset_header,
    dependencies: wire_deps,
  ),
  dependencies: wire_deps,
)
