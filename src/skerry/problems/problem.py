"""What the engine needs of a problem."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import FitnessError, InputError
from skerry.experiment.point import Facts
from skerry.jit.packing import pack, stride_for

if TYPE_CHECKING:
    from skerry.jit.structs import Struct


@dataclass(frozen=True)
class Footprint:
    """The memory that a problem takes on each rank, in bytes."""

    loaded: int = 0
    """What it holds already."""
    loading: int = 0
    """The most that it took besides, while it was loaded."""
    tables: int = 0
    """What it also holds once its kernel has been asked for."""
    temporary: int = 0
    """The most that it takes besides, from then on: in making those tables, or as scratch space."""

    @property
    def peak(self) -> int:
        return self.loaded + max(self.loading, self.tables + self.temporary)


class Problem(ABC):
    """A fitness function, ready to be called. Loading one compiles nothing; numba is imported on first use."""

    facts: Facts
    settings: Mapping[str, Any]
    """Its `problem.*` settings with their defaults filled in, as JSON values."""

    @abstractmethod
    def fitness(self, genomes: NDArray[np.uint8]) -> NDArray[np.float64]:
        """The fitness of each row of 0 and 1."""

    def check_genomes(self, genomes: NDArray[np.uint8]) -> None:
        """Kernels trust the shape of what they are given."""
        if np.ndim(genomes) != 2 or genomes.shape[1] != self.facts.bits or np.any((genomes != 0) & (genomes != 1)):
            raise InputError(
                f"expected rows of {self.facts.bits} zeros and ones, not an array of shape {genomes.shape}."
            )

    def footprint(self) -> Footprint:
        """The memory of its instance. Finding that does not make the kernel's tables."""
        return Footprint()


class BuiltIn(Problem):
    """A cheap, pure function whose kernel takes a whole population at once."""

    @abstractmethod
    def kernel(self) -> tuple[int, "Struct | NDArray[np.uint64]"]:
        """The address of the kernel, and the data to give it. Any scratch space in that is new at each call.

        It is annotated `(data: Words, genomes: Words, stride: int, count: int, fitness: Reals) -> None`. Word w of
        individual i is `genomes[w * stride + i]`, and the bits past a genome's end are zero. It may read and write
        `packing.PADDING` columns past `count`; those hold valid genomes of no meaning. It may repair a genome in place.
        """

    def fitness(self, genomes: NDArray[np.uint8]) -> NDArray[np.float64]:
        from skerry.jit.compiler import kernel
        from skerry.problems.calling import Evaluation, evaluate

        self.check_genomes(genomes)
        address, data = self.kernel()
        count = len(genomes)
        stride = stride_for(count)
        job = Evaluation(
            kernel=address,
            data=data,
            genomes=pack(genomes.astype(np.uint8), stride),
            stride=stride,
            count=count,
            fitness=np.zeros(stride),
        )
        kernel(evaluate)(job)
        return np.asarray(job.fitness[:count])


class UserFunction(Problem):
    """A function that may be dear, noisy or faulty. It is asked only for the genomes whose fitness is not known."""

    deterministic: bool
    """Whether its values may be cached."""
    vectorized: bool
    """Whether it must be given all of a generation's genomes in one call."""

    @abstractmethod
    def kernel(self) -> "tuple[int, Struct] | None":
        """As `BuiltIn.kernel`, if it can run inside the engine; otherwise the engine calls `evaluate`.

        The engine fills `fitness` with NaN first. The kernel calls the function once for each of `count` genomes, in
        order, and stops at the first that raises or gives no usable number. Each call of this gives data of its own.
        """

    @abstractmethod
    def evaluate(
        self, genomes: NDArray[np.uint8], keys: NDArray[np.uint64], fitness: NDArray[np.float64], deadline: float
    ) -> None:
        """Fill in `fitness`, which comes as NaN, for the rows of `genomes`, in order. The function may keep the rows.

        `keys` has a stream key for each, for a function that takes `rng`. Once `time.monotonic()` has passed the
        deadline, the rest may be left as NaN, but at least one is evaluated. On a FitnessError, those before it stay.
        """

    @abstractmethod
    def failure(self, genome: NDArray[np.uint8], cause: BaseException | float) -> FitnessError:
        """The error for a genome at which the function raised `cause`, or returned it."""
