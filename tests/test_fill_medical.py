"""`fill` on DICOM and NIfTI."""

from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from helpers import IMAGE_METHODS, block, smooth
from pydicom.uid import JPEG2000Lossless, RLELossless, generate_uid

from inpaint_core.files import read_field
from inpaint_plugins.datasets.bundled import installed_file

SHAPE = (32, 40)
HOLES = block(SHAPE)
NEW_IDENTITY = {
    "SOPInstanceUID",
    "SeriesInstanceUID",
    "ImageType",
    "PixelData",
    "DerivationDescription",
    "SourceImageSequence",
}


def bundled(name):
    return installed_file(f"pydicom/data/test_files/{name}")


def ct(stored, slope=1, intercept=-1024, bits=16):
    dataset = pydicom.dcmread(bundled("CT_small.dcm"))
    dataset.set_pixel_data(stored, "MONOCHROME2", bits)
    dataset.RescaleSlope, dataset.RescaleIntercept = slope, intercept
    return dataset


def assert_derived(source, target, holes):
    before, after = pydicom.dcmread(source), pydicom.dcmread(target)
    known = ~np.broadcast_to(holes, before.pixel_array.shape)
    np.testing.assert_array_equal(after.pixel_array[known], before.pixel_array[known])
    assert after.ImageType[0] == "DERIVED" and "inpaint-bench" in after.DerivationDescription
    assert (
        before.SOPInstanceUID != after.SOPInstanceUID == after.file_meta.MediaStorageSOPInstanceUID
    )
    for element in before:
        is_kept = element.keyword not in NEW_IDENTITY and element.tag.element and element.VR != "SQ"
        assert not is_kept or after[element.tag].value == element.value, element
    return after


@pytest.fixture(autouse=True)
def mask(cli):
    np.save("mask.npy", HOLES)


@pytest.mark.parametrize("method", IMAGE_METHODS)
def test_signed_rescaled_dicom_by_every_method(cli, method):
    stored = smooth(SHAPE, low=-900, high=-300).astype(np.int16)
    ct(np.where(HOLES, 2000, stored).astype(np.int16), slope=0.5, bits=12).save_as("a.dcm")
    np.testing.assert_array_equal(read_field("a.dcm").data[0][~HOLES], 0.5 * stored[~HOLES] - 1024)
    cli("fill", "a.dcm", "-o", "b.dcm", "--holes", "mask.npy", "-m", method).succeeded()
    filled = assert_derived("a.dcm", "b.dcm", HOLES).pixel_array
    assert filled[HOLES].min() > -1000 and filled[HOLES].max() < -200


def test_an_overshoot_is_clipped_to_the_stored_bits(cli):
    peak = 4700 - 120 * np.hypot(*np.ogrid[-16:16, -20:20])
    np.save("top.npy", holes := peak > 4090)
    ct(np.minimum(peak, 4095).astype(np.uint16), bits=12).save_as("a.dcm")
    cli("fill", "a.dcm", "-o", "b.dcm", "--holes", "top.npy", "-m", "pcnn").succeeded()
    filled = assert_derived("a.dcm", "b.dcm", holes).pixel_array
    assert filled.max() == 4095 and filled[holes].min() > 3900


@pytest.mark.parametrize("syntax", [None, RLELossless, JPEG2000Lossless])
def test_compressed_multi_frame(cli, syntax):
    dataset = ct(smooth((5, *SHAPE), high=3000).astype(np.uint16), bits=12)
    if syntax:
        dataset.compress(syntax)
    dataset.save_as("a.dcm")
    cli("fill", "a.dcm", "-o", "b.dcm", "--holes", "mask.npy").succeeded()
    assert assert_derived("a.dcm", "b.dcm", HOLES).pixel_array.shape == (5, *SHAPE)


@pytest.mark.parametrize(
    "name", ["MR_small_bigendian.dcm", "MR_small_jpeg_ls_lossless.dcm", "MR_small_implicit.dcm"]
)
def test_other_transfer_syntaxes(cli, name):
    np.save("m.npy", holes := block((64, 64)))
    cli("fill", bundled(name), "-o", "b.dcm", "--holes", "m.npy", "-m", "diffusion").succeeded()
    filled = assert_derived(bundled(name), "b.dcm", holes).pixel_array
    assert (filled != pydicom.dcmread(bundled(name)).pixel_array).any()


