# Each folder NAME with test_*.c files, at any depth below tests/, becomes the Criterion program test_NAME, by
# its own CMakeLists.txt if it has one. All of tests/ops is one program.

pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB sources CONFIGURE_DEPENDS tests/support/*.c)
add_library(tilegym_test_support STATIC ${sources})
target_include_directories(tilegym_test_support PUBLIC tests)
target_link_libraries(tilegym_test_support PUBLIC tilegym_harness PkgConfig::CRITERION)
target_link_options(tilegym_test_support INTERFACE LINKER:--undefined=set_test_environment)

# tilegym_add_test(<name> [STATIC] [FOLDER <folder>] SOURCES <file>...)
#
# Builds test_<name>. With STATIC it links the library's objects, and may call their internals. The ops below
# <folder>/ops/, by default the current folder's, become its table <name>_test_table.
function(tilegym_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg STATIC FOLDER SOURCES)
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE tilegym_test_support tilegym_harness
                                             $<IF:$<BOOL:${arg_STATIC}>,tilegym_unsealed,tilegym>)
  file(GLOB ops CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${arg_FOLDER}/ops)
  if(ops)
    tilegym_add_table(test_${name} SYMBOL ${name}_test_table DIRECTORY ${ops})
  endif()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS tests/ops/*.c)
tilegym_add_test(ops SOURCES ${sources})

file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/test_*.c tests/CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "^tests/(ops|project)/") # tests/project holds projects of their own.
list(TRANSFORM folders REPLACE "/[^/]+$" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  else()
    cmake_path(GET folder FILENAME name)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER sources EXCLUDE REGEX "/fuzz_[^/]*$")
    tilegym_add_test(${name} FOLDER ${folder} SOURCES ${sources})
  endif()
endforeach()

# Each fuzz_X.c becomes the libFuzzer program fuzz_X. Other builds only compile it.
file(GLOB_RECURSE fuzzers CONFIGURE_DEPENDS tests/fuzz_*.c)
if(NOT TARGET llm_readers)
  list(FILTER fuzzers EXCLUDE REGEX "/tests/examples/llm/[^/]*$")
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
