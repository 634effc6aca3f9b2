# libtilegym.so and libtilegym.a, from one set of objects.

add_library(tilegym_internal INTERFACE)
target_include_directories(tilegym_internal INTERFACE include src)
target_link_libraries(tilegym_internal INTERFACE tilegym_cuda)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     src/dispatch/*.c src/backends/*.c src/tiling/*.c)
if(TILEGYM_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX ^src/backends/no_cuda/)
else()
  list(FILTER sources EXCLUDE REGEX ^src/backends/cuda/)
endif()
add_library(tilegym_objects OBJECT ${sources})
target_link_libraries(tilegym_objects PRIVATE tilegym_internal)
target_compile_options(tilegym_objects PRIVATE -fno-semantic-interposition)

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

file(GLOB_RECURSE device_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     include/tilegym/tile/* include/tilegym/hopper/*)
list(FILTER device_headers EXCLUDE REGEX ^include/tilegym/tile/host/)
add_library(tilegym_builtins OBJECT)
target_link_libraries(tilegym_builtins PRIVATE tilegym_internal)
tilegym_add_table(tilegym_builtins SYMBOL tgi_builtin_table NAME tilegym DIRECTORY src/ops
                  HEADER_ROOT include HEADERS ${device_headers})
if(TILEGYM_HAS_CUDA) # An op inherits its target's include folders, but not which of them are the system's.
  target_link_libraries(tgi_builtin_table_objects PRIVATE tilegym_cuda)
endif()

set(system_libraries m dl rt pthread)
if(OpenMP_C_FOUND)
  list(PREPEND system_libraries ${OpenMP_C_LIB_NAMES})
  list(REMOVE_DUPLICATES system_libraries)
endif()

add_library(tilegym SHARED)
add_library(tilegym_static STATIC)
foreach(library tilegym tilegym_static)
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:tilegym_objects> $<TARGET_OBJECTS:tilegym_builtins>
                                    $<TARGET_OBJECTS:tgi_builtin_table_objects>)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${cuda_runtime} ${system_libraries})
  # The C driver links, so that a kernel which needs the C++ runtime fails to.
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tilegym LINKER_LANGUAGE C)
endforeach()
add_library(tilegym::tilegym ALIAS tilegym)
add_library(tilegym::static ALIAS tilegym_static)

set(version_script ${CMAKE_CURRENT_LIST_DIR}/tilegym.map)
set_target_properties(tilegym PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                         LINK_DEPENDS ${version_script})
# nodelete: each thread's plan cache has a destructor, which must outlive a dlclose.
target_link_options(tilegym PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete
                                    LINKER:--as-needed LINKER:-Bsymbolic-functions)
if(NOT TILEGYM_SANITIZE) # Clang leaves a sanitizer's runtime to the program.
  target_link_options(tilegym PRIVATE LINKER:--no-undefined)
endif()
