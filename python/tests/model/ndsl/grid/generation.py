from ..dsl.gt4py_utils import asarray  # noqa: F401
