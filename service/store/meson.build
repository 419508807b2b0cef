libpq_dep = dependency('libpq', version: '>= 14', include_type: 'system')

store_dep = declare_dependency(
  link_with: static_library(
    'store',
    'lock.cpp',
    'postgres.cpp',
    'postgres_forms.cpp',
    'postgres_pool.cpp',
    'postgres_schema.cpp',
    'postgres_store.cpp',
    'postgres_url.cpp',
    'rows.cpp',
    'sqlite.cpp',
    'sqlite_list.cpp',
    'sqlite_schema.cpp',
    'sqlite_store.cpp',
    dependencies: [jobs_dep, libpq_dep, dependency('sqlite3', version: '>= 3.38')],
  ),
  dependencies: jobs_dep,
)
