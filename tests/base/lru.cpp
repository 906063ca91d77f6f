#include <doctest/doctest.h>
#include <ixjit/internal/lru.hpp>
#include <string>

namespace {

using Letters = ixjit::Lru<char>;

std::string spelled(const Letters::Items& items) {
  std::string letters;
  for (const Letters::Item& item : items) letters += item.value;
  return letters;
}

}  // namespace

TEST_CASE("the least recently used leave first, and no more than it takes") {
  Letters letters;
  for (const char letter : std::string("abcdef")) letters.add(letter, letter, 10);
  CHECK(*letters.use('a') == 'a');
  CHECK(*letters.peek('b') == 'b');
  CHECK(spelled(letters.trim(60)).empty());
  CHECK(spelled(letters.trim(45)) == "bc");
  CHECK(letters.peek('b') == nullptr);
  letters.reweigh('a', 25);
  CHECK(spelled(letters.trim(45)) == "d");
  CHECK(spelled(letters.items()) == "afe");
  CHECK(letters.bytes() == 45);
}

TEST_CASE("a value is recent until others have been used for so many bytes") {
  Letters letters;
  letters.add(1, 'a', 10);
  letters.add(2, 'b', 10);
  CHECK(letters.peek(1, 10) != nullptr);
  letters.use(2);
  CHECK(letters.peek(1, 10) == nullptr);
}

TEST_CASE("of values with one key the last to come is taken first, also after the table grew") {
  Letters letters;
  for (const char letter : std::string("abc")) letters.add(0, letter, 1);
  for (std::uint64_t key = 1; key <= 1000; ++key) letters.add(key << 20, '.', 1);
  for (const char* expected : {"c", "b", "a", ""}) CHECK(spelled(letters.take(0)) == expected);
  for (std::uint64_t key = 1; key <= 1000; ++key) letters.take(key << 20);
  CHECK(letters.items().empty());
}
