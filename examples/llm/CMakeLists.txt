find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(LLM_NEEDS QUIET IMPORTED_TARGET GLOBAL libcjson libpcre2-8>=10.40 libutf8proc)
endif()
if(NOT LLM_NEEDS_FOUND)
  message(STATUS "tilegym: skipping tilegym_llm, which needs cJSON, PCRE2 10.40 or later, and utf8proc")
  return()
endif()

# What reads a model's folder. It calls nothing in tilegym.
add_library(llm_readers STATIC bpe.c checkpoint.c config.c files.c safetensors.c splitter.c support.c tokenizer.c)
target_compile_definitions(llm_readers PUBLIC _GNU_SOURCE)
target_include_directories(llm_readers PUBLIC . $<TARGET_PROPERTY:tilegym::tilegym,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(llm_readers PUBLIC PkgConfig::LLM_NEEDS m)

add_executable(tilegym_llm arena.c forward.c main.c model.c options.c report.c weights.c)
target_link_libraries(tilegym_llm PRIVATE llm_readers tilegym::tilegym)
