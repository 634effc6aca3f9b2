# libtilegym.so and libtilegym.a, from one set of objects.

add_library(tilegym_internal INTERFACE)
target_include_directories(tilegym_internal INTERFACE include src)
target_link_libraries(tilegym_internal INTERFACE tilegym_cuda)
if(WIN32)
  target_compile_options(tilegym_internal INTERFACE "$<$<COMPILE_LANGUAGE:C>:-includebase/system/windows/libc.h>")
endif()

# The harness and the tools link these objects too.
tilegym_glob_sources(sources src/base/*.c src/measure/*.c)
if(NOT (TILEGYM_HAS_CUDA AND TILEGYM_OWN_CUDA_RUNTIME))
  list(FILTER sources EXCLUDE REGEX /cuda_runtime/)
endif()
add_library(tilegym_base OBJECT ${sources})
target_link_libraries(tilegym_base PRIVATE tilegym_internal)
target_compile_options(tilegym_base PRIVATE -fno-semantic-interposition)

tilegym_glob_sources(sources src/*.c)
list(FILTER sources EXCLUDE REGEX "^src/(base|measure|ops|harness|backends/jit/program)/")
if(TILEGYM_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX /no_cuda/)
else()
  list(FILTER sources EXCLUDE REGEX /cuda/)
endif()
add_library(tilegym_objects OBJECT ${sources})
target_link_libraries(tilegym_objects PRIVATE tilegym_internal)
target_compile_options(tilegym_objects PRIVATE -fno-semantic-interposition)

# The program that runs NVRTC. On Linux the library embeds it, and it replaces free(), so no sanitizer may.
tilegym_glob_sources(program_sources src/backends/jit/program/*.c)
add_executable(tilegym_nvrtc ${program_sources})
target_link_libraries(tilegym_nvrtc PRIVATE tilegym_internal)
if(WIN32)
  target_sources(tilegym_nvrtc PRIVATE src/base/system/windows/wide.c)
  tilegym_use_utf8(tilegym_nvrtc)
  add_dependencies(tilegym_objects tilegym_nvrtc)
else()
  set_target_properties(tilegym_nvrtc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
  target_compile_options(tilegym_nvrtc PRIVATE -fno-sanitize=all)
  target_link_options(tilegym_nvrtc PRIVATE -fno-sanitize=all LINKER:--export-dynamic)
  target_link_libraries(tilegym_nvrtc PRIVATE -ldl)
  set(program ${PROJECT_BINARY_DIR}/generated/tilegym_nvrtc.stripped)
  add_custom_command(OUTPUT ${program} DEPENDS tilegym_nvrtc VERBATIM
                     COMMAND ${CMAKE_OBJCOPY} --strip-all $<TARGET_FILE:tilegym_nvrtc> ${program})
  set_source_files_properties(src/backends/jit/linux/nvrtc_program.c PROPERTIES
                              OBJECT_DEPENDS ${program} COMPILE_DEFINITIONS TILEGYM_NVRTC_PROGRAM="${program}")
endif()

# ThreadSanitizer cannot see libgomp's barriers, and would report each as a race.
if(NOT TILEGYM_SANITIZE MATCHES thread)
  find_package(OpenMP COMPONENTS C)
endif()
set(cpu_sources ${sources})
list(FILTER cpu_sources INCLUDE REGEX ^src/backends/cpu/)
if(OpenMP_C_FOUND)
  set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_FLAGS "${OpenMP_C_FLAGS}")
else()
  set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_FLAGS -Wno-unknown-pragmas)
  message(STATUS "tilegym: no OpenMP, so the cpu backend runs on one thread")
endif()
if(TILEGYM_SANITIZE MATCHES fuzzer) # No fuzzer runs a kernel, and these would take half of the build's time.
  file(GLOB routines RELATIVE ${PROJECT_SOURCE_DIR} src/backends/cpu/routines_*.c)
  set_source_files_properties(${routines} PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
endif()

file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     include/tilegym/tile/* include/tilegym/hopper/*)
list(APPEND kernel_headers include/tilegym/plan.h include/tilegym/tilegym.h) # The host's tiles include these.
add_library(tilegym_builtins OBJECT)
target_include_directories(tilegym_builtins PRIVATE include) # All that a plugin has.
tilegym_add_table(tilegym_builtins SYMBOL tgi_builtin_table NAME tilegym DIRECTORY src/ops
                  MATCH "^(${chosen_folders})/" HEADER_ROOT include HEADERS ${kernel_headers})
# objcopy, below, cannot make a GNU-unique symbol local.
target_compile_options(tilegym_builtins PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)

if(WIN32)
  set(base_libraries -lntdll -lpthread)
else()
  set(base_libraries -lm -ldl -lrt -lpthread)
endif()
set(system_libraries ${base_libraries})
if(OpenMP_C_FOUND) # By its flag, because only the compiler knows where its runtime lies.
  list(PREPEND system_libraries ${OpenMP_C_FLAGS})
endif()

set(object_libraries tilegym_base tilegym_objects tilegym_builtins tgi_builtin_table_objects)
list(TRANSFORM object_libraries REPLACE .+ $<TARGET_OBJECTS:\\0> OUTPUT_VARIABLE objects)

add_library(tilegym SHARED ${objects})
target_link_libraries(tilegym PRIVATE ${cuda_runtime})
set_target_properties(tilegym PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
tilegym_export_only_tg(tilegym)
add_library(tilegym::tilegym ALIAS tilegym)

# For tests and fuzzers that call tgi_* functions.
add_library(tilegym_unsealed STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(tilegym_unsealed PRIVATE ${cuda_runtime})

function(tilegym_finish_library library)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${system_libraries})
  # The C driver links, so that a kernel which needs the C++ runtime fails to.
  set_target_properties(${library} PROPERTIES LINKER_LANGUAGE C)
endfunction()
tilegym_finish_library(tilegym)
tilegym_finish_library(tilegym_unsealed)
if(WIN32) # It has the DLL alone.
  return()
endif()

# nodelete: each thread's plan cache has a destructor, which must outlive a dlclose.
target_link_options(tilegym PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

# The archive holds one prelinked object, in which only tg_* is global. So it clashes neither with a program's
# own CUDA runtime, of whatever version, nor with the program's kernels, whatever their names.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-prog-name=ld.bfd OUTPUT_VARIABLE own_linker
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_program(TILEGYM_PRELINKER NAMES ${own_linker} ld REQUIRED)
set(sealed ${PROJECT_BINARY_DIR}/tilegym.o)
add_custom_command(
  OUTPUT ${sealed}
  COMMAND ${TILEGYM_PRELINKER} -r -d --force-group-allocation -o ${sealed} ${objects} ${cuda_runtime}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=tg_* ${sealed}
  DEPENDS ${object_libraries} ${objects} ${cuda_runtime}
  COMMENT "Prelinking the static library"
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(tilegym_static STATIC ${sealed})
set_target_properties(tilegym_static PROPERTIES OUTPUT_NAME tilegym EXPORT_NAME static)
tilegym_finish_library(tilegym_static)
add_library(tilegym::static ALIAS tilegym_static)
