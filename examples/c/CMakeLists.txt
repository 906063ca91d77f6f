# A project of its own, in C alone: cmake -S examples/c -B build-c -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.22)
project(lookup LANGUAGES C)

find_package(ixjit 0.1 REQUIRED)

add_executable(lookup lookup.c)
target_link_libraries(lookup PRIVATE ixjit::ixjit)
