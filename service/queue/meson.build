# What a job is, and the interfaces through which it is kept, run and shown.
job_model_dep = declare_dependency(
  link_with: static_library(
    'job-model',
    'desk.cpp',
    'errors.cpp',
    'event.cpp',
    'forms.cpp',
    'media_root.cpp',
    'record.cpp',
    'status.cpp',
    'submission.cpp',
    'view.cpp',
    'waiting.cpp',
    dependencies: wire_dep,
  ),
  dependencies: wire_dep,
)

libpq_dep = dependency('libpq', version: '>= 14', include_type: 'system')

store_common_dep = declare_dependency(
  link_with: static_library(
    'store-common',
    'lock.cpp',
    'request_hash.cpp',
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
    dependencies: [store_common_dep, dependency('sqlite3', version: '>= 3.38')],
  ),
  dependencies: store_common_dep,
)

version_1_sql = ''
foreach part : ['tables', 'jobs', 'leases']
  version_1_sql += import('fs').read('postgres/version-1' / part + '.sql')
endforeach

postgres_sql_header = configure_file(
  input: 'postgres/sql.h.in',
  output: 'postgres_sql.h',
  configuration: {'VERSION_1': version_1_sql, 'VERSION_2': import('fs').read('postgres/version-2.sql')},
)

postgres_store_dep = declare_dependency(
  link_with: static_library(
    'store-postgres',
    'postgres/connection.cpp',
    'postgres/forms.cpp',
    'postgres/list.cpp',
    'postgres/pool.cpp',
    'postgres/schema.cpp',
    'postgres/signals.cpp',
    'postgres/store.cpp',
    'postgres/url.cpp',
    postgres_sql_header,
    dependencies: [store_common_dep, libpq_dep],
  ),
  dependencies: store_common_dep,
)

store_dep = declare_dependency(dependencies: [sqlite_store_dep, postgres_store_dep])