def test_a_series_is_a_volume_in_real_units_and_spatial_order(cli):
    Path("series").mkdir()
    for name, z, slope in (("IM3", 0, 1), ("IM1", 1, 2), ("IM10", 2, 4), ("IM2", 3, 1)):
        dataset = ct(np.full(SHAPE, 400 * (z + 1) // slope, np.int16), slope)
        dataset.ImagePositionPatient = [0, 0, z]
        dataset.save_as(f"series/{name}")
    Path("series/notes.txt").write_text("not an image")
    np.save("slice.npy", np.arange(4)[:, None, None] + np.zeros(SHAPE) == 1)
    command = ("fill", "series", "-o", "out", "--holes", "slice.npy", "-m", "diffusion")
    cli(*command).succeeded()
    assert (assert_derived("series/IM1", "out/IM1", np.array(True)).pixel_array == 400).all()
    assert len({pydicom.dcmread(path).SeriesInstanceUID for path in Path("out").iterdir()}) == 1

    cli(*command).failed_with("--force")
    cli(*command, "--force").succeeded()
    Path("out/precious.txt").write_text("mine")
    cli(*command, "--force").failed_with("precious.txt")
    dataset.SeriesInstanceUID = generate_uid()
    dataset.save_as("series/IM4")
    cli("fill", "series", "-o", "new", "--holes", "mask.npy").failed_with("mixes 2 series")


def test_phases_as_channels(cli):
    for phase in range(3):
        ct(smooth(SHAPE, high=1000 + phase).astype(np.int16)).save_as(f"{phase}.dcm")
    files = ["0.dcm", "1.dcm", "2.dcm"]
    assert not read_field(*files).is_colour
    cli("fill", *files, "--channels", 3, "-o", "out", "--holes", "mask.npy").succeeded()
    for name in files:
        assert_derived(name, f"out/{name}", HOLES)


def test_truncated_dicom(cli):
    Path("a.dcm").write_bytes(bundled("CT_small.dcm").read_bytes()[:20_000])
    cli("fill", "a.dcm", "-o", "b.dcm").failed_with("a.dcm", "truncated")


@pytest.mark.parametrize("method", ["auto", "diffusion", "pcnn", "tensor"])
@pytest.mark.parametrize("flipped", [False, True])
def test_nifti_keeps_affine_scaling_and_stored_values(cli, method, flipped):
    stored, affine = (
        smooth((20, 22, 9), low=100, high=900).astype(np.int16),
        np.diag([0.7, 0.8, 2.5, 1]),
    )
    holes = np.zeros(stored.shape, bool)
    holes[3:7, 10:15, 2:5] = True
    image = nibabel.Nifti1Image(np.where(holes, 0, stored).astype(np.int16), affine)
    image.header.set_slope_inter(0.25, -1024)
    image.header["descrip"] = b"mine"
    image.to_filename("a.nii.gz")
    mask = nibabel.Nifti1Image(holes.astype(np.uint8), affine)
    (mask.as_reoriented([[1, -1], [0, 1], [2, 1]]) if flipped else mask).to_filename("m.nii")
    cli("fill", "a.nii.gz", "-o", "b.nii.gz", "--holes", "m.nii", "-m", method).succeeded()
    after = nibabel.load("b.nii.gz")
    filled = after.dataobj.get_unscaled()
    assert filled.dtype == np.int16 and (after.dataobj.slope, after.dataobj.inter) == (0.25, -1024)
    np.testing.assert_array_equal(after.affine, nibabel.load("a.nii.gz").affine)
    np.testing.assert_array_equal(filled[~holes], stored[~holes])
    assert np.abs(filled - stored)[holes].mean() < 100
    assert after.header["descrip"] == b"mine" and b"DERIVED" in after.header.extensions[0].content


def test_real_scans(cli, real_data):
    for path in sorted(real_data.glob("ct/*")):
        before = read_field(path)
        holes = block(before.pixel_shape[-2:])
        np.save("m.npy", holes.T if "nii" in path.name else holes)
        cli("fill", path, "-o", path.name, "--holes", "m.npy", "-m", "mean").succeeded()
        after = read_field(path.name).data
        assert after.dtype == before.data.dtype and (after != before.data).any()
        np.testing.assert_array_equal(after[..., ~holes], before.data[..., ~holes])
        if path.suffix == ".dcm":
            assert_derived(path, path.name, holes)
