"""Descent. Importing any module but `plan`, `runtime`, `replay` and `numpy_tape` loads TensorFlow."""
