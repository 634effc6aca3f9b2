# A plain program, so that ThreadSanitizer sees no threads but these.
add_executable(test_threads first_calls.c)
target_link_libraries(test_threads PRIVATE tilegym m pthread)
