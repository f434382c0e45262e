cmake_minimum_required(VERSION 3.16)
project(embed LANGUAGES CXX)

find_package(onmt 0.1 REQUIRED)

add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE onmt::onmt)
