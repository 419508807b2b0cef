# What a job is, and its JSON. Workers and clients use this too.
job_model_dep = declare_dependency(
  link_with: static_library(
    'job-model',
    'forbidden_paths.cpp',
    'forms.cpp',
    'media_root.cpp',
    'record.cpp',
    'status.cpp',
    'stored_form.cpp',
    'submission.cpp',
    'waiting.cpp',
    dependencies: wire_dep,
  ),
  dependencies: wire_dep,
)

queue_dep = declare_dependency(
  link_with: static_library(
    'queue',
    'file_uses.cpp',
    'job_list.cpp',
    'job_queue.cpp',
    'lock.cpp',
    'rows.cpp',
    dependencies: [job_model_dep, crypto_dep],
  ),
  dependencies: job_model_dep,
)

sqlite_store_dep = declare_dependency(
  link_with: static_library(
    'store-sqlite',
    'sqlite/connection.cpp',
    'sqlite/list.cpp',
    'sqlite/schema.cpp',
    'sqlite/store.cpp',
    dependencies: [queue_dep, dependency('sqlite3', version: '>= 3.38')],
  ),
  dependencies: queue_dep,
)

libpq_dep = dependency('libpq', version: '>= 14', include_type: 'system')

postgres_sql = {}
foreach part : ['tables', 'tasks', 'upgrade', 'procedures']
  postgres_sql += {part.to_upper(): import('fs').read('postgres' / part + '.sql')}
endforeach

postgres_store_dep = declare_dependency(
  link_with: static_library(
    'store-postgres',
    'postgres/advisory_locks.cpp',
    'postgres/connection.cpp',
    'postgres/store.cpp',
    'postgres/url.cpp',
    configure_file(input: 'postgres/sql.h.in', output: 'postgres_sql.h', configuration: postgres_sql),
    dependencies: [queue_dep, libpq_dep],
  ),
  dependencies: queue_dep,
)

store_dep = declare_dependency(dependencies: [sqlite_store_dep, postgres_store_dep])
