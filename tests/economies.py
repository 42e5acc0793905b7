"""Time that the tests save in libraries and caches. No number that a test sees depends on it."""

import atexit
from functools import lru_cache, partial

_MOST_PROGRAMS = 200  # of about 6 MB each


def keep_more_programs():
    """Tests return to a model after hundreds of others. tests/engine/test_memory.py has the real limit."""
    from gdviz.engine import compiling

    caches = compiling._program, lru_cache(_MOST_PROGRAMS)(compiling._program)
    compiling._program = caches[-1]
    compiling.release_memory = lambda: None  # the next compilation would take it all back
    for cache in caches:
        atexit.register(cache.cache_clear)  # while TensorFlow can still close their sessions


def trace_without_stacks():
    """TensorFlow notes Python's stack for each operation of a graph, and under pytest that is deep."""
    from tensorflow.python.framework import ops

    ops._create_c_op = partial(ops._create_c_op, extract_traceback=False)


def start_keras_epochs_quickly():
    """Keras builds its pipeline over arrays anew in each epoch, which takes as long as fifty steps."""
    import tensorflow as tf
    from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter

    pipeline = ArrayDataAdapter.get_tf_dataset
    untuned = tf.data.Options()
    untuned.autotune.enabled = False  # each epoch would wait for the tuner's thread

    def batches(adapter):
        dataset = pipeline(adapter)
        if adapter.num_batches == 1 and not adapter._shuffle:  # every epoch has this same batch
            dataset = tf.data.Dataset.from_tensors(dataset.with_options(untuned).get_single_element())
        return dataset.with_options(untuned)

    ArrayDataAdapter.get_tf_dataset = batches
