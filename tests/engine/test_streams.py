"""The random streams, and the laws that are built on them. The kernels are tied to the twin's `word` bit for bit."""

import numpy as np
import pytest
from scipy import stats
from support import twin

import skerry
from skerry.operators.mutation import toggle_table

ALPHA = 1e-4


def words(key, index):
    """`twin.word` over arrays."""
    z = np.asarray(key, np.uint64) + (np.asarray(index, np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


def test_splitmix64s_known_values():
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [twin.word(1234567, i) for i in range(3)] == words([1234567], np.arange(3)).tolist() == expected


def neighbours_p_value(derive, level):
    """Whether any bit of a stream's early words tells of any bit of its neighbour's, at lags of -1, 0 and 1."""
    count, streams = 20_000, []
    for step in (0, 1):
        numbers = [np.arange(count) % 7, np.arange(count) % 5, np.arange(count) % 11, np.arange(count) % 13]
        numbers[level] = numbers[level] + step
        key = words(np.arange(count), [0])
        for number in numbers:
            key = derive(key, number)
        bits = np.unpackbits(words(key[:, None], np.arange(2)).view(np.uint8), axis=1)
        streams.append(bits.astype(np.float32) * 2 - 1)
    scores = streams[0].T @ streams[1] / np.sqrt(count)
    return min(1, 2 * stats.norm.sf(abs(scores).max()) * scores.size, 2 * stats.chi2.sf((scores**2).sum(), scores.size))


@pytest.mark.parametrize("level", range(4), ids=["replicate", "deme", "epoch", "generation and purpose"])
def test_streams_with_neighbouring_keys_are_independent(level):
    assert neighbours_p_value(words, level) > ALPHA


def test_keys_that_were_not_mixed_would_be_caught():
    def unmixed(key, number):
        return key + number.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)

    assert neighbours_p_value(unmixed, 0) < ALPHA


@pytest.mark.parametrize(("rate", "bits"), [(1e-12, 10), (0.001, 80), (0.0625, 5000), (0.001, 10**9)])
def test_the_table_of_toggles_is_poisson(rate, bits):
    fewest, thresholds = toggle_table(rate, bits)
    expected = stats.poisson.cdf(fewest + np.arange(len(thresholds)), -np.log1p(-2 * rate) / 2 * bits)
    np.testing.assert_allclose(thresholds / 2**62, expected, atol=1e-9)
    assert thresholds[-1] == 2**62


@pytest.mark.parametrize("rate", [0.004, 0.0625, 0.07, 0.5, 0.9])
def test_bits_mutate_independently_at_the_rate(rate):
    """One generation from all zeros shows the mutations themselves."""
    source = {
        "preset": "converge",
        "seed": 1,
        "replicates": 2000,
        "epochs": 1,
        "problem": {"kind": "onemax", "bits": 70},
    }
    source |= {"demes": {"count": 1, "size": 25, "initial": 0}, "ga": {"generations": 1, "mutation_rate": rate}}
    population = skerry.run(source | {"record.populations": True}).points[0]["population"][:, 0, 0]
    flips = np.unpackbits(population, axis=2, count=70, bitorder="little")

    def p_value(claimed):
        scores = []
        for axes in [(0, 1), (0, 2), (1, 2), (0, 1, 2)]:  # By bit, by individual, by replicate, and in all.
            counts = flips.sum(axes, dtype=np.int64)
            trials = flips.size // counts.size
            tail = stats.chi2.sf(
                ((counts - trials * claimed) ** 2).sum() / (trials * claimed * (1 - claimed)), counts.size
            )
            scores.append(2 * min(tail, 1 - tail))
        return min(scores)

    assert p_value(rate) > ALPHA > p_value(rate * 1.06)
