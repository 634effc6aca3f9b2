if(TILEGYM_HAS_CUDA)
  tilegym_add_test(portable STATIC SOURCES test_fit.c test_mode.c test_ptx.c)
endif()
