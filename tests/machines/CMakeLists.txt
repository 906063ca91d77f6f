# The tests that do not choose a CPU themselves, for an old one.
add_test(NAME x86-64-v2 COMMAND ixjit_tests "--source-file=*/end_to_end/cases.cpp,*/end_to_end/regressions.cpp,*/templates/gradients/cpu/*")
set_tests_properties(x86-64-v2 PROPERTIES ENVIRONMENT IXJIT_CPU=x86-64-v2)

# The program that runs AArch64 kernels under qemu-user. Without the tools, those tests skip.

find_program(IXJIT_QEMU_AARCH64 qemu-aarch64)
find_program(IXJIT_AARCH64_CC aarch64-linux-gnu-gcc)
set(runner ${CMAKE_CURRENT_BINARY_DIR}/runner)

if(IXJIT_QEMU_AARCH64 AND IXJIT_AARCH64_CC)
  # It is linked above the addresses that the emulator's guest base would make negative.
  add_custom_command(
    OUTPUT ${runner}
    COMMAND ${IXJIT_AARCH64_CC} -O1 -Wall -static -Wl,-Ttext-segment=0x200000000000
            ${CMAKE_CURRENT_SOURCE_DIR}/runner.c -lm -o ${runner}
    DEPENDS runner.c
    VERBATIM)
  add_custom_target(ixjit_aarch64_runner DEPENDS ${runner})
  add_dependencies(ixjit_tests ixjit_aarch64_runner)
endif()
target_compile_definitions(ixjit_tests PRIVATE QEMU_AARCH64="${IXJIT_QEMU_AARCH64}" AARCH64_RUNNER="${runner}")
