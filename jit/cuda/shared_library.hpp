#pragma once

#include <string>

namespace ixjit::cuda {

/// One of NVIDIA's libraries, opened at run time. It is never closed: they do not survive that.
class SharedLibrary {
 public:
  explicit SharedLibrary(std::string path);

  explicit operator bool() const { return handle_ != nullptr; }

  /// The file that the loader found.
  std::string file() const;

  /// A runtime error if the library lacks `name`.
  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(find(name));
  }

 private:
  void* find(const char* name) const;

  std::string path_;
  void* handle_;
};

}  // namespace ixjit::cuda
