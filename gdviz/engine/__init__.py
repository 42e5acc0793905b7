"""The compiled descent. Importing any module here but `runtime` loads TensorFlow."""
