scheduler_dep = declare_dependency(
  link_with: static_library(
    'scheduler',
    'admission.cpp',
    'board.cpp',
    'dispatch.cpp',
    'guests.cpp',
    'planner.cpp',
    'probe_gate.cpp',
    'remains.cpp',
    'runs.cpp',
    'scheduler.cpp',
    'upkeep.cpp',
    dependencies: job_model_dep,
  ),
  dependencies: job_model_dep,
)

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
