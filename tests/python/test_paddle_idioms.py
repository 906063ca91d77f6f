"""The methods of Paddle's tensors inside a jitted function."""

import pytest
from idioms import check, check_or_refused, check_refused, lines_of
from libraries import Library

PADDLE = Library("paddle")
MODULES = {"paddle": PADDLE.module}

IDIOMS = lines_of("""
    z.transpose([2, 0, 1]), z.transpose(perm=[1, 0, 2]), x.t(), z.moveaxis(0, 2), z.mT, x.reshape(shape=[0, 2, -1])
    x.unsqueeze(1), x.unsqueeze([0, -1]), x[:, :1].squeeze(), x.squeeze(0), z.flatten(1), z.flatten()
    v.expand([3, -1]), v.unsqueeze(1).expand_as(x), v.broadcast_to([2, len(v)]), x.tile([2, 1]), x.repeat_interleave(2, 0)
    x.flip([0]), x.roll(2), x.roll([1, -1], [0, 1]), x.tril(), x.triu(1), x.clone(), x.contiguous(), x.detach() + x
    x.split(2, 1), x.split([1, -1], axis=1), x.chunk(3, -1), x.unbind(1), z.unstack(2)
    x.cast("float64").cast("float32"), k.astype(dtype="int64"), k.cast(paddle.float32), x.numel(), x * x.dim()
    x.gather(i), x.gather(j[0], axis=1), x.index_select(i), x.take_along_axis(j, 1), x.index_sample(j), x.gather_nd(j % 4)
    x.put_along_axis(j, 1.5, 1), x.put_along_axis(j, y[:, :2], 1, "add"), x.index_add(i, 0, y[i]), x.index_fill(i, 0, 2.0)
    x.masked_fill(m, 0.5), x.masked_select(m), m.nonzero(), m.where(x, y), x.scatter_nd_add(i.unsqueeze(1), y[i])
    x.sum(), x.sum(0, keepdim=True), k.sum(1), m.sum(), x.mean(-1), m.any(0), m.all(), x.cumsum(0), k.cumsum()
    x.max(1), x.min(), x.amax(0), x.amin(1, keepdim=True), k.max(), x.argmax(1), x.argmin()
    x.abs(), x.exp(), (x.abs() + 1).log(), (x * x + 1).sqrt(), x.square(), x.floor(), x.ceil(), x.neg()
    x.clip(-1, 2), x.clip(min=0), k.clip(max=3), x.maximum(y), x.minimum(y)
    x.add(y), x.multiply(y), x.subtract(y), x.pow(2), x.equal(y), k.less_than(k[:1]), m.logical_and(m[:1]), m.logical_not()
    x.view([3, -1]), x.diagonal(1), x.slice([1], [1], [4]), k.float(), x.sum(dim=1), m.nonzero(as_tuple=True), x.argmax(0, dtype="int32")
    x.var(1), x.std(), (x * x + 1).rsqrt(), (x * x + 1).reciprocal(), x.scale(2, 1), (k.float() / 0).isinf(), x.isfinite()
    x.scatter(i, y[i] * x[:1]), x.scatter(i, y[i], overwrite=False)
    w = (k // 4).float() / 0; w.argmax(1), w.argmin(0), w.max(1), w.min(0), (k.double() * 1e300).clip(0)
    k.cast("int32").zero_(); k
    x.masked_fill_(m, 2.0); y.add_(x); x.clip_(max=1.25); x * y
""")


@pytest.mark.parametrize("line", IDIOMS)
def test_an_idiom_gives_what_paddle_gives(line):
    check(PADDLE, line, MODULES)


def test_a_product_is_refused_only_for_its_gradient():
    check(PADDLE, "x.prod(1), k.prod(0)", MODULES)
    with pytest.raises(TypeError, match="NaN at a zero"):
        check(PADDLE, "x.prod(1)", MODULES, needs_gradient=True)


@pytest.mark.parametrize("line", IDIOMS)
def test_an_idiom_has_paddles_gradient(line):
    check(PADDLE, line, MODULES, sizes=[4], needs_gradient=True)


@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_no_idiom_differs_on_another_dtype(dtype, subtests):
    for line in IDIOMS:
        with subtests.test(line):
            check_or_refused(PADDLE, line, MODULES, dtype)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("paddle.concat([x, y])", "Paddle's concat cannot take a traced value.*method"),
        ("x.argsort()", "argsort"),
        ("x.put_along_axis(j, 2.0, 1, 'mul')", "put_along_axis .* 'mul'"),
        ("x.unsqueeze(0)[0] = 1; x", "may or may not share memory"),
    ],
)
def test_a_refusal_says_what_and_why(line, message):
    check_refused(PADDLE, line, MODULES, message)
