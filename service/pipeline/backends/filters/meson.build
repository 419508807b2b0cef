backend_sources += files('cpu_filters.cpp', 'filter_list.cpp')
