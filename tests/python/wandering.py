"""Writes functions of changing numbers at random, and the calls whose numbers wander."""

import math
import random
import types

import numpy as np

import ixjit

DTYPES = ["float32", "float32", "float64", "float16", "int32", "uint8"]
EXTENTS = [0, 1, 2, 1, 2, 3, 4, 5, 6, 7, 9, 12, 17, 33]
RARE_INTEGERS = [100, 255, 256, -129, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), 2**70]
RARE_FLOATS = [0.0, -0.0, 1e-8, 1.00048828126, 7e4, 1e39, 1e308, math.inf, math.nan]

OURS = types.SimpleNamespace(concat=ixjit.concat, roll=ixjit.roll, flip=ixjit.flip, copy=ixjit.copy)


def theirs(library):
    xp = library.module
    is_numpy = library.name == "numpy"
    return types.SimpleNamespace(
        concat=np.concatenate if is_numpy else xp.cat,
        roll=lambda x, *where: (np.ascontiguousarray if is_numpy else xp.clone)(xp.roll(x, *where)),
        flip=lambda x, axis: np.flip(x, axis).copy() if is_numpy else xp.flip(x, [axis]),
        copy=(lambda x: x.copy()) if is_numpy else (lambda x: x.contiguous().clone()),
    )


