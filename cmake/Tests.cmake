# Each folder tests/NAME/ with test_*.c files becomes the Criterion program test_NAME.

pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB sources CONFIGURE_DEPENDS tests/support/*.c)
add_library(tilegym_test_support STATIC ${sources})
target_include_directories(tilegym_test_support PUBLIC tests)
target_link_libraries(tilegym_test_support PUBLIC tilegym_harness PkgConfig::CRITERION)

# tilegym_add_test(<name> [STATIC] SOURCES <file>...)
#
# Builds test_<name>. With STATIC it links the library's objects, and may call their internals. The ops below
# tests/<name>/ops/ become its table <name>_test_table.
function(tilegym_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg STATIC "" SOURCES)
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE tilegym_test_support tilegym_harness
                                             $<IF:$<BOOL:${arg_STATIC}>,tilegym_unsealed,tilegym>)
  set(ops ${PROJECT_SOURCE_DIR}/tests/${name}/ops)
  if(IS_DIRECTORY ${ops})
    tilegym_add_table(test_${name} SYMBOL ${name}_test_table DIRECTORY ${ops})
  endif()
endfunction()

set(tests_of_internals dispatch jit)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests tests/*)
list(REMOVE_ITEM folders benchmark) # It is a tool.
foreach(name IN LISTS folders)
  file(GLOB own_rules CONFIGURE_DEPENDS tests/${name}/CMakeLists.txt)
  file(GLOB tests CONFIGURE_DEPENDS tests/${name}/test_*.c)
  file(GLOB sources CONFIGURE_DEPENDS tests/${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/fuzz_[^/]*$")
  file(GLOB ops CONFIGURE_DEPENDS tests/${name}/ops) # Only so that a new one is noticed.
  if(own_rules)
    add_subdirectory(tests/${name})
  elseif(tests AND name IN_LIST tests_of_internals)
    tilegym_add_test(${name} STATIC SOURCES ${sources})
  elseif(tests)
    tilegym_add_test(${name} SOURCES ${sources})
  endif()
endforeach()

# Each tests/NAME/fuzz_X.c becomes the libFuzzer program fuzz_X. Other builds only compile it.
file(GLOB fuzzers CONFIGURE_DEPENDS tests/*/fuzz_*.c)
if(NOT TARGET llm_readers)
  list(FILTER fuzzers EXCLUDE REGEX "/tests/llm/[^/]*$")
endif()
add_custom_target(fuzzers)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  if(TILEGYM_SANITIZE MATCHES fuzzer)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_include_directories(${name} PRIVATE tests)
  target_link_libraries(${name} PRIVATE tilegym_harness tilegym_unsealed $<TARGET_NAME_IF_EXISTS:llm_readers>)
  add_dependencies(fuzzers ${name})
endforeach()
