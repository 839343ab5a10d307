"""Running tasks on every core of one device, or on every device of every host."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import equinox as eqx
import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from .._xla.linalg import factorises
from .._xla.runtime import kernel, run_tasks
from ..methods.base import Method
from ..nulls.base import Null

Result = TypeVar("Result")

_EACH, _ALL = PartitionSpec("device"), PartitionSpec()


class Workers:
    """All of JAX's devices, or only the one that the user has made the default."""

    def __init__(self, ahead: int = 2, most: float = math.inf) -> None:
        self.ahead, self.most = ahead, most
        pinned = jax.config.values["jax_default_device"] is not None
        self.count = 1 if pinned else jax.device_count()

    def run(
        self, function: Callable[..., Result], shared: tuple, tasks: Iterable[Any]
    ) -> Iterator[Result]:
        """Yield the kernel `function(*shared, task)` for each task, in order.

        A task is the same program wherever it runs, so the number of devices changes no
        result. Every host must make the same call, and every host gets every result.
        """
        if self.count == 1:
            most = 1 if may_factorise(shared) else self.most
            arrays, static = eqx.partition(shared, eqx.is_array)
            shared = eqx.combine(jax.device_put(arrays), static)
            yield from run_tasks(
                lambda task: function(*shared, task), tasks, self.ahead, most
            )
            return
        mesh = Mesh(np.array(jax.devices()), ("device",))
        shared = _arrays(functools.partial(_spread, mesh, _ALL), shared)
        tasks = iter(tasks)
        while taken := list(itertools.islice(tasks, self.count)):
            padded = taken + taken[-1:] * (self.count - len(taken))
            stacked = jax.tree.map(
                lambda *x: _spread(mesh, _EACH, np.stack(x)), *padded
            )
            results = _one_task_each(function.__wrapped__, mesh, shared, stacked)  # type: ignore[attr-defined]
            results = multihost_utils.process_allgather(
                jax.block_until_ready(results), tiled=True
            )
            for device in range(len(taken)):
                yield jax.tree.map(lambda x, device=device: x[device], results)


def may_factorise(tree: Any) -> bool:
    """Whether a user's code may make tasks take turns, for the reason in `linalg`."""
    for part in jax.tree.leaves(tree, lambda x: isinstance(x, Method | Null)):
        found = False
        if isinstance(part, Null):
            found = any(map(factorises, filter(callable, jax.tree.leaves(part))))
        elif isinstance(part, Method) and type(part).__module__.startswith("jaxgrn."):
            found = may_factorise(list(vars(part).values()))
        elif isinstance(part, Method):
            found = factorises(lambda key, x, method=part: method(x, key=key))
        if found:
            return True
    return False


@kernel
def _one_task_each(function: Callable, mesh: Mesh, shared: tuple, tasks: Any) -> Any:
    arrays, static = eqx.partition(shared, eqx.is_array)

    @jax.shard_map(mesh=mesh, in_specs=(_ALL, _EACH), out_specs=_EACH, check_vma=False)
    def one_task(arrays: tuple, task: Any) -> Any:
        result = function(
            *eqx.combine(arrays, static), jax.tree.map(lambda x: x[0], task)
        )
        return jax.tree.map(lambda x: x[None], result)

    return one_task(arrays, tasks)


def _arrays(change: Callable[[Any], Any], tree: Any) -> Any:
    return jax.tree.map(lambda x: change(x) if eqx.is_array(x) else x, tree)


def _spread(mesh: Mesh, spec: PartitionSpec, x: Any) -> jax.Array:
    x = np.asarray(x)
    return jax.make_array_from_callback(
        x.shape, NamedSharding(mesh, spec), x.__getitem__
    )


def is_lead() -> bool:
    """Whether this is the process that writes files and shows progress."""
    return jax.process_index() == 0


def from_lead(x: np.ndarray) -> np.ndarray:
    """The lead process's copy of an array, once it has got this far."""
    if jax.process_count() == 1:
        return x
    raw = multihost_utils.broadcast_one_to_all(np.frombuffer(x.tobytes(), np.uint8))
    return np.asarray(raw, np.uint8).view(x.dtype).reshape(x.shape).copy()
