"""The places in a piece of code that may read state, found in its bytecode.

A site is a name and the attributes and items that directly follow it, such as `self.sizes["k"]`.
An instruction that is not known here ends the site, and all that it had reached counts as read.
So another version of Python may make a site shorter, but cannot hide one.
"""

import dis
import enum
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple


class Root(enum.Enum):
    GLOBAL = enum.auto()
    VARIABLE = enum.auto()  # a parameter, or a variable of an enclosing function
    MODULE = enum.auto()  # of an `import`
    UNKNOWN = enum.auto()  # what a call gave, say


class Use(enum.Enum):
    READ = enum.auto()  # it may go anywhere
    NAMED = enum.auto()  # it goes into a closure, whose own sites say more
    MEASURED = enum.auto()  # by `len`
    OPENED = enum.auto()  # any of its attributes may be asked for
    WRITTEN = enum.auto()  # assigned or appended to
    CLASSIFIED = enum.auto()  # its `type` is compared, or looked up
    IDENTIFIED = enum.auto()  # by `is`
    NUMBERED = enum.auto()  # by `id`


IDENTIFYING = (Use.CLASSIFIED, Use.IDENTIFIED, Use.NUMBERED)


@dataclass(frozen=True)
class Attribute:
    name: str


@dataclass(frozen=True)
class Item:
    key: Any


@dataclass(frozen=True)
class ItemAt:
    """An item whose key is a parameter."""

    variable: str


Step = Attribute | Item | ItemAt


class Site(NamedTuple):
    root: Root
    name: str
    steps: tuple[Step, ...]
    use: Use


class Token(NamedTuple):
    """An instruction, under one name for all its spellings."""

    kind: str
    value: Any = None


KINDS = {
    **dict.fromkeys(["LOAD_GLOBAL", "LOAD_NAME"], "global"),
    **dict.fromkeys(["LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_DEREF"], "variable"),
    **dict.fromkeys(["LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"], "attribute"),
    **dict.fromkeys(["LOAD_CONST", "LOAD_SMALL_INT"], "constant"),
    **dict.fromkeys(["STORE_FAST", "STORE_DEREF"], "set variable"),
    **dict.fromkeys(["CALL", "CALL_FUNCTION", "CALL_METHOD"], "call"),
    **dict.fromkeys(["COMPARE_OP", "CONTAINS_OP"], "compare"),
    **dict.fromkeys(["COPY", "DUP_TOP", "DUP_TOP_TWO"], "copy"),
    "IS_OP": "identity",
    "STORE_GLOBAL": "set global",
    "STORE_ATTR": "set attribute",
    "STORE_SUBSCR": "set item",
    "BINARY_SUBSCR": "item",
    "LOAD_CLOSURE": "closure",
    "IMPORT_NAME": "import",
}
ITEM_WRITES = [("set item",), ("copy", "copy", "item"), ("copy", "item")]
LAST_ARGUMENTS = [("call",), ("constant", "call"), ("variable", "call")]
COMPARES = ("compare", "identity")
FILLERS = {"EXTENDED_ARG", "NOP", "PRECALL", "PUSH_NULL", "NOT_TAKEN"}

# No tensor is of one of these classes, so to compare with them gives the right answer.
PLAIN_CLASSES = {"bool", "int", "float", "complex", "str", "bytes", "list", "tuple", "dict", "set"}
PLAIN_CLASSES |= {"slice", "range"}
FORMATTED_ATTRIBUTE = re.compile(r"\{\w*\.\w")

# What the first argument of a built-in is put to.
USES = {"len": Use.MEASURED, "isinstance": Use.NAMED, "type": Use.CLASSIFIED}
USES |= {"id": Use.NUMBERED}
USES |= dict.fromkeys(["getattr", "hasattr", "vars", "dir"], Use.OPENED)


