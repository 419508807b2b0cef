cluster_dep = declare_dependency(
  link_with: static_library(
    'cluster',
    'claimer.cpp',
    'leases.cpp',
    'node.cpp',
    'outlook.cpp',
    'peer.cpp',
    'presence.cpp',
    'roster.cpp',
    'shared_view.cpp',
    dependencies: scheduler_dep,
  ),
  dependencies: scheduler_dep,
)
