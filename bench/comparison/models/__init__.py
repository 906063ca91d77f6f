"""The workloads with reductions, ragged batches and packed values, and each peer's idioms."""
