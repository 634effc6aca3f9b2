file(GLOB sources CONFIGURE_DEPENDS *.c)
tilegym_add_test(dispatch STATIC SOURCES ${sources})

# heap.c counts the library's allocations, and makes chosen ones fail.
foreach(function malloc calloc realloc posix_memalign strdup free)
  target_link_options(test_dispatch PRIVATE LINKER:--wrap=${function})
endforeach()
