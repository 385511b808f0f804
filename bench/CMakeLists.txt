add_executable(bench_scope scope.c)
target_link_libraries(bench_scope PRIVATE stepscope ss_settings)
