"""Writes small Python functions at random. A line is kept if the library itself can run it."""

import random
import types

import numpy as np

import ixjit

DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64".split()
NUMBERS = [
    *"1 2 3 -1 100 300 True 0.1 0.9 2.5 -1.5 128.0 1000.0 -1e9".split(),
    *"np.int64(100000) np.int8(3) np.float32(0.1) np.float64(0.1) np.uint8(200)".split(),
]
SMALL_NUMBERS = ["2", "-1", "0.5", "1.25"]
STATE = ["SCALE", "box.shift", "table['k']", "factor()", "rows[-1]"]
KEYS = ["0", "-1", "1:", ":2", "::2", "...", ":, 1", "1:, :3", "..., None", "0, 0", ":, ::3"]
PICKS = ["i", ":, i", "m", "[2, 0]", "i, i", "i[0]"]
VIEWS = [".T", ".reshape([-1])", ".reshape([2, -1])", ".swapaxes(0, -1)"]


class Program:
    """`f(a, b, i, m)`, which reads some state. With `smooth` it can be differentiated."""

    def __init__(self, library, seed, smooth=False):
        self._library = library
        self._random = random.Random(seed)
        self._smooth = smooth
        self._is_paddle = library.name == "paddle"
        self._dtypes = [self._pick(["float64"] if smooth else DTYPES) for _ in "ab"]
        self._is_transposed = self._random.random() < 0.3 and not smooth
        self._names = ["a", "b"]
        self._shapes = {"a": (4, 4), "b": (4, 4)}
        self._lines = ["a, b = a * 1, b * 1"] if smooth else []
        self.scope = self._fresh_scope()
        for _ in range(self._random.randint(2, 7)):
            self._add_line()
        self.source = self._source(self._lines)
        exec(self.source, self.scope)
        self.function = self.scope["f"]

    def arguments(self, seed):
        draw, library = np.random.default_rng(seed), self._library
        tensors = []
        for dtype in self._dtypes:
            values = draw.integers(1, 100, (4, 4)) * draw.choice([1, -1], (4, 4))
            values = values / 10 if "float" in dtype else values > 0 if dtype == "bool" else values
            tensors.append(library.tensor(values, dtype, self._smooth))
        a, b = tensors
        i, m = draw.permutation(4)[:3], draw.permutation([True, False, True, False])
        return [a.T if self._is_transposed else a, b, library.tensor(i), library.tensor(m)]

    def change_state(self):
        scope = self.scope
        scope["SCALE"] = 3.0 if self._random.random() < 0.5 else 2
        scope["box"].shift += self._random.randint(0, 1)
        scope["box"].training = self._random.random() < 0.5
        scope["table"]["k"] = self._pick([1, 1.0, 2])
        scope["rows"].append(self._pick([1, 2]))
        scope["set_factor"](self._pick([2, 0.5]))

    def _fresh_scope(self):
        value = 2

        def set_factor(new):
            nonlocal value
            value = new

        return {
            "np": np,
            "ixjit": ixjit,
            "xp": self._library.module,
            "Tensor": self._library.tensor_class,
            "dtype": self._library.dtype,
            "SCALE": 2,
            "table": {"k": 1},
            "rows": [1],
            "factor": lambda: value,
            "set_factor": set_factor,
            "box": types.SimpleNamespace(shift=1, training=True),
            "DTYPES": {name: self._library.dtype(name) for name in DTYPES},
        }

    def _source(self, lines):
        body = [*lines, f"return [{', '.join(self._names)}]"]
        return "def f(a, b, i, m):\n" + "".join(f"    {line}\n" for line in body)

    def _add_line(self):
        for _ in range(20):
            names = list(self._names)
            line = self._line()
            scope = self._fresh_scope()
            exec(self._source([*self._lines, line]), scope)
            try:
                results = scope["f"](*self.arguments(0))
                if self._smooth:
                    sum(y.sum() for y in results if self._library.needs_gradient(y)).backward()
                self._lines.append(line)
                self._shapes = {
                    name: tuple(y.shape) for name, y in zip(self._names, results, strict=True)
                }
                return
            except Exception:
                self._names = names

    def _line(self):
        x, y = self._pick(self._names), self._pick(self._names)
        # A fresh value: what a library does with one that overlaps its target is not defined.
        value = self._pick([self._number(), f"ixjit.copy({y})", f"ixjit.copy({y}[0])"])
        # Paddle does not check these indices, and its gradient of `x[i] = v` reads `f64` as `f32`.
        picks = self._shapes[x][:2] == (4, 4) and not (self._smooth and self._is_paddle)
        key = self._pick(KEYS + (PICKS if picks else []))
        view = self._pick(VIEWS if self._shapes[x] else VIEWS[:2])
        sign = self._pick("+ - *".split() if self._smooth else "+ - * / // % & |".split())
        writes = [
            f"{x} {sign}= {value}",
            f"{x}[{key}] = {value}",
            f"{x}[{key}] {sign}= {value}",
            f"{x}{view}[{self._pick(KEYS)}] = {value}",
            f"if {self._test(x)}: {x} {sign}= {self._number()}",
        ]
        if self._smooth:
            writes.append(f"with xp.no_grad(): {x}[0] *= 2")
        if self._random.random() < 0.4:
            return self._pick(writes)
        sign = self._pick([sign, sign, self._pick("== != < <= > >=".split())])
        values = [
            *[f"{x} {sign} {self._number()}", f"{self._number()} {sign} {x}", f"{x} {sign} {y}"]
            * 2,
            *(f"{x}[{key}]", f"{x}[{self._pick(KEYS)}]", f"{x}{view}", x, f"-{x}"),
            f"{x} if {self._test(y)} else {y} * 2",
            f"{x} {sign} {y}[0, 0]",
            f"ixjit.flip({x})",
            f"{x} * 3" if self._is_paddle else f"{x} + xp.arange(4)",
        ]
        if not self._smooth and self._library.name != "torch":
            values.append(f"{x}.astype(DTYPES[{self._pick(DTYPES)!r}])")
        self._names.append(f"v{len(self._names)}")
        if self._smooth and self._random.random() < 0.15:
            return f"with xp.no_grad(): {self._names[-1]} = {x} * 2"
        return f"{self._names[-1]} = {self._pick(values)}"

    def _number(self):
        return self._pick(self._pick([STATE, *[SMALL_NUMBERS if self._smooth else NUMBERS] * 3]))

    def _test(self, x):
        dtype = f"DTYPES[{self._pick([*self._dtypes, 'float32'])!r}]"
        tests = [f"{x}.dtype is {dtype}", f"{x}.dtype in {{{dtype}}}", f"{x}.dtype != {dtype}"]
        tests += [f"{x}.shape == (4, 4)", f"{x}.shape == [4, 4]", f"{x}.ndim > 1", f"{x} is a"]
        return self._pick([*tests, f"isinstance({x}, Tensor)", "box.training"])

    def _pick(self, choices):
        return self._random.choice(choices)
