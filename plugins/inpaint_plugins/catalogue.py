"""The built-in entries, registered like anyone else's. Nothing heavy is imported here."""

from inpaint_core import Entry, hookimpl


def _entries(*rows: tuple[str, str, str]) -> list[Entry]:
    return [Entry(name, f"inpaint_plugins.{target}", summary) for name, target, summary in rows]


@hookimpl
def inpainters() -> list[Entry]:
    return _entries(
        ("auto", "auto:AutoInpainter", "Picks a method for the data and the mask"),
        ("pcnn", "pcnn:PCNNInpainter", "Partial-convolution U-Net"),
        ("ica", "ica:ICAInpainter", "Sparse coding in an ICA dictionary, by Robust-SL0"),
        ("tensor", "tensor:TensorInpainter", "Trace-norm tensor completion"),
        ("gcr", "gaussian:GCRInpainter", "Gaussian constrained realization of a sky (a draw)"),
        ("wiener", "gaussian:WienerInpainter", "Conditional mean of a Gaussian sky"),
        ("mean", "baselines:MeanInpainter", "The mean of the known values"),
        ("diffusion", "baselines:DiffusionInpainter", "Each value is its neighbours' mean"),
        ("biharmonic", "baselines:BiharmonicInpainter", "scikit-image's biharmonic fill"),
        ("pyramid", "baselines:PyramidInpainter", "Quick smooth fill; pcnn starts from it"),
    )


@hookimpl
def mask_generators() -> list[Entry]:
    return _entries(
        ("irregular", "masks:IrregularMask", "Lines, circles and ellipses"),
        ("circle", "masks:CircleMask", "One centred disc"),
        ("random", "masks:RandomMask", "Scattered pixels, all channels together"),
        ("entries", "masks:EntriesMask", "Scattered entries, each channel on its own"),
        ("blocks", "masks:BlocksMask", "Square blocks"),
    )


@hookimpl
def metrics() -> list[Entry]:
    return _entries(
        ("psnr", "metrics:PSNR", "Peak signal-to-noise ratio"),
        ("rmse", "metrics:RMSE", "Root mean squared error"),
        ("ks", "metrics:KS", "Kolmogorov-Smirnov distance of filled from true values"),
    )


@hookimpl
def datasets() -> list[Entry]:
    return _entries(
        ("cmb", "datasets:CMBPatches", "Simulated CMB temperature patches, Planck 2018"),
        ("photos", "datasets:Photos", "Freely licensed photos that come with scikit-image"),
        ("ct", "datasets:CTSlices", "Real CT slices that come with pydicom"),
        ("leaves", "datasets:DeadLeaves", "Synthetic dead-leaves images, for training"),
    )


@hookimpl
def trainers() -> list[Entry]:
    return _entries(
        ("pcnn", "pcnn.training:PCNNTrainer", "Train the network"),
        ("ica", "ica.training:ICATrainer", "Learn a dictionary from one image"),
    )