class Wanderer:
    """`f(a, b, i, m, t, u, s)`. Every tensor that it names has as many columns as `a`."""

    def __init__(self, library, seed, smooth):
        self._library, self._smooth = library, smooth
        self._random = random.Random(seed)
        self._dtype = "float64" if smooth else self._pick(DTYPES)
        self._tensors, self._integers, self._floats = ["a", "b"], ["t", "u"], ["s"]
        self._results = []
        self._fixed = {name: self._extent() for name in "npqktu" if self._random.random() < 0.3}
        self._layouts = self._random.sample(["dense", "dense", "turned", "gaps"], 2)
        self._is_numpy_number = library.name == "numpy" and self._random.random() < 0.15
        lines = ["a, b = a * 1, b * 1"] if smooth else []
        lines += [self._line() for _ in range(self._random.randint(2, 6))]
        lines.append(f"return [{', '.join(self._tensors[2:] + self._results or ['a * s'])}]")
        self.source = "def f(a, b, i, m, t, u, s):\n" + "".join(f"    {x}\n" for x in lines)
        self.jitted = ixjit.jit(self._function(OURS))
        self.plain = self._function(theirs(library))

    def arguments(self, call):
        """The same each time that it is asked, in new memory."""
        self._random.seed(f"{self.source}{call}")
        draw, library = np.random.default_rng(call), self._library
        n, p, q, k = (self._fixed.get(name, self._extent()) for name in "npqk")
        t, u = (self._fixed.get(name, self._integer_argument()) for name in "tu")
        s = self._random.uniform(-3, 3)
        if not self._smooth and self._random.random() < 0.1:
            s = self._pick(RARE_FLOATS)
        if self._is_numpy_number:
            t, s = np.int64(t) if abs(t) < 2**63 else t, np.float64(s)
        i = draw.integers(-n, n, q) if n else np.zeros(0, np.int64)
        indices = library.tensor(i), library.tensor(draw.random(n) < draw.random())
        return [self._tensor(draw, n, k), self._tensor(draw, p, k), *indices, t, u, s]

    def _function(self, operations):
        scope = {"math": math, "ops": operations}
        exec(self.source, scope)
        return scope["f"]

    def _tensor(self, draw, rows, columns):
        layout = "dense" if self._smooth else self._pick(self._layouts)
        step = self._pick([1, 2, 3])
        shape = {"dense": (rows, columns), "turned": (columns, rows)}.get(
            layout, (rows * step, columns + 2)
        )
        values = draw.integers(1, 100, shape) / (10 if "float" in self._dtype else 1)
        made = self._library.tensor(values, self._dtype, self._smooth)
        return made if layout == "dense" else made.T if layout == "turned" else made[::step, 1:-1]

    def _extent(self):
        return self._pick(EXTENTS)

    def _integer_argument(self):
        is_rare = not self._smooth and self._random.random() < 0.06
        return self._pick(RARE_INTEGERS) if is_rare else self._random.randint(-4, 12)

    def _line(self):
        x, y = self._pick(self._tensors), self._pick(self._tensors)
        e, g, number = self._integer(), self._integer(), self._number()
        kind = self._random.random()
        if kind < 0.15:
            return self._named(self._integers, "n", self._integer(2))
        if kind < 0.22:
            return self._named(self._floats, "r", self._float(2))
        if kind < 0.37:
            writes = [f"{x}[{e}:{g}] = {number}", f"{x}[{e}:] *= {self._integer(0)} % 5"]
            writes += [f"if -len({x}) <= {e} < len({x}): {x}[{e}] = {number}"]
            writes += [f"{x}.reshape(-1)[::2] = {e} % 7", f"{x}[:, {e}:] += ops.copy({x}[:, {e}:])"]
            return self._pick(writes)
        if kind < 0.47:
            others = [f"{x}[:, {e}:{g}]", f"{x}.T[{e}:]", f"{x} < {number}", f"{x}[{e}]"]
            others += [f"{x}.reshape({x}.shape[1], {x}.shape[0])", f"{x}.reshape(-1)[{e}::2]"]
            return self._named(self._results, "y", f"ops.copy({self._pick(others)})")
        both = f"min(len({x}), {y}.shape[0])"
        values = [
            *(f"{x}[{e}:]", f"{x}[{e}:{g}]", f"{x}[::abs({e}) % 3 + 1]", "a[i]", "a[m]"),
            *(f"{x} * {number}", f"{x} + {number}", f"{number} - {x}", f"{x} / (abs({e}) + 1)"),
            *(f"ops.concat([{x} * 1.0, {x}[{e}:] * 1.0])", "ops.concat([a, b, a[m]])"),
            *(f"ops.roll({x}, {e} % 1000 - 9, 0)", f"ops.flip({x}, 0)"),
            f"{x}[:{both}] + {y}[:{both}]",
            f"{x}.reshape(math.prod({x}.shape)).reshape({x}.shape)",
            f"{x} * 2 if {self._test()} else {y}[1:]",
            f"{x} + {y} if len({x}) in (1, len({y})) else {x}",
        ]
        return self._named(self._tensors, "v", self._pick(values))

    def _named(self, names, letter, value):
        names.append(f"{letter}{len(names)}")
        return f"{names[-1]} = {value}"

    def _number(self):
        return self._pick([self._integer, self._float])()

    def _integer(self, depth=1):
        x = self._pick(self._tensors)
        if depth == 0 or self._random.random() < 0.4:
            extents = [f"len({x})", f"{x}.shape[0]", f"{x}.shape[-1]", "len(i)"]
            return self._pick([*self._integers * 3, *extents, "1", "2", "(-3)"])
        a, b = self._integer(depth - 1), self._integer(depth - 1)
        forms = [f"({a} {sign} {b})" for sign in "+ - + - * & ^".split()]
        forms += [f"({a} // ({b} or 2))", f"({a} % ({b} or -3))", f"min({a}, {b})", f"abs({a})"]
        forms += [f"max({a}, {b})", f"(-{a})", f"(~{a})", f"({a} ** 2)", f"({a} >> 1)"]
        forms += [f"divmod({a}, 4)[1]", f"({a} if {self._test()} else {b})", f"int({a} / 2)"]
        forms += [f"math.ceil({a} / 3)", f"round({a} * 0.5)", f"({a} + ({a} < {b}))"]
        return self._pick(forms)

    def _float(self, depth=1):
        if depth == 0 or self._random.random() < 0.4:
            return self._pick([*self._floats * 3, "0.1"])
        a, b = self._float(depth - 1), self._pick([self._float, self._integer])(depth - 1)
        forms = [f"({a} {sign} {b})" for sign in "+ - *".split()]
        forms += [f"({a} {sign} ({b} or 0.3))" for sign in "/ // %".split()]
        forms += [f"({b} / 7)", f"(-{a})", f"abs({a})", f"max({a}, {b})", f"({a} ** 2)"]
        return self._pick([*forms, f"((abs({a}) + 1) ** -0.5)", f"math.sqrt(abs({a}))"])

    def _test(self):
        a, b, x = self._integer(0), self._integer(0), self._pick(self._tensors)
        tests = [f"{a} {sign} {b}" for sign in "< <= == != > >=".split()]
        tests += [f"{a} % 2", a, f"s > {a}", "s < 0.5", f"{x}.shape == a.shape", f"{a} in (0, 2)"]
        return self._pick([*tests, f"isinstance({a}, int)", f"type({a}) is int and {b} > 3"])

    def _pick(self, choices):
        return self._random.choice(choices)
