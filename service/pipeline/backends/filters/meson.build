backend_sources += files('branch_routes.cpp', 'cpu_filters.cpp', 'filter_list.cpp')
