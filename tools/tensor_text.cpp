#include "tools/tensor_text.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <fmt/core.h>
#include <vector>

#include "tools/workload/operands.hpp"

namespace ixjit::tools {
namespace {

// NumPy's defaults.
constexpr std::int64_t most_shown_whole = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;

/// About the digits that a dtype holds, and at most NumPy's eight.
int digits_of(DType dtype) {
  if (dtype == DType::f32 || dtype == DType::c64) return 7;
  return size_of(dtype) <= 2 ? 4 : 8;
}

std::string real_text(double value, int digits) {
  const std::string text = fmt::format("{:.{}g}", std::isnan(value) ? NAN : value, digits);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + '.' : text;
}

/// The shown elements of a tensor, in the widest dtype of their kind.
class Excerpt {
 public:
  Excerpt(const Tensor& result, const Runtime& runtime) : digits_(digits_of(result.dtype())) {
    const bool is_short = element_count(result.shape()) <= most_shown_whole;
    std::string text = "x";
    for (const std::int64_t extent : result.shape()) {
      if (is_cut_.emplace_back(!is_short && extent > 2 * edge_items)) {
        text = fmt::format("take({}, [0, 1, 2, -3, -2, -1], {})", text, is_cut_.size() - 1);
      }
    }
    const std::string_view name = name_of(result.dtype());
    kind_ = name == "bf16" ? 'f' : name.front();
    text = fmt::format("astype({}, '{}')", text,
                       kind_ == 'b'   ? "u64"
                       : kind_ == 'c' ? "c128"
                                      : fmt::format("{}64", kind_));
    const Tensor shown = runtime.jit(text)({result}).front();
    runtime.synchronize();
    elements_ = on_host(shown, runtime);
    for (std::int64_t at = 0; at < element_count(shown.shape()); ++at) {
      width_ = std::max(width_, cells_.emplace_back(cell(at)).size());
    }
  }

  /// Appends the next block, whose axes are those from `axis` on.
  void print(std::string& text, std::size_t axis = 0) {
    const Dims& shape = elements_.shape();
    if (axis == shape.size()) {
      text += fmt::format("{:>{}}", cells_[next_++], width_);
      return;
    }
    const auto separate = [&](std::size_t needed) {
      const std::size_t column = text.size() - text.rfind('\n') - 1;
      const bool is_innermost = axis + 1 == shape.size();
      if (is_innermost && column + 1 + needed + shape.size() <= line_width) {
        text += ' ';
      } else {
        text.append(is_innermost ? 1 : shape.size() - axis - 1, '\n').append(axis + 1, ' ');
      }
    };
    text += '[';
    for (std::int64_t at = 0; at < shape[axis]; ++at) {
      if (is_cut_[axis] && at == edge_items) {
        separate(3);
        text += "...";
      }
      if (at > 0) separate(width_);
      print(text, axis + 1);
    }
    text += ']';
  }

 private:
  template <class Element>
  Element element(std::int64_t at) const {
    return static_cast<const Element*>(elements_.data())[at];
  }

  std::string cell(std::int64_t at) const {
    if (kind_ == 'b') return element<std::uint64_t>(at) != 0 ? "True" : "False";
    if (kind_ == 'i') return std::to_string(element<std::int64_t>(at));
    if (kind_ == 'u') return std::to_string(element<std::uint64_t>(at));
    if (kind_ == 'f') return real_text(element<double>(at), digits_);
    const auto value = element<std::complex<double>>(at);
    const std::string imaginary = real_text(value.imag(), digits_);
    return real_text(value.real(), digits_) + (imaginary.front() == '-' ? "" : "+") + imaginary +
           'j';
  }

  int digits_;
  char kind_;
  std::vector<bool> is_cut_;
  Tensor elements_;
  std::vector<std::string> cells_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
};

}  // namespace

Tensor on_host(const Tensor& result, const Runtime& runtime) {
  if (runtime.device() == Device::cpu()) return result;
  const auto staged = std::make_shared<std::vector<std::byte>>(bytes_of(result.type()));
  runtime.copy_bytes(staged->data(), result.data(), staged->size());
  return {staged->data(), result.type(), Device::cpu(), staged};
}

std::string tensor_text(const Tensor& result, const Runtime& runtime) {
  std::string text = to_string(result.type()) + '\n';
  if (element_count(result.shape()) == 0) return text + "[]\n";
  Excerpt(result, runtime).print(text);
  return text + '\n';
}

}  // namespace ixjit::tools
