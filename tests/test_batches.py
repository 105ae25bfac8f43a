"""Fields that share a size are filled together, with the results that they have alone."""

import numpy as np
import pytest
from helpers import block, smooth

from inpaint_core import Dataset, Field, Inpainter, InpaintError, inpaint, inpaint_many
from inpaint_core.conformance import assert_conforms
from inpaint_core.study import Experiment, Study, run_study
from inpaint_plugins.pcnn import PCNNInpainter

SIZES = []


@pytest.fixture(autouse=True)
def forget_sizes():
    SIZES.clear()


class Batched(Inpainter):
    """Declines a field called "odd", and fails on one called "bad"."""

    planar = is_draw = True

    def why_not(self, field, missing):
        return "declines" if field.name == "odd" else None

    def fill(self, field, missing, rng):
        if field.name == "bad":
            raise RuntimeError("out of ideas")
        return field.data[~missing].mean() + rng.random(missing.shape)

    def batch_limit(self, field):
        return 4

    def fill_many(self, fields, masks, rngs):
        SIZES.append(len(fields))
        return super().fill_many(fields, masks, rngs)


class Alone(Batched):
    def batch_limit(self, field):
        return 1


class Noise(Dataset):
    def __init__(self, **numbers):
        self.names = {number: name for name, number in numbers.items()}

    def sample(self, index, rng):
        return Field.grid(rng.random((24, 24)), name=self.names.get(index, ""))


def study(dataset, *methods, samples=10):
    return Study([Experiment([dataset], ["random"], methods, ["rmse"], samples)])


def test_items_in_a_row_that_share_a_shape_go_together():
    shapes = [(20, 20)] * 6 + [(20, 21)] * 2 + [(20, 20)]
    items = [smooth(shape, seed, high=200).astype(np.uint8) for seed, shape in enumerate(shapes)]
    masks = list(map(block, shapes))
    filled = list(inpaint_many(iter(items), iter(masks), Batched(), seed=3))
    assert SIZES == [4, 2, 2]
    for item, mask, fill in zip(items, masks, filled, strict=True):
        np.testing.assert_array_equal(fill, inpaint(item, mask, Batched(), seed=3), strict=True)


@pytest.mark.filterwarnings("ignore:nothing is missing")
def test_whole_items_and_volumes_stand_among_the_others():
    items = [smooth((20, 20), seed) for seed in range(3)] + [smooth((2, 20, 20))] * 2
    for item in items[:1] + items[2:]:
        item[..., 3, 4] = np.nan
    for item, fill in zip(items, inpaint_many(items, method=Batched()), strict=True):
        np.testing.assert_array_equal(fill, inpaint(item, method=Alone()))


def test_the_caller_may_reuse_one_buffer():
    frame, holes = np.empty((4, 4)), np.empty((4, 4), bool)

    def frames():
        for number in range(3):
            frame[:], holes[:] = number, np.eye(4, k=number)
            yield frame

    expected = [inpaint(item, holes, Batched()) for item in frames()]
    np.testing.assert_array_equal(list(inpaint_many(frames(), [holes] * 3, Batched())), expected)


@pytest.mark.parametrize("given_as", [list, iter])
@pytest.mark.parametrize("count", [1, 3])
def test_each_item_needs_its_mask(count, given_as):
    with pytest.raises(InpaintError, match="one mask for each item"):
        list(inpaint_many([smooth((20, 20))] * 2, given_as([block((20, 20))] * count), "mean"))


def test_a_volumes_slices_go_together(rng):
    volume = smooth((2, 8, 20, 22))
    holes = rng.random(volume.shape) < 0.2
    holes[:, 2] = False
    together, alone = (inpaint(volume, holes, m, channel_axis=0) for m in (Batched(), Alone()))
    assert SIZES == [4, 3]
    np.testing.assert_array_equal(together, alone)


def test_a_study_batches_and_blames_only_the_sample_at_fault():
    results = run_study(study(Noise(odd=1), Batched(), Alone()))
    together, alone = results.rows
    assert SIZES == [4, 2] and together.n == 9 and together.values == alone.values
    assert "skipped 1 of 10" in together.notes[0]

    results = run_study(study(Noise(bad=6), Batched(), "mean"))
    failed, other = results.rows
    assert failed.notes == ["RuntimeError: out of ideas"] and other.n == 10
    assert list(results.store.samples(failed.key)) == list(range(6))


def test_check_finds_a_batch_that_differs_from_its_fills():
    class Reversed(Batched):
        def fill_many(self, fields, masks, rngs):
            return super().fill_many(fields, masks, rngs)[::-1]

    with pytest.raises(AssertionError, match="fill_many"):
        assert_conforms(Reversed())


@pytest.mark.parametrize(
    "as_field",
    [
        lambda data: Field.flat(data[0], 6.87),
        lambda data: Field.flat(data, 6.87),
        lambda data: Field(data, kind="photo"),
    ],
)
def test_pcnn_fills_a_batch_as_it_fills_each(rng, as_field):
    fields = [as_field(smooth((3, 30, 37), seed, -seed, 10**seed)) for seed in range(3)]
    # Holes of different widths need first fills of different depths.
    masks = [np.eye(30, 37, dtype=bool), block((30, 37), slice(20)), rng.random((30, 37)) < 0.3]
    method = PCNNInpainter(views=3)
    assert method.batch_limit(fields[0]) > 3
    for field, mask, fill in zip(fields, masks, inpaint_many(fields, masks, method), strict=True):
        alone = inpaint(field, mask, method).data
        np.testing.assert_allclose(fill.data, alone, atol=1e-5 * np.ptp(alone))


def test_pcnns_values_do_not_depend_on_shards(tmp_path):
    plan = study(Noise(), "pcnn", samples=20)
    for shard in (1, 0):
        sharded = run_study(plan, tmp_path, shard=(shard, 2))
    assert sharded.rows[0].n == 20 and sharded.rows[0].values == run_study(plan).rows[0].values


def test_a_subclass_that_changes_fill_is_not_bypassed():
    class Brighter(PCNNInpainter):
        def fill(self, field, missing, rng):
            return super().fill(field, missing, rng) + 100

    holes = block((20, 20))
    for fill in inpaint_many([smooth((20, 20))] * 2, [holes] * 2, Brighter()):
        assert fill[holes].min() > 90
