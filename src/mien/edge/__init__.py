"""From an ONNX model to C source and an executable.

`model` reads the file, `operators` turn its nodes into steps over strided views, `fusion` joins
steps, `schedule` tiles each for the target's registers, and `kernels` and `source` write the C.
"""
