"""A model with no network as an ONNX graph, any graph as the bytes of a file, and those bytes run by onnxruntime."""

import json
from typing import Any

import numpy as np
import onnxruntime
from joblib import cpu_count
from onnx import ModelProto

from osda.backbones.module import OwnNetwork
from osda.contract.estimator import OpenSetEstimator
from osda.contract.recording import Recording
from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.core.version import __version__
from osda.model.batches.clusters import Clusters
from osda.model.exporting.heads import recorded_head
from osda.model.exporting.inputs import RowSteps, recorded_map
from osda.model.exporting.onnx_writer import Graph
from osda.model.source_free.statistics import ClassStatistics

FEATURES, OUTPUTS = "features", ["probabilities", "label"]


def recorded_graph(
    method: OpenSetEstimator, steps: RowSteps, statistics: ClassStatistics | Clusters | None, n_columns: int
) -> ModelProto:
    steps.note_what_stays_outside()
    head, real = recorded_head(method, statistics, replayed)
    graph = Graph(FEATURES, n_columns)
    rows = graph.input
    for mapping in steps.maps:
        assert not isinstance(mapping, OwnNetwork)
        (rows,) = graph.replay(recorded_map(mapping), rows)
    probabilities, places, _ = graph.replay(head, rows, real)
    graph.output(OUTPUTS[0], graph.cast(probabilities, np.float32), ["batch", len(method.labels_)])
    graph.output(OUTPUTS[1], places, ["batch"])
    return graph.model()


def replayed(recording: Recording, real: type, rows: Array) -> list[Array]:
    """The recording's outputs for ``rows``, by onnxruntime."""
    graph = Graph(FEATURES, rows.shape[1])
    for number, value in enumerate(graph.replay(recording, graph.input, real)):
        graph.output(f"output{number}", value)
    return run_onnx(graph.model().SerializeToString(), [rows.astype(np.float32)])[0]


def to_bytes(graph: ModelProto, metadata: dict[str, Any]) -> bytes:
    graph.producer_name, graph.producer_version = "osda", __version__
    for key, value in metadata.items():
        graph.metadata_props.add(key=key, value=json.dumps(value))
    content: bytes = graph.SerializeToString()
    return content


def run_onnx(content: bytes, batches: list[Array]) -> list[list[Array]]:
    """The outputs for each batch."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, cpu_count()
    try:
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        return [session.run(None, {session.get_inputs()[0].name: batch}) for batch in batches]
    except Exception as error:  # onnxruntime's errors share no base class
        raise InputError(f"onnxruntime cannot run this model ({error}). Use `osda predict`.") from error
