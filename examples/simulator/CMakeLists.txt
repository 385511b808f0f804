cmake_minimum_required(VERSION 3.18)
project(simulator C)

find_package(stepscope REQUIRED)

add_executable(simulator simulator.c)
target_link_libraries(simulator PRIVATE stepscope::stepscope m)
