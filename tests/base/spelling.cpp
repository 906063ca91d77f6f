#include <doctest/doctest.h>
#include <ixjit/error.hpp>
#include <ixjit/tensor.hpp>
#include <string>
#include <utility>

using namespace ixjit;

TEST_CASE("a type is read however it is spaced, and written one way") {
  for (const auto& [text, written] : {std::pair{"f32[8,64]", "f32[8,64]"},
                                      {" float32 [ 8, 64, ] ", "f32[8,64]"},
                                      {"bool[]", "bool[]"},
                                      {"bf16[?,0]", "bf16[?,0]"},
                                      {"f16[b, sequence_length,40]", "f16[b,sequence_length,40]"},
                                      {"f32[m,n]{1,m}", "f32[m,n]{1,m}"},
                                      {"f32[m,n]{1,1}", "f32[m,n]{1,1}"},
                                      {"u8[8,64]{64,1}", "u8[8,64]"},
                                      {"u8[1,64]{7,1}", "u8[1,64]"},
                                      {"c128[8,64] {-1, 0}", "c128[8,64]{-1,0}"}}) {
    CHECK_EQ(to_string(parse_type(text)), std::string(written));
  }
}

TEST_CASE("a malformed type is refused, with the cause") {
  for (const auto& row : {std::pair{"f32", "is not a type"},
                          {"f32[8", "is not a type"},
                          {"f32[-1]", "is not a type"},
                          {"f32[8,,4]", "is not a type"},
                          {"f32[8]{?}", "is not a type"},
                          {"f32[2n]", "is not a type"},
                          {"f32[n+1]", "is not a type"},
                          {"f32[8]x", "is not a type"},
                          {"f32[9223372036854775808]", "is not a type"},
                          {"f33[8]", "'f33' is not a dtype"},
                          {"f32[8,4]{1}", "2 extents but 1 strides"},
                          {"f32[0,4611686018427387904]", "does not fit in 63 bits"},
                          {"u8[3]{-4611686018427387904}", "does not fit in 63 bits"}}) {
    CHECK_THROWS_WITH_AS(parse_type(row.first), doctest::Contains(row.second), Error);
  }
}

TEST_CASE("a device is cpu, cuda or cuda:N") {
  CHECK(parse_device("cpu") == Device::cpu());
  CHECK(parse_device("cuda") == Device::cuda(0));
  CHECK_EQ(to_string(parse_device("cuda:3")), "cuda:3");
  for (const char* text : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cpu:0"}) {
    CHECK_THROWS_WITH_AS(parse_device(text), doctest::Contains("is not a device"), Error);
  }
}
