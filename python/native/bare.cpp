#include "bare.hpp"

#include <ixjit/internal/calls.hpp>
#include <memory_resource>

#include "dlpack.hpp"
#include "gil.hpp"
#include "numpy.hpp"
#include "runtimes.hpp"
#include "torch_threads.hpp"

namespace ixjit::python {
namespace {

bool describe(const Leaf& leaf, BareTensor& described, Scratch& scratch) {
  const Library& library = *leaf.library;
  if (library.route == Library::Route::array)
    return describe_array(leaf.object, described, scratch);
  DLTensor header{};
  return library.torch_reader && library.torch_reader->describe(leaf.object, header) &&
         describe_header(header, described);
}

/// Makes the result as a tensor of that library.
struct Answer {
  const Library& library;
  nb::object made = {};

  void* operator()(DType dtype, std::span<const std::int64_t> shape) {
    auto bytes = static_cast<std::size_t>(size_of(dtype));
    for (const std::int64_t extent : shape) bytes *= static_cast<std::size_t>(extent);
    const bool is_array = library.route == Library::Route::array;
    if (void* data = nullptr; is_array && bytes <= largest_small_bytes) {
      made = make_small_array(dtype, shape, bytes, data);
      return data;
    }
    const Tensor tensor = runtime_on(Device::cpu()).allocate({dtype, shape});
    made = is_array ? to_array(tensor) : to_library(tensor, *library.exchange);
    return tensor.data();
  }
};

}  // namespace

nb::object run_bare(const Function& function, const Arguments& arguments, const Variant& variant,
                    Scratch& scratch) {
  const std::span<const Leaf> leaves = arguments.inputs();
  if (leaves.empty()) return {};
  const Library& library = *leaves[variant.first].library;
  if (library.route != Library::Route::array && library.exchange == nullptr) return {};

  std::pmr::vector<BareTensor> inputs(leaves.size(), &scratch);
  for (std::size_t at = 0; at < leaves.size(); ++at) {
    if (!describe(leaves[at], inputs[at], scratch)) return {};
  }
  const nb::handle out = arguments.out();
  const auto updated =
      std::ranges::find_if(leaves, [&](const Leaf& leaf) { return leaf.object.is(out); });
  if (out.is_valid() && (updated == leaves.end() || !is_writable_array(out))) return {};

  Answer answer{library};
  bool is_updated = false;
  {
    Gil gil;
    const Context context{.parallel_for = borrowed_threads(library),
                          .before_long_work = [&gil] { gil.drop(); }};
    const std::span<const BareTensor> all = inputs;
    if (out.is_valid()) {
      const auto place = static_cast<std::size_t>(updated - leaves.begin());
      is_updated = call_bare_in_place(function, all, place, arguments.numbers(), context);
    } else {
      call_bare(function, all, arguments.numbers(), std::ref(answer), context);
    }
  }
  return is_updated ? nb::borrow(out) : std::move(answer.made);
}

}  // namespace ixjit::python
