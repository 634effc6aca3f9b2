find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(LLM_NEEDS QUIET IMPORTED_TARGET GLOBAL libcjson oniguruma>=6.9.5 libutf8proc)
endif()
if(NOT LLM_NEEDS_FOUND)
  message(STATUS "tilegym: skipping tilegym_llm, which needs cJSON, Oniguruma 6.9.5 or later, and utf8proc")
  return()
endif()

# What reads a model's folder. It calls nothing in tilegym.
file(GLOB sources CONFIGURE_DEPENDS common/*.c folder/*.c tokenizer/*.c)
add_library(llm_readers STATIC ${sources})
target_compile_definitions(llm_readers PUBLIC _GNU_SOURCE)
target_include_directories(llm_readers PUBLIC . $<TARGET_PROPERTY:tilegym::tilegym,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(llm_readers PUBLIC PkgConfig::LLM_NEEDS m)

file(GLOB sources CONFIGURE_DEPENDS *.c model/*.c weights/*.c)
add_executable(tilegym_llm ${sources})
target_link_libraries(tilegym_llm PRIVATE llm_readers tilegym::tilegym)
