libpq_dep = dependency('libpq', version: '>= 14', include_type: 'system')

store_common_dep = declare_dependency(
  link_with: static_library(
    'store-common',
    'lock.cpp',
    'rows.cpp',
    dependencies: job_model_dep,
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

postgres_store_dep = declare_dependency(
  link_with: static_library(
    'store-postgres',
    'postgres/connection.cpp',
    'postgres/forms.cpp',
    'postgres/pool.cpp',
    'postgres/schema.cpp',
    'postgres/store.cpp',
    'postgres/url.cpp',
    dependencies: [store_common_dep, libpq_dep],
  ),
  dependencies: store_common_dep,
)

store_dep = declare_dependency(dependencies: [sqlite_store_dep, postgres_store_dep])
