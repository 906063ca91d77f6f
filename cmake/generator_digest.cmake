# Writes OUTPUT, a source file that holds a hash of every file listed in LIST. It is part of each
# kernel's key, so that no entry which other code generated can match.

file(STRINGS ${LIST} sources)
set(hashes "")
foreach(source IN LISTS sources)
  file(SHA256 ${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 digest "${hashes}")
file(WRITE ${OUTPUT} "#include \"jit/generator_digest.hpp\"
const char* ixjit::generator_digest() { return \"${digest}\"; }
")
