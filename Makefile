# Each target says what it lacks, installs it (Debian 12), and then calls CMake. Where the
# dependencies are there already, `cmake --preset release && cmake --build --preset release` will do.

.PHONY: all demo test sanitize fuzz races soak lint bench wheel clean
.NOTPARALLEL:

all: ## the library and build/bin/ixjit
	@scripts/build release ixjit_command

demo: ## a few expressions, checked and timed
	@scripts/build release ixjit_command ixjit_demo
	build/bin/ixjit_demo

test: ## the tests of the library, the command and the Python package
	@scripts/test

sanitize: ## the tests of the library and the command, under ASan and UBSan
	@scripts/sanitize

fuzz: ## each fuzzer for ten minutes
	@scripts/fuzz $(ARGS)

races: ## the tests of threads and forks, under ThreadSanitizer
	@scripts/races

soak: ## the random tests on fresh seeds, for an hour
	@scripts/soak $(ARGS)

lint: ## clang-format, ruff, mypy and clang-tidy
	@scripts/lint

bench: ## the workloads beside NumPy, PyTorch, JAX and Paddle
	@scripts/bench $(ARGS)

wheel: ## dist/ixjit-*.whl, which carries LLVM and needs no compiler
	@scripts/wheel

clean:
	rm -rf build build-dev build-lint build-races build-sanitize build-slim build-wheel dist .venv .venv-package
