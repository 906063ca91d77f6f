# A project of its own: cmake -S examples/host_runtime -B build-host -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.22)
project(host_runtime LANGUAGES CXX)

find_package(ixjit 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(host_runtime main.cpp)
target_link_libraries(host_runtime PRIVATE ixjit::ixjit Threads::Threads)
