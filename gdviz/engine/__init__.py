"""The compiled descent. Importing any module here but `plan` and `runtime` loads TensorFlow."""