def tokens_of(code: CodeType) -> Iterator[Token]:
    for instruction in dis.get_instructions(code):
        name, value = instruction.opname, instruction.argval
        if instruction.is_jump_target:
            yield Token("join")
        if name.count("_FAST") == 2:  # two instructions in one
            yield Token("set variable" if name.startswith("STORE") else "variable", value[0])
            yield Token("set variable" if "_STORE" in name else "variable", value[1])
        elif name == "BINARY_OP" and instruction.argrepr == "[]":
            yield Token("item")
        elif name.startswith("INPLACE_") or (
            name == "BINARY_OP" and instruction.argrepr[-1] == "="
        ):
            yield Token("augment")
        elif name not in FILLERS:
            yield Token(KINDS.get(name, name), value)


class Scanner:
    def __init__(self, code: CodeType) -> None:
        self._code = code
        self._tokens = list(tokens_of(code))
        self._assigned = {name for kind, name in self._tokens if kind == "set variable"}
        self._at = 0

    def sites(self) -> Iterator[Site]:
        while self._at < len(self._tokens):
            start = self._at
            kind, name = self._tokens[start]
            self._at += kind not in ("attribute", "set attribute")
            if kind in ("global", "variable", "attribute", "set attribute"):
                yield from self._path(start)
            elif kind == "set global":
                yield Site(Root.GLOBAL, name, (), Use.WRITTEN)
            elif kind in ("set variable", "closure") and name in self._code.co_freevars:
                yield Site(Root.VARIABLE, name, (), Use.NAMED if kind == "closure" else Use.WRITTEN)
            elif kind == "import":
                yield Site(Root.MODULE, name, (), Use.READ)
            elif kind == "MATCH_CLASS" and name == 0:  # its keywords are the constant before it
                for keyword in self._tokens[start - 1].value:
                    yield Site(Root.UNKNOWN, "", (Attribute(keyword),), Use.READ)
            elif kind == "MATCH_CLASS":
                yield Site(Root.UNKNOWN, "", (), Use.OPENED)
        texts = (text for text in self._code.co_consts if type(text) is str)
        formats = "format" in self._code.co_names and any(map(FORMATTED_ATTRIBUTE.search, texts))
        if formats or {"attrgetter", "methodcaller"} & set(self._code.co_names):
            yield Site(Root.UNKNOWN, "", (), Use.OPENED)
        if "__getattribute__" in self._code.co_names and self._code.co_argcount:
            yield Site(Root.VARIABLE, self._code.co_varnames[0], (), Use.OPENED)

    def _path(self, start: int) -> Iterator[Site]:
        kind, name = self._tokens[start]
        steps, use = self._steps()
        if use is Use.READ and not steps and self._follows("constant", "augment", f"set {kind}"):
            use = Use.WRITTEN if self._tokens[self._at + 2].value == name else use
        before = self._tokens[start - 1]
        if use is Use.READ and before.kind == "global" and before.value in USES:
            use = self._use_by(USES[before.value], steps, self._tokens[start - 2])
        if kind == "variable" and not steps and self._is_identified():
            yield Site(Root.VARIABLE, name, (), Use.IDENTIFIED)
        if kind == "variable" and use in (Use.CLASSIFIED, Use.NUMBERED):
            yield Site(Root.VARIABLE, name, tuple(steps), use)
        use = Use.READ if use in (Use.CLASSIFIED, Use.NUMBERED) else use

        for key in (step.variable for step in steps if isinstance(step, ItemAt)):
            yield Site(Root.VARIABLE, key, (), Use.READ)
        if kind == "global":
            yield Site(Root.GLOBAL, name, tuple(steps), use)
            if USES.get(name) is Use.OPENED and not self._is_plain_argument():
                yield Site(Root.UNKNOWN, "", (), Use.OPENED)
            return
        is_given = kind == "variable" and name in (*parameters(self._code), *self._code.co_freevars)
        if is_given:
            yield Site(Root.VARIABLE, name, tuple(steps), use)
        if not is_given or name in self._assigned:
            yield Site(Root.UNKNOWN, "", tuple(steps), use)

    def _steps(self) -> tuple[list[Step], Use]:
        steps: list[Step] = []
        while True:
            if self._follows("attribute"):
                steps.append(Attribute(self._take(1)))
            elif self._follows("constant", "item") and self._is_key():
                steps.append(Item(self._take(2)))
            elif self._follows("variable", "item") and self._is_fixed(self._tokens[self._at].value):
                steps.append(ItemAt(self._take(2)))
            else:
                break
        if self._follows("set attribute"):
            steps.append(Attribute(self._take(1)))
        elif self._follows("copy", "attribute"):  # as in `a.b += 1`
            self._take(1)
            steps.append(Attribute(self._take(1)))
        elif self._is_key() and any(self._follows("constant", *rest) for rest in ITEM_WRITES):
            steps.append(Item(self._take(1)))
        else:
            return steps, Use.READ
        return steps, Use.WRITTEN

    def _use_by(self, use: Use, steps: list[Step], outer: Token) -> Use:
        """Of what is followed by the rest of a call of a built-in."""
        if use is Use.OPENED and any(self._follows("constant", *rest) for rest in LAST_ARGUMENTS):
            steps.append(Attribute(str(self._take(1))))
            return Use.READ
        if use is Use.CLASSIFIED:
            return use if self._follows("call") and self._is_class_tested(outer) else Use.READ
        is_whole_argument = use is Use.OPENED or self._follows("call") or self._follows("global")
        return use if is_whole_argument else Use.READ

    def _is_class_tested(self, outer: Token) -> bool:
        """`outer` is what came before the call of `type`, which ends next."""
        after = itertools.islice(self._tokens, self._at + 1, None)
        other = list(itertools.takewhile(is_part_of_operand, after))
        ending = self._tokens[self._at + 1 + len(other)].kind
        if ending in COMPARES:
            names = {token.value for token in other if not token.kind.startswith("BUILD_")}
            return not names or not names <= PLAIN_CLASSES
        return ending == "item" or outer in (("global", "issubclass"), ("attribute", "get"))

    def _is_identified(self) -> bool:
        """Whether `is` compares what has just been loaded with something that has a name."""
        after = itertools.islice(self._tokens, self._at, None)
        other = list(itertools.takewhile(is_part_of_operand, after))
        heads = [token.kind for token in other if token.kind in ("global", "variable", "constant")]
        is_compared = self._tokens[self._at + len(other)].kind == "identity"
        return is_compared and heads in ([], ["global"], ["variable"])

    def _is_plain_argument(self) -> bool:
        """Whether the site that comes next is all of the first argument of a call."""
        rest = itertools.islice(self._tokens, self._at + 1, None)
        after = next((token for token in rest if token.kind != "attribute"), Token("join"))
        is_name = self._follows("global") or self._follows("variable")
        return is_name and after.kind in ("constant", "variable", "global", "call")

    def _is_key(self) -> bool:
        return self._follows("constant") and not isinstance(self._tokens[self._at].value, slice)

    def _is_fixed(self, variable: str) -> bool:
        return variable in parameters(self._code) and variable not in self._assigned

    def _follows(self, *kinds: str) -> bool:
        ahead = self._tokens[self._at : self._at + len(kinds)]
        return tuple(token.kind for token in ahead) == kinds

    def _take(self, count: int) -> Any:
        self._at += count
        return self._tokens[self._at - count].value


def is_part_of_operand(token: Token) -> bool:
    loads = ("global", "variable", "attribute", "constant")
    return token.kind in (*loads, "BUILD_TUPLE", "BUILD_LIST", "BUILD_SET")


def parameters(code: CodeType) -> Sequence[str]:
    """Those that take one argument each."""
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


@functools.lru_cache(maxsize=4096)
def sites_of(code: CodeType) -> tuple[Site, ...]:
    found = dict.fromkeys(Scanner(code).sites())
    found.pop(Site(Root.UNKNOWN, "", (), Use.READ), None)
    return tuple(found)
