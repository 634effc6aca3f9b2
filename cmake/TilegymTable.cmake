# Turns a folder of ops into a tg_table. The library, its tests, plugins and users' programs all come here.

# Options for *_tile.cc, as a function's result so that they hold in every scope that calls ours.
function(_tilegym_host_kernel_options result)
  set(options -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-math-errno -fno-trapping-math -Wno-psabi)
  if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU) # It does not align the stack for AVX's spills.
    list(APPEND options -Wa,-muse-unaligned-vector-move)
  endif()
  set(${result} ${options} PARENT_SCOPE)
endfunction()

# tilegym_add_table(<target> SYMBOL <symbol> DIRECTORY <folder> [NAME <name>] [MATCH <regex>]
#                   [HEADER_ROOT <folder> HEADERS <file>...] [PLUGIN])
#
# Adds `const tg_table <symbol>` to an existing target, from all that lies below DIRECTORY:
#   *.c and *_tile.cc are compiled, with the target's options, into the object library <symbol>_objects;
#   their TG_OP, TG_IMPL and TG_BENCHMARK descriptors are listed;
#   *_tile.cc, *_tile.h, *.cu and *.cuh are embedded, for the GPU's run-time compilers.
# MATCH chooses among those files by their path below DIRECTORY. HEADERS are embedded too, by their
# path below HEADER_ROOT. NAME, by default the symbol, is what messages call the table.
function(tilegym_add_table target)
  cmake_parse_arguments(PARSE_ARGV 1 arg PLUGIN "SYMBOL;DIRECTORY;NAME;MATCH;HEADER_ROOT" HEADERS)
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tilegym_add_table: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT arg_SYMBOL MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "tilegym_add_table: SYMBOL must be a C identifier, not '${arg_SYMBOL}'")
  elseif(NOT arg_DIRECTORY)
    message(FATAL_ERROR "tilegym_add_table: DIRECTORY must name the folder that holds the ops")
  endif()
  if(NOT arg_NAME)
    set(arg_NAME ${arg_SYMBOL})
  endif()
  cmake_path(ABSOLUTE_PATH arg_DIRECTORY NORMALIZE OUTPUT_VARIABLE root)
  if(NOT IS_DIRECTORY ${root})
    message(FATAL_ERROR "tilegym_add_table: there is no folder ${root}")
  endif()

  set(patterns *.c *_tile.cc *_tile.h *.cu *.cuh)
  list(TRANSFORM patterns PREPEND ${root}/)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${root} ${patterns})
  if(arg_MATCH)
    list(FILTER paths INCLUDE REGEX "${arg_MATCH}")
  endif()

  set(compiled ${paths})
  list(FILTER compiled INCLUDE REGEX "\\.cc?$")
  set(objects "")
  if(compiled)
    _tilegym_compile_ops(${arg_SYMBOL}_objects ${target} ${root} ${compiled})
    set(objects $<TARGET_OBJECTS:${arg_SYMBOL}_objects>)
    add_dependencies(${target} ${arg_SYMBOL}_objects)
  endif()

  list(FILTER paths EXCLUDE REGEX "\\.c$")
  list(TRANSFORM paths PREPEND ${root}/ OUTPUT_VARIABLE files)
  foreach(header IN LISTS arg_HEADERS)
    cmake_path(ABSOLUTE_PATH header NORMALIZE)
    cmake_path(ABSOLUTE_PATH arg_HEADER_ROOT NORMALIZE)
    file(RELATIVE_PATH path ${arg_HEADER_ROOT} ${header})
    list(APPEND paths ${path})
    list(APPEND files ${header})
  endforeach()

  set(table ${CMAKE_CURRENT_BINARY_DIR}/tables/${arg_SYMBOL}.c)
  set(writer ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WriteTable.cmake)
  add_custom_command(
    OUTPUT ${table}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${table} -DSYMBOL=${arg_SYMBOL} -DNAME=${arg_NAME} -DPLUGIN=${arg_PLUGIN}
            -DNM=${CMAKE_NM} "-DOBJECTS=${objects}" "-DPATHS=${paths}" "-DFILES=${files}" -P ${writer}
    DEPENDS ${writer} ${objects} ${files}
    COMMENT "Collecting the table ${arg_NAME}"
    VERBATIM)
  target_sources(${target} PRIVATE ${table} ${objects})
endfunction()

# tilegym_add_plugin(<name> DIRECTORY <folder> [tilegym_add_table's other options])
#
# Builds lib<name>.so, or lib<name>.dll, for tg_load_plugin and TILEGYM_PLUGINS.
function(tilegym_add_plugin name)
  add_library(${name} MODULE)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
  target_link_libraries(${name} PRIVATE tilegym::tilegym m)
  if(MINGW)
    target_link_options(${name} PRIVATE -static) # It then needs no DLL of MinGW's.
  endif()
  string(MAKE_C_IDENTIFIER ${name}_table symbol)
  tilegym_add_table(${name} SYMBOL ${symbol} NAME ${name} PLUGIN ${ARGN})
endfunction()

function(_tilegym_compile_ops objects target root)
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE sources)
  add_library(${objects} OBJECT ${sources})
  # Hidden, so that two tables may each have a kernel of one name.
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                                              CXX_VISIBILITY_PRESET hidden)
  set_target_properties(${objects} PROPERTIES UNITY_BUILD OFF) # Every op has a static `plan` of its own.
  target_compile_features(${objects} PRIVATE c_std_11)
  target_include_directories(${objects} PRIVATE ${root} $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${objects} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  target_compile_options(${objects} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_OPTIONS>)

  set(kernels ${ARGN})
  list(FILTER kernels INCLUDE REGEX "\\.cc$")
  if(NOT kernels)
    return()
  elseif(NOT CMAKE_CXX_COMPILER_LOADED)
    message(FATAL_ERROR "${root} has tile kernels, which are C++: add CXX to the project's LANGUAGES")
  endif()
  _tilegym_host_kernel_options(options)
  list(PREPEND options $<$<CONFIG:>:-O3>) # Unoptimised tiles are slow enough that it should take asking.
  target_compile_features(${objects} PRIVATE cxx_std_20)
  target_compile_options(${objects} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${options}>")
  foreach(kernel IN LISTS kernels)
    set_property(SOURCE ${root}/${kernel} PROPERTY COMPILE_DEFINITIONS TILE_FILE="${kernel}")
  endforeach()
endfunction()
