add_executable(data_bench data_bench.cpp)
target_link_libraries(data_bench PRIVATE data_layer)
