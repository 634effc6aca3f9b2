if(NOT TARGET tilegym_llm)
  return()
endif()

tilegym_add_test(llm SOURCES test_program.c test_prompt_files.c test_safetensors.c test_tokenizer.c tiny_model.c)
target_link_libraries(test_llm PRIVATE llm_readers)
add_dependencies(test_llm tilegym_llm)
