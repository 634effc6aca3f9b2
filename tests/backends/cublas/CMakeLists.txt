tilegym_add_test(cublas STATIC SOURCES test_interface.c test_layouts.c stand_in.c)
