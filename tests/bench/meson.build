executable('bench-acquire', 'acquire.cpp', dependencies: plugin_dep)
