wire_deps = [pipeline_headers_dep, dependency('boost', modules: ['json'], include_type: 'system')]

wire_dep = declare_dependency(
  link_with: static_library(
    'wire',
    'budget_forms.cpp',
    'device_forms.cpp',
    'job_forms.cpp',
    'json.cpp',
    'outcome_forms.cpp',
    'plan_forms.cpp',
    'reader.cpp',
    dependencies: wire_deps,
  ),
  dependencies: wire_deps,
)
