add_executable(data_bench data_bench.cpp)
target_link_libraries(data_bench PRIVATE data_layer)

add_executable(tokenizer_bench tokenizer_bench.cpp)
target_link_libraries(tokenizer_bench PRIVATE text_layer)
