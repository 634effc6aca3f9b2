file(GLOB sources CONFIGURE_DEPENDS test_*.c)
if(NOT TILEGYM_BUILD_TOOLS)
  list(FILTER sources EXCLUDE REGEX /test_command.c$)
endif()
tilegym_add_test(tuning STATIC SOURCES ${sources} tuning.c ../dispatch/fake_gpu.c ../backends/jit/sandbox.c)
target_compile_definitions(test_tuning PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
# The tuner's clock becomes a count of the work that was done, so that no test rests on real time.
target_link_options(test_tuning PRIVATE LINKER:--wrap=tgi_seconds)

if(TILEGYM_BUILD_TOOLS)
  tilegym_add_plugin(tuning_ops DIRECTORY ops)
  add_dependencies(test_tuning tilegym_cli tuning_ops)
endif()
