"""DLPack's C exchange table, for the arrays of mock_cupy."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_int, c_uint32, c_uint64, c_void_p

import mock_cupy as cupy
import numpy as np

NAME = b"dlpack_exchange_api"
TENSOR_BYTES = ctypes.sizeof(cupy.Head) + 8  # and its byte offset
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
Deleter = CFUNCTYPE(None, c_void_p)
Allocate = CFUNCTYPE(c_int, POINTER(cupy.Head), POINTER(c_void_p), c_void_p, c_void_p)
Describe = CFUNCTYPE(c_int, ctypes.py_object, c_void_p)
CurrentStream = CFUNCTYPE(c_int, c_int, c_int, POINTER(c_void_p))


class Managed(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("context", c_void_p),
        ("deleter", Deleter),
        ("flags", c_uint64),
        ("tensor", cupy.Head),
        ("byte_offset", c_uint64),
    )


class Functions(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("older", c_void_p),
        ("allocate", Allocate),
        ("share", c_void_p),
        ("adopt", c_void_p),
        ("describe", Describe),
        ("current_stream", CurrentStream),
    )


class ExchangeTable:
    def __init__(self):
        self.events, self.kept, self.is_exhausted = [], [], False
        self.functions = Functions(
            version=(1, 2),
            allocate=Allocate(self.allocate),
            describe=Describe(self.describe),
            current_stream=CurrentStream(self.current_stream),
        )
        self.capsule = new_capsule(ctypes.addressof(self.functions), NAME, None)

    def allocate(self, like, made, _context, _report):
        if self.is_exhausted:
            return -1
        self.events.append("allocate")
        memory = cupy.DeviceArray(np.zeros(like[0].shape[0], np.uint8), like[0].gpu)
        managed = Managed(deleter=Deleter(lambda _: self.events.append("free")))
        managed.tensor.data = memory.address
        self.kept.append(managed)
        made[0] = ctypes.addressof(managed)
        return 0

    def describe(self, array, tensor):
        self.kept.append(array.__dlpack__())
        ctypes.memmove(tensor, ctypes.addressof(cupy.head_of(self.kept[-1])), TENSOR_BYTES)
        return 0

    def current_stream(self, _kind, gpu, stream):
        self.events.append("stream")
        stream[0] = cupy.cuda.stream if gpu == 0 else 0
        return 0
