#include "codegen/cuda/scatter/reducer.hpp"

#include "codegen/cuda/emit/expression.hpp"

namespace ixjit::cuda {

std::string_view Reducer::type() const { return is_wide() ? "i128" : type_of(computed()); }

std::int64_t Reducer::bytes() const { return is_wide() ? 16 : size_of(computed()); }

Text Reducer::start(Source& source, const Text& element) const {
  return source.let(type(), cast(element, dtype, computed()));
}

Text Reducer::combine(const Text& earlier, const Text& later) const {
  if (is_wide()) return fmt::format("{} + {}", earlier, later);
  if (reduce == Reduce::assign) return later;
  return apply(combining_op(reduce, dtype), computed(), earlier, later);
}

Text Reducer::finish(Source& source, const Text& accumulated, const Text& count) const {
  Text result = accumulated;
  if (is_wide()) {
    result = fmt::format("{}(divmod<i128>({}, {}).at[0])", type_of(dtype), accumulated, count);
  } else if (reduce == Reduce::mean && is_complex(dtype)) {
    result = fmt::format("{0}{{{1}.re / {2}({3}), {1}.im / {2}({3})}}", type(), accumulated,
                         type_of(part_of(dtype)), count);
  } else if (reduce == Reduce::mean) {
    result = fmt::format("{} / {}({})", accumulated, type(), count);
  }
  return source.let(type_of(dtype), cast(result, computed(), dtype));
}

void Reducer::list(Spec& spec) const {
  spec.fix(dtype);
  spec.fix(reduce);
  spec.fix(include_self);
}

}  // namespace ixjit::cuda
