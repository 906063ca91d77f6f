"""As much of CuPy as ixjit uses, over whichever libcuda.so.1 the process finds."""

import contextlib
import ctypes
import types

import numpy as np

DRIVER = ctypes.CDLL("libcuda.so.1")
CUDA = 2  # DLPack's device type

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Head(ctypes.Structure):
    """The start of a DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("kind", ctypes.c_int32),
        ("gpu", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("dtype", ctypes.c_int32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )


def head_of(capsule):
    return Head.from_address(capsule_pointer(capsule, b"dltensor"))


def driver(name, *arguments):
    status = getattr(DRIVER, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


def made_by(name, *arguments):
    handle = ctypes.c_void_p()
    driver(name, ctypes.byref(handle), *arguments)
    return handle


@contextlib.contextmanager
def on_device(gpu):
    driver("cuInit", 0)
    driver("cuCtxPushCurrent_v2", made_by("cuDevicePrimaryCtxRetain", gpu))
    cuda.gpus.append(gpu)
    yield
    cuda.gpus.pop()
    made_by("cuCtxPopCurrent_v2")


def download(address, like, gpu=0):
    host = np.empty_like(like)
    with on_device(gpu):
        driver("cuCtxSynchronize")
        driver(
            "cuMemcpyDtoH_v2", host.ctypes, ctypes.c_void_p(address), ctypes.c_size_t(host.nbytes)
        )
    return host


class DeviceArray:
    """A producer of DLPack, which records the streams that it is asked to order its data for."""

    def __init__(self, values, gpu=0):
        self.like, self.gpu, self.streams = np.ascontiguousarray(values), gpu, []
        size = ctypes.c_size_t(self.like.nbytes)
        with on_device(gpu):
            self.address = made_by("cuMemAlloc_v2", size)
            driver("cuMemcpyHtoD_v2", self.address, self.like.ctypes, size)

    def __dlpack_device__(self):
        return CUDA, self.gpu

    def __dlpack__(self, *, stream=None, max_version=None):
        self.streams.append(stream)
        capsule = self.like.__dlpack__()
        head = head_of(capsule)
        head.data, head.kind, head.gpu = self.address, CUDA, self.gpu
        return capsule

    def get(self):
        return download(self.address.value, self.like, self.gpu)


class ndarray(DeviceArray):
    __module__ = "cupy"


def empty(shape, dtype):
    allocations.append(ndarray(np.zeros(shape, dtype), cuda.gpus[-1]))
    return allocations[-1]


allocations = []
cuda = types.SimpleNamespace(
    gpus=[],
    stream=0,  # the current one on GPU 0
    Device=on_device,
    get_current_stream=lambda: types.SimpleNamespace(ptr=cuda.stream if cuda.gpus[-1] == 0 else 0),
)
